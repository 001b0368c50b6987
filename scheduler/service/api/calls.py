"""What all methods share: writing once for a `request_id`, watching and paging."""

import asyncio
import hashlib
import zlib
from collections.abc import (
    AsyncIterator,
    Callable,
    Collection,
    Coroutine,
    Generator,
    Iterable,
    Sequence,
)
from functools import partial
from typing import Any, TypeVar, cast

from google.protobuf.message import Message

from scheduler.domain import limits
from scheduler.domain.facts import Fact
from scheduler.domain.field_masks import copy_of
from scheduler.domain.records import ArchiveKind
from scheduler.domain.state import State
from scheduler.domain.work.jobs import id_of
from scheduler.service.feed import Batch, Feed
from scheduler.service.writer import Receipt, Writer
from scheduler.store.log import EventLog
from scheduler.store.replay import load_state
from taktsight_api.errors import BadInput
from taktsight_api.v1.events_pb2 import RequestAnswered
from taktsight_api.v1.job_service_pb2 import BatchChangeJobsRequest, BatchChangeJobsResponse
from taktsight_api.v1.work_pb2 import Job

M = TypeVar("M", bound=Message)
T = TypeVar("T")
Answering = Generator[Fact, None, M]
"""A command that returns its answer. That is a copy, as later commands change the state."""

PAGE_SIZE, MOST_PAGE_SIZE = 1_000, 5_000
PAGE_BYTES = 3 << 20
"""Clients refuse a message of over 4 MB unless they are told otherwise."""

_uninterrupted: set[asyncio.Task[Any]] = set()


async def write(
    writer: Writer,
    request: Any,
    actor: str,
    response_type: type[M],
    command: Callable[[State, float], Answering[M]],
    urgent: bool = False,
) -> M:
    """Runs a command, unless the request's id shows that it has been run before."""
    receipt = receipt_for(request)
    answer: M | RequestAnswered = await writer.execute(command, actor, receipt, urgent)
    if isinstance(answer, RequestAnswered):
        return await first_answer(writer, request, answer, response_type)
    return answer


async def write_after_long_check(
    writer: Writer,
    request: Any,
    actor: str,
    response_type: type[M],
    decide: Callable[[State, float], Iterable[Fact]],
    answer: Callable[[State], M],
) -> M:
    """Like `write`, for a decision that reads every job. It is made on a thread, while only
    urgent commands pass, and must not depend on its own facts.
    """
    async with writer.batch():
        state, now = writer.state.view(), writer.now()
        decided = asyncio.ensure_future(asyncio.to_thread(lambda: list(decide(state, now))))
        await asyncio.wait([decided])
        decided.exception()  # The command raises it, unless the request is a repeat.

        def command(live: State, _: float) -> Answering[M]:
            yield from decided.result()
            return answer(live)

        return await write(writer, request, actor, response_type, command, urgent=True)


def receipt_for(request: Any) -> Receipt | None:
    if not request.request_id:
        return None
    limits.refuse(limits.name_faults(request.request_id, "request_id"))
    return Receipt(request.request_id, partial(_answered, request.request_id, _digest(request)))


async def first_answer(
    writer: Writer, request: Any, first: RequestAnswered, response_type: type[M]
) -> M:
    """The answer that a request got when it was first made."""
    if first.digest != await asyncio.to_thread(_digest, request):
        raise BadInput(f"{request.request_id!r} was used for a different request", "request_id")
    answer = response_type.FromString(first.response)
    if first.HasField("position") and isinstance(answer, BatchChangeJobsResponse):
        answer.position = first.position
    elif first.HasField("position") and isinstance(answer, Job):
        job = copy_of(writer.state.jobs.get(name := id_of(answer), answer))
        job.note = answer.note
        if _checksum(job) != first.checksum:
            async with writer.reading_history:
                job = await asyncio.to_thread(_job_at, writer.log, name, first.position)
            job.note = answer.note
        return cast(M, job)
    return answer


def _digest(request: Message) -> bytes:
    """SHA-256 of the type's name and the request. A batch is serialised a change at a time, which
    gives the same bytes and lets other threads run.
    """
    digest = hashlib.sha256(request.DESCRIPTOR.name.encode())
    if isinstance(request, BatchChangeJobsRequest):
        for change in request.changes:
            alone = BatchChangeJobsRequest(changes=[change])
            digest.update(alone.SerializeToString(deterministic=True))
        rest: dict[str, Any] = {f.name: v for f, v in request.ListFields() if f.name != "changes"}
        request = BatchChangeJobsRequest(**rest)
    digest.update(request.SerializeToString(deterministic=True))
    return digest.digest()


def _answered(request_id: str, digest: bytes, answer: Message, position: int) -> RequestAnswered:
    """The event that stores a request's answer. Of a job it holds only name and checksum."""
    event = RequestAnswered(request_id=request_id, digest=digest, position=position)
    if isinstance(answer, Job):
        event.checksum, answer = _checksum(answer), Job(name=answer.name, note=answer.note)
    event.response = answer.SerializeToString()
    return event


def _checksum(job: Job) -> int:
    return zlib.crc32(job.SerializeToString(deterministic=True))


def _job_at(log: EventLog, name: str, position: int) -> Job:
    job = load_state(log, position).jobs.get(name)
    return job or Job.FromString(log.archived(ArchiveKind.JOB, [name])[name])


async def uninterrupted(work: Coroutine[Any, Any, T]) -> T:
    """Awaits work that goes on to its end even if the caller hangs up."""
    _uninterrupted.add(task := asyncio.create_task(work))
    task.add_done_callback(_uninterrupted.discard)
    return await asyncio.shield(task)


def watch(feed: Feed, request: Any, types: Collection[str] | None) -> AsyncIterator[Batch]:
    """Streams the log from the position at which a request resumes."""
    if not request.HasField("after_position"):
        return feed.watch(None, types, 0)
    limits.refuse(limits.time_faults(request, "after_record_time"))
    return feed.watch(request.after_position, types, request.after_record_time.ToMicroseconds())


def page_size(size: int, default: int = PAGE_SIZE, most: int = MOST_PAGE_SIZE) -> int:
    if size < 0:
        raise BadInput("it cannot be negative", "page_size")
    return min(size or default, most)


def numbers_in(page_token: str, count: int) -> list[int]:
    """A token of numbers with dots between them; zeros for the first page."""
    parts = page_token.split(".") if page_token else ["0"] * count
    if len(parts) != count or not all(part.isdecimal() and len(part) < 19 for part in parts):
        raise BadInput("it is not one that this method gave", "page_token")
    return list(map(int, parts))


def fitting(messages: Sequence[M]) -> Sequence[M]:
    """The leading messages that fit in one response, and at least one."""
    size = 0
    for count, message in enumerate(messages):
        size += message.ByteSize()
        if size > PAGE_BYTES and count:
            return messages[:count]
    return messages


def page_by_name(messages: dict[str, M], request: Any) -> tuple[Sequence[M], str]:
    """A page and its token, which is the last name: a change between pages then skips none."""
    names = sorted(name for name in messages if name > request.page_token)
    page = fitting([messages[name] for name in names[: page_size(request.page_size)]])
    return page, names[len(page) - 1] if len(page) < len(names) else ""
