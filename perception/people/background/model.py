"""The scene's background, and the regions that stand out from it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from perception.people import boxes
from perception.people.background.classifier import Classifier, describe
from perception.people.background.mixtures import DISTANCE, Mixtures
from perception.people.boxes import Floats
from perception.people.pose import BONES, Pose
from perception.video.frame import Image
from perception.video.pixels import shrink

CELLS = 160 * 120
FOREGROUND_SHARE = 0.2
"""A box with this much foreground in it stands out from the scene."""
MEMORY_S = 30.0
"""An object that stays put for a third of this becomes background, unless it is a person."""
_LEARN_EVERY_S = 0.4
_RETRAIN_EVERY_S = 1.0
_DOUBTFUL_SIGMAS = 1.8
"""Below this the network is not asked."""
_MIN_REGION_CELLS = 20
_UPHEAVAL_SHARE, _UPHEAVAL_S = 0.35, 0.7
"""So much foreground outside people, for so long, is new light or a new view."""
_DEEPEST_SHADOW, _SHADOW_HUE = math.log(0.55), 7.0
_EXAMPLES = 128
_SPECK, _GAP = np.ones((2, 2), np.uint8), np.ones((3, 3), np.uint8)


class Region(NamedTuple):
    """One connected piece of foreground."""

    box: Floats
    area_px: float


class Background:
    """A model of the empty scene, which says what has come into it.

    Call `observe` with a frame, ask what you need, then `learn` with the people in it.
    """

    def __init__(self, size: tuple[int, int], enabled: bool = True) -> None:
        """Unless it is `enabled`, it learns nothing, so that every place stays unknown."""
        self.enabled = enabled
        scale = min(1.0, math.sqrt(CELLS / (size[0] * size[1])))
        self._grid = width, height = max(1, round(size[0] * scale)), max(1, round(size[1] * scale))
        self._cell_px = np.array([size[0] / width, size[1] / height] * 2)
        self._mixtures = Mixtures(height, width)
        self._classifier = Classifier()
        self._random = np.random.default_rng(0)
        self._learnt_t = self._retrained_t = self._calm_t = -math.inf
        self.mask: NDArray[np.uint8] = np.zeros((height, width), np.uint8)
        """1 for each foreground cell."""

    @classmethod
    def warm(cls) -> None:
        """Compiles or loads the kernels, so that the first frame does not wait for them."""
        background = cls((8, 8))
        background.observe(np.zeros((8, 8, 3), np.uint8))
        background.learn(0.0, boxes.NO_BOXES, [])

    def observe(self, image: Image) -> None:
        if not self.enabled:
            return
        self._image = shrink(image, self._grid)
        self._gain = self._mixtures.gain(self._image)
        self._mixtures.compare(self._image, self._gain)
        evidence = self._mixtures.evidence
        nearby = np.asarray(cv2.blur(evidence[DISTANCE], (3, 3)), np.float32)
        self._doubtful = np.flatnonzero(nearby > _DOUBTFUL_SIGMAS)
        self._features = describe(evidence, nearby, self._doubtful)
        mask = np.zeros_like(self.mask)
        mask.put(self._doubtful, self._classifier.logits(self._features) > 0)
        solid = cv2.dilate(cv2.erode(mask, _SPECK, anchor=(0, 0)), _SPECK, anchor=(1, 1))
        self.mask = np.asarray(cv2.morphologyEx(solid, cv2.MORPH_CLOSE, _GAP))

    def regions(self, outside: Floats) -> list[Region]:
        """The connected pieces of foreground that lie outside these boxes, largest first."""
        return self._pieces(self.mask.copy(), outside)

    def bodies(self, outside: Floats, within: Floats) -> list[Region]:
        """The same within one box, and without any cell that could be a shadow."""
        _, brightness, hue = self._mixtures.evidence
        shadow = (brightness > _DEEPEST_SHADOW) & (brightness < 0) & (hue < _SHADOW_HUE)
        mask = self.mask * (self._inside(within[None]) & ~shadow)
        return self._pieces(np.asarray(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, _GAP)), outside)

    def _pieces(self, mask: NDArray[np.uint8], outside: Floats) -> list[Region]:
        for box in outside:
            mask[self._cells(box)] = 0
        if cv2.countNonZero(mask) < _MIN_REGION_CELLS:
            return []
        stats = cv2.connectedComponentsWithStats(mask)[2][1:]
        cell_area = self._cell_px[0] * self._cell_px[1]
        return [
            Region(np.array([x, y, x + w, y + h]) * self._cell_px, count * cell_area)
            for x, y, w, h, count in sorted(stats.tolist(), key=lambda row: -row[4])
            if count >= _MIN_REGION_CELLS
        ]

    def share(self, box: Floats) -> float | None:
        """How much of the box is foreground; None if what lies behind it is mostly unknown."""
        cells = self._cells(box)
        known = self._mixtures.known(cells)
        count = np.count_nonzero(known)
        return np.count_nonzero(self.mask[cells]) / count if 2 * count > known.size else None

    def stands_out(self, box: Floats, share: float = FOREGROUND_SHARE) -> bool | None:
        """Whether at least `share` of the box is foreground; None where that is not known."""
        found = self.share(box)
        return None if found is None else bool(found >= share)

    def is_scenery(self, box: Floats) -> bool:
        """Whether the box is known to hold next to no foreground."""
        return self.stands_out(box, share=0.05) is False

    def may_be_light(self, box: Floats) -> bool:
        """Whether most of the foreground here is the scene's own colour, only lighter or darker."""
        cells = self._cells(box)
        _, brightness, hue = (
            plane[cells][self.mask[cells] > 0] for plane in self._mixtures.evidence
        )
        return bool(np.mean((np.abs(brightness) < -_DEEPEST_SHADOW) & (hue < _SHADOW_HUE)) > 0.7)

    def forget(self, box: Floats) -> None:
        """The model took somebody here for background. It learns the place once they have left."""
        self._mixtures.forget(self._inside(box[None]))

    def learn(self, t: float, people: Floats, poses: Sequence[Pose]) -> bool:
        """Learns everywhere but under people. True if the model has had to start again."""
        if not self.enabled or t - self._learnt_t < _LEARN_EVERY_S:
            return False
        occupied = self._inside(boxes.grown(people, 1.2))
        if self.mask[~occupied].sum() <= _UPHEAVAL_SHARE * max(1, (~occupied).sum()):
            self._calm_t = t
        upheaval = t - self._calm_t > _UPHEAVAL_S
        if upheaval:
            self._mixtures.forget(np.ones_like(occupied))
            self._gain, self._calm_t = 1.0, t
        elif poses and t == self._calm_t and t - self._retrained_t >= _RETRAIN_EVERY_S:
            self._retrain(occupied, poses)
            self._retrained_t = t
        rate = np.float32(min(t - self._learnt_t, 1.0) / MEMORY_S)
        self._mixtures.learn(self._image, self._gain, ~occupied * rate)
        self._learnt_t = t
        return upheaval

    def _retrain(self, occupied: NDArray[np.bool_], poses: Sequence[Pose]) -> None:
        """Sure foreground lies on visible bones. Sure background is the floor around their owner,
        where shadows and reflections fall; further off there may be somebody not yet found."""
        bodies = np.zeros_like(self.mask)
        for pose in poses:
            points = (pose.landmarks[:, :2] / self._cell_px[:2]).astype(int).tolist()
            for a, b in BONES:
                if min(pose.landmarks[a, 3], pose.landmarks[b, 3]) > 0.8:
                    cv2.line(bodies, points[a], points[b], 1)
        around = self._inside(boxes.grown(np.array([p.box for p in poses]), 2.5)) & ~occupied
        body, floor = (
            self._random.permutation(np.flatnonzero(cells.take(self._doubtful)))[:_EXAMPLES]
            for cells in (bodies, around)
        )
        if len(body) >= 10:
            examples = np.concatenate([body, floor[: len(body)]])
            self._classifier.retrain(self._features[examples], np.arange(len(examples)) < len(body))

    def _cells(self, box: Floats) -> tuple[slice, slice]:
        left, top, right, bottom = (max(0.0, edge) for edge in (box[:4] / self._cell_px).tolist())
        return slice(int(top), math.ceil(bottom)), slice(int(left), math.ceil(right))

    def _inside(self, areas: Floats) -> NDArray[np.bool_]:
        inside = np.zeros(self.mask.shape, bool)
        for box in areas:
            inside[self._cells(box)] = True
        return inside
