"""A plan's worth by each objective, worked out from the plan alone."""

from typing import NamedTuple

from scheduler.planning.model.plan import Plan
from scheduler.planning.model.problem import Finished, Problem


class Score(NamedTuple):
    """A plan's value under each objective."""

    tardiness_s: float
    """Weighted. Like the other times, it covers only the work that is placed."""
    flow_s: int
    net_gain: float
    """A job that is not placed in full pays its penalty."""
    makespan_s: int
    """From the problem's present."""


def score(problem: Problem, plan: Plan) -> Score:
    tardiness_s = net_gain = 0.0
    flow_s, last = 0, problem.now
    for job in problem.jobs:
        ends = [
            o.progress.end if isinstance(o.progress, Finished) else plan[job.name, o.name].end
            for o in job.operations
        ]
        known = [end for end in ends if end is not None]
        finish = max(known, default=problem.now)
        late_s = 0 if job.due is None or not known else max(finish - job.due, 0)
        tardiness_s += job.weight * late_s
        net_gain += -job.penalty if late_s or None in ends else job.gain
        flow_s += max(finish - max(job.release or problem.now, problem.now), 0)
        last = max(last, finish)
    return Score(tardiness_s, flow_s, net_gain, last - problem.now)
