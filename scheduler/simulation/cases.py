"""The scenarios that an experiment runs, each under its name."""

from functools import partial

from scheduler.simulation import workloads
from scheduler.simulation.experiment import Case
from scheduler.simulation.scenario import Scenario

_LOADS = (0.25, 0.5, 0.75, 1.0)
_SPREADS = (0.25, 1.0, 2.0, 4.0)


def doulamis(jobs: int, resources: int, spread: float | None = None) -> Case:
    name = f"{jobs} jobs on {resources}" + ("" if spread is None else f", spread {spread:g}")
    return Case(name, partial(workloads.doulamis, jobs, resources, spread))


def plant(operations: int) -> Case:
    return Case(f"plant of {operations}", partial(workloads.plant, operations))


def fixed(name: str, scenario: Scenario) -> Case:
    """Its seed changes only the estimates' errors and the search."""
    return Case(name, partial(_whatever_the_seed, scenario))


def figure_3(jobs: int, resources: int) -> dict[str, dict[float, Case]]:
    """By the label of each panel's axis: its cases. The second panel is at half the load."""
    counts, half = [max(round(load * jobs), 1) for load in _LOADS], max(jobs // 2, 1)
    return {
        f"(a) jobs on {resources} resources": {n: doulamis(n, resources) for n in counts},
        f"(b) standard deviation of durations over their mean, {half} jobs": {
            spread: doulamis(half, resources, spread) for spread in _SPREADS
        },
    }


def _whatever_the_seed(scenario: Scenario, seed: int) -> Scenario:
    return scenario
