"""A thin Python client: the generated stubs on one channel, with failures as `Failure`s."""

import os
import socket
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar, cast

import grpc

from taktsight_api import status
from taktsight_api.addresses import Address
from taktsight_api.errors import BadInput, Failure, Unavailable
from taktsight_api.v1.alarm_service_pb2_grpc import AlarmServiceStub
from taktsight_api.v1.camera_service_pb2_grpc import CameraServiceStub
from taktsight_api.v1.event_service_pb2 import WatchEventsRequest
from taktsight_api.v1.event_service_pb2_grpc import EventServiceStub
from taktsight_api.v1.events_pb2 import Event
from taktsight_api.v1.job_service_pb2_grpc import JobServiceStub
from taktsight_api.v1.plan_service_pb2_grpc import PlanServiceStub
from taktsight_api.v1.site_service_pb2_grpc import SiteServiceStub

MESSAGE_BYTES = 64 << 20
TIMEOUT_S = 60
"""For a call that sets none. A stream has none."""

_OPTIONS: list[tuple[str, int | str]] = [
    ("grpc.max_receive_message_length", -1),
    ("grpc.max_send_message_length", MESSAGE_BYTES),
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 2_000),
    # These four notice a frozen server and reach its standby in seconds. Which timeout a ping
    # gets depends on gRPC's release. Despite its name, the last is the time allowed for connecting.
    ("grpc.keepalive_time_ms", 5_000),
    ("grpc.keepalive_timeout_ms", 4_000),
    ("grpc.http2.ping_timeout_ms", 4_000),
    ("grpc.min_reconnect_backoff_ms", 2_000),
    ("grpc.http2.max_pings_without_data", 0),
    # A name that has moved to another machine would otherwise be followed only after 30 s.
    ("grpc.dns_min_time_between_resolutions_ms", 2_000),
    # Otherwise a new client inherits another's wait before it connects again.
    ("grpc.use_local_subchannel_pool", 1),
    # The scheduler is on the plant's own network, whatever proxy the machine has for the web.
    ("grpc.enable_http_proxy", 0),
]

Page = TypeVar("Page")


class Client:
    """Connects when first used, and again whenever the connection is lost.

    `address` is HOST:PORT, or several with commas between them for a server and its standby.
    `token` and `certificate` default to TAKTSIGHT_TOKEN and TAKTSIGHT_CERTIFICATE.
    """

    def __init__(
        self, address: str = "127.0.0.1:50051", token: str = "", certificate: Path | str = ""
    ) -> None:
        self.address = address
        token = token or os.environ.get("TAKTSIGHT_TOKEN", "")
        certificate = certificate or os.environ.get("TAKTSIGHT_CERTIFICATE", "")
        self._closed = False
        self._channel = _connect(address, token.strip(), certificate)
        channel = cast(grpc.Channel, _Translating(self._channel, address))
        self.site = SiteServiceStub(channel)
        self.jobs = JobServiceStub(channel)
        self.plans = PlanServiceStub(channel)
        self.alarms = AlarmServiceStub(channel)
        self.events = EventServiceStub(channel)
        self.cameras = CameraServiceStub(channel)

    def follow(self, after_position: int, types: Iterable[str] = ()) -> Iterator[Event]:
        """Each event after a position, once, through restarts of the server, until `close`."""
        request = WatchEventsRequest(after_position=after_position, types=types)
        while not self._closed:
            try:
                for response in self.events.WatchEvents(request):
                    yield from response.events
                    request.after_position = response.position
            except Unavailable:
                time.sleep(0.2)

    def close(self) -> None:
        """Also ends the calls that other threads are waiting on."""
        self._closed = True
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def pages(method: Callable[..., Page], request: Any, timeout: float = TIMEOUT_S) -> Iterator[Page]:
    """Every page of a list."""
    while True:
        page = method(request, timeout=timeout)
        yield page
        request.page_token = cast(Any, page).next_page_token
        if not request.page_token:
            return


def _connect(address: str, token: str, certificate: Path | str) -> grpc.Channel:
    first, *others = map(Address.parse, address.split(","))
    target, options = f"dns:///{first}", _OPTIONS
    if others:
        target = _target_of([first, *others])
        options = [*options, ("grpc.default_authority", str(first))]
    if not (token or certificate):
        return grpc.insecure_channel(target, options)
    if not token.isascii() or not token.isprintable():
        raise BadInput("the token holds characters that no token has")
    # A token never travels in the clear. With no certificate named, the system's are trusted.
    tls = grpc.ssl_channel_credentials(Path(certificate).read_bytes() if certificate else None)
    if token:
        tls = grpc.composite_channel_credentials(tls, grpc.access_token_call_credentials(token))
    return grpc.secure_channel(target, tls, options)


def _target_of(addresses: list[Address]) -> str:
    """gRPC takes a list only of numbers, all of one family. The name of a machine that is down may
    not resolve, and the others must still be reached.
    """
    for scheme, family in (("ipv4", socket.AF_INET), ("ipv6", socket.AF_INET6)):
        found: list[Address] = []
        for address in addresses:
            with suppress(Unavailable):
                found += address.resolved(family)
        if found:
            return f"{scheme}:{','.join(map(str, found))}"
    raise Unavailable(f"none of the hosts {', '.join(repr(a.host) for a in addresses)} is known")


class _Translating:
    """A channel whose calls raise `Failure`."""

    def __init__(self, channel: grpc.Channel, address: str) -> None:
        self._channel, self._address = channel, address

    def unary_unary(self, *method: Any, **codecs: Any) -> Callable[..., Any]:
        invoke = self._channel.unary_unary(*method, **codecs)

        def call(request: Any, timeout: float = TIMEOUT_S, **options: Any) -> Any:
            try:
                return invoke(request, timeout=timeout, **options)
            except (grpc.RpcError, ValueError) as error:
                raise self._failure(error) from None

        return call

    def unary_stream(self, *method: Any, **codecs: Any) -> Callable[..., Iterator[Any]]:
        invoke = self._channel.unary_stream(*method, **codecs)

        def call(request: Any, **options: Any) -> Iterator[Any]:
            try:
                yield from invoke(request, **options)
            except (grpc.RpcError, ValueError) as error:
                raise self._failure(error) from None

        return call

    def _failure(self, error: grpc.RpcError | ValueError) -> Failure:
        if isinstance(error, ValueError):  # What gRPC raises on a channel that is closed.
            return Unavailable(str(error))
        code, message = error.code().name, error.details() or ""
        trailers: dict[str, Any] = dict(cast(Any, error.trailing_metadata()) or ())
        if status.DETAILS_KEY not in trailers:
            if code == "DEADLINE_EXCEEDED":
                message = f"the scheduler at {self._address} did not answer in time"
            elif code == "RESOURCE_EXHAUSTED" and "larger than max" in message:
                limit = f"{MESSAGE_BYTES >> 20} MiB"
                return BadInput(
                    f"the request is larger than the limit of {limit}; send it in parts"
                )
            elif code == "UNAVAILABLE":
                message = f"cannot reach the scheduler at {self._address}; {_advice(message)}"
        return status.failure_from(code, message, trailers.get(status.DETAILS_KEY, b""))


def _advice(message: str) -> str:
    if "refused" in message.lower():
        return "is `taktsight serve` running?"
    return f"if it uses TLS, check TAKTSIGHT_CERTIFICATE ({message.rpartition('last error: ')[2]})"
