import csv
import io
import json
import signal

import psutil
import pytest

from scheduler.tables.site import read_site
from tests.domain.plant import MINUTE, anomaly, sight
from tests.faults.rig import Serve
from tests.service.harness import eventually

ORDERS = """job,operation,resources,duration,due
J1,cut,saw,30,2027-03-01 12:00
J1,weld,cell-1|cell-2,1h,
J2,weld,cell-1,45,2027-03-01 08:10
"""


def rows(done):
    assert done.returncode == 0, done.stderr
    return list(csv.DictReader(io.StringIO(done.stdout)))


@pytest.fixture
def ask(running, taktsight, tmp_path):
    (tmp_path / "orders.csv").write_text(ORDERS)
    return lambda *arguments: taktsight(*arguments, "--server", running.address)


def test_import_waits_for_its_plan_and_the_same_file_again_changes_nothing(running, ask):
    assert "2 created: J1, J2" in ask("import", "orders.csv", "--preview").stdout
    assert not running.events("JobCreated")
    assert "has them; 1 late" in ask("import", "orders.csv").stdout
    plan = rows(ask("schedule", "--format", "csv"))
    assert [(row["job"], row["resource"], row["start"][11:]) for row in plan] == [
        ("J1", "saw", "08:00:00+00:00"),
        ("J2", "cell-1", "08:00:00+00:00"),
        ("J1", "cell-2", "08:30:00+00:00"),
    ]
    head = running.head
    assert "2 unchanged" in ask("import", "orders.csv").stdout
    assert running.head == head
    assert [
        row["job"] for row in json.loads(ask("schedule", "--late", "--format", "json").stdout)
    ] == ["J2"]


def test_a_file_with_a_resource_that_the_site_lacks_imports_nothing(running, ask, tmp_path):
    (tmp_path / "orders.csv").write_text(ORDERS + "J3,mill,mill,5,\n")
    done = ask("import", "orders.csv")
    assert done.returncode == 2 and "row 5" in done.stderr and "'mill'" in done.stderr
    assert not running.events("JobCreated")


def test_steps_out_of_order_and_a_misspelt_station_are_pointed_out(ask, taktsight, tmp_path):
    (tmp_path / "orders.csv").write_text("job,op,machine,duration\nA,20,cell-1,5\nA,10,saw,5\n")
    for done in ask("import", "orders.csv", "--preview"), taktsight("solve", "orders.csv"):
        assert done.returncode == 0 and "runs operation 20 before 10" in done.stderr
    done = ask("schedule", "--resource", "Saw")
    assert done.returncode == 2 and "no resource 'Saw'; it has 'saw'" in done.stderr


def test_replay_shows_the_past_and_leaves_its_source_alone(running, ask, taktsight, tmp_path):
    ask("import", "orders.csv")
    first = ask("schedule", "--format", "csv").stdout
    running.wait(MINUTE + 0.25)
    (tmp_path / "orders.csv").write_text(ORDERS.replace(",30,", ",90,"))
    assert "1 changed: J1" in ask("import", "orders.csv").stdout
    head = running.head

    def replay(*arguments):
        return taktsight("replay", "--db", running.db, "--format", "csv", *arguments)

    assert replay().stdout == ask("schedule", "--format", "csv").stdout != first
    assert replay("--until", "2027-03-01T08:01:00.25Z").stdout == replay().stdout
    assert replay("--until", "2027-03-01 08:01").stdout == replay().stdout  # As Changes shows it.
    assert replay("--until", "2027-03-01 08:00:59").stdout == first
    assert ask("schedule", "--at", "2027-03-01 08:00:59", "--format", "csv").stdout == first
    [_, second] = rows(replay("--revisions"))
    assert second["summary"].startswith("Job J1 has changed;")
    assert {row["cause"] for row in rows(replay("--moves")) if row["revision"] == "2"} == {
        second["causes"]
    }
    assert [row["promised"] for row in rows(replay("--jobs"))] == ["", ""]
    assert replay("--until", head + 1).returncode == 2
    assert running.head == head


def test_the_exported_site_can_be_given_to_serve_again(running, ask, tmp_path):
    (tmp_path / "site.toml").write_text(ask("site", "export").stdout)
    assert read_site(tmp_path / "site.toml") == running.server.writer.state.site_file


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_serve_stops_cleanly_and_takes_its_planner_with_it(tmp_path, stop):
    with Serve(f"{tmp_path}/log.db") as server:
        assert server.address
        planners = eventually(server.process.children)
        server.process.send_signal(stop)
        assert server.process.wait(60) == 0
    assert not psutil.wait_procs(planners, 30)[1]


def test_a_supervisor_lists_shelves_acknowledges_and_resets_an_alarm(
    running, ask, taktsight, tmp_path
):
    running.see(anomaly("confirmed"), sight("ended"))
    ask("alarms", "shelve", "1", "--reason", "drill", "--until", "2027-03-01 09:00")
    taktsight("alarms", "--server", running.address, "acknowledge", "1", "--by", "=shift lead")
    [row] = rows(ask("alarms", "--format", "csv"))
    assert (row["state"], row["acknowledged_by"], row["shelved_until"][11:16]) == (
        "confirmed",
        "'=shift lead",
        "09:00",
    )
    assert "closed" in ask("alarms", "reset", "1").stdout
    assert ask("alarms", "reset", "1").returncode == 2
    ask("alarms", "list", "--closed", "--out", "alarms.csv")
    assert "person_down" in (tmp_path / "alarms.csv").read_text()
