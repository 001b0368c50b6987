"""Counts a whole recording, and draws the result for a person to check."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from perception.progress.counting.crossings import Line
from perception.progress.counting.tally import Stop, Tally
from perception.progress.counting.zone import ZoneCounter
from perception.progress.curves.zone_motion import Polygon
from perception.video.frame import Frame, Image
from perception.video.recording import BrokenOff

SHORTEST_IDLE_S = 1.0
MOST_SAMPLES = 2000
"""Of the thumbnails from which the plot's slit-scan image is cut."""
_THUMBNAIL = 48
_MARK, _PLATE, _FLASH, _STOP = (60, 220, 255), (60, 50, 44), (70, 160, 40), (40, 40, 215)


@dataclass
class CountedRecording:
    """What was counted in a recording, and where."""

    polygon: Polygon | None
    line: Line | None
    tally: Tally = field(default_factory=lambda: Tally([], [], []))
    length_s: float = 0
    frames: int = 0
    """After the first."""
    broken_off: BrokenOff | None = None
    _thumbnails: list[tuple[float, Image]] = field(default_factory=list)

    def count(self, frames: Iterable[Frame]) -> None:
        counter, idle = ZoneCounter(self.polygon, self.line, keep_all=True), dict[float, float]()
        every = 1
        try:
            for number, frame in enumerate(frames):
                counter.update(frame.image, frame.t)
                self.length_s, self.frames = frame.t, number
                if counter.cycle_s and counter.idle_s > SHORTEST_IDLE_S:
                    idle[round(frame.t - counter.idle_s, 1)] = frame.t
                if number % every == 0:
                    self._thumbnails.append((frame.t, self._thumbnail(frame.image)))
                if len(self._thumbnails) > MOST_SAMPLES:
                    self._thumbnails, every = self._thumbnails[::2], 2 * every
        except BrokenOff as fault:
            self.broken_off = fault
        counter.finish()
        spans = [Stop(*span) for span in idle.items()]
        self.tally = Tally.of(counter.pieces, spans, counter.stands_after_s)

    def plot(self, path: Path) -> None:
        """Draws the most changeable line of the zone over time, and each cycle's time below it."""
        from matplotlib.figure import Figure

        tally, figure = self.tally, Figure(figsize=(11, 5), layout="constrained")
        slit, times = figure.subplots(2, 1, sharex=True, height_ratios=(3, 2))
        t_s, pictures = zip(*self._thumbnails, strict=True)
        at_s = np.linspace(0, self.length_s, len(t_s))
        rows = _liveliest_line(np.array(pictures))[np.searchsorted(t_s, at_s, "right") - 1]
        extent = (0, max(self.length_s, 1e-3), 0, 1)
        slit.imshow(rows.swapaxes(0, 1)[..., ::-1], aspect="auto", extent=extent)
        slit.vlines(tally.ends_s, 0, 1 if len(tally.ends_s) < 150 else 0.05, color="gold", lw=1)
        slit.set(yticks=[], title=f"{len(tally.ends_s)} counted; a line marks the end of each")
        slit.set_ylabel("a slice of the picture")
        times.plot(tally.ends_s, tally.times_s, "o", ms=4)
        for stop in tally.stops:
            times.axvspan(*stop, color="tab:red", alpha=0.25, lw=0)
        times.set(xlabel="seconds; stops are red", ylabel="cycle time, s")
        times.set_ylim(0, 1.2 * max(tally.times_s, default=1))
        figure.savefig(path, dpi=110)

    def annotate(self, image: Image, t_s: float) -> Image:
        """Draws the zone or line and the count so far. The count flashes as a cycle ends."""
        size = np.array(image.shape[1::-1])
        if corners := (self.line or self.polygon):
            outline = (np.reshape(corners, (-1, 2)) * size).astype(np.int32)
            cv2.polylines(image, [outline], True, _MARK, 2, cv2.LINE_AA)
        made = bisect_right(self.tally.ends_s, t_s)
        flashes = made and t_s - self.tally.ends_s[made - 1] < min(0.3, self.tally.times_s[0] / 3)
        stands = any(stop.start_s <= t_s < stop.end_s for stop in self.tally.stops)
        text = f"{made}" + "  stop" * stands
        (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 1, 2)
        plate = _STOP if stands else _FLASH if flashes else _PLATE
        cv2.rectangle(image, (0, 0), (width + 20, height + 20), plate, cv2.FILLED)
        cv2.putText(image, text, (10, height + 10), cv2.FONT_HERSHEY_SIMPLEX, 1, (255,) * 3, 2)
        return image

    def _thumbnail(self, image: Image) -> Image:
        """Too coarse to show a face. For a line, it is that line alone."""
        corners = np.reshape(self.line or self.polygon or (0, 0, 1, 1), (-1, 2))
        along = np.linspace(0, 1, _THUMBNAIL)[:, None]
        if self.line:
            at = (corners[0] + along * (corners[1] - corners[0]))[None]
        else:
            at = np.dstack(np.meshgrid(*(corners.min(0) + along * np.ptp(corners, axis=0)).T))
        x, y = np.moveaxis((at * np.subtract(image.shape[1::-1], 1)).astype(int), -1, 0)
        return np.asarray(image[y, x])


def _liveliest_line(pictures: Image) -> Image:
    """Time x pixels x colours, of the row or column of the pictures that changes most."""
    change = np.abs(np.diff(pictures[::2].astype(np.int16), axis=0)).sum((0, 3))
    rows, columns = change.sum(1), change.sum(0)
    if len(rows) == 1 or rows.max() >= columns.max():
        return np.asarray(pictures[:, rows.argmax()])
    return np.asarray(pictures[:, :, columns.argmax()])
