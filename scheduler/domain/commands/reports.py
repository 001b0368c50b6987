"""Starts, progress and finishes, as the MES or a person reports them.

They are facts, so work out of order or on another machine is recorded as it is. They outrank
whatever a camera has said.
"""

from scheduler.calendars import DAY_S
from scheduler.domain import limits
from scheduler.domain.cameras.ratios import learn_ratio
from scheduler.domain.commands.job_changes import live_job, operation_in
from scheduler.domain.facts import Fact, Facts
from scheduler.domain.plant.site import resource_named
from scheduler.domain.state import State
from scheduler.domain.work.jobs import id_of, resource_faults, standard_s
from scheduler.domain.work.outlooks import by_the_standard
from scheduler.planning.model.plan import Key, Placement
from taktsight_api.errors import BadInput, Failure
from taktsight_api.v1 import events_pb2 as events
from taktsight_api.v1.job_service_pb2 import (
    ReportFinishRequest,
    ReportProgressRequest,
    ReportStartRequest,
)
from taktsight_api.v1.work_pb2 import SOURCE_CAMERA, SOURCE_REPORT, Operation, Progress

CLOCK_SLACK_S = 300
"""A report this far ahead comes from a clock that is a little fast, and counts as now."""
OLDEST_S, OLDEST_DURATIONS = 120 * DAY_S, 5
"""A time further back than so many seconds and standard durations together is a typing error. A
plant with one shift takes about five times a duration, in elapsed time."""

Report = ReportStartRequest | ReportProgressRequest | ReportFinishRequest


def report_start(state: State, request: ReportStartRequest, now: float) -> Facts:
    key, operation = _subject(state, request)
    progress = operation.progress
    reported = progress.start_source == SOURCE_REPORT and progress.state != 0
    # Pressing "start" again is no news that the work began later.
    repeated = reported and not request.HasField("start_time")
    at = (
        progress.start_time.seconds if repeated else _time_of(operation, request, "start_time", now)
    )
    resource = _resource_of(state, key, request.resource)
    if not resource:
        raise BadInput(f"{_named(key)} has no place in the plan; name its resource", "resource")
    operator = request.operator or progress.operator or state.plan.get(key, Placement()).operator
    limits.refuse(limits.text_faults(operator, "operator", limits.NAME_LENGTH))
    known = (progress.start_time.seconds, progress.resource, progress.operator)
    if reported and (at, resource, operator) == known:
        return
    if progress.finish_source == SOURCE_REPORT and at > progress.finish_time.seconds:
        raise Failure(f"{_named(key)} is reported as finished before that", "start_time")

    event = events.OperationStarted(
        job=key[0], operation=key[1], resource=resource, operator=operator, source=SOURCE_REPORT
    )
    if progress.state != Progress.STATE_FINISHED or _overrules_the_camera(progress, at):
        yield from _withdraw_guesses(state, key, resource, at)
        has_news = progress.state == Progress.STATE_RUNNING and progress.outlook.basis != "standard"
        if (
            has_news
            and resource == progress.resource
            and progress.outlook.observe_time.seconds > at
        ):
            event.outlook.CopyFrom(progress.outlook)
        else:
            good = progress.good_quantity
            as_of = max(at, progress.report_time.seconds) if good else at
            event.outlook.CopyFrom(by_the_standard(operation, resource, good, as_of))
    yield Fact(event, at)


def report_progress(state: State, request: ReportProgressRequest, now: float) -> Facts:
    key, operation = _subject(state, request)
    progress = operation.progress
    at = _time_of(operation, request, "report_time", now)
    event = _totals(key, progress, request)
    if at < progress.report_time.seconds:
        return
    runs = progress.state == Progress.STATE_RUNNING
    unfinished = request.interrupted or event.good_quantity < operation.quantity
    reopens = unfinished and _overrules_the_camera(progress, at)
    event.interrupted = (
        request.interrupted and (runs or reopens) and at >= progress.start_time.seconds
    )
    counts = operation.quantity and request.HasField("good_quantity")
    # Totals from before the latest estimate say less about the finish than it does.
    is_news = at >= progress.outlook.observe_time.seconds or progress.outlook.basis == "overrun"
    if not event.interrupted and (reopens or (runs and counts and is_news)):
        event.outlook.CopyFrom(
            by_the_standard(operation, progress.resource, event.good_quantity, at)
        )
    if counts:
        yield from learn_ratio(state, key, event.good_quantity + event.scrap_quantity, at)
    yield Fact(event, at)


def report_finish(state: State, request: ReportFinishRequest, now: float) -> Facts:
    key, operation = _subject(state, request)
    progress = operation.progress
    reported = progress.finish_source == SOURCE_REPORT
    repeated = reported and not request.HasField("finish_time")
    at = (
        progress.finish_time.seconds
        if repeated
        else _time_of(operation, request, "finish_time", now)
    )
    resource = _resource_of(state, key, request.resource)
    totals = _totals(key, progress, request)
    if at < progress.start_time.seconds:
        if progress.start_source == SOURCE_REPORT:
            raise BadInput(f"{_named(key)} is reported as started after that", "finish_time")
        yield Fact(events.StartWithdrawn(job=key[0], operation=key[1]))
    if operation.quantity:
        good = totals.good_quantity if request.HasField("good_quantity") else operation.quantity
        yield from learn_ratio(state, key, good + totals.scrap_quantity, at, finished=True)
    known = (progress.good_quantity, progress.scrap_quantity)
    if (totals.good_quantity, totals.scrap_quantity) != known:
        yield Fact(totals, at)
    if not (reported and (at, resource) == (progress.finish_time.seconds, progress.resource)):
        job, step = key
        yield Fact(
            events.OperationFinished(
                job=job, operation=step, source=SOURCE_REPORT, resource=resource
            ),
            at,
        )


def _subject(state: State, request: Report) -> tuple[Key, Operation]:
    job = live_job(state, request.name)
    key = (id_of(job), request.operation_id)
    return key, state.operations.get(key) or operation_in(job, request.operation_id)


def _named(key: Key) -> str:
    return f"{key[1]} of job {key[0]}"


def _time_of(operation: Operation, request: Report, field: str, now: float) -> int:
    if not request.HasField(field):  # type: ignore[arg-type]
        return int(now)
    limits.refuse(limits.time_faults(request, field))
    at: int = getattr(request, field).seconds
    if at > now + CLOCK_SLACK_S:
        raise BadInput(f"{field} is {round((at - now) / 60)} min in the future", field)
    if now - at > OLDEST_S + OLDEST_DURATIONS * standard_s(operation, ""):
        raise BadInput(f"{field} is {(now - at) // DAY_S:,.0f} days ago; check the year", field)
    return min(at, int(now))


def _resource_of(state: State, key: Key, named: str) -> str:
    if named:
        limits.refuse(resource_faults(named, state.site, "resource"))
        return named
    operation = state.operations[key]
    started_on = operation.progress.resource if operation.progress.state else ""
    only = operation.options[0].resource if len(operation.options) == 1 else ""
    return started_on or state.plan.get(key, Placement()).resource or only


def _totals(
    key: Key, progress: Progress, request: ReportProgressRequest | ReportFinishRequest
) -> events.ProgressReported:
    totals = {}
    for field in ("good_quantity", "scrap_quantity"):
        totals[field] = getattr(request if request.HasField(field) else progress, field)
        limits.refuse(limits.range_faults(totals[field], field, limits.QUANTITY))
    return events.ProgressReported(job=key[0], operation=key[1], **totals)


def _overrules_the_camera(progress: Progress, at: int) -> bool:
    """A person sees work going on after the finish that the camera gave it."""
    return progress.finish_source == SOURCE_CAMERA and at >= progress.finish_time.seconds


def _withdraw_guesses(state: State, started: Key, resource: str, at: int) -> Facts:
    """A camera takes any work at its station for the next operation, and may have been wrong.

    One that it has counted to the end before `at` was no mistake: it only waits for its report.
    """
    if resource_named(state.site, resource).capacity > 1:
        return
    for key, other in list(state.running.items()):
        seen = other.progress
        guessed = seen.start_source == SOURCE_CAMERA and not seen.HasField("report_time")
        done = seen.counted_quantity >= max(other.quantity, 1) and seen.start_time.seconds < at
        if key != started and seen.resource == resource and guessed and not done:
            yield Fact(events.StartWithdrawn(job=key[0], operation=key[1]))
