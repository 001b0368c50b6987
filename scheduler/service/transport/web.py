"""The HTTP port: the console, metrics and health, under the same rule of access as the API."""

import asyncio
import socket
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager

import uvicorn
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from scheduler.service.transport import origins
from scheduler.service.transport.credentials import Credentials
from taktsight_api.errors import BadInput, Failure, Forbidden

STALL_S = 30

_STATUSES = {
    "INVALID_ARGUMENT": 400,
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "UNAVAILABLE": 503,
}
_HEADERS = {
    "content-security-policy": (
        "default-src 'self'; img-src 'self' blob:; frame-ancestors 'none'; base-uri 'none'; "
        "form-action 'none'; object-src 'none'; require-trusted-types-for 'script'"
    ),
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-cache",
}


def build_app(
    credentials: Credentials | None, hosts: Sequence[str], pages: Sequence[BaseRoute]
) -> Starlette:
    """Without credentials it answers only to `hosts`, to localhost and to IP addresses."""
    names = {origins.host_name(host) for host in hosts}

    async def metrics(request: Request) -> Response:
        if credentials and credentials.identify(request.headers.get("authorization", "")).stations:
            raise Forbidden("an operator may only book")
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

    async def guard(request: Request, proceed: RequestResponseEndpoint) -> Response:
        try:
            origins.refuse_cross_site(request)
            if not credentials:
                origins.refuse_unknown_names(request, names)
        except Failure as failure:
            response = _refusal(request, failure)
        else:
            response = await proceed(request)
        response.headers.update(_HEADERS)
        return response

    return Starlette(
        routes=[Route("/metrics", metrics), *pages],
        middleware=[Middleware(BaseHTTPMiddleware, dispatch=guard)],
        exception_handlers={Failure: _refusal},
    )


async def body_of(request: Request, limit: int) -> bytes:
    body, chunks = bytearray(), request.stream()
    try:
        while max(len(body), int(request.headers.get("content-length", 0))) <= limit:
            # Uploads take turns, so one that has stalled would hold up all others.
            if not (chunk := await asyncio.wait_for(anext(chunks), STALL_S)):
                return bytes(body)
            body += chunk
    except (TimeoutError, ClientDisconnect):
        raise BadInput("the request stopped before its end") from None
    size = f"{limit >> 20} MiB" if limit >> 20 else f"{limit:,} bytes"
    raise BadInput(f"that is more than the limit of {size}")


def _refusal(request: Request, failure: Exception) -> Response:
    assert isinstance(failure, Failure)
    status = _STATUSES.get(failure.status, 409)
    challenge = {"www-authenticate": "Bearer"} if status == 401 else None
    body = {"message": str(failure), "field": failure.field, **failure.details}
    return JSONResponse(body, status, challenge)


class _Embedded(uvicorn.Server):
    """A uvicorn server that runs as one task of the scheduler."""

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals are the service's to handle."""
        yield


@asynccontextmanager
async def serving(
    app: Starlette, listener: socket.socket, credentials: Credentials | None
) -> AsyncIterator[None]:
    config = uvicorn.Config(
        app,
        ssl_certfile=credentials.tls.chain if credentials else None,
        ssl_keyfile=credentials.tls.key if credentials else None,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=1,
    )
    config.load()
    if credentials and config.ssl:
        config.ssl.sni_callback = credentials.tls.choose_context
    server = _Embedded(config)
    task = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        server.should_exit = True
        await task
