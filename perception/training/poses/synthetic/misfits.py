"""What BlazePose does to a body near the floor, beyond its everyday errors. For training only.

Every array has windows on its first axis and time on its second.
"""

import numpy as np

from perception.behaviour.posture.skeleton import (
    DEPTH,
    HIPS,
    JOINTS,
    SCALE,
    SHOULDERS,
    VISIBILITY,
    Floats,
    Skeleton,
    X,
    Y,
)
from perception.training.poses.synthetic.projection import Mask

LOST_LYING, LOST_OTHERWISE = 0.3, 0.04
"""The shares of windows in which the landmarks come loose from the body."""
_UNSEEN = np.array([0, 0, 0, 0.4, 0.4, 0.5, 0.5, 0, 0, 0.8, 0.8, 1, 1])
"""How readily each joint of such a figure is given up as hidden."""


def shoulder_heights_m(joints: Floats) -> Floats:
    heights: Floats = joints[..., SHOULDERS, 1].mean(-1) - joints[..., 1].min(-1)
    return heights


def unsettle(skeletons: Skeleton, heights_m: Floats, rng: np.random.Generator) -> None:
    """Going down, people shift their feet, and BlazePose changes its mind about tilt and size.

    Of a body that lies along the line of sight it may see only half the depth.
    """
    windows = len(skeletons)
    low = np.clip((1.2 - heights_m) / 0.5, 0, 1)[..., None]
    aside_m, nearer_m, tilt, growth = low * rng.standard_normal((4, windows, 1, 1), np.float32)
    scale, hips = skeletons[..., :1, SCALE].copy(), skeletons[..., HIPS, Y].mean(-1, keepdims=True)
    along = np.clip(np.abs(skeletons[..., SHOULDERS, DEPTH].mean(-1) / 0.2) - 0.7, 0, 1)[..., None]
    missed = _flatness(heights_m)[..., None] * along * rng.random((windows, 1, 1), np.float32) ** 2
    skeletons[..., DEPTH] += 0.1 * tilt * (skeletons[..., Y] - hips) / scale
    skeletons[..., DEPTH] *= 1 - 0.6 * missed
    skeletons[..., X] += 0.15 * aside_m * scale
    skeletons[..., Y] += 0.06 * nearer_m * scale
    skeletons[..., SCALE] *= np.exp(0.06 * growth - 0.45 * missed)


def loosen(skeletons: Skeleton, heights_m: Floats, lying: Mask, rng: np.random.Generator) -> Mask:
    """Puts a small figure, in any pose and mostly upright, where the trunk is. Says when."""
    windows, steps = lying.shape
    lies = np.asarray(lying.any(1))
    lost = np.flatnonzero(rng.random(windows) < np.where(lies, LOST_LYING, LOST_OTHERWISE))
    start, end = rng.uniform([-1, 0.6], [0.7, 2.5], (len(lost), 2)).T[..., None] * steps
    time = np.arange(steps)
    weights = np.clip(np.minimum(time - start, end - time) / 2, 0, 1)
    weights = weights * np.where(lies[lost, None], _flatness(heights_m[lost]), time > 0)

    true, figures = skeletons[lost], skeletons[rng.integers(windows, size=len(lost))]
    shapes = (figures[..., X] + 1j * figures[..., Y]) / figures[..., SCALE]
    shapes -= shapes.mean(-1, keepdims=True)
    each = len(lost), 1, 1
    shapes *= np.exp(1j * rng.normal(0, rng.choice([0.25, 0.25, 2], each)))
    figures[..., SCALE] = true[..., SCALE] * rng.uniform(0.35, 0.85, each)
    trunks = (true[..., SHOULDERS, :2] + true[..., HIPS, :2]).mean(-2, keepdims=True) / 2
    trunks += rng.normal([0, -0.04], [0.15, 0.07], (*each, 2)) * true[..., :1, SCALE, None]
    figures[..., :2] = trunks + np.stack([shapes.real, shapes.imag], -1) * figures[..., SCALE, None]
    figures[..., VISIBILITY] = rng.random((*each[:2], JOINTS)) > _UNSEEN * rng.random(each)
    skeletons[lost] = true + weights[..., None, None] * (figures - true)
    is_loose = np.zeros((windows, steps), bool)
    is_loose[lost] = weights > 0.3
    return is_loose


def _flatness(heights_m: Floats) -> Floats:
    return np.clip((0.65 - heights_m) / 0.25, 0, 1)
