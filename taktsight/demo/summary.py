"""Reads from the event log whether the story happened. It knows nothing of the script."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from scheduler.domain.plans.moves import placements_in
from scheduler.domain.records import Record
from scheduler.outputs.virtual_board import Panel
from scheduler.planning.model.plan import Placement
from taktsight.demo.plant import OPERATION, RUSH, SLOWED


class Finding(NamedTuple):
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
    places, finish = list(log.places(RUSH)), log.of("OperationFinished", SLOWED)
    estimates = {
        e.position for e in log.all("CompletionEstimated", lambda data: data.job == SLOWED)
    }
    for revision, place in places:
        before, revised = places[0][1].resource, revision.data.revision
        caused = estimates.intersection(revised.cause_positions)
        if place.resource != before and caused and finish and revision.position < finish.position:
            return Finding(
                True,
                f"At {stopwatch(revision.recorded_s)}, "
                f"{finish.observed_s - revision.recorded_s:.0f} s "
                f"before {SLOWED} was over, its estimate moved {RUSH} from {before} to "
                f"{place.resource} (revision {revised.number}).",
            )
    return Finding(False, f"No estimate moved {RUSH} while {SLOWED} was running.")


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
