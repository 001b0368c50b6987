"""The odds of every job in a plan."""

from collections.abc import Collection

import numpy as np

from scheduler.calendars import LATEST_S
from scheduler.planning.live.problem import LiveProblem
from scheduler.planning.model.plan import Plan
from scheduler.planning.model.problem import Problem
from scheduler.planning.placement.arrays import FINISHED
from scheduler.planning.risk.odds import Odds
from scheduler.planning.risk.sampling import job_finishes, sampled_finishes

MOST_SAMPLES, _FEWEST_SAMPLES = 200, 24
_PLACEMENTS = 300_000
"""Samples times operations. A larger plan gets fewer samples, so that the answer stays quick."""


def odds_of(
    problem: Problem, plan: Plan, samples: int = MOST_SAMPLES, only: Collection[str] | None = None
) -> dict[str, Odds]:
    """By job, for those whose work all has a place. It shares nothing, so a thread may call it."""
    model = LiveProblem(problem, plan).model
    work = model.work
    count = min(samples, max(_PLACEMENTS // max(len(plan), 1), _FEWEST_SAMPLES))
    ends = np.where(work.ops["state"] == FINISHED, work.ops["end"], work.published["end"])
    planned = job_finishes(model, ends)
    rows = {job: row for job, row in work.job_number.items() if only is None or job in only}
    finishes = np.array([*sampled_finishes(model, work.published.copy(), count, [*rows.values()])])
    finishes = np.sort(np.minimum(finishes, LATEST_S).T)
    return {
        job: Odds(int(planned[row]), finishes[row])
        for job, row in rows.items()
        if planned[row] <= LATEST_S
    }
