"""Work is credited only with the time in which it could go on."""

import pytest

from scheduler.domain import alarms, snapshot
from scheduler.domain.commands import site_changes
from scheduler.domain.facts import stamp
from taktsight_api.errors import BadInput
from taktsight_api.v1.work_pb2 import Downtime
from tests.domain.plant import DAY, HOUR, MINUTE, MONDAY, anomaly, job, put, site, step, workshop
from tests.service.planned_plant import PlannedPlant


def office(*shifts):
    calendars = {"day": {"shifts": shifts or ["Mon-Fri 08:00-16:00"]}}
    return site(calendars=calendars, resources={"cell-1": {"calendar": "day"}})


def started(configured, hours, after_s=0):
    plant = PlannedPlant(configured)
    plant.now += after_s
    plant.change(put(job("J1", step("weld", minutes=60 * hours))))
    plant.start()
    return plant


def break_down(plant, hours=None):
    down = Downtime(resource="cell-1", end_time=hours and stamp(plant.now + hours * HOUR))
    plant.do(site_changes.create_downtime(plant.state, "belt", down, plant.now))


def test_an_overrun_counts_no_night_and_no_weekend():
    plant = started(office(), 2, after_s=4 * DAY + 7 * HOUR)
    plant.now = MONDAY + 7 * DAY + HOUR + MINUTE
    assert "OperationOverran" in plant.wait(0)
    assert plant.place().end - plant.now == 121 * MINUTE // 10


def test_an_overrun_counts_no_downtime():
    plant = started(workshop(), 2)
    break_down(plant, 20)
    assert plant.wait(22 * HOUR) == ["OperationOverran"]
    assert plant.of().outlook.remaining.seconds == 12 * MINUTE


@pytest.mark.parametrize("at", [0, MONDAY - 365 * DAY])
@pytest.mark.parametrize("report", ["start", "progress", "finish"])
def test_a_report_dated_in_another_year_is_refused(report, at):
    plant = PlannedPlant(workshop(), job("J1"))
    with pytest.raises(BadInput, match="days ago; check the year"):
        getattr(plant, report)(at=at)


def test_a_start_in_the_wrong_month_blocks_its_machine_no_longer_than_the_standard_time():
    plant = PlannedPlant(workshop(), job("J1"), job("J2"))
    plant.start(at=MONDAY - 30 * DAY)
    plant.wait(0)
    assert plant.place("J2").start == MONDAY + HOUR


def test_work_stands_while_an_alarm_stops_its_station():
    plant = started(
        workshop({"person-down": {"kind": "KIND_PERSON_DOWN", "stops_station": True}}), 8
    )
    plant.wait(HOUR)
    plant.see(anomaly("confirmed"))
    plant.wait(5 * HOUR)
    plant.see(anomaly("cleared"))
    name = plant.alarm.name
    plant.do(alarms.acknowledge(plant.state, name, "x"))
    plant.do(alarms.reset(plant.state, name, "x", False))
    assert plant.place().end == MONDAY + 13 * HOUR
    assert snapshot.load(snapshot.dump(plant.state)) == plant.state
    assert "OperationOverran" not in plant.wait(7 * HOUR - 1)


def test_a_downtime_still_counts_long_after_it_is_over():
    plant = started(workshop(), 1_000)
    break_down(plant, 20)
    revision = plant.state.revision
    assert plant.wait(30 * DAY) == ["DowntimeRemoved"]
    plant.restart()
    assert plant.state.revision == revision
    break_down(plant, 1)
    plant.wait(2 * DAY)
    assert plant.place().end == MONDAY + 1_021 * HOUR


def test_a_downtime_that_is_removed_counts_as_far_as_it_had_come():
    plant = started(workshop(), 8)
    break_down(plant)
    plant.wait(3 * HOUR)
    plant.do(site_changes.delete_downtime(plant.state, "downtimes/belt"))
    assert plant.place().end == MONDAY + 11 * HOUR


def test_a_start_that_is_reported_after_a_stop_gets_no_credit_for_it():
    plant = PlannedPlant(workshop(), job("J1", step("weld", minutes=480)))
    break_down(plant)
    plant.wait(3 * HOUR)
    plant.do(site_changes.delete_downtime(plant.state, "downtimes/belt"))
    plant.start(at=MONDAY - HOUR)
    assert plant.place().end == MONDAY + 10 * HOUR


def test_a_setup_is_not_under_way_during_a_stop():
    plant = PlannedPlant(workshop(setups=[{"from": "a", "to": "b", "minutes": 30}]))
    plant.change(put(job("J1", step("weld", family="a"))), put(job("J2", step("weld", family="b"))))
    plant.finish(resource="cell-1")
    break_down(plant)
    plant.wait(3 * HOUR)
    plant.do(site_changes.delete_downtime(plant.state, "downtimes/belt"))
    assert plant.place("J2").start == plant.now + 30 * MINUTE


def test_new_shifts_do_not_reach_back_into_running_work():
    plant = started(office(), 8, after_s=4 * DAY + 7 * HOUR)
    plant.wait(MONDAY + 7 * DAY - plant.now)
    plant.do(site_changes.update_site(plant.state, office("08:00-16:00"), (), plant.now))
    assert plant.place().end == plant.now + 7 * HOUR
    assert plant.change(put(job("J1", step("weld", minutes=480)))) == ["unchanged"]
    plant.change(put(job("J1", step("weld", minutes=420))))
    assert plant.place().end == plant.now + 6 * HOUR
