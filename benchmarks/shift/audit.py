"""Holds the log against what the others saw, and trusts nothing that `serve` says of itself."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from math import inf
from statistics import median
from typing import NamedTuple

from benchmarks.shift.plant import Plant
from benchmarks.shift.programs import Program
from benchmarks.shift.users import Mes, Supervisor, Watcher
from scheduler.domain.alarms import FAULTS
from scheduler.domain.fold import apply
from scheduler.domain.plans.moves import placements_in
from scheduler.domain.plans.problems import problem_of
from scheduler.domain.records import Record
from scheduler.domain.state import State
from scheduler.outputs.webhook.messages import message_id
from scheduler.planning.checks.validator import validate
from taktsight_api.v1.alarm_pb2 import Alarm
from taktsight_api.v1.work_pb2 import SOURCE_REPORT

SLACK_S = 3
"""Between a frame's time and the line that its camera writes of it."""


@dataclass
class Spell:
    """An anomaly that the log has confirmed, from its suspicion to its end.

    The scheduler confirms it by itself when the camera falls silent in between, and so later.
    """

    confirmation: Record
    message: str
    """The id of the webhook's message."""
    start: float
    end: float = inf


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
    spans = (
        ((event.camera, event.run), first, last)
        for event in (r.message() for r in records if r.type == "ObservationsReceived")
        for first, last in zip(event.sequences[::2], event.sequences[1::2], strict=True)
    )
    for run, first, last in sorted(spans):  # While the log is away, alarms pass the others.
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
    """From each confirmation in a camera's own output to the log, its board and the webhook."""
    spells, missing, known, total = _confirmed_spells(records), [], 0, 0
    board: dict[str, float | None] = {}
    webhook: dict[str, float | None] = {}
    for line, camera in plant.cameras.items():
        buzzes = supervisor.buzzes[line]
        for at in _confirmed_by(camera):
            name, total = f"{line} at {datetime.fromtimestamp(at, UTC):%X}", total + 1
            held = (s for s in reversed(spells[line]) if s.start - SLACK_S < at < s.end + SLACK_S)
            if (spell := next(held, None)) is None:
                missing.append(name)
                continue
            event = spell.confirmation
            known += event.observed_us / 1e6 < at - SLACK_S
            since = min(event.recorded_us / 1e6, at)  # It sounds even while the log is away.
            heard = next(iter(buzzes[bisect_left(buzzes, since) :]), None)
            posted = plant.receiver.arrivals.get(spell.message)
            board[name], webhook[name] = heard and heard - at, posted and posted - at
    note = f"{known} of them in an alarm that was confirmed already"
    return [
        Check("confirmed alarms, to the log", total, missing if total else ["none came"], note),
        _delays("confirmed alarms, to the board", board),
        _delays("confirmed alarms, to the webhook", webhook),
    ]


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


def _confirmed_spells(records: Sequence[Record]) -> dict[str, list[Spell]]:
    """By camera."""
    state, spells = State(), defaultdict(list)
    confirmations, suspected, lasting = {}, {}, dict[str, Spell]()
    for record in (r for r in records if r.type.startswith("Alarm")):
        apply(state, record, event := record.message())
        name = event.alarm.name if record.type == "AlarmRaised" else event.name
        alarm, at = state.alarms.get(name, Alarm()), record.observed_us / 1e6
        if record.type == "AlarmConfirmed":
            confirmations[name] = record
        if alarm.tracks:
            suspected.setdefault(name, at)
        else:
            suspected.pop(name, None)
        if alarm.state == Alarm.STATE_CONFIRMED and alarm.tracks and alarm.kind not in FAULTS:
            if name not in lasting:
                message = message_id(confirmations[name], alarm)
                lasting[name] = Spell(confirmations[name], message, suspected[name])
                spells[alarm.camera].append(lasting[name])
        elif name in lasting:
            lasting.pop(name).end = at
    return spells


def _confirmed_by(camera: Program) -> list[float]:
    confirmed = (entry for entry in camera.entries() if entry.get("state") == "confirmed")
    return [datetime.fromisoformat(entry["timestamp"]).timestamp() for entry in confirmed]


def _delays(name: str, delays_s: dict[str, float | None]) -> Check:
    arrived_s = [max(delay_s, 0) for delay_s in delays_s.values() if delay_s is not None]
    faults = [f"missing: {alarm}" for alarm, delay_s in delays_s.items() if delay_s is None]
    if not arrived_s:
        return Check(name, len(delays_s), faults)
    note = f"median {median(arrived_s):.2f} s; the longest {max(arrived_s):.1f} s"
    return Check(name, len(delays_s), faults, note)
