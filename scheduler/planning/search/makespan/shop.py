"""A flexible job shop as arrays, and a solution of it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from taktsight_common.kernels import kernel

Ints = NDArray[np.int64]


class JobShop:
    """Chains of operations on resources that are always open and do one thing at a time.

    Job `j` is the operations `job_start[j]:job_start[j + 1]`, in order. Operation `i` takes one of
    the options `option_start[i]:option_start[i + 1]`, and starts no sooner than `release[i]`.
    """

    def __init__(
        self,
        job_start: ArrayLike,
        option_start: ArrayLike,
        option_resource: ArrayLike,
        option_duration: ArrayLike,
        release: ArrayLike | None = None,
    ) -> None:
        self.job_start: Ints = np.unique(np.array(job_start, np.int64))
        self.option_start: Ints = np.array(option_start, np.int64)
        self.option_duration: Ints = np.array(option_duration, np.int64)
        self.size = len(self.option_start) - 1
        self.release: Ints = np.array(np.zeros(self.size) if release is None else release, np.int64)
        used, machines = np.unique(np.array(option_resource, np.int64), return_inverse=True)
        self.option_machine: Ints = machines  # The resources in use, numbered from 0.
        self.machine_count = len(used)
        self._check()
        self.job: Ints = np.repeat(np.arange(len(self.job_start) - 1), np.diff(self.job_start))
        self.shortest: Ints = np.minimum.reduceat(self.option_duration, self.option_start[:-1])

    def heads(self, duration: Ints) -> Ints:
        """Each operation's earliest start, by releases and its job alone."""
        return _heads(self.job, self.release, duration)

    def work_after(self, duration: Ints) -> Ints:
        """For each operation, the durations of its job's later operations, added up."""
        through = np.cumsum(duration)
        return through[self.job_start[self.job + 1] - 1] - through

    def check_solution(self, solution: "Solution") -> None:
        """Refuses what the kernels, which check no index, could not survive."""
        option, start = solution.option, solution.start
        if not len(option) == len(start) == self.size:
            raise ValueError("a solution must cover exactly the operations")
        if np.any(option < self.option_start[:-1]) or np.any(option >= self.option_start[1:]):
            raise ValueError("a solution must give each operation one of its own options")
        if np.any(np.diff(start)[np.diff(self.job) == 0] < 0):
            raise ValueError("a solution must keep each job's order")

    def _check(self) -> None:
        if self.job_start[0] != 0 or not self.job_start[-1] == len(self.release) == self.size:
            raise ValueError("jobs and releases must cover exactly the operations")
        if self.option_start[0] != 0 or np.any(np.diff(self.option_start) < 1):
            raise ValueError("every operation must have an option")
        if not self.option_start[-1] == len(self.option_machine) == len(self.option_duration):
            raise ValueError("every option must have a resource and a duration")
        if np.any(self.option_duration < 1) or np.any(self.release < 0):
            raise ValueError("durations must be positive, and releases must not be negative")


@dataclass(frozen=True, eq=False)
class Solution:
    """Each operation's option and start. Sorting by start gives a valid order."""

    option: Ints
    start: Ints
    makespan: int = 0
    lower_bound: int = 0

    @property
    def optimal(self) -> bool:
        return self.makespan <= self.lower_bound


@kernel(allocates=True)
def _heads(job: Ints, release: Ints, duration: Ints) -> Ints:
    head = release.copy()
    for operation in range(1, len(job)):
        if job[operation] == job[operation - 1]:
            head[operation] = max(head[operation], head[operation - 1] + duration[operation - 1])
    return head
