"""The neighbourhood of a longest path, and the choice of the best move that is not tabu.

Within a block of critical operations on one lane the moves are those of N7 (Zhang, Li, Guan and
Rao). Between choices they are Mastrolilli and Gambardella's insertions, on several lanes at once.
A move is judged by how late it makes the longest path through what it touches. That is estimated
from the present earliest and latest times, on the clock of the lane's own calendar.
"""

from typing import NamedTuple

import numpy as np

from scheduler.planning.placement.arrays import ANY, Row, Table, record, wide
from scheduler.planning.search.graph.arrays import Graph
from scheduler.planning.search.graph.sequences import is_inside, place_of
from scheduler.planning.search.graph.timing import cause, change_s, clock, needed_time, ready_time
from scheduler.planning.search.random_numbers import uniform
from taktsight_common.kernels import inlined, part

MOST_REASSIGNED = 60
"""Of a longer critical path, about this many operations are tried with other choices."""
ARC_TABLE_SIZE = 32768
"""A power of two. A collision only forbids a move needlessly."""
_NONE = -(1 << 58)

STATE = record(
    # `lateness` is that of the span's longest path, which leaves it at `last`.
    i8="iteration lateness best improved_at path_length last by_routing",
    # `tenure` is the least number of iterations for which a return is forbidden, and `work_weight`
    # what a reassignment is charged for a unit of added work. `offset` evens out the lanes' clocks.
    f8="tenure work_weight score evening",
    u8="random",
    # The move chosen so far: a hold goes past `target` on its lane, or a node takes a `choice`.
    i4="ties hold target step choice exits",
    b1="is_whole",
)


class Tabu(NamedTuple):
    """One thread's tabu search."""

    state: Table
    arcs: Table
    """By `arc_key`: the iteration until which that order of two holds may not come back."""
    choices: Table
    """The same for each choice."""
    seats: Table
    """For each hold of the choice that was last tried, the hold that it would follow."""
    exits: Table
    """The nodes whose routing leaves the span, then each lane's first hold after the span."""
    best_order: Table
    best_choices: Table


# A run of operations on a lane, as its longest paths: from its start on the lane to its end on the
# lane; from the plan's start to that end; from that start to the plan's end; and from start to end
# of the plan. Runs join in constant time, which makes a whole block's moves linear in its size.
Run = tuple[int, int, int, int]


@inlined
def arc_key(earlier: int, later: int) -> int:
    return (earlier * 40503 + later) & (ARC_TABLE_SIZE - 1)


@inlined
def on_clock(graph: Graph, calendar: int, time: int) -> int:
    return time if graph.plain else clock(graph, calendar, time)


@inlined
def routing_times(graph: Graph, at: int) -> tuple[int, int]:
    """The earliest start and the latest end that its routing allows a node."""
    holds, hold = graph.holds, graph.holds[at]
    if graph.plain:
        return max(holds[hold.job_before].end, hold.release), holds[hold.job_after].latest
    return ready_time(graph, at, graph.choices[hold.choice]), needed_time(graph, at)


@inlined
def choose_move(graph: Graph, tabu: Tabu) -> None:
    """Follows a random longest path backwards, and leaves the best move in the state."""
    state, holds = tabu.state[0], graph.holds
    state.score, state.ties, state.hold = np.inf, 0, ANY
    share = MOST_REASSIGNED / max(state.path_length, 1)
    state.path_length = 0
    at, first, last, goes_on = wide(state.last), ANY, ANY, state.by_routing != 0
    while True:
        state.path_length += 1
        is_flexible = graph.nodes[at].end_choice - graph.nodes[at].first_choice > 1
        if is_flexible and (share >= 1 or uniform(state) < share):
            _offer_choices(graph, tabu, at)
        found, own = _cause(graph, state, at)
        if not graph.span[0].low <= place_of(graph, found) < holds[at].place:
            found = ANY
        if first != ANY and (own != first or found == ANY):
            # An edge of a block is worth changing only if the lane does not carry the path on.
            comes_in = own != first and holds[at].end - holds[at].duration_s > graph.terms[0].now
            _offer_block(graph, tabu, first, last, comes_in, goes_on)
            first = ANY
        if found == ANY:
            return
        if own != ANY and first == ANY:
            last, goes_on = own, goes_on or state.path_length > 1
        first = ANY if own == ANY else found
        at = wide(holds[found].owner)


@inlined
def _cause(graph: Graph, state: Row, at: int) -> tuple[int, int]:
    if not graph.plain:
        return cause(graph, at, uniform(state) < 0.5)
    hold = graph.holds[at]
    start = hold.end - hold.duration_s
    by_job = graph.holds[hold.job_before].end == start and hold.job_before != hold.before
    if graph.holds[hold.before].end == start and not (by_job and uniform(state) < 0.5):
        return wide(hold.before), at
    return wide(hold.job_before) if by_job else graph.stride - 1, ANY


@inlined
def _offer_block(
    graph: Graph, tabu: Tabu, first: int, last: int, comes_in: bool, goes_on: bool
) -> None:
    for step in range(1 if comes_in else -1, -2 if goes_on else 0, -2):
        if first != last:
            _offer_edge(graph, tabu, first if step > 0 else last, last if step > 0 else first, step)
        first = wide(graph.holds[first].after)


@inlined
def _next(graph: Graph, hold: int, step: int) -> int:
    return wide(graph.holds[hold].after if step > 0 else graph.holds[hold].before)


@inlined
def _lane_time(graph: Graph, calendar: int, hold: int, step: int) -> int:
    """The path that a hold's lane leads into it, or for a positive step on from it."""
    other = graph.holds[_next(graph, hold, step)]
    return -step * on_clock(graph, calendar, other.latest if step > 0 else other.end)


@inlined
def _offer_edge(graph: Graph, tabu: Tabu, edge: int, far: int, step: int) -> None:
    """Offers to move the hold at a block's edge inwards, and each other one to that edge."""
    state, at = tabu.state[0], wide(graph.holds[edge].owner)
    calendar = wide(graph.choices[graph.holds[at].choice].calendar)
    outer, outside = _run(graph, edge, calendar), _lane_time(graph, calendar, edge, -step)
    between, hold, offset = (0, _NONE, _NONE, _NONE), edge, _offset(graph, state, at)
    while hold != far:
        is_next, hold = hold == edge, _next(graph, hold, step)
        inner, inside = _run(graph, hold, calendar), _lane_time(graph, calendar, hold, step)
        ready, tail = (outside, inside) if step > 0 else (inside, outside)
        estimate = _longest(ready, _join(inner, _join(outer, between, step), step), tail)
        if not is_next and (estimate + offset <= state.score or graph.has_changeovers):
            _offer_shift(graph, tabu, hold, edge, -step, estimate, offset)
        between = _join(between, inner, step)
        estimate = _longest(ready, _join(between, outer, step), tail)
        if estimate + offset <= state.score or graph.has_changeovers:
            _offer_shift(graph, tabu, edge, hold, step, estimate, offset)


@inlined
def _offset(graph: Graph, state: Row, at: int) -> float:
    """The same path is more or less late on each clock. This makes their estimates comparable."""
    if graph.plain:
        return 0.0
    node, calendar = graph.nodes[at], graph.choices[graph.holds[at].choice].calendar
    late_s = clock(graph, calendar, node.start) - clock(graph, calendar, node.latest_start)
    return float(state.evening * (state.lateness - late_s))


@inlined
def _run(graph: Graph, hold: int, calendar: int) -> Run:
    holds, at = graph.holds, wide(graph.holds[hold].owner)
    (ready, needed), work_s = routing_times(graph, at), holds[at].duration_s
    if graph.plain:
        return work_s, ready + work_s, work_s - needed, ready + work_s - needed
    choice, setup_s = graph.choices[holds[at].choice], graph.nodes[at].setup_s
    for k in range(choice.holds):
        other = at + k * graph.stride
        if other != hold:
            ready = max(ready, holds[holds[other].before].end + setup_s * (k < choice.early))
            needed = min(needed, holds[holds[other].after].latest)
    head, tail = clock(graph, calendar, ready) + work_s, -clock(graph, calendar, needed)
    work_s += setup_s * (hold < choice.early * graph.stride)
    return work_s, head, work_s + tail, head + tail


@inlined
def _join(a: Run, b: Run, step: int) -> Run:
    """`a` then `b`, or the other way round if `step` is negative."""
    if step < 0:
        a, b = b, a
    return a[0] + b[0], max(a[1] + b[0], b[1]), max(a[2], a[0] + b[2]), max(a[3], b[3], a[1] + b[2])


@inlined
def _longest(ready: int, run: Run, tail: int) -> int:
    return max(ready + run[0] + tail, run[1] + tail, ready + run[2], run[3])


@inlined
def _offer_shift(
    graph: Graph, tabu: Tabu, hold: int, target: int, step: int, estimate: int, offset: float
) -> None:
    state, holds = tabu.state[0], graph.holds
    if graph.plain:
        other = wide(holds[hold].job_after if step > 0 else holds[hold].job_before)
        if _may_lead_to(graph, other, target, step):
            return
    else:
        added_s = _added_by_shift(graph, hold, target, step)
        if added_s == _NONE:
            return
        estimate += added_s
    passed, is_tabu = hold, False
    while passed != target:
        passed = _next(graph, passed, step)
        key = arc_key(passed, hold) if step > 0 else arc_key(hold, passed)
        is_tabu |= tabu.arcs[key] > state.iteration
    if _wins(state, estimate + offset, is_tabu and estimate >= state.best):
        state.hold, state.target, state.step, state.choice = hold, target, step, ANY


@part
def _added_by_shift(graph: Graph, hold: int, target: int, step: int) -> int:
    """The setup time that a shift adds, or _NONE if it might close a cycle."""
    holds, at, passed = graph.holds, wide(graph.holds[hold].owner), wide(graph.holds[target].owner)
    node, choice = graph.nodes[at], graph.choices[holds[at].choice]
    first, end = (
        (node.first_after, node.end_after) if step > 0 else (node.first_before, node.end_before)
    )
    for number in range(first, end):
        if _may_lead_to(graph, wide(graph.arcs[number].node), passed, step):
            return _NONE
    for other in range(at, choice.holds * graph.stride, graph.stride):
        following = wide(holds[_next(graph, other, step)].owner)
        if other != hold and _may_lead_to(graph, following, passed, step):
            return _NONE
    if not graph.has_changeovers or hold != at:
        return 0
    before, after = (
        (target, _next(graph, target, 1)) if step > 0 else (_next(graph, target, -1), target)
    )
    saved_s = _setups_between(graph, wide(holds[at].before), choice, wide(holds[at].after))
    return _setups_between(graph, before, choice, after) - saved_s


@inlined
def _setups_between(graph: Graph, before: int, choice: Row, after: int) -> int:
    """The setup time that a choice adds between two holds of its main lane."""
    family = graph.holds[before].family
    added_s = change_s(graph, family, choice)
    if graph.has_changeovers and after < graph.stride - 1:
        following = graph.choices[graph.holds[after].choice]
        added_s += change_s(graph, choice.family, following) - change_s(graph, family, following)
    return added_s


@inlined
def _may_lead_to(graph: Graph, source: int, target: int, step: int) -> bool:
    """False only if there is certainly no path between two nodes, in the step's direction."""
    a, b = graph.holds[source if step > 0 else target], graph.holds[target if step > 0 else source]
    fits = a.end <= b.end - b.duration_s and (
        not graph.plain or a.latest + a.duration_s <= b.latest
    )
    if fits and not graph.plain:
        early, late = graph.nodes[a.owner], graph.nodes[b.owner]
        fits = early.latest_start + a.duration_s <= late.latest_start
    return bool(source == target or (0 <= a.place < b.place and (fits or graph.has_overlaps)))


@inlined
def _offer_choices(graph: Graph, tabu: Tabu, at: int) -> None:
    """Offers the best seats for each other choice."""
    state, hold, node = tabu.state[0], graph.holds[at], graph.nodes[at]
    (ready, needed), offset = routing_times(graph, at), _offset(graph, state, at)
    calendar, routing_s = ANY, 0
    for number in range(wide(node.first_choice), wide(node.end_choice)):
        choice = graph.choices[number]
        if choice.calendar != calendar:
            calendar = wide(choice.calendar)
            routing_s = on_clock(graph, calendar, ready) - on_clock(graph, calendar, needed)
        extra = offset + state.work_weight * (choice.duration_s - hold.duration_s)
        if number != hold.choice and routing_s + choice.duration_s + extra <= state.score:
            estimate, passes = seat(graph, tabu, at, number, ready, needed, len(graph.order))
            is_barred = tabu.choices[number] > state.iteration and estimate >= state.best
            if _wins(state, estimate + extra, is_barred):
                state.hold, state.target, state.choice = at, passes, number


@inlined
def seat(
    graph: Graph, tabu: Tabu, at: int, number: int, ready: int, needed: int, most: int
) -> tuple[int, int]:
    """The least lateness of a node with another choice, and how many holds it passes for that.

    It stays where it is on the lanes that it keeps. On the others it begins after all that ends by
    the time it is ready, and passes the most urgent hold until none is more urgent than its own
    successors: the best seats are among those, and none closes a cycle.
    """
    holds, choice, seats, present = (
        graph.holds,
        graph.choices[number],
        tabu.seats,
        graph.holds[at].choice,
    )
    calendar, left_behind = wide(choice.calendar), _NONE
    for k in range(graph.choices[present].holds):
        own = holds[at + k * graph.stride]
        free, wanted = holds[own.before].end, holds[own.after].latest
        if graph.lanes[present, k] == graph.lanes[number, k]:
            ready, needed = max(ready, free), min(needed, wanted)
        else:
            late_s = on_clock(graph, calendar, free) - on_clock(graph, calendar, wanted)
            left_behind = max(left_behind, late_s)
    settled, urgent = (
        _overlapping(graph, at, ready, needed) if graph.has_overlaps else (ready, needed)
    )
    for k in range(choice.holds):
        lane = wide(graph.lanes[number, k])
        is_new = lane != graph.lanes[present, k] and lane != ANY
        seats[k] = _last_ending_by(graph, lane, settled) if is_new else ANY
    least, best_passes, passes = -_NONE, 0, 0
    while True:
        start, end, tightest, setup_s = (
            ready,
            needed,
            ANY,
            graph.nodes[at].setup_s if not graph.plain else 0,
        )
        for k in range(choice.holds):
            if seats[k] != ANY:
                before = holds[seats[k]]
                start = max(start, before.end)
                if holds[before.after].latest < end:
                    end, tightest = holds[before.after].latest, k
        if not graph.plain and seats[0] != ANY:
            setup_s = _setups_between(graph, wide(seats[0]), choice, wide(holds[seats[0]].after))
        late_s = on_clock(graph, calendar, start) - on_clock(graph, calendar, end) + setup_s
        if late_s < least:
            least, best_passes = late_s, passes
        if tightest == ANY or end >= urgent or passes == most:
            break
        seats[tightest], passes = holds[seats[tightest]].after, passes + 1
        if not is_inside(graph, wide(seats[tightest])):
            break
    return max(least + choice.duration_s, left_behind), best_passes


@part
def _overlapping(graph: Graph, at: int, ready: int, needed: int) -> tuple[int, int]:
    """When all of a node's predecessors are over, and when the first successor has to start."""
    node = graph.nodes[at]
    for number in range(node.first_before, node.end_before):
        ready = max(ready, graph.holds[graph.arcs[number].node].end)
    for number in range(node.first_after, node.end_after):
        needed = min(needed, graph.nodes[graph.arcs[number].node].latest_start)
    return ready, needed


@inlined
def _last_ending_by(graph: Graph, lane: int, time: int) -> int:
    """The lane's last hold that ends by a time, as far as a node of the span can follow it."""
    holds, span, at = graph.holds, graph.span[0], wide(graph.fingers[lane])
    while place_of(graph, at) >= (span.low if holds[at].end > time else span.high):
        at = wide(holds[at].before)
    while True:
        after = wide(holds[at].after)
        if not 0 <= place_of(graph, after) < (span.low if holds[after].end > time else span.high):
            break
        at = after
    graph.fingers[lane] = at
    return at


@inlined
def _wins(state: Row, score: float, is_barred: bool) -> bool:
    """Keeps the lowest score, at random among equals. Barred moves are equal, and come last."""
    if is_barred:
        score = np.inf
    if score > state.score:
        return False
    state.ties = state.ties + 1 if score == state.score else 1
    state.score = score
    return bool(state.ties == 1 or uniform(state) * state.ties < 1)
