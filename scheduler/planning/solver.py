"""Plans a whole problem once, within a budget."""

import importlib
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np

from scheduler.planning.checks.validator import checked
from scheduler.planning.model.plan import Plan, Planner
from scheduler.planning.model.problem import (
    Job,
    Mode,
    Objective,
    Operation,
    Pin,
    Problem,
    Resource,
    Running,
)
from scheduler.planning.placement.compiled_problem import WORK_WEIGHT, CompiledProblem
from scheduler.planning.placement.dispatch import DispatchRule
from scheduler.planning.placement.readout import read_plan, read_times
from scheduler.planning.search import job_shop, makespan
from scheduler.planning.search.construction import (
    BASELINES,
    Candidate,
    anchor,
    best_of,
    candidate_for,
    dispatched,
    rounded,
    vary,
)
from scheduler.planning.search.interchangeable import SelectionAnnealing, is_interchangeable
from scheduler.planning.search.threads import AnnealingRun, OrderAnnealing, cores

_SLICE_S = 0.1
"""Between two reports of progress, and two chances for Ctrl-C."""
_CLOSING_S = 7e-6
"""For each operation: reading the plan back and validating it."""
_CLUSTERING_S = 5e-6
"""For each option."""
_CLUSTERED_FROM = 64
"""A search of fewer operations needs no advice, and would spend longer loading scikit-learn."""
_EFFORT_AN_ITERATION = 100
"""Placed steps, or trials on a load profile, which take about as long."""
_PATIENCE = 5
"""Whole rounds without a gain, after which the search stops early."""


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
    return _Solver(problem, budget, seed, clustering).plan(Planner(planner))


@cache
def load_kernels() -> None:
    """Loads the kernels that every problem needs, by planning a small one."""
    running = Operation("1", (Mode("a", 2),), progress=Running("a", 0, 0, 2))
    pinned, free = (
        Operation("2", (Mode("a", 1),), ("1",), pin=Pin(5)),
        Operation("3", (Mode("a", 1),)),
    )
    problem = Problem(0, (Job("a", (running, pinned, free)),), (Resource("a"),))
    _Solver(problem, _Budget(0, 100), 0, False).plan(Planner.DEFAULT)


@cache
def load_selection() -> None:
    importlib.import_module("scipy.spatial")
    job = Job("a", (Operation("1", (Mode("a", 1),)),), due=1, gain=1)
    model = CompiledProblem(Problem(0, (job,), (Resource("a"),), objective=Objective.GAIN))
    SelectionAnnealing(model, seed=0, workers=1, effort=1, deadline=math.inf).run()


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
        elif shop := job_shop.as_job_shop(model):
            best = self._by_tabu_search(shop)
        elif is_interchangeable(model):
            best = self._by_selection()
        else:
            best = self._by_annealing()
        return checked(self._problem, read_plan(model, read_times(model, model.finish(best.steps))))

    def _next_seed(self) -> int:
        return int(self._random.integers(2**63))

    def _rounded(self) -> Candidate:
        if self._clustering:
            with self._budget.paused():
                from scheduler.planning.search import guide

                guide.load()
            guide.ClusterGuide(self._model, self._seed).advise()
        return rounded(self._model, self._anchored)

    def _by_tabu_search(self, shop: makespan.JobShop) -> Candidate:
        budget = self._budget
        with budget.paused():
            makespan.warm()
        search = makespan.MemeticSearch(shop, self._seed, budget.workers)
        if budget.iterations < math.inf:
            return candidate_for(
                self._model, job_shop.steps_of(search.run(None, int(budget.iterations)))
            )
        patience_s, shortest, gained_at = (self._count / 40) ** 2, math.inf, 0.0
        while not (solution := search.run(budget.next_slice_s())).optimal and budget.used() < 1:
            if solution.makespan < shortest:
                shortest, gained_at = solution.makespan, time.monotonic()
            elif time.monotonic() > gained_at + patience_s:
                break
        return candidate_for(self._model, job_shop.steps_of(solution))

    def _by_selection(self) -> Candidate:
        model, budget = self._model, self._budget
        with budget.paused():
            load_selection()
        best = dispatched(model, self._anchored, BASELINES[Planner.EDF])
        best = best_of(best, rounded(model, self._anchored))

        def new_round(_start: Candidate, _idle_rounds: int) -> AnnealingRun:
            deadline, effort = budget.deadline, _EFFORT_AN_ITERATION * budget.iterations
            return SelectionAnnealing(
                model,
                seed=self._next_seed(),
                workers=budget.workers,
                effort=effort,
                deadline=deadline,
            )

        return self._in_rounds(best, new_round)

    def _by_annealing(self) -> Candidate:
        model, budget = self._model, self._budget

        count = self._count

        def new_round(start: Candidate, idle_rounds: int) -> AnnealingRun:
            """Begins a round of annealing, which is longer and hotter after each fruitless one."""
            effort = min(max(8_000 * count, 40 * count**2) * 2**idle_rounds, 2_000 * count**2)
            return OrderAnnealing(
                model,
                start.steps,
                seed=self._next_seed(),
                workers=budget.workers,
                effort=min(effort, _EFFORT_AN_ITERATION * budget.iterations),
                deadline=budget.deadline,
                heat=1.0 + idle_rounds,
            )

        return self._in_rounds(self._best_start(), new_round)

    def _best_start(self) -> Candidate:
        """The best of the rules, of the rounded clustering, and of a climb among rules."""
        model, budget = self._model, self._budget
        rule = DispatchRule()
        best = by_rule = dispatched(model, self._anchored, rule, WORK_WEIGHT)
        for baseline in BASELINES.values():
            if budget.used() < 0.5:
                best = best_of(best, dispatched(model, self._anchored, baseline))
        affordable = _CLUSTERING_S * len(model.shop.options) < 0.25 * budget.seconds
        if self._count >= _CLUSTERED_FROM and affordable:
            best = best_of(best, self._rounded())
        # Few moves can be tried on a large plan, so its rule matters more.
        share = min(0.05 + self._count / 10_000, 0.5)
        for _ in range(min(self._count, 200)):
            if budget.used() >= share:
                break
            budget.iterations -= 3 * self._count / _EFFORT_AN_ITERATION
            varied = vary(rule, self._random, 0.6)
            other = dispatched(model, self._anchored, varied, WORK_WEIGHT)
            if best_of(by_rule, other) is other:
                rule, by_rule = varied, other
        return best_of(best, by_rule)

    def _in_rounds(
        self, best: Candidate, new_round: Callable[[Candidate, int], AnnealingRun]
    ) -> Candidate:
        budget, idle_rounds = self._budget, 0
        while budget.used() < 1 and idle_rounds < _PATIENCE:
            search = new_round(best, idle_rounds)
            while not search.over:
                search.run(time.monotonic() + budget.next_slice_s())
            budget.iterations -= search.spent / _EFFORT_AN_ITERATION
            found = candidate_for(self._model, search.best(), look_back=search.look_back)
            better = best_of(best, found)
            best, idle_rounds = better, idle_rounds + 1 if better is best else 0
        return best
