"""Carries landmarks over small movements by optical flow, at a fraction of the network's cost."""

import cv2
import numpy as np

from perception.people.pose import HIPS, Crop, Pose
from perception.video.frame import Image

MAX_AGE_S = 0.25
MAX_STILL_AGE_S = 0.6
MAX_SHIFT = 0.016
"""Of the crop's side. A joint that has moved further against the body is left to the network."""
HURRIED_SHIFT = 0.04
"""The same while the camera cannot keep up. It saves a quarter of the network's runs."""
_STILL_SHIFT = 0.006
_MAX_ERROR = 20.0
"""Mean difference, in grey levels, between a joint's surroundings then and now."""
_SIDE_PX = 128
_JOINTS = [0, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28]
_MOVES_WITH = [0] * 11 + [1, 2, 3, 4] + [5, 6] * 4 + [7, 8, 9, 10] + [11, 12] * 3
"""For each landmark, its place in `_JOINTS`."""
_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03)


class Keyframe:
    """A pose that the network found, from which Lucas-Kanade flow carries the landmarks on.

    Flow always starts from the keyframe, so errors do not add up.
    """

    def __init__(self, image: Image, t: float, pose: Pose) -> None:
        self._t, self._pose = t, pose
        self._patch = _grey(image, pose.crop)
        to_picture = pose.crop.to_picture(_SIDE_PX)
        self._linear = to_picture[:, :2].T
        joints = pose.landmarks[_JOINTS]
        points = (joints[:, :2] - to_picture[:, 2]) @ np.linalg.inv(self._linear)
        inside = ((joints[:, :2] >= 0) & (joints[:, :2] < image.shape[1::-1])).all(axis=1)
        self._visible = (joints[:, 3] > 0.5) & inside
        self._points = self._latest = points[self._visible].astype(np.float32)

    def carry(self, image: Image, t: float, hurried: bool) -> Pose | None:
        """The pose in this frame, or None if it takes the network to tell."""
        if t - self._t > MAX_STILL_AGE_S or len(self._points) < 3:
            return None
        moved, status, errors = cv2.calcOpticalFlowPyrLK(
            self._patch,
            _grey(image, self._pose.crop),
            self._points,
            self._latest.copy(),
            winSize=(15, 15),
            maxLevel=1,
            criteria=_CRITERIA,
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        found = status[:, 0] > 0
        if found.mean() < 0.6 or errors[found].max() > _MAX_ERROR:
            return None
        steps = moved - self._points
        body = np.sort(steps[found], axis=0)[found.sum() // 2]
        steps[~found] = body  # A joint on plain cloth gives flow nothing to hold.
        if t - self._t > MAX_AGE_S and np.abs(steps).max() > _STILL_SHIFT * _SIDE_PX:
            return None
        if np.abs(steps - body).max() > (HURRIED_SHIFT if hurried else MAX_SHIFT) * _SIDE_PX:
            return None
        self._latest = self._points + steps
        shifts = np.tile(body, (len(_JOINTS), 1))
        shifts[self._visible] = steps
        return _shifted(self._pose, (shifts @ self._linear)[_MOVES_WITH])


def _grey(image: Image, crop: Crop) -> Image:
    return np.asarray(cv2.cvtColor(crop.cut(image, _SIDE_PX), cv2.COLOR_BGR2GRAY))


def _shifted(pose: Pose, shifts_px: np.typing.NDArray[np.float64]) -> Pose:
    landmarks, world = pose.landmarks.copy(), pose.world.copy()
    metres_per_px = np.ptp(world[:, :2], axis=0).max() / np.ptp(landmarks[:, :2], axis=0).max()
    hips = shifts_px[HIPS].mean(axis=0)
    landmarks[:, :2] += shifts_px
    world[:, :2] += (shifts_px - hips) * metres_per_px
    return Pose(landmarks, world, pose.clarity, pose.crop.moved(*hips))
