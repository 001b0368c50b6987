"""Delivers alarms to each webhook at least once and in order, from a position kept in the log."""

import asyncio
import json
import os
import time
from contextlib import aclosing
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import httpx
import structlog

from scheduler.domain.facts import Fact
from scheduler.domain.plant.site import zone_of
from scheduler.domain.records import ArchiveKind, Record
from scheduler.outputs import webhook
from scheduler.service import metrics
from scheduler.service.api import archive
from scheduler.service.feed import Feed
from scheduler.service.writer import Writer
from taktsight_api.errors import BadInput, Failure, Unavailable
from taktsight_api.v1.alarm_pb2 import Alarm
from taktsight_api.v1.events_pb2 import WebhookDelivered
from taktsight_api.v1.site_pb2 import Site, Webhook

ATTEMPT_S = 10
FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.5, 60

log = structlog.get_logger()


class Receiver(NamedTuple):
    url: str
    key: bytes
    min_priority: int


def receivers_of(site: Site) -> dict[str, Receiver]:
    """Raises BadInput for a variable that this process lacks. No message holds its value."""
    return {name: _receiver(f"webhooks.{name}", hook) for name, hook in site.webhooks.items()}


def _receiver(path: str, hook: Webhook) -> Receiver:
    for variable in (hook.url_env, hook.secret_env):
        if not os.environ.get(variable):
            raise BadInput(f"{path}: the scheduler's environment has no {variable}")
    try:
        url, key = (
            os.environ[hook.url_env].strip(),
            webhook.signing_key(os.environ[hook.secret_env]),
        )
        if urlsplit(url).scheme in ("http", "https") and httpx.URL(url).host:
            return Receiver(url, key, hook.min_priority)
    except (ValueError, httpx.InvalidURL):
        pass
    raise BadInput(f"{path}: {hook.url_env} holds no http URL, or {hook.secret_env} no secret")


class Webhooks:
    def __init__(self, writer: Writer, feed: Feed) -> None:
        self._writer, self._feed = writer, feed
        self._receivers = receivers_of(writer.state.site)
        self._posted: dict[str, int] = {}
        """By webhook: the last position that it took, which the log may have failed to record."""

    async def run(self) -> None:
        """A task for each receiver, so that a dead one delays no other."""
        with self._feed.signal(["SiteConfigured"]) as changed:
            while True:
                async with asyncio.TaskGroup() as group:
                    tasks = [group.create_task(self._serve(*r)) for r in self._receivers.items()]
                    await self._until_receivers_change(changed)
                    for task in tasks:
                        task.cancel()

    async def _until_receivers_change(self, changed: asyncio.Event) -> None:
        before = self._receivers
        while self._receivers == before:
            await changed.wait()
            changed.clear()
            if self._writer.is_sound:
                self._receivers = receivers_of(self._writer.state.site)

    async def _serve(self, name: str, receiver: Receiver) -> None:
        pause_s = FIRST_PAUSE_S
        # Loading the system's certificates takes long enough to delay an alarm.
        async with await asyncio.to_thread(httpx.AsyncClient, timeout=ATTEMPT_S) as client:
            while True:
                try:
                    after = self._writer.state.delivered.get(name, self._writer.position)
                    after = max(after, self._posted.get(name, 0))
                    async with aclosing(self._feed.watch(after, webhook.ANNOUNCED)) as batches:
                        async for batch in batches:
                            for record in batch.records:
                                if await self._deliver(client, name, receiver, record):
                                    pause_s = FIRST_PAUSE_S
                except Unavailable:  # The log, not the receiver: alarms may wait once it is back.
                    await asyncio.sleep(FIRST_PAUSE_S)
                except (Failure, httpx.HTTPError, TimeoutError) as error:
                    # httpx's own messages hold the URL, which is often a secret.
                    cause = str(error) if isinstance(error, Failure) else type(error).__name__
                    log.warning("an alarm was not delivered", webhook=name, cause=cause)
                    metrics.FAILED_DELIVERIES.labels(name).inc()
                    await asyncio.sleep(pause_s)
                    pause_s = min(2 * pause_s, LONGEST_PAUSE_S)

    async def _deliver(
        self, client: httpx.AsyncClient, name: str, receiver: Receiver, record: Record
    ) -> bool:
        """The message is made anew for each attempt, so that it is true when it arrives."""
        writer = self._writer
        event: Any = record.message()
        alarm = writer.state.alarms.get(event.name) or await archive.find(
            writer.log, ArchiveKind.ALARM, event.name, Alarm
        )
        message = webhook.announcement(record, alarm, zone_of(writer.state.site), writer.now())
        if message is None or alarm.priority < receiver.min_priority:
            return False
        body = json.dumps(message).encode()
        headers = webhook.signed_headers(record, body, receiver.key, time.time())
        async with (
            asyncio.timeout(ATTEMPT_S),
            client.stream("POST", receiver.url, content=body, headers=headers) as response,
        ):
            if not response.is_success:
                raise Failure(f"the receiver answered {response.status_code}")
        self._posted[name] = record.position
        delivered = WebhookDelivered(webhook=name, position=record.position)
        await writer.execute(lambda *_: [Fact(delivered)])
        return True
