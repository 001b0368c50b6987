"""Which jobs have been announced as late, so that each turn is announced once."""

import numpy as np

from scheduler.planning.placement.arrays import FINISHED, NEVER, Table
from scheduler.planning.placement.compiled_problem import CompiledProblem


class LateJobs:
    """The jobs that are late in the published plan, judged by the work that they have left."""

    def __init__(self, model: CompiledProblem, planned: set[str]) -> None:
        self._names = _late_by(model, model.work.published["end"]) & planned

    def turns(self, model: CompiledProblem, times: Table) -> tuple[list[str], list[str]]:
        """The jobs that these times turn late, and on time. Held or finished jobs do neither."""
        work, late = model.work, _late_by(model, times["end"])
        recovered = [
            job
            for job in self._names.intersection(work.jobs) - late
            if (times["end"][work.rows(job)] < NEVER).all()
            and (work.ops["state"][work.rows(job)] != FINISHED).any()
        ]
        return sorted(late - self._names), sorted(recovered)

    def update(self, late: list[str], no_longer: list[str]) -> None:
        self._names.difference_update(no_longer)
        self._names.update(late)


def _late_by(model: CompiledProblem, ends: Table) -> set[str]:
    work = model.work
    ends = np.where(work.ops["state"] == FINISHED, -NEVER, ends)
    return {work.keys[row][0] for row in work.job_table["first_op"][model.late_jobs(ends)].tolist()}
