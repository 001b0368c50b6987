"""One picture of a camera's view, from which to read off the corners of zones and masks."""

import time
from pathlib import Path

import cv2
import numpy as np

from perception.people.detection.ssd import Detector
from perception.people.detection.windows import WindowedDetector
from perception.people.drawing import draw_label
from perception.people.faces import blur_faces
from perception.video.address import is_url, is_webcam
from perception.video.capture import OPEN_TIMEOUT_S
from perception.video.frame import Frame, Image
from perception.video.live import LiveSource
from perception.video.network.faults import CameraFault
from perception.video.recording import Recording
from taktsight_api.errors import BadInput, Unavailable
from taktsight_api.v1.camera_pb2 import Camera
from taktsight_common.files import replacing

ENDINGS = (".png", ".jpg", ".jpeg")
_MAYBE_SCORE = 0.25
_WHITE, _OUTLINE = (255, 255, 255), (240, 205, 120)


def take(source: str, camera: Camera, at_s: float, trust: str = "") -> Frame:
    """The first frame that is at least `at_s` into the source."""
    if not (is_url(source) or is_webcam(source)):
        with Recording(source, camera) as recording:
            frame = next((frame for frame in recording if frame.t >= at_s), None)
        if frame is None:
            raise BadInput(f"{recording.name}: the video is shorter than {at_s:g} s")
        return frame
    with LiveSource(source, camera, retry=False, trust=trust) as live:
        deadline_s = time.monotonic() + 2 * OPEN_TIMEOUT_S + at_s
        while not live.ended and time.monotonic() < deadline_s:
            if (frame := live.read()) and frame.t >= at_s:
                return frame
    fault = live.fault or CameraFault("the camera sends no frames")
    raise Unavailable(f"{live.name}: {fault}. {fault.advice}")


def without_faces(image: Image) -> Image:
    """One picture has no track to go by, so whatever might be a person is blurred whole."""
    detector = WindowedDetector(Detector(), (image.shape[1], image.shape[0]))
    found = detector.look(image, detector.everywhere())
    return blur_faces(image, [], found[found[:, 4] >= _MAYBE_SCORE, :4])


def draw_grid(picture: Image) -> None:
    """A line at each tenth, labelled in the fractions that the site file takes."""
    height, width = picture.shape[:2]
    lined = picture.copy()
    marks = [(f"0.{n}", width * n // 10, height * n // 10) for n in range(1, 10)]
    for _, x, y in marks:
        for colour, shift in ((_WHITE, 0), ((0, 0, 0), 1)):
            cv2.line(lined, (x + shift, 0), (x + shift, height), colour)
            cv2.line(lined, (0, y + shift), (width, y + shift), colour)
    cv2.addWeighted(lined, 0.35, picture, 0.65, 0, dst=picture)
    for text, x, y in marks:
        draw_label(picture, text, (x, 0), _WHITE)
        draw_label(picture, text, (0, y), _WHITE)


def draw_outlines(picture: Image, camera: Camera) -> None:
    for name, polygon in [
        *((name, zone.polygon) for name, zone in camera.zones.items()),
        *((name, thing.polygon) for name, thing in camera.equipment.items()),
    ]:
        corners = (np.array([(p.x, p.y) for p in polygon]) * picture.shape[1::-1]).astype(np.int32)
        cv2.polylines(picture, [corners], True, _OUTLINE, 2, cv2.LINE_AA)
        draw_label(picture, name, corners[0].tolist(), _OUTLINE)


def check_name(path: Path, source: str) -> None:
    if path.suffix.lower() not in ENDINGS:
        raise BadInput(f"{path}: the name of a picture must end in {', '.join(ENDINGS)}")
    if not path.parent.is_dir():
        raise BadInput(f"{path}: the folder {path.parent} does not exist")
    if path.is_file() and Path(source).is_file() and path.samefile(source):
        raise BadInput(f"{path}: this is the input, and would be overwritten")


def write(path: Path, picture: Image) -> None:
    with replacing(path) as draft:
        draft.write_bytes(cv2.imencode(path.suffix.lower(), picture)[1].tobytes())
