"""Keeps a flickering lamp or a moving machine from using up the detector."""

import math

import numpy as np

from perception.people import boxes
from perception.people.boxes import Floats

_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.25, 8.0
"""Between looks at one place."""


class RegionBackoff:
    """Limits how often the detector reruns on a region in which it found no person.

    Each region has an exponential backoff, and all share a token bucket.
    """

    def __init__(self, every_s: float, saved_tries: int) -> None:
        """Over all places it earns a try `every_s`, and can save up a few."""
        self._every_s, self._credit_s = every_s, (saved_tries - 1) * every_s
        self._places: list[tuple[Floats, float, float]] = []  # Box, wait and next try.
        self._spent_until_t = -math.inf

    def tries(self, box: Floats, t: float) -> bool:
        """Whether to try this place now. It counts as fruitless until `reward` says otherwise."""
        if self._spent_until_t > t + self._credit_s:
            return False
        self._places = [p for p in self._places if t < p[2] + _LONGEST_WAIT_S]
        overlaps = boxes.iou(box[None], np.array([p[0] for p in self._places]).reshape(-1, 4))[0]
        wait_s = _FIRST_WAIT_S
        if overlaps.max(initial=0) > 0.4:
            same = int(overlaps.argmax())
            if t < self._places[same][2]:
                return False
            wait_s = min(3 * self._places.pop(same)[1], _LONGEST_WAIT_S)
        self._places.append((box, wait_s, t + wait_s))
        self._spent_until_t = max(self._spent_until_t, t) + self._every_s
        return True

    def reward(self) -> None:
        self._spent_until_t = -math.inf
