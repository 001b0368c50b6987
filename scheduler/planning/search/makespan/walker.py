"""One thread's work: a walk from one start to a local best, a short slice at a time."""

from collections.abc import Iterator

import numpy as np

from scheduler.planning.search.graph import tabu
from scheduler.planning.search.graph.building import PlanGraph, Solution
from scheduler.planning.search.graph.neighbours import MOST_REASSIGNED
from scheduler.planning.search.graph.sequences import aim, load
from scheduler.planning.search.makespan.dispatch import dispatched, paced
from scheduler.planning.search.makespan.shop import Ints, JobShop

SLICE = 20_000
"""The effort of a slice, in placed steps: a few milliseconds."""
PLAIN_NODES_A_STEP, NODES_A_STEP = 40, 10
"""Retiming so many nodes both ways takes as long as placing one step."""
# Iterations without a better plan that end a walk.
LEAST_PATIENCE = 2500
PATIENCE_PER_OPERATION = 10
# A move costs time in proportion to the operations that it retimes, so a large shop is searched
# one window of its plan at a time, with all else fixed.
WINDOW_PER_LANE = 20
LEAST_WINDOW = 1000
IDLE_SWEEPS = 4
# No one value of these suits every shop, so each walk draws its own, log-uniformly.
TENURE = (4.0, 10.0)
WORK_WEIGHT = (0.05, 1.0)
EVENING = 1.0


class Walker:
    """Improves one solution by tabu search; in a large shop, one window of it at a time."""

    def __init__(
        self, plan: PlanGraph, shop: JobShop, bound: int, random: np.random.Generator
    ) -> None:
        self.random = random
        self._plan, self._shop, self._bound = plan, shop, bound
        self._graph, self._spare = plan.for_thread(), plan.for_thread()
        self._goal = bound + int(self._graph.terms["now"][0])
        self._order, self._choices = plan.order.copy(), plan.choices.copy()
        self._starts = np.zeros(plan.size, np.int64)
        state = int(random.integers(2**63))
        self._tabu = tabu.new_tabu(self._graph, self._order, self._choices, state)
        self._window = max(LEAST_WINDOW, WINDOW_PER_LANE * len(self._graph.fingers))
        self._built: Solution | None = None
        self._slices: Iterator[int] = iter(())
        self.finished = True

    def begin_at(self, choices: Ints, rank: Ints) -> None:
        """Starts from these choices, in the order of `rank` as far as the routings allow."""
        self._take(choices, rank)
        self._slices, self.finished, self._built = self._improve(), False, None

    def begin_afresh(self, noise: float, is_paced: bool) -> None:
        self._slices, self.finished, self._built = self._build(noise, is_paced), False, None

    def advance(self) -> int:
        """Does one slice, and returns its effort."""
        effort = next(self._slices, None)
        self.finished = effort is None
        return effort or self._plan.size

    def best(self) -> Solution:
        """The best solution of this walk so far."""
        walked = self._plan.timed(self._spare, self._order, self._choices)
        return self._built if self._built and self._built.last_end < walked.last_end else walked

    def _take(self, choices: Ints, rank: Ints) -> None:
        self._order[:], self._choices[:] = self._plan.in_order(rank), choices

    def _timed(self) -> Solution:
        """Loads the plan, with a horizon that asks for a shorter one."""
        solution = self._plan.timed(self._graph, self._order, self._choices)
        aim(self._graph, solution.last_end - 1)
        return solution

    def _build(self, noise: float, is_paced: bool) -> Iterator[int]:
        best = None
        for draft in dispatched(self._shop, self.random, noise):
            if best is None or draft.makespan < best.makespan:
                best = draft
                self._take(draft.option, draft.start)
            if draft.makespan <= self._bound:
                break
            yield 0
        assert best
        if is_paced and best.makespan > self._bound:
            self._built = self.best()
            self._take(best.option, paced(self._shop, best.option, self._bound, self.random, noise))
        yield from self._improve()

    def _improve(self) -> Iterator[int]:
        size, solution = self._plan.size, self._timed()
        if size <= 1.5 * self._window:
            yield from self._search(0, size, np.inf)
            return
        idle, effort = 0, 0.5
        while solution.last_end > self._goal and idle < IDLE_SWEEPS:
            yield from self._sweep(solution, effort)
            before, solution = solution.last_end, self._timed()
            idle = idle + 1 if solution.last_end >= before else 0
            if before - solution.last_end < 0.002 * (before - self._goal + self._bound):
                effort = min(1.25 * effort, 8)

    def _sweep(self, solution: Solution, effort: float) -> Iterator[int]:
        """Searches each window once, for `effort` iterations an operation."""
        size = self._plan.size
        self._take(solution.choice, solution.end + self._graph.holds["latest"][:size])
        self._timed()
        width = int(self._window * self.random.uniform(0.6, 1.4))
        for edge in range(-int(self.random.integers(width)), size, width):
            low, high = max(edge, 0), min(edge + width, size)
            load(self._graph, self._order, self._choices, low, high, self._starts)
            yield from self._search(low, high, effort * (high - low))
            load(self._graph, self._order, self._choices, low, high, self._starts)

    def _search(self, low: int, high: int, iterations: float) -> Iterator[int]:
        graph, state, size = self._graph, self._tabu.state, self._plan.size
        graph.span["low"], graph.span["high"], state["is_whole"] = low, high, high - low == size
        state["tenure"] = np.exp(self.random.uniform(*np.log(TENURE)))
        state["work_weight"] = np.exp(self.random.uniform(*np.log(WORK_WEIGHT)))
        state["evening"] = EVENING
        nodes = 100 + high - low + 3 * MOST_REASSIGNED * min(len(graph.choices) / size - 1, 5)
        effort = nodes / (PLAIN_NODES_A_STEP if graph.plain else NODES_A_STEP)
        patience, opens = max(LEAST_PATIENCE, PATIENCE_PER_OPERATION * (high - low)), True
        while iterations >= 1:
            asked = int(min(1 + SLICE / effort, iterations))
            done = tabu.advance(graph, self._tabu, opens, asked, patience, self._goal)
            iterations, opens = iterations - done, False
            yield int(done * effort)
            if done < asked:
                return
