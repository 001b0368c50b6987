"""What a recording's pieces add up to: the cycle time, its spread and the stops."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from perception.progress.counting.cycles import Piece


class Stop(NamedTuple):
    """A time in which the work made no progress."""

    start_s: float
    end_s: float


@dataclass(frozen=True, slots=True)
class Tally:
    """The result of counting a recording."""

    ends_s: list[float]
    times_s: list[float]
    """Of each cycle, from the end of the one before, and the usual time for one with a stop."""
    stops: list[Stop]

    @classmethod
    def of(cls, pieces: Sequence[Piece], idle: Sequence[Stop], least_s: float) -> Self:
        """A stop lengthens a cycle by more than `least_s`. `idle` tells where in it, if known."""
        if not pieces:
            return cls([], [], [])
        ends_s = [piece.end_s for piece in pieces]
        starts_s = [pieces[0].start_s, *ends_s[:-1]]
        times_s = np.subtract(ends_s, starts_s)
        usual_s = float(np.median(times_s[1:] if len(pieces) > 2 else times_s))
        stops = []
        for number in np.flatnonzero(times_s - usual_s > least_s).tolist():
            start_s, end_s = starts_s[number], ends_s[number]
            inside = [Stop(max(a, start_s), min(b, end_s)) for a, b in idle]
            found = [stop for stop in inside if stop.end_s - stop.start_s > least_s / 2]
            stops += found or [Stop(start_s, end_s - usual_s)]
            times_s[number] = usual_s
        stops += [Stop(max(a, ends_s[-1]), b) for a, b in idle if b - max(a, ends_s[-1]) > least_s]
        return cls(ends_s, times_s.tolist(), stops)

    @property
    def cycle_s(self) -> float | None:
        """The median."""
        return float(np.median(self.times_s)) if self.times_s else None

    @property
    def spread_s(self) -> float | None:
        """The standard deviation."""
        return float(np.std(self.times_s)) if self.times_s else None
