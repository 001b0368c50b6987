"""Pairing a station's tablet, listing the tablets, and signing one out."""

import time
from collections.abc import Sequence

import structlog
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from scheduler.domain import limits
from scheduler.domain.work.jobs import resource_faults
from scheduler.service.transport.credentials import Caller, Credentials, Role
from scheduler.service.transport.pairing import LIFETIME_S, Pairing
from scheduler.service.transport.web import body_of
from scheduler.service.writer import Writer
from taktsight_api.errors import BadInput, Forbidden, NotFound

FORM_BYTES, ADDRESS_LENGTH, STATIONS = 1 << 20, 300, 100
CODE_BYTES = 1_000
"""Anybody may send a code, so little is read."""

log = structlog.get_logger()


class Tablets:
    """Only a planner pairs and unpairs. Codes travel in a body, which no proxy logs."""

    def __init__(self, writer: Writer, credentials: Credentials) -> None:
        self._writer, self._credentials = writer, credentials
        self._pairing = Pairing(credentials, time.monotonic)

    def routes(self) -> Sequence[Route]:
        handlers = {
            "list": self._list,
            "offer": self._offer,
            "pair": self._pair,
            "unpair": self._unpair,
            "sign-out": self._sign_out,
        }
        return [Route(f"/console/tablets/{n}", h, methods=["POST"]) for n, h in handlers.items()]

    async def _list(self, request: Request) -> Response:
        """Also says whether the code that the page shows is still open."""
        self._planner(request)
        is_open = self._pairing.is_open((await _form(request)).get("code", ""))
        tablets = [{"name": one.name, "stations": one.stations} for one in self._operators()]
        return JSONResponse({"tablets": tablets, "isOpen": is_open})

    async def _offer(self, request: Request) -> Response:
        import segno

        planner, form = self._planner(request), await _form(request)
        stations, address = list(dict.fromkeys(form.getlist("station"))), form.get("address", "")
        if not 0 < len(stations) <= STATIONS:
            raise BadInput(f"choose the stations at which the tablet books, at most {STATIONS}")
        for station in stations:
            limits.refuse(resource_faults(station, self._writer.state.site, "station"))
        limits.refuse(limits.text_faults(address, "address", ADDRESS_LENGTH))
        code = self._pairing.offer(stations)
        log.info("pairing offered", by=planner.name, stations=stations)
        modules = segno.make_qr(f"{address}#pair?code={code}").matrix
        return JSONResponse({"code": code, "seconds": LIFETIME_S, "qr": [list(r) for r in modules]})

    async def _pair(self, request: Request) -> Response:
        token = self._pairing.redeem((await _form(request, CODE_BYTES)).get("code", ""))
        log.info("tablet paired", name=self._credentials.identify(f"Bearer {token}").name)
        return JSONResponse({"token": token})

    async def _unpair(self, request: Request) -> Response:
        planner, name = self._planner(request), (await _form(request)).get("name", "")
        if all(operator.name != name for operator in self._operators()):
            raise NotFound("there is no such tablet")
        self._credentials.revoke(name)
        log.info("tablet unpaired", name=name, by=planner.name)
        return JSONResponse({})

    async def _sign_out(self, request: Request) -> Response:
        if (caller := self._caller(request)).is_paired:
            self._credentials.revoke(caller.name)
            log.info("tablet unpaired", name=caller.name, by=caller.name)
        return JSONResponse({})

    def _operators(self) -> list[Caller]:
        return [one for one in self._credentials.callers().values() if one.role == Role.OPERATOR]

    def _caller(self, request: Request) -> Caller:
        return self._credentials.identify(request.headers.get("authorization", ""))

    def _planner(self, request: Request) -> Caller:
        if (caller := self._caller(request)).role != Role.PLANNER:
            raise Forbidden("pairing tablets needs the role planner")
        return caller


async def _form(request: Request, limit: int = FORM_BYTES) -> QueryParams:
    return QueryParams(await body_of(request, limit))
