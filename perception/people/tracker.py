"""Tracking by detection, for everybody in one camera's view.

Each frame goes through the same four steps:

1. predict: move each track by its Kalman filter, and follow its pose into the new frame;
2. detect: run the detector where a pose was lost, people are close together or something is new;
3. associate: match detections to tracks;
4. update: correct each track, begin, confirm and end tracks, and learn the background.

While everybody is easy to follow, most frames need no detection.
"""

import itertools
import math
from dataclasses import replace

import numpy as np

from perception.people import boxes
from perception.people.aspect import SqueezeDetector, widened
from perception.people.backend import PoseBackend, load_landmarker
from perception.people.background.model import Background
from perception.people.boxes import Floats
from perception.people.camera_motion import CameraMotion
from perception.people.detection.search import PersonSearch
from perception.people.detection.ssd import Detector
from perception.people.landmarks.fitting import PoseFitter
from perception.people.person import Person
from perception.people.tracking.association import associate
from perception.people.tracking.correction import Corrector
from perception.people.tracking.lifecycle import Lifecycle
from perception.people.tracking.prediction import predict
from perception.people.tracking.track import Track, boxes_of
from perception.video.frame import Frame

_DETECT_EVERY_S = 0.15
"""How often it looks for newcomers while everybody who is known is easy to follow."""
_DROPPED_S, _HURRY_S = 0.15, 10.0
"""A gap that dropped frames leave, and for how long after it speed comes before exact landmarks."""
_SUSPECT_SCORE = 0.25


class PeopleTracker:
    """Turns a camera's frames into numbered people, with their boxes and landmarks."""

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
        self._fitter = PoseFitter(self._landmarker, use_flow=flow)
        self._use_background = background
        self._squeeze = SqueezeDetector(self._landmarker, (1, 1))
        self._widening = 1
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
        unconfirmed = boxes_of(track for track in self._tracks if not track.number)
        people = boxes_of(track for track in self._tracks if track.sighting is not None)
        regions = self._background.regions(outside=people)
        moving = [box for box, _ in regions if not self._background.may_be_light(box)]
        unmatched = self._unmatched[boxes.share_inside(self._unmatched, people).sum(axis=1) < 0.6]
        return np.vstack([unmatched, unconfirmed, *moving]) / ((self._widening, 1) * 2)

    def reset(self) -> None:
        """Forgets the people and the scene. Track numbers go on counting."""
        self._tracks: list[Track] = []
        self._size, self._number = (0, 0), 0
        self._t = self._detected_t = self._dropped_t = -math.inf
        self._background = Background((1, 1), enabled=False)
        self._unmatched = boxes.NO_BOXES

    def close(self) -> None:
        self._landmarker.close()

    def update(self, frame: Frame) -> list[Person]:
        """Takes the next frame, and returns the confirmed people in it."""
        if frame.size != self._squeeze.size:
            self._squeeze = SqueezeDetector(self._landmarker, frame.size)
        self._widening = self._squeeze.widening
        people = self._track(replace(frame, image=widened(frame.image, self._widening)))
        people = [person.squeezed(self._widening) for person in people]
        if self._squeeze.is_due(frame.t) and (seen := [it.box for it in people if it.seen]):
            self._squeeze.test(frame.image, frame.t, max(map(np.array, seen), key=boxes.area))
        return people

    def _track(self, frame: Frame) -> list[Person]:
        dt_s, tracks = self._advance(frame), self._tracks
        predict(tracks, frame, dt_s, self._fitter, self.is_hurried)
        if frame.t - self._detected_t < _DETECT_EVERY_S and all(it.is_easy for it in tracks):
            for track in tracks:
                self._corrector.without_detection(track, frame)
        else:
            self._detect_and_update(frame, tracks)
        self._camera.update(frame, boxes_of(tracks))
        return [track.person(frame, self._camera.has_moved) for track in tracks if track.number]

    def _detect_and_update(self, frame: Frame, tracks: list[Track]) -> None:
        self._detected_t = frame.t
        self._background.observe(frame.image)
        found = self._search.detect(frame, tracks)

        matches = associate(tracks, found)

        self._corrector.update(frame, found, matches)
        unmatched = sorted(set(range(len(found.rows))) - set(matches.values()))
        self._lifecycle.begin(frame, found.rows[unmatched], found.colours[unmatched])
        self._corrector.hold_lying(frame, self._search.find_lying(frame, tracks))
        if self._lifecycle.review(frame):
            self._search.reward()
        self._learn_background(frame)
        likely = (found.rows[:, 4] > _SUSPECT_SCORE) & ~found.scenery
        self._unmatched = found.rows[[row for row in unmatched if likely[row]], :4]

    def _advance(self, frame: Frame) -> float:
        """Returns the seconds since the last frame. Another size or an earlier time starts anew."""
        if frame.size != self._size or frame.t < self._t:
            self.reset()
            self._size, self._number = frame.size, frame.number
            self._t = self._started_t = frame.t
            self._background = Background(frame.size, enabled=self._use_background)
            self._camera = CameraMotion()
            self._search = PersonSearch(self._detector, frame.size, self._background)
            self._corrector = Corrector(self._tracks, self._fitter, self._background)
            self._lifecycle = Lifecycle(
                self._tracks, self._corrector, self._background, self._numbers
            )
        dt_s = frame.t - self._t
        if frame.number > self._number + 1 and dt_s > _DROPPED_S:
            self._dropped_t = frame.t
        self._t, self._number = frame.t, frame.number
        return dt_s

    def _learn_background(self, frame: Frame) -> None:
        # Whoever may be there at the start is left out too, or they would leave a ghost behind.
        people = [it for it in self._tracks if it.number or it.born_t == self._started_t]
        poses = [track.pose for track in people if track.pose and track.has_clear_pose]
        if self._background.learn(frame.t, boxes_of(people), poses):
            self._search.restart()
