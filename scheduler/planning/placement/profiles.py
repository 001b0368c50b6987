"""The load of each pool over time, as a linked list of the times at which it changes.

The cost of a booking follows the number of changes that it spans, and not the pool's capacity.
With p pools, nodes 2k and 2k + 1 begin and end the list of pool k. Hold h may add the nodes
2(p + h) and 2(p + h) + 1, so holds that are taken back in reverse order leave no trace.
"""

from scheduler.planning.placement.arrays import NEVER, Schedule, Shop, Table
from taktsight_common.kernels import inlined

FITS = -NEVER
_MOST_NODES = 2048
"""How far back a search for room begins at most, which keeps very long profiles linear."""


@inlined
def empty_profiles(shop: Shop, schedule: Schedule) -> None:
    """Leaves only what running work holds."""
    schedule.rules[0].holds = 0
    for pool in range(len(shop.pools)):
        head, tail = schedule.nodes[2 * pool], schedule.nodes[2 * pool + 1]
        head.time, head.load, head.after = -NEVER, 0, 2 * pool + 1
        tail.time, tail.load, tail.before = NEVER, 0, 2 * pool
        schedule.latest[pool] = 2 * pool
    for at in range(len(shop.occupied)):
        taken = shop.occupied[at]
        hold(schedule, taken.pool, taken.amount, taken.start, taken.end, False)


@inlined
def clash(
    nodes: Table, at: int, most: int, start: int, end: int, least_s: int, look_back: int
) -> tuple[int, int]:
    """Whether the load stays within `most` over a span, searching from the pool's latest node.

    Returns FITS and when the load last changed before the span. Or else it returns the next time
    from which there is room for `least_s`. All before the `look_back` latest overloads is taken.
    """
    if most < 0:
        return NEVER, 0
    for _ in range(_MOST_NODES):
        look_back -= nodes[at].load > most
        if nodes[at].time <= start or look_back < 0:
            break
        at = nodes[at].before
    while nodes[nodes[at].after].time <= start:
        at = nodes[at].after
    changed: int = nodes[at].time
    free = changed if changed > start else FITS
    if free != FITS:
        end = free + least_s
    while nodes[at].time < min(end, NEVER):
        if nodes[at].load > most:
            free = nodes[nodes[at].after].time
            end = free + least_s
        at = nodes[at].after
    return free, changed


@inlined
def hold(schedule: Schedule, pool: int, amount: int, start: int, end: int, is_next: bool) -> None:
    """One that `is_next` in the pool's order is where later searches begin."""
    rules, nodes = schedule.rules[0], schedule.nodes
    entry, own = schedule.holds[rules.holds], 2 * (len(schedule.latest) + rules.holds)
    rules.holds += 1
    entry.pool, entry.amount, entry.was_latest = pool, amount, schedule.latest[pool]
    entry.first = _node_at(nodes, entry.was_latest, start, own)
    entry.end = _node_at(nodes, entry.first, end, own + 1)
    add_load(nodes, entry.first, entry.end, amount)
    if is_next and start > nodes[entry.was_latest].time:
        schedule.latest[pool] = entry.first


@inlined
def release(schedule: Schedule, count: int) -> None:
    """Takes holds back, the latest first, until so many are left."""
    rules, nodes = schedule.rules[0], schedule.nodes
    while rules.holds > count:
        rules.holds -= 1
        entry, own = schedule.holds[rules.holds], 2 * (len(schedule.latest) + rules.holds)
        add_load(nodes, entry.first, entry.end, -entry.amount)
        for at in (entry.first, entry.end):
            if at >= own:
                nodes[nodes[at].before].after = nodes[at].after
                nodes[nodes[at].after].before = nodes[at].before
        schedule.latest[entry.pool] = entry.was_latest


@inlined
def add_load(nodes: Table, at: int, end: int, amount: int) -> None:
    while at != end:
        nodes[at].load += amount
        at = nodes[at].after


@inlined
def _node_at(nodes: Table, at: int, time: int, spare: int) -> int:
    """The node of that time, searched from `at`. The spare one is put in if there is none."""
    while nodes[at].time > time:
        at = nodes[at].before
    while nodes[at].time < time and nodes[nodes[at].after].time <= time:
        at = nodes[at].after
    if nodes[at].time == time:
        return at
    node = nodes[spare]
    node.time, node.load, node.before, node.after = time, nodes[at].load, at, nodes[at].after
    nodes[node.after].before = nodes[at].after = spare
    return spare
