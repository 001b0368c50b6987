"""Turns an operation's cycles into its pieces, counting on from the last booking."""

import math
from collections import deque

from taktsight_api.v1.observation_pb2 import StationTask

PLAUSIBLE = 3.0
"""Two times within this factor of each other are taken for those of the same thing."""
CYCLES_KEPT = 20_000
"""For a booking that is dated back."""
_ROUNDING = 1e-6


class PieceCount:
    """The pieces of one operation. Without a ratio of pieces to cycles it stays as booked."""

    def __init__(self, task: StationTask) -> None:
        self.ratio = 0.0
        """Pieces a cycle; 0 while that is unknown."""
        self.assumed = False
        self.base = task.pieces_done
        self._cycles = 0.0
        """Since `base`."""
        self._end_times: deque[float] = deque(maxlen=CYCLES_KEPT)

    @property
    def pieces(self) -> int:
        return self.base + math.floor(self._cycles * self.ratio + _ROUNDING)

    def cycles_left(self, quantity: int) -> int:
        return math.ceil((quantity - self.base) / self.ratio - self._cycles - _ROUNDING)

    def choose_ratio(self, task: StationTask, cycle_s: float | None, taught: bool) -> None:
        """The stated ratio, a reference as one piece, the learned ratio, or else the assumption.

        An assumption is given up only at twice the factor, so work that slows keeps its count.
        """
        learned, piece_s = task.learned, task.duration.seconds / max(task.quantity, 1)
        fits = self.ratio == learned.pieces_per_cycle or _is_near(cycle_s, learned.cycle_seconds)
        if known := task.pieces_per_cycle or float(taught) or learned.pieces_per_cycle * fits:
            self.ratio, self.assumed = known, False
        else:
            self.assumed = _is_near(cycle_s, piece_s, PLAUSIBLE * (1 + self.assumed))
            self.ratio = float(self.assumed)

    def add(self, end_time: float) -> None:
        self._cycles += 1
        self._end_times.append(end_time)

    def take_back(self, since_time: float) -> None:
        """Drops the cycles that ended after that: they were steps of a longer one."""
        while self._end_times and self._end_times[-1] > since_time:
            self._end_times.pop()
            self._cycles = max(self._cycles - 1, 0)

    def book(self, task: StationTask) -> None:
        """Keeps the cycles since the booking's time, and those of the piece that was in hand."""
        booked_time = task.report_time.seconds + 0.5  # The scheduler keeps whole seconds.
        later = sum(end_time > booked_time for end_time in self._end_times)
        ahead = self.base + (self._cycles - later) * self.ratio - task.booked_pieces
        in_hand = (ahead + _ROUNDING) % 1 / self.ratio if ahead > 0 and 0 < self.ratio < 1 else 0
        self.base, self._cycles = task.booked_pieces, later + round(in_hand)


def _is_near(one_s: float | None, other_s: float, factor: float = PLAUSIBLE) -> bool:
    return bool(one_s and other_s / factor <= one_s <= other_s * factor)
