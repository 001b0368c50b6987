"""Shifts, breaks, holidays, downtime and changes of the clock."""

import pytest

from scheduler.planning.model.problem import Operator, Outage, Resource
from tests.planning.making import PLANNERS, at, job, planned, routed, shifts, step

WEEKDAYS = Resource("lathe", calendar=shifts("Mon-Fri 08:00-16:00"))
WITH_LUNCH = Resource("lathe", calendar=shifts("08:00-12:00", "12:30-16:30"))
pytestmark = pytest.mark.parametrize("planner", PLANNERS)


def test_ten_hours_from_friday_morning_end_on_monday(planner):
    plan = planned(WEEKDAYS, job("J", 600, release="01-08 08:00"), planner=planner)
    assert plan["J", "1"][:3] == ("lathe", at("01-08 08:00"), at("01-11 10:00"))


def test_work_that_may_not_pause_and_fits_no_shift_is_reported_and_the_rest_planned(planner):
    long = routed("long", step("1", 600, splittable=False), step("2", 10))
    plan = planned(WEEKDAYS, long, job("other"), planner=planner)
    assert plan["long", "1"].start is None
    assert plan["long", "1"].note == "may not pause, and lathe is never open for 10 h at a stretch"
    assert plan["long", "2"].note == "follows operation 1, which cannot be placed"
    assert plan["other", "1"].end == at("09:00")


def test_work_that_may_not_pause_takes_the_resource_with_a_long_enough_shift(planner):
    mill = Resource("mill", calendar=shifts("Wed 06:00-14:00", "Wed 14:00-22:00"))
    plan = planned(WEEKDAYS, mill, job("J", 600, "lathe|mill", splittable=False), planner=planner)
    assert plan["J", "1"][:3] == ("mill", at("01-06 06:00"), at("01-06 16:00"))


@pytest.mark.parametrize(
    ("release", "splittable", "start", "end"),
    [
        ("11:30", True, "11:30", "13:00"),
        ("11:30", False, "12:30", "13:30"),
        ("11:00", False, "11:00", "12:00"),
        ("12:00", True, "12:30", "13:30"),
    ],
)
def test_an_hour_of_work_around_lunch(planner, release, splittable, start, end):
    plan = planned(WITH_LUNCH, job("J", release=release, splittable=splittable), planner=planner)
    assert (plan["J", "1"].start, plan["J", "1"].end) == (at(start), at(end))


@pytest.mark.parametrize(
    ("day", "next_day", "hours"), [("03-27", "03-28", 7), ("10-30", "10-31", 9)]
)
def test_a_night_shift_keeps_its_printed_hours_when_the_clocks_change(
    planner, day, next_day, hours
):
    nights = Resource("lathe", calendar=shifts("22:00-06:00"))
    for extra, end in ((0, "06:00"), (1, "22:01")):
        plan = planned(nights, job("J", 60 * hours + extra), now=f"{day} 12:00", planner=planner)
        assert plan["J", "1"].end == at(f"{next_day} {end}")


def test_work_pauses_over_a_holiday_and_over_downtime(planner):
    calendar = shifts("Mon-Fri 08:00-16:00", closed=["2027-01-05"])
    lathe = Resource("lathe", calendar=calendar, outages=(Outage(at("09:00"), at("11:00")),))
    assert planned(lathe, job("J", 420), planner=planner)["J", "1"].end == at("01-06 09:00")


def test_a_resource_that_is_down_until_further_notice_gets_only_what_fits_before(planner):
    lathe = Resource("lathe", outages=(Outage(at("09:00"), None),))
    plan = planned(
        lathe, job("short"), job("long", 120), job("free", 120, "lathe|mill"), planner=planner
    )
    assert plan["short", "1"].end == at("09:00")
    assert plan["long", "1"].note == "lathe is down until further notice"
    assert plan["free", "1"].resource == "mill"


def test_work_that_takes_years_or_is_released_next_autumn_is_planned(planner):
    mondays = Resource("lathe", calendar=shifts("Mon 08:00-09:00"))
    mill = Resource("mill", calendar=WEEKDAYS.calendar)
    jobs = job("slow", 60 * 105), job("far", 60, "mill", release="10-02 08:00")
    plan = planned(mondays, mill, *jobs, planner=planner)
    assert plan["slow", "1"].end == at("09:00") + 104 * 7 * 86_400
    assert plan["far", "1"].start == at("10-04 08:00")


def test_work_beyond_ten_years_of_open_time_is_reported(planner):
    mondays = Resource("lathe", calendar=shifts("Mon 08:00-09:00"))
    assert "ten years" in planned(mondays, job("J", 60 * 600), planner=planner)["J", "1"].note


def test_a_lag_runs_on_in_closed_time(planner):
    paint = routed("J", step("1", 480), step("2", lag_s=17 * 3600))
    assert planned(WEEKDAYS, paint, planner=planner)["J", "2"].start == at("01-05 09:00")


def test_work_goes_on_only_while_both_machine_and_operator_are_there(planner):
    operator = Operator("turner", frozenset({"turn"}), shifts("10:00-13:00"))
    plan = planned(WITH_LUNCH, job("J", 180, skill="turn"), operators=(operator,), planner=planner)
    assert plan["J", "1"][1:5] == (at("10:00"), at("01-05 10:30"), None, "turner")
