"""BlazePose's 33 points, cut down to the 13 joints that motion capture has too."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float32]

Skeleton: TypeAlias = Floats
"""13 joints x (X, Y, DEPTH, VISIBILITY, SCALE), after any leading axes such as time."""

HEAD = 0
SHOULDERS, ELBOWS, WRISTS, HIPS, KNEES, ANKLES = (slice(i, i + 2) for i in range(1, 13, 2))
"""Left, then right."""
JOINTS = 13

X, Y = 0, 1
"""In pixels."""
DEPTH = 2
"""In metres behind the hips."""
VISIBILITY = 3
SCALE = 4
"""Pixels a metre at the person's distance, the same for every joint."""

VISIBLE = 0.25
"""Below this visibility a point is a guess. A limb behind its twin scores above it."""

LANDMARKS_OF_JOINT = [[7, 8], *([point] for point in (*range(11, 17), *range(23, 29)))]
_PICK = np.zeros((JOINTS, 33), np.float32)
for _joint, _points in enumerate(LANDMARKS_OF_JOINT):
    _PICK[_joint, _points] = 1 / len(_points)
_CENTRED = _PICK - _PICK.mean(axis=0)


def skeleton_of(landmarks: Floats, world: Floats) -> Skeleton:
    """The 13 joints, with a scale: their spread in pixels over their spread in metres."""
    pixels, metres = _CENTRED @ landmarks[..., :2], _CENTRED @ world[..., :2]
    squared_scale = (pixels * pixels).sum((-2, -1)) / ((metres * metres).sum((-2, -1)) + 1e-6)
    skeleton = np.empty((*landmarks.shape[:-2], JOINTS, 5), np.float32)
    skeleton[..., :SCALE] = _PICK @ landmarks
    skeleton[..., DEPTH] = world[..., 2] @ _PICK.T
    skeleton[..., SCALE] = np.sqrt(squared_scale + 1e-6)[..., None]
    return skeleton
