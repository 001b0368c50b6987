"""The general search's moves. Each edits a trial list of steps, which stays sorted by start.

A step that moves drags along as much of its job as it must, so the list always respects routings.
Whatever a move leaves as ANY, the placer chooses afresh: that is the ruin and the recreation.
"""

from typing import NamedTuple

from scheduler.planning.placement.arrays import ANY, NEVER, Row, Shop, Table, record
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
OUTLOOK = record(i8="finish trial_finish trial")


class Walk(NamedTuple):
    """One thread's search."""

    steps: Table
    trial: Table
    best: Table
    position: Table
    """Of each operation in `trial`; ANY for one that is not there."""
    targets: Table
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
    op, other, other_start = step.op, ANY, 0
    draw = uniform(state)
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
    while op != ANY:
        _move_with_job(shop, walk, op, start)
        op, start, other = other, other_start, ANY


@inlined
def _shift(shop: Shop, state: Row, step: Row) -> int:
    """A little earlier or later, maybe on another resource."""
    draw = uniform(state)
    step.operator = ANY
    if draw < 0.4:
        step.option = _near_option(shop, state, shop.ops[step.op])
    elif draw < 0.7:
        step.option = ANY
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
def _option_like(shop: Shop, op: Row, other: int) -> int:
    """The operation's option on the same resource as another option."""
    if other != ANY:
        for option in range(op.first_option, op.end_option):
            if shop.options[option].resource == shop.options[other].resource:
                return option
    return ANY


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
            option = _option_like(shop, op, other)
            if option != ANY:
                found, found_option = at, option
                if not wants_family or shop.options[option].family == shop.options[other].family:
                    break
    return found, found_option


@inlined
def _join(shop: Shop, walk: Walk, step: Row) -> int:
    """Right before or after a partner, on its resource."""
    at, option = _partner(shop, walk, step)
    step.option, step.operator = option, ANY
    if at == ANY:
        return int(step.start)
    return int(walk.trial[at].start + (1 if uniform(walk.state[0]) < 0.5 else -1))


@inlined
def _swap(shop: Shop, walk: Walk, step: Row) -> tuple[int, int, int]:
    at, option = _partner(shop, walk, step)
    if at == ANY:
        step.option = step.operator = ANY
        return step.start, ANY, 0
    other = walk.trial[at]
    other.option = _option_like(shop, shop.ops[other.op], step.option)
    step.option, step.operator, other.operator = option, ANY, ANY
    _touch(walk.state[0], at)
    return other.start, other.op, step.start


@inlined
def _hasten(shop: Shop, walk: Walk, step: Row) -> tuple[int, int]:
    """The step or its job's last, towards the earliest start. Dropped work goes on time."""
    state = walk.state[0]
    if uniform(state) < 0.3:
        at = walk.position[shop.jobs[shop.ops[step.op].job].end_op - 1]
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
    job, targets, floor = shop.jobs[shop.ops[moved].job], walk.targets, walk.state[0].floor
    for at in range(job.first_op, job.end_op):
        targets[at] = walk.trial[walk.position[at]].start if walk.position[at] >= floor else NEVER
    targets[moved] = min(start, NEVER - 1)
    for at in range(moved, job.first_op, -1):
        op = shop.ops[at]
        for link in range(op.first_before, op.end_before):
            before = shop.links[link].op
            if before >= job.first_op and targets[at] < NEVER and targets[before] < NEVER:
                room_s = shop.links[link].lag_s + shop.ops[before].shortest_s
                targets[before] = min(targets[before], targets[at] - room_s)
    for at in range(moved, job.end_op):
        op = shop.ops[at]
        for link in range(op.first_after, op.end_after):
            after = shop.links[link].op
            if after < job.end_op and targets[at] < NEVER and targets[after] < NEVER:
                soonest = min(targets[at] + op.shortest_s + shop.links[link].lag_s, NEVER - 1)
                targets[after] = max(targets[after], soonest)
    afresh = uniform(walk.state[0]) < 0.5
    for at in range(job.first_op, job.end_op):
        if targets[at] < NEVER and walk.trial[walk.position[at]].start != targets[at]:
            step = walk.trial[walk.position[at]]
            step.start = targets[at]
            if at != moved and afresh:
                step.option = step.operator = ANY
            resort(walk, walk.position[at], len(walk.trial))


@inlined
def _touch(state: Row, at: int) -> None:
    state.low, state.high = min(state.low, at), max(state.high, at + 1)


@inlined
def resort(walk: Walk, at: int, end: int) -> None:
    """Slides one step to its place among those before `end`, which are sorted otherwise."""
    trial, state = walk.trial, walk.state[0]
    step = trial[at]
    start, hoped_end, op, option, operator = (
        step.start,
        step.end,
        step.op,
        step.option,
        step.operator,
    )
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
    step.start, step.end, step.op, step.option, step.operator = (
        start,
        hoped_end,
        op,
        option,
        operator,
    )
    walk.position[op] = at
    _touch(state, at)
