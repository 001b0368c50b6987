"""How events change jobs and their operations.

Once an operation has bookings, its progress is derived from them. Until then, a camera's events and
those of the first release set it directly.
"""

from scheduler.domain.facts import stamp
from scheduler.domain.fold import last_work
from scheduler.domain.plant.site import speeds_of
from scheduler.domain.records import Archived, ArchiveKind, Record
from scheduler.domain.state import State
from scheduler.domain.work.assemblies import parts_of
from scheduler.domain.work.jobs import id_of, set_speeds
from scheduler.domain.work.settling import add_booking, settle, take_back, take_measures
from scheduler.domain.work.timeline import FINISH, START
from taktsight_api.v1 import events_pb2 as events
from taktsight_api.v1.work_pb2 import SOURCE_CAMERA, Booking, Job, Operation, Outlook, Progress

_RUNNING, _FINISHED = Progress.STATE_RUNNING, Progress.STATE_FINISHED


def put_job(state: State, job: Job) -> None:
    """Adds a job to the state and its indexes."""
    name = id_of(job)
    state.jobs[name] = job
    for operation in job.operations:
        key = (name, operation.operation_id)
        state.operations[key] = operation
        for part in operation.after_jobs:
            state.parents.setdefault(part, set()).add(name)
        if not operation.HasField("progress"):
            continue
        if operation.progress.state == _FINISHED:
            state.finished[key] = operation
        elif operation.progress.state == _RUNNING and job.state != Job.STATE_CANCELLED:
            state.running[key] = operation


def job_created(state: State, event: events.JobCreated, record: Record) -> None:
    job = event.job
    job.state = job.state or Job.STATE_OPEN
    job.create_time.seconds = record.recorded_us // 1_000_000
    put_job(state, job)
    _redefined(state, job, record)
    _take_progress(state, job, record)


def job_changed(state: State, event: events.JobChanged, record: Record) -> None:
    job, name = event.job, id_of(event.job)
    kept = {operation.operation_id for operation in job.operations}
    _forget_parts(state, state.jobs[name])
    for operation in state.jobs[name].operations:
        key = (name, operation.operation_id)
        state.running.pop(key, None)
        state.finished.pop(key, None)
        if operation.operation_id not in kept:
            del state.operations[key]
            state.plan.pop(key, None)
    put_job(state, job)
    _redefined(state, job, record)
    _take_progress(state, job, record)


def job_held(state: State, event: events.JobHeld, record: Record) -> None:
    job = state.jobs[event.job]
    job.state, job.reason = Job.STATE_HELD, event.reason
    _redefined(state, job, record)


def job_resumed(state: State, event: events.JobResumed, record: Record) -> None:
    job = state.jobs[event.job]
    job.state, job.reason = Job.STATE_OPEN, ""
    _redefined(state, job, record)


def job_cancelled(state: State, event: events.JobCancelled, record: Record) -> None:
    job = state.jobs[event.job]
    job.state, job.reason = Job.STATE_CANCELLED, event.reason
    _end(state, job, record)
    for operation in job.operations:
        state.plan.pop((event.job, operation.operation_id), None)
        state.running.pop((event.job, operation.operation_id), None)
    _redefined(state, job, record)


def job_reopened(state: State, event: events.JobReopened, record: Record) -> None:
    job = state.jobs[event.job]
    job.reason = ""
    _reopen(state, job)
    put_job(state, job)
    _redefined(state, job, record)
    _progressed(state, job, record)


def job_restored(state: State, event: events.JobRestored, record: Record) -> None:
    set_speeds(event.job, speeds_of(state.site))
    put_job(state, event.job)
    _end(state, event.job, record)


def job_closed(state: State, event: events.JobClosed, record: Record) -> None:
    job = state.jobs.pop(event.job)
    state.ended.pop(event.job, None)
    for operation in job.operations:
        del state.operations[event.job, operation.operation_id]
        state.finished.pop((event.job, operation.operation_id), None)
    _forget_parts(state, job)
    _tell_parents(state, job)
    data = job.SerializeToString()
    state.archived.append(Archived(ArchiveKind.JOB, event.job, record.position, data))


def operation_pinned(state: State, event: events.OperationPinned, record: Record) -> None:
    state.operations[event.job, event.operation].pin.CopyFrom(event.pin)
    _redefined(state, state.jobs[event.job], record)


def operation_unpinned(state: State, event: events.OperationUnpinned, record: Record) -> None:
    state.operations[event.job, event.operation].ClearField("pin")
    _redefined(state, state.jobs[event.job], record)


def operation_started(state: State, event: events.OperationStarted, record: Record) -> None:
    key = (event.job, event.operation)
    operation, start_s = state.operations[key], record.observed_us // 1_000_000
    progress = operation.progress
    if event.HasField("booked") or progress.bookings:
        seen = Booking(kind=START, resource=event.resource, operator=event.operator)
        seen.needs.extend(event.needs)
        _book(state, event, record, seen)
        return
    progress.resource, progress.operator = event.resource, event.operator
    progress.start_time.seconds, progress.start_source = start_s, event.source
    progress.ClearField("needs")
    progress.needs.extend(event.needs)
    if event.HasField("outlook"):
        _run(state, key, event.outlook)
    last_work.note(state, event.job, operation, start_s)
    _progressed(state, state.jobs[event.job], record)


def start_withdrawn(state: State, event: events.StartWithdrawn, record: Record) -> None:
    operation = state.operations[key := (event.job, event.operation)]
    if bookings := operation.progress.bookings:
        since_s = operation.progress.start_time.seconds
        for booking in bookings:
            booking.taken_back |= (
                booking.source == SOURCE_CAMERA and booking.time.seconds >= since_s
            )
        _settle(state, state.jobs[event.job], record, operation)
        return
    last_work.forget(state, key, operation.progress.resource)
    progress = _wait(state, key)
    for field in (
        "resource",
        "operator",
        "needs",
        "start_time",
        "start_source",
        "counted_quantity",
        "pace",
    ):
        progress.ClearField(field)
    progress.count_assumed = False
    _progressed(state, state.jobs[event.job], record)


def progress_reported(state: State, event: events.ProgressReported, record: Record) -> None:
    if event.HasField("booked"):
        if event.booked.HasField("booking"):
            _book(state, event, record)
        return
    key = (event.job, event.operation)
    progress = state.operations[key].progress
    progress.good_quantity, progress.scrap_quantity = event.good_quantity, event.scrap_quantity
    progress.counted_quantity, progress.count_assumed = event.good_quantity, False
    progress.report_time.seconds = record.observed_us // 1_000_000
    if event.interrupted:
        _wait(state, key)
    elif event.HasField("outlook"):
        _run(state, key, event.outlook)
    _progressed(state, state.jobs[event.job], record)


def operation_finished(state: State, event: events.OperationFinished, record: Record) -> None:
    key = (event.job, event.operation)
    operation, end_s = state.operations[key], record.observed_us // 1_000_000
    progress = operation.progress
    if event.HasField("booked") or progress.bookings:
        progress.resource = event.resource
        _book(state, event, record, Booking(kind=FINISH))
        return
    progress.state, progress.resource = _FINISHED, event.resource
    progress.finish_time.seconds, progress.finish_source = end_s, event.source
    progress.ClearField("outlook")
    state.finished[key] = operation
    state.running.pop(key, None)
    state.plan.pop(key, None)
    if event.resource:
        last_work.note(state, event.job, operation, progress.start_time.seconds or end_s, end_s)
    _progressed(state, state.jobs[event.job], record)


def booking_taken_back(state: State, event: events.BookingTakenBack, record: Record) -> None:
    operation = state.operations[event.job, event.operation]
    take_back(operation.progress, event.index)
    take_measures(operation.progress, event.booked)
    _settle(state, state.jobs[event.job], record, operation)


def pieces_counted(state: State, event: events.PiecesCounted, record: Record) -> None:
    progress = state.operations[event.job, event.operation].progress
    progress.counted_quantity, progress.count_assumed = event.pieces, event.assumed
    if event.HasField("pace"):
        progress.pace.CopyFrom(event.pace)
        progress.outlook.CopyFrom(event.outlook)


def completion_estimated(state: State, event: events.CompletionEstimated, record: Record) -> None:
    if not event.advisory:
        state.operations[event.job, event.operation].progress.outlook.CopyFrom(event.outlook)


def operation_overran(state: State, event: events.OperationOverran, record: Record) -> None:
    state.operations[event.job, event.operation].progress.outlook.CopyFrom(event.outlook)


def _forget_parts(state: State, job: Job) -> None:
    for part in set(parts_of(job)):
        state.parents[part].remove(id_of(job))
        if not state.parents[part]:
            del state.parents[part]


def _tell_parents(state: State, closed: Job) -> None:
    """A part that is no longer in live state counts as finished, unless its parents know better."""
    name = id_of(closed)
    for parent in state.parents.get(name, ()):
        for operation in state.jobs[parent].operations:
            cancelled = set(operation.cancelled_jobs) - {name}
            if closed.state == Job.STATE_CANCELLED and name in operation.after_jobs:
                cancelled.add(name)
            operation.cancelled_jobs[:] = sorted(cancelled)


def _run(state: State, key: tuple[str, str], outlook: Outlook) -> None:
    operation = state.running[key] = state.operations[key]
    state.finished.pop(key, None)
    progress = operation.progress
    progress.state = _RUNNING
    progress.outlook.CopyFrom(outlook)
    progress.ClearField("finish_time")
    progress.ClearField("finish_source")


def _wait(state: State, key: tuple[str, str]) -> Progress:
    state.running.pop(key, None)
    state.finished.pop(key, None)
    progress = state.operations[key].progress
    for field in ("state", "outlook", "finish_time", "finish_source"):
        progress.ClearField(field)
    return progress


def _book(
    state: State,
    event: events.OperationStarted | events.ProgressReported | events.OperationFinished,
    record: Record,
    seen: Booking | None = None,
) -> None:
    """`seen` is what the event amounts to if it is a camera's."""
    operation = state.operations[event.job, event.operation]
    if seen and not event.HasField("booked"):
        seen.MergeFrom(Booking(time=stamp(record.observed_us // 1_000_000), source=SOURCE_CAMERA))
        add_booking(operation.progress, seen)
    else:
        add_booking(operation.progress, event.booked.booking)
        take_measures(operation.progress, event.booked)
    _settle(state, state.jobs[event.job], record, operation)


def _take_progress(state: State, job: Job, record: Record) -> None:
    """A new definition may bring an export's bookings, and other quantities or steps."""
    started = [operation for operation in job.operations if operation.HasField("progress")]
    if any(operation.progress.bookings for operation in started):
        _settle(state, job, record, *started)
    else:
        _progressed(state, job, record)


def _settle(state: State, job: Job, record: Record, *booked: Operation) -> None:
    name = id_of(job)
    for operation in {step.operation_id: step for step in (*booked, *settle(job))}.values():
        key = (name, operation.operation_id)
        state.running.pop(key, None)
        state.finished.pop(key, None)
        if operation.progress.state == _FINISHED:
            state.finished[key] = operation
            state.plan.pop(key, None)
        elif operation.progress.state == _RUNNING and job.state != Job.STATE_CANCELLED:
            state.running[key] = operation
        last_work.restate(state, name, operation)
    _progressed(state, job, record)


def _redefined(state: State, job: Job, record: Record) -> None:
    job.etag = str(record.position)
    job.position = state.reshaped_position = record.position


def _progressed(state: State, job: Job, record: Record) -> None:
    """A job that is not cancelled is finished exactly while all of its operations are."""
    job.position = state.reshaped_position = record.position
    if job.state == Job.STATE_CANCELLED:
        return
    # From the back, where the first unfinished operation is found at once.
    if all(operation.progress.state == _FINISHED for operation in reversed(job.operations)):
        job.finish_time.seconds = max(o.progress.finish_time.seconds for o in job.operations)
        _end(state, job, record)
        job.state, job.reason = Job.STATE_FINISHED, ""
    elif job.state == Job.STATE_FINISHED:
        _reopen(state, job)


def _reopen(state: State, job: Job) -> None:
    job.state = Job.STATE_OPEN
    job.ClearField("finish_time")
    job.ClearField("end_record_time")
    del state.ended[id_of(job)]


def _end(state: State, job: Job, record: Record) -> None:
    """Recorded time never runs backwards, so the index stays in order."""
    state.ended.pop(name := id_of(job), None)
    state.ended[name] = job.end_record_time.seconds = record.recorded_us // 1_000_000


STEPS = (
    job_created,
    job_changed,
    job_held,
    job_resumed,
    job_cancelled,
    job_reopened,
    job_restored,
    job_closed,
    operation_pinned,
    operation_unpinned,
    operation_started,
    start_withdrawn,
    progress_reported,
    operation_finished,
    booking_taken_back,
    pieces_counted,
    completion_estimated,
    operation_overran,
)
