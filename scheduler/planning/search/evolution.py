"""A genetic algorithm with forward-backward improvement, for work that shares capacities.

Where crews and tools are shared by amounts, a good plan is a tight packing, which single moves
seldom find. A child takes one stretch of time from its father and the order of all else from its
mother (Debels and Vanhoucke 2007). It is packed towards the end on a mirrored problem, and then
towards the start on the real one (Valls, Ballestin and Quintanilla 2005). The mirror has no
calendars, changeovers or pins: it only suggests an order, and the placer has the last word.
"""

import math
from typing import NamedTuple

import numpy as np

from scheduler.planning.placement.arrays import (
    ANY,
    MAKESPAN,
    NEVER,
    STEP,
    Row,
    Schedule,
    Shop,
    Table,
    copied,
    new_schedule,
    record,
)
from scheduler.planning.placement.compiled_problem import FAR_BACK, WORK_WEIGHT, CompiledProblem
from scheduler.planning.placement.costs import costs, rank, total
from scheduler.planning.placement.placer import clear, place_steps, rewind
from scheduler.planning.search.random_numbers import below, first_state, uniform
from scheduler.planning.search.threads import AnnealingRun
from taktsight_common.kernels import inlined, kernel, part

_CHUNK = 20_000
"""Steps to place between two looks at the clock."""
_APART = 0.7, 0.1
"""In usual durations, at first and at last: how unlike two members have to be."""
_MOST_MUTATIONS = 4
_MEMBER = record(f8="cost faults objective flow_s")
_STATE = record(u8="random", i8="born", f8="apart_s")
"""Plans whose ends differ by less than `apart_s` on average compete for one place."""


class _Population(NamedTuple):
    """One thread's plans. The last row is the child."""

    plans: Table
    """Each plan's steps, the latest end first."""
    ends: Table
    """Each plan's end of each operation."""
    members: Table
    best: Table
    """Steps in the order in which they were placed."""
    state: Table


class _Passes(NamedTuple):
    """The problem and its mirror, each with a schedule, and the steps that are to be placed."""

    shop: Shop
    forward: Schedule
    mirror: Shop
    backward: Schedule
    steps: Table


def is_packed(model: CompiledProblem) -> bool:
    """Whether work competes for amounts of a capacity, and all of it has to be placed."""
    pools = model.shop.pools[: len(model.shop.resources)]
    return not model.drops_late and bool((pools["capacity"][pools["scarce"]] > 1).any())


class Evolution(AnnealingRun):
    """Each thread breeds a population of its own. Effort is in placed steps."""

    look_back = FAR_BACK

    def __init__(
        self,
        model: CompiledProblem,
        steps: Table,
        *,
        seed: int,
        workers: int,
        effort: float,
        deadline: float = math.inf,
        expected: float,
    ) -> None:
        """The population is sized for the `expected` effort."""
        super().__init__(workers, effort, deadline)
        size = int(np.clip(0.5 * math.sqrt(expected / (2 * len(steps))), 6, 500))
        self._unit_s = float(model.shop.terms["unit_s"][0])
        self._passes = [_passes(model, steps) for _ in range(workers)]
        self._populations = [_population(model.shop, steps, size, seed, w) for w in range(workers)]

    def best(self) -> Table:
        ranks = ["faults", "objective", "flow_s"]
        return min(self._populations, key=lambda one: one.members[ranks][-1].item()).best

    def _work(self, worker: int, progress: float) -> int:
        population = self._populations[worker]
        population.state["apart_s"] = self._unit_s * np.interp(progress, (0, 1), _APART)
        return _breed(self._passes[worker], population, int(min(_CHUNK, self._effort)))


def _population(shop: Shop, steps: Table, size: int, seed: int, stream: int) -> _Population:
    members, state = np.zeros(size + 1, _MEMBER), np.zeros(1, _STATE)
    members["cost"] = members["faults"] = math.inf
    state["random"] = first_state(seed, stream)
    plans = np.zeros((size + 1, len(steps)), STEP)
    return _Population(
        plans, np.zeros((size + 1, len(shop.ops)), np.int64), members, copied(steps), state
    )


def _passes(model: CompiledProblem, steps: Table) -> _Passes:
    forward = model.schedule(look_back=FAR_BACK, work_weight=WORK_WEIGHT)
    mirror = _mirrored(model.shop)
    backward = new_schedule(mirror, look_back=FAR_BACK)
    clear(mirror, backward)
    return _Passes(model.shop, forward, mirror, backward, copied(steps))


def _mirrored(shop: Shop) -> Shop:
    """Time runs backwards from 0, and everything is always open."""
    ops, links, resources = copied(shop.ops), copied(shop.links), copied(shop.resources)
    calendars, terms = copied(shop.calendars), copied(shop.terms)
    for side, other in (("before", "after"), ("after", "before")):
        ops[f"first_{side}"], ops[f"end_{side}"] = (
            shop.ops[f"first_{other}"],
            shop.ops[f"end_{other}"],
        )
    ops["release"], ops["end"], ops["pin"], ops["first_share"] = 0, 0, NEVER, 1.0
    ops["overlapped"] = ops["frozen"] = links["overlaps"] = False
    resources["sequenced"] &= ~resources["batch"]
    resources["free"] = resources["idle_since"] = resources["families"] = resources["batch"] = 0
    calendars["buckets"] = terms["now"] = terms["waits"] = 0
    return shop._replace(
        ops=ops,
        links=links,
        resources=resources,
        occupied=shop.occupied[:0],
        calendars=calendars,
        terms=terms,
    )


@kernel
def _breed(passes: _Passes, population: _Population, effort: int) -> int:
    """Runs until it has placed about `effort` steps, and returns how many it did place."""
    state, size, spent = population.state[0], len(population.members) - 1, 0
    while spent < effort:
        father = size
        if state.born == 0:
            _place(passes.shop, passes.forward, passes.steps)
            _note(passes, population)
        if state.born < size:
            _shuffle(passes, population)
        else:
            father = _parent(population)
            _cross(passes.steps, population, father, _parent(population))
            _mutate(passes.shop, passes.steps, state)
        _justify(passes, population.ends[father])
        _admit(population, _note(passes, population))
        state.born += 1
        spent += 2 * len(passes.steps) + size * len(passes.steps) // 200
    return spent


@part
def _place(shop: Shop, schedule: Schedule, steps: Table) -> None:
    rewind(shop, schedule, 0)
    place_steps(shop, schedule, steps, 0, len(steps))


@inlined
def _parent(population: _Population) -> int:
    """The better of two at random."""
    state, members = population.state[0], population.members
    first, second = below(state, len(members) - 1), below(state, len(members) - 1)
    return first if members[first].cost <= members[second].cost else second


@inlined
def _cross(steps: Table, population: _Population, father: int, mother: int) -> None:
    """The father's order within a stretch of it, and the mother's before and after that."""
    state, own, ends = population.state[0], population.plans[father], population.ends[father]
    length = int(len(steps) * (0.15 + 0.45 * uniform(state)))
    first = below(state, len(steps) - length)
    latest, earliest, at = own[first].end, own[first + length].end, 0
    for step in population.plans[mother]:
        if ends[step.op] > latest:
            steps[at], at = step, at + 1
    for step in own:
        if earliest <= step.end <= latest:
            steps[at], at = step, at + 1
    for step in population.plans[mother]:
        if ends[step.op] < earliest:
            steps[at], at = step, at + 1


@inlined
def _mutate(shop: Shop, steps: Table, state: Row) -> None:
    """Slides a few steps as far as their routings allow at most, some with other resources."""
    for _ in range(below(state, _MOST_MUTATIONS + 1)):
        at, way = below(state, len(steps)), 1 if uniform(state) < 0.5 else -1
        op = shop.ops[steps[at].op]
        if op.end_option - op.first_option > 1 and uniform(state) < 0.7:
            steps[at].option = op.first_option + below(state, op.end_option - op.first_option)
        steps[at].operator = ANY
        for _ in range(1 + below(state, 24)):
            if not 0 <= at + way < len(steps) or _are_linked(shop, op, steps[at + way].op):
                break
            _swap(steps[at], steps[at + way])
            at += way


@inlined
def _are_linked(shop: Shop, op: Row, other: int) -> bool:
    linked = False
    for link in range(op.first_before, op.end_before):
        linked |= shop.links[link].op == other
    for link in range(op.first_after, op.end_after):
        linked |= shop.links[link].op == other
    return linked


@inlined
def _shuffle(passes: _Passes, population: _Population) -> None:
    """The best plan's order, from the end, the more disturbed the later the member is born."""
    shop, steps, state = passes.shop, passes.steps, population.state[0]
    keys, spread_s = population.ends[0 if state.born == 0 else state.born], 0.0
    if state.born > 0:
        spread_s = 12 * shop.terms[0].unit_s
    for at in range(len(keys)):
        keys[at] = -NEVER
    for at in range(len(steps)):
        steps[at] = population.best[at]
        steps[at].start = steps[at].setup_start = NEVER
        steps[at].overdue = False
        op = shop.ops[steps[at].op]
        key = min(steps[at].end, NEVER // 2) + int(spread_s * (uniform(state) - 0.5))
        for link in range(op.first_before, op.end_before):
            key = max(key, keys[shop.links[link].op] + 1)
        steps[at].end = keys[steps[at].op] = key
    _sort(steps, 1)


@inlined
def _justify(passes: _Passes, ends: Table) -> None:
    """Packs the steps towards the end, and then towards the start in the order that gives.

    The end is that of the whole plan or, under due dates, of each job as it is due or ends.
    """
    shop, mirror, steps = passes.shop, passes.mirror, passes.steps
    if shop.terms[0].objective != MAKESPAN:
        last = 0
        for step in steps:
            last = max(last, ends[step.op] if ends[step.op] < NEVER else 0)
        for step in steps:
            due = shop.jobs[shop.ops[step.op].job].due
            mirror.ops[step.op].release = last - min(max(due, ends[step.op]), last)
    for step in steps:
        step.start = step.end = NEVER
    _place(mirror, passes.backward, steps)
    for at in range(len(steps)):
        steps[at].end = passes.backward.slots[steps[at].op].end
    for at in range(len(steps) // 2):
        _swap(steps[at], steps[len(steps) - 1 - at])
    _sort(steps, -1)
    for step in steps:
        step.end = NEVER
    _place(shop, passes.forward, steps)


@part
def _note(passes: _Passes, population: _Population) -> float:
    """Makes the forward schedule the child, and the best plan if it is. Returns its cost."""
    shop, steps, child, record = (
        passes.shop,
        passes.steps,
        population.plans[-1],
        population.members[-1],
    )
    for at in range(len(steps)):
        step, slot = steps[at], passes.forward.slots[steps[at].op]
        step.end, step.option, step.operator = slot.end, slot.option, slot.operator
        child[len(steps) - 1 - at], population.ends[-1, step.op] = step, slot.end
    _sort(child, 1)
    cost = costs(shop, passes.forward)
    ranking = rank(shop.terms[0], cost)
    if ranking < (record.faults, record.objective, record.flow_s):
        record.faults, record.objective, record.flow_s = ranking
        for at in range(len(steps)):
            population.best[at] = steps[at]
    return total(shop, cost)


@inlined
def _admit(population: _Population, cost: float) -> None:
    """The child takes the place of a member that is like it, or else of the worst, if no worse."""
    members, ends, state = population.members, population.ends, population.state[0]
    size, place = len(members) - 1, 0
    for other in range(size):
        place = other if members[other].cost > members[place].cost else place
    if cost > members[place].cost:
        return
    nearest_s = state.apart_s * population.plans.shape[1]
    for other in range(size if state.born >= size else 0):
        distance_s = 0.0
        for op in range(ends.shape[1]):
            distance_s += abs(ends[other, op] - ends[size, op])
            if distance_s > nearest_s:
                break
        if distance_s <= nearest_s:
            place, nearest_s = other, distance_s
    if cost <= members[place].cost:
        members[place].cost = cost
        for at in range(population.plans.shape[1]):
            population.plans[place, at] = population.plans[size, at]
        for op in range(ends.shape[1]):
            ends[place, op] = ends[size, op]


@part
def _sort(steps: Table, ties: int) -> None:
    """Insertion sort, the latest end first. Of equals, the higher row is first if `ties` is 1."""
    for at in range(1, len(steps)):
        while at > 0 and (steps[at - 1].end, ties * steps[at - 1].op) < (
            steps[at].end,
            ties * steps[at].op,
        ):
            _swap(steps[at - 1], steps[at])
            at -= 1


@inlined
def _swap(first: Row, second: Row) -> None:
    first.end, second.end = second.end, first.end
    first.op, second.op = second.op, first.op
    first.option, second.option = second.option, first.option
    first.operator, second.operator = second.operator, first.operator
