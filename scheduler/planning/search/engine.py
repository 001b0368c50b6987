"""The search: rounds of moves on the graph, and on the order of steps for what that does badly."""

import math
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from scheduler.planning.model.problem import Objective
from scheduler.planning.placement.arrays import NEVER, Table
from scheduler.planning.placement.compiled_problem import WORK_WEIGHT, CompiledProblem
from scheduler.planning.search.construction import Candidate, best_of, candidate_for
from scheduler.planning.search.evolution import Evolution, is_packed
from scheduler.planning.search.graph.building import PlanGraph
from scheduler.planning.search.interchangeable import SelectionAnnealing, is_interchangeable
from scheduler.planning.search.makespan.search import MemeticSearch
from scheduler.planning.search.parts import WHOLE_UP_TO, Parts, time_windows
from scheduler.planning.search.sweeps import GraphAnnealing
from scheduler.planning.search.threads import LOOK_BACK, AnnealingRun, OrderAnnealing

STEPS_A_SECOND = 5e6
"""Effort is counted in placed steps, or in other work that takes as long on one thread."""
PATIENCE = 5
"""Turns without a gain, after which the search stops early."""
GRAPH_SHARE = 0.8
"""Of the effort, where the graph cannot express every plan."""
CLOSING_HEAT = 0.3
"""Of the last round on the order, which should keep what the graph has found."""
SWEEPS = 3
"""Through the parts of a large plan, if each can have `LEAST_SWEEP` of effort an operation."""
LEAST_SWEEP = 200
LONGEST = 1e5
"""A population's effort is at most this times the square of the number of operations."""
_BUILDING = 10
"""The effort that building the graph takes, for each operation."""
_LEAST_ROUND = 50_000
"""A single round with less effort, such as a repair's, is over before a graph would be built."""


def new_round(
    model: CompiledProblem,
    steps: Table,
    *,
    seed: int,
    workers: int,
    effort: float,
    heat: float,
) -> AnnealingRun:
    """One round from these steps, which come by start with the frozen ones first.

    The model may move on with the facts while the round is paused.
    """
    limits = _Limits(seed, workers, effort, math.inf)
    if effort >= _LEAST_ROUND and (plan := _graph_of(model, steps, effort)):
        return _on_graph(model, plan, limits, heat, None)
    return OrderAnnealing(model, steps, heat=heat, **limits._asdict())


def placed(model: CompiledProblem, run: AnnealingRun) -> Candidate:
    """What a round has found. If the placer cannot keep its times, it may mend the plan."""
    steps = run.best()
    found = candidate_for(model, steps, look_back=run.look_back)
    if isinstance(run, OrderAnnealing | SelectionAnnealing | Evolution):
        return found
    ends = np.zeros((2, len(model.shop.ops)), np.int64)
    ends[0, steps["op"]], ends[1, found.steps["op"]] = steps["end"], found.steps["end"]
    if (ends[1] <= ends[0]).all():
        return found
    rules = {"look_back": LOOK_BACK, "work_weight": WORK_WEIGHT}
    others = (candidate_for(model, steps, mend=mend, **rules) for mend in (False, True))
    return best_of(found, *others)


class _Limits(NamedTuple):
    seed: int
    workers: int
    effort: float
    deadline: float


def _graph_of(model: CompiledProblem, steps: Table, effort: float) -> PlanGraph | None:
    """None where it cannot help: its moves neither drop work, nor share out large capacities."""
    if model.drops_late or effort < _BUILDING * len(steps) or not len(_movable(model, steps)):
        return None
    plan = PlanGraph(model.shop, steps, is_summed=model.objective is not Objective.MAKESPAN)
    # Tabu search knows neither the price of a move, nor work that is frozen or in a batch.
    is_tied = model.live or plan.frozen or plan.shape.choices["batches"].any()
    if plan.leaves_out_much or (model.objective is Objective.MAKESPAN and is_tied):
        return None
    return plan


def _movable(model: CompiledProblem, steps: Table) -> Table:
    return np.compress((steps["end"] < NEVER) & ~model.shop.ops["frozen"][steps["op"]], steps)


def _on_graph(
    model: CompiledProblem,
    plan: PlanGraph,
    limits: _Limits,
    heat: float,
    parts: Parts | None,
) -> AnnealingRun:
    if model.objective is Objective.MAKESPAN:
        return MemeticSearch(plan, **limits._asdict())
    seed, workers, effort, deadline = limits
    cut = parts or time_windows(len(model.shop.resources))
    own_parts = cut(_movable(model, plan.steps()), workers, np.random.default_rng(seed))
    return GraphAnnealing(plan, own_parts, seed=seed, effort=effort, deadline=deadline, heat=heat)


class Search:
    """Improves a plan round by round, until its effort or time is spent or it stops gaining."""

    def __init__(
        self,
        model: CompiledProblem,
        start: Candidate,
        *,
        seed: int,
        workers: int,
        effort: float = math.inf,
        deadline: float = math.inf,
        parts: Parts | None = None,
        heat: float = 1.0,
    ) -> None:
        self.best, self._heat = start, heat
        self._model, self._workers, self._parts = model, workers, parts
        self._effort, self._deadline, self._closing_s = effort, deadline, 0.0
        self._random = np.random.default_rng(seed % 2**64)
        self._whole_effort = self._left()
        self._is_optimal = False
        self._plan: PlanGraph | None = None

    def rounds(self) -> Iterator[AnnealingRun]:
        """The caller runs each round until it is over. Then `best` takes in what it has found."""
        idle = 0
        while idle < PATIENCE and self._left() > len(self.best.steps) and not self._is_optimal:
            before = self.best
            for run in self._turn(idle):
                yield run
                self._take(run)
            idle = idle + 1 if self.best is before else 0

    def _turn(self, idle: int) -> Iterator[AnnealingRun]:
        """A round on the graph, then one on the order if the graph is stuck or misses some plans.

        Each fruitless turn makes the next one longer and hotter.
        """
        model, before, heat = self._model, self.best, self._heat * (1 + idle)
        if not model.live and is_interchangeable(model):
            yield SelectionAnnealing(model, **self._limits(self._left())._asdict())
            return
        if self._plan is None:
            self._plan = _graph_of(model, before.steps, self._left())
        if self._plan is None and not model.live and is_packed(model):
            effort = min(self._left(), LONGEST * len(before.steps) ** 2)
            yield Evolution(model, before.steps, expected=effort, **self._limits(effort)._asdict())
            return
        effort = self._turn_effort(idle)
        if plan := self._plan:
            if model.objective is Objective.MAKESPAN:
                effort = min(self._left(), LONGEST * len(before.steps) ** 2)
            spare = 0.0 if plan.is_exact else (1 - GRAPH_SHARE) * self._whole_effort
            is_last = self._left() - effort < spare < math.inf
            limits = self._limits(max(self._left() - spare, 0.5 * effort) if is_last else effort)
            yield (run := _on_graph(model, plan, limits, heat, self._parts))
            if isinstance(run, MemeticSearch):
                self._is_optimal = run.is_settled and plan.shape.plain and plan.is_exact
            if self._is_optimal or not (is_last or self.best is before):
                return
            if not is_last and len(before.steps) > WHOLE_UP_TO:
                return
            effort = self._left() if is_last else (1 - GRAPH_SHARE) * min(effort, run.spent)
            heat = CLOSING_HEAT if is_last else heat
        if self._left() > len(before.steps):
            start = self.best
            yield OrderAnnealing(model, start.steps, heat=heat, **self._limits(effort)._asdict())
            self._plan = self._plan if self.best is start else None

    def _turn_effort(self, idle: int) -> float:
        """What a turn needs, made to go evenly into what is left."""
        count = len(self.best.steps)
        wanted = min(max(8_000 * count, 40 * count**2) * 2**idle, 2_000 * count**2)
        if count > WHOLE_UP_TO:
            wanted = min(wanted, max(self._whole_effort / SWEEPS, LEAST_SWEEP * count))
        left = self._left()
        return wanted if left == math.inf else left / max(round(left / wanted), 1)

    def _left(self) -> float:
        left_s = self._deadline - self._closing_s - time.monotonic()
        return min(self._effort, left_s * STEPS_A_SECOND)

    def _limits(self, effort: float) -> _Limits:
        """With a deadline, a round gets its share of the time, however fast the machine is."""
        seed, effort = int(self._random.integers(2**63)), min(effort, self._left())
        if self._deadline == math.inf:
            return _Limits(seed, self._workers, effort, math.inf)
        deadline = time.monotonic() + effort / STEPS_A_SECOND
        return _Limits(seed, self._workers, min(self._effort, 4 * effort), deadline)

    def _take(self, run: AnnealingRun) -> None:
        began = time.monotonic()
        self._effort -= max(run.spent, 1)
        found = placed(self._model, run)
        self.best, self._closing_s = best_of(self.best, found), time.monotonic() - began
