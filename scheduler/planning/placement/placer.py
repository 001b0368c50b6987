"""The placer: turns steps into times, under every constraint.

It is a serial schedule generation scheme. Pins are booked first. Then each step takes the earliest
time at which its predecessors are over and its resource and operator are open and free, with room
for the setups on both sides. A booking never moves another, so the schedule is always valid.
"""

import math

from scheduler.planning.placement.arrays import ANY, NEVER, WAITING, Row, Schedule, Shop, Table
from scheduler.planning.placement.calendar import fit, retreat
from taktsight_common.kernels import inlined, kernel, part


@kernel
def clear(shop: Shop, schedule: Schedule) -> None:
    """Leaves only the facts: what has finished, and what runs."""
    count = len(shop.ops)
    for op in range(count):
        slot = schedule.slots[op]
        slot.start = slot.end = NEVER if shop.ops[op].state == WAITING else shop.ops[op].end
        slot.lane = slot.option = slot.operator = schedule.slots[count + op].lane = ANY
    for lane in range(len(shop.lanes)):
        ring = schedule.slots[2 * count + lane]
        ring.start, ring.end, ring.family = NEVER, shop.lanes[lane].free, shop.lanes[lane].family
        ring.before = ring.after = schedule.last[lane] = 2 * count + lane
    schedule.rules[0].placed = 0


@kernel
def place(shop: Shop, schedule: Schedule, steps: Table) -> None:
    place_steps(shop, schedule, steps, 0, len(steps))


@part
def place_steps(shop: Shop, schedule: Schedule, steps: Table, first: int, end: int) -> None:
    """Adds steps to the schedule. Their predecessors must have had their turn."""
    rules = schedule.rules[0]
    for at in range(first, end):
        step = steps[at]
        op = shop.ops[step.op]
        if rules.reserving or op.pin == NEVER:
            ready = op.pin if rules.reserving else ready_time(shop, schedule, op)
            _place_one(shop, schedule, step, max(ready, shop.terms[0].now))
        schedule.history[rules.placed] = step.op
        rules.placed += 1


@inlined
def rewind(shop: Shop, schedule: Schedule, placed: int) -> None:
    """Takes steps back, the latest first, until so many are left."""
    rules = schedule.rules[0]
    while rules.placed > placed:
        rules.placed -= 1
        op = schedule.history[rules.placed]
        if shop.ops[op].pin == NEVER:
            _unlink(schedule, op)
            _unlink(schedule, len(shop.ops) + op)
            schedule.slots[op].start = schedule.slots[op].end = NEVER


@inlined
def ready_time(shop: Shop, schedule: Schedule, op: Row) -> int:
    ready: int = max(op.release, shop.terms[0].now)
    for link in range(op.first_before, op.end_before):
        ready = max(ready, schedule.slots[shop.links[link]].end + op.lag_s)
    return min(ready, NEVER)


@inlined
def setup_s(shop: Shop, resource: Row, before: int, option: Row) -> int:
    """The resource's changeover from the family `before`, or else the operation's own setup."""
    listed: int = shop.setups_s[resource.first_setup + before * resource.families + option.family]
    own: int = option.setup_s
    return own if listed == ANY else listed


@inlined
def _place_one(shop: Shop, schedule: Schedule, step: Row, ready: int) -> None:
    """Tries the step's own assignment, and every other if that has none or will not do."""
    rules, op, slot = schedule.rules[0], shop.ops[step.op], schedule.slots[step.op]
    slot.option, slot.operator = step.option, step.operator
    option, operator, best, exhausted = step.option, step.operator, math.inf, ANY
    while ready < NEVER:
        first, end = (op.first_option, op.end_option) if option == ANY else (option, option + 1)
        for candidate in range(first, end):
            work_s = shop.options[candidate].duration_s
            at_best = ready + work_s - shop.terms[0].now + rules.work_weight * work_s - 0.5
            if candidate != exhausted and (at_best < best or rules.guidance_s > 0):
                best = _try_option(shop, schedule, step, candidate, operator, ready, best)
        will_do = slot.end < NEVER and (op.frozen or not rules.mend or slot.end <= step.end)
        if will_do or (option == ANY and operator == ANY) or (rules.drop_late and not rules.mend):
            break
        # Another operator is the smaller change, so it is tried first.
        if operator == ANY:
            option, exhausted = ANY, option
        operator = ANY
    if slot.end < NEVER:
        _link(schedule, step.op)
        _link(schedule, len(shop.ops) + step.op)


@inlined
def _try_option(
    shop: Shop, schedule: Schedule, step: Row, number: int, operator: int, ready: int, best: float
) -> float:
    """Pencils the step in on this resource if that scores below `best`. Returns the lower score."""
    rules, op, option = schedule.rules[0], shop.ops[step.op], shop.options[number]
    slot, beside = schedule.slots[step.op], schedule.slots[len(shop.ops) + step.op]
    resource = shop.resources[option.resource]
    attended = op.skilled and option.duration_s > 0
    first, end = (op.first_operator, op.end_operator) if attended and operator == ANY else (0, 1)
    for member in range(first, end):
        person = ANY if not attended else shop.roster[member] if operator == ANY else operator
        for lane in range(resource.first_lane, resource.end_lane):
            start, finish, before, aside = _earliest(shop, schedule, number, lane, person, ready)
            if finish >= NEVER or (rules.drop_late and finish > op.deadline):
                continue
            if rules.reserving and start != op.pin:
                continue
            score = _score(shop, schedule, step, option, before, aside, start, finish)
            if score < best:
                best = score
                slot.start, slot.end, slot.option, slot.operator = start, finish, number, person
                slot.lane = ANY if resource.unlimited or option.duration_s == 0 else lane
                slot.before, slot.family = before, option.family
                beside.start, beside.end, beside.lane, beside.before = start, finish, person, aside
            if start == ready:
                break
    return best


@inlined
def _score(
    shop: Shop,
    schedule: Schedule,
    step: Row,
    option: Row,
    before: int,
    aside: int,
    start: int,
    end: int,
) -> float:
    """Lower is better: an early end and little work; of equals, the least idle time before it."""
    rules, resource = schedule.rules[0], shop.resources[option.resource]
    work_s = option.duration_s + setup_s(shop, resource, schedule.slots[before].family, option)
    idle_s = abs(2 * start - schedule.slots[before].end - schedule.slots[aside].end) / 2
    if rules.guidance_s > 0 and end <= step.end:
        return float(
            rules.guidance_s * option.distance + idle_s + rules.work_weight * work_s - 1e12
        )
    return float(end - shop.terms[0].now + rules.work_weight * work_s - 0.5 / (1 + 1e-3 * idle_s))


@inlined
def _earliest(
    shop: Shop, schedule: Schedule, number: int, lane: int, operator: int, ready: int
) -> tuple[int, int, int, int]:
    """The first start and end on a lane with an operator, and the bookings that it would follow."""
    option, slots = shop.options[number], schedule.slots
    op, resource = shop.ops[option.op], shop.resources[option.resource]
    look_back = 0 if op.frozen else schedule.rules[0].look_back
    before = aside = _look_back(schedule, lane, ready, look_back)
    if option.duration_s == 0:
        return ready, ready, before, aside
    calendar = resource.calendar
    if operator != ANY:
        calendar += shop.lanes[operator].calendar
        aside = _look_back(schedule, operator, ready, look_back)
        ready = max(ready, slots[aside].end)
    while True:
        after = slots[slots[before].after]
        if max(ready, slots[before].end) + option.duration_s <= after.start:
            time = max(ready, _set_up_by(shop, schedule, number, lane, before))
            start, end = fit(shop, calendar, time, option.duration_s, op.splittable)
            if end <= after.start and _leaves_setup_time(shop, resource, option, end, after):
                if operator == ANY or end <= slots[slots[aside].after].start:
                    return start, end, before, aside
                aside = slots[aside].after
                ready = max(ready, slots[aside].end)
                continue
        if after.start == NEVER:
            return NEVER, NEVER, before, aside
        before = slots[before].after


@inlined
def _look_back(schedule: Schedule, lane: int, ready: int, count: int) -> int:
    """The booking after which the search for a gap begins."""
    at: int = schedule.last[lane]
    while count > 0 and ready < schedule.slots[at].start < NEVER:
        at = schedule.slots[at].before
        count -= 1
    return at


@inlined
def _set_up_by(shop: Shop, schedule: Schedule, number: int, lane: int, before: int) -> int:
    """When the lane can be free and set up after a booking. A setup needs no work to be ready."""
    option, previous = shop.options[number], schedule.slots[before]
    resource = shop.resources[option.resource]
    seconds = setup_s(shop, resource, previous.family, option)
    since: int = previous.end
    if seconds == 0:
        return since
    if previous.start == NEVER and shop.published[option.op].option == number:
        # A setup that the published plan has begun by now is taken to be under way.
        begun = min(shop.published[option.op].setup_start, since)
        since = max(begun, shop.lanes[lane].idle_since)
    return max(previous.end, fit(shop, resource.calendar, since, seconds, True)[1])


@inlined
def _leaves_setup_time(shop: Shop, resource: Row, option: Row, end: int, after: Row) -> bool:
    if after.start == NEVER:
        return True
    seconds = setup_s(shop, resource, option.family, shop.options[after.option])
    return seconds == 0 or bool(fit(shop, resource.calendar, end, seconds, True)[1] <= after.start)


@inlined
def _link(schedule: Schedule, at: int) -> None:
    slot = schedule.slots[at]
    if slot.lane != ANY:
        slot.after = schedule.slots[slot.before].after
        schedule.slots[slot.before].after = schedule.slots[slot.after].before = at
        slot.was_last = schedule.last[slot.lane]
        if schedule.slots[slot.was_last].end <= slot.start:
            schedule.last[slot.lane] = at


@inlined
def _unlink(schedule: Schedule, at: int) -> None:
    slot = schedule.slots[at]
    if slot.lane != ANY:
        schedule.slots[slot.before].after = slot.after
        schedule.slots[slot.after].before = slot.before
        schedule.last[slot.lane] = slot.was_last
        slot.lane = ANY


@kernel
def find_setups(shop: Shop, schedule: Schedule, setup_starts: Table) -> None:
    """When each setup has to begin; NEVER for an operation that needs none."""
    for op in range(len(shop.ops)):
        slot = schedule.slots[op]
        setup_starts[op] = NEVER
        if slot.option != ANY and slot.start < slot.end:
            option = shop.options[slot.option]
            resource = shop.resources[option.resource]
            seconds = setup_s(shop, resource, schedule.slots[slot.before].family, option)
            if seconds > 0:
                setup_starts[op] = retreat(shop, resource.calendar, slot.start, seconds)


@kernel
def find_ends(shop: Shop, work: Table) -> None:
    """Each row is a calendar, a time and seconds of work. The time becomes the work's end."""
    for row in range(len(work)):
        if work[row, 2] > 0:
            work[row, 1] = fit(shop, work[row, 0], work[row, 1], work[row, 2], True)[1]
