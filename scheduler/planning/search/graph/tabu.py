"""Tabu search on the graph, for the makespan.

It lowers the lateness of the span's longest path against a horizon just short of the best plan.
"""

import numpy as np

from scheduler.planning.placement.arrays import ANY, NEVER, Row, Table, wide
from scheduler.planning.search.graph.arrays import Graph
from scheduler.planning.search.graph.neighbours import (
    ARC_TABLE_SIZE,
    STATE,
    Tabu,
    arc_key,
    choose_move,
    on_clock,
    routing_times,
    seat,
)
from scheduler.planning.search.graph.sequences import (
    aim_at,
    is_inside,
    keep,
    last_before,
    place_of,
    put_after,
    take_out,
)
from scheduler.planning.search.graph.timing import time_backwards, time_forwards
from scheduler.planning.search.random_numbers import uniform
from taktsight_common.kernels import inlined, kernel, part


def new_tabu(graph: Graph, order: Table, choices: Table, random: int) -> Tabu:
    """Each better plan goes into `order` and `choices`."""
    state = np.zeros(1, STATE)
    state["random"] = random
    arcs, barred = np.zeros(ARC_TABLE_SIZE, np.int32), np.zeros(len(graph.choices), np.int32)
    seats = np.zeros(graph.lanes.shape[1], np.int64)
    exits = np.zeros(len(order) + len(graph.fingers), np.uint32)
    return Tabu(state, arcs, barred, seats, exits, order, choices)


@kernel
def advance(
    graph: Graph, tabu: Tabu, opens: bool, iterations: int, patience: int, goal: int
) -> int:
    """The number of moves made: fewer at the goal, or `patience` moves after the best plan.

    The graph must be timed both ways. The first call on a span `opens` it.
    """
    state = tabu.state[0]
    if opens:
        _open(graph, tabu)
    for done in range(iterations):
        horizon = graph.holds[graph.stride - 1].latest
        if horizon + state.best <= goal or state.iteration - state.improved_at >= patience:
            return done
        state.iteration += 1
        if state.last != ANY:
            choose_move(graph, tabu)
        if state.last == ANY or state.hold == ANY:
            return done
        _move(graph, tabu)
        _measure(graph, tabu)
        if state.lateness < state.best:
            if not graph.plain and state.is_whole:
                aim_at(graph, _makespan(graph) - 1)
                _measure(graph, tabu)
            state.best, state.improved_at = state.lateness, state.iteration
            keep(graph, tabu.best_order, tabu.best_choices)
    return iterations


@inlined
def _open(graph: Graph, tabu: Tabu) -> None:
    state, span, count = tabu.state[0], graph.span[0], 0
    for at in graph.order[span.low : span.high]:
        node = graph.nodes[at]
        leaves = node.first_after == node.end_after and graph.holds[at].after == graph.stride - 1
        for number in range(node.first_after, node.end_after):
            leaves |= graph.holds[graph.arcs[number].node].place >= span.high
        if leaves:
            tabu.exits[count] = at
            count += 1
    for lane in range(len(graph.fingers)):
        tabu.exits[count + lane] = graph.holds[last_before(graph, lane, span.high)].after
    state.exits = count
    _measure(graph, tabu)
    state.iteration += len(graph.order) + 1000  # Past every tenure.
    state.best, state.improved_at = state.lateness, state.iteration
    keep(graph, tabu.best_order, tabu.best_choices)


@inlined
def _makespan(graph: Graph) -> int:
    end = -NEVER
    for at in graph.order:
        end = max(end, graph.holds[at].end)
    return end


@part
def _measure(graph: Graph, tabu: Tabu) -> None:
    """Finds the span's lateness, and a random node at which a path that is so late leaves it."""
    state, holds, ties = tabu.state[0], graph.holds, 0
    state.lateness, state.last = -NEVER, ANY
    for index in range(state.exits + len(graph.fingers)):
        row, by_routing = wide(tabu.exits[index]), index < state.exits
        hold = row if by_routing else wide(holds[row].before)
        if not is_inside(graph, hold):
            continue
        at = wide(holds[hold].owner)
        needed = routing_times(graph, at)[1] if by_routing else holds[row].latest
        calendar = wide(graph.choices[holds[at].choice].calendar)
        late_s = on_clock(graph, calendar, holds[hold].end) - on_clock(graph, calendar, needed)
        if late_s >= state.lateness:
            ties = ties + 1 if late_s == state.lateness else 1
            if ties == 1 or uniform(state) * ties < 1:
                state.lateness, state.last, state.by_routing = late_s, at, by_routing


@inlined
def _move(graph: Graph, tabu: Tabu) -> None:
    """Makes the chosen move, forbids its return, and retimes what it can have changed."""
    state, holds, span = tabu.state[0], graph.holds, graph.span[0]
    at = wide(holds[state.hold].owner)
    count = wide(graph.choices[holds[at].choice].holds)
    for k in range(count):
        hold = holds[at + k * graph.stride]
        graph.spare[len(graph.order) + 2 * k] = hold.before
        graph.spare[len(graph.order) + 2 * k + 1] = hold.after
    if state.choice == ANY:
        _shift(graph, tabu, state, at)
    else:
        _reassign(graph, tabu, state, at)
    for step in range(-1, 2, 2):
        past = wide(holds[at].place)
        for k in range(graph.choices[holds[at].choice].holds):
            hold = holds[at + k * graph.stride]
            place = place_of(graph, wide(hold.before if step > 0 else hold.after))
            if place >= 0 and step * (place - past) > 0:
                past = place
        if past != holds[at].place:
            _carry(graph, at, past, step)
    lowest = highest = wide(holds[at].place)
    for neighbour in graph.spare[len(graph.order) : len(graph.order) + 2 * count]:
        if is_inside(graph, wide(neighbour)):
            place = place_of(graph, wide(neighbour))
            lowest, highest = min(lowest, place), max(highest, place)
    if graph.has_changeovers and is_inside(graph, wide(holds[at].after)):
        highest = max(highest, place_of(graph, wide(holds[at].after)))
    time_forwards(graph, lowest, span.high)
    time_backwards(graph, span.low, highest + 1)


@inlined
def _shift(graph: Graph, tabu: Tabu, state: Row, at: int) -> None:
    holds, hold, target = graph.holds, wide(state.hold), wide(state.target)
    until, passed = state.iteration + int(state.tenure * (1 + uniform(state))), hold
    while passed != target:
        passed = wide(holds[passed].after if state.step > 0 else holds[passed].before)
        tabu.arcs[arc_key(hold, passed) if state.step > 0 else arc_key(passed, hold)] = until
    take_out(graph, hold, wide(graph.lanes[holds[at].choice, hold // graph.stride]))
    put_after(graph, hold, target if state.step > 0 else wide(holds[target].before))


@inlined
def _reassign(graph: Graph, tabu: Tabu, state: Row, at: int) -> None:
    holds, old, new = graph.holds, wide(graph.holds[at].choice), wide(state.choice)
    tabu.choices[old] = state.iteration + int(state.tenure + uniform(state) * state.path_length)
    ready, needed = routing_times(graph, at)
    seat(graph, tabu, at, new, ready, needed, wide(state.target))
    for k in range(graph.choices[new].holds):
        if tabu.seats[k] != ANY and holds[tabu.seats[k]].owner == at:
            tabu.seats[k] = holds[tabu.seats[k]].before
    for k in range(graph.choices[old].holds):
        if graph.lanes[old, k] != graph.lanes[new, k] and graph.lanes[old, k] != ANY:
            take_out(graph, at + k * graph.stride, wide(graph.lanes[old, k]))
    for k in range(graph.choices[new].holds):
        if tabu.seats[k] != ANY:
            put_after(graph, at + k * graph.stride, wide(tabu.seats[k]))
    holds[at].choice, holds[at].duration_s = new, graph.choices[new].duration_s


@inlined
def _carry(graph: Graph, at: int, past: int, step: int) -> None:
    """Mends the order: carries a node, and whatever it drags along, beyond place `past`."""
    holds, order, marked = graph.holds, graph.order, graph.marked
    free, dragged = wide(holds[at].place), 0
    for place in range(free, past + step, step):
        other = wide(order[place])
        if other == at or _follows_marked(graph, other, step):
            marked[other], graph.spare[dragged] = True, other
            dragged += 1
        else:
            order[free], holds[other].place = other, free
            free += step
    for other in graph.spare[:dragged]:
        order[free], holds[other].place, marked[other] = other, free, False
        free += step


@inlined
def _follows_marked(graph: Graph, at: int, step: int) -> bool:
    holds, marked, hold = graph.holds, graph.marked, graph.holds[at]
    if graph.plain:
        by_job, by_lane = (
            (hold.job_before, hold.before) if step > 0 else (hold.job_after, hold.after)
        )
        return bool(marked[by_job] | marked[by_lane])
    node, found = graph.nodes[at], False
    first, end = (
        (node.first_before, node.end_before) if step > 0 else (node.first_after, node.end_after)
    )
    for number in range(first, end):
        found |= marked[graph.arcs[number].node]
    for own in range(at, graph.choices[hold.choice].holds * graph.stride, graph.stride):
        found |= marked[holds[holds[own].before if step > 0 else holds[own].after].owner]
    return found
