"""One tracked person in one frame: all that behaviour and progress know of them."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Box: TypeAlias = tuple[float, float, float, float]
"""Left, top, right and bottom, in pixels."""

PLAUSIBLE, CLEAR, VERY_CLEAR = 0.4, 0.52, 0.62
"""Levels of clarity: a chair reaches the first, and hardly anything but a person the second."""


class Clarity(NamedTuple):
    """How sharply the joints show: the mean peak of their heat maps, from 0 to 1.

    The model places all 33 points on anything that it accepts, and calls most of them visible. A
    chair, a hand or legs behind a desk get about 0.4 or less.
    """

    whole: float = 1.0
    head: float = 1.0
    """The face and the shoulders."""
    legs: float = 1.0
    """The knees and the ankles."""

    @property
    def is_clear(self) -> bool:
        return self.whole >= CLEAR or self.shows_head

    @property
    def shows_body(self) -> bool:
        return self.whole >= 0.58 or self.shows_head

    @property
    def shows_head(self) -> bool:
        return self.head >= 0.7

    @property
    def shows_legs(self) -> bool:
        return self.legs >= PLAUSIBLE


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
    is_still_shape: bool = False
    """They were found as a low, wide shape with no clear pose, and have hardly stirred since."""
    clarity: Clarity = field(default_factory=Clarity)
    """Of the landmarks, if there are any."""
    camera_moved: bool = False
    """The view has shifted in the last second, so their place cannot be compared with earlier."""
    squeeze: float = 1.0
    """How many times too narrow the picture is. The box and the landmarks are in its pixels."""

    def squeezed(self, factor: float) -> "Person":
        """The same person in a picture that is `factor` times narrower."""
        if factor == 1:
            return self
        left, top, right, bottom = self.box
        scale = np.array([1 / factor, 1, 1, 1], np.float32)
        return replace(
            self,
            box=(left / factor, top, right / factor, bottom),
            landmarks=None if self.landmarks is None else self.landmarks * scale,
            squeeze=self.squeeze * factor,
        )

    def unsqueezed(self) -> "Person":
        """The same person in square pixels, in which lengths and angles are true."""
        return self.squeezed(1 / self.squeeze)
