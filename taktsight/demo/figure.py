"""Draws a worker from a skeleton, lifelike enough for models that were trained on photographs."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from perception.video.frame import Image
from taktsight.demo.motion import SIDES, Skeleton

Colour: TypeAlias = tuple[int, int, int]
"""Blue, green, red."""
Points: TypeAlias = NDArray[np.float64]

_FRACTION_BITS = 3
_PROJECTION = np.array([[1, 0], [0, -1], [0, 0.18]])
"""The camera looks slightly down, so what is nearer lies lower in the picture."""
_CAP = np.exp(1j * np.linspace(-np.pi / 2, np.pi / 2, 9))


@dataclass(frozen=True)
class Outfit:
    """The colours in which a worker is drawn."""

    skin: Colour
    shirt: Colour
    vest: Colour
    trousers: Colour
    helmet: Colour


@dataclass(frozen=True)
class Spot:
    """Where a skeleton's origin is in the picture, and how large it appears there."""

    x: float
    y: float
    px_per_m: float

    def project(self, point_m: ArrayLike) -> Points:
        return np.asarray(np.dot(point_m, _PROJECTION) * self.px_per_m + (self.x, self.y))


def shade(colour: Colour, factor: float) -> Colour:
    blue, green, red = (min(255, round(part * factor)) for part in colour)
    return blue, green, red


def fill(image: Image, points: ArrayLike, colour: Colour) -> None:
    """A polygon with smooth edges, placed to an eighth of a pixel so that motion does not step."""
    fixed = np.rint(np.asarray(points) * 2**_FRACTION_BITS).astype(np.int32)
    cv2.fillPoly(image, [fixed], colour, cv2.LINE_AA, _FRACTION_BITS)


@lru_cache(maxsize=256)
def oval(rx: float, ry: float, x: float = 0, y: float = 0, turn: float = 1) -> Points:
    """An ellipse, or with `turn` its first part, beginning on the right and rising."""
    angles = np.linspace(0, 2 * np.pi * turn, 24)
    return np.stack([x + rx * np.cos(angles), y + ry * np.sin(angles)], axis=1)


def draw_worker(image: Image, body: Skeleton, outfit: Outfit, spot: Spot) -> None:
    at = {name: spot.project(point) for name, point in body.joints.items()}
    scale = spot.px_per_m

    def limb(start: Points, end: Points, radii_m: tuple[float, float], colour: Colour) -> None:
        _draw_limb(image, start, end, radii_m[0] * scale, radii_m[1] * scale, colour)

    far_to_near = sorted(SIDES, key=lambda side: body.joints[f"{side}_hip"][2])
    for side in far_to_near:
        hip, knee, ankle, toe = (at[f"{side}_{j}"] for j in ("hip", "knee", "ankle", "toe"))
        limb(ankle, toe, (0.055, 0.05), (38, 42, 52))
        limb(knee, ankle, (0.068, 0.052), outfit.trousers)
        limb(hip, knee, (0.092, 0.068), outfit.trousers)
    limb(at["neck"], at["head"], (0.052, 0.048), shade(outfit.skin, 0.88))
    _draw_trunk(image, at, body.facing, outfit, scale)
    _draw_head(image, at, body.facing, outfit, scale)
    for side in far_to_near:
        shoulder, elbow, wrist = (at[f"{side}_{j}"] for j in ("shoulder", "elbow", "wrist"))
        limb(elbow, shoulder, (0.046, 0.056), outfit.shirt)
        limb(elbow, wrist, (0.043, 0.03), outfit.skin)
        limb(wrist, at[f"{side}_hand"], (0.032, 0.038), outfit.skin)


def _draw_limb(
    image: Image, start: Points, end: Points, r_start: float, r_end: float, colour: Colour
) -> None:
    """A tapered capsule in three layers, each narrower and lighter, lit from the upper left."""
    dx, dy = end - start
    cap = (_CAP * np.exp(1j * np.arctan2(dy, dx))).view(np.float64).reshape(-1, 2)
    for width, light in ((1.0, 0.68), (0.82, 0.92), (0.45, 1.07)):
        outline = np.concatenate([end + cap * r_end * width, start - cap * r_start * width])
        fill(image, outline - (1 - width) * 0.4 * r_end, shade(colour, light))


def _axes(bottom: Points, top: Points, scale: float) -> Points:
    """Takes metres across and up a part of the body to pixels."""
    up = (top - bottom) / np.linalg.norm(top - bottom)
    return np.asarray(np.array([[-up[1], up[0]], up]) * scale)


def _draw_trunk(
    image: Image, at: dict[str, Points], facing: float, outfit: Outfit, scale: float
) -> None:
    stretch = np.linalg.norm(at["neck"] - at["pelvis"]) / scale / 0.54
    axes = _axes(at["pelvis"], at["neck"], scale) * [[0.5 + 0.5 * np.cos(facing)], [stretch]]

    def piece(half: list[tuple[float, float]], colour: Colour) -> None:
        outline = np.array([*half, *((-x, y) for x, y in reversed(half))])
        fill(image, at["pelvis"] + outline @ axes, shade(colour, 0.74))
        fill(image, at["pelvis"] + (outline * (0.84, 1) - (0.01, 0)) @ axes, colour)

    piece([(0.02, -0.12), (0.185, -0.03), (0.17, 0.1)], shade(outfit.trousers, 0.92))
    piece([(0.17, 0.07), (0.16, 0.22), (0.21, 0.47), (0.17, 0.52), (0.06, 0.56)], outfit.shirt)
    vest = [(0.18, 0.06), (0.168, 0.22), (0.182, 0.36), (0.155, 0.53), (0.085, 0.555), (0, 0.38)]
    piece(vest, outfit.vest)
    for height in (0.14, 0.26):
        piece([(0.172, height), (0.172, height + 0.04)], (225, 228, 228))
    piece([(0.005, 0.06), (0.005, 0.38)], shade(outfit.vest, 0.55))


def _draw_head(
    image: Image, at: dict[str, Points], facing: float, outfit: Outfit, scale: float
) -> None:
    axes = _axes(at["neck"], at["head"], scale)
    middle = 0.045 * np.sin(facing)
    hair = (34, 40, 52)
    parts = [
        (oval(0.102, 0.024, 0, -0.005), shade(outfit.skin, 0.8)),
        (oval(0.09, 0.07, 0, 0.04), hair),
        (oval(0.084, 0.116), shade(outfit.skin, 0.82)),
        (oval(0.07, 0.104, middle / 3 - 0.004), outfit.skin),
        (oval(0.014, 0.008, middle * 1.2, -0.032), shade(outfit.skin, 0.68)),
        (oval(0.028, 0.007, middle, -0.066), (78, 78, 150)),
    ]
    for x in (middle - 0.035, middle + 0.035):
        parts += [
            (oval(0.017, 0.008, x, 0.008), (235, 238, 240)),
            (oval(0.007, 0.007, x, 0.008), hair),
            (oval(0.02, 0.003, x, 0.034), hair),
        ]
    parts += [
        (oval(0.1, 0.098, 0, 0.064, turn=0.5), shade(outfit.helmet, 0.86)),
        (oval(0.07, 0.085, -0.012, 0.068, turn=0.5), outfit.helmet),
        (oval(0.116, 0.012, middle / 2, 0.066), shade(outfit.helmet, 0.78)),
    ]
    for outline, colour in parts:
        fill(image, at["head"] + outline @ axes, colour)
