"""A camera's zones and equipment, and where a person stands among them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self, TypeAlias

import cv2
import numpy as np

from perception.behaviour.movable import MovableObject
from perception.behaviour.posture.skeleton import Floats
from perception.people.person import Box, Person
from taktsight_api.v1.camera_pb2 import Camera, Point

Size: TypeAlias = tuple[int, int]
Spot: TypeAlias = tuple[float, float]

ZONE, EQUIPMENT, MOVABLE = "zone", "equipment", "movable"


@dataclass(frozen=True, slots=True)
class Thing:
    """A zone, a piece of equipment or a movable object. It stays equal to itself as it moves."""

    sort: str
    kind: str
    name: str
    outline: Floats = field(compare=False)
    box: Box = field(compare=False)

    @classmethod
    def outlined(cls, sort: str, kind: str, name: str, corners: Iterable[Spot]) -> Self:
        outline = np.array(list(corners), np.float32)
        (left, top), (right, bottom) = outline.min(0).tolist(), outline.max(0).tolist()
        return cls(sort, kind, name, outline, (left, top, right, bottom))

    @classmethod
    def found(cls, item: MovableObject) -> Self:
        left, top, right, bottom = item.box
        corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
        return cls(MOVABLE, item.kind, item.name, np.array(corners, np.float32), item.box)

    def is_called(self, word: str) -> bool:
        return word in (self.kind, self.name)

    def distance_px(self, spot: Spot) -> float:
        """The distance from a point to the outline; below zero inside it."""
        return -cv2.pointPolygonTest(self.outline, spot, True)


class Layout:
    """A camera's zones and equipment, scaled to the pixels of its picture."""

    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self._size = (0, 0)
        self._zones: list[Thing] = []
        self._equipment: list[Thing] = []

    def zones(self, size: Size) -> list[Thing]:
        """The camera's zones, smallest first."""
        self._fit(size)
        return self._zones

    def equipment(self, size: Size) -> list[Thing]:
        self._fit(size)
        return self._equipment

    def zones_at(self, spot: Spot, size: Size) -> tuple[str, ...]:
        return tuple(zone.name for zone in self.zones(size) if zone.distance_px(spot) <= 0)

    def zones_of(self, person: Person, size: Size) -> tuple[str, ...]:
        """The zones that hold the person's feet, smallest first."""
        return self.zones_at(feet_of(person, size), size) if self._camera.zones else ()

    def _fit(self, size: Size) -> None:
        if size == self._size:
            return
        self._size = size

        def pixels(polygon: Iterable[Point]) -> list[Spot]:
            return [(corner.x * size[0], corner.y * size[1]) for corner in polygon]

        self._zones = [
            Thing.outlined(ZONE, "", name, pixels(area.polygon))
            for name, area in self._camera.zones.items()
        ]
        self._zones.sort(key=lambda zone: (cv2.contourArea(zone.outline), zone.name))
        self._equipment = [
            Thing.outlined(EQUIPMENT, item.kind, name, pixels(item.polygon))
            for name, item in sorted(self._camera.equipment.items())
        ]


def feet_of(person: Person, size: Size) -> Spot:
    """Where the feet are. Beyond the picture they count as just inside its edge."""
    if person.landmarks is None:
        x, y = centre_of(person.box)[0], person.box[3]
    else:
        left, right = person.landmarks[29:31, :2].tolist()  # The heels.
        x, y = (left[0] + right[0]) / 2, (left[1] + right[1]) / 2
    width, height = size
    return min(max(x, 0.01 * width), 0.99 * width), min(max(y, 0.01 * height), 0.99 * height)


def centre_of(box: Box) -> Spot:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def gap_px(a: Box, b: Box) -> float:
    """The gap between two boxes; below zero where they overlap."""
    return max(a[0] - b[2], b[0] - a[2], a[1] - b[3], b[1] - a[3])
