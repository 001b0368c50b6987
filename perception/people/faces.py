"""Makes faces unrecognisable in a picture that is to be written."""

from collections.abc import Iterable

import cv2
import numpy as np

from perception.people import boxes
from perception.people.boxes import Floats
from perception.people.person import Person
from perception.people.pose import FACE, HIPS, SHOULDERS
from perception.video.frame import Image

_SAMPLES = 4
"""Across a face. Nothing finer is left in the picture, so no filter can bring it back."""


def blur_faces(image: Image, people: Iterable[Person], suspects: Iterable[Floats] = ()) -> Image:
    """A copy with heads blurred; where one cannot be placed, every place that it could be.

    `suspects` are boxes that may hold somebody, such as `PeopleTracker.suspects`.
    """
    blurred = image.copy()
    for box, face_px in [*map(_head, people), *map(_whole, suspects)]:
        left, top, right, bottom = boxes.clipped(box, (image.shape[1], image.shape[0]))
        _blur(blurred[int(top) : round(bottom), int(left) : round(right)], face_px)
    return blurred


def _head(person: Person) -> tuple[Floats, float]:
    """The box to blur, and the size of a face in it."""
    box = np.array(person.box)
    if person.landmarks is None:
        return _whole(box)
    points = person.landmarks[:, :2].astype(np.float64)
    torso = np.linalg.norm(points[SHOULDERS].mean(axis=0) - points[HIPS].mean(axis=0))
    face = np.ptp(points[FACE], axis=0).max()
    side = float(max(2.2 * face, 0.75 * torso, 0.2 * boxes.extent(box).max()))
    if person.landmarks[SHOULDERS, 1].mean() > person.landmarks[HIPS, 1].mean() - 0.5 * torso:
        # The landmarks of somebody who is bent or lying can be the wrong way round.
        return _whole(box)[0], 0.7 * side
    return boxes.around(points[FACE].mean(axis=0), side), 0.7 * side


def _whole(box: Floats) -> tuple[Floats, float]:
    width, height = size = boxes.extent(box)
    cover = boxes.around(boxes.centre(box), size + 0.2 * size.max())
    return cover, max(0.2 * size.max(), 0.6 * min(width, height))


def _blur(part: Image, face_px: float) -> None:
    if part.size:
        size = part.shape[1], part.shape[0]
        few = [max(1, round(side * _SAMPLES / max(face_px, 12))) for side in size]
        part[:] = cv2.resize(cv2.resize(part, few, interpolation=cv2.INTER_AREA), size)
