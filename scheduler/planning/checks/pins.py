"""Whether pins can all hold together. Plain Python, so that checking a request compiles nothing."""

from collections.abc import Iterator
from graphlib import TopologicalSorter
from typing import NamedTuple

from scheduler.calendars import HORIZON_S, Calendar
from scheduler.planning.model.plan import Key
from scheduler.planning.model.problem import Job, Operation, Operator, Problem, Resource

_TRIES = 20_000
"""Of assignments, for one knot of pins. If they run out, planning finds what cannot be kept."""


class PinSlot(NamedTuple):
    """A resource, an operator and an end with which a pinned operation can start on time."""

    key: Key
    resource: Resource
    operator: str
    start: int
    end: int
    family: str
    setup_s: int


def clashing_pins(problem: Problem) -> list[str]:
    """One sentence for each clash among the pins of waiting work.

    A pin that only facts, closed time or unpinned work stand in the way of is no clash: the plan
    says that it cannot be kept.
    """
    return [*seat_pins(problem)[1], *(c for job in problem.jobs for c in _against_routing(job))]


def seat_pins(problem: Problem) -> tuple[list[PinSlot], list[str]]:
    """A resource and an operator for each pin that can have them, and the clashes."""
    resources = {resource.name: resource for resource in problem.resources}
    choices = [
        seats
        for job in problem.jobs
        if not job.withheld
        for operation in job.operations
        if operation.pin and not operation.progress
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
    start = operation.pin.start
    people = [o for o in operators if operation.skill in o.skills] if operation.skill else [None]
    for name, work_s in sorted(operation.durations_s.items(), key=lambda pair: pair[1]):
        if work_s > 0 and start >= (job.release or 0) and operation.pin.resource in ("", name):
            for person in people:
                calendars = resources[name].calendar, person.calendar if person else None
                if (end := _end(start, work_s, *calendars)) is not None:
                    who = person.name if person else ""
                    key = job.name, operation.name
                    setup = operation.family, operation.setups_s.get(name, 0)
                    yield PinSlot(key, resources[name], who, start, end, *setup)


def _end(start: int, work_s: int, first: Calendar | None, second: Calendar | None) -> int | None:
    """When work that begins at `start` ends. None unless both calendars are open then."""
    if any(calendar and not calendar.open_s(start, start + 1) for calendar in (first, second)):
        return None
    if not first or not second:
        only = first or second
        return only.advance(start, work_s) if only else start + work_s
    for span in first.windows(start, start + HORIZON_S):
        for opens, closes in second.windows(*span):
            if closes - opens >= work_s:
                return opens + work_s
            work_s -= closes - opens
    return None


def _cleared(seat: PinSlot) -> int:
    return seat.end + max(seat.resource.setups_s.values(), default=0)


def _knots(choices: list[list[PinSlot]]) -> Iterator[list[list[PinSlot]]]:
    """Pins that are linked by time and by what they may use."""
    knots: dict[int, list[list[PinSlot]]] = {}
    holders: dict[tuple[str, str], tuple[int, int]] = {}
    merged: dict[int, int] = {}
    for number, seats in enumerate(choices):
        needs = {("resource", s.resource.name) for s in seats}
        needs |= {("operator", s.operator) for s in seats if s.operator}
        knot = [seats]
        for need in needs:
            other, until = holders.get(need, (number, 0))
            if until > seats[0].start - max(seat.setup_s for seat in seats):
                while other in merged:
                    other = merged[other]
                if other != number:
                    earlier, merged[other] = knots.pop(other), number
                    earlier += knot
                    knot = earlier
            holders[need] = number, max(until, *map(_cleared, seats))
        knots[number] = knot
    return (sorted(knot, key=lambda seats: seats[0].start) for knot in knots.values())


def _rivals(seat: PinSlot, earlier: list[PinSlot]) -> list[PinSlot]:
    """The earlier pins that rule this one out, by capacity, setup or operator."""
    here = [other for other in earlier if other.resource is seat.resource]
    busy = [other for other in here if other.end > seat.start]
    if len(busy) >= seat.resource.capacity:
        return busy
    follows = here and seat.resource.capacity == 1
    if follows and (
        setup_s := seat.resource.setups_s.get((here[-1].family, seat.family), seat.setup_s)
    ):
        calendar, span = seat.resource.calendar, (here[-1].end, seat.start)
        if (calendar.open_s(*span) if calendar else span[1] - span[0]) < setup_s:
            return here[-1:]
    return [
        o for o in earlier if seat.operator and o.operator == seat.operator and o.end > seat.start
    ]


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
    with_people = sum(all(s.operator in people for s in seats) for seats in at_once)
    return on_resources > sum(room.values()) or with_people > len(people)


def _sentence(seats: list[PinSlot], earlier: list[PinSlot]) -> str:
    rivals = [(seat, rival) for seat in seats for rival in _rivals(seat, earlier)]
    others = ", ".join(list(dict.fromkeys(_named(rival.key) for _, rival in rivals))[:5])
    needs = dict.fromkeys(
        seat.resource.name if rival.resource is seat.resource else seat.operator
        for seat, rival in rivals
    )
    return (
        f"the pin of {_named(seats[0].key)} clashes with the pin of {others}: "
        f"they need {' or '.join(list(needs)[:5])} at the same time"
    )


def _against_routing(job: Job) -> Iterator[str]:
    """Pins that come before an earlier pinned step of their own job could be over."""
    waiting = {o.name: o for o in job.operations if not o.progress}
    if job.withheld or sum(o.pin is not None for o in waiting.values()) < 2:
        return
    over: dict[str, tuple[int, str]] = {}
    for name in TopologicalSorter({o.name: o.after for o in waiting.values()}).static_order():
        if operation := waiting.get(name):
            bound = max(
                (over[before] for before in operation.after if before in over), default=None
            )
            start = bound and (bound[0] + operation.lag_s, bound[1])
            if operation.pin:
                if start and start[0] > operation.pin.start:
                    yield (
                        f"the pin of {_named((job.name, name))} clashes with the pin of "
                        f"{_named((job.name, start[1]))}, which has to be over first"
                    )
                start = operation.pin.start, name
            if start:
                over[name] = start[0] + min(operation.durations_s.values(), default=0), start[1]


def _named(key: Key) -> str:
    return f"job {key[0]} operation {key[1]}"
