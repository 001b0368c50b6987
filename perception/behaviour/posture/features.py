"""What the pose network reads. Nothing in it depends on place, size or frame rate.

The angles between limbs do not depend on the direction of view either. The limbs' own directions
do, and stay because they alone show which way is down; training shows them from every side.

Once a person has stood in view, their last stance is a plumb line and a ruler. Against it a seat
and a squat differ whatever the camera's tilt, and landmarks that have come loose from a fallen
body still show that it is near the floor.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from perception.behaviour.posture.skeleton import (
    DEPTH,
    JOINTS,
    SCALE,
    VISIBILITY,
    VISIBLE,
    Floats,
    Skeleton,
    X,
    Y,
)
from taktsight_common.kernels import kernel

STEP_S = 0.09
"""The least time between two steps of the network, so that it runs at 10 Hz or a little under."""
FORGET_S = 1.0
"""After a longer gap, motion is measured afresh. The stance is kept."""
STRAIGHT = 0.93
"""Shoulders to ankles, over the length of the trunk and leg between them, in somebody standing."""
STRAYED_M, RISEN_M = 2.0, 0.18
"""Whoever is this far beside or above their stance has left the floor that it measured."""

# From which joints, to which, and the usual length in metres.
LIMBS = {
    "trunk": ((7, 8), (1, 2), 0.50),
    "left thigh": ((7,), (9,), 0.41),
    "right thigh": ((8,), (10,), 0.41),
    "left shin": ((9,), (11,), 0.40),
    "right shin": ((10,), (12,), 0.40),
    "left upper arm": ((1,), (3,), 0.26),
    "right upper arm": ((2,), (4,), 0.26),
    "left forearm": ((3,), (5,), 0.24),
    "right forearm": ((4,), (6,), 0.24),
    "neck": ((1, 2), (0,), 0.18),
    "shoulders": ((2,), (1,), 0.33),
    "hips": ((8,), (7,), 0.21),
}
LIMB_VECTORS = np.zeros((len(LIMBS), JOINTS), np.float32)
"""Takes joints in metres to limbs of length about one."""
for _limb, (_starts, _ends, _length_m) in enumerate(LIMBS.values()):
    LIMB_VECTORS[_limb, _starts] = -1 / len(_starts) / _length_m
    LIMB_VECTORS[_limb, _ends] = 1 / len(_ends) / _length_m

_TIPS = np.array([(start[0], start[-1], end[0], end[-1]) for start, end, _ in LIMBS.values()])
_LENGTHS_M = np.array([length_m for _, _, length_m in LIMBS.values()])
_LIMBS, _ANGLED = len(LIMBS), 7
_TRUNK, _THIGH, _SHIN = 0, 1, 3
_SHOULDER, _HIP, _ANKLE = 1, 7, 11
"""The left one. The right one follows it."""
# A stance is the body's axis in 3D, then these, in pixels. A scale of 0 means that there is none.
_COLUMN, _SHOULDER_ROW, _HIP_ROW, _FOOT_ROW, _PX_PER_M = range(3, 8)

POSTURE_FEATURES = 4 * _LIMBS + _ANGLED * (_ANGLED - 1) // 2
"""The leading features, which need only one frame."""
HAS_STANCE = POSTURE_FEATURES + 2 * (1 + JOINTS) + 6
"""The feature that is 1 once a stance is known. Those measured against the stance follow it."""
FEATURES = HAS_STANCE + 12 + _LIMBS


class PoseHistory(NamedTuple):
    """What earlier frames have shown, with one row for each person."""

    before: Skeleton
    trail: Floats
    """The trunk's column, row and scale, averaged over about a second."""
    stance: Floats

    @classmethod
    def blank(cls, people: int) -> Self:
        shapes = (JOINTS, 5), (3,), (_PX_PER_M + 1,)
        return cls(*(np.zeros((people, *shape), np.float32) for shape in shapes))


def features_of(
    skeletons: Skeleton, elapsed_s: Floats, history: PoseHistory | None = None
) -> Floats:
    """People x time x FEATURES, from people x time of both arrays. Brings `history` up to date."""
    features = np.zeros((*elapsed_s.shape, FEATURES), np.float32)
    skeletons = np.ascontiguousarray(skeletons, np.float32)
    _measure(skeletons, elapsed_s, *(history or PoseHistory.blank(len(skeletons))), features)
    return features


_kernel = kernel(allocates=True, fastmath=True)


@_kernel
def _middle(now: Skeleton, left: int, part: int) -> float:
    return float(now[left, part] + now[left + 1, part]) / 2


@_kernel
def _dot(a: Floats, b: Floats) -> float:
    return float(a[0] * b[0] + a[1] * b[1] + a[2] * b[2])


@_kernel
def _squashed(value: float) -> float:
    """Keeps small values apart, and a slip of the landmarks within bounds."""
    return 2 * value / math.sqrt(1 + abs(value))


@_kernel
def _posture(now: Skeleton, limbs: Floats, out: Floats) -> None:
    """Each limb's vector, whether it is visible, and the cosines between the first seven."""
    for limb in range(_LIMBS):
        a, b, c, d = _TIPS[limb, 0], _TIPS[limb, 1], _TIPS[limb, 2], _TIPS[limb, 3]
        shows = out[3 * _LIMBS + limb] = now[c, VISIBILITY] > VISIBLE
        for axis in range(3):
            span = (now[c, axis] + now[d, axis] - now[a, axis] - now[b, axis]) / 2
            span_m = span if axis == DEPTH else span / now[0, SCALE]
            limbs[limb, axis] = out[3 * limb + axis] = shows * span_m / _LENGTHS_M[limb]
    at = 4 * _LIMBS
    for first in range(_ANGLED):
        for second in range(first + 1, _ANGLED):
            one, other = limbs[first], limbs[second]
            out[at] = _dot(one, other) / math.sqrt(_dot(one, one) * _dot(other, other) + 1e-6)
            at += 1


@_kernel
def _motion(now: Skeleton, before: Skeleton, trail: Floats, elapsed_s: float, out: Floats) -> None:
    """Speeds of the hips and of each joint against them; and the trunk's lead on its trail."""
    is_fresh = elapsed_s > FORGET_S or before[0, SCALE] == 0
    if is_fresh:
        before, elapsed_s = now, STEP_S
    scale, follows = now[0, SCALE], 1.0 if is_fresh else 1 - math.exp(-elapsed_s / 0.8)
    rest = out[2 * (1 + JOINTS) :]
    for axis in (X, Y):
        hips_px = _middle(now, _HIP, axis) - _middle(before, _HIP, axis)
        out[axis] = _squashed(hips_px / (scale * elapsed_s))
        for joint in range(JOINTS):
            if min(now[joint, VISIBILITY], before[joint, VISIBILITY]) > VISIBLE:
                moved_px = now[joint, axis] - before[joint, axis] - hips_px
                out[2 + 2 * joint + axis] = _squashed(moved_px / (scale * elapsed_s))
        trunk_px = (_middle(now, _HIP, axis) + _middle(now, _SHOULDER, axis)) / 2
        trail[axis] += follows * (trunk_px - trail[axis])
        rest[axis] = _squashed(3 * (trunk_px - trail[axis]) / scale)
    trail[2] += follows * (scale - trail[2])
    rest[2] = math.hypot(rest[X], rest[Y])
    rest[3] = _squashed(3 * math.log(scale / trail[2]))
    rest[4] = _squashed(math.log(scale / before[0, SCALE]) / elapsed_s)
    rest[5] = 2 * elapsed_s


@_kernel
def _stands(limbs: Floats, axis: Floats) -> bool:
    """Whether the legs that show are straight, and the body as upright as a camera can see it.

    Leaves the direction from the ankles to the shoulders in `axis`.
    """
    axis[:], chain_m = 0, 0.0
    for side in range(2):
        if _dot(limbs[_SHIN + side], limbs[_SHIN + side]) > 0:
            for limb in (_TRUNK, _THIGH + side, _SHIN + side):
                chain_m += _LENGTHS_M[limb] * math.sqrt(_dot(limbs[limb], limbs[limb]))
                for part in range(3):
                    axis[part] += _LENGTHS_M[limb] * limbs[limb, part] * (-1 if limb else 1)
    reach_m = math.sqrt(_dot(axis, axis)) + 1e-6
    for part in range(3):
        axis[part] /= reach_m
    is_upright = -axis[Y] > max(0.4, 2 * abs(axis[X])) and axis[DEPTH] < 0.35
    return bool(is_upright and reach_m > STRAIGHT * chain_m)


@_kernel
def _foot_row(now: Skeleton) -> float:
    left, right = now[_ANKLE, VISIBILITY] > VISIBLE, now[_ANKLE + 1, VISIBILITY] > VISIBLE
    return float(left * now[_ANKLE, Y] + right * now[_ANKLE + 1, Y]) / max(left + right, 1)


@_kernel
def _take_stance(now: Skeleton, axis: Floats, elapsed_s: float, stance: Floats) -> None:
    """Records the upright stance, but not of a body that topples or has shrunk to the floor."""
    is_first, shoulder_row = stance[_PX_PER_M] == 0, _middle(now, _SHOULDER, Y)
    has_sunk = shoulder_row - stance[_SHOULDER_ROW] > 0.4 * stance[_PX_PER_M]
    if not is_first and has_sunk and now[0, SCALE] < 0.85 * stance[_PX_PER_M]:
        return
    is_plumb = is_first or _dot(axis, stance) > 0.92 * math.sqrt(_dot(stance, stance))
    turns = 1.0 if is_first else 1 - math.exp(-elapsed_s / 0.8)
    for part in range(3):
        stance[part] += turns * (axis[part] - stance[part])
    if is_plumb:
        moves = 1.0 if is_first else 1 - math.exp(-elapsed_s / 0.15)
        hips = _middle(now, _HIP, X), _middle(now, _HIP, Y)
        place = hips[X], shoulder_row, hips[Y], _foot_row(now), _middle(now, _HIP, SCALE)
        for part in range(len(place)):
            stance[_COLUMN + part] += moves * (place[part] - stance[_COLUMN + part])


@_kernel
def _against_stance(now: Skeleton, limbs: Floats, stance: Floats, out: Floats) -> None:
    """Which way is up, how far the body has sunk and shrunk, and how far each limb points up."""
    px_per_m, shoulder_row = stance[_PX_PER_M], _middle(now, _SHOULDER, Y)
    out[0], out[1], out[2], out[3] = 1, stance[X], stance[Y], stance[DEPTH]
    out[4] = _squashed((shoulder_row - stance[_SHOULDER_ROW]) / px_per_m)
    out[5] = _squashed((_middle(now, _HIP, Y) - stance[_HIP_ROW]) / px_per_m)
    if max(now[_ANKLE, VISIBILITY], now[_ANKLE + 1, VISIBILITY]) > VISIBLE:
        out[6] = _squashed((_foot_row(now) - stance[_FOOT_ROW]) / px_per_m)
    out[7] = _squashed((stance[_FOOT_ROW] - shoulder_row) / px_per_m)
    out[8] = abs(_middle(now, _HIP, X) - stance[_COLUMN]) / px_per_m
    out[9] = _squashed(2 * math.log(now[0, SCALE] / px_per_m))
    height_px = max(stance[_FOOT_ROW] - stance[_SHOULDER_ROW], 0.3 * px_per_m)
    out[10] = _squashed(2 * (stance[_FOOT_ROW] - shoulder_row) / height_px - 0.8)
    out[11] = _squashed(2 * (stance[_FOOT_ROW] - _middle(now, _HIP, Y)) / height_px - 0.5)
    for limb in range(_LIMBS):
        out[12 + limb] = _dot(limbs[limb], stance)


@_kernel
def _measure(
    skeletons: Skeleton,
    elapsed_s: Floats,
    befores: Skeleton,
    trails: Floats,
    stances: Floats,
    features: Floats,
) -> None:
    limbs, axis = np.empty((_LIMBS, 3), np.float32), np.empty(3, np.float32)
    for person in range(len(skeletons)):
        before, stance = befores[person], stances[person]
        for step in range(skeletons.shape[1]):
            now, out = skeletons[person, step], features[person, step]
            gap_s = float(elapsed_s[person, step])
            _posture(now, limbs, out)
            _motion(now, before, trails[person], gap_s, out[POSTURE_FEATURES:])
            if abs(_middle(now, _HIP, X) - stance[_COLUMN]) > STRAYED_M * stance[_PX_PER_M]:
                stance[:] = 0
            if _stands(limbs, axis):
                _take_stance(now, axis, gap_s, stance)
            if stance[_SHOULDER_ROW] - _middle(now, _SHOULDER, Y) > RISEN_M * stance[_PX_PER_M]:
                stance[:] = 0
            if stance[_PX_PER_M] > 0:
                _against_stance(now, limbs, stance, out[HAS_STANCE:])
            for joint in range(JOINTS):
                for part in range(5):
                    before[joint, part] = now[joint, part]
