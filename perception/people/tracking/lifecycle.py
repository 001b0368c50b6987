"""When a track begins, when it is confirmed as a person, and when it ends.

Either model alone takes a chair or a bottle for a person at times, so a track needs the detector
and also a pose, foreground or movement.
"""

from collections.abc import Iterator

import numpy as np

from perception.people import boxes
from perception.people.background.model import Background
from perception.people.boxes import Floats
from perception.people.detection.backoff import RegionBackoff
from perception.people.detection.lying import is_large
from perception.people.landmarks.fitting import MIN_SIZE_PX, overlap
from perception.people.person import CLEAR, PLAUSIBLE, VERY_CLEAR
from perception.people.tracking.association import earlier_self
from perception.people.tracking.correction import Corrector
from perception.people.tracking.track import GLIMPSE_S, UNRECOGNISED_S, Track, boxes_of
from perception.video.frame import Frame

MAX_PEOPLE = 40
HIDDEN_S = 4.0
"""How long a track waits for somebody who is out of sight."""
_DUPLICATE_S = 1.5
"""After this, the younger of two tracks on one person is ended."""
_NEW_SCORE, _FAIR_SCORE, _HIGH_SCORE = 0.28, 0.35, 0.45
_FIXTURE_S = 3.0


class Lifecycle:
    """Adds tentative tracks to the tracker's list, numbers those that convince, and ends tracks."""

    def __init__(
        self,
        tracks: list[Track],
        corrector: Corrector,
        background: Background,
        numbers: Iterator[int],
    ) -> None:
        self._tracks, self._corrector, self._background = tracks, corrector, background
        self._numbers = numbers
        self._scenery = RegionBackoff(every_s=2.0, saved_tries=3)

    def begin(self, frame: Frame, rows: Floats, colours: Floats) -> None:
        """Begins a tentative track for each unmatched detection that may be a newcomer."""
        for row, own in zip(rows[: MAX_PEOPLE - len(self._tracks)], colours, strict=False):
            box = row[:4]
            if self._is_newcomer(row) and (
                self._background.stands_out(box) is not False or self._scenery.tries(box, frame.t)
            ):
                track = Track.at(box, own, frame.t)
                self._corrector.with_detection(track, frame, row, own)
                self._tracks.append(track)

    def review(self, frame: Frame) -> bool:
        """Confirms the tracks that have earned it, and ends those that are over.

        Returns whether any was confirmed.
        """
        any_confirmed = False
        for track in self._tracks[::-1]:  # Newcomers first: one may revive an older track.
            people = [other for other in self._tracks if other.number]
            if track.number:
                keep = self._goes_on(track, frame)
            elif any(_share_a_body(other, track) for other in people):
                keep = False
            elif self._is_convincing(track, people, frame):
                any_confirmed, keep = True, self._confirm(track, frame.t)
            else:
                keep = self._may_yet_convince(track, frame)
            if not keep:
                self._tracks.remove(track)
        return any_confirmed

    def _is_newcomer(self, row: Floats) -> bool:
        """Whether a detection is neither part of a tracked person nor a box around several."""
        known, box = boxes_of(it for it in self._tracks if it.sighting is not None), row[None]
        return bool(
            row[4] >= _NEW_SCORE
            and boxes.extent(row).max() >= MIN_SIZE_PX
            and boxes.share_inside(box, known).sum() < 0.6
            and boxes.share_inside(known, box).max(initial=0) < 0.7
        )

    def _is_convincing(self, track: Track, people: list[Track], frame: Frame) -> bool:
        """Whether the detector, and a pose or foreground, have shown a track often enough."""
        if track.detected_t < frame.t:
            return False
        if track.found_lying:
            return True
        fits = track.pose is not None and overlap(track.pose, track.filter.box, frame) >= 0.45
        clarity = track.pose.clarity.whole if track.pose and fits else 0.0
        if clarity >= self._clarity_of_proof(track, frame):
            return True
        # The detector sees several people in one who lies curled up.
        fallen = boxes_of(it for it in people if it.is_down and it.sighting is not None)
        if boxes.shared_area(track.box[None], boxes.grown(fallen, 1.5)).any():
            return False
        plausible, large = clarity >= PLAUSIBLE, is_large(track.filter.box, frame.size)
        if self._background.stands_out(track.box) or track.has_moved:
            enough = track.hits >= (2 if plausible else 3) and track.best_score >= _FAIR_SCORE
            return enough and (
                plausible or track.has_moved or (large and track.best_score >= _HIGH_SCORE)
            )
        needed = _FAIR_SCORE + 0.02 if fits and track.best_clarity >= PLAUSIBLE else _HIGH_SCORE
        return large and track.hits >= 3 and track.best_score >= needed

    def _may_yet_convince(self, track: Track, frame: Frame) -> bool:
        if track.misses >= 2 or frame.t - track.born_t > 0.6:
            return False
        promising = is_large(track.filter.box, frame.size) and track.best_score > _FAIR_SCORE
        return (promising and track.hits < 3) or self._background.stands_out(track.box) is not False

    def _confirm(self, track: Track, t: float) -> bool:
        """False if the track turns out to be a lost one, which then goes on in its place."""
        if self._background.stands_out(track.box) is False:
            self._background.forget(boxes.grown(track.box, 1.2))
        lost = [it for it in self._tracks if it.number and it.recognised_t < track.born_t]
        if (earlier := earlier_self(track, lost)) is not None:
            earlier.resume(track)
            return False
        track.number, track.distinct_t = next(self._numbers), t
        return True

    def _goes_on(self, track: Track, frame: Frame) -> bool:
        elders = (it for it in self._tracks if track.crowded and 0 < it.number < track.number)
        if not any(_are_duplicates(elder, track) for elder in elders):
            track.distinct_t = frame.t
        if frame.t - track.distinct_t > _DUPLICATE_S or self._is_a_fixture(track, frame):
            return False
        inside = boxes.area(boxes.clipped(track.box, frame.size)) / boxes.area(track.box)
        has_left = track.sighting is None and inside < 0.5 and not track.is_down
        return frame.t - track.seen_t < (GLIMPSE_S if has_left else HIDDEN_S)

    def _is_a_fixture(self, track: Track, frame: Frame) -> bool:
        """Whether a track is furniture: still, never clear, and small or denied by the detector."""
        if frame.t - max(track.moved_t, track.born_t) < _FIXTURE_S:
            return False
        if track.found_lying or track.best_clarity >= self._clarity_of_proof(track, frame):
            return False
        stands_out = self._background.stands_out(track.box)
        if not is_large(track.filter.box, frame.size):
            return not (track.has_moved and stands_out)
        denied = track.misses >= 5 and frame.t - track.detected_t > UNRECOGNISED_S
        return denied and not track.has_moved and not stands_out

    def _clarity_of_proof(self, track: Track, frame: Frame) -> float:
        likely = track.has_moved or is_large(track.filter.box, frame.size)
        return CLEAR if likely or self._background.stands_out(track.box) else VERY_CLEAR


def _share_a_body(first: Track, second: Track) -> bool:
    if first.pose is None or second.pose is None:
        return False
    gaps = np.abs(first.pose.landmarks[:, :2] - second.pose.landmarks[:, :2]).mean()
    return bool(gaps < 0.06 * first.filter.size_px)


def _are_duplicates(first: Track, second: Track) -> bool:
    """Whether two tracks have the same place and colours, which two people have only briefly."""
    together = boxes.iou(first.box[None], second.box[None]) > 0.5
    return _share_a_body(first, second) or bool(together and first.colours @ second.colours > 0.85)
