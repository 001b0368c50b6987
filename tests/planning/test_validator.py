"""The validator accepts a plan that was worked out on paper, and names each way of spoiling it."""

from dataclasses import replace

import pytest

from scheduler.planning.checks.validator import InvalidPlan, checked, validate
from scheduler.planning.model.plan import Placement
from scheduler.planning.model.problem import Operator, Outage, Pin, Resource, Running
from tests.planning.making import at, job, minutes, problem, routed, shifts, step

PROBLEM = problem(
    Resource("lathe", 1, shifts("08:00-12:00", "12:30-20:00"), setups_s=minutes({("a", "b"): 20})),
    Resource("oven", 2, outages=(Outage(at("18:00"), at("19:00")),)),
    job("run", family="a", progress=Running("lathe", at("07:00"), at("08:00"), 1800)),
    routed("J", step("1", family="b", skill="turn"), step("2", on="oven", lag_s=600)),
    job("K", on="oven", release="10:00", skill="bake"),
    job("L", on="oven"),
    job("whole", splittable=False),
    job("pinned", on="lathe|oven", pin=Pin(at("15:00"), "lathe")),
    replace(job("held"), withheld="on hold"),
    operators=(
        Operator("one", frozenset({"turn", "bake"}), shifts("08:00-17:00")),
        Operator("two", frozenset()),
    ),
)


def place(resource, start, end, setup=None, operator=""):
    return Placement(resource, at(start), at(end), setup and at(setup), operator)


PLAN = {
    ("run", "1"): place("lathe", "07:00", "08:30"),
    ("J", "1"): place("lathe", "08:50", "09:50", "08:30", "one"),
    ("J", "2"): place("oven", "10:00", "11:00"),
    ("K", "1"): place("oven", "10:00", "11:00", operator="one"),
    ("L", "1"): place("oven", "11:00", "12:00"),
    ("whole", "1"): place("lathe", "11:00", "12:00"),
    ("pinned", "1"): place("lathe", "15:00", "16:00"),
    ("held", "1"): Placement(note="on hold"),
}


def test_a_sound_plan_has_no_fault():
    assert validate(PROBLEM, PLAN) == []


@pytest.mark.parametrize(
    ("key", "placement", "fault"),
    [
        ("L1", place("lathe", "13:00", "14:00"), "cannot run on lathe"),
        ("L1", place("oven", "11:00", "11:59"), "does not fill exactly"),
        ("L1", place("oven", "17:30", "18:30"), "does not fill exactly"),
        ("L1", place("oven", "10:30", "11:30"), "starts while oven is taken"),
        ("L1", place("oven", "07:59", "08:59"), "starts in the past"),
        ("L1", Placement(), "must have a reason"),
        ("J1", place("lathe", "08:49", "09:49", "08:30", "one"), "lacks time for the setup"),
        ("J1", place("lathe", "08:49", "09:49", "08:29", "one"), "lacks time for the setup"),
        ("J1", place("lathe", "08:50", "09:50", None, "one"), "lacks time for the setup"),
        ("J1", place("lathe", "08:50", "09:50", "08:30", "two"), "needs an operator"),
        ("J1", place("lathe", "08:50", "09:50", "08:30"), "needs an operator"),
        ("J1", place("lathe", "09:30", "10:30", "08:30", "one"), "starts while one is taken"),
        ("J1", Placement(note="no room"), "starts too soon after operation 1"),
        ("J2", place("oven", "09:59", "10:59"), "starts too soon after operation 1"),
        ("K1", place("oven", "09:55", "10:55", operator="one"), "starts before its release"),
        ("K1", place("oven", "16:30", "17:30", operator="one"), "does not fill exactly"),
        ("whole1", place("lathe", "11:30", "13:00"), "may not pause"),
        ("whole1", place("lathe", "12:00", "13:30"), "does not fill exactly"),
        ("whole1", place("lathe", "08:00", "09:00"), "starts while lathe is taken"),
        ("pinned1", place("lathe", "15:01", "16:01"), "does not start at its pin"),
        ("pinned1", place("oven", "15:00", "16:00"), "is pinned to lathe"),
        ("held1", place("lathe", "13:00", "14:00"), "is withheld"),
        ("run1", place("lathe", "07:00", "08:29"), "ends before its remaining work is done"),
        ("run1", place("lathe", "07:00", "07:59"), "ends in the past"),
        ("run1", place("oven", "07:00", "08:30"), "has it elsewhere"),
        ("gone1", place("oven", "13:00", "14:00"), "neither runs nor waits"),
    ],
)
def test_each_broken_rule_is_named(key, placement, fault):
    assert fault in " ".join(validate(PROBLEM, PLAN | {(key[:-1], key[-1]): placement}))


def test_a_plan_that_lacks_an_operation_never_leaves():
    with pytest.raises(InvalidPlan, match="job L operation 1 is missing"):
        checked(PROBLEM, {key: one for key, one in PLAN.items() if key[0] != "L"})
