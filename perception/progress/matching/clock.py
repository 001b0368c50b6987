"""What the time alone says: the references' durations, and how much has passed."""

from dataclasses import dataclass

import numpy as np

from perception.progress.curves.curve import Floats

OVERDUE = 0.15
"""The share of the time so far that is taken to be left once every reference would have ended."""
USUAL_SPREAD = 0.35
"""Of the logarithm of manual work's duration. It counts as two references would."""

_LEFT = np.geomspace(0.002, 10, 160)


@dataclass(frozen=True, slots=True)
class Estimate:
    """The working time that is left, with its range."""

    remaining_s: float
    low_s: float
    high_s: float
    """With `low_s`, an 80% range."""
    basis: str
    """"match", "pace" or "clock"."""


def plain_clock(durations_s: Floats, elapsed_s: float) -> Estimate:
    """The baseline: the median of the references that lasted longer than the time elapsed."""
    longer = durations_s[durations_s > elapsed_s]
    left_s = float(np.median(longer)) - elapsed_s if len(longer) else OVERDUE * elapsed_s
    wide = smooth_clock(durations_s, elapsed_s)
    return Estimate(left_s, min(wide.low_s, left_s), max(wide.high_s, left_s), "clock")


def smooth_clock(durations_s: Floats, elapsed_s: float) -> Estimate:
    """Log durations follow Student's t, cut off at the time elapsed.

    The estimate is the one with the least expected relative error, a little below the median.
    """
    typical_s = float(np.exp(np.log(durations_s).mean()))
    left_s = max(typical_s, elapsed_s) * _LEFT
    total_s = elapsed_s + left_s
    deviation = np.log(total_s / typical_s) / spread(durations_s)
    density = (1 + deviation**2 / 4) ** -2.5 * left_s / total_s
    low_s, high_s = quantiles(left_s, density, [0.1, 0.9])
    (middle_s,) = quantiles(left_s, density / total_s, [0.5])
    return Estimate(middle_s, min(low_s, middle_s), high_s, "clock")


def spread(durations_s: Floats) -> float:
    """The standard deviation to expect of the logarithm of one more duration."""
    count = len(durations_s)
    variance = (count * np.log(durations_s).var() + 2 * USUAL_SPREAD**2) / (count + 1)
    return float(np.sqrt(variance * (1 + 1 / count)))


def quantiles(values: Floats, weights: Floats, shares: list[float]) -> list[float]:
    order = values.argsort()
    below = (weights[order].cumsum() - weights[order] / 2) / weights.sum()
    return [float(value) for value in np.interp(shares, below, values[order])]
