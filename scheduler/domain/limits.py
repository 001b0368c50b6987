"""How large, long and far a value may be, and the checks that hold it to that."""

import re
from collections.abc import Iterable, Iterator

from google.protobuf.duration_pb2 import Duration
from google.protobuf.message import Message

from scheduler.calendars import DAY_S, LATEST_S
from taktsight_api.errors import BadInput

NAME_LENGTH = 200
TEXT_LENGTH = 1_000
OPERATIONS_IN_JOB = 10_000
JOB_BYTES = 8_000_000
RESOURCES = 10_000
"""In a site, or to choose from for one operation."""
CAPACITY = 10_000
NEEDS = 100
"""That an operation holds at once."""
LOTS = 100
CAMERAS = 1_000
OPEN_OPERATIONS = 500_000
DURATION_S = 5 * 365 * DAY_S
QUANTITY = 10**12
AMOUNT = 1e9
"""A weight, gain or penalty."""
LEARNED = 20_000
"""Durations, by part, step and machine. The one that was timed longest ago is forgotten first."""
RUNS = 12
"""The latest finished operations that a learned duration rests on."""
MISSES = 200
"""The latest finished operations that the site's spreads rest on."""

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")

Faults = Iterator[BadInput]


def refuse(faults: Iterable[BadInput], prefix: str = "") -> None:
    """Raises the first fault, with its field under `prefix`."""
    for fault in faults:
        raise BadInput(str(fault), prefix + fault.field)


def name_faults(name: str, field: str) -> Faults:
    if not name.strip():
        yield BadInput(f"{field.rpartition('.')[2]} is empty", field)
    else:
        yield from text_faults(name, field, NAME_LENGTH)


def text_faults(text: str, field: str, length: int = TEXT_LENGTH) -> Faults:
    if len(text) > length:
        yield BadInput(f"{text[:30]!r}... is longer than {length} characters", field)
    elif _CONTROL.search(text):
        yield BadInput(f"{text!r} holds a line break or another control character", field)


def range_faults(value: float, field: str, most: float, least: float = 0) -> Faults:
    if not least <= value <= most:
        name = field.rpartition(".")[2]
        yield BadInput(f"{name} is {value:g}; it must be from {least:g} to {most:g}", field)


def time_faults(message: Message, name: str, prefix: str = "") -> Faults:
    time = getattr(message, name)
    if not (0 <= time.seconds <= LATEST_S and 0 <= time.nanos < 10**9):
        yield BadInput(f"{name} is not in the years 1970 to 2199", prefix + name)


def duration_faults(duration: Duration, field: str) -> Faults:
    name = field.rpartition(".")[2]
    if duration.seconds < 0 or duration.nanos < 0:
        yield BadInput(f"the {name} is negative", field)
    elif duration.nanos >= 10**9:
        yield BadInput(f"the {name} has a second or more in its nanos", field)
    elif duration.seconds > DURATION_S:
        yield BadInput(f"the {name} is longer than 5 years", field)


def id_in(name: str, collection: str, field: str = "name") -> str:
    """The id in a name such as "jobs/J-104"."""
    if not name.startswith(f"{collection}/"):
        raise BadInput(f'{name[:NAME_LENGTH]!r} must be "{collection}/" and an id', field)
    identifier = name[len(collection) + 1 :]
    refuse(name_faults(identifier, field))
    return identifier
