"""Stock MediaPipe as a pose back end. Nothing else imports that package."""

from typing import Any

import cv2
import numpy as np

from perception.models.store import cache_folder, named_folder
from perception.people.person import Clarity
from perception.people.pose import CROP_PX, HIPS, SHOULDERS, Crop, Pose
from perception.video.frame import Image
from taktsight_api.errors import Failure

BUNDLE = "pose_landmarker_full.task"
BUNDLE_URL = f"https://storage.googleapis.com/mediapipe-models/pose_landmarker/pose_landmarker_full/float16/1/{BUNDLE}"


def open_landmarker(mode: str) -> Any:
    """MediaPipe's own `PoseLandmarker`, in its running mode IMAGE or VIDEO."""
    try:
        from mediapipe.tasks.python import BaseOptions, vision
    except ImportError as error:
        raise Failure(
            f"the mediapipe back end cannot be loaded ({error}); install the `mediapipe` extra, "
            "or leave out --pose-backend"
        ) from error
    bundle = (named_folder() or cache_folder() / "models") / BUNDLE
    if not bundle.is_file():
        raise Failure(f"the mediapipe back end needs {bundle}; download it from {BUNDLE_URL}")
    options = vision.PoseLandmarkerOptions(
        BaseOptions(model_asset_path=str(bundle)), running_mode=vision.RunningMode[mode]
    )
    try:
        return vision.PoseLandmarker.create_from_options(options)
    except (OSError, RuntimeError, ValueError) as error:
        raise Failure(f"MediaPipe cannot run {bundle}: {str(error).splitlines()[0]}") from error


def to_mediapipe(image: Image) -> Any:
    import mediapipe

    return mediapipe.Image(mediapipe.ImageFormat.SRGB, cv2.cvtColor(image, cv2.COLOR_BGR2RGB))


class StockMediaPipe:
    """Runs MediaPipe's detector and landmarks on each crop, so it needs to see a face."""

    def __init__(self) -> None:
        self._landmarker = open_landmarker("IMAGE")
        self.runs = 0

    def close(self) -> None:
        """Closes MediaPipe, which prints a traceback if that is left to the interpreter's exit."""
        self._landmarker.close()

    def estimate(self, image: Image, crop: Crop) -> Pose | None:
        self.runs += 1
        side_px = 2 * CROP_PX
        result = self._landmarker.detect(to_mediapipe(crop.cut(image, side_px)))
        if not result.pose_landmarks:
            return None
        points = np.array([(p.x, p.y, p.z, p.visibility) for p in result.pose_landmarks[0]], "f4")
        world = np.array([(p.x, p.y, p.z) for p in result.pose_world_landmarks[0]], "f4")
        to_picture = crop.to_picture(side_px=1)
        points[:, :2] = points[:, :2] @ to_picture[:, :2].T + to_picture[:, 2]
        points[:, 2] *= crop.side
        world[:, :2] = world[:, :2] @ crop.turn().T
        hips = points[HIPS, :2].mean(axis=0)
        spine = points[SHOULDERS, :2].mean(axis=0) - hips
        radius = 1.1 * np.linalg.norm(points[:, :2] - hips, axis=1).max()
        rim = hips + spine * radius / (np.linalg.norm(spine) + 1e-6)
        # It has no heat maps, but its own face detector has vouched for the body.
        clarity = Clarity(legs=float(points[25:29, 3].mean()))
        return Pose(points, world, clarity, Crop.of_axis(hips, rim))
