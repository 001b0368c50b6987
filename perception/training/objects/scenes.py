"""Endless training scenes from few pictures: turned, scaled, relit, and strewn with more objects.

A step costs the same however many objects it shows, so a crowded scene teaches more for nothing.
"""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from perception.training.objects.examples import Example, Item, Mask
from perception.video.frame import Image

CROWD = 18
"""Objects are pasted in until a scene has up to this many."""
FULL = 0.25
"""Or until they cover this share of it."""
LEAST_VISIBLE = 0.3
"""An object of which less is left in view loses its label."""
INSIDE = 100
"""A mask's edge. Under half, so that the tip of a thin tool survives being turned."""


class Shown(NamedTuple):
    """An object placed in a scene, with the part of its mask that is still visible."""

    item: Item
    mask: Mask
    whole_area: float
    """What the mask would sum to if nothing were cut off or covered."""


class TrainingScene(NamedTuple):
    """One augmented picture and its targets."""

    image: Image
    boxes: NDArray[np.float32]
    labels: NDArray[np.int64]
    masks: list[Mask]


class Scenes:
    """Draws batches of training scenes, with copy-paste augmentation."""

    def __init__(self, examples: Sequence[Example], seed: int) -> None:
        self._examples = examples
        self._random = np.random.default_rng(seed)
        self._image = lru_cache(256)(lambda i: examples[i].image)
        items = [(i, item) for i, example in enumerate(examples) for item in example.items]
        counts = Counter(item.label for _, item in items)
        self._donors = [(i, item) for i, item in items if item.outlined]
        self._donor_odds = _odds([counts[item.label] ** -0.3 for _, item in self._donors])
        long_px = np.percentile([max(item.mask.shape) for _, item in items], [70, 95])
        self._sides_px = (long_px // 32 * 32 + 32).clip([192, 288], [384, 640]).astype(int)
        self._picture_odds = {it: _picture_odds(examples, it) for it in self._sides_px.tolist()}
        self._side_px = 0

    def batch(self, count: int) -> list[TrainingScene]:
        """Scenes of one size: mostly small and cheap, at times large enough for any object."""
        self._side_px = int(self._random.choice(self._sides_px, p=[0.8, 0.2]))
        return [self._scene() for _ in range(count)]

    def _scene(self) -> TrainingScene:
        image, shown = self._view(self._draw(self._picture_odds[self._side_px]))
        if self._donors and self._random.random() < 0.8:
            for _ in range(self._random.integers(CROWD // 3, CROWD + 1) - len(shown)):
                if sum(it.mask.mean() for it in shown) < 255 * FULL:
                    self._paste(image, shown)
        shown = [it for it in shown if _is_visible(it)]
        boxes = [cv2.boundingRect((it.mask > INSIDE).view(np.uint8)) for it in shown]
        return TrainingScene(
            self._relit(image),
            np.array([(x, y, x + w, y + h) for x, y, w, h in boxes], np.float32).reshape(-1, 4),
            np.array([it.item.label for it in shown], np.int64),
            [it.mask for it in shown],
        )

    def _view(self, number: int) -> tuple[Image, list[Shown]]:
        image, items = self._image(number), self._examples[number].items
        if items and self._random.random() < 0.75:
            spot = _centre(items[self._random.integers(len(items))])
        else:
            spot = self._random.random(2) * image.shape[1::-1]
        margin = np.minimum(0.4 * self._side_px, np.array(image.shape[1::-1]) / 2)
        spot = spot.clip(margin, image.shape[1::-1] - margin)
        # A box with no outline would grow if it were turned by anything but right angles.
        freely = all(item.outlined for item in items) and self._random.random() < 0.6
        matrix = self._move(spot, self._random.uniform(0.35, 0.65, 2) * self._side_px, freely)
        shown = [self._show(item, matrix) for item in items]
        return self._warp(image, matrix, 114), [it for it in shown if it.mask.any()]

    def _paste(self, image: Image, shown: list[Shown]) -> None:
        """Of a few objects and places, takes a free place and an object from a like background."""
        random = self._random
        taken = np.array([_middle(it.mask) for it in shown] or [(0, 0)])
        spots = random.uniform(0.08, 0.92, (2, 2)) * self._side_px
        spot = max(spots, key=lambda it: np.linalg.norm(taken - it, axis=1).min())
        level = np.median(image[::16, ::16])
        donors = (self._donors[self._draw(self._donor_odds)] for _ in range(3))
        number, item = min(
            donors, key=lambda it: abs(np.median(self._image(it[0])[::32, ::32]) - level)
        )
        matrix = self._move(_centre(item), spot, random.random() < 0.7)
        new = self._show(item, matrix)
        cover = new.mask > INSIDE
        if any(it.mask[cover].sum() > 0.25 * it.mask.sum() for it in shown):
            return
        weight = new.mask.astype(np.float32) / 255
        donor = self._warp(self._image(number), matrix, 114)
        image[:] = cv2.blendLinear(donor, image, weight, 1 - weight)
        for it in shown:
            it.mask[cover] = 0
        shown.append(new)

    def _move(
        self, source: NDArray[np.float64], target: NDArray[np.float64], freely: bool
    ) -> NDArray[np.float64]:
        """A random turn, mirror and scale that takes `source` to `target`."""
        random = self._random
        angle = np.pi / 2 * (random.uniform(0, 4) if freely else random.integers(4))
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        scale = np.exp(random.uniform(-0.28, 0.22) + random.uniform(-0.07, 0.07, 2))
        linear = turn * scale * (random.choice([-1, 1]), 1)
        return np.column_stack([linear, target - linear @ source])

    def _show(self, item: Item, matrix: NDArray[np.float64]) -> Shown:
        linear = matrix[:, :2]
        mask = self._warp(item.mask, np.column_stack([linear, matrix @ (*item.corner, 1)]), 0)
        return Shown(item, mask, float(item.mask.sum() * abs(np.linalg.det(linear))))

    def _warp(self, image: Image, matrix: NDArray[np.float64], outside: int) -> Image:
        size = self._side_px, self._side_px
        return cast(Image, cv2.warpAffine(image, matrix, size, borderValue=(outside,) * 3))

    def _relit(self, image: Image) -> Image:
        random = self._random
        if random.random() < 0.15:
            image = cast(Image, cv2.merge([cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)] * 3))
        gain = np.exp(random.uniform(-0.3, 0.25) + random.uniform(-0.04, 0.04, 3))
        levels = np.linspace(0, 1, 256)[:, None] ** np.exp(random.uniform(-0.3, 0.3)) * gain
        return cast(Image, cv2.LUT(image, (255 * levels.clip(0, 1)).astype(np.uint8)[None]))

    def _draw(self, odds: NDArray[np.float64]) -> int:
        return int(odds.searchsorted(self._random.random() * odds[-1]))


def _odds(weights: list[float]) -> NDArray[np.float64]:
    return np.cumsum(weights, dtype=np.float64)


def _picture_odds(examples: Sequence[Example], side_px: int) -> NDArray[np.float64]:
    """A picture is drawn as often as it has objects, but seldom for those too large for a scene."""
    shares = ([max(item.mask.shape) / side_px for item in it.items] for it in examples)
    return _odds([0.5 + sum(1 if it < 0.9 else 0.2 for it in own) for own in shares])


def _centre(item: Item) -> NDArray[np.float64]:
    left, top, right, bottom = item.box
    return np.array([(left + right) / 2, (top + bottom) / 2], np.float64)


def _middle(mask: Mask) -> tuple[float, float]:
    left, top, width, height = cv2.boundingRect(mask)
    return left + width / 2, top + height / 2


def _is_visible(shown: Shown) -> bool:
    """An object larger than the scene counts once it fills a good part of it."""
    enough = LEAST_VISIBLE * min(shown.whole_area, 255 * shown.mask.size)
    return bool(shown.mask.max() > INSIDE and shown.mask.sum() >= enough)
