"""Which databases open, which are refused, and that a refusal or a reader changes nothing."""

import shutil
import sqlite3
from contextlib import closing

import psycopg
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from scheduler.store import schema
from scheduler.store.databases import versions
from scheduler.store.log import open_reader
from scheduler.store.writer import open_writer
from taktsight_api.errors import BadInput, Failure, NotFound
from tests.store.postgres import free_port
from tests.store.samples import observations, tamper


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_the_migrations_make_the_tables_that_the_code_expects(writer):
    assert versions.known_revisions()[0] == schema.REVISION
    with writer.database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_a_rare_type_is_found_by_the_index(sqlite_url):
    with open_writer(sqlite_url) as writer:
        writer.append(observations(1, 6000))
        plans = []

        @sa.event.listens_for(writer.database.engine, "before_cursor_execute")
        def explain(connection, cursor, statement, parameters, *_):
            plans.extend(cursor.execute(f"EXPLAIN QUERY PLAN {statement}", parameters))

        assert list(writer.read(types={"AlarmRaised"})) == []
    assert "events_by_type" in str(plans)


@pytest.mark.parametrize("opener", [open_reader, open_writer])
def test_a_newer_database_is_refused_untouched(url, tmp_path, opener):
    open_writer(url).close()
    tamper(url, "UPDATE alembic_version SET version_num = 'taktsight_0999'")
    before = contents(tmp_path), tamper(url, "SELECT * FROM writer")
    with pytest.raises(Failure, match="newer version of Taktsight"):
        opener(url)
    assert (contents(tmp_path), tamper(url, "SELECT * FROM writer")) == before


def test_another_programs_database_is_refused_untouched(url, tmp_path):
    tamper(url, "CREATE TABLE events (name TEXT)")
    before = contents(tmp_path)
    with pytest.raises(BadInput, match="another program's"):
        open_writer(url)
    assert contents(tmp_path) == before


def test_a_file_that_is_no_database_is_refused_untouched(tmp_path):
    (tmp_path / "orders.csv").write_text("job,operation,resources,duration\n" * 50)
    before = contents(tmp_path)
    with pytest.raises(BadInput, match="is not an event log"):
        open_writer(str(tmp_path / "orders.csv"))
    assert contents(tmp_path) == before


def test_a_reader_creates_no_log(url, tmp_path):
    with pytest.raises(NotFound, match="there is no event log"):
        open_reader(url)
    assert contents(tmp_path) == {}


def test_a_reader_leaves_a_closed_log_byte_for_byte(sqlite_url, tmp_path):
    with open_writer(sqlite_url) as writer:
        writer.append(observations(1, 5))
    before = contents(tmp_path)
    with open_reader(sqlite_url) as reader:
        assert len(list(reader.read())) == 5
    assert contents(tmp_path) == before


def test_a_reader_sees_a_crashed_writers_commits_and_leaves_its_files(sqlite_url, tmp_path):
    crashed = tmp_path / "crashed"
    crashed.mkdir()
    with open_writer(sqlite_url) as writer:
        writer.append(observations(1, 5))
        for name in ("site.db", "site.db-wal"):
            shutil.copy(tmp_path / name, crashed)
    before = contents(crashed)
    with open_reader(f"sqlite:///{crashed}/site.db") as reader:
        assert reader.head() == 5
    assert before.items() <= contents(crashed).items()


def test_commits_are_durable_even_where_the_server_is_set_to_be_careless(postgres_url):
    name = postgres_url.rpartition("/")[2]
    tamper(postgres_url, f"ALTER DATABASE {name} SET synchronous_commit = off")
    with open_writer(postgres_url) as writer, writer._lock.transaction() as connection:
        assert connection.scalar(sa.text("SHOW synchronous_commit")) == "on"


def test_sqlite_syncs_every_commit(sqlite_url, tmp_path):
    with open_writer(sqlite_url) as writer, writer._lock.transaction() as connection:
        assert connection.scalar(sa.text("PRAGMA synchronous")) == 2
    with closing(sqlite3.connect(tmp_path / "site.db")) as connection:
        assert connection.execute("PRAGMA journal_mode").fetchone() == ("wal",)


@pytest.mark.parametrize(
    "spelling",
    [
        "postgresql://planner:hunter2@127.0.0.1:{port}/site",
        "postgres://planner@127.0.0.1:{port}/site?password=hunter2",
        "postgresql://planner:my@hunter2@127.0.0.1:{port}/site",
        "postgresql://planner:my@127.0.0.1:{port}/hunter2@127.0.0.1/site",
        "postgresql://planner:hunter2/site",
        "postgresql:/planner:hunter2@127.0.0.1/site",
        "mysql://planner:hunter2@127.0.0.1/site",
        "host=127.0.0.1 password=hunter2",
        "sqlite://planner:hunter2@127.0.0.1/site",
    ],
)
def test_no_message_holds_a_password(spelling):
    with pytest.raises(Failure) as failure:
        open_writer(spelling.format(port=free_port()))
    assert "hunter2" not in str(failure.value)
    assert "\n" not in str(failure.value)


@pytest.mark.parametrize("name", ["sqlite://", "sqlite:///:memory:", ""])
def test_a_log_that_would_vanish_is_refused(name):
    with pytest.raises(BadInput):
        open_writer(name)


def test_a_plain_path_with_awkward_characters_is_a_log(tmp_path):
    file = tmp_path / "Halle 3 #ü%20?.db"
    open_writer(str(file)).close()
    assert file.stat().st_size > 0


def test_only_its_owner_can_read_a_new_log(sqlite_url, tmp_path):
    with open_writer(sqlite_url):
        assert [(tmp_path / n).stat().st_mode & 0o77 for n in ("site.db", "site.db-wal")] == [0, 0]


def test_a_database_that_cannot_hold_every_name_is_refused(postgres):
    with psycopg.connect(postgres.url("postgres"), autocommit=True) as connection:
        connection.execute("CREATE DATABASE latin ENCODING LATIN1 LOCALE 'C' TEMPLATE template0")
    with pytest.raises(BadInput, match="UTF8"):
        open_writer(postgres.url("latin"))
