"""Plans built in one pass: the dispatch rules, and rounding of the clustering.

Each begins with the anchored steps, which are the frozen work and whatever a pin waits for.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from scheduler.planning.model.plan import Planner
from scheduler.planning.model.problem import Objective
from scheduler.planning.placement import placer
from scheduler.planning.placement.arrays import NEVER, Schedule, Table, new_steps
from scheduler.planning.placement.compiled_problem import (
    FAR_BACK,
    WORK_WEIGHT,
    CompiledProblem,
    Cost,
)
from scheduler.planning.placement.dispatch import (
    EARLIEST_DEADLINE,
    MAXIMUM_BENEFIT,
    DispatchRule,
    dispatch,
)
from scheduler.planning.search.threads import LOOK_BACK, OrderAnnealing

BASELINES = {
    Planner.EDF: DispatchRule(EARLIEST_DEADLINE),
    Planner.MBF: DispatchRule(MAXIMUM_BENEFIT),
}
_GUIDANCE = 0.2
"""A unit of distance to a cluster counts as much as leaving this share of a usual duration idle."""
_LOWER_TIERS = (0.05, 0.2, 0.35, 0.5)
"""Shares of the work that rounding tries putting last. The fuller the plant, the more is best."""


class Candidate(NamedTuple):
    """A plan that may be chosen: its steps, sorted by start, and what they cost."""

    steps: Table
    cost: Cost
    rank: tuple[float, float, float]


def best_of(*candidates: Candidate) -> Candidate:
    """The first, of equals."""
    return min(candidates, key=lambda one: one.rank)


def candidate_of(model: CompiledProblem, schedule: Schedule) -> Candidate:
    cost = model.cost(schedule)
    return Candidate(model.steps_of(schedule), cost, model.rank(cost))


def candidate_for(model: CompiledProblem, steps: Table, **rules: float) -> Candidate:
    return candidate_of(model, model.place(steps, drop_late=model.drops_late, **rules))


def anchor(model: CompiledProblem) -> Table:
    """The anchored steps, in an order that keeps as many pins as can be. The rest are given up."""
    ops, published = model.shop.ops, model.shop.published
    anchored = ops["frozen"] | (ops["needed_by"] < NEVER)
    if not anchored.any():
        return new_steps(np.zeros(0, np.int32))
    order = model.in_order(np.where(ops["frozen"], published["start"], ops["needed_by"]))
    steps = new_steps(order[anchored[order]])
    for field in ("option", "operator"):
        steps[field] = np.where(ops["frozen"], published[field], -1)[steps["op"]]
    schedule = model.place(steps, look_back=LOOK_BACK)
    if len(model.missed_pins(schedule)):
        steps = model.steps_of(schedule)
        search = OrderAnnealing(
            model, steps[anchored[steps["op"]]], seed=0, workers=1, effort=50_000
        )
        search.run()
        steps = search.best()
        model.place_for_good(steps, look_back=LOOK_BACK)
    return steps


def dispatched(
    model: CompiledProblem, anchored: Table, rule: DispatchRule, work_weight: float = 0.0
) -> Candidate:
    while True:
        schedule = model.schedule(look_back=LOOK_BACK, drop_late=model.drops_late)
        placer.place(model.shop, schedule, anchored)
        schedule.rules["work_weight"] = work_weight
        dispatch(model.shop, schedule, rule, model.work.benefits)
        if not model.lengthen_calendars(schedule):
            return candidate_of(model, schedule)


def rounded(model: CompiledProblem, anchored: Table) -> Candidate:
    """Placement-aware rounding: the most valuable work first, each operation into the nearest
    cluster where it still fits, and where it ends soonest if it fits in none.
    """
    ops = model.shop.ops
    hopes = ops["deadline"]
    if not model.drops_late:
        # An operation may use up half of its share of the job's slack.
        soonest = ops["earliest"] + ops["shortest_s"]
        slack_s = np.where(hopes < NEVER, np.maximum(hopes - soonest, 0), 0)
        share = 0.5 * ops["shortest_s"] / np.maximum(ops["shortest_s"] + ops["tail_s"], 1)
        hopes = soonest + (share * slack_s).astype(np.int64)
    guidance_s = _GUIDANCE * model.shop.terms["unit_s"][0]
    candidates = []
    for keys in _rounding_orders(model):
        steps = new_steps(model.in_order(keys))
        steps = steps[~np.isin(steps["op"], anchored["op"])]
        steps["end"] = hopes[steps["op"]]
        steps = np.concatenate([anchored, steps], dtype=steps.dtype)
        candidates.append(
            candidate_for(
                model, steps, look_back=FAR_BACK, guidance_s=guidance_s, work_weight=WORK_WEIGHT
            )
        )
    return best_of(*candidates)


def _rounding_orders(model: CompiledProblem) -> Iterator[Table]:
    """By latest start. For gain, in two tiers by gain per minute, each by due date."""
    ops, jobs = model.shop.ops, model.shop.jobs
    due = np.minimum(jobs["aim"], NEVER // 4)[ops["owner"]]
    if not model.drops_late:
        yield (
            (0 if model.objective is Objective.MAKESPAN else due)
            - ops["tail_s"]
            - ops["shortest_s"]
        )
        return
    waiting = model.waiting()
    work_s = np.bincount(ops["job"][waiting], ops["shortest_s"][waiting], len(jobs))
    rates = (jobs["stake"] / np.maximum(work_s, 1))[ops["job"]]
    for least in np.quantile(rates[waiting], _LOWER_TIERS) if len(waiting) else [0]:
        yield due - ops["tail_s"] + np.where(rates < least, NEVER // 2, 0)


def vary(rule: DispatchRule, random: np.random.Generator, spread: float) -> DispatchRule:
    """A rule near this one, for a search among rules."""
    numbers = np.array(rule[1:]) * random.lognormal(0.0, spread, len(rule) - 1)
    return DispatchRule(rule.kind, *numbers.tolist())
