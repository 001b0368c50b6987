"""Gives ready work to resources that stand idle for work that has not arrived.

A plan takes each arrival to be certain, so it sees no harm in such a wait. On the floor the awaited
work is often later, and the lost time holds up the whole queue.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from scheduler.planning.live.absorbing import pushed_along
from scheduler.planning.placement.arrays import ANY, FINISHED, NEVER, Table
from scheduler.planning.placement.compiled_problem import CompiledProblem
from scheduler.planning.search.construction import Candidate

_EFFORT = 2_000
"""In placed steps. In a plan too large for a trial for each resource, they share trials."""


class _Wait(NamedTuple):
    """On a resource with room: the row that it waits for, and the first ready row behind that."""

    awaited: int
    ready: int
    allowance: float
    """How much more than waiting it may cost to go ahead."""


def without_idling(
    model: CompiledProblem, plan: Candidate, price: Callable[[Candidate], float]
) -> Candidate:
    """Ready work goes ahead, unless waiting is better even if the wait turns out long."""
    waits = _waits(model, plan.steps)
    trials = min(len(waits), max(_EFFORT // max(len(plan.steps), 1), 1))
    for group in (waits[first::trials] for first in range(trials)):
        model.hold(steps := _gone_ahead(model, plan.steps, group))
        other = pushed_along(model, steps)
        before, after = (_by_row(model, one.steps, one.steps["start"]) for one in (plan, other))
        allowed = sum(wait.allowance for wait in group if after[wait.ready] < before[wait.awaited])
        is_cheaper = (other.cost.faults, price(other) - allowed) < (plan.cost.faults, price(plan))
        plan = other if allowed and is_cheaper else plan
    return plan


def _waits(model: CompiledProblem, steps: Table) -> list[_Wait]:
    """Frozen or pinned work, and a batch, are waited for."""
    model.hold(None)
    shop, timed = model.shop, np.compress(steps["end"] < NEVER, steps)
    rows, resources = timed["op"], shop.options["resource"][timed["option"]]
    count, places = len(shop.resources), np.arange(len(timed))
    is_ready = shop.ops["earliest"][rows] <= model.now
    is_free = ~shop.ops["frozen"][rows] & (shop.ops["needed_by"][rows] == NEVER)

    def first(chosen: Table) -> Table:
        found = np.full(count, len(timed))
        np.minimum.at(found, resources[chosen], places[chosen])
        return found

    awaited = first(~is_ready)
    behind = first(is_ready & is_free & (places > awaited[resources]))
    running = [work.resource for work in model.running.values() if work.resource != ANY]
    taken = np.bincount([*running, *resources[places < awaited[resources]]], minlength=count)
    has_room = (taken < shop.resources["capacity"]) & ~shop.resources["batch"]
    queued = np.bincount(resources, minlength=count)
    return [
        _Wait(rows[at], rows[behind[resource]], _allowance(model, timed[at], queued[resource]))
        for resource in np.flatnonzero(has_room & (behind < len(timed))).tolist()
        if is_free[at := awaited[resource]]
    ]


def _allowance(model: CompiledProblem, awaited: Table, queued: int) -> float:
    """The price of passing the awaited work, which nobody can have begun on, and what the queue
    loses if the wait is longer by one standard deviation of the work before it.
    """
    shop, terms = model.shop, model.shop.terms[0]
    op = shop.ops[awaited["op"]]
    before = shop.links["op"][op["first_before"] : op["end_before"]]
    unfinished = before[shop.ops["state"][before] != FINISHED].tolist()
    spread = max((model.work.operations[row].spread for row in unfinished), default=0.0)
    longer_s = max(awaited["start"] - model.now, terms["unit_s"]) * np.expm1(spread)
    loss = queued * longer_s * terms["unit_cost"] / terms["unit_s"]
    return float(shop.published["move_cost"][awaited["op"]] + loss)


def _gone_ahead(model: CompiledProblem, steps: Table, waits: list[_Wait]) -> Table:
    places = _by_row(model, steps, np.arange(len(steps)))
    ready, awaited = places[[wait.ready for wait in waits]], places[[w.awaited for w in waits]]
    steps, keys = steps.copy(), np.arange(len(steps), dtype=np.float64)
    steps["start"][ready], steps["setup_start"][ready] = model.now, NEVER
    steps["operator"][ready], keys[ready] = ANY, awaited - 0.5
    return np.take(steps, np.argsort(keys))


def _by_row(model: CompiledProblem, steps: Table, values: Table) -> Table:
    found = np.full(len(model.shop.ops), NEVER)
    found[steps["op"]] = values
    return found
