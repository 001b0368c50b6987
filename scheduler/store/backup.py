"""A copy of a log as of one moment, taken beside its writer.

The copy is an SQLite file whatever the source, so `serve` and `replay` open it as it is.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa

from scheduler.store import schema
from scheduler.store.log import EventLog
from scheduler.store.verify import LogFault, event_faults
from scheduler.store.writer import LogWriter, open_writer
from taktsight_api.errors import AlreadyExists, NotFound
from taktsight_common.files import replacing

_PAGE_ROWS = {schema.events: 1000, schema.archive: 1000, schema.snapshots: 1}


class Backup(NamedTuple):
    """The result of a backup: the position that it reaches, and a fault if it has one."""

    position: int
    fault: LogFault | None
    """The first that reading the copy back has found. A damaged log is still worth a copy."""


def back_up(log: EventLog, file: Path, on_position: Callable[[int], object]) -> Backup:
    """The file appears whole and synced, or not at all."""
    for taken in (file, Path(f"{file}-wal")):  # SQLite would apply a stray journal to the copy.
        if taken.exists():
            raise AlreadyExists(f"{taken} exists, and a backup replaces nothing; name a new file")
    if not file.parent.is_dir():
        raise NotFound(f"{file}: there is no folder {file.parent}")
    with (
        replacing(file) as draft,
        open_writer(sa.URL.create("sqlite", database=str(draft))) as copy,
    ):
        _copy(log, copy, on_position)
        position = copy.head()
        fault = next(event_faults(copy.rows(0, position)), None)
        with copy.database.explaining():
            copy.database.scrub()  # Closing empties the journal too, but fails in silence.
    _sync_folder(file.parent)
    return Backup(position, fault)


def _copy(log: EventLog, copy: LogWriter, on_position: Callable[[int], object]) -> None:
    source = log.database
    with (
        source.explaining(),
        source.engine.connect() as connection,
        source.transaction(connection, source.BEGIN_READ),
    ):
        for table in _PAGE_ROWS:
            for page in _pages(connection, table):
                copy.copy_rows(table, page)
                if table is schema.events:
                    on_position(page[-1].position)


def _pages(connection: sa.Connection, table: sa.Table) -> Iterator[Sequence[Any]]:
    key = list(table.primary_key)
    first = query = sa.select(table).order_by(*key).limit(_PAGE_ROWS[table])
    while page := connection.execute(query).all():
        yield page
        query = first.where(sa.tuple_(*key) > tuple(page[-1][: len(key)]))


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
