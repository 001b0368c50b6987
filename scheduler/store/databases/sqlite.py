"""The log in an SQLite file: write-ahead logging, and every commit synced."""

import os
import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import cache
from itertools import chain
from pathlib import Path

from sqlalchemy import Connection, QueuePool, create_engine
from sqlalchemy.dialects import sqlite

from scheduler.store.databases.database import Database
from scheduler.store.errors import Damaged, LockLost
from scheduler.store.schema import EventRow, archive, events
from taktsight_api.errors import BadInput, Failure, NotFound, Unavailable
from taktsight_common.files import give_to_owner

BUSY_TIMEOUT_S = 5
ROWS_PER_INSERT = 128

_WRITER_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = FULL",
    "fullfsync = ON",  # Without it, macOS leaves a commit in the drive's cache.
    "secure_delete = ON",
    f"journal_size_limit = {32 << 20}",
)


class Sqlite(Database):
    """An SQLite file. The writer holds a transaction open on a second, empty file."""

    BEGIN_WRITE = BEGIN_LONG_WRITE = "BEGIN IMMEDIATE"
    BEGIN_READ = "BEGIN"
    DriverError = sqlite3.Error
    UPSERT_ARCHIVED = archive.insert().prefix_with("OR REPLACE")
    LOCK_IS_LEASED = False
    # Before SQLite 3.51.3, a checkpoint that begins as another connection commits can lose commits:
    # https://sqlite.org/wal.html#walresetbug
    SCRUB_NEEDS_TURN = True

    def __init__(self, file: str, writable: bool) -> None:
        self.name = file
        self._path = Path(file).expanduser().resolve()
        self._writable = writable
        self._lock: sqlite3.Connection | None = None
        self._inode = 0
        if self._path.is_dir():
            raise BadInput(f"{file} is a folder, not an event log")
        if not writable and not self._path.exists():
            raise NotFound(f"there is no event log at {file}; --db names another")
        if not self._path.parent.is_dir():
            raise NotFound(f"{file}: there is no folder {self._path.parent}")
        if writable:
            with suppress(FileExistsError):  # SQLite gives its journal the same permissions.
                self._path.touch(mode=0o600, exist_ok=False)
                give_to_owner(self._path)
        self.engine = create_engine(
            "sqlite://",
            creator=self._connect,
            poolclass=QueuePool,
            max_overflow=-1,
            isolation_level="AUTOCOMMIT",
        )

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{self._path.as_uri()}?{self._access()}",
            uri=True,
            timeout=BUSY_TIMEOUT_S,
            check_same_thread=False,
            cached_statements=2 * ROWS_PER_INSERT,
        )
        connection.execute("PRAGMA query_only = ON")
        return connection

    def _access(self) -> str:
        """How to open the file so that a reader leaves its folder as it found it."""
        if self._writable:
            return "mode=rwc"
        if Path(f"{self._path}-wal").exists():
            return "mode=ro"  # Otherwise closing would fold a crashed writer's journal in.
        if not os.access(self._path.parent, os.W_OK):
            return "immutable=1"
        return "mode=rw"  # Only so does closing remove the empty journal that opening makes.

    def try_lock(self, connection: Connection) -> bool:
        """The lock is an open transaction on an empty database beside the log. It works wherever
        SQLite does, no child process inherits it, and it ends with its process however that ends.
        """
        lock = sqlite3.connect(f"{self._path}-lock", timeout=0, check_same_thread=False)
        try:
            lock.execute("PRAGMA journal_mode = MEMORY")
            lock.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            lock.close()
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                return False
            raise
        self._lock = lock
        give_to_owner(Path(f"{self._path}-lock"), like=self._path)
        self._inode = self._path.stat().st_ino
        for pragma in ("query_only = OFF", *_WRITER_PRAGMAS):
            connection.exec_driver_sql(f"PRAGMA {pragma}").close()
        return True

    def confirm_lock(self) -> None:
        """Raises if the file was moved or deleted, since SQLite would go on committing to it."""
        try:
            in_place = self._path.stat().st_ino == self._inode
        except FileNotFoundError:
            in_place = False
        if not in_place:
            raise LockLost(f"{self.name} was moved, replaced or deleted while in use")

    def insert_events(self, driver: sqlite3.Connection, rows: Sequence[EventRow]) -> None:
        """Inserts many rows a statement, which costs a third less than `executemany`."""
        for first in range(0, len(rows), ROWS_PER_INSERT):
            some = rows[first : first + ROWS_PER_INSERT]
            driver.execute(_insert_of(len(some)), list(chain.from_iterable(some)))

    def scrub(self) -> bool:
        """Truncates the write-ahead log, which still holds old versions of erased pages."""
        with closing(sqlite3.connect(self._path, timeout=0.05)) as connection:
            connection.execute("PRAGMA synchronous = FULL")
            return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    def compact(self) -> None:
        with closing(sqlite3.connect(self._path)) as connection:
            connection.execute("VACUUM")
        self.scrub()

    def structural_faults(self) -> list[str]:
        with self.engine.connect() as connection:
            findings = connection.exec_driver_sql("PRAGMA integrity_check(20)").scalars()
            return [" ".join(finding.split()) for finding in findings if finding != "ok"]

    def explain(self, error: BaseException) -> Failure:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_NOTADB:
            return BadInput(f"{self.name} is not an event log")
        if code == sqlite3.SQLITE_CORRUPT or "decode to UTF-8" in str(error):
            return Damaged(f"{self.name} is damaged; restore it from a backup")
        if code == sqlite3.SQLITE_IOERR:
            return Unavailable(f"{self.name}: {error}; the disk may be full or failing")
        return Unavailable(f"{self.name}: {error}")

    def close(self) -> None:
        super().close()
        if self._lock:
            self._lock.close()


@cache
def _insert_of(rows: int) -> str:
    statement = str(events.insert().compile(dialect=sqlite.dialect()))
    into, _, one_row = statement.partition(" VALUES ")
    return f"{into} VALUES {', '.join([one_row] * rows)}"
