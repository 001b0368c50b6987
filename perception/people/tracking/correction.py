"""The tracker's update of each track, from its detection, its pose or the foreground."""

import itertools

import numpy as np

from perception.people import boxes
from perception.people.background.model import FOREGROUND_SHARE, Background
from perception.people.boxes import Floats
from perception.people.detection.lying import LyingBody, touching
from perception.people.detection.search import Detections
from perception.people.landmarks.fitting import PoseFitter, overlap
from perception.people.person import PLAUSIBLE
from perception.people.tracking import appearance
from perception.people.tracking.track import UNRECOGNISED_S, Track, boxes_of
from perception.video.frame import Frame


class Corrector:
    """Gives each track this frame's box and pose, from the best evidence that there is."""

    def __init__(self, tracks: list[Track], fitter: PoseFitter, background: Background) -> None:
        self._tracks, self._fitter, self._background = tracks, fitter, background

    def update(self, frame: Frame, found: Detections, matches: dict[Track, int]) -> None:
        for track, row in matches.items():
            self.with_detection(track, frame, found.rows[row], found.colours[row])
        for track in self._tracks:
            if track not in matches:
                if track in found.sought:
                    track.checked_t, track.misses = frame.t, track.misses + 1
                    track.look_retry.record(frame.t, worked=False)
                self.without_detection(track, frame)

    def with_detection(self, track: Track, frame: Frame, row: Floats, colours: Floats) -> None:
        """Takes the detector's box. A pose that disagrees with it has slipped, and is refitted."""
        box, score = _uncut(row[:4], track, frame), float(row[4])
        covered = boxes.share_inside(box[None], self._others(track)).max(initial=0)
        track.hits, track.misses = track.hits + 1, 0
        track.best_score = max(track.best_score, score)
        track.detected_t = track.checked_t = frame.t
        if covered < 0.25:
            track.recolour(frame.t, colours, share=max(0.1, 1 / track.hits))
        stayed = boxes.iou(box[None], track.recognised_box[None]) > 0.7 and track.is_down
        track.look_retry.record(frame.t, worked=track.crowded or not stayed)
        if overlap(track.pose, box, frame) < (0.4 if track.crowded else 0.25):
            track.pose = None
            self._fitter.fit(track, frame, box)
        if track.pose is not None and track.number and not track.crowded:
            box = track.pose.box
        track.sight(frame.t, box, doubt=1 + covered + 3 * max(0.0, 0.35 - score))

    def without_detection(self, track: Track, frame: Frame) -> None:
        """Takes the box of the followed pose or, failing that, of the foreground."""
        if self._pose_has_slipped(track, frame):
            track.pose = None
        if track.pose is not None:
            track.sight(frame.t, track.pose.box, doubt=1.0 + track.crowded)
            if not track.crowded and frame.t - track.coloured_t > (0.2 if track.is_down else 0.5):
                track.recolour(frame.t, appearance.colours(frame.image, track.box), share=0.3)
        elif track.number and (track.is_down or not track.crowded):
            box = self._foreground_box(track, frame)
            if box is not None:
                self._fitter.fit(track, frame, box)
                track.sight(frame.t, box, doubt=2.0, recognised=track.pose is not None)

    def hold_lying(self, frame: Frame, new_body: Floats | None) -> None:
        """Keeps each body that was found lying in its place, for as long as it looks the same."""
        if new_body is not None:
            self._take_lying(frame, new_body[:4])
        for track in self._tracks:
            if track.is_clearly_upright:  # Somebody who sits with their legs out is wide too.
                track.lying = None
            elif track.lying and track.lying.is_unchanged(frame.image):
                track.sight(frame.t, track.lying.box)
                track.filter.jump(track.lying.box)
            elif track.lying:
                track.lying = None
                if not track.crowded:  # Or else it may be a passer-by who hides them.
                    track.moved_t = frame.t

    def _take_lying(self, frame: Frame, box: Floats) -> None:
        """Any track that is on the body already was made of a part of it, or of a vague pose."""
        colours = appearance.colours(frame.image, box)
        on_it = touching(box[None], boxes_of(self._tracks))[0]
        parts = list(itertools.compress(self._tracks, on_it))
        track = next((part for part in parts if part.number), None)
        self._tracks[:] = [it for it in self._tracks if it.number or it not in parts]
        if track is None:
            track = Track.at(box, colours, frame.t)
            self._tracks.append(track)
        track.lying, track.found_lying = LyingBody(frame.image, box), True
        track.colours = track.clothes = colours
        track.detected_t = frame.t

    def _pose_has_slipped(self, track: Track, frame: Frame) -> bool:
        """Whether a pose that the detector does not back is on a neighbour, or on a sign."""
        if track.pose is None:
            return False
        if track.crowded:
            covered = boxes.share_inside(track.pose.box[None], self._others(track)).max(initial=0)
            return bool(covered > 0.5 or overlap(track.pose, track.box, frame) < 0.5)
        if track.has_clear_pose:
            return False
        if track.misses > 0 and self._background.is_scenery(track.pose.box):
            return True
        return not track.could_wear(appearance.colours(frame.image, track.pose.box))

    def _foreground_box(self, track: Track, frame: Frame) -> Floats | None:
        """The box of what is still there of somebody whom neither model finds."""
        last = track.recognised_box
        if not self._background.enabled:
            return None
        if not (track.found_lying or track.best_clarity >= PLAUSIBLE):
            return None
        at_the_side = min(last[0], frame.size[0] - last[2]) < 0.01 * frame.size[0]
        if not track.is_down and (at_the_side or frame.t - track.recognised_t > UNRECOGNISED_S):
            return None
        alike = appearance.colours(frame.image, last) @ track.colours > 0.9
        if alike and self._background.stands_out(last) is not False:
            return last
        # Shadows and a rucked-up mat join the foreground, so it counts only within a body's reach.
        reach = boxes.around(
            boxes.centre(last), boxes.extent(last) + 0.6 * boxes.extent(last).max()
        )
        regions = self._background.bodies(outside=self._others(track), within=reach)
        pieces = [r for r in regions if boxes.share_inside(r.box[None], track.box[None]) > 0.3]
        if sum(piece.area_px for piece in pieces) < FOREGROUND_SHARE * boxes.area(last):
            return None
        corners = np.array([piece.box for piece in pieces])
        box = np.concatenate([corners[:, :2].min(axis=0), corners[:, 2:].max(axis=0)])
        return box if track.could_wear(appearance.colours(frame.image, box)) else None

    def _others(self, track: Track) -> Floats:
        return boxes_of(other for other in self._tracks if other.number and other is not track)


def _uncut(box: Floats, track: Track, frame: Frame) -> Floats:
    """Gives somebody who is walking out of the side of the picture their former width."""
    width, box = boxes.extent(track.filter.box)[0], box.copy()
    if box[0] < 0.01 * frame.size[0]:
        box[0] = min(box[0], box[2] - width)
    elif box[2] > 0.99 * frame.size[0]:
        box[2] = max(box[2], box[0] + width)
    return box
