"""Resources as arrays: their lanes, pools, setups and open time."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scheduler.calendars import DAY_S, HORIZON_S
from scheduler.planning.model.problem import ANY_FAMILY, Need, Operator, Resource
from scheduler.planning.placement.arrays import (
    ANY,
    NEED,
    NO_FAMILY,
    OCCUPIED,
    POOL,
    RESOURCE,
    WHOLE,
    Table,
)
from scheduler.planning.placement.tables.calendars import Availability, write_out
from scheduler.planning.placement.tables.crews import CrewTables

_FIRST_SPAN_S = 84 * DAY_S
_RELAY_CALENDARS = 30_000
"""Relays add a calendar for each set of their hours and each resource's, up to about so many."""


class Occupation(NamedTuple):
    """Running work. Its resource and crew are ANY where the site has no such one."""

    start: int
    end: int
    passes: int
    resource: int
    needs: tuple[tuple[int, int], ...]
    """Resources and amounts."""
    family: str
    crew: int
    attention: int
    turns: tuple[tuple[int, int], ...]
    """Who has it from when on."""

    def stretches(self) -> list[tuple[int, int, int]]:
        """From when until when each operator has it."""
        ends = [time for time, _ in self.turns[1:]] + [self.end]
        return [(time, end, who) for (time, who), end in zip(self.turns, ends, strict=False)]


class ResourceTables:
    """The arrays of resources, needs, crews, setups and calendars.

    A *kit* is a main resource with its needs. Kit k is resource k alone, and others are added.
    """

    def __init__(self, resources: tuple[Resource, ...], operators: tuple[Operator, ...], now: int):
        self.resources, self.operators = resources, operators
        self.resource_number = {r.name: number for number, r in enumerate(resources)}
        self.operator_number = {o.name: number for number, o in enumerate(operators)}
        self.table = np.zeros(len(resources), RESOURCE)
        self._listed = [_listed_families(resource) for resource in resources]
        self._other_families: dict[str, int] = {}
        self.tells_families = [bool(r.setups_s or r.batch) for r in resources]
        self.setups_s = self._setup_tables()
        self._kit_number: dict[tuple[str, tuple[Need, ...]], int] = {}
        self._kits = [{number: 1} for number in range(len(resources))]
        self._span_s = _FIRST_SPAN_S
        today = now // DAY_S * DAY_S
        most = _RELAY_CALENDARS // max(len({(r.calendar, r.outages) for r in resources}), 1)
        self.crews = CrewTables(operators, len(resources), (today, today + self._span_s), most)
        self.write_calendars(now)

    def takes(self, resources: tuple[Resource, ...]) -> bool:
        """Whether numbers and setup tables stay right for these resources."""
        return len(resources) == len(self.resources) and all(
            new is old or (new.name, new.setups_s, new.batch) == (old.name, old.setups_s, old.batch)
            for new, old in zip(resources, self.resources, strict=True)
        )

    def differs(self, resources: tuple[Resource, ...]) -> bool:
        """Whether these differ in more than what has last run on them."""
        return not self.takes(resources) or any(
            new is not old and replace(new, family=old.family, free_since=old.free_since) != old
            for new, old in zip(resources, self.resources, strict=True)
        )

    def family(self, resource: int, name: str) -> int:
        """Its number on that resource. Those that the setups do not name follow those they do."""
        if not (name and self.tells_families[resource]):
            return NO_FAMILY
        if name in (listed := self._listed[resource]):
            return listed[name]
        return len(listed) + self._other_families.setdefault(name, len(self._other_families))

    def kit(self, resource: str, needs: tuple[Need, ...]) -> int:
        """Call `write_kits` before a new one is used."""
        if not needs:
            return self.resource_number[resource]
        if (number := self._kit_number.get((resource, needs))) is None:
            amounts = {self.resource_number[resource]: 1}
            for name, amount in needs:
                pool = self.resource_number[name]
                amounts[pool] = amounts.get(pool, 0) + amount
            number = self._kit_number[resource, needs] = len(self._kits)
            self._kits.append(amounts)
        return number

    def write_kits(self) -> None:
        """Takes new kits into the arrays."""
        if len(self.kit_calendars) < len(self._kits):
            self._write()

    def write_calendars(self, since: int) -> None:
        self.origin = since // DAY_S * DAY_S - 7 * DAY_S
        self.horizon = self.origin + self._span_s
        self._write()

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

    def occupy(self, now: int, kits: Table, running: Iterable[Occupation]) -> tuple[Table, Table]:
        """Sets when each lane is free. Returns the pools, and what running work holds of them.

        `kits` are those of all options. A pool that has enough for all of them is not scarce.
        """
        table, count = self.table, len(self.resources)
        table["capacity"] = [resource.capacity for resource in self.resources]
        table["batch"] = [resource.batch for resource in self.resources]
        table["sequenced"] = table["batch"] | (table["capacity"] == 1)
        free, sequenced = [now] * count, table["sequenced"].tolist()
        idle_since = [max(resource.idle_since(now), self.origin) for resource in self.resources]
        families = [resource.family for resource in self.resources]
        holds, needed = [], self._needed.copy()
        for work in sorted(running, key=lambda work: (work.start, work.end, work.family)):
            if (main := work.resource) != ANY:
                holds.append((now, work.end, main, 1))
                if sequenced[main]:
                    free[main] = idle_since[main] = max(free[main], work.end)
                    families[main] = work.family or families[main]
            for pool, amount in work.needs:
                holds.append((now, work.end, pool, amount))
                needed[pool] = True
            if work.attention:
                holds += [
                    (max(a, now), b, count + o, work.attention) for a, b, o in work.stretches()
                ]
        table["free"], table["idle_since"] = free, idle_since
        table["family"] = list(map(self.family, range(count), families))
        occupied = np.array([hold for hold in holds if hold[0] < hold[1]], OCCUPIED)
        pools = np.zeros(count + len(self.operators), POOL)
        pools["capacity"], pools["scarce"] = WHOLE, True
        pools["capacity"][:count] = table["capacity"]
        uses = np.repeat(np.bincount(kits, minlength=len(self._kits)), np.diff(self.first_needs))
        demand = np.bincount(self.needs["pool"], uses * self.needs["amount"], len(pools))
        demand += np.bincount(occupied["pool"], occupied["amount"], len(pools))
        shared = needed | ~table["sequenced"]
        pools["scarce"][:count] = shared & (demand[:count] > table["capacity"])
        return pools, occupied[pools["scarce"][occupied["pool"]]]

    def _write(self) -> None:
        own: dict[Availability, int] = {}
        kinds = [own.setdefault((r.calendar, r.outages), len(own)) for r in self.resources]
        shared: dict[frozenset[int], int] = {}
        rows = [shared.setdefault(frozenset(kinds[r] for r in k), len(shared)) for k in self._kits]
        covers, hours = list(self.crews.covers), list(own)
        self.kit_calendars = np.array(rows, np.int32) * len(covers)
        self.table["calendar"] = self.kit_calendars[: len(self.table)]
        self.has_shifts = any(r.calendar for r in self.resources) or any(
            o.calendar for o in self.operators
        )
        together = [frozenset(hours[kind] for kind in some) for some in shared]
        self.calendar_tables = write_out(together, covers, self.origin, self.horizon)
        self.needs = np.array([need for kit in self._kits for need in kit.items()], NEED)
        self.first_needs = np.cumsum([0, *map(len, self._kits)])
        self._needed = np.zeros(len(self.table), np.bool_)
        self._needed[np.delete(self.needs["pool"], self.first_needs[:-1])] = True
        self._needed[self.needs["pool"][self.needs["amount"] > 1]] = True

    def _setup_tables(self) -> Table:
        """Row and column 0 stand for no family, and the last for those that are not listed.

        A change that nothing matches is ANY.
        """
        tables, size = [np.full(1, ANY, np.int64)], 1
        for row, resource, listed in zip(self.table, self.resources, self._listed, strict=True):
            if resource.setups_s:
                tables.append(_changeovers(resource, listed).ravel())
                row["first_setup"], row["families"] = size, len(listed) + 1
                size += tables[-1].size
        return np.concatenate(tables)


def _listed_families(resource: Resource) -> dict[str, int]:
    names = {family for change in resource.setups_s for family in change} - {"", ANY_FAMILY}
    return {family: number for number, family in enumerate(["", *sorted(names)])}


def _changeovers(resource: Resource, listed: dict[str, int]) -> Table:
    """Entries are written from the lowest rank in `Resource.changeover_s` to the highest."""
    table = np.full((len(listed) + 1, len(listed) + 1), ANY, np.int64)
    pairs, entries = [], resource.setups_s.items()
    for (before, after), seconds in sorted(
        entries, key=lambda e: [f != ANY_FAMILY for f in e[0][::-1]]
    ):
        if ANY_FAMILY not in (before, after):
            pairs.append((listed[before], listed[after], seconds))
        elif before and after:
            rows, columns = (listed.get(family, slice(1, None)) for family in (before, after))
            table[rows, columns] = seconds
    np.fill_diagonal(table[:-1, :-1], ANY)
    for row, column, seconds in pairs:
        table[row, column] = seconds
    return table
