"""Resources and operators as arrays: their lanes, setups and open time."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scheduler.calendars import DAY_S, HORIZON_S, Calendar
from scheduler.planning.model.problem import Operator, Resource
from scheduler.planning.placement.arrays import ANY, LANE, RESOURCE, Table
from scheduler.planning.placement.calendar_tables import Availability, write_out

_FIRST_SPAN_S = 84 * DAY_S


class Occupation(NamedTuple):
    """Running work. Its resource and operator are ANY where the site has no such one."""

    start: int
    end: int
    resource: int
    operator: int
    family: str


class ResourceTables:
    """The arrays of resources, operators, setups and calendars.

    Operator k is lane k. The resources' lanes follow.
    """

    def __init__(self, resources: tuple[Resource, ...], operators: tuple[Operator, ...], now: int):
        self.resources, self.operators = resources, operators
        self.resource_number = {r.name: number for number, r in enumerate(resources)}
        self.operator_number = {o.name: number for number, o in enumerate(operators)}
        self.table = np.zeros(len(resources), RESOURCE)
        self.families = [_families(resource.setups_s) for resource in resources]
        self.setups_s = self._setup_tables()
        self.roster, self.skilled = self._rosters()
        self._span_s = _FIRST_SPAN_S
        self.write_calendars(now)

    def takes(self, resources: tuple[Resource, ...]) -> bool:
        """Whether numbers and setup tables stay right for these resources."""
        return len(resources) == len(self.resources) and all(
            new is old or (new.name == old.name and new.setups_s == old.setups_s)
            for new, old in zip(resources, self.resources, strict=True)
        )

    def differs(self, resources: tuple[Resource, ...]) -> bool:
        """Whether these differ in more than what has last run on them."""
        return not self.takes(resources) or any(
            new is not old and replace(new, family=old.family, free_since=old.free_since) != old
            for new, old in zip(resources, self.resources, strict=True)
        )

    def write_calendars(self, since: int) -> None:
        self.origin = since // DAY_S * DAY_S - 7 * DAY_S
        self.horizon = self.origin + self._span_s
        hours: dict[Availability, int] = {}
        shifts: dict[Calendar | None, int] = {None: 0}
        self.operator_calendars = [
            shifts.setdefault(o.calendar, len(shifts)) for o in self.operators
        ]
        self.table["calendar"] = [
            hours.setdefault((r.calendar, r.outages), len(hours)) * len(shifts)
            for r in self.resources
        ]
        self.has_shifts = len(shifts) > 1 or any(calendar for calendar, _ in hours)
        self.calendar_tables = write_out(list(hours), list(shifts), self.origin, self.horizon)

    def reach(self, since: int, until: int) -> bool:
        """Writes out more open time if a plan up to `until` comes near its end. True if it did."""
        near_end = self.has_shifts and until > self.horizon - self._span_s // 4
        if near_end and until - since > self._span_s // 2:
            if self._span_s > HORIZON_S and since < self.origin + 30 * DAY_S:
                return False
            self._span_s = min(3 * self._span_s, HORIZON_S + 8 * DAY_S)
        elif not near_end and since >= self.origin:
            return False
        self.write_calendars(since)
        return True

    def lanes(self, now: int, demand: Table, running: Iterable[Occupation]) -> Table:
        """`demand` is how many operations could use each resource; more lanes would stay empty."""
        capacity = np.array([resource.capacity for resource in self.resources], np.int64)
        self.table["unlimited"] = (capacity > 1) & (capacity >= demand)
        counts = np.where(self.table["unlimited"], 1, capacity)
        self.table["end_lane"] = len(self.operators) + np.cumsum(counts)
        self.table["first_lane"] = self.table["end_lane"] - counts
        lanes = np.zeros(len(self.operators) + counts.sum(), LANE)
        free, idle_since, family = lanes["free"], lanes["idle_since"], lanes["family"]
        free[:] = now
        lanes["calendar"][: len(self.operators)] = self.operator_calendars
        spans = self.table[["first_lane", "end_lane", "unlimited"]].tolist()
        for resource, families, (first, end, _) in zip(
            self.resources, self.families, spans, strict=True
        ):
            idle_since[first:end] = max(resource.idle_since(now), self.origin)
            if families:
                family[first] = families.get(resource.family, 0)
        for work in sorted(running, key=lambda work: (work.start, work.end, work.family)):
            if work.operator != ANY:
                free[work.operator] = max(free[work.operator], work.end)
            first, end, unlimited = spans[work.resource] if work.resource != ANY else (0, 0, True)
            if not unlimited:
                # Over capacity, the latest ends are the ones that keep new work waiting.
                lane = first + free[first:end].argmin()
                free[lane] = idle_since[lane] = max(free[lane], work.end)
                family[lane] = self.families[work.resource].get(work.family, 0)
        return lanes

    def _setup_tables(self) -> Table:
        """Row and column 0 stand for every family that the resource does not list.

        A change that it does not list is ANY.
        """
        tables, size = [np.full(1, ANY, np.int64)], 1
        for row, resource, families in zip(self.table, self.resources, self.families, strict=True):
            if families:
                table = np.full((len(families) + 1, len(families) + 1), ANY, np.int64)
                for (before, after), seconds in resource.setups_s.items():
                    table[families[before], families[after]] = seconds
                row["first_setup"], row["families"] = size, len(table)
                tables.append(table.ravel())
                size += table.size
        return np.concatenate(tables)

    def _rosters(self) -> tuple[Table, dict[str, tuple[int, int]]]:
        """Who has each skill. Specialists come first, so that all-rounders stay free."""
        people = sorted(enumerate(self.operators), key=lambda pair: len(pair[1].skills))
        roster: list[int] = []
        spans = {}
        for skill in sorted({skill for operator in self.operators for skill in operator.skills}):
            first = len(roster)
            roster += [number for number, operator in people if skill in operator.skills]
            spans[skill] = first, len(roster)
        return np.array(roster, np.int32), spans


def _families(setups_s: Mapping[tuple[str, str], int]) -> dict[str, int]:
    names = sorted({family for change in setups_s for family in change})
    return {family: number for number, family in enumerate(names, 1)}
