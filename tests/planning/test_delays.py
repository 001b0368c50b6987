"""Each late job says what held it."""

from scheduler.planning.checks.delays import DelayExplainer
from scheduler.planning.model.problem import Operator, Outage, Pin, Resource, Running
from scheduler.planning.solver import solve
from tests.planning.making import at, job, minutes, problem, routed, shifts, step, with_progress


def why(*things, **terms):
    whole = problem(*things, **terms)
    delays = DelayExplainer(whole, solve(whole, planner="edf")).delays("J")
    return [(delay.kind, delay.duration_s // 60, delay.text) for delay in delays]


def test_a_queue_and_a_setup():
    lathe = Resource("lathe", setups_s=minutes({("a", "b"): 20}))
    assert why(lathe, job("A", 90, due="09:00", family="a"), job("J", family="b")) == [
        ("resource", 90, "operation 1 waits 1 h 30 min for lathe, which is busy with A"),
        ("setup", 20, "operation 1 waits 20 min for the setup of lathe"),
    ]


def test_an_operator():
    jobs = (
        job("A", on="mill", due="09:00", skill="any", pin=Pin(at("08:00"))),
        job("J", skill="any"),
    )
    assert why(*jobs, operators=(Operator("setter", frozenset({"any"})),)) == [
        ("operator", 60, "operation 1 waits 1 h for setter, which is busy with A")
    ]


def test_closed_time_and_downtime():
    assert why(Resource("lathe", calendar=shifts("10:00-16:00")), job("J")) == [
        ("closed", 120, "operation 1 loses 2 h while lathe is closed")
    ]
    broken = Resource("lathe", outages=(Outage(at("08:30"), at("09:00"), "spindle"),))
    assert why(broken, job("J")) == [
        ("closed", 30, "operation 1 loses 30 min while lathe is down (spindle)")
    ]


def test_a_predecessor_that_overruns():
    slow = with_progress(
        routed("J", step("1"), step("2")), "1", Running("lathe", at("07:00"), at("08:00"), 2700)
    )
    assert why(slow) == [
        ("predecessor", 45, "operation 2 waits 45 min for operation 1"),
        ("overrun", 45, "operation 1 runs 45 min over its time on lathe"),
    ]


def test_a_pin_a_release_and_work_that_has_no_place():
    assert why(job("J", pin=Pin(at("14:00")))) == [
        ("pin", 360, "operation 1 waits 6 h for its pin")
    ]
    assert why(job("J", release="09:00", due="09:30"))[0][:2] == ("release", 60)
    assert why(job("J", skill="weld")) == [("unplaced", 0, "no operator has the skill weld")]
