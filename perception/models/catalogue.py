"""The weights that Taktsight uses. All are Google's, under Apache-2.0."""

from dataclasses import dataclass

_ASSETS = "https://storage.googleapis.com/mediapipe-assets"
_POSE_PACKAGE = "@mediapipe/pose@0.5.1675469404"


@dataclass(frozen=True, slots=True)
class Weights:
    """A model's file, its checksum, and the two places from which it can be fetched."""

    file: str
    sha256: str
    size_bytes: int
    url: str
    npm_package: str
    npm_member: str
    npm_offset: int = 0
    """Where the file starts within the member."""


PERSON_DETECTOR = Weights(
    file="object_detection_ssd_mobilenetv2_oidv4_fp16.tflite",
    sha256="d0a5255bf8c4f5a0bc4240741a76c41d5e939f7655078f945f50ab53a9375da6",
    size_bytes=9_987_728,
    url=f"{_ASSETS}/object_detection_ssd_mobilenetv2_oidv4_fp16.tflite?generation=1661875879063676",
    npm_package="@mediapipe/objectron@0.4.1675468480",
    npm_member="package/objectron_solution_packed_assets.data",
    npm_offset=184,
)
POSE_LANDMARKS = Weights(
    file="pose_landmark_full.tflite",
    sha256="e9a5c5cb17f736fafd4c2ec1da3b3d331d6edbe8a0d32395855aeb2cdfd64b9f",
    size_bytes=6_440_512,
    url=f"{_ASSETS}/pose_landmark_full.tflite?generation=1661875894245786",
    npm_package=_POSE_PACKAGE,
    npm_member="package/pose_landmark_full.tflite",
)
ALL_WEIGHTS = (PERSON_DETECTOR, POSE_LANDMARKS)
