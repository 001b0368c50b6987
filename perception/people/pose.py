"""A body's landmarks, and the crop in which to look for them."""

import functools
import math
from dataclasses import dataclass
from typing import Protocol, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from perception.people import boxes
from perception.people.boxes import Floats
from perception.people.person import Clarity
from perception.video.frame import Image

CROP_PX = 256
FACE = slice(0, 11)
SHOULDERS = [11, 12]
HIPS = [23, 24]
ANKLES = [27, 28]
BONES = (
    (11, 12), (11, 23), (12, 24), (23, 24),
    (11, 13), (13, 15), (15, 19), (12, 14), (14, 16), (16, 20),
    (23, 25), (25, 27), (27, 31), (24, 26), (26, 28), (28, 32),
)  # fmt: skip


@dataclass(frozen=True, slots=True)
class Crop:
    """A square of the picture, turned so that the body in it is upright."""

    x: float
    y: float
    side: float
    angle: float = 0.0
    """Radians by which the head is clockwise of straight up."""

    @classmethod
    def of_box(cls, box: Floats, angle: float = 0.0) -> Self:
        x, y = boxes.centre(box)
        return cls(x, y, 1.35 * boxes.extent(box).max(), angle)

    @classmethod
    def of_axis(cls, hips: NDArray[np.floating], crown: NDArray[np.floating]) -> Self:
        """MediaPipe's rule, from the centre of the body and a point on its enclosing circle."""
        dx, dy = float(crown[0] - hips[0]), float(crown[1] - hips[1])
        return cls(float(hips[0]), float(hips[1]), 2.5 * math.hypot(dx, dy), math.atan2(dx, -dy))

    def moved(self, dx: float, dy: float) -> "Crop":
        return Crop(self.x + dx, self.y + dy, self.side, self.angle)

    def is_near(self, other: "Crop") -> bool:
        return (
            math.hypot(self.x - other.x, self.y - other.y) < 0.04 * self.side
            and abs(self.side - other.side) < 0.08 * self.side
            and math.cos(self.angle - other.angle) > 0.99
        )

    def turn(self) -> Floats:
        """From the crop's axes to the picture's."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        return np.array([[cos, -sin], [sin, cos]])

    def to_picture(self, side_px: int = CROP_PX) -> Floats:
        """The affine map from the crop's pixels."""
        cos, sin = self.side * math.cos(self.angle), self.side * math.sin(self.angle)
        return np.array(
            [
                [cos / side_px, -sin / side_px, self.x - (cos - sin) / 2],
                [sin / side_px, cos / side_px, self.y - (sin + cos) / 2],
            ]
        )

    def cut(self, image: Image, side_px: int = CROP_PX) -> Image:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return np.asarray(
            cv2.warpAffine(image, self.to_picture(side_px), (side_px, side_px), flags=flags)
        )


@dataclass(frozen=True)
class Pose:
    """One body's landmarks in one frame."""

    landmarks: NDArray[np.float32]
    world: NDArray[np.float32]
    """Both as in `Person`."""
    clarity: Clarity
    crop: Crop
    """Where to look in the next frame."""

    @functools.cached_property
    def box(self) -> Floats:
        """Around the flesh that shows, as the detector would draw it: without hidden legs."""
        points = self.landmarks[:, :2].astype(np.float64)
        crown = 0.75 * (points[7] + points[8]) - 0.25 * (points[11] + points[12])
        visibility = self.landmarks[:, 3]
        shown = 33 if visibility[27:].max() > 0.2 else 27 if visibility[25:27].max() > 0.2 else 25
        points = np.vstack([points[:shown], crown])
        low, high = points.min(axis=0), points.max(axis=0)
        size = high - low
        margin = size.max() * np.where(size < size.max(), 0.04, 0.02)
        return np.concatenate([low - margin, high + margin])


class Landmarker(Protocol):
    """A back end that finds landmarks in a crop."""

    runs: int

    def estimate(self, image: Image, crop: Crop) -> Pose | None:
        """The body in the middle of the crop, if there is one."""

    def close(self) -> None: ...
