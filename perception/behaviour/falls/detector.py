"""Weighs, frame by frame, the evidence that one person has fallen or lies on the floor.

Both models also take hands, a close-up or a torso at a desk for a person, and invent the rest of
the body. So the weaker the sight of a body, the more else it takes:

- a fall starts from a stance with clear landmarks, before a camera that has not moved since;
- if the legs were hidden in that stance, clear landmarks must also show its end;
- whoever lies, with no fall seen, must stay in one place;
- a shape without clear landmarks must have the size and outline of a body on the floor.
"""

import math
from statistics import median

from perception.behaviour.falls import geometry
from perception.behaviour.falls.geometry import SHOULDER_M, UP, Body, Footing, aspect_of
from perception.behaviour.layout import Size, Spot, centre_of
from perception.behaviour.posture.reader import PoseReading
from perception.behaviour.posture.skeleton import SHOULDERS, Skeleton
from perception.people.person import Box, Person

FALL_S = 2.5
"""From upright to the floor. Whatever takes longer is found as lying."""
BRISK_S, STANDING = 1.6, 0.8
"""Nobody who lies down to work does it in this time, from this share of their full height."""
GROUND = 0.15
"""Hips below this share of the standing shoulder height are on no bed or seat."""
SETTLE_S = 0.25
"""How long they must be down. Lowering it lets a slip of the landmarks pass for a fall."""
TOPPLED_S = 1.0
"""For this long after the landmarks showed them going down, they are not leaving."""
STAYS_M = 0.15
RAISED_RATE = 0.2
"""Lying on a bed or a bench counts at this share of lying on the floor."""
SHAPE_RATE = 0.4
"""And a motionless shape whose landmarks do not say that it lies, at this."""
MOVE_M, MOVE_COST_S = 0.3, 2.0
"""Each move of this length takes this much off the time lain. A stir or a spasm is shorter."""
CLOSE_UP = 0.45
"""Of the picture's height. A taller shape with no clear landmarks is a part of somebody."""
TALL, SQUARE, FLAT, LONG = 0.8, 1.15, 1.3, 1.8
"""Width over height. Hands, or somebody at a desk, are seldom wider than `SQUARE`."""


class FallDetector:
    """One track's evidence: whether they `fell`, and for how long they have lain or been up."""

    def __init__(self) -> None:
        self.is_down = False
        """Set from outside while an anomaly is open: what the landmarks show then is no footing."""
        self.is_over_bench = False
        """Set from outside: the camera has shown hands from close by, and never a whole body."""
        self.looks_upright = False
        self.lying_s = self.up_s = 0.0
        self.moved_t = self.stood_t = -math.inf
        """When they last changed their place, and when they were last clearly upright."""
        self._down_s = 0.0
        self._was_down = self._was_brisk = False
        self._stances: list[Body] = []
        self._stature_px = 0.0
        self._support = _Support()
        self._lying_rate = 0.0
        self._places: dict[str, Spot] = {}
        self._lost: tuple[Footing, Box] | None = None
        """Where they had stood, and where they were, when the landmarks failed."""
        self._clear_t = self._at_edge_t = self._toppled_t = self._floored_t = -math.inf

    @property
    def fell(self) -> bool:
        return self._down_s >= SETTLE_S

    @property
    def fell_briskly(self) -> bool:
        """They fell from standing, and faster than anybody lies down."""
        return self.fell and self._was_brisk

    @property
    def has_stood(self) -> bool:
        """Whether they have been seen upright, from head to foot."""
        return self._stature_px > 0

    @property
    def recent_px_per_m(self) -> float:
        return max((stance.px_per_m for stance in self._stances), default=0.0)

    def inherit(self, other: "FallDetector") -> None:
        """Learns what an earlier track of the same person had shown."""
        self._stances = sorted({*other._stances, *self._stances}, key=lambda it: it.t)
        self._stature_px = max(self._stature_px, other._stature_px)
        self._at_edge_t = max(self._at_edge_t, other._at_edge_t)

    def forget_place(self, shows_body: bool) -> None:
        """The camera has moved. Only a body that is clearly seen to lie goes on counting."""
        self._stances, self._lost, self._down_s, self._was_down = [], None, 0.0, False
        self._floored_t = -math.inf
        if not (shows_body or self.is_down):
            self.lying_s = 0.0

    def see_body(
        self,
        t: float,
        elapsed_s: float,
        person: Person,
        skeleton: Skeleton,
        reading: PoseReading,
        size: Size,
    ) -> None:
        """Takes a frame with landmarks, which may be vague."""
        box, clarity = person.box, person.clarity
        body, footing = (
            Body.of(t, skeleton, clarity.is_clear and clarity.shows_legs),
            self._footing(t),
        )
        if footing and not (footing.has_legs or clarity.shows_body):
            footing = None
        if footing and footing.body.feet - body.hips < GROUND * footing.stature_px:
            self._support = _Support()  # What passed for a seat was the way down.
        raised = self._support.bears(body, reading.pose, elapsed_s)
        down = footing is not None and not raised and geometry.is_down(body, reading, footing)
        if footing and footing.has_legs and not clarity.is_clear:
            down = down or geometry.is_floored(box, size, t, footing)
        down = down and not geometry.stands_tall(box, self._stature_px)
        self._weigh(down, t, elapsed_s, footing)
        if down:
            self._floored_t = t
        if down or (footing and geometry.has_toppled(body, footing)):
            self._toppled_t = t

        self.looks_upright = body.looks_upright
        lies = reading.pose == "lying" and (not self.looks_upright or self.is_down)
        lies = lies and (clarity.shows_body or self._may_lie(box, size))
        self._lying_rate = -2 if not lies else RAISED_RATE if raised else 1
        self.lying_s = max(self.lying_s + self._lying_rate * elapsed_s, 0)
        self._note_move(t, "box", centre_of(box), body.px_per_m)
        if clarity.shows_body:
            self._note_move(t, "shoulders", skeleton[SHOULDERS, :2].mean(0), body.px_per_m)

        erect = not down and body.is_erect and reading.low < 0.5
        least_px = (0.4 if reading.pose == "walking" else UP) * self._stature_px
        # The knees of somebody who lies feet first can pass for a small upright figure.
        up = erect and body.height_px > least_px and (clarity.shows_body or aspect_of(box) < TALL)
        self.up_s = self.up_s + elapsed_s if up else 0.0
        if up:
            self.lying_s = min(self.lying_s, 1.0)
        if erect:
            self._lost = None
        if self.up_s > SETTLE_S and clarity.shows_body and aspect_of(box) < TALL:
            self.stood_t = t
        if erect and clarity.is_clear:
            self._clear_t = t
        if erect and t - self._clear_t < TOPPLED_S and not self.is_down:
            self._stances.append(body)

    def see_box(self, t: float, elapsed_s: float, box: Box, size: Size) -> None:
        """Takes a frame in which they are in sight and have no landmarks."""
        footing, is_low = self._footing(t), False
        if footing and footing.has_legs:
            if geometry.lies_across(box, size, footing):
                self._at_edge_t = -math.inf
            elif geometry.may_be_leaving(box, size, t, footing):
                self._at_edge_t = t
            is_low = geometry.is_low_box(box, t, footing)
            self._lost = self._lost or (footing, box)
        if t - self._floored_t < TOPPLED_S:
            is_low |= aspect_of(box) > 1.2 and self._may_lie(box, size)
        stays = t - self._at_edge_t > FALL_S or t - self._toppled_t < TOPPLED_S
        self._weigh(is_low and stays, t, elapsed_s, footing)
        if self._lost and geometry.has_stayed_down(box, size, *self._lost):
            self.lying_s += max(self._lying_rate, SHAPE_RATE) * elapsed_s
            self.up_s = 0.0
        elif self.lying_s > SETTLE_S and aspect_of(box) > 2 / 3 and self._may_lie(box, size):
            self.lying_s += max(self._lying_rate, 0) * elapsed_s
        self._note_move(t, "box", centre_of(box), max(box[2] - box[0], box[3] - box[1]) / 1.2)

    def see_shape(
        self, elapsed_s: float, person: Person, reading: PoseReading | None, size: Size
    ) -> None:
        """Takes a frame of a still shape that was found by the search for people who lie."""
        box, lies = person.box, reading is not None and reading.pose == "lying"
        sits_up = reading is not None and not lies and person.clarity.shows_head
        is_low = box[1] > size[1] / 2 and not self.is_over_bench
        if sits_up or self.is_close_up(box, size):
            self._lying_rate = 0 if self.is_down else -2
        elif lies and (aspect_of(box) > SQUARE or person.clarity.shows_legs):
            self._lying_rate = 1
        else:  # The higher in the picture, and the more it sits, the flatter it must be.
            least = FLAT if not is_low else SQUARE if reading else 0
            self._lying_rate = SHAPE_RATE if aspect_of(box) > least else 0
        self.lying_s = max(self.lying_s + self._lying_rate * elapsed_s, 0)
        self.up_s, self.looks_upright = 0.0, False

    def miss(self, t: float, elapsed_s: float) -> None:
        """Takes a frame in which they are hidden. Whoever vanishes on the floor is still on it."""
        footing = self._footing(t)
        self._weigh(self._was_down and footing is not None, t, elapsed_s, footing)

    def is_close_up(self, box: Box, size: Size) -> bool:
        """Whether the box is too tall to hold a whole body on the floor."""
        most_px = CLOSE_UP * size[1] * (4 / 3 if aspect_of(box) > LONG else 1)
        return box[3] - box[1] > max(most_px, 0.8 * self._stature_px)

    def _may_lie(self, box: Box, size: Size) -> bool:
        """Whether a vague shape can be a whole body. An arm reaches in from the top or a side."""
        is_inside = min(box[0], box[1], size[0] - box[2]) > 0.01 * size[1]
        is_a_body = self.has_stood or (is_inside and aspect_of(box) > SQUARE)
        return is_a_body and not self.is_close_up(box, size)

    def _note_move(self, t: float, part: str, place: Spot, px_per_m: float) -> None:
        if math.dist(place, self._places.setdefault(part, place)) > MOVE_M * px_per_m:
            self._places, self.moved_t = {part: place}, t
            self.lying_s = max(self.lying_s - MOVE_COST_S, min(self.lying_s, SETTLE_S))

    def _weigh(self, down: bool, t: float, elapsed_s: float, footing: Footing | None) -> None:
        """Adds to the time down, or takes from it. One frame is never enough, however slow."""
        if down and footing and not self._down_s:
            stood = footing.body.height_px > STANDING * footing.stature_px
            self._was_brisk = stood and t - footing.body.t <= BRISK_S
        self.up_s *= not down
        change_s = min(elapsed_s, 0.6 * SETTLE_S) if down else -elapsed_s
        self._was_down, self._down_s = down, min(max(self._down_s + change_s, 0), 2 * SETTLE_S)

    def _footing(self, t: float) -> Footing | None:
        """Where they were last at their full height, if that was within `FALL_S`."""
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
        has_legs = any(it.has_legs for it in stances)
        if has_legs and not self.is_down:
            self._stature_px = stature_px
        return Footing(last, stature_px, approach_px_s, has_legs)


class _Support:
    """Notices hips that stay where they sat, as on a bed, or where they stood, behind a bench."""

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
