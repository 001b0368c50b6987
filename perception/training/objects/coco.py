"""Reads COCO labels into photos in the order of time, and refuses labels that cannot be right."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from perception.training.objects.folder import LARGEST_PICTURE_PX, TOO_LARGE, Folder, read_picture
from perception.training.objects.kinds import word_for
from perception.training.objects.outlines import Outline, Size, read_outline
from taktsight_api.errors import BadInput

FAULTS_SHOWN = 10


class Label(NamedTuple):
    """One COCO annotation: its category and its outline."""

    category: str
    outline: Outline
    crowd: bool
    """It covers many objects that have no labels of their own."""


@dataclass
class Photo:
    """One picture of a COCO file, with its labels."""

    name: str
    path: Path
    size: Size
    """As it was labelled."""
    taken: datetime | None
    labels: list[Label] = field(default_factory=list)
    stray_labels: int = 0


class Faults:
    """Gathers faults, so that one run tells of many."""

    def __init__(self) -> None:
        self._lines: list[str] = []

    @contextmanager
    def at(self, place: str) -> Iterator[None]:
        try:
            yield
        except ValueError as fault:
            self._lines.append(f"{place}: {fault}")
        except OSError as fault:
            self._lines.append(f"{place}: {fault.strerror}")

    def refuse(self) -> None:
        lines, more = self._lines[:FAULTS_SHOWN], len(self._lines) - FAULTS_SHOWN
        if lines:
            raise BadInput("\n".join([*lines, f"and {more} more"] if more > 0 else lines))


def read_photos(path: Path) -> list[Photo]:
    """Joins all files of labels, as an export's random split puts near twins on both sides."""
    folder, faults = Folder(path), Faults()
    photos: dict[Path, tuple[Photo, Path]] = {}
    for file, document in folder.documents.items():
        for photo in _photos(folder, file, document, faults):
            first, first_file = photos.setdefault(photo.path, (photo, file))
            with faults.at(f"{file}: picture {photo.name!r}"):
                if first is not photo:
                    raise ValueError(f"it is listed twice, first in {first_file}")
    faults.refuse()
    return _in_order_of_time([photo for photo, _ in photos.values()])


def _photos(folder: Folder, file: Path, document: dict[str, Any], faults: Faults) -> list[Photo]:
    categories: dict[str, str | None] = {}
    for entry in document["categories"]:
        with faults.at(f"{file}: category {entry.get('id')!r}"):
            key = _new_id(entry, categories)
            categories[key] = word_for(str(entry.get("name") or ""))
            if not categories[key]:
                raise ValueError("it needs a name")
    photos: dict[str, Photo | None] = {}
    for entry in document["images"]:
        with faults.at(f"{file}: picture {entry.get('file_name', entry.get('id'))!r}"):
            key = _new_id(entry, photos)
            photos[key] = _photo(folder, file, entry)
    for number, entry in enumerate(document["annotations"], 1):
        with faults.at(f"{file}: annotation {entry.get('id', number)!r}"):
            photo = _named(entry, "image_id", photos)
            category = _named(entry, "category_id", categories)
            if photo and (outline := read_outline(entry, photo.size)):
                photo.labels.append(Label(category, outline, entry.get("iscrowd") in (1, "1")))
            elif photo:
                photo.stray_labels += 1
    return [photo for photo in photos.values() if photo]


def _new_id(entry: dict[str, Any], taken: dict[str, Any]) -> str:
    """Takes the id even if the entry turns out faulty, so that one fault gives one line."""
    if "id" not in entry:
        raise ValueError("it needs an id")
    if (key := str(entry["id"])) in taken:
        raise ValueError(f"another has the id {entry['id']!r} too")
    taken[key] = None
    return key


def _named(entry: dict[str, Any], key: str, known: dict[str, Any]) -> Any:
    if str(entry.get(key)) not in known:
        raise ValueError(f"its {key} {entry.get(key)!r} is not listed in this file")
    return known[str(entry[key])]


def _photo(folder: Folder, file: Path, entry: dict[str, Any]) -> Photo:
    name = entry.get("file_name")
    if not name or not isinstance(name, str):
        raise ValueError("it needs a file_name")
    path = folder.picture(name, file)
    try:
        width, height = int(entry.get("width") or 0), int(entry.get("height") or 0)
    except (TypeError, ValueError, OverflowError):
        raise ValueError("its width and height must be whole numbers") from None
    if min(width, height) <= 0:
        height, width = read_picture(path).shape[:2]
    if width * height > LARGEST_PICTURE_PX:
        raise ValueError(TOO_LARGE)
    try:
        taken = datetime.fromisoformat(str(entry.get("date_captured"))).astimezone()
    except (ValueError, OverflowError):
        taken = None
    return Photo(name, path, (width, height), taken)


def _in_order_of_time(photos: list[Photo]) -> list[Photo]:
    """By name, frame9 before frame10, unless the dates are real: many tools write the export's."""
    photos.sort(key=lambda it: re.sub(r"\d+", lambda run: run[0].zfill(24), it.name.casefold()))
    dates = {it.path: it.taken for it in photos if it.taken}
    if len(dates) == len(photos) and len(set(dates.values())) > len(photos) / 2:
        photos.sort(key=lambda it: dates[it.path])
    return photos
