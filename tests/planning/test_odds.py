"""Sampled finishes of a plan."""

from dataclasses import replace

import numpy as np
import pytest

from scheduler.planning.live.chances import odds_of
from scheduler.planning.model.workloads import generated_plant
from scheduler.planning.solver import solve
from tests.planning.making import at, job, problem, routed, step


def test_ready_work_passes_work_that_is_held_up():
    held_up = routed("A", step("1", 10, "mill", spread=2.0), step("2"), due="09:10")
    whole = problem(held_up, job("B", 30, due="18:00"))
    plan = solve(whole, iterations=300)
    assert plan["A", "2"].end == plan["B", "1"].start
    odds = odds_of(whole, plan)
    assert odds["A"].date(0.95) > at("12:00")
    assert odds["B"].date(0.99) <= at("10:00")


@pytest.mark.parametrize("seed", range(3))
def test_the_odds_of_one_job_are_those_that_it_has_among_all(seed):
    plant = generated_plant(60, seed=seed)
    jobs = (
        replace(one, operations=tuple(replace(o, spread=0.5) for o in one.operations))
        for one in plant.jobs
    )
    whole = replace(plant, jobs=tuple(jobs))
    plan = solve(whole, planner="edf")
    for name, among_all in odds_of(whole, plan, 20).items():
        alone = odds_of(whole, plan, 20, only={name})
        assert list(alone) == [name]
        assert np.array_equal(alone[name].finishes, among_all.finishes)
