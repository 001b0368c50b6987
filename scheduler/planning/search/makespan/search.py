"""A memetic search: threads take starts from one population and give back what they find."""

import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from scheduler.planning.search.makespan.bound import lower_bound
from scheduler.planning.search.makespan.population import Population
from scheduler.planning.search.makespan.shop import JobShop, Solution
from scheduler.planning.search.makespan.walker import Walker

NO_LIMIT = 2**62
FRESH_NOISE = 0.5


class MemeticSearch:
    """Minimises a shop's makespan. The result is never worse than `start`, if one is given."""

    def __init__(
        self, shop: JobShop, seed: int = 0, threads: int = 1, start: Solution | None = None
    ) -> None:
        self._shop = shop
        self._bound = lower_bound(shop)
        self._population = Population(shop)
        self._lock = threading.Lock()
        self._over = threading.Event()
        randoms = np.random.default_rng(seed % 2**64).spawn(max(threads, 1) if shop.size else 0)
        self._walkers = [Walker(shop, self._bound, random) for random in randoms]
        waiting = list(self._walkers)
        if start is not None and waiting:
            shop.check_solution(start)
            waiting.pop().begin_at(np.asarray(start.option, np.int64), start.start)
        for walker in waiting:
            self._assign(walker)

    def run(self, seconds: float | None = None, iterations: int | None = None) -> Solution:
        """Searches on until a limit or the lower bound is reached, and returns the best so far.

        `iterations` counts each thread's moves. With it the threads keep in step, so that the same
        seed and number of threads give the same result.
        """
        if seconds is None and iterations is None:
            raise ValueError("a search needs a limit of seconds or of iterations")
        if not self._walkers:
            return Solution(np.zeros(0, np.int64), np.zeros(0, np.int64))
        deadline = time.monotonic() + (math.inf if seconds is None else seconds)
        self._over.clear()
        with ThreadPoolExecutor(len(self._walkers), "makespan") as pool:
            try:
                if iterations is None:
                    list(pool.map(lambda walker: self._run_freely(walker, deadline), self._walkers))
                else:
                    self._run_in_step(pool, deadline, iterations)
            finally:
                self._over.set()  # Lets Ctrl-C through.
        found = filter(None, [self._population.best, *(walker.best() for walker in self._walkers)])
        return replace(min(found, key=lambda one: one.makespan), lower_bound=self._bound)

    def _run_freely(self, walker: Walker, deadline: float) -> None:
        while not self._is_solved():
            walker.advance(NO_LIMIT)
            with self._lock:
                self._settle(walker)
            if time.monotonic() >= deadline or self._over.is_set():
                return

    def _run_in_step(self, pool: ThreadPoolExecutor, deadline: float, iterations: int) -> None:
        left = dict.fromkeys(self._walkers, max(iterations, 1))
        while left and not self._is_solved():
            done = list(pool.map(Walker.advance, left, left.values()))
            for walker in left:
                self._settle(walker)
            left = {w: left[w] - n for w, n in zip(left, done, strict=True) if left[w] > n}
            if time.monotonic() >= deadline:
                return

    def _is_solved(self) -> bool:
        best = self._population.best
        return best is not None and best.makespan <= self._bound

    def _settle(self, walker: Walker) -> None:
        if walker.finished:
            self._population.add(walker.best())
            self._assign(walker)

    def _assign(self, walker: Walker) -> None:
        if child := self._population.breed(walker.random):
            walker.begin_at(*child)
            return
        # Every other start is paced; where a job takes most of the plan, the first one is.
        number = self._population.fresh_starts
        has_long_job = bool(self._shop.work_after(self._shop.shortest).max() > self._bound / 2)
        walker.begin_afresh(FRESH_NOISE * (number > 2), is_paced=number % 2 == has_long_job)


def warm() -> None:
    """Compiles the kernels or loads them from the cache, so that no timed call has to."""
    above_its_bound = JobShop([0, 1, 2, 3], [0, 2, 4, 6], [0, 1] * 3, [2] * 6)
    MemeticSearch(above_its_bound).run(iterations=2)
