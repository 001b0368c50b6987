"""The real server on a thread, with a real planner process and real sockets."""

import asyncio
import threading
import time
from concurrent.futures import Future
from contextlib import contextmanager

from scheduler.domain.facts import Fact, stamp
from scheduler.domain.plans.plan_messages import row_of
from scheduler.server import Server, Settings
from scheduler.service.clock import SteppedClock
from taktsight_api.client import Client, pages
from taktsight_api.v1.camera_service_pb2 import ReportObservationsRequest
from taktsight_api.v1.event_service_pb2 import ListEventsRequest
from taktsight_api.v1.job_service_pb2 import BatchChangeJobsRequest, ReportStartRequest
from taktsight_api.v1.plan_service_pb2 import GetPlanRequest
from tests.domain.plant import MONDAY, put

PATIENCE_S = 500
"""The first planner of a fresh checkout compiles its kernels."""


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return value


class Running:
    def __init__(self, folder, now=MONDAY, db=None, **settings):
        self.db = db or f"sqlite:///{folder}/log.db"
        self.clock = SteppedClock(now)
        self._settings = Settings(db=self.db, **settings)
        self._sequence = 0

    def __enter__(self):
        started = Future()

        async def serve():
            try:
                async with Server(self._settings, self.clock) as self.server:
                    stop = asyncio.Event()
                    self._loop = loop = asyncio.get_running_loop()
                    started.set_result(lambda: loop.call_soon_threadsafe(stop.set))
                    await self.server.run_until(stop)
            except Exception as error:
                if started.done():
                    raise
                started.set_exception(error)

        self._thread = threading.Thread(target=asyncio.run, args=[serve()], daemon=True)
        self._thread.start()
        self._stop = started.result(60)
        self.address = self.server.address
        self.client = Client(self.address)
        return self

    def __exit__(self, *_):
        self.client.close()
        self._stop()
        self._thread.join(60)
        assert not self._thread.is_alive()

    @contextmanager
    def signed_in(self, token):
        """For a server with credentials: the other methods call with this token."""
        anonymous, certificate = self.client, self._settings.credentials / "certificate.pem"
        with Client(self.address, token, certificate) as self.client:
            yield
        self.client = anonymous

    @property
    def head(self):
        return self.server.writer.position

    def record(self, event):
        self.execute(lambda *_: [Fact(event)])

    def execute(self, command):
        async def through_the_writer():
            await self.server.writer.execute(command)

        asyncio.run_coroutine_threadsafe(through_the_writer(), self._loop).result()

    def put(self, *jobs):
        return self.client.jobs.BatchChangeJobs(BatchChangeJobsRequest(changes=map(put, jobs)))

    def start(self, job, resource):
        request = ReportStartRequest(name=f"jobs/{job}", operation_id="weld", resource=resource)
        self.client.jobs.ReportStart(request)

    def placements(self, **fields):
        """Of the plan that includes everything so far, unless a moment is named."""
        if not fields.keys() & {"position", "time"}:
            fields["min_position"] = self.head
        plan = pages(self.client.plans.GetPlan, GetPlanRequest(**fields), PATIENCE_S)
        return [placement for page in plan for placement in page.placements]

    def plan(self, **fields):
        return dict(map(row_of, self.placements(**fields)))

    def events(self, *types):
        listed = pages(self.client.events.ListEvents, ListEventsRequest(types=types))
        return [event for page in listed for event in page.events]

    def see(self, *observations, camera="cam", run="run"):
        now = stamp(self.clock.now())
        for observation in observations:
            self._sequence = observation.sequence = self._sequence + 1
        batch = ReportObservationsRequest(
            camera=camera, run=run, send_time=now, observations=observations
        )
        return self.client.cameras.ReportObservations(batch)

    def wait(self, seconds):
        self.clock.advance_to(self.clock.now() + seconds)
