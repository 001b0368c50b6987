"""Finds the labels and pictures of a COCO folder, however a labelling tool has laid them out."""

import json
import math
import warnings
from collections import defaultdict
from functools import cached_property
from io import BytesIO
from pathlib import Path, PureWindowsPath
from typing import Any

import cv2
import numpy as np
import PIL.Image

from perception.video.frame import Image
from taktsight_api.errors import BadInput
from taktsight_common.sheets import decode, read_bytes

LARGEST_FILE_BYTES = 256 * 2**20
LARGEST_PICTURE_PX = 120_000_000
TOO_LARGE = f"it has more than {LARGEST_PICTURE_PX:,} pixels"
_DAMAGED = "it is damaged, or is no JPEG, PNG, WebP, BMP or TIFF"
_LISTS = ("images", "annotations", "categories")


class Folder:
    """The files of labels in a COCO folder, and a look-up of the pictures that they name."""

    def __init__(self, path: Path) -> None:
        """`path` is the folder, or one file of labels in it."""
        if not path.exists():
            raise BadInput(f"{path}: no such folder")
        if path.suffix.lower() == ".zip" and path.is_file():
            raise BadInput(f"{path}: unpack it, and name the folder")
        if path.is_dir():
            self.root = path
            found = (it for depth in (1, 2, 3) for it in path.glob("*/" * (depth - 1) + "*"))
            files = [it for it in found if it.suffix.lower() == ".json" and self._is_plain(it)]
        else:
            beside = path.absolute().parent
            self.root, files = beside.parent if beside.name == "annotations" else beside, [path]
        documents = ((file, _document(file)) for file in sorted(files))
        self.documents = {file: it for file, it in documents if it is not None}
        if not self.documents:
            raise BadInput(
                f"{path}: found no COCO labels: a .json with images, annotations and categories"
            )

    def picture(self, name: str, labels: Path) -> Path:
        """The picture that a file of labels names. A path is never followed out of the folder."""
        written = PureWindowsPath(name)
        inside = not written.anchor and ".." not in written.parts
        for base in (labels.parent, labels.parent / "images", self.root) if inside else ():
            if (path := base.joinpath(*written.parts)).is_file():
                return path
        # As in annotations/instances_val2017.json, whose pictures lie in val2017/.
        hints = {*written.parts, labels.stem.rpartition("_")[2], labels.parent.name}
        by_fit = defaultdict(list)
        for path in self._by_name.get(written.name.casefold(), ()):
            by_fit[len(hints.intersection(path.relative_to(self.root).parts))].append(path)
        if not by_fit:
            where = "" if inside else ", and pictures outside it are not read"
            raise ValueError(f"it is not in {self.root}{where}")
        best, *others = sorted(by_fit[max(by_fit)])
        if others:
            raise ValueError(f"it could be {best} or {others[0]}")
        return best

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        by_name = defaultdict(list)
        for path in filter(self._is_plain, self.root.rglob("*")):
            by_name[path.name.casefold()].append(path)
        return by_name

    def _is_plain(self, path: Path) -> bool:
        hidden = any(it.startswith((".", "__MACOSX")) for it in path.relative_to(self.root).parts)
        return not hidden and path.is_file()


def read_picture(path: Path, size: tuple[int, int] | None = None) -> Image:
    """Upright, as labelling tools show it, unless `size` tells that one ignored the EXIF turn."""
    data = read_bytes(path, LARGEST_FILE_BYTES)
    if _pixels(data) > LARGEST_PICTURE_PX:
        raise ValueError(TOO_LARGE)
    for flags in (cv2.IMREAD_COLOR, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION):
        try:
            image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
        except cv2.error:
            image = None
        if image is None:
            raise ValueError(_DAMAGED)
        height, width = image.shape[:2]
        if size is None or abs(width * size[1] / (height * size[0]) - 1) < 0.02:
            return np.asarray(image, np.uint8)
    assert size
    raise ValueError(f"it is {width} x {height}, but was labelled as {size[0]} x {size[1]}")


def _pixels(data: bytes) -> float:
    """By the header alone: a small file can unpack to gigabytes."""
    try:
        with warnings.catch_warnings(action="ignore"), PIL.Image.open(BytesIO(data)) as picture:
            return math.prod(picture.size)
    except PIL.Image.DecompressionBombError:
        return math.inf
    except (OSError, ValueError):
        raise ValueError(_DAMAGED) from None


def _document(path: Path) -> dict[str, Any] | None:
    """None for JSON of another sort."""
    try:
        document = json.loads(decode(read_bytes(path, LARGEST_FILE_BYTES), str(path)))
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path}: this is not JSON: {error}") from None
    if not isinstance(document, dict) or not all(name in document for name in _LISTS):
        return None
    for name in _LISTS:
        entries = document[name]
        if not isinstance(entries, list) or not all(isinstance(it, dict) for it in entries):
            raise BadInput(f"{path}: {name} must be a list of objects")
    return document
