"""Where a box will be next: a Kalman filter in seconds and body sizes, so any camera suits it."""

import numpy as np

from perception.people import boxes
from perception.people.boxes import Floats

# Standard deviations for the centre's x and y, the width and the height, in body sizes.
_ERROR = np.array([0.05, 0.035, 0.08, 0.06])
"""Of one measurement."""
_WANDER = np.array([0.05, 0.05, 0.12, 0.08])
"""Of the value, after a second."""
_ACCELERATION = np.array([0.35, 0.12, 0.0, 0.0])
"""Of the speed, after a second. Higher follows turns sooner, and coasts worse."""
_FIRST_SPEED = np.array([0.8, 0.3, 0.0, 0.0])


class BoxFilter:
    """A box's Kalman filter: constant velocity for the centre, a random walk for the size."""

    def __init__(self, box: Floats) -> None:
        self._value, self.speed = _centre_and_size(box), np.zeros(4)
        self._variance = (_ERROR * self.size_px) ** 2
        self._covariance = np.zeros(4)
        self._speed_variance = (_FIRST_SPEED * self.size_px) ** 2
        self.box = box[:4].copy()

    @property
    def size_px(self) -> float:
        return float(max(self._value[2], self._value[3], 1.0))

    def predict(self, dt_s: float, braking: bool = False) -> None:
        """`braking` is for somebody long hidden, who is likelier to have stopped than gone on."""
        if braking:
            self.speed *= np.exp(-2 * dt_s)
        noise = (_ACCELERATION * self.size_px) ** 2 * dt_s
        self._variance += dt_s * (2 * self._covariance + dt_s * (self._speed_variance + noise / 3))
        self._variance += (_WANDER * self.size_px) ** 2 * dt_s
        self._covariance += dt_s * (self._speed_variance + noise / 2)
        self._speed_variance += noise
        self._move_to(self._value + self.speed * dt_s)

    def correct(self, box: Floats, doubt: float = 1.0) -> None:
        """`doubt` scales the measurement's error."""
        spread = self._variance + (_ERROR * self.size_px * doubt) ** 2
        gain, speed_gain = self._variance / spread, self._covariance / spread
        surprise = _centre_and_size(box) - self._value
        self.speed += speed_gain * surprise
        self._speed_variance -= speed_gain * self._covariance
        self._covariance *= 1 - gain
        self._variance *= 1 - gain
        self._move_to(self._value + gain * surprise)

    def jump(self, box: Floats) -> None:
        """For a change that is certain and that no steady motion explains, such as a fall."""
        self.speed[:] = 0
        self._move_to(_centre_and_size(box))

    def surprise(self, found: Floats) -> Floats:
        """Each box's negative log-likelihood, from 0 for a sure prediction that is met exactly."""
        error = (_ERROR * self.size_px) ** 2
        spread = self._variance + error
        squared = (_centre_and_size(found) - self._value) ** 2 / spread
        # Student's t: people turn, stoop and are half hidden more often than a Gaussian has it.
        return np.asarray(
            3.5 * np.log1p(squared / 6).sum(axis=1) + np.log(spread / error).sum() / 2
        )

    def _move_to(self, value: Floats) -> None:
        self._value = value
        self.box = boxes.around(value[:2], value[2:])


def _centre_and_size(box: Floats) -> Floats:
    return np.concatenate([boxes.centre(box), boxes.extent(box)], axis=-1)
