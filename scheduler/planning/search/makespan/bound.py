"""A lower bound on the makespan, so that the search can stop when it gets there."""

import numpy as np

from scheduler.planning.search.makespan.shop import Ints, JobShop
from taktsight_common.kernels import kernel


def lower_bound(shop: JobShop) -> int:
    """The longest job, or the most work that is confined to one set of machines."""
    head = shop.heads(shop.shortest)
    tail = shop.work_after(shop.shortest)
    # Equal sums of random integers, which wrap around, mean equal sets of machines.
    marks = np.random.default_rng(0).integers(2**63, size=shop.machine_count)
    same_set = np.add.reduceat(marks[shop.option_machine], shop.option_start[:-1])
    whole_shop = np.zeros(shop.size, np.int64), np.full(shop.size, shop.machine_count)
    bound = int(np.max(head + shop.shortest + tail))
    for group, width in ((same_set, np.diff(shop.option_start)), whole_shop):
        for before, after in ((head, tail), (tail, head)):
            order = np.lexsort((-before, group))
            bound = max(bound, _crowding(order, group, width, before, shop.shortest, after))
    return bound


@kernel(allocates=True)
def _crowding(order: Ints, group: Ints, width: Ints, head: Ints, duration: Ints, tail: Ints) -> int:
    """A group's work that cannot start before some time shares `width` machines from then on."""
    bound, work, least_tail, current = 0, 0, tail[order[0]], group[order[0]]
    for operation in order:
        if group[operation] != current:
            work, least_tail, current = 0, tail[operation], group[operation]
        work += duration[operation]
        least_tail = min(least_tail, tail[operation])
        bound = max(bound, head[operation] - (-work // width[operation]) + least_tail)
    return bound
