"""A job's sampled finishes, and what they say about its dates."""

from dataclasses import dataclass

import numpy as np

from scheduler.planning.placement.arrays import Table

AT_RISK = 0.7
"""A date with a lower chance is at risk. It lies below a quote's 80%, which is no warning yet."""


@dataclass(frozen=True, slots=True)
class Odds:
    """When a job finishes in the plan, and in each sample of its simulation."""

    planned: int
    finishes: Table
    """Sorted."""

    def date(self, probability: float) -> int:
        """The finish that holds with this probability."""
        count = len(self.finishes)
        return int(self.finishes[min(round(probability * (count + 1)), count) - 1])

    def chance(self, date: int) -> float:
        return int(np.searchsorted(self.finishes, date, side="right")) / len(self.finishes)

    def is_at_risk(self, due: int | None, promise: int | None) -> bool:
        """A due date that the plan already misses is past being at risk: the job is late."""
        dates = (promise, due if due is not None and self.planned <= due else None)
        return any(date is not None and self.chance(date) < AT_RISK for date in dates)
