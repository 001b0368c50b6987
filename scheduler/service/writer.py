"""The single writer: it decides commands one by one, and commits those that waited together.

Deciding, applying and committing happen in one turn of the event loop, so no reader ever sees
state that is not durable. After a failed commit there is no state until it is loaded again.
"""

import asyncio
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import structlog
from google.protobuf.message import Message

from scheduler.domain import snapshot
from scheduler.domain.apply_facts import record
from scheduler.domain.facts import Fact
from scheduler.domain.records import ArchiveKind, Record
from scheduler.domain.state import State
from scheduler.service import metrics
from scheduler.service.clock import Clock, wait_for
from scheduler.store.replay import advance, load_state, nearest_snapshot
from scheduler.store.writer import LogWriter
from taktsight_api.errors import BadInput, Failure, Unavailable
from taktsight_api.v1.events_pb2 import RequestAnswered

SYSTEM = "system"
"""The actor of what the scheduler does by itself."""

WAITING_COMMANDS = 10_000
SNAPSHOT_EVENTS, SNAPSHOT_BYTES = 50_000, 4 << 20
"""A restart folds no more than either."""
REST_S = 2
"""Between tries while commits keep failing, as on a full disk. Each try costs a reload of the
state, so without a rest the plan could hardly ever be read."""

Command = Callable[[State, float], Iterable[Fact]]
"""Given the state and `now`. If it is a generator, what it returns is the caller's answer."""

log = structlog.get_logger()


class Receipt(NamedTuple):
    """Makes a command happen once, however often it is asked for."""

    request_id: str
    digest: bytes
    response_type: type[Message]


@dataclass(slots=True)
class _Waiting:
    command: Command
    actor: str
    receipt: Receipt | None
    future: asyncio.Future[Any]


class Writer:
    def __init__(self, events: LogWriter, clock: Clock) -> None:
        self.log = events
        self.on_commit: list[Callable[[list[Record]], None]] = []
        self.on_reload: list[Callable[[], None]] = []
        """The state was loaded again, and may hold events that no listener has heard of."""
        self._clock = clock
        state = nearest_snapshot(events, head := events.head())
        # A snapshot that was passed over does not count, so another soon takes its place.
        self._snapshot_position, self._bytes_since_snapshot = state.position, 0
        advance(state, events, head)
        self._state: State | None = state
        self._failure: Failure | None = None
        self._failed = asyncio.Event()
        self._waiting: list[_Waiting] = []
        self._failures_in_a_row, self._resting_until = 0, 0.0
        self.position, self._recorded_us = state.position, state.recorded_us

    @property
    def state(self) -> State:
        """Committed, and changed in place by the next commit: copy what you keep over an await."""
        if self._state is None:
            raise Unavailable(f"the log cannot be written just now: {self._failure}")
        return self._state

    @property
    def is_sound(self) -> bool:
        return self._state is not None

    def now(self) -> float:
        return max(self._clock.now(), self._recorded_us / 1e6)

    def execute(
        self, command: Command, actor: str = SYSTEM, receipt: Receipt | None = None
    ) -> asyncio.Future[Any]:
        """Gives the command's answer once its events are durable."""
        if len(self._waiting) >= WAITING_COMMANDS:
            raise Unavailable("too many writes are waiting")
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._flush)
        self._waiting.append(waiting := _Waiting(command, actor, receipt, loop.create_future()))
        return waiting.future

    async def run(self) -> None:
        """Keeps the lock checked, recovers from failures and takes snapshots, until cancelled.

        Raises a failure that waiting cannot mend, such as a lost lock.
        """
        while True:
            if await wait_for(self._failed, 1):
                await self._recover()
            else:
                await self._tend()

    async def take_snapshot(self) -> None:
        state = self.state
        if state.position > self._snapshot_position:
            position, data = state.position, snapshot.dump(state)
            self._snapshot_position, self._bytes_since_snapshot = position, 0
            await asyncio.to_thread(self.log.save_snapshot, position, snapshot.VERSION, data)

    def _flush(self) -> None:
        group, self._waiting = self._waiting, []
        began = time.perf_counter()
        records: list[Record] = []
        try:
            state = self.state
            if began < self._resting_until:
                raise Unavailable(f"the log cannot be written just now: {self._failure}")
            answered = self._receipts(group)
            answers = [self._decide(state, waiting, answered, records) for waiting in group]
            self.log.append(records, state.archived)
        except Exception as error:
            failure = self._fail(error) if records or not isinstance(error, Unavailable) else error
            answers = [failure] * len(group)
            records = []
        for waiting, answer in zip(group, answers, strict=True):
            if not waiting.future.done():
                settle = (
                    waiting.future.set_exception
                    if isinstance(answer, Exception)
                    else waiting.future.set_result
                )
                settle(answer)
        if records:
            state.archived.clear()
            self._failures_in_a_row = 0
            self.position, self._recorded_us = state.position, state.recorded_us
            self._bytes_since_snapshot += sum(len(entry.data) for entry in records)
            metrics.COMMITS.observe(time.perf_counter() - began)
            for listener in self.on_commit:
                listener(records)

    def _receipts(self, group: list[_Waiting]) -> dict[str, bytes]:
        wanted = [waiting.receipt.request_id for waiting in group if waiting.receipt]
        return self.log.archived(ArchiveKind.REQUEST, wanted) if wanted else {}

    def _decide(
        self, state: State, waiting: _Waiting, answered: dict[str, bytes], records: list[Record]
    ) -> Any:
        """The command's answer or its refusal. Raises if it failed with the state half changed."""
        receipt, position, now = waiting.receipt, state.position, self.now()
        try:
            if receipt and receipt.request_id in answered:
                return _first_answer(receipt, answered[receipt.request_id])
            answer = record(state, waiting.command(state, now), waiting.actor, now, records)
        except Exception as refusal:
            if state.position != position or (records and records[-1].position != position):
                raise
            return refusal
        if receipt:
            event = RequestAnswered(
                request_id=receipt.request_id,
                digest=receipt.digest,
                response=answer.SerializeToString(),
            )
            record(state, [Fact(event)], waiting.actor, now, records)
            answered[receipt.request_id] = records[-1].data
        return answer

    def _fail(self, error: Exception) -> Failure:
        if not isinstance(error, Failure):
            log.error("a command failed half way", exc_info=error)
            error = Unavailable("a command failed half way, and its group was undone")
        else:
            self._failures_in_a_row += self.is_sound
        log.warning("the log cannot be written", cause=str(error))
        metrics.FAILED_COMMITS.inc()
        self._state, self._failure = None, error
        self._failed.set()
        return error

    async def _tend(self) -> None:
        try:
            await asyncio.to_thread(self.log.check_lock)
        except Failure as failure:
            self._fail(failure)
        behind = self.position - self._snapshot_position
        if self.is_sound and (
            behind >= SNAPSHOT_EVENTS or self._bytes_since_snapshot >= SNAPSHOT_BYTES
        ):
            try:
                await self.take_snapshot()
            except Failure as failure:
                log.warning("no snapshot was taken", cause=str(failure))

    async def _recover(self) -> None:
        try:
            await asyncio.to_thread(self.log.check_lock)
            state = await asyncio.to_thread(load_state, self.log)
        except Unavailable:
            await asyncio.sleep(0.5)
            return
        self._state, self.position, self._recorded_us = state, state.position, state.recorded_us
        self._failed.clear()
        if self._failures_in_a_row > 1:
            self._resting_until = time.perf_counter() + REST_S
        log.info("the state is loaded again", position=state.position)
        for listener in self.on_reload:
            listener()


def _first_answer(receipt: Receipt, stored: bytes) -> Message:
    first = RequestAnswered.FromString(stored)
    if first.digest != receipt.digest:
        raise BadInput(f"{receipt.request_id!r} was used for a different request", "request_id")
    return receipt.response_type.FromString(first.response)
