"""A graph relaxed to a flexible job shop, for first plans and the lower bound."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scheduler.planning.placement.arrays import ANY
from scheduler.planning.search.graph.arrays import Graph
from taktsight_common.kernels import kernel

Ints = NDArray[np.int64]


class JobShop:
    """Chains of operations on main resources that are always open. Its time counts from now.

    Job `j` is the operations `job_start[j]:job_start[j + 1]`, in order. Operation `i` takes one of
    the options `option_start[i]:option_start[i + 1]`, and starts no sooner than `release[i]`.
    Operations and options are numbered as the graph's nodes and choices.
    """

    def __init__(self, graph: Graph) -> None:
        self.size = size = len(graph.order)
        nodes, holds = graph.nodes[:size], graph.holds[:size]
        chained = (holds["job_before"] == np.arange(size) - 1) & (not graph.has_overlaps)
        self.job_start: Ints = np.append(np.flatnonzero(~chained), size)
        self.job: Ints = np.cumsum(~chained) - 1
        self.release: Ints = holds["release"] - graph.terms["now"][0]
        self.option_start: Ints = np.append(nodes["first_choice"].astype(int), len(graph.choices))
        self.option_duration: Ints = graph.choices["duration_s"].copy()
        # A choice that has no lane has a machine to itself.
        lanes = graph.lanes[:, 0]
        lanes = np.where(lanes == ANY, -1 - np.arange(len(lanes)), lanes)
        used, self.option_machine = np.unique(lanes, return_inverse=True)
        self.machine_count = len(used)
        self.shortest: Ints = np.minimum.reduceat(self.option_duration, self.option_start[:-1])

    def heads(self, duration: Ints) -> Ints:
        """Each operation's earliest start, by releases and its job alone."""
        return _heads(self.job, self.release, duration)

    def work_after(self, duration: Ints) -> Ints:
        """For each operation, the durations of its job's later operations, added up."""
        through = np.cumsum(duration)
        return through[self.job_start[self.job + 1] - 1] - through


class Draft(NamedTuple):
    """A plan for a `JobShop`: each operation's option and start."""

    option: Ints
    start: Ints
    makespan: int


@kernel(allocates=True)
def _heads(job: Ints, release: Ints, duration: Ints) -> Ints:
    head = release.copy()
    for operation in range(1, len(job)):
        if job[operation] == job[operation - 1]:
            head[operation] = max(head[operation], head[operation - 1] + duration[operation - 1])
    return head
