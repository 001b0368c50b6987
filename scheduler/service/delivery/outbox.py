"""The messages that one webhook has yet to take, and the order in which they are tried."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass

import httpx
import structlog
import tenacity

from scheduler.domain import alarms
from scheduler.domain.alarms import faults
from scheduler.domain.facts import Fact
from scheduler.domain.field_masks import copy_of
from scheduler.domain.plant.site import zone_of
from scheduler.domain.records import Record
from scheduler.outputs.webhook.messages import Message, message_for, message_id
from scheduler.outputs.webhook.receiver import GONE, REFUSALS, NotTaken, Receiver, new_client
from scheduler.service import metrics
from scheduler.service.clock import wait_for
from scheduler.service.delivery.live_alarms import LiveAlarms
from scheduler.service.writer import Writer
from taktsight_api.v1.alarm_pb2 import Alarm
from taktsight_api.v1.events_pb2 import WebhookDelivered

FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.5, 60
FAULT_S = 5
"""A receiver that has failed for this long is a fault."""
TRIES_BEFORE_PASSING = 3
"""Other alarms' messages pass one that the receiver has answered with an error this often."""
TRIES_AFTER_PASSING = 8
"""A message is given up if it fails this often more, although the receiver took a later one."""

log = structlog.get_logger()


@dataclass(eq=False)
class _Entry:
    """An event that waits for its message to be taken."""

    record: Record
    alarm: Alarm
    recorded: bool
    failures: int = 0
    last_try: int | None = None
    """The count of failures at which it is given up; set once a later message has passed it."""


class Outbox:
    """Delivers to one webhook at least once, and each alarm's messages in their order."""

    def __init__(self, name: str, receiver: Receiver, writer: Writer, live: LiveAlarms) -> None:
        self.name, self.receiver = name, receiver
        failing = faults.lasting(live.state, "webhook_failing")
        self.trouble = next((fault.text for fault in failing if fault.subject == name), "")
        self.position = writer.latest.delivered.get(name, writer.position)
        """The last event of the log that was added."""
        self._writer, self._live = writer, live
        self._entries: dict[str, _Entry] = {}
        self._sent_unrecorded: set[str] = set()
        self._added = asyncio.Event()
        self._client: httpx.AsyncClient | None = None
        self._gone = False
        self._failing_since: float | None = None
        self._not_before = 0.0

    def add(self, record: Record, alarm: Alarm, recorded: bool) -> None:
        """An event that is added before the log holds it, and again after, is sent once."""
        key = message_id(record, alarm)
        is_own_fault = (alarm.kind, alarm.subject) == ("webhook_failing", self.name)
        if recorded:
            self.position = record.position
        if key in self._sent_unrecorded:
            if recorded:
                self._sent_unrecorded.remove(key)
                self._record_progress()
        elif entry := self._entries.get(key):
            if recorded:
                entry.record, entry.alarm, entry.recorded = record, alarm, True
        elif alarm.priority >= self.receiver.min_priority and not is_own_fault:
            self._entries[key] = _Entry(record, alarm, recorded)
            self._added.set()

    async def run(self) -> None:
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception_type(NotTaken),
            wait=tenacity.wait_exponential(FIRST_PAUSE_S, LONGEST_PAUSE_S),
            sleep=self._pause,
        )
        try:
            with suppress(NotTaken):
                await self._connect()
            while True:
                await self._added.wait()
                await retrying(self._send_all)
        finally:
            if self._client:
                await self._client.aclose()

    async def post(self, message: Message) -> None:
        """Tries once, and keeps the webhook's fault in step. Raises NotTaken."""
        try:
            await self.receiver.post(await self._connect(), message)
        except NotTaken as failure:
            now = time.monotonic()
            log.warning("an alarm was not delivered", webhook=self.name, cause=failure.cause)
            metrics.FAILED_DELIVERIES.labels(self.name).inc()
            self._gone = failure.status == GONE
            self._not_before = now + failure.retry_after_s
            self._failing_since = self._failing_since or now
            if failure.status in REFUSALS or self._not_before - self._failing_since >= FAULT_S:
                self._report(f"The webhook {self.name} does not deliver: {failure.cause}")
            raise
        self._gone = False
        if not any(entry.failures for key, entry in self._entries.items() if key != message.id):
            self._failing_since = None
            self._report("")

    async def _connect(self) -> httpx.AsyncClient:
        self._client = self._client or await asyncio.to_thread(new_client)
        return self._client

    async def _pause(self, seconds: float) -> None:
        """Waits before a retry. A new message ends the wait, but not that of `Retry-After`."""
        asked_s = max(self._not_before - time.monotonic(), 0)
        await asyncio.sleep(asked_s)
        await wait_for(self._added, seconds - asked_s)

    async def _send_all(self) -> None:
        while self._entries:
            self._added.clear()
            key, first = next(iter(self._entries.items()))
            try:
                await self._send(key)
            except NotTaken as failure:
                concerns_all = failure.status in (0, 429) or failure.retry_after_s
                if first.failures >= TRIES_BEFORE_PASSING and not concerns_all:
                    await self._pass(first)
                raise
        self._added.clear()

    async def _pass(self, stuck: _Entry) -> None:
        """Sends other alarms' messages, the least tried first, until one fails."""
        while True:
            entries = reversed(self._entries.items())
            next_of = {alarms.key_of(entry.alarm): key for key, entry in entries}
            del next_of[alarms.key_of(stuck.alarm)]
            if not next_of:
                return
            key = min(reversed(next_of.values()), key=lambda key: self._entries[key].failures)
            if await self._send(key):
                stuck.last_try = stuck.last_try or stuck.failures + TRIES_AFTER_PASSING

    async def _send(self, key: str) -> bool:
        """Whether the receiver took it. Raises NotTaken if it is to be tried again."""
        entry, taken = self._entries[key], False
        if message := self._worded(entry):
            try:
                await self.post(message)
                taken = True
            except NotTaken as failure:
                entry.failures += 1
                given_up = failure.status and entry.failures >= (entry.last_try or float("inf"))
                if not (failure.status in REFUSALS or given_up):
                    raise
        del self._entries[key]
        if not entry.recorded:
            self._sent_unrecorded.add(key)
        elif message:
            self._record_progress()
        return taken

    def _worded(self, entry: _Entry) -> Message | None:
        """Words an entry. Each attempt does so anew, so that the message is true on arrival."""
        state, record = self._live.state, entry.record
        if (alarm := alarms.same_as(state, entry.alarm)) is None:
            alarm = copy_of(entry.alarm)
            alarm.state = Alarm.STATE_CLOSED
        if self._gone and (record.type != "AlarmConfirmed" or alarm.kind in alarms.FAULTS):
            return None
        return message_for(record, alarm, zone_of(state.site), self._writer.now())

    def _record_progress(self) -> None:
        waiting = (entry.record.position - 1 for entry in self._entries.values() if entry.recorded)
        done = WebhookDelivered(webhook=self.name, position=min(waiting, default=self.position))
        self._live.submit(lambda *_: [Fact(done)])

    def _report(self, trouble: str) -> None:
        """Always submits the webhook's fault, as the state may not show the last report yet."""
        self.trouble = trouble
        self._live.submit(
            lambda state, now: alarms.set_fault(
                state, "webhook_failing", trouble, now, subject=self.name
            )
        )
