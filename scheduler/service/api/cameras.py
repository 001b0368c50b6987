"""The API's CameraService."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Any

from scheduler.domain import limits, lost_events
from scheduler.domain.cameras import observations
from scheduler.domain.cameras.briefing import brief
from scheduler.domain.facts import Facts, stamp
from scheduler.domain.records import EVENT_TYPES
from scheduler.domain.state import State
from scheduler.service.api.calls import Answering
from scheduler.service.clock import rest_s, wait_for
from scheduler.service.delivery.live_alarms import LiveAlarms
from scheduler.service.feed import Feed
from scheduler.service.timekeeper import Heartbeats
from scheduler.service.writer import Writer
from taktsight_api.errors import Unavailable
from taktsight_api.v1 import camera_service_pb2 as api
from taktsight_api.v1.camera_pb2 import Rule
from taktsight_api.v1.observation_pb2 import Briefing, Observation
from taktsight_common.observations import is_alarming

RATE, BURST = 1_000, 250_000
"""One camera's observations: a second, and at once, which is more than its spool holds. One that
runs wild would otherwise fill the disk, and no alarm could be recorded then."""
AT_ONCE = 2_000
"""Observations in one commit."""

_CHANGES_BRIEFINGS = {"SiteConfigured", "ScheduleRevised", "ProgressReported", "StartWithdrawn"}
_CHANGES_BRIEFINGS |= {
    name for name in EVENT_TYPES if name.startswith(("Job", "Operation", "Book"))
}


class CameraService:
    """Takes the cameras' observations, and sends each camera its briefing."""

    DESCRIPTOR = api.DESCRIPTOR.services_by_name["CameraService"]

    def __init__(
        self, writer: Writer, feed: Feed, live: LiveAlarms, heartbeats: Heartbeats
    ) -> None:
        self._writer, self._feed, self._live, self._heartbeats = writer, feed, live, heartbeats
        self._even_at: dict[str, float] = {}
        """By camera: when it would have sent as much at the steady rate."""

    async def report_observations(
        self, request: api.ReportObservationsRequest, actor: str
    ) -> api.ReportObservationsResponse:
        camera = request.camera
        limits.refuse(limits.name_faults(camera, "camera"))
        self._heartbeats.heard(camera)
        if AT_ONCE < len(request.observations) <= observations.BATCH_SIZE:
            return await self._in_parts(request, actor)

        def command(state: State, now: float) -> Answering[api.ReportObservationsResponse]:
            new = observations.unseen(state, request)
            self._admit(camera, len(new), self._writer.clock.steady())
            yield from lost_events.noticed_by(state, request, now)
            yield from observations.observe(state, request, new, now)
            return api.ReportObservationsResponse(accepted=len(new), receive_time=stamp(now))

        cannot_wait = _is_person_down if self._live.is_crowded else is_alarming

        def alarming_part(state: State, now: float) -> Facts:
            new = [o for o in observations.unseen(state, request) if cannot_wait(o)]
            return observations.observe(state, request, new, now)

        response: api.ReportObservationsResponse = await self._live.execute_in_part(
            command, alarming_part, actor
        )
        return response

    async def _in_parts(
        self, request: api.ReportObservationsRequest, actor: str
    ) -> api.ReportObservationsResponse:
        """Other cameras' alarms pass in between. After a failure, the repeats are dropped."""
        ordered, accepted = sorted(request.observations, key=lambda seen: seen.sequence), 0
        rest: dict[str, Any] = {f.name: value for f, value in request.ListFields()}
        for first in range(0, len(ordered), AT_ONCE):
            rest["observations"] = ordered[first : first + AT_ONCE]
            response = await self.report_observations(api.ReportObservationsRequest(**rest), actor)
            response.accepted = accepted = accepted + response.accepted
        return response

    def _admit(self, camera: str, count: int, now: float) -> None:
        if count:
            even_at = max(self._even_at.get(camera, now), now) + count / RATE
            if even_at > now + BURST / RATE:
                raise Unavailable(
                    f"camera {camera} sends more than the limit of {RATE:,} observations a second"
                )
            self._even_at[camera] = even_at

    async def watch_briefing(
        self, request: api.WatchBriefingRequest, actor: str
    ) -> AsyncIterator[Briefing]:
        limits.refuse(limits.name_faults(request.camera, "camera"))
        sent = None
        with self._feed.signal(_CHANGES_BRIEFINGS) as changed:
            while True:
                changed.clear()
                began = time.perf_counter()
                briefing = brief(self._writer.state, request.camera, self._writer.now())
                pause_s = rest_s(began) * max(len(self._writer.state.site.cameras), 1)
                if briefing != sent:
                    yield (sent := briefing)
                await asyncio.sleep(min(pause_s, 2))
                await wait_for(changed, 3_600)  # Its calendars move on by the day.


def _is_person_down(observation: Observation) -> bool:
    return observation.anomaly.kind == Rule.KIND_PERSON_DOWN
