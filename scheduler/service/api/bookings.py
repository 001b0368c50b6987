"""`Book`, `ReopenJob` and the reports, which may also name a job that has closed."""

import asyncio
from collections.abc import Callable, Iterable

from scheduler.domain.commands import bookings, reports
from scheduler.domain.field_masks import copy_of
from scheduler.domain.records import ArchiveKind
from scheduler.domain.state import State
from scheduler.service.api.calls import Answering, write
from scheduler.service.writer import Writer
from taktsight_api.errors import Forbidden
from taktsight_api.v1.job_service_pb2 import BookRequest, BookResponse, ReopenJobRequest
from taktsight_api.v1.work_pb2 import Job


async def book(
    writer: Writer, request: BookRequest, actor: str, stations: reports.Stations
) -> BookResponse:
    bookings.refuse_too_many(request)
    if stations and (request.history or request.validate_only):
        raise Forbidden("a file of bookings needs the role mes or planner")
    closed = {} if stations else await _closed(writer, (entry.name for entry in request.entries))
    if request.validate_only:
        await writer.settled()
        state, now = writer.state.view(), writer.now()
        return await asyncio.to_thread(bookings.check, state, request, closed, now)

    def command(state: State, now: float) -> Answering[BookResponse]:
        return bookings.book(state, request, closed, now, stations)

    return await write(writer, request, actor, BookResponse, command)


async def report(
    writer: Writer,
    request: reports.Report,
    actor: str,
    decide: Callable[..., reports.Noted],
    stations: reports.Stations,
) -> Job:
    closed = {} if stations else await _closed(writer, [request.name])
    name = request.name.removeprefix("jobs/")

    def command(state: State, now: float) -> Answering[Job]:
        note = yield from decide(state, request, now, closed, stations)
        job = copy_of(state.jobs.get(name) or closed[name])
        job.note = note
        return job

    return await write(writer, request, actor, Job, command)


async def reopen(writer: Writer, request: ReopenJobRequest, actor: str) -> Job:
    closed = await _closed(writer, [request.name])

    def command(state: State, now: float) -> Answering[Job]:
        return bookings.reopen(state, request, closed, now)

    return await write(writer, request, actor, Job, command)


async def _closed(writer: Writer, names: Iterable[str]) -> dict[str, Job]:
    """The named jobs that are archived, or have ended and so may be by the command's turn."""
    state, ids = writer.state, {name.removeprefix("jobs/") for name in names}
    ended = {name: copy_of(state.jobs[name]) for name in ids & state.ended.keys()}
    archived = await writer.archived(ArchiveKind.JOB, sorted(ids - state.jobs.keys()))
    return ended | {name: Job.FromString(data) for name, data in archived.items()}
