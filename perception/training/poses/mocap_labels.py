"""Labels each frame of a take from the take's name and its 3D geometry: model-labelled.

The thresholds of two poses leave a gap, and a frame in the gap gets no label: nobody could say
whether a person half way down to a chair is standing or sitting.
"""

import re
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_closing, binary_opening, uniform_filter1d

from perception.behaviour.posture.skeleton import ANKLES, HIPS, KNEES, SHOULDERS, WRISTS, Floats
from perception.training.poses.mocap import RATE_HZ, Take
from taktsight_common.rules import POSES

Labels: TypeAlias = NDArray[np.int64]
"""Indices into POSES."""
UNLABELLED = -1
EVERYDAY = -2
"""Any of the first EVERYDAY_POSES: that is, not crawling, climbing or lying."""
EVERYDAY_POSES = POSES.index("crawling")


def label_frames(take: Take) -> Labels:
    unusual = re.search("climb|crawl|lie", take.description, re.IGNORECASE)
    labels = np.full(len(take.joints), UNLABELLED if unusual else EVERYDAY)
    for pose, holds in _conditions(take).items():
        labels[binary_opening(holds, np.ones(RATE_HZ // 5))] = POSES.index(pose)
    return labels


def _conditions(take: Take) -> dict[str, NDArray[np.bool_]]:
    def named(words: str) -> bool:
        return re.search(words, take.description, re.IGNORECASE) is not None

    joints = take.joints
    hips, shoulders = joints[:, HIPS].mean(1), joints[:, SHOULDERS].mean(1)
    thighs, shins = joints[:, HIPS] - joints[:, KNEES], joints[:, KNEES] - joints[:, ANKLES]
    leg_m = np.median(np.linalg.norm(thighs, axis=-1) + np.linalg.norm(shins, axis=-1))
    lower_foot_m = joints[:, ANKLES, 1].min(1)
    hip_height = (hips[:, 1] - lower_foot_m) / leg_m
    trunk_deg, thigh_deg = _from_vertical_deg(shoulders - hips), _from_vertical_deg(thighs).min(1)
    velocity = _velocity(hips)
    pace, rise = np.hypot(velocity[:, 0], velocity[:, 2]), np.abs(velocity[:, 1])
    foot_pace = np.linalg.norm(_velocity(joints[:, ANKLES]), axis=-1).max(1)

    upright = (trunk_deg < 25) & (hip_height > 0.85)
    flat = (trunk_deg > 65) & (hip_height < 0.35)
    aloft = named("climb") & (lower_foot_m > np.percentile(lower_foot_m, 2) + 0.15)
    gripping = joints[:, WRISTS, 1].max(1) > hips[:, 1] + 0.3
    stepping = uniform_filter1d(np.ptp(joints[:, ANKLES, 1], axis=1), RATE_HZ) > 0.1
    scaling = binary_closing(aloft & gripping & stepping & (rise > 0.15), np.ones(RATE_HZ))
    still = (pace < 0.15) & (rise < 0.15)
    return {
        "standing": upright & still & (foot_pace < 0.25) & ~aloft,
        "walking": upright & (np.minimum(pace, foot_pace) > 0.45) & ~aloft
        & (not named("hop|leap|kick|throw|elbow")),
        "bending": (trunk_deg > 50) & (hip_height > 0.75) & ~aloft & (not named("lie|crawl")),
        "sitting": named("sit|stand up") & (thigh_deg > 55) & (trunk_deg < 40) & still,
        "squatting": named("squat|crouch|box|deposit") & (hip_height < 0.6) & (trunk_deg < 65)
        & (thigh_deg > 55) & (not named("lie")),
        "crawling": named("crawl") & (trunk_deg > 55) & (hip_height < 0.55)
        & (uniform_filter1d(pace, RATE_HZ) > 0.08),
        "climbing": scaling & (trunk_deg < 50),
        "lying": named("lie") & flat & (shoulders[:, 1] - lower_foot_m < 0.3) & still,
    }  # fmt: skip


def _from_vertical_deg(vectors: Floats) -> Floats:
    degrees: Floats = np.degrees(np.arccos(vectors[..., 1] / np.linalg.norm(vectors, axis=-1)))
    return degrees


def _velocity(points: Floats) -> Floats:
    """In metres a second, over half a second."""
    steps = np.gradient(points, axis=0) * RATE_HZ
    smooth: Floats = uniform_filter1d(steps, RATE_HZ // 2, axis=0, mode="nearest")
    return smooth
