"""What the scheduler hears of running work before it ends."""

import csv
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from random import Random

from scheduler.domain.cameras import observations
from scheduler.domain.commands.bookings import Ledger
from scheduler.domain.facts import Facts, span
from scheduler.domain.state import State
from scheduler.domain.work.jobs import need_messages
from scheduler.domain.work.timeline import FINISH, PROGRESS, START
from scheduler.planning.model.plan import Key
from scheduler.simulation.floor.runs import Happening, Mark, Run, Sign
from scheduler.simulation.scenario import Course
from scheduler.simulation.settings import Errors, News, SimulationSettings
from taktsight_api.v1.camera_service_pb2 import ReportObservationsRequest
from taktsight_api.v1.observation_pb2 import EstimateObservation, Observation, WorkObservation
from taktsight_api.v1.work_pb2 import Booking

ERRORS_FILE = Path(__file__).with_name("estimate_errors.csv")
"""Our estimator on recorded motion: estimated over true duration, less 1. A row is an execution,
and a column the share of it that had passed. `benchmarks.cycles.accuracy` writes it."""
CAMERA = "simulated"
SEEN_SHARES = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
"""The shares of the pieces at which a twin's camera reports its count. A real one reports each."""


def marks(
    settings: SimulationSettings, is_twin: bool, tolerance_s: int, key: Key, course: Course
) -> Iterator[Mark]:
    """The counts that are booked of an operation, and what a camera adds."""
    yield from (Mark(done_s, Sign.COUNT, good) for done_s, good in course.counts[:-1])
    news, quantity = settings.news, course.counts[-1][1]
    if is_twin and news is News.ESTIMATES:
        for pieces in {int(share * quantity) for share in SEEN_SHARES} - {0}:
            yield Mark(course.time_of(pieces), Sign.SEEN, pieces)
        return
    # As a camera does, it speaks when the finish has moved by half the tolerance.
    said_s = -tolerance_s
    for done_s, left_s in beliefs(news, settings.errors, settings.seed, key, course.work_s):
        if abs(done_s + left_s - said_s) > tolerance_s / 2 or done_s >= said_s:
            said_s = done_s + left_s
            yield Mark(done_s, Sign.ESTIMATE, left_s)


class Messenger:
    """Tells the domain what happens on the floor, as a terminal and a camera would."""

    def __init__(self, state: State) -> None:
        self._state, self._sequence = state, 0
        self._believed_s: dict[Key, float] = {}
        """The whole working time of running work, by the camera's last estimate."""

    def facts_of(self, happening: Happening, now: int) -> Facts:
        run, sign, value = happening
        if booking := _booking(happening):
            ledger = Ledger(self._state, now, confirmed=True)
            ledger.book(*ledger.subject(f"jobs/{run.key[0]}", run.key[1]), booking)
            yield from ledger.facts()
        if sign == Sign.SEEN:
            count = WorkObservation(kind=WorkObservation.KIND_COUNTED, pieces=int(value))
            yield from self._seen(run, Observation(work=count), now)
        elif sign == Sign.ESTIMATE:
            self._believed_s[run.key] = run.done_s + value
        # A booking replaces the camera's estimate, so the camera repeats it.
        left_s = self._believed_s.get(run.key, 0) - run.done_s
        if sign != Sign.FINISH and run.key in self._believed_s and left_s > 0:
            estimate = EstimateObservation(remaining=span(left_s), basis="match")
            yield from self._seen(run, Observation(estimate=estimate), now)

    def _seen(self, run: Run, seen: Observation, now: int) -> Facts:
        self._sequence = seen.sequence = self._sequence + 1
        subject = seen.work if seen.HasField("work") else seen.estimate
        subject.job, subject.operation, subject.resource = *run.key, run.place.resource
        batch = ReportObservationsRequest(camera=CAMERA, run="1", observations=[seen])
        return observations.observe(self._state, batch, [seen], now)


def _booking(happening: Happening) -> Booking | None:
    run, sign, value = happening
    if sign in (Sign.SETUP, Sign.START):
        start = Booking(kind=START, resource=run.place.resource, operator=run.operator)
        start.needs.extend(need_messages(run.place.needs))
        start.setup = sign == Sign.SETUP
        return start
    if sign in (Sign.COUNT, Sign.FIRST_BATCH):
        return Booking(kind=PROGRESS, good=value)
    return Booking(kind=FINISH) if sign == Sign.FINISH else None


def beliefs(
    news: News, errors: Errors, seed: int, key: Key, work_s: int
) -> Iterator[tuple[int, int]]:
    """Pairs of working time done and of working time that is then thought to be left.

    An operation gets the errors of one recorded execution, so that they follow each other as real
    ones do, and the same ones whichever planner runs it.
    """
    if news is News.PERFECT:
        yield 0, work_s
    elif news is News.ESTIMATES:
        for share, error in Random(f"{seed} {key}").choice(_executions()[errors]):
            done_s = round(share * work_s)
            yield done_s, max(round((1 + error) * work_s) - done_s, 1)


@cache
def _executions() -> dict[str, list[list[tuple[float, float]]]]:
    found = defaultdict(list)
    with ERRORS_FILE.open(newline="") as file:
        for row in csv.DictReader(file):
            found[row.pop("set")].append([(float(s), float(error)) for s, error in row.items()])
    return found
