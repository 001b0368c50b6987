"""Finds the earliest time for one option and crew among the bookings, and books it."""

from typing import NamedTuple

from scheduler.planning.placement.arrays import (
    ANY,
    NEVER,
    NO_FAMILY,
    Row,
    Schedule,
    Shop,
    wide,
)
from scheduler.planning.placement.calendar import fit, retreat
from scheduler.planning.placement.profiles import FITS, clash, hold
from scheduler.planning.placement.timing import (
    duty,
    setup_calendar,
    setup_s,
    share_done,
    start_to_reach,
    work_calendar,
)
from taktsight_common.kernels import inlined, part

_SETUP_LOOK_BACK = 32
"""Steps are in order of their work, and an attended setup may lie well before that."""


class Room(NamedTuple):
    """A time at which an operation fits. `end` is NEVER if there is none."""

    start: int
    end: int
    work_s: int
    setup_start: int
    """Only where a hold depends on it; otherwise `start`."""
    setup_s: int
    before: int
    """The booking that it follows on its lane."""
    leader: int
    """The booking whose batch it joins, or ANY."""
    crew_free: int
    """Since when its operator's load has not changed."""


@inlined
def ready_time(shop: Shop, schedule: Schedule, op: Row) -> int:
    """The earliest start that the release and the predecessors allow."""
    ready: int = max(op.release, shop.terms[0].now)
    for at in range(op.first_before, op.end_before):
        link = shop.links[at]
        before = schedule.slots[link.op]
        passed = before.passes if link.overlaps and before.end < NEVER else before.end
        ready = max(ready, passed + link.lag_s)
    return min(ready, NEVER)


@inlined
def unstarved(shop: Shop, schedule: Schedule, option: Row, calendar: int, ready: int) -> int:
    """The earliest start from `ready` that leaves the last transfer batches to be worked last.

    Work in a batch needs all of its pieces at once.
    """
    op, least_end = shop.ops[option.op], -NEVER
    for at in range(op.first_before, op.end_before):
        link = shop.links[at]
        if link.overlaps:
            arrival = schedule.slots[link.op].end + link.lag_s
            if option.duration_s == 0 or shop.resources[option.resource].batch:
                ready = max(ready, arrival)
            else:
                done = share_done(shop, calendar, arrival, link.last_share, option.duration_s)
                least_end = max(least_end, done)
    return start_to_reach(shop, calendar, ready, option.duration_s, op.splittable, least_end)


@inlined
def look_back(shop: Shop, schedule: Schedule, option: Row, ready: int) -> int:
    """The booking after which the search for a gap begins."""
    at = wide(schedule.last[option.resource])
    count = 0 if shop.ops[option.op].frozen else schedule.rules[0].look_back
    while count > 0 and ready < schedule.slots[at].start < NEVER:
        at = schedule.slots[at].before
        count -= 1
    return at


@inlined
def earliest(
    shop: Shop, schedule: Schedule, number: int, crew: int, ready: int, limit: int
) -> Room:
    """The first gap in the option's lane that takes it, or the first batch that it can join.

    The search is given up at `limit`.
    """
    option, slots = shop.options[number], schedule.slots
    op, resource, work_s = shop.ops[option.op], shop.resources[option.resource], option.duration_s
    if not schedule.rules[0].reserving and (op.overlapped or shop.terms[0].waits):
        ready, work_s = _after_waiting(shop, schedule, number, crew, ready)
    before = look_back(shop, schedule, option, ready)
    if work_s == 0:
        return Room(ready, ready, 0, ready, 0, before, ANY, ready)
    while True:
        if (
            resource.batch
            and slots[before].start >= ready
            and may_join(shop, schedule, option, before)
        ):
            batch = slots[before]
            if work_s <= batch.work_s:
                room = in_batch(shop, schedule, number, crew, before, batch.start, batch.work_s)
                if room.start == batch.start and room.end == batch.end:
                    return room
        after = slots[before].after
        if max(ready, slots[before].end) + work_s <= slots[after].start:
            room = _in_gap(shop, schedule, number, crew, before, ready, work_s, slots[after].start)
            if room.end < NEVER and leaves_setup_time(
                shop, schedule, option.family, before, room.end
            ):
                return room
        if slots[after].start >= limit:
            return Room(NEVER, NEVER, work_s, NEVER, 0, before, ANY, NEVER)
        before = after


@part
def _after_waiting(
    shop: Shop, schedule: Schedule, number: int, crew: int, ready: int
) -> tuple[int, int]:
    """The earliest start and the working time, given transfers and the steps that it waits for."""
    option = shop.options[number]
    op, work_s = shop.ops[option.op], option.duration_s
    calendar = work_calendar(shop, op, option, crew)
    if op.overlapped:
        ready = unstarved(shop, schedule, option, calendar, ready)
    if shop.terms[0].waits:
        wait = schedule.waits[option.op]
        ready = max(ready, wait.least_start)
        if wait.option == number:
            work_s = max(work_s, wait.least_s)
        if wait.least_end > ready:
            pauses = op.splittable and work_s > 0
            ready = start_to_reach(shop, calendar, ready, work_s, pauses, wait.least_end)
    return ready, work_s


@inlined
def may_join(shop: Shop, schedule: Schedule, option: Row, leader: int) -> bool:
    """Whether a booking is a batch of the option's family that has a free place."""
    if leader >= len(shop.ops) or schedule.slots[leader].family != option.family:
        return False
    places = shop.resources[option.resource].capacity
    while leader != ANY:
        leader, places = schedule.slots[leader].mate, places - 1
    return bool(places > 0)


@part
def in_batch(
    shop: Shop, schedule: Schedule, number: int, crew: int, leader: int, ready: int, work_s: int
) -> Room:
    """The earliest time in the place of a batch, whatever follows that."""
    before = wide(schedule.slots[leader].before)
    start, end, _, setup_start, seconds, _, _, free = _in_gap(
        shop, schedule, number, crew, before, ready, work_s, NEVER
    )
    return Room(start, end, work_s, setup_start, seconds, before, wide(leader), free)


@inlined
def _in_gap(
    shop: Shop,
    schedule: Schedule,
    number: int,
    crew: int,
    before: int,
    ready: int,
    work_s: int,
    limit: int,
) -> Room:
    """The earliest time after a booking at which needs and crew have room, if it ends by `limit`.

    A setup comes as late as it can. An attended one may come when its step wishes, and else as
    early as it can if its operator is taken.
    """
    option, previous, now = shop.options[number], schedule.slots[before], shop.terms[0].now
    op, resource = shop.ops[option.op], shop.resources[option.resource]
    seconds = setup_after(shop, schedule, option, before)
    working, setting = work_calendar(shop, op, option, crew), setup_calendar(shop, op, option, crew)
    since, ready, early = previous.end, max(ready, previous.end), False
    if previous.start == NEVER and shop.published[option.op].option == number:
        # A setup that the published plan has begun by now is taken to be under way.
        since = max(min(shop.published[option.op].setup_start, since), resource.idle_since)
    back = 0 if op.frozen else schedule.rules[0].look_back
    timed = seconds > 0 and holds_setup(shop, op, option)
    while True:
        begun, set_up = fit(shop, setting, since, seconds, True) if seconds > 0 else (since, since)
        start, end = fit(shop, working, max(ready, set_up), work_s, op.splittable)
        if end > limit or end >= NEVER:
            return Room(NEVER, NEVER, work_s, NEVER, 0, before, ANY, NEVER)
        if not early:
            begun = retreat(shop, setting, start, seconds) if timed else start
            wish = schedule.slots[option.op].setup_by
            if timed and op.attends_setup and since <= wish < begun:
                begun = fit(shop, setting, wish, seconds, True)[0]
        free = _needs_free(shop, schedule, option, max(begun, now), end, work_s, back)
        if free != FITS:
            since = max(since, free)
            continue
        crew_free = previous.end
        if crew != ANY and not op.attends_setup:
            free, crew_free = _crew_free(shop, schedule, option, crew, start, end, work_s, back)
            ready = max(ready, free)
        elif crew != ANY and seconds > 0:
            free = _setter_free(shop, schedule, option, crew, begun, seconds, back)
            since, early = max(since, free) if early else since, True
        if free == FITS:
            return Room(start, end, work_s, begun, seconds, before, ANY, crew_free)


@inlined
def holds_setup(shop: Shop, op: Row, option: Row) -> bool:
    """Whether a setup would take more than its lane."""
    attended = op.attends_setup and op.skilled
    return bool(
        attended or option.end_need > option.first_need + 1 or shop.pools[option.resource].scarce
    )


@inlined
def _needs_free(
    shop: Shop, schedule: Schedule, option: Row, start: int, end: int, least_s: int, back: int
) -> int:
    """FITS, or a time before which the option's holds cannot begin."""
    for at in range(option.first_need, option.end_need):
        need = shop.needs[at]
        if shop.pools[need.pool].scarce:
            most, latest = shop.pools[need.pool].capacity - need.amount, schedule.latest[need.pool]
            free = clash(schedule.nodes, latest, most, start, end, least_s, back)[0]
            if free != FITS:
                return free
    return FITS


@inlined
def _crew_free(
    shop: Shop,
    schedule: Schedule,
    option: Row,
    number: int,
    start: int,
    end: int,
    least_s: int,
    back: int,
) -> tuple[int, int]:
    """As `clash`, for each member over the time in which they have the work."""
    crew, changed = shop.crews[number], start
    least_s = least_s if crew.end_member - crew.first_member == 1 else 1
    for member in range(crew.first_member, crew.end_member):
        first, last = duty(shop, option, crew, member, start, end)
        if first < last:
            pool = shop.members[member].pool
            most = shop.pools[pool].capacity - shop.ops[option.op].attention
            free, changed = clash(
                schedule.nodes, schedule.latest[pool], most, first, last, least_s, back
            )
            if free != FITS:
                if free < NEVER and crew.end_member - crew.first_member > 1:
                    # The work can start as soon as it no longer falls to this member.
                    free = duty(shop, option, crew, member, first, free)[1]
                return free, changed
    return FITS, max(changed, shop.terms[0].now)


@part
def _setter_free(
    shop: Shop, schedule: Schedule, option: Row, crew: int, begun: int, seconds: int, back: int
) -> int:
    done = fit(shop, option.calendar + shop.crews[crew].calendar, begun, seconds, True)[1]
    least_s, back = min(seconds, done - shop.terms[0].now), back + _SETUP_LOOK_BACK
    return _crew_free(shop, schedule, option, crew, begun, done, least_s, back)[0]


@inlined
def family_after(schedule: Schedule, at: int) -> int:
    """A lane's family after a booking. Work without a family leaves it as it was."""
    slots = schedule.slots
    while slots[at].family == NO_FAMILY and slots[at].start < NEVER:
        at = slots[at].before
    return int(slots[at].family)


@inlined
def setup_after(shop: Shop, schedule: Schedule, option: Row, before: int) -> int:
    """The seconds of setup that the option needs after that booking."""
    resource = shop.resources[option.resource]
    if resource.families == 0:
        return int(option.setup_s)
    return setup_s(shop, resource, family_after(schedule, before), option)


@inlined
def leaves_setup_time(shop: Shop, schedule: Schedule, family: int, before: int, end: int) -> bool:
    """Whether what follows a booking can be set up after work of that family and end."""
    slots = schedule.slots
    at = slots[before].after
    if slots[at].start == NEVER:
        return True
    resource = shop.resources[shop.options[slots[at].option].resource]
    if family == NO_FAMILY and resource.families > 0:
        family = family_after(schedule, before)
    while slots[at].start < NEVER:
        member = at
        while member != ANY:
            if not _can_be_set_up(shop, resource, slots[member], family, end):
                return False
            member = slots[member].mate
        if slots[at].family != NO_FAMILY or resource.families == 0:
            break
        at, end = slots[at].after, slots[at].end
    return True


@inlined
def _can_be_set_up(shop: Shop, resource: Row, slot: Row, family: int, since: int) -> bool:
    """A setup may not outgrow the holds that were booked for it."""
    option = shop.options[slot.option]
    seconds, op = setup_s(shop, resource, family, option), shop.ops[option.op]
    if seconds == 0:
        return True
    if seconds > slot.setup_s and holds_setup(shop, op, option):
        return False
    if op.attends_setup and op.skilled:
        return bool(since <= slot.setup_start)
    return bool(fit(shop, option.calendar, since, seconds, True)[1] <= slot.start)


@inlined
def pencil_in(shop: Shop, slot: Row, number: int, crew: int, room: Room) -> None:
    """Notes a time in the operation's slot, which `book` then takes."""
    option = shop.options[number]
    slot.start, slot.end, slot.work_s = room.start, room.end, room.work_s
    slot.setup_start, slot.setup_s = room.setup_start, room.setup_s
    slot.option, slot.family, slot.before, slot.leader = (
        number,
        option.family,
        room.before,
        room.leader,
    )
    slot.operator = ANY if shop.ops[option.op].attends_setup and room.setup_s == 0 else crew


@inlined
def book(shop: Shop, schedule: Schedule, at: int) -> None:
    slot, op = schedule.slots[at], shop.ops[at]
    option = shop.options[slot.option]
    resource = shop.resources[option.resource]
    slot.passes, slot.mate, slot.first_hold = slot.end, ANY, schedule.rules[0].holds
    if slot.work_s > 0:
        if op.first_share < 1 and not resource.batch:
            calendar = work_calendar(shop, op, option, slot.operator)
            slot.passes = share_done(shop, calendar, slot.start, op.first_share, slot.work_s)
        if resource.sequenced:
            slot.lane = option.resource
            link(schedule, at)
        _hold_all(shop, schedule, op, option, slot)
    slot.end_hold = schedule.rules[0].holds


@inlined
def _hold_all(shop: Shop, schedule: Schedule, op: Row, option: Row, slot: Row) -> None:
    begun = max(slot.setup_start, shop.terms[0].now)
    for at in range(option.first_need, option.end_need):
        need = shop.needs[at]
        if shop.pools[need.pool].scarce:
            hold(schedule, need.pool, need.amount, begun, slot.end, True)
    if slot.operator != ANY:
        crew, start, end = shop.crews[slot.operator], slot.start, slot.end
        if op.attends_setup:
            calendar = option.calendar + crew.calendar
            start, end = (
                slot.setup_start,
                fit(shop, calendar, slot.setup_start, slot.setup_s, True)[1],
            )
        count = operator = 0
        for member in range(crew.first_member, crew.end_member):
            first, last = duty(shop, option, crew, member, start, end)
            if first < last:
                pool = shop.members[member].pool
                hold(schedule, pool, op.attention, first, last, first <= slot.setup_start)
                count, operator = count + 1, pool - len(shop.resources)
        if count == 1 and start >= shop.terms[0].now:
            slot.operator = operator  # A relay that hands nothing over is one operator.


@inlined
def link(schedule: Schedule, at: int) -> None:
    slots, slot = schedule.slots, schedule.slots[at]
    if slot.leader != ANY:
        slot.mate, slots[slot.leader].mate = slots[slot.leader].mate, at
        return
    slot.after = slots[slot.before].after
    slots[slot.before].after = slots[slot.after].before = at
    slot.was_last = schedule.last[slot.lane]
    if slots[slot.was_last].end <= slot.start:
        schedule.last[slot.lane] = at


@inlined
def unlink(schedule: Schedule, at: int) -> None:
    """Takes back the latest booking of a lane."""
    slots, slot = schedule.slots, schedule.slots[at]
    if slot.lane != ANY and slot.leader != ANY:
        slots[slot.leader].mate = slot.mate
    elif slot.lane != ANY:
        slots[slot.before].after, slots[slot.after].before = slot.after, slot.before
        schedule.last[slot.lane] = slot.was_last
    slot.lane = ANY
