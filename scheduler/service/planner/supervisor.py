"""Supervises the planner's process: feeds it the changes, and takes its drafts to the writer.

Planning runs apart because one busy Python thread would slow every commit a hundredfold. If the
process dies, ingest and alarms go on, and another starts from a snapshot.
"""

import asyncio
import pickle
import socket
import sys
import time
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any

import structlog

from scheduler.domain import alarms, fold
from scheduler.domain.facts import Fact, Facts
from scheduler.domain.fold.plant import unpack_revision
from scheduler.domain.plans.revisions import is_current
from scheduler.domain.records import Record
from scheduler.domain.state import State
from scheduler.service import metrics
from scheduler.service.clock import wait_for
from scheduler.service.planner.messages import (
    Answer,
    Changes,
    Draft,
    Failed,
    Question,
    Refused,
    Settled,
    Start,
)
from scheduler.service.writer import QUICK_OPERATIONS, Writer
from taktsight_api.errors import BadInput, Failure, Unavailable
from taktsight_api.v1.events_pb2 import ScheduleRevised

HUNG_S = 600
"""A process with work to do that says nothing for so long is replaced. It may be compiling."""
STALE_S, STALE_AT_START_S = 30, 300
"""The plan is stale once it has made no headway against the log for so long. A new process may
have to compile first."""
CRASHES = 2
"""The plan is stale once so many processes in a row have ended without catching up."""
ALARMED_JOBS = 20
"""Of the jobs that are set aside, so many get an alarm each."""
BACKLOG_BYTES = 256 << 20
FORECAST_S = 5
STARVED_DRAFTS, STARVED_S = 2, 1.0
"""Once so many drafts in a row have come too late, over so long a time, writes to jobs wait for
the next. Less gives a busy MES fresher plans, and slower writes."""
GIVE_WAY_S = 10

_NOT_FED = fold.IGNORED | {
    "ObservationsReceived",
    "RequestAnswered",
    "SightChanged",
    "PiecesCounted",
}

log = structlog.get_logger()


class Replanner:
    """The service's side of the planner's process: it feeds, asks, watches and restarts it."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._pipe: asyncio.StreamWriter | None = None
        self._starting: asyncio.Task[None] | None = None
        self._after_start: list[Any] = []
        self._fed, self._settled = writer.position, -1
        self._progress = asyncio.Condition()
        self._headway_s = time.monotonic()
        """When the plan was last level with the log, or came nearer to it."""
        self._crashes, self._error, self._fatal = 0, "", ""
        self._questions: dict[int, asyncio.Future[Any]] = {}
        self._numbers = count()
        self._is_ready = False
        """The process has planned once, so that a question gets a quick answer."""
        self._late_drafts, self._first_late_s = 0, 0.0
        self._unhurried = asyncio.Event()
        self._unhurried.set()
        self._confirming = asyncio.Lock()
        writer.on_commit.append(self._committed)
        writer.on_reload.append(self._reloaded)

    @property
    def lag(self) -> int:
        return self._fed - max(self._settled, 0)

    def trouble(self) -> str:
        """Why the published plan is stale, as a sentence; "" while it follows the log."""
        if self._crashes >= CRASHES:
            return (
                f"The plan is not being updated, because the planner keeps failing: {self._error}"
            )
        patience_s = STALE_S if self._is_ready else STALE_AT_START_S
        if self._settled < self._fed and time.monotonic() - self._headway_s > patience_s:
            return f"The plan has not taken in the latest changes for over {patience_s} s"
        return ""

    async def catch_up(self, position: int) -> None:
        """Returns once the published plan has taken in the log up to `position`.

        Raises Unavailable while the planner keeps failing.
        """
        if position > self._writer.position:
            raise BadInput(f"the log ends at position {self._writer.position}", "min_position")
        needed = min(position, self._fed)
        async with self._progress:
            await self._progress.wait_for(
                lambda: self._settled >= needed or self._crashes >= CRASHES
            )
        if self._settled < needed:
            raise Unavailable(self.trouble())

    async def give_way(self) -> None:
        """Before a write that would void the draft in hand. Writes that come faster than a repair
        would otherwise keep any plan from being published.
        """
        if self._confirming.locked():
            with suppress(TimeoutError):
                async with asyncio.timeout(GIVE_WAY_S), self._confirming:
                    pass
        if not self._unhurried.is_set() and not await wait_for(self._unhurried, GIVE_WAY_S):
            self._let_writes_go()

    def holding_writes(self) -> asyncio.Lock:
        """While it is held, writes to jobs give way to the confirmation of a preview."""
        return self._confirming

    async def ask(self, kind: Any, subject: object) -> Any:
        if self._pipe is None:
            raise Unavailable("the planner is restarting")
        number = next(self._numbers)
        answer = self._questions[number] = asyncio.get_running_loop().create_future()
        self._send(Question(number, kind, subject, int(self._writer.now())))
        try:
            return await answer
        finally:
            del self._questions[number]

    async def ask_quickly(self, kind: Any, subjects: list[Any]) -> dict[Any, Any]:
        """For a forecast that only adds to an answer: nothing, if the planner is away or busy."""
        if subjects and self._is_ready:
            with suppress(Unavailable, TimeoutError):
                async with asyncio.timeout(FORECAST_S):
                    return dict(await self.ask(kind, subjects))
        return {}

    async def run(self) -> None:
        pause_s = 0.1
        while True:
            began, self._fatal = time.monotonic(), ""
            try:
                status: object = await self._supervise()
            except OSError as error:  # No memory or no file handles for a process.
                self._hang_up()
                status = str(error)
            metrics.PLANNER_RESTARTS.inc()
            async with self._progress:
                self._crashes += 1
                self._error = self._fatal or f"its process ended with {status}"
                self._progress.notify_all()
            pause_s = 0.1 if time.monotonic() - began > 60 else min(2 * pause_s, 30)
            log.error("the planner's process has ended", status=status, restart_in_s=pause_s)
            await asyncio.sleep(pause_s)

    async def _supervise(self) -> int:
        ours, theirs = socket.socketpair()
        with theirs:
            reader, self._pipe = await asyncio.open_connection(sock=ours)
            self._reloaded()
            command = (sys.executable, "-P", "-m", "scheduler.service.planner.process")
            process = await asyncio.create_subprocess_exec(
                *command,
                str(theirs.fileno()),
                stdin=asyncio.subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is for the service, which then ends it.
            )
        try:
            with suppress(asyncio.IncompleteReadError, OSError):
                await self._listen(reader)
        finally:
            self._hang_up()
            with suppress(ProcessLookupError):
                process.kill()
            status = await process.wait()
        return status

    async def _listen(self, reader: asyncio.StreamReader) -> None:
        heard = time.monotonic()
        while self._settled >= self._fed or time.monotonic() - heard < HUNG_S:
            if self._settled >= self._fed:
                heard = time.monotonic()
            try:
                async with asyncio.timeout(1):
                    header = await reader.readexactly(4)
            except TimeoutError:
                if self._is_ready:
                    self._send(Changes([], int(self._writer.now())))
                continue
            await self._handle(pickle.loads(await reader.readexactly(int.from_bytes(header))))
            heard = time.monotonic()

    async def _handle(self, message: Draft | Settled | Failed | Answer) -> None:
        self._is_ready = True
        match message:
            case Draft():
                await self._publish(ScheduleRevised.FromString(message.event))
            case Settled():
                await self._settle(message.position)
                await self._alarm_for(message.set_aside[:ALARMED_JOBS])
            case Failed():
                log.error(
                    "planning has failed", recovered=message.recovered, cause=message.traceback
                )
                if not message.recovered:
                    self._fatal = message.traceback.splitlines()[-1][:300]
            case Answer():
                question = self._questions.get(message.number)
                if question and not question.done():
                    refused = isinstance(message.value, Exception)
                    (question.set_exception if refused else question.set_result)(message.value)

    async def _publish(self, event: ScheduleRevised) -> None:
        revision = event.revision
        try:
            before = self._writer.state.revision
            fact = await self._fact_of(event)
            await self._writer.execute(lambda state, _: [fact] if is_current(state, event) else [])
            is_taken = self._writer.state.revision > before
        except Failure:
            self._let_writes_go()
            # Without a state, another draft is futile. Loading it again starts the process afresh.
            if self._writer.is_sound:
                self._send(Refused())
            return
        if is_taken:
            metrics.REVISIONS.labels(revision.clustering).inc()
            log.info("plan revised", revision=revision.number, summary=revision.summary)
            await self._settle(event.basis_position)
        else:
            self._send(Refused())
            self._note_late_draft()

    async def _fact_of(self, event: ScheduleRevised) -> Fact:
        """A revision of many moves is unpacked on a thread, so that no alarm waits for that."""
        state = self._writer.state
        if len(event.moves.jobs) <= QUICK_OPERATIONS or not is_current(state, event):
            return Fact(event)
        return Fact(event, prepared=await asyncio.to_thread(unpack_revision, state.view(), event))

    def _note_late_draft(self) -> None:
        if not self._late_drafts:
            self._first_late_s = time.monotonic()
        self._late_drafts += 1
        late_for_s = time.monotonic() - self._first_late_s
        if self._late_drafts >= STARVED_DRAFTS and late_for_s >= STARVED_S:
            self._unhurried.clear()

    def _let_writes_go(self) -> None:
        self._late_drafts = 0
        self._unhurried.set()

    async def _settle(self, position: int) -> None:
        self._let_writes_go()
        async with self._progress:
            self._settled, self._crashes = max(self._settled, min(position, self._fed)), 0
            self._headway_s = time.monotonic()
            self._progress.notify_all()

    async def _alarm_for(self, set_aside: list[str]) -> None:
        with suppress(Failure):  # The log is away. The next `Settled` makes up for it.
            if set_aside or alarms.faults.lasting(self._writer.state, "job_set_aside"):
                await self._writer.execute(partial(_set_aside_faults, set_aside))

    def _feed_up_to(self, position: int) -> None:
        if self._settled >= self._fed:
            self._headway_s = time.monotonic()
        self._fed = position

    def _committed(self, records: list[Record]) -> None:
        if fed := [record for record in records if record.type not in _NOT_FED]:
            self._feed_up_to(fed[-1].position)
            self._send(Changes(fed, int(self._writer.now())))

    def _reloaded(self) -> None:
        if self._pipe and self._writer.is_sound:
            self._feed_up_to(self._writer.position)
            self._settled = min(self._settled, self._fed - 1)
            self._stop_starting()
            self._starting = asyncio.create_task(self._start(self._pipe, self._writer.position))

    async def _start(self, pipe: asyncio.StreamWriter, position: int) -> None:
        """Sends the state, which takes a while if it is large, and then what has come since."""
        try:
            state = await self._writer.dump(position)
        except Failure:
            pipe.transport.abort()
            return
        self._starting = None
        start = Start(state, int(self._writer.now()), after_crash=self._crashes > 0)
        for message in (start, *self._after_start):
            self._send(message)
        self._after_start.clear()

    def _stop_starting(self) -> None:
        if self._starting:
            self._starting.cancel()
        self._starting = None
        self._after_start = [m for m in self._after_start if isinstance(m, Question)]

    def _send(self, message: Start | Changes | Refused | Question) -> None:
        """Framed as `multiprocessing.connection` reads it."""
        if self._pipe is None or self._pipe.is_closing():
            return
        if self._starting:
            self._after_start.append(message)
            return
        if self._pipe.transport.get_write_buffer_size() > BACKLOG_BYTES:
            self._pipe.transport.abort()
            return
        data = pickle.dumps(message)
        self._pipe.write(len(data).to_bytes(4) + data)

    def _hang_up(self) -> None:
        if self._pipe:
            self._pipe.transport.abort()
        self._pipe, self._is_ready = None, False
        self._stop_starting()
        self._let_writes_go()
        for question in self._questions.values():
            if not question.done():
                question.set_exception(Unavailable("the planner is restarting"))


def _set_aside_faults(jobs: list[str], state: State, now: float) -> Facts:
    alarmed = (alarm.subject for alarm in alarms.faults.lasting(state, "job_set_aside"))
    for job in sorted({*jobs, *alarmed}):
        text = f"Job {job} is set aside, because the planner fails on it" if job in jobs else ""
        yield from alarms.set_fault(state, "job_set_aside", text, now, subject=job)
