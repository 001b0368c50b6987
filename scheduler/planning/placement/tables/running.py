"""When running work ends, and whom it occupies until then."""

import numpy as np

from scheduler.planning.model.problem import Running
from scheduler.planning.placement.arrays import ANY, NEVER, WHOLE, Table
from scheduler.planning.placement.calendar import find_ends
from scheduler.planning.placement.tables.jobs import JobTables
from scheduler.planning.placement.tables.resources import Occupation, ResourceTables


def occupations(
    work: JobTables, plant: ResourceTables, now: int, steady_share: float
) -> dict[int, Occupation]:
    """By row. Work that started with no word of its operator has the one who was planned.

    It keeps its published end while its estimate stays within `steady_share` of its duration.
    """
    return _RunningWork(work, plant, now, steady_share).occupations if work.running else {}


class _RunningWork:
    """Times all running work with its own operator, and then hands over what would pause."""

    def __init__(self, work: JobTables, plant: ResourceTables, now: int, steady_share: float):
        self._work, self._plant, self._now = work, plant, now
        self._rows = rows = sorted(work.running)
        self._facts = facts = [work.running[row] for row in rows]
        kits = [self._kit(fact) for fact in facts]
        plant.write_kits()
        self._alone = np.append(plant.kit_calendars, ANY)[kits]
        self._crew_calendars = np.append(plant.crews.table["calendar"], 0)
        self._unattended = np.array([work.operations[row].attends_setup for row in rows])
        starts, self._as_of, self._left_s = np.array(
            [(fact.start, fact.as_of, fact.remaining_s) for fact in facts]
        ).T
        # The whole duration, roughly: a night's pause since the start must not count as work.
        standard_s = work.ops["shortest_s"][rows]
        elapsed_s = np.maximum(self._as_of - starts, 0) + self._left_s
        whole_s = np.clip(elapsed_s, standard_s, 2 * np.maximum(standard_s, self._left_s))
        self._band_s = (steady_share * whole_s).astype(np.int64)
        self._published_ends = work.published["end"][rows]
        self._planned: list[int] = work.published["operator"][rows].tolist()
        operators = [self._operator(at) for at in range(len(rows))]
        ends, calendars = self._timed(np.arange(len(rows)), np.array(operators))
        self.occupations = {
            row: self._occupation(at, end, operator)
            for at, (row, end, operator) in enumerate(
                zip(rows, ends.tolist(), operators, strict=True)
            )
        }
        pauses = ends > self._as_of + self._left_s + self._band_s
        relayed = np.array(self._planned) >= len(plant.operators)
        overlaps = work.ops["overlapped"][rows] | [
            bool(work.operations[row].transfer) for row in rows
        ]
        for at in np.flatnonzero(overlaps).tolist():
            self._overlap(at, self.occupations[rows[at]], int(calendars[at]))
        for at in np.flatnonzero(pauses | relayed | overlaps).tolist():
            if overlaps[at]:  # A predecessor may have been handed over, and so end sooner.
                alone = self._occupation(at, int(ends[at]), operators[at])
                self._overlap(at, alone, int(calendars[at]))
            if not self._unattended[at]:
                self._hand_over(at)

    def _kit(self, fact: Running) -> int:
        known = self._plant.resource_number
        needs = tuple(need for need in fact.needs if need.resource in known)
        return self._plant.kit(fact.resource, needs) if fact.resource in known else ANY

    def _operator(self, at: int) -> int:
        fact, crew, plant = self._facts[at], self._planned[at], self._plant
        if fact.operator or crew < len(plant.operators):
            return plant.operator_number.get(fact.operator, ANY) if fact.operator else crew
        turns = self._turns(at, crew, self._published_ends[at])
        return turns[0][1] if turns else plant.crews.operators[crew][0]

    def _timed(self, at: Table, crews: Table) -> tuple[Table, Table]:
        """The ends and the calendars of these running operations with these crews."""
        alone, as_of, left_s = self._alone[at], self._as_of[at], self._left_s[at]
        together = alone + np.where(self._unattended[at], 0, self._crew_calendars[crews])
        together = np.where(alone == ANY, ANY, together)
        # An operator who is never rostered in the resource's hours is a fact too.
        calendars = np.where(self._ends(together, as_of, left_s) < NEVER, together, alone)
        ends = self._ends(calendars, as_of, left_s)
        if (band_s := self._band_s[at]).any():
            low, high = (self._ends(calendars, as_of, left_s + side * band_s) for side in (-1, 1))
            was = self._published_ends[at]
            ends = np.where((low <= was) & (was <= high) & (high < NEVER), was, ends)
        return np.maximum(ends, self._now), calendars

    def _occupation(self, at: int, end: int, operator: int) -> Occupation:
        fact, operation = self._facts[at], self._work.operations[self._rows[at]]
        number, operator = self._plant.resource_number, operator if end < NEVER else ANY
        return Occupation(
            fact.start,
            end,
            end,
            number.get(fact.resource, ANY),
            tuple((number[name], amount) for name, amount in fact.needs if name in number),
            operation.family,
            operator,
            0 if operation.attends_setup else operation.attention,
            () if operator == ANY else ((fact.start, operator),),
        )

    def _overlap(self, at: int, alone: Occupation, calendar: int) -> None:
        self.occupations[self._rows[at]] = self._with_transfers(at, alone, calendar)

    def _with_transfers(self, at: int, occupation: Occupation, calendar: int) -> Occupation:
        """It cannot end before the last batch of a running predecessor has been worked."""
        work, row, fact, end = self._work, self._rows[at], self._facts[at], occupation.end
        op = work.ops[row]
        for link in work.links[op["first_before"] : op["end_before"]]:
            before = self.occupations.get(int(link["op"]))
            if link["overlaps"] and before and before.end < NEVER:
                last_s = min(round(link["last_share"] * op["shortest_s"]), fact.remaining_s)
                done = self._end(calendar, before.end + int(link["lag_s"]), last_s)
                end = max(end, done if done < NEVER else end)
        passes = end
        if transfer := work.operations[row].transfer:
            first_s = round(transfer.first * fact.remaining_s)
            passes = self._end(calendar, fact.as_of, first_s) if transfer.first else fact.start
        return occupation._replace(end=end, passes=passes)

    def _hand_over(self, at: int) -> None:
        """Takes the relay that ends it soonest, of those whose members no running work needs."""
        row, plant = self._rows[at], self._plant
        alone, skill = self.occupations[row], self._work.operations[row].skill
        if alone.crew == ANY or self._alone[at] == ANY:
            return
        crews = plant.crews.relays_with(skill, [alone.crew])
        if not crews:
            return
        ends, calendars = self._timed(np.full(len(crews), at), np.array(crews))
        others = [crew != self._planned[at] for crew in crews]
        for end, _, crew, calendar in sorted(
            zip(ends.tolist(), others, crews, calendars.tolist(), strict=True)
        ):
            relayed = self._with_transfers(at, alone._replace(end=end, crew=crew), calendar)
            if relayed.end >= alone.end:
                return
            relayed = relayed._replace(
                turns=self._after(alone.turns[0], self._turns(at, crew, relayed.end))
            )
            if self._has_room(row, relayed):
                self.occupations[row] = relayed
                return

    def _turns(self, at: int, crew: int, end: int) -> list[tuple[int, int]]:
        plant, calendar = self._plant, max(int(self._alone[at]), 0)
        start = max(self._facts[at].start, plant.origin)
        return plant.crews.turns(plant.calendar_tables, calendar, crew, start, int(end))

    @staticmethod
    def _after(first: tuple[int, int], turns: list[tuple[int, int]]) -> tuple[tuple[int, int], ...]:
        """The operator who started it has it first, also outside their hours."""
        kept = [first]
        for time, operator in turns:
            if operator != kept[-1][1]:
                kept.append((max(time, kept[-1][0] + 1), operator))
        return tuple(kept)

    def _has_room(self, row: int, wanted: Occupation) -> bool:
        if wanted.turns[-1][0] >= wanted.end:
            return False
        taken = [
            (stretch, other.attention)
            for number, other in self.occupations.items()
            if number != row
            for stretch in other.stretches()
        ]
        return all(
            wanted.attention
            + sum(
                share
                for (a, b, o), share in taken
                if o == who and max(a, start, self._now) < min(b, end)
            )
            <= WHOLE
            for start, end, who in wanted.stretches()[1:]
        )

    def _end(self, calendar: int, start: int, work_s: int) -> int:
        return int(self._ends(np.array([calendar]), np.array([start]), np.array([work_s]))[0])

    def _ends(self, calendars: Table, starts: Table, work_s: Table) -> Table:
        """A resource that the site does not have is always open."""
        table = np.column_stack([calendars, starts, np.where(calendars == ANY, 0, work_s)])
        find_ends(self._plant.calendar_tables, table)
        return np.where(calendars == ANY, starts + work_s, table[:, 1])
