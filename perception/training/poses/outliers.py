"""Frames whose joint angles lie far from the others with their label: wrong labels or landmarks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from perception.behaviour.posture.features import LIMB_VECTORS
from perception.behaviour.posture.skeleton import DEPTH, SCALE, Floats, Skeleton
from perception.training.poses.mocap_labels import UNLABELLED
from perception.training.poses.sampling import Clip
from taktsight_common.rules import POSES

ANGLES = ("trunk from upright", "bend at the hips", "bend at the knees")
FENCE = 3.0
"""Tukey's far fence, in interquartile ranges."""
LEAST_SPREAD_DEG = 15.0
"""Somebody who holds very still must not make every other way to sit an outlier."""


@dataclass(frozen=True, slots=True)
class Outlier:
    """A stretch of a recording whose joint angles do not suit its label."""

    origin: str
    start_s: float
    end_s: float
    pose: str
    frames: int


def angles_deg(skeletons: Skeleton) -> Floats:
    """Frames x ANGLES."""
    metres = skeletons[..., :3] / skeletons[..., SCALE, None]
    metres[..., DEPTH] = skeletons[..., DEPTH]
    limbs = LIMB_VECTORS[:5] @ metres
    limbs /= np.linalg.norm(limbs, axis=-1, keepdims=True) + 1e-9
    trunk, thighs, shins = limbs[:, :1], limbs[:, 1:3], limbs[:, 3:5]
    cosines = [-trunk[..., 1], -(trunk * thighs).sum(-1), (thighs * shins).sum(-1)]
    return np.column_stack([np.degrees(np.arccos(it.clip(-1, 1))).mean(1) for it in cosines])


def angles_by_pose(clips: Sequence[Clip]) -> dict[str, Floats]:
    angles = np.concatenate([angles_deg(clip.frames) for clip in clips])
    labels = np.concatenate([clip.labels for clip in clips])
    return {pose: angles[labels == i] for i, pose in enumerate(POSES) if (labels == i).any()}


def without_outliers(clips: Sequence[Clip]) -> tuple[list[Clip], list[Outlier]]:
    """The clips with their outliers unlabelled, and where those are."""
    fences = np.full((len(POSES) + 1, 2, len(ANGLES)), [[-np.inf], [np.inf]])
    for pose, angles in angles_by_pose(clips).items():
        low, high = np.percentile(angles, [25, 75], axis=0)
        reach = FENCE * np.maximum(high - low, LEAST_SPREAD_DEG)
        fences[POSES.index(pose)] = low - reach, high + reach
    cleaned, outliers = [], []
    for clip in clips:
        angles, fence = angles_deg(clip.frames), fences[clip.labels]
        outside = ((angles < fence[:, 0]) | (angles > fence[:, 1])).any(axis=1)
        cleaned.append(replace(clip, labels=np.where(outside, UNLABELLED, clip.labels)))
        edges = np.flatnonzero(np.diff(outside, prepend=False, append=False))
        outliers += [
            Outlier(clip.origin, clip.t[a], clip.t[b - 1], POSES[clip.labels[a]], int(b - a))
            for a, b in edges.reshape(-1, 2)
        ]
    return cleaned, outliers
