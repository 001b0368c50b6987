"""All that the tracker remembers of one person."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from perception.people import boxes
from perception.people.boxes import Floats
from perception.people.detection.lying import LyingBody
from perception.people.landmarks.flow import Keyframe
from perception.people.person import CLEAR, VERY_CLEAR, Clarity, Person
from perception.people.pose import Pose
from perception.people.tracking import appearance
from perception.people.tracking.kalman import BoxFilter
from perception.video.frame import Frame

GLIMPSE_S, BEHIND_S = 0.4, 1.5
"""How long a prediction is trusted: for somebody alone, and for somebody behind another."""
UNRECOGNISED_S = 10.0
"""How long an upright shape that no model recognises counts as the person."""
_SAME_CLOTHES = 0.5
_FALL_S = 3.0


@dataclass(slots=True)
class Backoff:
    """Spaces out the tries of something costly, by a quarter of the time that it has failed."""

    longest_wait_s: float
    _failing_since_t: float | None = None
    _next_t: float = -math.inf
    failures: int = 0
    """In a row."""

    def is_due(self, t: float) -> bool:
        return t >= self._next_t

    def record(self, t: float, worked: bool) -> None:
        self.failures = 0 if worked else self.failures + 1
        if worked:
            self._failing_since_t, self._next_t = None, t
            return
        if self._failing_since_t is None:
            self._failing_since_t = t
        self._next_t = t + min((t - self._failing_since_t) / 4, self.longest_wait_s)


@dataclass(slots=True, eq=False)
class Track:
    """One person's filter, colours and pose, and when each kind of evidence last showed them."""

    filter: BoxFilter
    colours: Floats
    resting_box: Floats
    """Where they were when they last moved."""
    born_t: float
    number: int = 0
    """0 until the track is confirmed."""
    sighting: Floats | None = None
    """This frame's box, if anything shows the person."""
    pose: Pose | None = None
    """This frame's pose, or the last frame's until it has been followed."""
    keyframe: Keyframe | None = None
    seen_t: float = -math.inf
    """When a model or the foreground last showed them."""
    recognised_t: float = -math.inf
    """When a model did."""
    recognised_box: Floats = field(default_factory=lambda: np.zeros(4))
    detected_t: float = -math.inf
    """When the detector did."""
    checked_t: float = -math.inf
    """When the detector last looked, whatever it found."""
    coloured_t: float = -math.inf
    last_angle: float = 0.0
    hits: int = 0
    best_score: float = 0.0
    misses: int = 0
    """Looks in a row in which the detector did not find them."""
    moved_t: float = -math.inf
    distinct_t: float = -math.inf
    """When they last were no duplicate of an older track."""
    clear_t: float = -math.inf
    """When they last had a clear pose."""
    clear_side_px: float = 0.0
    """The side of the crop of their last clear pose."""
    clothes: Floats | None = None
    """Their colours when last seen clearly, which no doubtful box has blended into."""
    best_clarity: float = 0.0
    crowded: bool = False
    """Somebody else is near enough to be taken for them."""
    upright_px: float = 0.0
    """Their height when last upright."""
    found_lying: bool = False
    """A close look has shown a body, which is as good as a clear pose."""
    lying: LyingBody | None = None
    """While they stay as that look found them."""
    pose_retry: Backoff = field(default_factory=lambda: Backoff(longest_wait_s=1.0))
    look_retry: Backoff = field(default_factory=lambda: Backoff(longest_wait_s=1.0))

    @classmethod
    def at(cls, box: Floats, colours: Floats, t: float) -> Self:
        return cls(BoxFilter(box), colours, resting_box=box, born_t=t)

    @property
    def box(self) -> Floats:
        return self.filter.box if self.sighting is None else self.sighting

    @property
    def has_moved(self) -> bool:
        return self.moved_t > self.born_t

    @property
    def has_clear_pose(self) -> bool:
        return self.pose is not None and self.pose.clarity.whole >= CLEAR

    @property
    def is_clearly_upright(self) -> bool:
        is_clear = self.pose is not None and self.pose.clarity.whole >= VERY_CLEAR
        return is_clear and math.cos(self.last_angle) > 0.7

    @property
    def is_easy(self) -> bool:
        """Confirmed, alone and followed by their pose, so that they need no detection."""
        return bool(self.number and self.pose and not (self.crowded or self.lying))

    @property
    def is_down(self) -> bool:
        """A hint for where to look and how long to hold on. Behaviour decides what a fall is."""
        width, height = boxes.extent(self.box).tolist()
        low = width > height or height < 0.6 * self.upright_px
        return bool(low or self.lying or math.cos(self.last_angle) < 0.5)

    def is_accounted_for(self, t: float) -> bool:
        """Found lying already, or watched so well that a fall would show as one."""
        stood = self.upright_px > 0 and self.best_clarity >= CLEAR
        return bool(self.lying or self.has_moved or stood or t - self.clear_t < _FALL_S)

    def take_pose(self, pose: Pose | None) -> None:
        self.pose, self.keyframe = pose, None
        if pose is not None:
            self.last_angle = pose.crop.angle
            if pose.clarity.whole >= CLEAR:
                self.clear_side_px = pose.crop.side

    def could_have(self, pose: Pose) -> bool:
        """A vague pose of a much smaller body has latched on to a limb or a pillow."""
        return pose.clarity.whole >= CLEAR or pose.crop.side >= 0.6 * self.clear_side_px

    def could_wear(self, colours: Floats) -> bool:
        if self.clothes is None:
            return True
        return appearance.likeness_at_any_angle(colours, self.clothes) > _SAME_CLOTHES

    def sight(self, t: float, box: Floats, doubt: float = 1.0, recognised: bool = True) -> None:
        """Takes this frame's box. Among others it is filtered; alone, it is taken as it is."""
        self.sighting = box
        if not self.crowded and self.is_down:
            self.filter.jump(box)
        else:
            self.filter.correct(box, doubt)
        self.sighting, self.seen_t = self.filter.box if self.crowded else box, t
        if recognised:
            self.recognised_t, self.recognised_box = t, self.sighting
        travelled_px = np.abs(boxes.centre(box) - boxes.centre(self.resting_box)).max()
        if travelled_px > 0.4 * self.filter.size_px:
            self.moved_t, self.resting_box = t, box
        if self.pose is not None:
            self.best_clarity = max(self.best_clarity, self.pose.clarity.whole)
        if self.has_clear_pose:
            self.clear_t = t
            self.pose_retry.record(t, worked=True)
        width, height = boxes.extent(box)
        if height > 2 * width:
            self.upright_px = height

    def resume(self, newcomer: "Track") -> None:
        """Goes on from where a newcomer, who is the same person, was found."""
        self.filter, self.sighting = newcomer.filter, newcomer.sighting
        self.pose, self.keyframe = newcomer.pose, newcomer.keyframe
        self.recognised_box, self.last_angle = newcomer.recognised_box, newcomer.last_angle
        self.seen_t = self.recognised_t = self.detected_t = self.checked_t = newcomer.seen_t
        self.look_retry, self.misses = newcomer.look_retry, 0
        self.lying = newcomer.lying
        self.found_lying |= newcomer.found_lying

    def person(self, frame: Frame, camera_moved: bool) -> Person:
        """What the tracker reports of this track."""
        seen = self.sighting is not None
        is_fresh = frame.t - self.seen_t <= (BEHIND_S if self.crowded else GLIMPSE_S)
        left, top, right, bottom = self.box.tolist()
        inside = (min(right, frame.size[0]) - max(left, 0)) / (right - left)
        return Person(
            track=self.number,
            box=(left, top, right, bottom),
            seen=seen,
            landmarks=self.pose.landmarks if self.pose else None,
            world=self.pose.world if self.pose else None,
            in_view=(seen and self.is_down) or (is_fresh and inside > (0.4 if seen else 0.6)),
            is_still_shape=self.lying is not None and not self.has_clear_pose,
            clarity=self.pose.clarity if self.pose else Clarity(0, 0, 0),
            camera_moved=camera_moved,
        )

    def recolour(self, t: float, colours: Floats, share: float) -> None:
        self.colours, self.coloured_t = appearance.blend(self.colours, colours, share), t
        if self.has_clear_pose:
            self.clothes = self.colours


def boxes_of(tracks: Iterable[Track]) -> Floats:
    return np.array([track.box for track in tracks]).reshape(-1, 4)
