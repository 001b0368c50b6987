"""Net gain where jobs are single operations and resources are interchangeable.

It then matters only how many jobs run at once. So `selection` picks jobs and starts, and the placer
hands out resources in order of start, which always succeeds.
"""

import numpy as np

from scheduler.planning.model.problem import Objective
from scheduler.planning.placement.arrays import ANY, NEVER, Shop, Table, new_steps
from scheduler.planning.placement.compiled_problem import CompiledProblem
from scheduler.planning.search.random_numbers import first_state
from scheduler.planning.search.selection import CANDIDATE, STATE, Selection, select
from scheduler.planning.search.support import supports
from scheduler.planning.search.threads import AnnealingRun

ALIKE = 40
_CELLS_A_JOB = 600
"""Finer cells lose less to rounding, and make every trial slower."""
_MOST_CELLS = 1 << 26
_TRIALS = 20_000
_ENOUGH = 300
"""Trials for each pair of jobs, beyond which a fresh start gains more."""


def is_interchangeable(model: CompiledProblem) -> bool:
    """Whether each waiting job is one operation with a due time, alike on every resource."""
    shop = model.shop
    ops, resources = shop.ops[model.waiting()], shop.resources
    if model.objective is not Objective.GAIN or not len(ops):
        return False
    alone = (ops["first_before"] == ops["end_before"]) & (ops["first_after"] == ops["end_after"])
    plain = alone & (ops["deadline"] < NEVER) & (ops["shortest_s"] > 0)
    used = np.unique(shop.options["resource"])
    return bool(
        plain.all()
        and len(np.unique(ops["job"])) == len(ops)
        and (ops["end_option"] - ops["first_option"] == len(used)).all()
        and (shop.options["duration_s"] == shop.ops["shortest_s"][shop.options["op"]]).all()
        and (resources["sequenced"][used] | shop.pools["scarce"][used]).all()
        and resources["capacity"][used].sum() < 10_000
        and (ops["deadline"].max() - ops["earliest"].min()) // _cell_s(ops) < _MOST_CELLS
        and supports(model.problem())
    )


class SelectionAnnealing(AnnealingRun):
    """Simulated annealing over which jobs run and when, against one load profile."""

    def __init__(
        self, model: CompiledProblem, *, seed: int, workers: int, effort: float, deadline: float
    ) -> None:
        self._rows = model.waiting()
        super().__init__(workers, min(effort, _ENOUGH * len(self._rows) ** 2), deadline)
        shop, ops = model.shop, model.shop.ops[self._rows]
        origin, cell_s = ops["earliest"].min(), _cell_s(ops)
        jobs = np.zeros(len(ops), CANDIDATE)
        jobs["earliest"] = -((origin - ops["earliest"]) // cell_s)
        jobs["length"] = -(-ops["shortest_s"] // cell_s)
        latest = np.maximum(ops["deadline"] - origin, 0) // cell_s - jobs["length"]
        # A job that fits only before rounding gets its one start; the placer has the last word.
        jobs["latest"], jobs["start"] = np.maximum(latest, jobs["earliest"]), ANY
        possible = ops["earliest"] + ops["shortest_s"] <= ops["deadline"]
        jobs["stake"] = np.where(possible, shop.jobs["stake"][ops["job"]], -np.inf)
        jobs["earliest"][~possible], jobs["latest"][~possible], jobs["length"][~possible] = 0, 0, 1
        cells = np.arange((jobs["latest"] + jobs["length"]).max() + 1)
        free = np.sort(
            np.concatenate([_free(shop, r) for r in np.unique(shop.options["resource"])])
        )
        excess = -np.searchsorted(free, origin + cell_s * cells, "right").astype(np.int16)
        self._stake = float(jobs["stake"][possible].mean()) if possible.any() else 0.0
        self._price = _marginal_price(jobs[possible], len(free))
        alike = _alike(jobs)
        self._selections = [
            Selection(jobs.copy(), excess.copy(), alike, np.array([(first_state(seed, w),)], STATE))
            for w in range(workers)
        ]

    def best(self) -> Table:
        """To be placed in this order, with the jobs that were left out last."""

        def gain(selection: Selection) -> float:
            taken = selection.jobs["stake"][selection.jobs["start"] != ANY].sum()
            return float(taken - 100 * self._price * np.maximum(selection.excess, 0).sum())

        starts = max(self._selections, key=gain).jobs["start"]
        return new_steps(self._rows[np.lexsort((starts, starts == ANY))])

    def _work(self, worker: int, progress: float) -> int:
        penalty = self._price * 15 ** (progress / 0.9) * 70 ** (10 * max(progress - 0.9, 0))
        temperature = max(self._stake, 0.0) * 0.02 * 0.5**progress
        trials = int(min(_TRIALS, self._effort / 50 + 1))
        select(self._selections[worker], penalty, temperature, trials)
        return trials


def _free(shop: Shop, resource: int) -> Table:
    """When each of a resource's places is free."""
    capacity, free = shop.resources[["capacity", "free"]][resource]
    ends = shop.occupied["end"][shop.occupied["pool"] == resource]
    return np.sort(np.append(np.full(capacity, free), ends))[-capacity:]


def _cell_s(ops: Table) -> int:
    """A multiple of the unit that all times are given in, so that coarse times lose nothing."""
    times = (ops["shortest_s"], ops["earliest"] - ops["earliest"].min())
    unit_s = int(np.gcd.reduce(np.concatenate(times)))
    return unit_s * max(int(np.median(ops["shortest_s"]) / _CELLS_A_JOB / unit_s + 0.5), 1)


def _marginal_price(jobs: Table, lanes: int) -> float:
    """The stake for each cell of the last job that fits, if the best for their length go first."""
    if not len(jobs):
        return 1.0
    prices = jobs["stake"] / jobs["length"]
    order = np.argsort(-prices)
    by_start = jobs[np.argsort(jobs["earliest"])]
    reached = np.maximum.accumulate(by_start["latest"] + by_start["length"])
    wanted = reached[-1] - np.maximum(by_start["earliest"][1:] - reached[:-1], 0).sum()
    last = np.searchsorted(np.cumsum(jobs["length"][order]), 0.8 * lanes * wanted)
    return max(float(prices[order[min(last, int(0.9 * len(order)))]]), 1e-9)


def _alike(jobs: Table) -> Table:
    from scipy.spatial import KDTree

    starts = (jobs["earliest"] + jobs["latest"]) / 2
    spans = np.column_stack([starts, starts + jobs["length"]])
    nearest = KDTree(spans).query(spans, list(range(1, min(ALIKE, len(jobs)) + 1)), p=1)[1]
    return np.ascontiguousarray(nearest, np.int32)
