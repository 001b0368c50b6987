"""Keeps the spectral clustering in step with a model, and writes its advice into the options."""

from functools import cache

import numpy as np

from scheduler.planning.placement.arrays import NEVER, RUNNING, WAITING, Table
from scheduler.planning.placement.compiled_problem import CompiledProblem
from scheduler.planning.spectral import Clustering, Intervals, warm

load = cache(warm)


class ClusterGuide:
    """Feeds the operations' times to the clustering, and gives each option its distance."""

    def __init__(self, model: CompiledProblem, seed: int, times: Table | None = None) -> None:
        """An operation's interval is in `times` or, where it is not placed there, its earliest."""
        self._model = model
        self._intervals = np.zeros((0, 2), np.int64)
        self._clustering = Clustering(self._take(times, 0, len(model.shop.ops)), seed)

    def update(self, times: Table, tolerance_s: int, most: int) -> str:
        """Follows running work exactly, and the first `most` others that have moved."""
        return self._clustering.update(self._take(times, tolerance_s, most))

    def advise(self) -> None:
        self._model.work.options["distance"][self._options] = self._clustering.distances()

    def _take(self, times: Table | None, tolerance_s: int, most: int) -> Intervals:
        ops, known = self._model.shop.ops, len(self._intervals)
        wanted = np.column_stack([ops["earliest"], ops["earliest"] + ops["shortest_s"]])
        if times is not None:
            placed = times["end"] < NEVER
            wanted[placed] = np.column_stack([times["start"], times["end"]])[placed]
        moved = np.abs(wanted[:known] - self._intervals).max(axis=1, initial=0) > tolerance_s
        moved = np.flatnonzero(moved & (ops["state"][:known] == WAITING))
        fresh = ops["state"][:known] == RUNNING
        fresh[moved[np.argsort(wanted[moved, 0], kind="stable")[:most]]] = True
        wanted[:known][~fresh] = self._intervals[~fresh]
        self._intervals = wanted
        present = (ops["state"] == WAITING) | (ops["state"] == RUNNING)
        rows = np.flatnonzero(present & (wanted[:, 1] < NEVER))
        counts = (ops["end_option"] - ops["first_option"])[rows]
        starts = np.append(0, np.cumsum(counts))
        self._options = np.arange(starts[-1]) + np.repeat(
            ops["first_option"][rows] - starts[:-1], counts
        )
        resources = self._model.shop.options["resource"][self._options]
        return Intervals(rows, wanted[rows, 0], wanted[rows, 1], starts, resources)
