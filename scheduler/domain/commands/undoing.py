"""The scenario that takes a planner's change back, found by comparing the states around it."""

from typing import Any

from google.protobuf.field_mask_pb2 import FieldMask

from scheduler.domain.field_masks import copy_of
from scheduler.domain.plant.merging import merge_sites
from scheduler.domain.state import State
from scheduler.domain.work.jobs import UNDONE, id_of, is_booked, is_open
from taktsight_api.errors import Stale
from taktsight_api.v1.job_service_pb2 import UpdateJobRequest
from taktsight_api.v1.plan_service_pb2 import EvaluateScenarioRequest
from taktsight_api.v1.work_pb2 import Downtime, Job

_VALUES = ("release_time", "due_time", "promise_time", "weight", "gain", "penalty")
_DEFINITION = ("part", "quantity", "operations")
"""These are put back together, as each may follow from the others."""


def undoing(before: State, after: State, live: State, now: int) -> EvaluateScenarioRequest:
    """What the floor has reported since stays. Raises Stale if a value has been changed again."""
    scenario = EvaluateScenarioRequest(plan_position=before.position)
    if before.site.etag != after.site.etag:
        site, conflicts = merge_sites(after.site, live.site, before.site)
        if conflicts:
            raise _changed_again(", ".join(conflicts))
        site.etag = live.site.etag
        scenario.site.site.CopyFrom(site)
        scenario.site.update_mask.paths.append("*")
    for name in sorted(before.downtimes.keys() | after.downtimes.keys()):
        was, became, is_ = (_bare(state.downtimes.get(name)) for state in (before, after, live))
        if was not in (became, is_):
            if is_ != became:
                raise _changed_again("the downtime")
            if was:
                scenario.downtimes.append(was)
            else:
                scenario.removed_downtimes.append(name)
    for name, job in after.jobs.items():
        if job.position > before.position:
            if name not in live.jobs:
                raise Stale(f"it cannot be undone, as job {name} has closed")
            _undo_job(scenario, before.jobs.get(name), job, live.jobs[name], now)
    return scenario


def _undo_job(
    scenario: EvaluateScenarioRequest, was: Job | None, became: Job, live: Job, now: int
) -> None:
    if was is None or (was.state == Job.STATE_CANCELLED and is_open(became)):
        if was is None and any(map(is_booked, live.operations)):
            raise Stale(f"it cannot be undone, as job {id_of(live)} has started; cancel the job")
        scenario.changes.add(cancel={"name": live.name, "reason": was.reason if was else UNDONE})
        return
    if was.state == Job.STATE_FINISHED and is_open(became):
        raise Stale(f"it cannot be undone; book the finish of job {id_of(live)} again")
    if was.state != became.state and live.state == became.state != Job.STATE_FINISHED:
        if became.state == Job.STATE_CANCELLED:
            scenario.reopens.add(name=live.name)
        if was.state == Job.STATE_HELD:
            scenario.changes.add(hold={"name": live.name, "reason": was.reason})
        elif became.state == Job.STATE_HELD:
            scenario.changes.add(resume={"name": live.name})
    elif update := _update(was, became, live):
        scenario.changes.add(update=update)
    _undo_pins(scenario, was, became, live, now)


def _update(was: Job, became: Job, live: Job) -> UpdateJobRequest | None:
    was, became, live = map(_definition, (was, became, live))
    paths: list[str] = []
    for fields in (*((field,) for field in _VALUES), _DEFINITION):
        old, new, present = (_values(job, fields) for job in (was, became, live))
        if old not in (new, present):
            if present != new:
                raise _changed_again(f"job {id_of(live)}")
            paths += fields
    return UpdateJobRequest(job=was, update_mask=FieldMask(paths=paths)) if paths else None


def _undo_pins(
    scenario: EvaluateScenarioRequest, was: Job, became: Job, live: Job, now: int
) -> None:
    """A pin that is in the past by now cannot come back. Work that has started is left alone."""
    old, new = ({step.operation_id: step.pin for step in job.operations} for job in (was, became))
    for step in live.operations:
        name = step.operation_id
        if name in old and old[name] != new.get(name) == step.pin and not step.progress.state:
            if old[name].start_time.seconds >= now:
                scenario.pins.add(name=live.name, operation_id=name, pin=old[name])
            else:
                scenario.unpins.add(name=live.name, operation_id=name)


def _definition(job: Job) -> Job:
    """Without what reports and pins have added."""
    job = copy_of(job)
    job.ClearField("etag")
    if not job.promised:
        job.ClearField("promise_time")
    for step in job.operations:
        step.ClearField("progress")
        if step.pin.manual:
            step.ClearField("pin")
    return job


def _values(job: Job, fields: tuple[str, ...]) -> list[Any]:
    return [(field.name, value) for field, value in job.ListFields() if field.name in fields]


def _bare(downtime: Downtime | None) -> Downtime | None:
    if downtime:
        (downtime := copy_of(downtime)).ClearField("position")
    return downtime


def _changed_again(what: str) -> Stale:
    return Stale(f"it cannot be undone, as {what} has been changed again since")
