"""Follows one person's pose from frame to frame."""

import math
from dataclasses import dataclass

import numpy as np

from perception.behaviour.network import PoseNetwork
from perception.behaviour.posture.features import FORGET_S, PoseHistory, features_of
from perception.behaviour.posture.skeleton import Skeleton
from taktsight_common.rules import POSES

UNKNOWN = "unknown"
SURE = 0.4
"""A pose less likely than this is unknown."""
CRAWL_S = 1.0
"""For about this long, a crawl counts against lying: between two pulls a crawler looks the same."""

_CRAWLING, _LYING = POSES.index("crawling"), POSES.index("lying")


@dataclass(frozen=True, slots=True)
class PoseReading:
    """What the pose network makes of one frame."""

    pose: str
    chance: float
    """The probability of the likeliest pose."""
    lying: float
    """The probability of lying, less that of having just been crawling."""
    low: float
    """The probability of lying or crawling."""


class PoseReader:
    """Runs the pose network for one person, and holds its memory between frames."""

    def __init__(self, network: PoseNetwork) -> None:
        self._network = network
        self._memory = network.blank_memory()
        self._history = PoseHistory.blank(1)
        self._before_t = -math.inf
        self._crawled = 0.0

    def read(self, t: float, skeleton: Skeleton) -> PoseReading:
        elapsed_s, self._before_t = min(t - self._before_t, 60.0), t
        if elapsed_s > FORGET_S:
            self._memory = self._network.blank_memory()
        elapsed = np.array([[elapsed_s]], np.float32)
        features = features_of(skeleton[None, None], elapsed, self._history)
        chances, self._memory = self._network.step(features[0, 0], self._memory)
        each = chances.tolist()
        best = max(each)
        pose = POSES[each.index(best)] if best >= SURE else UNKNOWN
        self._crawled += (each[_CRAWLING] - self._crawled) * (1 - math.exp(-elapsed_s / CRAWL_S))
        lying = max(each[_LYING] - self._crawled, 0)
        return PoseReading(pose, best, lying, each[_LYING] + each[_CRAWLING])
