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
_LEAST_WINDOW, _WINDOW_PER_RESOURCE = 300, 12
_OVERLAP = 0.5


def usual_size(resources: int) -> int:
    """The operations of one part."""
    return max(_LEAST_WINDOW, _WINDOW_PER_RESOURCE * resources)


def time_windows(resources: int) -> Parts:
    """A small plan whole, and a large one in windows that overlap. Each thread takes them all."""
    usual = usual_size(resources)

    def cut(steps: Table, workers: int, random: np.random.Generator) -> list[list[Table]]:
        rows = steps["op"]
        if len(rows) <= max(WHOLE_UP_TO, usual):
            return [[rows]] * workers
        return [_windows(rows, int(usual * random.uniform(0.8, 1.2)))] * workers

    return cut


def _windows(rows: Table, width: int) -> list[Table]:
    count = round(max(len(rows) - width, 0) / (width * (1 - _OVERLAP))) + 1
    width = width if count > 1 else len(rows)
    return [rows[low : low + width] for low in np.linspace(0, len(rows) - width, count, dtype=int)]
