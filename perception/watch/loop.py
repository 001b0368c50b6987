"""The loop of one live camera: read a frame, look at it, and tell the scheduler."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple, Protocol

from perception.video.frame import Frame
from perception.video.network.faults import CameraFault
from perception.video.sight import SightMonitor
from perception.watch.briefings import Briefings
from perception.watch.uplink import Uplink
from taktsight_api.v1.camera_pb2 import Camera
from taktsight_api.v1.observation_pb2 import Briefing, Observation, SightObservation

if TYPE_CHECKING:
    from perception.pipeline import Pipeline

CROWDED_S = 5.0
"""How long a view stays crowded after the tracker was full, so that the fault does not flicker."""


class Source(Protocol):
    """Frames as they come: a `LiveSource`, or a recording on a simulated clock."""

    @property
    def ended(self) -> bool: ...

    def read(self) -> Frame | None:
        """Returns within about a second, also when no frame comes."""

    def set_camera(self, camera: Camera) -> None: ...


class Turn(NamedTuple):
    """One pass of the loop: the frame, if one came, and what was reported."""

    frame: Frame | None
    observations: list[Observation]


def watch(
    source: Source,
    pipeline: "Pipeline",
    briefings: Briefings,
    uplink: Uplink,
    monotonic: Callable[[], float] = time.monotonic,
    *,
    stop: threading.Event | None = None,
    fault: Callable[[], CameraFault | None] = lambda: None,
) -> Iterator[Turn]:
    """Hands control back after each read, so that the caller can show the frame or stop.

    `fault` tells why the source sends no frames.
    """
    sight, told = SightMonitor(), SightObservation.STATE_UNSPECIFIED
    crowded_until = -math.inf
    source.set_camera(pipeline.briefing.camera)
    while not source.ended and not (stop and stop.is_set()):
        if briefings.changed(uplink.offset_s):
            _rebrief(briefings.current(uplink.offset_s), source, pipeline, sight)
        frame = source.read()
        observations = pipeline.update(frame) if frame else []
        sight.update(frame, monotonic(), pipeline.people)
        state = sight.state
        if frame and pipeline.is_crowded:
            crowded_until = monotonic() + CROWDED_S
        if state == SightObservation.STATE_SEEING and monotonic() < crowded_until:
            state = SightObservation.STATE_CROWDED
        elif state == SightObservation.STATE_SEEING and pipeline.objects.blind:
            state = SightObservation.STATE_NO_OBJECTS
        elif frame is None and (cause := fault()) and cause.state != SightObservation.STATE_STALLED:
            state = cause.state
        if state != told:
            told = state
            observations.insert(0, sight_observation(state, uplink.clock()))
        uplink.report(observations)
        yield Turn(frame, observations)
    ending = pipeline.finish()
    if source.ended:
        ending.append(sight_observation(SightObservation.STATE_ENDED, uplink.clock()))
    uplink.report(ending)
    yield Turn(None, ending)


def _rebrief(briefing: Briefing, source: Source, pipeline: "Pipeline", sight: SightMonitor) -> None:
    if briefing.camera != pipeline.briefing.camera:
        source.set_camera(briefing.camera)
        sight.reset()
    pipeline.brief(briefing)


def sight_observation(state: SightObservation.State.ValueType, wall_time: float) -> Observation:
    observation = Observation(sight=SightObservation(state=state))
    observation.observe_time.FromNanoseconds(round(wall_time * 1e9))
    return observation
