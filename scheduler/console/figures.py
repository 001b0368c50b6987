"""The figures of the last days, and the load of the coming ones."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from scheduler.calendars import DAY_S
from scheduler.domain.facts import stamp
from scheduler.planning.model.problem import Resource
from scheduler.service.api.methods import Api
from scheduler.service.api.plan_view import PlanView
from scheduler.service.writer import Writer
from scheduler.store.periods import figures_after, station_report
from scheduler.tables import accuracy
from scheduler.tables.stations import station_listing
from taktsight_api.v1.event_service_pb2 import GetStationReportRequest
from taktsight_api.v1.plan_service_pb2 import GetPlanRequest

FIGURES_DAYS, FIGURES_KEPT_S, LOAD_DAYS = 7, 30, 7


async def position_days_ago(writer: Writer, days: int) -> int:
    return await asyncio.to_thread(
        writer.log.position_at, round(1e6 * (writer.now() - days * DAY_S))
    )


class FiguresPage:
    """Serves the page of figures. One request at a time reads the past, which is then kept."""

    def __init__(self, writer: Writer, api: Api) -> None:
        self._writer, self._api = writer, api
        self._counting = asyncio.Lock()
        self._figures: tuple[float, dict[str, Any]] = (-FIGURES_KEPT_S, {})

    async def show(self, request: Request) -> Response:
        async with self._counting:
            if time.monotonic() - self._figures[0] > FIGURES_KEPT_S:
                position = await position_days_ago(self._writer, FIGURES_DAYS)
                past = await asyncio.to_thread(figures_after, self._writer.log, position)
                recipes = await asyncio.to_thread(past.accuracy)
                since = stamp(int(self._writer.now()) - FIGURES_DAYS * DAY_S)
                period = GetStationReportRequest(start_time=since)
                ran = await asyncio.to_thread(station_report, self._writer.log, period)
                self._figures = (
                    time.monotonic(),
                    {
                        "finished": len(past.late),
                        "finishedLate": sum(past.late.values()),
                        "accuracy": _records(*accuracy.listing(recipes)),
                        "stations": _records(*station_listing(ran.stations)),
                    },
                )
        view, now = await self._api.plans.view(GetPlanRequest()), int(self._writer.now())
        ahead = await asyncio.to_thread(_prospects, view, now)
        return JSONResponse(
            self._figures[1] | ahead | {"days": FIGURES_DAYS, "loadDays": LOAD_DAYS}
        )


def _records(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _prospects(view: PlanView, now: int) -> dict[str, Any]:
    dated = {key[0] for key in view.places if key not in view.finished and view.due[key[0]]}
    return {
        "planned": len(dated),
        "plannedLate": len(dated & view.late),
        "loads": _loads(view, now),
    }


def _loads(view: PlanView, now: int) -> list[dict[str, Any]]:
    """For each resource, the share of its open time in the coming days that the plan takes."""
    until = now + LOAD_DAYS * DAY_S
    spans = defaultdict(list)
    for place in view.places.values():
        if place.start is not None and place.end is not None and place.start < until:
            spans[place.resource].append((max(place.start, now), min(place.end, until)))
    loads = []
    for resource in view.resources:
        open_s = resource.capacity * _open_s(resource, now, until)
        busy_s = sum(_open_s(resource, *span) for span in spans[resource.name] if span[1] > span[0])
        loads.append({"resource": resource.name, "busy": busy_s, "open": open_s})
    return loads


def _open_s(resource: Resource, start: int, end: int) -> int:
    return resource.calendar.open_s(start, end) if resource.calendar else end - start
