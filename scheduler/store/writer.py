"""Writing the event log: appends, snapshots and erasure."""

import math
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from scheduler.domain.records import Archived, Record
from scheduler.store import schema
from scheduler.store.databases.database import Database
from scheduler.store.databases.drivers import open_database
from scheduler.store.databases.lock import WriterLock
from scheduler.store.log import ERASABLE, EventLog
from scheduler.store.schema import archive, checksum, events, snapshots
from taktsight_api.errors import Unavailable

SNAPSHOTS_KEPT = 48
NEWEST_KEPT = 3
"""Never thinned, so that a damaged snapshot costs a restart little."""

_ERASE = (
    events.update()
    .where(events.c.position == sa.bindparam("at"))
    .values(type="ObservationErased", data=b"", checksum=sa.bindparam("crc"))
)


class LogWriter(EventLog):
    """The one writer of a log. Safe to share between threads."""

    def __init__(self, database: Database, lock: WriterLock) -> None:
        super().__init__(database)
        self._lock = lock
        self._known_head = -1
        self._expected, self._session = (0, 0), lock.session
        self._scrub_due = False

    def expect(self, position: int, recorded_us: int) -> None:
        """Names the last event that the caller's state rests on; each append moves it on.

        A new connection may lead to a replica that has been promoted without that event. Then
        `append` and `check_lock` raise `Unavailable`, until they are told to expect another.
        """
        self._expected, self._session = (position, recorded_us), -1

    def append(self, records: Sequence[Record], archived: Iterable[Archived] = ()) -> None:
        """Stores all or nothing, and returns once that would survive a power cut.

        `Unavailable` means that the writer may go on. It must load its state again first: where a
        connection is cut during the commit, nobody can tell whether the records went in.
        `LockLost` means that it must stop.
        """
        if not records:
            return
        archived = list(archived)
        head, self._known_head = self._known_head, -1
        with self._lock.transaction() as connection:
            if not self._is_same_session() or head < 0:
                head = connection.execute(schema.HEAD).scalar_one()
            self._insert(connection, head, records, archived)
        self._known_head = records[-1].position
        self._expected = records[-1].position, records[-1].recorded_us

    def append_all(self, batches: Iterable[tuple[Sequence[Record], Sequence[Archived]]]) -> None:
        """Like `append`, for more than memory holds. An error from `batches` undoes it all."""
        self._known_head = -1
        with self._lock.transaction(long=True) as connection:
            head = connection.execute(schema.HEAD).scalar_one()
            for records, archived in batches:
                self._insert(connection, head, records, archived)
                head += len(records)

    def replace_derived(self, batches: Iterable[Sequence[Archived]]) -> None:
        """Drops every snapshot and replaces the archive, all or nothing."""
        with self._lock.transaction(long=True) as connection:
            connection.execute(snapshots.delete())
            connection.execute(archive.delete())
            for archived in batches:
                self._archive(connection, archived)

    def copy_rows(self, table: sa.Table, rows: Sequence[Any]) -> None:
        """Takes another log's rows as they are, sound or not."""
        self._known_head = -1
        with self._lock.transaction() as connection:
            if table is events:
                self.database.insert_events(connection.connection.dbapi_connection, rows)
            else:
                connection.execute(table.insert(), [row._asdict() for row in rows])

    def check_lock(self) -> None:
        """Raises what `append` would. For a writer that is idle."""
        with self._lock.turn():
            self._lock.check()
            if not self._is_same_session():
                self._known_head = -1
        if self._scrub_due:
            self._scrub()

    def save_snapshot(self, position: int, version: int, data: bytes) -> None:
        """Keeps the state as of a committed position, and thins out the older snapshots."""
        packed = zlib.compress(data, level=1)
        with self._lock.transaction() as connection:
            if position > connection.execute(schema.HEAD).scalar_one():
                raise Unavailable(f"{self.name} does not reach the snapshot's position {position}")
            replaced = (snapshots.c.version != version) | (snapshots.c.position == position)
            connection.execute(snapshots.delete().where(replaced))
            row = {"position": position, "version": version, "data": packed}
            connection.execute(snapshots.insert(), row)
            kept = sorted(connection.scalars(sa.select(snapshots.c.position)))
            if len(kept) > SNAPSHOTS_KEPT:
                surplus = snapshots.c.position == least_useful(kept)
                connection.execute(snapshots.delete().where(surplus))

    def erase_observations(self, before_us: int, step: int = 2000) -> Iterator[int]:
        """Turns old worker observations into tombstones, `step` positions to a commit. Yields each
        position that it has reached.
        """
        through = self.position_at(before_us - 1)
        for after in range(0, self.head(), step):
            query = sa.select(events).where(ERASABLE)
            rows = self._fetch(
                query, after=after, until=after + step, before_us=before_us, through=through
            )
            tombstones = [
                {"at": at, "crc": checksum(at, "ObservationErased", observed, recorded, actor, b"")}
                for at, _, observed, recorded, actor, _, _ in rows
            ]
            if tombstones:
                with self._lock.transaction() as connection:
                    connection.execute(_ERASE, tombstones)
            yield after + step
        self._scrub()

    def compact(self) -> None:
        """Gives unused space back. Slow, and so not for a log that is being served."""
        with self.database.explaining():
            self.database.compact()

    def close(self) -> None:
        self._lock.end()
        super().close()

    def _is_same_session(self) -> bool:
        """Whether the session is unchanged. A new one raises if it lacks the expected event."""
        if self._session == self._lock.session:
            return True
        if not self.holds(*self._expected):
            position = self._expected[0]
            raise Unavailable(f"{self.name} no longer holds the event written at {position}")
        self._session = self._lock.session
        return False

    def _insert(
        self,
        connection: sa.Connection,
        head: int,
        records: Sequence[Record],
        archived: Sequence[Archived],
    ) -> None:
        positions = [record[0] for record in records]
        if positions != list(range(head + 1, head + 1 + len(records))):
            raise Unavailable(f"{self.name} ends at position {head}; these events do not follow it")
        rows = [record + (checksum(*record),) for record in records]  # noqa: RUF005 (twice as fast)
        self.database.insert_events(connection.connection.dbapi_connection, rows)
        self._archive(connection, archived)

    def _archive(self, connection: sa.Connection, archived: Sequence[Archived]) -> None:
        if archived:
            latest = {(entry.kind, entry.key): entry._asdict() for entry in archived}
            connection.execute(self.database.UPSERT_ARCHIVED, list(latest.values()))

    def _scrub(self) -> None:
        database = self.database
        with self._lock.turn() if database.SCRUB_NEEDS_TURN else database.explaining():
            self._scrub_due = not database.scrub()


def least_useful(positions: Sequence[int]) -> int:
    """The snapshot whose loss opens the smallest gap for its age. Gaps come to grow with the square
    root of age: recent history is the quickest to reach, and no part is left far from a snapshot.
    """
    edges = [0, *positions]
    return min(
        ((after - before) / math.sqrt(positions[-1] - position), position)
        for before, position, after in zip(edges, edges[1:-NEWEST_KEPT], edges[2:], strict=False)
    )[1]


def open_writer(
    url: str | sa.URL, standby: bool = False, on_wait: Callable[[], object] = lambda: None
) -> LogWriter:
    """Takes the log's lock, and creates or upgrades its tables. If another writer has the lock, a
    standby calls `on_wait` and waits for as long as it takes; any other is refused.
    """
    database = open_database(url, writable=True)
    try:
        return LogWriter(database, WriterLock(database, standby, on_wait))
    except BaseException:
        database.close()
        raise
