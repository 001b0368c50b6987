"""Plays a video through a real scheduler, camera and serial line. Only the clock is swapped.

The scheduler's clock follows the film, and each step waits for the scheduler and its planner. So a
slow machine gives the same result as a fast one, and whoever iterates sets the pace.
"""

import asyncio
import threading
import time
from collections.abc import Generator, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NoReturn

from perception.people.tracker import PeopleTracker
from perception.pipeline import Pipeline
from perception.video.frame import Frame
from perception.video.recording import BrokenOff, Recording
from perception.video.view import View
from perception.watch.briefings import Briefings
from perception.watch.loop import watch
from perception.watch.state_folder import open_spool
from perception.watch.uplink import HEARTBEAT_S, Uplink
from scheduler.outputs.virtual_board import Panel, VirtualBoard
from scheduler.server import Server, Settings
from scheduler.service.clock import SteppedClock
from scheduler.store.log import open_reader
from scheduler.tables.orders import import_request, read_orders
from scheduler.tables.site import read_site
from taktsight_api.client import Client
from taktsight_api.errors import BadInput, NotFound, Unavailable
from taktsight_api.v1.camera_pb2 import Camera
from taktsight_api.v1.camera_service_pb2 import ReportObservationsRequest
from taktsight_api.v1.event_service_pb2 import ListEventsRequest
from taktsight_api.v1.events_pb2 import Event
from taktsight_api.v1.plan_service_pb2 import GetPlanRequest, Plan

PATIENCE_S = 600.0
"""For one step. The first plan on a new machine waits for the planner's kernels to compile."""
SETTLE_S = 1.0
"""The most film that passes between two looks at the log."""
CAMERA = "workshop"
_CHANGE_TASKS = ("OperationStarted", "OperationFinished", "ScheduleRevised")


@dataclass(frozen=True)
class Moment:
    """The demo after one frame. The pipeline is the live one, so use it before the next."""

    frame: Frame
    pipeline: Pipeline
    events: list[Event]
    """Those that are new in the log."""
    plan: Plan
    panel: Panel


class Rig:
    """A scheduler, a camera and an alarm board in one process, with their files in `folder`."""

    def __init__(self, folder: Path, db: str) -> None:
        _refuse_a_log_in_use(db)
        self.folder, self.db = folder, db
        self.site, self.orders = folder / "site.toml", folder / "orders.csv"
        self.references = folder / "references"
        self.start_s = 0
        """When the film begins, in seconds since 1970."""
        self.console_url = ""
        self.picture: bytes | None = None
        """A JPEG for the console to show beside the plan."""

    @contextmanager
    def running(self, start_s: int, http: str | None = None) -> Iterator[None]:
        """Starts the board and the scheduler, with its console if `http` is an address."""
        self.start_s, self._clock = start_s, SteppedClock(start_s)
        self._tracker = PeopleTracker()
        with VirtualBoard() as self._board:
            settings = Settings(
                self.db,
                http=http,
                site=read_site(self.site),
                serial=self._board.url,
                picture=lambda: self.picture,
            )
            with _serving(settings, self._clock) as server, Client(server.address) as self._client:
                self.console_url = f"http://{server.http_address}/" if http else ""
                yield

    def play(self, video: Path, times: int = 1) -> Generator[Moment, None, None]:
        """Imports the orders, and then shows the camera the video."""
        client, clock = self._client, self._clock
        with ExitStack() as stack:
            spool = stack.enter_context(closing(open_spool(self.folder)))
            uplink = Uplink(client.cameras, CAMERA, spool, clock.now)
            stack.callback(uplink.close)
            jobs = read_orders(self.orders, read_site(self.site))
            client.jobs.BatchChangeJobs(import_request(jobs), timeout=PATIENCE_S)
            follower = _Follower(client, uplink)
            briefings = Briefings(client.cameras, CAMERA, self.folder / "briefing.json")
            stack.callback(briefings.close)
            pipeline = Pipeline(briefings.current(), self._tracker, references=self.references)
            stack.callback(pipeline.close)
            film = _Film(stack.enter_context(closing(_frames(video, times))), clock)
            settled_t, frame = -SETTLE_S, None
            for turn in watch(film, pipeline, briefings, uplink, clock.now):
                if (frame := turn.frame or frame) is None:
                    continue
                events = []
                if turn.observations or frame.t - settled_t >= SETTLE_S:
                    settled_t = frame.t
                    uplink.flush()
                    events = follower.catch_up()
                    if any(event.type in _CHANGE_TASKS for event in events):
                        briefings.catch_up()
                yield Moment(frame, pipeline, events, follower.plan, self._board.panel())
            uplink.flush()

    def panel_once_it_sounds(self, patience_s: float = 10.0) -> Panel:
        """The serial line runs on real time, which the film may have outrun."""
        deadline_s = time.monotonic() + patience_s
        while not self._board.panel().buzzer and time.monotonic() < deadline_s:
            time.sleep(0.05)
        return self._board.panel()

    def linger(self) -> NoReturn:
        """Lets the clock run on after the film, with the camera's heartbeat, until Ctrl-C."""
        ahead_s = self._clock.now() - time.monotonic()
        while True:
            time.sleep(0.25)
            self._clock.advance_to(time.monotonic() + ahead_s)
            heartbeat = ReportObservationsRequest(camera=CAMERA, run="ended")
            self._client.cameras.ReportObservations(heartbeat, timeout=PATIENCE_S)


def _frames(video: Path, times: int) -> Generator[Frame, None, None]:
    """The video so many times over. One that breaks off is played as far as it goes."""
    t = 0.0
    for _ in range(times):
        start_t = t
        with Recording(video) as recording, suppress(BrokenOff):
            for frame in recording:
                yield replace(frame, t=start_t + frame.t)
                t = start_t + frame.t + 1 / recording.fps


class _Film:
    """A camera that misses no frame, and moves the clock to each."""

    def __init__(self, frames: Iterator[Frame], clock: SteppedClock) -> None:
        self.ended = False
        self._frames, self._clock, self._start_s = frames, clock, clock.now()
        self._view = View(None)

    def set_camera(self, camera: Camera) -> None:
        self._view = View(camera)

    def read(self) -> Frame | None:
        if (frame := next(self._frames, None)) is None:
            self.ended = True
            return None
        wall_time = self._start_s + frame.t
        self._clock.advance_to(wall_time)
        return replace(frame, image=self._view.apply(frame.image), wall_time=wall_time)


class _Follower:
    """Reads the log and the plan through the API, as any client could."""

    def __init__(self, client: Client, uplink: Uplink) -> None:
        self.plan = Plan()
        self._client, self._uplink, self._position = client, uplink, 0

    def catch_up(self) -> list[Event]:
        """Waits until the plan answers to all that is in the log, and returns what is new."""
        new: list[Event] = []
        while events := self._client.events.ListEvents(
            ListEventsRequest(after_position=self._position), timeout=PATIENCE_S
        ).events:
            new += events
            self._position = events[-1].position
            self.plan = self._await_plan()
        return new

    def _await_plan(self) -> Plan:
        request = GetPlanRequest(min_position=self._position, show_finished=True)
        deadline_s = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline_s:
            self._uplink.report([])  # The film is paused, and its camera has not gone silent.
            try:
                return self._client.plans.GetPlan(request, timeout=HEARTBEAT_S)
            except Unavailable:
                time.sleep(0.1)
        raise Unavailable(f"the planner gave no plan in {PATIENCE_S:.0f} s")


@contextmanager
def _serving(settings: Settings, clock: SteppedClock) -> Iterator[Server]:
    """Runs the scheduler in a thread."""
    started: Future[Server] = Future()
    stop = threading.Event()

    async def serve() -> None:
        try:
            async with Server(settings, clock) as server:
                started.set_result(server)
                await asyncio.to_thread(stop.wait)
        except BaseException as error:
            if started.done():
                raise
            started.set_exception(error)

    thread = threading.Thread(target=lambda: asyncio.run(serve()), name="scheduler")
    thread.start()
    try:
        yield started.result()
    finally:
        stop.set()
        thread.join()


def _refuse_a_log_in_use(db: str) -> None:
    try:
        with open_reader(db) as log:
            if log.head():
                raise BadInput(f"{log.name} holds events already; give the demo a new database")
    except NotFound:
        pass
