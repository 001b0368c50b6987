"""A large batch of changes to jobs, recorded in parts so that alarms can pass between them.

It works like a database's redo log. All parts are stored first, and change nothing. Once the first
has been applied the others will be, if need be after a restart, so the batch is all or nothing.
"""

import zlib
from collections.abc import Iterable, Sequence

from google.protobuf.message import Message

from scheduler.domain.commands import job_changes
from scheduler.domain.facts import Fact, Facts
from scheduler.domain.records import EVENT_TYPES
from scheduler.domain.state import State
from taktsight_api.v1.events_pb2 import BatchProgressed, BatchStaged, RequestAnswered

PART_BYTES, PART_EVENTS = 100_000, 200
"""A part is applied and committed in about 10 ms."""


def stage(events: Iterable[Message]) -> list[BatchStaged]:
    contents, size = [BatchStaged.Content()], 0
    for event in events:
        data = event.SerializeToString()
        if size and (size + len(data) > PART_BYTES or len(contents[-1].types) == PART_EVENTS):
            contents.append(BatchStaged.Content())
            size = 0
        contents[-1].types.append(type(event).__name__)
        contents[-1].events.append(data)
        size += len(data)
    return [BatchStaged(content=zlib.compress(c.SerializeToString(), 1)) for c in contents]


def apply_part(state: State, parts: Sequence[BatchStaged], number: int, staged_after: int) -> Facts:
    content = BatchStaged.Content.FromString(zlib.decompress(parts[number].content))
    for name, data in zip(content.types, content.events, strict=True):
        event = EVENT_TYPES[name].FromString(data)
        if isinstance(event, RequestAnswered):
            event.position = state.position
        yield from job_changes.after_cameras(state, event)
    yield Fact(
        BatchProgressed(staged_after=staged_after, applied_parts=number + 1, parts=len(parts))
    )
