"""What the log needs of a database beyond portable SQL."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, ClassVar

from sqlalchemy import Connection, Engine, Insert
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from scheduler.store.schema import EventRow
from taktsight_api.errors import Failure


class Database(ABC):
    """One kind of database. Each statement commits by itself, except inside `transaction`."""

    BEGIN_WRITE: ClassVar[str]
    BEGIN_LONG_WRITE: ClassVar[str]
    """Begins a transaction that keeps the lock however long it waits for its input."""
    BEGIN_READ: ClassVar[str]
    """Begins a transaction that sees one moment throughout."""
    DriverError: ClassVar[type[Exception]]
    UPSERT_ARCHIVED: ClassVar[Insert]
    LOCK_IS_LEASED: ClassVar[bool]
    """The lock is lost with its connection, or when that falls silent."""
    SCRUB_NEEDS_TURN: ClassVar[bool]
    """No commit may run beside `scrub`."""

    name: str
    """For messages; it holds no password."""
    engine: Engine

    @abstractmethod
    def try_lock(self, connection: Connection) -> bool:
        """Takes the writer's lock if it is free, and makes the connection's commits durable."""

    @abstractmethod
    def confirm_lock(self) -> None:
        """Raises `LockLost` for a loss that the writer's epoch would not show."""

    @abstractmethod
    def insert_events(self, driver: Any, rows: Sequence[EventRow]) -> None:
        """Inserts by the driver's fastest way."""

    @abstractmethod
    def scrub(self) -> bool:
        """Drops old copies of changed rows, waiting for no reader. False: try again later."""

    @abstractmethod
    def compact(self) -> None:
        """Writes the events afresh, which frees their unused space. All else waits meanwhile."""

    @abstractmethod
    def structural_faults(self) -> list[str]:
        """What the database's own check of its files finds."""

    @abstractmethod
    def explain(self, error: BaseException) -> Failure:
        """A driver's error, in one line that a user can act on."""

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except (SQLAlchemyError, self.DriverError) as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            raise self.explain(cause or error) from None

    @contextmanager
    def transaction(self, connection: Connection, begin: str) -> Iterator[Any]:
        """Yields the driver's own connection."""
        driver: Any = connection.connection.dbapi_connection
        driver.execute(begin)
        try:
            yield driver
            driver.execute("COMMIT")
        except BaseException:
            with suppress(self.DriverError):
                driver.rollback()
            raise

    def close(self) -> None:
        self.engine.dispose()
