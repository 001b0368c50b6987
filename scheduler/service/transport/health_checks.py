"""Answers health checks, over gRPC's standard health service and over HTTP."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from typing import Any

import grpc
from grpc_health.v1 import health_pb2_grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from scheduler.service.health import ESSENTIAL, POLL_S, Health, Part
from scheduler.service.transport.credentials import Credentials
from taktsight_api.errors import Failure, NotFound

REPORT_KEY = "taktsight-health-bin"
"""The trailing metadata of a gRPC check, which holds the lines that HTTP answers with."""
REPORT_CHARACTERS = 400
"""Of one part's trouble. gRPC limits the size of metadata."""

_RECORDING = (Part.STORE, Part.CREDENTIALS)
NEEDS: dict[str, Iterable[Part]] = {
    "": ESSENTIAL,
    # A camera's alarm reaches the board and the webhooks whichever part has failed, so a load
    # balancer that checks one of these two never takes it off line.
    "alive": (),
    "taktsight_api.v1.CameraService": (),
    "taktsight_api.v1.AlarmService": _RECORDING,
    "taktsight_api.v1.EventService": _RECORDING,
    "taktsight_api.v1.JobService": _RECORDING,
    "taktsight_api.v1.SiteService": _RECORDING,
    "taktsight_api.v1.PlanService": ESSENTIAL,
    **{str(part): (part,) for part in Part},
}
"""Each name that can be checked, and the parts without which it is not serving."""


class HealthChecks(health_pb2_grpc.HealthServicer):
    """Anybody may ask which parts work. Only a caller with a token is told why one does not."""

    def __init__(self, health: Health, credentials: Credentials | None) -> None:
        self._health, self._credentials = health, credentials

    def routes(self) -> list[Route]:
        return [Route("/health", self._get), Route("/health/{name}", self._get)]

    async def Check(self, request: HealthCheckRequest, context: Any) -> HealthCheckResponse:  # noqa: N802
        if request.service not in NEEDS:
            await context.abort(grpc.StatusCode.NOT_FOUND, "nothing has that name")
        authorization = dict(context.invocation_metadata() or ()).get("authorization", "")
        report = self._report(request.service, authorization)
        context.set_trailing_metadata(((REPORT_KEY, report.encode()),))
        return self._response(request.service)

    async def Watch(  # noqa: N802
        self, request: HealthCheckRequest, context: Any
    ) -> AsyncIterator[HealthCheckResponse]:
        sent = None
        while True:
            if (response := self._response(request.service)) != sent:
                yield (sent := response)
            await asyncio.sleep(POLL_S)

    async def _get(self, request: Request) -> Response:
        if (name := request.path_params.get("name", "")) not in NEEDS:
            raise NotFound("nothing has that name")
        report = self._report(name, request.headers.get("authorization", ""))
        return PlainTextResponse(report, 200 if self._is_serving(name) else 503)

    def _is_serving(self, name: str) -> bool:
        return not self._health.troubles(NEEDS[name])

    def _response(self, name: str) -> HealthCheckResponse:
        if name not in NEEDS:
            return HealthCheckResponse(status="SERVICE_UNKNOWN")
        return HealthCheckResponse(status="SERVING" if self._is_serving(name) else "NOT_SERVING")

    def _report(self, name: str, authorization: str) -> str:
        """The verdict, then a line for each part that is in trouble."""
        troubles = self._health.troubles(NEEDS[name] if name else Part)
        try:
            if self._credentials and troubles:
                self._credentials.identify(authorization)
        except Failure as refusal:
            troubles = dict.fromkeys(troubles, f"in trouble; {refusal}")
        verdict = "degraded" if troubles else "serving"
        lines = [verdict if self._is_serving(name) else "not serving"]
        for part, text in troubles.items():
            lines.append(f"{part}: {' '.join(text.split())[:REPORT_CHARACTERS]}")
        return "\n".join(lines) + "\n"
