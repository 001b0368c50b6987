"""The rules of a real plant in a published plan, as facts arrive."""

from dataclasses import replace

from scheduler.calendars import Calendar
from scheduler.planning.model.problem import Finished, Resource, Running
from tests.planning.making import at, job, problem, routed, shifts, step, with_progress
from tests.planning.test_live import Floor
from tests.planning.test_rules import EARLY, LATE, OVEN, coated, span, times


def test_overtime_pulls_all_work_after_it_earlier():
    lathe = Resource("lathe", calendar=shifts("Mon-Fri 08:00-16:00"))
    floor = Floor(problem(lathe, *(job(f"J{n}", 30) for n in range(96))))
    assert max(place.end for place in floor.plan.values()) == at("01-11 16:00")
    saturday = Calendar.parse(
        "Europe/Berlin", ["Mon-Fri 08:00-16:00"], extra=["2027-01-09 08:00-16:00"]
    )
    floor.tell("08:00", resources=(replace(lathe, calendar=saturday),))
    assert max(place.end for place in floor.plan.values()) == at("01-09 16:00")


def test_work_that_slips_past_the_end_of_a_shift_is_handed_over():
    work = routed("A", step("1", 60, "saw"), step("2", 298, skill="mill"))
    floor = Floor(problem(work, operators=(EARLY, LATE)))
    assert floor.plan["A", "2"].handovers == ()
    floor.estimate("08:30", "A", 40, on="saw")
    place = floor.plan["A", "2"]
    assert (place.end, place.handovers) == (at("14:08"), ((at("14:00"), "late"),))
    restarted = replace(floor.live.problem(), now=at("08:30"))
    assert Floor(restarted, floor.plan).first is None


def test_a_batch_waits_for_a_member_that_is_a_little_late():
    second = routed("B", step("1", 60), step("2", 240, "oven", family="x"))
    floor = Floor(problem(OVEN, job("A", 240, "oven", family="x"), second))
    floor.settle(at("08:00"))
    assert times(floor.plan, "A") == times(floor.plan, "B", "2") == span("09:00", "13:00")
    assert floor.estimate("08:30", "B", 34) is None
    floor.estimate("08:40", "B", 40)
    assert times(floor.plan, "A") == times(floor.plan, "B", "2") == span("09:20", "13:20")


def test_cleaning_is_put_off_while_the_booth_overruns():
    floor = Floor(problem(job("B", 300, "booth", due="13:00", weight=9), coated()))
    floor.settle(at("08:00"))
    assert times(floor.plan, "A", "clean") == span("10:00", "11:00")
    floor.estimate("09:00", "B", 300, on="booth")
    assert times(floor.plan, "A", "clean") == span("11:00", "12:00")
    assert floor.plan["A", "coat"].note == ""


def test_an_assembly_follows_its_part_through_a_hold_an_edit_and_its_finish():
    bike, wheel = job("bike", 60, "bench", after_jobs=("wheel",)), job("wheel", 120)
    floor = Floor(problem(bike, wheel))
    floor.tell("08:00", replace(wheel, withheld="on hold"))
    assert floor.plan["bike", "1"].note == "waits for job wheel (on hold)"
    floor.tell("08:00", job("wheel", 180))
    assert times(floor.plan, "bike") == span("11:00", "12:00")
    floor.tell("09:00", job("bike", 60, "bench"), removed=["wheel"])
    assert times(floor.plan, "bike") == span("09:00", "10:00")


def test_a_third_step_keeps_waiting_when_the_second_is_reported_early():
    work = routed("A", step("1", 240), step("2", 30, "mill"), step("3", 10, "saw"))
    floor = Floor(problem(work))
    floor.estimate("08:00", "A", 240)
    started = Running("mill", at("08:30"), at("08:30"), 1800)
    floor.tell("08:30", with_progress(floor.jobs["A"], "2", started))
    assert floor.plan["A", "3"].start == at("12:00")


def test_work_that_is_put_off_stays_so_until_its_job_needs_the_time():
    work = routed("A", step("1"), step("2", 60, "mill"), due="01-06 12:00")
    floor = Floor(problem(work, job("B", 60, due="09:00"), just_in_time_s=7200))
    assert times(floor.plan, "A") == span("01-06 08:00", "01-06 09:00")
    assert floor.settle(at("08:00")) == []
    floor.tell("08:40", with_progress(floor.jobs["B"], "1", Finished(at("08:40"))))
    assert (floor.tell("01-05 12:00"), floor.settle(at("01-05 12:00"))) == (None, [])
    assert times(floor.plan, "A") == span("01-06 08:00", "01-06 09:00")
    floor.tell("01-05 12:00", replace(work, due=at("01-05 20:00")))
    assert times(floor.plan, "A") == span("01-05 16:00", "01-05 17:00")
    floor.tell("01-05 12:00", replace(work, due=at("01-08 20:00")))
    assert times(floor.plan, "A") == span("01-08 16:00", "01-08 17:00")
