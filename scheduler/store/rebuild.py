"""Making what derives from the events, the archive and the snapshots, afresh."""

from collections.abc import Iterable, Iterator
from itertools import islice

from scheduler.domain import fold, snapshot
from scheduler.domain.records import Archived, Record
from scheduler.domain.state import State
from scheduler.store.errors import Damaged
from scheduler.store.writer import SNAPSHOTS_KEPT, LogWriter, least_useful
from taktsight_api.errors import BadInput, Failure

BATCH = 1000
SNAPSHOT_EVERY = 100_000


def import_records(writer: LogWriter, records: Iterable[Record]) -> int:
    """Fills an empty log with a whole history, all or nothing. Returns how many events it has."""
    if head := writer.head():
        raise Failure(f"{writer.name} already holds {head:,} events; import needs an empty log")
    history = _History()
    try:
        writer.append_all(history.batches(records))
    except Inconsistent as fault:
        raise BadInput(str(fault)) from None
    history.save_snapshots(writer)
    return history.state.position


def rebuild(writer: LogWriter, records: Iterable[Record]) -> None:
    """Replaces the archive and the snapshots with what the log's own records give."""
    history = _History()
    writer.replace_derived(archived for _, archived in history.batches(records))
    history.save_snapshots(writer)


class Inconsistent(Damaged):
    """An event that the history before it rules out."""


def apply_untrusted(state: State, record: Record) -> None:
    try:
        fold.apply(state, record)
    except Exception as error:  # The fold trusts its events, so it can fail in any way.
        raise Inconsistent(
            f"event {record.position} ({record.type}) does not follow from the events before it"
        ) from error


class _History:
    """Folds a whole log, and collects its archived entries and snapshots on the way."""

    def __init__(self) -> None:
        self.state = State()
        self._snapshots: dict[int, bytes] = {}

    def batches(self, records: Iterable[Record]) -> Iterator[tuple[list[Record], list[Archived]]]:
        remaining = iter(records)
        while batch := list(islice(remaining, BATCH)):
            for record in batch:
                apply_untrusted(self.state, record)
            archived = list(self.state.archived)
            self.state.archived.clear()
            yield batch, archived
            if self.state.position % SNAPSHOT_EVERY == 0:
                self._take_snapshot()

    def save_snapshots(self, writer: LogWriter) -> None:
        if self.state.position:
            self._take_snapshot()
        for position, data in self._snapshots.items():
            writer.save_snapshot(position, snapshot.VERSION, data)

    def _take_snapshot(self) -> None:
        self._snapshots[self.state.position] = snapshot.dump(self.state)
        if len(self._snapshots) > SNAPSHOTS_KEPT:
            del self._snapshots[least_useful(list(self._snapshots))]
