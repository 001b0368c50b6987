"""When an operation that has started can go on, and so how long it has worked and when it ends."""

from collections.abc import Iterable
from functools import lru_cache
from typing import TypeAlias

from scheduler.calendars import DAY_S, HORIZON_S, Calendar, Span, gaps_between, without
from scheduler.domain.field_masks import copy_of
from scheduler.domain.plant.site import operator_calendar, resource_calendar
from scheduler.domain.state import State
from scheduler.domain.work.stops import operator_key, present_stops, stops_on
from scheduler.planning.checks.calendar import FOREVER, Hours, open_time
from scheduler.planning.model.problem import Outage
from taktsight_api.v1.work_pb2 import Operation, Progress, Stretch

_LOOK_BACK_S = 365 * DAY_S
_LOOK_AHEAD_S = (28 * DAY_S, 365 * DAY_S, HORIZON_S)

_Presence: TypeAlias = tuple[Calendar | None, tuple[Outage, ...]]
"""An operator's hours and absences."""


class WorkingHours:
    """The open time of started work in one state.

    Work goes on while its resource and its needs are open. One with a skill is handed over, so it
    also needs any operator with that skill to be present, unless it is attended only for its setup.
    """

    def __init__(self, state: State) -> None:
        self._state, self._stops = state, present_stops(state)
        self._crews: dict[str, frozenset[_Presence]] = {}

    def range_of_end(self, operation: Operation) -> list[int | None] | None:
        """The outlook's range is in working time, so each bound is carried over closed time."""
        progress = operation.progress
        if not (progress.state and progress.outlook.HasField("high")):
            return None
        bound, ends = copy_of(operation), []
        for left in (progress.outlook.low, progress.outlook.high):
            bound.progress.outlook.remaining.CopyFrom(left)
            ends.append(self.running_end(bound))
        return ends if all(ends) else None

    def worked_s(
        self, operation: Operation, start: int, end: int, stretch: Stretch | None = None
    ) -> int:
        """The open time between two moments, where it runs or where that stretch did."""
        start = min(max(start, end - _LOOK_BACK_S), end)
        where = stretch or operation.progress
        return self.between(operation, where, start, end).seconds(start, end)

    def stretches_s(self, operation: Operation, stretches: Iterable[Stretch]) -> int:
        """The working time of those that have ended. One in closed time alone counts in full."""
        spans = ((one, one.start_time.seconds, one.end_time.seconds) for one in stretches)
        return sum(self.worked_s(operation, a, b, one) or b - a for one, a, b in spans if b)

    def running_end(self, operation: Operation) -> int | None:
        """When its outlook's working time is over. None if there is not that much open time."""
        progress = operation.progress
        at, work_s = progress.outlook.observe_time.seconds, progress.outlook.remaining.seconds
        for ahead_s in _LOOK_AHEAD_S:
            end = self.between(operation, progress, at, at + ahead_s).advance(at, work_s)
            if end < FOREVER:
                return end
        return None

    def calendars(self, operation: Operation) -> object:
        """Equal in two states if the running operation has the same hours in both."""
        progress = operation.progress
        return self._calendars(progress), self._crew(operation, progress.operator)

    def between(
        self, operation: Operation, where: Progress | Stretch, start: int, end: int
    ) -> Hours:
        """The open time of the work, over at least that span."""
        # Whole days, so that most calls find their answer in the cache.
        start, end = start // DAY_S * DAY_S, (end // DAY_S + 1) * DAY_S
        stops = (stops_on(self._state, name, start, self._stops) for name in _held(where))
        unattended = _unattended(self._crew(operation, where.operator), start, end)
        return open_time(self._calendars(where), sum(stops, unattended), start, end)

    def _calendars(self, where: Progress | Stretch) -> frozenset[Calendar]:
        site = self._state.site
        return frozenset(filter(None, (resource_calendar(site, name) for name in _held(where))))

    def _crew(self, operation: Operation, operator: str) -> frozenset[_Presence]:
        """Those of whom one has to be present. Empty if nobody has to be."""
        operators, skill = self._state.site.operators, operation.skill
        if operation.attends_setup:
            return frozenset()
        if skill not in self._crews:
            skilled = (name for name in operators if skill and skill in operators[name].skills)
            self._crews[skill] = frozenset(map(self._presence, skilled))
        return self._crews[skill].union([self._presence(operator)] if operator in operators else ())

    def _presence(self, operator: str) -> _Presence:
        absences = stops_on(self._state, operator_key(operator), 0, self._stops)
        return operator_calendar(self._state.site, operator), absences


def _held(where: Progress | Stretch) -> list[str]:
    return [where.resource, *(need.resource for need in where.needs)]


@lru_cache(maxsize=1024)
def _unattended(crew: frozenset[_Presence], start: int, end: int) -> tuple[Outage, ...]:
    present: list[Span] = []
    for calendar, absences in crew:
        hours = calendar.windows(start, end) if calendar else [(start, end)]
        present += without(hours, [(away.start, away.end or end) for away in absences])
    return tuple(Outage(*gap) for gap in gaps_between(sorted(present), start, end)) if crew else ()
