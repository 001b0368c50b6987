"""How much slack each job should keep before its dates."""

from collections.abc import Iterator

import numpy as np

from scheduler.planning.placement.arrays import NEVER, Table
from scheduler.planning.placement.compiled_problem import CompiledProblem
from scheduler.planning.risk.sampling import job_finishes, sampled_finishes

_SAMPLES = 16
_BENEFIT_OF_DOUBT = 10
"""After so many timed operations, margins before due dates have half their size."""


class Margins:
    """Gives each job twice the mean delay of its sampled finishes as its margin.

    The costs take a delay to be uniform over the margin, and that has the same mean. No lateness is
    accepted for a spread that is only assumed, so until work has been timed, only promised jobs
    have margins.
    """

    def __init__(self) -> None:
        self.timed = 0
        """How many of the plant's operations have been timed."""
        self._by_job: dict[str, float] = {}

    def sample(self, model: CompiledProblem, times: Table) -> Iterator[None]:
        """Yields after each sample. The result is averaged with the last, to keep it steady."""
        work = model.work
        if not (self.timed or (work.job_table["promise"] < NEVER).any()):
            return
        planned = job_finishes(model, times["end"])
        margins_s = np.zeros(len(planned))
        for finishes in sampled_finishes(model, times, _SAMPLES):
            delays_s = np.where(finishes < NEVER, np.maximum(finishes - planned, 0), 0)
            margins_s += 2 * delays_s / _SAMPLES
            yield None
        found = zip(
            work.job_number, margins_s[list(work.job_number.values())].tolist(), strict=True
        )
        self._by_job = {job: (self._by_job.get(job, new) + new) / 2 for job, new in found}
        self.apply(model)

    def apply(self, model: CompiledProblem) -> None:
        """Writes the margins into the model. A new job has none until the next samples."""
        numbers, jobs = model.work.job_number, model.work.job_table
        if self._by_job:
            rows, trust = list(numbers.values()), self.timed / (self.timed + _BENEFIT_OF_DOUBT)
            shares = np.where(jobs["promise"][rows] < NEVER, 1.0, trust)
            jobs["margin_s"][rows] = shares * [self._by_job.get(job, 0.0) for job in numbers]
