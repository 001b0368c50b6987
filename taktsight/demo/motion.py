"""How the drawn workers move: skeletons in metres, x to the right, y up, z towards the camera."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.interpolate import PchipInterpolator
from scipy.spatial.transform import Rotation

Vector: TypeAlias = NDArray[np.float64]

SIDES = {"right": -1.0, "left": 1.0}
"""A worker who faces the camera has their right hand on the picture's left."""

PICKED, HANDED_OVER, LAID_DOWN = 0.2, 0.36, 0.8
"""The phases of a cycle at which the piece changes its place."""

_CYCLE = np.array(
    [  # phase, right wrist, left wrist, lean to the picture's right
        (0.00, -0.26, 0.92, 0.12, 0.26, 0.92, 0.12, 0.00),
        (PICKED, -0.68, 1.12, 0.08, 0.27, 0.94, 0.10, -0.13),
        (HANDED_OVER, -0.14, 1.10, 0.28, 0.14, 1.08, 0.28, 0.00),
        (0.50, -0.42, 1.62, 0.18, 0.12, 1.12, 0.28, 0.03),
        (0.62, -0.14, 1.14, 0.28, 0.14, 1.10, 0.28, 0.00),
        (LAID_DOWN, -0.27, 0.94, 0.10, 0.68, 1.12, 0.08, 0.13),
        (1.00, -0.26, 0.92, 0.12, 0.26, 0.92, 0.12, 0.00),
    ]
)
_cycle_at = PchipInterpolator(_CYCLE[:, 0], _CYCLE[:, 1:])


@dataclass(frozen=True)
class Skeleton:
    """A drawn worker's joints in one frame."""

    joints: dict[str, Vector]
    facing: float = 0.0
    """Radians from looking at the camera, towards the picture's right."""

    def turned(self, facing: float, roll: float = 0.0, lift_m: float = 0.0) -> "Skeleton":
        """Turned on the spot, and then tipped over the feet towards the picture's left."""
        matrix = Rotation.from_euler("yz", [facing, roll]).as_matrix()
        lift = np.array([0, lift_m, 0])
        return Skeleton({name: matrix @ p + lift for name, p in self.joints.items()}, facing)


def assembling(phase: float) -> Skeleton:
    """Takes a part from the bin, strikes a pin home, and lays the piece on the tray."""
    pose = _cycle_at(phase % 1)
    return _body({"right": pose[:3], "left": pose[3:6]}, _planted(), lean=pose[6])


def walking(strides: float, vigour: float, facing: float) -> Skeleton:
    """A `vigour` of 0 is standing still."""
    wrists, ankles = {}, {}
    for side, sign in SIDES.items():
        angle = 2 * np.pi * strides
        swing, lift = sign * np.sin(angle) * vigour, max(0, sign * np.cos(angle)) * vigour
        wrists[side] = np.array([sign * 0.28, 0.9 + 0.03 * abs(swing), 0.05 - 0.17 * swing])
        ankles[side] = np.array([sign * 0.12, 0.08 + 0.1 * lift, 0.24 * swing])
    return _body(wrists, ankles, hip_height_m=0.94 - 0.015 * vigour).turned(facing)


def falling(share: float) -> Skeleton:
    """Slips, throws up the arms and lands on one side; lies there from a `share` of 1."""
    share = min(share, 1.0)
    flail = np.sin(np.pi * share)
    wrists = {
        "right": np.array([-0.28 - 0.25 * flail, 0.9 + 0.3 * flail + 0.1 * share, 0.25 * share]),
        "left": np.array([0.28 + 0.3 * flail, 0.9 + 0.5 * flail + 0.04 * share, 0.1]),
    }
    ankles = _planted()
    ankles["left"] += (0.15 * flail - 0.04 * share, 0.1 * flail + 0.05 * share, 0)
    body = _body(wrists, ankles, hip_height_m=0.94 - 0.15 * flail - 0.01 * share)
    return body.turned(0, roll=np.radians(89) * share**2, lift_m=0.2 * share**2)


def _planted() -> dict[str, Vector]:
    return {side: np.array([sign * 0.14, 0.08, 0]) for side, sign in SIDES.items()}


def _body(
    wrists: dict[str, Vector],
    ankles: dict[str, Vector],
    lean: float = 0.0,
    hip_height_m: float = 0.94,
) -> Skeleton:
    pelvis = np.array([0.2 * lean, hip_height_m, 0])
    up, across = np.array([[np.sin(lean), np.cos(lean), 0], [np.cos(lean), -np.sin(lean), 0]])
    joints = {"pelvis": pelvis, "neck": pelvis + 0.54 * up, "head": pelvis + 0.7 * up}
    for side, sign in SIDES.items():
        shoulder, wrist = pelvis + 0.47 * up + sign * 0.2 * across, wrists[side]
        hip, ankle = pelvis + np.array([sign * 0.092, -0.02, 0]), ankles[side]
        elbow = _hinge(shoulder, wrist, 0.28, (sign * 0.6, -0.6, -0.4))
        limbs = {
            "shoulder": shoulder,
            "elbow": elbow,
            "wrist": wrist,
            "hand": wrist + 0.26 * (wrist - elbow),
            "hip": hip,
            "knee": _hinge(hip, ankle, 0.422, (sign * 0.15, 0, 1)),
            "ankle": ankle,
            "toe": ankle + np.array([sign * 0.05, -0.03, 0.15]),
        }
        joints |= {f"{side}_{name}": point for name, point in limbs.items()}
    return Skeleton(joints)


def _hinge(root: Vector, tip: Vector, bone_m: float, towards: ArrayLike) -> Vector:
    """The elbow or knee between two bones of equal length."""
    span = tip - root
    outward = np.cross(np.cross(span, np.asarray(towards)), span)
    bulge_m = np.sqrt(max(0.0, bone_m**2 - float(span @ span) / 4))
    return np.asarray(root + span / 2 + outward / np.linalg.norm(outward) * bulge_m)
