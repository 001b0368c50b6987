"""A zone's count, frame by frame: its cycles, or the parts that cross a line in it."""

import statistics
from collections import deque
from itertools import pairwise

import numpy as np

from perception.progress.counting.cycles import MADE_AT_END, Piece
from perception.progress.counting.repetition import RepetitionCounter
from perception.progress.curves.body import COLUMNS
from perception.progress.curves.curve import Floats
from perception.progress.curves.zone_motion import Polygon, Singles, ZoneMotion
from perception.progress.matching.clock import Estimate
from perception.video.frame import Image

AT_REST_S = 0.5
MADE_AT_REST = 0.85
"""The share of a cycle that makes it whole when the zone comes to rest."""
STANDS_AFTER_S = 3.0
"""Or the usual time from one cycle's end to the next, if that is longer."""


class ZoneCounter:
    """Announces each cycle once. One that a recount takes back is repaid by the next."""

    def __init__(
        self, polygon: Polygon | None = None, line: tuple[float, float, float, float] | None = None
    ) -> None:
        self._motion = ZoneMotion(polygon)
        self._counter = RepetitionCounter()
        self._posture = np.zeros(len(COLUMNS), np.float32)
        self._track: int | None = None
        self._t_s = self._moved_s = self._posture_s = 0.0
        self._is_at_rest = False
        self._announced = 0
        """Of the counter's recent cycles."""
        self._last_end_s = -np.inf
        self._ends_s: deque[float] = deque(maxlen=16)
        self._settled: list[Piece] = []
        self._in_hand: list[Piece] = []

    def update(
        self, image: Image, t_s: float, landmarks: dict[int, Floats | None] | None = None
    ) -> list[Piece]:
        """Returns the cycles that this frame shows to be over."""
        self._t_s = t_s
        if movement := self._motion.update(image, t_s):
            self._moved_s, self._is_at_rest = t_s, False
            if self._counter.update(movement, self._posture_of(landmarks or {}), t_s):
                return self._announce(None)
        elif not self._is_at_rest and t_s - self._moved_s > max(
            AT_REST_S, (self.cycle_s or 0) / 20
        ):
            self._is_at_rest = True
            self._counter.follow()
            return self._announce(MADE_AT_REST)
        return []

    def finish(self) -> list[Piece]:
        """Returns the cycles that the end of a recording completes."""
        self._counter.review(1)
        return self._announce(MADE_AT_END)

    @property
    def pieces(self) -> list[Piece]:
        return [*self._settled, *self._counter.recent, *self._in_hand]

    @property
    def cycle_s(self) -> float | None:
        """The usual time from one end to the next, lately."""
        if len(self._ends_s) < 2:
            return None
        return statistics.median(later - earlier for earlier, later in pairwise(self._ends_s))

    @property
    def idle_s(self) -> float:
        """The time since the work last advanced."""
        return self._t_s - (self._counter.progress_s or 0)

    @property
    def standing(self) -> bool:
        return self.cycle_s is None or self.idle_s > max(STANDS_AFTER_S, self.cycle_s)

    def present(self, slowness: float = 1) -> tuple[Estimate, float] | None:
        """The cycle in hand: what is left of it, and the time worked. None between two cycles."""
        if self._announced != len(self._counter.recent):
            return None
        return self._counter.present(slowness)

    def _announce(self, made_at: float | None) -> list[Piece]:
        settled = self._counter.take_settled()
        self._settled += settled
        self._announced -= len(settled)
        in_hand = self._counter.nearly_made(made_at) if made_at else None
        self._in_hand = [in_hand] if in_hand else []
        believed = [*self._counter.recent, *self._in_hand]
        self._ends_s = deque((piece.end_s for piece in believed[-16:]), 16)
        new = believed[self._announced :]
        self._announced += len(new)
        return new

    def _posture_of(self, landmarks: dict[int, Floats | None]) -> Singles:
        """Of the person who has been there longest, centred and scaled. Zeros if nobody is seen."""
        if self._track not in landmarks:
            self._track = min(landmarks, default=None)
        if self._track is not None and (sample := landmarks[self._track]) is not None:
            points = sample.reshape(-1, 2) - sample.reshape(-1, 2).mean(0)
            self._posture = (points / (np.linalg.norm(points) + 1e-9)).astype(np.float32).ravel()
            self._posture_s = self._t_s
        elif self._t_s - self._posture_s > AT_REST_S:
            self._posture = np.zeros_like(self._posture)
        return self._posture
