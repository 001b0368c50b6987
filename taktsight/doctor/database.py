"""Whether the log opens, replays, is durable and has room."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from scheduler.store.databases import urls
from scheduler.store.errors import Damaged
from scheduler.store.log import EventLog, open_reader
from scheduler.store.replay import load_state
from taktsight.doctor.findings import Finding, fault, note, ok
from taktsight_api.errors import Failure, NotFound

LEAST_FREE_MB = 500


def check_database(db: str) -> Iterator[Finding]:
    try:
        url = urls.parse(db)
        if url.drivername == "sqlite":
            yield from _room(Path(str(url.database)).expanduser().resolve())
        with open_reader(db) as log:
            state = load_state(log)
            yield ok(f"{log.name}: {state.position:,} events, {len(state.jobs):,} live jobs")
            if url.drivername != "sqlite":
                yield from _syncing(log)
    except NotFound as missing:
        yield note(str(missing), "`taktsight serve` creates it. A camera's machine needs none.")
    except Damaged as damage:
        yield fault(damage, "Run `taktsight events verify`, and restore a backup if it says so.")
    except Failure as failure:
        yield fault(failure, "Check --db, the password, and that the database's server runs.")


def _room(file: Path) -> Iterator[Finding]:
    if not file.parent.is_dir():
        yield fault(f"there is no folder {file.parent}", "Create it, or name another --db.")
        return
    if not all(os.access(path, os.W_OK) for path in (file.parent, file) if path.exists()):
        yield fault(f"{file} may not be written", "Run as its owner, or change the permissions.")
    if (free_mb := shutil.disk_usage(file.parent).free // 10**6) < LEAST_FREE_MB:
        yield fault(
            f"only {free_mb} MB are free in {file.parent}",
            "Free some space: on a full disk no alarm can be recorded.",
        )


def _syncing(log: EventLog) -> Iterator[Finding]:
    with log.database.explaining(), log.database.engine.connect() as connection:
        if connection.exec_driver_sql("SHOW fsync").scalar() != "on":
            yield fault(
                "PostgreSQL runs with fsync off, so a power cut can lose the log",
                "Set fsync = on in postgresql.conf, and reload it.",
            )
