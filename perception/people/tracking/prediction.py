"""The tracker's first step: where each person should be in the new frame."""

from collections.abc import Sequence

import numpy as np

from perception.people import boxes
from perception.people.landmarks.fitting import PoseFitter
from perception.people.tracking.track import BEHIND_S, Track, boxes_of
from perception.video.frame import Frame


def predict(
    tracks: Sequence[Track], frame: Frame, dt_s: float, fitter: PoseFitter, hurried: bool
) -> None:
    """Advances each Kalman filter, marks the tracks that are close together, and follows poses."""
    for track in tracks:
        track.sighting, track.crowded = None, False
        track.filter.predict(min(dt_s, 1.0), braking=frame.t - track.seen_t > BEHIND_S)
    if len(tracks) > 1:
        reach = boxes.grown(boxes_of(tracks), 1.3)
        near = boxes.shared_area(reach, reach) * [track.number for track in tracks]
        np.fill_diagonal(near, 0)
        for track, neighbours in zip(tracks, near, strict=True):
            track.crowded = bool(neighbours.any())
    for track in tracks:
        fitter.follow(track, frame, dt_s, hurried)
