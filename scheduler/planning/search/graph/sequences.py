"""Edits the lanes' rings and the topological order, and loads a plan into them."""

from scheduler.planning.placement.arrays import ANY, NEVER, Table, wide
from scheduler.planning.search.graph.arrays import Graph
from scheduler.planning.search.graph.timing import (
    first_use,
    last_use,
    time_backwards,
    time_forwards,
)
from taktsight_common.kernels import inlined, kernel, part


@inlined
def place_of(graph: Graph, hold: int) -> int:
    """-1 for the row that closes a ring."""
    return wide(graph.holds[graph.holds[hold].owner].place)


@inlined
def is_inside(graph: Graph, hold: int) -> bool:
    return bool(graph.span[0].low <= place_of(graph, hold) < graph.span[0].high)


@inlined
def last_before(graph: Graph, lane: int, place: int) -> int:
    """The lane's last hold before a place in the order."""
    holds, at = graph.holds, wide(graph.fingers[lane])
    while place_of(graph, at) >= place:
        at = wide(holds[at].before)
    while 0 <= place_of(graph, wide(holds[at].after)) < place:
        at = wide(holds[at].after)
    graph.fingers[lane] = at
    return at


@inlined
def take_out(graph: Graph, hold: int, lane: int) -> None:
    row = graph.holds[hold]
    graph.holds[row.before].after, graph.holds[row.after].before = row.after, row.before
    graph.fingers[lane] = row.before
    row.before = row.after = graph.stride - 1


@inlined
def put_after(graph: Graph, hold: int, before: int) -> None:
    row = graph.holds[hold]
    row.before, row.after = before, graph.holds[before].after
    graph.holds[before].after = graph.holds[row.after].before = hold


@inlined
def unlink(graph: Graph, at: int) -> None:
    choice = graph.holds[at].choice
    for k in range(graph.choices[choice].holds):
        if graph.lanes[choice, k] != ANY:
            take_out(graph, at + k * graph.stride, wide(graph.lanes[choice, k]))


@inlined
def link(graph: Graph, at: int, choice: int) -> None:
    """Puts a node on the lanes of a choice, where its place in the order says."""
    hold = graph.holds[at]
    hold.choice, hold.duration_s = choice, graph.choices[choice].duration_s
    for k in range(graph.choices[choice].holds):
        if graph.lanes[choice, k] != ANY:
            before = last_before(graph, wide(graph.lanes[choice, k]), wide(hold.place))
            put_after(graph, at + k * graph.stride, before)


@inlined
def slide(graph: Graph, at: int, target: int) -> None:
    """Moves a node in the order alone."""
    order, source = graph.order, wide(graph.holds[at].place)
    step = 1 if target > source else -1
    for place in range(source, target, step):
        order[place] = order[place + step]
        graph.holds[order[place]].place = place
    order[target], graph.holds[at].place = at, target


@inlined
def keep(graph: Graph, order: Table, choices: Table) -> None:
    """Writes the span into a plan."""
    for place in range(graph.span[0].low, graph.span[0].high):
        at = order[place] = graph.order[place]
        choices[at] = graph.holds[at].choice


@kernel
def load(graph: Graph, order: Table, choices: Table, low: int, high: int, starts: Table) -> None:
    """Takes `order[low:high]`, which has the nodes that are there now, and gives their starts."""
    holds = graph.holds
    for at in graph.order[low:high]:
        if holds[at].place != ANY:
            unlink(graph, wide(at))
    for place in range(low, high):
        graph.order[place], holds[order[place]].place = order[place], place
    for at in graph.order[low:high]:
        link(graph, wide(at), wide(choices[at]))
    time_forwards(graph, low, high)
    for at in graph.order[low:high]:
        if graph.plain:
            graph.nodes[at].start = holds[at].end - holds[at].duration_s
        starts[at] = graph.nodes[at].start


@kernel
def aim(graph: Graph, horizon: int) -> None:
    aim_at(graph, horizon)


@part
def aim_at(graph: Graph, horizon: int) -> None:
    """Works out every latest time, for a plan that has to end by the horizon."""
    for row in range(len(graph.holds) - len(graph.fingers), len(graph.holds)):
        graph.holds[row].latest = horizon
    graph.holds[graph.stride - 1].latest = horizon
    time_backwards(graph, wide(0), len(graph.order))


@kernel
def respect_arcs(graph: Graph, keys: Table, ties: Table) -> None:
    """Raises each key and tie to its predecessors', so that a stable sort is a valid order."""
    for at in range(len(keys)):
        for number in range(graph.nodes[at].first_before, graph.nodes[at].end_before):
            before = graph.arcs[number].node
            if (keys[before], ties[before]) > (keys[at], ties[at]):
                keys[at], ties[at] = keys[before], ties[before]


@kernel
def choose_like(
    graph: Graph, order: Table, steps: Table, free: Table, choices: Table, uses: Table
) -> None:
    """For each node the choice that is most like its step, on the lanes that fit it most closely.

    `free` is when each lane is first free. `uses` gets the time of each hold's first use.
    """
    for at in order:
        if at >= len(steps):
            continue
        node, step, least = graph.nodes[at], steps[at], 2.0 * NEVER
        for number in range(wide(node.first_choice), wide(node.end_choice)):
            choice = graph.choices[number]
            misfit = 1e15 * (choice.option != step.option) + 1e12 * (
                choice.operator != step.operator
            )
            for k in range(choice.holds if misfit < least else 0):
                if graph.lanes[number, k] != ANY:
                    idle_s = first_use(graph, number, k, step.start) - free[graph.lanes[number, k]]
                    misfit += 1e-3 * idle_s if idle_s >= 0 else 1e6 - idle_s
            if misfit < least:
                choices[at], least = number, misfit
        chosen = wide(choices[at])
        for k in range(graph.choices[chosen].holds):
            end = step.end if k < graph.choices[chosen].lasting else step.start
            first = first_use(graph, chosen, k, step.start)
            if graph.lanes[chosen, k] != ANY and first < step.end:
                free[graph.lanes[chosen, k]] = last_use(graph, chosen, k, end)
                uses[at, k] = first
