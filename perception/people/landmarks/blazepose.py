"""MediaPipe's BlazePose weights, run on OpenVINO."""

import functools
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from perception.models.catalogue import POSE_LANDMARKS
from perception.models.runtime import compile_model, core, openvino, with_byte_input
from perception.models.store import locate
from perception.people.person import Clarity
from perception.people.pose import CROP_PX, Crop, Pose
from perception.video.frame import Image

_Singles = NDArray[np.float32]

MIN_SCORE = 0.5
_POINTS = 35
"""The body's 33, then the centre and the rim of the next crop."""
_HEAT_PX = 64
_WINDOW = np.arange(-3, 4)
_CLARITY_PARTS = np.zeros((3, _POINTS), np.float32)
"""Averages the peaks for each field of `Clarity`. The face weighs as much as the shoulders."""
_CLARITY_PARTS[0, :33], _CLARITY_PARTS[2, 25:29] = 1 / 33, 1 / 4
_CLARITY_PARTS[1, :11], _CLARITY_PARTS[1, 11:13] = 1 / 22, 1 / 4
_OUTPUTS = ("Identity", "Identity_1", "Identity_3", "Identity_4")
"""Points, score, heat map and world points. Leaving out the mask halves the cost."""


class BlazePose:
    """The default pose back end: the BlazePose landmark model, without its mask output."""

    def __init__(self, precision: str | None = None) -> None:
        self._request = _compiled(precision).create_infer_request()
        self._input = self._request.get_input_tensor().data[0]
        self._input[:] = 0
        self._request.infer()  # As in `Detector`.
        self.runs = 0

    def estimate(self, image: Image, crop: Crop) -> Pose | None:
        self.runs += 1
        cv2.cvtColor(crop.cut(image), cv2.COLOR_BGR2RGB, dst=self._input)
        raw, score, heat, world = self._request.infer(share_outputs=True).to_tuple()
        if not score[0, 0] >= MIN_SCORE:
            return None
        raw, world = raw.reshape(-1, 5)[:_POINTS], world.reshape(-1, 3)[:33].copy()
        to_picture = crop.to_picture()
        points = np.empty((_POINTS, 4), np.float32)
        refined, peaks = _refine(raw[:, :2], heat[0])
        points[:, :2] = refined @ to_picture[:, :2].T + to_picture[:, 2]
        points[:, 2] = raw[:, 2] * (crop.side / CROP_PX)
        points[:, 3] = _sigmoid(raw[:, 3])
        world[:, :2] = world[:, :2] @ crop.turn().T
        clarity = Clarity(*(_CLARITY_PARTS @ peaks).tolist())
        return Pose(points[:33], world, clarity, Crop.of_axis(points[33], points[34]))

    def close(self) -> None:
        pass


def _sigmoid(logits: _Singles) -> _Singles:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * logits))


def _refine(points: _Singles, heat: _Singles) -> tuple[_Singles, _Singles]:
    """Each point at the heat map's centre of mass nearby, where the map is sure; and its peak."""
    cells = (points * (_HEAT_PX / CROP_PX)).astype(np.intp)
    near = cells[:, :, None] + _WINDOW
    inside = near.clip(0, _HEAT_PX - 1)
    valid = near == inside
    mass = _sigmoid(heat[inside[:, 1, :, None], inside[:, 0, None], np.c_[:_POINTS][:, None]])
    mass *= valid[:, 1, :, None] & valid[:, 0, None]
    margins = np.stack([mass.sum(axis=1), mass.sum(axis=2)], axis=1)
    refined = (margins * near).sum(axis=2) / (margins.sum(axis=2) + 1e-9) * (CROP_PX / _HEAT_PX)
    peaks = mass.max(axis=(1, 2))
    sure = (peaks >= 0.5) & valid[:, :, len(_WINDOW) // 2].all(axis=1)
    return np.where(sure[:, None], refined, points), peaks


@functools.cache
def _compiled(precision: str | None) -> Any:
    whole = core().read_model(locate(POSE_LANDMARKS))
    model = openvino.Model([whole.output(name) for name in _OUTPUTS], whole.get_parameters())
    return compile_model(with_byte_input(model, mean=0.0, scale=255.0), precision)
