"""What a plan costs once the disruption of publishing it is counted."""

import numpy as np

from scheduler.planning.placement.arrays import NEVER, Shop, Table
from scheduler.planning.search.construction import Candidate

_RETIMING = 0.2
"""The price of a start that moves beyond the tolerance, as a share of a reassignment's."""
_TURNING_LATE = 1.0
"""The price of making a job late that was on time, in changes of a resource's next work."""


def price_of(shop: Shop, plan: Candidate, tolerance_s: int) -> float:
    """Its cost with its moves, its retimings, and the jobs that it makes late."""
    steps = plan.steps
    was, jobs = np.take(shop.published, steps["op"]), shop.ops["job"][steps["op"]]
    retimed = (np.abs(steps["start"] - was["start"]) > tolerance_s) & (was["end"] < NEVER)
    due = shop.jobs["due"][jobs]
    was_late = np.bincount(jobs[was["end"] > due], minlength=len(shop.jobs))
    is_late = np.bincount(jobs[steps["end"] > due], minlength=len(shop.jobs))
    broken = np.count_nonzero((is_late > 0) & (was_late == 0))
    turns = _TURNING_LATE * broken * was["move_cost"].max(initial=0)
    passed = shop.published["move_cost"][_passed_in_pools(shop, steps)].sum()
    return float(plan.rank[1] + _RETIMING * was["move_cost"][retimed].sum() + turns + passed)


def displaced_leads(shop: Shop, steps: Table) -> Table:
    """The steps that were next on a resource, and are no longer."""
    timed = np.flatnonzero(steps["end"] < NEVER)
    rows, options, starts = (steps[field][timed] for field in ("op", "option", "start"))
    resources, first = shop.options["resource"][options], np.full(len(shop.resources), NEVER)
    np.minimum.at(first, resources, starts)
    stays = (starts == first[resources]) & (options == shop.published["option"][rows])
    displaced: Table = np.take(steps, timed[shop.published["leads"][rows] & ~stays])
    return displaced


def _passed_in_pools(shop: Shop, steps: Table) -> Table:
    """The rows of next work that is no longer first on a resource with no lane to price that."""
    displaced = displaced_leads(shop, steps)
    rows, options = displaced["op"], displaced["option"]
    has_lane = shop.resources["sequenced"][shop.options["resource"][options]]
    found: Table = rows[(options == shop.published["option"][rows]) & ~has_lane]
    return found
