"""The live clustering of a whole plant."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any, Literal

import numpy as np
from threadpoolctl import ThreadpoolController

from scheduler.planning.spectral.clusters import GroupClusters
from scheduler.planning.spectral.groups import split
from scheduler.planning.spectral.intervals import Floats, Intervals

Update = Literal["incremental", "restart"]

# A group has a fixed cost however small it is, and one late operation can retime every group. So
# an update takes this many of the retimed groups, those that moved most, and the rest catch up.
GROUPS_AT_ONCE = 6
OPERATIONS_FOR_A_FURTHER_GROUP = 400


class Clustering:
    """Clusters operations, one cluster a resource, and follows them as they change.

    The same seed and the same series of updates give the same results.
    """

    def __init__(self, intervals: Intervals, seed: int = 0) -> None:
        self._random = np.random.default_rng(seed % 2**64)
        self._intervals = intervals
        self.parts: list[GroupClusters] = []
        with one_thread():
            self._regroup()

    def update(self, intervals: Intervals) -> Update:
        """Takes the whole present state, and works only on the groups in which it differs.

        The result is "restart" if a group is new, or its residual passed the bound.
        """
        before, self._intervals = self._intervals, intervals
        with one_thread():
            restarted = not intervals.differs_only_in_time(before) and self._regroup()
            drifts = np.array([part.drift(intervals) for part in self.parts])
            limit = GROUPS_AT_ONCE + len(intervals) // OPERATIONS_FOR_A_FURTHER_GROUP
            for rank, index in enumerate(np.argsort(-drifts, kind="stable")):
                if drifts[index] == np.inf or (drifts[index] > 0 and rank < limit):
                    restarted |= self.parts[index].update(intervals)
        return "restart" if restarted else "incremental"

    def distances(self) -> Floats:
        """For each option, how far (0 to 2) its operation lies from its resource's cluster."""
        distances = np.zeros(len(self._intervals.option_resource), np.float32)
        for part in self.parts:
            distances[part.group.options] = part.distances()
        return distances

    def _regroup(self) -> bool:
        """Hands each group the clusters that had its resources. True if any had to be built."""
        groups = split(self._intervals)
        owner = {int(r): part for part in self.parts for r in part.group.resources}
        unclaimed, self.parts, built = set(self.parts), [], False
        # When a group falls apart, its largest piece inherits.
        for group in sorted(groups, key=lambda group: -len(group.rows)):
            heirs = [owner[r] for r in group.resources.tolist() if owner.get(r) in unclaimed]
            if heirs:
                part = max(heirs, key=lambda part: len(part.group.rows))
                unclaimed.remove(part)
                part.regroup(group)
            else:
                part, built = GroupClusters(group, self._intervals, self._random), True
            self.parts.append(part)
        return built


def warm() -> None:
    """Compiles the kernels or loads them from the cache, so that no timed call has to."""
    start = np.arange(4)
    clustering = Clustering(Intervals(start, start, start + 1, 2 * np.arange(5), [0, 1] * 4))
    clustering.distances()


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()


def one_thread() -> AbstractContextManager[object]:
    """The matrices are too small to gain by threads, and sums in one thread repeat exactly."""
    limit: AbstractContextManager[object] = _thread_pools().limit(limits=1)
    return limit
