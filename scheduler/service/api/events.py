"""The API's EventService."""

import asyncio
from collections.abc import AsyncIterator, Sequence

from scheduler.domain import limits
from scheduler.domain.durations.learning import comparisons
from scheduler.domain.facts import Fact, stamp_us
from scheduler.domain.records import EVENT_FIELDS, Record
from scheduler.service.api.calls import numbers_in, page_size, uninterrupted, watch
from scheduler.service.feed import BATCH_EVENTS, Feed
from scheduler.service.writer import Writer
from scheduler.store.periods import estimate_report, station_report
from taktsight_api.errors import BadInput
from taktsight_api.v1 import event_service_pb2 as api
from taktsight_api.v1.events_pb2 import Event, ObservationsPruned


class EventService:
    """Lists, streams and prunes the log's events, and reports on past periods."""

    DESCRIPTOR = api.DESCRIPTOR.services_by_name["EventService"]

    def __init__(self, writer: Writer, feed: Feed) -> None:
        self._writer, self._feed = writer, feed
        self._last_sent: tuple[list[Record], list[Event]] = ([], [])

    async def list_events(
        self, request: api.ListEventsRequest, actor: str
    ) -> api.ListEventsResponse:
        after = max(request.after_position, *numbers_in(request.page_token, 1))
        size = page_size(request.page_size, most=BATCH_EVENTS)
        batch = await self._feed.read(after, _types(request.types), size)
        token = "" if batch.caught_up else str(batch.position)
        return api.ListEventsResponse(
            events=map(event_message, batch.records), next_page_token=token
        )

    async def watch_events(
        self, request: api.WatchEventsRequest, actor: str
    ) -> AsyncIterator[api.WatchEventsResponse]:
        async for batch in watch(self._feed, request, _types(request.types)):
            # Watchers that keep up all want the same events, so those are built once.
            if batch.records != self._last_sent[0]:
                self._last_sent = batch.records, list(map(event_message, batch.records))
            yield api.WatchEventsResponse(
                events=self._last_sent[1],
                position=batch.position,
                record_time=stamp_us(batch.recorded_us),
                caught_up=batch.caught_up,
            )

    async def get_estimate_report(
        self, request: api.GetEstimateReportRequest, actor: str
    ) -> api.EstimateReport:
        async with self._writer.reading_history:
            return await asyncio.to_thread(estimate_report, self._writer.log, request)

    async def get_station_report(
        self, request: api.GetStationReportRequest, actor: str
    ) -> api.StationReport:
        async with self._writer.reading_history:
            return await asyncio.to_thread(station_report, self._writer.log, request)

    async def list_durations(
        self, request: api.ListDurationsRequest, actor: str
    ) -> api.ListDurationsResponse:
        [offset], size = numbers_in(request.page_token, 1), page_size(request.page_size)
        learned = dict(self._writer.state.learned)
        rows = await asyncio.to_thread(comparisons, learned, request.wrong_only)
        token = str(offset + size) if offset + size < len(rows) else ""
        page = rows[offset : offset + size]
        return api.ListDurationsResponse(durations=page, next_page_token=token)

    async def prune_observations(
        self, request: api.PruneObservationsRequest, actor: str
    ) -> ObservationsPruned:
        if not request.HasField("before_time"):
            raise BadInput("it is required", "before_time")
        limits.refuse(limits.time_faults(request, "before_time"))
        return await uninterrupted(self._prune(request.before_time.ToMicroseconds(), actor))

    async def _prune(self, before_us: int, actor: str) -> ObservationsPruned:
        log, before_us = self._writer.log, min(before_us, round(self._writer.now() * 1e6) + 1)
        count = await asyncio.to_thread(log.count_observations, before_us)
        event = ObservationsPruned(before_time=stamp_us(before_us), count=count)
        await self._writer.execute(lambda *_: [Fact(event)], actor)
        steps = log.erase_observations(before_us)
        while await asyncio.to_thread(next, steps, None):
            pass
        self._writer.tail.clear()
        self._last_sent = ([], [])
        return event


def event_message(record: Record) -> Event:
    event = Event(
        position=record.position,
        type=record.type,
        observe_time=stamp_us(record.observed_us),
        record_time=stamp_us(record.recorded_us),
        actor=record.actor,
    )
    getattr(event, EVENT_FIELDS[record.type]).MergeFromString(record.data)
    return event


def _types(names: Sequence[str]) -> frozenset[str] | None:
    for name in names:
        if name not in EVENT_FIELDS:
            raise BadInput(f"there is no type of event {name[:100]!r}", "types")
    return frozenset(names) or None
