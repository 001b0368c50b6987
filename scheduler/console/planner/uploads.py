"""Orders and master data that a page sends as tables."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from google.protobuf.json_format import MessageToDict
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from scheduler.domain.commands.exports import DIFFERENCES
from scheduler.domain.commands.site_changes import site_with_etag
from scheduler.domain.facts import optional_seconds
from scheduler.domain.records import ArchiveKind
from scheduler.domain.work.jobs import id_of, quantity_of
from scheduler.service.api.methods import Api
from scheduler.service.transport.web import body_of
from scheduler.service.writer import Writer
from scheduler.tables import listings
from scheduler.tables.mapping import combine
from scheduler.tables.master_data import parse_master_data
from scheduler.tables.orders import Orders, import_request, order_note, parse_orders
from scheduler.tables.reading import DateOrder, DecimalMark, Reading, StepOrder
from scheduler.tables.site import site_changes, site_request
from taktsight_api.errors import BadInput, Stale
from taktsight_api.v1.job_service_pb2 import BatchChangeJobsResponse
from taktsight_api.v1.site_pb2 import Site
from taktsight_api.v1.work_pb2 import Job
from taktsight_common.sheets import MAX_BYTES

FORM_BYTES = 1 << 20


class Uploads:
    """Reads orders as the command line does, one table at a time, as each may take much memory."""

    def __init__(self, writer: Writer, api: Api) -> None:
        self._writer, self._api = writer, api
        self._reading = asyncio.Lock()

    async def import_file(self, request: Request, actor: str) -> Response:
        options = request.query_params
        is_preview, sync = "preview" in options, bool(options.get("sync"))
        reading, size = _reading_of(options), options.get("routings_bytes", "")
        routings_bytes = int(size) if size.isdecimal() and len(size) < 19 else 0
        async with self._reading:
            site = self._writer.state.site
            data, name = await body_of(request, MAX_BYTES), options.get("name", "the file")[:200]
            # A file of routings comes first in the same body.
            routings = data[:routings_bytes], options.get("routings", "the routings")[:200]
            beside = routings if routings_bytes else None
            jobs = await asyncio.to_thread(
                parse_orders, data[routings_bytes:], name, site, reading, beside, self._known_job
            )
            # The page keeps its own answers, and has no way to take one back from the site.
            jobs.site.ClearField("mappings")
            jobs.site.MergeFrom(Site(mappings=site.mappings))
            update = site_request(site, jobs.site)
            if is_preview or update or sync:  # The site changes only for a file that is taken.
                answer = await self._send(jobs, actor, sync, is_preview=True)
            if not is_preview:
                # `sync` is the number of missing jobs that the preview showed.
                if sync and options["sync"] != str(len(answer.missing_jobs)):
                    raise Stale("other jobs are missing than in the preview; choose the file again")
                if update:
                    await self._api.site.update_site(update, actor)
                answer = await self._send(jobs, actor, sync, is_preview=False)

        running = {job for job, _ in self._writer.state.running}

        def summary() -> Response:
            spellings = listings.export_remarks(BatchChangeJobsResponse(spellings=answer.spellings))
            site_lines = (f"In the site, {line}" for line in site_changes(site, jobs.site))
            return JSONResponse(
                {
                    "outcomes": listings.outcomes(jobs, answer),
                    "jobs": _outlines(jobs),
                    "note": order_note(jobs, is_preview),
                    "remarks": [*site_lines, *spellings],
                    "changesSite": update is not None,
                    "differences": list(map(MessageToDict, answer.differences)),
                    "moreDifferences": len(answer.differences) >= DIFFERENCES,
                    "missing": [(name, name in running) for name in answer.missing_jobs],
                }
            )

        return await asyncio.to_thread(summary)

    async def _send(
        self, jobs: Orders, actor: str, sync: bool, is_preview: bool
    ) -> BatchChangeJobsResponse:
        batch = await asyncio.to_thread(import_request, jobs, is_preview, sync, jobs.new_resources)
        return await self._api.jobs.batch_change_jobs(batch, actor)

    def _known_job(self, job_id: str) -> Job | None:
        if (job := self._writer.state.jobs.get(job_id)) is not None:
            return job
        data = self._writer.log.archived(ArchiveKind.JOB, [job_id]).get(job_id)
        return None if data is None else Job.FromString(data)

    async def read_master_table(self, request: Request) -> Response:
        """Answers with the fields of the site that a table would change, and records nothing."""
        options = request.query_params
        reading = _reading_of(options)
        async with self._reading:
            file = await body_of(request, MAX_BYTES), options.get("name", "the file")[:200]
            site = site_with_etag(self._writer.state)
            result = await asyncio.to_thread(parse_master_data, [file], site, reading)
            old, new = [await asyncio.to_thread(MessageToDict, one) for one in (site, result.site)]
        return JSONResponse(
            {
                "etag": site.etag,
                "fields": {name: value for name, value in new.items() if value != old.get(name)},
                "changes": list(site_changes(site, result.site)),
                "note": order_note(result),
            }
        )

    async def read_form(self, request: Request) -> Response:
        """Answers with the first job that the rows of a form describe, and records nothing."""
        async with self._reading:
            data, site = await body_of(request, FORM_BYTES), self._writer.state.site
            reading = Reading(steps=StepOrder.ROW)
            jobs = await asyncio.to_thread(parse_orders, data, "the form", site, reading)
        if not jobs:
            raise BadInput("the form holds no operation")
        return JSONResponse(await asyncio.to_thread(MessageToDict, jobs[0]))


def _reading_of(options: QueryParams) -> Reading:
    try:
        dates = DateOrder(options["dates"]) if options.get("dates") else None
        decimal = DecimalMark(options["decimal"]) if options.get("decimal") else None
        steps = StepOrder(options["steps"]) if options.get("steps") else None
    except ValueError as error:
        raise BadInput(str(error)) from None
    columns, ignored = options.getlist("column"), options.getlist("ignore")
    reading = combine(Reading(), dates, decimal, columns, ignored, options.get("sheet", ""), steps)
    return replace(reading, add_resources=bool(options.get("add")))


def _outlines(jobs: Sequence[Job]) -> dict[str, dict[str, Any]]:
    """What the preview of an upload shows of each job, so that a misread column is seen."""
    return {
        id_of(job): {
            "operations": [operation.operation_id for operation in job.operations],
            "part": job.part,
            "quantity": job.quantity or max(map(quantity_of, job.operations)),
            "due": optional_seconds(job, "due_time"),
        }
        for job in jobs
    }
