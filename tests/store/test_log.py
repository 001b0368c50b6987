"""The contract of the event log, on SQLite and on PostgreSQL."""

import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from scheduler.domain.records import EVENT_TYPES, Archived, ArchiveKind, Record
from scheduler.store import log as log_module
from scheduler.store.errors import Damaged
from scheduler.store.log import open_reader
from scheduler.store.writer import SNAPSHOTS_KEPT, least_useful, open_writer
from taktsight_api.errors import Unavailable
from tests.store.samples import SECOND_US, START_US, observations, observed, tamper

JOB, ALARM = ArchiveKind.JOB, ArchiveKind.ALARM


def test_what_was_appended_is_read_back_exactly_after_reopening(url):
    records = [
        Record(1, "JobHeld", -5, 2**62, "Büro \N{FACTORY} '; --", bytes(range(256))),
        Record(2, "ObservationErased", 0, 2**62, "", b""),
        Record(3, "ScheduleRevised", 1, 2**62, "system", random.Random(1).randbytes(3_000_000)),
    ]
    with open_writer(url) as writer:
        assert writer.head() == 0
        writer.append(records[:1])
        writer.append([])
        writer.append(records[1:])
    with open_reader(url) as reader:
        assert reader.head() == 3
        assert list(reader.read()) == records
        assert [reader.record_at(at) for at in (0, 2, 4)] == [None, records[1], None]


@pytest.mark.parametrize("positions", [(3,), (5,), (4, 6), (4, 4), (5, 4)])
def test_positions_have_no_gap_and_no_repeat(writer, positions):
    writer.append(observations(1, 3))
    with pytest.raises(Unavailable, match="do not follow"):
        writer.append([observed(position) for position in positions])
    writer.append(observations(4, 4))
    assert list(writer.read()) == observations(1, 4)


def test_an_append_that_fails_half_way_leaves_nothing(writer):
    with pytest.raises(Unavailable):
        writer.append(observations(1, 3), [Archived(JOB, "J1", 3, None)])
    assert writer.head() == 0
    writer.append(observations(1, 1))


def test_any_read_gives_what_filtering_the_whole_log_would(writer, monkeypatch):
    monkeypatch.setattr(log_module, "SHORT_RANGE", 200)
    monkeypatch.setattr(log_module, "SCAN_POSITIONS", 700)
    rng, names = random.Random(2), sorted(EVENT_TYPES)
    common = ["WorkerObserved"] * 60 + ["JobHeld"] * 30 + names
    records = [record._replace(type=rng.choice(common)) for record in observations(1, 2000)]
    writer.append(records)
    for _ in range(80):
        after = rng.choice([0, rng.randrange(2100)])
        until = rng.choice([None, rng.randrange(2100)])
        types = rng.choice([None, set(rng.sample(common, rng.choice([0, 1, 2, 6, 110])))])
        limit = rng.choice([None, 0, 1, 100])
        expected = [r for r in records[after:until] if types is None or r.type in types]
        assert list(writer.read(after, until, types, limit)) == expected[:limit]


def test_a_time_names_the_last_event_recorded_by_then(writer):
    assert writer.position_at(START_US) == 0
    records = observations(1, 9)
    records[3:6] = [r._replace(recorded_us=START_US + 4 * SECOND_US) for r in records[3:6]]
    writer.append(records)
    for moment in range(START_US, START_US + 11 * SECOND_US, SECOND_US // 2):
        assert writer.position_at(moment) == sum(r.recorded_us <= moment for r in records)


def test_the_archive_keeps_the_latest_entry_of_each_kind_and_key(writer):
    first = [Archived(JOB, "A", 1, b"1"), Archived(JOB, "B", 2, b"2"), Archived(ALARM, "A", 3, b"")]
    writer.append(observations(1, 3), first)
    writer.append(observations(4, 5), [Archived(JOB, "A", 4, b"4"), Archived(JOB, "A", 5, b"5")])
    keys = ["A", "nul\0", *map(str, range(1200)), "B"]
    assert writer.archived(JOB, keys) == {"A": b"5", "B": b"2"}
    assert writer.list_archived(JOB, 0, 1) == [first[1]]
    assert writer.list_archived(JOB, 2, 10) == [Archived(JOB, "A", 5, b"5")]


def test_readers_in_other_threads_see_only_whole_commits(url, writer):
    with open_reader(url) as reader, ThreadPoolExecutor(4) as pool:
        reads = []
        for first in range(1, 400, 10):
            reads.append(pool.submit(lambda: list(reader.read())))
            reads.append(pool.submit(lambda: list(writer.read())))
            writer.append(observations(first, first + 9))
        for records in (read.result() for read in reads):
            assert len(records) % 10 == 0
            assert records == observations(1, len(records))


@pytest.mark.parametrize(
    "change",
    [
        "data = substr(data, 2)",
        "type = 'JobHeld'",
        "actor = 'x'",
        "observed_us = 1",
        "recorded_us = 1",
    ],
)
def test_an_altered_event_is_never_handed_out(url, writer, change):
    writer.append(observations(1, 3))
    tamper(url, f"UPDATE events SET {change} WHERE position = 2")
    with pytest.raises(Damaged, match="event 2 does not match"):
        list(writer.read())


def test_a_missing_event_is_noticed(url, writer):
    writer.append(observations(1, 3))
    tamper(url, "DELETE FROM events WHERE position = 2")
    with pytest.raises(Damaged, match="event 2 is missing"):
        list(writer.read())


def test_snapshots_are_bounded_and_the_newest_stay(writer):
    writer.append(observations(1, 60))
    writer.save_snapshot(1, 1, b"of an earlier release")
    for position in range(2, 61):
        writer.save_snapshot(position, 2, b"state %d" % position)
    kept = writer.snapshot_positions(2)
    assert (len(kept), kept[-3:]) == (SNAPSHOTS_KEPT, [58, 59, 60])
    assert writer.snapshot_positions(1) == []
    assert writer.snapshot(writer.snapshot_position()) == b"state 60"


def test_no_snapshot_runs_ahead_of_the_log(writer):
    with pytest.raises(Unavailable):
        writer.save_snapshot(1, 1, b"of events that were never committed")


def test_thinning_leaves_no_part_of_history_far_from_a_snapshot():
    kept = []
    for position in range(1, 5001):
        kept.append(position)
        if len(kept) > SNAPSHOTS_KEPT:
            kept.remove(least_useful(kept))
    assert max(b - a for a, b in zip([0, *kept], kept, strict=False)) < 5000 / 12


def erase(writer, before_us, limit):
    list(writer.erase_observations(before_us, limit))


def test_erasing_leaves_tombstones_and_touches_nothing_else(writer):
    records = observations(1, 30)
    records[4] = records[4]._replace(type="AlarmRaised")
    records[5] = records[5]._replace(observed_us=2**60)  # From a camera whose clock is wrong.
    writer.append(records)
    before_us = START_US + 20 * SECOND_US + 1
    assert writer.count_observations(before_us) == 19
    erase(writer, before_us, limit=7)
    tombstones = [r._replace(type="ObservationErased", data=b"") for r in records[:20]]
    assert list(writer.read()) == [*tombstones[:4], records[4], *tombstones[5:], *records[20:]]
    assert writer.count_observations(before_us) == 0


@pytest.mark.parametrize("longest", [1, 8, 40, 900])
def test_erased_text_is_gone_from_the_files_of_a_running_log(sqlite_url, tmp_path, longest):
    rng = random.Random(longest)
    with open_writer(sqlite_url) as writer:
        for first in range(1, 3000, 20):
            texts = ["yawning" * rng.randint(1, longest) for _ in range(20)]
            writer.append([observed(at, text) for at, text in enumerate(texts, first)])
        erase(writer, 2**62, limit=170)
        for file in tmp_path.glob("site.db*"):
            assert file.read_bytes().count(b"yawning") == 0, file


def test_erased_text_is_gone_from_a_compacted_table(postgres, postgres_url):
    with open_writer(postgres_url) as writer:
        writer.append([observed(position, "yawning") for position in range(1, 500)])
        erase(writer, 2**62, limit=200)
        writer.compact()
    tamper(postgres_url, "CHECKPOINT")
    [(file,)] = tamper(postgres_url, "SELECT pg_relation_filepath('events')")
    stored = (postgres.folder / "data" / file).read_bytes()
    assert b"ObservationErased" in stored
    assert b"yawning" not in stored


def test_erased_text_that_a_reader_holds_in_the_journal_goes_when_it_ends(sqlite_url, tmp_path):
    def remains():
        return any(b"yawning" in file.read_bytes() for file in tmp_path.glob("site.db*"))

    with open_writer(sqlite_url) as writer:
        writer.append([observed(1, "yawning")])
        with closing(sqlite3.connect(tmp_path / "site.db")) as backup:
            backup.executescript("BEGIN; SELECT * FROM events")
            erase(writer, 2**62, limit=10)
            assert remains()
        writer.check_lock()
        assert not remains()
