"""A mixture of Gaussians for each cell's colour (Stauffer and Grimson), with selective learning."""

import math

import numpy as np
from numpy.typing import NDArray

from perception.video.frame import Image
from taktsight_common.kernels import kernel

Cells = NDArray[np.float32]

MODES = 3
DISTANCE, BRIGHTNESS, HUE = range(3)
"""The evidence on a cell: its distance from the nearest background mode in standard deviations,
the logarithm of its brightness over that mode's, and what brightness does not explain."""
_WEIGHT, _VARIANCE = 3, 4  # A mode holds its three colours first.
_FIRST_VARIANCE, _MIN_VARIANCE, _MAX_VARIANCE = 36.0, 12.0, 200.0
_MATCH_SIGMAS = 3.0
_BACKGROUND_WEIGHT = 0.25


class Mixtures:
    """A mixture of Gaussians for each cell's colour, after Stauffer and Grimson."""

    def __init__(self, height: int, width: int) -> None:
        self._modes: Cells = np.zeros((height, width, MODES, 5), np.float32)
        self.evidence: Cells = np.zeros((3, height, width), np.float32)

    def known(self, cells: tuple[slice, slice]) -> NDArray[np.bool_]:
        """False where the scene has never been seen without a person in front of it."""
        return self._modes[cells][:, :, 0, _WEIGHT] > 0

    def forget(self, where: NDArray[np.bool_]) -> None:
        self._modes[where] = 0

    def gain(self, image: Image) -> float:
        """How much brighter the whole picture is than the model."""
        modes = self._modes[::5, ::5, 0]
        model = modes[..., 0] + modes[..., 1] + modes[..., 2]
        usable = (modes[..., _WEIGHT] > 0) & (model > 45) & (model < 720)
        if usable.sum() < 20:
            return 1.0
        ratios = np.sort(image[::5, ::5][usable].sum(axis=1) / model[usable])
        return min(max(float(ratios[len(ratios) // 2]), 0.25), 4.0)

    def compare(self, image: Image, gain: float) -> None:
        _compare(self._modes, image, gain, self.evidence)

    def learn(self, image: Image, gain: float, rates: Cells) -> None:
        """A cell whose rate is 0 stays exactly as it is."""
        _learn(self._modes, image, gain, rates)


@kernel(allocates=True, fastmath=True, inline="always")
def _squared_gap(modes: Cells, image: Image, y: int, x: int, k: int, gain: float) -> float:
    total = 0.0
    for c in range(3):
        total += (image[y, x, c] - min(modes[y, x, k, c] * gain, 255.0)) ** 2
    return total / 3


@kernel(allocates=True, fastmath=True)
def _compare(modes: Cells, image: Image, gain: float, evidence: Cells) -> None:
    for y in range(image.shape[0]):
        for x in range(image.shape[1]):
            evidence[DISTANCE, y, x] = evidence[BRIGHTNESS, y, x] = evidence[HUE, y, x] = 0
            if modes[y, x, 0, _WEIGHT] == 0:
                continue
            best, least = 0, 1e9
            for k in range(MODES):
                if k == 0 or modes[y, x, k, _WEIGHT] >= _BACKGROUND_WEIGHT:
                    gap = _squared_gap(modes, image, y, x, k, gain) / modes[y, x, k, _VARIANCE]
                    if gap < least:
                        best, least = k, gap
            evidence[DISTANCE, y, x] = math.sqrt(least)
            if least < 1:
                continue
            seen = model = 12.0
            for c in range(3):
                seen += image[y, x, c]
                model += modes[y, x, best, c] * gain
            evidence[BRIGHTNESS, y, x] = math.log(seen / model)
            evidence[HUE, y, x] = math.sqrt(
                _squared_gap(modes, image, y, x, best, gain * seen / model)
            )


@kernel(allocates=True, fastmath=True)
def _learn(modes: Cells, image: Image, gain: float, rates: Cells) -> None:
    """Keeps each cell's heaviest mode first, and its weights summing to about 1."""
    for y in range(image.shape[0]):
        for x in range(image.shape[1]):
            if rates[y, x] == 0:
                continue
            rate = rates[y, x] if modes[y, x, 0, _WEIGHT] > 0 else 1.0
            match, gap = -1, 0.0
            for k in range(MODES):
                gap = _squared_gap(modes, image, y, x, k, gain)
                if gap < _MATCH_SIGMAS**2 * modes[y, x, k, _VARIANCE]:
                    match = k
                    break
            if match < 0:
                match = 1 if modes[y, x, 1, _WEIGHT] < modes[y, x, 2, _WEIGHT] else 2
                modes[y, x, match, _WEIGHT], gap = 0, _FIRST_VARIANCE
            for k in range(MODES):
                modes[y, x, k, _WEIGHT] *= 1 - rate
            modes[y, x, match, _WEIGHT] += rate
            step = rate / modes[y, x, match, _WEIGHT]
            for c in range(3):
                modes[y, x, match, c] += step * (image[y, x, c] / gain - modes[y, x, match, c])
            variance = (1 - step) * modes[y, x, match, _VARIANCE] + step * gap
            modes[y, x, match, _VARIANCE] = min(max(variance, _MIN_VARIANCE), _MAX_VARIANCE)
            if modes[y, x, match, _WEIGHT] > modes[y, x, 0, _WEIGHT]:
                for c in range(5):
                    modes[y, x, 0, c], modes[y, x, match, c] = (
                        modes[y, x, match, c],
                        modes[y, x, 0, c],
                    )
