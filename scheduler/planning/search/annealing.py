"""Simulated annealing over lists of steps, on the placer, for every objective and constraint.

A trial is placed again only from where it differs, and is given up as soon as even a hopeful
outlook for its jobs costs too much. So most trials cost a few dozen steps, however long the plan.
"""

import math

import numpy as np

from scheduler.planning.placement.arrays import (
    ANY,
    MAKESPAN,
    NEVER,
    WAITING,
    Row,
    Schedule,
    Shop,
    Table,
    copied,
)
from scheduler.planning.placement.costs import costs, job_cost, rank, total
from scheduler.planning.placement.placer import place_steps, rewind
from scheduler.planning.placement.waiting import is_overdue
from scheduler.planning.search.moves import DRAG, OUTLOOK, STATE, Walk, propose, resort
from scheduler.planning.search.random_numbers import exponential, first_state
from taktsight_common.kernels import inlined, kernel

_STRIDE = 6
"""Steps that are placed between two looks at the outlook."""
_LENIENCE = 6.0
"""How many usual delays too costly an outlook may be. Jobs that are yet to come can make it up."""


def new_walk(shop: Shop, steps: Table, seed: int, stream: int) -> Walk:
    """`steps` are sorted by turn, with frozen ones first."""
    position = np.full(len(shop.ops), ANY, np.int32)
    position[steps["op"]] = np.arange(len(steps))
    state = np.zeros(1, STATE)
    state["random"] = first_state(seed, stream)
    state["floor"] = state["focus"] = shop.ops["frozen"][steps["op"]].sum()
    state["cost"] = state["least_objective"] = state["best_faults"] = math.inf
    drags, dragged = np.zeros(len(shop.ops), DRAG), np.zeros(2 * len(shop.ops), np.int32)
    outlooks = np.zeros(len(shop.jobs), OUTLOOK)
    return Walk(
        copied(steps), copied(steps), copied(steps), position, drags, dragged, outlooks, state
    )


@kernel
def anneal(shop: Shop, schedule: Schedule, walk: Walk, temperature: float, effort: int) -> int:
    """Runs until it has placed about `effort` steps, and returns how many it did place."""
    state, spent = walk.state[0], 0
    while spent < effort:
        if state.cost == math.inf:
            state.low, state.high, state.mend = 0, len(walk.trial), False
        else:
            propose(shop, walk)
        allowed = exponential(state, temperature)
        state.trials += 1
        first = rewind(shop, schedule, min(state.clean, state.low))
        spent -= schedule.rules[0].effort
        complete = _place_trial(shop, schedule, walk, first, allowed)
        spent += schedule.rules[0].effort + _STRIDE
        state.clean = state.low
        if complete:
            cost = costs(shop, schedule)
            spent += len(walk.trial) // 8
            if total(shop, cost) <= state.cost + allowed:
                _accept(shop, schedule, walk, cost)
                continue
        for at in range(state.low, state.high):
            walk.trial[at] = walk.steps[at]
            walk.position[walk.steps[at].op] = at
    return spent


@inlined
def _place_trial(shop: Shop, schedule: Schedule, walk: Walk, at: int, allowed: float) -> bool:
    state, count = walk.state[0], len(walk.trial)
    foreseen = 0.0
    # Moves that change no time are mostly a waste, but a few keep the assignments stirring.
    matters = state.cost == math.inf or state.faulty or state.trials % 8 == 0
    while at < count:
        changed = at >= state.low
        end = min(at + _STRIDE, count) if changed else state.low
        schedule.rules[0].mend = changed and state.mend
        place_steps(shop, schedule, walk.trial, at, end)
        if changed and state.cost < math.inf and not state.faulty:
            for position in range(at, end):
                step = walk.trial[position]
                matters |= schedule.slots[step.op].end != step.end
                foreseen = _foresee(shop, schedule, walk, step, foreseen)
            if end >= state.high and not matters:
                return False
            hopeless = foreseen > allowed + _LENIENCE * shop.terms[0].unit_cost
            if hopeless and end >= state.high + len(shop.resources):
                return False
        at = end
    return True


@inlined
def _foresee(shop: Shop, schedule: Schedule, walk: Walk, step: Row, foreseen: float) -> float:
    """Hopes that a job keeps all the time that it has won, and makes up what it has lost."""
    state, op, end = walk.state[0], shop.ops[step.op], schedule.slots[step.op].end
    outlook = walk.outlooks[op.owner]
    if shop.terms[0].objective == MAKESPAN:
        longer_s = end + op.tail_s - shop.terms[0].now - state.objective
        return float(max(foreseen, longer_s - 0.5 * shop.terms[0].unit_s))
    if outlook.trial != state.trials:
        outlook.trial, outlook.trial_finish = state.trials, outlook.finish
    finish = end + op.tail_s
    if step.end < NEVER:
        finish = max(finish, outlook.finish + min(end - step.end, 0))
    if finish != outlook.trial_finish:
        job = shop.jobs[op.owner]
        foreseen += job_cost(shop.terms[0], job, finish) - job_cost(
            shop.terms[0], job, outlook.trial_finish
        )
        outlook.trial_finish = finish
    return foreseen


@inlined
def _accept(
    shop: Shop, schedule: Schedule, walk: Walk, cost: tuple[float, float, float, float]
) -> None:
    """Writes the placer's choices into the trial, and sorts it by the starts that came of them."""
    state, trial = walk.state[0], walk.trial
    state.cost, state.objective, state.faulty = total(shop, cost), cost[1], cost[0] > 0
    state.least_objective = min(state.least_objective, cost[1])
    state.low = 0 if shop.terms[0].waits else state.low
    for at in range(state.low, len(trial)):
        step, slot = trial[at], schedule.slots[trial[at].op]
        step.end, step.option, step.operator = slot.end, slot.option, slot.operator
        step.setup_start = slot.setup_start if slot.end < NEVER else NEVER
        step.overdue = is_overdue(shop, schedule, step.op)
    ranking = rank(shop.terms[0], cost)
    if ranking < (state.best_faults, state.best_objective, state.best_flow_s):
        state.best_faults, state.best_objective, state.best_flow_s = ranking
        for at in range(len(trial)):
            walk.best[at] = trial[at]
    first = max(state.low, state.floor)
    state.low = len(trial)
    for at in range(first, len(trial)):
        step = trial[at]
        step.start = _sorting_start(shop, schedule, walk, step)
        if at > state.floor and (trial[at - 1].start, trial[at - 1].op) > (step.start, step.op):
            resort(walk, at, at + 1)
    state.clean = state.low
    for at in range(min(first, state.low), len(trial)):
        walk.steps[at] = trial[at]
    for at in range(state.clean if shop.terms[0].waits else 0):
        schedule.history[at] = trial[at]  # Batches are told by their steps' starts.
    for job in range(len(shop.jobs)):
        finish = shop.jobs[job].release
        for op in range(shop.jobs[job].first_op, shop.jobs[job].end_op):
            if shop.ops[op].state == WAITING:
                finish = max(finish, schedule.slots[op].end)
        walk.outlooks[job].finish = finish


@inlined
def _sorting_start(shop: Shop, schedule: Schedule, walk: Walk, step: Row) -> int:
    """Unplaced work comes where it can displace nothing, and nothing passes its predecessors."""
    op = shop.ops[step.op]
    start: int = min(op.deadline, NEVER // 2)
    if step.end < NEVER:
        in_batch = shop.resources[shop.options[step.option].resource].batch
        start = schedule.slots[step.op].start if in_batch else step.setup_start
    for link in range(op.first_before, op.end_before):
        before = walk.position[shop.links[link].op]
        if before >= walk.state[0].floor:
            start = max(start, walk.trial[before].start)
    return start
