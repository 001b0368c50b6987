"""Turns a body in space to face one way, so that its heading does not count as posture."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from perception.progress.curves.curve import Floats

LEAST_POINTS = 8
"""Fewer may be hands or a tool, whose turning is the work itself."""


@dataclass(frozen=True, slots=True)
class Facing:
    """Procrustes analysis in the plane of the floor, with its points as complex numbers."""

    floor: list[int]
    """The two axes that are not upright."""
    shape: Floats
    """Points x axes: the usual posture, facing that way."""

    @classmethod
    def of(cls, postures: Floats) -> Self:
        """From moments x points x 3, centred. Upright is where the mean posture is longest."""
        upright = np.square(postures.mean(0)).sum(0).argmax()
        first = cls([axis for axis in range(3) if axis != upright], postures[0])
        return cls(first.floor, (postures @ first.turns(postures)).mean(0))

    def turns(self, postures: Floats) -> Floats:
        """For each centred posture, the rotation that brings it nearest to the usual one."""
        a, b = self.floor
        usual = self.shape[:, a] + 1j * self.shape[:, b]
        angle = np.angle((postures[..., a] - 1j * postures[..., b]) @ usual)
        turns = np.tile(np.eye(3), (len(angle), 1, 1))
        turns[:, a, a] = turns[:, b, b] = np.cos(angle)
        turns[:, a, b], turns[:, b, a] = np.sin(angle), -np.sin(angle)
        return turns
