"""The log in PostgreSQL, where a standby on another machine can take over."""

import time
from collections.abc import Sequence
from typing import Any

import psycopg
from sqlalchemy import URL, Connection, create_engine, func, select, text
from sqlalchemy.dialects import postgresql

from scheduler.store.databases import urls
from scheduler.store.databases.database import Database
from scheduler.store.schema import EventRow, archive, events
from taktsight_api.errors import BadInput, Failure, Unavailable

LOCK_KEY = int.from_bytes(b"taktsigh")
LEASE_S = 6
"""The server ends the session of a writer that is silent for this long, which frees the lock.
Shorter gives a quicker takeover from a dead machine, and more of them from a merely slow one."""
ANSWER_TIMEOUT_S = 10.0
CONNECT_TIMEOUT_S = 3
VACUUM_TIMEOUT_S = 4 * 3600

_COPY = f"COPY events ({', '.join(events.c.keys())}) FROM STDIN (FORMAT BINARY)"
_COPY_TYPES = ("int8", "text", "int8", "int8", "text", "bytea", "int8")
_insert = postgresql.insert(archive)
# An administrator's defaults would cut off an import, a backup or a vacuum. The last of these
# exists only from PostgreSQL 17.
_LIFT_TIMEOUTS = """
    SELECT set_config(name, '0', false) FROM pg_settings WHERE name IN
        ('statement_timeout', 'idle_in_transaction_session_timeout', 'transaction_timeout')
"""
# The server's own timeouts do not run while it waits for the rest of a statement.
_EVICT_STALLED = text("""
    SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND granted AND datname = current_database()
        AND (classid::bigint << 32) + objid::bigint = :key
        AND state = 'active' AND wait_event IN ('ClientRead', 'ClientWrite')
        AND state_change < now() - make_interval(secs => :lease_s)
""")


class _TimedConnection(psycopg.Connection[Any]):
    """Gives up on a server that has hung. Its kernel still answers, so TCP would never tell."""

    patience_s: float | None = None

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        timeout = timeout or self.patience_s or ANSWER_TIMEOUT_S
        deadline = time.monotonic() + timeout
        try:
            return super().wait(gen, interval, timeout)
        except Exception:
            if time.monotonic() < deadline:
                raise
            self.pgconn.finish()
            raise psycopg.OperationalError(f"no answer in {timeout:g} s") from None


class Postgres(Database):
    """A PostgreSQL database. The writer holds a session's advisory lock."""

    BEGIN_WRITE = "BEGIN"
    BEGIN_LONG_WRITE = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = 0"
    BEGIN_READ = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
    DriverError = psycopg.Error
    UPSERT_ARCHIVED = _insert.on_conflict_do_update(
        index_elements=archive.primary_key,
        set_={"position": _insert.excluded.position, "data": _insert.excluded.data},
    )
    LOCK_IS_LEASED = True
    SCRUB_NEEDS_TURN = False

    def __init__(self, url: URL, writable: bool) -> None:
        self.name = urls.public_name(url)
        self._url = url
        self._writable = writable
        self.engine = create_engine(
            url,
            creator=self._connect,
            max_overflow=-1,
            pool_pre_ping=True,
            isolation_level="AUTOCOMMIT",
            use_native_hstore=False,
        )

    def _connect(self) -> _TimedConnection:
        _, given = self.engine.dialect.create_connect_args(self._url)
        defaults = {"connect_timeout": CONNECT_TIMEOUT_S, "application_name": "taktsight"}
        if self._writable:  # A replica grants the lock too, so of several hosts it is passed over.
            defaults["target_session_attrs"] = "read-write"
        settings = {**defaults, **given, "client_encoding": "utf8"}
        connection = _TimedConnection.connect(**settings, autocommit=True)
        connection.execute(_LIFT_TIMEOUTS)
        if not self._writable:
            connection.execute("SET default_transaction_read_only = on")
        return connection

    def try_lock(self, connection: Connection) -> bool:
        """Takes the advisory lock on the session that appends, so neither outlives the other."""
        if connection.scalar(text("SHOW server_encoding")) not in ("UTF8", "SQL_ASCII"):
            raise BadInput(f"{self.name} cannot hold every name; create it with ENCODING 'UTF8'")
        if not connection.scalar(select(func.pg_try_advisory_lock(LOCK_KEY))):
            connection.execute(_EVICT_STALLED, {"key": LOCK_KEY, "lease_s": LEASE_S})
            return False
        connection.detach()  # Closing it must end the session, not hand the lock to the pool.
        for setting in ("idle_session_timeout", "idle_in_transaction_session_timeout"):
            connection.execute(select(func.set_config(setting, f"{LEASE_S}s", False)))
        if connection.scalar(text("SHOW synchronous_commit")) == "off":
            connection.execute(text("SET synchronous_commit = on"))
        return True

    def confirm_lock(self) -> None:
        """Does nothing: a session that answers still has its lock."""

    def insert_events(self, driver: _TimedConnection, rows: Sequence[EventRow]) -> None:
        with driver.cursor() as cursor, cursor.copy(_COPY) as copy:
            copy.set_types(_COPY_TYPES)
            for row in rows:
                copy.write_row(row)

    def scrub(self) -> bool:
        self._vacuum("VACUUM events")
        return True

    def compact(self) -> None:
        self._vacuum("VACUUM FULL events")

    def _vacuum(self, command: str) -> None:
        with self._connect() as connection:
            connection.patience_s = VACUUM_TIMEOUT_S
            connection.execute(command)

    def structural_faults(self) -> list[str]:
        return []  # The server's files are its administrator's, for pg_amcheck and pg_checksums.

    def explain(self, error: BaseException) -> Failure:
        reason = str(error).partition("\n")[0].rpartition("failed: ")[2].removeprefix("FATAL:")
        return Unavailable(f"{self.name}: {reason.strip()}")
