"""Notices that the camera itself has moved. Heights in the picture mean nothing while it does."""

import math
from collections import deque

import cv2
import numpy as np

from perception.people import boxes
from perception.people.boxes import Floats
from perception.video.frame import Frame, Image
from perception.video.pixels import shrink

_SIZE = 128, 96
_GRID = np.mgrid[8:128:16, 8:96:16].reshape(2, -1).T.astype(np.float32)
_EVERY_S, _WINDOW_S = 0.14, 1.0
_MOVED = 0.06
"""Of the picture's side. A shaking mount stays below it, and so does a steady hand."""
_FEWEST_POINTS = 8
_STILL_SHARE = 0.25
"""While this much of the scenery stands still, it is a belt or a vehicle that moves."""
_CUT_ERROR = 25.0
"""The mean difference in grey levels at which a patch shows something else."""


class CameraMotion:
    """Sums the median Lucas-Kanade flow of the scenery around the people, over the last second."""

    def __init__(self) -> None:
        self.has_moved = False
        self._t = -math.inf
        self._grey: Image | None = None
        self._steps: deque[tuple[float, Floats]] = deque()

    def update(self, frame: Frame, people: Floats) -> None:
        if frame.t - self._t < _EVERY_S or not len(people):
            return
        grey = np.asarray(cv2.cvtColor(shrink(frame.image, _SIZE), cv2.COLOR_BGR2GRAY), np.uint8)
        if self._grey is not None and frame.t - self._t <= _WINDOW_S:
            small = people * np.tile(np.divide(_SIZE, frame.size), 2)
            self._steps.append((frame.t, _shift(self._grey, grey, small)))
        while self._steps and frame.t - self._steps[0][0] > _WINDOW_S:
            self._steps.popleft()
        self._t, self._grey = frame.t, grey
        self.has_moved = bool(np.abs(sum(step for _, step in self._steps)).max() > _MOVED)


def _shift(before: Image, now: Image, people: Floats) -> Floats:
    """How far the scenery has moved, in shares of the picture. A new view counts as a whole one."""
    patches = boxes.around(_GRID.astype(np.float64), 15.0)
    points = _GRID[boxes.share_inside(patches, people).sum(axis=1) < 0.25]
    if len(points) < _FEWEST_POINTS:  # A close-up. Most of it is somebody's steady trunk.
        points = _GRID
    moved, status, errors = cv2.calcOpticalFlowPyrLK(
        before, now, points, points.copy(), winSize=(15, 15), maxLevel=2
    )
    found = status[:, 0] > 0
    steps = (moved - points)[found]
    is_still = (np.abs(steps).max(axis=1) < 0.25) & (errors[found, 0] < _CUT_ERROR / 2)
    if len(steps) < _FEWEST_POINTS or is_still.mean() > _STILL_SHARE:
        return np.zeros(2)
    if np.median(errors[found]) > _CUT_ERROR:
        return np.ones(2)
    return np.asarray(np.median(steps, axis=0) / _SIZE)
