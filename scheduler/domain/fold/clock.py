"""How a jump of the machine's clock changes the times in the state."""

from collections.abc import Iterator, Sequence
from itertools import chain

from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from scheduler.domain.records import Record
from scheduler.domain.state import State
from scheduler.domain.work.stops import stop_key
from taktsight_api.v1 import events_pb2 as events

_GIVEN = ("release_time", "due_time", "shelf", "pin", "operations")
"""People choose the times in these, so no clock is in them. Progress is read by itself."""

Place = tuple[str, str]
"""A subject, such as "alarms/3", and the path of a field in it."""


def clock_times(state: State) -> Iterator[tuple[Place, Message, str]]:
    """Each time of an alarm, job or station that came from the clock: place, message, field."""
    for name, alarm in state.alarms.items():
        yield from _times_in(alarm, name, "")
    for job in state.jobs.values():
        yield from _times_in(job, job.name, "")
    for (name, step), operation in state.operations.items():
        if operation.HasField("progress"):
            yield from _times_in(operation.progress, f"jobs/{name}", f"{step}.")
    for name, status in state.stations.items():
        yield from _times_in(status, f"stations/{name}", "")


def _times_in(message: Message, subject: str, path: str) -> Iterator[tuple[Place, Message, str]]:
    for field, value in message.ListFields():
        if field.name in _GIVEN or not field.message_type:
            continue
        if isinstance(value, Timestamp):
            yield (subject, path + field.name), message, field.name
        elif isinstance(value, Message):
            yield from _times_in(value, subject, f"{path}{field.name}.")
        elif isinstance(value, Sequence):
            for index, entry in enumerate(value):
                yield from _times_in(entry, subject, f"{path}{field.name}.{index}.")


def clock_jumped(state: State, event: events.ClockJumped, record: Record) -> None:
    state.reshaped_position = record.position
    if event.trusted_position == record.position - 1:
        return
    corrections = {(entry.subject, entry.field): entry for entry in event.corrections}
    for place, message, field in list(clock_times(state)):
        if correction := corrections.get(place):
            message.ClearField(field)
            if correction.HasField("time"):
                getattr(message, field).CopyFrom(correction.time)
    ends = ((state.jobs[name].end_record_time.seconds, name) for name in state.ended)
    state.ended = {name: end_s for end_s, name in sorted(ends)}
    now_s = record.recorded_us // 1_000_000
    recent = (entry.work for entry in chain.from_iterable(state.recent_work.values()))
    for last in chain(state.last_work.values(), recent):
        last.start_s, last.end_s = min(last.start_s, now_s), min(last.end_s, now_s)
    known = [*event.past_stops, *chain.from_iterable(state.past_stops.values())]
    state.past_stops = {}
    for stop in known:
        if stop.end_time.seconds <= now_s and stop not in state.past_stops.get(stop_key(stop), ()):
            state.past_stops.setdefault(stop_key(stop), []).append(stop)
    state.start_missed_s = min(state.start_missed_s, now_s)
    state.plan.clear()


STEPS = (clock_jumped,)
