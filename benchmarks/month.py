"""A simulated month of orders: whether finished work slows planning, a restart or the console.

The writer, its SQLite log and the planner's follower are real and live through the whole month, on
a clock that jumps ten minutes at a time. The plant works around the clock with about 1,000 open
operations, and a job arrives for each that finishes. At each step a running operation gets an
estimate, and each of 16 cameras sends ten worker observations. There is no background search,
which would take all the time that it is given. Each measured day is served from a copy of the log.
"""

import asyncio
import logging
import sqlite3
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import count, cycle
from pathlib import Path
from random import Random
from statistics import median
from typing import Any

import httpx
import psutil

from benchmarks.reporting import report
from benchmarks.service.plant import CAMERAS, estimate
from scheduler.calendars import DAY_S
from scheduler.domain import deadlines, snapshot
from scheduler.domain.cameras import observations
from scheduler.domain.cameras.briefing import brief
from scheduler.domain.commands import job_changes, reports, site_changes
from scheduler.domain.facts import stamp
from scheduler.domain.plans import revisions
from scheduler.domain.plans.plan_messages import placement_message
from scheduler.domain.plans.views import in_order
from scheduler.domain.records import Record
from scheduler.domain.state import State
from scheduler.domain.work.jobs import predecessors
from scheduler.planning.model.plan import Key
from scheduler.planning.model.workloads import MONDAY, generated_plant
from scheduler.planning.warm import warm_live
from scheduler.service.api.calls import write
from scheduler.service.clock import SteppedClock
from scheduler.service.planner.follower import Follower
from scheduler.service.writer import Writer
from scheduler.simulation.workloads import job_message, site_message
from scheduler.store.log import open_reader
from scheduler.store.replay import load_state
from scheduler.store.writer import open_writer
from taktsight.logs import configure_logging
from taktsight_api.v1 import job_service_pb2 as api
from taktsight_api.v1.camera_service_pb2 import ReportObservationsRequest
from taktsight_api.v1.observation_pb2 import Observation
from taktsight_api.v1.work_pb2 import Job
from tests.service.harness import Running

OPERATIONS, STEP_S, SEED = 1_000, 600, 5
MEASURED_DAYS = (2, 10, 30)
"""The console's figures cover a week, which is full by the second of these."""
WORKER = {"track": 7, "type": "pose", "label": "standing", "text": "A worker is standing"}


class Stopwatch:
    def __init__(self) -> None:
        self.times_ms: dict[str, list[float]] = defaultdict(list)

    @contextmanager
    def __call__(self, name: str) -> Iterator[None]:
        began = time.process_time()
        yield
        self.times_ms[f"{name}, CPU ms"].append(1000 * (time.process_time() - began))

    def medians(self) -> dict[str, float]:
        return {name: round(median(times), 2) for name, times in self.times_ms.items()}


class Month:
    def __init__(self, writer: Writer, clock: SteppedClock) -> None:
        self.timed, self.finished = Stopwatch(), 0
        self._writer, self._clock, self._random = writer, clock, Random(SEED)
        self._plant = generated_plant(OPERATIONS, seed=SEED)
        self._orders, self._sequences = (
            enumerate(cycle(self._plant.jobs)),
            defaultdict(lambda: count(1)),
        )
        self._ends: dict[Key, float] = {}
        self._follower, self._news = Follower(State(), MONDAY), list[Record]()
        writer.on_commit.append(self._news.extend)

    async def open(self) -> None:
        site = site_message(self._plant)
        for number, machine in enumerate(self._plant.resources):
            site.resources[machine.name].camera = f"camera-{number % CAMERAS}"
        for entry in (*site.resources.values(), *site.operators.values()):
            entry.calendar = ""
        await self._writer.execute(lambda state, _: site_changes.update_site(state, site, ()))

    async def step(self) -> None:
        self._clock.advance_to(self._clock.now() + STEP_S)
        state, now = self._writer.state, self._clock.now()
        for key in [key for key, end in self._ends.items() if end <= now]:
            await self._report(api.ReportFinishRequest(), reports.report_finish, key)
            del self._ends[key]
            self.finished += 1
        while len(state.operations) - len(state.finished) < OPERATIONS:
            await self._order()
        await self._start_work()
        await self._observe()
        with self.timed("finding the next deadline"):
            deadlines.next_deadline(state, now)
        await self._writer.execute(deadlines.elapse)
        with self.timed("a camera's briefing"):
            brief(state, "camera-0", now)
        await self._plan()

    async def _order(self) -> None:
        number, order = next(self._orders)
        job = job_message(order)
        job.ClearField("release_time")
        job.due_time.CopyFrom(stamp(self._clock.now() + self._random.randint(2, 6) * DAY_S))
        changes = [api.JobChange(create={"job_id": f"J{number}", "job": job})]
        await self._writer.execute(
            lambda state, now: job_changes.facts_of(
                job_changes.decide_batch(state, changes, {}, now)
            )
        )

    async def _start_work(self) -> None:
        state, now = self._writer.state, self._clock.now()
        busy = {operation.progress.resource for operation in state.running.values()}
        for key, place in in_order(state.plan.items()):
            if place.start is None or place.start > now:
                break
            if key in state.running or place.resource in busy:
                continue
            if all((key[0], n) in state.finished for n in predecessors(state.jobs[key[0]])[key[1]]):
                request = api.ReportStartRequest(resource=place.resource)
                await self._report(request, reports.report_start, key)
                busy.add(place.resource)
                self._ends[key] = now + (place.end - place.start) * self._random.uniform(0.8, 1.3)

    async def _report(self, request: Any, decide: Callable[..., Any], key: Key) -> None:
        request.name, request.operation_id = f"jobs/{key[0]}", key[1]
        request.request_id = f"{decide.__name__} {key}"

        def command(state: State, now: float) -> Any:
            yield from decide(state, request, now)
            return state.jobs[key[0]]

        with self.timed("a report, to its commit"):
            await write(self._writer, request, "mes", Job, command)

    async def _observe(self) -> None:
        state, now = self._writer.state, self._clock.now()
        seen = {
            f"camera-{number}": [Observation(worker=WORKER) for _ in range(10)]
            for number in range(CAMERAS)
        }
        for key, end in self._ends.items():
            place = placement_message(key, state.plan[key])
            left_s = (end - now) * self._random.uniform(0.8, 1.2)
            seen[state.site.resources[place.resource].camera].append(estimate(place, left_s))
        await asyncio.gather(*(self._send(camera, batch) for camera, batch in seen.items()))

    def _send(self, camera: str, seen: list[Observation]) -> asyncio.Future[Any]:
        for observation in seen:
            observation.sequence = next(self._sequences[camera])
        batch = ReportObservationsRequest(camera=camera, run="month")
        return self._writer.execute(
            lambda state, now: observations.observe(state, batch, seen, now)
        )

    async def _plan(self) -> None:
        with self.timed("following and repairing"):
            self._follower.take(self._news, int(self._clock.now()))
            self._news.clear()
            draft = self._follower.repair()
        if draft:
            await self._writer.execute(lambda state, _: revisions.publish(state, draft))


def restart(db: str, now: int, timed: Stopwatch) -> None:
    with open_reader(db) as log:
        # The same distance from a snapshot on each day; a crash may come anywhere between two.
        start = max(p for p in log.snapshot_positions(snapshot.VERSION) if p < log.head() - 5_000)
        for _ in range(5):
            with timed("restart: the state, 5,000 events after a snapshot"):
                load_state(log, start + 5_000)
            state = load_state(log)
            with timed("restart: the planner's first repair"):
                Follower(state, now).repair()


def browse(folder: Path, now: int, timed: Stopwatch) -> None:
    """The server shares this process with the client. The planner's process is not counted."""
    with (
        Running(folder, now=now, http="127.0.0.1:0") as running,
        httpx.Client(base_url=f"http://{running.server.http_address}", trust_env=False) as browser,
    ):
        resource = running.placements()[0].resource
        yesterday = browser.get("/console/day").json()["position"]
        pages = {
            "status": ("GET", "/console/status", None),
            "chart": ("GET", "/console/chart", None),
            "station": ("POST", "/api/GetDispatchList", {"resource": resource}),
            "100 changes": ("POST", "/api/ListRevisions", {"afterPosition": yesterday}),
        }
        for name, (method, path, body) in 9 * list(pages.items()):
            with timed(f"console: {name}"):
                browser.request(method, path, json=body, timeout=60).raise_for_status()
        with timed("console: the week's figures"):
            browser.get("/console/figures", timeout=600).raise_for_status()


async def main(folder: Path) -> None:
    clock, days = SteppedClock(MONDAY), {}
    with open_writer(f"sqlite:///{folder}/month.db") as log:
        month = Month(writer := Writer(log, clock), clock)
        tending = asyncio.create_task(writer.run())
        await month.open()
        for day in range(1, max(MEASURED_DAYS) + 1):
            month.timed = Stopwatch()
            await writer.take_snapshot()
            for _ in range(DAY_S // STEP_S):
                await month.step()
            if day in MEASURED_DAYS:
                days[f"day {day}"] = await asyncio.to_thread(
                    measure, folder / str(day), month, writer
                )
        tending.cancel()
    names = next(iter(days.values()))
    report("month", [{"": n} | {day: found[n] for day, found in days.items()} for n in names])


def measure(folder: Path, month: Month, writer: Writer) -> dict[str, Any]:
    found = {
        "operations finished": month.finished,
        "events": writer.position,
        "jobs in live state": len(writer.state.jobs),
        "memory of this process, MB": round(psutil.Process().memory_info().rss / 1e6),
    }
    folder.mkdir()
    with (
        closing(sqlite3.connect(folder.parent / "month.db")) as source,
        closing(sqlite3.connect(folder / "log.db")) as copy,
    ):
        source.backup(copy)
    restart(f"sqlite:///{folder}/log.db", int(writer.now()), month.timed)
    browse(folder, int(writer.now()), month.timed)
    return found | {name: f"{ms:,.2f}" for name, ms in month.timed.medians().items()}


if __name__ == "__main__":
    configure_logging(logging.WARNING)
    warm_live()
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
