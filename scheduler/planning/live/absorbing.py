"""Ways to take up a delay while changing little of a plan.

Pushing a whole queue along is the plainest way, but a few minutes can tip one operation over the
end of a shift, and the night that it loses then spreads through the plant.
"""

from collections.abc import Iterator

import numpy as np

from scheduler.planning.placement.arrays import ANY, NEVER, Table
from scheduler.planning.placement.compiled_problem import FAR_BACK, WORK_WEIGHT, CompiledProblem
from scheduler.planning.search.construction import Candidate, candidate_for

_LOOK_BACK = 32
_SLIPS = (0.25, 1.5)
"""In usual durations: how far work may be pushed before it has to give up its place."""


def absorptions(model: CompiledProblem, steps: Table, tolerance_s: int) -> Iterator[Candidate]:
    """Yields ways to take up a delay, given the steps with their published times."""
    yield (pushed := pushed_along(model, steps))
    meant = np.full(len(model.shop.ops), NEVER)
    meant[steps["op"]] = steps["end"]
    if not (pushed.steps["end"] > meant[pushed.steps["op"]] + tolerance_s).any():
        return
    yield _unpaused(model, steps)
    for slip in () if model.drops_late else _SLIPS:
        yield _displaced(model, steps, meant + int(slip * model.shop.terms["unit_s"][0]))


def pushed_along(model: CompiledProblem, steps: Table) -> Candidate:
    """The steps in their order. Those that have no times go wherever they delay none of them."""
    kept = int(np.count_nonzero(steps["end"] < NEVER))
    return candidate_for(model, steps, kept=kept, look_back=FAR_BACK, work_weight=WORK_WEIGHT)


def _unpaused(model: CompiledProblem, steps: Table) -> Candidate:
    """A repair in which attended work that had no pause gets none: it waits, and others pass."""
    ops, rows = model.shop.ops, steps["op"]
    splittable = ops["splittable"].copy()
    whole = steps["end"] - steps["start"] == model.shop.options["duration_s"][steps["option"]]
    ops["splittable"][rows[whole & ops["skilled"][rows] & ~ops["frozen"][rows]]] = False
    try:
        return candidate_for(model, steps, look_back=_LOOK_BACK, work_weight=WORK_WEIGHT)
    finally:
        ops["splittable"] = splittable


def _displaced(model: CompiledProblem, steps: Table, latest_ends: Table) -> Candidate:
    """What would end later leaves its queue with the rest of its job, and goes into gaps."""
    ops = model.shop.ops
    deadlines = ops["deadline"].copy()
    ops["deadline"] = np.where(ops["frozen"] | (ops["needed_by"] < NEVER), NEVER, latest_ends)
    steps = model.steps_of(model.place(steps, drop_late=True, look_back=_LOOK_BACK))
    ops["deadline"] = deadlines
    left_out = steps["end"] == NEVER
    steps["option"][left_out] = steps["operator"][left_out] = ANY
    steps = np.take(steps, np.argsort(left_out, kind="stable"))
    return candidate_for(model, steps, kept=int(np.count_nonzero(~left_out)), look_back=FAR_BACK)
