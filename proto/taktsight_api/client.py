"""A thin Python client: the generated stubs on one channel, with failures as `Failure`s."""

import os
import re
import ssl
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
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

_NO_CONNECTION = re.compile("failed to connect|errors resolving|DNS resolution", re.IGNORECASE)

T = TypeVar("T")


class Client:
    """Connects when first used, and again whenever the connection is lost.

    `address` is HOST:PORT, or several with commas between them for a server and its standby.
    `token` and `certificate` default to TAKTSIGHT_TOKEN and TAKTSIGHT_CERTIFICATE. Several
    certificates have commas between them too.
    """

    def __init__(
        self, address: str = "127.0.0.1:50051", token: str = "", certificate: Path | str = ""
    ) -> None:
        self.address = address
        token = token or os.environ.get("TAKTSIGHT_TOKEN", "")
        certificate = certificate or os.environ.get("TAKTSIGHT_CERTIFICATE", "")
        self._closed = False
        self._servers = _Failover(address, _credentials(token.strip(), certificate))
        channel = cast(grpc.Channel, self._servers)
        self.site = SiteServiceStub(channel)
        self.jobs = JobServiceStub(channel)
        self.plans = PlanServiceStub(channel)
        self.alarms = AlarmServiceStub(channel)
        self.events = EventServiceStub(channel)
        self.cameras = CameraServiceStub(channel)

    @property
    def channel(self) -> grpc.Channel:
        """gRPC's own channel to the server that was last called."""
        return self._servers.channels[self._servers.current]

    def follow(self, after_position: int, types: Iterable[str] = ()) -> Iterator[Event]:
        """Each event after a position, once, through restarts of the server, until `close`.

        Raises `EventsLost` if the log no longer holds the last event that it gave.
        """
        request = WatchEventsRequest(after_position=after_position, types=types)
        while not self._closed:
            try:
                for response in self.events.WatchEvents(request):
                    yield from response.events
                    request.after_position = response.position
                    request.after_record_time.CopyFrom(response.record_time)
            except Unavailable:
                time.sleep(0.2)

    def close(self) -> None:
        """Also ends the calls that other threads are waiting on."""
        self._closed = True
        for channel in self._servers.channels:
            channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def pages(method: Callable[..., T], request: Any, timeout: float = TIMEOUT_S) -> Iterator[T]:
    """Every page of a list."""
    while True:
        page = method(request, timeout=timeout)
        yield page
        request.page_token = cast(Any, page).next_page_token
        if not request.page_token:
            return


def _credentials(token: str, certificate: Path | str) -> grpc.ChannelCredentials | None:
    if not (token or certificate):
        return None
    if not token.isascii() or not token.isprintable():
        raise BadInput("the token holds characters that no token has")
    # A token never travels in the clear.
    tls = grpc.ssl_channel_credentials(
        b"\n".join(map(Path.read_bytes, _trusted(certificate))) or None
    )
    if token:
        return grpc.composite_channel_credentials(tls, grpc.access_token_call_credentials(token))
    return tls


def _trusted(certificate: Path | str) -> list[Path]:
    """The files named, or else the system's authorities: gRPC by itself knows only its own list."""
    if named := str(certificate) or os.environ.get("GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"):
        return [Path(named)] if Path(named).exists() else list(map(Path, named.split(",")))
    system = ssl.get_default_verify_paths()
    files = [Path(system.cafile)] if system.cafile else []
    hashed = Path(system.capath).glob("????????.[0-9]") if system.capath else ()
    return files + [file for file in hashed if file.is_file()]


class _Failover:
    """One channel for each address, as each server has a name and a certificate of its own.

    A call goes to the server that took the last one, and on to the next only if no connection
    could be made, so it is never sent twice. It raises `Failure`s.
    """

    def __init__(self, address: str, credentials: grpc.ChannelCredentials | None) -> None:
        self._address = address
        self.channels = [
            grpc.secure_channel(target, credentials, _OPTIONS)
            if credentials
            else grpc.insecure_channel(target, _OPTIONS)
            for target in [f"dns:///{Address.parse(part)}" for part in address.split(",")]
        ]
        self.current = 0

    def unary_unary(self, *method: Any, **codecs: Any) -> Callable[..., Any]:
        invokers = [channel.unary_unary(*method, **codecs) for channel in self.channels]

        def call(request: Any, timeout: float | None = TIMEOUT_S, **options: Any) -> Any:
            return self._first(lambda n: invokers[n](request, timeout=timeout, **options))

        return call

    def unary_stream(self, *method: Any, **codecs: Any) -> Callable[..., Iterator[Any]]:
        invokers = [channel.unary_stream(*method, **codecs) for channel in self.channels]

        def call(request: Any, **options: Any) -> Iterator[Any]:
            def opened(number: int) -> Iterator[Any]:
                responses = invokers[number](request, **options)
                return chain(list(islice(responses, 1)), responses)

            try:
                yield from self._first(opened)
            except (grpc.RpcError, ValueError) as error:
                raise self._failure(error) from None

        return call

    def _first(self, attempt: Callable[[int], T]) -> T:
        """The result at the first server that can be connected to."""
        start, errors = self.current, []
        for number in [*range(start, len(self.channels)), *range(start)]:
            self.current = number
            try:
                return attempt(number)
            except (grpc.RpcError, ValueError) as error:
                if isinstance(error, grpc.RpcError) and error.code().name == "DEADLINE_EXCEEDED":
                    self.current = (number + 1) % len(self.channels)  # Its name may never resolve.
                if not _NO_CONNECTION.match(_details(error)):
                    raise self._failure(error) from None
                errors.append(error)
        # A standby refuses connections while it waits, so any other cause says more.
        raise self._failure(min(errors, key=lambda error: "refused" in _details(error).lower()))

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


def _details(error: grpc.RpcError | ValueError) -> str:
    return "" if isinstance(error, ValueError) else error.details() or ""


def _advice(message: str) -> str:
    if "resol" in message:
        return "its host is not known"
    if "refused" in message.lower():
        return "is `taktsight serve` running?"
    return f"if it uses TLS, check TAKTSIGHT_CERTIFICATE ({message.rpartition('last error: ')[2]})"
