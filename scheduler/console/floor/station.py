"""All that a station's page shows. An operator may read it for their own stations."""

import asyncio
from collections.abc import Iterator
from heapq import nlargest
from typing import Any

from starlette.responses import JSONResponse, Response

from scheduler.domain.commands.station_checks import awaited_by, etag_of
from scheduler.domain.facts import optional_seconds
from scheduler.domain.plans.views import in_order
from scheduler.domain.plant.site import resource_named
from scheduler.domain.state import State
from scheduler.domain.work.hours import WorkingHours
from scheduler.domain.work.jobs import finished_steps
from scheduler.domain.work.remainders import good_of, scrap_of, to_make
from scheduler.domain.work.stops import present_stops
from scheduler.domain.work.timeline import START, bookings_of, is_guessed, kind_name
from scheduler.planning.model.plan import Key
from scheduler.service.api.calls import MOST_PAGE_SIZE
from scheduler.service.api.methods import Api
from scheduler.service.transport.credentials import Caller
from scheduler.service.writer import Writer
from taktsight_api.v1.plan_service_pb2 import DispatchList, GetDispatchListRequest
from taktsight_api.v1.work_pb2 import SOURCE_CAMERA, SOURCE_EXPORT, Job, Operation, Progress

RECENT_BOOKINGS = 3
_STOPPED = {Job.STATE_HELD: "on hold", Job.STATE_CANCELLED: "cancelled"}


async def station_page(
    writer: Writer, api: Api, caller: Caller, resource: str, from_elsewhere: bool
) -> Response:
    """`from_elsewhere` lists what it could take over from other resources, in place of its own."""
    request = GetDispatchListRequest(
        resource=resource, limit=1 if from_elsewhere else MOST_PAGE_SIZE
    )
    dispatch = await api.methods["GetDispatchList"].call(request, caller)
    state, now = writer.state.view(), writer.now()
    if from_elsewhere:
        dispatch = await api.plans.dispatch_list(_planned_elsewhere(writer.state, resource))

    def describe() -> Response:
        entry = resource_named(state.site, resource)
        stops = (s for s in present_stops(state)[resource] if s.end is None or s.end > now)
        page = {
            "tasks": [_task(state, one) for one in dispatch.entries],
            "isCut": len(dispatch.entries) == MOST_PAGE_SIZE,
            "isBatch": entry.batch,
            "isWatched": bool(entry.camera),
            "downtimes": [(stop.start, stop.end, stop.reason) for stop in stops],
            "stoppedJobs": list(_stopped_jobs(state, resource)),
            "bookings": _recent_bookings(state, resource),
        }
        return JSONResponse(page)

    return await asyncio.to_thread(describe)


def _can_run(operation: Operation, resource: str) -> bool:
    return any(option.resource == resource for option in operation.options)


def _planned_elsewhere(state: State, resource: str) -> list[Key]:
    rows = (
        (key, place)
        for key, place in state.plan.items()
        if place.resource != resource and key not in state.running
        if state.jobs[key[0]].state == Job.STATE_OPEN and _can_run(state.operations[key], resource)
    )
    return [key for key, _ in in_order(rows)[:MOST_PAGE_SIZE]]


def _task(state: State, entry: DispatchList.Entry) -> dict[str, Any]:
    place, operation, progress = entry.placement, entry.operation, entry.operation.progress
    job = state.jobs.get(place.job, Job())
    starts = [one for one in progress.bookings if one.kind == START and not one.taken_back]
    is_paused = bool(progress.stretches) and not progress.state
    return {
        "job": place.job,
        "operation": place.operation,
        "lotOf": operation.lot_of,
        "etag": entry.etag,
        "part": job.part,
        "resource": place.resource,
        "eligible": list(dict.fromkeys(option.resource for option in operation.options)),
        "isRunning": progress.state == Progress.STATE_RUNNING,
        "isGuessed": is_guessed(progress),
        "isSettingUp": bool(progress.state and starts and starts[-1].setup),
        "pause": progress.stretches[-1].reason if is_paused else None,
        "quantity": to_make(operation),
        "good": good_of(progress),
        "scrap": scrap_of(progress),
        "counted": progress.counted_quantity,
        "isCountAssumed": progress.count_assumed,
        "transfer": operation.transfer,
        "family": operation.family,
        "needs": [(need.resource, need.amount or 1) for need in progress.needs or place.needs],
        "operator": place.operator,
        "handovers": [(one.time.seconds, one.operator) for one in place.handovers],
        "setup": optional_seconds(place, "setup_time"),
        "start": optional_seconds(place, "start_time"),
        "end": optional_seconds(place, "end_time"),
        "expectedEnd": optional_seconds(place, "forecast_end_time"),
        "range": WorkingHours(state).range_of_end(operation),
        "due": optional_seconds(place, "due_time"),
        "isLate": place.late,
        "waitsFor": awaited_by(state, job, operation) if job.name else [],
    }


def _stopped_jobs(state: State, resource: str) -> Iterator[dict[str, Any]]:
    """The held and cancelled jobs that could have come to the resource, or are under way there."""
    for name, job in state.jobs.items():
        if job.state not in _STOPPED:
            continue
        finished = finished_steps(job)
        steps = [one for one in job.operations if one.operation_id not in finished]
        runs = any(one.progress.state and one.progress.resource == resource for one in steps)
        if runs or any(_can_run(one, resource) for one in steps):
            yield {"job": name, "state": _STOPPED[job.state], "reason": job.reason, "runs": runs}


def _recent_bookings(state: State, resource: str) -> list[dict[str, Any]]:
    """Of each operation only the last, since that is the one which can be taken back."""
    latest = []
    for key, operation in state.operations.items():
        progress = operation.progress
        if progress.resource == resource and state.jobs[key[0]].state != Job.STATE_CANCELLED:
            standing = [one for one in bookings_of(progress) if not one.taken_back]
            if standing and standing[-1].source != SOURCE_EXPORT:
                latest.append((standing[-1], key, operation))
    # Within one second, a start has followed the end of the work before it.
    newest = nlargest(RECENT_BOOKINGS, latest, lambda b: (b[0].time.seconds, b[0].kind == START))
    return [
        {
            "job": job,
            "operation": step,
            "lotOf": operation.lot_of,
            "etag": etag_of(operation),
            "kind": kind_name(booking),
            "time": booking.time.seconds,
            "good": booking.good if booking.HasField("good") else None,
            "reason": booking.reason,
            "isByCamera": booking.source == SOURCE_CAMERA,
        }
        for booking, (job, step), operation in newest
    ]
