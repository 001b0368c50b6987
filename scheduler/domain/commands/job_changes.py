"""Creating, changing, holding, cancelling and pinning jobs."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from google.protobuf.message import Message

from scheduler.domain import limits
from scheduler.domain.commands.carry_over import carry_over, keep_listed_progress
from scheduler.domain.commands.exports import NOT_LISTED, ExportIntake, keep_booked_steps
from scheduler.domain.commands.parts import PartFinder, refuse_circle
from scheduler.domain.facts import Fact, Facts
from scheduler.domain.field_masks import copy_of, updated
from scheduler.domain.plans.clashes import has_pin, refuse_clashes
from scheduler.domain.state import State
from scheduler.domain.work.assemblies import parts_of
from scheduler.domain.work.jobs import (
    UNDONE,
    Capabilities,
    id_of,
    job_faults,
    pin_faults,
    set_quantity,
)
from scheduler.domain.work.listings import (
    ListingBooker,
    is_listed_as_cancelled,
)
from scheduler.domain.work.lots import split
from scheduler.domain.work.resizing import resize
from scheduler.domain.work.routings import route
from scheduler.planning.model.plan import Placement
from taktsight_api.errors import AlreadyExists, BadInput, Failure, NotFound, Stale
from taktsight_api.v1 import events_pb2 as events
from taktsight_api.v1 import job_service_pb2 as api
from taktsight_api.v1.work_pb2 import Job, Listing, Operation, Pin

Outcome = api.BatchChangeJobsResponse.Outcome

_WRITABLE = (
    *("operations", "release_time", "due_time", "promise_time", "weight", "gain", "penalty"),
    *("part", "quantity", "listing"),
)


class Decision(NamedTuple):
    """What one change of a batch comes to, and the event that records it, if any."""

    outcome: Outcome.ValueType
    event: (
        events.JobCreated
        | events.JobChanged
        | events.JobHeld
        | events.JobResumed
        | events.JobCancelled
        | events.JobReopened
        | events.JobClosed
        | None
    ) = None


class _Batch(NamedTuple):
    """What all changes of one batch are decided against."""

    state: State
    closed: Mapping[str, bytes]
    capabilities: Capabilities
    listings: ListingBooker
    parts: PartFinder
    export: ExportIntake | None
    decisions: list[Decision]
    """Those so far. A change that takes two events puts its first one here, with no outcome."""


_UNCHANGED = Decision(Outcome.OUTCOME_UNCHANGED)


def job_id_in(change: api.JobChange) -> str:
    """Unchecked: it serves to look a job up."""
    kind = change.WhichOneof("change")
    if kind == "create":
        return change.create.job_id
    name = change.update.job.name if kind == "update" else getattr(change, kind or "hold").name
    return name.removeprefix("jobs/")


def decide_batch(
    state: State,
    changes: Sequence[api.JobChange],
    closed: Mapping[str, bytes],
    now: float,
    export: ExportIntake | None = None,
) -> list[Decision]:
    """A decision for each change, or a refusal of all. `closed` holds the archived jobs.

    It needs only those that are changed or named as parts. The cancellations of the jobs that an
    export lacks follow, with no outcome.
    """
    decisions, named, capabilities = list[Decision](), set(), Capabilities(state.site)
    if export and capabilities.resources:
        capabilities.resources.update(export.new_resources)
    listings, parts = ListingBooker(state, int(now)), PartFinder(state, changes, closed)
    batch = _Batch(state, closed, capabilities, listings, parts, export, decisions)
    operations = len(state.operations)
    for index, change in enumerate(changes):
        try:
            if (name := job_id_in(change)) in named:
                raise BadInput(f"job {name} is changed twice in one batch", "name")
            named.add(name)
            decisions.append(_decide(batch, change))
        except Failure as failure:
            path = (f"changes[{index}]", change.WhichOneof("change"), failure.field)
            failure.field = ".".join(filter(None, path))
            raise
        # As it goes, since a small request may ask for millions of lots.
        if isinstance(event := decisions[-1].event, events.JobCreated | events.JobChanged):
            more = len(event.job.operations) - len(state.jobs.get(name, Job()).operations)
            if (operations := operations + more) > limits.OPEN_OPERATIONS and more > 0:
                most = limits.OPEN_OPERATIONS
                raise Failure(f"a site holds at most {most:,} operations at a time")
    for name in export.missing(named) if export else ():
        if export and export.closes_missing:
            closing = events.JobCancelled(job=name, reason=NOT_LISTED)
            decisions.append(Decision(Outcome.OUTCOME_UNSPECIFIED, closing))
    defined = (events.JobCreated, events.JobChanged)
    jobs = [d.event.job for d in decisions if isinstance(d.event, defined)]
    refuse_circle(state, jobs, "changes")
    cancelled = {d.event.job for d in decisions if isinstance(d.event, events.JobCancelled)}
    refuse_clashes(state, jobs, now, "changes", gone=cancelled)
    return decisions


def facts_of(decisions: Iterable[Decision]) -> Facts:
    return (Fact(decision.event) for decision in decisions if decision.event)


def is_overtaken(
    state: State, checked: State, changes: Iterable[api.JobChange], export: api.Export | None = None
) -> bool:
    """Whether decisions that were made on the earlier state `checked` may no longer hold."""
    if state.site is not checked.site or state.jobs.keys() != checked.jobs.keys():
        return True
    changed = {name: job for name, job in state.jobs.items() if job.position > checked.position}
    if changed and export and export.sync:  # It concerns the jobs that it lacks, too.
        return True
    concerns_others = any(has_pin(job) or parts_of(job) for job in changed.values())
    return concerns_others or any(job_id_in(change) in changed for change in changes)


def after_cameras(state: State, event: Message) -> Facts:
    """An event that was decided a moment ago, fitted to what cameras have seen since.

    The outcome is as if the event had come first.
    """
    if isinstance(event, events.JobChanged):
        live = state.jobs[name := id_of(event.job)]
        kept = {operation.operation_id for operation in event.job.operations}
        for operation in live.operations:
            if operation.operation_id not in kept and operation.progress.state:
                yield Fact(events.StartWithdrawn(job=name, operation=operation.operation_id))
        job = updated(live, event.job, _WRITABLE, _WRITABLE)
        job.promised = event.job.promised
        for operation in job.operations:
            operation.ClearField("progress")
        carry_over(live, job)
        keep_listed_progress(live, event.job, job)
        yield Fact(events.JobChanged(job=job))
    elif not (
        isinstance(event, events.JobHeld | events.JobResumed | events.JobCancelled)
        and state.jobs[event.job].state == Job.STATE_FINISHED
    ):
        yield Fact(event)


def pin(state: State, request: api.PinOperationRequest, now: float) -> Facts:
    job = copy_of(live_job(state, request.name, request.etag))
    operation = operation_in(job, request.operation_id)
    if operation.progress.state:
        raise Failure(f"{operation.operation_id} of job {id_of(job)} has started", "operation_id")
    operation.pin.CopyFrom(request.pin)
    operation.pin.manual = True
    _snap(operation.pin, state.plan.get((id_of(job), operation.operation_id), Placement()))
    limits.refuse(pin_faults(operation))
    if operation.pin.start_time.seconds < int(now):
        raise BadInput("the pin is in the past", "pin.start_time")
    refuse_clashes(state, [job], now, "pin")
    name, step = id_of(job), operation.operation_id
    if operation.pin != state.operations[name, step].pin:
        yield Fact(events.OperationPinned(job=name, operation=step, pin=operation.pin))


def _snap(pin: Pin, planned: Placement) -> None:
    """People see times to the minute, so the minute in which work is planned means its place."""
    is_there = pin.resource in ("", planned.resource)
    if planned.start and is_there and pin.start_time.seconds == planned.start // 60 * 60:
        pin.start_time.seconds = planned.start


def unpin(state: State, request: api.UnpinOperationRequest) -> Facts:
    job = live_job(state, request.name, request.etag)
    if operation_in(job, request.operation_id).HasField("pin"):
        yield Fact(events.OperationUnpinned(job=id_of(job), operation=request.operation_id))


def live_job(state: State, name: str, etag: str = "", prefix: str = "") -> Job:
    """The job that a request names, if it may still be changed."""
    job_id = limits.id_in(name, "jobs", f"{prefix}name")
    job = state.jobs.get(job_id)
    if job is None:
        raise NotFound(f"there is no job {job_id}, or it closed over a day ago", f"{prefix}name")
    if etag and etag != job.etag:
        raise Stale(f"job {job_id} has changed since it was read", f"{prefix}etag")
    if job.state == Job.STATE_CANCELLED:
        raise Failure(f"job {job_id} is cancelled", f"{prefix}name")
    return job


def operation_in(job: Job, operation_id: str) -> Operation:
    for operation in job.operations:
        if operation.operation_id == operation_id:
            return operation
    shown = operation_id[: limits.NAME_LENGTH]
    lots = [lot.operation_id for lot in job.operations if shown and lot.lot_of == operation_id]
    hint = f"; name one of its lots, such as {lots[0]}" if lots else ""
    raise NotFound(f"job {id_of(job)} has no operation {shown!r}{hint}", "operation_id")


def _decide(batch: _Batch, change: api.JobChange) -> Decision:
    state = batch.state
    match change.WhichOneof("change"):
        case "create":
            return _create(batch, change.create.job_id, change.create.job)
        case "update":
            return _update(batch, change.update)
        case "hold":
            return _hold(state, change.hold)
        case "resume":
            job = live_job(state, change.resume.name, change.resume.etag)
            resumed = Decision(Outcome.OUTCOME_CHANGED, events.JobResumed(job=id_of(job)))
            return resumed if job.state == Job.STATE_HELD else _UNCHANGED
        case "cancel":
            return _cancel(state, change.cancel)
    raise BadInput("the change is empty")


def _create(batch: _Batch, job_id: str, given: Job) -> Decision:
    limits.refuse(limits.name_faults(job_id, "job_id"))
    if job_id in batch.state.jobs or job_id in batch.closed:
        if not _is_undone(batch, job_id):
            raise AlreadyExists(f"job {job_id} exists already", "job_id")
        if job_id in batch.state.jobs:
            closing = events.JobClosed(job=job_id)
            batch.decisions.append(Decision(Outcome.OUTCOME_UNSPECIFIED, closing))
    definition = {
        field.name: value for field, value in given.ListFields() if field.name in _WRITABLE
    }
    event = events.JobCreated(job=Job(name=f"jobs/{job_id}", **definition))
    event.job.promised = given.HasField("promise_time")
    _tidy(batch, event.job)
    if is_listed_as_cancelled(event.job):
        raise BadInput(f"job {job_id} is listed as cancelled", "job.listing")
    batch.listings.book(Job(), event.job)
    return Decision(Outcome.OUTCOME_CREATED, event)


def _is_undone(batch: _Batch, job_id: str) -> bool:
    job = batch.state.jobs.get(job_id) or Job.FromString(batch.closed.get(job_id, b""))
    return job.state == Job.STATE_CANCELLED and job.reason == UNDONE


def _update(batch: _Batch, request: api.UpdateJobRequest) -> Decision:
    state, job_id = batch.state, limits.id_in(request.job.name, "jobs", "job.name")
    known, cancels = state.jobs.get(job_id), is_listed_as_cancelled(request.job)
    if batch.export and known and known.reason == NOT_LISTED and not cancels:
        return _listed_again(batch, batch.export, known, request)
    if request.allow_missing:
        if not cancels and _is_undone(batch, job_id):
            return _create(batch, job_id, request.job)
        if job_id in batch.closed or (known.state == Job.STATE_CANCELLED if known else cancels):
            return Decision(Outcome.OUTCOME_SKIPPED)
        if known is None:
            return _create(batch, job_id, request.job)
    old = live_job(state, request.job.name, request.job.etag, "job.")
    if cancels and old.state != Job.STATE_FINISHED and not is_listed_as_cancelled(old):
        return _cancel_as_listed(batch, old)
    if (new := _changed(batch, old, request)) == old:
        return _UNCHANGED
    # A listing that has only caught up with the floor is recorded, and is no news.
    is_news = not batch.export or batch.export.note(old, new)
    outcome = Outcome.OUTCOME_CHANGED if is_news else Outcome.OUTCOME_UNCHANGED
    return Decision(outcome, events.JobChanged(job=new))


def _listed_again(
    batch: _Batch, export: ExportIntake, closed: Job, request: api.UpdateJobRequest
) -> Decision:
    """A job that was cancelled for missing from one export comes back with a later one."""
    old = copy_of(closed)
    old.state, old.reason = Job.STATE_OPEN, ""
    old.ClearField("end_record_time")
    reopened = events.JobReopened(job=id_of(old))
    batch.decisions.append(Decision(Outcome.OUTCOME_UNSPECIFIED, reopened))
    export.note(closed, new := _changed(batch, old, request))
    return Decision(Outcome.OUTCOME_CHANGED, events.JobChanged(job=new))


def _cancel_as_listed(batch: _Batch, old: Job) -> Decision:
    """The job keeps the listing, so that the same file does not undo a later reopening."""
    listed = events.JobChanged(job=old)
    listed.job.listing.status = Listing.STATUS_CANCELLED
    batch.decisions.append(Decision(Outcome.OUTCOME_UNSPECIFIED, listed))
    if batch.export:
        cancelled = copy_of(old)
        cancelled.state = Job.STATE_CANCELLED
        batch.export.note(old, cancelled)
    event = events.JobCancelled(job=id_of(old), reason="cancelled in the ERP")
    return Decision(Outcome.OUTCOME_CHANGED, event)


def _changed(batch: _Batch, old: Job, request: api.UpdateJobRequest) -> Job:
    new = updated(old, request.job, request.update_mask.paths, _WRITABLE)
    _settle_promise(old, new, "promise_time" in request.update_mask.paths)
    if not request.job.operations:
        if new.part and new.part != old.part:
            del new.operations[:]
        elif new.operations and new.quantity != old.quantity:
            resize(new, old.quantity)
    _tidy(batch, new, old)
    carry_over(old, new)
    batch.listings.book(old, new)
    return new


def _settle_promise(old: Job, new: Job, is_named: bool) -> None:
    """An export that knows nothing of a promise leaves it, although it replaces all else."""
    if is_named or (new.HasField("promise_time") and new.promise_time != old.promise_time):
        new.promised = new.HasField("promise_time")
    elif old.HasField("promise_time"):
        new.promise_time.CopyFrom(old.promise_time)


def _hold(state: State, request: api.HoldJobRequest) -> Decision:
    job = _unfinished(live_job(state, request.name, request.etag), request.reason)
    if job.state == Job.STATE_HELD and job.reason == request.reason:
        return _UNCHANGED
    return Decision(Outcome.OUTCOME_CHANGED, events.JobHeld(job=id_of(job), reason=request.reason))


def _cancel(state: State, request: api.CancelJobRequest) -> Decision:
    known = state.jobs.get(limits.id_in(request.name, "jobs"))
    if known and known.state == Job.STATE_CANCELLED:
        return _UNCHANGED
    job = _unfinished(live_job(state, request.name, request.etag), request.reason)
    event = events.JobCancelled(job=id_of(job), reason=request.reason)
    return Decision(Outcome.OUTCOME_CHANGED, event)


def _unfinished(job: Job, reason: str) -> Job:
    limits.refuse(limits.text_faults(reason, "reason"))
    if job.state == Job.STATE_FINISHED:
        raise Failure(f"job {id_of(job)} is finished", "name")
    return job


def _tidy(batch: _Batch, job: Job, old: Job | None = None) -> None:
    """Completes and checks a definition, and rids it of what a caller cannot set."""
    job.DiscardUnknownFields()
    if job.part and not job.operations:
        try:
            route(job, batch.state.site)
        except BadInput as error:
            raise BadInput(f"job {id_of(job)}: {error}", f"job.{error.field}") from None
    if batch.export:
        batch.export.respell(job)
        if old and job.operations:
            keep_booked_steps(old, job)
    limits.refuse(job_faults(job, batch.capabilities), "job.")
    for operation in job.operations:
        operation.ClearField("progress")
        if operation.exact_quantity:
            set_quantity(operation, operation.exact_quantity)
        for option in operation.options:
            option.speed = batch.capabilities.speeds.get(option.resource, 0)
            if option.duration.nanos:
                option.duration.FromSeconds(option.duration.seconds + 1)
    batch.parts.check(job, old)
    split(job, old)
