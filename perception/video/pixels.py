"""Scales pictures: down without aliasing, and to the shape that makes their pixels square."""

import cv2
import numpy as np

from perception.video.frame import Image

MAX_SIDE_PX = 8192
MAX_PIXELS = 8192 * 4320


def shrink(image: Image, size: tuple[int, int]) -> Image:
    """Averages 2 x 2 samples for each pixel: near to INTER_AREA, and many times as fast."""
    if image.shape[1] > 2 * size[0] and image.shape[0] > 2 * size[1]:
        image = np.asarray(cv2.resize(image, (2 * size[0], 2 * size[1])))
    return np.asarray(cv2.resize(image, size))


def stretch(image: Image, aspect: float) -> Image:
    """Lengthens one side, so that no detail is lost, until width over height is `aspect`."""
    height, width = image.shape[:2]
    if abs(aspect * height / width - 1) < 0.01:
        return image
    wide, tall = max(width, height * aspect), max(height, width / aspect)
    scale = min(1, MAX_SIDE_PX / max(wide, tall), (MAX_PIXELS / (wide * tall)) ** 0.5)
    size = [max(2, 2 * round(scale * side / 2)) for side in (wide, tall)]
    return np.asarray(cv2.resize(image, size))
