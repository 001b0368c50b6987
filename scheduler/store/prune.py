"""Erasing worker observations from a log that is not being served."""

from collections.abc import Callable

from scheduler.domain.records import Record
from scheduler.store.writer import LogWriter
from taktsight_api.v1 import events_pb2

CHUNK = 20_000


def prune(
    writer: LogWriter, before_us: int, now_us: int, on_position: Callable[[int], object]
) -> int:
    """Returns how many were erased. The event comes first, so no erasure goes unrecorded; after
    an interruption, pruning again does the rest.
    """
    head = writer.head()
    if last := writer.record_at(head):
        now_us = max(now_us, last.recorded_us)
    before_us = min(before_us, now_us + 1)
    pruned = events_pb2.ObservationsPruned(count=writer.count_observations(before_us))
    pruned.before_time.FromMicroseconds(before_us)
    data = pruned.SerializeToString()
    writer.append([Record(head + 1, "ObservationsPruned", now_us, now_us, "local", data)])
    for position in writer.erase_observations(before_us, CHUNK):
        on_position(min(position, head))
    writer.compact()
    return pruned.count
