"""How much slack each job should keep before its dates."""

import numpy as np

from scheduler.planning.model.problem import Objective
from scheduler.planning.placement.arrays import WAITING
from scheduler.planning.placement.compiled_problem import CompiledProblem

_MARGINS = {Objective.TARDINESS: 5.0, Objective.GAIN: 1.25, Objective.MAKESPAN: 0.0}
"""A job's margin, in the overrun that is usual for the work that it has left. Lateness also
grows with the overruns of all that is ahead in the queues."""


class Margins:
    """Gives each job a margin in proportion to the work that it has left."""

    def __init__(self) -> None:
        self.overrun = 0.0
        """By what share work usually runs over."""

    def apply(self, model: CompiledProblem) -> None:
        ops, jobs = model.work.ops, model.work.job_table
        waiting = ops["state"] == WAITING
        left_s = np.bincount(ops["job"][waiting], ops["shortest_s"][waiting], len(jobs))
        jobs["margin_s"] = _MARGINS[model.objective] * self.overrun * left_s
