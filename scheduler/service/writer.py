"""The single writer: it decides commands one by one, and commits those that waited together.

A command is answered once its events are durable. The database is only ever called on a thread,
so one that hangs stops neither cameras nor outputs. After a failed commit there is no state until
it has been loaded again.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import structlog
import tenacity

from scheduler.domain import snapshot
from scheduler.domain.apply_facts import record
from scheduler.domain.facts import Fact
from scheduler.domain.records import ArchiveKind, Record
from scheduler.domain.state import State
from scheduler.service import metrics
from scheduler.service.clock import Clock, wait_for
from scheduler.service.writing import recovery
from scheduler.service.writing.clock_watch import ClockWatch, Jump
from scheduler.service.writing.recovery import SYSTEM
from scheduler.service.writing.tail import Tail
from scheduler.store.replay import advance, load_state, nearest_snapshot
from scheduler.store.writer import LogWriter
from taktsight_api.errors import Failure, Unavailable
from taktsight_api.v1.events_pb2 import RequestAnswered

T = TypeVar("T")

WAITING_COMMANDS = 10_000
SNAPSHOT_EVENTS, SNAPSHOT_BYTES = 50_000, 4 << 20
"""A restart folds no more than either."""
QUICK_OPERATIONS = 5_000
"""A state with no more operations is copied on the event loop in a few milliseconds."""
REST_S = 2
"""Between tries while commits keep failing, as on a full disk. Each try costs a reload of the
state, so without a rest the plan could hardly ever be read."""
BLOCK_S = 0.02
"""How long the event loop stands still for the database. Most commits end sooner, and standing
still for them is quicker than being woken."""
HUNG_S = 2
"""A commit that takes longer is reported as trouble."""

Command = Callable[[State, float], Iterable[Fact]]
"""Given the state and `now`. If it is a generator, what it returns is the caller's answer."""

log = structlog.get_logger()


class Receipt(NamedTuple):
    """Makes a command happen once. A repeat is answered with the stored `RequestAnswered`."""

    request_id: str
    event: Callable[[Any, int], RequestAnswered]
    """Given the command's answer and the position that it has reached."""


@dataclass(slots=True)
class _Waiting:
    """A command in the queue, and the future that takes its answer."""

    command: Command
    actor: str
    receipt: Receipt | None
    future: asyncio.Future[Any]


class Writer:
    """Holds the live state, and is the only one to change it and the log."""

    def __init__(self, events: LogWriter, clock: Clock) -> None:
        self.log, self.clock, self.tail = events, clock, Tail()
        self.on_commit: list[Callable[[list[Record]], None]] = []
        self.on_reload: list[Callable[[], None]] = []
        """The state was loaded again, or the clock has jumped: start afresh from the state."""
        self.latest = state = nearest_snapshot(events, head := events.head())
        """Always there, but ahead of the log during a commit, or after one has failed."""
        # A snapshot that was passed over does not count, so another soon takes its place.
        self._snapshot_position, self._bytes_since_snapshot = state.position, 0
        advance(state, events, head)
        recovery.finish_batch(events, state, clock.now())
        events.expect(state.position, state.recorded_us)
        self.position, self.recorded_us = state.position, state.recorded_us
        """Of the last event that is durable. The position never falls."""
        self.tail.extend(list(events.read(max(state.position - 1, 0))))

        self.reading_history = asyncio.Lock()
        """For each reading of a past state, since that holds a whole state in memory."""
        self._watch = ClockWatch(clock)
        self._thread = ThreadPoolExecutor(1, "log")
        self._waiting: list[_Waiting] = []
        self._held: list[_Waiting] | None = None
        self._draining: asyncio.Task[None] | None = None
        self._turn, self._batch = asyncio.Lock(), asyncio.Lock()
        self._failed, self._slow_since = asyncio.Event(), 0.0
        self._failure, self._failures_in_a_row, self._resting_until = "", 0, 0.0

    @property
    def state(self) -> State:
        """Changed in place by the next commit: copy what you keep over an await."""
        if not self.is_sound:
            raise Unavailable(self.trouble)
        return self.latest

    @property
    def is_sound(self) -> bool:
        return not self._failed.is_set()

    @property
    def trouble(self) -> str:
        """Why the log takes no writes; empty while it does."""
        if self._slow_since and time.monotonic() - self._slow_since > HUNG_S:
            return f"the log cannot be written just now: {self.log.name} does not answer"
        return self._failure and f"the log cannot be written just now: {self._failure}"

    def now(self) -> float:
        """The present time. It runs backwards only once a `ClockJumped` has been recorded."""
        return max(self.clock.now(), self.recorded_us / 1e6)

    def execute(
        self,
        command: Command,
        actor: str = SYSTEM,
        receipt: Receipt | None = None,
        urgent: bool = False,
    ) -> asyncio.Future[Any]:
        """Gives the command's answer once its events are durable.

        An `urgent` command passes a large batch. It may record what a camera has seen, but must
        not otherwise change jobs, the site or the plan.
        """
        queue = self._waiting if urgent or self._held is None else self._held
        if len(queue) >= WAITING_COMMANDS:
            raise Unavailable("too many writes are waiting")
        future = asyncio.get_running_loop().create_future()
        queue.append(_Waiting(command, actor, receipt, future))
        self._draining = self._draining or asyncio.create_task(self._drain())
        return future

    @asynccontextmanager
    async def batch(self) -> AsyncIterator[None]:
        """Holds back all commands but the urgent ones, for work that takes many commits."""
        async with self._batch:
            held: list[_Waiting] = []
            self._held = held
            try:
                await self.execute(_nothing, urgent=True)  # Those that were waiting come first.
                yield
            finally:
                self._held = None
                self._waiting += held
                self._draining = self._draining or asyncio.create_task(self._drain())

    async def settled(self) -> None:
        """Returns when the state is durable and holds no part of a batch, until the next await."""
        if self._batch.locked() or self._turn.locked():
            async with self._batch, self._turn:
                pass

    async def load_again(self, cause: Exception) -> None:
        """Gives up the state, which `run` then loads again."""
        async with self._turn:
            self._fail(cause)

    async def archived(self, kind: ArchiveKind, keys: list[str]) -> dict[str, bytes]:
        return await self._call(self.log.archived, kind, keys) if keys else {}

    async def run(self) -> None:
        """Checks the lock and the clock, recovers from failures and takes snapshots.

        Raises a failure that waiting cannot mend, such as a lost lock.
        """
        while True:
            await (self._tend() if self.is_sound else self._recover())
            await wait_for(self._failed, 1)

    async def take_snapshot(self) -> None:
        await self.settled()
        position = self.state.position
        if position > self._snapshot_position or (self._failure and position):
            data = await self.dump(position)
            self._snapshot_position, self._bytes_since_snapshot = position, 0
            await asyncio.to_thread(self.log.save_snapshot, position, snapshot.VERSION, data)
        if self.is_sound:
            self._failure = ""

    async def dump(self, position: int) -> bytes:
        """Serialises the state at a position; a large one on a thread, so that no alarm waits."""
        if position == self.state.position and len(self.state.operations) <= QUICK_OPERATIONS:
            return snapshot.dump(self.state)
        return await asyncio.to_thread(lambda: snapshot.dump(load_state(self.log, position)))

    async def _drain(self) -> None:
        try:
            while self._waiting:
                async with self._turn:
                    group, self._waiting = self._waiting, []
                    await self._commit(group)
                if self._waiting:
                    await asyncio.sleep(0)
        finally:
            self._draining = None

    async def _commit(self, group: list[_Waiting]) -> None:
        began = time.perf_counter()
        records: list[Record] = []
        try:
            state = self.state
            if began < self._resting_until:
                raise Unavailable(self.trouble)
            ids = [waiting.receipt.request_id for waiting in group if waiting.receipt]
            answered = await self.archived(ArchiveKind.REQUEST, ids)
            if jump := self._watch.jump(self.recorded_us / 1e6):
                await self._follow_clock(state, jump)
            now = self.now()
            answers = [_decide(state, waiting, now, answered, records) for waiting in group]
            await self._append(records)
        except Exception as error:
            failure = self._fail(error) if records or not isinstance(error, Unavailable) else error
            answers, records = [failure] * len(group), []
        for waiting, answer in zip(group, answers, strict=True):
            if not waiting.future.done():
                refused = isinstance(answer, Exception)
                (waiting.future.set_exception if refused else waiting.future.set_result)(answer)
        if records:
            metrics.COMMITS.observe(time.perf_counter() - began)
            self._announce(records)

    async def _append(self, records: list[Record]) -> None:
        if records:
            state = self.latest
            await self._call(self.log.append, records, state.archived)
            state.archived.clear()
            self._failure, self._failures_in_a_row = "", 0
            self.position, self.recorded_us = state.position, state.recorded_us
            self._bytes_since_snapshot += sum(len(entry.data) for entry in records)
            self.tail.extend(records)

    def _announce(self, records: list[Record] | None) -> None:
        """Tells the listeners of a commit, or without records of a reload, even if one fails."""
        listeners: list[Any] = self.on_commit if records else self.on_reload
        for listener in listeners:
            try:
                listener(records) if records else listener()
            except Exception as error:
                log.error("a listener to the log has failed", exc_info=error)

    async def _call(self, function: Callable[..., T], *arguments: Any) -> T:
        call = self._thread.submit(function, *arguments)
        try:
            return call.result(BLOCK_S)
        except TimeoutError:
            self._slow_since = time.monotonic()
            try:
                return await asyncio.wrap_future(call)
            finally:
                self._slow_since = 0.0

    async def _follow_clock(self, state: State, jump: Jump) -> None:
        if facts := await self._call(self._watch.facts, self.log, state, jump):
            records: list[Record] = []
            try:
                record(state, facts, SYSTEM, jump.to_s, records, may_go_back=True)
                await self._append(records)
            except Exception as error:
                raise self._fail(error) from None
            log.warning("the clock has jumped", seconds=round(jump.to_s - jump.from_s))
            self._announce(None)
        self._watch.follow(jump)

    def _fail(self, error: Exception) -> Failure:
        if not isinstance(error, Failure):
            log.error("a command failed half way", exc_info=error)
            error = Unavailable("a command failed half way, and its group was undone")
        else:
            self._failures_in_a_row += self.is_sound
        log.warning("the log cannot be written", cause=str(error))
        metrics.FAILED_COMMITS.inc()
        self._failure = str(error)
        self._failed.set()
        return error

    async def _tend(self) -> None:
        try:
            if self._watch.jump(self.recorded_us / 1e6):
                await self.execute(_nothing, urgent=True)
            behind = self.position - self._snapshot_position
            is_due = behind >= SNAPSHOT_EVENTS or self._bytes_since_snapshot >= SNAPSHOT_BYTES
            # If no command comes, only a write of its own shows that a full disk has room again.
            if is_due or (self._failure and time.perf_counter() > self._resting_until + REST_S):
                await self.take_snapshot()
        except Failure as failure:
            log.warning("the log's upkeep has to wait", cause=str(failure))
        try:
            await asyncio.to_thread(self.log.check_lock)
        except Failure as failure:
            await self.load_again(failure)

    @tenacity.retry(
        retry=tenacity.retry_if_exception_type(Unavailable), wait=tenacity.wait_fixed(0.5)
    )
    async def _recover(self) -> None:
        written = recovery.Written(self.position, self.recorded_us, self.tail, self.latest)
        state = await asyncio.to_thread(recovery.reload, self.log, written, self.now())
        if state.position != self.position:
            self.tail.clear()
        self.latest, self.position, self.recorded_us = state, state.position, state.recorded_us
        self._failed.clear()
        if self._failures_in_a_row > 1:
            self._resting_until = time.perf_counter() + REST_S
        else:
            self._failure = ""
        log.info("the state is loaded again", position=state.position)
        self._announce(None)


def _nothing(state: State, now: float) -> list[Fact]:
    return []


def _decide(
    state: State, waiting: _Waiting, now: float, answered: dict[str, bytes], records: list[Record]
) -> Any:
    """The command's answer or its refusal. Raises if it failed with the state half changed."""
    receipt, position = waiting.receipt, state.position
    if receipt and receipt.request_id in answered:
        return RequestAnswered.FromString(answered[receipt.request_id])
    try:
        answer = record(state, waiting.command(state, now), waiting.actor, now, records)
    except Exception as refusal:
        if state.position != position or (records and records[-1].position != position):
            raise
        return refusal
    if receipt:
        record(state, [Fact(receipt.event(answer, state.position))], waiting.actor, now, records)
        answered[receipt.request_id] = records[-1].data
    return answer
