"""Simulated annealing on the graph, for a cost that is a sum over jobs.

A move is retimed exactly, in topological order and only as far as it reaches. It is given up once
it costs more than what is still to come could plausibly make up.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from scheduler.planning.placement.arrays import NEVER, Row, Table, wide
from scheduler.planning.placement.calendar import fit
from scheduler.planning.placement.costs import job_cost
from scheduler.planning.search.graph.arrays import Graph
from scheduler.planning.search.graph.sequences import is_inside, keep, link, place_of, slide, unlink
from scheduler.planning.search.graph.shifts import (
    KEEP,
    MOST_SHIFTS,
    SHIFT,
    STATE,
    UNDO,
    Mix,
    Walk,
    best_choice,
    propose,
)
from scheduler.planning.search.graph.timing import change_s, free_lanes, needed_by, time_node
from scheduler.planning.search.random_numbers import exponential
from taktsight_common.kernels import inlined, kernel, part

_MISSED_PIN = 1e4
"""What a second too late for a pin costs, in seconds of a usual job's delay."""
_MISSED_LAG = 2.0
"""The most that a wait which is too long costs, in usual durations of such a delay."""
_A_TRIAL = 12
"""Proposing and making a move takes as long as retiming so many nodes."""
MIX = Mix()


def new_walk(graph: Graph, order: Table, choices: Table, random: int) -> Walk:
    """Each better plan goes into `order` and `choices`."""
    size, state = len(order), np.zeros(1, STATE)
    state["random"] = random
    counting, free = np.zeros(size, np.int32), np.zeros(size, np.int32)
    shifts, dirty = np.zeros(MOST_SHIFTS, SHIFT), np.zeros(size // 64 + 2, np.int64)
    return Walk(state, shifts, np.zeros(size, UNDO), dirty, counting, free, order, choices, MIX)


@kernel
def open_span(graph: Graph, walk: Walk) -> None:
    """Prices the span's nodes, which must be timed, and lists the free ones."""
    state, span = walk.state[0], graph.span[0]
    state.counting = state.free = state.cost = state.rank = state.best_rank = 0
    state.cursor = graph.stride - 1
    for at in graph.order[span.low : span.high]:
        node = graph.nodes[at]
        node.leaves = False
        for number in range(node.first_after, node.end_after):
            after = wide(graph.arcs[number].node)
            node.leaves |= graph.nodes[after].owner == node.owner and not is_inside(graph, after)
        is_bound = node.pinned or node.max_lag_s < NEVER
        node.priced = node.ends_job or node.leaves or is_bound or node.move_cost > 0
        _price(graph, wide(at))
        if node.ends_job or node.leaves:
            walk.counting[state.counting] = at
            state.counting += 1
        if node.free:
            walk.free[state.free] = at
            state.free += 1
    keep(graph, walk.best_order, walk.best_choices)


@inlined
def _price(graph: Graph, at: int) -> None:
    """A node's share of the plan's cost."""
    node, hold, span = graph.nodes[at], graph.holds[at], graph.span[0]
    node.cost = node.shaping = span.work_price * (hold.duration_s + node.setup_s)
    if node.priced:
        _price_rules(graph, at)
    if span.high < len(graph.order):
        node.cost += _exit_cost(graph, at)


@inlined
def _price_rules(graph: Graph, at: int) -> None:
    node, hold, terms = graph.nodes[at], graph.holds[at], graph.terms[0]
    if node.ends_job:
        node.cost += job_cost(graph.terms[0], graph.jobs[node.job], hold.end)
        node.shaping += terms.flow_weight * (hold.end - terms.now)
    if node.leaves:
        finish = hold.end + node.rest_s
        node.cost += job_cost(graph.terms[0], graph.jobs[node.owner], finish)
    if node.pinned:
        node.cost += _MISSED_PIN * terms.unit_cost / terms.unit_s * (node.start - hold.release)
    if node.max_lag_s < NEVER:
        since = -NEVER
        for number in range(node.first_before, node.end_before):
            if graph.arcs[number].direct:
                since = max(since, graph.holds[graph.arcs[number].node].end)
        over_s = node.start - since - node.max_lag_s if since > -NEVER else 0
        node.cost += _MISSED_LAG * terms.unit_cost * min(max(over_s, 0) / terms.unit_s, 1.0)
    if node.move_cost > 0:
        choice = graph.choices[hold.choice]
        node.cost += choice.price
        if choice.option == node.published_option and hold.before < graph.stride - 1:
            other, its = graph.nodes[hold.before], graph.choices[graph.holds[hold.before].choice]
            passed = node.published_start < other.published_start < NEVER
            passed = node.leads or (passed and its.option == other.published_option)
            node.cost += node.move_cost * passed


@inlined
def _exit_cost(graph: Graph, at: int) -> float:
    """Stands in for the plan after the span: a lane's time has a price, and pushing work more."""
    node, holds, span, cost = graph.nodes[at], graph.holds, graph.span[0], 0.0
    over_s = 0
    if node.leaves or node.ends_job:
        for number in range(node.first_after, node.end_after):
            arc = graph.arcs[number]
            if holds[arc.node].place >= span.high:
                over_s += max(holds[at].end - needed_by(graph, at, arc), 0)
    for k in range(graph.choices[holds[at].choice].holds):
        hold = holds[at + k * graph.stride]
        if place_of(graph, wide(hold.after)) >= span.high:
            over_s += _pushes_s(graph, hold)
        if hold.before != graph.stride - 1:
            cost += span.lane_price * (
                max(hold.end, span.floor) - max(holds[hold.before].end, span.floor)
            )
    return float(cost + span.push_price * over_s)


@part
def _pushes_s(graph: Graph, hold: Row) -> int:
    """How much too late a lane's last hold in the span leaves it for the next."""
    after = graph.holds[hold.after]
    if hold.after >= graph.stride or graph.nodes[hold.after].mates > 0:
        return wide(max(hold.end - after.latest, 0))
    choice, free = graph.choices[after.choice], wide(hold.end)
    setup_s = change_s(graph, hold.family, choice)
    if setup_s > 0:
        free = fit(graph, choice.setup_calendar, free, setup_s, True)[1]
    return wide(max(free - graph.nodes[hold.after].latest_start, 0))


@kernel
def cool(graph: Graph, walk: Walk, temperature: float, effort: int) -> int:
    """Runs until it has retimed about `effort` nodes, and returns how many it did retime."""
    state, spent = walk.state[0], 0
    lenience = walk.mix.lenience * graph.terms[0].unit_cost
    while spent < effort and state.free > 0:
        spent += _A_TRIAL
        propose(graph, walk)
        lowest, highest = _make_shifts(graph, walk, False)
        if lowest > highest:
            continue
        allowed = exponential(state, temperature)
        count, change, shaping = _retime(graph, walk, lowest, highest, allowed + lenience)
        spent += count
        if change <= allowed:
            _accept(graph, walk, count, change, shaping)
        else:
            _make_shifts(graph, walk, True)
            _restore(graph, walk, count)
    return max(spent, effort)


@part
def _make_shifts(graph: Graph, walk: Walk, back: bool) -> tuple[int, int]:
    """Makes the move or takes it `back`. Returns the first and the last place that it touches."""
    state, holds, touched = walk.state[0], graph.holds, 0
    for turn in range(state.shifts):
        shift = walk.shifts[turn if back else state.shifts - 1 - turn]
        at, place, choice = wide(shift.node), wide(shift.old_place), wide(shift.old_choice)
        if not graph.nodes[at].free:
            continue
        if not back:
            shift.old_place, shift.old_choice = holds[at].place, holds[at].choice
            place, choice = _target(graph, shift), wide(shift.choice)
            touched = _note_neighbours(graph, at, touched)
        unlink(graph, at)
        slide(graph, at, place)
        if choice < 0:
            choice = (
                wide(holds[at].choice) if choice == KEEP else best_choice(graph, walk, at, choice)
            )
        link(graph, at, choice)
        if not back:
            touched = _note_changes(graph, at, wide(shift.old_choice), touched)
    lowest, highest = len(graph.order), -1
    for at in graph.spare[:touched]:
        if is_inside(graph, wide(at)):
            place = place_of(graph, wide(at))
            walk.dirty[place >> 6] |= 1 << (place & 63)
            lowest, highest = min(lowest, place), max(highest, place)
    return lowest, highest


@inlined
def _target(graph: Graph, shift: Row) -> int:
    """The place that a shift asks for, as far as the node's routing allows."""
    holds, node = graph.holds, graph.nodes[shift.node]
    source, place = holds[shift.node].place, wide(holds[shift.beside].place)
    if place != source:
        place += int(shift.behind) - int(place > source)
    for number in range(node.first_before, node.end_before):
        place = max(place, holds[graph.arcs[number].node].place + 1)
    for number in range(node.first_after, node.end_after):
        place = min(place, holds[graph.arcs[number].node].place - 1)
    return place


@inlined
def _note_neighbours(graph: Graph, at: int, touched: int) -> int:
    """Lists a node and the holds on either side of it in `spare`."""
    graph.spare[touched] = at
    for k in range(graph.choices[graph.holds[at].choice].holds):
        hold = graph.holds[at + k * graph.stride]
        graph.spare[touched + 2 * k + 1], graph.spare[touched + 2 * k + 2] = hold.before, hold.after
    return touched + 1 + 2 * wide(graph.choices[graph.holds[at].choice].holds)


@inlined
def _note_changes(graph: Graph, at: int, old_choice: int, touched: int) -> int:
    """Adds its new neighbours, or takes the old ones off the list if they are the same."""
    count = 1 + 2 * wide(graph.choices[old_choice].holds)
    end, same = _note_neighbours(graph, at, touched), graph.holds[at].choice == old_choice
    for offset in range(count):
        same = same and graph.spare[touched - count + offset] == graph.spare[touched + offset]
    return touched - count if same else end


@inlined
def _retime(
    graph: Graph, walk: Walk, lowest: int, highest: int, hopeless: float
) -> tuple[int, float, float]:
    """Returns how many nodes it retimed, and the changes of the cost and of its shaping part."""
    holds, dirty, high = graph.holds, walk.dirty, graph.span[0].high
    count, change, shaping = 0, 0.0, 0.0
    for word in range(lowest >> 6, (high + 63) >> 6):
        while dirty[word]:
            place = (word << 6) + trailing_zeros(dirty[word])  # type: ignore[call-arg]
            dirty[word] &= dirty[word] - 1
            if place >= high or (change > hopeless and place > highest):
                dirty[word : (high + 63) >> 6] = 0
                return count, (change if place >= high else np.inf), shaping
            at = wide(graph.order[np.uint64(place)])
            node, hold, old = graph.nodes[at], holds[at], walk.undo[count]
            old.node, old.start, old.end, old.handed = at, node.start, hold.end, node.handed
            old.setup_s, old.family, old.cost = node.setup_s, hold.family, node.cost
            old.shaping, old.mates = node.shaping, node.mates
            moved = time_node(graph, at)
            _price(graph, at)
            count += 1
            change, shaping = (
                change + (node.cost - old.cost),
                shaping + (node.shaping - old.shaping),
            )
            if hold.end >= NEVER:
                change = np.inf
            moved |= (hold.end != old.end) | (node.start != old.start) | (node.handed != old.handed)
            if moved | (hold.family != old.family) | (node.mates != old.mates):
                for number in range(node.first_after, node.end_after):
                    _soil(dirty, wide(holds[graph.arcs[number].node].place), high)
                for k in range(graph.choices[hold.choice].holds):
                    _soil(dirty, place_of(graph, wide(holds[at + k * graph.stride].after)), high)
    return count, change, shaping


@inlined
def _soil(dirty: Table, place: int, high: int) -> None:
    dirty[np.uint64(max(place, 0) >> 6)] |= wide(0 <= place < high) << (place & 63)


@inlined
def _restore(graph: Graph, walk: Walk, count: int) -> None:
    for old in walk.undo[:count]:
        node, hold = graph.nodes[old.node], graph.holds[old.node]
        node.start, hold.end, node.handed, node.setup_s = (
            old.start,
            old.end,
            old.handed,
            old.setup_s,
        )
        hold.family, node.cost, node.shaping = old.family, old.cost, old.shaping
        node.mates = old.mates
        free_lanes(graph, wide(old.node))


@inlined
def _accept(graph: Graph, walk: Walk, count: int, change: float, shaping: float) -> None:
    state, span = walk.state[0], graph.span[0]
    state.cost += change
    state.rank += change - state.shaped * shaping
    if state.rank < state.best_rank:
        state.best_rank = state.rank
        keep(graph, walk.best_order, walk.best_choices)
    state.unsorted += count + walk.mix.sorting
    if state.unsorted > span.high - span.low:
        state.unsorted = 0
        _sort_by_start(graph)


@inlined
def _sort_by_start(graph: Graph) -> None:
    """By insertion, as little has changed. No node passes one that it follows."""
    order, nodes, low = graph.order, graph.nodes, graph.span[0].low
    for place in range(low + 1, graph.span[0].high):
        at, free = wide(order[place]), place
        if nodes[order[place - 1]].start > nodes[at].start:
            least = max(low, _last_followed(graph, at) + 1)
            while free > least and nodes[order[free - 1]].start > nodes[at].start:
                order[free] = order[free - 1]
                graph.holds[order[free]].place = free
                free -= 1
            order[free], graph.holds[at].place = at, free


@inlined
def _last_followed(graph: Graph, at: int) -> int:
    """The place of the last node that this one follows."""
    node, place = graph.nodes[at], -1
    for number in range(node.first_before, node.end_before):
        place = max(place, graph.holds[graph.arcs[number].node].place)
    for k in range(graph.choices[graph.holds[at].choice].holds):
        place = max(place, place_of(graph, wide(graph.holds[at + k * graph.stride].before)))
    return place
