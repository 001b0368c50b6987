"""Tells a body on the floor from a squat, a bend or a seat, by its heights in the picture.

Heights are measured above the line on which the person last stood, as shares of their standing
shoulder height. Squatting, bending and sitting on the floor leave the shoulders or the hips at 0.35
or more; only lying brings both lower. Landmarks are at their worst on a fallen body, so this leans
on the two that survive best, and on the box when even those are gone. From a high camera a fall
away from it hardly lowers anything: there the pose network decides.
"""

from dataclasses import dataclass
from typing import Self

from perception.behaviour.layout import Size, gap_px
from perception.behaviour.posture.reader import PoseReading
from perception.behaviour.posture.skeleton import SCALE, VISIBILITY, VISIBLE, Skeleton, X, Y
from perception.people.person import Box

SHOULDER_M = 1.2
"""Above the ankles, standing, as BlazePose measures it."""
FLOOR = 0.29
"""Shoulders and hips below this are on the floor. Raising it finds falls sooner, and deep bends."""
TOP = 0.38
"""So is a box whose top is below this."""
DROP = 0.2
"""A person who now lies has fallen if the shoulders came down this far."""
UP = 0.6
"""Shoulders this far above the feet are those of somebody standing, or on a chair."""
EDGE = 0.15
"""A box this near the picture's edge may be of somebody who is leaving."""


@dataclass(frozen=True, slots=True)
class Body:
    """The heights that matter, as picture rows: larger is lower."""

    t: float
    shoulders: float
    hips: float
    feet: float
    lean_px: float
    px_per_m: float
    has_knees: bool
    has_feet: bool
    has_legs: bool
    """The legs really show. `has_knees` and `has_feet` are only what the model claims."""

    @classmethod
    def of(cls, t: float, skeleton: Skeleton, has_legs: bool = True) -> Self:
        joints = skeleton.tolist()
        return cls(
            t,
            shoulders=(joints[1][Y] + joints[2][Y]) / 2,
            hips=(joints[7][Y] + joints[8][Y]) / 2,
            feet=max(joints[11][Y], joints[12][Y]),
            lean_px=abs(joints[1][X] + joints[2][X] - joints[7][X] - joints[8][X]) / 2,
            px_per_m=joints[0][SCALE],
            has_knees=max(joints[9][VISIBILITY], joints[10][VISIBILITY]) > VISIBLE,
            has_feet=max(joints[11][VISIBILITY], joints[12][VISIBILITY]) > VISIBLE,
            has_legs=has_legs,
        )

    @property
    def height_px(self) -> float:
        return self.feet - self.shoulders

    @property
    def trunk_px(self) -> float:
        return self.hips - self.shoulders

    @property
    def is_erect(self) -> bool:
        return self.trunk_px > self.lean_px and self.feet > self.hips

    @property
    def looks_upright(self) -> bool:
        """Whether the body looks upright, as one lying head away from a high camera also does."""
        return self.is_erect and self.height_px > UP * SHOULDER_M * self.px_per_m


@dataclass(frozen=True, slots=True)
class Footing:
    """Where somebody was last at their full height."""

    body: Body
    stature_px: float
    approach_px_s: float
    """How fast their feet were coming down the picture, as they do walking towards the camera."""
    has_legs: bool
    """The legs showed, so that the floor is no guess."""

    def floor(self, t: float) -> float:
        return self.body.feet + self.approach_px_s * min(t - self.body.t, 1.0)


def is_down(body: Body, reading: PoseReading, footing: Footing) -> bool:
    """Whether the landmarks show somebody on the floor who stood or sat at `footing`."""
    before, stature_px = footing.body, footing.stature_px
    if before.feet - body.feet > UP * stature_px:
        return False  # Feet where the head was: the landmarks have turned upside down.
    if body.looks_upright:
        shrunk_px = min(before.height_px - body.height_px, body.shoulders - before.shoulders)
        return reading.lying > 0.8 and shrunk_px > DROP * stature_px
    dropped = (body.shoulders - before.shoulders) / stature_px
    if reading.lying > 0.6 and dropped > (DROP if reading.lying < 0.9 else DROP / 4):
        return True
    # Landmarks that have come loose from a fallen body change its size. Those that keep it are
    # worth believing when they show an upright trunk, or a pose of work.
    size = body.px_per_m / before.px_per_m
    if size > 0.75 and body.trunk_px > max(body.lean_px, 0.6 * before.trunk_px):
        return False
    if 0.75 < size < 1.33 and reading.lying < 0.25:
        return False
    floor = footing.floor(body.t)
    if body.has_feet:
        floor = min(floor, max(body.feet, before.feet))
    return floor - min(body.shoulders, body.hips) < (FLOOR + 0.08 * reading.lying) * stature_px


def stands_tall(box: Box, stature_px: float) -> bool:
    """Whether the box is still upright. Landmarks that shrank in it have jumped to a neighbour."""
    return box[3] - box[1] > max(0.95 * stature_px, 2.2 * (box[2] - box[0]))


def has_toppled(body: Body, footing: Footing) -> bool:
    """Whether the shoulders sank and the trunk tipped. It stays upright in one who walks out."""
    before = footing.body
    sunk = body.shoulders - before.shoulders > 0.45 * footing.stature_px
    return sunk and body.trunk_px < 0.5 * before.trunk_px


def is_low_box(box: Box, t: float, footing: Footing) -> bool:
    """Whether the box is low and of a body's bulk, as a shadow or a pair of legs is not."""
    left, top, right, bottom = box
    width, height = (right - left) / footing.stature_px, (bottom - top) / footing.stature_px
    is_low = footing.floor(t) - top < TOP * footing.stature_px
    return is_low and height < 0.9 and 0.35 < width < 2 and width * height > 0.12


def is_floored(box: Box, size: Size, t: float, footing: Footing) -> bool:
    """Whether all of the box is at floor level, whatever pose its vague landmarks show.

    They often settle on one limb of a fallen body, as a small upright figure.
    """
    is_low = footing.floor(t) - box[1] < TOP / 3 * footing.stature_px
    is_bulky = max(box[2] - box[0], box[3] - box[1]) > 0.35 * footing.stature_px
    return is_low and is_bulky and not may_be_leaving(box, size, t, footing)


def has_stayed_down(box: Box, size: Size, footing: Footing, first_box: Box) -> bool:
    """Whether a wide body, wholly in view, is on the floor where the person stood."""
    left, top, right, bottom = box
    in_view = min(left, size[0] - right, size[1] - bottom) > 0.01 * size[1]
    is_wide = right - left > max(bottom - top, 0.5 * footing.stature_px)
    on_floor = (
        max(footing.body.feet - top, 3 * (footing.body.feet - bottom)) < TOP * footing.stature_px
    )
    return in_view and is_wide and on_floor and gap_px(box, first_box) < 0


def lies_across(box: Box, size: Size, footing: Footing) -> bool:
    """Whether the box is as long and thick as a body, and clear of the picture's sides."""
    left, top, right, bottom = (edge / footing.stature_px for edge in box)
    is_clear = min(left, size[0] / footing.stature_px - right) > EDGE
    return is_clear and right - left > 0.9 and bottom - top > 0.25


def may_be_leaving(box: Box, size: Size, t: float, footing: Footing) -> bool:
    """Whether the box is at the picture's edge, where a head or a shadow is left behind."""
    margin_px = EDGE * footing.stature_px
    return min(box[0], size[0] - box[2], size[1] - footing.floor(t)) < margin_px


def aspect_of(box: Box) -> float:
    """Width over height."""
    return (box[2] - box[0]) / max(box[3] - box[1], 1.0)
