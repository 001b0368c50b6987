"""Counts the parts that cross a line, as blobs in a slit-scan image of that line over time."""

import statistics
from collections import deque
from typing import NamedTuple, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from perception.progress.counting.cycles import Piece
from perception.video.frame import Image
from taktsight_common.kernels import kernel

Line: TypeAlias = tuple[float, float, float, float]
"""Two ends, as fractions of the picture's width and height."""

SAMPLES = 96
"""Along the line."""
ROWS = 400
"""Of the slit-scan image. A row is added when the line changes, so a stopped belt adds none."""
CHANGED_LEVELS = 10
REPEATS = 4
"""Rows that are still added after the last change, to close a part."""
EDGE_LEVELS, PART_LEVELS, FULL_WIDTH_LEVELS = 20, 36, 60
"""How far from the belt's colour a part's edge is, its core, and a part that covers the line.

With less, seams, stains and shadows are counted; with more, a part of the belt's colour is not.
"""
SHAKE = 4
"""The samples by which the camera may shake."""
NARROWEST = 4
"""Samples."""
SPECK = 0.1
"""A blob with less than this share of the usual part's area is no part."""
SHADOW = 0.5
"""Nor is one with less than this share of the contrast of each of the last three."""
EVERY_S = 0.25


class _Blob(NamedTuple):
    start_s: float
    end_s: float
    samples: slice
    area: int
    strength: float

    def is_in_line_with(self, other: "_Blob") -> bool:
        a, b = self.samples, other.samples
        shared = min(a.stop, b.stop) - max(a.start, b.start)
        return bool(2 * shared > min(a.stop - a.start, b.stop - b.start))


class CrossingCounter:
    """Finds the belt's colours anew each time, so a part may lie on the line at the start."""

    def __init__(self, line: Line) -> None:
        self._along = np.linspace(line[:2], line[2:], 4 * SAMPLES)
        self._rows: deque[Image] = deque(maxlen=ROWS)
        self._times_s: deque[float] = deque(maxlen=ROWS)
        self._repeats = 0
        self._looked_s = self._closed_s = -np.inf
        """When the rows were last searched, and the time up to which parts had left by then."""
        self._latest: deque[_Blob] = deque(maxlen=15)
        self.progress_s: float | None = None
        """When the last part left the line."""

    def update(self, image: Image, t_s: float) -> list[Piece]:
        """Returns the parts that have left the line."""
        row = self._sample(image)
        changed = not self._rows or (cv2.absdiff(row, self._rows[-1]) > CHANGED_LEVELS).sum() > 2
        self._repeats = 0 if changed else self._repeats + 1
        if self._repeats <= REPEATS:
            self._rows.append(row)
            self._times_s.append(t_s)
        is_due = self._repeats < REPEATS and t_s - self._looked_s >= EVERY_S
        if not (is_due or self._repeats == REPEATS):
            return []
        self._looked_s = t_s
        return self._parts(len(self._rows) - 3)

    def finish(self) -> list[Piece]:
        """Returns the parts that left in the last frames of a recording."""
        return self._parts(len(self._rows) - 1)

    def _sample(self, image: Image) -> Image:
        at = (self._along * np.subtract(image.shape[1::-1], 1)).astype(np.float32)
        band = at + np.array([(-1, -1), (1, 1), (-1, 1), (1, -1)], np.float32)[:, None]
        fine = cv2.remap(image, band, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return np.asarray(cv2.resize(fine, (SAMPLES, 1), interpolation=cv2.INTER_AREA)[0])

    def _parts(self, before_row: int) -> list[Piece]:
        """Those that end before that row, and had not ended at the last search."""
        if before_row < 2:
            return []
        slit, times_s = np.array(self._rows), np.array(self._times_s)
        contrast = np.minimum(*(_contrast(slit, belt) for belt in _belts(slit)))
        mask = (contrast > EDGE_LEVELS).astype(np.uint8)
        opened = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((1, 3), np.uint8))
        closed = cv2.morphologyEx(opened, cv2.MORPH_CLOSE, np.ones((1, 5), np.uint8))
        _, labels, boxes, _ = cv2.connectedComponentsWithStats(closed)
        parts = []
        for label, (left, top, width, height, area) in enumerate(boxes.tolist()):
            last = top + height - 1
            if not label or last >= before_row or times_s[last] <= self._closed_s:
                continue
            box = np.s_[top : last + 1, left : left + width]
            inside = labels[box] == label
            strength = float(np.percentile(contrast[box][inside], 75))
            blob = _Blob(float(times_s[top]), float(times_s[last + 1]), box[1], area, strength)
            if _stands_out(slit, box, inside, strength) and self._is_another_part(blob):
                self._latest.append(blob)
                parts.append(Piece(blob.start_s, blob.end_s, blob.end_s - blob.start_s, 0))
        self._closed_s = max(self._closed_s, float(times_s[before_row - 1]))
        parts.sort(key=lambda part: part.end_s)
        if parts:
            self.progress_s = parts[-1].end_s
        return parts

    def _is_another_part(self, blob: _Blob) -> bool:
        """It is not the rest of a part that has been counted, a speck, or a shadow among parts."""
        latest = list(self._latest)
        if any(blob.start_s <= other.end_s and blob.is_in_line_with(other) for other in latest):
            return False
        if len(latest) > 2 and blob.strength < SHADOW * min(b.strength for b in latest[-3:]):
            return False
        return not latest or blob.area >= SPECK * statistics.median(b.area for b in latest)


def _belts(slit: Image) -> list[Image]:
    """The colours of the empty line, as a rule and lately, since the camera or the light may drift.

    A part adds edges, so the empty rows are those with the fewest.
    """
    edges = cv2.absdiff(slit[:, 2:], slit[:, :-2]).sum((1, 2))
    usual = np.argsort(edges)[: len(slit) // 3 + 1]
    latest = np.flatnonzero(edges <= 1.1 * edges[usual[-1]])[-5:]
    chosen = usual[:: 1 + len(usual) // 24], latest
    return [np.asarray(np.median(slit[rows], 0), np.uint8) for rows in chosen]


@kernel(allocates=True)
def _contrast(slit: Image, belt: Image) -> Image:
    """Each pixel's distance from the nearest of the belt's colours around its place."""
    contrast = np.full(slit.shape[:2], 255, np.uint8)
    for row, at in np.ndindex(contrast.shape):
        for near in range(max(at - SHAKE, 0), min(at + SHAKE + 1, SAMPLES)):
            apart = 0
            for channel in range(3):
                apart = max(apart, abs(np.int64(slit[row, at, channel]) - belt[near, channel]))
            if apart < contrast[row, at]:
                contrast[row, at] = apart
    return contrast


def _stands_out(
    slit: Image, box: tuple[slice, slice], inside: NDArray[np.bool_], strength: float
) -> bool:
    """A part differs from the belt and from its surroundings. A shifting edge does not."""
    rows, columns = box
    if (columns.start == 0 or columns.stop == SAMPLES) and inside.shape[1] < SAMPLES / 5:
        return False
    if inside.shape[1] < NARROWEST or strength < PART_LEVELS:
        return False
    if inside.shape[1] > 0.9 * SAMPLES:
        return bool(strength > FULL_WIDTH_LEVELS)
    colours = slit[box].astype(np.int16)
    row = np.arange(len(inside))
    first, last = inside.argmax(1), inside.shape[1] - 1 - inside[:, ::-1].argmax(1)
    middle = colours[row, (first + last) // 2]
    for beside in (columns.start + first - 3, columns.start + last + 3):
        around = slit[rows][row, np.clip(beside, 0, SAMPLES - 1)]
        apart = np.abs(around - middle).max(1)
        if (apart < EDGE_LEVELS)[(beside >= 0) & (beside < SAMPLES)].sum() > 0.6 * len(row):
            return False
    return True
