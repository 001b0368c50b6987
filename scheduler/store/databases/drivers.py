"""Chooses the kind of database that a URL names."""

from sqlalchemy import URL

from scheduler.store.databases import urls
from scheduler.store.databases.database import Database


def open_database(url: str | URL, writable: bool) -> Database:
    """Loads only the driver that the URL needs."""
    parsed = urls.parse(url) if isinstance(url, str) else url
    if parsed.drivername == "sqlite":
        from scheduler.store.databases.sqlite import Sqlite

        return Sqlite(str(parsed.database), writable)
    from scheduler.store.databases.postgres import Postgres

    return Postgres(parsed, writable)
