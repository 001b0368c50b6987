"""The validator on needs, handovers, transfers, batches and assemblies, and on revisions."""

from dataclasses import replace
from random import Random

import pytest

from scheduler.planning.checks.validator import InvalidPlan, RevisionValidator, validate
from scheduler.planning.model.plan import Placement
from scheduler.planning.model.problem import Need, Operator, Outage, Resource, Running, Transfer
from tests.planning.making import at, job, minutes, problem, routed, shifts, step

JIG, THREE, TWO = (Need("jig"),), (Need("crew", 3),), (Need("crew", 2),)
PROBLEM = problem(
    Resource("lathe", setups_s=minutes({("*", "b"): 20}), family="a"),
    Resource("jig", outages=(Outage(at("20:00"), at("21:00")),)),
    Resource("crew", 4),
    Resource("kiln", batch=True),
    Resource("oven", 2, batch=True),
    job("run", on="saw", progress=Running("saw", at("07:00"), at("08:00"), 1800, needs=JIG)),
    job("jig", family="b", needs=JIG),
    job("three", on="bench", needs=THREE),
    job("two", on="floor", needs=TWO, not_before=at("08:30")),
    job("long", 240, "mill", skill="s"),
    *(job(f"half{n}", on=f"robot{n}", skill="s", attention=50) for n in "ABC"),
    job("auto", 600, "automatic", setup=30, skill="s", attends_setup=True),
    routed(
        "flow", step("1", 100, "press", transfer=Transfer(0.1, 0.1)), step("2", 50, "drill|kiln")
    ),
    routed("coat", step("1", on="tank"), step("2", on="booth", max_lag_s=3600)),
    job("bike", on="stand", after_jobs=("coat",)),
    job("big", 240, "oven", family="x"),
    *(job(name, 120, "oven", family="x") for name in ("small", "third")),
    job("other", 120, "oven", family="y"),
    job("held", withheld="its part is cancelled"),
    operators=(
        Operator(
            "early", frozenset("s"), shifts("06:00-14:00"), (Outage(at("11:00"), at("11:30")),)
        ),
        Operator("late", frozenset("s"), shifts("14:00-22:00")),
        Operator("clerk", frozenset()),
    ),
)


def place(resource, start, end, setup=None, operator="", needs=(), **handovers):
    taken_over = tuple((at(time), name) for name, time in handovers.items())
    return Placement(
        resource, at(start), at(end), setup and at(setup), operator, "", needs, taken_over
    )


PLAN = {
    ("run", "1"): place("saw", "07:00", "08:30", needs=JIG),
    ("jig", "1"): place("lathe", "08:50", "09:50", "08:30", needs=JIG),
    ("three", "1"): place("bench", "08:00", "09:00", needs=THREE),
    ("two", "1"): place("floor", "09:00", "10:00", needs=TWO),
    ("long", "1"): place("mill", "12:00", "16:00", operator="early", late="14:00"),
    ("halfA", "1"): place("robotA", "08:00", "09:00", operator="early"),
    ("halfB", "1"): place("robotB", "08:00", "09:00", operator="early"),
    ("halfC", "1"): place("robotC", "09:00", "10:00", operator="early"),
    ("auto", "1"): place("automatic", "10:30", "20:30", "10:00", "early"),
    ("flow", "1"): place("press", "08:00", "09:40"),
    ("flow", "2"): place("drill", "08:55", "09:45"),
    ("coat", "1"): place("tank", "08:00", "09:00"),
    ("coat", "2"): place("booth", "10:00", "11:00"),
    ("bike", "1"): place("stand", "11:00", "12:00"),
    ("big", "1"): place("oven", "08:00", "12:00"),
    ("small", "1"): place("oven", "08:00", "12:00"),
    ("third", "1"): place("oven", "12:00", "14:00"),
    ("other", "1"): place("oven", "14:00", "16:00"),
    ("held", "1"): Placement(note="its part is cancelled"),
}
FAULTS = [
    ("run1", place("saw", "07:00", "08:30"), "other needs"),
    ("jig1", place("lathe", "08:50", "09:50", "08:30"), "cannot run on lathe"),
    ("jig1", place("lathe", "08:40", "09:40", "08:20", needs=JIG), "while jig is taken"),
    ("jig1", place("lathe", "08:50", "09:50", needs=JIG), "lacks time for the setup"),
    ("jig1", place("lathe", "19:30", "20:30", "19:10", needs=JIG), "does not fill exactly"),
    ("jig1", place("lathe", "21:00", "22:00", "20:40", needs=JIG), "lacks time for the setup"),
    ("two1", place("floor", "08:59", "09:59", needs=TWO), "while crew is taken"),
    ("two1", place("floor", "08:00", "09:00", needs=TWO), "before its earliest start"),
    ("long1", place("mill", "12:00", "16:00", operator="early"), "does not fill exactly"),
    ("long1", place("mill", "12:00", "16:00", operator="early", late="13:00"), "does not fill"),
    ("long1", place("mill", "12:00", "16:00", operator="early", clerk="14:00"), "lacks the skill"),
    ("long1", place("mill", "16:00", "20:00", operator="early", late="14:00"), "outside its time"),
    ("halfC1", place("robotC", "08:30", "09:30", operator="early"), "while early is taken"),
    ("halfC1", place("robotC", "15:00", "16:00", operator="late"), "while late is taken"),
    ("halfC1", place("robotC", "10:30", "11:30", operator="early"), "does not fill exactly"),
    ("auto1", place("automatic", "10:00", "20:00", "09:30", "early"), "while early is taken"),
    ("auto1", place("automatic", "11:30", "21:30", "11:00", "early"), "lacks time for the setup"),
    ("auto1", place("automatic", "10:30", "20:30", "10:00"), "needs an operator"),
    ("flow2", place("drill", "08:09", "08:59"), "before the first batch"),
    ("flow2", place("drill", "08:54", "09:44"), "the last batch"),
    ("flow2", place("kiln", "08:55", "09:45"), "before all pieces"),
    ("coat2", place("booth", "10:01", "11:01"), "waits too long"),
    ("bike1", place("stand", "10:59", "11:59"), "before job coat is finished"),
    ("coat2", Placement(note="no room"), "before job coat is finished"),
    ("small1", place("oven", "08:00", "10:00"), "another end or family"),
    ("small1", place("oven", "10:00", "12:00"), "while another batch is in oven"),
    ("other1", place("oven", "12:00", "14:00"), "another end or family"),
    ("other1", place("oven", "14:00", "16:30"), "longer than its longest member"),
    ("big1", place("oven", "16:00", "20:00"), "longer than its longest member"),
    ("third1", place("oven", "08:00", "12:00"), "while oven is taken"),
    ("held1", place("lathe", "13:00", "14:00"), "is withheld"),
]


def test_a_sound_plan_has_no_fault():
    assert validate(PROBLEM, PLAN) == []


@pytest.mark.parametrize(("key", "placement", "fault"), FAULTS)
def test_each_broken_rule_is_named_in_a_plan_and_in_a_revision(key, placement, fault):
    spoiled, validator = PLAN | {(key[:-1], key[-1]): placement}, RevisionValidator()
    assert fault in " ".join(validate(PROBLEM, spoiled))
    validator.checked(PROBLEM, PLAN)
    with pytest.raises(InvalidPlan, match=fault):
        validator.checked(PROBLEM, spoiled)


def test_a_revision_gets_the_same_verdict_as_the_whole_plan():
    random, validator, whole, plan, verdicts = Random(0), RevisionValidator(), PROBLEM, PLAN, []
    for _ in range(600):
        validator.checked(whole, plan)
        next_whole, next_plan = changed_at_random(random, whole, plan)
        verdicts.append(not validate(next_whole, next_plan))
        if verdicts[-1]:
            validator.checked(next_whole, next_plan)
            whole, plan = (next_whole, next_plan) if random.random() < 0.9 else (PROBLEM, PLAN)
        else:
            with pytest.raises(InvalidPlan):
                validator.checked(next_whole, next_plan)
    assert 100 < sum(verdicts) < 500


def changed_at_random(random, whole, plan):
    key, kind = random.choice(list(plan)), random.random()
    others = tuple(one for one in whole.jobs if one.name != key[0])
    if kind < 0.05:
        return replace(whole, now=whole.now + 600), plan
    if kind < 0.15:
        left = {k: one for k, one in plan.items() if k[0] != key[0] or kind < 0.08}
        return replace(whole, jobs=others), left
    if kind < 0.25:
        jobs = (replace(j, release=at("09:30")) if j.name == key[0] else j for j in whole.jobs)
        return replace(whole, jobs=tuple(jobs)), plan
    shift_s, old = 1800 * random.randint(-4, 8), plan[key]
    times = (time and time + shift_s for time in old[1:4])
    return whole, plan | {key: Placement(old.resource, *times, *old[4:])}
