"""The placer: turns steps into times, under every constraint.

It is a serial schedule generation scheme. Pins are booked first. Then each step takes the earliest
time at which its predecessors allow it and its resources and crew are open and free, with room
for the setups on both sides. A booking never moves another, so the schedule is always valid. Only
a longest wait or a batch makes the placer go back, and place an earlier step later.
"""

import math

from scheduler.planning.placement.arrays import (
    ANY,
    NEVER,
    WAITING,
    Row,
    Schedule,
    Shop,
    Table,
    wide,
)
from scheduler.planning.placement.calendar import retreat
from scheduler.planning.placement.gaps import (
    Room,
    book,
    earliest,
    look_back,
    pencil_in,
    ready_time,
    setup_after,
    unlink,
)
from scheduler.planning.placement.profiles import empty_profiles, release
from scheduler.planning.placement.timing import duty
from scheduler.planning.placement.waiting import after_placing, before_placing, forget
from taktsight_common.kernels import inlined, kernel, part

_RELAY_S = 0.75
"""A relay has to gain a second to be chosen over one operator."""


@kernel
def clear(shop: Shop, schedule: Schedule) -> None:
    """Leaves only the facts: what has finished, and what runs."""
    count = len(shop.ops)
    for at in range(count):
        slot, op = schedule.slots[at], shop.ops[at]
        slot.start = slot.end = NEVER if op.state == WAITING else op.end
        slot.passes = op.passes
        slot.lane = slot.option = slot.operator = slot.leader = slot.mate = ANY
    for at in range(len(schedule.waits)):
        forget(schedule.waits[at])
    for lane in range(len(shop.resources)):
        ring, resource = schedule.slots[count + lane], shop.resources[lane]
        ring.start, ring.end, ring.family = NEVER, resource.free, resource.family
        ring.before = ring.after = schedule.last[lane] = count + lane
    empty_profiles(shop, schedule)
    schedule.rules[0].placed = 0


@kernel
def place(shop: Shop, schedule: Schedule, steps: Table) -> None:
    place_steps(shop, schedule, steps, 0, len(steps))


@part
def place_steps(shop: Shop, schedule: Schedule, steps: Table, first: int, end: int) -> None:
    """Adds steps to the schedule. Their predecessors must have had their turn."""
    rules = schedule.rules[0]
    waits, usual = shop.terms[0].waits and not rules.reserving, rules.look_back
    for at in range(first, end):
        turn, op = rules.placed, steps[at].op
        schedule.history[turn], rules.turn = steps[at], turn
        if waits:
            schedule.waits[op].position, schedule.waits[op].look_back = turn, usual
        while rules.placed <= turn:
            step, back = schedule.history[rules.placed], ANY
            is_free = rules.reserving or shop.ops[step.op].pin == NEVER
            if waits and is_free:
                rules.look_back = schedule.waits[step.op].look_back
                back = before_placing(shop, schedule, step)
            if back == ANY:
                if is_free:
                    _place_one(shop, schedule, step)
                rules.placed, rules.effort = rules.placed + 1, rules.effort + 1
                back = after_placing(shop, schedule, step) if waits else ANY
            if back != ANY:
                schedule.waits[op].back = min(schedule.waits[op].back, back)
                _take_back(shop, schedule, back)
    rules.look_back = usual


@inlined
def rewind(shop: Shop, schedule: Schedule, placed: int) -> int:
    """Takes steps back until at most so many are left, and none that waits for one that is gone.

    Returns how many are left.
    """
    at = schedule.rules[0].placed
    while shop.terms[0].waits and at > placed:
        at -= 1
        wait = schedule.waits[schedule.history[at].op]
        placed = min(placed, wait.back)
        forget(wait)
    _take_back(shop, schedule, placed)
    return int(schedule.rules[0].placed)


@inlined
def _take_back(shop: Shop, schedule: Schedule, placed: int) -> None:
    rules = schedule.rules[0]
    while rules.placed > placed:
        rules.placed -= 1
        op = schedule.history[rules.placed].op
        slot = schedule.slots[op]
        if shop.ops[op].pin == NEVER and slot.end < NEVER:
            unlink(schedule, op)
            release(schedule, slot.first_hold)
            slot.start = slot.end = NEVER


@inlined
def _place_one(shop: Shop, schedule: Schedule, step: Row) -> None:
    """Tries the step's own assignment, and every other if that has none or will not do."""
    rules, op, slot = schedule.rules[0], shop.ops[step.op], schedule.slots[step.op]
    ready = max(op.pin, shop.terms[0].now) if rules.reserving else ready_time(shop, schedule, op)
    slot.option, slot.operator, slot.setup_by = step.option, step.operator, step.setup_start
    option, crew = wide(step.option), wide(step.operator)
    best, exhausted, lead = math.inf, ANY, ANY
    while ready < NEVER:
        first, end = (op.first_option, op.end_option) if option == ANY else (option, option + 1)
        for candidate in range(first, end):
            work_s = shop.options[candidate].duration_s
            at_best = ready + work_s - shop.terms[0].now + rules.work_weight * work_s - 0.5
            if candidate != exhausted and (at_best < best or rules.guidance_s > 0):
                best = _try_option(shop, schedule, step, candidate, crew, lead, ready, best)
        if lead == ANY and crew != ANY and option != ANY and _pauses_anew(shop, op, step, slot):
            crew, lead = ANY, shop.members[shop.crews[crew].first_member].pool
            continue
        will_do = slot.end < NEVER and (op.frozen or not rules.mend or slot.end <= step.end)
        if will_do or (option == ANY and crew == ANY) or (rules.drop_late and not rules.mend):
            break
        # Another crew is the smaller change, so it is tried first.
        if crew == ANY and lead == ANY:
            option, exhausted = ANY, option
        crew = lead = ANY
    if slot.end < NEVER:
        book(shop, schedule, step.op)


@inlined
def _pauses_anew(shop: Shop, op: Row, step: Row, slot: Row) -> bool:
    """Whether a step has slipped over the end of a shift, where a relay might take it on."""
    if not (step.end < slot.end < NEVER and slot.end - slot.start > step.end - step.start >= 0):
        return False
    return op.end_operator > op.first_operator and _is_relay(shop, shop.roster[op.end_operator - 1])


@inlined
def _is_relay(shop: Shop, crew: int) -> bool:
    return crew >= len(shop.pools) - len(shop.resources)


@inlined
def _has_member(shop: Shop, crew: Row, pool: int) -> bool:
    found = False
    for member in range(crew.first_member, crew.end_member):
        found |= shop.members[member].pool == pool
    return found


@inlined
def _try_option(
    shop: Shop,
    schedule: Schedule,
    step: Row,
    number: int,
    given: int,
    lead: int,
    ready: int,
    best: float,
) -> float:
    """Pencils the step in on this option if that scores below `best`. Returns the lower score.

    It tries the `given` crew; or else those with the operator whose pool is `lead`; or else all.
    """
    rules, op, option = schedule.rules[0], shop.ops[step.op], shop.options[number]
    attended, soonest = op.skilled and option.duration_s > 0, NEVER
    first, end = (op.first_operator, op.end_operator) if attended and given == ANY else (0, 1)
    for member in range(first, end):
        crew = ANY if not attended else shop.roster[member] if given == ANY else given
        is_relay = _is_relay(shop, crew)
        if lead != ANY and not _has_member(shop, shop.crews[crew], lead):
            continue
        if is_relay and not _hands_over(shop, schedule, option, crew, ready, soonest):
            continue
        room = earliest(shop, schedule, number, crew, ready, NEVER)
        if room.end >= NEVER or (rules.drop_late and room.end > op.deadline):
            continue
        if rules.reserving and room.start != op.pin:
            continue
        soonest = min(soonest, room.end)
        score = _score(shop, schedule, step, option, room) + _RELAY_S * is_relay
        if score < best:
            best = score
            pencil_in(shop, schedule.slots[step.op], number, crew, room)
    return best


@inlined
def _hands_over(
    shop: Shop, schedule: Schedule, option: Row, number: int, ready: int, soonest: int
) -> bool:
    """Whether two of a relay could have the work before the end that has been found already."""
    if soonest == NEVER or shop.ops[option.op].attends_setup:
        return True
    crew, count = shop.crews[number], 0
    start = max(ready, schedule.slots[look_back(shop, schedule, option, ready)].end)
    for member in range(crew.first_member, crew.end_member):
        first, last = duty(shop, option, crew, member, start, soonest)
        count += first < last
    return count > 1


@inlined
def _score(shop: Shop, schedule: Schedule, step: Row, option: Row, room: Room) -> float:
    """Lower is better: an early end and little work; of equals, the least idle time before it."""
    rules = schedule.rules[0]
    work_s = option.duration_s + room.setup_s if room.leader == ANY else 0
    idle_s = abs(2 * room.start - schedule.slots[room.before].end - room.crew_free) / 2
    if rules.guidance_s > 0 and room.end <= step.end:
        return float(
            rules.guidance_s * option.distance + idle_s + rules.work_weight * work_s - 1e12
        )
    late_s = room.end - shop.terms[0].now
    return float(late_s + rules.work_weight * work_s - 0.5 / (1 + 1e-3 * idle_s))


@kernel
def find_setups(shop: Shop, schedule: Schedule, setup_starts: Table) -> None:
    """When each setup has to begin; NEVER for an operation that needs none."""
    for at in range(len(shop.ops)):
        slot, op = schedule.slots[at], shop.ops[at]
        setup_starts[at] = NEVER
        if slot.option != ANY and slot.start < slot.end:
            option = shop.options[slot.option]
            before = slot.before if slot.leader == ANY else schedule.slots[slot.leader].before
            seconds = setup_after(shop, schedule, option, before)
            if seconds > 0 and op.attends_setup and op.skilled:
                setup_starts[at] = slot.setup_start
            elif seconds > 0:
                setup_starts[at] = retreat(shop, option.calendar, slot.start, seconds)
