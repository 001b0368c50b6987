"""Watches a zone's history, at every time scale and in every description, for a cycle."""

from dataclasses import dataclass

import cv2
import numpy as np

from perception.progress.counting.history import History
from perception.progress.counting.recurrence import (
    SHORTEST,
    Recurrence,
    find_recurrence,
    gain_of_doubling,
    similarity_along,
)
from perception.progress.curves.body import COLUMNS
from perception.progress.curves.curve import Floats
from perception.progress.curves.zone_motion import FLOW_WIDTH, PICTURE_WIDTH, Singles, faster

FLOW = slice(0, FLOW_WIDTH)
PICTURE = slice(FLOW.stop, FLOW.stop + PICTURE_WIDTH)
POSTURE = slice(PICTURE.stop, PICTURE.stop + len(COLUMNS))
"""The descriptions, as columns of a history's rows."""
FRAME_RATE = POSTURE.stop
"""The last column: frames that show a change, to a second of active time."""
FEWEST_FRAMES = 3.2
"""Of a cycle. A blinking lamp has two."""
HANDICAPS = ((FLOW, 0.0), (PICTURE, 0.05), (POSTURE, 0.05))
"""What each needs beyond the margin. A picture also repeats when only the light does."""
WINDOW_ROWS = 160
FASTEST_ROWS = 6
"""The shortest cycle, at the finest level."""
CLEAR_MOVEMENT, FAINT_COST = 0.37, 0.17
"""Weaker flow than the first costs the second for each factor of e: noise and flicker recur too."""
CLEAR_POSTURE = 0.04
"""The same for landmarks, as a share of the body's size."""
BRISK_S = 1.5
"""A longer cycle covers the same way with weaker flow."""
JUDDER_S = 0.4
"""A shorter cycle has to go to and fro: a converted frame rate makes steady movement pulse."""
SLOW_S, LOOKS_ALIKE = 7.0, 0.7
"""A longer cycle also has to look this alike each time, which a row of visitors does not."""
CLEAR_MARGIN = 0.03
"""Further descriptions are tried only if the margin so far is below this."""
SEARCH_COST = 0.15
"""For each factor of e by which the zone has moved for longer than it has repeated, up to 2."""
HALF_CYCLE = 0.25
"""With a greater gain of doubling, a recurrence is half a cycle."""
LONGER_BY = 0.05
"""A cycle that holds a shorter one has to be this much more alike to be preferred."""
MANY = 2.6
"""A cycle that holds more shorter ones than this is a round of them."""
EXPECTED_WITHIN, EXPECTED_CYCLES, EXPECTED_BONUS = 1.7, 6, 0.3
"""Where a round is clear, a cycle within the first factor of the expected time that has been seen
the second number of times gains the third in margin, since it needed no search."""


@dataclass(frozen=True, slots=True)
class Candidate:
    """A recurrence in one description at one level of a history. Times are active time."""

    recurrence: Recurrence
    columns: slice
    level: int
    t_s: Floats
    """Of each of the recurrence's phases."""
    margin: float
    is_expected: bool = False
    """It takes about the standard time, and is a part of a round that takes far longer."""

    @property
    def start_s(self) -> float:
        return float(self.t_s[0])

    @property
    def end_s(self) -> float:
        return float(self.t_s[-1])

    @property
    def cycle_s(self) -> float:
        return (self.end_s - self.start_s) / self.recurrence.cycles

    def cycles_after(self, t_s: float) -> float:
        return self.recurrence.cycles - float(np.interp(t_s, self.t_s, self.recurrence.phase))

    def cuts_s(self, through_s: float) -> Floats:
        """The ends of its whole cycles, such that one cycle ends at that time."""
        phase = self.recurrence.phase
        first = (
            np.interp(through_s, self.t_s, phase) + max(through_s - self.end_s, 0) / self.cycle_s
        )
        return np.asarray(
            np.interp(
                np.arange(first % 1 if first % 1 < 0.999 else 0, phase[-1], 1), phase, self.t_s
            )
        )


class Discovery:
    """Looks at each level again when it has enough new rows, and remembers what it found there."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._looked_at = [0] * len(history.levels)
        self._found: dict[int, Candidate | None] = {}
        self.expected_s = 0.0
        """The time of a cycle by the work's standard; 0 where there is none."""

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
        found = [candidate for candidate in self._found.values() if candidate]
        return [candidate for candidate in found if candidate.is_expected] or found

    def _is_expected(self, cycle_s: float, cycles: float) -> bool:
        if not 1 / EXPECTED_WITHIN < self.expected_s / cycle_s < EXPECTED_WITHIN:
            return False
        return cycles >= EXPECTED_CYCLES and any(
            other and other.margin > CLEAR_MARGIN and other.cycle_s > MANY * cycle_s
            for other in self._found.values()
        )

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
                numbers = first + recurrence.first + np.arange(len(recurrence.phase), dtype=float)
                t_s = numbers * level.step_s
                doubt = _doubt(rows[recurrence.rows], columns, t_s, recurrence.cycles)
                cycle_s = float(t_s[-1] - t_s[0]) / recurrence.cycles
                is_expected = self._is_expected(cycle_s, recurrence.cycles)
                margin = recurrence.margin - handicap - doubt + EXPECTED_BONUS * is_expected
                if margin > 0 and cycle_s > SLOW_S and columns is FLOW:
                    margin -= max(LOOKS_ALIKE - similarity_along(recurrence, rows[:, PICTURE]), 0)
                is_unproven = margin > 0 and not is_expected
                if is_unproven and gain_of_doubling(recurrence, rows[:, columns]) > HALF_CYCLE:
                    continue
                if margin > 0:
                    found.append(Candidate(recurrence, columns, number, t_s, margin, is_expected))
                if margin > CLEAR_MARGIN:
                    break
        self._found[number] = best_of(found)
        return self._found[number]


def _doubt(rows: Singles, columns: slice, t_s: Floats, cycles: float) -> float:
    """What a recurrence loses for faint movement, and for being one find in a long search."""
    length_s = t_s[-1] - t_s[0]
    if rows[:, FRAME_RATE].mean() * length_s < FEWEST_FRAMES * cycles:
        return np.inf
    if columns is POSTURE:
        strongest = _strongest(rows[:, POSTURE]) * CLEAR_MOVEMENT / CLEAR_POSTURE
    else:
        strongest = faster(_strongest(rows[:, FLOW]), max(length_s / cycles / BRISK_S, 1))
        if (
            columns is FLOW
            and length_s < JUDDER_S * cycles
            and not _reverses(rows[:, FLOW], cycles)
        ):
            return np.inf
    faint = max(np.log(CLEAR_MOVEMENT / (strongest + 1e-6)), 0)
    return float(FAINT_COST * faint + SEARCH_COST * np.log(min(t_s[-1] / length_s, 2)))


def _reverses(flow: Singles, cycles: float) -> bool:
    """Whether more of the flow changes within a cycle than lasts through it."""
    lasting = cv2.blur(flow, (1, round(len(flow) / cycles)), borderType=cv2.BORDER_REFLECT)
    return bool(np.square(flow - lasting).sum() > 1.5 * np.square(lasting).sum())


def _strongest(rows: Singles) -> float:
    return float(np.sort(rows.std(0))[-6:].mean())


def best_of(candidates: list[Candidate]) -> Candidate | None:
    """The one that repeats most clearly for longest, unless it is a multiple of another."""

    def is_multiple(long: Candidate) -> bool:
        return any(
            short.cycle_s < long.cycle_s / 1.6
            and short.recurrence.similarity > long.recurrence.similarity - LONGER_BY
            and short.end_s - short.start_s > 2 * long.cycle_s
            for short in candidates
        )

    def worth(candidate: Candidate) -> float:
        return (candidate.margin + 0.1) * (candidate.end_s - candidate.start_s)

    return max((c for c in candidates if not is_multiple(c)), key=worth, default=None)
