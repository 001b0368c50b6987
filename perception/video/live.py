"""The newest frame of a stream, a webcam, or a file that is played as if it were live."""

import dataclasses
import threading
import time
from collections.abc import Iterator
from typing import Self

import cv2
import structlog

from perception.video.address import is_url, is_webcam, redact
from perception.video.capture import (
    OPEN_TIMEOUT_S,
    READ_TIMEOUT_S,
    codec,
    open_capture,
    retrieve,
    timestamp_s,
)
from perception.video.clock import StreamClock
from perception.video.frame import Frame
from perception.video.recording import Recording
from perception.video.view import View
from taktsight_api.errors import BadInput
from taktsight_api.v1.camera_pb2 import Camera

MAX_AGE_S = 1.0
"""No older frame is handed out."""
SCHEMES = ("rtsp", "rtsps", "rtmp", "http", "https", "udp", "tcp")
_CATCH_UP_S = 2.0
"""A stream that stays late for this long is opened again, which empties its buffers."""
_RETRY_S = (0.2, 0.5, 1.0, 2.0)
_FAILED_READS = 25

log = structlog.get_logger()


class LiveSource:
    """Decodes in a thread of its own from the first `read`, so a slow reader only misses frames."""

    def __init__(self, source: str, camera: Camera | None = None, retry: bool = True) -> None:
        """Without `retry`, a stream ends where it would be opened again."""
        self._retry = retry
        self.name = redact(source)
        self.dropped = 0
        """Frames that were decoded and never handed out."""
        self._view = View(camera)
        self._newest: tuple[Frame, float] | None = None  # With its birth, by the monotonic clock.
        self._over = False
        self._error: Exception | None = None
        self._change = threading.Condition()
        self._closing = threading.Event()
        self._thread = threading.Thread(
            target=self._keep_newest, args=[self._open(source)], name="camera", daemon=True
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def ended(self) -> bool:
        """A file is over, and its last frame has been read. A camera never ends."""
        return self._over and self._newest is None and self._error is None

    def set_camera(self, camera: Camera | None) -> None:
        """The new rotation and masks apply from the next `read`."""
        self._view = View(camera)

    def read(self, timeout_s: float = 0.5) -> Frame | None:
        """Waits for a frame that has not been read yet."""
        if self._thread.ident is None:
            self._thread.start()
        with self._change:
            self._change.wait_for(lambda: self._newest or self._over, timeout_s)
            newest, self._newest = self._newest, None
            if newest is None:
                if self._error:
                    raise self._error
                return None
            frame, born_s = newest
            if time.monotonic() - born_s > MAX_AGE_S:
                self.dropped += 1
                return None
        return dataclasses.replace(frame, image=self._view.apply(frame.image))

    def close(self) -> None:
        self._closing.set()
        if self._thread.is_alive():
            # A call that hangs ends by its own timeout. Coming back from OpenCV while Python is
            # shutting down would abort the process.
            self._thread.join(timeout=OPEN_TIMEOUT_S + READ_TIMEOUT_S)

    def _open(self, source: str) -> Iterator[tuple[Frame, float]]:
        if is_url(source):
            scheme, rest = source.split("://", 1)
            if scheme.lower() not in SCHEMES:
                raise BadInput(f"{self.name}: an address must start with {', '.join(SCHEMES)}")
            return self._stream(f"{scheme.lower()}://{rest}", None)
        if not is_webcam(source):
            return self._play(Recording(source))
        capture = open_capture(source)
        if capture is None:
            raise BadInput(f"webcam {source} is missing, or another program is using it")
        return self._stream(source, capture)

    def _keep_newest(self, frames: Iterator[tuple[Frame, float]]) -> None:
        try:
            for newest in frames:
                with self._change:
                    self.dropped += self._newest is not None
                    self._newest = newest
                    self._change.notify_all()
        except Exception as error:  # `read` raises it in the caller's thread.
            self._error = error
        with self._change:
            self._over = True
            self._change.notify_all()

    def _play(self, recording: Recording) -> Iterator[tuple[Frame, float]]:
        started_s = time.monotonic()
        with recording:
            for frame in recording:
                # A file has no present to keep up with: if decoding falls behind, it plays slower.
                started_s = max(started_s, time.monotonic() - frame.t - MAX_AGE_S / 2)
                if self._closing.wait(started_s + frame.t - time.monotonic()):
                    return
                yield dataclasses.replace(frame, wall_time=time.time()), time.monotonic()

    def _stream(
        self, source: str, capture: cv2.VideoCapture | None
    ) -> Iterator[tuple[Frame, float]]:
        clock, number, attempts = StreamClock(), 0, 0
        while not self._closing.is_set():
            capture = capture or open_capture(source)
            if capture is not None:
                clock.reconnect()
                for _ in self._grab(capture, clock, source):
                    number += 1
                    image = retrieve(capture) if clock.lag_s < MAX_AGE_S else None
                    if image is None:
                        self.dropped += 1
                        continue
                    if attempts:
                        log.info("The camera sends frames again", source=self.name)
                    attempts = 0
                    frame = Frame(image, number, clock.t, time.time() - clock.lag_s)
                    yield frame, time.monotonic() - clock.lag_s
                capture.release()
                capture = None
            if not self._retry:
                return
            if attempts == 0 and not self._closing.is_set():
                log.warning(
                    "No frames from the camera; check its address and password. Trying again",
                    source=self.name,
                )
            self._closing.wait(_RETRY_S[min(attempts, len(_RETRY_S) - 1)])
            attempts += 1

    def _grab(self, capture: cv2.VideoCapture, clock: StreamClock, source: str) -> Iterator[None]:
        """Stops at each decoded frame, for as long as this connection is worth keeping."""
        # Motion JPEG over HTTP has no timestamps, and FFmpeg makes some up at 25 a second.
        stamped = not (source.startswith("http") and codec(capture) == b"mjpg")
        failures, grabbed_s, prompt_s = 0, time.monotonic(), time.monotonic()
        while not self._closing.is_set():
            ok, now_s = capture.grab(), time.monotonic()
            if not ok:
                failures += 1
                if failures > _FAILED_READS or now_s - grabbed_s >= READ_TIMEOUT_S:
                    return
                continue
            failures, grabbed_s = 0, now_s
            lag_before_s = clock.lag_s
            clock.tick(timestamp_s(capture) if stamped else None, now_s)
            if clock.lag_s < MAX_AGE_S or lag_before_s < MAX_AGE_S:
                prompt_s = now_s
            elif now_s - prompt_s > _CATCH_UP_S:
                return
            yield
