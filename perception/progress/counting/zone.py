"""A zone's count, frame by frame: its cycles, or the parts that cross a line in it."""

import statistics
from collections import deque
from itertools import pairwise

import numpy as np

from perception.progress.counting.crossings import CrossingCounter, Line
from perception.progress.counting.cycles import MADE_AT_END, Piece
from perception.progress.counting.repetition import RepetitionCounter
from perception.progress.curves.body import Posture
from perception.progress.curves.curve import Floats
from perception.progress.curves.zone_motion import Polygon, ZoneMotion
from perception.progress.matching.clock import Estimate
from perception.video.frame import Image

AT_REST_S = 0.5
"""Or a twentieth of a cycle, if that is longer."""
MADE_AT_REST = 0.85
"""The share of a cycle that makes it whole when the zone comes to rest."""
POSTURE_MOVED = 0.03
"""Of a body's size."""
STANDS_AFTER_S = 3.0
"""Or the usual time from one cycle's end to the next, if that is longer."""
GAPS_TO_STAND = 4
"""Parts come at uneven gaps, so a line stands only after this many usual ones."""
REVISABLE = 200
"""The latest cycles, which a recount may still correct."""


class ZoneCounter:
    """Announces cycles as they end, using no later frame.

    If a recount drops an announced cycle, the next one is not announced.
    With a `line` it counts the parts that cross it. With `keep_all` it remembers every piece.
    """

    def __init__(
        self, polygon: Polygon | None = None, line: Line | None = None, *, keep_all: bool = False
    ) -> None:
        self._crossings = CrossingCounter(line) if line else None
        self._motion = ZoneMotion(polygon)
        self._posture = Posture()
        self._moved_posture = self._posture.of({}, 0)
        self._repetitions = RepetitionCounter()
        self._t_s = self._moved_s = 0.0
        self._first_s: float | None = None
        self._is_at_rest = False
        self._settled: deque[Piece] = deque(maxlen=None if keep_all else 16)
        self._revisable: list[Piece] = []
        self._announced = 0
        """Of the revisable pieces."""
        self.cycle_s: float | None = None
        """The usual time from one end to the next, lately."""

    def update(
        self, image: Image, t_s: float, landmarks: dict[int, Floats | None] | None = None
    ) -> list[Piece]:
        """Returns the pieces that this frame shows to be made."""
        self._t_s = t_s
        self._first_s = t_s if self._first_s is None else self._first_s
        if self._crossings:
            return self._settle(self._crossings.update(image, t_s))
        # A zone may be a strip of floor, above which its worker moves.
        posture = self._posture.of(landmarks or {}, t_s)
        moved = posture.any() and np.linalg.norm(posture - self._moved_posture) > POSTURE_MOVED
        if movement := self._motion.update(image, t_s, bool(moved)):
            self._moved_posture = posture
            self._moved_s, self._is_at_rest = t_s, False
            if self._repetitions.update(movement, posture, t_s):
                return self._announce(None)
        elif not self._is_at_rest and t_s - self._moved_s > max(
            AT_REST_S, (self.cycle_s or 0) / 20
        ):
            self._is_at_rest = True
            self._repetitions.review(2)
            return self._announce(MADE_AT_REST)
        return []

    def expect(self, cycle_s: float) -> None:
        """Takes the time of a cycle by the work's standard, or 0 for none."""
        self._repetitions.expect(cycle_s)

    def finish(self) -> list[Piece]:
        """Returns the pieces that the end of a recording completes."""
        if self._crossings:
            return self._settle(self._crossings.finish())
        self._repetitions.review(1)
        return self._announce(MADE_AT_END)

    @property
    def pieces(self) -> list[Piece]:
        """As they are believed to be now, after any recount."""
        return [*self._settled, *self._revisable]

    @property
    def idle_s(self) -> float:
        """The time since the work last advanced."""
        progress_s = (self._crossings or self._repetitions).progress_s
        return self._t_s - (progress_s or self._first_s or 0)

    @property
    def still_s(self) -> float:
        """The time since anything in the zone last moved."""
        return self.idle_s if self._crossings else self._t_s - self._moved_s

    @property
    def standing(self) -> bool:
        return self.cycle_s is None or self.idle_s > self.stands_after_s

    @property
    def stands_after_s(self) -> float:
        return max(STANDS_AFTER_S, (self.cycle_s or 0) * (GAPS_TO_STAND if self._crossings else 1))

    def present(self, slowness: float = 1) -> tuple[Estimate, float] | None:
        """The cycle in hand: what is left of it, and the time worked. None between two cycles."""
        if self._announced != self._repetitions.count:
            return None
        return self._repetitions.present(slowness)

    def _announce(self, made_at: float | None) -> list[Piece]:
        if (first := self._repetitions.counts_anew_from) is not None:
            self._announced, self._repetitions.counts_anew_from = first, None
        settled = self._repetitions.settle(keep=REVISABLE)
        self._announced -= len(settled)
        self._settled += settled
        self._revisable = self._repetitions.pieces(made_at)
        new = self._revisable[self._announced :]
        self._announced += len(new)
        self._time_cycles(self._revisable[-16:])
        return new

    def _settle(self, parts: list[Piece]) -> list[Piece]:
        if parts:
            self._settled += parts
            self._time_cycles([self._settled[at] for at in range(-min(len(self._settled), 16), 0)])
        return parts

    def _time_cycles(self, latest: list[Piece]) -> None:
        ends_s = [piece.end_s for piece in latest]
        if len(ends_s) == 1:
            ends_s.insert(0, self._first_s or 0 if self._crossings else latest[0].start_s)
        gaps_s = [later - earlier for earlier, later in pairwise(ends_s)]
        if not gaps_s:
            self.cycle_s = None
        else:
            # Parts that pass side by side have no gap, so a line goes by the mean.
            self.cycle_s = (statistics.fmean if self._crossings else statistics.median)(gaps_s)
