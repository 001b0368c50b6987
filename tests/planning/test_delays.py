"""Each late job says what held it."""

from scheduler.planning.checks.delays import DelayExplainer
from scheduler.planning.checks.validator import checked
from scheduler.planning.model.plan import Placement
from scheduler.planning.model.problem import (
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
        ("downtime", 30, "operation 1 loses 30 min while lathe is down (spindle)")
    ]


def test_a_predecessor_that_overruns():
    slow = with_progress(
        routed("J", step("1"), step("2")), "1", Running("lathe", at("07:00"), at("08:00"), 2700)
    )
    assert why(slow) == [
        ("overrun", 45, "operation 1 runs 45 min over its time on lathe"),
    ]


def test_a_pin_a_release_and_work_that_has_no_place():
    assert why(job("J", pin=Pin(at("14:00")))) == [
        ("pin", 360, "operation 1 waits 6 h for its pin")
    ]
    assert why(job("J", release="09:00", due="09:30"))[0][:2] == ("release", 60)
    assert why(job("J", skill="weld")) == [("unplaced", 0, "no operator has the skill weld")]


def test_a_downtime_gets_only_its_own_hours_and_the_reasons_add_up_to_the_lateness():
    lathe = Resource("lathe", 1, shifts("08:00-16:00"), (Outage(at("13:00"), at("17:00"), "belt"),))
    late = routed("J", step("1", 600), step("2", 60, lag_s=1800), due="20:00")
    assert why(lathe, late) == [
        ("closed", 960, "operation 1 loses 16 h while lathe is closed"),
        ("downtime", 180, "operation 1 loses 3 h while lathe is down (belt)"),
        ("predecessor", 30, "operation 2 waits 30 min for the lag after operation 1"),
        ("slack", -60, "its due date allows for 1 h of waiting"),
    ]  # It ends on Tuesday at 14:30, which is 18 h 30 min late.


def test_a_job_that_could_never_have_been_on_time():
    assert why(job("J", 90, due="07:00")) == [
        ("overdue", 60, "it is overdue by 1 h already"),
        ("work", 90, "its own operations take 1 h 30 min longer than its due date allows"),
    ]


def given(places, *things, **terms):
    """Why job J waits in a plan that is given, by each step's resource, start and end."""
    whole = problem(*things, **terms)
    plan = {
        (name[:-1], name[-1]): Placement(on, at(start), at(end))._replace(**dict(*more))
        for name, (on, start, end, *more) in places.items()
    }
    return [delay.text for delay in DelayExplainer(whole, checked(whole, plan)).delays("J")]


def test_a_fixture_and_not_the_bench_that_has_room():
    jig = {"needs": (Need("jig"),)}
    places = {"A1": ("bench", "08:00", "09:00", jig), "J1": ("bench", "09:00", "10:00", jig)}
    jobs = (job(name, on="bench", needs=["jig"]) for name in "AJ")
    assert given(places, Resource("bench", 2), *jobs) == [
        "operation 1 waits 1 h for jig, which is busy with A"
    ]


def test_the_gap_between_two_shifts_and_an_operator_who_is_away():
    away = (Outage(at("08:00"), at("08:20"), "training"),)
    operators = (
        Operator("early", frozenset("s"), shifts("06:00-09:00"), away),
        Operator("late", frozenset("s"), shifts("09:30-18:00")),
    )
    people = {"operator": "early", "handovers": ((at("09:00"), "late"),)}
    assert given(
        {"J1": ("lathe", "08:20", "09:50", people)}, job("J", skill="s"), operators=operators
    ) == [
        "operation 1 loses 30 min while late is off",
        "operation 1 loses 20 min while early is away (training)",
    ]


def test_a_batch_that_fills_and_has_a_longer_member():
    places = dict.fromkeys(("A1", "J1"), ("oven", "09:00", "11:30"))
    jobs = job("A", 150, "oven", release="09:00"), job("J", 120, "oven")
    assert given(places, Resource("oven", 2, batch=True), *jobs) == [
        "operation 1 waits 1 h for its batch in oven",
        "operation 1 stays 30 min longer in oven, for its batch",
    ]


def test_a_part_that_waits_for_material():
    places = {"wheel1": ("lathe", "10:00", "11:00"), "J1": ("bench", "11:00", "12:00")}
    jobs = job("wheel", not_before=at("10:00")), job("J", on="bench", after_jobs=("wheel",))
    assert given(places, *jobs) == [
        "it waits for job wheel, whose operation 1 waits 2 h for its earliest start",
        "it waits for job wheel, whose operation 1 works for 1 h",
    ]


def test_a_fast_step_that_overlaps_a_slow_one():
    places = {"J1": ("lathe", "08:00", "09:40"), "J2": ("mill", "08:55", "09:45")}
    steps = step("1", 100, transfer=Transfer(0.1, 0.1)), step("2", 50, "mill")
    assert given(places, routed("J", *steps)) == [
        "operation 2 waits 45 min so as not to run out of pieces from operation 1"
    ]


def test_a_longest_wait_a_slow_machine_and_a_start_just_in_time():
    places = {"J1": ("tank", "10:00", "11:00"), "J2": ("booth", "12:00", "13:00")}
    booth = Resource("booth", calendar=shifts("12:00-16:00"))
    steps = step("1", on="tank"), step("2", on="booth", max_lag_s=3600)
    assert given(places, booth, routed("J", *steps))[0] == (
        "operation 1 waits 2 h so that operation 2 can follow within its longest wait"
    )
    either = routed("J", Operation("1", (Mode("new", 3600), Mode("old", 4500))))
    assert given({"J1": ("old", "09:00", "10:15")}, either, just_in_time_s=0) == [
        "operation 1 waits 1 h so as to start no sooner than needed",
        "operation 1 takes 15 min longer on old than it could",
    ]
