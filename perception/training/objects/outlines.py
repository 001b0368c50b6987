"""COCO's three ways to mark an object: polygons, run lengths, or a box alone.

pycocotools is not used: it decodes run lengths that are too short into uninitialised memory, and
these files come from users.
"""

import math
from dataclasses import dataclass
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from perception.training.objects.examples import Item, Mask

Box = tuple[float, float, float, float]
Size = tuple[int, int]

_FINER = 4
"""Polygons are drawn this many times larger and then shrunk, or their edges would fatten them."""


@dataclass(frozen=True)
class Outline:
    """One object's checked outline, in the pixels of the picture as it was labelled."""

    box: Box
    """Left, top, right and bottom, within the picture."""
    polygons: tuple[NDArray[np.float64], ...] = ()
    runs: NDArray[np.int64] | None = None
    """Lengths outside and inside the object by turns, down one column after another."""

    @property
    def side_px(self) -> float:
        left, top, right, bottom = self.box
        return math.sqrt((right - left) * (bottom - top))

    @property
    def is_box(self) -> bool:
        return not self.polygons and self.runs is None

    def item(self, label: int, size: Size, fitted: Size) -> Item:
        """The object in a picture that has been scaled from `size` to `fitted`."""
        scale = np.divide(fitted, size)
        box = np.reshape(self.box, (2, 2)) * scale
        left, top = np.floor(box[0]).astype(int).tolist()
        right, bottom = np.minimum(np.ceil(box[1]), fitted).astype(int).tolist()
        if self.runs is not None:
            whole = _shrunk(_painted(self.runs, size), fitted)
            mask = whole[top:bottom, left:right].copy()
        elif self.polygons:
            fine = np.zeros(((bottom - top) * _FINER, (right - left) * _FINER), np.uint8)
            for polygon in self.polygons:
                corners = (polygon * scale - (left, top)) * _FINER - 0.5
                cv2.fillPoly(fine, [corners.round().astype(np.int32)], (255,))
            mask = _shrunk(fine, (right - left, bottom - top))
        else:
            mask = np.full((bottom - top, right - left), 255, np.uint8)
        return Item(label, tuple(box.ravel().tolist()), (left, top), mask, not self.is_box)


def read_outline(annotation: dict[str, Any], size: Size) -> Outline | None:
    """None for a stray click, with no area. Raises ValueError with the cause."""
    shape = annotation.get("segmentation") or []
    if isinstance(shape, dict):
        runs = _runs(shape, size)
        left, top, width, height = cv2.boundingRect(_painted(runs, size))
        return Outline((left, top, left + width, top + height), runs=runs) if width else None
    if not isinstance(shape, list):
        raise ValueError("its segmentation is neither polygons nor run lengths")
    lists = shape if all(isinstance(it, list) for it in shape) else [shape]
    polygons = tuple(it for it in (_pairs(it, "polygon", size) for it in lists) if len(it) >= 3)
    if polygons:
        corners = np.concatenate(polygons)
    else:
        corners = _pairs(annotation.get("bbox"), "bbox", size).cumsum(0)
        if len(corners) != 2:
            raise ValueError("it needs a polygon, or a bbox of left, top, width and height")
    low, high = corners.min(0), corners.max(0)
    if (high - low).min() <= 1:
        return None
    low, high = low.clip(0, size), high.clip(0, size)
    if (high - low).min() <= 0:
        raise ValueError(f"it lies outside the picture of {size[0]} x {size[1]}")
    return Outline((*low.tolist(), *high.tolist()), polygons)


def _pairs(numbers: Any, name: str, size: Size) -> NDArray[np.float64]:
    try:
        pairs = np.array(numbers or [], np.float64).reshape(-1, 2)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"its {name} is not pairs of numbers") from None
    if not (abs(pairs) <= 10 * max(size)).all():
        raise ValueError(f"its {name} lies outside the picture of {size[0]} x {size[1]}")
    return pairs


def _runs(shape: dict[str, Any], size: Size) -> NDArray[np.int64]:
    counts = shape.get("counts")
    try:
        runs = np.array(_unpacked(counts) if isinstance(counts, str) else counts, np.int64)
    except (TypeError, ValueError, OverflowError):
        runs = np.zeros(0, np.int64)
    fits = runs.ndim == 1 and (runs >= 0).all() and sum(runs.tolist()) == size[0] * size[1]
    if not fits or shape.get("size") != [size[1], size[0]]:
        raise ValueError(f"its run lengths do not fill a picture of {size[0]} x {size[1]}")
    return runs


def _unpacked(text: str) -> list[int]:
    """Signed numbers of five bits a letter. From the fourth, each adds to the last but one."""
    runs: list[int] = []
    value = shift = 0
    for letter in text:
        bits = ord(letter) - 48
        if not 0 <= bits < 64 or shift > 60:
            raise ValueError(letter)
        value |= (bits & 31) << shift
        shift += 5
        if not bits & 32:
            value -= (1 << shift) if bits & 16 else 0
            runs.append(value + runs[-2] if len(runs) > 2 else value)
            value = shift = 0
    return runs


def _painted(runs: NDArray[np.int64], size: Size) -> Mask:
    levels = (np.arange(len(runs)) % 2 * 255).astype(np.uint8)
    return cast(Mask, cv2.transpose(levels.repeat(runs).reshape(size)))


def _shrunk(mask: Mask, size: Size) -> Mask:
    return cast(Mask, cv2.resize(mask, size, interpolation=cv2.INTER_AREA))
