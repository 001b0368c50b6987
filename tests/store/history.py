"""A simulated shop's log, made without a planner so that a million events take seconds."""

import random
from collections import deque
from itertools import count, islice

from scheduler.domain import fold, snapshot
from scheduler.domain.plans.moves import pack
from scheduler.domain.records import Record
from scheduler.domain.state import State
from scheduler.planning.model.plan import Move, MoveKind, Placement
from taktsight_api.v1 import events_pb2 as events
from taktsight_api.v1.work_pb2 import SOURCE_REPORT, Job, Outlook

START_US = 1_780_000_000_000_000
STATIONS = 16
STEPS = ("10", "20", "30", "40")


def history(length, open_jobs=5, batches_per_operation=2, seed=0):
    """Jobs arrive, are planned, run under a camera's eye, finish and are archived."""
    rng = random.Random(seed)
    messages = islice(_messages(rng, open_jobs, batches_per_operation), length)
    for position, message in enumerate(messages, 1):
        recorded_us = START_US + position * 100_003
        observed_us = recorded_us - rng.randrange(500_000)
        data = message.SerializeToString(deterministic=True)
        yield Record(position, message.DESCRIPTOR.name, observed_us, recorded_us, "local", data)


def fill(writer, records, snapshot_every=None):
    """Writes as the service does, and returns the state that the service would hold."""
    state, remaining = State(), iter(records)
    while batch := list(islice(remaining, snapshot_every or 1000)):
        for record in batch:
            fold.apply(state, record)
        writer.append(batch, state.archived)
        state.archived.clear()
        if len(batch) == snapshot_every:
            writer.save_snapshot(state.position, snapshot.VERSION, snapshot.dump(state))
    return state


def _messages(rng, open_jobs, batches_per_operation):
    resources = {f"station-{n}": {"capacity": 1} for n in range(STATIONS)}
    yield events.SiteConfigured(site={"timezone": "Europe/Berlin", "resources": resources})
    waiting, sequence = deque(), 0
    for number in count(1):
        name, station = f"Büro-{number}", f"station-{number % STATIONS}"
        yield events.JobCreated(job=_job(name, station, rng))
        yield events.RequestAnswered(request_id=f"create-{number}", digest=rng.randbytes(32))
        waiting.append((name, station))
        moved = list(waiting)[-20:]
        yield events.ScheduleRevised(revision={"number": number}, moves=_moves(moved, number))
        if len(waiting) <= open_jobs:
            continue
        name, station = waiting.popleft()
        for step in STEPS:
            key = {"job": name, "operation": step, "resource": station}
            yield events.OperationStarted(**key, source=SOURCE_REPORT, outlook=_outlook(rng))
            for _ in range(batches_per_operation):
                spans = (sequence + 1, sequence := sequence + 5)
                yield events.ObservationsReceived(camera="cam-1", run="run-1", sequences=spans)
                yield from (_observed(rng) for _ in range(4))
                yield events.CompletionEstimated(**key, camera="cam-1", outlook=_outlook(rng))
            yield events.OperationFinished(**key, source=SOURCE_REPORT)
        yield events.JobClosed(job=name)


def _job(name, station, rng):
    option = {"resource": station, "duration": {"seconds": 600}}
    operations = [{"operation_id": step, "options": [option]} for step in STEPS]
    return Job(name=f"jobs/{name}", operations=operations, weight=rng.random())


def _moves(jobs, number):
    moves = []
    for name, station in jobs:
        for step in STEPS:
            start = START_US // 1_000_000 + 600 * (number + len(moves))
            placement = Placement(station, start, start + 600)
            moves.append(Move((name, step), MoveKind.RETIMED, placement))
    return pack(moves)


def _outlook(rng):
    seconds = rng.randrange(60, 600)
    return Outlook(
        observe_time={"seconds": START_US // 1_000_000},
        remaining={"seconds": seconds},
        low={"seconds": seconds - 30},
        high={"seconds": seconds + 45},
        basis="match",
    )


def _observed(rng):
    label = rng.choice(["sitting", "standing", "bending"])
    worker = {"track": rng.randrange(1, 9), "type": "pose", "label": label}
    return events.WorkerObserved(camera="cam-1", worker=worker | {"text": f"A worker is {label}"})
