"""MOTChallenge's scores: CLEAR MOT (Bernardin and Stiefelhagen) and IDF1 (Ristani et al.).

They come from py-motmetrics. TrackEval would install a second OpenCV wheel over ours.
"""

from pathlib import Path

import motmetrics
import numpy as np

from perception.people.boxes import Floats, iou

MIN_IOU = 0.5
_COUNTS = {"missed": "num_misses", "false": "num_false_positives", "switches": "num_switches"}


def read_truth(path: Path) -> Floats:
    """Rows of frame, id, left, top, right and bottom."""
    rows = np.loadtxt(path, delimiter=",")
    rows = rows[rows[:, 6] > 0, :6]
    rows[:, 4:] += rows[:, 2:4]
    return rows


def score(truth: Floats, tracks: Floats) -> dict[str, float]:
    """Both are rows as `read_truth` gives them."""
    events = motmetrics.MOTAccumulator(auto_id=True)
    for frame in np.union1d(truth[:, 0], tracks[:, 0]):
        real, said = truth[truth[:, 0] == frame], tracks[tracks[:, 0] == frame]
        overlaps = iou(real[:, 2:], said[:, 2:])
        events.update(real[:, 1], said[:, 1], np.where(overlaps >= MIN_IOU, 1 - overlaps, np.nan))
    names = ["mota", "idf1", *_COUNTS.values()]
    found = motmetrics.metrics.create().compute(events, metrics=names, return_dataframe=False)
    scores = {"MOTA": 100 * float(found["mota"]), "IDF1": 100 * float(found["idf1"])}
    return scores | {name: int(found[metric]) for name, metric in _COUNTS.items()}
