"""Nearest neighbours in the embedding, at a cost that is linear in the number of operations."""

import numpy as np

from scheduler.planning.spectral.intervals import Floats, Ints, Times
from taktsight_common.kernels import kernel

# Candidates on each side of a row, in the order by cluster and start.
WINDOW = 48


def nearest(points: Floats, labels: Ints, start: Times, asked: Ints, count: int) -> Ints:
    """The `count` nearest rows to each asked row, nearest first, padded with -1.

    Candidates are the rows of the same cluster that start soonest before and after, and beyond a
    small cluster's ends those of other clusters. Points with no axes have only their labels and
    times, so there a neighbour must have the same label.
    """
    order = np.lexsort((start, labels))
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    return _nearest(points, labels, order, place[asked], count)


@kernel(allocates=True, fastmath=True)
def _nearest(points: Floats, labels: Ints, order: Ints, places: Ints, count: int) -> Ints:
    found = np.full((len(places), count), -1)
    squares = np.empty(count, np.float32)
    window = max(WINDOW, count) if points.shape[1] else count
    for query, place in enumerate(places):
        row, size = order[place], 0
        for step in range(2, 2 * window + 2):
            candidate = place + (step // 2 if step % 2 else -(step // 2))
            if not 0 <= candidate < len(order):
                continue
            other, square = order[candidate], np.float32(0)
            if points.shape[1] == 0 and (labels[other] != labels[row] or labels[row] < 0):
                continue
            for axis in range(points.shape[1]):
                square += (points[row, axis] - points[other, axis]) ** 2
            slot, size = size, min(size + 1, count)
            while slot > 0 and squares[slot - 1] > square:
                if slot < count:
                    squares[slot], found[query, slot] = squares[slot - 1], found[query, slot - 1]
                slot -= 1
            if slot < count:
                squares[slot], found[query, slot] = square, other
    return found
