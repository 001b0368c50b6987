"""The lock that makes a process the only writer of a log.

The lock keeps a second writer out. The epoch is a fencing token: each writer raises it on taking
the lock and checks it before each commit, so one that has been replaced commits nothing. A lock
that is lost with its connection is taken again if the epoch shows that nobody else has had it.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import sqlalchemy as sa
from tenacity import (
    Retrying,
    retry_if_exception_type,
    retry_if_not_result,
    stop_after_delay,
    wait_fixed,
)

from scheduler.store import schema
from scheduler.store.databases import versions
from scheduler.store.databases.database import Database
from scheduler.store.errors import LockLost, LockTaken
from taktsight_api.errors import Failure, Unavailable

RENEW_S = 1.0
RETRY_S = 0.25
HANDOVER_S = 0.5
"""A server takes a moment to free the lock of a writer that has just ended."""

_EPOCH = str(sa.select(schema.writer.c.epoch))


class WriterLock:
    """Holds the lock and the one connection that writes, and renews the lock's lease."""

    def __init__(self, database: Database, standby: bool, on_wait: Callable[[], object]) -> None:
        self._database = database
        self._turn = threading.RLock()
        self._ended = threading.Event()
        self._trouble: Failure | None = None
        self.session = 0
        """Counts the times that the lock was taken again."""
        self._connection = self._wait_for_lock(standby, on_wait)
        self._driver: Any = self._connection.connection.dbapi_connection
        try:
            self._epoch = self._raise_epoch()
        except BaseException:
            self._disconnect()
            raise
        if database.LOCK_IS_LEASED:
            threading.Thread(target=self._renew, name="log-lease", daemon=True).start()

    @contextmanager
    def turn(self) -> Iterator[sa.Connection]:
        """The writing connection, for one thread at a time. Fails at once while the database is
        known to be away, so that callers do not each wait out a timeout.
        """
        self._raise_trouble()
        with self._turn:
            self._raise_trouble()
            try:
                with self._database.explaining():
                    yield self._connection
            except LockLost as lost:
                self._trouble = lost
                raise
            except Unavailable as failure:
                if self._is_cut():
                    self._trouble = failure
                    self._regain()
                else:
                    self._fence_if_able()
                if isinstance(self._trouble, LockLost):
                    raise self._trouble from None
                raise

    @contextmanager
    def transaction(self, long: bool = False) -> Iterator[sa.Connection]:
        """Commits only if this is still the log's writer."""
        database = self._database
        begin = database.BEGIN_LONG_WRITE if long else database.BEGIN_WRITE
        with self.turn() as connection, database.transaction(connection, begin):
            yield connection
            self._fence(self._driver)

    def check(self) -> None:
        with self.turn():
            self._fence(self._driver)

    def end(self) -> None:
        self._ended.set()
        with self._turn:
            self._trouble = LockLost(f"{self._database.name} has been closed")
            self._disconnect()

    def _wait_for_lock(self, standby: bool, on_wait: Callable[[], object]) -> sa.Connection:
        if connection := self._try_lock():
            return connection
        retry = Retrying(retry=retry_if_not_result(bool), wait=wait_fixed(RETRY_S))
        if standby:  # It outlasts a restart of the database.
            on_wait()
            retry = retry.copy(
                retry=retry_if_not_result(bool) | retry_if_exception_type(Unavailable)
            )
        else:
            retry = retry.copy(
                stop=stop_after_delay(HANDOVER_S), retry_error_callback=lambda _: None
            )
        if connection := retry(self._try_lock):
            return connection
        raise LockTaken(
            f"{self._database.name} already has a writer, such as a running "
            "`taktsight serve`; stop it, or name another log with --db"
        )

    def _try_lock(self) -> sa.Connection | None:
        with self._database.explaining():
            connection = self._database.engine.connect()
            try:
                # Before the lock, so that a database which is refused is left untouched.
                versions.stored_revision(connection, self._database.name)
                if self._database.try_lock(connection):
                    return connection
            except BaseException:
                connection.invalidate()
                raise
            connection.close()
            return None

    def _raise_epoch(self) -> int:
        database, connection = self._database, self._connection
        with database.explaining(), database.transaction(connection, database.BEGIN_WRITE):
            if versions.stored_revision(connection, database.name) != schema.REVISION:
                versions.migrate(connection)
            connection.execute(schema.writer.update().values(epoch=schema.writer.c.epoch + 1))
            return int(connection.exec_driver_sql(_EPOCH).scalar_one())

    def _fence(self, driver: Any) -> None:
        self._database.confirm_lock()
        if driver.execute(_EPOCH).fetchall()[0][0] > self._epoch:
            raise LockLost(f"another writer has taken over {self._database.name}")

    def _fence_if_able(self) -> None:
        """Checks whether a failed write means that another writer has taken over."""
        try:
            self._fence(self._driver)
        except LockLost as lost:
            self._trouble = lost
        except self._database.DriverError:
            pass

    def _renew(self) -> None:
        while not self._ended.wait(RETRY_S if self._trouble else RENEW_S):
            with self._turn, suppress(Failure):
                if isinstance(self._trouble, LockLost):
                    self._disconnect()
                    return
                if self._trouble:
                    self._regain()
                else:
                    self.check()

    def _regain(self) -> None:
        """Leaves in `_trouble` what stands in the way, if anything does."""
        self._disconnect()
        # What cut this connection has cut the pooled ones, and each would cost another timeout.
        self._database.engine.dispose()
        try:
            if connection := self._try_lock():
                self._connection, self._driver = connection, connection.connection.dbapi_connection
                with self._database.explaining():
                    # A promoted replica may not have heard of this writer.
                    behind = schema.writer.c.epoch < self._epoch
                    connection.execute(
                        schema.writer.update().where(behind).values(epoch=self._epoch)
                    )
                    self._fence(self._driver)
                self._trouble, self.session = None, self.session + 1
                return
            # A successor has the lock, or this writer's old session until its lease ends.
            with self._database.explaining(), self._database.engine.connect() as onlooker:
                self._fence(onlooker.connection.dbapi_connection)
        except (Unavailable, LockLost) as failure:
            self._trouble = failure
            self._disconnect()
        except Failure as upgraded:
            self._trouble = LockLost(str(upgraded))

    def _is_cut(self) -> bool:
        return self._database.LOCK_IS_LEASED and bool(self._driver.closed)

    def _disconnect(self) -> None:
        if not self._connection.closed:
            self._connection.invalidate()
            self._connection.close()
        self._driver.close()

    def _raise_trouble(self) -> None:
        if trouble := self._trouble:
            raise type(trouble)(str(trouble))
