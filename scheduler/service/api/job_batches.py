"""Changes to jobs. A large batch is checked on a thread and recorded in parts, so that no alarm
waits for it.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any, Generic

from google.protobuf.message import Message

from scheduler.domain.commands import batches, job_changes
from scheduler.domain.commands.exports import ExportIntake
from scheduler.domain.commands.job_changes import Decision
from scheduler.domain.commands.parts import parts_named_in
from scheduler.domain.facts import Fact, Facts
from scheduler.domain.records import ArchiveKind
from scheduler.domain.state import State
from scheduler.service.api import calls
from scheduler.service.api.calls import Answering, M
from scheduler.service.writer import Writer
from taktsight_api.errors import Failure, Unavailable
from taktsight_api.v1.events_pb2 import BatchStaged, RequestAnswered
from taktsight_api.v1.job_service_pb2 import BatchChangeJobsResponse, Export, JobChange

QUICK_CHANGES, QUICK_BYTES = 100, 30_000
"""No more than either is checked in some 10 ms."""
PARTS_AT_ONCE = 16
"""Staged in one commit."""


class JobChanges(Generic[M]):
    """One request's changes to jobs, all of which are made or none.

    `answer` is given the state afterwards, the decisions, and the named jobs that are archived.
    """

    def __init__(
        self,
        writer: Writer,
        request: Any,
        actor: str,
        changes: Sequence[JobChange],
        response_type: type[M],
        answer: Callable[[State, list[Decision], dict[str, bytes]], M],
        export: Export | None = None,
    ) -> None:
        self._writer, self._request, self._actor, self._changes = writer, request, actor, changes
        self._response_type, self._answer = response_type, answer
        self._closed: dict[str, bytes] = {}
        self._export = export
        self.remarks = BatchChangeJobsResponse()
        """What the latest check has to say of an export."""

    async def preview(self) -> M:
        await self._writer.settled()
        state = self._writer.state.view()
        decisions = await self._decide(state)
        await _free(decisions)
        return self._answer(state, decisions, self._closed)

    async def make(self) -> M:
        changes = self._changes
        is_small = (
            len(changes) <= QUICK_CHANGES and sum(c.ByteSize() for c in changes) <= QUICK_BYTES
        )
        # An export is compared with all open work, and may close all of it.
        if is_small and not (self._export and len(self._writer.state.jobs) > QUICK_CHANGES):
            return await self._make_at_once()
        return await calls.uninterrupted(self._make_in_parts())

    async def _make_at_once(self) -> M:
        jobs = self._writer.state.jobs
        named = {name: jobs.get(name) for name in self._named()}
        if unknown := [name for name, job in named.items() if job is None]:
            self._closed = await self._writer.archived(ArchiveKind.JOB, unknown)

        def command(state: State, now: float) -> Answering[M]:
            for name, job in named.items():
                if job is not None and name not in state.jobs:  # Closed since it was looked up.
                    self._closed[name] = job.SerializeToString()
            decisions = self._decisions(state, now)
            yield from job_changes.facts_of(decisions)
            return self._answer(state, decisions, self._closed)

        return await calls.write(
            self._writer, self._request, self._actor, self._response_type, command
        )

    async def _make_in_parts(self) -> M:
        """Other writes go on during the check, which is repeated if one has overtaken it."""
        writer, request = self._writer, self._request
        receipt = await asyncio.to_thread(calls.receipt_for, request)
        await writer.settled()
        checked = writer.state.view()
        try:
            decisions = await self._decide(checked)
        except Failure:
            if not receipt:
                raise
            decisions = []  # It may be a retry.
        async with writer.batch():
            ids = [receipt.request_id] if receipt else []
            for data in (await writer.archived(ArchiveKind.REQUEST, ids)).values():
                first = RequestAnswered.FromString(data)
                return await calls.first_answer(writer, request, first, self._response_type)
            state = writer.state.view()
            if not decisions or await asyncio.to_thread(
                job_changes.is_overtaken, state, checked, self._changes, self._export
            ):
                await _free(decisions)
                decisions = await self._decide(state)
            del checked, state  # Or the jobs that are replaced would all be freed at once.
            if sum(decision.event is not None for decision in decisions) <= 1:
                command = partial(self._single, decisions)
                answer: M = await writer.execute(command, self._actor, receipt, urgent=True)
                return answer
            answer = self._answer(writer.state, decisions, {})
            answered = [receipt.event(answer, 0)] if receipt else []
            events = chain(_taken_from(decisions), answered)
            await self._record(await asyncio.to_thread(batches.stage, events))
            return self._answer(writer.state, decisions, self._closed)

    def _single(self, decisions: list[Decision], state: State, now: float) -> Answering[M]:
        for event in _taken_from(decisions):
            yield from job_changes.after_cameras(state, event)
        return self._answer(state, decisions, self._closed)

    async def _record(self, parts: list[BatchStaged]) -> None:
        writer, staged_after = self._writer, self._writer.position
        state = writer.state

        def unless_reloaded(facts: Callable[[], Facts], live: State, now: float) -> Facts:
            if live is not state:  # Loading has finished the batch, or else it had not begun.
                raise Unavailable("the log failed during the batch; send it again")
            return facts()

        async def commit(facts: Callable[[], Facts]) -> None:
            await writer.execute(partial(unless_reloaded, facts), self._actor, urgent=True)

        for first in range(0, len(parts), PARTS_AT_ONCE):
            await commit(partial(map, Fact, parts[first : first + PARTS_AT_ONCE]))
        try:
            for number in range(len(parts)):
                await commit(partial(batches.apply_part, state, parts, number, staged_after))
        except Exception as error:
            if writer.is_sound and writer.state is state:
                await writer.load_again(error)
            raise

    async def _decide(self, state: State) -> list[Decision]:
        def decide(now: float) -> list[Decision]:
            unknown = self._named() - state.jobs.keys()
            self._closed = self._writer.log.archived(ArchiveKind.JOB, unknown)
            return self._decisions(state, now)

        return await asyncio.to_thread(decide, self._writer.now())

    def _named(self) -> set[str]:
        return parts_named_in(self._changes).union(map(job_changes.job_id_in, self._changes))

    def _decisions(self, state: State, now: float) -> list[Decision]:
        intake = ExportIntake(state, self._export) if self._export else None
        decisions = job_changes.decide_batch(state, self._changes, self._closed, now, intake)
        if intake:
            self.remarks = intake.remarks
        return decisions


def _taken_from(decisions: list[Decision]) -> Iterator[Message]:
    """Their events, each freed once it has been used. Freeing all at once would hold up alarms."""
    for index, (outcome, event) in enumerate(decisions):
        if event is not None:
            decisions[index] = Decision(outcome)
            yield event


async def _free(decisions: list[Decision]) -> None:
    await asyncio.to_thread(deque, _taken_from(decisions), 0)
