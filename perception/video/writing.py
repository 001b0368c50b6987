"""Writes pictures to a video file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2

from perception.video.frame import Image
from taktsight_api.errors import BadInput
from taktsight_common.closing import Closing

CODECS = {".mp4": "vp09", ".webm": "VP80", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG"}
"""By the file's ending. Browsers play the first two; the others are many times faster to write."""
_VPX_BITS_PER_PIXEL = 0.15
"""OpenCV's default is nearly lossless, which takes libvpx three times as long."""


def check_ending(path: Path) -> None:
    if path.suffix.lower() not in CODECS:
        raise BadInput(f"{path}: the name of a video must end in {', '.join(CODECS)}")


class VideoFile(Closing):
    """A video that is being written. It takes the size of its first picture."""

    def __init__(self, path: Path, fps: float) -> None:
        check_ending(path)
        # MPEG-4 counts time in 16 bits, which a rate with more decimals would overflow.
        self._path, self._fps = path, max(0.01, round(fps, 2))
        self._writer = cv2.VideoWriter()
        self._size = (0, 0)

    def close(self) -> None:
        self._writer.release()

    def write(self, image: Image) -> None:
        size = image.shape[1], image.shape[0]
        if not self._writer.isOpened():
            self._open(size)
        self._writer.write(image if size == self._size else cv2.resize(image, self._size))

    def _open(self, size: tuple[int, int]) -> None:
        self._size, codec = size, CODECS[self._path.suffix.lower()]
        bit_rate = round(_VPX_BITS_PER_PIXEL * size[0] * size[1] * self._fps)
        settings = [cv2.VIDEOWRITER_PROP_BITRATE, min(max(bit_rate, 100_000), 50_000_000)]
        with _without_stderr():  # OpenCV warns that WebM has no codec tags, which is harmless.
            opened = self._writer.open(
                str(self._path.absolute()),
                cv2.CAP_FFMPEG,
                cv2.VideoWriter.fourcc(*codec),
                self._fps,
                size,
                settings if codec.lower().startswith("vp") else [],
            )
        if not opened:
            raise BadInput(f"{self._path}: a video cannot be written there")


@contextmanager
def _without_stderr() -> Iterator[None]:
    with os.fdopen(os.dup(2), "wb") as stderr, Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), 2)
