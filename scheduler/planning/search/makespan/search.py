"""A memetic search: threads take starts from one population and give back what they find."""

import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from scheduler.planning.placement.arrays import Table
from scheduler.planning.search.graph.building import PlanGraph
from scheduler.planning.search.makespan.bound import lower_bound
from scheduler.planning.search.makespan.population import Population
from scheduler.planning.search.makespan.shop import JobShop
from scheduler.planning.search.makespan.walker import Walker
from scheduler.planning.search.threads import AnnealingRun

FRESH_NOISE = 0.5
_PATIENCE = 3_000
"""The effort without a better plan that ends the round, for each pair of operations."""


class MemeticSearch(AnnealingRun):
    """Shortens the makespan until it reaches a lower bound, or has long stopped falling.

    Without a deadline the threads keep in step, so that a seed repeats exactly.
    """

    def __init__(
        self, plan: PlanGraph, *, seed: int, workers: int, effort: float, deadline: float = math.inf
    ) -> None:
        super().__init__(workers, effort, deadline)
        self._plan, self._shop = plan, JobShop(plan.shape)
        self._bound = lower_bound(self._shop)
        self._population = Population(self._shop)
        self._lock, self._gained_at = threading.Lock(), 0
        randoms = np.random.default_rng(seed).spawn(workers)
        self._walkers = [Walker(plan, self._shop, self._bound, random) for random in randoms]
        # The plan so far knows the rules that the fresh starts leave out.
        self._given = None if plan.shape.plain else self._walkers[0].best()
        for walker in self._walkers:
            self._assign(walker)

    @property
    def is_settled(self) -> bool:
        """Whether it has reached the lower bound, or has long stopped gaining."""
        best, goal = self._population.best, self._plan.shape.terms["now"][0] + self._bound
        is_stale = self.spent - self._gained_at > _PATIENCE * self._plan.size**2
        return is_stale or (best is not None and best.last_end <= goal)

    def run(self, until: float = math.inf) -> None:
        if self._deadline < math.inf:
            super().run(until)
            return
        with ThreadPoolExecutor(len(self._walkers), "search") as pool:
            while not self.over:
                efforts = list(pool.map(Walker.advance, self._walkers))
                self._spent = [spent + max(efforts) for spent in self._spent]
                for walker in self._walkers:
                    self._settle(walker)
                if time.monotonic() >= until:
                    return

    def best(self) -> Table:
        found = filter(None, [self._population.best, *(walker.best() for walker in self._walkers)])
        best = min(found, key=lambda one: one.last_end)
        self._plan.order, self._plan.choices = best.order, best.choice
        return self._plan.steps()

    def _progress(self, worker: int) -> float:
        return 1.0 if self.is_settled else super()._progress(worker)

    def _work(self, worker: int, progress: float) -> int:
        effort = self._walkers[worker].advance()
        self._settle(self._walkers[worker])
        return effort

    def _settle(self, walker: Walker) -> None:
        if walker.finished:
            solution = walker.best()
            with self._lock:
                if not (best := self._population.best) or solution.last_end < best.last_end:
                    self._gained_at = self.spent
                self._population.add(solution)
                self._assign(walker)

    def _assign(self, walker: Walker) -> None:
        if child := self._population.breed(walker.random):
            walker.begin_at(*child)
        elif self._given:
            walker.begin_at(self._given.choice, np.argsort(self._given.order))
            self._given = None
        else:
            # Every other start is paced; where a job takes most of the plan, the first one is.
            number, shop = self._population.fresh_starts, self._shop
            has_long_job = bool(shop.work_after(shop.shortest).max() > self._bound / 2)
            walker.begin_afresh(FRESH_NOISE * (number > 2), is_paced=number % 2 == has_long_job)
