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
from scheduler.planning.placement.placer import ready_time
from taktsight_common.kernels import inlined, kernel, part

_LOST_WITHOUT_MARGIN = 0.7


@kernel
def measure(shop: Shop, schedule: Schedule) -> tuple[float, float, float, float]:
    return costs(shop, schedule)


@part
def costs(shop: Shop, schedule: Schedule) -> tuple[float, float, float, float]:
    """Faults (unplaced work, missed pins), the objective, flow time, and what only a live plan
    pays for: its moves and its risks.
    """
    terms = shop.terms[0]
    faults = objective = flow_s = prices = 0.0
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
            if terms.live and op.state == WAITING:
                prices += _move_cost(shop, schedule, at)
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
        faults += 0 if terms.objective == GAIN else unplaced
        flow_s += max(finish - job.release, 0)
    return faults, objective, flow_s, prices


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
def job_cost(shop: Shop, job: Row, finish: int) -> float:
    """One job's part of `total`, but for the makespan itself."""
    terms = shop.terms[0]
    if terms.objective == GAIN and finish > job.due:
        return float(job.stake + terms.flow_weight * (job.due - job.release))
    late_s = max(finish - job.due, 0) if terms.objective == TARDINESS else 0
    flow = terms.flow_weight * (finish - job.release)
    return float(job.weight * late_s + flow + _risk(terms, job, finish))


@inlined
def _risk(terms: Row, job: Row, finish: int) -> float:
    """What overruns are expected to cost a job that has used up part of its margin."""
    if job.margin_s == 0:
        return 0.0
    used = min(max(1 - (job.due - finish) / job.margin_s, 0.0), 1.0)
    if terms.objective == GAIN:
        return float(_LOST_WITHOUT_MARGIN * job.stake * used)
    return float(job.weight * job.margin_s * used**2 / 2)


@inlined
def pin_missed_s(shop: Shop, schedule: Schedule, at: int) -> int:
    op = shop.ops[at]
    if op.state != WAITING:
        return 0
    if schedule.slots[at].end == NEVER:
        return NEVER
    return max(ready_time(shop, schedule, op) - int(op.pin), 0)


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
    if slot.lane != ANY and slot.before < len(shop.ops):
        other = shop.published[slot.before]
        if was.start < other.start < NEVER and other.option == schedule.slots[slot.before].option:
            cost += was.move_cost
    return float(cost)


@kernel
def bound_times(shop: Shop) -> None:
    """Heads and tails along each routing, as if every resource were always open and free."""
    for at in range(len(shop.ops)):
        op = shop.ops[at]
        op.earliest = max(op.release, shop.terms[0].now)
        for link in range(op.first_before, op.end_before):
            before = shop.ops[shop.links[link]]
            end = before.earliest + before.shortest_s if before.state == WAITING else before.end
            op.earliest = min(max(op.earliest, end + op.lag_s), NEVER)
    for at in range(len(shop.ops) - 1, -1, -1):
        op = shop.ops[at]
        op.tail_s, op.needed_by = 0, op.pin
        for link in range(op.first_after, op.end_after):
            after = shop.ops[shop.links[link]]
            if after.state == WAITING or after.state == WITHHELD:
                op.tail_s = max(op.tail_s, after.lag_s + after.shortest_s + after.tail_s)
                if after.needed_by < NEVER:
                    op.needed_by = min(op.needed_by, after.needed_by - after.lag_s - op.shortest_s)
        due = shop.jobs[op.job].due
        anchored = op.frozen or op.needed_by < NEVER
        op.deadline = NEVER if anchored or due == NEVER else due - op.tail_s


@kernel
def respect_routings(shop: Shop, keys: Table) -> None:
    """Raises each key to those of waiting predecessors, so that a stable sort is a valid order."""
    for at in range(len(shop.ops)):
        op = shop.ops[at]
        for link in range(op.first_before, op.end_before):
            if shop.ops[shop.links[link]].state == WAITING:
                keys[at] = max(keys[at], keys[shop.links[link]])
