"""`events` and `backup`, as an operator runs them."""

import json
import subprocess
import sys
import threading
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from scheduler.domain.records import ArchiveKind
from scheduler.store.backup import back_up
from scheduler.store.log import open_reader
from scheduler.store.rebuild import import_records
from scheduler.store.replay import load_state
from scheduler.store.verify import find_faults
from scheduler.store.writer import open_writer
from taktsight.commands.planning import site as site_command
from taktsight_api.errors import BadInput, Failure
from taktsight_api.v1.events_pb2 import JobHeld
from tests.store.history import fill, history
from tests.store.samples import record, tamper

LENGTH = 450


@pytest.fixture
def site_db(tmp_path):
    """A log at the default place."""
    url = f"sqlite:///{tmp_path}/taktsight.db"
    with open_writer(url) as writer:
        fill(writer, history(LENGTH), snapshot_every=100)
    return url


def everything(url):
    with open_reader(url) as log:
        archive = [log.list_archived(kind, 0, 10_000) for kind in ArchiveKind]
        return list(log.read()), archive, load_state(log)


def test_export_and_import_move_a_site_to_postgresql_exactly(taktsight, site_db, postgres_url):
    export = taktsight("events", "export").stdout
    done = taktsight("events", "import", "--db", postgres_url, input=export)
    assert (done.returncode, done.stdout[:20]) == (0, "Imported 450 events ")
    assert everything(postgres_url) == everything(site_db)
    assert taktsight("events", "export", "--db", postgres_url).stdout == export


def test_replay_stops_at_a_revision_by_its_number_or_by_the_time_that_is_shown(taktsight, site_db):
    def last_revision(*options):
        done = taktsight("replay", "--revisions", "--format", "json", *options)
        return json.loads(done.stdout)[-1]

    wanted = last_revision("--revision", 9)
    assert wanted["revision"] == 9
    shown = f"{datetime.fromisoformat(wanted['recorded']):%a %-d %b %H:%M:%S}"
    assert last_revision("--until", shown) == wanted
    done = taktsight("replay", "--revision", 999)
    assert (done.returncode, "no revision 999" in done.stderr) == (2, True)


def test_the_site_is_exported_from_the_log_while_no_server_runs(
    taktsight, site_db, nobody, monkeypatch, capsys
):
    exported = taktsight("site", "export", "--db", site_db).stdout
    assert 'timezone = "Europe/Berlin"' in exported
    monkeypatch.setattr(site_command, "DEFAULT_SERVER", nobody)
    monkeypatch.setenv("TAKTSIGHT_DB", site_db)
    site_command.export(nobody)
    assert capsys.readouterr().out == exported


def test_an_export_can_be_narrowed(taktsight, site_db):
    done = taktsight("events", "export", "--type", "jobcreated", "--after", 2, "--until", 9)
    events = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(e["position"], e["data"]["job"]["name"]) for e in events] == [
        (5, "jobs/Büro-2"),
        (8, "jobs/Büro-3"),
    ]
    assert list(events[0]) == ["position", "type", "observed_at", "recorded_at", "actor", "data"]
    done = taktsight("events", "export", "--type", "AlarmRaise")
    assert (done.returncode, done.stdout) == (2, "")
    assert "AlarmRaised" in done.stderr


def test_an_export_that_meets_damage_cannot_pass_for_a_whole_one(taktsight, site_db):
    tamper(site_db, "UPDATE events SET actor = 'x' WHERE position = 300")
    export = taktsight("events", "export")
    assert export.returncode == 1
    assert "event 300" in export.stderr
    done = taktsight("events", "import", "--db", "new.db", input=export.stdout)
    assert done.returncode == 2
    assert "line 300" in done.stderr


def test_an_export_into_a_closed_pipe_ends_quietly(site_db):
    command = [sys.executable, "-m", "taktsight", "events", "export", "--db", site_db]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as export:
        export.stdout.readline()
        export.stdout.close()
        assert export.stderr.read() == b""


def test_an_import_is_all_or_nothing_and_needs_an_empty_log(writer):
    with pytest.raises(BadInput, match=r"event 2501 \(JobHeld\) does not follow"):
        import_records(writer, [*history(2500), record(2501, JobHeld(job="never created"))])
    assert (writer.head(), writer.list_archived(ArchiveKind.JOB, 0, 1)) == (0, [])
    assert import_records(writer, history(2500)) == writer.snapshot_position() == 2500
    with pytest.raises(Failure, match="already holds 2,500 events"):
        import_records(writer, history(5))


def test_verify_says_what_is_wrong_and_what_to_do(taktsight, site_db):
    tamper(site_db, "UPDATE snapshots SET data = 'text' WHERE position = 400")
    done = taktsight("events", "verify")
    assert (done.returncode, done.stdout) == (1, "the snapshot at position 400 is damaged\n")
    assert "--repair" in done.stderr
    done = taktsight("events", "verify", "--repair")
    assert done.returncode == 0
    assert done.stdout.endswith("taktsight.db is sound: 450 events.\n")


def test_pruning_erases_by_the_sites_clock_records_itself_and_keeps_the_state(taktsight, site_db):
    records, archive, state = everything(site_db)
    moment = datetime.fromtimestamp(records[200].recorded_us // 10**6, ZoneInfo("Europe/Berlin"))
    old = [r for r in records if r.observed_us < moment.timestamp() * 10**6]
    erased = [r.position for r in old if r.type == "WorkerObserved"]

    done = taktsight("events", "prune", "--before", f"{moment:%Y-%m-%d %H:%M:%S}")

    assert done.stdout == f"Erased {len(erased)} worker observations.\n"
    after, archive_after, _ = everything(site_db)
    assert [r.position for r in after if r.type == "ObservationErased"] == erased
    assert (after[-1].type, after[-1].message().count) == ("ObservationsPruned", len(erased))
    tamper(site_db, "DELETE FROM snapshots")
    with open_reader(site_db) as log:
        assert (load_state(log, LENGTH), archive_after) == (state, archive)


def test_a_backup_beside_a_busy_writer_is_one_moment_of_the_log(writer, tmp_path):
    reached, resume = threading.Event(), threading.Event()

    def records():
        for event in history(4000):
            if event.position == 2101:
                reached.set()
                resume.wait(60)
            yield event

    def let_the_writer_finish(_):
        resume.set()
        writing.join()

    writing = threading.Thread(target=fill, args=(writer, records(), 100))
    writing.start()
    assert reached.wait(60)
    assert back_up(writer, tmp_path / "copy.db", let_the_writer_finish) == (2100, None)
    assert writer.head() == 4000
    assert [file.name for file in tmp_path.glob("*copy*")] == ["copy.db"]
    with open_writer(str(tmp_path / "copy.db")) as copy:
        assert list(copy.read()) == list(history(2100))
        assert copy.snapshot_position() == 2100
        assert list(find_faults(copy, copy.rows(0, 2100))) == []


def test_a_backup_replaces_nothing_and_reports_damage_that_it_copies(taktsight, site_db, tmp_path):
    before = everything(site_db)
    assert taktsight("backup", "taktsight.db").returncode == 2
    assert taktsight("backup", "monday.db").returncode == 0
    assert everything(site_db) == everything(str(tmp_path / "monday.db")) == before
    tamper(site_db, "DELETE FROM events WHERE position = 9")
    done = taktsight("backup", "tuesday.db")
    assert done.returncode == 1
    assert "event 9 is missing" in done.stderr
    assert (tmp_path / "tuesday.db").exists()
