"""One group's embedding, its k-means clusters, and the cluster that each resource stands for."""

import warnings

import numpy as np
import sklearn
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans, kmeans_plusplus
from sklearn.exceptions import ConvergenceWarning

from scheduler.planning.spectral.affinity import succession
from scheduler.planning.spectral.groups import Group
from scheduler.planning.spectral.intervals import Floats, Intervals, Ints
from scheduler.planning.spectral.subspace import Subspace
from taktsight_common.kernels import kernel

MOST_CLUSTERS = 128
MOST_DIMENSIONS = 56
SEEDING_SAMPLE = 20  # Operations for each cluster.
COLD_ITERATIONS = 8
WARM_ITERATIONS = 1


class GroupClusters:
    """A cluster for each resource of a group, as far as there are operations to fill them."""

    def __init__(self, group: Group, intervals: Intervals, random: np.random.Generator) -> None:
        self.group = group
        self.subspace = Subspace(random)
        self._random = random
        self._decay = 0.0
        self._start, self._end = intervals.start[group.rows], intervals.end[group.rows]
        self._regrouped = True
        self.labels: Ints = np.full(len(group.rows), -1)
        self._resource_cluster: Ints = np.full(len(group.resources), -1)
        self.subspace.carry_over(self.labels, self._dimension)
        self.affinity, self._decay = succession(group, self._start, self._end, self._decay)
        self.subspace.restart(self.affinity)
        self._cluster(COLD_ITERATIONS)
        self._match()

    @property
    def _cluster_count(self) -> int:
        return min(len(self.group.resources), len(self.group.rows), MOST_CLUSTERS)

    @property
    def _dimension(self) -> int:
        return min(self._cluster_count, MOST_DIMENSIONS)

    def regroup(self, group: Group) -> None:
        """Takes arrivals, completions and changed eligibility; `update` must follow if `drift`."""
        old, self.group = self.group, group
        if group.has_same_members(old):
            return
        old_rows = positions(group.ids, old.ids)
        stays = old_rows >= 0
        self._start = np.where(stays, self._start[old_rows], np.nan)
        self._end = np.where(stays, self._end[old_rows], np.nan)
        self.labels = np.where(stays, self.labels[old_rows], -1)
        self.labels[self.labels >= self._cluster_count] = -1
        columns = positions(group.resources, old.resources)
        self._resource_cluster = np.where(columns >= 0, self._resource_cluster[columns], -1)
        self.subspace.carry_over(old_rows, self._dimension)
        self._regrouped = True

    def drift(self, intervals: Intervals) -> float:
        """How far the intervals have moved since the last update, in all; infinite if regrouped."""
        if self._regrouped:
            return np.inf
        rows = self.group.rows
        moves = np.abs(intervals.start[rows] - self._start) + np.abs(
            intervals.end[rows] - self._end
        )
        return float(moves.sum())

    def update(self, intervals: Intervals) -> bool:
        """Follows the intervals. True if that took a restart."""
        restarted = self.update_subspace(intervals)
        self._cluster(WARM_ITERATIONS * (1 + restarted))
        if restarted or self._regrouped:
            self._match()
        return restarted

    def update_subspace(self, intervals: Intervals) -> bool:
        start, end = intervals.start[self.group.rows], intervals.end[self.group.rows]
        changed = np.flatnonzero((start != self._start) | (end != self._end))
        self._start, self._end = start, end
        self.affinity, self._decay = succession(self.group, start, end, self._decay)
        if self.subspace.update(self.affinity, changed):
            return False
        self.subspace.restart(self.affinity)
        return True

    def distances(self) -> Floats:
        """From each option's operation to the centre of its resource's cluster."""
        clusters = self._resource_cluster[self.group.option_column]
        return _distances(self._points, self._centres, self.group.option_row, clusters)

    def _cluster(self, iterations: int) -> None:
        self._points, self.labels, self._centres = k_means(
            self.subspace.vectors, self.labels, self._cluster_count, iterations, self._random
        )

    def _match(self) -> None:
        """Gives each resource the cluster with the most operations that are eligible for it.

        Clusters are shared only once each has a resource, and ties keep the earlier match.
        """
        group, count = self.group, len(self._centres)
        cells = group.option_column * count + self.labels[group.option_row]
        eligible = np.bincount(cells, minlength=len(group.resources) * count).reshape(-1, count)
        score = eligible + 0.5 * (self._resource_cluster[:, None] == np.arange(count))
        waiting = np.arange(len(group.resources))
        while len(waiting):
            matched, clusters = linear_sum_assignment(score[waiting], maximize=True)
            self._resource_cluster[waiting[matched]] = clusters
            waiting = np.delete(waiting, matched)
        self._regrouped = False


def k_means(
    vectors: Floats, labels: Ints, count: int, iterations: int, random: np.random.Generator
) -> tuple[Floats, Ints, Floats]:
    """The rows on the unit sphere, their labels and the centres.

    It starts from the old labels (-1: none), since those survive any rotation of the vectors.
    """
    points = _directions(vectors.copy())
    centres, sizes = _means(points, labels, count)
    if not sizes.any():
        sample = random.permutation(len(points))[: SEEDING_SAMPLE * count]
        centres, _ = kmeans_plusplus(
            points[sample], count, random_state=int(random.integers(2**31))
        )
    elif empty := np.count_nonzero(sizes == 0):
        centres[sizes == 0] = random.choice(points, empty, replace=False)
    kmeans = KMeans(count, init=centres, n_init=1, max_iter=iterations, tol=0)
    with (
        sklearn.config_context(assume_finite=True, skip_parameter_validation=True),
        # Identical operations may leave fewer distinct points than clusters.
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        kmeans.fit(points)
    return points, kmeans.labels_.astype(np.int64), kmeans.cluster_centers_


def positions(values: Ints, among: Ints) -> Ints:
    """Where each value stands in `among`, or -1."""
    order = np.argsort(among, kind="stable")
    found = order[np.minimum(np.searchsorted(among[order], values), len(among) - 1)]
    return np.where(among[found] == values, found, -1)


@kernel(allocates=True, fastmath=True)
def _directions(points: Floats) -> Floats:
    """Scales each row to unit length, in place. An operation with no links stays near zero."""
    for row in range(len(points)):
        square = np.float32(1e-16)
        for axis in range(points.shape[1]):
            square += points[row, axis] * points[row, axis]
        factor = np.float32(1 / np.sqrt(square))
        for axis in range(points.shape[1]):
            points[row, axis] *= factor
    return points


@kernel(allocates=True, fastmath=True)
def _means(points: Floats, labels: Ints, count: int) -> tuple[Floats, Ints]:
    centres = np.zeros((count, points.shape[1]), np.float32)
    sizes = np.zeros(count, np.int64)
    for row, label in enumerate(labels):
        if label >= 0:
            sizes[label] += 1
            share = np.float32(1 / sizes[label])
            for axis in range(points.shape[1]):
                centres[label, axis] += share * (points[row, axis] - centres[label, axis])
    return centres, sizes


@kernel(allocates=True, fastmath=True)
def _distances(points: Floats, others: Floats, rows: Ints, other_rows: Ints) -> Floats:
    out = np.empty(len(rows), np.float32)
    for pair in range(len(rows)):
        row, other, square = rows[pair], other_rows[pair], np.float32(0)
        for axis in range(points.shape[1]):
            square += (points[row, axis] - others[other, axis]) ** 2
        out[pair] = np.sqrt(square)
    return out
