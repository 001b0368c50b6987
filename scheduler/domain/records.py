"""The forms in which events, and what has left live state, are stored."""

from enum import StrEnum
from typing import NamedTuple

from google.protobuf.message import Message

from taktsight_api.v1 import events_pb2

EVENT_FIELDS: dict[str, str] = {
    field.message_type.name: field.name
    for field in events_pb2.Event.DESCRIPTOR.oneofs_by_name["data"].fields
    if field.message_type
}
"""Each type of event, by its stored name, and its field in an `Event`."""

EVENT_TYPES: dict[str, type[Message]] = {name: getattr(events_pb2, name) for name in EVENT_FIELDS}


class Record(NamedTuple):
    """An event in the log. Times are microseconds since 1970."""

    position: int
    type: str
    observed_us: int
    recorded_us: int
    actor: str
    data: bytes

    def message(self) -> Message:
        return EVENT_TYPES[self.type].FromString(self.data)


def goes_back(record: Record, previous_us: int) -> bool:
    """Whether it was recorded before the event that it follows, as only a clock's jump may be."""
    return record.recorded_us < previous_us and record.type != "ClockJumped"


class ArchiveKind(StrEnum):
    """What an archived entry is: a closed job, a closed alarm or a request's answer."""

    JOB = "job"
    ALARM = "alarm"
    REQUEST = "request"


class Archived(NamedTuple):
    """Something that has left live state. The log holds all that is needed to make it again."""

    kind: ArchiveKind
    key: str
    position: int
    """Of the event that archived it."""
    data: bytes
