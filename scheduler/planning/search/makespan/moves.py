"""The neighbourhood of a critical path, and the choice of the best move that is not tabu.

Within a block of critical operations on one machine the moves are those of N7 (Zhang, Li, Guan
and Rao). Between machines they are Mastrolilli and Gambardella's insertions. A move is judged by
the longest path through what it touches, estimated from the present ends and tails.
"""

from typing import NamedTuple

import numpy as np

from scheduler.planning.search.makespan.graph import Graph, Records, ready_time, wide
from scheduler.planning.search.makespan.shop import Ints
from taktsight_common.kernels import kernel

# Of a longer critical path, about this many operations are tried on other machines.
MOST_REASSIGNED = 60
ARC_TABLE_SIZE = 32768  # A power of two. A collision only forbids a move needlessly.


class Tabu(NamedTuple):
    """The iteration until which an order of two operations, or an option, may not come back."""

    arcs: Ints  # By `arc_key`.
    options: Ints


# A run of operations on a machine, as its longest paths: from its start on the machine to its end
# on the machine; from time 0 to that end; from that start to the plan's end; and from time 0 to
# the plan's end. Runs join in constant time, which makes a whole block's moves linear in its size.
Run = tuple[int, int, int, int]


@kernel
def arc_key(earlier: int, later: int) -> int:
    return (earlier * 40503 + later) & (ARC_TABLE_SIZE - 1)


@kernel
def choose_move(graph: Graph, tabu: Tabu, walk: Records) -> None:
    """Follows a random critical path backwards, and leaves the best move in `walk`."""
    nodes = graph.nodes
    walk.score, walk.ties, walk.operation = np.inf, 0, -1
    share = MOST_REASSIGNED / max(walk.path_length, 1)
    walk.path_length = 0
    operation = _last_critical(graph, walk.makespan)
    block_end = operation
    while nodes[operation].place >= 0:
        node = nodes[operation]
        walk.path_length += 1
        is_flexible = graph.option_start[operation + 1] - graph.option_start[operation] > 1
        if is_flexible and (share >= 1 or np.random.random() < share):
            _offer_machines(graph, tabu, walk, operation)
        start = node.end - node.duration
        by_job = nodes[node.job_before].end == start and node.job_before != node.before
        by_machine = nodes[node.before].end == start and nodes[node.before].place >= 0
        if by_machine and not (by_job and np.random.random() < 0.5):
            operation = wide(node.before)
            continue
        # An edge of a block is worth changing only if a job, not the machine, carries the path on.
        last = nodes[block_end]
        first_slot, last_slot = wide(node.slot), wide(last.slot)
        if ready_time(nodes, operation) == start > 0 and first_slot < last_slot:
            _offer_block(graph, tabu, walk, first_slot, last_slot)
            first_slot += 1
        if nodes[last.job_after].tail == last.tail - last.duration > 0 and first_slot < last_slot:
            _offer_block(graph, tabu, walk, last_slot, first_slot)
        if not by_job:
            return
        operation = block_end = wide(node.job_before)


@kernel
def _last_critical(graph: Graph, makespan: int) -> int:
    """A random operation at which a longest path leaves the window; else "no operation"."""
    chosen, count, machines = len(graph.nodes) - 1, 0, len(graph.stop)
    for index in range(machines + len(graph.job_exits)):
        if index < machines:
            operation = wide(graph.sequence[graph.stop[index] - 1])
        else:
            operation = graph.job_exits[index - machines]
        node = graph.nodes[operation]
        following = graph.nodes[node.after if index < machines else node.job_after]
        if node.place >= 0 and node.end + following.tail == makespan:
            count += 1
            if count == 1 or np.random.random() * count < 1:
                chosen = operation
    return chosen


@kernel
def _offer_block(graph: Graph, tabu: Tabu, walk: Records, edge: int, far: int) -> None:
    """Offers to move the operation at a block's edge inwards, and each other one to that edge."""
    nodes, sequence = graph.nodes, graph.sequence
    step = 1 if far > edge else -1
    outer = _run(nodes, sequence[edge])
    between = (0, 0, 0, 0)
    for slot in range(edge + step, far + step, step):
        inner = _run(nodes, sequence[slot])
        low, high = min(edge, slot), max(edge, slot)
        ready, tail = nodes[sequence[low - 1]].end, nodes[sequence[high + 1]].tail
        if slot != edge + step:
            rest = _join(outer, between, step)
            estimate = _longest(ready, _join(inner, rest, step), tail)
            if estimate <= walk.score:
                _offer_shift(graph, tabu, walk, slot, edge, estimate)
        between = _join(between, inner, step)
        estimate = _longest(ready, _join(between, outer, step), tail)
        if estimate <= walk.score:
            _offer_shift(graph, tabu, walk, edge, slot, estimate)


@kernel
def _run(nodes: Records, operation: int) -> Run:
    node = nodes[operation]
    ready, tail = ready_time(nodes, operation), nodes[node.job_after].tail
    return node.duration, ready + node.duration, node.duration + tail, ready + node.duration + tail


@kernel
def _join(a: Run, b: Run, step: int) -> Run:
    """`a` then `b`, or the other way round if `step` is negative."""
    if step < 0:
        a, b = b, a
    return a[0] + b[0], max(a[1] + b[0], b[1]), max(a[2], a[0] + b[2]), max(a[3], b[3], a[1] + b[2])


@kernel
def _longest(ready: int, run: Run, tail: int) -> int:
    return max(ready + run[0] + tail, run[1] + tail, ready + run[2], run[3])


@kernel
def _offer_shift(
    graph: Graph, tabu: Tabu, walk: Records, source: int, target: int, estimate: int
) -> None:
    nodes, sequence = graph.nodes, graph.sequence
    operation = wide(sequence[source])
    node, is_tabu = nodes[operation], False
    if target > source:
        if _may_lead_to(nodes, node.job_after, sequence[target]):
            return
        for slot in range(source + 1, target + 1):
            is_tabu |= tabu.arcs[arc_key(wide(sequence[slot]), operation)] > walk.iteration
    else:
        if _may_lead_to(nodes, sequence[target], node.job_before):
            return
        for slot in range(target, source):
            is_tabu |= tabu.arcs[arc_key(operation, wide(sequence[slot]))] > walk.iteration
    is_barred = is_tabu and estimate >= walk.best
    _offer(walk, operation, wide(node.option), target, float(estimate), is_barred)


@kernel
def _may_lead_to(nodes: Records, source: int, target: int) -> bool:
    """False only if there is certainly no path from one operation to the other."""
    a, b = nodes[source], nodes[target]
    fits = a.end <= b.end - b.duration and a.tail - a.duration >= b.tail
    return bool(source == target or (0 <= a.place < b.place and fits))


@kernel
def _offer_machines(graph: Graph, tabu: Tabu, walk: Records, operation: int) -> None:
    """Offers the best slot on each other machine.

    Slots are tried from after the last operation that ends by the time this one is ready, up to
    the first whose tail is no longer than the job's: the best is among them, and none is a cycle.
    """
    nodes, sequence = graph.nodes, graph.sequence
    node = nodes[operation]
    ready, tail = ready_time(nodes, operation), nodes[node.job_after].tail
    own_machine = graph.option_machine[node.option]
    left_behind = nodes[node.before].end + nodes[node.after].tail
    for option in range(graph.option_start[operation], graph.option_start[operation + 1]):
        machine, duration = graph.option_machine[option], graph.option_duration[option]
        extra_work = walk.work_weight * (duration - node.duration)
        if machine == own_machine or ready + duration + tail + extra_work > walk.score:
            continue
        slot = _first_ending_after(
            nodes, sequence, graph.first[machine], graph.stop[machine], ready
        )
        best_slot, shortest = -1, 0
        while True:
            before, after = nodes[sequence[slot - 1]], nodes[sequence[slot]]
            length = max(ready, before.end) + max(tail, after.tail)
            if best_slot < 0 or length < shortest:
                best_slot, shortest = slot, length
            if after.tail <= tail or after.place < 0:
                break
            slot += 1
        estimate = max(shortest + duration, left_behind)
        is_barred = tabu.options[option] > walk.iteration and estimate >= walk.best
        _offer(walk, operation, option, best_slot, estimate + extra_work, is_barred)


@kernel
def _first_ending_after(nodes: Records, sequence: Records, low: int, high: int, time: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        if nodes[sequence[middle]].end > time:
            high = middle
        else:
            low = middle + 1
    return low


@kernel
def _offer(
    walk: Records, operation: int, option: int, slot: int, score: float, is_barred: bool
) -> None:
    """Keeps the lowest score, at random among equals. Barred moves are equal, and come last."""
    if is_barred:
        score = np.inf
    if score > walk.score:
        return
    walk.ties = walk.ties + 1 if score == walk.score else 1
    if walk.ties == 1 or np.random.random() * walk.ties < 1:
        walk.score, walk.operation, walk.option, walk.slot = score, operation, option, slot
