"""The files that the pages offer for download."""

import asyncio
import tempfile
from pathlib import Path
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from scheduler.domain.field_masks import copy_of
from scheduler.domain.plant.site import zone_of
from scheduler.service.api.methods import Api
from scheduler.service.writer import Writer
from scheduler.tables import listings
from scheduler.tables.plans import write_plan
from scheduler.tables.site import format_site
from scheduler.tables.writing import write_table
from taktsight_api.errors import NotFound
from taktsight_api.v1.alarm_service_pb2 import ListAlarmsRequest
from taktsight_api.v1.plan_service_pb2 import GetPlanRequest


class Exports:
    """Writes the site file, and the plan and the alarms as spreadsheets."""

    def __init__(self, writer: Writer, api: Api) -> None:
        self._writer, self._api = writer, api

    async def site(self, request: Request) -> Response:
        site = copy_of(self._writer.state.site)
        site.ClearField("etag")
        return Response(format_site(site), media_type="application/toml")

    async def table(self, request: Request) -> Response:
        table, form = request.path_params["table"], request.path_params["form"]
        if table not in ("plan", "alarms") or form not in ("csv", "xlsx"):
            raise NotFound("there is no such table")
        zone = zone_of(self._writer.state.site)
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, f"table.{form}")
            if table == "plan":
                wanted = GetPlanRequest(resources=request.query_params.getlist("resource"))
                view = await self._api.plans.view(wanted)
                rows = await asyncio.to_thread(view.matching, wanted)
                await asyncio.to_thread(write_plan, rows, file, zone)
            else:
                await asyncio.to_thread(
                    write_table, *listings.alarms(await self._all_alarms(), zone), file
                )
            return Response(file.read_bytes(), media_type="application/octet-stream")

    async def _all_alarms(self) -> list[Any]:
        alarms: list[Any] = []
        for closed in (False, True):
            request = ListAlarmsRequest(closed=closed)
            while True:
                page = await self._api.alarms.list_alarms(request, "")
                alarms += page.alarms
                request.page_token = page.next_page_token
                if not request.page_token:
                    break
        return alarms
