"""Finds upright people with SSD on MobileNetV2."""

import functools
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from perception.models.catalogue import PERSON_DETECTOR
from perception.models.runtime import compile_model, core, with_byte_input
from perception.models.store import locate
from perception.people import boxes
from perception.people.boxes import Floats
from perception.video.frame import Image
from perception.video.pixels import shrink

SIDE_PX = 300
MIN_SCORE = 0.12
_PERSON_CLASS = 4
_SAME_IOU = 0.4
_TIGHTEN = (0.9, 0.98)
"""This model draws its boxes loosely, most of all in width."""
_GRIDS = (19, 10, 5, 3, 2, 1)


class Detector:
    """The person class of Google's SSD model, on OpenVINO."""

    def __init__(self, precision: str | None = None) -> None:
        self._request = _compiled(precision).create_infer_request()
        self._input = self._request.get_input_tensor().data[0]
        self._input[:] = 0
        self._request.infer()  # The first run is slow, and a camera would lose frames over it.
        self.runs = 0

    def detect(self, image: Image, turns: int = 0) -> Floats:
        """Rows of left, top, right, bottom and score.

        The model sees the picture stretched to a square, and turned anticlockwise in quarters.
        """
        self.runs += 1
        square = np.rot90(shrink(image, (SIDE_PX, SIDE_PX)), turns)
        cv2.cvtColor(square, cv2.COLOR_BGR2RGB, dst=self._input)
        encodings, logits = self._request.infer(share_outputs=True).to_tuple()
        found = merge(_decode(encodings[0], logits[0, :, _PERSON_CLASS]))
        for _ in range(turns):
            found[:, :4] = found[:, [3, 0, 1, 2]] * (-1, 1, -1, 1) + (1, 0, 1, 0)
        found[:, :4] *= image.shape[1::-1] * 2
        return found


def merge(found: Floats, same_iou: float = _SAME_IOU) -> Floats:
    """Non-maximum suppression, in which the suppressed boxes vote on where the survivor lies."""
    found = found[np.argsort(-found[:, 4], kind="stable")]
    overlaps = boxes.iou(found, found)
    left = np.ones(len(found), bool)
    kept = []
    for best in range(len(found)):
        if left[best]:
            group = left & (overlaps[best] > same_iou)
            group[best] = True
            votes = (found[group, 4] * overlaps[best, group]) ** 2 + 1e-9
            kept.append([*(votes @ found[group, :4] / votes.sum()), found[best, 4]])
            left &= ~group
    return np.array(kept).reshape(-1, 5)


def _decode(encodings: NDArray[np.float32], logits: NDArray[np.float32]) -> Floats:
    chosen = logits > np.log(MIN_SCORE / (1 - MIN_SCORE))
    anchors, encodings = _anchors()[chosen], encodings[chosen]
    middle = anchors[:, :2] + encodings[:, [1, 0]] / 10 * anchors[:, 2:]
    size = np.exp(encodings[:, [3, 2]] / 5) * anchors[:, 2:] * _TIGHTEN
    return np.column_stack([boxes.around(middle, size), 1 / (1 + np.exp(-logits[chosen]))])


@functools.cache
def _anchors() -> Floats:
    """Centre and size of each prior box, as TensorFlow's object detection API lays them out."""
    scales = [*np.linspace(0.2, 0.95, len(_GRIDS)), 1.0]
    rows = []
    for layer, grid in enumerate(_GRIDS):
        scale = scales[layer]
        shapes = [(scale, ratio) for ratio in (1, 2, 1 / 2, 3, 1 / 3)]
        shapes.append(((scale * scales[layer + 1]) ** 0.5, 1))
        if layer == 0:
            shapes = [(0.1, 1), (scale, 2), (scale, 1 / 2)]
        rows += [
            ((x + 0.5) / grid, (y + 0.5) / grid, side * ratio**0.5, side / ratio**0.5)
            for y, x in np.ndindex(grid, grid)
            for side, ratio in shapes
        ]
    return np.array(rows)


@functools.cache
def _compiled(precision: str | None) -> Any:
    model = core().read_model(locate(PERSON_DETECTOR))
    return compile_model(with_byte_input(model, mean=127.5, scale=127.5), precision)
