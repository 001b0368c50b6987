"""The API's PlanService."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence

from scheduler.domain import limits
from scheduler.domain.commands.reports import Stations
from scheduler.domain.commands.station_checks import etag_of
from scheduler.domain.facts import optional_stamp, span, stamp_us
from scheduler.domain.field_masks import copy_of
from scheduler.domain.plans.plan_messages import revision_message
from scheduler.domain.plans.views import is_late, queue_at
from scheduler.domain.records import ArchiveKind, Record
from scheduler.domain.state import State
from scheduler.domain.work.jobs import resource_faults, unfinished_predecessors
from scheduler.planning.model.plan import Key
from scheduler.service.api import archive
from scheduler.service.api.calls import (
    MOST_PAGE_SIZE,
    PAGE_BYTES,
    fitting,
    numbers_in,
    page_size,
    watch,
)
from scheduler.service.api.comparison import comparison
from scheduler.service.api.plan_view import PlanView
from scheduler.service.api.previews import Previews
from scheduler.service.feed import Feed
from scheduler.service.planner.supervisor import Replanner
from scheduler.service.writer import Writer
from scheduler.store.replay import load_state
from taktsight_api.errors import BadInput, Forbidden, NotFound
from taktsight_api.v1 import plan_service_pb2 as api
from taktsight_api.v1.plan_pb2 import Delay, Placement
from taktsight_api.v1.work_pb2 import Job

VIEWS_KEPT = 4
UNPACKED_AT_ONCE_BYTES = 10_000
"""Some 500 moves, or 3 ms. More would hold up the event loop, and are left to a thread."""
_REVISIONS = ("ScheduleRevised",)


class PlanService(Previews):
    """Reads the plan and its revisions, now or in the past, and asks the planner questions."""

    DESCRIPTOR = api.DESCRIPTOR.services_by_name["PlanService"]

    def __init__(self, writer: Writer, feed: Feed, replanner: Replanner) -> None:
        super().__init__(writer, replanner)
        self._feed = feed
        self._views: dict[int, PlanView] = {}

    async def get_plan(self, request: api.GetPlanRequest, actor: str) -> api.Plan:
        _, offset = numbers_in(request.page_token, 2)
        is_now = request.WhichOneof("moment") not in ("position", "time")
        # A slip in a name would read as a station with nothing to do.
        for resource in set(request.resources) if is_now and not request.page_token else ():
            limits.refuse(resource_faults(resource, self._writer.state.site, "resources"))
        size, view = page_size(request.page_size), await self.view(request)
        page, total = await asyncio.to_thread(view.page, request, offset, size)
        placements = fitting(page)
        if is_now:
            await self._add_forecasts(placements)
        offset += len(placements)
        return api.Plan(
            position=view.position,
            revision=view.revision,
            timezone=view.timezone,
            placements=placements,
            total_size=total,
            next_page_token=f"{view.position}.{offset}" if offset < total else "",
            stale_reason=self._replanner.trouble() if is_now else "",
        )

    async def get_dispatch_list(
        self, request: api.GetDispatchListRequest, actor: str, stations: Stations = ()
    ) -> api.DispatchList:
        if stations and request.resource not in stations:
            raise Forbidden(f"this token sees only {', '.join(stations)}", "resource")
        await self._writer.settled()
        state = self._writer.state
        limits.refuse(resource_faults(request.resource, state.site, "resource"))
        keys = queue_at(state, request.resource)[: page_size(max(request.limit, 0), default=20)]
        return await self.dispatch_list(keys)

    async def dispatch_list(self, keys: Sequence[Key]) -> api.DispatchList:
        state = self._writer.state
        view = PlanView(state, {job for job, _ in keys})
        response = api.DispatchList(position=state.position, stale_reason=self._replanner.trouble())
        for job, name in keys:
            response.entries.add(
                placement=view.message(((job, name), view.places[job, name])),
                operation=state.operations[job, name],
                waits_for=unfinished_predecessors(state.jobs[job], name),
                etag=etag_of(state.operations[job, name]),
            )
        await self._add_forecasts([entry.placement for entry in response.entries])
        return response

    async def list_revisions(
        self, request: api.ListRevisionsRequest, actor: str
    ) -> api.ListRevisionsResponse:
        after = max(request.after_position, *numbers_in(request.page_token, 1))
        batch = await self._feed.read(after, _REVISIONS, page_size(request.page_size, 100, 100))
        records = next(_in_portions(batch.records)) if request.show_moves else batch.records
        more = len(records) < len(batch.records) or not batch.caught_up
        token = str(records[-1].position) if more else ""
        response = api.ListRevisionsResponse(next_page_token=token)
        await _add_revisions(response, records, request.show_moves)
        return response

    async def watch_revisions(
        self, request: api.WatchRevisionsRequest, actor: str
    ) -> AsyncIterator[api.WatchRevisionsResponse]:
        async for batch in watch(self._feed, request, _REVISIONS):
            for records in _in_portions(batch.records):
                is_last = not records or records[-1] is batch.records[-1]
                end = batch if is_last else records[-1]
                response = api.WatchRevisionsResponse(
                    position=end.position,
                    record_time=stamp_us(end.recorded_us),
                    caught_up=is_last and batch.caught_up,
                )
                await _add_revisions(response, records, show_moves=True)
                yield response

    async def compare_revisions(
        self, request: api.CompareRevisionsRequest, actor: str
    ) -> api.Comparison:
        first = self._checked(request.from_position, "from_position")
        last = self._checked(request.to_position or self._writer.position, "to_position")
        if first > last:
            raise BadInput("it is after to_position", "from_position")
        async with self._writer.reading_history:
            return await asyncio.to_thread(comparison, self._writer.log, first, last)

    async def explain_job(self, request: api.ExplainJobRequest, actor: str) -> api.Explanation:
        name = limits.id_in(request.name, "jobs")
        live = self._writer.state.jobs.get(name)
        job = (
            copy_of(live)
            if live
            else await archive.find(self._writer.log, ArchiveKind.JOB, name, Job)
        )
        await self._replanner.catch_up(job.position)
        as_it_ended = job.finish_time.seconds or None, is_late(job, {}), ()
        finish, late, delays = await self._replanner.ask("explain", name) or as_it_ended
        return api.Explanation(
            due_time=job.due_time if job.HasField("due_time") else None,
            forecast_time=optional_stamp(finish),
            late=late,
            delays=[
                Delay(operation=d.operation, kind=d.kind, duration=span(d.duration_s), text=d.text)
                for d in delays
            ],
        )

    async def list_chances(
        self, request: api.ListChancesRequest, actor: str
    ) -> api.ListChancesResponse:
        size = page_size(request.page_size, MOST_PAGE_SIZE)
        for name in set(request.jobs) - self._writer.state.jobs.keys():
            raise NotFound(f"there is no open job {name[: limits.NAME_LENGTH]}", "jobs")
        await self._replanner.catch_up(self._writer.position)
        chances: api.ListChancesResponse = await self._replanner.ask("chances", (request, size))
        return chances

    async def view(self, request: api.GetPlanRequest) -> PlanView:
        """The whole plan, at the moment that a request names."""
        return await self._view(await self._position_of(request))

    async def forecast(self, keys: list[Key]) -> dict[Key, tuple[int, int]]:
        """The forecast start and end of each of these operations that has one."""
        return await self._replanner.ask_quickly("forecast", keys)

    async def _position_of(self, request: api.GetPlanRequest) -> int:
        if request.page_token:
            return numbers_in(request.page_token, 2)[0]
        match request.WhichOneof("moment"):
            case "position":
                return self._checked(request.position, "position")
            case "time":
                limits.refuse(limits.time_faults(request, "time"))
                return await asyncio.to_thread(
                    self._writer.log.position_at, request.time.ToMicroseconds()
                )
            case "min_position":
                await self._replanner.catch_up(request.min_position)
        await self._writer.settled()
        return self._writer.position

    def _checked(self, position: int, field: str) -> int:
        if not 0 <= position <= self._writer.position:
            raise BadInput(f"the log ends at position {self._writer.position}", field)
        return position

    async def _view(self, position: int) -> PlanView:
        if (view := self._views.pop(position, None)) is None:
            state: State = self._writer.state
            if self._checked(position, "page_token") == state.position:
                view = await asyncio.to_thread(PlanView, state.view())
            else:
                async with self._writer.reading_history:
                    view = await asyncio.to_thread(
                        lambda: PlanView(load_state(self._writer.log, position))
                    )
        self._views[position] = view
        if len(self._views) > VIEWS_KEPT:
            del self._views[next(iter(self._views))]
        return view

    async def _add_forecasts(self, placements: Sequence[Placement]) -> None:
        keys = [(placement.job, placement.operation) for placement in placements]
        forecast = await self.forecast(keys)
        for key, placement in zip(keys, placements, strict=True):
            if times := forecast.get(key):
                placement.forecast_start_time.seconds, placement.forecast_end_time.seconds = times


async def _add_revisions(
    response: api.ListRevisionsResponse | api.WatchRevisionsResponse,
    records: list[Record],
    show_moves: bool,
) -> None:
    def add() -> None:
        for record in records:
            revision_message(record, show_moves, into=response.revisions.add())

    if show_moves and sum(len(record.data) for record in records) > UNPACKED_AT_ONCE_BYTES:
        await asyncio.to_thread(add)
    else:
        add()


def _in_portions(records: list[Record]) -> Iterator[list[Record]]:
    """Splits revisions into at least one portion, each of which fits a page once unpacked."""
    portion: list[Record] = []
    size = 0
    for record in records:
        size += len(record.data)
        if portion and size > PAGE_BYTES // 8:
            yield portion
            portion, size = [], len(record.data)
        portion.append(record)
    yield portion
