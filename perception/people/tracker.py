"""Follows everybody in a camera's view, frame by frame.

Each frame goes through the same steps, and each step runs only for those who still need it:
follow the pose from the last frame; detect where that failed, where people are close together and
where something new has come in; fall back on the foreground; confirm or end tracks; learn the
background everywhere else.
"""

import itertools
import math

import numpy as np

from perception.people import appearance, boxes
from perception.people.association import associate, earlier_self
from perception.people.backend import PoseBackend, load_landmarker
from perception.people.background.model import Background
from perception.people.boxes import Floats
from perception.people.curiosity import Curiosity
from perception.people.detector import Detector
from perception.people.evidence import Evidence, are_twins, share_a_body
from perception.people.fitting import Fitter, overlap
from perception.people.lookout import Lookout, Window
from perception.people.lying import Heap, LyingSearch, touching
from perception.people.motion import Motion
from perception.people.person import Person
from perception.people.track import Track, boxes_of
from perception.video.frame import Frame

MAX_PEOPLE = 40
HIDDEN_S = 4.0
"""How long a track waits for somebody who is out of sight."""
_GLIMPSE_S = 0.4
"""How long a prediction is trusted, and the track of somebody who has walked out is kept."""
_BEHIND_S = 1.5
"""How long it is trusted while somebody else is in front."""
_TWINS_S = 1.5
"""After this, the younger of two tracks on one person is ended."""
_CHECK_EVERY_S, _CLEAR_CHECK_EVERY_S = 2.0, 8.0
"""How often the detector confirms somebody whose pose is being followed, if vague and if clear."""
_ALONE_EVERY_S = 0.09
"""And, at most, somebody who is alone and has no pose."""
_DROPPED_S, _HURRY_S = 0.15, 10.0
"""A gap that dropped frames leave, and for how long after it speed comes before exact landmarks."""
_SUSPECT_SCORE = 0.25
_SURVEY_EVERY_S = 0.15
"""How often it looks for newcomers while everybody who is known is easy to follow."""


class PeopleTracker:
    def __init__(
        self,
        backend: PoseBackend = PoseBackend.OPENVINO,
        *,
        background: bool = True,
        flow: bool = True,
        precision: str | None = None,
    ) -> None:
        """`background` and `flow` save inference; switch them off to measure how much."""
        self._landmarker = load_landmarker(backend, precision)
        self._detector = Detector(precision)
        self._fitter = Fitter(self._landmarker, use_flow=flow)
        self._use_background = background
        self._numbers = itertools.count(1)
        if background:
            Background.warm()
        self.reset()

    @property
    def counts(self) -> dict[str, int]:
        """Inferences so far, by model."""
        return {"detector": self._detector.runs, "pose": self._landmarker.runs}

    @property
    def is_hurried(self) -> bool:
        """Frames have been dropped lately. Flow then does more, as each drop would add work."""
        return self._t < self._dropped_t + _HURRY_S

    @property
    def suspects(self) -> Floats:
        """Boxes that may hold somebody who is not tracked yet, for `blur_faces`."""
        suspects = [track.box for track in self._tracks if not track.number]
        people = boxes_of(track for track in self._tracks if track.sighting is not None)
        if self._background:
            regions = self._background.regions(outside=people)
            suspects += [box for box, _ in regions if not self._background.may_be_light(box)]
        unclaimed = self._unclaimed[boxes.share_inside(self._unclaimed, people).sum(axis=1) < 0.6]
        return np.vstack([unclaimed, *suspects])

    def reset(self) -> None:
        """Forgets the people and the scene. Track numbers go on counting."""
        self._tracks: list[Track] = []
        self._size = (0, 0)
        self._t = self._surveyed_t = self._dropped_t = -math.inf
        self._number = 0
        self._background: Background | None = None
        self._unclaimed = boxes.NO_BOXES

    def close(self) -> None:
        self._landmarker.close()

    def update(self, frame: Frame) -> list[Person]:
        if frame.size != self._size or frame.t < self._t:
            self._start(frame)
        dt_s, self._t = frame.t - self._t, frame.t
        if frame.number > self._number + 1 and dt_s > _DROPPED_S:
            self._dropped_t = frame.t
        self._number = frame.number
        self._predict(dt_s)
        for track in self._tracks:
            self._fitter.follow(track, frame, dt_s, self.is_hurried)
        settled = all(t.number and t.pose and not (t.crowded or t.heap) for t in self._tracks)
        if settled and frame.t - self._surveyed_t < _SURVEY_EVERY_S:
            for track in self._tracks:
                self._do_without_detection(track, frame)
        else:
            self._survey(frame)
        return [self._person(track) for track in self._tracks if track.number]

    def _start(self, frame: Frame) -> None:
        self._tracks, self._size = [], frame.size
        self._t, self._number, self._dropped_t = frame.t, frame.number, -math.inf
        self._started_t, self._surveyed_t = frame.t, -math.inf
        self._background = Background(frame.size) if self._use_background else None
        self._evidence = Evidence(frame.size, self._background)
        self._lookout = Lookout(self._detector, frame.size)
        self._lying = LyingSearch(self._detector, frame.size)
        self._curiosity = Curiosity(every_s=1.0, saved_tries=3)
        self._faint_curiosity = Curiosity(every_s=4.0, saved_tries=1)
        self._second_thoughts = Curiosity(every_s=2.0, saved_tries=3)

    def _predict(self, dt_s: float) -> None:
        for track in self._tracks:
            track.sighting = None
            track.motion.predict(min(dt_s, 1.0), braking=self._t - track.seen_t > _BEHIND_S)
        if len(self._tracks) == 1:
            self._tracks[0].crowded = False
        elif self._tracks:
            reach = boxes.grown(boxes_of(self._tracks), 1.3)
            near = boxes.shared_area(reach, reach) * [track.number for track in self._tracks]
            np.fill_diagonal(near, 0)
            for track, neighbours in zip(self._tracks, near, strict=True):
                track.crowded = bool(neighbours.any())

    def _survey(self, frame: Frame) -> None:
        self._surveyed_t = frame.t
        if self._background:
            self._background.observe(frame.image)
        self._detect(frame)
        self._search_floor(frame)
        for track in self._tracks[::-1]:  # Newcomers first: one may revive an older track.
            if not self._review(track, frame):
                self._tracks.remove(track)
        self._learn(frame)

    def _detect(self, frame: Frame) -> None:
        wanted = sorted(filter(self._needs_look, self._tracks), key=lambda track: track.checked_t)
        windows = self._windows(wanted)
        found = self._lookout.look(frame.image, windows)
        if len(found):
            self._lying.note(found, frame.t, self._accounted_for())
        colours = np.array([appearance.colours(frame.image, row) for row in found])
        scenery = np.array([self._evidence.is_scenery(row) for row in found])
        matches = associate(self._tracks, found, colours, scenery)
        for track, row in matches.items():
            self._take(track, frame, found[row], colours[row])
        for track in self._tracks:
            if track not in matches:
                if track in wanted and self._lookout.shows(windows, track.box):
                    track.checked_t, track.doubts = frame.t, track.doubts + 1
                    track.look_retry.record(frame.t, worked=False)
                self._do_without_detection(track, frame)
        unclaimed = sorted(set(range(len(found))) - set(matches.values()))
        likely = [row for row in unclaimed if found[row, 4] > _SUSPECT_SCORE and not scenery[row]]
        self._unclaimed = found[likely, :4]
        for row in unclaimed[: MAX_PEOPLE - len(self._tracks)]:
            if self._evidence.is_newcomer(found[row], self._tracks):
                self._begin(frame, found[row], colours[row])

    def _search_floor(self, frame: Frame) -> None:
        """Keeps each heap where it was found, whatever the models make of it, and seeks more."""
        busy = any(track.number and not track.is_down for track in self._tracks)
        body = self._lying.examine(frame.image, frame.t, self._accounted_for(), busy)
        if body is not None:
            self._take_heap(frame, body)
        for track in self._tracks:
            if track.heap and track.heap.is_unchanged(frame.image):
                track.sight(frame.t, track.heap.box)
                track.motion.jump(track.heap.box)
            elif track.heap:
                track.heap = None
                if not track.crowded:  # Or else it may be a passer-by who hides them.
                    track.moved_t = frame.t

    def _take_heap(self, frame: Frame, body: Floats) -> None:
        """Any track that is on the body already was made of a part of it, or of a vague pose."""
        box, colours = body[:4], appearance.colours(frame.image, body)
        on_it = touching(box[None], boxes_of(self._tracks))[0]
        parts = list(itertools.compress(self._tracks, on_it))
        track = next((part for part in parts if part.number), None)
        self._tracks = [it for it in self._tracks if it.number or it not in parts]
        if track is None:
            track = Track(Motion(box), colours, resting_box=box, born_t=frame.t)
            self._tracks.append(track)
        track.heap, track.found_lying = Heap(frame.image, box), True
        track.colours = track.clothes = colours
        track.detected_t = frame.t

    def _accounted_for(self) -> Floats:
        return boxes_of(t for t in self._tracks if t.is_accounted_for(self._t))

    def _needs_look(self, track: Track) -> bool:
        if track.heap:
            return False
        if not track.number:
            eager = track.hits < 3 or self._evidence.stands_out(track.box)
            return eager or self._t - track.checked_t > _GLIMPSE_S / 2
        if track.crowded or track.pose is None:
            rested = track.crowded or self._t - track.checked_t > _ALONE_EVERY_S
            return rested and track.look_retry.is_due(self._t)
        wait_s = _CLEAR_CHECK_EVERY_S if track.has_clear_pose else _CHECK_EVERY_S
        return self._t - track.checked_t > wait_s

    def _windows(self, wanted: list[Track]) -> list[Window]:
        targets = [track.box for track in wanted]
        if self._background:
            lately_seen = boxes_of(t for t in self._tracks if self._t - t.seen_t <= _GLIMPSE_S)
            regions = self._background.regions(outside=boxes.grown(lately_seen, 1.5))
            for box, _ in regions[:4]:
                faint = self._background.may_be_light(box)
                if (self._faint_curiosity if faint else self._curiosity).tries(box, self._t):
                    targets.append(box)
        windows = self._lookout.cover(np.array(targets)) if targets else []
        if not self._background:
            windows.append(self._lookout.whole)
        if sweep := self._lookout.sweep(self._t, busy=any(track.number for track in self._tracks)):
            windows.append(sweep)
        return list(dict.fromkeys(windows))

    def _take(self, track: Track, frame: Frame, detection: Floats, colours: Floats) -> None:
        """The detector says who is where. A pose that disagrees has slipped to something else."""
        box, score = self._completed(detection[:4], track), float(detection[4])
        covered = boxes.share_inside(box[None], self._others(track)).max(initial=0)
        track.hits, track.doubts = track.hits + 1, 0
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

    def _completed(self, box: Floats, track: Track) -> Floats:
        """Somebody who is walking out of the side of the picture is as wide as before."""
        width, box = boxes.extent(track.motion.box)[0], box.copy()
        if box[0] < 0.01 * self._size[0]:
            box[0] = min(box[0], box[2] - width)
        elif box[2] > 0.99 * self._size[0]:
            box[2] = max(box[2], box[0] + width)
        return box

    def _begin(self, frame: Frame, detection: Floats, colours: Floats) -> None:
        box = detection[:4]
        is_scenery = self._evidence.stands_out(box) is False
        if is_scenery and not self._second_thoughts.tries(box, frame.t):
            return
        track = Track(Motion(box), colours, resting_box=box, born_t=frame.t)
        self._take(track, frame, detection, colours)
        self._tracks.append(track)

    def _do_without_detection(self, track: Track, frame: Frame) -> None:
        others = self._others(track)
        if track.pose is not None and self._evidence.has_slipped(track, others, frame):
            track.pose = None
        if track.pose is not None:
            track.sight(frame.t, track.pose.box, doubt=1.0 + track.crowded)
            if not track.crowded and frame.t - track.coloured_t > (0.2 if track.is_down else 0.5):
                track.recolour(frame.t, appearance.colours(frame.image, track.box), share=0.3)
        elif track.number and (track.is_down or not track.crowded):
            box = self._evidence.remains_of(track, others, frame)
            if box is not None:
                self._fitter.fit(track, frame, box)
                track.sight(frame.t, box, doubt=2.0, recognised=track.pose is not None)

    def _review(self, track: Track, frame: Frame) -> bool:
        """Confirms a new track that has earned it. False for a track that is over."""
        if not track.number:
            people = [other for other in self._tracks if other.number]
            if any(share_a_body(other, track) for other in people):
                return False
            if self._evidence.is_convincing(track, people, frame):
                return self._confirm(track)
            return self._evidence.is_worth_waiting_for(track, frame.t)
        elders = (t for t in self._tracks if track.crowded and 0 < t.number < track.number)
        if not any(are_twins(elder, track) for elder in elders):
            track.distinct_t = frame.t
        if frame.t - track.distinct_t > _TWINS_S or self._evidence.is_a_fixture(track, frame.t):
            return False
        gone = track.sighting is None and self._share_in_picture(track) < 0.5 and not track.is_down
        return frame.t - track.seen_t < (_GLIMPSE_S if gone else HIDDEN_S)

    def _confirm(self, track: Track) -> bool:
        """False if the track turns out to be a lost one, which then goes on in its place."""
        self._curiosity.reward()
        if self._background and self._evidence.stands_out(track.box) is False:
            self._background.forget(boxes.grown(track.box, 1.2))
        lost = [t for t in self._tracks if t.number and t.recognised_t < track.born_t]
        if (earlier := earlier_self(track, lost)) is not None:
            earlier.resume(track)
            return False
        track.number, track.distinct_t = next(self._numbers), self._t
        return True

    def _learn(self, frame: Frame) -> None:
        # Whoever may be there at the start is left out too, or they would leave a ghost behind.
        people = [t for t in self._tracks if t.number or t.born_t == self._started_t]
        poses = [track.pose for track in people if track.pose and track.has_clear_pose]
        if self._background and self._background.learn(frame.t, boxes_of(people), poses):
            self._lookout.restart()
            self._lying.restart()

    def _person(self, track: Track) -> Person:
        seen, hidden_s = track.sighting is not None, self._t - track.seen_t
        trusted_s = _BEHIND_S if track.crowded else _GLIMPSE_S
        left, top, right, bottom = track.box.tolist()
        inside = (min(right, self._size[0]) - max(left, 0)) / (right - left)
        return Person(
            track=track.number,
            box=(left, top, right, bottom),
            seen=seen,
            landmarks=track.pose.landmarks if track.pose else None,
            world=track.pose.world if track.pose else None,
            in_view=(seen and track.is_down)
            or (hidden_s <= trusted_s and inside > (0.4 if seen else 0.6)),
            is_heap=track.heap is not None and not track.has_clear_pose,
        )

    def _share_in_picture(self, track: Track) -> float:
        return float(boxes.area(boxes.clipped(track.box, self._size)) / boxes.area(track.box))

    def _others(self, track: Track) -> Floats:
        return boxes_of(other for other in self._tracks if other.number and other is not track)
