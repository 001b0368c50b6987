"""The one search: on bare shops, on shifts, under due dates and with shared capacities."""

from dataclasses import replace
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scheduler.planning.checks.scores import score
from scheduler.planning.model.problem import Objective, Resource
from scheduler.planning.model.workloads import generated_plant
from scheduler.planning.placement.compiled_problem import CompiledProblem
from scheduler.planning.placement.dispatch import DispatchRule
from scheduler.planning.search.construction import anchor, dispatched
from scheduler.planning.search.engine import new_round, placed
from scheduler.planning.search.evolution import is_packed
from scheduler.planning.search.parts import WHOLE_UP_TO
from scheduler.planning.search.sweeps import GraphAnnealing
from scheduler.planning.solver import solve
from tests.planning.making import problem, routed, shifts, step

SHORT_DAYS = shifts("Mon-Fri 08:00-08:25")


def job_shop(seed, jobs, steps, machines, options=1, calendar=None):
    """Jobs may come back to a machine."""
    random, names = Random(seed), [f"m{number}" for number in range(machines)]

    def routing():
        for number in range(steps):
            yield step(str(number), random.randint(1, 20), "|".join(random.sample(names, options)))

    work = [routed(f"J{number}", *routing()) for number in range(jobs)]
    resources = [Resource(name, calendar=calendar) for name in names]
    return problem(*work, *resources, objective=Objective.MAKESPAN)


def makespan_s(shop, iterations):
    return score(shop, solve(shop, iterations=iterations)).makespan_s


def optimum_s(routings, job_free, machine_free):
    """By trying every order of the jobs' steps on every machine."""
    ends = []
    for job, (first, *rest) in ((job, left) for job, left in routings.items() if left):
        for mode in first.modes:
            end = max(job_free.get(job, 0), machine_free.get(mode.resource, 0)) + mode.duration_s
            free = job_free | {job: end}, machine_free | {mode.resource: end}
            ends.append(optimum_s(routings | {job: rest}, *free))
    return min(ends, default=max(job_free.values(), default=0))


@pytest.mark.parametrize("calendar", [None, SHORT_DAYS], ids=["bare", "shifts"])
@pytest.mark.parametrize("seed", range(8))
def test_a_tiny_shop_gets_its_optimum_in_open_time(seed, calendar):
    shop = job_shop(seed, jobs=3, steps=2, machines=3, options=2, calendar=calendar)
    span_s = makespan_s(shop, 2_000)
    open_s = calendar.open_s(shop.now, shop.now + span_s) if calendar else span_s
    assert open_s == optimum_s({job.name: job.operations for job in shop.jobs}, {}, {})


def test_shifts_cost_the_search_next_to_nothing():
    days = shifts("Mon-Fri 08:00-10:00")
    bare, shop = (job_shop(1, 12, 10, 8, calendar=calendar) for calendar in (None, days))
    open_s = days.open_s(shop.now, shop.now + makespan_s(shop, 10_000))
    assert open_s <= 1.02 * makespan_s(bare, 10_000)


def test_a_large_shop_is_improved_window_by_window():
    shop = job_shop(1, jobs=50, steps=60, machines=40, options=2)
    assert makespan_s(shop, 20_000) < 0.98 * makespan_s(shop, 0)


def test_the_search_ends_when_it_reaches_the_lower_bound():
    shop, load_s = job_shop(2, jobs=200, steps=5, machines=6), {}
    for operation in (operation for job in shop.jobs for operation in job.operations):
        (mode,) = operation.modes
        load_s[mode.resource] = load_s.get(mode.resource, 0) + mode.duration_s
    assert makespan_s(shop, 10**12) == max(load_s.values())


@settings(max_examples=12)
@given(st.integers(0, 2**16), st.sampled_from([60, 2 * WHOLE_UP_TO]))
def test_the_placer_keeps_the_times_that_the_graph_has_found(seed, operations):
    plant = generated_plant(operations, seed=seed)
    model = CompiledProblem(plant)
    start = dispatched(model, anchor(model), DispatchRule())
    run = new_round(model, start.steps, seed=seed, workers=1, effort=100_000, heat=1.0)
    assert isinstance(run, GraphAnnealing)
    run.run()
    found = placed(model, run)
    meant = dict(run.best()[["op", "end"]].tolist())
    later = [op for op, end in found.steps[["op", "end"]].tolist() if end > meant[op]]
    assert len(later) <= 0.05 * operations
    assert found.cost.faults == 0


@pytest.mark.parametrize("seed", range(3))
def test_work_that_shares_a_crew_is_packed_with_no_gap(seed):
    """The tasks are cut from a full two hours of twenty people."""
    random, tasks = Random(seed), []
    for people in (9, 6, 5):
        cuts = [0, *sorted(random.sample(range(10, 120, 10), 3)), 120]
        tasks += [(cuts[at + 1] - cuts[at], people) for at in range(4)]
    random.shuffle(tasks)
    jobs = [
        routed(f"J{number}", step("1", minutes, "floor", needs=[("crew", people)]))
        for number, (minutes, people) in enumerate(tasks)
    ]
    plant = problem(*jobs, Resource("floor", capacity=99), Resource("crew", capacity=20))
    assert is_packed(CompiledProblem(plant))
    assert makespan_s(replace(plant, objective=Objective.MAKESPAN), 5_000) == 2 * 3_600
