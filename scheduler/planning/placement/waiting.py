"""Makes earlier steps wait for a later one: a predecessor for a longest wait, a batch for a member.

This is the unscheduling step of Franck, Neumann and Schwindt (2001). The earlier step gets a
lower bound on its time, and the placer goes back to it. Bounds only rise, and each step is
lifted a limited number of times, so placing ends. Each function returns the position to go back
to, or ANY.
"""

from scheduler.planning.placement.arrays import ANY, NEVER, WAITING, Row, Schedule, Shop, wide
from scheduler.planning.placement.gaps import in_batch, look_back, may_join, ready_time
from taktsight_common.kernels import inlined, part

_EXACT_LIFTS, _MOST_LIFTS = 3, 24
"""The first lifts are as small as can be. Later ones grow, so that other work can pass."""
_LIFTS_IN_GAPS = 10
"""A step that has been lifted more often goes to the end of its queue, where it is free to wait."""
_MOST_ASKS = 4


@inlined
def forget(wait: Row) -> None:
    wait.least_start = wait.least_end = -NEVER
    wait.least_s = wait.lifts = 0
    wait.option = wait.asked = wait.position = ANY
    wait.back, wait.stuck, wait.alone = 1 << 30, False, False


@inlined
def waited_s(shop: Shop, schedule: Schedule, at: int) -> int:
    """How long a placed operation waits after its latest predecessor; 0 if it has none."""
    op, start, ready = shop.ops[at], schedule.slots[at].start, -NEVER
    for link in range(op.first_before, op.end_before):
        if shop.links[link].direct:
            ready = max(ready, schedule.slots[shop.links[link].op].end)
    return 0 if ready == -NEVER or start >= NEVER else int(start - ready)


@inlined
def is_overdue(shop: Shop, schedule: Schedule, at: int) -> bool:
    """Whether a placed operation waits longer than it may."""
    most_s: int = shop.ops[at].max_lag_s
    return most_s < NEVER and waited_s(shop, schedule, at) > most_s


@part
def after_placing(shop: Shop, schedule: Schedule, step: Row) -> int:
    at = wide(step.op)
    op, slot, wait = shop.ops[at], schedule.slots[at], schedule.waits[at]
    if wait.asked != ANY and not _is_with(shop, schedule, slot, schedule.slots[wait.asked]):
        leader = schedule.waits[wait.asked]
        leader.least_start, leader.least_s = -NEVER, 0
        wait.asked, wait.alone = ANY, True
        return int(leader.position)
    if slot.end == NEVER and wait.least_end > -NEVER and not schedule.rules[0].drop_late:
        return _give_up(shop, schedule, at)
    if not step.overdue and is_overdue(shop, schedule, at):
        return _lift_predecessor(shop, schedule, op, slot.start - op.max_lag_s)
    return ANY


@inlined
def _is_with(shop: Shop, schedule: Schedule, slot: Row, leader: Row) -> bool:
    return bool(slot.lane != ANY and slot.lane == leader.lane and slot.start == leader.start)


@inlined
def _lift_predecessor(shop: Shop, schedule: Schedule, op: Row, least_end: int) -> int:
    """Of the predecessors that can wait, the one that ends last."""
    at = ANY
    for number in range(op.first_before, op.end_before):
        link = shop.links[number]
        before = shop.ops[link.op]
        movable = link.direct and before.state == WAITING and before.pin == NEVER
        if movable and not schedule.waits[link.op].stuck and link.lag_s <= op.max_lag_s:
            at = (
                link.op if at == ANY or schedule.slots[link.op].end > schedule.slots[at].end else at
            )
    if at == ANY:
        return ANY
    wait = schedule.waits[at]
    wait.lifts += 1
    if wait.lifts > _MOST_LIFTS:
        return _give_up(shop, schedule, at)
    hoped = schedule.history[wait.position].end
    if wait.lifts == _EXACT_LIFTS + 1 and least_end <= hoped < NEVER:
        least_end = hoped
    elif _EXACT_LIFTS < wait.lifts <= _LIFTS_IN_GAPS:
        least_end = max(least_end, schedule.slots[at].end + shop.ops[at].shortest_s)
    elif wait.lifts > _LIFTS_IN_GAPS:
        wait.look_back = 0
    wait.least_end = least_end
    _count_afresh(shop, schedule, shop.ops[at])
    return int(wait.position)


@inlined
def _count_afresh(shop: Shop, schedule: Schedule, op: Row) -> None:
    """Predecessors that have to follow a lifted step are not at fault for that."""
    for link in range(op.first_before, op.end_before):
        schedule.waits[shop.links[link].op].lifts = 0


@inlined
def _give_up(shop: Shop, schedule: Schedule, at: int) -> int:
    """Waiting does not help this step. Whatever has been made to wait since then starts afresh."""
    waits, history, end = schedule.waits, schedule.history, schedule.rules[0].turn + 1
    waits[at].stuck, back = True, waits[at].position
    for position in range(waits[at].position, end):
        back = min(back, waits[history[position].op].back)
    for position in range(back, end):
        wait = waits[history[position].op]
        wait.least_start, wait.least_end, wait.lifts = -NEVER, -NEVER, 0
    return int(back)


@part
def before_placing(shop: Shop, schedule: Schedule, step: Row) -> int:
    """Has the batch that a step is meant for start late enough for it, and last long enough."""
    op, wait = shop.ops[step.op], schedule.waits[step.op]
    if step.start == NEVER or wait.alone:
        return ANY
    given = step.option != ANY
    first, end = (step.option, step.option + 1) if given else (op.first_option, op.end_option)
    for number in range(first, end):
        option = shop.options[number]
        if shop.resources[option.resource].batch and option.duration_s > 0:
            leader = _meant_batch(shop, schedule, step, option)
            if leader != ANY and (wait.asked == ANY or wait.asked == leader):
                step.option = number
                return _lift_batch(shop, schedule, step, leader)
    return ANY


@inlined
def _meant_batch(shop: Shop, schedule: Schedule, step: Row, option: Row) -> int:
    at, last = look_back(shop, schedule, option, step.start), schedule.last[option.resource]
    while True:
        may_wait = may_join(shop, schedule, option, at) and shop.ops[at].pin == NEVER
        if may_wait and schedule.history[schedule.waits[at].position].start == step.start:
            return at
        if at == last:
            return ANY
        at = schedule.slots[at].after


@inlined
def _lift_batch(shop: Shop, schedule: Schedule, step: Row, leader: int) -> int:
    op, wait, batch = shop.ops[step.op], schedule.waits[step.op], schedule.slots[leader]
    ready = max(ready_time(shop, schedule, op), batch.start)
    for link in range(op.first_before, op.end_before):
        ready = max(ready, schedule.slots[shop.links[link].op].end + shop.links[link].lag_s)
    work_s = max(shop.options[step.option].duration_s, batch.work_s)
    ready = max(ready, wait.least_end - work_s)
    start = in_batch(
        shop, schedule, wide(step.option), wide(step.operator), leader, ready, work_s
    ).start
    lifted = schedule.waits[leader]
    if start == NEVER or (start == batch.start and work_s == batch.work_s):
        return ANY
    if lifted.lifts >= _MOST_ASKS * shop.resources[batch.lane].capacity:
        return ANY
    lifted.lifts += 1
    lifted.least_start, wait.asked = start, leader
    if work_s > batch.work_s:
        lifted.least_s, lifted.option = work_s, batch.option
    return int(lifted.position)
