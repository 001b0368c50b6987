"""Pictures for people to look at: faces blurred, then boxes, skeletons and labels."""

from collections.abc import Iterable, Mapping, Sequence

import cv2

from perception.people.boxes import Floats
from perception.people.faces import blur_faces
from perception.people.person import Person
from perception.people.pose import BONES
from perception.video.frame import Image

_COLOURS = ((0, 200, 255), (255, 170, 60), (110, 220, 90), (220, 120, 255), (60, 240, 240))


def draw_people(
    image: Image,
    people: Sequence[Person],
    labels: Mapping[int, str] | None = None,
    suspects: Iterable[Floats] = (),
) -> Image:
    """A copy with the people drawn in. A hidden person's box is thin and grey."""
    picture = blur_faces(image, people, suspects)
    weight = max(1, round(max(image.shape) / 640))
    for person in people:
        if not person.in_view:
            continue
        colour = _COLOURS[person.track % len(_COLOURS)] if person.seen else (170, 170, 170)
        left, top, right, bottom = map(round, person.box)
        cv2.rectangle(picture, (left, top), (right, bottom), colour, weight + person.seen)
        if person.landmarks is not None:
            points = person.landmarks[:, :2].round().astype(int).tolist()
            for a, b in BONES:
                if min(person.landmarks[a, 3], person.landmarks[b, 3]) > 0.3:
                    cv2.line(picture, points[a], points[b], colour, weight, cv2.LINE_AA)
        text = f"{person.track} {(labels or {}).get(person.track, '')}".strip()
        draw_label(picture, text, (left, top), colour)
    return picture


def draw_label(picture: Image, text: str, corner: tuple[int, int], colour: Sequence[int]) -> None:
    """Dark text on a tag above the corner, kept inside the picture."""
    scale = max(0.4, max(picture.shape) / 1500)
    (width, height), below = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
    x = max(0, min(corner[0], picture.shape[1] - width - 4))
    y = max(height + below + 2, min(corner[1], picture.shape[0]))
    cv2.rectangle(picture, (x, y - height - below - 2), (x + width + 4, y), colour, cv2.FILLED)
    origin = x + 2, y - below
    cv2.putText(picture, text, origin, cv2.FONT_HERSHEY_SIMPLEX, scale, (0, 0, 0), 1, cv2.LINE_AA)
