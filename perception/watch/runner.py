"""Runs cameras: one in the calling thread, or many in threads that share the models."""

import re
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from difflib import get_close_matches
from typing import TYPE_CHECKING

import structlog
from tenacity import RetryCallState, Retrying, wait_fixed

from perception.reports import describe
from perception.video.live import LiveSource
from perception.watch.briefings import Briefings
from perception.watch.loop import sight_observation, watch
from perception.watch.sources import CameraSource
from perception.watch.state_folder import open_spool, state_folder
from perception.watch.uplink import Uplink
from taktsight_api.client import Client
from taktsight_api.errors import BadInput, Failure
from taktsight_api.v1.observation_pb2 import Briefing, Observation, SightObservation

if TYPE_CHECKING:
    from perception.pipeline import Pipeline

RESTART_S = 5.0
STOPPING_S = 25.0
"""Longer than a stream that hangs takes to time out."""

log = structlog.get_logger()
_loading_models = threading.Lock()


@dataclass(frozen=True)
class Runner:
    """Connects each camera's source, pipeline and uplink, and runs its loop."""

    server: str
    open_pipeline: Callable[[Briefing], "Pipeline"]
    stop: threading.Event

    def run(self, camera: CameraSource) -> None:
        """Watches until a recording ends or `stop` is set."""
        with ExitStack() as stack:
            video = LiveSource(camera.source, trust=camera.trust, aspect=camera.aspect)
            stack.enter_context(video)
            service = stack.enter_context(Client(self.server, camera.token)).cameras
            folder = state_folder(self.server, camera.name)
            spool = stack.enter_context(closing(open_spool(folder)))
            briefings = Briefings(service, camera.name, folder / "briefing.json")
            stack.callback(briefings.close)
            briefing = briefings.current()
            _check_name(camera, briefing)
            with _loading_models:  # The first camera compiles them, and the others find them.
                pipeline = stack.enter_context(closing(self.open_pipeline(briefing)))
            if not camera.is_recording:
                pipeline.behaviour.remember_in(folder / "down.json")
            uplink = stack.enter_context(closing(Uplink(service, camera.name, spool)))
            log.info(
                "Watching",
                source=video.name,
                camera=camera.name,
                zones=len(briefing.camera.zones),
                masks=len(briefing.camera.masks),
                stations=len(briefing.stations),
            )
            turns = watch(
                video, pipeline, briefings, uplink, stop=self.stop, fault=lambda: video.fault
            )
            frames, rate = 0, _RateLog()
            try:
                for turn in turns:
                    frames += turn.frame is not None
                    rate.update(frames, video.dropped)
                    for observation in turn.observations:
                        _log(observation)
            except Exception:
                uplink.report([sight_observation(SightObservation.STATE_FAILED, uplink.clock())])
                raise
        if uplink.waiting and not self.stop.is_set():
            cause = uplink.trouble or "the scheduler is slow"
            raise Failure(f"{uplink.waiting} observations wait on disk for the next watch: {cause}")
        if uplink.refused:
            raise Failure(f"the scheduler refused {uplink.refused} observations")

    def run_all(self, cameras: Sequence[CameraSource]) -> None:
        """A live camera that fails is started again. No failure of one stops another."""
        done: set[str] = set()
        threads = [
            threading.Thread(target=self._keep_running, args=[camera, done], daemon=True)
            for camera in cameras
        ]
        for thread in threads:
            thread.start()
        while any(thread.is_alive() for thread in threads) and not self.stop.wait(0.2):
            pass
        deadline_s = time.monotonic() + STOPPING_S
        for thread in threads:
            thread.join(max(0, deadline_s - time.monotonic()))
        if failed := [camera.name for camera in cameras if camera.name not in done]:
            raise Failure(f"these cameras ended with a fault: {', '.join(failed)}")

    def _keep_running(self, camera: CameraSource, done: set[str]) -> None:
        structlog.contextvars.bind_contextvars(camera=camera.name)
        causes: set[str] = set()

        def attempt() -> None:
            if not self.stop.is_set():
                self.run(camera)
            done.add(camera.name)

        def log_new_cause(state: RetryCallState) -> None:
            error = state.outcome and state.outcome.exception()
            if (cause := f"{error}" or repr(error)) not in causes:
                causes.clear()
                causes.add(cause)
                trace = None if isinstance(error, Failure) else error
                log.error("The camera has failed", cause=cause, exc_info=trace)

        Retrying(
            wait=wait_fixed(RESTART_S),
            stop=lambda _: camera.is_recording or self.stop.is_set(),
            sleep=self.stop.wait,  # type: ignore[arg-type]
            after=log_new_cause,
            retry_error_callback=lambda _: None,
        )(attempt)


class _RateLog:
    """Logs how many frames a camera analyses and drops: twice after its start, then hourly."""

    def __init__(self) -> None:
        self._periods_s = iter([30, 30])
        self._begin(0, 0)

    def update(self, frames: int, dropped: int) -> None:
        if (span_s := time.monotonic() - self._began_s) >= self._period_s:
            fps = round((frames - self._frames) / span_s, 2)
            log.info("Frame rate", fps=fps, dropped=dropped - self._dropped, seconds=round(span_s))
            self._begin(frames, dropped)

    def _begin(self, frames: int, dropped: int) -> None:
        self._frames, self._dropped = frames, dropped
        self._began_s, self._period_s = time.monotonic(), next(self._periods_s, 3600)


def _check_name(camera: CameraSource, briefing: Briefing) -> None:
    """Under a name that is not the site's, a camera has none of its privacy masks or rules.

    So where the site has masks, such a name is taken only for a recording, and only if it is
    unlike that of every camera with masks.
    """
    name, others, masked = camera.name, briefing.other_cameras, briefing.masked_cameras
    alike = [other for other in others if _spoken(other) == _spoken(name)]
    if alike := alike or get_close_matches(name, masked):
        raise BadInput(f"the site has no camera {name!r}; it has {alike[0]!r}")
    if masked and not camera.is_recording:
        raise BadInput(
            f"the site has no camera {name!r}, and has privacy masks that this name would lift; "
            "correct the name, or add the camera to the site"
        )
    if others:
        log.warning(
            "The site does not list this camera, so it has no masks, zones or stations",
            listed=others[:20],
        )


def _spoken(name: str) -> list[str]:
    """A key that is equal for "Hall 1", "hall-1" and "hall1"."""
    return re.findall(r"\d+|[^\W\d_]", name.casefold())


def _log(observation: Observation) -> None:
    """Leaves out what workers do: that can be erased from the event log, but not from a journal."""
    if not observation.HasField("worker"):
        record = describe(observation)
        fields = {key: record[key] for key in ("state", "zone", "station") if record.get(key)}
        log.info(record["text"], **fields)
