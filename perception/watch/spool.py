"""Observations that wait on disk, in order, until the scheduler has them."""

import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from taktsight_api.errors import Failure
from taktsight_api.v1.observation_pb2 import Observation

FORMAT = 1
CAPACITY = 200_000
"""About 30 MB, and days of a busy camera."""

WORTH = {"worker": 0, "estimate": 1, "work": 2, "station": 2, "sight": 3, "anomaly": 4}
"""A full spool gives up the oldest observations of the least worth."""

_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS waiting (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run TEXT NOT NULL, worth INTEGER NOT NULL, data BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS by_worth ON waiting (worth, id);
PRAGMA user_version = {FORMAT};
"""


def worth(observation: Observation) -> int:
    return WORTH[observation.WhichOneof("detail") or "worker"]


class SpooledBatch(NamedTuple):
    """The oldest waiting observations, all of one run of the camera's process."""

    run: str
    observations: list[Observation]
    last_id: int


class SpoolDamaged(Failure):
    """The file is not a spool, or no longer one."""


class Spool:
    """A bounded queue in an SQLite file. One process holds it, and one thread uses it at a time."""

    def __init__(self, path: Path, capacity: int = CAPACITY) -> None:
        self.path = path
        self.given_up = 0
        self._capacity = capacity
        self._sent_id = 0
        self._db = sqlite3.connect(path, timeout=0, check_same_thread=False)
        try:
            self._length = self._prepare()
        except BaseException:
            self._db.close()
            raise

    def __len__(self) -> int:
        return self._length

    def add(self, run: str, observations: Iterable[Observation]) -> None:
        """Stores them durably, all or none."""
        rows = [(run, worth(o), o.SerializeToString()) for o in observations]
        excess = max(0, self._length + len(rows) - self._capacity)
        with self._db:
            self._delete_sent()
            self._db.executemany("INSERT INTO waiting (run, worth, data) VALUES (?, ?, ?)", rows)
            self._db.execute(
                "DELETE FROM waiting"
                " WHERE id IN (SELECT id FROM waiting ORDER BY worth, id LIMIT ?)",
                (excess,),
            )
        self._length += len(rows) - excess
        self.given_up += excess

    def oldest(self, limit: int) -> SpooledBatch | None:
        query = "SELECT id, run, data FROM waiting WHERE id > ? ORDER BY id LIMIT ?"
        rows = self._db.execute(query, (self._sent_id, limit)).fetchall()
        if not rows:
            return None
        run = rows[0][1]
        rows = list(takewhile(lambda row: row[1] == run, rows))
        return SpooledBatch(run, [Observation.FromString(row[2]) for row in rows], rows[-1][0])

    def remove(self, batch: SpooledBatch) -> None:
        """Deletes a delivered batch. On a full disk that fails, and a restart sends it again."""
        self._sent_id = batch.last_id
        self._length -= len(batch.observations)
        with suppress(sqlite3.OperationalError), self._db:
            self._delete_sent()

    def close(self) -> None:
        self._db.close()

    def _delete_sent(self) -> None:
        self._db.execute("DELETE FROM waiting WHERE id <= ?", (self._sent_id,))

    def _prepare(self) -> int:
        try:
            # The lock lasts as long as the connection, and goes with a process that is killed.
            self._db.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT;")
            version = self._db.execute("PRAGMA user_version").fetchone()[0]
            if version > FORMAT:
                raise Failure(f"{self.path} was written by a later release of Taktsight")
            if self._db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
                raise SpoolDamaged(f"{self.path}: its pages do not fit together")
            if version < FORMAT:
                self._db.executescript(_SCHEMA)
            return int(self._db.execute("SELECT count(*) FROM waiting").fetchone()[0])
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise Failure(
                    f"another process watches this camera and holds {self.path}"
                ) from None
            kind = Failure if isinstance(error, sqlite3.OperationalError) else SpoolDamaged
            raise kind(f"{self.path}: {error}") from None
