"""One tracked person in one frame: all that behaviour and progress know of them."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Box: TypeAlias = tuple[float, float, float, float]
"""Left, top, right and bottom, in pixels."""


@dataclass(frozen=True, slots=True)
class Person:
    """What the tracker reports of one confirmed track in one frame."""

    track: int
    """Anonymous, from 1, and never used again by the same tracker."""
    box: Box
    seen: bool
    """False while the track is held through an occlusion; the box is then a prediction."""
    landmarks: NDArray[np.float32] | None
    """BlazePose's 33 points x (x, y and z in pixels; visibility from 0 to 1), if it found them."""
    world: NDArray[np.float32] | None
    """The same points x (x, y, z) in metres from the hips, along the picture's axes (y is down)."""
    in_view: bool = True
    """The box can be trusted: they are seen or only briefly hidden, and not all but gone."""
    is_heap: bool = False
    """They were found as a low, wide shape with no clear pose, and have hardly stirred since."""
