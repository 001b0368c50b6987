"""The methods of PlanService that show a plan which might be, and the one that publishes it."""

import asyncio
from collections.abc import Iterable

from scheduler.domain import limits
from scheduler.domain.commands import scenarios
from scheduler.domain.commands.scenarios import Approved
from scheduler.domain.commands.undoing import undoing
from scheduler.domain.records import ArchiveKind
from scheduler.domain.state import State
from scheduler.domain.work.assemblies import parts_of
from scheduler.service.api.calls import Answering, first_answer, write
from scheduler.service.api.site import check_outputs
from scheduler.service.planner.supervisor import Replanner
from scheduler.service.writer import Writer
from scheduler.store.replay import load_state
from taktsight_api.errors import BadInput, Stale, Unavailable
from taktsight_api.v1 import plan_service_pb2 as api
from taktsight_api.v1.events_pb2 import RequestAnswered, SiteConfigured

_TRIES = 5


class _Overtaken(Stale):
    """A write or a revision came between the planner's approval and the commit."""


class Previews:
    """Asks the planner for previews, and records the one that is confirmed."""

    def __init__(self, writer: Writer, replanner: Replanner) -> None:
        self._writer, self._replanner = writer, replanner

    async def evaluate_scenario(
        self, request: api.EvaluateScenarioRequest, actor: str
    ) -> api.Evaluation:
        writer, earlier = self._writer, None
        if request.HasField("plan_position"):
            if not 0 <= request.plan_position <= writer.position:
                raise BadInput(f"the log ends at position {writer.position}", "plan_position")
            async with writer.reading_history:
                past = await asyncio.to_thread(load_state, writer.log, request.plan_position)
            earlier = past.plan
        closed = await self._closed(scenarios.jobs_named(request))
        await self._replanner.catch_up(writer.position)
        evaluation: api.Evaluation = await self._replanner.ask(
            "evaluate", (closed, request, earlier)
        )
        return evaluation

    async def evaluate_undo(self, request: api.EvaluateUndoRequest, actor: str) -> api.Evaluation:
        writer, positions = self._writer, (request.before_position, request.position)
        if not 0 <= request.before_position < request.position <= writer.position:
            raise BadInput(f"it is no part of the log, which ends at {writer.position}", "position")
        async with writer.reading_history:
            before, after = [await asyncio.to_thread(load_state, writer.log, p) for p in positions]
        await writer.settled()
        live, now = writer.state.view(), int(writer.now())
        scenario = await asyncio.to_thread(undoing, before, after, live, now)
        return await self.evaluate_scenario(scenario, actor)

    async def quote_job(self, request: api.QuoteJobRequest, actor: str) -> api.Quote:
        names = (job.name.removeprefix("jobs/") for job in (request.job, *request.jobs))
        parts = (part for job in (request.job, *request.jobs) for part in parts_of(job))
        closed = await self._closed([*names, *parts])
        await self._replanner.catch_up(self._writer.position)
        quote: api.Quote = await self._replanner.ask("quote", (closed, request))
        return quote

    async def list_remedies(
        self, request: api.ListRemediesRequest, actor: str
    ) -> api.ListRemediesResponse:
        name = limits.id_in(request.name, "jobs")
        await self._replanner.catch_up(self._writer.position)
        remedies: api.ListRemediesResponse = await self._replanner.ask("remedies", ((), name))
        return remedies

    async def confirm_preview(
        self, request: api.ConfirmPreviewRequest, actor: str
    ) -> api.Confirmation:
        """A preview is carried out once: without an id of its own, the request has the token's."""
        limits.refuse(limits.name_faults(request.preview, "preview"))
        request.request_id = request.request_id or f"preview {request.preview}"
        async with self._replanner.holding_writes():
            ids = [request.request_id]
            for data in (await self._writer.archived(ArchiveKind.REQUEST, ids)).values():
                first = RequestAnswered.FromString(data)
                return await first_answer(self._writer, request, first, api.Confirmation)
            outcome = await self._carry_out(request, actor)
        if isinstance(outcome, api.Confirmation):
            return outcome
        asked = await self._replanner.ask("request", request.preview)
        if isinstance(asked, api.QuoteJobRequest):
            return api.Confirmation(reason=outcome, quote=await self.quote_job(asked, actor))
        evaluation = await self.evaluate_scenario(asked, actor)
        return api.Confirmation(reason=outcome, evaluation=evaluation)

    async def _carry_out(
        self, request: api.ConfirmPreviewRequest, actor: str
    ) -> api.Confirmation | str:
        for _ in range(_TRIES):
            await self._replanner.catch_up(self._writer.position)
            approved: Approved | str = await self._replanner.ask("approve", request.preview)
            if isinstance(approved, str):
                return approved
            try:
                return await self._record(request, actor, approved)
            except _Overtaken:
                continue
        raise Unavailable("the plan keeps changing; confirm again")

    async def _record(
        self, request: api.ConfirmPreviewRequest, actor: str, approved: Approved
    ) -> api.Confirmation:
        for record in approved.records:
            if isinstance(event := record.message(), SiteConfigured):
                check_outputs(event.site)

        def command(state: State, now: float) -> Answering[api.Confirmation]:
            if not scenarios.still_holds(state, approved):
                raise _Overtaken("")
            before = state.position
            yield from scenarios.carry_out(state, approved)
            return api.Confirmation(
                confirmed=True,
                before_position=before,
                position=state.position,
                revision=state.revision,
            )

        return await write(self._writer, request, actor, api.Confirmation, command)

    async def _closed(self, names: Iterable[str]) -> dict[str, bytes]:
        unknown = sorted(set(names) - self._writer.state.jobs.keys() - {""})
        return await self._writer.archived(ArchiveKind.JOB, unknown)
