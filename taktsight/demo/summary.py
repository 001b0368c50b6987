"""Reads from the event log whether a demo did what it should. It knows nothing of the video."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from scheduler.domain.plans.moves import placements_in
from scheduler.domain.records import Record
from scheduler.outputs.virtual_board import Panel
from scheduler.planning.model.plan import Placement
from taktsight.demo.plant import OPERATION, RUSH, SLOWED


class Finding(NamedTuple):
    """One step that the demo should show, and whether the log holds it."""

    happened: bool
    text: str


@dataclass(frozen=True)
class _Entry:
    """An event, with its times in seconds from the start of the story."""

    position: int
    type: str
    observed_s: float
    recorded_s: float
    data: Any


class _Log:
    """The decoded events, searched by type and job."""

    def __init__(self, records: Iterable[Record], start_s: int) -> None:
        self.start_s = start_s
        self.entries = [
            _Entry(
                record.position,
                record.type,
                record.observed_us / 1e6 - start_s,
                record.recorded_us / 1e6 - start_s,
                record.message(),
            )
            for record in records
        ]

    def all(self, kind: str, test: Callable[[Any], bool] = lambda _: True) -> list[_Entry]:
        return [entry for entry in self.entries if entry.type == kind and test(entry.data)]

    def of(self, kind: str, job: str) -> _Entry | None:
        return next(iter(self.all(kind, lambda data: data.job == job)), None)

    def places(self, job: str) -> Iterator[tuple[_Entry, Placement]]:
        for entry in self.all("ScheduleRevised"):
            if place := dict(placements_in(entry.data.moves)).get((job, OPERATION)):
                yield entry, place


def findings(records: Iterable[Record], start_s: int, panel: Panel) -> list[Finding]:
    log = _Log(records, start_s)
    return [_slowed(log), _replanned(log), _on_time(log), _fall(log), _sounded(panel)]


def clip_findings(records: Iterable[Record], start_s: int) -> list[Finding]:
    log = _Log(records, start_s)
    return [_counted(log), _estimated(log), _moved(log)]


def _counted(log: _Log) -> Finding:
    tallies = [entry.data.tally for entry in log.all("CyclesCounted")]
    cycles, start = sum(tally.cycles for tally in tallies), log.of("OperationStarted", SLOWED)
    if not (cycles and start):
        return Finding(False, "The camera found no cycle.")
    cycle_s = sum(tally.cycles * tally.cycle_seconds for tally in tallies) / cycles
    return Finding(
        True,
        f"The camera found a cycle of {cycle_s:.2f} s and counted {cycles}. They started "
        f"{SLOWED} at {stopwatch(start.observed_s)}.",
    )


def _estimated(log: _Log) -> Finding:
    _, first = next(log.places(SLOWED), (None, Placement()))
    paced = log.all("CompletionEstimated", lambda data: data.outlook.basis == "pace")
    if not paced or first.end is None:
        return Finding(False, f"The camera did not estimate the finish of {SLOWED}.")
    expected_s = paced[-1].data.finish_time.seconds - log.start_s
    return Finding(
        True,
        f"{SLOWED} was planned to end at {stopwatch(first.end - log.start_s)}. Assuming that a "
        f"cycle is a piece, the camera expects {stopwatch(expected_s)}.",
    )


def _moved(log: _Log) -> Finding:
    if not (move := _move_by_estimate(log)):
        return Finding(False, f"No estimate moved {RUSH}.")
    return Finding(True, f"At {stopwatch(move[0].recorded_s)} an estimate {move[1]}.")


def _move_by_estimate(log: _Log) -> tuple[_Entry, str] | None:
    """The first revision in which an estimate of the slowed job moved the rush job."""
    places = list(log.places(RUSH))
    estimates = {
        e.position for e in log.all("CompletionEstimated", lambda data: data.job == SLOWED)
    }
    for revision, place in places:
        before, revised = places[0][1].resource, revision.data.revision
        if place.resource != before and estimates.intersection(revised.cause_positions):
            text = f"moved {RUSH} from {before} to {place.resource} (revision {revised.number})"
            return revision, text
    return None


def _slowed(log: _Log) -> Finding:
    _, first = next(log.places(SLOWED), (None, Placement()))
    if first.end is not None and (finish := log.of("OperationFinished", SLOWED)):
        planned_s = first.end - log.start_s
        for estimate in log.all("CompletionEstimated", lambda data: data.job == SLOWED):
            expected_s = estimate.data.finish_time.seconds - log.start_s
            if expected_s > (planned_s + finish.observed_s) / 2 > planned_s:
                return Finding(
                    True,
                    f"{SLOWED} was planned to end at {stopwatch(planned_s)}, and ended at "
                    f"{stopwatch(finish.observed_s)}. At {stopwatch(estimate.recorded_s)} the "
                    f"camera expected {stopwatch(expected_s)}.",
                )
    return Finding(False, f"The camera did not follow {SLOWED} to a late end.")


def _replanned(log: _Log) -> Finding:
    move, finish = _move_by_estimate(log), log.of("OperationFinished", SLOWED)
    if not (move and finish and move[0].position < finish.position):
        return Finding(False, f"No estimate moved {RUSH} while {SLOWED} was running.")
    at_s = move[0].recorded_s
    return Finding(
        True,
        f"At {stopwatch(at_s)}, {finish.observed_s - at_s:.0f} s before {SLOWED} was over, "
        f"its estimate {move[1]}.",
    )


def _on_time(log: _Log) -> Finding:
    created = log.all("JobCreated", lambda data: data.job.name == f"jobs/{RUSH}")
    finish, blocker = (log.of("OperationFinished", job) for job in (RUSH, SLOWED))
    if not (created and finish and blocker):
        return Finding(False, f"{RUSH} and {SLOWED} were not both seen to finish.")
    job = created[0].data.job
    due_s = job.due_time.seconds - log.start_s
    unmoved_s = blocker.observed_s + job.operations[0].options[0].duration.seconds
    return Finding(
        finish.observed_s <= due_s < unmoved_s,
        f"{RUSH} was due at {stopwatch(due_s)}, and finished at {stopwatch(finish.observed_s)}. "
        f"Left behind {SLOWED}, it would have finished at {stopwatch(unmoved_s)}.",
    )


def _fall(log: _Log) -> Finding:
    for raised in log.all("AlarmRaised", lambda data: data.alarm.kind == "person_down"):
        alarm = raised.data.alarm
        for confirmed in log.all("AlarmConfirmed"):
            if confirmed.data.name == alarm.name and alarm.zone == "aisle":
                return Finding(
                    True,
                    f"A fall in the aisle raised an alarm at {stopwatch(raised.recorded_s)}, "
                    f"confirmed at {stopwatch(confirmed.recorded_s)}.",
                )
    return Finding(False, "No fall in the aisle was confirmed.")


def _sounded(panel: Panel) -> Finding:
    if panel.buzzer and all(panel.leds):
        return Finding(True, "The alarm went out over serial: four lamps and the buzzer are on.")
    return Finding(False, "The alarm did not reach the board.")


def stopwatch(seconds: float) -> str:
    minutes, rest = divmod(max(0, round(seconds)), 60)
    return f"{minutes}:{rest:02}"
