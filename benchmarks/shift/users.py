"""Who uses the plant. Each has a thread, and remembers what it was told for the audit."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from itertools import count, islice
from random import Random
from typing import Any

import httpx

from benchmarks.shift.plant import MACHINES, STATIONS, Plant
from scheduler.domain.facts import span, stamp
from taktsight.demo.plant import RECIPE
from taktsight.demo.script import CYCLE_S
from taktsight_api.client import Client
from taktsight_api.errors import Failure, Unavailable
from taktsight_api.v1 import job_service_pb2 as jobs
from taktsight_api.v1.alarm_pb2 import Alarm
from taktsight_api.v1.alarm_service_pb2 import ListAlarmsRequest, ResetAlarmRequest
from taktsight_api.v1.plan_service_pb2 import GetPlanRequest
from taktsight_api.v1.work_pb2 import Job

OPEN_JOBS = 20
ROUTING = ("cut", "assemble", "pack")
CALL_S = 5


class Mes:
    """Works off the plan. It retries a write until it is answered, and never sends it after that,
    so a loss cannot heal before the audit.
    """

    def __init__(self, client: Client, seed: int) -> None:
        self.acknowledged: list[tuple[str, str, str]] = []
        """The type of event that each write must have left, its job and its operation."""
        self.retries = 0
        self.longest_wait_s = 0.0
        self._client, self._random, self._numbers = client, Random(seed), count(1)
        self._ready: set[tuple[str, str]] = set()
        self._at_work: dict[str, tuple[str, str, float]] = {}

    def run(self, stop: threading.Event) -> None:
        while not stop.wait(1):
            for resource, (job, operation, end) in list(self._at_work.items()):
                if end <= time.time():
                    self._finish(job, operation)
                    del self._at_work[resource]
            while len(self._ready) + len(self._at_work) < OPEN_JOBS:
                self._create(f"J{next(self._numbers)}")
            with suppress(Unavailable):
                self._dispatch()

    def _create(self, name: str) -> None:
        chance = self._random
        job = Job(due_time=stamp(int(time.time()) + chance.randint(300, 900)))
        for operation_id in ROUTING:
            operation = job.operations.add(operation_id=operation_id, family=chance.choice("ab"))
            pieces, at_bench = chance.randint(10, 25), operation_id == "assemble"
            if at_bench:
                operation.recipe, operation.quantity = RECIPE, pieces
            for resource in chance.sample(STATIONS if at_bench else MACHINES, 3):
                operation.options.add(resource=resource, duration=span(pieces * CYCLE_S))
        request = jobs.CreateJobRequest(job_id=name, job=job)
        self._write(self._client.jobs.CreateJob, request, "JobCreated", name, "")
        self._ready.add((name, ROUTING[0]))

    def _dispatch(self) -> None:
        for place in self._client.plans.GetPlan(GetPlanRequest(), timeout=CALL_S).placements:
            key = job, operation = place.job, place.operation
            if key in self._ready and place.resource and place.resource not in self._at_work:
                request = jobs.ReportStartRequest(
                    name=f"jobs/{job}", operation_id=operation, resource=place.resource
                )
                self._write(self._client.jobs.ReportStart, request, "OperationStarted", *key)
                self._ready.remove(key)
                work_s = place.end_time.seconds - place.start_time.seconds
                end = time.time() + min(work_s, 100) * self._random.uniform(0.8, 1.4)
                self._at_work[place.resource] = (job, operation, end)

    def _finish(self, job: str, operation: str) -> None:
        request = jobs.ReportFinishRequest(name=f"jobs/{job}", operation_id=operation)
        self._write(self._client.jobs.ReportFinish, request, "OperationFinished", job, operation)
        self._ready.update((job, step) for step in ROUTING[ROUTING.index(operation) + 1 :][:1])

    def _write(self, call: Callable[..., Any], request: Any, *event: str) -> None:
        request.request_id, began = " ".join(event).strip(), time.monotonic()
        while True:
            try:
                call(request, timeout=CALL_S)
                break
            except Unavailable:
                self.retries += 1
                time.sleep(0.2)
                if time.monotonic() - began > 300:
                    raise
        self.acknowledged.append(event)
        self.longest_wait_s = max(self.longest_wait_s, time.monotonic() - began)


class Watcher:
    """Follows the log. After each `stint` of events it resumes with a new client."""

    def __init__(self, address: str, stint: int | None) -> None:
        self.seen: list[tuple[int, str, int]] = []
        self._address, self._stint = address, stint
        self.client = Client(address)

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            with self.client:
                after = self.seen[-1][0] if self.seen else 0
                for event in islice(self.client.follow(after), self._stint):
                    recorded_us = event.record_time.ToMicroseconds()
                    self.seen.append((event.position, event.type, recorded_us))
            self.client = Client(self._address)


class Supervisor:
    """Answers an alarm only with the button of a board that sounds, and resets what is over."""

    def __init__(self, plant: Plant, client: Client) -> None:
        self.buzzes: dict[str, list[float]] = defaultdict(list)
        """By line, each time that its buzzer was heard."""
        self._plant, self._client = plant, client

    def listen(self, stop: threading.Event) -> None:
        for tick in count():
            if stop.wait(0.05):
                return
            for line, board in self._plant.boards.items():
                if board.panel().buzzer:
                    self.buzzes[line].append(time.time())
                    if tick % 40 == 0:
                        board.press()

    def tidy(self, stop: threading.Event) -> None:
        service = self._client.alarms
        while not stop.wait(3):
            with suppress(Failure):
                for alarm in service.ListAlarms(ListAlarmsRequest(), timeout=CALL_S).alarms:
                    # A camera that was killed can never say that its fallen person is up again.
                    over = alarm.state == Alarm.STATE_RETURNED or not alarm.tracks
                    if over and alarm.acknowledger:
                        service.ResetAlarm(ResetAlarmRequest(name=alarm.name), timeout=CALL_S)

    def browse(self, stop: threading.Event) -> None:
        with httpx.Client(base_url=self._plant.console, trust_env=False) as browser:
            while not stop.wait(2):
                with suppress(httpx.HTTPError):
                    browser.get("/console/status")
                    browser.get("/console/chart")
