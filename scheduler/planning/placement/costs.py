"""What a plan costs, and the bounds on times that hold for every plan."""

from scheduler.planning.placement.arrays import (
    ANY,
    GAIN,
    MAKESPAN,
    NEVER,
    TARDINESS,
    WAITING,
    WITHHELD,
    Row,
    Schedule,
    Shop,
    Table,
)
from scheduler.planning.placement.gaps import ready_time, unstarved
from scheduler.planning.placement.timing import work_calendar
from scheduler.planning.placement.waiting import is_overdue
from taktsight_common.kernels import inlined, kernel, part

PROMISE_WEIGHT = 20.0
"""A second past a job's promise costs as much as so many past its due date."""
_LOST_WITHOUT_MARGIN = 0.7
_TOO_LONG_A_WAIT = 0.5
"""Less of a fault than work without a place."""


@kernel
def measure(shop: Shop, schedule: Schedule) -> tuple[float, float, float, float]:
    return costs(shop, schedule)


@part
def costs(shop: Shop, schedule: Schedule) -> tuple[float, float, float, float]:
    """Faults (unplaced work, missed pins, waits that are too long), the objective, flow time, and
    what only a live plan pays for: its moves and its risks.
    """
    terms = shop.terms[0]
    faults = objective = broken = flow_s = prices = 0.0
    for number in range(len(shop.jobs)):
        job = shop.jobs[number]
        finish, unplaced = job.release, 0
        for at in range(job.first_op, job.end_op):
            op, end = shop.ops[at], schedule.slots[at].end
            if end < NEVER:
                finish = max(finish, end)
            elif op.state == WAITING:
                unplaced += 1
            if op.pin != NEVER:
                missed_s = pin_missed_s(shop, schedule, at)
                faults += 0.0 if missed_s == 0 else 2.0 - 1.0 / (1.0 + missed_s / terms.unit_s)
            if op.state == WAITING and is_overdue(shop, schedule, at):
                faults += _TOO_LONG_A_WAIT
            if terms.live and op.state == WAITING:
                prices += _move_cost(shop, schedule, at)
        broken += _broken_promise(terms, job, finish)
        lost = unplaced > 0 or finish > job.due
        if terms.objective == GAIN and lost:
            objective += job.stake
            finish = job.due if job.due < NEVER else finish
        elif terms.objective == MAKESPAN:
            objective = max(objective, finish - terms.now)
        elif terms.objective == TARDINESS:
            objective += job.weight * max(finish - job.due, 0)
        if unplaced == 0 and not (lost and terms.objective == GAIN):
            prices += _risk(terms, job, finish)
        faults += 0 if terms.objective == GAIN and job.promise == NEVER else unplaced
        flow_s += max(finish - job.release, 0)
    return faults, objective + broken, flow_s, prices


@inlined
def total(shop: Shop, cost: tuple[float, float, float, float]) -> float:
    """One number, for a search to descend."""
    terms = shop.terms[0]
    faults, objective, flow_s, prices = cost
    return float(1e5 * terms.unit_cost * faults + objective + terms.flow_weight * flow_s + prices)


@inlined
def rank(terms: Row, cost: tuple[float, float, float, float]) -> tuple[float, float, float]:
    """Flow time only breaks ties, except where it has to pay for moving published work."""
    faults, objective, flow_s, prices = cost
    return faults, objective + (terms.flow_weight * flow_s + prices if terms.live else 0.0), flow_s


@inlined
def job_cost(terms: Row, job: Row, finish: int) -> float:
    """One job's part of `total`, but for the makespan itself."""
    broken = _broken_promise(terms, job, finish)
    if terms.objective == GAIN and finish > job.due:
        return float(broken + job.stake + terms.flow_weight * (job.due - job.release))
    late_s = max(finish - job.due, 0) if terms.objective == TARDINESS else 0
    flow = terms.flow_weight * max(finish - job.release, 0)
    return float(broken + job.weight * late_s + flow + _risk(terms, job, finish))


@inlined
def _risk(terms: Row, job: Row, finish: int) -> float:
    """What overruns are expected to cost a job that has used up part of its margin."""
    if job.margin_s == 0:
        return 0.0
    used, risk = _margin_used(job, job.due, finish), 0.0
    if terms.objective == GAIN:
        risk = _LOST_WITHOUT_MARGIN * job.stake * used
    elif terms.objective == TARDINESS:
        risk = job.weight * job.margin_s * used**2 / 2
    if job.promise < NEVER:
        used = _margin_used(job, job.promise, finish)
        risk += _promise_rate(terms, job) * job.margin_s * used**2 / 2
    return float(risk)


@inlined
def _margin_used(job: Row, date: int, finish: int) -> float:
    return float(min(max(1 - (date - finish) / job.margin_s, 0.0), 1.0))


@inlined
def _broken_promise(terms: Row, job: Row, finish: int) -> float:
    return (
        float(_promise_rate(terms, job) * (finish - job.promise)) if finish > job.promise else 0.0
    )


@inlined
def _promise_rate(terms: Row, job: Row) -> float:
    scale = terms.unit_cost / terms.unit_s if terms.objective == GAIN else 1.0
    return float(PROMISE_WEIGHT * job.weight * scale)


@inlined
def pin_missed_s(shop: Shop, schedule: Schedule, at: int) -> int:
    op = shop.ops[at]
    if op.state != WAITING:
        return 0
    slot, ready = schedule.slots[at], ready_time(shop, schedule, op)
    if slot.end == NEVER or ready == NEVER:
        return NEVER
    if op.overlapped:
        option = shop.options[slot.option]
        calendar = work_calendar(shop, op, option, slot.operator)
        ready = unstarved(shop, schedule, option, calendar, max(ready, op.pin))
    return max(ready - int(op.pin), 0)


@kernel
def find_missed_pins(shop: Shop, schedule: Schedule, missed: Table) -> None:
    for at in range(len(shop.ops)):
        missed[at] = shop.ops[at].pin != NEVER and pin_missed_s(shop, schedule, at) > 0


@inlined
def _move_cost(shop: Shop, schedule: Schedule, at: int) -> float:
    slot, was = schedule.slots[at], shop.published[at]
    if was.option == ANY or slot.end == NEVER:
        return 0.0
    if slot.option != was.option:
        return float(was.move_cost)
    cost = 0.0 if slot.operator == was.operator else 0.5 * was.move_cost
    if slot.lane != ANY and slot.leader == ANY and slot.before < len(shop.ops):
        other = shop.published[slot.before]
        stays = other.option == schedule.slots[slot.before].option
        if was.leads or (stays and was.start < other.start < NEVER):
            cost += was.move_cost
    return float(cost)


@kernel
def bound_times(shop: Shop) -> None:
    """Heads and tails along each routing, as if every resource were always open and free."""
    for at in range(len(shop.ops)):
        _bound_start(shop, shop.ops[at])
    for at in range(len(shop.ops) - 1, -1, -1):
        _bound_end(shop, shop.ops[at])


@inlined
def _bound_start(shop: Shop, op: Row) -> None:
    op.earliest, op.needed_by = max(op.release, shop.terms[0].now), op.pin
    fixed_end, can_wait = -NEVER, False
    for at in range(op.first_before, op.end_before):
        link = shop.links[at]
        before = shop.ops[link.op]
        end, passes = before.end, before.passes
        if before.state == WAITING:
            end = before.earliest + before.shortest_s
            passes = before.earliest + int(before.first_share * before.shortest_s)
        start = end
        if link.overlaps and end < NEVER:
            start = max(passes, end - int((1 - link.last_share) * op.shortest_s))
        op.earliest = min(max(op.earliest, start + link.lag_s), NEVER)
        if link.direct:
            fixed_end = max(fixed_end, end)
            can_wait |= before.state == WAITING and before.pin == NEVER
    is_bound = op.state == WAITING and op.max_lag_s < NEVER and not can_wait
    if is_bound and fixed_end < NEVER and op.earliest <= fixed_end + op.max_lag_s:
        op.needed_by = min(op.pin, fixed_end + op.max_lag_s)


@inlined
def _bound_end(shop: Shop, op: Row) -> None:
    op.tail_s, op.owner = 0, op.job
    is_wanted_late = False
    keeps_own = shop.terms[0].objective == GAIN and shop.jobs[op.job].due < NEVER
    for at in range(op.first_after, op.end_after):
        link = shop.links[at]
        after = shop.ops[link.op]
        if after.state == WAITING or after.state == WITHHELD:
            share = link.last_share if link.overlaps else 1.0
            tail_s = link.lag_s + int(share * after.shortest_s) + after.tail_s
            pulls = after.job == op.job or (after.state == WAITING and not keeps_own)
            if pulls and _end_by(shop, after.owner, tail_s) < _end_by(shop, op.owner, op.tail_s):
                op.tail_s, op.owner = tail_s, after.owner
            # An assembly needs its part even if that is late.
            is_wanted_late |= keeps_own and (after.job != op.job or after.deadline == NEVER)
            if after.needed_by < NEVER:
                op.needed_by = min(op.needed_by, after.needed_by - link.lag_s - op.shortest_s)
    due = shop.jobs[op.owner].aim
    anchored = is_wanted_late or op.frozen or op.needed_by < NEVER
    # Under gain, work that misses its deadline is left out, and a promised job never is.
    anchored |= shop.terms[0].objective == GAIN and shop.jobs[op.owner].promise < NEVER
    op.deadline = NEVER if anchored or due == NEVER else due - op.tail_s


@inlined
def _end_by(shop: Shop, job: int, tail_s: int) -> int:
    return int(-tail_s if shop.terms[0].objective == MAKESPAN else shop.jobs[job].aim - tail_s)


@kernel
def respect_routings(shop: Shop, keys: Table) -> None:
    """Raises each key to those of waiting predecessors, so that a stable sort is a valid order."""
    for at in range(len(shop.ops)):
        op = shop.ops[at]
        for link in range(op.first_before, op.end_before):
            if shop.ops[shop.links[link].op].state == WAITING:
                keys[at] = max(keys[at], keys[shop.links[link].op])
