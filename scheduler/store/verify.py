"""Checking a log: each event by itself, the history they make, and what derives from it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from google.protobuf.message import DecodeError

from scheduler.domain import snapshot
from scheduler.domain.records import EVENT_TYPES, ArchiveKind, Record, goes_back
from scheduler.domain.state import State
from scheduler.store.errors import Damaged
from scheduler.store.log import EventLog
from scheduler.store.rebuild import Inconsistent, apply_untrusted
from scheduler.store.replay import read_snapshot
from scheduler.store.schema import EventRow, checksum


class LogFault(NamedTuple):
    """One thing that is wrong with a log, as a sentence."""

    text: str
    repairable: bool = False
    """It lies in a snapshot or the archive, which can be made again from the events."""


def event_faults(rows: Iterable[EventRow]) -> Iterator[LogFault]:
    """Gaps and checksums alone: the quick part of the check."""
    expected = 1
    for row in rows:
        yield from _storage_faults(row, expected)
        expected = row[0] + 1


def find_faults(log: EventLog, rows: Iterable[EventRow]) -> Iterator[LogFault]:
    """`rows` are the log's own from its start. A writer may append meanwhile."""
    snapshots = set(log.snapshot_positions(snapshot.VERSION))
    state, sound = State(), True
    archived: dict[tuple[ArchiveKind, str], tuple[int, int]] = {}
    position, recorded_us = 0, None
    for row in rows:
        record = Record(*row[:6])
        faults = _storage_faults(row, position + 1)
        if not faults:
            faults = _content_faults(record, recorded_us)
            recorded_us = record.recorded_us
        position = record.position
        if sound and not faults:
            try:
                apply_untrusted(state, record)
            except Inconsistent as fault:
                faults = [LogFault(str(fault))]
        if faults:
            yield from faults
            sound = False  # From here on there is no true state to compare anything with.
        if sound and state.archived:
            archived.update({(a.kind, a.key): (a.position, hash(a.data)) for a in state.archived})
            state.archived.clear()
        if sound and position in snapshots:
            yield from _snapshot_faults(log, state)
    if (reached := log.snapshot_position()) > (head := log.head()):
        yield LogFault(f"the log ends at {head}, but a snapshot shows that it reached {reached}")
    elif sound:
        yield from _archive_faults(log, archived, position)
    with log.database.explaining():
        yield from map(LogFault, log.database.structural_faults())


def _storage_faults(row: EventRow, expected: int) -> list[LogFault]:
    position, faults = row[0], []
    if position == expected + 1:
        faults.append(LogFault(f"event {expected} is missing"))
    elif position != expected:
        faults.append(LogFault(f"events {expected} to {position - 1} are missing"))
    if checksum(*row[:6]) != row[6]:
        faults.append(LogFault(f"event {position} does not match its checksum"))
    return faults


def _content_faults(record: Record, previous_us: int | None) -> list[LogFault]:
    if record.type not in EVENT_TYPES:
        return [LogFault(f"event {record.position} has the unknown type {record.type!r}")]
    if previous_us is not None and goes_back(record, previous_us):
        return [LogFault(f"event {record.position} was recorded before the event that it follows")]
    try:
        record.message()
    except DecodeError:
        return [LogFault(f"event {record.position} cannot be read as {record.type}")]
    return []


def _snapshot_faults(log: EventLog, state: State) -> Iterator[LogFault]:
    where = f"the snapshot at position {state.position}"
    dumped = snapshot.dump(state)
    try:
        if log.snapshot(state.position) == dumped:  # Much quicker than loading both.
            return
        stored = read_snapshot(log, state.position)
    except Damaged:
        yield LogFault(f"{where} is damaged", repairable=True)
        return
    if stored is not None and stored != snapshot.load(dumped):
        yield LogFault(f"{where} differs from the events", repairable=True)


def _archive_faults(
    log: EventLog, expected: dict[tuple[ArchiveKind, str], tuple[int, int]], until: int
) -> Iterator[LogFault]:
    for kind in ArchiveKind:
        after = 0
        while page := log.list_archived(kind, after, 1000):
            after = page[-1].position
            for entry in page:
                due = expected.pop((kind, entry.key), None)
                if entry.position <= until and due != (entry.position, hash(entry.data)):
                    text = f"the archived {kind} {entry.key!r} differs from the events"
                    yield LogFault(text, repairable=True)
    for kind, key in expected:
        yield LogFault(f"the archive lacks the {kind} {key!r}", repairable=True)
