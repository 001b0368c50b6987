"""Plans a whole problem once, within a budget."""

import importlib
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

import numpy as np

from scheduler.planning.checks.validator import checked
from scheduler.planning.model.plan import Plan, Planner
from scheduler.planning.model.problem import (
    Job,
    Mode,
    Objective,
    Operation,
    Outage,
    Pin,
    Problem,
    Resource,
    Running,
    modes_on,
)
from scheduler.planning.placement.arrays import Table
from scheduler.planning.placement.compiled_problem import WORK_WEIGHT, CompiledProblem
from scheduler.planning.placement.dispatch import DispatchRule
from scheduler.planning.placement.readout import read_plan, read_times
from scheduler.planning.search.construction import (
    BASELINES,
    Candidate,
    anchor,
    best_of,
    dispatched,
    rounded,
    vary,
)
from scheduler.planning.search.engine import Search
from scheduler.planning.search.evolution import Evolution, is_packed
from scheduler.planning.search.interchangeable import is_interchangeable
from scheduler.planning.search.threads import cores
from taktsight_common.collector import collector_paused

_SLICE_S = 0.1
"""Between two reports of progress, and two chances for Ctrl-C."""
_CLOSING_S = 7e-6
"""For each operation: reading the plan back and validating it."""
_CLUSTERING_S = 5e-6
"""For each option."""
_CLUSTERED_FROM = 64
"""A search of fewer operations needs no advice, and would spend longer loading scikit-learn."""
_RULES_ALONE = 50_000
"""From so many operations on, all of the time goes into finding a better dispatch rule."""
_EFFORT_AN_ITERATION = 100
"""Placed steps, or trials on a load profile, which take about as long."""
_SMALLEST = Problem(0, (Job("a", (Operation("1", (Mode("a", 1),)),), due=9),), (Resource("a"),))


def solve(
    problem: Problem,
    *,
    planner: str = Planner.DEFAULT,
    seconds: float = 1.0,
    seed: int = 0,
    iterations: int | None = None,
    clustering: bool = True,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Plan:
    """A validated plan for every operation that runs or waits.

    `iterations`, each about 15 microseconds of work on each of two threads, takes the place of
    `seconds`, and then a seed repeats exactly. Loading and compiling kernels counts for neither.
    `clustering=False` plans without its advice, for comparison.
    """
    load_kernels()
    budget = _Budget(seconds, iterations, on_progress)
    with collector_paused():
        solver = _Solver(problem, budget, seed, clustering)
    return solver.plan(Planner(planner))


@cache
def load_kernels() -> None:
    """Loads the kernels that every problem needs, by planning a small one."""
    running = Operation("1", (Mode("a", 2),), progress=Running("a", 0, 0, 2))
    pinned, free = (
        Operation("2", (Mode("a", 1),), ("1",), pin=Pin(5)),
        Operation("3", (Mode("a", 1),)),
    )
    problem = Problem(0, (Job("a", (running, pinned, free)),), (Resource("a"),))
    _Solver(problem, _Budget(0, 0), 0, False).plan(Planner.DEFAULT)


@cache
def load_search(objective: Objective, interchangeable: bool = False) -> None:
    """Loads the kernels of the search for one objective, by searching a small problem."""
    if interchangeable:
        importlib.import_module("scipy.spatial")
    step = Operation("1", modes_on({"a": 2, "b": 2}), splittable=interchangeable)
    jobs = tuple(Job(name, (step,), due=2, gain=1) for name in "abc")
    resources = Resource("a"), Resource("b", outages=() if interchangeable else (Outage(9, 10),))
    model = CompiledProblem(Problem(0, jobs, resources, objective=objective))
    start = dispatched(model, anchor(model), DispatchRule())

    def parts(steps: Table, *_: object) -> list[list[Table]]:
        return [[steps["op"][:2]]]

    for run in Search(model, start, seed=0, workers=1, effort=1_000, parts=parts).rounds():
        run.run()


@cache
def load_evolution() -> None:
    """Loads the kernels of the search for shared capacities."""
    model = CompiledProblem(_SMALLEST)
    steps = dispatched(model, anchor(model), DispatchRule()).steps
    Evolution(model, steps, seed=0, workers=1, effort=1, expected=1).run()


@cache
def load_just_in_time() -> None:
    _Solver(replace(_SMALLEST, just_in_time_s=0), _Budget(0, 0), 0, False).plan(Planner.EDF)


class _Budget:
    """The wall time or the iterations that are left for planning."""

    def __init__(
        self,
        seconds: float,
        iterations: int | None,
        on_progress: Callable[[float], None] = lambda share: None,
    ) -> None:
        self.seconds = seconds if iterations is None else math.inf
        self.iterations = math.inf if iterations is None else iterations
        self.workers = cores() if iterations is None else 2
        self._began, self._on_progress = time.monotonic(), on_progress
        self._all_iterations = self.iterations

    @property
    def deadline(self) -> float:
        return self._began + self.seconds

    def used(self) -> float:
        """The share of the budget that is spent, from 0 to 1."""
        if self.seconds <= 0 or self.iterations <= 0:
            return 1.0
        by_iterations = (
            0.0 if self.iterations == math.inf else 1 - self.iterations / self._all_iterations
        )
        return min(max(by_iterations, (time.monotonic() - self._began) / self.seconds), 1.0)

    def next_slice_s(self) -> float:
        self._on_progress(self.used())
        return min(_SLICE_S, max(self.deadline - time.monotonic(), 0.0))

    @contextmanager
    def paused(self) -> Iterator[None]:
        since = time.monotonic()
        yield
        self._began += time.monotonic() - since


class _Solver:
    """Chooses a search by the shape of the problem, and runs it within the budget."""

    def __init__(self, problem: Problem, budget: _Budget, seed: int, clustering: bool) -> None:
        self._problem, self._budget, self._seed, self._clustering = (
            problem,
            budget,
            seed,
            clustering,
        )
        self._model = CompiledProblem(problem)
        self._anchored = anchor(self._model)
        self._random = np.random.default_rng(seed % 2**64)
        self._count = len(self._model.waiting())
        budget.seconds -= 0.005 + _CLOSING_S * self._count

    def plan(self, planner: Planner) -> Plan:
        model = self._model
        if planner in BASELINES or not self._count:
            best = dispatched(model, self._anchored, BASELINES.get(planner, DispatchRule()))
        elif planner is Planner.SPECTRAL:
            best = self._rounded()
        else:
            best = self._searched(self._best_start())
        times = read_times(model, model.finish(best.steps))
        with collector_paused():
            return checked(self._problem, read_plan(model, times))

    def _next_seed(self) -> int:
        return int(self._random.integers(2**63))

    def _rounded(self) -> Candidate:
        if self._clustering:
            with self._budget.paused():
                from scheduler.planning.search import guide

                guide.load()
            guide.ClusterGuide(self._model, self._seed).advise()
        return rounded(self._model, self._anchored)

    def _searched(self, start: Candidate) -> Candidate:
        model, budget = self._model, self._budget
        if budget.used() >= 1:
            return start
        with budget.paused():
            load_search(model.objective, interchangeable := is_interchangeable(model))
            if is_packed(model) and not interchangeable:
                load_evolution()
        effort = _EFFORT_AN_ITERATION * budget.iterations
        search = Search(
            model,
            start,
            seed=self._next_seed(),
            workers=budget.workers,
            effort=effort,
            deadline=budget.deadline,
        )
        for run in search.rounds():
            while not run.over:
                run.run(time.monotonic() + budget.next_slice_s())
            budget.iterations -= run.spent / _EFFORT_AN_ITERATION
        return search.best

    def _best_start(self) -> Candidate:
        """The best of the rules, of the rounded clustering, and of a climb among rules."""
        model, budget = self._model, self._budget
        rule = DispatchRule()
        best = by_rule = dispatched(model, self._anchored, rule, WORK_WEIGHT)
        if is_interchangeable(model):
            edf = dispatched(model, self._anchored, BASELINES[Planner.EDF])
            return best_of(best, edf, rounded(model, self._anchored))
        if model.objective is Objective.MAKESPAN:
            return best
        for baseline in BASELINES.values():
            if budget.used() < 0.5:
                best = best_of(best, dispatched(model, self._anchored, baseline))
        affordable = _CLUSTERING_S * len(model.shop.options) < 0.25 * budget.seconds
        if self._count >= _CLUSTERED_FROM and affordable:
            best = best_of(best, self._rounded())
        # Few moves can be tried on a large plan, so its rule matters more.
        share = min(0.05 + self._count / 10_000, 0.5 if self._count < _RULES_ALONE else 1.0)
        for _ in range(min(self._count, 200)):
            if budget.used() >= share:
                break
            budget.iterations -= 3 * self._count / _EFFORT_AN_ITERATION
            varied = vary(rule, self._random, 0.6)
            other = dispatched(model, self._anchored, varied, WORK_WEIGHT)
            if best_of(by_rule, other) is other:
                rule, by_rule = varied, other
        return best_of(best, by_rule)
