"""Runs the detector on parts of the picture. Each run costs as much as two or three poses."""

import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from perception.people import boxes
from perception.people.boxes import Floats
from perception.people.detection.ssd import Detector, merge
from perception.video.frame import Image

MAX_LOOKS = 4
"""In one frame."""
FIRST_SWEEP_EVERY_S, BUSY_SWEEP_EVERY_S = 0.3, 1.5
"""Between the looks of the first round, while nobody and while somebody has been found."""
SWEEP_EVERY_S = 10.0
_MIN_SHARE = 1 / 7
"""Of a window's side. The detector is unsure of anybody smaller."""
_ZOOMS = (1.0, 0.6, 0.36, 0.22)
"""The sides of square windows, as shares of the picture's shorter side."""
_MIN_WINDOW_PX = 140
_TURNED_CREDIT = 0.7


class DetectorWindow(NamedTuple):
    """A rectangle of the picture that the detector is given, in pixels."""

    left: int
    top: int
    right: int
    bottom: int
    turns: int = 0
    """Quarter turns anticlockwise that are given to the picture, to stand a lying person up."""


class WindowedDetector:
    """Picks windows that show given boxes large enough, and sweeps the rest of the picture."""

    def __init__(self, detector: Detector, size: tuple[int, int]) -> None:
        self._detector, self._size = detector, size
        self.whole = DetectorWindow(0, 0, *size)
        sides = [side for zoom in _ZOOMS if (side := int(zoom * min(size))) >= _MIN_WINDOW_PX]
        self._windows = np.array([self.whole[:4], *(w for s in sides for w in self._tile(s, 0.3))])
        tiles = [DetectorWindow(*w) for side in sides[1:2] for w in self._tile(side, 0.7)]
        tiles.reverse()  # The floor first.
        turned = [w._replace(turns=turns) for w in (self.whole, *tiles) for turns in (1, 3)]
        self._round = [self.whole, *turned[:2], self.whole._replace(turns=2), *tiles, *turned[2:]]
        self.restart()

    def restart(self) -> None:
        """Goes quickly over the whole picture again, for those who were there all along."""
        self._swept, self._sweep_t = 0, -math.inf

    def sweep(self, t: float, busy: bool) -> DetectorWindow | None:
        """The next window of an endless round, if one is due."""
        wait_s = BUSY_SWEEP_EVERY_S if busy else FIRST_SWEEP_EVERY_S
        if t - self._sweep_t < (wait_s if self._swept < len(self._round) else SWEEP_EVERY_S):
            return None
        self._swept, self._sweep_t = self._swept + 1, t
        return self._round[(self._swept - 1) % len(self._round)]

    def everywhere(self) -> list[DetectorWindow]:
        """The whole round at once, for a single picture."""
        return list(self._round)

    def cover(self, targets: Floats) -> list[DetectorWindow]:
        """A few windows that show the targets large enough. The first targets come first."""
        sides = boxes.extent(self._windows).max(axis=1)
        sizes = boxes.extent(targets).max(axis=1)
        padded = boxes.around(boxes.centre(targets), boxes.extent(targets) + 0.3 * sizes[:, None])
        holds = boxes.share_inside(boxes.clipped(padded, self._size), self._windows) > 0.99
        holds[:, 0] = True
        closest = np.where(holds, sides, np.inf).min(axis=1)
        suits = holds & (sides <= np.maximum(sizes / _MIN_SHARE, closest)[:, None])
        chosen: list[DetectorWindow] = []
        while len(suits) and len(chosen) < MAX_LOOKS:
            best = np.argmax(suits[0] * (suits.sum(axis=0) + sides / sides[0] / 2))
            chosen.append(DetectorWindow(*self._windows[best].tolist()))
            suits = suits[~suits[:, best]]
        return chosen

    def shows(self, windows: Iterable[DetectorWindow], box: Floats) -> bool:
        """Whether the detector has had a fair view of this box."""
        upright = np.array([w[:4] for w in windows if not w.turns]).reshape(-1, 4)
        box = boxes.clipped(box, self._size)
        return bool(boxes.area(box) == 0 or (boxes.share_inside(box[None], upright) > 0.95).any())

    def look(self, image: Image, windows: Iterable[DetectorWindow]) -> Floats:
        """The people in the windows, each once, as the detector's rows."""
        found = [self._look(image, window) for window in windows]
        return merge(np.vstack(found)) if found else np.empty((0, 5))

    def _look(self, image: Image, window: DetectorWindow) -> Floats:
        left, top, right, bottom, turns = window
        part = image[top:bottom, left:right]
        found = self._detector.detect(part, turns)
        found[:, :4] += (left, top) * 2
        if turns:  # Turned, a bed or a bench looks like a person too.
            found[:, 4] *= _TURNED_CREDIT
        # Somebody who is cut by the window, and not by the picture, would get a wrong box.
        inner = np.array(window[:4]) != self.whole[:4]
        margins = (found[:, :4] - window[:4]) * (1, 1, -1, -1)
        cut = ((margins < 0.015 * (right - left)) & inner).any(axis=1)
        return found.compress(~cut, axis=0)

    def _tile(self, side: int, step: float) -> list[tuple[int, int, int, int]]:
        xs, ys = (
            np.linspace(0, length - side, math.ceil((length - side) / (step * side)) + 1, dtype=int)
            for length in self._size
        )
        return [(x, y, x + side, y + side) for y, x in itertools.product(ys.tolist(), xs.tolist())]
