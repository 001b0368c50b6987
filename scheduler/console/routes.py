"""What the pages call. Every change goes through a method of the API, with its roles."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from google.protobuf.json_format import MessageToJson, Parse, ParseError
from google.protobuf.message_factory import GetMessageClass
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from scheduler.console.exports import Exports
from scheduler.console.figures import FiguresPage, position_days_ago
from scheduler.console.floor.alarms import history_page
from scheduler.console.floor.station import station_page
from scheduler.console.floor.tablets import Tablets
from scheduler.console.planner.chart import as_json, chart_of
from scheduler.console.planner.morning import MorningPage
from scheduler.console.planner.site import site_outline
from scheduler.console.planner.uploads import Uploads
from scheduler.console.status import access_of, for_an_operator, status_of
from scheduler.console.zone import offset_table
from scheduler.service.api.methods import Api
from scheduler.service.health import Health
from scheduler.service.transport.credentials import Caller
from scheduler.service.transport.web import body_of
from scheduler.service.writer import Writer
from scheduler.zones import zone_named
from taktsight_api.errors import BadInput, NotFound
from taktsight_api.v1.plan_service_pb2 import GetPlanRequest

CALL_BYTES = 4 << 20

Picture = Callable[[], bytes | None]
"""The latest frame as JPEG. Only the demo has one: real frames stay on the camera's machine."""


class Console:
    """The routes of the pages, of the data that they read, and of the API's methods as JSON."""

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

    def routes(self) -> Sequence[BaseRoute]:
        def reading(
            path: str, handler: Callable[[Request], Awaitable[Response]], method: str = "GET"
        ) -> Route:
            async def guarded(request: Request) -> Response:
                self._actor(request, "GetPlan")
                return await handler(request)

            return Route(f"/console/{path}", guarded, methods=[method])

        async def import_file(request: Request) -> Response:
            return await uploads.import_file(request, self._actor(request, "BatchChangeJobs"))

        uploads, exports = Uploads(self._writer, self._api), Exports(self._writer, self._api)
        credentials = self._api.credentials
        return [
            Route("/api/{method}", self._call, methods=["POST"]),
            Route("/console/orders", import_file, methods=["POST"]),
            reading("order", uploads.read_form, "POST"),
            Route("/console/status", self._status),
            Route("/console/station", self._station),
            reading("alarms", self._alarm_history),
            reading("chart", self._chart),
            reading("table", uploads.read_master_table, "POST"),
            reading("site", self._site),
            reading("morning", MorningPage(self._writer).show),
            reading("resources", self._resources),
            reading("day", self._day),
            reading("figures", FiguresPage(self._writer).show),
            reading("picture", self._show_picture),
            reading("export/site.toml", exports.site),
            reading("export/{table}.{form}", exports.table),
            *(Tablets(self._writer, credentials).routes() if credentials else ()),
            Mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True)),
        ]

    def _caller(self, request: Request, method: str) -> Caller:
        return self._api.caller(self._api.methods[method], request.headers.get("authorization", ""))

    def _actor(self, request: Request, method: str) -> str:
        return self._caller(request, method).name

    async def _call(self, request: Request) -> Response:
        method = self._api.methods.get(request.path_params["method"])
        if method is None or method.descriptor.server_streaming:
            raise NotFound("there is no such method")
        caller = self._caller(request, method.descriptor.name)
        message = GetMessageClass(method.descriptor.input_type)()
        body = await body_of(request, CALL_BYTES) or b"{}"
        if body.count(b"}") > 10_000 + len(body) // 10:  # Each takes some 200 bytes once parsed.
            raise BadInput("the request is full of empty messages")
        try:
            await asyncio.to_thread(Parse, body, message)
        except (ParseError, ValueError) as error:
            raise BadInput(str(error)[:500]) from None
        answer = await method.call(message, caller)
        return Response(
            await asyncio.to_thread(MessageToJson, answer, indent=None),
            media_type="application/json",
        )

    async def _status(self, request: Request) -> Response:
        caller = self._caller(request, "GetDispatchList")
        state = self._api.alarms.live.over(self._writer.latest)
        status = status_of(state, self._writer.now(), self._boards())
        status["unrecorded"] = bool(self._writer.trouble)
        zone = offset_table(zone_named(status["timezone"]))
        if request.query_params.get("zone") != zone["key"]:
            status["zone"] = zone
        status |= {"health": self._health.troubles(), "picture": self._picture is not None}
        status["caller"] = access_of(caller, has_token=self._api.credentials is not None)
        return JSONResponse(for_an_operator(status, caller.stations) if caller.stations else status)

    async def _resources(self, request: Request) -> Response:
        view = await self._api.plans.view(GetPlanRequest())
        return JSONResponse({resource.name: resource.capacity for resource in view.resources})

    async def _site(self, request: Request) -> Response:
        return JSONResponse(await asyncio.to_thread(site_outline, self._writer.state.view()))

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

    async def _station(self, request: Request) -> Response:
        caller, query = self._caller(request, "GetDispatchList"), request.query_params
        resource, from_elsewhere = query.get("resource", ""), "elsewhere" in query
        return await station_page(self._writer, self._api, caller, resource, from_elsewhere)

    async def _alarm_history(self, request: Request) -> Response:
        position = await self._position_days_ago(request)
        return await history_page(self._writer, position, "suspicions" in request.query_params)

    async def _day(self, request: Request) -> Response:
        return JSONResponse({"position": await self._position_days_ago(request)})

    async def _position_days_ago(self, request: Request) -> int:
        days = request.query_params.get("days", "1")
        if not (days.isdecimal() and len(days) < 5):
            raise BadInput("it must be a whole number below 10,000", "days")
        return await position_days_ago(self._writer, int(days))

    async def _show_picture(self, request: Request) -> Response:
        picture = self._picture() if self._picture else None
        return Response(picture, 200 if picture else 204, media_type="image/jpeg")
