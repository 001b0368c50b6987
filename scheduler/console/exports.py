"""The files that the pages offer for download."""

import asyncio
from datetime import datetime, tzinfo

from starlette.requests import Request
from starlette.responses import Response

from scheduler.console.floor.alarms import stories_after
from scheduler.domain.durations.learning import comparisons
from scheduler.domain.field_masks import copy_of
from scheduler.domain.plans.views import Row, planned_finish
from scheduler.domain.plant.site import zone_of
from scheduler.domain.state import State
from scheduler.domain.work.remainders import good_of, to_make
from scheduler.service.api.methods import Api
from scheduler.service.api.plan_view import PlanView
from scheduler.service.writer import Writer
from scheduler.tables import listings
from scheduler.tables.durations import duration_listing
from scheduler.tables.plans import plan_listing
from scheduler.tables.site import format_site
from scheduler.tables.writing import Cell, spreadsheet_csv, workbook
from taktsight_api.errors import NotFound
from taktsight_api.v1.plan_service_pb2 import GetPlanRequest
from taktsight_api.v1.work_pb2 import Job, Operation

_ORDER_COLUMNS = ("part", "quantity", "done", "due", "late", "late_minutes")


class Exports:
    """Writes the site file, and the plan, the alarms and the learned durations as spreadsheets."""

    def __init__(self, writer: Writer, api: Api) -> None:
        self._writer, self._api = writer, api

    async def site(self, request: Request) -> Response:
        site = copy_of(self._writer.state.site)
        site.ClearField("etag")
        return Response(format_site(site), media_type="application/toml")

    async def table(self, request: Request) -> Response:
        """`decimal` is the decimal mark of the user's language."""
        table, form = request.path_params["table"], request.path_params["form"]
        if table not in ("plan", "alarms", "durations") or form not in ("csv", "xlsx"):
            raise NotFound("there is no such table")
        zone, query = zone_of(self._writer.state.site), request.query_params
        if table == "plan":
            wanted = GetPlanRequest(resources=query.getlist("resource"))
            view, state = await self._api.plans.view(wanted), self._writer.state.view()
            listing = await asyncio.to_thread(_plan_with_orders, view, wanted, state, zone)
        elif table == "durations":
            learned = await asyncio.to_thread(comparisons, dict(self._writer.state.learned), False)
            listing = await asyncio.to_thread(duration_listing, learned)
        else:
            stories = await stories_after(self._writer, 0)
            listing = await asyncio.to_thread(listings.alarm_history, stories, zone)
        if form == "xlsx":
            data = await asyncio.to_thread(workbook, *listing)
        else:
            data = await asyncio.to_thread(spreadsheet_csv, *listing, query.get("decimal") == ",")
        return Response(data, media_type="application/octet-stream")


def _plan_with_orders(
    view: PlanView, wanted: GetPlanRequest, state: State, zone: tzinfo
) -> listings.Listing:
    rows = view.matching(wanted)
    jobs = {name: state.jobs.get(name, Job()) for (name, _), _ in rows}
    finishes = {name: planned_finish(job, view.places) for name, job in jobs.items()}

    def order(row: Row) -> tuple[Cell, ...]:
        """The lateness is the job's. It is rounded up, so that a late job never shows 0."""
        name, operation = row[0][0], state.operations.get(row[0], Operation())
        due, finish, quantity = view.due[name], finishes[name], to_make(operation)
        pieces = (quantity, good_of(operation.progress)) if quantity else (None, None)
        if due is None:
            return jobs[name].part, *pieces, None, "", None
        minutes = None if finish is None else max(-((due - finish) // 60), 0)
        late = "yes" if name in view.late else "" if finish is None else "no"
        return jobs[name].part, *pieces, datetime.fromtimestamp(due, zone), late, minutes

    expected = ((k, p._replace(end=view.drifted[k]) if k in view.drifted else p) for k, p in rows)
    columns, cells = plan_listing(expected, zone)
    joined = [(*placed, *order(row)) for placed, row in zip(cells, rows, strict=True)]
    return (*columns, *_ORDER_COLUMNS), joined
