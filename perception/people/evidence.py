"""Whether a track is a person. Either model alone takes a chair or a bottle for one at times."""

from collections.abc import Sequence

import numpy as np

from perception.people import appearance, boxes
from perception.people.background.model import Background
from perception.people.boxes import Floats
from perception.people.fitting import MIN_SIZE_PX, overlap
from perception.people.lying import LARGE
from perception.people.pose import CLEAR
from perception.people.track import Track, boxes_of
from perception.video.frame import Frame

UNRECOGNISED_S = 10.0
"""How long an upright shape that no model recognises counts as the person."""
_PLAUSIBLE, _VERY_CLEAR = 0.4, 0.62
_NEW_SCORE, _FAIR_SCORE, _HIGH_SCORE = 0.28, 0.35, 0.45
_FOREGROUND_SHARE = 0.2
_FIXTURE_S = 3.0


class Evidence:
    def __init__(self, size: tuple[int, int], background: Background | None) -> None:
        self._size, self._background = size, background

    def stands_out(self, box: Floats, share: float = _FOREGROUND_SHARE) -> bool | None:
        """None where the background is not known."""
        found = self._background.share(box) if self._background else None
        return None if found is None else bool(found >= share)

    def is_newcomer(self, detection: Floats, tracks: Sequence[Track]) -> bool:
        """Not a part of somebody who is tracked already, nor one box around several of them."""
        known, box = boxes_of(t for t in tracks if t.sighting is not None), detection[None]
        return bool(
            detection[4] >= _NEW_SCORE
            and boxes.extent(detection).max() >= MIN_SIZE_PX
            and boxes.share_inside(box, known).sum() < 0.6
            and boxes.share_inside(known, box).max(initial=0) < 0.7
        )

    def is_convincing(self, track: Track, others: Sequence[Track], frame: Frame) -> bool:
        """The detector, and a pose or the foreground. The weaker each is, the more it takes."""
        if track.detected_t < frame.t:
            return False
        if track.found_lying:
            return True
        fits = track.pose is not None and overlap(track.pose, track.motion.box, frame) >= 0.45
        clarity = track.pose.clarity if track.pose and fits else 0.0
        if clarity >= self._clarity_of_proof(track):
            return True
        # The detector sees several people in one who lies curled up.
        fallen = boxes_of(t for t in others if t.is_down and t.sighting is not None)
        if boxes.shared_area(track.box[None], boxes.grown(fallen, 1.5)).any():
            return False
        plausible, large = clarity >= _PLAUSIBLE, self._is_large(track)
        if self.stands_out(track.box) or track.has_moved:
            enough = track.hits >= (2 if plausible else 3) and track.best_score >= _FAIR_SCORE
            return enough and (
                plausible or track.has_moved or (large and track.best_score >= _HIGH_SCORE)
            )
        needed = _FAIR_SCORE + 0.02 if fits and track.best_clarity >= _PLAUSIBLE else _HIGH_SCORE
        return large and track.hits >= 3 and track.best_score >= needed

    def is_worth_waiting_for(self, track: Track, t: float) -> bool:
        """Whether an unconfirmed track may yet convince."""
        if track.doubts >= 2 or t - track.born_t > 0.6:
            return False
        promising = self._is_large(track) and track.best_score > _FAIR_SCORE and track.hits < 3
        return promising or self.stands_out(track.box) is not False

    def is_a_fixture(self, track: Track, t: float) -> bool:
        """Never had a clear pose and does not move; and either small, or denied by the detector."""
        if t - max(track.moved_t, track.born_t) < _FIXTURE_S:
            return False
        if track.found_lying or track.best_clarity >= self._clarity_of_proof(track):
            return False
        if not self._is_large(track):
            return not (track.has_moved and self.stands_out(track.box))
        denied = track.doubts >= 5 and t - track.detected_t > UNRECOGNISED_S
        return denied and not track.has_moved and not self.stands_out(track.box)

    def is_scenery(self, box: Floats) -> bool:
        return self.stands_out(box, share=0.05) is False

    def has_slipped(self, track: Track, others: Floats, frame: Frame) -> bool:
        """Whether a pose that the detector does not back is on a neighbour, or on a sign."""
        assert track.pose is not None
        if track.crowded:
            covered = boxes.share_inside(track.pose.box[None], others).max(initial=0)
            return bool(covered > 0.5 or overlap(track.pose, track.box, frame) < 0.5)
        if track.pose.clarity >= CLEAR:
            return False
        if track.doubts > 0 and self.is_scenery(track.pose.box):
            return True
        return not track.could_wear(appearance.colours(frame.image, track.pose.box))

    def remains_of(self, track: Track, others: Floats, frame: Frame) -> Floats | None:
        """The box of what is still there of somebody whom neither model finds."""
        last = track.recognised_box
        if self._background is None or not (track.found_lying or track.best_clarity >= _PLAUSIBLE):
            return None
        at_the_side = min(last[0], self._size[0] - last[2]) < 0.01 * self._size[0]
        if not track.is_down and (at_the_side or frame.t - track.recognised_t > UNRECOGNISED_S):
            return None
        alike = appearance.colours(frame.image, last) @ track.colours > 0.9
        if alike and self.stands_out(last) is not False:
            return last
        # Shadows and a rucked-up mat join the foreground, so it counts only within a body's reach.
        reach = boxes.around(
            boxes.centre(last), boxes.extent(last) + 0.6 * boxes.extent(last).max()
        )
        regions = self._background.bodies(outside=others, within=reach)
        pieces = [r for r in regions if boxes.share_inside(r.box[None], track.box[None]) > 0.3]
        if sum(piece.area_px for piece in pieces) < _FOREGROUND_SHARE * boxes.area(last):
            return None
        corners = np.array([piece.box for piece in pieces])
        box = np.concatenate([corners[:, :2].min(axis=0), corners[:, 2:].max(axis=0)])
        return box if track.could_wear(appearance.colours(frame.image, box)) else None

    def _clarity_of_proof(self, track: Track) -> float:
        likely = track.has_moved or self._is_large(track) or self.stands_out(track.box)
        return CLEAR if likely else _VERY_CLEAR

    def _is_large(self, track: Track) -> bool:
        return track.motion.size_px >= LARGE * min(self._size)


def share_a_body(first: Track, second: Track) -> bool:
    if first.pose is None or second.pose is None:
        return False
    gaps = np.abs(first.pose.landmarks[:, :2] - second.pose.landmarks[:, :2]).mean()
    return bool(gaps < 0.06 * first.motion.size_px)


def are_twins(first: Track, second: Track) -> bool:
    """In one place and in the same colours. Two people are that only in passing."""
    together = boxes.iou(first.box[None], second.box[None]) > 0.5
    return share_a_body(first, second) or bool(together and first.colours @ second.colours > 0.85)
