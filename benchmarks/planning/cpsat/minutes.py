"""Open time on a grid of minutes. A set of minutes is a whole number with one bit for each."""

from functools import cache

import numpy as np
from ortools.sat.python.cp_model import Domain

from scheduler.calendars import Calendar
from scheduler.planning.model.problem import Operator, Outage, Resource


class Minutes:
    """The minutes from a problem's present to a horizon."""

    def __init__(self, now: int, horizon: int) -> None:
        self.now, self.horizon, self.always = now, horizon, (1 << horizon) - 1
        self.lengths, self._open = cache(self._lengths), cache(self._open_minutes)

    def at(self, moment: int | None) -> int:
        return 0 if moment is None else min(max(moment - self.now, 0) // 60, self.horizon)

    def moment(self, minute: int) -> int:
        return self.now + 60 * minute

    def between(self, first: int, end: int) -> int:
        return ((1 << end) - 1) >> first << first

    def open(self, party: Resource | Operator) -> int:
        return self._open(party.calendar, party.outages)

    def closings(self, minutes: int) -> list[int]:
        """Each first minute after a stretch of these, within the horizon."""
        closing = (minutes << 1) & ~minutes
        return [minute for minute in range(self.horizon) if closing >> minute & 1]

    def _open_minutes(self, calendar: Calendar | None, outages: tuple[Outage, ...]) -> int:
        span = self.now, self.moment(self.horizon)
        windows = calendar.windows(*span) if calendar else [span]
        minutes = sum(self.between(self.at(opens), self.at(closes)) for opens, closes in windows)
        for outage in outages:
            back = self.horizon if outage.end is None else self.at(outage.end)
            minutes &= ~self.between(self.at(outage.start), back)
        return minutes

    def _lengths(self, minutes: int, work: int, splittable: bool) -> dict[int, Domain]:
        """For each length that the work can have with its pauses, the starts that give it."""
        as_bytes = np.frombuffer(minutes.to_bytes(self.horizon // 8 + 1, "little"), np.uint8)
        opened = np.flatnonzero(np.unpackbits(as_bytes, bitorder="little"))
        starts = opened[: max(len(opened) - work + 1, 0)]
        lengths = opened[work - 1 :] + 1 - starts
        found = {}
        for length in np.unique(lengths).tolist() if splittable else [work]:
            if len(some := starts[lengths == length]):
                gaps = np.flatnonzero(np.diff(some) > 1)
                edges = np.sort(np.concatenate([some[[0, -1]], some[gaps], some[gaps + 1]]))
                found[length] = Domain.from_flat_intervals(edges.tolist())
        return found
