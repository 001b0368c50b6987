"""Hands a pure flexible job shop to the tabu search, which is far stronger on the makespan."""

import numpy as np

from scheduler.planning.model.problem import Objective
from scheduler.planning.placement.arrays import Table, new_steps
from scheduler.planning.placement.compiled_problem import CompiledProblem
from scheduler.planning.search import makespan
from scheduler.planning.search.support import Specialised, supports


def as_job_shop(model: CompiledProblem) -> makespan.JobShop | None:
    """None unless the problem is supported, and each job is a chain of steps that take time."""
    shop = model.shop
    ops = shop.ops
    if model.objective is not Objective.MAKESPAN or not supports(
        Specialised.JOB_SHOP, model.problem()
    ):
        return None
    follows = np.append(False, np.diff(ops["job"]) == 0)
    is_chained = (ops["end_before"] - ops["first_before"] == follows).all() and (
        shop.links["op"][ops["first_before"][follows]] == np.flatnonzero(follows) - 1
    ).all()
    if not (is_chained and (ops["shortest_s"] > 0).all()):
        return None
    return makespan.JobShop(
        np.append(shop.jobs["first_op"], len(ops)),
        np.append(ops["first_option"], len(shop.options)),
        shop.options["resource"],
        shop.options["duration_s"],
        np.maximum(ops["release"] - model.now, 0),
    )


def steps_of(solution: makespan.Solution) -> Table:
    steps = new_steps(np.argsort(solution.start, kind="stable"))
    steps["option"] = solution.option[steps["op"]]
    return steps
