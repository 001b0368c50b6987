"""What a job keeps when its definition changes."""

from scheduler.domain.work.jobs import id_of, is_booked, pin_faults
from scheduler.domain.work.listings import has_listing, listing_of
from scheduler.domain.work.outlooks import is_by_the_standard
from scheduler.domain.work.remainders import expected_s, share_left_s
from taktsight_api.errors import Failure
from taktsight_api.v1.work_pb2 import Job, Operation, Progress


def carry_over(old: Job, new: Job) -> None:
    """A changed job keeps its progress, and the pins that a planner has set."""
    operations = {operation.operation_id: operation for operation in new.operations}
    for before in old.operations:
        after = operations.get(before.operation_id)
        if after is None:
            if before.progress.state or before.progress.good_quantity:
                fault = f"job {id_of(old)}: {before.operation_id} has started, so it has to stay"
                raise Failure(fault, "job.operations")
            continue
        if before.pin.manual and not after.HasField("pin"):
            after.pin.CopyFrom(before.pin)
            if any(pin_faults(after)):
                after.ClearField("pin")
        if before.HasField("progress"):
            after.progress.CopyFrom(before.progress)
            _restate(before, after)


def keep_listed_progress(live: Job, decided: Job, job: Job) -> None:
    """What an ERP's listing has booked outranks what cameras have seen since."""
    if not (has_listing(decided) or has_listing(live)):
        return
    if live.state != Job.STATE_FINISHED:
        job.state, job.reason = decided.state, decided.reason
    said = {step.operation_id: listing_of(live, step) for step in live.operations}
    for booked, step in zip(decided.operations, job.operations, strict=True):
        if is_booked(booked) and listing_of(decided, booked) != said.get(step.operation_id):
            step.progress.CopyFrom(booked.progress)


def _restate(before: Operation, after: Operation) -> None:
    """What is left of running work follows a changed duration or quantity."""
    progress, remaining = after.progress, after.progress.outlook.remaining
    if progress.state == Progress.STATE_RUNNING and is_by_the_standard(progress.outlook):
        old_s, new_s = (
            share_left_s(step, expected_s(step, progress.resource)) for step in (before, after)
        )
        remaining.seconds = max(remaining.seconds + new_s - old_s, 0)
