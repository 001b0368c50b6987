"""The simulated floor keeps each of the plant's rules, with a plan and without one."""

import pytest

from scheduler.domain.facts import span, stamp
from scheduler.simulation.loop import simulate
from scheduler.simulation.scenario import Scenario, order
from tests.domain.plant import HOUR, MINUTE, MONDAY, job, site, step
from tests.simulation.test_loop import quick

either_way = pytest.mark.parametrize("planner", ["default", "dispatch"])


def hours(planner, plant, *jobs, stretch=()):
    """Each operation's first start and its end, in hours from eight o'clock."""
    scenario = Scenario(plant, [order(MONDAY, one) for one in jobs], dict(stretch))
    ran = {}
    for record in simulate(scenario, quick(planner, "none")):
        event, time = record.message(), (record.observed_us / 1e6 - MONDAY) / HOUR
        if record.type in ("OperationStarted", "OperationFinished"):
            name = f"{event.job} {event.operation}"
            ran[name] = ran.get(name, (time,))[0], time
    return ran


def ends(ran):
    return sorted(end for _, end in ran.values())


def needing(operation, resource, amount=1, setup_minutes=0):
    for option in operation.options:
        option.needs.add(resource=resource, amount=amount)
        option.setup.CopyFrom(span(setup_minutes * MINUTE))
    return operation


def crew(*shifts):
    return site(
        calendars={shift[:2]: {"shifts": [shift]} for shift in shifts},
        operators={shift[:2]: {"skills": ["turn"], "calendar": shift[:2]} for shift in shifts},
    )


@either_way
def test_work_is_handed_over_between_shifts(planner):
    long = job("J1", step("a", minutes=12 * 60, skill="turn"))
    assert ends(hours(planner, crew("08:00-16:00", "16:00-23:00"), long)) == [12]


@either_way
def test_one_operator_tends_two_machines_but_not_three(planner):
    jobs = [job(m, step("a", m, 120, skill="turn", attention_percent=50)) for m in "xyz"]
    assert ends(hours(planner, crew("08:00-16:00"), *jobs)) == [2, 2, 4]


@either_way
def test_a_machine_that_is_only_set_up_runs_on_alone(planner):
    operation = step("a", minutes=600, skill="turn", attends_setup=True)
    operation.options[0].setup.seconds = HOUR
    assert ends(hours(planner, crew("08:00-10:00"), job("J1", operation))) == [11]


@either_way
def test_a_need_is_held_from_the_setup_to_the_end(planner):
    plant = site(resources={"x": {}, "y": {}, "fitters": {"capacity": 4}})
    jobs = [job(m, needing(step("a", m), "fitters", 3, setup_minutes=30)) for m in "xy"]
    assert sorted(hours(planner, plant, *jobs).values()) == [(0, 1.5), (1.5, 3)]


@either_way
def test_a_step_begins_with_the_first_batch_and_waits_for_the_last(planner):
    steps = step("a", "x", 120, quantity=100, transfer=25), step("b", "y", 120, quantity=100)
    ran = hours(planner, site(), job("J1", *steps), stretch={("J1", "a"): 2, ("J1", "b"): 0.5})
    assert 1 <= ran["J1 b"][0] < ran["J1 a"][1] == 4
    assert ran["J1 b"][1] == 4.25


@either_way
def test_an_assembly_waits_for_its_parts_and_a_step_for_its_date(planner):
    wheel = job("wheel", step("a", "x", 60, not_before_time=stamp(MONDAY + HOUR)))
    bike = job("bike", step("a", "y", 60, after_jobs=["wheel"]))
    ran = hours(planner, site(), wheel, bike, stretch={("wheel", "a"): 2})
    assert ran == {"wheel a": (1, 3), "bike a": (3, 4)}


@either_way
def test_lots_run_side_by_side_each_at_its_machines_speed(planner):
    plant = site(resources={"x": {}, "y": {"speed": 0.8}})
    ran = hours(planner, plant, job("J1", step("a", "x|y", 120, quantity=100, lots=2)))
    assert ends(ran) == [1, 1.25]


@either_way
def test_a_batch_ends_with_its_longest_and_holds_one_family(planner):
    plant = site(resources={"oven": {"capacity": 3, "batch": True}})
    jobs = [
        job(name, step("a", "oven", 120, family=name[0]), due=MONDAY + due * HOUR)
        for name, due in (("p1", 2), ("p2", 2), ("q", 9))
    ]
    ran = hours(planner, plant, *jobs, stretch={("p2", "a"): 1.5})
    assert ran == {"p1 a": (0, 3), "p2 a": (0, 3), "q a": (3, 5)}


def test_work_that_the_plan_puts_off_on_purpose_waits():
    later = step("b", "y", 60, max_lag=span(HOUR), not_before_time=stamp(MONDAY + 6 * HOUR))
    ran = hours("default", site(), job("J1", step("a", "x", 60), later))
    assert ran["J1 b"][0] - ran["J1 a"][1] <= 1
    plant = site(planning={"just_in_time": "3600s"})
    assert hours("default", plant, job("J1", due=MONDAY + 9 * HOUR))["J1 weld"] == (7, 8)
