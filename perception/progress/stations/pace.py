"""From cycles to an operation: the piece in hand, and those after it at the recent pace."""

import math
import statistics
from collections import deque

import numpy as np

from perception.progress.counting.cycles import Piece
from perception.progress.curves.curve import Floats
from perception.progress.matching.clock import Estimate
from perception.progress.matching.weighing import Z_80

REMEMBERED = 30
"""Pieces. More gives a calmer finish, and follows tiredness later."""
CHANGE = 2.5
"""Two pieces in a row, this many deviations off to the same side, are a change of pace."""
DRIFT = 0.04
"""The share by which a pace wanders over the rest of an operation."""


class Pace:
    def __init__(self, durations_s: Floats) -> None:
        """The references count as one piece, until the pace changes."""
        self._usual_s = float(durations_s.mean())
        self._worked_s = deque([self._usual_s], maxlen=REMEMBERED)
        self._gaps_s = deque([0.0], maxlen=REMEMBERED)
        count = len(durations_s)
        self._usual_spread = math.sqrt((count * np.log(durations_s).var() + 0.1**2) / count)
        self._end_s: float | None = None

    @property
    def slowness(self) -> float:
        return statistics.fmean(self._worked_s) / self._usual_s

    def add(self, piece: Piece) -> None:
        if self._has_changed(piece.worked_s):
            self._worked_s = deque([self._worked_s[-1]], maxlen=REMEMBERED)
        self._worked_s.append(piece.worked_s)
        if self._end_s is not None:
            self._gaps_s.append(max(piece.end_s - self._end_s - piece.worked_s, 0))
        self._end_s = piece.end_s

    def hand_over(self) -> None:
        """Another worker may keep another pace, so all the pieces so far count as one."""
        self._worked_s = deque([statistics.fmean(self._worked_s)], maxlen=REMEMBERED)

    def estimate(self, pieces_left: int, present: tuple[Estimate, float] | None) -> Estimate:
        """`present` is the piece in hand, one of those left, and the time worked on it."""
        hand = Estimate(0, 0, 0, "pace")
        worked_s, weights = list(self._worked_s), [1.0] * len(self._worked_s)
        if present:
            hand, so_far_s = present
            pieces_left -= 1
            whole_s = so_far_s + hand.remaining_s
            if so_far_s > whole_s / 3 and self._has_changed(whole_s):
                worked_s, weights = worked_s[-1:], [1.0]
            worked_s.append(whole_s)
            weights.append(so_far_s / whole_s)
        each_s = statistics.fmean(worked_s, weights) + self._usual_gap_s()
        after_s = pieces_left * each_s
        scatter = self._spread(worked_s) ** 2 * (pieces_left + pieces_left**2 / sum(weights))
        width_s = Z_80 * each_s * math.sqrt(scatter + (DRIFT * pieces_left) ** 2)
        remaining_s = hand.remaining_s + after_s
        return Estimate(
            remaining_s,
            max(remaining_s - math.hypot(width_s, hand.remaining_s - hand.low_s), 0),
            remaining_s + math.hypot(width_s, hand.high_s - hand.remaining_s),
            "pace" if pieces_left else hand.basis,
        )

    def _usual_gap_s(self) -> float:
        """Fetching a box every few pieces belongs to the pace. The one longest break does not."""
        return statistics.fmean(sorted(self._gaps_s)[:-1] or [0])

    def _spread(self, worked_s: list[float]) -> float:
        """Of one piece's time, relatively. That of the references counts as three pieces."""
        squares = len(worked_s) * float(np.log(worked_s).var())
        return math.sqrt((squares + 3 * self._usual_spread**2) / (len(worked_s) + 2))

    def _has_changed(self, next_s: float) -> bool:
        *earlier_s, last_s = self._worked_s
        if not earlier_s:
            return False
        offs = [math.log(seconds / statistics.fmean(earlier_s)) for seconds in (last_s, next_s)]
        limit = CHANGE * self._spread(earlier_s)
        return min(offs) > limit or max(offs) < -limit
