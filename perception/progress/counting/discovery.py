"""Watches a zone's history, at every time scale and in every description, for a cycle."""

from dataclasses import dataclass

import numpy as np

from perception.progress.counting.history import History
from perception.progress.counting.recurrence import SHORTEST, Recurrence, find_recurrence
from perception.progress.curves.body import COLUMNS
from perception.progress.curves.curve import Floats
from perception.progress.curves.zone_motion import FLOW_WIDTH, PICTURE_WIDTH

FLOW = slice(0, FLOW_WIDTH)
PICTURE = slice(FLOW.stop, FLOW.stop + PICTURE_WIDTH)
POSTURE = slice(PICTURE.stop, PICTURE.stop + len(COLUMNS))
"""The descriptions, as columns of a history's rows."""
HANDICAPS = ((FLOW, 0.0), (PICTURE, 0.1), (POSTURE, 0.05))
"""What each needs beyond the margin. A picture also repeats when only the light does."""
WINDOW_ROWS = 160
FASTEST_ROWS = 5
"""The shortest cycle, at the finest level."""
CLEAR_MOVEMENT, FAINT_COST = 0.15, 0.07
"""Weaker flow than the first costs the second for each factor of e: noise and flicker recur too."""
LONGER_BY = 0.1
"""A cycle that holds a shorter one has to be this much more alike to be preferred."""


@dataclass(frozen=True, slots=True)
class Candidate:
    """A recurrence in one description at one level of a history. Times are active time."""

    recurrence: Recurrence
    columns: slice
    level: int
    t_s: Floats
    """Of each of the recurrence's phases."""
    margin: float

    @property
    def start_s(self) -> float:
        return float(self.t_s[0])

    @property
    def end_s(self) -> float:
        return float(self.t_s[-1])

    @property
    def cycle_s(self) -> float:
        return (self.end_s - self.start_s) / self.recurrence.cycles

    def cuts_s(self, through_s: float) -> Floats:
        """The ends of its whole cycles, such that one cycle ends at that time."""
        phase = self.recurrence.phase
        first = (
            np.interp(through_s, self.t_s, phase) + max(through_s - self.end_s, 0) / self.cycle_s
        )
        return np.asarray(np.interp(np.arange(first % 1, phase[-1], 1), phase, self.t_s))


class Discovery:
    """Looks at each level again when it has enough new rows, and remembers what it found there."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._looked_at = [0] * len(history.levels)
        self._found: dict[int, Candidate | None] = {}

    def look(self, new_rows: int) -> list[Candidate]:
        """Returns what repeats up to now, or nothing if no level that was due shows a cycle."""
        levels = self._history.levels
        due = [n for n, level in enumerate(levels) if level.count >= self._looked_at[n] + new_rows]
        if not list(filter(self._look_at, due)):
            return []
        # A cycle that shows at one level may be a part or a multiple of one at the next.
        for number in {near for n in due if self._found[n] for near in (n - 1, n + 1)} - {*due}:
            if 0 <= number < len(levels) and levels[number].count > self._looked_at[number] + 1:
                self._look_at(number)
        return [candidate for candidate in self._found.values() if candidate]

    def _look_at(self, number: int) -> Candidate | None:
        level = self._history.levels[number]
        self._looked_at[number] = level.count
        first = max(level.count - WINDOW_ROWS, 0)
        rows, found = level.rows(first), []
        for columns, handicap in HANDICAPS:
            if columns is POSTURE and not rows[:, columns].any(1).all():
                continue
            if recurrence := find_recurrence(
                rows[:, columns], SHORTEST if number else FASTEST_ROWS
            ):
                movement = np.sort((rows[recurrence.rows, FLOW]).std(0))[-6:].mean()
                faint = FAINT_COST * max(np.log(CLEAR_MOVEMENT / (movement + 1e-6)), 0)
                t_s = (first + recurrence.first + np.arange(len(recurrence.phase))) * level.step_s
                margin = recurrence.margin - handicap - float(faint)
                found.append(Candidate(recurrence, columns, number, t_s, margin))
        self._found[number] = best_of([candidate for candidate in found if candidate.margin > 0])
        return self._found[number]


def best_of(candidates: list[Candidate]) -> Candidate | None:
    """The one that repeats most clearly for longest, unless it is a multiple of another."""

    def is_multiple(long: Candidate) -> bool:
        return any(
            short.cycle_s < long.cycle_s / 1.6
            and short.recurrence.similarity > long.recurrence.similarity - LONGER_BY
            and (short.recurrence.cycles > 8 or short.start_s < long.start_s + long.cycle_s)
            for short in candidates
        )

    def worth(candidate: Candidate) -> float:
        return (candidate.margin + 0.1) * (candidate.end_s - candidate.start_s)

    return max((c for c in candidates if not is_multiple(c)), key=worth, default=None)
