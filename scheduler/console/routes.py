"""What the pages call. Every change goes through a method of the API, with its roles."""

import asyncio
import tempfile
import time
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any

from google.protobuf.json_format import MessageToJson, Parse, ParseError
from google.protobuf.message_factory import GetMessageClass
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from scheduler.calendars import DAY_S
from scheduler.console.chart import LOAD_DAYS, as_json, chart_of, prospects_of
from scheduler.console.status import status_of
from scheduler.console.zone import offset_table
from scheduler.domain.facts import optional_seconds, stamp
from scheduler.domain.field_masks import copy_of
from scheduler.domain.plant.site import zone_of
from scheduler.domain.work.jobs import id_of
from scheduler.service.api.methods import Api
from scheduler.service.health import Health
from scheduler.service.transport.web import body_of
from scheduler.service.writer import Writer
from scheduler.store.periods import figures_after, station_report
from scheduler.tables import accuracy, listings
from scheduler.tables.mapping import combine
from scheduler.tables.orders import import_request, order_note, parse_orders
from scheduler.tables.plans import write_plan
from scheduler.tables.reading import DateOrder, DecimalMark, Reading
from scheduler.tables.site import format_site
from scheduler.tables.stations import station_listing
from scheduler.tables.writing import write_table
from scheduler.zones import zone_named
from taktsight_api.errors import BadInput, NotFound
from taktsight_api.v1.alarm_service_pb2 import ListAlarmsRequest
from taktsight_api.v1.event_service_pb2 import GetStationReportRequest
from taktsight_api.v1.plan_service_pb2 import GetPlanRequest
from taktsight_api.v1.work_pb2 import Job
from taktsight_common.sheets import MAX_BYTES

CALL_BYTES = 4 << 20
FIGURES_DAYS, FIGURES_KEPT_S = 7, 30

Picture = Callable[[], bytes | None]
"""The latest frame as JPEG. Only the demo has one: real frames stay on the camera's machine."""


def _records(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in rows]


class Console:
    def __init__(
        self,
        writer: Writer,
        api: Api,
        health: Health,
        boards: Callable[[], dict[str, bool | None]],
        picture: Picture | None,
    ) -> None:
        self._writer, self._api, self._boards, self._picture = writer, api, boards, picture
        self._health = health
        # Each of these may hold a large file or a whole state in memory.
        self._reading, self._counting = asyncio.Lock(), asyncio.Lock()
        self._figures: tuple[float, dict[str, Any]] = (-FIGURES_KEPT_S, {})

    def routes(self) -> Sequence[BaseRoute]:
        def reading(path: str, handler: Callable[[Request], Awaitable[Response]]) -> Route:
            async def guarded(request: Request) -> Response:
                self._actor(request, "GetPlan")
                return await handler(request)

            return Route(f"/console/{path}", guarded)

        return [
            Route("/api/{method}", self._call, methods=["POST"]),
            Route("/console/orders", self._upload, methods=["POST"]),
            reading("status", self._status),
            reading("chart", self._chart),
            reading("resources", self._resources),
            reading("day", self._day),
            reading("figures", self._show_figures),
            reading("picture", self._show_picture),
            reading("export/site.toml", self._export_site),
            reading("export/{table}.{form}", self._export),
            Mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True)),
        ]

    def _actor(self, request: Request, method: str) -> str:
        return self._api.actor(self._api.methods[method], request.headers.get("authorization", ""))

    async def _call(self, request: Request) -> Response:
        method = self._api.methods.get(request.path_params["method"])
        if method is None or method.descriptor.server_streaming:
            raise NotFound("there is no such method")
        actor, message = (
            self._actor(request, method.descriptor.name),
            GetMessageClass(method.descriptor.input_type)(),
        )
        body = await body_of(request, CALL_BYTES) or b"{}"
        if body.count(b"{") > 10_000 + len(body) // 10:  # Each takes some 200 bytes once parsed.
            raise BadInput("the request is full of empty messages")
        try:
            await asyncio.to_thread(Parse, body, message)
        except (ParseError, ValueError) as error:
            raise BadInput(str(error)[:500]) from None
        answer = await method.serve(message, actor)
        return Response(
            await asyncio.to_thread(MessageToJson, answer, indent=None),
            media_type="application/json",
        )

    async def _upload(self, request: Request) -> Response:
        actor, options = self._actor(request, "BatchChangeJobs"), request.query_params
        try:
            dates = DateOrder(options["dates"]) if options.get("dates") else None
            decimal = DecimalMark(options["decimal"]) if options.get("decimal") else None
        except ValueError as error:
            raise BadInput(str(error)) from None
        reading = combine(
            Reading(),
            dates,
            decimal,
            options.getlist("column"),
            options.getlist("ignore"),
            options.get("sheet", ""),
        )
        async with self._reading:
            data, name = await body_of(request, MAX_BYTES), options.get("name", "the file")[:200]
            jobs = await asyncio.to_thread(
                parse_orders, data, name, self._writer.state.site, reading
            )
            batch = await asyncio.to_thread(import_request, jobs, "preview" in options)
            answer = await self._api.jobs.batch_change_jobs(batch, actor)
        outcomes = listings.outcomes(jobs, answer)
        return await asyncio.to_thread(
            lambda: JSONResponse({**outcomes, "note": order_note(jobs), "jobs": _outlines(jobs)})
        )

    async def _status(self, request: Request) -> Response:
        status = status_of(self._writer.state, self._writer.now(), self._boards())
        zone = offset_table(zone_named(status["timezone"]))
        if request.query_params.get("zone") != zone["key"]:
            status["zone"] = zone
        status |= {"health": self._health.troubles(), "picture": self._picture is not None}
        return JSONResponse(status)

    async def _resources(self, request: Request) -> Response:
        view = await self._api.plans.view(GetPlanRequest())
        return JSONResponse({resource.name: resource.capacity for resource in view.resources})

    async def _chart(self, request: Request) -> Response:
        plans, position = self._api.plans, request.query_params.get("position", "")
        if position.isdecimal() and len(position) < 19:
            view = await plans.view(GetPlanRequest(position=int(position)))
            chart = await asyncio.to_thread(chart_of, view, {}, view.recorded_s)
        else:
            view, now = await plans.view(GetPlanRequest()), int(self._writer.now())
            forecast = await plans.forecast(list(view.places))
            chart = await asyncio.to_thread(chart_of, view, forecast, now)
        return Response(await asyncio.to_thread(as_json, chart), media_type="application/json")

    async def _day(self, request: Request) -> Response:
        days = request.query_params.get("days", "1")
        if not (days.isdecimal() and len(days) < 5):
            raise BadInput("it must be a whole number below 10,000", "days")
        return JSONResponse({"position": await self._position_before(int(days) * DAY_S)})

    async def _position_before(self, seconds: int) -> int:
        return await asyncio.to_thread(
            self._writer.log.position_at, round(1e6 * (self._writer.now() - seconds))
        )

    async def _show_figures(self, request: Request) -> Response:
        async with self._counting:
            if time.monotonic() - self._figures[0] > FIGURES_KEPT_S:
                position = await self._position_before(FIGURES_DAYS * DAY_S)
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
        ahead = await asyncio.to_thread(prospects_of, view, now)
        return JSONResponse(
            self._figures[1] | ahead | {"days": FIGURES_DAYS, "loadDays": LOAD_DAYS}
        )

    async def _show_picture(self, request: Request) -> Response:
        picture = self._picture() if self._picture else None
        return Response(picture, 200 if picture else 204, media_type="image/jpeg")

    async def _export_site(self, request: Request) -> Response:
        site = copy_of(self._writer.state.site)
        site.ClearField("etag")
        return Response(format_site(site), media_type="application/toml")

    async def _export(self, request: Request) -> Response:
        table, form = request.path_params["table"], request.path_params["form"]
        if table not in ("plan", "alarms") or form not in ("csv", "xlsx"):
            raise NotFound("there is no such table")
        zone = zone_of(self._writer.state.site)
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, f"table.{form}")
            if table == "plan":
                wanted = GetPlanRequest(resources=request.query_params.getlist("resource"))
                view = await self._api.plans.view(wanted)
                rows = await asyncio.to_thread(view.matching, wanted)
                await asyncio.to_thread(write_plan, rows, file, zone)
            else:
                await asyncio.to_thread(
                    write_table, *listings.alarms(await self._all_alarms(), zone), file
                )
            return Response(file.read_bytes(), media_type="application/octet-stream")

    async def _all_alarms(self) -> list[Any]:
        alarms: list[Any] = []
        for closed in (False, True):
            request = ListAlarmsRequest(closed=closed)
            while True:
                page = await self._api.alarms.list_alarms(request, "")
                alarms += page.alarms
                request.page_token = page.next_page_token
                if not request.page_token:
                    break
        return alarms


def _outlines(jobs: Sequence[Job]) -> dict[str, dict[str, Any]]:
    """What the preview of an upload shows of each job, so that a misread column is seen."""
    return {
        id_of(job): {
            "operations": [operation.operation_id for operation in job.operations],
            "quantity": max(operation.quantity for operation in job.operations),
            "due": optional_seconds(job, "due_time"),
        }
        for job in jobs
    }
