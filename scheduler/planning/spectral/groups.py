"""Splits the plant into groups of resources that no operation links to each other."""

from dataclasses import dataclass

import numpy as np

from scheduler.planning.spectral.intervals import Intervals, Ints
from taktsight_common.kernels import kernel


@dataclass(frozen=True)
class Group:
    """Two or more connected resources, and the operations that are eligible for them.

    Resources with exactly the same eligible operations form one lane, so that eighty identical
    machines cost the affinity no more than one does.
    """

    rows: Ints  # In the Intervals.
    options: Ints  # In the Intervals.
    ids: Ints
    resources: Ints
    option_row: Ints  # In `rows`.
    option_column: Ints  # In `resources`.
    lane_start: Ints  # Row i of the group is on `lanes[lane_start[i]:lane_start[i + 1]]`.
    lanes: Ints

    def has_same_members(self, other: "Group") -> bool:
        names = ("ids", "resources", "option_row", "option_column")
        return all(np.array_equal(getattr(self, name), getattr(other, name)) for name in names)


def split(intervals: Intervals) -> list[Group]:
    """The groups with a choice of resource."""
    resource = intervals.option_resource
    option_rows = intervals.option_rows()
    root = _connect(intervals.option_start, resource, resource.max(initial=-1) + 1)
    option_root = root[resource]

    # Equal sums of random numbers, added in the same order, mean equal sets of operations.
    marks = np.random.default_rng(0).random(len(intervals))
    signature = np.bincount(resource, marks[option_rows], len(root))
    leads_lane = np.zeros(len(root), bool)
    leads_lane[np.unique(signature, return_index=True)[1]] = True

    by_root = np.argsort(option_root, kind="stable")
    bounds = np.concatenate([[0], np.cumsum(np.bincount(option_root, minlength=len(root)))])
    groups = []
    for lowest in np.flatnonzero(np.bincount(root) > 1):
        options = by_root[bounds[lowest] : bounds[lowest + 1]]
        own_rows, own_resource = option_rows[options], resource[options]
        opens_row = np.diff(own_rows, prepend=-1) != 0
        rows, option_row = own_rows[opens_row], np.cumsum(opens_row) - 1
        is_member = root == lowest
        column = (np.cumsum(is_member) - 1)[own_resource]
        on_lane = leads_lane[own_resource]
        groups.append(
            Group(
                rows=rows,
                options=options,
                ids=intervals.ids[rows],
                resources=np.flatnonzero(is_member),
                option_row=option_row,
                option_column=column,
                lane_start=np.searchsorted(option_row[on_lane], np.arange(len(rows) + 1)),
                lanes=column[on_lane],
            )
        )
    return groups


@kernel(allocates=True)
def _connect(option_start: Ints, option_resource: Ints, resource_count: int) -> Ints:
    """Union-find: the lowest resource that each one is connected to. A parent is never higher."""
    parent = np.arange(resource_count)
    for row in range(len(option_start) - 1):
        for option in range(option_start[row] + 1, option_start[row + 1]):
            a, b = option_resource[option - 1], option_resource[option]
            while parent[a] != parent[b]:
                if parent[a] < parent[b]:
                    a, b = b, a
                above = parent[a]
                parent[a] = parent[b]
                a = above
    for resource in range(resource_count):
        parent[resource] = parent[parent[resource]]
    return parent
