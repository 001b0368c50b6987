"""`apply(state, record)`: the one function that turns events into state.

It reads no clock and no time zone data, and questions no event: what is in the log has happened.
Each type of event is in a module's `STEPS` or in `IGNORED`; any other is refused.
"""

from collections.abc import Callable
from typing import Any, get_type_hints

from google.protobuf.message import Message

from scheduler.domain.fold import alarms, cameras, clock, durations, plant, work
from scheduler.domain.records import Record
from scheduler.domain.state import State

IGNORED = frozenset(
    {
        "BatchProgressed",
        "BatchStaged",
        "EventLost",
        "LogRewound",
        "ObservationErased",
        "ObservationsPruned",
        "WorkAdvised",
        "WorkerObserved",
    }
)
"""The types that change nothing. Worker observations are among them, so they can be erased."""

HANDLERS: dict[str, list[Callable[[State, Any, Record], None]]] = {}
"""By type of event, in the order in which they run. `plant` reads an alarm before it is closed."""
for module in (plant, alarms, cameras, clock, work, durations):
    for step in module.STEPS:
        HANDLERS.setdefault(get_type_hints(step)["event"].__name__, []).append(step)


def apply(state: State, record: Record, message: Message | None = None) -> None:
    """`message` saves parsing the record's data again."""
    if steps := HANDLERS.get(record.type):
        event = message or record.message()
        for step in steps:
            step(state, event, record)
    elif record.type not in IGNORED:
        raise LookupError(f"the fold has no handler for event {record.position}, a {record.type}")
    state.position = record.position
    state.recorded_us = record.recorded_us
