"""The open alarms, kept going while the log cannot be written.

A command that the log does not take at once is held. It is decided on a copy of the alarms, which
boards, webhooks and the console show, and it is offered to the log until that has taken it.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import structlog

from scheduler.domain import alarms, fold
from scheduler.domain.apply_facts import record
from scheduler.domain.facts import Fact, Facts
from scheduler.domain.records import EVENT_TYPES, Record
from scheduler.domain.state import State
from scheduler.service.writer import Command, Receipt, Writer
from scheduler.service.writing.recovery import SYSTEM
from taktsight_api.errors import Failure, Unavailable
from taktsight_api.v1.alarm_pb2 import Alarm

PATIENCE_S = 0.1
"""How long an alarm waits for its commit before it sounds without it."""
RETRY_S = 0.5
OUTAGE_S = 5
"""A log that cannot be written for this long is a fault alarm."""
CROWDED_EVENTS, UNRECORDED_EVENTS = 10_000, 20_000
"""Of the events that may wait for the log. The room between the two is kept for people down."""

_FIELDS = ("alarms", "alarms_raised", "sight", "silent_cameras", "received", "position")
_SHOWN = {"SightChanged", "CameraRetired"}
_SHOWN |= {name for name in EVENT_TYPES if name.startswith("Alarm")}

log = structlog.get_logger()


@dataclass(eq=False)
class _Held:
    """A command that is not durable yet, and the latest attempt to record it."""

    command: Command
    actor: str
    receipt: Receipt | None
    now: float
    attempt: asyncio.Future[Any] | None = None


class LiveAlarms:
    """Runs the commands that concern alarms, and shows their effect even before it is durable."""

    def __init__(self, writer: Writer) -> None:
        self.on_change: list[Callable[[], None]] = []
        self.unrecorded: list[tuple[Record, Alarm]] = []
        """The held commands' events that name an alarm, each with that alarm."""
        self._writer = writer
        self._held: list[_Held] = []
        self._tasks: set[asyncio.Task[None]] = set()
        self.recorded = _alarms_of(writer.state)
        self.state = self.recorded
        """Holds the site, the cameras and the alarms, and nothing of the work."""
        writer.on_commit.append(self._committed)
        writer.on_reload.append(self._reloaded)

    @property
    def is_crowded(self) -> bool:
        return self.state.position - self.recorded.position > CROWDED_EVENTS

    def over(self, whole: State) -> State:
        """A whole state with these alarms and cameras in it, to be read at once."""
        return replace(whole, **{name: getattr(self.state, name) for name in _FIELDS})

    async def execute(self, command: Command, actor: str, receipt: Receipt | None = None) -> Any:
        """Gives the command's answer once it is durable, or else once the log is found away."""
        held = _Held(command, actor, receipt, self._writer.now())
        attempt, answer = await self._attempt(command, held)
        return answer() if self._is_stuck(attempt) else attempt.result()

    async def execute_in_part(self, command: Command, part: Command, actor: str) -> Any:
        """Only `part` is held. The caller gets the log's failure, and has to send all again."""
        attempt, _ = await self._attempt(command, _Held(part, actor, None, self._writer.now()))
        if not attempt.done():
            raise Unavailable(self._writer.trouble)
        return attempt.result()

    def submit(self, command: Command, actor: str = SYSTEM) -> None:
        """Executes a command whose answer nobody waits for."""

        async def execute() -> None:
            try:
                await self.execute(command, actor)
            except Failure as failure:
                log.warning("a command was not recorded", actor=actor, cause=str(failure))

        self._tasks.add(task := asyncio.create_task(execute()))
        task.add_done_callback(self._tasks.discard)

    def set_fault(self, kind: str, text: str, **of: str) -> None:
        def command(state: State, now: float) -> Facts:
            return alarms.set_fault(state, kind, text, now, **of)

        if next(command(self.state, self._writer.now()), None):
            self.submit(command)

    async def run(self) -> None:
        """Offers what is held to the log, and escalates alarms while the log cannot."""
        written_at = time.monotonic()
        while True:
            await asyncio.sleep(RETRY_S)
            self._offer_held()
            if not self._writer.trouble:
                written_at = time.monotonic()
                self.set_fault("log_unwritable", "")
            elif time.monotonic() - written_at > OUTAGE_S:
                self.set_fault("log_unwritable", "The log cannot be written; alarms still sound")
                if next(alarms.due_steps(self.state, self._writer.now()), None):
                    self.submit(alarms.due_steps)

    async def _attempt(
        self, command: Command, held: _Held
    ) -> tuple[asyncio.Future[Any], Callable[[], Any]]:
        """Returns the log's attempt, and what gives the answer in its stead if that is stuck."""
        self._offer_held()
        attempt = self._offer(command, held)
        try:
            await asyncio.wait([attempt], timeout=PATIENCE_S)
        finally:  # A camera that stops waiting has still seen what it saw.
            answer = self._hold(held) if self._is_stuck(attempt) else attempt.result
        while not (attempt.done() or self._writer.trouble):
            await asyncio.wait([attempt], timeout=PATIENCE_S)
        return attempt, answer

    def _is_stuck(self, attempt: asyncio.Future[Any]) -> bool:
        return not attempt.done() or (_was_turned_away(attempt) and bool(self._writer.trouble))

    def _hold(self, held: _Held) -> Callable[[], Any]:
        outcome: asyncio.Future[Any] = asyncio.Future()
        if self.state is self.recorded:
            self.state = _alarms_of(self.recorded)
        position = self.state.position
        try:
            if position - self.recorded.position > UNRECORDED_EVENTS:
                raise Unavailable("too many alarms wait for the log")
            outcome.set_result(self._decide(held))
        except Failure as refusal:
            outcome.set_exception(refusal)
            outcome.exception()
        if self.state.position > position:
            self._held.append(held)
            self._notify()
        elif not self._held:
            self.state = self.recorded
        return outcome.result

    def _decide(self, held: _Held) -> Any:
        state, before = self.state, dict(self.state.alarms)
        records: list[Record] = []
        answer = record(state, held.command(state, held.now), held.actor, held.now, records)
        for entry in records:
            name = getattr(entry.message(), "name", "")
            if alarm := state.alarms.get(name) or before.get(name):
                self.unrecorded.append((entry, alarm))
        return answer

    def _offer_held(self) -> None:
        for held in self._held:
            if held.attempt is None or _was_turned_away(held.attempt):
                self._offer(held.command, held)

    def _offer(self, command: Command, held: _Held) -> asyncio.Future[Any]:
        try:
            dated = partial(_as_of, held.now, command)
            held.attempt = self._writer.execute(dated, held.actor, held.receipt, urgent=True)
        except Unavailable as failure:
            held.attempt = asyncio.Future()
            held.attempt.set_exception(failure)
        held.attempt.add_done_callback(partial(self._settled, held))
        return held.attempt

    def _settled(self, held: _Held, attempt: asyncio.Future[Any]) -> None:
        if not _was_turned_away(attempt) and held in self._held:
            self._decide_again()

    def _committed(self, records: list[Record]) -> None:
        if any(entry.type == "SiteConfigured" for entry in records):  # Its fold needs the work.
            self.recorded = _alarms_of(self._writer.latest)
            self._decide_again()
            return
        shown = False
        for entry in records:
            wanted = entry.type in _SHOWN or entry.type == "ObservationsReceived"
            if wanted and entry.position > self.recorded.position:
                fold.apply(self.recorded, entry)
                shown |= entry.type in _SHOWN
        self.recorded.archived.clear()
        if shown:
            self._decide_again()

    def _reloaded(self) -> None:
        self.recorded = _alarms_of(self._writer.state)
        self._decide_again()
        self._offer_held()  # Before any other command, so that the alarms keep their numbers.

    def _decide_again(self) -> None:
        self._held = [
            held
            for held in self._held
            if not (held.attempt and held.attempt.done()) or _was_turned_away(held.attempt)
        ]
        self.state = _alarms_of(self.recorded) if self._held else self.recorded
        self.unrecorded = []
        for held in self._held:
            with suppress(Failure):
                self._decide(held)
        self._notify()

    def _notify(self) -> None:
        for listener in self.on_change:
            listener()


def _alarms_of(state: State) -> State:
    return State(site=state.site, **{name: deepcopy(getattr(state, name)) for name in _FIELDS})


def _was_turned_away(attempt: asyncio.Future[Any]) -> bool:
    return attempt.done() and (attempt.cancelled() or isinstance(attempt.exception(), Unavailable))


def _as_of(then: float, command: Command, state: State, now: float) -> Any:
    """Runs a command as of when it was given, so that its events are the same whenever it is."""
    then = min(then, now)
    facts = iter(command(state, then))
    while True:
        try:
            fact = next(facts)
        except StopIteration as end:
            return end.value
        yield fact if fact.observed is not None else Fact(fact.message, then)
