"""A log of six simulated days that end now: the open orders, and the work that went by meanwhile.

No planner follows it, so that a million events take seconds. As in a real shift's log, nine events
in ten are worker observations and their receipts.
"""

import time
from collections.abc import Iterator
from itertools import count, cycle, islice
from pathlib import Path
from random import Random

from google.protobuf.message import Message

from benchmarks.interfaces.inputs import CAMERAS, SEED
from scheduler.calendars import DAY_S
from scheduler.domain.facts import span, stamp
from scheduler.domain.field_masks import copy_of
from scheduler.domain.plans.moves import pack
from scheduler.domain.plans.problems import build_problem
from scheduler.domain.records import Record
from scheduler.planning.model.plan import Move, MoveKind, Planner
from scheduler.planning.solver import solve
from scheduler.service.writer import SNAPSHOT_EVENTS
from scheduler.store.writer import open_writer
from taktsight_api.v1 import events_pb2 as events
from taktsight_api.v1.site_pb2 import Site
from taktsight_api.v1.work_pb2 import SOURCE_REPORT, Job, Outlook
from tests.store.history import fill

DAYS = 6
_ESTIMATES, _BATCHES, _MOVED = 8, 3, 60
"""For each operation; between two estimates; in each revision."""
_SIGHTINGS = [
    events.WorkerObserved(
        camera="camera-0",
        worker={"track": 3, "type": "pose", "label": pose, "text": f"A worker is {pose}"},
    )
    for pose in ("standing", "bending", "walking")
]


def write_log(path: Path, site: Site, jobs: list[Job], length: int) -> None:
    with open_writer(str(path)) as writer:
        # A little more often than the service's, so that the log does not end on one.
        fill(writer, _History(site, jobs, length).records(), SNAPSHOT_EVENTS - 2_000)


class _History:
    def __init__(self, site: Site, jobs: list[Job], length: int) -> None:
        self._site, self._jobs, self._length = site, jobs, length
        self._random, self._revisions, self._sequences = Random(SEED), count(1), count(1, 3)
        self._step_s, self._now = DAYS * DAY_S / length, time.time() - DAYS * DAY_S
        plan = solve(build_problem(site, jobs, int(time.time())), planner=Planner.EDF)
        self._moves = [Move(key, MoveKind.RETIMED, place) for key, place in plan.items()]

    def records(self) -> Iterator[Record]:
        for position, message in enumerate(islice(self._messages(), self._length), 1):
            at_us, data = round(self._now * 1e6), message.SerializeToString()
            yield Record(position, type(message).__name__, at_us, at_us, "local", data)
            self._now += self._step_s

    def _messages(self) -> Iterator[Message]:
        yield events.SiteConfigured(site=self._site)
        yield from (events.JobCreated(job=job) for job in self._jobs)
        yield self._revision(self._moves)
        finished = []
        for number, order in enumerate(cycle(self._jobs)):
            job = copy_of(order)
            job.name = f"jobs/done-{number}"
            yield events.JobCreated(job=job)
            yield from self._work(job, f"done-{number}")
            finished.append((self._now, f"done-{number}"))
            while finished[0][0] < self._now - DAY_S:
                yield events.JobClosed(job=finished.pop(0)[1])
            alarm = {"name": f"alarms/{number + 1}", "kind": "unattended", "camera": "camera-0"}
            yield events.AlarmRaised(alarm=alarm | {"raise_time": stamp(self._now), "state": 1})
            yield events.AlarmClosed(name=alarm["name"])

    def _work(self, job: Job, name: str) -> Iterator[Message]:
        for step in job.operations:
            key = {"job": name, "operation": step.operation_id}
            key["resource"] = step.options[0].resource
            yield events.OperationStarted(**key, source=SOURCE_REPORT, outlook=self._outlook(1))
            for done in range(_ESTIMATES):
                yield from self._sightings()
                outlook = self._outlook(1 - done / _ESTIMATES)
                finish = stamp(self._now + outlook.remaining.seconds)
                yield events.CompletionEstimated(**key, outlook=outlook, finish_time=finish)
            first = self._random.randrange(max(len(self._moves) - _MOVED, 1))
            yield self._revision(self._moves[first : first + _MOVED])
            yield events.OperationFinished(**key, source=SOURCE_REPORT)
            yield events.RequestAnswered(
                request_id=f"finish {name} {step.operation_id}",
                digest=self._random.randbytes(32),
                response=job.SerializeToString(),
            )

    def _sightings(self) -> Iterator[Message]:
        for first in islice(self._sequences, _BATCHES):
            camera, spans = f"camera-{first // 300 % CAMERAS}", (first, first + 2)
            yield events.ObservationsReceived(camera=camera, run="past", sequences=spans)
            yield from _SIGHTINGS

    def _outlook(self, share: float) -> Outlook:
        left_s = share * 110 * self._step_s * self._random.uniform(0.8, 1.2)
        ranges = {"remaining": span(left_s), "low": span(0.7 * left_s), "high": span(1.4 * left_s)}
        return Outlook(observe_time=stamp(self._now), basis="match", **ranges)

    def _revision(self, moves: list[Move]) -> Message:
        revision = {"number": next(self._revisions), "summary": f"{len(moves)} operations retimed"}
        return events.ScheduleRevised(revision=revision, moves=pack(moves))
