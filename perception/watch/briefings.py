"""Follows a camera's briefing, and keeps the latest for a start while the scheduler is away."""

import json
import threading
import time
from pathlib import Path

import structlog
from google.protobuf import json_format

from taktsight_api.errors import Failure, Unavailable
from taktsight_api.v1.camera_service_pb2 import WatchBriefingRequest
from taktsight_api.v1.camera_service_pb2_grpc import CameraServiceStub
from taktsight_api.v1.observation_pb2 import Briefing
from taktsight_common.files import replacing

FORMAT = 1
FIRST_WAIT_S = 5.0
RETRY_S = 0.5

log = structlog.get_logger()


class Briefings:
    """Holds one camera's latest briefing. Closing the service's channel ends its stream."""

    def __init__(self, service: CameraServiceStub, camera: str, cache: Path) -> None:
        self._service, self._cache = service, cache
        self._request = WatchBriefingRequest(camera=camera)
        self._closed = threading.Event()
        self._latest = self._first()
        self._given: tuple[Briefing, float] | None = None
        threading.Thread(target=self._follow, name="briefings", daemon=True).start()

    def current(self, offset_s: float = 0.0) -> Briefing:
        """The latest briefing, for a camera whose clock is `offset_s` behind the scheduler's."""
        latest = self._latest
        self._given = latest, offset_s
        return shifted(latest, -offset_s)

    def changed(self, offset_s: float) -> bool:
        """Whether `current` would give something new. Cheap enough for every frame."""
        return not self._given or self._given[0] is not self._latest or self._given[1] != offset_s

    def catch_up(self) -> None:
        """Waits until the stream has brought the latest, for a caller that outruns the clock."""
        deadline_s = time.monotonic() + FIRST_WAIT_S
        while self._fetch() != self._latest and time.monotonic() < deadline_s:
            time.sleep(0.01)

    def close(self) -> None:
        self._closed.set()

    def _fetch(self) -> Briefing:
        for briefing in self._service.WatchBriefing(self._request, timeout=FIRST_WAIT_S):
            return briefing
        raise Unavailable("the scheduler is shutting down")

    def _first(self) -> Briefing:
        try:
            briefing = self._fetch()
        except Unavailable as failure:
            # With no briefing the privacy masks are unknown, so no frame may be looked at.
            if (cached := self._load()) is None:
                raise
            log.warning("Starting from the saved briefing", cause=str(failure))
            return cached
        self._save(briefing)
        return briefing

    def _follow(self) -> None:
        """Not tenacity: the stream is also reopened after a clean end, until `close`."""
        while not self._closed.is_set():
            try:
                for briefing in self._service.WatchBriefing(self._request):
                    self._take(briefing)
            except Failure as failure:
                log.debug("The briefing's stream broke", cause=str(failure))
            self._closed.wait(RETRY_S)

    def _take(self, briefing: Briefing) -> None:
        if briefing != self._latest:
            self._latest = briefing
            self._save(briefing)

    def _load(self) -> Briefing | None:
        try:
            stored = json.loads(self._cache.read_bytes())
            if stored["format"] != FORMAT:
                return None
            return json_format.ParseDict(stored["briefing"], Briefing())
        except (OSError, ValueError, LookupError, TypeError, json_format.ParseError):
            return None

    def _save(self, briefing: Briefing) -> None:
        stored = {"format": FORMAT, "briefing": json_format.MessageToDict(briefing)}
        try:
            with replacing(self._cache) as draft:
                draft.write_text(json.dumps(stored), encoding="utf-8")
        except OSError as error:
            log.warning("The briefing could not be saved", cause=str(error))
            # An older one may lack a mask that has since been drawn.
            self._cache.unlink(missing_ok=True)


def shifted(briefing: Briefing, seconds: float) -> Briefing:
    """A copy with every point in time moved."""
    copy = Briefing()
    copy.CopyFrom(briefing)
    moments = [
        moment
        for calendar in copy.calendars.values()
        for period in calendar.periods
        for moment in (period.start_time, period.end_time)
    ] + [
        getattr(task, field)
        for station in copy.stations
        for task in (station.task, *station.confirmed)
        for field in ("start_time", "finish_time", "report_time")
        if task.HasField(field)
    ]
    for moment in moments:
        moment.FromNanoseconds(moment.ToNanoseconds() + round(seconds * 1e9))
    return copy
