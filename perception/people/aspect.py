"""Notices a picture that a recorder has squeezed to half its width, and left without a tag.

Recorders do that to save bandwidth, in modes such as 1080N (960 x 1080). The landmark model sees a
body most clearly in its true shape, so it is shown people both as they are and twice as wide.
"""

import math

import cv2
import numpy as np

from perception.people.boxes import Floats
from perception.people.person import CLEAR
from perception.people.pose import Crop, Landmarker
from perception.video.frame import Image

_HALVED_SHAPES = (16 / 9 / 2, 4 / 3 / 2)
_TEST_EVERY_S = 0.25
_MARGIN = 0.07
"""Widening costs a true picture 0.1 of clarity or more, and a squeezed one 0.04 at the most."""
_MOST_PER_TEST, _PRIOR, _DECIDED = 0.15, 0.2, 0.9


class SqueezeDetector:
    """A sequential test of whether to widen the picture, which stops once it has decided.

    It begins from the picture's shape, and never tests one that is wider than high.
    """

    def __init__(self, landmarker: Landmarker, size: tuple[int, int]) -> None:
        self.size, self._landmarker = size, landmarker
        self._tested_t = -math.inf
        shape = size[0] / size[1]
        is_halved = any(math.isclose(shape, it, rel_tol=0.025) for it in _HALVED_SHAPES)
        self._evidence = _PRIOR if is_halved else -_PRIOR if shape < 1 else -_DECIDED
        self.widening = 2 if is_halved else 1

    def is_due(self, t: float) -> bool:
        return abs(self._evidence) < _DECIDED and abs(t - self._tested_t) >= _TEST_EVERY_S

    def test(self, image: Image, t: float, box: Floats) -> None:
        """Weighs the person in `box`. Both it and the picture are as the camera sent them."""
        self._tested_t = t
        plain, wide = (self._clarity(widened(image, k), box * (k, 1, k, 1)) for k in (1, 2))
        if max(plain, wide) >= CLEAR and plain != wide:  # Stock MediaPipe rates every body 1.
            self._evidence += min(max(wide - plain + _MARGIN, -_MOST_PER_TEST), _MOST_PER_TEST)
        if abs(self._evidence) >= _PRIOR:
            self.widening = 2 if self._evidence > 0 else 1

    def _clarity(self, image: Image, box: Floats) -> float:
        pose = self._landmarker.estimate(image, Crop.of_box(box))
        pose = pose and self._landmarker.estimate(image, pose.crop)
        return pose.clarity.whole if pose else 0.0


def widened(image: Image, factor: int) -> Image:
    return image if factor == 1 else np.asarray(cv2.resize(image, None, fx=factor, fy=1))
