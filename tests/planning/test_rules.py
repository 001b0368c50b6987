"""The rules of a real plant, one example at a time. Work begins on a Monday at 08:00."""

from dataclasses import replace

import pytest

from scheduler.planning.model.problem import (
    Finished,
    Mode,
    Need,
    Operation,
    Operator,
    Outage,
    Pin,
    Resource,
    Running,
    Transfer,
)
from tests.planning.making import PLANNERS, at, job, minutes, planned, routed, shifts, step

TENS = Transfer(0.1, 0.1)
OVEN = Resource("oven", 2, batch=True)
EARLY = Operator("early", frozenset(["mill"]), shifts("06:00-14:00"))
LATE = Operator("late", frozenset(["mill"]), shifts("14:00-22:00"))
DAY = Operator("day", frozenset(["mill"]), shifts("08:00-16:00"))
every_planner = pytest.mark.parametrize("planner", PLANNERS)


def span(start, end):
    return at(start), at(end)


def times(plan, name, operation="1"):
    return plan[name, operation][1:3]


def last_end(plan):
    return max(place.end for place in plan.values())


def running(on, minutes, since="08:00", **terms):
    return Running(on, at(since), at(since), 60 * minutes, **terms)


@every_planner
def test_the_next_shift_takes_over(planner):
    plan = planned(
        job("A", 720, skill="mill"), operators=(EARLY, LATE), now="06:00", planner=planner
    )
    place = plan["A", "1"]
    assert (place.end, place.operator) == (at("18:00"), "early")
    assert place.handovers == ((at("14:00"), "late"),)


def test_running_work_is_handed_over_unless_the_next_shift_is_running_other_work():
    work = job("A", 600, skill="mill", progress=running("lathe", 600, operator="early"))
    place = planned(work, operators=(EARLY, LATE))["A", "1"]
    assert (place.end, place.handovers) == (at("18:00"), ((at("14:00"), "late"),))
    other = job(
        "B", 60, "mill", skill="mill", progress=running("mill", 60, "14:00", operator="late")
    )
    place = planned(work, other, operators=(EARLY, LATE), now="14:00")["A", "1"]
    assert (place.end, place.handovers) == (at("01-05 10:00"), ())


def test_an_operator_is_free_for_other_work_until_the_handover():
    first = Operator("first", frozenset(["mill"]), shifts("08:00-18:00"))
    second = Operator("second", frozenset(["mill", "saw"]), shifts("10:00-22:00"))
    jobs = job("A", 720, skill="mill", due="20:00"), job("B", 480, "saw", skill="saw", due="18:00")
    plan = planned(*jobs, operators=(first, second))
    assert (times(plan, "A"), times(plan, "B")) == (span("08:00", "20:00"), span("10:00", "18:00"))


def test_a_colleague_stands_in_during_an_operators_downtime():
    away = replace(DAY, outages=(Outage(*span("10:00", "13:00")),))
    work = job("A", 240, skill="mill")
    assert planned(work, operators=(away,))["A", "1"].end == at("15:00")
    stand_in = Operator("stand-in", frozenset(["mill"]), shifts("10:00-14:00"))
    assert planned(work, operators=(away, stand_in))["A", "1"].end == at("12:00")


@every_planner
@pytest.mark.parametrize(("attention", "end"), [(50, "12:00"), (51, "16:00")])
def test_one_operator_tends_two_machines_if_their_attention_suffices(planner, attention, end):
    jobs = (job(on, 240, on, skill="mill", attention=attention) for on in ("m1", "m2"))
    assert last_end(planned(*jobs, operators=(DAY,), planner=planner)) == at(end)


@every_planner
def test_a_machine_that_is_only_set_up_runs_on_after_the_operator_has_gone_home(planner):
    jobs = (job(on, 600, on, setup=30, skill="mill", attends_setup=True) for on in ("m1", "m2"))
    plan = planned(*jobs, operators=(DAY,), planner=planner)
    assert sorted(place.end for place in plan.values()) == [at("18:30"), at("19:00")]


def test_a_setter_who_is_taken_later_sets_up_before_the_material_comes():
    pinned = job("A", 420, "mill", skill="mill", pin=Pin(at("09:00")))
    waiting = job("B", setup=30, skill="mill", attends_setup=True, release="12:00")
    place = planned(pinned, waiting, operators=(DAY,))["B", "1"]
    assert (place.setup_start, place.start) == span("08:00", "12:00")


@every_planner
def test_two_machines_take_turns_with_one_fixture_which_the_setup_holds_too(planner):
    plan = planned(*(job(on, 60, on, needs=["fixture"]) for on in ("m1", "m2")), planner=planner)
    assert last_end(plan) == at("10:00")
    assert plan["m1", "1"].needs == (Need("fixture"),)
    jobs = (job(on, 60, on, setup=30, needs=["fixture"]) for on in ("m1", "m2"))
    assert last_end(planned(*jobs, planner=planner)) == at("11:00")


@pytest.mark.parametrize("scale", [1, 2_500])
def test_needs_share_a_capacity_by_their_amounts(scale):
    amounts = {"A": 3, "B": 1, "C": 2, "D": 2}
    jobs = (job(name, 60, name, needs=[("fitters", scale * n)]) for name, n in amounts.items())
    plan = planned(Resource("fitters", 4 * scale), *jobs)
    assert times(plan, "A") == times(plan, "B") != times(plan, "C") == times(plan, "D")
    assert last_end(plan) == at("10:00")


def test_another_mode_is_taken_while_a_need_is_down_and_work_pauses_with_its_needs():
    modes = Mode("lathe", 3600, 0, (Need("fixture"),)), Mode("lathe", 5400, 0, (Need("vice"),))
    fixture = Resource("fixture", outages=(Outage(*span("08:30", "20:00")),))
    assert planned(fixture, routed("A", Operation("1", modes)))["A", "1"].needs == (Need("vice"),)
    assert planned(fixture, job("A", needs=["fixture"]))["A", "1"].end == at("20:30")


def test_a_need_above_its_capacity_is_named():
    plan = planned(Resource("fitters", 4), job("A", needs=[("fitters", 5)]))
    assert plan["A", "1"].note == "needs 5 of fitters, which has a capacity of 4"


@every_planner
@pytest.mark.parametrize(
    ("second", "start", "end"), [(100, "08:10", "09:50"), (50, "08:55", "09:45")]
)
def test_a_step_overlaps_the_one_before_but_cannot_overtake_it(planner, second, start, end):
    work = routed("A", step("1", 100, transfer=TENS), step("2", second, "mill"))
    assert times(planned(work, planner=planner), "A", "2") == span(start, end)


def test_running_steps_pass_their_batches_on():
    first = step("1", 100, transfer=Transfer(0, 0.1), progress=running("lathe", 100))
    second = step("2", 50, "mill", transfer=Transfer(0, 0.1), progress=running("mill", 50))
    plan = planned(routed("A", first, second, step("3", 100, "saw")))
    assert plan["A", "2"].end == at("09:45")
    assert times(plan, "A", "3") == span("08:15", "09:55")


@pytest.mark.parametrize("second", [running("mill", 30), Finished(at("08:00"))])
def test_a_third_step_waits_for_the_first_where_reports_overlap(second):
    first = step("1", 240, progress=running("lathe", 240))
    work = routed("A", first, step("2", 30, "mill", progress=second), step("3", 10, "saw"))
    assert planned(work)["A", "3"].start == at("12:00")


@every_planner
def test_an_assembly_waits_for_its_parts(planner):
    bike = job("bike", 60, "bench", after_jobs=("frame", "wheel"))
    plan = planned(bike, job("frame", 120), job("wheel", 180, "mill"), planner=planner)
    assert times(plan, "bike") == span("11:00", "12:00")


@pytest.mark.parametrize("planner", ["default", "spectral", "edf"])
def test_an_assemblys_due_date_pulls_its_parts(planner):
    bike = job("bike", 60, "bench", due="11:00", after_jobs=("frame",))
    plan = planned(job("other", 60, due="17:00"), job("frame", 120), bike, planner=planner)
    assert times(plan, "bike") == span("10:00", "11:00")


def test_a_part_that_cannot_come_shows_on_the_assembly():
    bike, wheel = job("bike", after_jobs=("wheel",)), job("wheel")
    held = replace(wheel, withheld="on hold: no spokes")
    assert planned(bike, held)["bike", "1"].note == "waits for job wheel (on hold: no spokes)"
    assert planned(bike)["bike", "1"].note == "waits for job wheel, which is not being planned"
    down = Resource("lathe", outages=(Outage(0, None),))
    assert (
        planned(bike, wheel, down)["bike", "1"].note == "follows job wheel, which cannot be placed"
    )
    circle = planned(bike, job("wheel", after_jobs=("bike",)))
    assert circle["bike", "1"].note == "waits for job wheel, which waits for this one"


@every_planner
def test_only_the_step_that_lacks_material_waits_for_it(planner):
    work = routed("A", step("1"), step("2"), step("3", not_before=at("01-06 08:00")))
    plan = planned(work, planner=planner)
    assert [place.start for place in plan.values()] == [at("08:00"), at("09:00"), at("01-06 08:00")]


def test_loads_of_one_family_wait_for_each_other_and_the_longest_sets_the_time():
    loads = job("A", 180, "oven", family="x"), job("B", 240, "oven", family="x", release="09:00")
    plan = planned(OVEN, *loads, job("C", 120, "oven", family="y"))
    assert times(plan, "C") == span("08:00", "10:00")
    assert times(plan, "A") == times(plan, "B") == span("10:00", "14:00")
    plan = planned(OVEN, job("A", 240, "oven", family="x"), loads[1])
    assert times(plan, "A") == times(plan, "B") == span("09:00", "13:00")


@every_planner
def test_a_batch_holds_no_more_than_its_capacity(planner):
    plan = planned(OVEN, *(job(name, 60, "oven", family="x") for name in "ABC"), planner=planner)
    assert sorted(place.start for place in plan.values()) == [at("08:00")] * 2 + [at("09:00")]


def test_nothing_joins_a_batch_that_has_started():
    started = job("A", 240, "oven", family="x", progress=running("oven", 240))
    assert planned(OVEN, started, job("B", 60, "oven", family="x"))["B", "1"].start == at("12:00")


def coated(**cleaning):
    return routed(
        "A", step("clean", 60, "bath", **cleaning), step("coat", 60, "booth", max_lag_s=7200)
    )


@every_planner
def test_cleaning_waits_until_coating_can_follow_in_time(planner):
    booth = Resource("booth", calendar=shifts("14:00-18:00"))
    plan = planned(booth, coated(), planner=planner)
    assert (times(plan, "A", "clean"), plan["A", "coat"].note) == (span("11:00", "12:00"), "")


def test_what_has_been_cleaned_is_coated_ahead_of_more_urgent_work():
    cleaned = coated(progress=Finished(at("07:00")))
    assert planned(job("B", 240, "booth", due="12:00"), cleaned)["A", "coat"].start == at("08:00")


def test_a_wait_that_facts_or_calendars_make_too_long_is_noted():
    booth = Resource("booth", calendar=shifts("14:00-18:00"))
    plan = planned(booth, coated(progress=Finished(at("07:00"))))
    assert (
        plan["A", "coat"].note
        == "its max_lag of 2 h cannot be kept: operation clean has started already"
    )
    plan = planned(booth, Resource("bath", calendar=shifts("08:00-10:00")), coated())
    assert times(plan, "A", "coat") == span("14:00", "15:00")
    assert plan["A", "coat"].note.endswith("operation clean cannot be timed to suit it")


@every_planner
def test_work_starts_no_sooner_than_needed_and_passes_work_that_is_due_before_it(planner):
    lathe = Resource("lathe", calendar=shifts("Mon-Fri 08:00-16:00"))
    jobs = job("A", 120, due="01-08 16:00"), job("B", 600, due="01-06 09:00"), job("C", 30)
    plan = planned(lathe, *jobs, just_in_time_s=86_400, planner=planner)
    assert times(plan, "A") == span("01-07 14:00", "01-07 16:00")
    plain = planned(lathe, *jobs, planner=planner)
    assert (plan["B", "1"], plan["C", "1"]) == (plain["B", "1"], plain["C", "1"])


def test_batches_and_longest_waits_are_kept_when_work_is_put_off():
    baked = [
        routed(name, step("1", 30), step("2", 60, "oven", family="x", max_lag_s=3600), due="20:00")
        for name in "AB"
    ]
    baked = [
        replace(
            one, operations=(one.operations[0], replace(one.operations[1], not_before=at("09:00")))
        )
        for one in baked
    ]
    plan = planned(OVEN, *baked, just_in_time_s=3600)
    assert times(plan, "A", "2") == times(plan, "B", "2") == span("18:00", "19:00")
    assert sorted(plan[name, "1"].start for name in "AB") == [at("17:00"), at("17:30")]


@every_planner
def test_a_machine_keeps_its_family_past_work_without_one(planner):
    lathe = Resource("lathe", setups_s=minutes({("a", "b"): 60}), family="a")
    work = routed("A", step("1", 1), step("2", family="b"))
    assert planned(lathe, work, planner=planner)["A", "2"].start == at("09:01")


@pytest.mark.parametrize(
    ("before", "after", "setup"),
    [
        ("a", "b", 10),
        ("x", "b", 20),
        ("a", "x", 30),
        ("x", "y", 40),
        ("x", "x", 0),
        ("b", "b", 0),
        ("", "b", 0),
    ],
)
def test_a_star_matches_any_other_family_and_a_listed_pair_outranks_it(before, after, setup):
    changes = minutes({("a", "b"): 10, ("*", "b"): 20, ("a", "*"): 30, ("*", "*"): 40})
    lathe = Resource("lathe", setups_s=changes, family=before)
    assert planned(lathe, job("A", family=after))["A", "1"].start == at("08:00") + 60 * setup
