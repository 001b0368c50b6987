"""The moves of the annealing: operations on the critical paths of costly jobs shift or reassign.

A cursor walks back along the critical path of a job that is drawn by what its delay costs. A move
is a short list of shifts. Each puts one node elsewhere in the order, and so on all of its lanes at
once, between its predecessors and successors: no move can close a cycle.
"""

from typing import NamedTuple

from scheduler.planning.placement.arrays import ANY, NEVER, Row, Table, record, wide
from scheduler.planning.placement.calendar import fit
from scheduler.planning.placement.costs import job_cost
from scheduler.planning.search.graph.arrays import Graph
from scheduler.planning.search.graph.sequences import is_inside, last_before, place_of
from scheduler.planning.search.graph.timing import cause, change_s, first_use, last_use, ready_time
from scheduler.planning.search.random_numbers import below, exponential, uniform
from taktsight_common.kernels import inlined, part

KEEP, RESTAFF, CHEAPEST, ELSEWHERE = range(-1, -5, -1)
"""In place of a choice: the present one; the best with its option; the best; the best other one."""
MOST_SHIFTS = 48

SHIFT = record(i4="node beside choice old_place old_choice", b1="behind")
"""A node goes right before or `behind` the node that it is to be `beside`."""
UNDO = record(i8="start end handed setup_s", f8="cost shaping", i4="node family mates")
STATE = record(
    # `cost` and `rank` are counted from the opening of the span.
    f8="cost rank best_rank shaped",
    u8="random",
    i8="unsorted",
    i4="cursor shifts counting free",
)


class Mix(NamedTuple):
    """How moves are drawn and judged. Most are chances."""

    anywhere: float = 0.2
    """That a move begins at any node, and not at a critical one."""
    restarts: float = 0.1
    """That the cursor leaves its path for another."""
    reassigns: float = 0.4
    exchanges: float = 0.35
    """That a reassignment displaces another node."""
    regroups: float = 0.25
    """That another move joins a family."""
    ahead: float = 0.4
    """With the next two, limits on a draw: ahead on a lane, behind, far ahead, or far behind."""
    behind: float = 0.8
    hastens: float = 0.9
    onward: float = 0.4
    """That a move along a lane passes one node more."""
    nearest: float = 0.7
    """That the node which goes behind is the one right before the critical node."""
    reach: float = 3.0
    """How far a far move goes on average, in usual durations."""
    keeps: float = 0.5
    """That a node keeps its choice as it shifts."""
    drags_as_is: float = 0.5
    """The same for the nodes that it drags along."""
    tightly: float = 0.3
    tries: float = 6.0
    """The most choices that are compared."""
    push: float = 1.0
    """In comparing them, what pushing the next node counts for beside the own end."""
    work: float = 2.0
    """The same for a second of work or setup."""
    lenience: float = 8.0
    """How many usual delays too costly a move may be, before its retiming is given up."""
    sorting: float = 40.0
    """How many nodes an accepted move is taken to put out of the order of their starts."""


class Walk(NamedTuple):
    """One thread's annealing."""

    state: Table
    shifts: Table
    undo: Table
    dirty: Table
    """A bit for each place in the order whose node has to be retimed."""
    counting: Table
    """The nodes in the span that carry their jobs' costs."""
    free: Table
    """The nodes that may move."""
    best_order: Table
    best_choices: Table
    mix: Mix


@part
def propose(graph: Graph, walk: Walk) -> None:
    """Fills `walk.shifts`, to be made from the last to the first. There may be none."""
    state, holds = walk.state[0], graph.holds
    mix = walk.mix
    state.shifts = 0
    at, own = _next_critical(graph, walk)
    if own == ANY or uniform(state) < mix.anywhere:
        at = wide(walk.free[below(state, state.free)])
        own = at + graph.stride * below(state, graph.choices[holds[at].choice].holds)
    blocker = wide(holds[holds[own].before].owner)
    draw, step, beside = uniform(state), -1, at
    choice = KEEP if uniform(state) < mix.keeps else RESTAFF if uniform(state) < 0.5 else CHEAPEST
    if uniform(state) < mix.reassigns and _is_flexible(graph, at, blocker):
        if draw < mix.exchanges:
            _exchange(graph, walk, at if uniform(state) < 0.5 else blocker)
            return
        if uniform(state) < 0.5:
            at = blocker
        choice = ELSEWHERE
        if is_inside(graph, at):
            beside, step = _about_ready(graph, state, at)
    elif graph.has_changeovers and uniform(state) < mix.regroups:
        at = at if uniform(state) < 0.5 else blocker
        if is_inside(graph, at):
            beside, choice = _of_its_family(graph, state, at)
            _add(walk, at, beside, uniform(state) < 0.7, choice)
            _drag(graph, walk, 1 if holds[beside].place > holds[at].place else -1, False)
        return
    elif draw < mix.ahead:
        beside = _along_lane(graph, state, own, -1, mix.onward)
    elif draw < mix.behind:
        step = 1
        beside = _along_lane(graph, state, wide(holds[own].before), 1, mix.onward)
        at = blocker if uniform(state) < mix.nearest else _along_lane(graph, state, own, -1, 0.7)
    elif draw < mix.hastens:
        at = _further_in_job(graph, state, at)
        by_s = exponential(state, mix.reach * graph.terms[0].unit_s)
        beside = _node_at(graph, graph.nodes[at].start - int(by_s))
    else:
        at, step = blocker, 1
        by_s = exponential(state, mix.reach * graph.terms[0].unit_s)
        if is_inside(graph, at):
            beside = _node_at(graph, holds[at].end + int(by_s))
    if is_inside(graph, at) and is_inside(graph, beside):
        _add(walk, at, beside, step > 0, choice)
        _drag(graph, walk, step, draw >= mix.behind or uniform(state) < mix.tightly)


@inlined
def _add(walk: Walk, at: int, beside: int, behind: bool, choice: int) -> None:
    shift = walk.shifts[walk.state[0].shifts]
    shift.node, shift.beside, shift.behind, shift.choice = at, beside, behind, choice
    walk.state[0].shifts += 1


@inlined
def _next_critical(graph: Graph, walk: Walk) -> tuple[int, int]:
    """The next node on the cursor's path that waits for a lane, and its hold there; or ANY."""
    state = walk.state[0]
    at = wide(state.cursor)
    if not is_inside(graph, at) or uniform(state) < walk.mix.restarts:
        at = _costly(graph, walk)
    while is_inside(graph, at):
        found, own = cause(graph, at, uniform(state) < 0.5)
        state.cursor = graph.holds[found].owner
        if own != ANY and is_inside(graph, found):
            return at, own
        at = wide(state.cursor)
    return at, ANY


@inlined
def _costly(graph: Graph, walk: Walk) -> int:
    """One of a few jobs' last nodes, drawn by what a second's delay of it costs."""
    state, chosen, total = walk.state[0], wide(graph.stride - 1), 0.0
    for _ in range(min(state.counting, 6)):
        at = wide(walk.counting[below(state, state.counting)])
        node = graph.nodes[at]
        job = graph.jobs[node.owner if node.leaves else node.job]
        finish = graph.holds[at].end + node.rest_s * node.leaves
        slope = job_cost(graph.terms[0], job, finish) - job_cost(graph.terms[0], job, finish - 1)
        total += slope
        if uniform(state) * total <= slope:
            chosen = at
    return chosen


@inlined
def _is_flexible(graph: Graph, one: int, other: int) -> bool:
    a, b = graph.nodes[one], graph.nodes[other]
    return bool(a.end_choice - a.first_choice > 1 or b.end_choice - b.first_choice > 1)


@inlined
def _along_lane(graph: Graph, state: Row, hold: int, step: int, onward: float) -> int:
    """The next node on a hold's lane in a direction or, with some chance each time, one further."""
    holds, first = graph.holds, True
    while first or uniform(state) < onward:
        following = wide(holds[hold].after if step > 0 else holds[hold].before)
        if not is_inside(graph, following):
            break
        hold, first = following, False
    return wide(holds[hold].owner)


@inlined
def _further_in_job(graph: Graph, state: Row, at: int) -> int:
    while is_inside(graph, wide(graph.holds[at].job_after)) and uniform(state) < 0.8:
        at = wide(graph.holds[at].job_after)
    return at


@inlined
def _node_at(graph: Graph, time: int) -> int:
    """The first node of the span that starts at or after a time, or else its last."""
    low, count = graph.span[0].low, graph.span[0].high - graph.span[0].low - 1
    while count > 0:
        half = count >> 1
        earlier = graph.nodes[graph.order[low + half]].start < time
        low, count = (low + half + 1, count - half - 1) if earlier else (low, half)
    return wide(graph.order[low])


@inlined
def _about_ready(graph: Graph, state: Row, at: int) -> tuple[int, int]:
    """A node that starts between this one's being ready and its end, and in which direction."""
    hold = graph.holds[at]
    ready = ready_time(graph, at, graph.choices[hold.choice])
    ready = max(ready, graph.nodes[at].start - int(exponential(state, 4 * graph.terms[0].unit_s)))
    beside = _node_at(graph, ready + int(uniform(state) * (hold.end - ready)))
    return beside, 1 if graph.holds[beside].place > hold.place else -1


@inlined
def _any_choice(graph: Graph, state: Row, at: int) -> int:
    node = graph.nodes[at]
    return _one_of(graph, state, wide(node.first_choice), wide(node.end_choice), node.start)


@part
def _one_of(graph: Graph, state: Row, first: int, end: int, start: int) -> int:
    """A random choice. A relay is drawn again unless it would hand over soon after that start."""
    for _ in range(8):
        number = first + below(state, end - first)
        choice = graph.choices[number]
        if not choice.relayed:
            break
        lead = first_use(graph, number, wide(choice.early), start)
        other = first_use(graph, number, choice.holds - 1, start)
        if max(lead, other) < min(lead, other) + 2 * choice.duration_s:
            break
    return number


@inlined
def _exchange(graph: Graph, walk: Walk, at: int) -> None:
    """A node takes the place of one on another lane, which goes wherever it fits best."""
    state, holds = walk.state[0], graph.holds
    if not is_inside(graph, at):
        return
    choice = _any_choice(graph, state, at)
    k = below(state, graph.choices[choice].holds)
    if graph.lanes[choice, k] == graph.lanes[holds[at].choice, k]:
        k = max(graph.choices[choice].holds - 1 - k, 0)
    if graph.lanes[choice, k] == ANY or choice == holds[at].choice:
        return
    hold = last_before(graph, wide(graph.lanes[choice, k]), wide(holds[at].place))
    if uniform(state) < 0.5 or not is_inside(graph, hold):
        hold = wide(holds[hold].after)
    other = wide(holds[hold].owner)
    if is_inside(graph, other) and other != at:
        swaps = uniform(state) < 0.6
        _add(walk, other, _neighbour(graph, at) if swaps else other, False, ELSEWHERE)
        _add(walk, at, other if swaps else at, False, choice)


@inlined
def _neighbour(graph: Graph, at: int) -> int:
    """The next node in the order, which marks a node's place once that has gone."""
    return wide(graph.order[min(graph.holds[at].place + 1, graph.span[0].high - 1)])


@inlined
def _of_its_family(graph: Graph, state: Row, at: int) -> tuple[int, int]:
    """A node nearby of the same family on a lane that this one can use, and the choice for that."""
    holds = graph.holds
    choice = _any_choice(graph, state, at) if uniform(state) < 0.6 else wide(holds[at].choice)
    if graph.lanes[choice, 0] == ANY:
        return at, choice
    hold = last_before(graph, wide(graph.lanes[choice, 0]), wide(holds[at].place))
    forwards = uniform(state) < 0.5
    for _ in range(12):
        is_other = hold != at and hold < graph.stride and is_inside(graph, hold)
        if is_other and holds[hold].family == graph.choices[choice].family and uniform(state) < 0.7:
            return hold, choice
        hold = wide(holds[hold].after if forwards else holds[hold].before)
    return at, choice


@inlined
def _drag(graph: Graph, walk: Walk, step: int, tightly: bool) -> None:
    """Adds shifts for the part of the routing that is in the way, in the same direction.

    They go only just out of the way or, `tightly`, far enough to leave time for their work.
    """
    state, holds, done = walk.state[0], graph.holds, 0
    choice = KEEP if uniform(state) < walk.mix.drags_as_is else CHEAPEST
    while done < state.shifts:
        shift = walk.shifts[done]
        node, done = graph.nodes[shift.node], done + 1
        first, end = node.first_before, node.end_before
        if step > 0:
            first, end = node.first_after, node.end_after
        for number in range(first, end):
            arc, beside = graph.arcs[number], wide(shift.beside)
            if tightly:
                work_s = holds[shift.node if step > 0 else arc.node].duration_s + arc.lag_s
                beside = _node_at(graph, graph.nodes[beside].start + step * work_s)
            in_the_way = step * (holds[beside].place - holds[arc.node].place) >= 0
            if in_the_way and is_inside(graph, wide(arc.node)) and state.shifts < MOST_SHIFTS:
                _add(walk, wide(arc.node), beside, step > 0, choice)


@part
def best_choice(graph: Graph, walk: Walk, at: int, wish: int) -> int:
    """Of a few choices for a node that is on no lane, the one that promises the least delay."""
    state, node, present = walk.state[0], graph.nodes[at], wide(graph.holds[at].choice)
    first, end = wide(node.first_choice), wide(node.end_choice)
    if wish == RESTAFF:
        option, first, end = graph.choices[present].option, present, present + 1
        while first > node.first_choice and graph.choices[first - 1].option == option:
            first -= 1
        while end < node.end_choice and graph.choices[end].option == option:
            end += 1
    if end - first == 1:
        return present
    tries = min(end - first, 1 + below(state, int(walk.mix.tries)))
    ready = ready_time(graph, at, graph.choices[present])
    best, least = present, 1e30
    near = max(ready, graph.nodes[_neighbour(graph, at)].start)
    for turn in range(tries + 1):
        choice = present if turn == 0 else _one_of(graph, state, first, end, near)
        if choice != present or (turn == 0 and wish != ELSEWHERE):
            delay_s = _delay_s(graph, walk, at, choice, ready)
            if delay_s < least:
                best, least = choice, delay_s
    return best


@inlined
def _delay_s(graph: Graph, walk: Walk, at: int, number: int, ready: int) -> float:
    """An estimate: its own end, how far it pushes the next on its lanes, and the work it takes."""
    holds, choice = graph.holds, graph.choices[number]
    start, next_start, work_s = ready, NEVER, choice.duration_s
    for k in range(choice.holds):
        if graph.lanes[number, k] != ANY:
            before = holds[last_before(graph, wide(graph.lanes[number, k]), wide(holds[at].place))]
            after, free, room_s = wide(holds[before.after].owner), before.end, 0
            if k == 0:
                setup_s = change_s(graph, before.family, choice)
                free, work_s = free + setup_s, work_s + setup_s
                if graph.has_changeovers and before.after < graph.stride:
                    following = graph.choices[holds[after].choice]
                    room_s = change_s(graph, choice.family, following)
                    work_s += room_s - change_s(graph, before.family, following)
            needed = graph.nodes[after].start - room_s if place_of(graph, after) >= 0 else NEVER
            if choice.relayed:
                free, needed = last_use(graph, number, k, free), first_use(graph, number, k, needed)
            start, next_start = max(start, free), min(next_start, needed)
    end = fit(graph, choice.calendar, start, choice.duration_s, graph.nodes[at].splittable)[1]
    return float(end - ready + walk.mix.push * max(end - next_start, 0) + walk.mix.work * work_s)
