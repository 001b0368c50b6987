"""Pictures at the size that the object model sees, and what it finds in them."""

from typing import NamedTuple, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from perception.video.frame import Image


class ObjectDetections(NamedTuple):
    """The objects in one picture, with the best score first."""

    boxes: NDArray[np.float32]
    """Left, top, right and bottom, in pixels."""
    classes: NDArray[np.int64]
    """Places in the card's classes."""
    scores: NDArray[np.float32]
    """The chance of an object of that class's kind."""
    named: NDArray[np.bool_]
    """Whether the class is likelier than the rest of its kind together."""


def fitted_size(width: float, height: float, side_px: int) -> tuple[int, int]:
    scale = side_px / max(width, height)
    return max(1, round(width * scale)), max(1, round(height * scale))


def fitted(image: Image, side_px: int) -> Image:
    """A copy whose longer side is `side_px`."""
    size = fitted_size(image.shape[1], image.shape[0], side_px)
    method = cv2.INTER_AREA if size[0] < image.shape[1] else cv2.INTER_LINEAR
    return cast(Image, cv2.resize(image, size, interpolation=method))
