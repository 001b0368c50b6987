"""Finds somebody who lies still, and whose fall the camera did not see.

No foreground shows them, and their landmarks are vague or missing. In any one look the detector
rates them no higher than a bed or a chair. But furniture passes for a person from one side only,
and a body does however the picture is turned. So each wide shape that it has hinted at gets one
close look, in all four quarter turns.
"""

import math
from collections import deque
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from perception.people import boxes
from perception.people.boxes import Floats
from perception.people.detection.ssd import MIN_SCORE, SIDE_PX, Detector, merge
from perception.people.detection.windows import BUSY_SWEEP_EVERY_S
from perception.people.pose import Crop
from perception.video.frame import Image
from perception.video.pixels import shrink

BODY_SCORE, SMALL_BODY_SCORE = 0.42, 0.52
"""The mean of the four turns. Furniture reaches 0.40, and small things such as a pillow 0.50."""
_HINT_SCORE = 0.2
_SHORTFALL = 0.12
"""Once the turns so far lack this much in all, the others are not tried."""
_WIDE = 0.9
"""The least width of a lying shape, over its height."""
_MIN_PX = 64
"""In length. Anything smaller is a blur from close by."""
_NEAR = 0.05
_MARGIN = 1.3
_SAME_BODY_IOU, _SAME_PLACE_IOU = 0.35, 0.6
_MAX_HINTS, _MAX_DISMISSED = 8, 64
_DISMISSED_S = 600.0
_UNCHANGED = 0.75
"""The least correlation with how they lay. A moved arm or a change of light leaves more."""


class LyingBody:
    """The box and appearance of a person who was found lying still."""

    def __init__(self, image: Image, box: Floats) -> None:
        self.box = box
        self._look = self._thumbnail(image)

    def is_unchanged(self, image: Image) -> bool:
        likeness = cv2.matchTemplate(self._thumbnail(image), self._look, cv2.TM_CCOEFF_NORMED)
        return bool(likeness[0, 0] > _UNCHANGED)

    def _thumbnail(self, image: Image) -> Image:
        left, top, right, bottom = self.box.round().astype(int).tolist()
        return shrink(image[top:bottom, left:right], (16, 16))


class _Dismissed(NamedTuple):
    box: Floats
    t: float


class LyingSearch:
    """Collects the detector's wide boxes as hints, and checks each in four quarter turns."""

    def __init__(self, detector: Detector, size: tuple[int, int]) -> None:
        self._detector, self._size = detector, size
        self.restart()

    def restart(self) -> None:
        """For new light or a new view, in which every shape deserves another look."""
        self._hints: Floats = np.empty((0, 5))
        self._dismissed: deque[_Dismissed] = deque(maxlen=_MAX_DISMISSED)
        self._looked_t, self._looks = -math.inf, 0

    def note(self, found: Floats, t: float, known: Floats) -> None:
        """Takes the detector's rows. `known` are the boxes of people who need no close look."""
        found = np.column_stack([boxes.clipped(found[:, :4], self._size), found[:, 4]])
        hints = found[self._may_lie(found) & (found[:, 4] >= _HINT_SCORE) & ~_are_parts(found)]
        if len(hints):
            self._keep(np.vstack([self._hints, hints]), t, known)

    def examine(self, image: Image, t: float, known: Floats, busy: bool) -> Floats | None:
        """Looks closely at the best hint, if one is due. A body comes back as a detector's row."""
        if not len(self._hints) or (busy and t - self._looked_t < self._looks * BUSY_SWEEP_EVERY_S):
            return None
        self._keep(self._hints, t, known)
        if not len(self._hints):
            return None
        box, self._hints = self._hints[0, :4], self._hints[1:]
        self._looked_t, self._looks = t, 0
        body = self._look_closely(image, box)
        if body is None:
            self._dismissed.append(_Dismissed(box, t))
        return body

    def _keep(self, hints: Floats, t: float, known: Floats) -> None:
        places = np.array([it.box for it in self._dismissed if t - it.t < _DISMISSED_S])
        is_new = ~(boxes.iou(hints, places.reshape(-1, 4)) > _SAME_PLACE_IOU).any(axis=1)
        self._hints = merge(hints[is_new & ~touching(hints, known).any(axis=1)], _SAME_PLACE_IOU)
        self._hints = self._hints[:_MAX_HINTS]

    def _look_closely(self, image: Image, box: Floats) -> Floats | None:
        """Returns the body in the box, if any. A borderline score gets a second look."""
        needed = BODY_SCORE if is_large(box, self._size) else SMALL_BODY_SCORE
        body = self._from_all_sides(image, box, needed)
        if body is not None and body[4] < needed + _NEAR:
            again = self._from_all_sides(image, body[:4], needed)
            body = None if again is None else (body + again) / 2
        return body if body is not None and body[4] >= needed and self._may_lie(body) else None

    def _from_all_sides(self, image: Image, box: Floats, needed: float) -> Floats | None:
        """The mean of the detector's rows. None as soon as it must fall well short."""
        (x, y), side = boxes.centre(box), _MARGIN * boxes.extent(box).max()
        part, views = Crop(x, y, side).cut(image, SIDE_PX), []
        for turns in range(4):
            self._looks += 1
            found = self._detector.detect(part, turns)
            found[:, :4] = found[:, :4] * (side / SIDE_PX) + (x - side / 2, y - side / 2) * 2
            found[:, :4] = boxes.clipped(found[:, :4], self._size)
            same = found[boxes.iou(found, box[None])[:, 0] > _SAME_BODY_IOU]
            views.append(same[0] if len(same) else np.append(box, MIN_SCORE))
            if sum(needed - view[4] for view in views) > _SHORTFALL:
                return None
        return np.asarray(np.mean(views, axis=0))

    def _may_lie(self, found: Floats) -> NDArray[np.bool_]:
        """Wide, and no arm or shoulder that reaches in from above or from the side."""
        left, top, right, bottom = found[..., :4].T
        width, height = right - left, bottom - top
        inside = (top > 0.3 * height) & (np.minimum(left, self._size[0] - right) > 0.1 * height)
        wide = (width > _WIDE * height) & (width >= _MIN_PX) & (height >= _MIN_PX / 8)
        return np.asarray(wide & inside)


def _are_parts(found: Floats) -> NDArray[np.bool_]:
    """Which rows are squarish and inside a larger, surer person, as a hand or what it holds is."""
    areas, (widths, heights) = boxes.area(found), boxes.extent(found).T
    outranked = (areas > 2 * areas[:, None]) & (found[:, 4] > found[:, 4:])
    inside = boxes.share_inside(found, found) > 0.7
    return np.asarray((outranked & inside).any(axis=1) & (widths < 1.3 * heights))


def is_large(box: Floats, size: tuple[int, int]) -> bool:
    """Whether the box is large for the picture. The detector's mistakes are mostly small things."""
    return bool(boxes.extent(box).max() >= 0.3 * min(size))


def touching(first: Floats, second: Floats) -> NDArray[np.bool_]:
    """For each pair of boxes, whether a good part of either lies in the other."""
    return np.maximum(boxes.share_inside(first, second), boxes.share_inside(second, first).T) > 0.4
