"""The size of the log after a simulated shift of 8 hours: 16 cameras and 2,000 open operations.

The service and its planner are real, and only their clock is simulated. Each camera sends a worker
observation every 5 s, in a batch of its own, and an estimate a minute for each running operation,
off by 10% of what is left. Work starts as planned, and 80% of it overruns by up to 100%. A new job
arrives for each that finishes.
"""

import logging
import tempfile
from collections import Counter
from pathlib import Path
from random import Random

from benchmarks.reporting import report
from benchmarks.service import plant
from scheduler.planning.model.workloads import MONDAY, generated_plant
from scheduler.simulation.workloads import job_message
from scheduler.store.log import open_reader
from taktsight.logs import configure_logging
from taktsight_api.v1 import job_service_pb2 as api
from taktsight_api.v1.observation_pb2 import Observation
from taktsight_api.v1.plan_pb2 import Placement
from taktsight_api.v1.work_pb2 import Job
from tests.service.harness import Running

OPERATIONS, MINUTES, SEED = 2_000, 8 * 60, 11
SENTENCE = "A worker is standing in front of the machine"


class Floor:
    def __init__(self, running: Running) -> None:
        self._running, self._client, self._random = running, running.client, Random(SEED)
        self._site = plant.load(self._client, OPERATIONS, MONDAY, seed=SEED, calendars=True)
        self._orders = enumerate(generated_plant(OPERATIONS, seed=SEED).jobs)
        self._at_work: dict[str, tuple[Placement, float]] = {}

    def run_a_minute(self) -> None:
        now = self._running.clock.now()
        for place, end in list(self._at_work.values()):
            if end <= now:
                self._finish(place, now)
        for place in plant.plan_before(self._client, now + 60):
            busy_jobs = {other.job for other, _ in self._at_work.values()}
            if place.resource not in self._at_work and place.job not in busy_jobs:
                self._start(place, now)
        for place, end in self._at_work.values():
            seen = plant.estimate(place, (end - now) * max(self._random.gauss(1, 0.1), 0))
            plant.send(self._client, self._site.resources[place.resource].camera, [seen])
        for _ in range(12):
            for camera in range(plant.CAMERAS):
                worker = {
                    "track": 7,
                    "type": "pose",
                    "label": "standing",
                    "zone": "bay",
                    "text": SENTENCE,
                }
                plant.send(self._client, f"camera-{camera}", [Observation(worker=worker)])
            self._running.wait(5)

    def _start(self, place: Placement, now: float) -> None:
        request = api.ReportStartRequest(name=f"jobs/{place.job}", operation_id=place.operation)
        request.resource, request.request_id = (
            place.resource,
            f"start {place.job} {place.operation}",
        )
        self._client.jobs.ReportStart(request)
        factor = self._random.uniform(1, 2) if self._random.random() < 0.8 else 1
        self._at_work[place.resource] = (
            place,
            now + factor * (place.end_time.seconds - place.start_time.seconds),
        )

    def _finish(self, place: Placement, now: float) -> None:
        del self._at_work[place.resource]
        request = api.ReportFinishRequest(name=f"jobs/{place.job}", operation_id=place.operation)
        request.request_id = f"finish {place.job} {place.operation}"
        if self._client.jobs.ReportFinish(request).state == Job.STATE_FINISHED:
            number, order = next(self._orders)
            job = job_message(order, int(now) - MONDAY)
            self._client.jobs.CreateJob(api.CreateJobRequest(job_id=f"N{number}", job=job))


def main(folder: Path) -> None:
    configure_logging(logging.WARNING)
    with Running(folder, now=MONDAY) as running:
        floor = Floor(running)
        for _ in range(MINUTES):
            floor.run_a_minute()
    with open_reader(running.db) as log:
        counts = Counter(record.type for record in log.read())
    row = {"events": counts.total(), "worker observations": counts["WorkerObserved"]}
    row |= {"estimates": counts["CompletionEstimated"], "revisions": counts["ScheduleRevised"]}
    report(
        "service_shift",
        [row | {"MB on disk": sum(f.stat().st_size for f in folder.iterdir()) / 1e6}],
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
