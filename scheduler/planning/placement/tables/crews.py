"""Operators and their relays as arrays."""

from collections.abc import Iterable

import numpy as np

from scheduler.planning.model.problem import Operator
from scheduler.planning.placement.arrays import CREW, MEMBER, Table
from scheduler.planning.placement.calendar import CalendarTables, find_turns
from scheduler.planning.placement.tables.calendars import ANY_TIME, Cover
from scheduler.planning.placement.tables.relays import Relay, form_relays


class CrewTables:
    """The arrays of crews, their members, and the roster of the crews that have each skill."""

    def __init__(
        self, operators: tuple[Operator, ...], first_pool: int, span: tuple[int, int], most: int
    ) -> None:
        """Relays are formed from the hours within `span`, and may add `most` sets of hours."""
        self._hours = [(operator.calendar, operator.outages) for operator in operators]
        self.covers: dict[Cover, int] = {ANY_TIME: 0}
        """The number of each set of hours that a crew or a member has."""
        self.operators: list[Relay] = []
        """The members of each crew."""
        self._number: dict[Relay, int] = {}
        self._calendars: list[int] = []
        self._duties: list[list[int]] = []
        for number in range(len(operators)):
            self._add((number,))
        self.roster, self.skilled = self._rosters(operators, span, len(self.covers) + most)
        self.table = np.zeros(len(self.operators), CREW)
        sizes = np.array(list(map(len, self.operators)), np.int32)
        self.table["calendar"], self.table["end_member"] = self._calendars, np.cumsum(sizes)
        self.table["first_member"] = self.table["end_member"] - sizes
        self.members = np.zeros(sizes.sum(), MEMBER)
        self.members["pool"] = [first_pool + one for crew in self.operators for one in crew]
        self.members["duty"] = [duty for duties in self._duties for duty in duties]

    def relays_with(self, skill: str, operators: Iterable[int]) -> list[int]:
        """The relays for the skill that have all of these operators, the shortest first."""
        first, end = self.skilled.get(skill, (0, 0))
        wanted, crews = set(operators), self.operators
        roster: list[int] = self.roster[first:end].tolist()
        return [crew for crew in roster if len(crews[crew]) > 1 and wanted.issubset(crews[crew])]

    def turns(
        self, tables: CalendarTables, calendar: int, crew: int, start: int, end: int
    ) -> list[tuple[int, int]]:
        """Who takes the work over when, on resources with that calendar. The first begins it."""
        duties, turns = np.add(self._duties[crew], calendar), np.empty((16, 2), np.int64)
        while (count := find_turns(tables, duties, start, end, turns)) > len(turns):
            turns = np.empty((count, 2), np.int64)
        return [(time, self.operators[crew][at]) for time, at in turns[:count].tolist()]

    def _add(self, crew: Relay) -> int:
        if crew not in self._number:
            hours = [self._hours[number] for number in crew]
            self._number[crew] = len(self.operators)
            self.operators.append(crew)
            self._calendars.append(self._cover(Cover(frozenset(hours))))
            duties = (
                Cover(frozenset([one]), frozenset(hours[:at])) for at, one in enumerate(hours)
            )
            self._duties.append(list(map(self._cover, duties)))
        return self._number[crew]

    def _cover(self, cover: Cover) -> int:
        return self.covers.setdefault(cover, len(self.covers))

    def _rosters(
        self, operators: tuple[Operator, ...], span: tuple[int, int], most_covers: int
    ) -> tuple[Table, dict[str, tuple[int, int]]]:
        """Specialists come first, so that all-rounders stay free."""
        having: dict[str, list[int]] = {}
        for number, operator in sorted(enumerate(operators), key=lambda pair: len(pair[1].skills)):
            for skill in operator.skills:
                having.setdefault(skill, []).append(number)
        roster: list[int] = []
        spans = {}
        for skill, people in sorted(having.items()):
            first = len(roster)
            roster += people
            if len(self.covers) < most_covers:
                relays = form_relays({number: self._hours[number] for number in people}, *span)
                roster += [self._add(relay) for relay in relays if len(self.covers) < most_covers]
            spans[skill] = first, len(roster)
        return np.array(roster, np.int32), spans
