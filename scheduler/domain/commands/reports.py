"""`ReportStart`, `ReportProgress` and `ReportFinish`, each of which makes one booking."""

from collections.abc import Collection, Generator, Mapping
from typing import Any

from scheduler.domain.commands.bookings import Ledger
from scheduler.domain.commands.job_changes import live_job, operation_in
from scheduler.domain.facts import Fact
from scheduler.domain.state import State
from scheduler.domain.work.timeline import FINISH, PAUSE, PROGRESS, START, bookings_of
from taktsight_api.errors import Failure
from taktsight_api.v1.job_service_pb2 import (
    ReportFinishRequest,
    ReportProgressRequest,
    ReportStartRequest,
)
from taktsight_api.v1.work_pb2 import Booking, Job

Report = ReportStartRequest | ReportProgressRequest | ReportFinishRequest
Noted = Generator[Fact, None, str]
"""A command that returns what it has changed, in words."""
Closed = Mapping[str, Job]
Stations = Collection[str]
"""Those of an operator, who books only there. Empty for all others."""

_NONE: Closed = {}
_TOTALS = {"good": "good_quantity", "scrap": "scrap_quantity"}


def report_start(
    state: State,
    request: ReportStartRequest,
    now: float,
    closed: Closed = _NONE,
    stations: Stations = (),
) -> Noted:
    booking = Booking(kind=START, resource=request.resource, operator=request.operator)
    booking.needs.extend(request.needs)
    return _report(state, request, booking, {"time": "start_time"}, now, closed, stations)


def report_progress(
    state: State,
    request: ReportProgressRequest,
    now: float,
    closed: Closed = _NONE,
    stations: Stations = (),
) -> Noted:
    booking = Booking(kind=PAUSE if request.interrupted else PROGRESS, reason=request.reason)
    return _report(
        state, request, booking, {"time": "report_time", **_TOTALS}, now, closed, stations
    )


def report_finish(
    state: State,
    request: ReportFinishRequest,
    now: float,
    closed: Closed = _NONE,
    stations: Stations = (),
) -> Noted:
    booking = Booking(kind=FINISH, resource=request.resource)
    return _report(
        state, request, booking, {"time": "finish_time", **_TOTALS}, now, closed, stations
    )


def _report(
    state: State,
    request: Report,
    booking: Booking,
    fields: dict[str, str],
    now: float,
    closed: Closed,
    stations: Stations,
) -> Noted:
    """`fields` names the request's field for each further one of the booking."""
    given = {field.name: value for field, value in request.ListFields()}
    further: dict[str, Any] = {ours: given.get(theirs) for ours, theirs in fields.items()}
    booking.MergeFrom(Booking(**further))
    if not _is_awaited(request, closed):
        live_job(state, request.name)
    ledger = Ledger(state, now, closed, request.confirmed, stations=stations)
    try:
        result = ledger.enter(request.name, request.operation_id, booking, report=True)
    except Failure as failure:
        failure.field = fields.get(failure.field, failure.field)
        raise
    yield from ledger.facts()
    return result.note


def _is_awaited(request: Report, closed: Closed) -> bool:
    """A job may have closed although nobody has reported this operation's finish."""
    job = closed.get(request.name.removeprefix("jobs/"))
    if job is None or job.state != Job.STATE_FINISHED:
        return False
    bookings = bookings_of(operation_in(job, request.operation_id).progress)
    return all(booking.kind != FINISH or booking.taken_back for booking in bookings)
