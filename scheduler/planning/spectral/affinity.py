"""The succession affinity: j is close to i if it could follow i on a resource with little gap."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scheduler.planning.spectral.groups import Group
from scheduler.planning.spectral.intervals import Floats, Ints, Times
from taktsight_common.kernels import kernel

SUCCESSORS = 8
DECAY_OF_MEAN_DURATION = 0.03
# Beyond this many decay times a link weighs under 1% and is left out.
LONGEST_GAP = 5.0
# Added to every degree. Without it a degree may be zero, and each pair of operations that is cut
# off from the rest claims an eigenvector, however weak its link.
DEGREE_FLOOR = 0.05


class Affinity(NamedTuple):
    """D^-1/2 W D^-1/2 in compressed rows: symmetric, with eigenvalues between -1 and 1."""

    weights: Floats
    columns: NDArray[np.uint32]
    row_start: Ints


def succession(group: Group, start: Times, end: Times, decay: float) -> tuple[Affinity, float]:
    """The normalised affinity exp(-gap / decay), and the decay that was used.

    The given decay is kept while it roughly suits the plan, since changing it changes every weight.
    """
    by_start = np.argsort(start, kind="stable")
    by_end = np.argsort(end, kind="stable")
    successor, gap = _successors(
        start, end, by_start, by_end, group.lane_start, group.lanes, len(group.resources)
    )
    first_gaps = gap[successor[:, 0] >= 0, 0]
    usual_gap = np.sort(first_gaps)[len(first_gaps) // 2] if len(first_gaps) else 0.0
    suitable = float(max(DECAY_OF_MEAN_DURATION * np.mean(end - start), usual_gap)) or 1.0
    if not suitable / 2 < decay < suitable * 2:
        decay = suitable
    return Affinity(*_normalise(successor, gap, decay)), decay


@kernel(allocates=True)
def _successors(
    start: Times,
    end: Times,
    by_start: Ints,
    by_end: Ints,
    lane_start: Ints,
    lanes: Ints,
    lane_count: int,
) -> tuple[Ints, Times]:
    """For each row, the first rows to start after its end on any of its lanes (-1: no more).

    Rows are visited by rising end, so each lane's cursor only moves forward.
    """
    count = len(start)
    member_start, members = _lane_members(by_start, lane_start, lanes, lane_count)
    cursor = member_start.copy()
    successor = np.full((count, SUCCESSORS), -1)
    gap = np.zeros((count, SUCCESSORS))
    ranks = np.empty(SUCCESSORS, np.int64)
    earliest = 0
    for row in by_end:
        while earliest < count and start[by_start[earliest]] < end[row]:
            earliest += 1
        for place in range(SUCCESSORS):
            ranks[place] = count
        for index in range(lane_start[row], lane_start[row + 1]):
            lane = lanes[index]
            while cursor[lane] < member_start[lane + 1] and members[cursor[lane]] < earliest:
                cursor[lane] += 1
            place = 0
            for member in range(cursor[lane], member_start[lane + 1]):
                rank = members[member]
                if rank >= ranks[SUCCESSORS - 1]:
                    break
                while ranks[place] < rank:
                    place += 1
                if ranks[place] != rank and by_start[rank] != row:
                    for later in range(SUCCESSORS - 1, place, -1):
                        ranks[later] = ranks[later - 1]
                    ranks[place] = rank
        for place in range(SUCCESSORS):
            if ranks[place] < count:
                successor[row, place] = by_start[ranks[place]]
                gap[row, place] = start[by_start[ranks[place]]] - end[row]
    return successor, gap


@kernel(allocates=True)
def _lane_members(
    by_start: Ints, lane_start: Ints, lanes: Ints, lane_count: int
) -> tuple[Ints, Ints]:
    """Each lane's rows as ranks in `by_start`, rising, in compressed form."""
    member_start = np.zeros(lane_count + 1, np.int64)
    for lane in lanes:
        member_start[lane] += 1
    for lane in range(lane_count):
        member_start[lane + 1] += member_start[lane]
    members = np.empty(len(lanes), np.int64)
    for rank in range(len(by_start) - 1, -1, -1):
        for index in range(lane_start[by_start[rank]], lane_start[by_start[rank] + 1]):
            member_start[lanes[index]] -= 1
            members[member_start[lanes[index]]] = rank
    return member_start, members


@kernel(allocates=True, fastmath=True)
def _normalise(
    successor: Ints, gap: Times, decay: float
) -> tuple[Floats, NDArray[np.uint32], Ints]:
    """Weighs each link, enters it in both directions and divides by the roots of the degrees."""
    count = len(successor)
    weight = np.zeros((count, SUCCESSORS), np.float32)
    degree = np.full(count, DEGREE_FLOOR)
    row_start = np.zeros(count + 1, np.int64)
    for row in range(count):
        for place in range(SUCCESSORS):
            other = successor[row, place]
            if other >= 0 and gap[row, place] < LONGEST_GAP * decay:
                weight[row, place] = np.exp(np.float32(-gap[row, place] / decay))
                for node in (row, other):
                    degree[node] += weight[row, place]
                    row_start[node] += 1
    for row in range(count):
        row_start[row + 1] += row_start[row]
        degree[row] = 1 / np.sqrt(degree[row])
    weights = np.empty(row_start[count], np.float32)
    columns = np.empty(row_start[count], np.uint32)
    for row in range(count):
        for place in range(SUCCESSORS):
            other = successor[row, place]
            if weight[row, place] > 0:
                for node, column in ((row, other), (other, row)):
                    row_start[node] -= 1
                    columns[row_start[node]] = column
                    weights[row_start[node]] = weight[row, place] * degree[row] * degree[other]
    return weights, columns, row_start
