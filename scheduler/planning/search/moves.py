"""The general search's moves. Each edits a trial list of steps, which stays sorted by start.

Here a step's start is its turn, which is that of its setup where the setup holds anything.
A step that moves drags along as much of its job and its assembly as it must.
Whatever a move leaves as ANY, the placer chooses afresh: that is the ruin and the recreation.
"""

from typing import NamedTuple

from scheduler.planning.placement.arrays import ANY, NEVER, Row, Shop, Table, record, wide
from scheduler.planning.search.random_numbers import below, exponential, uniform
from taktsight_common.kernels import inlined, part

STATE = record(
    # `cost` and `objective` are the present steps'. The last three rank the best steps so far.
    f8="cost objective least_objective best_faults best_objective best_flow_s",
    u8="random",
    i8="trials",
    # Steps before `floor` are frozen. A trial differs in `low:high`, the schedule from `clean` on.
    i4="floor focus low high clean",
    b1="mend faulty",
)
DRAG = record(i8="target", b1="reached queued")
OUTLOOK = record(i8="finish trial_finish trial")


class Walk(NamedTuple):
    """One thread's search."""

    steps: Table
    trial: Table
    best: Table
    position: Table
    """Of each operation in `trial`; ANY for one that is not there."""
    drags: Table
    """For each operation: where the move under way wants it."""
    dragged: Table
    """The operations that it has reached, then a ring of those whose neighbours are yet to be."""
    outlooks: Table
    """Each job's finish in `steps`, and the one foreseen for it in the trial of that number."""
    state: Table


@part
def propose(shop: Shop, walk: Walk) -> None:
    """The focus sweeps through time, so that little has to be placed again before each trial."""
    state = walk.state[0]
    state.focus += below(state, 3)
    if state.focus >= len(walk.trial):
        state.focus = state.floor
    state.low, state.high = state.focus, state.focus + 1
    state.mend = uniform(state) < 0.9
    step = walk.trial[state.focus]
    op, other, other_start = wide(step.op), ANY, 0
    draw, was, batch = uniform(state), step.start, _oven(shop, step.option)
    if draw < 0.25:
        start = _shift(shop, state, step)
    elif draw < 0.45:
        start = _join(shop, walk, step)
    elif draw < 0.65:
        start, other, other_start = _swap(shop, walk, step)
    elif draw < 0.85 or step.end == NEVER:
        op, start = _hasten(shop, walk, step)
    elif draw < 0.95:
        start = _postpone(shop, state, step)
    else:
        start = _reassign_stretch(walk, step)
    is_whole = batch != ANY and op == step.op and start != was and uniform(state) < 0.5
    while op != ANY:
        _move_with_job(shop, walk, op, start)
        op = _batch_member(shop, walk, batch, was) if is_whole else ANY
        if op == ANY:
            op, start, other, is_whole = other, other_start, ANY, False


@inlined
def _oven(shop: Shop, option: int) -> int:
    """The option's resource if that runs batches, or else ANY."""
    resource: int = ANY if option == ANY else shop.options[option].resource
    return resource if resource != ANY and shop.resources[resource].batch else ANY


@inlined
def _batch_member(shop: Shop, walk: Walk, resource: int, start: int) -> int:
    """An operation that the trial still has in the batch of that start, or ANY."""
    low, high = walk.state[0].floor, len(walk.trial)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if walk.trial[middle].start < start else (low, middle)
    while low < len(walk.trial) and walk.trial[low].start == start:
        if _oven(shop, walk.trial[low].option) == resource:
            return int(walk.trial[low].op)
        low += 1
    return ANY


@inlined
def _shift(shop: Shop, state: Row, step: Row) -> int:
    """A little earlier or later, maybe with other resources or another crew."""
    draw, op = uniform(state), shop.ops[step.op]
    step.operator = ANY
    if draw < 0.4:
        step.option = _near_option(shop, state, op)
    elif draw < 0.7:
        step.option = ANY
    elif draw < 0.8 and op.end_operator > op.first_operator:
        step.operator = shop.roster[
            op.first_operator + below(state, op.end_operator - op.first_operator)
        ]
    by_s = int(exponential(state, 3.0 * shop.terms[0].unit_s))
    return int(step.start + (by_s if uniform(state) < 0.5 else -by_s))


@inlined
def _near_option(shop: Shop, state: Row, op: Row) -> int:
    """Of two options at random, the one whose cluster is nearer."""
    count = op.end_option - op.first_option
    if count == 0:
        return ANY
    first, second = op.first_option + below(state, count), op.first_option + below(state, count)
    return int(first if shop.options[first].distance <= shop.options[second].distance else second)


@inlined
def _option_like(shop: Shop, state: Row, op: Row, other: int) -> int:
    """One of the operation's options on the same resource as another option, at random."""
    found, count = ANY, 0
    for option in range(op.first_option, op.first_option if other == ANY else op.end_option):
        if shop.options[option].resource == shop.options[other].resource:
            count += 1
            found = option if count == 1 or below(state, count) == 0 else found
    return found


@inlined
def _partner(shop: Shop, walk: Walk, step: Row) -> tuple[int, int]:
    """A position nearby, maybe of its family, whose resource the step can use; and that option."""
    state, op = walk.state[0], shop.ops[step.op]
    found, found_option = ANY, ANY
    wants_family = uniform(state) < 0.5
    reach = 2 + int(exponential(state, 8.0 * len(shop.resources)))
    for _ in range(48):
        at = state.focus - reach + below(state, 2 * reach + 1)
        if state.floor <= at < len(walk.trial) and at != state.focus:
            other = walk.trial[at].option
            option = _option_like(shop, state, op, other)
            if option != ANY:
                found, found_option = at, option
                if not wants_family or shop.options[option].family == shop.options[other].family:
                    break
    return found, found_option


@inlined
def _join(shop: Shop, walk: Walk, step: Row) -> int:
    """Right before or after a partner on its resource, or in its batch."""
    at, option = _partner(shop, walk, step)
    step.option, step.operator = option, ANY
    if at == ANY:
        return int(step.start)
    if _oven(shop, option) != ANY and uniform(walk.state[0]) < 0.7:
        return int(walk.trial[at].start)
    return int(walk.trial[at].start + (1 if uniform(walk.state[0]) < 0.5 else -1))


@inlined
def _swap(shop: Shop, walk: Walk, step: Row) -> tuple[int, int, int]:
    at, option = _partner(shop, walk, step)
    if at == ANY:
        step.option = step.operator = ANY
        return step.start, ANY, 0
    other = walk.trial[at]
    other.option = _option_like(shop, walk.state[0], shop.ops[other.op], step.option)
    step.option, step.operator, other.operator = option, ANY, ANY
    _touch(walk.state[0], at)
    return other.start, other.op, step.start


@inlined
def _hasten(shop: Shop, walk: Walk, step: Row) -> tuple[int, int]:
    """The step or its job's last, towards the earliest start. Dropped work goes on time."""
    state = walk.state[0]
    if uniform(state) < 0.3:
        at = walk.position[shop.jobs[shop.ops[step.op].owner].end_op - 1]
        if at >= state.floor:
            step = walk.trial[at]
            _touch(state, at)
    op, latest = shop.ops[step.op], step.start
    step.option = step.operator = ANY
    if step.end == NEVER:
        latest = max(min(latest, op.deadline - op.shortest_s), op.earliest)
        step.option = _near_option(shop, state, op)
    return step.op, latest - int(uniform(state) * max(latest - op.earliest, 0)) - 1


@inlined
def _postpone(shop: Shop, state: Row, step: Row) -> int:
    step.option = step.operator = ANY
    mean_s = 6.0 * shop.terms[0].unit_s + 0.5 * shop.ops[step.op].tail_s
    return int(step.start + int(exponential(state, mean_s)))


@inlined
def _reassign_stretch(walk: Walk, step: Row) -> int:
    state = walk.state[0]
    state.high = min(state.focus + 1 + below(state, 16), len(walk.trial))
    resources_too = uniform(state) < 0.5
    for at in range(state.focus, state.high):
        walk.trial[at].operator = ANY
        if resources_too:
            walk.trial[at].option = ANY
    return int(step.start)


@inlined
def _move_with_job(shop: Shop, walk: Walk, moved: int, start: int) -> None:
    """Pulls predecessors forward and pushes successors back, so that each has time for its work."""
    if walk.position[moved] < walk.state[0].floor:
        return
    walk.drags[moved].target, walk.drags[moved].reached = min(start, NEVER - 1), True
    walk.dragged[0], count = moved, 1
    for sign in (-1, 1):
        count = _drag(shop, walk, moved, sign, count)
    afresh = uniform(walk.state[0]) < 0.5
    for at in walk.dragged[:count]:
        step = walk.trial[walk.position[at]]
        walk.drags[at].reached = False
        step.start, step.setup_start, step.overdue = walk.drags[at].target, NEVER, False
        if at != moved and afresh:
            step.option = step.operator = ANY
        resort(walk, walk.position[at], len(walk.trial))


@inlined
def _drag(shop: Shop, walk: Walk, moved: int, sign: int, count: int) -> int:
    """Passes a move on to successors, or with a sign of -1 to predecessors, breadth first.

    Takes and returns how many operations it has reached.
    """
    ring, head, size = walk.dragged[len(shop.ops) :], 0, 1
    ring[0] = moved
    while size > 0:
        at = ring[head]
        op, walk.drags[at].queued = shop.ops[at], False
        head, size = (head + 1) % len(ring), size - 1
        first, end = (
            (op.first_after, op.end_after) if sign > 0 else (op.first_before, op.end_before)
        )
        for number in range(first, end):
            link = shop.links[number]
            if walk.position[link.op] < walk.state[0].floor:
                continue
            drag, before = walk.drags[link.op], shop.ops[at if sign > 0 else link.op]
            room_s = link.lag_s + int(
                (before.first_share if link.overlaps else 1) * before.shortest_s
            )
            target = min(walk.drags[at].target + sign * room_s, NEVER - 1)
            present = drag.target if drag.reached else walk.trial[walk.position[link.op]].start
            if sign * target > sign * present:
                if not drag.reached:
                    walk.dragged[count], count = link.op, count + 1
                if not drag.queued:
                    ring[(head + size) % len(ring)], size = link.op, size + 1
                drag.target, drag.reached, drag.queued = target, True, True
    return count


@inlined
def _touch(state: Row, at: int) -> None:
    state.low, state.high = min(state.low, at), max(state.high, at + 1)


@inlined
def resort(walk: Walk, at: int, end: int) -> None:
    """Slides one step to its place among those before `end`, which are sorted otherwise."""
    trial, state = walk.trial, walk.state[0]
    step = trial[at]
    start, hoped_end, setup_start = step.start, step.end, step.setup_start
    op, option, operator, overdue = step.op, step.option, step.operator, step.overdue
    _touch(state, at)
    while at > state.floor and (trial[at - 1].start, trial[at - 1].op) > (start, op):
        trial[at] = trial[at - 1]
        walk.position[trial[at].op] = at
        at -= 1
    while at + 1 < end and (trial[at + 1].start, trial[at + 1].op) < (start, op):
        trial[at] = trial[at + 1]
        walk.position[trial[at].op] = at
        at += 1
    step = trial[at]
    step.start, step.end, step.setup_start = start, hoped_end, setup_start
    step.op, step.option, step.operator, step.overdue = op, option, operator, overdue
    walk.position[op] = at
    _touch(state, at)
