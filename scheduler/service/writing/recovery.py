"""Loads the state at a start or after a failure, and first completes what the log is owed.

All of it may wait for the database, so a running service calls it on a thread.
"""

from collections.abc import Iterable
from typing import NamedTuple

import structlog

from scheduler.domain import fold, lost_events
from scheduler.domain.apply_facts import record
from scheduler.domain.commands import batches
from scheduler.domain.facts import Fact
from scheduler.domain.records import Record
from scheduler.domain.state import State
from scheduler.service.writing.tail import Tail
from scheduler.store.replay import load_state
from scheduler.store.writer import LogWriter
from taktsight_api.v1.events_pb2 import BatchProgressed, BatchStaged

SYSTEM = "system"
"""The actor of what the scheduler does by itself."""

logger = structlog.get_logger()


class Written(NamedTuple):
    """What the writer remembers of the log as it last committed it."""

    position: int
    recorded_us: int
    tail: Tail
    state: State
    """It may hold the effects of a commit that failed."""


def reload(log: LogWriter, written: Written, now: float) -> State:
    """The state at the log's head, which is never before the position that was written."""
    log.expect(0, 0)
    log.check_lock()
    state = load_state(log)
    if not log.holds(written.position, written.recorded_us):
        _mend_rewound(log, state, written, now)
    finish_batch(log, state, now)
    log.expect(state.position, state.recorded_us)
    return state


def finish_batch(log: LogWriter, state: State, now: float) -> None:
    """Applies the rest of a large batch that a crash or a failure has interrupted."""
    last = log.last_of("BatchProgressed")
    if last is None:
        return
    progress = BatchProgressed.FromString(last.data)
    if progress.applied_parts < progress.parts:
        staged = log.read(progress.staged_after, last.position, ["BatchStaged"])
        parts = [BatchStaged.FromString(entry.data) for entry in staged]
        for number in range(progress.applied_parts, progress.parts):
            facts = batches.apply_part(state, parts, number, progress.staged_after)
            _commit(log, state, facts, last.actor, now, [])
        logger.info("an interrupted batch is complete", position=state.position)


def _mend_rewound(log: LogWriter, state: State, written: Written, now: float) -> None:
    """Writes the missing events again if the tail has them all, and tombstones otherwise."""
    since = written.tail.since(state.position) or []
    if (records := since[1:]) and since[0].recorded_us == state.recorded_us:
        facts = lost_events.restored(state, since[0].position, written.position, now)
        for entry in records:
            fold.apply(state, entry)
    else:
        records, common = [], _last_in_common(log, written)
        facts = lost_events.lost(state, written.state, common, written.position, now)
    logger.error("the database had lost events", reached=written.position, restored=len(records))
    _commit(log, state, facts, SYSTEM, now, records)


def _last_in_common(log: LogWriter, written: Written) -> int:
    """Lower than the head only if another writer has used the same positions meanwhile."""
    position = min(log.head(), written.position)
    while (since := written.tail.since(position)) and not log.holds(position, since[0].recorded_us):
        position -= 1
    return position


def _commit(
    log: LogWriter,
    state: State,
    facts: Iterable[Fact],
    actor: str,
    now: float,
    records: list[Record],
) -> None:
    record(state, facts, actor, now, records)
    log.append(records, state.archived)
    state.archived.clear()
