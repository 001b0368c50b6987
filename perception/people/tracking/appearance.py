"""The colours of somebody's clothes: enough to tell neighbours apart, and gone with the track."""

import cv2
import numpy as np

from perception.people import boxes
from perception.people.boxes import Floats
from perception.video.frame import Image

_WIDTH, _HEIGHT, _BANDS = 12, 36, 3
_LEVELS = (6, 5, 5)
_BINS = int(np.prod(_LEVELS))
_BAND_OF_PIXEL = np.repeat(np.arange(_BANDS), _HEIGHT * _WIDTH // _BANDS) * _BINS
_CENTRALITY = np.tile(np.exp(-(np.linspace(-1.5, 1.5, _WIDTH) ** 2)), _HEIGHT)
_BRIGHTNESS = np.digitize(np.arange(256), [25, 50, 85, 130, 185])
_CHROMA = np.digitize(np.arange(256) - 128, [-14, -4.5, 4.5, 14])


def colours(image: Image, box: Floats) -> Floats:
    """A unit vector: the root of a histogram for each of three bands down the body's middle."""
    (width, height), (x, y) = boxes.extent(box) * (0.6, 0.85), boxes.centre(box)
    to_picture = np.array(
        [[width / _WIDTH, 0, x - width / 2], [0, height / _HEIGHT, y - height / 2]]
    )
    patch = cv2.warpAffine(
        image,
        to_picture,
        (_WIDTH, _HEIGHT),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    light, red, blue = (
        np.asarray(cv2.cvtColor(patch, cv2.COLOR_BGR2YCrCb), np.intp).reshape(-1, 3).T
    )
    bins = np.ravel_multi_index((_BRIGHTNESS[light], _CHROMA[red], _CHROMA[blue]), _LEVELS)
    counts = np.bincount(bins + _BAND_OF_PIXEL, _CENTRALITY, _BANDS * _BINS)
    return np.asarray(np.sqrt(counts / counts.sum()))


def blend(old: Floats, new: Floats, share: float) -> Floats:
    return np.sqrt((1 - share) * old**2 + share * new**2)


def likeness_at_any_angle(first: Floats, second: Floats) -> float:
    """From 0 to 1, without regard to which colour is in which band."""
    one, other = ((each**2).reshape(_BANDS, _BINS).sum(axis=0) for each in (first, second))
    return float(np.sqrt(one * other).sum())
