"""One thread's work: a walk from one start to a local best, a short slice at a time."""

from collections.abc import Iterator

import numpy as np

from scheduler.planning.search.makespan.dispatch import dispatched, paced
from scheduler.planning.search.makespan.graph import empty_graph, load
from scheduler.planning.search.makespan.moves import MOST_REASSIGNED
from scheduler.planning.search.makespan.shop import Ints, JobShop, Solution
from scheduler.planning.search.makespan.tabu import TabuSearch

# A slice retimes about this many operations, which takes a few milliseconds.
SLICE_WORK = 1_500_000
# Iterations without a better plan that end a walk.
LEAST_PATIENCE = 2500
PATIENCE_PER_OPERATION = 10
# A move costs time in proportion to the operations that it retimes, so a large shop is searched
# one window of its plan at a time, with all else fixed.
WINDOW_PER_MACHINE = 20
LEAST_WINDOW = 1000
IDLE_SWEEPS = 4


class Walker:
    """Improves one solution by tabu search; in a large shop, one window of it at a time."""

    def __init__(self, shop: JobShop, goal: int, random: np.random.Generator) -> None:
        self.random = random
        self._shop, self._goal = shop, goal
        self._tabu = TabuSearch(shop, random)
        self._whole = empty_graph(shop)
        self._window = max(LEAST_WINDOW, WINDOW_PER_MACHINE * shop.machine_count)
        self._built: Solution | None = None
        self._order = np.arange(shop.size)
        self._option = shop.option_start[:-1].copy()
        self._slices: Iterator[int] = iter(())
        self._limit = 0
        self.finished = True

    def begin_at(self, option: Ints, rank: Ints) -> None:
        """Starts from these options, in the order of `rank`, which must rise along each job."""
        self._take(option, rank)
        self._slices, self.finished = self._improve(), False

    def begin_afresh(self, noise: float, is_paced: bool) -> None:
        self._slices, self.finished = self._build(noise, is_paced), False

    def advance(self, limit: int) -> int:
        """Does one slice of at most `limit` iterations, and returns their number."""
        self._limit = limit
        done = next(self._slices, None)
        self.finished = done is None
        return 1 if done is None else done

    def best(self) -> Solution:
        """The best solution of this walk so far."""
        walked = self._timed()
        return self._built if self._built and self._built.makespan < walked.makespan else walked

    def _take(self, option: Ints, rank: Ints) -> None:
        self._option, self._order, self._built = (
            option.copy(),
            np.argsort(rank, kind="stable"),
            None,
        )

    def _timed(self) -> Solution:
        _, makespan = load(self._whole, self._order, self._option, 0, self._shop.size)
        nodes = self._whole.nodes[:-1]
        return Solution(self._option.copy(), nodes["end"] - nodes["duration"], makespan)

    def _build(self, noise: float, is_paced: bool) -> Iterator[int]:
        built = None
        for plan in dispatched(self._shop, self.random, noise):
            if built is None or plan.makespan < built.makespan:
                built = self._built = plan
            if plan.makespan <= self._goal:
                return
            yield 0
        assert built
        rank = built.start
        if is_paced:
            rank = paced(self._shop, built.option, self._goal, self.random, noise)
        self._take(built.option, rank)
        self._built = built
        yield from self._improve()

    def _improve(self) -> Iterator[int]:
        if self._shop.size <= 1.5 * self._window:
            yield from self._search(0, self._shop.size, np.inf)
            return
        makespan, idle, effort = self._timed().makespan, 0, 0.5
        while makespan > self._goal and idle < IDLE_SWEEPS:
            yield from self._sweep(effort)
            before, makespan = makespan, self._timed().makespan
            idle = idle + 1 if makespan == before else 0
            if makespan > 0.998 * before:
                effort = min(1.25 * effort, 8)

    def _sweep(self, effort: float) -> Iterator[int]:
        """Searches each window once, for `effort` iterations an operation. Needs `_timed` first."""
        nodes, size = self._whole.nodes[:-1], self._shop.size
        self._order = np.argsort(nodes["end"] - nodes["tail"], kind="stable")
        width = int(self._window * self.random.uniform(0.6, 1.4))
        for edge in range(-int(self.random.integers(width)), size, width):
            low, high = max(edge, 0), min(edge + width, size)
            yield from self._search(low, high, effort * (high - low))

    def _search(self, low: int, high: int, iterations: float) -> Iterator[int]:
        shop = self._shop
        options_tried = MOST_REASSIGNED * (len(shop.option_machine) / shop.size - 1)
        most = 1 + SLICE_WORK / (100 + high - low + 3 * options_tried)
        patience = max(LEAST_PATIENCE, PATIENCE_PER_OPERATION * (high - low))
        self._tabu.open(self._order, self._option, low, high)
        while iterations >= 1:
            asked = int(min(most, iterations, self._limit))
            done = self._tabu.advance(asked, patience, self._goal)
            iterations -= done
            yield done
            if done < asked:
                return
