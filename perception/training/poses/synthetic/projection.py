"""Turns 3D motion into the skeletons that BlazePose would report from some camera.

Every array has windows on its first axis and time on its second.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from perception.behaviour.posture.features import LIMB_VECTORS, LIMBS
from perception.behaviour.posture.skeleton import (
    ANKLES,
    DEPTH,
    HIPS,
    JOINTS,
    KNEES,
    SCALE,
    SHOULDERS,
    VISIBILITY,
    Floats,
    Skeleton,
    X,
    Y,
)
from perception.training.poses.synthetic.mannequin import JOINTS_OF_LIMBS

Mask: TypeAlias = NDArray[np.bool_]

FOCAL_PX = 800.0
HELD_OUT_DEG = ((8, 12), (23, 27), (38, 42))
"""How far down the test cameras look. No training camera looks down by these angles."""
OTHER_SIDE = [0, 2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 12, 11]

# What goes out of sight together, and in what share of the windows.
_OCCLUSIONS = (
    ([11, 12], 0.10), ([9, 10, 11, 12], 0.08), ([0], 0.05), ([5, 6], 0.08), ([3, 4, 5, 6], 0.03),
    ([3, 5], 0.15), ([4, 6], 0.15), ([9, 11], 0.08), ([10, 12], 0.08),
)  # fmt: skip
# The trunk is found more surely than the ends of the limbs.
_UNSURENESS = np.array([1, 0.7, 0.7, 1.2, 1.2, 1.6, 1.6, 0.7, 0.7, 1.1, 1.1, 1.4, 1.4], np.float32)

# The length of each limb in BlazePose's landmarks of real people, against the usual one.
_BLAZEPOSE_BUILD = np.array([1.03, 0.9, 0.9, 0.94, 0.94, 1, 1, 0.95, 0.95, 1.05, 1, 1], np.float32)


def training_angles_deg(count: int, rng: np.random.Generator) -> Floats:
    """From a little below eye level to 55 degrees down, the steepest more rarely."""
    angles = rng.triangular(-14, 14, 64, 4 * count + 32).clip(-8, 55)
    for low, high in HELD_OUT_DEG:
        angles = angles[(angles < low) | (angles > high)]
    return angles[:count].astype(np.float32)


def test_angles_deg(count: int, rng: np.random.Generator) -> Floats:
    low, high = np.array(HELD_OUT_DEG)[np.arange(count) % len(HELD_OUT_DEG)].T
    return np.asarray(rng.uniform(low, high), np.float32)


def film(joints: Floats, down_deg: Floats, rng: np.random.Generator) -> Skeleton:
    """Each window gets a body of its own, and a camera on any side, 2 to 10 m away."""
    windows = len(joints)
    limbs = LIMB_VECTORS @ joints
    limbs /= np.sqrt(np.einsum("...i,...i", limbs, limbs) + 1e-9)[..., None]
    folded = 1 + np.einsum("...i,...i", limbs[:, :, :1], _middle(limbs, slice(1, 3)))
    limbs[:, :, :1] *= 1 - 0.2 * rng.random((windows, 1, 1, 1)) * folded[..., None]  # It slouches.
    limbs *= _BLAZEPOSE_BUILD[:, None] + 0.07 * _normal(rng, windows, 1, len(LIMBS), 1)
    hips = _middle(joints, HIPS)
    travel = hips - hips.mean(1, keepdims=True)
    body = JOINTS_OF_LIMBS.astype(np.float32) @ limbs + travel

    angles = np.column_stack([rng.uniform(0, 360, windows), down_deg, rng.normal(0, 4, windows)])
    view = Rotation.from_euler("yxz", angles, degrees=True).as_matrix() * [[1], [-1], [-1]]
    seen = (body.reshape(windows, -1, 3) @ view.swapaxes(1, 2).astype(np.float32)).reshape(
        body.shape
    )
    clearance_m = np.abs(travel).max((1, 2, 3), keepdims=True)[..., 0]
    distance_m = seen[..., 2] + clearance_m + _log_uniform(rng, 2, 10, windows, 1, 1)
    hips_m = distance_m[..., HIPS].mean(-1, keepdims=True)

    skeletons = np.ones((*joints.shape[:-1], 5), np.float32)
    skeletons[..., :2] = FOCAL_PX * seen[..., :2] / distance_m[..., None]
    skeletons[..., DEPTH] = distance_m - hips_m
    skeletons[..., SCALE] = FOCAL_PX / hips_m
    return skeletons


def misjudge(skeletons: Skeleton, rng: np.random.Generator, share: float = 1.0) -> Skeleton:
    """Adds a landmark model's errors: bias, drift, jitter, slips, and a poor sense of depth.

    BlazePose works on a crop turned upright. In it, it tilts the feet away from the camera, bends
    straight knees, and puts the hips too low under a long coat. It is less sure of a body that
    lies across or along the line of sight.
    """
    windows, steps = skeletons.shape[:2]
    scale = skeletons[..., :1, SCALE]
    from_hips_m = (skeletons[..., :2] - _middle(skeletons[..., :2], HIPS)) / scale[..., None]
    trunk_m = _middle(from_hips_m, SHOULDERS)
    prone = np.clip(1 + trunk_m[..., Y] / 0.3, 0, 1) * rng.random((windows, 1, 1), np.float32)

    jitter_m = _log_uniform(rng, 0.003, 0.025, windows, 1, 1, 1)
    slips = 1 + 4 * (rng.random((windows, steps, 1, 1), np.float32) < 0.02)
    error_m = _normal(rng, windows, steps, JOINTS, 3) * slips
    error_m += _drift(rng, windows, steps, JOINTS, 3)
    error_m = error_m * jitter_m + 0.02 * _normal(rng, windows, 1, JOINTS, 3)
    error_m *= share * _UNSURENESS[:, None] * (1 + prone[..., None])

    along_m = (from_hips_m @ trunk_m.swapaxes(-1, -2))[..., 0] / LIMBS["trunk"][2]
    tilt = share * (0.1 + 0.15 * _normal(rng, windows, 1, 1)) * (1 + prone)
    misscaling = 0.08 * _normal(rng, windows, 1, 1) - 0.1 * prone
    misscaling += 1.5 * jitter_m[..., 0] * _normal(rng, windows, steps, 1)
    noisy = skeletons.copy()
    noisy[..., :2] += error_m[..., :2] * scale[..., None]
    noisy[..., DEPTH] *= 1 + share * rng.uniform(-0.35, 0.15, (windows, 1, 1)).astype(np.float32)
    noisy[..., DEPTH] += 2.5 * error_m[..., 2] - tilt * along_m
    facing = (from_hips_m[..., 7:8, X] - from_hips_m[..., 8:9, X]) / LIMBS["hips"][2]
    noisy[..., KNEES, DEPTH] -= share * facing * (0.06 + 0.05 * _normal(rng, windows, 1, 1))
    lost_legs = rng.random((windows, 1, 1)) < 0.15
    for pair in (KNEES, ANKLES):
        noisy[..., pair, DEPTH] += share * 0.18 * lost_legs * _normal(rng, windows, 1, 1)
    hem = share * np.abs(0.12 * _normal(rng, windows, 1, 1, 1))
    noisy[..., HIPS, :2] -= hem * trunk_m * scale[..., None]
    noisy[..., SCALE] *= np.exp(share * misscaling)
    swapped = rng.random((windows, steps)) < 0.01
    noisy[swapped] = noisy[swapped][:, OTHER_SIDE]
    return noisy


def occlude(skeletons: Skeleton, rng: np.random.Generator) -> None:
    """Hides limbs for a whole window or a part of it, and single joints for single frames."""
    windows, steps = skeletons.shape[:2]
    hidden = rng.random((windows, steps, JOINTS), np.float32) < 0.01
    for joints, share in _OCCLUSIONS:
        start, end = np.sort(rng.uniform(-1.5, 2.5, (2, windows, 1)) * steps, axis=0)
        during = (start <= np.arange(steps)) & (np.arange(steps) < end)
        hidden[..., joints] |= (during & (rng.random((windows, 1)) < 2 * share))[..., None]
    skeletons[..., VISIBILITY] *= ~hidden


def mirror(skeletons: Skeleton, which: Mask) -> None:
    skeletons[which] = skeletons[which][:, :, OTHER_SIDE]
    skeletons[which, :, :, X] *= -1


def _middle(points: Floats, pair: slice) -> Floats:
    left, right = pair.start, pair.start + 1
    return (points[..., left:right, :] + points[..., right : right + 1, :]) / 2


def _normal(rng: np.random.Generator, *shape: int) -> Floats:
    return rng.standard_normal(shape, np.float32)


def _log_uniform(rng: np.random.Generator, low: float, high: float, *shape: int) -> Floats:
    return np.exp(rng.uniform(np.log(low), np.log(high), shape)).astype(np.float32)


def _drift(rng: np.random.Generator, windows: int, steps: int, *shape: int) -> Floats:
    """Noise of size one that changes its mind about once a second."""
    knots = np.arange(0, steps + 8, 8)
    weights = np.maximum(1 - np.abs(np.arange(steps)[:, None] - knots) / 8, 0).astype(np.float32)
    drift: Floats = weights @ _normal(rng, windows, len(knots), int(np.prod(shape)))
    return drift.reshape(windows, steps, *shape)
