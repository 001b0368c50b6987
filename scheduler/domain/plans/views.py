"""The plan as its readers see it."""

from collections.abc import Container, Iterable, Mapping
from typing import TypeAlias

from scheduler.domain.facts import optional_seconds
from scheduler.domain.plant.site import resource_named, tolerance_s
from scheduler.domain.state import State
from scheduler.domain.work.hours import WorkingHours
from scheduler.domain.work.jobs import id_of, needs_in
from scheduler.planning.model.plan import Key, Placement, Plan
from taktsight_api.v1.work_pb2 import Job, Operation, Progress

Row: TypeAlias = tuple[Key, Placement]

NOT_PLANNED = Placement(note="not planned yet")


def planned_finish(job: Job, plan: Mapping[Key, Placement]) -> int | None:
    """None while any of its work has no place."""
    name, finish = id_of(job), 0
    for operation in job.operations:
        place = plan.get((name, operation.operation_id))
        end = place.end if place else optional_seconds(operation.progress, "finish_time")
        if end is None:
            return None
        finish = max(finish, end)
    return finish


def makes_late(place: Placement, due: int | None, job_state: Job.State.ValueType) -> bool:
    """The one definition of "late": a job is late if any of its operations makes it so.

    One does if it ends after the due time, or if the planner has found no place for it while the
    job is not held. A cancelled job is never late.
    """
    if due is None or job_state == Job.STATE_CANCELLED:
        return False
    if place.end is None:
        return place is not NOT_PLANNED and job_state != Job.STATE_HELD
    return place.end > due


def is_late(job: Job, plan: Plan) -> bool:
    """By its finished work, and by the places that the plan gives the rest."""
    name, due = id_of(job), optional_seconds(job, "due_time")
    places = (
        _actual(step)
        if step.progress.state == Progress.STATE_FINISHED
        else plan.get((name, step.operation_id), NOT_PLANNED)
        for step in job.operations
    )
    return any(makes_late(place, due, job.state) for place in places)


def plan_rows(state: State, show_finished: bool = False) -> list[Row]:
    """Every operation that runs or waits, by start. Work with no place comes last."""
    keys = (key for key in state.operations if show_finished or key not in state.finished)
    return in_order(places_of(state, keys).items())


def places_of(state: State, keys: Iterable[Key]) -> Plan:
    """Where each is planned, or has run. What a cancelled job never did is left out."""
    plan, finished, places = state.plan, state.finished, {}
    for key in keys:
        if place := plan.get(key):
            places[key] = place
        elif key in finished:
            places[key] = _actual(finished[key])
        elif key[0] not in state.ended:
            places[key] = NOT_PLANNED
    return places


def broken_off(state: State, ended: Iterable[str]) -> Plan:
    """The work of these jobs that was running when they were cancelled, up to that moment."""
    return {
        (name, step.operation_id): Placement(
            step.progress.resource, step.progress.start_time.seconds, state.ended[name]
        )
        for name in ended
        for step in state.jobs[name].operations
        if step.progress.state == Progress.STATE_RUNNING
    }


def in_order(rows: Iterable[Row]) -> list[Row]:
    """A sort holds up all other threads, and two passes are each much shorter than one."""
    ordered = sorted(rows, key=lambda row: row[1].start or 1 << 40)
    ordered.sort(key=lambda r: (r[1].start is None, r[1].start or 0, r[1].end or 0, r[0]))
    return ordered


def _actual(operation: Operation) -> Placement:
    progress = operation.progress
    end = progress.finish_time.seconds
    start = progress.start_time.seconds or end
    needs = needs_in(progress.needs)
    return Placement(progress.resource, start, end, None, progress.operator, "finished", needs)


def queue_at(state: State, resource: str, rows: Iterable[Row] | None = None) -> list[Key]:
    """What runs at a resource, and then what the plan has waiting there.

    `rows` saves reading the whole plan, for a caller that has the resource's part of it.
    """
    running = [key for key, step in state.running.items() if step.progress.resource == resource]
    running.sort(key=lambda key: (state.running[key].progress.start_time.seconds, key))
    if rows is None:
        rows = (row for row in state.plan.items() if row[1].resource == resource)
    return running + [
        key
        for key, _ in in_order(rows)
        if key not in state.running and state.jobs[key[0]].state == Job.STATE_OPEN
    ]


def drifted_ends(state: State, jobs: Container[str]) -> dict[Key, int]:
    """The expected ends of running work that are beyond the tolerance from the published ones.

    The plan of long work stays as it is over a small share of its time. Work in a batch, or behind
    a step that feeds it, ends later than its own outlook says.
    """
    hours, ends = WorkingHours(state), {}
    for key, operation in (pair for pair in state.running.items() if pair[0][0] in jobs):
        planned, end = state.plan.get(key, NOT_PLANNED).end, hours.running_end(operation)
        if planned and end and abs(end - planned) > tolerance_s(state.site):
            is_fed = any(step.transfer for step in state.jobs[key[0]].operations)
            is_held = is_fed or resource_named(state.site, operation.progress.resource).batch
            if end > planned or not (is_held or end < state.recorded_us // 1_000_000):
                ends[key] = end
    return ends
