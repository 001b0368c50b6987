"""From a COCO folder to examples at a size that suits its objects."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from perception.objects.card import Card
from perception.objects.pictures import fitted
from perception.training.objects.coco import Faults, Photo, read_photos
from perception.training.objects.examples import Example
from perception.training.objects.folder import read_picture
from perception.training.objects.kinds import classes_of
from taktsight_api.errors import BadInput

FEWEST_PICTURES = 10
SMALL_OBJECT_PX = 32
"""Pictures are scaled until nine objects in ten are at least as large as a square of this side."""
USUAL_SIDES_PX = 320, 1280


class Dataset(NamedTuple):
    """The examples of a COCO folder, the card of the model to train, and notes for the user."""

    card: Card
    examples: list[Example]
    """In the order of time."""
    notes: list[str]


def read_dataset(
    path: Path,
    kinds: Sequence[str] = (),
    ignored: Sequence[str] = (),
    side_px: int | None = None,
    show: Callable[[int], None] = lambda _: None,
) -> Dataset:
    photos = read_photos(path)
    categories = {it.category for photo in photos for it in photo.labels if not it.crowd}
    if not categories:
        hint = "; COCO counts in pixels, not fractions" * any(it.stray_labels for it in photos)
        raise BadInput(f"{path}: no object is labelled{hint}")
    classes = classes_of(sorted(categories), kinds, ignored)
    numbers = {it.name: number for number, it in enumerate(classes)}
    labelled = sum(any(it.category in numbers for it in photo.labels) for photo in photos)
    if labelled < FEWEST_PICTURES:
        raise BadInput(f"{path}: {labelled} pictures have labels; training needs {FEWEST_PICTURES}")
    card = Card(classes, side_px or _suitable_side_px(photos, numbers))
    examples, faults = [], Faults()
    for done, photo in enumerate(photos):
        show(done)
        with faults.at(f"picture {str(photo.path)!r}"):
            examples.append(_example(photo, numbers, card.side_px))
    faults.refuse()
    return Dataset(card, examples, _notes(photos))


def _suitable_side_px(photos: list[Photo], numbers: dict[str, int]) -> int:
    shares = [
        label.outline.side_px / max(photo.size)
        for photo in photos
        for label in photo.labels
        if label.category in numbers
    ]
    wanted_px = min(SMALL_OBJECT_PX / np.percentile(shares, 10), max(max(it.size) for it in photos))
    return int(np.clip(32 * math.ceil(wanted_px / 32), *USUAL_SIDES_PX))


def _example(photo: Photo, numbers: dict[str, int], side_px: int) -> Example:
    image = fitted(read_picture(photo.path, photo.size), side_px)
    size, items = (image.shape[1], image.shape[0]), []
    for category, outline, crowd in photo.labels:
        if category not in numbers:
            continue
        item = outline.item(numbers[category], photo.size, size)
        if crowd:  # Painted out, or its objects would be learnt as background.
            (left, top), (height, width) = item.corner, item.mask.shape
            image[top : top + height, left : left + width][item.mask > 0] = 114
        else:
            items.append(item)
    _, jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 97])
    return Example(str(photo.path), np.asarray(jpeg, np.uint8), tuple(items))


def _notes(photos: list[Photo]) -> list[str]:
    labels = [label for photo in photos for label in photo.labels]
    counts = {
        "pictures with no label, taken to show no object": sum(not it.labels for it in photos),
        "boxes with no outline, which teach less": sum(it.outline.is_box for it in labels),
        "crowds, painted out": sum(it.crowd for it in labels),
        "labels with no area, left out": sum(it.stray_labels for it in photos),
    }
    return [f"{text}: {count}" for text, count in counts.items() if count]
