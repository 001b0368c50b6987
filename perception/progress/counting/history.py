"""A zone's recent motion at every time scale, in bounded memory."""

import numpy as np

from perception.progress.curves.curve import Floats
from perception.progress.curves.zone_motion import RATE, Singles

ROWS = 512
LEVELS = 14
"""The last has steps of 4.5 minutes."""


class Level:
    """The latest rows at one step of active time, each with the time at which it ended."""

    def __init__(self, step_s: float, width: int) -> None:
        self.step_s = step_s
        self.count = 0
        """Of all rows so far. Row number n covers the active time from n to n + 1 steps."""
        self._rows = np.empty((2 * ROWS, width), np.float32)
        self._times_s = np.empty(2 * ROWS)
        self._held = 0

    @property
    def first(self) -> int:
        """The number of the oldest row that is kept."""
        return max(self.count - ROWS, 0)

    def add(self, row: Singles, t_s: float) -> None:
        if self._held == len(self._rows):
            self._rows[:ROWS], self._times_s[:ROWS] = self._rows[ROWS:], self._times_s[ROWS:]
            self._held = ROWS
        self._rows[self._held], self._times_s[self._held] = row, t_s
        self._held += 1
        self.count += 1

    def rows(self, first: int) -> Singles:
        """From that row number on, as a view that the next `add` may overwrite."""
        return self._rows[self._held - self.count + first : self._held]

    def times_s(self, first: int) -> Floats:
        return self._times_s[self._held - self.count + first : self._held]


class History:
    """A pyramid over time: each level averages pairs of rows of the one below.

    Its clock is active time, which runs only while the zone moves. So a standstill of any length
    leaves a cycle as it is.
    """

    def __init__(self, width: int) -> None:
        self.levels = [Level(2**number / RATE, width) for number in range(LEVELS)]
        self._active_s = 0.0
        self._t_s: float | None = None

    def add(self, row: Singles, active_s: float, t_s: float) -> None:
        """Takes a row that holds for `active_s` and ends at `t_s`."""
        passed_s = active_s if self._t_s is None else t_s - self._t_s
        self._active_s += active_s
        self._t_s = t_s
        while (count := self.levels[0].count) + 0.5 < self._active_s * RATE:
            later = (self._active_s - (count + 1) / RATE) / active_s
            self._push(row, t_s - max(later, 0) * passed_s)

    def _push(self, row: Singles, t_s: float) -> None:
        for level in self.levels:
            level.add(row, t_s)
            if level.count % 2:
                return
            earlier, later = level.rows(level.count - 2)
            row = (earlier + later) / 2
