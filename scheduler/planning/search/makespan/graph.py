"""The disjunctive graph of one solution, kept timed as operations move.

The graph may hold only a window of the solution's order. The operations outside it have place -1
and fixed times, as has the last node, which stands for "no operation" and has all times 0.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np

from scheduler.planning.search.makespan.shop import Ints, JobShop
from taktsight_common.kernels import kernel

Records = Any  # A structured array or one of its rows; Numba reads the fields as attributes.

# Widens a stored index in a kernel, so that each kernel is compiled for one signature only.
wide = cast(Callable[[Any], int], np.int64)

NODE = np.dtype(
    [
        ("end", np.int64),  # The longest path up to and including the operation.
        ("tail", np.int64),  # The longest path from the operation's start.
        ("duration", np.int64),
        ("release", np.int64),
        ("job_before", np.uint32),
        ("job_after", np.uint32),
        ("before", np.uint32),  # On its machine.
        ("after", np.uint32),
        ("option", np.int32),
        ("slot", np.int32),  # In `sequence`.
        ("place", np.int32),  # In `order`.
        ("marked", np.int32),
    ],
    align=True,
)


class Graph(NamedTuple):
    """Machine `m` runs `sequence[first[m]:stop[m]]`, with a node from outside on either side."""

    nodes: Records
    order: Records  # Topological.
    job_exits: Ints  # The operations whose job goes on after the window.
    spare: Records
    sequence: Records
    first: Ints
    stop: Ints
    option_start: Ints
    option_machine: Ints
    option_duration: Ints


def empty_graph(shop: JobShop) -> Graph:
    size, operations = shop.size, np.arange(shop.size)
    nodes = np.zeros(size + 1, NODE)
    nodes["release"][:size] = shop.release
    nodes["job_before"][:size] = np.where(np.diff(shop.job, prepend=-1), size, operations - 1)
    nodes["job_after"][:size] = np.where(np.diff(shop.job, append=-1), size, operations + 1)
    nodes["place"] = -1
    room = np.bincount(shop.option_machine) + 2
    first = np.cumsum(room) - room + 1
    return Graph(
        nodes,
        np.zeros(0, np.uint32),
        np.zeros(0, np.int64),
        np.zeros(size, np.uint32),
        np.full(room.sum(), size, np.uint32),
        first,
        first.copy(),
        shop.option_start,
        shop.option_machine,
        shop.option_duration,
    )


def load(graph: Graph, order: Ints, option: Ints, low: int, high: int) -> tuple[Graph, int]:
    """The window `order[low:high]`, in the memory of `graph`, and the longest path through it."""
    nodes, inside = graph.nodes, order[low:high]
    _fix_outside(graph, order, option, low, high)
    following = nodes["job_after"][inside]
    leaves = (following < len(order)) & (nodes["place"][following] < 0)
    window = graph._replace(order=inside.astype(np.uint32), job_exits=inside[leaves])
    return window, _fill(window)


@kernel
def _fix_outside(graph: Graph, order: Ints, option: Ints, low: int, high: int) -> None:
    """Times what lies outside, and leaves each machine with only its two nodes from outside."""
    nodes, sequence, size = graph.nodes, graph.sequence, len(order)
    for machine, first in enumerate(graph.first):
        sequence[first - 1], sequence[first], graph.stop[machine] = size, size, first
    for place, operation in enumerate(order):
        node = nodes[operation]
        node.option, node.duration = option[operation], graph.option_duration[option[operation]]
        node.place = place - low if low <= place < high else -1
        if place < low:
            slot = graph.first[graph.option_machine[node.option]] - 1
            node.end = max(ready_time(nodes, operation), nodes[sequence[slot]].end) + node.duration
            sequence[slot] = operation
    for place in range(size - 1, high - 1, -1):
        node = nodes[order[place]]
        slot = graph.first[graph.option_machine[node.option]]
        node.tail = max(nodes[node.job_after].tail, nodes[sequence[slot]].tail) + node.duration
        sequence[slot] = order[place]


@kernel
def _fill(graph: Graph) -> int:
    for operation in graph.order:
        _append(graph, graph.option_machine[graph.nodes[operation].option], wide(operation))
    for machine, first in enumerate(graph.first):
        _link(graph.nodes, graph.sequence, first, graph.stop[machine])
    return _retime(graph, wide(0), len(graph.order) - 1)


@kernel
def ready_time(nodes: Records, operation: int) -> int:
    """When its job lets an operation start."""
    ready: int = max(nodes[nodes[operation].job_before].end, nodes[operation].release)
    return ready


@kernel
def _append(graph: Graph, machine: int, operation: int) -> None:
    stop = graph.stop[machine]
    graph.sequence[stop], graph.sequence[stop + 1] = operation, graph.sequence[stop]
    graph.stop[machine] += 1


@kernel
def move(graph: Graph, operation: int, option: int, slot: int) -> int:
    """Puts an operation in a slot of an option's machine. Returns the makespan.

    The caller has made sure that this closes no cycle.
    """
    nodes, sequence = graph.nodes, graph.sequence
    node = nodes[operation]
    old_before, old_after = nodes[node.before], nodes[node.after]
    source, target = graph.option_machine[node.option], graph.option_machine[option]
    if source == target:
        _slide(nodes, sequence, wide(node.slot), slot)
    else:
        last = graph.stop[source] = graph.stop[source] - 1
        _slide(nodes, sequence, wide(node.slot), last)
        sequence[last] = nodes[node.before].after = sequence[last + 1]
        _append(graph, target, operation)
        _slide(nodes, sequence, graph.stop[target] - 1, slot)
    node.option, node.duration = option, graph.option_duration[option]
    if nodes[node.before].place > node.place:
        _reorder(graph, operation, wide(nodes[node.before].place))
    elif 0 <= nodes[node.after].place < node.place:
        _reorder(graph, operation, wide(nodes[node.after].place))
    lowest = old_after.place if 0 <= old_after.place < node.place else node.place
    return _retime(graph, wide(lowest), wide(max(node.place, old_before.place)))


@kernel
def _slide(nodes: Records, sequence: Records, source: int, target: int) -> None:
    operation, step = sequence[source], 1 if target > source else -1
    for slot in range(source, target, step):
        sequence[slot] = sequence[slot + step]
    sequence[target] = operation
    _link(nodes, sequence, min(source, target), max(source, target) + 1)


@kernel
def _link(nodes: Records, sequence: Records, first: int, stop: int) -> None:
    for slot in range(first, stop):
        node = nodes[sequence[slot]]
        node.slot, node.before, node.after = slot, sequence[slot - 1], sequence[slot + 1]
    nodes[sequence[first - 1]].after = sequence[first]
    nodes[sequence[stop]].before = sequence[stop - 1]


@kernel
def _reorder(graph: Graph, operation: int, past: int) -> None:
    """Mends the order: carries an operation, and whatever it drags along, beyond place `past`."""
    nodes, order = graph.nodes, graph.order
    free = wide(nodes[operation].place)
    step, dragged = 1 if past > free else -1, 0
    for place in range(free, past + step, step):
        other = order[place]
        node = nodes[other]
        if step > 0:
            node.marked = nodes[node.job_before].marked | nodes[node.before].marked
        else:
            node.marked = nodes[node.job_after].marked | nodes[node.after].marked
        if node.marked or other == operation:
            node.marked, graph.spare[dragged] = 1, other
            dragged += 1
        else:
            order[free], node.place = other, free
            free += step
    for index in range(dragged):
        node = nodes[graph.spare[index]]
        order[free], node.place, node.marked = graph.spare[index], free, 0
        free += step


@kernel
def _retime(graph: Graph, lowest: int, highest: int) -> int:
    """Ends can have changed only from place `lowest` on, and tails only up to `highest`."""
    nodes = graph.nodes
    for operation in graph.order[lowest:]:
        node = nodes[operation]
        node.end = max(ready_time(nodes, operation), nodes[node.before].end) + node.duration
    for place in range(highest, -1, -1):
        node = nodes[graph.order[np.uint64(place)]]
        node.tail = max(nodes[node.job_after].tail, nodes[node.after].tail) + node.duration
    makespan = 0
    for stop in graph.stop:
        makespan = max(
            makespan, nodes[graph.sequence[stop - 1]].end + nodes[graph.sequence[stop]].tail
        )
    for operation in graph.job_exits:
        makespan = max(makespan, nodes[operation].end + nodes[nodes[operation].job_after].tail)
    return makespan
