"""The tracker's third step: which detection is which person."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from perception.people import boxes
from perception.people.boxes import Floats
from perception.people.detection.search import Detections
from perception.people.tracking.track import Track

MAX_COST = 11.0
"""In nats. Higher bridges longer gaps, and takes more strangers for the same person."""
_COLOUR_COST = 14.0
_SCORE_COST = 2.5
_UNCONFIRMED_COST = 2.0
_SCENERY_COST = 6.0
_ALONE_IOU = 0.2
_REUNION_SIZES, _REUNION_COLOUR = 2.5, 0.5
"""The distance and the difference in colour of which either alone rules a reunion out."""


def associate(tracks: Sequence[Track], detections: Detections) -> dict[Track, int]:
    """Each track's detection, by the Hungarian method on motion, colours and score.

    A detection that the background model takes for scenery must fit all the better.
    """
    found, colours, scenery, _ = detections
    if not tracks or not len(found):
        return {}
    costs = np.array([_costs(track, found, colours, scenery) for track in tracks])
    rows, columns = linear_sum_assignment(np.minimum(costs, MAX_COST))
    matches = {
        tracks[r]: int(c) for r, c in zip(rows, columns, strict=True) if costs[r, c] < MAX_COST
    }
    # A fall changes a box faster than the motion model allows, but nobody else is near.
    for track in tracks:
        if track.number and not track.crowded and track not in matches:
            places = np.array([track.box, track.pose.box if track.pose else track.recognised_box])
            overlaps = boxes.iou(places, found).max(axis=0) * (found[:, 4] > 0.25) * ~scenery
            overlaps *= [track.could_wear(each) for each in colours]
            overlaps *= ~_is_above(found, track.recognised_box)
            overlaps[list(matches.values())] = 0
            if overlaps.max() > _ALONE_IOU:
                matches[track] = int(overlaps.argmax())
    return matches


def _is_above(found: Floats, box: Floats) -> NDArray[np.bool_]:
    """Whether a shape is above the track, and so was uncovered by a fall and is not the body."""
    height = box[3] - box[1]
    return np.asarray((found[:, 3] < box[3] - 0.2 * height) & (found[:, 1] < box[1] + 0.1 * height))


def earlier_self(newcomer: Track, lost: Sequence[Track]) -> Track | None:
    """The lost track that a newcomer most likely continues: near, and in the same colours."""

    def cost(track: Track) -> float:
        gaps = boxes.centre(np.array([track.box, track.recognised_box])) - boxes.centre(
            newcomer.box
        )
        size_px = max(track.filter.size_px, newcomer.filter.size_px)
        unlike = 1 - float(track.colours @ newcomer.colours)
        return float(np.hypot(*gaps.T).min() / size_px / _REUNION_SIZES + unlike / _REUNION_COLOUR)

    return min((track for track in lost if cost(track) < 1), key=cost, default=None)


def _costs(track: Track, found: Floats, colours: Floats, scenery: NDArray[np.bool_]) -> Floats:
    return np.asarray(
        track.filter.surprise(found)
        + _COLOUR_COST * (1 - colours @ track.colours)
        + _SCORE_COST * np.maximum(0, np.log(0.4 / found[:, 4]))
        + (_SCENERY_COST * scenery if track.number else _UNCONFIRMED_COST)
    )
