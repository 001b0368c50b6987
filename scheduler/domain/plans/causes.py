"""Which events bear on the plan, and how each reads as the cause of a revision."""

from typing import NamedTuple

from google.protobuf.message import Message

from scheduler.domain.state import State
from scheduler.domain.work.hours import WorkingHours
from scheduler.domain.work.jobs import UNDONE, id_of
from scheduler.domain.work.timeline import kind_name
from scheduler.planning.model.plan import Placement, duration_text
from taktsight_api.v1 import events_pb2 as events
from taktsight_api.v1.work_pb2 import Progress


class Cause(NamedTuple):
    """An event that may make a revision necessary, as a clause for its summary."""

    position: int
    job: str
    """The job that it changes; empty for a change of the plant, or of the time alone."""
    text: str
    weight: float
    """Which of several best explains a revision: news of a drift by its size, any other first."""
    freed: str = ""
    """For a cancellation, which is a revision even if nothing moves: the clause for what the search
    then makes of its time."""


DECIDED = float("inf")
"""The weight of what somebody has decided: a new job, a pin, a downtime."""


def cause_of(state: State, event: Message) -> Cause | None:
    """For the event that `state` has just applied. None if it has no bearing on the plan."""
    if isinstance(event, events.CompletionEstimated) and not event.advisory:
        return _drift(state, event.job, event.operation)
    if isinstance(event, events.PiecesCounted) and event.HasField("outlook"):
        return _drift(state, event.job, event.operation)
    if isinstance(event, events.DurationLearned) and event.changes_plan:
        learned = event.duration
        step = step_named(learned.part, learned.operation)
        text = f"The usual time for {step} on {learned.resource} has changed"
        return Cause(state.position, "", text, 0.75)
    if isinstance(event, events.OperationOverran):
        return _on_operation(state, event.job, event.operation, "has passed its expected end", 1)
    if isinstance(event, events.StartMissed):
        missed = _on_operation(state, event.job, event.operation, "has not started as planned", 1)
        return missed._replace(job="")
    if state.reshaped_position != state.position:
        return None
    return _job_change(state, event) or _report(state, event) or _plant_change(state, event)


def _job_change(state: State, event: Message) -> Cause | None:
    match event:
        case events.JobCreated() | events.JobChanged():
            job = id_of(event.job)
            verb = "has arrived" if isinstance(event, events.JobCreated) else "has changed"
        case events.JobHeld():
            job, verb = event.job, "is on hold"
        case events.JobResumed():
            job, verb = event.job, "is resumed"
        case events.JobCancelled():
            return _cancellation(state, event.job)
        case events.JobReopened():
            job, verb = event.job, "is reopened"
        case _:
            return None
    return Cause(state.position, job, f"Job {job} {verb}", DECIDED)


def _cancellation(state: State, job: str) -> Cause:
    running = [s for s in state.jobs[job].operations if s.progress.state == Progress.STATE_RUNNING]
    text = f"Job {job} is {'undone' if state.jobs[job].reason == UNDONE else 'cancelled'}"
    if running:
        text += f" while it runs on {running[0].progress.resource}"
    freed = f"The time that the cancelled job {job} leaves is used"
    return Cause(state.position, job, text, DECIDED, freed)


def _report(state: State, event: Message) -> Cause | None:
    weight = 0.5
    match event:
        case events.OperationPinned():
            verb, weight = "is pinned", DECIDED
        case events.OperationUnpinned():
            verb, weight = "is no longer pinned", DECIDED
        case events.OperationStarted():
            verb = f"has started on {event.resource}"
        case events.StartWithdrawn():
            verb = "had not started after all"
        case events.BookingTakenBack():
            verb = f"has had its {kind_name(event.booked.booking)} taken back"
        case events.ProgressReported():
            verb = (
                "is interrupted"
                if event.interrupted
                else f"has {event.good_quantity:,} good pieces"
            )
        case events.OperationFinished():
            verb = "has finished"
        case _:
            return None
    return _on_operation(state, event.job, event.operation, verb, weight)


def _plant_change(state: State, event: Message) -> Cause:
    match event:
        case events.DowntimeScheduled(downtime=downtime):
            text = f"Downtime on {downtime.resource or downtime.operator}" + (
                f": {downtime.reason}" if downtime.reason else ""
            )
        case events.DowntimeRemoved():
            text = "A downtime is undone" if event.undone else "A downtime is over"
        case events.AlarmConfirmed() | events.AlarmVerified():
            alarm = state.alarms[event.name]
            text = f"{alarm.text} at {alarm.resource} ({alarm.name})"
        case events.AlarmClosed():
            text = f"The station of {event.name} is back"
        case _:
            text = "The site has changed"
    return Cause(state.position, "", text, DECIDED)


def _drift(state: State, job: str, operation: str) -> Cause:
    expected = WorkingHours(state).running_end(state.operations[job, operation])
    planned = state.plan.get((job, operation), Placement()).end
    over_s = expected - planned if expected and planned else 0
    amount = duration_text(abs(over_s))
    verb = f"is running {amount} {'over' if over_s > 0 else 'early'}" if over_s else "is on plan"
    return _on_operation(state, job, operation, verb, abs(over_s))


def _on_operation(state: State, job: str, operation: str, verb: str, weight: float) -> Cause:
    text = f"{step_named(job, operation)} {verb}"
    return Cause(state.position, job, text[0].upper() + text[1:], weight)


def step_named(job: str, operation: str) -> str:
    """Routings are often numbered, and "20 of J-104" would read as a count."""
    return f"{'operation ' if operation[0].isdigit() else ''}{operation} of {job}"
