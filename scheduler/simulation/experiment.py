"""Runs simulations on every core, and gives means and paired differences with their margins."""

import gc
import multiprocessing
import signal
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from statistics import fmean, stdev
from typing import NamedTuple

from scipy.special import stdtrit
from threadpoolctl import threadpool_limits

from scheduler.planning.search.threads import cores
from scheduler.planning.warm import warm_live
from scheduler.simulation.dates import Dates
from scheduler.simulation.loop import simulate
from scheduler.simulation.outcomes import Outcome, outcome_of
from scheduler.simulation.scenario import Scenario
from scheduler.simulation.settings import News, Policy, SimulationSettings


class Case(NamedTuple):
    """A named workload of an experiment."""

    name: str
    scenario: Callable[[int], Scenario]
    """By seed."""


class Arm(NamedTuple):
    """One combination of a workload, a planner and a kind of news."""

    case: str
    planner: Policy
    news: News


class Mean(NamedTuple):
    """A mean over the seeds."""

    value: float
    margin: float | None
    """Half of its 95% confidence interval. None with one seed."""


Results = dict[Arm, list[Outcome]]
"""In the order of the seeds. A seed has the same orders and overruns in every arm."""


def run_all(
    cases: Iterable[Case], runs: Sequence[SimulationSettings], on_progress: Callable[[int], None]
) -> Results:
    tasks = [(case, settings) for case in cases for settings in runs]
    results: Results = defaultdict(list)
    for done, ((case, settings), outcome) in enumerate(
        zip(tasks, _outcomes(tasks), strict=True), 1
    ):
        results[Arm(case.name, settings.planner, settings.news)].append(outcome)
        on_progress(done)
    return dict(results)


def outcome_of_run(scenario: Scenario, settings: SimulationSettings) -> Outcome:
    """Jobs are given dates only in a twin, where the spread of durations is the shop's own."""
    dates = Dates(scenario.scored if scenario.courses else set())
    return outcome_of(simulate(scenario, settings, dates), scenario.scored, dates.given)


def mean_of(values: Sequence[float]) -> Mean:
    if len(values) < 2:
        return Mean(values[0], None)
    error = stdev(values) / len(values) ** 0.5
    return Mean(fmean(values), float(stdtrit(len(values) - 1, 0.975)) * error)


def saving(results: Results, before: Arm, after: Arm, loss: str) -> Mean:
    """The mean by which `after` has a lower `loss` than `before`, taken seed by seed."""
    pairs = zip(results[before], results[after], strict=True)
    return mean_of([getattr(old, loss) - getattr(new, loss) for old, new in pairs])


def _outcomes(tasks: list[tuple[Case, SimulationSettings]]) -> Iterator[Outcome]:
    """Runs the tasks in a pool of processes, since a run is mostly Python."""
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(min(cores(), len(tasks)), context, _prepare)
    try:
        # The workers inherit this, so none hears Ctrl-C, not even while it starts.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            outcomes = pool.map(_run, tasks)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        yield from outcomes
    finally:
        for child in multiprocessing.active_children():
            child.kill()
        pool.shutdown(cancel_futures=True)


def _prepare() -> None:
    warm_live()
    threadpool_limits(1)
    gc.freeze()
    gc.set_threshold(100_000)


def _run(task: tuple[Case, SimulationSettings]) -> Outcome:
    case, settings = task
    scenario = case.scenario(settings.seed)
    return outcome_of_run(scenario, settings)
