"""Gets a track its landmarks: from the last frame's if it can, else from a box."""

import math

import numpy as np

from perception.people import boxes
from perception.people.boxes import Floats
from perception.people.landmarks.flow import Keyframe
from perception.people.pose import Crop, Landmarker, Pose
from perception.people.tracking.track import Track
from perception.video.frame import Frame

MIN_SIZE_PX = 32
"""Landmarks of anybody smaller would be invented."""
_FOLLOW_IOU, _FIT_IOU = 0.2, 0.35
_ONE_PASS_CLARITY = 0.7
_GOOD_MERIT = 0.3
"""Overlap times clarity at which no other angle is tried."""


class PoseFitter:
    """Runs the landmark model for a track, on the last pose's crop or on a new box."""

    def __init__(self, landmarker: Landmarker, use_flow: bool) -> None:
        self._landmarker, self._use_flow = landmarker, use_flow

    def follow(self, track: Track, frame: Frame, dt_s: float, hurried: bool) -> None:
        """Moves the last frame's pose into this one, or drops it."""
        if track.pose is None:
            return
        if track.keyframe and (carried := track.keyframe.carry(frame.image, frame.t, hurried)):
            track.pose = carried
            return
        step = track.filter.speed[:2] * dt_s
        crop = track.pose.crop.moved(*step)
        pose = self._landmarker.estimate(frame.image, crop)
        near = overlap(pose, track.pose.box + np.tile(step, 2), frame) > _FOLLOW_IOU
        track.take_pose(pose if pose and near and track.could_have(pose) else None)
        # A pose from a crop that did not fit it is still settling, and not worth carrying on.
        if self._use_flow and track.pose and (hurried or track.pose.crop.is_near(crop)):
            track.keyframe = Keyframe(frame.image, frame.t, track.pose)

    def fit(self, track: Track, frame: Frame, box: Floats) -> None:
        """Looks for a body that fills the box, upright and, if it may be lying, turned."""
        if not track.pose_retry.is_due(frame.t) or boxes.extent(box).max() < MIN_SIZE_PX:
            return
        best, best_merit, angles = None, 0.0, _angles(track, box)
        if failures := track.pose_retry.failures:  # All have just failed, so they take turns.
            angles = [angles[(failures - 1) % len(angles)]]
        for angle in angles:
            pose = self._landmarker.estimate(frame.image, Crop.of_box(box, angle))
            if pose is not None and pose.clarity.whole < _ONE_PASS_CLARITY:
                # The first pass finds the body's own crop. A chance fit seldom survives a second.
                pose = self._landmarker.estimate(frame.image, pose.crop)
            found = overlap(pose, box, frame) if pose and track.could_have(pose) else 0.0
            if pose is not None and found > _FIT_IOU and found * pose.clarity.whole > best_merit:
                best, best_merit = pose, found * pose.clarity.whole
            if best_merit > _GOOD_MERIT:
                break
        track.pose_retry.record(frame.t, worked=best is not None)
        if best is not None:
            track.take_pose(best)


def overlap(pose: Pose | None, box: Floats, frame: Frame) -> float:
    """How well a pose fills a box, as intersection over union within the picture."""
    if pose is None:
        return 0.0
    both = boxes.clipped(np.array([pose.box, box[:4]]), frame.size)
    return float(boxes.iou(both[:1], both[1:])[0, 0])


def _angles(track: Track, box: Floats) -> list[float]:
    width, height = boxes.extent(box)
    if height > 1.5 * width and (track.crowded or not track.is_down):
        return [0.0]
    angles = [0.0, math.pi / 2, -math.pi / 2, math.pi]
    if height > 1.5 * width:
        return angles[::3]
    if width > 1.5 * height:
        angles = [*angles[1:3], 0.0]
    return sorted(angles, key=lambda angle: -round(math.cos(angle - track.last_angle)))
