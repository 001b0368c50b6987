"""Tells a fall from a squat, a bend or a seat, by where the trunk ends up and how soon.

Heights are measured in the picture, above the line on which the person last stood, as shares of
their standing shoulder height. Squatting, bending and sitting on the floor leave the shoulders or
the hips at 0.35 or more; only lying brings both lower. Landmarks are at their worst on a fallen
body, so this leans on the two that survive best, and on the box when even those are gone. From a
high camera a fall away from it hardly lowers anything: there the pose network decides.
"""

from dataclasses import dataclass
from statistics import median
from typing import Self

from perception.behaviour.layout import Size, gap_px
from perception.behaviour.posture.reader import Reading
from perception.behaviour.posture.skeleton import SCALE, VISIBILITY, VISIBLE, Skeleton, X, Y
from perception.people.person import Box

SHOULDER_M = 1.2
"""Above the ankles, standing, as BlazePose measures it."""
FALL_S = 2.5
"""From upright to the floor. Whatever takes longer is found as lying."""
FLOOR = 0.29
"""Shoulders and hips below this are on the floor. Raising it finds falls sooner, and deep bends."""
TOP = 0.38
"""So is a box whose top is below this."""
GROUND = 0.15
"""Hips below this are on no bed or seat."""
DROP = 0.2
"""A person who now lies has fallen if the shoulders came down this far."""
UP = 0.6
"""Shoulders this far above the feet are those of somebody standing, or on a chair."""
SETTLE_S = 0.25
"""How long they must be down. Lowering it lets a slip of the landmarks pass for a fall."""
EDGE = 0.15
"""A box this near the picture's edge may be of somebody who is leaving."""
TOPPLED_S = 1.0
"""For this long after the landmarks showed them going down, they are not leaving."""
STAYS_M = 0.15
RAISED_RATE = 0.2
"""Lying on a bed or a bench counts at this share of lying on the floor."""
HEAP_RATE = 0.4
"""And a motionless heap whose landmarks do not say that it lies, at this."""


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

    @classmethod
    def of(cls, t: float, skeleton: Skeleton) -> Self:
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
        """So does somebody lying head away from a high camera: only a guessed depth differs."""
        return self.is_erect and self.height_px > UP * SHOULDER_M * self.px_per_m


@dataclass(frozen=True, slots=True)
class Footing:
    """Where somebody was last at their full height."""

    body: Body
    stature_px: float
    approach_px_s: float
    """How fast their feet were coming down the picture, as they do walking towards the camera."""

    def floor(self, t: float) -> float:
        return self.body.feet + self.approach_px_s * min(t - self.body.t, 1.0)


class FallWatch:
    def __init__(self) -> None:
        self.is_down = False
        """Set from outside while an anomaly is open: what the landmarks show then is no footing."""
        self.looks_upright = False
        self.lying_s = 0.0
        self.up_s = 0.0
        self._down_s = 0.0
        self._was_down = False
        self._stances: list[Body] = []
        self._stature_px = 0.0
        self._support = _Support()
        self._lying_rate = 0.0
        self._lost: tuple[Footing, Box] | None = None
        """Where they had stood, and where they were, when the landmarks failed."""
        self._at_edge_t = self._toppled_t = self._floored_t = float("-inf")

    @property
    def fell(self) -> bool:
        return self._down_s >= SETTLE_S

    @property
    def recent_px_per_m(self) -> float:
        return max((stance.px_per_m for stance in self._stances), default=0.0)

    def inherit(self, other: "FallWatch") -> None:
        """Learns what an earlier track of the same person had shown."""
        self._stances = sorted({*other._stances, *self._stances}, key=lambda it: it.t)
        self._stature_px = max(self._stature_px, other._stature_px)
        self._at_edge_t = max(self._at_edge_t, other._at_edge_t)

    def see_body(
        self, t: float, elapsed_s: float, skeleton: Skeleton, reading: Reading, box: Box
    ) -> None:
        body, footing = Body.of(t, skeleton), self._footing(t)
        if footing is not None and footing.body.feet - body.hips < GROUND * footing.stature_px:
            self._support = _Support()  # What passed for a seat was the way down.
        raised = self._support.bears(body, reading.pose, elapsed_s)
        down = footing is not None and not raised and _is_down(body, reading, footing)
        down = down and not _stands_tall(box, self._stature_px)
        self._weigh(down, elapsed_s)
        if down:
            self._floored_t = t
        if down or (footing is not None and _has_toppled(body, footing)):
            self._toppled_t = t
        self.looks_upright = body.looks_upright
        lies = reading.pose == "lying" and (not self.looks_upright or self.is_down)
        self._lying_rate = -2 if not lies else RAISED_RATE if raised else 1
        self.lying_s = max(self.lying_s + self._lying_rate * elapsed_s, 0)
        erect = not down and body.is_erect and reading.low < 0.5
        up = (
            erect and body.height_px > (0.4 if reading.pose == "walking" else UP) * self._stature_px
        )
        self.up_s = self.up_s + elapsed_s if up else 0.0
        if up:
            self.lying_s = min(self.lying_s, 1.0)
        if erect:
            self._lost = None
        if erect and not self.is_down:
            self._stances.append(body)

    def see_box(self, t: float, elapsed_s: float, box: Box, size: Size) -> None:
        """For somebody who is in sight and has no landmarks."""
        footing = self._footing(t)
        if footing is not None and _may_be_leaving(box, size, t, footing):
            self._at_edge_t = t
        is_heap = footing is not None and _is_heap(box, t, footing)
        if t - self._floored_t < TOPPLED_S:
            is_heap |= box[2] - box[0] > 1.2 * (box[3] - box[1])
        stays = t - self._at_edge_t > FALL_S or t - self._toppled_t < TOPPLED_S
        self._weigh(is_heap and stays, elapsed_s)
        if footing is not None and self._lost is None:
            self._lost = footing, box
        if self._lost and _has_stayed_down(box, size, *self._lost):
            self.lying_s += max(self._lying_rate, HEAP_RATE) * elapsed_s
            self.up_s = 0.0
        elif self.lying_s > SETTLE_S and box[3] - box[1] < 1.5 * (box[2] - box[0]):
            self.lying_s += max(self._lying_rate, 0) * elapsed_s

    def see_heap(self, elapsed_s: float, reading: Reading | None) -> None:
        """For somebody who was found down. Their vague landmarks may show any pose at all."""
        self._lying_rate = 1 if reading and reading.pose == "lying" else HEAP_RATE
        self.lying_s += self._lying_rate * elapsed_s
        self.up_s, self.looks_upright = 0.0, False

    def miss(self, t: float, elapsed_s: float) -> None:
        """Whoever vanishes on the floor is still on it."""
        self._weigh(self._was_down and self._footing(t) is not None, elapsed_s)

    def _weigh(self, down: bool, elapsed_s: float) -> None:
        """One frame is never enough, however slow the camera."""
        self.up_s *= not down
        change_s = min(elapsed_s, 0.6 * SETTLE_S) if down else -elapsed_s
        self._was_down, self._down_s = down, min(max(self._down_s + change_s, 0), 2 * SETTLE_S)

    def _footing(self, t: float) -> Footing | None:
        stances = self._stances = [it for it in self._stances if t - it.t <= FALL_S]
        if len(stances) < 2:
            return None
        tall_px = 0.85 * sorted(stance.height_px for stance in stances)[-2]
        last = next(it for it in reversed(stances) if it.height_px >= tall_px)
        stride = [it for it in stances if 0 <= last.t - it.t <= 1.0]
        halves = zip(stride, stride[(len(stride) + 1) // 2 :], strict=False)
        speeds = [(b.feet - a.feet) / (b.t - a.t) for a, b in halves if b.t > a.t]
        approach_px_s = max(median(speeds), 0) if len(speeds) > 1 else 0
        stature_px = max(tall_px / 0.85, SHOULDER_M * last.px_per_m)
        if not self.is_down:
            self._stature_px = stature_px
        return Footing(last, stature_px, approach_px_s)


class _Support:
    """Hips that stay where they sat are on a bed; where they stood, on legs behind a bench."""

    def __init__(self) -> None:
        self._pose, self._held_s = "", 0.0
        self._body: Body | None = None
        self._seated = False

    def bears(self, body: Body, pose: str, elapsed_s: float) -> bool:
        self._pose, self._held_s = pose, self._held_s + elapsed_s if pose == self._pose else 0.0
        if body.is_erect and self._held_s > 0.4:
            on_seat = pose == "sitting" and body.feet - body.hips > 0.25 * body.px_per_m
            if pose in ("standing", "walking") or (on_seat and self._held_s < 1.0):
                self._body, self._seated = body, on_seat
        if self._body is None or (body.has_knees and not self._seated):
            return False
        return abs(body.hips - self._body.hips) < STAYS_M * self._body.px_per_m


def _is_down(body: Body, reading: Reading, footing: Footing) -> bool:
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


def _stands_tall(box: Box, stature_px: float) -> bool:
    """Then landmarks that have shrunk have jumped to a neighbour, as they may in a crowd."""
    return box[3] - box[1] > max(0.95 * stature_px, 2.2 * (box[2] - box[0]))


def _has_toppled(body: Body, footing: Footing) -> bool:
    """The shoulders of somebody who walks out below the camera sink too, but with their trunk."""
    before = footing.body
    sunk = body.shoulders - before.shoulders > 0.45 * footing.stature_px
    return sunk and body.trunk_px < 0.5 * before.trunk_px


def _is_heap(box: Box, t: float, footing: Footing) -> bool:
    """Low, and of a body's bulk: a shadow or a pair of legs under a shelf is too slight."""
    left, top, right, bottom = box
    width, height = (right - left) / footing.stature_px, (bottom - top) / footing.stature_px
    is_low = footing.floor(t) - top < TOP * footing.stature_px
    return is_low and height < 0.9 and width > 0.35 and width * height > 0.12


def _has_stayed_down(box: Box, size: Size, footing: Footing, first_box: Box) -> bool:
    """For a fall that went unnoticed: a wide body, wholly in view, on the floor where it stood."""
    left, top, right, bottom = box
    in_view = min(left, size[0] - right, size[1] - bottom) > 0.01 * size[1]
    is_wide = right - left > max(bottom - top, 0.5 * footing.stature_px)
    on_floor = (
        max(footing.body.feet - top, 3 * (footing.body.feet - bottom)) < TOP * footing.stature_px
    )
    return in_view and is_wide and on_floor and gap_px(box, first_box) < 0


def _may_be_leaving(box: Box, size: Size, t: float, footing: Footing) -> bool:
    """Walking out of the picture leaves a low shape behind: a head, or a shadow."""
    margin_px = EDGE * footing.stature_px
    return min(box[0], size[0] - box[2], size[1] - footing.floor(t)) < margin_px
