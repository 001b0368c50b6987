"""What holds for any plant."""

import math
from dataclasses import replace
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.planning.cpsat import peer
from benchmarks.planning.small_plants import compare, small_plant
from scheduler.planning.checks.delays import DelayExplainer
from scheduler.planning.checks.scores import score
from scheduler.planning.checks.validator import validate
from scheduler.planning.live.planner import LivePlanner
from scheduler.planning.live.revising import SearchSettings
from scheduler.planning.model.problem import Finished, Objective
from scheduler.planning.model.workloads import doulamis_workload, generated_plant
from scheduler.planning.solver import solve
from scheduler.tables.fjs import read_fjs
from tests.planning.making import PLANNERS
from tests.planning.plants import (
    any_job,
    any_plant,
    any_plant_with_all_rules,
    any_resource,
    with_facts,
    with_rules,
)

SEEDS = st.integers(0, 10**6)


@settings(max_examples=300)
@given(SEEDS, st.sampled_from(PLANNERS))
def test_any_plant_gets_a_valid_plan_and_every_late_job_a_reason(seed, planner):
    problem = (any_plant_with_all_rules if seed % 3 else any_plant)(seed)
    plan = solve(problem, planner=planner, iterations=200, seed=seed)
    assert validate(problem, plan) == []
    explainer = DelayExplainer(problem, plan)
    for (name, _), place in explainer.late_notes().items():
        assert "late by" in place.note
        delays = explainer.delays(name)
        due = next(job.due for job in problem.jobs if job.name == name)
        assert sum(delay.duration_s for delay in delays) == place.end - due
        waits = [d for d in delays if d.operation and d.kind != "overrun"]
        assert sum(delay.duration_s for delay in waits) <= place.end - problem.now


@settings(max_examples=80)
@given(SEEDS, st.sampled_from(("default", *PLANNERS)))
def test_the_published_plan_stays_valid_and_quiet_through_any_changes(seed, planner):
    random, plant = Random(seed), any_plant_with_all_rules if seed % 5 < 3 else any_plant
    problem = replace(plant(seed, 6 if seed % 3 else 70), freeze_s=3600 * (seed % 2))
    live, published = (
        LivePlanner(problem, {}, planner=planner, tolerance_s=0, search=SearchSettings(workers=1)),
        {},
    )
    for turn in range(6):
        proposal = live.repair(problem.now)
        if turn % 3 == 2:
            proposal = proposal or live.improve(problem.now, math.inf, slices=25)
        overtaken = random.random() < 0.3
        if overtaken:
            problem = change_at_random(random, live, problem, turn + 100)
        if proposal and random.random() < 0.9:
            live.accept(proposal)
            published |= {move.key: move.placement for move in proposal.moves}
            published = still_open(problem, published)
            if not overtaken:
                assert validate(problem, published) == []
                assert live.repair(problem.now) is None
        assert validate(problem, live.forecast(problem.now)) == []
        published = still_open(problem, published)
        problem = change_at_random(random, live, problem, turn)
        published = still_open(problem, published)


def still_open(problem, plan):
    keys = {
        (j.name, o.name)
        for j in problem.jobs
        for o in j.operations
        if not isinstance(o.progress, Finished)
    }
    return {key: place for key, place in plan.items() if key in keys}


def change_at_random(random, live, problem, turn):
    now, jobs = problem.now + random.choice((0, 60, 4000)), {job.name: job for job in problem.jobs}
    changed, removed, resources = [], [], None
    kind = (
        random.choice(("facts", "facts", "new", "edit", "hold", "remove", "resource"))
        if jobs
        else "new"
    )
    name = random.choice(list(jobs)) if jobs else ""
    if kind == "facts":
        changed = [with_facts(random, jobs[name], problem.resources, problem.operators, now)]
    elif kind in ("new", "edit"):
        machines = [one for one in problem.resources if one.name.startswith("m")]
        changed = [any_job(random, f"new{turn}" if kind == "new" else name, machines)]
        if len(machines) < len(problem.resources):
            changed = [with_rules(random, changed[0], problem, problem.jobs * (kind == "new"))]
    elif kind == "hold":
        changed = [replace(jobs[name], withheld="" if jobs[name].withheld else "on hold")]
    elif kind == "remove":
        removed = [jobs.pop(name).name]
    else:
        resources = (any_resource(random, "m0"), *problem.resources[1:])
    live.change(now, changed, removed, resources)
    jobs |= {job.name: job for job in changed}
    return replace(
        problem, now=now, jobs=tuple(jobs.values()), resources=resources or problem.resources
    )


def test_small_plants_with_all_rules_get_the_optimum_that_cp_sat_proves():
    compared = {seed: compare(small_plant(seed), iterations=2_000) for seed in range(30, 70)}
    proven = {seed: one for seed, one in compared.items() if one}
    missed = [seed for seed, one in proven.items() if not one.matched]
    assert len(proven) >= 35
    assert len(missed) <= 0.05 * len(proven), missed


@settings(max_examples=40)
@given(SEEDS)
def test_starting_just_in_time_makes_no_job_later(seed):
    problem = any_plant_with_all_rules(seed)
    early, timely = (
        solve(replace(problem, just_in_time_s=buffer_s), iterations=100) for buffer_s in (None, 900)
    )
    for job in problem.jobs:
        keys = [key for key in early if key[0] == job.name]
        assert [early[key].end is None for key in keys] == [timely[key].end is None for key in keys]
        if job.due is not None:
            late, later = (
                max([job.due, *(p[key].end or 0 for key in keys)]) for p in (early, timely)
            )
            assert later <= late


@pytest.mark.parametrize("seed", range(5))
def test_a_few_jobs_on_identical_resources_get_the_best_gain(seed):
    problem = doulamis_workload(3, seed=seed, intervals=3, jobs_each=8)
    gain = score(problem, solve(problem, iterations=20_000)).net_gain
    assert (gain, True) == peer.identical_resources(problem, 60)[:2]


@pytest.mark.parametrize(("name", "optimum"), [("ft06", 55), ("mk01", 40)])
def test_a_small_job_shop_gets_its_known_optimum(shared, name, optimum):
    problem = read_fjs(shared / "data" / "scheduling" / f"{name}.fjs")
    assert score(problem, solve(problem, iterations=20_000)).makespan_s == optimum


@pytest.mark.parametrize(
    "problem",
    [
        generated_plant(150, tightness=1.5),
        doulamis_workload(5, intervals=3, jobs_each=30),
        replace(generated_plant(80), objective=Objective.MAKESPAN),
    ],
    ids=["tardiness", "gain", "makespan"],
)
def test_a_seed_and_an_iteration_limit_repeat_exactly(problem):
    first, again, other = (solve(problem, iterations=2_000, seed=seed) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("resources", [20, 50, 80])
def test_on_the_papers_workload_default_beats_spectral_and_that_both_baselines(resources):
    problem = doulamis_workload(resources, seed=7)
    default, spectral, edf, mbf = (
        score(problem, solve(problem, planner=planner, iterations=20_000)).net_gain
        for planner in PLANNERS
    )
    assert default > spectral > max(edf, mbf)


def test_search_takes_a_third_off_the_tardiness_of_the_best_rule():
    problem = generated_plant(300, seed=7)
    default, *others = (
        score(problem, solve(problem, planner=planner, iterations=10_000)).tardiness_s
        for planner in PLANNERS
    )
    assert default < 2 / 3 * min(others)
