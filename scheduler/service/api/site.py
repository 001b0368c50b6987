"""The API's SiteService."""

import uuid
from typing import cast

from google.protobuf.empty_pb2 import Empty

from scheduler.domain.cameras.stations import station_statuses
from scheduler.domain.commands import site_changes
from scheduler.domain.facts import Facts
from scheduler.domain.field_masks import copy_of
from scheduler.domain.state import State
from scheduler.outputs.link import check_url
from scheduler.outputs.webhook.receiver import receivers_of
from scheduler.service.api.calls import Answering, page_by_name, write, write_after_long_check
from scheduler.service.delivery.live_alarms import LiveAlarms
from scheduler.service.writer import Writer
from taktsight_api.v1 import site_service_pb2 as api
from taktsight_api.v1.events_pb2 import SiteConfigured
from taktsight_api.v1.site_pb2 import Site
from taktsight_api.v1.work_pb2 import Downtime


class SiteService:
    """Reads and changes the site and its downtimes."""

    DESCRIPTOR = api.DESCRIPTOR.services_by_name["SiteService"]

    def __init__(self, writer: Writer, live: LiveAlarms) -> None:
        self._writer, self._live = writer, live

    async def get_site(self, request: api.GetSiteRequest, actor: str) -> Site:
        """It answers while the log is away, since showing an alarm needs the site's time zone."""
        return site_changes.site_with_etag(self._live.recorded)

    async def update_site(self, request: api.UpdateSiteRequest, actor: str) -> Site:
        def decide(state: State, now: float) -> Facts:
            paths = request.update_mask.paths
            for fact in site_changes.update_site(state, request.site, paths, now):
                check_outputs(cast(SiteConfigured, fact.message).site)
                yield fact

        return await write_after_long_check(
            self._writer, request, actor, Site, decide, site_changes.site_with_etag
        )

    async def create_downtime(self, request: api.CreateDowntimeRequest, actor: str) -> Downtime:
        downtime_id = request.downtime_id or str(uuid.uuid4())

        def command(state: State, now: float) -> Answering[Downtime]:
            yield from site_changes.create_downtime(state, downtime_id, request.downtime, now)
            return copy_of(state.downtimes[f"downtimes/{downtime_id}"])

        return await write(self._writer, request, actor, Downtime, command)

    async def update_downtime(self, request: api.UpdateDowntimeRequest, actor: str) -> Downtime:
        def command(state: State, now: float) -> Answering[Downtime]:
            yield from site_changes.update_downtime(
                state, request.downtime, request.update_mask.paths
            )
            return copy_of(state.downtimes[request.downtime.name])

        return await write(self._writer, request, actor, Downtime, command)

    async def delete_downtime(self, request: api.DeleteDowntimeRequest, actor: str) -> Empty:
        def command(state: State, now: float) -> Answering[Empty]:
            yield from site_changes.delete_downtime(state, request.name)
            return Empty()

        return await write(self._writer, request, actor, Empty, command)

    async def list_downtimes(
        self, request: api.ListDowntimesRequest, actor: str
    ) -> api.ListDowntimesResponse:
        downtimes, token = page_by_name(self._writer.state.downtimes, request)
        return api.ListDowntimesResponse(downtimes=downtimes, next_page_token=token)

    async def list_stations(
        self, request: api.ListStationsRequest, actor: str
    ) -> api.ListStationsResponse:
        return api.ListStationsResponse(stations=station_statuses(self._writer.state))


def check_outputs(site: Site) -> None:
    """Refuses a site that names a port or a variable which this process could never use."""
    for board in site.boards.values():
        check_url(board.port)
    receivers_of(site)
