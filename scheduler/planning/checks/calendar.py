"""Open time in plain Python, for reading a finished plan. The placer has its own, apart from it."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import TypeAlias

from scheduler.calendars import DAY_S, HORIZON_S, Calendar
from scheduler.planning.model.plan import Placement, Plan
from scheduler.planning.model.problem import Need, Operation, Operator, Outage, Problem, Resource

Party: TypeAlias = Resource | Operator

FOREVER = 1 << 62
_BLOCK_S = 28 * DAY_S


class Hours:
    """Sorted windows of open time with running totals, for arithmetic by binary search."""

    def __init__(self, windows: list[tuple[int, int]]) -> None:
        self._opens = [-FOREVER] + [opens for opens, _ in windows]
        self._closes = [-FOREVER] + [closes for _, closes in windows]
        self._before_s = [0, 0, *accumulate(closes - opens for opens, closes in windows)]

    def seconds(self, start: int, end: int) -> int:
        return self._until(end) - self._until(start)

    def holds(self, start: int, end: int, work_s: int) -> bool:
        """Whether the span has exactly that much open time, and begins and ends with some."""
        first, last = bisect_right(self._opens, start) - 1, bisect_right(self._opens, end - 1) - 1
        before_s, opens = self._before_s, self._opens
        open_s = before_s[last] + end - opens[last] - before_s[first] - start + opens[first]
        return start < self._closes[first] and end <= self._closes[last] and open_s == work_s

    def advance(self, start: int, work_s: int) -> int:
        """When that much open time from `start` is over; FOREVER if there is not so much."""
        total_s = self._until(start) + work_s
        at = bisect_left(self._before_s, total_s) - 1
        if work_s == 0 or at == len(self._opens):
            return FOREVER if work_s else start
        return self._opens[at] + total_s - self._before_s[at]

    def retreat(self, end: int, work_s: int) -> int:
        """The latest time with that much open time before `end`; -FOREVER if there is none."""
        total_s = self._until(end) - work_s
        if work_s <= 0 or total_s < 0:
            return -FOREVER if work_s > 0 else end
        at = bisect_right(self._before_s, total_s) - 1
        return self._opens[at] + total_s - self._before_s[at]

    def opening(self, start: int, length_s: int) -> int:
        """The first time from `start` with that much open time in one piece, or FOREVER."""
        for at in range(bisect_right(self._closes, start), len(self._opens)):
            if (time := max(self._opens[at], start)) + length_s <= self._closes[at]:
                return time
        return FOREVER

    def windows(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """The open time within [start, end), in order."""
        for at in range(bisect_right(self._closes, start), bisect_left(self._opens, end)):
            if (opens := max(self._opens[at], start)) < (closes := min(self._closes[at], end)):
                yield opens, closes

    def _until(self, time: int) -> int:
        at = bisect_right(self._opens, time) - 1
        return self._before_s[at] + min(time, self._closes[at]) - self._opens[at]


@lru_cache(maxsize=1024)
def open_time(
    calendars: frozenset[Calendar], outages: tuple[Outage, ...], start: int, end: int
) -> Hours:
    """Sweeps over every opening and closing, counting the reasons for being closed."""
    changes = [(start, -1), (end, 1)]
    for calendar in calendars:
        changes += [c for o, e in calendar.windows(start, end) for c in ((o, -1), (e, 1))]
    for outage in outages:
        back = FOREVER if outage.end is None else max(outage.end, outage.start)
        changes += [(outage.start, 1), (back, -1)]
    windows, reasons, since = [], 1 + len(calendars), start
    for time, change in sorted(changes):
        if reasons == 0 and time > since:
            windows.append((since, time))
        reasons, since = reasons + change, time
    return Hours(windows)


class PlanHours:
    """The open time of each resource and operator over a plan, worked out on demand.

    It reaches from `since`, at least four weeks before the problem's present, to the plan's end.
    """

    def __init__(self, problem: Problem, plan: Plan) -> None:
        self.resources = {resource.name: resource for resource in problem.resources}
        self.operators = {operator.name: operator for operator in problem.operators}
        self._known: dict[tuple[str, str, tuple[Need, ...]], Hours] = {}
        last = max([place.end for place in plan.values() if place.end is not None], default=0)
        self.since = (problem.now // _BLOCK_S - 1) * _BLOCK_S
        self._until = (max(last, problem.now) // _BLOCK_S + 1) * _BLOCK_S
        # Work that needs no shift may lie further ahead than any shift is looked for.
        self._shifts_until = min(self._until, self.since + HORIZON_S + 4 * _BLOCK_S)

    def of(self, resource: str, operator: str = "", needs: tuple[Need, ...] = ()) -> Hours:
        """When the resource, the operator and all of the needs can work."""
        if (hours := self._known.get((resource, operator, needs))) is None:
            parties = self.parties(resource, operator, needs)
            hours = self._known[resource, operator, needs] = self.joint(parties, parties)
        return hours

    def joint(self, rostered: Sequence[Party], fallible: Sequence[Party]) -> Hours:
        """The time within the calendars of the first, and outside the outages of the second."""
        calendars = frozenset(one.calendar for one in rostered if one.calendar)
        outages = tuple(outage for one in fallible for outage in one.outages)
        until = self._shifts_until if calendars else self._until
        return open_time(calendars, outages, self.since, until)

    def parties(self, resource: str, operator: str, needs: tuple[Need, ...]) -> list[Party]:
        """Those of them that the site has. Running work may name others."""
        found = [self.resources.get(name) for name in (resource, *(n.resource for n in needs))]
        return [one for one in (*found, self.operators.get(operator)) if one]

    def attended(self, place: Placement) -> Hours:
        """When the placement's resources are open, and the operator who has it then is present."""
        if not place.handovers:
            return self.of(place.resource, place.operator, place.needs)
        return Hours(
            [
                window
                for since, until, operator in stretches(place, self.since, self._until)
                for window in self.of(place.resource, operator, place.needs).windows(since, until)
            ]
        )

    def working(self, operation: Operation, place: Placement) -> Hours:
        """When the operation's work goes on, as opposed to its setup."""
        if operation.attends_setup:
            return self.of(place.resource, "", place.needs)
        return self.attended(place)


def stretches(place: Placement, start: int, end: int) -> Iterator[tuple[int, int, str]]:
    """Cuts [start, end) at the handovers, and names the operator of each stretch."""
    operator = place.operator
    for time, successor in (*place.handovers, (end, "")):
        if start < (until := min(time, end)):
            yield start, until, operator
            start = until
        operator = successor
