"""Events as JSON Lines. `data` is protobuf's own JSON form, with the fields' names as declared."""

import io
import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from google.protobuf import json_format
from google.protobuf.message import DecodeError

from scheduler.domain.records import EVENT_TYPES, Record, goes_back
from scheduler.store.errors import Damaged
from taktsight_api.errors import BadInput

LONGEST_LINE = 64 << 20
KEYS = ("position", "type", "observed_at", "recorded_at", "actor", "data")
INCOMPLETE = '{"incomplete": "the export stopped early"}'
"""Ends an export that failed, so that what it did write is never taken for the whole history."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_encode = json.JSONEncoder(sort_keys=True, check_circular=False).encode
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def format_record(record: Record) -> str:
    """In ASCII, with the keys of `data` sorted, so that equal events give equal bytes."""
    try:
        data = json_format.MessageToDict(
            record.message(),
            always_print_fields_with_no_presence=True,
            preserving_proto_field_name=True,
        )
    except (KeyError, ValueError, DecodeError, json_format.Error) as error:
        raise Damaged(f"event {record.position} has no JSON form: {error}") from None
    return (
        f'{{"position": {record.position}, "type": "{record.type}", '
        f'"observed_at": "{_format_time(record.observed_us)}", '
        f'"recorded_at": "{_format_time(record.recorded_us)}", '
        f'"actor": {_encode(record.actor)}, "data": {_encode(data)}}}'
    )


def read_records(stream: io.BufferedReader, name: str) -> Iterator[Record]:
    """A whole history: from position 1, without a gap, in the order of recorded time."""
    encoding = json.detect_encoding(stream.peek(4)[:4])  # PowerShell's `>` writes UTF-16.
    text = io.TextIOWrapper(stream, encoding)
    previous, number = None, 0
    try:
        while line := text.readline(LONGEST_LINE):
            number += 1
            if len(line) == LONGEST_LINE:
                raise ValueError(f"it is longer than {LONGEST_LINE >> 20} MiB")
            if not line.isspace():
                record = _parse(line)
                _check_order(previous, record)
                yield (previous := record)
    except UnicodeError:
        raise BadInput(f"{name} is not text in UTF-8 or UTF-16") from None
    except (ValueError, json_format.ParseError) as fault:
        cause = str(fault).partition("\n")[0][:300].encode("unicode_escape").decode()
        raise BadInput(f"{name}, line {number}: {cause}") from None
    if previous is None:
        raise BadInput(f"{name} holds no events, which is what an export that failed leaves")


def _parse(line: str) -> Record:
    try:
        event = json.loads(line)
    except (ValueError, RecursionError):
        raise ValueError("it is not one whole JSON object") from None
    if not isinstance(event, dict):
        raise ValueError("it is not one whole JSON object")
    if "incomplete" in event:
        raise ValueError("the export that wrote this file stopped early")
    if unknown := event.keys() - KEYS:
        raise ValueError(f"an event has no key {min(unknown)!r}")
    name = _field(event, "type", str)
    if name not in EVENT_TYPES:
        raise ValueError(f"there is no type {name!r}; a newer Taktsight may have written it")
    actor = _field(event, "actor", str) if "actor" in event else "local"
    if _UNSTORABLE.search(actor):
        raise ValueError("actor holds a character that cannot be stored")
    message = json_format.ParseDict(_field(event, "data", dict), EVENT_TYPES[name]())
    return Record(
        _field(event, "position", int),
        name,
        _parse_time(event, "observed_at"),
        _parse_time(event, "recorded_at"),
        actor,
        message.SerializeToString(deterministic=True),
    )


def _field(event: dict[str, Any], key: str, kind: type) -> Any:
    if key not in event:
        raise ValueError(f"{key} is missing")
    if type(event[key]) is not kind:
        expected = {str: "text", int: "a whole number", dict: "an object"}[kind]
        raise ValueError(f"{key} must be {expected}")
    return event[key]


def _check_order(previous: Record | None, record: Record) -> None:
    expected = previous.position + 1 if previous else 1
    if record.position != expected:
        raise ValueError(
            f"position {expected} is due, not {record.position}; import takes a whole export"
        )
    if previous and goes_back(record, previous.recorded_us):
        raise ValueError("recorded_at is earlier than that of the event before")


def _format_time(microseconds: int) -> str:
    return (_EPOCH + microseconds * _MICROSECOND).isoformat(timespec="microseconds")


def _parse_time(event: dict[str, Any], key: str) -> int:
    text = _field(event, key, str)
    try:
        moment = datetime.fromisoformat(text)
        if moment.tzinfo:
            return (moment.astimezone(UTC) - _EPOCH) // _MICROSECOND
    except (ValueError, OverflowError):
        pass
    raise ValueError(f"{key} must be an ISO 8601 time with an offset, not {text!r}")
