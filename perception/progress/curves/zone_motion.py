"""Describes what moves in a zone with no skeleton: a grid of optical flow, and a small picture."""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from perception.video.frame import Image
from taktsight_common.kernels import kernel

Polygon: TypeAlias = Sequence[tuple[float, float]]
"""Corners, as fractions of the picture's width and height."""
Singles: TypeAlias = NDArray[np.float32]

SIZE = 80
"""A zone of any shape is stretched to a square of this many pixels."""
FLOW_CELLS, PICTURE_CELLS = 10, 8
"""Along each side of that square."""
FLOW_WIDTH, PICTURE_WIDTH = 2 * FLOW_CELLS**2, 3 * PICTURE_CELLS**2
RATE = 30
"""Flow is in pixels for one frame at this rate. Frames that come much faster are passed over."""
LONGEST_STEP_S = 0.2
"""A longer standstill counts as this much active time."""
CLEAR_LEVELS, CLEAR_PIXELS = 10, 4
"""A zone has moved once this many pixels differ by more than this many grey levels."""
NOISE_LEVELS = 4
REPEATED_SHARE = 0.2
"""A frame with less than this share of the last one's change is that frame, encoded again."""
SOFT_FROM = 0.05
"""Above this speed, flow grows with its square root."""

_FINE = 2 * FLOW_CELLS
_LOG = np.log(np.arange(256, dtype=np.float32) + 30)


class Movement(NamedTuple):
    """What changed in a zone since it last moved."""

    active_s: float
    """The time since then, without standstill."""
    flow: Singles
    picture: Singles


class ZoneMotion:
    """Compares each frame with the last one in which the zone moved.

    So a repeated frame says nothing, and movement too slow to see between two frames adds up.
    """

    def __init__(self, polygon: Polygon | None = None) -> None:
        corners = np.clip(np.array(polygon or [(0, 0), (1, 0), (1, 1), (0, 1)], float), 0, 1)
        self._low, self._high = corners.min(0), corners.max(0)
        inside = (corners - self._low) / np.maximum(self._high - self._low, 1e-6) * SIZE
        self._inside = np.zeros((SIZE, SIZE), np.uint8)
        cv2.fillPoly(self._inside, [np.rint(inside).astype(np.int32)], (255,))
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._flow.setFinestScale(0)
        self._flow.setGradientDescentIterations(8)
        self._last: Image | None = None
        self._last_s = -np.inf
        self._changed = 0

    def update(self, image: Image, t_s: float, moved: bool = False) -> Movement | None:
        """Returns None while the zone stands still, unless it is known to have `moved`."""
        passed_s = t_s - self._last_s
        if passed_s < 0.7 / RATE:
            return None
        small = self._crop(image)
        texture = _texture(small) & self._inside
        last = self._last
        if last is None:
            self._last, self._last_s = texture, t_s
            return None
        change = cv2.absdiff(texture, last)
        changed = int(np.count_nonzero(change > NOISE_LEVELS))
        is_repeated = changed < REPEATED_SHARE * self._changed and passed_s < LONGEST_STEP_S
        if not moved and (is_repeated or np.count_nonzero(change > CLEAR_LEVELS) < CLEAR_PIXELS):
            return None
        self._last, self._last_s, self._changed = texture, t_s, changed
        active_s = min(passed_s, LONGEST_STEP_S)
        flow = _pool(self._flow.calc(last, texture, None), _FINE) / (active_s * RATE)  # type: ignore[call-overload]
        _keep_own_movement(flow.reshape(-1, 2), _pool(change.astype(np.float32), _FINE).ravel())
        picture = _pool(
            _LOG[_pool(cv2.copyTo(small, self._inside), 2 * PICTURE_CELLS)], PICTURE_CELLS
        )
        picture -= picture.mean((0, 1))
        return Movement(active_s, _pool(flow, FLOW_CELLS).ravel(), picture.ravel())

    def _crop(self, image: Image) -> Image:
        size = image.shape[1::-1]
        left, top = np.minimum(self._low * size, np.subtract(size, 1)).astype(int)
        right, bottom = np.ceil(self._high * size).astype(int)
        zone = image[top : max(bottom, top + 1), left : max(right, left + 1)]
        # Averaging every pixel of a large picture would take longer than all the rest.
        return _pool(_pool(cv2.resize(zone, (4 * SIZE, 4 * SIZE)), 2 * SIZE), SIZE)


def faster(flow: float, factor: float) -> float:
    """What a value of the softened flow would be if the movement were that many times faster."""
    speed = factor * (flow**2 + math.sqrt(flow**4 + 4 * SOFT_FROM * flow**2)) / 2
    return speed / math.sqrt(speed + SOFT_FROM)


def _pool(image: NDArray, side: int) -> NDArray:  # type: ignore[type-arg]
    return np.asarray(cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA))


def _texture(image: Image) -> Image:
    """Takes each pixel's brightness relative to its surroundings, which flicker does not change."""
    level = cv2.LUT(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), _LOG)
    return np.asarray(cv2.convertScaleAbs(level - cv2.blur(level, (13, 13)), alpha=128, beta=128))


@kernel(allocates=True, fastmath=True)
def _keep_own_movement(flow: Singles, change: Singles) -> None:
    """Takes the camera's movement out of the flow of each cell, and softens the rest.

    The camera's movement is an affine field, fitted by iteratively reweighted least squares. Flow
    where nothing changed is noise. The square root keeps fast movement from drowning slow.
    """
    cell = np.arange(len(flow))
    basis = np.stack((np.ones(len(flow)), cell % _FINE / _FINE - 0.5, cell // _FINE / _FINE - 0.5))
    field = flow.astype(np.float64)
    own = field - np.array([np.median(field[:, 0]), np.median(field[:, 1])])
    for _ in range(2):
        weighted = basis / (own[:, 0] ** 2 + own[:, 1] ** 2 + 0.003)
        own = field - basis.T @ np.linalg.solve(weighted @ basis.T, weighted @ field)
    for at in range(len(flow)):
        gate = min(change[at] / 2, 1)
        gain = gate / np.sqrt(gate * np.hypot(own[at, 0], own[at, 1]) + SOFT_FROM)
        flow[at, 0], flow[at, 1] = gain * own[at, 0], gain * own[at, 1]
