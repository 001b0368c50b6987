"""What a worker is near, touches and holds. One camera cannot see depth: all is in the picture."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from perception.behaviour.layout import EQUIPMENT, MOVABLE, ZONE, Spot, Thing, centre_of
from perception.behaviour.movable import MovableObject
from perception.people.person import Box, Person

NEAR_M = 0.7
"""From the middle of the body, or the feet, to an outline."""
TOUCH_M = 0.06
HAND_VISIBLE = 0.3
HANGING = 0.85
"""An arm hangs when the wrist is below the shoulder by this share of the arm's length."""
STRETCHED = 0.7
"""It is stretched out when the wrist is this share of its length to the front or side."""
STILL = 0.3
"""An object has not moved while its centre stays within this share of its size."""

IN_FRONT, BEHIND, BESIDE = "in front of", "behind", "beside"


@dataclass(frozen=True, slots=True)
class Relation:
    """How a worker relates to one thing."""

    label: str
    """ "near", "touching" or "holding"."""
    thing: Thing
    position: str = ""
    """Where a worker who is near stands, as the camera sees it."""

    def satisfies(self, label: str, word: str) -> bool:
        """Whether a relation meets a rule's: holding includes touching, which includes near."""
        return self.thing.is_called(word) and _CLOSENESS[self.label] >= _CLOSENESS[label]


_CLOSENESS = {"near": 0, "touching": 1, "holding": 2}


@dataclass(frozen=True, slots=True)
class Hand:
    """Where a visible hand is, and how its arm is held."""

    wrist: Spot
    fingers: Spot
    raised: bool
    """Not merely hanging at the side."""
    stretched: bool

    def is_on(self, thing: Thing, px_per_m: float) -> bool:
        nearest_px = min(thing.distance_px(self.fingers), thing.distance_px(self.wrist))
        return nearest_px <= TOUCH_M * px_per_m


def hands_of(person: Person, stooping: bool) -> list[Hand]:
    if person.landmarks is None or person.world is None:
        return []
    points, metres = person.landmarks[11:21].tolist(), person.world[11:17].tolist()
    hands = []
    for side in (0, 1):
        wrist, little, index = points[4 + side :: 2]
        if wrist[3] < HAND_VISIBLE:
            continue
        shoulder_m, elbow_m, wrist_m = metres[side::2]
        arm_m = math.dist(shoulder_m, elbow_m) + math.dist(elbow_m, wrist_m)
        fingers = (little[0] + index[0]) / 2, (little[1] + index[1]) / 2
        hangs = wrist_m[1] - shoulder_m[1] > HANGING * arm_m and not stooping
        out_m = math.dist(wrist_m[::2], shoulder_m[::2])
        hands.append(Hand((wrist[0], wrist[1]), fingers, not hangs, out_m > STRETCHED * arm_m))
    return hands


class Movables:
    """The objects in view. One under a hand is touched where it lay, and held once it has moved."""

    def __init__(self) -> None:
        self.things: list[Thing] = []
        self.untouched: list[Thing] = []
        self._resting: list[Thing] = []

    def update(self, objects: Sequence[MovableObject], hands: list[tuple[Hand, float]]) -> None:
        self.things = [Thing.found(item) for item in objects]
        self.untouched, resting = [], []
        for thing in self.things:
            if not any(hand.is_on(thing, px_per_m) for hand, px_per_m in hands):
                self.untouched.append(thing)
            elif place := self.resting_place(thing):
                resting.append(place)
        self._resting = self.untouched + resting

    def resting_place(self, thing: Thing) -> Thing | None:
        for place in self._resting:
            left, top, right, bottom = place.box
            moved_px = math.dist(centre_of(place.box), centre_of(thing.box))
            if place == thing and moved_px <= STILL * max(right - left, bottom - top):
                return place
        return None


def hand_relations(
    hands: list[Hand], box: Box, px_per_m: float, fixed: list[Thing], movables: Movables
) -> list[Relation]:
    """What the hands touch or hold. Over equipment behind the body, the arm must be stretched."""
    relations = [
        Relation("touching" if movables.resting_place(thing) else "holding", thing)
        for thing in movables.things
        if any(hand.is_on(thing, px_per_m) for hand in hands)
    ]
    for thing in fixed:
        before_it = thing.distance_px(centre_of(box)) < 0
        reaching = (it for it in hands if (it.stretched if before_it else it.raised))
        if any(hand.is_on(thing, px_per_m) for hand in reaching):
            relations.append(Relation("touching", thing))
    return relations


def body_relations(box: Box, feet: Spot, px_per_m: float, things: list[Thing]) -> list[Relation]:
    """The things that the body is near, nearest first."""
    middle = centre_of(box)
    gaps_px = [min(thing.distance_px(middle), thing.distance_px(feet)) for thing in things]
    return [
        Relation("near", things[i], position_of(feet, px_per_m, things[i]))
        for i in sorted(range(len(things)), key=gaps_px.__getitem__)
        if gaps_px[i] <= NEAR_M * px_per_m
    ]


def position_of(feet: Spot, px_per_m: float, thing: Thing) -> str:
    """Words where a worker is beside a thing. Lower in the picture is nearer the camera."""
    left, _, right, bottom = thing.box
    if thing.sort != EQUIPMENT or not left <= feet[0] <= right:
        return BESIDE
    return IN_FRONT if feet[1] >= bottom - 0.15 * px_per_m else BEHIND


def most_telling(relations: list[Relation]) -> Relation | None:
    """The closest relation: to the smallest thing touched, or else to the nearest equipment."""

    def rank(relation: Relation) -> tuple[int, float]:
        left, top, right, bottom = relation.thing.box
        area = (right - left) * (bottom - top)
        is_movable = relation.thing.sort == MOVABLE
        return -_CLOSENESS[relation.label], is_movable if relation.label == "near" else area

    telling = (it for it in relations if it.thing.sort != ZONE or it.label != "near")
    return min(telling, key=rank, default=None)
