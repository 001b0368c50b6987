"""How events change jobs and their operations."""

from scheduler.domain.records import Archived, ArchiveKind, Record
from scheduler.domain.state import State
from scheduler.domain.work.jobs import id_of
from taktsight_api.v1 import events_pb2 as events
from taktsight_api.v1.snapshot_pb2 import LastWork
from taktsight_api.v1.work_pb2 import Job, Operation, Outlook, Progress

_RUNNING, _FINISHED = Progress.STATE_RUNNING, Progress.STATE_FINISHED


def put_job(state: State, job: Job) -> None:
    """Adds a job to the state and its indexes."""
    name = id_of(job)
    state.jobs[name] = job
    for operation in job.operations:
        key = (name, operation.operation_id)
        state.operations[key] = operation
        if not operation.HasField("progress"):
            continue
        if operation.progress.state == _FINISHED:
            state.finished[key] = operation
        elif operation.progress.state == _RUNNING and job.state != Job.STATE_CANCELLED:
            state.running[key] = operation


def job_created(state: State, event: events.JobCreated, record: Record) -> None:
    job = event.job
    job.state = Job.STATE_OPEN
    job.create_time.seconds = record.recorded_us // 1_000_000
    put_job(state, job)
    _redefined(state, job, record)


def job_changed(state: State, event: events.JobChanged, record: Record) -> None:
    job, name = event.job, id_of(event.job)
    kept = {operation.operation_id for operation in job.operations}
    for operation in state.jobs[name].operations:
        if operation.operation_id not in kept:
            del state.operations[name, operation.operation_id]
            state.plan.pop((name, operation.operation_id), None)
    put_job(state, job)
    _redefined(state, job, record)
    _progressed(state, job, record)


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


def job_closed(state: State, event: events.JobClosed, record: Record) -> None:
    job = state.jobs.pop(event.job)
    state.ended.pop(event.job, None)
    for operation in job.operations:
        del state.operations[event.job, operation.operation_id]
        state.finished.pop((event.job, operation.operation_id), None)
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
    progress.resource, progress.operator = event.resource, event.operator
    progress.start_time.seconds, progress.start_source = start_s, event.source
    if event.HasField("outlook"):
        _run(state, key, event.outlook)
    _note_work(state, operation, start_s)
    _progressed(state, state.jobs[event.job], record)


def start_withdrawn(state: State, event: events.StartWithdrawn, record: Record) -> None:
    progress = _wait(state, (event.job, event.operation))
    for field in ("resource", "operator", "start_time", "start_source", "counted_quantity"):
        progress.ClearField(field)
    progress.count_assumed = False
    _progressed(state, state.jobs[event.job], record)


def progress_reported(state: State, event: events.ProgressReported, record: Record) -> None:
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
    progress.state, progress.resource = _FINISHED, event.resource
    progress.finish_time.seconds, progress.finish_source = end_s, event.source
    progress.ClearField("outlook")
    state.finished[key] = operation
    state.running.pop(key, None)
    state.plan.pop(key, None)
    if event.resource:
        last = _note_work(state, operation, progress.start_time.seconds or end_s)
        last.end_s = max(last.end_s, end_s)
    _progressed(state, state.jobs[event.job], record)


def pieces_counted(state: State, event: events.PiecesCounted, record: Record) -> None:
    progress = state.operations[event.job, event.operation].progress
    progress.counted_quantity, progress.count_assumed = event.pieces, event.assumed


def completion_estimated(state: State, event: events.CompletionEstimated, record: Record) -> None:
    if not event.advisory:
        state.operations[event.job, event.operation].progress.outlook.CopyFrom(event.outlook)


def operation_overran(state: State, event: events.OperationOverran, record: Record) -> None:
    state.operations[event.job, event.operation].progress.outlook.CopyFrom(event.outlook)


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


def _note_work(state: State, operation: Operation, start_s: int) -> LastWork:
    """Reports may come late, so the resource's family is that of the latest start."""
    resource = operation.progress.resource
    last = state.last_work.get(resource) or state.last_work.setdefault(resource, LastWork())
    if start_s >= last.start_s:
        last.start_s = start_s
        if last.family != operation.family:
            last.family = operation.family
    return last


def _redefined(state: State, job: Job, record: Record) -> None:
    job.etag = str(record.position)
    job.position = state.reshaped_position = record.position


def _progressed(state: State, job: Job, record: Record) -> None:
    """A job is finished exactly while all of its operations are."""
    job.position = state.reshaped_position = record.position
    # From the back, where the first unfinished operation is found at once.
    if all(operation.progress.state == _FINISHED for operation in reversed(job.operations)):
        job.finish_time.seconds = max(o.progress.finish_time.seconds for o in job.operations)
        _end(state, job, record)
        job.state, job.reason = Job.STATE_FINISHED, ""
    elif job.state == Job.STATE_FINISHED:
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
    job_closed,
    operation_pinned,
    operation_unpinned,
    operation_started,
    start_withdrawn,
    progress_reported,
    operation_finished,
    pieces_counted,
    completion_estimated,
    operation_overran,
)
