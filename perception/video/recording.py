"""Every frame of a video file, as fast as it decodes."""

import time
from collections.abc import Iterator
from pathlib import Path

import cv2

from perception.video.address import redact
from perception.video.capture import (
    codec,
    encoded_fps,
    is_key_frame,
    open_capture,
    retrieve,
    timestamp_s,
)
from perception.video.frame import Frame, Image
from perception.video.truncation import ends_in_zeros, is_cut_off
from perception.video.view import View
from taktsight_api.errors import BadInput, Failure
from taktsight_api.v1.camera_pb2 import Camera
from taktsight_common.closing import Closing

_DEFAULT_FPS = 25.0
_FAILED_READS_AT_END = 500
"""OpenCV answers a damaged frame just as it answers the end of the file."""


class BrokenOff(Failure):
    """The file was cut off. The frames that came before are good."""


class Recording(Closing):
    """Iterates over a file's frames, upright and masked, each at its own timestamp."""

    def __init__(self, path: Path | str, camera: Camera | None = None) -> None:
        self.name = redact(str(path))
        self._view = View(camera)
        if not Path(path).is_file():
            cause = "this is a folder, not a video" if Path(path).is_dir() else "no such file"
            raise BadInput(f"{self.name}: {cause}")
        self._path = Path(path).absolute()
        capture = open_capture(str(self._path))
        if capture is None or codec(capture) == b"ansi":  # FFmpeg plays text files too.
            raise self._unreadable()
        self._capture = capture
        self.frame_count = max(0, int(capture.get(cv2.CAP_PROP_FRAME_COUNT)))
        """An estimate from the header, good for a progress bar; 0 if there is none."""
        fps = capture.get(cv2.CAP_PROP_FPS) if self.frame_count else encoded_fps(str(self._path))
        self.fps = fps if 0.001 < fps < 1000 else _DEFAULT_FPS

    def close(self) -> None:
        self._capture.release()

    def __iter__(self) -> Iterator[Frame]:
        """Skips damaged frames. If the file breaks off, it fails after the last good one."""
        started = time.time()
        number, t, shift_s = 0, -1 / self.fps, 0.0
        for number, image in self._images():
            stamp_s = timestamp_s(self._capture)
            if t < 0 or stamp_s + shift_s <= t:  # No timestamps, or two files joined.
                shift_s = t + 1 / self.fps - stamp_s
            t = max(0.0, stamp_s + shift_s)
            yield Frame(
                self._view.apply(image), number, t, started + t, is_key_frame(self._capture)
            )
        if number == 0:
            raise self._unreadable()
        if is_cut_off(self._path) or (number < self.frame_count and ends_in_zeros(self._path)):
            of = f" of {self.frame_count}" if number < self.frame_count else ""
            raise BrokenOff(f"{self.name}: the video breaks off after {number}{of} frames")

    def _images(self) -> Iterator[tuple[int, Image]]:
        number = failures = 0
        while failures < _FAILED_READS_AT_END:
            number += 1
            image = retrieve(self._capture) if self._capture.grab() else None
            failures += 1
            if image is not None:
                failures = 0
                yield number, image

    def _unreadable(self) -> BadInput:
        return BadInput(f"{self.name}: this is not a video that can be read, or it is damaged")
