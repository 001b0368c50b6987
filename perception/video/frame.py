"""One picture, and when it was taken."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Image: TypeAlias = NDArray[np.uint8]
"""Height x width x 3, in OpenCV's order of blue, green, red."""


@dataclass(frozen=True, slots=True)
class Frame:
    """One picture of a file or a camera."""

    image: Image
    """Upright, with the privacy masks blacked out."""
    number: int
    """Counts the source's frames from 1, dropped ones included."""
    t: float
    """Seconds by the source's own timestamps. It only rises, also across a reconnection."""
    wall_time: float
    """Seconds since 1970, by this machine's clock."""
    is_key: bool = False
    """The source encoded it without reference to other frames."""

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.image.shape[1], self.image.shape[0]
