"""OpenCV's FFmpeg decoder, set up to keep quiet, use one thread and give square pixels."""

import os
import ssl
import threading

import cv2
import numpy as np

from perception.video.address import is_url, is_webcam, redact
from perception.video.frame import Image
from perception.video.pixels import MAX_PIXELS, MAX_SIDE_PX, stretch
from taktsight_api.errors import BadInput

OPEN_TIMEOUT_S = 10
READ_TIMEOUT_S = 5

# FFmpeg and OpenCV print the addresses that they fail to open, passwords included. OpenCV reads
# this variable when it first opens a video; -8 is FFmpeg's "quiet".
os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "-8"
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
# Otherwise OpenCV opens one source at a time, and a camera that hangs holds up the others.
os.environ["OPENCV_FFMPEG_IS_THREAD_SAFE"] = "1"
# OpenCV gives up after 4,096 packets of sound in a row, which is a minute and a half.
os.environ["OPENCV_FFMPEG_READ_ATTEMPTS"] = "1000000"
# The wheel's FFmpeg knows no certificate authorities, which it needs to follow a redirection.
if _authorities := ssl.get_default_verify_paths().cafile:
    os.environ.setdefault("SSL_CERT_FILE", _authorities)
# What goes to a TLS tunnel on loopback is plain text, and must not reach a web proxy.
if (_direct := os.getenv("no_proxy", os.getenv("NO_PROXY", ""))) != "*":
    os.environ["no_proxy"] = f"{_direct},127.0.0.1".lstrip(",")
# Each camera has a thread. OpenCV's own threads would spin on the other cameras' cores.
cv2.setNumThreads(0)

_OPTIONS = "OPENCV_FFMPEG_CAPTURE_OPTIONS"
os.environ.setdefault(_OPTIONS, "rtsp_flags;prefer_tcp")
_changing_options = threading.Lock()


def open_capture(source: str, name: str = "") -> cv2.VideoCapture | None:
    """Opens a source, or returns None. A picture past the size limit is refused unread."""
    if is_webcam(source):
        capture = cv2.VideoCapture(int(source) if source.isdigit() else source)
    else:
        settings = [cv2.CAP_PROP_N_THREADS, 1]
        if is_url(source):
            settings += [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, OPEN_TIMEOUT_S * 1000]
            settings += [cv2.CAP_PROP_READ_TIMEOUT_MSEC, READ_TIMEOUT_S * 1000]
        capture = cv2.VideoCapture(source, cv2.CAP_FFMPEG, settings)
    if not capture.isOpened():
        return None
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    width = int(capture.get(cv2.CAP_PROP_FRAME_WIDTH))
    height = int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
    if max(width, height) > MAX_SIDE_PX or width * height > MAX_PIXELS:
        capture.release()
        raise BadInput(
            f"{name or redact(source)}: the picture is {width} x {height}, and the limit is "
            f"{MAX_SIDE_PX} x {MAX_PIXELS // MAX_SIDE_PX}; choose a smaller stream"
        )
    return capture


def retrieve(capture: cv2.VideoCapture) -> Image | None:
    """The frame that was last grabbed, turned and stretched as the source's tags say."""
    ok, pixels = capture.retrieve()
    if not ok:
        return None
    image = np.asarray(pixels, np.uint8)
    width, height = capture.get(cv2.CAP_PROP_SAR_NUM), capture.get(cv2.CAP_PROP_SAR_DEN)
    if width <= 0 or height <= 0:
        return image
    if capture.get(cv2.CAP_PROP_ORIENTATION_META) % 180 == 90:
        width, height = height, width
    return stretch(image, image.shape[1] * width / (image.shape[0] * height))


def encoded_fps(path: str) -> float:
    """The rate that a raw H.264 or H.265 stream states in its own headers.

    FFmpeg gives such a stream the average rate of its `framerate` option, 25 by default. OpenCV
    goes by the headers only where that average is next to nothing.
    """
    with _changing_options:
        usual = os.environ[_OPTIONS]
        os.environ[_OPTIONS] = f"{usual}|framerate;1/1000000"
        try:
            return cv2.VideoCapture(path, cv2.CAP_FFMPEG).get(cv2.CAP_PROP_FPS)
        finally:
            os.environ[_OPTIONS] = usual


def codec(capture: cv2.VideoCapture) -> bytes:
    """The codec's FourCC, such as `mjpg`."""
    return (int(capture.get(cv2.CAP_PROP_FOURCC)) & 0xFFFFFFFF).to_bytes(4, "little").lower()


def timestamp_s(capture: cv2.VideoCapture) -> float:
    """The source's own time of the frame that was last grabbed."""
    return capture.get(cv2.CAP_PROP_POS_MSEC) / 1000


def is_key_frame(capture: cv2.VideoCapture) -> bool:
    return capture.get(cv2.CAP_PROP_FRAME_TYPE) == ord("I")
