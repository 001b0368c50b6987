"""The choice of what finds landmarks. Light to import, for the command line."""

from enum import StrEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from perception.people.pose import Landmarker


class PoseBackend(StrEnum):
    """The libraries that can run the landmark model."""

    OPENVINO = "openvino"
    MEDIAPIPE = "mediapipe"
    """Stock MediaPipe, from the `mediapipe` extra: slower, and the reference for parity."""


def load_landmarker(backend: PoseBackend, precision: str | None = None) -> "Landmarker":
    if backend == PoseBackend.MEDIAPIPE:
        from perception.people.landmarks.stock import StockMediaPipe

        return StockMediaPipe()
    from perception.people.landmarks.blazepose import BlazePose

    return BlazePose(precision)
