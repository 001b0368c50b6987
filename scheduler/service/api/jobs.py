"""The API's JobService."""

from collections.abc import Callable, Sequence
from typing import Any

from scheduler.domain import limits
from scheduler.domain.commands import job_changes, reports
from scheduler.domain.commands.job_changes import Decision
from scheduler.domain.commands.reports import Stations
from scheduler.domain.facts import Facts
from scheduler.domain.field_masks import copy_of
from scheduler.domain.records import ArchiveKind
from scheduler.domain.state import State
from scheduler.domain.work.jobs import id_of, is_open
from scheduler.service.api import archive, bookings
from scheduler.service.api.calls import Answering, page_by_name, write
from scheduler.service.api.job_batches import JobChanges
from scheduler.service.planner.supervisor import Replanner
from scheduler.service.writer import Writer
from taktsight_api.errors import BadInput, Failure
from taktsight_api.v1 import job_service_pb2 as api
from taktsight_api.v1.job_service_pb2 import BatchChangeJobsResponse as Response
from taktsight_api.v1.work_pb2 import Job


class JobService:
    """Reads and changes jobs, and takes reports of their progress."""

    DESCRIPTOR = api.DESCRIPTOR.services_by_name["JobService"]

    def __init__(self, writer: Writer, replanner: Replanner) -> None:
        self._writer, self._replanner = writer, replanner

    async def get_job(self, request: api.GetJobRequest, actor: str) -> Job:
        job_id = limits.id_in(request.name, "jobs")
        await self._writer.settled()
        if job_id not in self._writer.state.jobs:
            return await archive.find(self._writer.log, ArchiveKind.JOB, job_id, Job)
        job = copy_of(self._writer.state.jobs[job_id])
        await self._add_forecasts([job])
        return job

    async def list_jobs(self, request: api.ListJobsRequest, actor: str) -> api.ListJobsResponse:
        def wanted(job: Job) -> bool:
            if request.closed and id_of(job) in self._writer.state.jobs:  # It has been restored.
                return False
            return not request.states or job.state in request.states

        await self._writer.settled()
        if request.closed:
            jobs, token = await archive.page(self._writer.log, ArchiveKind.JOB, request, Job)
        else:
            live = {name: job for name, job in self._writer.state.jobs.items() if wanted(job)}
            jobs, token = page_by_name(live, request)
        response = api.ListJobsResponse(jobs=filter(wanted, jobs), next_page_token=token)
        await self._add_forecasts(response.jobs)
        return response

    async def create_job(self, request: api.CreateJobRequest, actor: str) -> Job:
        return await self._change(request, actor, api.JobChange(create=request))

    async def update_job(self, request: api.UpdateJobRequest, actor: str) -> Job:
        return await self._change(request, actor, api.JobChange(update=request))

    async def hold_job(self, request: api.HoldJobRequest, actor: str) -> Job:
        return await self._change(request, actor, api.JobChange(hold=request))

    async def resume_job(self, request: api.ResumeJobRequest, actor: str) -> Job:
        return await self._change(request, actor, api.JobChange(resume=request))

    async def cancel_job(self, request: api.CancelJobRequest, actor: str) -> Job:
        return await self._change(request, actor, api.JobChange(cancel=request))

    async def batch_change_jobs(
        self, request: api.BatchChangeJobsRequest, actor: str
    ) -> api.BatchChangeJobsResponse:
        def answer(state: State, decisions: list[Decision], _: object) -> Response:
            outcomes = [decision.outcome for decision in decisions if decision.outcome]
            response = Response(outcomes=outcomes, position=state.position)
            response.MergeFrom(changes.remarks)
            return response

        export = request.export if request.HasField("export") else None
        if request.export.new_resources and not request.validate_only:
            raise BadInput("add the resources to the site first", "export.new_resources")
        if request.export.sync and not request.changes:
            raise BadInput("an export without orders would close every job", "export.sync")
        changes: JobChanges[Response] = JobChanges(
            self._writer, request, actor, request.changes, Response, answer, export
        )
        if request.validate_only:
            return await changes.preview()
        await self._replanner.give_way()
        return await changes.make()

    async def report_start(
        self, request: api.ReportStartRequest, actor: str, stations: Stations = ()
    ) -> Job:
        return await self._report(request, actor, reports.report_start, stations)

    async def report_progress(
        self, request: api.ReportProgressRequest, actor: str, stations: Stations = ()
    ) -> Job:
        return await self._report(request, actor, reports.report_progress, stations)

    async def report_finish(
        self, request: api.ReportFinishRequest, actor: str, stations: Stations = ()
    ) -> Job:
        return await self._report(request, actor, reports.report_finish, stations)

    async def book(
        self, request: api.BookRequest, actor: str, stations: Stations = ()
    ) -> api.BookResponse:
        await self._replanner.give_way()
        return await bookings.book(self._writer, request, actor, stations)

    async def reopen_job(self, request: api.ReopenJobRequest, actor: str) -> Job:
        await self._replanner.give_way()
        return await bookings.reopen(self._writer, request, actor)

    async def pin_operation(self, request: api.PinOperationRequest, actor: str) -> Job:
        return await self._on_job(request, actor, job_changes.pin)

    async def unpin_operation(self, request: api.UnpinOperationRequest, actor: str) -> Job:
        return await self._on_job(request, actor, lambda state, r, _: job_changes.unpin(state, r))

    async def _change(self, request: Any, actor: str, change: api.JobChange) -> Job:
        def answer(state: State, _: object, closed: dict[str, bytes]) -> Job:
            job_id = job_changes.job_id_in(change)
            return copy_of(state.jobs.get(job_id) or Job.FromString(closed[job_id]))

        await self._replanner.give_way()
        try:
            return await JobChanges(self._writer, request, actor, [change], Job, answer).make()
        except Failure as failure:
            if failure.field.startswith("changes"):
                failure.field = failure.field.partition(".")[2].partition(".")[2]
            raise

    async def _report(
        self,
        request: reports.Report,
        actor: str,
        decide: Callable[..., reports.Noted],
        stations: Stations,
    ) -> Job:
        await self._replanner.give_way()
        return await bookings.report(self._writer, request, actor, decide, stations)

    async def _on_job(
        self, request: Any, actor: str, decide: Callable[[State, Any, float], Facts]
    ) -> Job:
        def command(state: State, now: float) -> Answering[Job]:
            yield from decide(state, request, now)
            return copy_of(state.jobs[request.name.removeprefix("jobs/")])

        await self._replanner.give_way()
        return await write(self._writer, request, actor, Job, command)

    async def _add_forecasts(self, jobs: Sequence[Job]) -> None:
        finishes = await self._replanner.ask_quickly(
            "finishes", [id_of(j) for j in jobs if is_open(j)]
        )
        for job in jobs:
            if finish := finishes.get(id_of(job)):
                job.forecast_time.seconds = finish
