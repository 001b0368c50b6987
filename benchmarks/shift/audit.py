"""Holds the log against what the others saw, and trusts nothing that `serve` says of itself."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from statistics import median
from typing import NamedTuple

from benchmarks.shift.plant import Plant
from benchmarks.shift.programs import Program
from benchmarks.shift.users import Mes, Supervisor, Watcher
from scheduler.domain.alarms import FAULTS
from scheduler.domain.fold import apply
from scheduler.domain.moves import placements_in
from scheduler.domain.problems import problem_of
from scheduler.domain.records import Record
from scheduler.domain.state import State
from scheduler.planning.validator import validate
from taktsight_api.v1.work_pb2 import SOURCE_REPORT

SAME_FALL_S = 20
"""A camera's falls lie more than twice as far apart."""


class Check(NamedTuple):
    name: str
    checked: int
    faults: list[str]
    note: str = ""


def writes(records: Sequence[Record], mes: Mes) -> Check:
    stored, acknowledged = Counter(_written_by_mes(records)), Counter(mes.acknowledged)
    faults = [f"lost: {write}" for write in acknowledged - stored]
    faults += [f"doubled: {write}" for write in stored - acknowledged]
    note = f"{mes.retries} retries; the longest wait {mes.longest_wait_s:.1f} s"
    return Check("MES writes, once each", acknowledged.total(), faults, note)


def observations(records: Sequence[Record]) -> Check:
    """Within a camera's run, the numbers that were taken have no gap and no repeat."""
    taken: dict[tuple[str, str], int] = defaultdict(int)
    faults = []
    for event in (r.message() for r in records if r.type == "ObservationsReceived"):
        run = event.camera, event.run
        for first, last in zip(event.sequences[::2], event.sequences[1::2], strict=True):
            if first != taken[run] + 1:
                faults.append(f"{run}: {first} follows {taken[run]}")
            taken[run] = last
    return Check("observations, once each", sum(taken.values()), faults, f"{len(taken)} runs")


def watched(records: Sequence[Record], watchers: Sequence[Watcher]) -> Check:
    stored = [(record.position, record.type, record.recorded_us) for record in records]
    faults = [f"watcher {n}" for n, w in enumerate(watchers) if w.seen[: len(stored)] != stored]
    return Check("events, to each watcher", len(stored), faults, f"{len(watchers)} watchers")


def plans(records: Sequence[Record]) -> Check:
    """Each revision, on the state that it was planned from."""
    state, faults, revisions = State(), [], [r for r in records if r.type == "ScheduleRevised"]
    for record in revisions:
        event = record.message()
        for earlier in records[state.position : event.basis_position]:
            apply(state, earlier)
        plan = state.plan | dict(placements_in(event.moves))
        broken = validate(problem_of(state, state.recorded_us // 1_000_000), plan)
        faults += [f"revision {event.revision.number}: {rule}" for rule in broken]
    return Check("plans, valid", len(revisions), faults)


def alarms(records: Sequence[Record], plant: Plant, supervisor: Supervisor) -> list[Check]:
    """From each confirmation in a camera's own log, by its event, to its board and the webhook."""
    confirmations = _confirmations(records)
    arrivals: dict[str, dict[str, float | None]] = {"board": {}, "webhook": {}}
    for line, camera in plant.cameras.items():
        buzzes = supervisor.buzzes[line]
        for at in _confirmed_by(camera):
            near = (r for r in confirmations[line] if abs(r.observed_us / 1e6 - at) < SAME_FALL_S)
            record = min(near, key=lambda r: abs(r.observed_us / 1e6 - at), default=None)
            logged = record and record.recorded_us / 1e6
            heard = logged and next(iter(buzzes[bisect_left(buzzes, logged) :]), None)
            posted = record and plant.receiver.arrivals.get(record.position)
            for found, time in zip(arrivals.values(), (heard, posted), strict=True):
                found[f"{line} at {datetime.fromtimestamp(at, UTC):%X}"] = time and max(
                    time - at, 0
                )
    return [_delays(f"confirmed alarms, to the {end}", found) for end, found in arrivals.items()]


def crashes(programs: Sequence[Program]) -> Check:
    faults = [f"{p.name} crashed" for p in programs for _ in range(p.ended_by_itself)]
    faults += [f"{p.name} has a traceback" for p in programs if "Traceback" in p.output]
    return Check("programs, with no crash of their own", len(programs), faults)


def _written_by_mes(records: Sequence[Record]) -> Iterator[tuple[str, str, str]]:
    for record in records:
        event = record.message()
        match record.type:
            case "JobCreated":
                yield record.type, event.job.name.removeprefix("jobs/"), ""
            case "OperationStarted" | "OperationFinished" if event.source == SOURCE_REPORT:
                yield record.type, event.job, event.operation


def _confirmations(records: Sequence[Record]) -> dict[str, list[Record]]:
    """Of anomalies, by camera."""
    raised, found = {}, defaultdict(list)
    for record in records:
        if record.type == "AlarmRaised":
            alarm = record.message().alarm
            raised[alarm.name] = alarm
        elif record.type == "AlarmConfirmed":
            alarm = raised[record.message().name]
            if alarm.kind not in FAULTS:
                found[alarm.camera].append(record)
    return found


def _confirmed_by(camera: Program) -> list[float]:
    confirmed = (entry for entry in camera.entries() if entry.get("state") == "confirmed")
    return [datetime.fromisoformat(entry["timestamp"]).timestamp() for entry in confirmed]


def _delays(name: str, delays_s: dict[str, float | None]) -> Check:
    arrived_s = [delay_s for delay_s in delays_s.values() if delay_s is not None]
    faults = [f"missing: {alarm}" for alarm, delay_s in delays_s.items() if delay_s is None]
    if not arrived_s:
        return Check(name, len(delays_s), faults or ["no camera confirmed anything"])
    note = f"median {median(arrived_s):.2f} s; the longest {max(arrived_s):.1f} s"
    return Check(name, len(delays_s), faults, note)
