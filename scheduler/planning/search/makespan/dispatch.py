"""First plans: by dispatching, with passes backwards and forwards in time, or by pacing."""

import heapq
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from scheduler.planning.search.makespan.shop import Draft, Ints, JobShop
from taktsight_common.kernels import kernel

# One rule's priority is the job's work after an operation, less this many times its duration.
HASTE = 3
RETURN_TRIPS = 3
# How many times its duration an option is charged, beside its wait. A full shop needs more.
THRIFTS = (2.5, 7.0, 20.0)
# A paced job is given this many times its own work to get through.
STRETCH = 1.3


def dispatched(shop: JobShop, random: np.random.Generator, noise: float) -> Iterator[Draft]:
    """A few plans. With `noise`, each job's priority is off by up to that share of a long job.

    A plan made backwards from the end shows how long each operation's tail really is, queues
    included, and that is a better priority than the work alone.
    """
    after = shop.work_after(shop.shortest)
    bias = (noise * after.max() * random.random(len(shop.job_start))).astype(np.int64)[shop.job]
    is_flexible = len(shop.option_machine) > shop.size
    plans = []
    thrifts = random.uniform(0.7, 1.4) * np.array(THRIFTS if is_flexible else THRIFTS[:1])
    for thrift in thrifts:
        plans.append(_pass(shop, after + bias, thrift, 1))
        yield plans[-1]
    thrift = thrifts[np.argmin([plan.makespan for plan in plans])]
    delay = plans[-1].makespan * _turns(shop, plans[-1].option, random, noise)
    for priority in (after - HASTE * shop.shortest + bias, after - delay.astype(np.int64)):
        plans.append(_pass(shop, priority, thrift, 1))
        yield plans[-1]
    plan = min(plans, key=lambda plan: plan.makespan)
    for _ in range(RETURN_TRIPS):
        plan = _pass(shop, _pass(shop, plan.start, thrift, -1).start, thrift, 1)
        yield plan


def paced(
    shop: JobShop, option: Ints, horizon: int, random: np.random.Generator, noise: float
) -> Ints:
    """Ranks operations as if no job ever waited, with the jobs spread over the horizon.

    Dispatching never lets a machine wait for a more urgent operation, which is ruinous where jobs
    are nearly as long as the plan. This order does, and tabu search soon closes its gaps.
    """
    duration = shop.option_duration[option]
    head, tail = shop.heads(duration), shop.work_after(duration)
    length = np.add.reduceat(duration, shop.job_start[:-1])[shop.job]
    room = np.maximum(horizon - STRETCH * length, 0)
    shift: Ints = (room * (2 * _turns(shop, option, random, noise) - 1)).astype(np.int64)
    return head - tail + shift


def _turns(
    shop: JobShop, option: Ints, random: np.random.Generator, noise: float
) -> NDArray[np.float64]:
    """For each operation, how late (0 to 1) its job should go, by Palmer's slope index.

    Where work flows mostly one way, jobs that are light upstream and heavy downstream go first, so
    that the downstream machines start soon and the upstream ones can finish late.
    """
    machine, steps = shop.option_machine[option], np.diff(shop.job_start)
    progress = (np.arange(shop.size) - shop.job_start[shop.job] + 0.5) / steps[shop.job] - 0.5
    downstream = np.bincount(machine, progress)[machine] / np.bincount(machine)[machine]
    slope = np.bincount(shop.job, shop.option_duration[option] * downstream)
    slope += noise * slope.std() * random.normal(size=len(slope))
    return ((np.argsort(np.argsort(-slope, kind="stable")) + 0.5) / len(slope))[shop.job]


def _pass(shop: JobShop, priority: Ints, thrift: float, step: int) -> Draft:
    options = shop.option_start, shop.option_machine, shop.option_duration
    release = shop.release if step > 0 else np.zeros_like(shop.release)
    option, start = _dispatch(
        *options, shop.machine_count, shop.job, release, priority, thrift, step
    )
    return Draft(option, start, int(np.max(start + shop.option_duration[option])))


@kernel(allocates=True)
def _dispatch(
    option_start: Ints,
    option_machine: Ints,
    option_duration: Ints,
    machine_count: int,
    job: Ints,
    release: Ints,
    priority: Ints,
    thrift: float,
    step: int,
) -> tuple[Ints, Ints]:
    """Non-delay dispatching; with `step` -1 the jobs run from last operation to first.

    An event is an operation that becomes ready and joins a queue or, from `size` up, a machine
    that takes the most urgent of its queue. A machine has an event whenever it has a queue.
    """
    size = len(job)
    option, start = np.empty(size, np.int64), np.empty(size, np.int64)
    free, backlog = np.zeros(machine_count, np.int64), np.zeros(machine_count, np.int64)
    queues = [[(size, size)][:0] for _ in range(machine_count)]
    events = [(release[i], i) for i in range(size) if not _shares_job(job, i, i - step)]
    heapq.heapify(events)
    while events:
        now, what = heapq.heappop(events)
        if what < size:
            least = np.inf
            for choice in range(option_start[what], option_start[what + 1]):
                machine = option_machine[choice]
                cost = max(now, free[machine]) + backlog[machine] + thrift * option_duration[choice]
                if cost < least:
                    least, option[what] = cost, choice
            machine = option_machine[option[what]]
            backlog[machine] += option_duration[option[what]]
            if not queues[machine]:
                heapq.heappush(events, (max(now, free[machine]), size + machine))
            heapq.heappush(queues[machine], (-priority[what], what))
        else:
            machine = what - size
            _, operation = heapq.heappop(queues[machine])
            start[operation], free[machine] = now, now + option_duration[option[operation]]
            backlog[machine] -= option_duration[option[operation]]
            if queues[machine]:
                heapq.heappush(events, (free[machine], what))
            following = operation + step
            if _shares_job(job, operation, following):
                heapq.heappush(events, (max(free[machine], release[following]), following))
    return option, start


@kernel(allocates=True)
def _shares_job(job: Ints, operation: int, other: int) -> bool:
    return bool(0 <= other < len(job) and job[other] == job[operation])
