"""Runs an annealing on several threads, in slices that a caller can stop between."""

import math
import os
import time
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor

from scheduler.planning.placement.arrays import Table, copied
from scheduler.planning.placement.compiled_problem import WORK_WEIGHT, CompiledProblem
from scheduler.planning.search.annealing import anneal, new_walk

LOOK_BACK = 16
_HOT, _COLD = 0.7, 0.02
"""Temperatures, in what a usual duration's delay of one job costs."""
_CHUNK = 20_000
"""Steps to place between two looks at the clock: about 3 ms."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class AnnealingRun(ABC):
    """One cooling from hot to cold on each worker. It is over after `effort` or at `deadline`."""

    look_back = 0
    """With which the best steps are to be placed."""

    def __init__(self, workers: int, effort: float, deadline: float) -> None:
        self._spent = [0] * workers
        self._effort, self._began, self._deadline = effort, time.monotonic(), deadline

    @property
    def over(self) -> bool:
        return all(self._progress(worker) >= 1 for worker in range(len(self._spent)))

    @property
    def spent(self) -> int:
        return max(self._spent)

    def run(self, until: float = math.inf) -> None:
        """Goes on until that time by `time.monotonic`, and for at least a few milliseconds."""
        with ThreadPoolExecutor(len(self._spent), "search") as pool:
            others = [pool.submit(self._run, w, until) for w in range(1, len(self._spent))]
            self._run(0, until)
            for other in others:
                other.result()

    @abstractmethod
    def best(self) -> Table:
        """The best steps so far."""

    @abstractmethod
    def _work(self, worker: int, progress: float) -> int:
        """Searches for a few milliseconds, and returns the effort that it spent."""

    def _run(self, worker: int, until: float) -> None:
        while (progress := self._progress(worker)) < 1:
            self._spent[worker] += self._work(worker, progress)
            if time.monotonic() >= until:
                break

    def _progress(self, worker: int) -> float:
        by_time = (time.monotonic() - self._began) / max(self._deadline - self._began, 1e-9)
        return max(self._spent[worker] / self._effort if self._effort > 0 else 1.0, by_time)


class OrderAnnealing(AnnealingRun):
    """The general search: simulated annealing over lists of steps. Effort is in placed steps."""

    look_back = LOOK_BACK

    def __init__(
        self,
        model: CompiledProblem,
        steps: Table,
        *,
        seed: int,
        workers: int,
        effort: float,
        deadline: float = math.inf,
        heat: float = 1.0,
    ) -> None:
        shop = model.shop
        # The model moves on with the facts while a round is paused.
        self._shop = shop._replace(ops=copied(shop.ops), resources=copied(shop.resources))
        rules = {"look_back": LOOK_BACK, "work_weight": WORK_WEIGHT, "drop_late": model.drops_late}
        self._schedules = [model.schedule(**rules) for _ in range(workers)]
        self._walks = [new_walk(shop, steps, seed, worker) for worker in range(workers)]
        self._hot = heat * _HOT
        all_frozen = shop.ops["frozen"][steps["op"]].all()
        super().__init__(workers, 0 if all_frozen else effort, deadline)

    def best(self) -> Table:
        ranks = ["best_faults", "best_objective", "best_flow_s"]
        return min(self._walks, key=lambda walk: walk.state[ranks].item()).best

    def _work(self, worker: int, progress: float) -> int:
        walk, terms = self._walks[worker], self._shop.terms[0]
        unit = terms["unit_cost"]
        if walk.state["least_objective"][0] == 0:
            # With nothing late, only flow time is left to gain, and it counts for much less.
            unit = terms["flow_weight"] * terms["unit_s"]
        temperature = unit * self._hot * min(_COLD / self._hot, 1.0) ** progress
        chunk = int(min(_CHUNK, self._effort / 12 + 1))
        return anneal(self._shop, self._schedules[worker], walk, temperature, chunk)
