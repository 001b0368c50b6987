"""A jointed figure that acts out the poses which the motion capture lacks or has only once.

Among them are crawling on hands and knees, sitting on the floor, kneeling, ladders, and lying on
the side or with the knees up. It faces +z, with y up and its left at +x.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from perception.behaviour.posture.features import LIMB_VECTORS
from perception.behaviour.posture.skeleton import ANKLES, HIPS, JOINTS, Floats
from perception.training.poses.mocap import RATE_HZ
from perception.training.poses.mocap_labels import EVERYDAY, EVERYDAY_POSES, UNLABELLED, Labels
from taktsight_common.rules import POSES

Stance: TypeAlias = dict[str, tuple[float, float]]
"""The range of each control that differs from standing at ease."""

_HIP_CENTRE = np.zeros((1, JOINTS), np.float32)
_HIP_CENTRE[0, HIPS] = 0.5
JOINTS_OF_LIMBS = np.linalg.inv(np.vstack([LIMB_VECTORS, _HIP_CENTRE]))[:, :-1]
"""Takes limbs of length one to joints in metres around the hips."""

# Angles are degrees forward: the trunk's from straight up, each limb's from straight down.
# `stride` swings the thighs in turn, `tuck` folds the leading knee, `uneven` sets one leg apart.
_AT_EASE: Stance = {
    "trunk": (-8, 22), "thigh": (-5, 12), "shin": (-10, 3), "splay": (0, 12), "uneven": (-10, 10),
    "arm": (-15, 70), "elbow": (0, 120), "arm splay": (5, 35), "roll": (-5, 5),
    "stride": (0, 0), "tuck": (0, 0), "arm swing": (0, 0), "steps_hz": (0.7, 1.1),
    "pace": (0, 0), "rise": (0, 0),
}  # fmt: skip
_WALK: Stance = {"thigh": (3, 10), "uneven": (0, 0), "splay": (0, 4), "tuck": (20, 50)}
_FLAT: Stance = {"arm": (-180, 180), "arm splay": (5, 90), "splay": (0, 20), "roll": (-30, 30)}
_BACK: Stance = _FLAT | {"trunk": (-95, -75), "arm": (80, 110), "uneven": (-5, 5)}
_LADDER: Stance = {
    "trunk": (0, 25), "thigh": (35, 55), "shin": (-30, -10), "stride": (20, 40), "tuck": (5, 30),
    "arm": (70, 130), "elbow": (20, 80), "arm swing": (10, 35), "steps_hz": (0.35, 0.8),
}  # fmt: skip
_BELLY: Stance = {
    "trunk": (72, 88), "thigh": (-85, -55), "shin": (-105, -85), "stride": (5, 20),
    "splay": (10, 40), "arm": (10, 70), "elbow": (30, 80), "arm swing": (10, 30),
    "steps_hz": (0.2, 0.7),
}  # fmt: skip
STANCES: dict[str, list[Stance]] = {
    "standing": [{}, {"arm": (-10, 20), "elbow": (0, 30)}, {"arm": (40, 170), "elbow": (0, 90)}],
    "walking": [
        _WALK | {"stride": (14, 28), "pace": (0.7, 1.6), "arm": (-5, 15), "arm swing": (0, 25)},
        _WALK | {"stride": (10, 20), "pace": (0.4, 0.9), "steps_hz": (0.6, 0.9)},
    ],
    "bending": [
        {"trunk": (48, 85), "thigh": (0, 25), "shin": (-10, 10), "arm": (-20, 80)},
        {"trunk": (70, 125), "thigh": (10, 45), "shin": (-15, 10), "arm": (-20, 40),
         "elbow": (0, 40)},
    ],
    "sitting": [
        {"trunk": (-20, 25), "thigh": (70, 95), "shin": (-25, 25), "splay": (0, 25)},
        {"trunk": (-10, 50), "thigh": (72, 95), "shin": (-12, 40), "splay": (0, 25)},
        {"trunk": (-10, 15), "thigh": (55, 80), "shin": (-30, 10), "arm": (0, 40),
         "elbow": (20, 90)},
        {"trunk": (-35, 25), "thigh": (88, 100), "shin": (75, 90), "uneven": (-4, 4)},
        {"trunk": (-25, 15), "thigh": (115, 145), "shin": (25, 55), "splay": (0, 30)},
        {"trunk": (-5, 30), "thigh": (90, 110), "shin": (-100, -75), "splay": (35, 55)},
    ],
    "squatting": [
        {"trunk": (20, 60), "thigh": (72, 100), "shin": (-48, -25), "splay": (0, 30)},
        {"trunk": (10, 55), "thigh": (90, 125), "shin": (-55, -28), "splay": (5, 35)},
        {"trunk": (15, 50), "thigh": (68, 100), "shin": (-42, -24), "splay": (0, 25),
         "arm": (60, 110), "elbow": (0, 40), "arm splay": (0, 20)},
        {"trunk": (0, 45), "thigh": (55, 90), "shin": (-90, -50), "uneven": (-25, 25)},
    ],
    "crawling": [
        {"trunk": (70, 95), "thigh": (0, 30), "shin": (-100, -85), "stride": (12, 25),
         "arm": (-5, 25), "elbow": (0, 25), "arm splay": (0, 15), "arm swing": (10, 25),
         "pace": (0.15, 0.6), "steps_hz": (0.4, 0.9)},
        _BELLY | {"pace": (0.08, 0.4)},
        _BELLY | {"pace": (-0.3, -0.06)},
    ],
    "climbing": [_LADDER | {"rise": (0.15, 0.5)}, _LADDER | {"rise": (-0.45, -0.15)}],
    "lying": [
        _BACK | {"thigh": (88, 100), "shin": (78, 90), "roll": (-60, 60)},
        _BACK | {"thigh": (115, 150), "shin": (25, 60), "roll": (-60, 60)},
        _BACK | {"thigh": (110, 170), "shin": (50, 110), "stride": (0, 20), "arm swing": (0, 30),
                 "steps_hz": (0.2, 0.7), "roll": (-85, 85)},
        _FLAT | {"trunk": (83, 95), "thigh": (-92, -80), "shin": (-115, -88), "arm": (60, 100),
                 "elbow": (0, 30), "roll": (-60, 60)},
        {"trunk": (-10, 40), "thigh": (0, 85), "shin": (-70, 5), "roll": (78, 95),
         "splay": (-5, 5), "uneven": (-20, 20), "arm splay": (-15, 15)},
    ],
}  # fmt: skip

_AWKWARD: dict[str, list[Stance]] = {
    "sitting": [
        {"trunk": (-15, 25), "thigh": (55, 90), "shin": (-25, 15), "uneven": (-35, 35),
         "splay": (0, 35), "arm": (-20, 40), "elbow": (0, 70)},
        {"trunk": (-8, 25), "thigh": (75, 92), "shin": (-22, -3), "uneven": (-3, 3)},
        {"trunk": (-18, 15), "thigh": (58, 90), "shin": (-32, 20), "arm": (50, 160),
         "elbow": (0, 70), "arm splay": (5, 55)},
    ],
    "squatting": [{"trunk": (5, 50), "thigh": (70, 100), "shin": (-75, -45), "splay": (0, 25)}],
    "crawling": [_BELLY | {"trunk": (80, 96), "thigh": (-72, -45), "shin": (-120, -98),
                           "stride": (10, 35), "pace": (0.08, 0.35)}],
    "lying": [
        _BELLY | {"stride": (0, 0), "arm swing": (0, 0), "thigh": (-90, -70), "splay": (0, 25),
                  "shin": (-120, -90), "roll": (-40, 40)},
        _BACK | {"thigh": (120, 165), "shin": (15, 110), "splay": (0, 30), "uneven": (-20, 20),
                 "elbow": (0, 50), "arm splay": (20, 80)},
    ],
}  # fmt: skip
ALL_STANCES = {pose: usual + _AWKWARD.get(pose, []) for pose, usual in STANCES.items()}
"""With those that resemble another pose, such as a squat on the toes or a rest on the elbows."""


def act(
    poses: Sequence[str],
    rng: np.random.Generator,
    hold_s: float = 3.0,
    change_s: float = 1.0,
    stances: dict[str, list[Stance]] = STANCES,
) -> tuple[Floats, Labels]:
    """Holds each pose in turn. The frames between one pose and the next have no label."""
    hold, change = round(hold_s * RATE_HZ), round(change_s * RATE_HZ)
    keys = np.array([_draw(stances[pose][rng.integers(len(stances[pose]))], rng) for pose in poses])
    turn, phase = np.divmod(np.arange(len(poses) * (hold + change) - change), hold + change)
    blend = np.clip((phase - hold + 1) / change, 0, 1)[:, None]
    blend = blend * blend * (3 - 2 * blend)
    controls = keys[turn] * (1 - blend) + keys[np.minimum(turn + 1, len(poses) - 1)] * blend
    labels, following = np.array([POSES.index(it) for it in (*poses, poses[-1])])[[turn, turn + 1]]
    # Workers' hands are busy in any pose, but for those of somebody who lies or bears weight.
    busy = np.isin(labels, [POSES.index(pose) for pose in ("lying", "crawling")], invert=True)
    joints = _pose(dict(zip(_AT_EASE, controls.T, strict=True)), busy * rng.uniform(0, 30), rng)
    between = np.where(np.maximum(labels, following) < EVERYDAY_POSES, EVERYDAY, UNLABELLED)
    arrived = (blend[:, 0] > 0.95) | ((labels == following) & (labels == POSES.index("lying")))
    return joints, np.select([phase < hold, arrived], [labels, following], between)


def _draw(stance: Stance, rng: np.random.Generator) -> list[float]:
    return [rng.uniform(*limits) for limits in (_AT_EASE | stance).values()]


def _pose(controls: dict[str, Floats], fidget_deg: Floats, rng: np.random.Generator) -> Floats:
    c = {name: values[:, None] for name, values in controls.items()}
    frames, side = len(fidget_deg), np.array([1, -1], np.float32)
    cycle = 2 * np.pi * np.cumsum(c["steps_hz"], axis=0) / RATE_HZ + rng.uniform(0, 7)
    swing = np.sin(cycle) * side

    def wander(degrees: Floats | float) -> Floats:
        noise: Floats = gaussian_filter1d(rng.normal(size=(frames, 2)), 12, axis=0) * 6.5
        noise *= gaussian_filter1d(np.ones(frames) * degrees, 6)[:, None]
        return noise

    trunk = c["trunk"] + wander(2.0)[:, :1]
    leg = c["stride"] * swing + c["uneven"] * side
    shin = c["shin"] + leg * np.cos(np.radians(c["shin"]))
    shin -= c["tuck"] * np.maximum(np.cos(cycle) * side, 0)
    arm = c["arm"] - c["arm swing"] * swing + wander(fidget_deg + 2)
    elbow = np.clip(c["elbow"] + wander(fidget_deg + 2), 0, 145)
    across = np.broadcast_to([1.0, 0, 0], (frames, 2, 3))
    limbs = np.concatenate(
        [
            _pointing(180 - trunk, 0),
            _pointing(c["thigh"] + leg, c["splay"] * side),
            _pointing(shin, c["splay"] * side * np.cos(np.radians(c["thigh"] - c["shin"]))),
            _pointing(arm, c["arm splay"] * side),
            _pointing(arm + elbow, c["arm splay"] * side * np.cos(np.radians(elbow))),
            _pointing(180 - trunk - rng.uniform(0, 35), 0),
            across,
        ],
        axis=1,
    )
    roll = Rotation.from_euler("z", c["roll"], degrees=True).as_matrix()
    joints = JOINTS_OF_LIMBS @ limbs @ roll.swapaxes(1, 2)
    joints[..., [0, 2]] -= joints[:, ANKLES].mean(1, keepdims=True)[..., [0, 2]]
    joints[..., 1] += 0.08 - joints[:, [1, 2, 7, 8, 9, 10, 11, 12], 1].min(1, keepdims=True)
    joints[..., 1] += np.cumsum(c["rise"], axis=0) / RATE_HZ
    joints[..., 2] += np.cumsum(c["pace"], axis=0) / RATE_HZ
    return np.asarray(joints, np.float32)


def _pointing(forward_deg: ArrayLike, outward_deg: ArrayLike) -> Floats:
    forward, outward = np.broadcast_arrays(np.radians(forward_deg), np.radians(outward_deg))
    length = np.cos(outward)
    return np.stack([np.sin(outward), -np.cos(forward) * length, np.sin(forward) * length], -1)
