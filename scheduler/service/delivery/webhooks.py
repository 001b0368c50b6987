"""Hands each step of an alarm to the outbox of every webhook of the site."""

import asyncio
from contextlib import aclosing, suppress
from datetime import datetime
from typing import Any
from uuid import uuid4

import tenacity

from scheduler.domain.alarms import faults
from scheduler.domain.plant.site import zone_of
from scheduler.domain.records import ArchiveKind, Record
from scheduler.outputs.webhook.messages import ANNOUNCED, Message
from scheduler.outputs.webhook.receiver import NotTaken, Receiver, receivers_of
from scheduler.service.api import archive
from scheduler.service.delivery.live_alarms import LiveAlarms
from scheduler.service.delivery.outbox import Outbox
from scheduler.service.feed import Feed
from scheduler.service.writer import Writer
from taktsight_api.errors import Failure, NotFound
from taktsight_api.v1.alarm_pb2 import Alarm


class Webhooks:
    """Keeps an outbox for each webhook, so that a dead receiver delays no other."""

    def __init__(self, writer: Writer, feed: Feed, live: LiveAlarms) -> None:
        self._writer, self._feed, self._live = writer, feed, live
        self._receivers = receivers_of(live.state.site)
        self._outboxes: dict[str, tuple[Outbox, asyncio.Task[None]]] = {}
        live.on_change.append(self._add_unrecorded)

    def trouble(self) -> str:
        return "; ".join(filter(None, (outbox.trouble for outbox, _ in self._outboxes.values())))

    async def test(self) -> dict[str, str]:
        """Sends each webhook a test message. By name: why it was not taken, or ""."""
        now = datetime.fromtimestamp(self._writer.now(), zone_of(self._live.state.site))
        alarm = Alarm(text="Taktsight's alarms will arrive here")

        async def send(outbox: Outbox) -> tuple[str, str]:
            try:
                await outbox.post(Message(f"msg_{uuid4().hex}", "alarm.test", now, "Test", alarm))
            except NotTaken as failure:
                return outbox.name, failure.cause
            return outbox.name, ""

        return dict(await asyncio.gather(*(send(outbox) for outbox, _ in self._outboxes.values())))

    async def run(self) -> None:
        with self._feed.signal(["SiteConfigured"]) as changed:
            async with asyncio.TaskGroup() as group:
                while True:
                    self._follow_site(group, self._receivers)
                    await changed.wait()
                    changed.clear()
                    self._receivers = receivers_of(self._live.state.site)

    def _follow_site(self, group: asyncio.TaskGroup, receivers: dict[str, Receiver]) -> None:
        for name, (outbox, task) in list(self._outboxes.items()):
            if receivers.get(name) != outbox.receiver:
                task.cancel()
                del self._outboxes[name]
        for name in receivers.keys() - self._outboxes.keys():
            outbox = Outbox(name, receivers[name], self._writer, self._live)
            self._outboxes[name] = outbox, group.create_task(self._serve(outbox))
        for fault in faults.lasting(self._live.state, "webhook_failing"):
            if fault.subject not in receivers:
                self._live.set_fault(fault.kind, "", subject=fault.subject)

    async def _serve(self, outbox: Outbox) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(outbox.run())
            group.create_task(self._add_recorded(outbox))

    @tenacity.retry(retry=tenacity.retry_if_exception_type(Failure), wait=tenacity.wait_fixed(0.5))
    async def _add_recorded(self, outbox: Outbox) -> None:
        after = min(outbox.position, self._writer.position)
        async with aclosing(self._feed.watch(after, ANNOUNCED)) as batches:
            async for batch in batches:
                for record in batch.records:
                    with suppress(NotFound):  # The alarm was lost in a failover.
                        outbox.add(record, await self._alarm_of(record), recorded=True)

    async def _alarm_of(self, record: Record) -> Alarm:
        event: Any = record.message()
        return self._live.recorded.alarms.get(event.name) or await archive.find(
            self._writer.log, ArchiveKind.ALARM, event.name, Alarm
        )

    def _add_unrecorded(self) -> None:
        for record, alarm in self._live.unrecorded:
            for outbox, _ in self._outboxes.values() if record.type in ANNOUNCED else ():
                outbox.add(record, alarm, recorded=False)
