"""A free machine, whose next work has not arrived, and other work that is ready."""

from dataclasses import replace

import pytest

from scheduler.planning.model.problem import Pin, Resource
from scheduler.planning.solver import solve
from tests.planning.making import at, job, problem, routed, step
from tests.planning.test_live import Floor


def after_an_overrun(spread, pin=None, promise=None, **terms):
    """The lathe waits for A, whose first step then takes ten minutes longer."""
    steps = step("1", 10, "mill", spread=spread), step("2", pin=pin)
    urgent = replace(routed("A", *steps, due="09:20"), promise=promise)
    whole = problem(urgent, job("B", due="18:00"), **terms)
    floor = Floor(whole, solve(whole, iterations=300))
    assert floor.plan["A", "2"].start < floor.plan["B", "1"].start
    floor.estimate("08:00", "A", 20, on="mill")
    return floor


def test_a_machine_does_not_wait_for_work_whose_arrival_is_uncertain():
    floor = after_an_overrun(spread=1.0)
    assert floor.plan["B", "1"].start == at("08:00")


def test_the_search_does_not_make_it_wait_again():
    floor = after_an_overrun(spread=1.0)
    assert floor.settle(at("08:00")) == []


@pytest.mark.parametrize(
    "terms",
    [
        {"spread": 0.0},
        {"spread": 1.0, "promise": at("09:20")},
        {"spread": 1.0, "pin": Pin(at("08:20"))},
        {"spread": 1.0, "freeze_s": 3_600},
    ],
)
def test_it_waits_for_urgent_work_that_is_certain_promised_pinned_or_frozen(terms):
    floor = after_an_overrun(**terms)
    assert floor.plan["A", "2"].start == at("08:20") < floor.plan["B", "1"].start


@pytest.mark.parametrize("capacity", [1, 2])
def test_a_new_order_takes_a_free_machine_whose_next_work_is_hours_away(capacity):
    hopeless = job("late", 600, on="saw", due="08:00")
    firsts = [step("1", 300, f"mill {n}", spread=0.3) for n in range(capacity)]
    awaited = [routed(f"A{n}", first, step("2")) for n, first in enumerate(firsts)]
    floor = Floor(problem(hopeless, *awaited, Resource("lathe", capacity=capacity)))
    floor.settle(at("08:00"))
    floor.tell("08:00", job("B", 330, due="23:00"))
    floor.settle(at("08:00"))
    assert floor.plan["B", "1"].start == at("08:00")
