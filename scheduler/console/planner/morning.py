"""What the morning page shows: the news since a position, and the load of the coming days."""

import asyncio
from datetime import datetime, time, timedelta
from itertools import pairwise
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from scheduler.calendars import DAY_S
from scheduler.domain.plant.site import zone_of
from scheduler.domain.records import ArchiveKind
from scheduler.domain.reporting.loads import Loads
from scheduler.domain.reporting.news import NEWS_EVENTS, Standing, created_in, news, standing_of
from scheduler.domain.state import State
from scheduler.service.writer import Writer
from scheduler.store.replay import load_state
from taktsight_api.errors import BadInput
from taktsight_api.v1.work_pb2 import Job

LOAD_DAYS, LOADED_SHOWN = 7, 6
LONGEST_ABSENCE_S = 31 * DAY_S


class MorningPage:
    """Serves the morning page. The past state that was last compared with is kept."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._then: tuple[int, Standing] | None = None

    async def show(self, request: Request) -> Response:
        """`since` is a time in seconds. The news begin with the first event recorded after it."""
        await self._writer.settled()
        state, now = self._writer.state.view(), int(self._writer.now())
        try:
            since = min(max(now - LONGEST_ABSENCE_S, float(request.query_params["since"])), now + 1)
        except (KeyError, ValueError):
            raise BadInput("it must be a time in seconds since 1970", "since") from None
        async with self._writer.reading_history:
            sentences, late = await asyncio.to_thread(self._news, state, since)
        loads = await asyncio.to_thread(_loads, state, now)
        read_s = max(state.recorded_us / 1e6, now)
        return JSONResponse({"since": since, "until": read_s, "news": sentences, **late, **loads})

    def _news(self, state: State, since: float) -> tuple[list[str], dict[str, Any]]:
        log = self._writer.log
        position = min(log.position_at(round(since * 1e6)), state.position)
        if self._then is None or self._then[0] != position:
            self._then = position, standing_of(load_state(log, position))
        then, present = self._then[1], standing_of(state)
        records = list(log.read(position, state.position, NEWS_EVENTS))
        gone = {*then.due, *created_in(records)} - present.due.keys()
        archived = log.archived(ArchiveKind.JOB, gone - state.jobs.keys())
        ended = {name: Job.FromString(data) for name, data in archived.items()}
        ended |= {name: state.jobs[name] for name in gone & state.jobs.keys()}
        late, held = ([(n, present.due[n]) for n in some] for some in (present.late, present.held))
        jobs = {"jobs": len(present.due), "late": late, "held": held}
        return news(then, present, ended, records), jobs


def _loads(state: State, now: int) -> dict[str, Any]:
    """The most loaded resources, with their busy and open seconds on each of the site's days."""
    zone = zone_of(state.site)
    midnight = datetime.combine(datetime.fromtimestamp(now, zone), time(), zone)
    edges = [now, *(int((midnight + timedelta(n)).timestamp()) for n in range(1, LOAD_DAYS + 1))]
    loads = Loads(state, now, edges[-1])
    days = [loads.between(start, end) for start, end in pairwise(edges)]
    by_resource = {name: [day[name] for day in days] for name in days[0]}

    def share(name: str) -> float:
        busy_s, open_s = map(sum, zip(*by_resource[name], strict=True))
        return float(busy_s / open_s) if open_s else 0

    ranked = sorted(filter(share, by_resource), key=share, reverse=True)[:LOADED_SHOWN]
    rows = [{"resource": name, "share": share(name), "days": by_resource[name]} for name in ranked]
    return {"days": edges[:-1], "loads": rows}
