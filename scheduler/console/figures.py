"""The figures of the last days, and the load of the coming ones."""

import asyncio
import time
from collections.abc import Sequence
from math import inf
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from scheduler.calendars import DAY_S
from scheduler.domain.facts import stamp
from scheduler.domain.reporting.loads import Loads, prospects_of
from scheduler.domain.state import State
from scheduler.service.writer import Writer
from scheduler.store.periods import figures_after, station_report
from scheduler.tables import accuracy
from scheduler.tables.stations import station_listing
from taktsight_api.v1.event_service_pb2 import GetStationReportRequest

FIGURES_DAYS, LOAD_DAYS = 7, 7
KEPT_TIMES, KEPT_S = 20, 30
"""The past is kept for so many times as long as it took to read, and at most so many seconds."""


async def position_days_ago(writer: Writer, days: int) -> int:
    return await asyncio.to_thread(
        writer.log.position_at, round(1e6 * (writer.now() - days * DAY_S))
    )


class FiguresPage:
    """Serves the page of figures. One request at a time reads the past, which is then kept for
    long enough that open pages cannot keep the server busy.
    """

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._counting = asyncio.Lock()
        self._past: dict[str, Any] = {}
        self._kept_until = -inf

    async def show(self, request: Request) -> Response:
        async with self._counting:
            if (began := time.monotonic()) > self._kept_until:
                position = await position_days_ago(self._writer, FIGURES_DAYS)
                self._past = await asyncio.to_thread(_past, self._writer, position)
                ended = time.monotonic()
                self._kept_until = ended + min(KEPT_TIMES * (ended - began), KEPT_S)
        await self._writer.settled()
        ahead = await asyncio.to_thread(_ahead, self._writer.state.view(), int(self._writer.now()))
        return JSONResponse(self._past | ahead | {"days": FIGURES_DAYS, "loadDays": LOAD_DAYS})


def _past(writer: Writer, position: int) -> dict[str, Any]:
    past, since = figures_after(writer.log, position), int(writer.now()) - FIGURES_DAYS * DAY_S
    ran = station_report(writer.log, GetStationReportRequest(start_time=stamp(since)))
    return {
        "finished": len(past.late),
        "finishedLate": sum(past.late.values()),
        "pauses": (+past.pauses).most_common(),
        "accuracy": _records(*accuracy.listing(past.accuracy())),
        "stations": _records(*station_listing(ran.stations)),
    }


def _records(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _ahead(state: State, now: int) -> dict[str, Any]:
    until = now + LOAD_DAYS * DAY_S
    loads = Loads(state, now, until).between(now, until)
    return {
        "planned": prospects_of(state)._asdict(),
        "loads": [{"resource": name, **load._asdict()} for name, load in loads.items()],
    }
