"""What a command gives back, and the domain's units of time.

A command is a function of the state, a request and `now`, in seconds since 1970. It checks
everything and then yields facts. Each fact is applied before the next is asked for, so a command
sees its own effects; for the same reason it must not refuse once it has yielded.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

from google.protobuf.duration_pb2 import Duration
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp


class Fact(NamedTuple):
    """An event that has no position yet."""

    message: Message
    observed: float | None = None
    """When it happened, if that is not now."""
    prepared: Callable[[Any, Any], None] | None = None
    """Takes the place of the fold's handler, where its slow part has been done ahead."""


Facts: TypeAlias = Iterator[Fact]


def stamp(seconds: float) -> Timestamp:
    return stamp_us(round(seconds * 1e6))


def stamp_us(microseconds: int) -> Timestamp:
    seconds, rest = divmod(microseconds, 1_000_000)
    return Timestamp(seconds=seconds, nanos=rest * 1000)


def optional_stamp(seconds: int | None) -> Timestamp | None:
    return None if seconds is None else Timestamp(seconds=seconds)


def span(seconds: float) -> Duration:
    return Duration(seconds=round(seconds))


def seconds_of(time: Timestamp | Duration) -> float:
    return time.seconds + time.nanos / 1e9


def optional_seconds(message: Message, field: str) -> int | None:
    seconds: int = getattr(message, field).seconds
    return seconds if message.HasField(field) else None
