"""Whether a camera sends one picture again and again, also when it encodes that afresh.

A live picture always has a sensor's noise. In a still scene an encoder may leave it out of all
but its key frames, so only those tell: they differ by a grey level or more if the camera is live,
and by a fraction of one if it is frozen.
"""

import math
from collections import deque

import cv2
import numpy as np

from perception.video.frame import Image

FROZEN_S = 8.0
"""Longer than the usual gap between key frames."""
LONGEST_GAP_S = 120.0
_SAME_LEVELS, _RECODED_LEVELS = 0.1, 0.5
"""Mean differences: of one picture, and of a key frame that was made of that picture again."""
_MOVED_LEVELS = 20
"""In any one pixel."""
_KEY_FRAME_S = 1.5
"""Until the picture has settled after one."""
_SAMPLES = 20


class FreezeWatch:
    def __init__(self) -> None:
        self._samples: deque[Image] = deque(maxlen=_SAMPLES)
        self._live_s = -math.inf
        self._repeated = False
        self._stillness = -math.inf, -math.inf
        """When the last long one began and ended."""
        self._patience_s = FROZEN_S

    def is_frozen(self, now_s: float, occupied: bool) -> bool:
        """No encoder leaves out the movements of a person, so an occupied view gets no patience."""
        return now_s - self._live_s >= (FROZEN_S if occupied else self._patience_s)

    def see(self, image: Image, now_s: float) -> None:
        """Takes two or three frames a second."""
        step = max(1, image.shape[1] // 160)
        sample = np.ascontiguousarray(image[::step, ::step, 1])
        novelty = self._novelty(sample)
        self._samples.appendleft(sample)
        if novelty >= (_RECODED_LEVELS if self._repeated else _SAME_LEVELS):
            if self._repeated and now_s - self._live_s >= FROZEN_S:
                self._stillness = self._live_s, now_s
            self._live_s = now_s
        self._repeated = novelty < _SAME_LEVELS
        began_s, ended_s = self._stillness
        if self._live_s - ended_s < _KEY_FRAME_S and now_s - self._live_s > FROZEN_S - 2:
            # A lone key frame between two long stillnesses: this camera sends them rarely.
            self._patience_s = min(max(self._patience_s, 1.5 * (ended_s - began_s)), LONGEST_GAP_S)

    def _novelty(self, sample: Image) -> float:
        """Against the nearest of the latest pictures: an encoder goes round a few versions."""
        least = math.inf
        for before in self._samples:
            if before.shape != sample.shape:
                break
            difference = cv2.absdiff(sample, before)
            if difference.max() <= _MOVED_LEVELS:
                least = min(least, cv2.mean(difference)[0])
            if not _SAME_LEVELS <= least < math.inf:
                break
        return least
