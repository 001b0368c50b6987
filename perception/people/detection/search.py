"""The tracker's second step: runs the detector where a track or the foreground calls for it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from perception.people import boxes
from perception.people.background.model import Background
from perception.people.boxes import Floats
from perception.people.detection.backoff import RegionBackoff
from perception.people.detection.lying import LyingSearch
from perception.people.detection.ssd import Detector
from perception.people.detection.windows import DetectorWindow, WindowedDetector
from perception.people.tracking import appearance
from perception.people.tracking.track import GLIMPSE_S, Track, boxes_of
from perception.video.frame import Frame

_CHECK_EVERY_S, _CLEAR_CHECK_EVERY_S = 2.0, 8.0
"""How often the detector confirms somebody whose pose is being followed, if vague and if clear."""
_ALONE_EVERY_S = 0.09
"""The least time between two looks at somebody who is alone and has no pose."""


class Detections(NamedTuple):
    """What the detector found in one frame. The arrays have one row for each detection."""

    rows: Floats
    """Left, top, right, bottom and score."""
    colours: Floats
    scenery: NDArray[np.bool_]
    """The background model sees no change there."""
    sought: list[Track]
    """The tracks that the detector looked for, and had a fair view of."""


class PersonSearch:
    """Spends the detector's runs on doubtful tracks, on new foreground and on a slow sweep."""

    def __init__(self, detector: Detector, size: tuple[int, int], background: Background) -> None:
        self._background = background
        self._detector = WindowedDetector(detector, size)
        self._lying = LyingSearch(detector, size)
        self._solid_regions = RegionBackoff(every_s=1.0, saved_tries=3)
        self._faint_regions = RegionBackoff(every_s=4.0, saved_tries=1)

    def detect(self, frame: Frame, tracks: Sequence[Track]) -> Detections:
        due = [track for track in tracks if self._is_due(track, frame.t)]
        due.sort(key=lambda track: track.checked_t)
        windows = self._windows(frame.t, tracks, due)
        rows = self._detector.look(frame.image, windows)
        if len(rows):
            self._lying.note(rows, frame.t, _accounted_for(tracks, frame.t))
        return Detections(
            rows,
            np.array([appearance.colours(frame.image, row) for row in rows]),
            np.array([self._background.is_scenery(row) for row in rows], bool),
            [track for track in due if self._detector.shows(windows, track.box)],
        )

    def find_lying(self, frame: Frame, tracks: Sequence[Track]) -> Floats | None:
        """Looks closely at one wide shape that no track explains. Returns its box if a body."""
        busy = any(track.number and not track.is_down for track in tracks)
        return self._lying.examine(frame.image, frame.t, _accounted_for(tracks, frame.t), busy)

    def reward(self) -> None:
        """A person has been found, so the next foreground region need not wait."""
        self._solid_regions.reward()

    def restart(self) -> None:
        """Searches the whole picture again, for new light or a new view."""
        self._detector.restart()
        self._lying.restart()

    def _is_due(self, track: Track, t: float) -> bool:
        waited_s = t - track.checked_t
        if track.lying:
            return False
        if not track.number:
            eager = track.hits < 3 or self._background.stands_out(track.box)
            return eager or waited_s > GLIMPSE_S / 2
        if track.crowded or track.pose is None:
            return (track.crowded or waited_s > _ALONE_EVERY_S) and track.look_retry.is_due(t)
        return waited_s > (_CLEAR_CHECK_EVERY_S if track.has_clear_pose else _CHECK_EVERY_S)

    def _windows(self, t: float, tracks: Sequence[Track], due: list[Track]) -> list[DetectorWindow]:
        targets = [track.box for track in due]
        lately_seen = boxes_of(track for track in tracks if t - track.seen_t <= GLIMPSE_S)
        for box, _ in self._background.regions(outside=boxes.grown(lately_seen, 1.5))[:4]:
            faint = self._background.may_be_light(box)
            if (self._faint_regions if faint else self._solid_regions).tries(box, t):
                targets.append(box)
        windows = self._detector.cover(np.array(targets)) if targets else []
        if not self._background.enabled:
            windows.append(self._detector.whole)
        if sweep := self._detector.sweep(t, busy=any(track.number for track in tracks)):
            windows.append(sweep)
        return list(dict.fromkeys(windows))


def _accounted_for(tracks: Sequence[Track], t: float) -> Floats:
    return boxes_of(track for track in tracks if track.is_accounted_for(t))
