"""The newest frame of a stream, a webcam, or a file that is played as if it were live."""

import contextvars
import dataclasses
import threading
import time
from collections.abc import Iterator

import cv2
import structlog
from tenacity import Retrying, retry_if_exception_type, wait_exponential

from perception.video.address import is_url, is_webcam, redact
from perception.video.capture import (
    OPEN_TIMEOUT_S,
    READ_TIMEOUT_S,
    codec,
    is_key_frame,
    open_capture,
    retrieve,
    timestamp_s,
)
from perception.video.clock import StreamClock
from perception.video.frame import Frame
from perception.video.network.connector import Connector
from perception.video.network.faults import CameraFault
from perception.video.recording import Recording
from perception.video.view import View
from taktsight_api.errors import BadInput
from taktsight_api.v1.camera_pb2 import Camera
from taktsight_common.closing import Closing

MAX_AGE_S = 1.0
"""No older frame is handed out."""
_CATCH_UP_S = 2.0
"""A stream that stays late for this long is opened again, which empties its buffers."""
_FIRST_RETRY_S, _RETRY_S = 0.25, 2.0
_FAILED_READS = 25

log = structlog.get_logger()


class LiveSource(Closing):
    """A camera's newest frame.

    It decodes in a thread of its own from the first `read`, so a slow reader only misses frames.
    """

    def __init__(
        self,
        source: str,
        camera: Camera | None = None,
        retry: bool = True,
        *,
        trust: str = "",
        aspect: str = "",
    ) -> None:
        """Without `retry`, a stream ends where it would be opened again.

        `trust` is the setting of `Trust`. `aspect` overrules the camera's.
        """
        self.name = redact(source)
        self.dropped = 0
        """Frames that were decoded and never handed out."""
        self.fault: CameraFault | None = None
        """Why the latest attempt to open it failed, until frames come again."""
        self._source, self._retry, self._aspect = source, retry, aspect
        self.set_camera(camera)
        self._connector = Connector(source, trust) if is_url(source) else None
        self._newest: tuple[Frame, float] | None = None  # With its birth, by the monotonic clock.
        self._over = False
        self._error: Exception | None = None
        self._change = threading.Condition()
        self._closing = threading.Event()
        self._thread = threading.Thread(
            target=contextvars.copy_context().run,  # The log's context names the camera.
            args=[self._keep_newest, self._frames()],
            name="camera",
            daemon=True,
        )

    @property
    def ended(self) -> bool:
        """A file is over, and its last frame has been read. A camera never ends."""
        return self._over and self._newest is None and self._error is None

    def set_camera(self, camera: Camera | None) -> None:
        """The new aspect, rotation and masks apply from the next `read`."""
        self._view = View(camera, self._aspect)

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
        if self._connector:
            self._connector.close()

    def _frames(self) -> Iterator[tuple[Frame, float]]:
        if self._connector:
            return self._stream(None)
        if not is_webcam(self._source):
            return self._play(Recording(self._source))
        try:
            return self._stream(self._open())
        except CameraFault as fault:
            raise BadInput(str(fault)) from None

    def _open(self) -> cv2.VideoCapture:
        if self._connector:
            return self._connector.open(self._closing)
        if (capture := open_capture(self._source)) is None:
            raise CameraFault(f"webcam {self._source} is missing, or another program is using it")
        return capture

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

    def _stream(self, capture: cv2.VideoCapture | None) -> Iterator[tuple[Frame, float]]:
        clock, number = StreamClock(), 0
        while (capture := capture or self._reopen()) is not None:
            clock.reconnect()
            for _ in self._grab(capture, clock):
                number += 1
                if (image := retrieve(capture) if clock.lag_s < MAX_AGE_S else None) is None:
                    self.dropped += 1
                    continue
                if self.fault:
                    log.info("The camera sends frames again", source=self.name)
                    self.fault = None
                wall_time = time.time() - clock.lag_s
                frame = Frame(image, number, clock.t, wall_time, is_key_frame(capture))
                yield frame, time.monotonic() - clock.lag_s
            capture.release()
            capture = None
            self._note(CameraFault("the camera's stream has stopped"))
            if not self._retry or self._closing.wait(_FIRST_RETRY_S):
                return

    def _reopen(self) -> cv2.VideoCapture | None:
        """Tries until it opens. None if the source is closed first, or is not to be tried again."""
        retrying = Retrying(
            retry=retry_if_exception_type(CameraFault),
            wait=wait_exponential(_FIRST_RETRY_S, _RETRY_S),
            stop=lambda _: not self._retry or self._closing.is_set(),
            sleep=self._closing.wait,  # type: ignore[arg-type]
            after=lambda state: self._note(state.outcome.exception()),  # type: ignore[union-attr, arg-type]
            retry_error_callback=lambda _: None,
        )
        return retrying(self._open)

    def _note(self, fault: CameraFault) -> None:
        if self._retry and not self._closing.is_set() and str(fault) != str(self.fault):
            log.warning("No frames", source=self.name, cause=str(fault), advice=fault.advice)
        self.fault = fault

    def _grab(self, capture: cv2.VideoCapture, clock: StreamClock) -> Iterator[None]:
        """Yields after each grabbed frame, until the stream fails, stays late or is closed."""
        # Motion JPEG over HTTP has no timestamps, and FFmpeg makes some up at 25 a second.
        stamped = not (self._source.lower().startswith("http") and codec(capture) == b"mjpg")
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
