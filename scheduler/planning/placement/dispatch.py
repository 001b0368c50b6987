"""Dispatch rules: whenever a resource is free, it takes the most urgent work that is ready."""

import math
from typing import NamedTuple

import numpy as np

from scheduler.planning.placement.arrays import (
    ANY,
    GAIN,
    MAKESPAN,
    NEVER,
    WAITING,
    Row,
    Schedule,
    Shop,
    Table,
    new_steps,
    record,
)
from scheduler.planning.placement.calendar import fit
from scheduler.planning.placement.gaps import family_after, may_join, ready_time
from scheduler.planning.placement.placer import place_steps
from scheduler.planning.placement.profiles import clash
from scheduler.planning.placement.timing import setup_s
from taktsight_common.kernels import inlined, kernel, part

EARLIEST_DEADLINE, MAXIMUM_BENEFIT, APPARENT_COST = range(3)
_VIEW = 192
"""How much of a long queue the apparent cost is worked out for."""
_ENTRY = record(f8="key", i4="item")
_QUEUE = record(i8="wake", i4="first size batch")
"""`batch` is the leader of a batch that the resource is filling, or ANY."""


class DispatchRule(NamedTuple):
    """A priority rule. The numbers shape the apparent tardiness cost (Vepsalainen and Morton)."""

    kind: int = APPARENT_COST
    lead: float = 2.0
    """A job's remaining work is expected to take this many times as long."""
    reach: float = 4.0
    """Urgency falls by e with each such number of usual durations of slack."""
    remaining: float = 0.3
    """How much a job's later work counts as the price of going on with it."""
    setups: float = 3.0
    """How many seconds of work a second of setup counts as."""
    slowness: float = 2.0
    """The same for a second more than the fastest resource would take."""


class _Floor(NamedTuple):
    """The queues of a dispatching run."""

    queues: Table
    """A binary heap of options for each resource, then one of work that is not yet ready."""
    entries: Table
    unmet: Table
    """How many predecessors each operation still waits for; ANY once it has had its turn."""


def dispatch(shop: Shop, schedule: Schedule, rule: DispatchRule, benefits: Table) -> Table:
    """Places all waiting work that the schedule has not tried yet, and returns those steps."""
    sizes = np.bincount(shop.options["resource"], minlength=len(shop.resources))
    queues = np.zeros(len(sizes) + 1, _QUEUE)
    queues["first"][1:], queues["wake"], queues["batch"] = np.cumsum(sizes), NEVER, ANY
    unmet = np.where(shop.ops["state"] == WAITING, 0, ANY).astype(np.int32)
    unmet[schedule.history["op"][: schedule.rules["placed"][0]]] = ANY
    steps = new_steps(np.flatnonzero(unmet == 0))
    entries = np.empty(len(shop.options) + len(shop.ops), _ENTRY)
    _dispatch(shop, schedule, _Floor(queues, entries, unmet), rule, benefits, steps)
    return steps


@kernel
def _dispatch(
    shop: Shop, schedule: Schedule, floor: _Floor, rule: DispatchRule, benefits: Table, steps: Table
) -> None:
    _count_predecessors(shop, schedule, floor)
    coming, done = floor.queues[-1], 0
    while done < len(steps):
        resource = _first_awake(floor)
        time = floor.queues[resource].wake
        if coming.size > 0 and floor.entries[coming.first].key <= time:
            op = floor.entries[coming.first].item
            _remove(floor.entries, coming, 0)
            if _join_queues(shop, schedule, floor, rule, benefits, op):
                continue
        else:
            op = _most_urgent(shop, schedule, floor, rule, resource)
            if op == ANY:
                continue
            if shop.resources[resource].batch:
                steps[done].start = time
        steps[done].op = op
        place_steps(shop, schedule, steps, done, done + 1)
        done += 1
        _pass_on(shop, schedule, floor, op)


@part
def _count_predecessors(shop: Shop, schedule: Schedule, floor: _Floor) -> None:
    for at in range(len(shop.ops)):
        op = shop.ops[at]
        if floor.unmet[at] == 0:
            for link in range(op.first_before, op.end_before):
                floor.unmet[at] += floor.unmet[shop.links[link].op] != ANY
            if floor.unmet[at] == 0:
                _announce(shop, schedule, floor, at)


@part
def _announce(shop: Shop, schedule: Schedule, floor: _Floor, at: int) -> None:
    """Work with a longest wait is placed right after its predecessor, which may have to wait."""
    op = shop.ops[at]
    key = -1.0 if _follows_closely(op) else float(ready_time(shop, schedule, op))
    _push(floor.entries, floor.queues[-1], key, at)


@inlined
def _follows_closely(op: Row) -> bool:
    return bool(op.max_lag_s < NEVER and op.end_before > op.first_before)


@inlined
def _first_awake(floor: _Floor) -> int:
    first = len(floor.queues) - 1
    for resource in range(len(floor.queues) - 1):
        if floor.queues[resource].wake < floor.queues[first].wake:
            first = resource
    return first


@inlined
def _join_queues(
    shop: Shop, schedule: Schedule, floor: _Floor, rule: DispatchRule, benefits: Table, at: int
) -> bool:
    """False for work that has nothing to queue for."""
    op = shop.ops[at]
    ready = ready_time(shop, schedule, op)
    if op.shortest_s == 0 or op.pin != NEVER or ready == NEVER or _follows_closely(op):
        return False
    key = float(shop.jobs[op.owner].aim)
    if rule.kind == MAXIMUM_BENEFIT:
        key = -benefits[op.owner]
    elif rule.kind == APPARENT_COST:
        key = -op.tail_s if shop.terms[0].objective == MAKESPAN else key - rule.lead * op.tail_s
    for option in range(op.first_option, op.end_option):
        resource = shop.options[option].resource
        queue = floor.queues[resource]
        if queue.size == 0:
            queue.wake = _free_at(shop, schedule, resource, ready)
        _push(floor.entries, queue, key, option)
    return True


@inlined
def _free_at(shop: Shop, schedule: Schedule, number: int, time: int) -> int:
    resource, pool = shop.resources[number], shop.pools[number]
    time = max(time, schedule.slots[schedule.last[number]].end)
    if pool.scarce and time < NEVER:
        latest = schedule.latest[number]
        time = max(time, clash(schedule.nodes, latest, pool.capacity - 1, time, time + 1, 1, 0)[0])
    return min(fit(shop, resource.calendar, time, 1, True)[0], NEVER - 1)


@inlined
def _most_urgent(
    shop: Shop, schedule: Schedule, floor: _Floor, rule: DispatchRule, number: int
) -> int:
    """Work that another resource has taken leaves the queue here."""
    queue, resource = floor.queues[number], shop.resources[number]
    family = family_after(schedule, schedule.last[number]) if resource.families > 0 else 0
    filling = queue.batch != ANY
    chosen, highest, at = ANY, -math.inf, 0
    while at < min(queue.size, _VIEW if rule.kind == APPARENT_COST or filling else 1):
        option = shop.options[floor.entries[queue.first + at].item]
        if floor.unmet[option.op] == ANY:
            _remove(floor.entries, queue, at)
            continue
        change_s = setup_s(shop, resource, family, option)
        urgency = _apparent_cost(shop, rule, option, change_s, queue.wake)
        if rule.kind != APPARENT_COST:
            urgency = -floor.entries[queue.first + at].key
        may_go = not filling or may_join(shop, schedule, option, queue.batch)
        if may_go and (chosen == ANY or urgency > highest):
            chosen, highest = option.op, urgency
        at += 1
    queue.batch = ANY
    if filling and chosen == ANY:
        queue.wake = _free_at(shop, schedule, number, queue.wake)
    if queue.size == 0:
        queue.wake = NEVER
    return chosen


@inlined
def _apparent_cost(shop: Shop, rule: DispatchRule, option: Row, change_s: int, time: int) -> float:
    """What delaying the operation would cost, for each second of capacity that it takes."""
    terms, op = shop.terms[0], shop.ops[option.op]
    job = shop.jobs[op.owner]
    waste_s = rule.setups * change_s + rule.slowness * (option.duration_s - op.shortest_s)
    if terms.objective == MAKESPAN:
        return float(op.tail_s + rule.remaining * op.shortest_s - rule.lead * waste_s)
    slack_s = max(job.aim - time - option.duration_s - rule.lead * op.tail_s, 0.0)
    weight = job.stake / terms.unit_s if terms.objective == GAIN else job.weight
    cost = weight * math.exp(-slack_s / (rule.reach * terms.unit_s)) + 0.01 * terms.flow_weight
    return float(cost / (op.shortest_s + waste_s + rule.remaining * op.tail_s))


@inlined
def _pass_on(shop: Shop, schedule: Schedule, floor: _Floor, at: int) -> None:
    op, slot = shop.ops[at], schedule.slots[at]
    floor.unmet[at] = ANY
    if slot.start < slot.end:
        resource = shop.options[slot.option].resource
        queue = floor.queues[resource]
        if queue.size > 0 and shop.resources[resource].batch:
            queue.batch = at if slot.leader == ANY else slot.leader
        elif queue.size > 0:
            queue.wake = _free_at(shop, schedule, resource, queue.wake)
    for link in range(op.first_after, op.end_after):
        after = shop.links[link].op
        if floor.unmet[after] > 0:
            floor.unmet[after] -= 1
            if floor.unmet[after] == 0:
                _announce(shop, schedule, floor, after)


@part
def _push(entries: Table, queue: Row, key: float, item: int) -> None:
    queue.size += 1
    _sift(entries, queue, queue.size - 1, key, item)


@part
def _remove(entries: Table, queue: Row, at: int) -> None:
    queue.size -= 1
    last = entries[queue.first + queue.size]
    if at < queue.size:
        _sift(entries, queue, at, last.key, last.item)


@part
def _sift(entries: Table, queue: Row, at: int, key: float, item: int) -> None:
    """Fills the hole at `at` of a heap that is ordered by key, then item."""
    first = queue.first
    while at > 0 and _comes_later(entries[first + (at - 1) // 2], key, item):
        entries[first + at] = entries[first + (at - 1) // 2]
        at = (at - 1) // 2
    while 2 * at + 1 < queue.size:
        child = 2 * at + 1
        if child + 1 < queue.size:
            right = entries[first + child + 1]
            child += _comes_later(entries[first + child], right.key, right.item)
        if _comes_later(entries[first + child], key, item):
            break
        entries[first + at] = entries[first + child]
        at = child
    entries[first + at].key, entries[first + at].item = key, item


@inlined
def _comes_later(entry: Row, key: float, item: int) -> bool:
    return bool(entry.key > key or (entry.key == key and entry.item > item))
