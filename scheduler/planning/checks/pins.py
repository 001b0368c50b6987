"""Whether pins can all hold together. Plain Python, so that checking a request compiles nothing."""

from collections.abc import Iterator, Sequence
from graphlib import TopologicalSorter
from heapq import merge
from typing import NamedTuple

from scheduler.calendars import HORIZON_S, Calendar
from scheduler.planning.model.plan import Key
from scheduler.planning.model.problem import Job, Mode, Operation, Operator, Problem, Resource

_TRIES = 20_000
"""Of assignments, for one knot of pins. If they run out, planning finds what cannot be kept."""


class PinSlot(NamedTuple):
    """A mode, an operator and an end with which a pinned operation can start on time."""

    key: Key
    operation: Operation
    mode: Mode
    resource: Resource
    takes: dict[str, tuple[int, int]]
    """The amount and the capacity of its main resource and of each need."""
    operator: str
    start: int
    end: int
    """The earliest, with every handover that is possible."""
    attended_until: int
    """When its first operator can hand it over."""


def clashing_pins(problem: Problem) -> list[str]:
    """One sentence for each clash among the pins of waiting work.

    A pin that only facts, closed time or unpinned work stand in the way of is no clash: the plan
    says that it cannot be kept.
    """
    return [*seat_pins(problem)[1], *_against_routings(problem)]


def seat_pins(problem: Problem) -> tuple[list[PinSlot], list[str]]:
    """A mode and an operator for each pin that can have them, and the clashes."""
    resources = {resource.name: resource for resource in problem.resources}
    choices = [
        seats
        for job in problem.jobs
        if not job.withheld
        for operation in job.operations
        if operation.pin and not (operation.progress or operation.withheld)
        if (seats := list(_seats(job, operation, resources, problem.operators)))
    ]
    seated: list[PinSlot] = []
    clashes = []
    for knot in _knots(sorted(choices, key=lambda seats: seats[0].start)):
        taken: list[PinSlot] = []
        kept: list[list[PinSlot]] = []
        near: list[PinSlot] = []
        tries = iter(range(_TRIES))
        for seats in knot:
            near = [other for other in near if _cleared(other) > seats[0].start]
            if seat := next((s for s in seats if not _rivals(s, near)), None):
                taken.append(seat)
                near.append(seat)
            elif again := _reseat([*kept, seats], tries):
                taken, near = again, again[:]
            else:
                if next(tries, None) is not None:
                    clashes.append(_sentence(seats, near))
                continue
            kept.append(seats)
        seated += taken
    return seated, clashes


def _seats(
    job: Job, operation: Operation, resources: dict[str, Resource], operators: tuple[Operator, ...]
) -> Iterator[PinSlot]:
    assert operation.pin
    key, start = (job.name, operation.name), operation.pin.start
    if start < max(job.release or 0, operation.not_before or 0):
        return
    attended = operation.skill and not operation.attends_setup
    people = [o for o in operators if operation.skill in o.skills] if attended else []
    rosters = list({person.calendar for person in people}) if attended else [None]
    for mode in sorted(operation.modes, key=lambda mode: mode.duration_s):
        if mode.duration_s == 0 or operation.pin.resource not in ("", mode.resource):
            continue
        amounts = {mode.resource: 1, **dict(mode.needs)}
        calendars = list(filter(None, {resources[name].calendar for name in amounts}))
        if (end := _end(start, mode.duration_s, calendars, rosters)) is None:
            continue
        takes = {name: (amount, resources[name].capacity) for name, amount in amounts.items()}
        seat = PinSlot(key, operation, mode, resources[mode.resource], takes, "", start, end, end)
        if not attended:
            yield seat
        for person in people:
            if _end(start, mode.duration_s, calendars, [person.calendar]) == end:
                yield seat._replace(operator=person.name)
            elif person.calendar and person.calendar.open_s(start, start + 1):
                _, leaves = next(person.calendar.windows(start, end))
                yield seat._replace(operator=person.name, attended_until=leaves)


def _end(
    start: int, work_s: int, calendars: Sequence[Calendar], rosters: Sequence[Calendar | None]
) -> int | None:
    """When work from `start` ends, if it needs all calendars and any roster. None if shut then."""
    if not any(_windows(calendars, rosters, start, start + 1)):
        return None
    for opens, closes in _windows(calendars, rosters, start, start + HORIZON_S):
        if closes > (start := max(start, opens)):
            if closes - start >= work_s:
                return start + work_s
            work_s, start = work_s - (closes - start), closes
    return None


def _windows(
    calendars: Sequence[Calendar], rosters: Sequence[Calendar | None], start: int, end: int
) -> Iterator[tuple[int, int]]:
    """In order of their starts. Those of different rosters may overlap."""
    if calendars:
        for span in calendars[0].windows(start, end):
            yield from _windows(calendars[1:], rosters, *span)
    else:
        yield from merge(*(one.windows(start, end) if one else [(start, end)] for one in rosters))


def _cleared(seat: PinSlot) -> int:
    return seat.end + max(seat.resource.setups_s.values(), default=0)


def _knots(choices: list[list[PinSlot]]) -> Iterator[list[list[PinSlot]]]:
    """Pins that are linked by time and by what they may use."""
    knots: dict[int, list[list[PinSlot]]] = {}
    holders: dict[tuple[str, str], tuple[int, int]] = {}
    merged: dict[int, int] = {}
    for number, seats in enumerate(choices):
        needs = {("resource", name) for s in seats for name in s.takes}
        needs |= {("operator", s.operator) for s in seats if s.operator}
        knot = [seats]
        for need in needs:
            other, until = holders.get(need, (number, 0))
            if until > seats[0].start - max(seat.mode.setup_s for seat in seats):
                while other in merged:
                    other = merged[other]
                if other != number:
                    earlier, merged[other] = knots.pop(other), number
                    earlier += knot
                    knot = earlier
            holders[need] = number, max(until, *map(_cleared, seats))
        knots[number] = knot
    return (sorted(knot, key=lambda seats: seats[0].start) for knot in knots.values())


def _rivals(seat: PinSlot, earlier: list[PinSlot]) -> list[tuple[str, PinSlot]]:
    """The earlier pins that rule this one out, each with the resource or operator at stake."""
    busy = [other for other in earlier if other.end > seat.start]
    for name, (amount, capacity) in seat.takes.items():
        users = [other for other in busy if name in other.takes]
        if amount + sum(other.takes[name][0] for other in users) > capacity:
            return [(name, other) for other in users]
    here = [other for other in earlier if other.resource is seat.resource]
    if rivals := _other_batches(seat, here) or _too_close(seat, here):
        return [(seat.resource.name, other) for other in rivals]
    attended = [
        other
        for other in busy
        if seat.operator and other.operator == seat.operator and other.attended_until > seat.start
    ]
    overloaded = sum(one.operation.attention for one in (seat, *attended)) > 100
    return [(seat.operator, other) for other in attended if overloaded]


def _other_batches(seat: PinSlot, here: list[PinSlot]) -> list[PinSlot]:
    """Those that are still in a batch resource, and that this one cannot join."""
    batch = seat.start, seat.operation.family
    return [
        other
        for other in (here if seat.resource.batch else ())
        if other.end > seat.start and (other.start, other.operation.family) != batch
    ]


def _too_close(seat: PinSlot, here: list[PinSlot]) -> list[PinSlot]:
    """The pin before it on its resource, if that leaves no time for the setup."""
    resource, before = seat.resource, [other for other in here if other.start < seat.start]
    if not before or (resource.capacity > 1 and not resource.batch):
        return []
    listed_s = resource.changeover_s(before[-1].operation.family, seat.operation.family)
    span = before[-1].end, seat.start
    open_s = resource.calendar.open_s(*span) if resource.calendar else span[1] - span[0]
    return before[-1:] if open_s < (seat.mode.setup_s if listed_s is None else listed_s) else []


def _reseat(choices: list[list[PinSlot]], tries: Iterator[int]) -> list[PinSlot] | None:
    """Backtracking over every pin's seats."""
    if _crowded(choices):
        return None
    taken: list[PinSlot] = []
    left = [iter(choices[0])]
    while left and next(tries, None) is not None:
        if seat := next((s for s in left[-1] if not _rivals(s, taken)), None):
            taken.append(seat)
            if len(taken) == len(choices):
                return taken
            left.append(iter(choices[len(taken)]))
        else:
            left.pop()
            del taken[-1:]
    return None


def _crowded(choices: list[list[PinSlot]]) -> bool:
    """Whether more pins need the last one's resources, or its operators, than there is room for."""
    wanted = choices[-1]
    at_once = [seats for seats in choices if all(s.end > wanted[0].start for s in seats)]
    room = {s.resource.name: s.resource.capacity for s in wanted}
    people = {s.operator for s in wanted} - {""}
    on_resources = sum(all(s.resource.name in room for s in seats) for seats in at_once)
    attention = sum(
        seats[0].operation.attention
        for seats in at_once
        if all(s.operator in people and s.attended_until > wanted[0].start for s in seats)
    )
    return on_resources > sum(room.values()) or attention > 100 * len(people)


def _sentence(seats: list[PinSlot], earlier: list[PinSlot]) -> str:
    rivals = [rival for seat in seats for rival in _rivals(seat, earlier)]
    others = ", ".join(list(dict.fromkeys(_named(rival.key) for _, rival in rivals))[:5])
    needs = list(dict.fromkeys(name for name, _ in rivals))
    return (
        f"the pin of {_named(seats[0].key)} clashes with the pin of {others}: "
        f"they need {' or '.join(needs[:5])} at the same time"
    )


def _against_routings(problem: Problem) -> Iterator[str]:
    """Pins that come before a pinned step that they wait for could be over."""
    jobs = {j.name: j for j in problem.jobs if not j.withheld and any(o.pin for o in j.operations)}
    waiting = {(j.name, o.name): o for j in jobs.values() for o in j.operations if not o.progress}
    befores = {
        key: [(key[0], name) for name in operation.after]
        + [
            (name, o.name)
            for name in operation.after_jobs
            if name in jobs
            for o in jobs[name].operations
        ]
        for key, operation in waiting.items()
    }
    starts: dict[Key, tuple[int, Key]] = {}
    """The earliest start of each operation that follows a pin, and that pin."""
    for key in filter(waiting.__contains__, TopologicalSorter(befores).static_order()):
        operation = waiting[key]
        bounds = [
            (starts[one][0] + _lead_s(waiting[one], operation, one[0] == key[0]), starts[one][1])
            for one in befores[key]
            if one in starts
        ]
        if operation.pin:
            if bounds and max(bounds)[0] > operation.pin.start:
                yield (
                    f"the pin of {_named(key)} clashes with the pin of "
                    f"{_named(max(bounds)[1])}, which has to be over first"
                )
            starts[key] = operation.pin.start, key
        elif bounds:
            starts[key] = max(bounds)


def _lead_s(before: Operation, operation: Operation, same_job: bool) -> int:
    """The least time from a predecessor's start to the operation's."""
    work_s = min((mode.duration_s for mode in before.modes), default=0)
    if not same_job:
        return work_s
    return round(work_s * (before.transfer.first if before.transfer else 1)) + operation.lag_s


def _named(key: Key) -> str:
    return f"job {key[0]} operation {key[1]}"
