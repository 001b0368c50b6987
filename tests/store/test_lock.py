"""One writer at a time, whatever happens to its lock or its connection."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from scheduler.store.databases import postgres as postgres_module
from scheduler.store.errors import LockLost
from scheduler.store.writer import open_writer
from taktsight_api.errors import Failure, Unavailable
from tests.store.relay import Relay
from tests.store.samples import observations, tamper
from tests.store.waiting import once_available


@pytest.fixture
def relay(postgres, postgres_url):
    with Relay(postgres.port) as relay:
        relay.url = postgres.url(postgres_url.rpartition("/")[2], relay.port)
        yield relay


def test_a_second_writer_is_refused_and_the_first_goes_on(url, writer):
    with pytest.raises(Failure, match="already has a writer"):
        open_writer(url)
    writer.append(observations(1, 1))


def test_a_link_to_the_file_is_the_same_log(sqlite_url, tmp_path):
    (tmp_path / "link.db").symlink_to("site.db")
    with open_writer(sqlite_url), pytest.raises(Failure, match="already has a writer"):
        open_writer(str(tmp_path / "link.db"))


def test_a_standby_waits_and_then_continues_the_log(url):
    waiting = threading.Event()
    with ThreadPoolExecutor() as pool:
        with open_writer(url) as first:
            standby = pool.submit(open_writer, url, True, waiting.set)
            assert waiting.wait(60)
            first.append(observations(1, 2))
            assert not standby.done()
        with standby.result(60) as second:
            second.append(observations(3, 3))
            assert list(second.read()) == observations(1, 3)


@pytest.mark.parametrize("successor_appends", [0, 1])
def test_a_writer_whose_lock_file_was_deleted_is_fenced_off(
    sqlite_url, tmp_path, successor_appends
):
    with open_writer(sqlite_url) as old:
        old.append(observations(1, 1))
        (tmp_path / "site.db-lock").unlink()
        with open_writer(sqlite_url) as new:
            new.append(observations(2, 1 + successor_appends))
            with pytest.raises(LockLost):
                old.append(observations(2, 3))
            with pytest.raises(LockLost):
                old.save_snapshot(1, 1, b"")
            assert new.head() == 1 + successor_appends


def test_nothing_is_acknowledged_into_a_deleted_file(sqlite_url, tmp_path):
    with open_writer(sqlite_url) as writer:
        (tmp_path / "site.db").unlink()
        with pytest.raises(LockLost, match="deleted"):
            writer.append(observations(1, 1))


def test_a_writer_cut_off_from_the_server_is_replaced_and_fenced_off(
    relay, postgres_url, monkeypatch
):
    monkeypatch.setattr(postgres_module, "LEASE_S", 2)
    with open_writer(relay.url) as old:
        once_available(lambda: old.append(observations(1, 1)))
        relay.flowing.clear()
        monkeypatch.undo()
        with open_writer(postgres_url, standby=True) as new:
            relay.flowing.set()
            with pytest.raises(LockLost):
                once_available(lambda: old.append(observations(2, 2)))
            assert new.head() == 1
        with pytest.raises(LockLost):  # Not even now that the lock is free.
            old.check_lock()


def test_a_writer_takes_its_lock_again_if_nobody_else_had_it(postgres_url):
    with open_writer(postgres_url) as writer:
        writer.append(observations(1, 1))
        tamper(
            postgres_url,
            "SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity"
            " WHERE datname = current_database() AND pid <> pg_backend_pid()",
        )
        once_available(lambda: writer.append(observations(2, 2)))
        assert list(writer.read()) == observations(1, 2)
        with pytest.raises(Failure, match="already has a writer"):
            open_writer(postgres_url)


def test_a_commit_whose_answer_is_lost_is_not_doubled(relay):
    with open_writer(relay.url) as writer:
        relay.lose_answer = b"COMMIT"
        with pytest.raises(Unavailable):
            writer.append(observations(1, 2))
        once_available(writer.check_lock)
        with pytest.raises(Unavailable, match="ends at position 2"):
            writer.append(observations(1, 2))
        writer.append(observations(3, 3))
        assert list(writer.read()) == observations(1, 3)


def test_a_hung_database_blocks_no_call_for_ever(relay, monkeypatch):
    with open_writer(relay.url) as writer:
        writer.append(observations(1, 1))
        assert writer.head() == 1
        monkeypatch.setattr(postgres_module, "ANSWER_TIMEOUT_S", 0.3)
        monkeypatch.setattr(postgres_module, "CONNECT_TIMEOUT_S", 2)
        relay.flowing.clear()
        with pytest.raises(Unavailable):
            writer.append(observations(2, 2))
        with pytest.raises(Unavailable):
            writer.head()
        monkeypatch.undo()
        relay.flowing.set()
        once_available(lambda: writer.append(observations(2, 2)))
        assert list(writer.read()) == observations(1, 2)


def test_after_a_black_hole_the_writer_waits_out_only_its_own_connection(relay, monkeypatch):
    with open_writer(relay.url) as writer:
        assert writer.head() == 0
        pooled = writer.database.engine.raw_connection()
        dead = pooled.dbapi_connection
        pooled.close()
        asked = []
        monkeypatch.setattr(dead, "wait", lambda *arguments, **_: asked.append(arguments))
        writer._lock._driver.patience_s = 0.3
        with relay.black_hole():
            pass
        once_available(lambda: writer.append(observations(1, 1)))
        assert list(writer.read()) == observations(1, 1)
        assert not asked


def test_a_writer_that_stalls_in_mid_statement_loses_its_lock(postgres_url, monkeypatch):
    with open_writer(postgres_url) as old, pytest.raises(LockLost):
        monkeypatch.setattr(postgres_module, "LEASE_S", 1)
        with old._lock.transaction() as connection:
            cursor = connection.connection.dbapi_connection.cursor()
            with cursor.copy("COPY events FROM STDIN"):
                open_writer(postgres_url, standby=True).close()
