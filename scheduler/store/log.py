"""Reading the event log. Every query is short, so a slow reader holds nothing open."""

import heapq
import zlib
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import Any

import sqlalchemy as sa

from scheduler.domain.records import EVENT_TYPES, Archived, ArchiveKind, Record
from scheduler.store import schema
from scheduler.store.databases import versions
from scheduler.store.databases.database import Database
from scheduler.store.databases.drivers import open_database
from scheduler.store.errors import Damaged
from scheduler.store.schema import EventRow, archive, checksum, events, snapshots
from taktsight_api.errors import Failure, NotFound
from taktsight_api.v1.events_pb2 import ClockJumped
from taktsight_common.closing import Closing

PAGE_ROWS = 2048
PAGE_BYTES = 4 << 20
SCAN_POSITIONS = 200_000
"""The most that one query looks through when it has no index."""
SHORT_RANGE = 5000
"""Scanning fewer positions than this is quicker than asking the index for each type."""

_IN_RANGE = sa.and_(
    events.c.position > sa.bindparam("after"), events.c.position <= sa.bindparam("until")
)
_PAGE = sa.select(events).where(_IN_RANGE).order_by(events.c.position).limit(sa.bindparam("rows"))
_TYPES = sa.bindparam("types", expanding=True, type_=sa.Text)
_PAGE_WITH_TYPES = _PAGE.where(events.c.type.in_(_TYPES))
_PAGE_WITHOUT_TYPES = _PAGE.where(events.c.type.not_in(_TYPES))
_PAGE_BY_INDEX = _PAGE.where(events.c.type == sa.bindparam("type"), schema.INDEXED)
_LAST_BY_INDEX = (
    sa.select(events)
    .where(events.c.type == sa.bindparam("type"), schema.INDEXED)
    .order_by(events.c.position.desc())
    .limit(1)
)
_COUNT = sa.select(sa.func.count()).select_from(events).where(_IN_RANGE)
_FIRST_FROM = (
    sa.select(events.c.recorded_us)
    .where(events.c.position >= sa.bindparam("position"))
    .order_by(events.c.position)
    .limit(1)
)
_ARCHIVED = sa.select(archive.c.key, archive.c.data).where(
    archive.c.kind == sa.bindparam("kind"), archive.c.key.in_(sa.bindparam("keys", expanding=True))
)
ERASABLE = sa.and_(
    _IN_RANGE,
    events.c.type == "WorkerObserved",
    # Any of these will do, so that no wrong clock keeps an observation from being erased.
    (events.c.observed_us < sa.bindparam("before_us"))
    | (events.c.recorded_us < sa.bindparam("before_us"))
    | (events.c.position <= sa.bindparam("through")),
)


class EventLog(Closing):
    """Reads a log, from any thread. A database's error is raised as a `Failure`."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.name = database.name
        """For messages; it holds no password."""

    def head(self) -> int:
        """The position of the last event; 0 in an empty log."""
        return int(self._fetch(schema.HEAD)[0][0])

    def read(
        self,
        after: int = 0,
        until: int | None = None,
        types: Collection[str] | None = None,
        limit: int | None = None,
    ) -> Iterator[Record]:
        """Events in order, up to and including `until` or the head as it is at the call.
        Raises `Damaged` on reaching one that is not as it was written.
        """
        head = self.head()
        until = head if until is None else min(until, head)
        after = min(after, until)
        first_rows = min(limit or 64, PAGE_ROWS)
        if types is None:
            records = self._gapless(self._checked(self.rows(after, until, first_rows)), after)
        else:
            records = self._checked(self._rows_of(set(types), after, until, first_rows))
        return records if limit is None else islice(records, limit)

    def rows(self, after: int, until: int, first_rows: int = 64) -> Iterator[EventRow]:
        """Events as they are stored, unchecked."""
        return self._pages(_PAGE, after, until, first_rows)

    def record_at(self, position: int) -> Record | None:
        return next(self.read(position - 1, position), None) if position > 0 else None

    def holds(self, position: int, recorded_us: int) -> bool:
        """Whether the event at a position is the one that was recorded at that time."""
        return not position or [row[3] for row in self.rows(position - 1, position)] == [
            recorded_us
        ]

    def last_of(self, name: str) -> Record | None:
        """The newest event of a type that the index covers."""
        return next(self._checked(iter(self._fetch(_LAST_BY_INDEX, type=name))), None)

    def position_at(self, recorded_us: int) -> int:
        """The last event recorded by then; 0 if none.

        Recorded time runs backwards only at a `ClockJumped`, which names the last event that it
        trusts. Those in between were stamped by a wrong clock, and count from the jump on.
        """
        low, high = 0, self.head()
        for jump in reversed(list(self.read(0, high, ["ClockJumped"]))):
            if jump.position <= high:
                if jump.recorded_us <= recorded_us:
                    low = jump.position
                    break
                high = ClockJumped.FromString(jump.data).trusted_position
        while low < high:
            middle = (low + high + 1) // 2
            if self._fetch(_FIRST_FROM, position=middle)[0][0] <= recorded_us:
                low = middle
            else:
                high = middle - 1
        return low

    def count(self, after: int, until: int) -> int:
        """How many events a range holds, which is its length unless the log is damaged."""
        return self._count(_COUNT, after, until)

    def count_observations(self, before_us: int, until: int | None = None) -> int:
        """How many worker observations a pruning would erase."""
        until = self.head() if until is None else until
        through = self.position_at(before_us - 1)
        return self._count(_COUNT.where(ERASABLE), 0, until, before_us=before_us, through=through)

    def archived(self, kind: ArchiveKind, keys: Iterable[str]) -> dict[str, bytes]:
        found: dict[str, bytes] = {}
        pending = (key for key in keys if "\0" not in key)  # PostgreSQL's text cannot hold it.
        while some := list(islice(pending, 500)):
            found.update(self._fetch(_ARCHIVED, kind=kind.value, keys=some))
        return found

    def list_archived(self, kind: ArchiveKind, after_position: int, limit: int) -> list[Archived]:
        """A page of archived entries, in the order in which they were archived."""
        query = (
            sa.select(archive.c.key, archive.c.position, archive.c.data)
            .where(archive.c.kind == kind.value, archive.c.position > after_position)
            .order_by(archive.c.position)
            .limit(limit)
        )
        return [Archived(kind, *row) for row in self._fetch(query)]

    def snapshot_positions(self, version: int) -> list[int]:
        """The positions of all snapshots, oldest first."""
        query = sa.select(snapshots.c.position).where(snapshots.c.version == version)
        return sorted(position for (position,) in self._fetch(query))

    def snapshot_position(self) -> int:
        """The position of the newest snapshot; 0 if there is none."""
        return self._fetch(sa.select(sa.func.max(snapshots.c.position)))[0][0] or 0

    def snapshot(self, position: int) -> bytes | None:
        """The snapshot at a position; None if it has been deleted since."""
        rows = self._fetch(sa.select(snapshots.c.data).where(snapshots.c.position == position))
        try:
            return zlib.decompress(rows[0][0]) if rows else None
        except (zlib.error, TypeError):
            raise Damaged(f"{self.name}: the snapshot at position {position} is damaged") from None

    def damage(self, fault: str) -> Damaged:
        return Damaged(
            f"{self.name} is damaged: {fault}; `taktsight events verify` lists every fault"
        )

    def close(self) -> None:
        self.database.close()

    def _fetch(self, query: sa.Executable, **parameters: Any) -> list[Any]:
        """The driver's own tuples: no column here needs converting, and wrapping them costs."""
        with (
            self.database.explaining(),
            self.database.engine.connect() as connection,
            connection.execute(query, parameters) as result,
        ):
            return list(result.cursor.fetchall())

    def _count(self, query: sa.Executable, after: int, until: int, **parameters: Any) -> int:
        total = 0
        for start in range(after, until, SCAN_POSITIONS):
            end = min(start + SCAN_POSITIONS, until)
            total += self._fetch(query, after=start, until=end, **parameters)[0][0]
        return total

    def _rows_of(self, types: set[str], after: int, until: int, rows: int) -> Iterator[EventRow]:
        others = EVENT_TYPES.keys() - types
        if len(others) < len(types):
            # Asked this way round, an event whose type is damaged is fetched, and so noticed.
            return self._pages(_PAGE_WITHOUT_TYPES, after, until, rows, types=list(others))
        if until - after < SHORT_RANGE or types.intersection(schema.BULK_TYPES):
            return self._pages(_PAGE_WITH_TYPES, after, until, rows, types=list(types))
        each = [self._pages(_PAGE_BY_INDEX, after, until, rows, type=name) for name in types]
        return iter(heapq.merge(*each))

    def _pages(
        self, query: sa.Executable, after: int, until: int, rows: int, **parameters: Any
    ) -> Iterator[EventRow]:
        """Keyset paging. Pages grow while events are small, so memory stays flat."""
        reach = until if query is _PAGE_BY_INDEX else SCAN_POSITIONS
        while after < until:
            end = min(after + reach, until)
            page = self._fetch(query, after=after, until=end, rows=rows, **parameters)
            yield from page
            if len(page) < rows:
                after = end
                continue
            after = page[-1][0]
            sample = [len(row[5]) for row in page[::16] if isinstance(row[5], bytes)]
            rows = max(1, min(4 * rows, PAGE_ROWS, PAGE_BYTES * len(sample) // (sum(sample) + 1)))

    def _checked(self, rows: Iterator[EventRow]) -> Iterator[Record]:
        new = tuple.__new__  # Half the cost of the named tuple's own constructor.
        for position, name, observed_us, recorded_us, actor, data, stored in rows:
            if checksum(position, name, observed_us, recorded_us, actor, data) != stored:
                raise self.damage(f"event {position} does not match its checksum")
            yield new(Record, (position, name, observed_us, recorded_us, actor, data))

    def _gapless(self, records: Iterator[Record], after: int) -> Iterator[Record]:
        for expected, record in enumerate(records, after + 1):
            if record.position != expected:
                raise self.damage(f"event {expected} is missing")
            yield record


def open_reader(url: str) -> EventLog:
    """Opens a log that exists, beside its writer if it has one, and changes nothing."""
    database = open_database(url, writable=False)
    try:
        with database.explaining(), database.engine.connect() as connection:
            revision = versions.stored_revision(connection, database.name)
        if revision is None:
            raise NotFound(f"there is no event log in {database.name}; --db names another")
        if revision != schema.REVISION:
            raise Failure(
                f"{database.name} was written by an earlier version of Taktsight; "
                "`taktsight serve` upgrades it"
            )
    except BaseException:
        database.close()
        raise
    return EventLog(database)
