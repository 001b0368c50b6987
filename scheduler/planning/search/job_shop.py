"""Hands a pure flexible job shop to the tabu search, which is far stronger on the makespan."""

import numpy as np

from scheduler.planning.model.problem import Objective
from scheduler.planning.placement.arrays import NEVER, WAITING, Table, new_steps
from scheduler.planning.placement.compiled_problem import Model
from scheduler.planning.search import makespan


def as_job_shop(model: Model) -> makespan.Shop | None:
    """None unless jobs are chains of waiting work, on plain resources that are always open."""
    shop = model.shop
    ops, resources = shop.ops, shop.resources[np.unique(shop.options["resource"])]
    if model.objective is not Objective.MAKESPAN or not len(ops):
        return None
    follows = np.append(False, np.diff(ops["job"]) == 0)
    plain = (ops["state"] == WAITING) & (ops["pin"] == NEVER) & (ops["shortest_s"] > 0)
    plain &= (
        ~ops["skilled"] & (ops["lag_s"] == 0) & (ops["end_before"] - ops["first_before"] == follows)
    )
    if (
        not plain.all()
        or (shop.links[ops["first_before"][follows]] != np.flatnonzero(follows) - 1).any()
        or (resources["end_lane"] - resources["first_lane"] > 1).any()
        or (resources["families"] | resources["unlimited"]).any()
        or shop.calendars["buckets"][resources["calendar"]].any()
    ):
        return None
    return makespan.Shop(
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
