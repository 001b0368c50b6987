"""The one place where the scheduler's parts are wired together."""

import asyncio
import socket
from collections.abc import Coroutine, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import structlog

from scheduler.console.routes import Console, Picture
from scheduler.domain.commands.site_changes import import_site_file
from scheduler.outputs.link import check_url
from scheduler.service import metrics
from scheduler.service.api.alarms import AlarmService
from scheduler.service.api.cameras import CameraService
from scheduler.service.api.events import EventService
from scheduler.service.api.jobs import JobService
from scheduler.service.api.methods import Api
from scheduler.service.api.plans import PlanService
from scheduler.service.api.site import SiteService, check_outputs
from scheduler.service.clock import Clock, SystemClock
from scheduler.service.delivery.boards import Boards
from scheduler.service.delivery.live_alarms import LiveAlarms
from scheduler.service.delivery.webhooks import Webhooks
from scheduler.service.feed import Feed
from scheduler.service.health import Health, Part
from scheduler.service.planner.supervisor import Replanner
from scheduler.service.timekeeper import Heartbeats, keep_deadlines
from scheduler.service.transport import web
from scheduler.service.transport.credentials import Credentials
from scheduler.service.transport.health_checks import HealthChecks
from scheduler.service.transport.rpc import RpcServer
from scheduler.service.writer import Writer
from scheduler.store.writer import open_writer
from taktsight_api.addresses import Address
from taktsight_api.errors import BadInput, Failure
from taktsight_api.v1.site_pb2 import Site

log = structlog.get_logger()


@dataclass(frozen=True)
class Settings:
    """What `serve` is given on its command line."""

    db: str
    listen: str = "127.0.0.1:0"
    http: str | None = None
    site: Site | None = None
    """A site file's content."""
    serial: str | None = None
    credentials: Path | None = None
    standby: bool = False
    picture: Picture | None = None
    http_names: Sequence[str] = ()
    """Host names under which a proxy serves the HTTP port."""


class Server:
    """Serves inside `async with`."""

    address: str
    http_address: str | None = None
    writer: Writer

    def __init__(self, settings: Settings, clock: Clock | None = None) -> None:
        self._settings, self._clock = settings, clock or SystemClock()
        self._credentials = Credentials(settings.credentials) if settings.credentials else None
        self._stack = AsyncExitStack()
        self._tasks: list[asyncio.Task[None]] = []

    async def __aenter__(self) -> Self:
        async with self._stack:
            await self._start()
            self._stack = self._stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    async def run_until(self, stop: asyncio.Event) -> None:
        """Raises what makes serving impossible, such as a lost lock."""
        stopping = asyncio.create_task(stop.wait())
        await asyncio.wait([stopping, *self._tasks], return_when=asyncio.FIRST_COMPLETED)
        stopping.cancel()
        for task in self._tasks:
            if task.done():
                task.result()

    async def _start(self) -> None:
        settings, stack = self._settings, self._stack
        if self._credentials:
            self._credentials.check()
        if settings.serial:
            check_url(settings.serial)
        check_outputs(settings.site or Site())
        address = self._allowed(settings.listen)
        http = self._allowed(settings.http) if settings.http else None
        # Before the log is touched, unless its present writer may hold these very ports.
        for wanted in () if settings.standby else filter(None, (address, http)):
            _listen_on(wanted).close()

        events = open_writer(settings.db, settings.standby, lambda: log.info("standing by"))
        self.writer = writer = Writer(stack.enter_context(events), self._clock)
        if (file := settings.site) is not None:
            await writer.execute(lambda state, now: import_site_file(state, file, now), "site file")
        stack.push_async_callback(self._finish)

        live, feed, replanner = LiveAlarms(writer), Feed(writer), Replanner(writer)
        boards, webhooks = Boards(writer, live, settings.serial), Webhooks(writer, feed, live)
        heartbeats = Heartbeats(live)
        api = Api(
            SiteService(writer, live),
            JobService(writer, replanner),
            PlanService(writer, feed, replanner),
            AlarmService(writer, live, boards, webhooks),
            EventService(writer, feed),
            CameraService(writer, feed, live, heartbeats),
            self._credentials,
        )
        health = Health(live)
        health.watch(Part.PLANNER, replanner.trouble, alarm="plan_stale")
        health.watch(Part.STORE, lambda: writer.trouble)
        health.watch(Part.OUTPUTS, boards.trouble)
        health.watch(Part.OUTPUTS, webhooks.trouble)
        checks = HealthChecks(health, self._credentials)
        rpc = RpcServer(api, checks)
        self.address = str(await rpc.start(address))
        stack.push_async_callback(rpc.stop)
        if http:
            listener = stack.enter_context(_listen_on(http))
            self.http_address = str(Address(http.host, listener.getsockname()[1]))
            console = Console(writer, api, health, boards.presence, settings.picture)
            names, routes = [http.host, *settings.http_names], [*checks.routes(), *console.routes()]
            app = web.build_app(self._credentials, names, routes)
            await stack.enter_async_context(web.serving(app, listener, self._credentials))
        duties: list[Coroutine[Any, Any, None]] = [
            writer.run(),
            replanner.run(),
            boards.run(),
            webhooks.run(),
            live.run(),
            heartbeats.run(),
            keep_deadlines(writer, feed, self._clock),
            health.run(),
            self._update_metrics(replanner),
        ]
        if credentials := self._credentials:
            health.watch(Part.CREDENTIALS, credentials.trouble, alarm="credentials_unreadable")
            health.watch(Part.CERTIFICATE, credentials.tls.trouble, alarm="certificate_expiring")
            duties.append(credentials.tls.run())
        else:  # A start with credentials may have left these standing.
            live.set_fault("credentials_unreadable", "")
            live.set_fault("certificate_expiring", "")
        self._tasks = [asyncio.create_task(duty) for duty in duties]

    async def _finish(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        with suppress(Failure):  # A snapshot only speeds the next start.
            await self.writer.take_snapshot()

    async def _update_metrics(self, replanner: Replanner) -> None:
        writer = self.writer
        while True:
            metrics.POSITION.set(writer.position)
            metrics.PLANNER_LAG.set(replanner.lag)
            if writer.is_sound:
                metrics.OPERATIONS.set(len(writer.state.plan))
                metrics.ALARMS.set(len(writer.state.alarms))
            await asyncio.sleep(0.5)

    def _allowed(self, text: str) -> Address:
        address = Address.parse(text)
        if not (self._credentials or address.is_loopback()):
            raise BadInput(
                f"{address} can be reached from other machines, so it needs TLS and tokens: "
                "make them with `taktsight credentials create`, and give `serve` --credentials"
            )
        return address


def _listen_on(address: Address) -> socket.socket:
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    try:
        listener = socket.create_server(address, family=family)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (")[0].lower()
        raise Failure(
            f"cannot listen on {address}: {cause}; --listen and --http name other ports"
        ) from None
    # asyncio sets this only on its own sockets. Without it a body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
