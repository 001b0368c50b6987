import pytest

from scheduler.domain import snapshot
from scheduler.domain.state import State
from scheduler.store.log import open_reader
from scheduler.store.rebuild import rebuild
from scheduler.store.verify import LogFault, find_faults
from scheduler.store.writer import open_writer
from taktsight_api.errors import Failure
from taktsight_api.v1.events_pb2 import JobHeld
from tests.store.history import fill, history
from tests.store.samples import observed, record, tamper


def faults(log):
    return list(find_faults(log, log.rows(0, log.head())))


@pytest.fixture
def log(writer):
    fill(writer, history(450), snapshot_every=100)
    return writer


def test_a_sound_log_has_no_fault_even_while_it_grows(log):
    assert faults(log) == []
    assert list(find_faults(log, log.rows(0, 250))) == []


def test_every_damaged_event_is_named(url, log):
    tamper(url, "DELETE FROM events WHERE position IN (7, 20, 21, 22)")
    tamper(url, "UPDATE events SET actor = 'somebody' WHERE position IN (23, 450)")
    assert faults(log) == [
        LogFault("event 7 is missing"),
        LogFault("events 20 to 22 are missing"),
        LogFault("event 23 does not match its checksum"),
        LogFault("event 450 does not match its checksum"),
    ]


def test_a_lost_end_shows_by_the_snapshots(url, log):
    tamper(url, "DELETE FROM events WHERE position > 350")
    assert faults(log) == [
        LogFault("the log ends at 350, but a snapshot shows that it reached 400")
    ]


@pytest.mark.parametrize(
    ("wrong", "text"),
    [
        (record(451, JobHeld(job="never created")), "does not follow"),
        (observed(451)._replace(recorded_us=5), "was recorded before"),
        (observed(451)._replace(data=b"\xff"), "cannot be read"),
        (observed(451)._replace(type="JobTeleported"), "unknown type"),
    ],
)
def test_an_event_that_was_written_wrong_is_named(sqlite_url, wrong, text):
    with open_writer(sqlite_url) as log:
        log.append([*history(450), wrong])
        [fault] = faults(log)
    assert fault.text.startswith("event 451") and text in fault.text


def test_snapshots_and_archive_are_checked_against_the_events_and_can_be_made_afresh(url, log):
    empty = State(position=200, recorded_us=log.record_at(200).recorded_us)
    log.save_snapshot(200, snapshot.VERSION, snapshot.dump(empty))
    tamper(url, "UPDATE snapshots SET data = substr(data, 2) WHERE position = 300")
    tamper(url, "UPDATE archive SET data = substr(data, 2) WHERE key = 'Büro-1'")
    tamper(url, "DELETE FROM archive WHERE key = 'create-2'")
    assert faults(log) == [
        LogFault("the snapshot at position 200 differs from the events", repairable=True),
        LogFault("the snapshot at position 300 is damaged", repairable=True),
        LogFault("the archived job 'Büro-1' differs from the events", repairable=True),
        LogFault("the archive lacks the request 'create-2'", repairable=True),
    ]
    rebuild(log, log.read())
    assert faults(log) == []


def test_no_spoilt_byte_of_an_event_goes_unnoticed_or_crashes_the_check(sqlite_url, tmp_path):
    with open_writer(sqlite_url) as writer:
        writer.append([observed(at, "needle" if at == 5 else "hay") for at in range(1, 10)])
    sound = (tmp_path / "site.db").read_bytes()
    end = sound.index(b"needle") + len(b"needle")
    for offset in range(end - 75, end + 4):
        spoilt = bytearray(sound)
        spoilt[offset] ^= 0x81
        (tmp_path / "site.db").write_bytes(spoilt)
        with open_reader(sqlite_url) as log:
            try:
                assert faults(log), offset
            except Failure as failure:
                assert "damaged" in str(failure)
