"""The log as a stream. A watcher has only its position, so a slow one costs nobody anything."""

import asyncio
from collections.abc import AsyncGenerator, Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple

from scheduler.domain.records import Record
from scheduler.service import metrics
from scheduler.service.clock import wait_for
from scheduler.service.writer import Writer
from taktsight_api.errors import BadInput, EventsLost, Unavailable

HEARTBEAT_S = 5
BATCH_EVENTS, BATCH_BYTES = 1_000, 1 << 20
WATCHERS = 2_000
PAUSE_S = 0.001
"""For each watcher. Pausing so between batches keeps their share of the loop bounded."""


class Batch(NamedTuple):
    """Events, and the position and record time from which to go on."""

    records: list[Record]
    position: int
    recorded_us: int
    caught_up: bool


class Feed:
    """Reads the log for watchers: from memory while they keep up, and else from the database."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._sleepers: dict[asyncio.Event, Collection[str] | None] = {}
        self._watchers = self._reloads = 0
        writer.on_commit.append(self._committed)
        writer.on_reload.append(self._reloaded)

    @contextmanager
    def signal(self, types: Collection[str] | None) -> Iterator[asyncio.Event]:
        """An event that is set by each commit with one of these types."""
        event = asyncio.Event()
        self._sleepers[event] = types
        try:
            yield event
        finally:
            del self._sleepers[event]

    async def read(
        self, after: int, types: Collection[str] | None, limit: int = BATCH_EVENTS
    ) -> Batch:
        writer = self._writer
        end = Batch([], writer.position, writer.recorded_us, caught_up=True)
        if not 0 <= after <= end.position:
            raise BadInput(
                f"the log ends at position {end.position}, so {after} is of another log",
                "after_position",
            )
        if after == end.position:
            return end
        if recent := writer.tail.since(after + 1):
            return _batch((r for r in recent if types is None or r.type in types), end, limit)
        return await asyncio.to_thread(
            lambda: _batch(writer.log.read(after, end.position, types, limit), end, limit)
        )

    async def watch(
        self, after: int | None, types: Collection[str] | None, after_us: int | None = None
    ) -> AsyncGenerator[Batch, None]:
        """Batches with no gap or repeat; an empty one on catching up, and as a heartbeat.

        Given the record time of the event at `after`, or 0 if it is not known, this raises
        `EventsLost` whenever the log no longer holds the last event that the watcher has seen.
        """
        if self._watchers >= WATCHERS:
            raise Unavailable(f"{WATCHERS:,} watchers are connected already")
        position = self._writer.position if after is None else after
        seen_us, checked = after_us, -1
        self._watchers += 1
        metrics.WATCHERS.inc()
        try:
            with self.signal(types) as news:
                while True:
                    news.clear()
                    if checked != (checked := self._reloads) and seen_us:
                        await self._check(position, seen_us)
                    batch = await self.read(position, types)
                    yield batch
                    position = batch.position
                    seen_us = None if after_us is None else batch.recorded_us
                    if batch.caught_up:
                        await _rest(news, PAUSE_S * self._watchers)
        finally:
            self._watchers -= 1
            metrics.WATCHERS.dec()

    async def _check(self, position: int, recorded_us: int) -> None:
        writer = self._writer
        if (position, recorded_us) == (writer.position, writer.recorded_us):
            return
        if not await asyncio.to_thread(writer.log.holds, position, recorded_us):
            raise EventsLost(
                f"the log no longer holds the event that was seen at position {position}, as after "
                "a failover or a restore; read what you keep afresh, and watch from there"
            )

    def _reloaded(self) -> None:
        self._reloads += 1
        for event in self._sleepers:
            event.set()

    def _committed(self, records: list[Record]) -> None:
        types = {record.type for record in records}
        for event, wanted in self._sleepers.items():
            if wanted is None or not types.isdisjoint(wanted):
                event.set()


async def _rest(news: asyncio.Event, pause_s: float) -> None:
    await asyncio.sleep(pause_s)
    await wait_for(news, HEARTBEAT_S - 1 - pause_s)


def _batch(records: Iterable[Record], end: Batch, limit: int) -> Batch:
    taken, size = [], 0
    for record in islice(records, limit):
        taken.append(record)
        size += len(record.data)
        if size > BATCH_BYTES or len(taken) == limit:
            return Batch(
                taken, record.position, record.recorded_us, record.position == end.position
            )
    return end._replace(records=taken)
