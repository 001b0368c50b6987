"""`taktsight report`, and the comparison behind it."""

import csv
import io
import json

import pytest

from scheduler.domain.facts import span
from scheduler.domain.reporting.figures import figures_of
from scheduler.domain.state import State
from scheduler.store.rebuild import import_records
from scheduler.store.writer import open_writer
from scheduler.tables.accuracy import listing
from taktsight_api.client import Client
from taktsight_api.v1.site_service_pb2 import ListStationsRequest
from taktsight_api.v1.station_pb2 import STATION_STATE_STANDING
from tests.domain.plant import (
    DAY,
    HOUR,
    MINUTE,
    MONDAY,
    Plant,
    estimate,
    job,
    put,
    step,
    work,
    workshop,
)
from tests.domain.test_stations import station
from tests.service.harness import Running


def run(plant, name, took, said, recipe="gear"):
    """An operation with a standard time of 60 min, and one estimate at its start."""
    plant.change(put(job(name, step("weld", recipe=recipe))))
    plant.start(name)
    plant.see(estimate(said, name))
    plant.wait(took * MINUTE)
    plant.finish(name)


def rows(plant, **period):
    columns, found = listing(figures_of(State(), plant.log, **period).accuracy())
    return [dict(zip(columns, row, strict=True)) for row in found]


def errors_min(plant, **period):
    [row] = rows(plant, **period)
    return pytest.approx((row["camera_error_s"] / 60, row["standard_error_s"] / 60), abs=0.01)


@pytest.fixture
def plant():
    return Plant(workshop(camera_finishes=True), job("J1", step("weld", quantity=10)))


@pytest.mark.parametrize(
    ("times", "better"),
    [
        ([(40, 42)] * 4, "too few operations"),
        ([(40, 42), (45, 44), (42, 40), (38, 41), (44, 44)], "camera"),
        ([(58, 80), (60, 75), (59, 85), (57, 78), (60, 79)], "standard time"),
        ([(40, 42), (58, 70), (45, 44), (59, 72), (50, 52)], "no clear difference"),
        ([(50, 60)] * 5, "no clear difference"),
    ],
)
def test_a_verdict_needs_five_operations_and_a_difference_beyond_chance(times, better):
    plant = Plant(workshop())
    for number, (took, said) in enumerate(times):
        run(plant, f"J{number}", took, said)
    assert [(row["operations"], row["better"]) for row in rows(plant)] == [(len(times), better)]


def test_many_good_estimates_near_the_end_do_not_make_up_for_a_long_wrong_one(plant):
    plant.start()
    plant.see(estimate(70))
    plant.wait(45 * MINUTE)
    for left in range(5, 0, -1):
        plant.see(estimate(left))
        plant.wait(MINUTE)
    plant.finish()
    assert errors_min(plant) == (18, 10)


def test_the_standard_is_judged_at_the_same_moments_and_knows_that_work_still_runs(plant):
    plant.start()
    plant.wait(80 * MINUTE)
    plant.see(estimate(22))
    plant.wait(20 * MINUTE)
    plant.finish()
    assert errors_min(plant) == (2, (15 + 5) / 2)


def test_the_standard_knows_the_pieces_that_were_reported(plant):
    plant.start()
    plant.see(estimate(40))
    plant.wait(20 * MINUTE)
    plant.progress(good_quantity=7)
    plant.wait(20 * MINUTE)
    plant.finish(good_quantity=10)
    assert errors_min(plant) == (0, (20 + 2) / 2)


def test_a_night_in_between_is_no_error():
    site = workshop(calendar="day")
    site.calendars["day"].shifts.append("Mon-Fri 08:00-09:00")
    plant = Plant(site, job("J1"))
    plant.start()
    seen = estimate(55)
    seen.estimate.low.CopyFrom(span(50 * MINUTE))
    seen.estimate.high.CopyFrom(span(63 * MINUTE))
    plant.see(seen)
    plant.wait(DAY + 2 * MINUTE)
    plant.finish()
    assert errors_min(plant) == ((9 * 7 + 3.1) / 10, 2)
    assert rows(plant)[0]["in_range_percent"] == 100


def test_the_cameras_own_finish_gives_no_verdict_and_a_correction_replaces_it(plant):
    plant.see(work("started"), estimate(50))
    plant.wait(50 * MINUTE)
    plant.see(work("finished", pieces=10))
    assert [(row["finish"], row["better"]) for row in rows(plant)] == [("camera", "unconfirmed")]
    plant.wait(HOUR)
    plant.finish(at=MONDAY + 45 * MINUTE)
    assert (rows(plant)[0]["finish"], errors_min(plant)) == ("reported", (5, 15))
    plant.finish(at=MONDAY + 40 * MINUTE)
    assert errors_min(plant) == (10, 20)
    assert errors_min(plant, end_s=MONDAY + HOUR) == (10, 20)
    plant.wait(100 * DAY)
    assert "J1" not in plant.state.jobs
    assert errors_min(plant) == (10, 20)


def test_a_start_or_a_finish_that_is_corrected_past_an_estimate_drops_it(plant):
    plant.start()
    plant.wait(30 * MINUTE)
    plant.see(estimate(20))
    plant.wait(20 * MINUTE)
    plant.finish()
    plant.start(at=MONDAY + 10 * MINUTE)
    assert errors_min(plant) == (0, 20)
    plant.finish(at=MONDAY + 25 * MINUTE)
    assert not rows(plant)


def test_a_station_that_only_advises_is_judged_too():
    plant = Plant(workshop(advise_only=True))
    run(plant, "J1", 40, 43)
    assert errors_min(plant) == (3, 20)


@pytest.fixture
def two_days(tmp_path):
    plant = Plant(workshop())
    for number in range(5):
        run(plant, f"J{number}", 40 + number, 42 + number)
    plant.wait(DAY)
    run(plant, "J9", 50, 45, recipe="=$shaft_^$")
    with open_writer(f"sqlite:///{tmp_path}/log.db") as writer:
        import_records(writer, plant.log)
    return plant


def test_the_command_gives_a_table_and_a_plot_for_a_period(taktsight, two_days, tmp_path):
    done = taktsight("report", "--db", "log.db", "--plot", "report.svg")
    assert " ".join(done.stdout.split()).endswith("gear reported 5 120.0 1080.0 camera")
    assert "A verdict needs 5 operations" in done.stderr
    assert "5 operations: camera is better" in (tmp_path / "report.svg").read_text()
    for period, recipe in (("--until=2027-03-01", "gear"), ("--since=2027-03-02", "'=$shaft_^$")):
        done = taktsight("report", "--db", "log.db", period, "--format", "csv")
        assert [row["recipe"] for row in csv.DictReader(io.StringIO(done.stdout))] == [recipe]


def test_an_empty_period_says_so_and_a_backward_one_is_refused(taktsight, two_days, tmp_path):
    done = taktsight("report", "--db", "log.db", "--since", "2028-01-01", "--plot", "none.png")
    assert (done.returncode, (tmp_path / "none.png").exists()) == (0, True)
    assert "No operation" in done.stderr
    done = taktsight("report", "--db", "log.db", "--since", "2027-03-02", "--until", "2027-02-01")
    assert (done.returncode, done.stdout) == (2, "")
    assert "has to end after" in done.stderr


def test_a_running_server_gives_what_its_log_does(taktsight, two_days, tmp_path):
    with Running(tmp_path, now=two_days.now) as running:
        asked = taktsight("report", "--server", running.address, "--format", "json")
        read = taktsight("report", "--db", running.db, "--format", "json")
    assert [row["better"] for row in json.loads(asked.stdout)] == ["too few operations", "camera"]
    assert asked.stdout == read.stdout


def test_the_stations_figures_come_from_the_log_the_server_and_the_api(taktsight, tmp_path):
    plant = Plant(workshop())
    plant.see(station("running", running_seconds=90, cycles=30, cycle_seconds=3))
    plant.see(station("standing", standing_seconds=30, stops=1))
    with open_writer(f"sqlite:///{tmp_path}/log.db") as writer:
        import_records(writer, plant.log)
    row = "cell-1 90 30 1 30 3.0 0.0 75 100 best cycle"
    assert row in " ".join(taktsight("report", "--db", "log.db").stdout.split())
    with Running(tmp_path, now=plant.now) as running, Client(running.address) as client:
        asked = taktsight("report", "--server", running.address, "--stations", "--format", "json")
        [status] = client.site.ListStations(ListStationsRequest()).stations
    assert [row["availability_percent"] for row in json.loads(asked.stdout)] == [75]
    assert (status.state, status.cycle_seconds) == (STATION_STATE_STANDING, 3)
