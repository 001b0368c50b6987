"""Capacity, routings, setups, operators, facts and pins, under every planner."""

from dataclasses import replace

import pytest

from scheduler.planning.model.plan import Placement
from scheduler.planning.model.problem import (
    Finished,
    Job,
    Objective,
    Operator,
    Pin,
    Resource,
    Running,
)
from tests.planning.making import (
    PLANNERS,
    at,
    job,
    minutes,
    planned,
    routed,
    shifts,
    step,
    with_progress,
)

pytestmark = pytest.mark.parametrize("planner", PLANNERS)


def starts(plan):
    return sorted(place.start for place in plan.values())


def test_the_fourth_job_waits_for_a_capacity_of_three(planner):
    plan = planned(Resource("oven", 3), *(job(name, on="oven") for name in "ABCD"), planner=planner)
    assert starts(plan) == [at("08:00")] * 3 + [at("09:00")]


def test_a_capacity_beyond_all_need_costs_nothing(planner):
    plan = planned(
        Resource("yard", 10**9), *(job(name, on="yard") for name in "ABC"), planner=planner
    )
    assert starts(plan) == [at("08:00")] * 3


def test_a_step_of_no_duration_keeps_its_order_and_waits_for_no_machine(planner):
    desk = Resource("desk", calendar=shifts("Fri 08:00-09:00"))
    signed = routed("J", step("1"), step("sign", 0, "desk"), step("stamp", 0, "mill"), step("4"))
    plan = planned(desk, signed, job("long", 600, "mill"), planner=planner)
    assert [plan["J", name].start for name in ("sign", "stamp", "4")] == [at("09:00")] * 3
    assert plan["long", "1"].start == at("08:00")


def test_no_work_at_all_or_for_one_resource_is_fine(planner):
    assert planned(planner=planner) == {}
    assert planned(Resource("idle"), planner=planner) == {}
    assert planned(Resource("idle"), job("J"), planner=planner)["J", "1"].resource == "lathe"


def test_branches_run_side_by_side_and_join_whatever_order_they_are_listed_in(planner):
    join = step("join", 10, "bench", after=("left", "right"))
    branches = step("left", 30, after=("cut",)), step("right", 60, "mill", after=("cut",))
    plan = planned(Job("J", (join, *branches, step("cut", 10, "saw"))), planner=planner)
    assert plan["J", "left"].start == plan["J", "right"].start == at("08:10")
    assert plan["J", "join"].start == at("09:10")


def test_a_family_between_two_others_needs_both_of_its_setups(planner):
    lathe = Resource("lathe", setups_s=minutes({("A", "B"): 5, ("A", "C"): 20, ("C", "B"): 30}))
    a = job("a", family="A", pin=Pin(at("08:00")))
    c = job("c", family="C", release="08:30", due="10:30", gain=1)
    for pin, c_start in (("10:50", "09:20"), ("10:49", "11:49")):
        plan = planned(lathe, a, job("b", family="B", pin=Pin(at(pin))), c, planner=planner)
        assert plan["c", "1"].start == at(c_start)
        assert plan["b", "1"].setup_start == at("10:20" if pin == "10:50" else "10:44")


def test_a_setup_needs_open_time_but_need_not_wait_for_the_predecessor(planner):
    calendar = shifts("08:00-12:00", "12:30-16:30")
    lathe = Resource("lathe", 1, calendar, setups_s=minutes({("A", "B"): 20}), family="A")
    follows = routed("J", step("1", 60, "saw"), step("2", family="B"))
    early = planned(lathe, follows, planner=planner)["J", "2"]
    assert (early.setup_start, early.start) == (at("08:40"), at("09:00"))
    late = planned(lathe, job("J", family="B"), now="11:50", planner=planner)["J", "1"]
    assert (late.setup_start, late.start) == (at("11:50"), at("12:40"))


def test_an_operator_stays_for_the_whole_operation(planner):
    jobs = (
        job("A", skill="turn"),
        job("B", on="mill", skill="mill"),
        job("C", on="saw", skill="weld"),
    )
    plan = planned(
        *jobs, operators=(Operator("both", frozenset({"turn", "mill"})),), planner=planner
    )
    assert {plan["A", "1"].start, plan["B", "1"].start} == {at("08:00"), at("09:00")}
    assert plan["C", "1"].note == "no operator has the skill weld"


def test_held_work_is_left_out_while_its_running_step_goes_on(planner):
    held = routed("held", step("1"), step("2"), withheld="on hold: no steel")
    held = with_progress(held, "1", Running("lathe", at("07:30"), at("07:30"), 3600))
    plan = planned(held, job("next"), planner=planner)
    assert plan["held", "1"].end == plan["next", "1"].start == at("08:30")
    assert plan["held", "2"].note == "on hold: no steel"


def test_work_that_started_out_of_order_on_another_machine_is_planned_around(planner):
    odd = routed("odd", step("1", 30, "saw"), step("2"), step("3", 10))
    odd = with_progress(odd, "2", Running("mill", at("07:45"), at("07:45"), 3600))
    plan = planned(odd, job("other", on="mill"), planner=planner)
    assert plan["odd", "2"][:3] == ("mill", at("07:45"), at("08:45"))
    assert plan["odd", "1"].start == at("08:00")
    assert plan["odd", "3"].start == plan["other", "1"].start == at("08:45")


def test_new_work_waits_until_a_resource_is_no_longer_over_capacity(planner):
    running = [
        job(f"R{left}", on="oven", progress=Running("oven", at("07:00"), at("08:00"), 60 * left))
        for left in (10, 20, 30)
    ]
    plan = planned(Resource("oven", 2), *running, job("J", on="oven"), planner=planner)
    assert plan["J", "1"].start == at("08:20")


def test_work_that_overruns_with_no_news_does_not_end_in_the_past(planner):
    late = with_progress(
        routed("J", step("1"), step("2")), "1", Running("lathe", at("05:00"), at("05:00"), 3600)
    )
    plan = planned(late, planner=planner)
    assert plan["J", "1"].end == plan["J", "2"].start == at("08:00")


def test_finished_work_leaves_the_plan_and_its_lag_still_counts(planner):
    cooling = with_progress(
        routed("J", step("1"), step("2", lag_s=3600)), "1", Finished(at("07:30"))
    )
    assert planned(cooling, planner=planner) == {
        ("J", "2"): Placement("lathe", at("08:30"), at("09:30"))
    }


def test_a_pin_holds_while_other_work_fills_the_time_around_it(planner):
    pinned = routed("pinned", step("1", 300, "saw"), step("2", pin=Pin(at("14:00"))))
    rush = job("rush", 120, "saw", due="10:00", weight=100)
    plan = planned(pinned, rush, *(job(name, 150, due="12:00") for name in "ABC"), planner=planner)
    assert plan["pinned", "2"][1:6] == (at("14:00"), at("15:00"), None, "", "")
    assert sorted(plan[name, "1"].start for name in "ABC") == [
        at("08:00"),
        at("10:30"),
        at("15:00"),
    ]


def test_pins_make_room_for_each_other_where_they_have_a_choice(planner):
    either = job("either", on="lathe|mill", pin=Pin(at("09:00")))
    plan = planned(either, job("only", pin=Pin(at("09:30"))), planner=planner)
    assert [place[:2] for place in plan.values()] == [("mill", at("09:00")), ("lathe", at("09:30"))]


@pytest.mark.parametrize(
    ("pin", "start", "why"),
    [
        ("07:00", "10:00", "that time has passed"),
        ("09:30", "10:00", "lathe is closed, down or taken then"),
        ("17:00", "01-05 08:00", "lathe is closed, down or taken then"),
    ],
)
def test_facts_beat_a_pin_and_the_plan_says_so(planner, pin, start, why):
    running = job("running", progress=Running("lathe", at("08:00"), at("08:00"), 7200))
    lathe = Resource("lathe", calendar=shifts("08:00-16:00"))
    place = planned(lathe, running, job("J", pin=Pin(at(pin))), planner=planner)["J", "1"]
    assert (place.start, place.note) == (at(start), f"its pin cannot be kept: {why}")


def test_a_pin_that_its_predecessor_cannot_make_is_reported(planner):
    hasty = routed("J", step("1", 120, "saw"), step("2", pin=Pin(at("09:00"))))
    place = planned(hasty, planner=planner)["J", "2"]
    assert (place.start, place.note) == (
        at("10:00"),
        "its pin cannot be kept: operation 1 is not over in time",
    )


def test_under_gain_a_hopeless_job_pays_and_delays_no_job_that_is_on_time(planner):
    hopeless = routed("hopeless", step("1", 120), step("2", 120), due="10:00", gain=500)
    others = [replace(job(f"J{n}", due=f"{9 + n:02}:00", gain=10), penalty=1) for n in range(3)]
    plan = planned(hopeless, *others, objective=Objective.GAIN, planner=planner)
    assert [plan[f"J{n}", "1"].end for n in range(3)] == [at("09:00"), at("10:00"), at("11:00")]
    assert plan["hopeless", "2"].end == at("15:00")


def test_an_operations_own_setup_comes_before_its_work(planner):
    place = planned(job("A", 200, setup=30), planner=planner)["A", "1"]
    assert (place.setup_start, place.start, place.end) == (at("08:00"), at("08:30"), at("11:50"))


@pytest.mark.parametrize(("listed", "start"), [(10, "08:10"), (0, "08:00")])
def test_a_listed_changeover_replaces_an_operations_own_setup(planner, listed, start):
    lathe = Resource("lathe", setups_s=minutes({("steel", "brass"): listed}), family="steel")
    plan = planned(lathe, job("A", family="brass", setup=30), planner=planner)
    assert plan["A", "1"].start == at(start)


@pytest.mark.parametrize(("capacity", "last"), [(1, "11:30"), (2, "10:00"), (3, "08:30")])
def test_a_setup_takes_one_place_of_its_resource(planner, capacity, last):
    jobs = (job(name, setup=30) for name in "ABC")
    plan = planned(Resource("lathe", capacity), *jobs, planner=planner)
    assert max(place.start for place in plan.values()) == at(last)
    assert all(place.start - place.setup_start == 1800 for place in plan.values())
