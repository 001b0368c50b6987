"""Revisions, moves, jobs, alarms and downtimes as columns and rows."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, tzinfo
from typing import TypeAlias

from google.protobuf.message import Message

from scheduler.domain.commands.exports import DIFFERENCES
from scheduler.domain.facts import optional_seconds
from scheduler.domain.plans.plan_messages import revision_message
from scheduler.domain.plans.views import planned_finish
from scheduler.domain.records import Record
from scheduler.domain.reporting.alarm_history import AlarmStory, Step
from scheduler.domain.state import State
from scheduler.domain.work.jobs import id_of
from scheduler.tables.writing import Cell
from taktsight_api.v1.alarm_pb2 import Alarm
from taktsight_api.v1.camera_pb2 import Priority
from taktsight_api.v1.job_service_pb2 import BatchChangeJobsResponse
from taktsight_api.v1.plan_pb2 import MoveKind
from taktsight_api.v1.work_pb2 import Downtime, Job

Listing: TypeAlias = tuple[tuple[str, ...], list[tuple[Cell, ...]]]


def revisions(records: Iterable[Record], zone: tzinfo) -> Listing:
    columns = ("revision", "position", "recorded", "clustering", "causes", "summary")
    rows: list[tuple[Cell, ...]] = []
    for record in records:
        revision = revision_message(record, show_moves=False)
        when, causes = local_time(revision, "record_time", zone), _ranges(revision.cause_positions)
        rows.append(
            (revision.number, record.position, when, revision.clustering, causes, revision.summary)
        )
    return columns, rows


def moves(records: Iterable[Record], zone: tzinfo) -> Listing:
    columns = ("revision", "job", "operation", "move", "resource", "start", "end", "cause", "note")
    rows: list[tuple[Cell, ...]] = []
    for record in records:
        revision = revision_message(record, show_moves=True)
        for move in revision.moves:
            place, kind = move.after, _word(MoveKind.Name(move.kind))
            times = local_time(place, "start_time", zone), local_time(place, "end_time", zone)
            what = (revision.number, place.job, place.operation, kind, place.resource)
            rows.append((*what, *times, move.cause_position or None, place.note))
    return columns, rows


def jobs(state: State, zone: tzinfo) -> Listing:
    columns = ("job", "state", "due", "promised", "planned", "finished", "reason")
    rows: list[tuple[Cell, ...]] = []
    for name, job in state.jobs.items():
        due, promised, finished = (
            local_time(job, f"{date}_time", zone) for date in ("due", "promise", "finish")
        )
        end = None if finished else planned_finish(job, state.plan)
        planned = datetime.fromtimestamp(end, zone) if end else None
        rows.append(
            (name, _word(Job.State.Name(job.state)), due, promised, planned, finished, job.reason)
        )
    return columns, rows


def alarms(listed: Iterable[Alarm], zone: tzinfo) -> Listing:
    columns = (
        "alarm",
        "raised",
        "priority",
        "state",
        "kind",
        "camera",
        "zone",
        "text",
        "acknowledged_by",
        "shelved_until",
    )
    rows: list[tuple[Cell, ...]] = [
        (
            int(alarm.name.removeprefix("alarms/")),
            local_time(alarm, "raise_time", zone),
            _word(Priority.Name(alarm.priority)),
            _word(Alarm.State.Name(alarm.state)),
            alarm.kind,
            alarm.camera,
            alarm.zone,
            alarm.text,
            alarm.acknowledger,
            local_time(alarm.shelf, "end_time", zone),
        )
        for alarm in listed
    ]
    return columns, rows


def alarm_history(stories: Iterable[AlarmStory], zone: tzinfo) -> Listing:
    columns = (
        *("alarm", "raised", "priority", "kind", "camera", "zone", "resource", "text", "confirmed"),
        *("acknowledged", "acknowledged_by", "shelved", "shelved_by", "closed", "closed_by"),
    )

    def when_and_who(step: Step | None) -> tuple[Cell, Cell]:
        return (datetime.fromtimestamp(step.time, zone), step.person) if step else (None, "")

    rows: list[tuple[Cell, ...]] = []
    for story in stories:
        alarm, confirm_s = story.alarm, story.confirm_s
        rows.append(
            (
                int(alarm.name.removeprefix("alarms/")),
                local_time(alarm, "raise_time", zone),
                _word(Priority.Name(alarm.priority)),
                *(alarm.kind, alarm.camera, alarm.zone, alarm.resource, alarm.text),
                datetime.fromtimestamp(confirm_s, zone) if confirm_s else None,
                *when_and_who(story.first("acknowledged")),
                *when_and_who(story.first("shelved")),
                *when_and_who(story.first("reset", "closed")),
            )
        )
    return columns, rows


def downtimes(listed: Iterable[Downtime], zone: tzinfo) -> Listing:
    rows: list[tuple[Cell, ...]] = []
    for one in listed:
        times = local_time(one, "start_time", zone), local_time(one, "end_time", zone)
        rows.append(
            (one.name.removeprefix("downtimes/"), one.resource, *times, one.reason, one.operator)
        )
    return ("downtime", "resource", "start", "end", "reason", "operator"), rows


def outcomes(given: Iterable[Job], answer: BatchChangeJobsResponse) -> dict[str, list[str]]:
    """The ids of a batch's jobs, by what became of them."""
    found = defaultdict(list)
    for job, outcome in zip(given, answer.outcomes, strict=True):
        found[_word(BatchChangeJobsResponse.Outcome.Name(outcome))].append(id_of(job))
    return found


def export_remarks(answer: BatchChangeJobsResponse) -> list[str]:
    """A line for each value that an export changes, and for each resource spelled otherwise."""
    lines = [f"{a} is taken as {b}, as open jobs write it" for a, b in answer.spellings.items()]
    for change in answer.differences:
        if change.field == "operation":
            what = f"operation {change.operation} {'added' if change.after else 'removed'}"
        else:
            step = f"operation {change.operation}: " if change.operation else ""
            what = f"{step}{change.field} {change.before or 'none'} -> {change.after or 'none'}"
        lines.append(f"job {change.job}: {what}")
    return lines + ["and perhaps more"] * (len(answer.differences) >= DIFFERENCES)


def local_time(message: Message, field: str, zone: tzinfo) -> datetime | None:
    seconds = optional_seconds(message, field)
    return None if seconds is None else datetime.fromtimestamp(seconds, zone)


def _word(enum_name: str) -> str:
    return enum_name.rpartition("_")[2].lower()


def _ranges(positions: Iterable[int]) -> str:
    """Such as "3..7 12"."""
    runs: list[list[int]] = []
    for position in positions:
        if runs and runs[-1][-1] == position - 1:
            runs[-1][1:] = [position]
        else:
            runs.append([position])
    return " ".join("..".join(map(str, run)) for run in runs)
