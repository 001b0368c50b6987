"""Cuts a large plan into parts, which the search takes one after another on each thread."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from scheduler.planning.placement.arrays import Table

Parts: TypeAlias = Callable[[Table, int, np.random.Generator], list[list[Table]]]
"""From a plan's steps by start and the number of threads: each thread's parts, as operations' rows.

A part takes time in proportion to the stretch of the plan that it spans. A thread's parts should go
forwards in time, so that each takes up the time that those before it have won. Where threads
have the same operations, the best of their plans is kept; otherwise the plans are also merged.
"""

WHOLE_UP_TO = 400
LEAST_WINDOW = 300
WINDOW_PER_RESOURCE = 12
OVERLAP = 0.5
THREADS = 1


def time_windows(resources: int) -> Parts:
    """A small plan whole. Of a large one each thread has a stretch, in windows that overlap."""
    usual = max(LEAST_WINDOW, WINDOW_PER_RESOURCE * resources)

    def cut(steps: Table, workers: int, random: np.random.Generator) -> list[list[Table]]:
        rows = steps["op"]
        if len(rows) <= max(WHOLE_UP_TO, usual):
            return [[rows]] * workers
        width = int(usual * random.uniform(0.8, 1.2))
        threads = min(workers, len(rows) // width + 1, THREADS)
        edges = (np.arange(1, threads) + random.uniform(-0.15, 0.15)) * len(rows) / threads
        stretches = np.split(rows, edges.astype(int))
        return [_windows(stretches[worker % threads], width) for worker in range(workers)]

    return cut


def _windows(rows: Table, width: int) -> list[Table]:
    count = round(max(len(rows) - width, 0) / (width * (1 - OVERLAP))) + 1
    width = width if count > 1 else len(rows)
    return [rows[low : low + width] for low in np.linspace(0, len(rows) - width, count, dtype=int)]
