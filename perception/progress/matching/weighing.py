"""From what each reference says to one estimate: match and clock, weighed by their uncertainty."""

import math

import numpy as np

from perception.progress.curves.curve import Floats
from perception.progress.matching.clock import Estimate, quantiles, smooth_clock, spread
from perception.progress.matching.matcher import Evidence

Z_80 = 1.2816
LIKENESS = 0.3
"""A reference whose misfit is this much, relatively, above the best has 1/e of its weight."""
PHASE_NOISE = 0.045
TEMPO_NOISE = 0.08
"""How wrong a measured tempo is: the first over the phase, and the second times the misfit."""
SURPRISE = 0.5
"""How much a good match may believe a tempo that no reference has."""
EVEN_DOUBT = 0.04
"""The doubt at which match and clock weigh the same."""
LEAST_ERROR = 0.01
LEAN = 0.4
"""Durations are skewed, so the least relative error lies below their middle: by this share of the
logarithm's variance."""


def weigh(evidence: Evidence) -> Estimate:
    weights = np.exp((1 - (evidence.misfit + 0.05) / (evidence.misfit.min() + 0.05)) / LIKENESS)
    weights /= weights.sum()
    worked_s, misfit = float(weights @ evidence.worked_s), float(weights @ evidence.misfit)
    clock = smooth_clock(evidence.durations_s, worked_s)
    match = _by_match(evidence, weights, worked_s, misfit)
    # A match errs with the spread of the work, less with many references, steeply with its misfit.
    doubt = spread(evidence.durations_s) * math.sqrt(weights @ weights) * misfit**3
    trust = 1 / (1 + (doubt / EVEN_DOUBT) ** 6)

    def between(by_match_s: float, by_clock_s: float) -> float:
        total_s = (worked_s + by_match_s) ** trust * (worked_s + by_clock_s) ** (1 - trust)
        return max(float(total_s) - worked_s, 0)

    return Estimate(
        between(match.remaining_s, clock.remaining_s),
        between(match.low_s, clock.low_s),
        between(match.high_s, clock.high_s),
        "match" if trust >= 0.5 else "clock",
    )


def _by_match(evidence: Evidence, weights: Floats, worked_s: float, misfit: float) -> Estimate:
    """What is left of each reference, at the tempo so far as far as that can be believed."""
    durations_s = evidence.durations_s
    tempo = (evidence.worked_s / durations_s + 0.01) / (evidence.covered + 0.01)
    left = np.maximum(1 - evidence.phase, 0.01)
    surprise = float(weights @ np.log(tempo * durations_s) - np.log(durations_s).mean())
    belief = _belief_in_tempo(evidence, weights, surprise, misfit)
    totals = np.log(worked_s + left * durations_s * tempo**belief)
    middle = float(np.mean(quantiles(totals, weights, [0.2, 0.35, 0.5, 0.65, 0.8])))
    total_s = math.exp(middle)
    scatter = 1.25 * float(weights @ np.abs(totals - middle))
    # All references may err alike over the work that is left, and a few cannot show by how much.
    # A tempo that is not theirs may hold or may not.
    unknown = math.sqrt(
        0.3 * np.log(durations_s).var() + 0.45 / len(durations_s) ** 2 + surprise**2
    )
    shared = max(1 - worked_s / total_s, 0) * unknown
    astray = float(weights @ np.abs(evidence.covered - evidence.phase)) + evidence.unseen
    width = Z_80 * math.hypot(0.95 * scatter, shared, 0.4 * min(astray, 0.5), LEAST_ERROR)
    low_s, high_s = total_s * math.exp(-width), total_s * math.exp(width)
    best_s = max(total_s * math.exp(-LEAN * (width / Z_80) ** 2), low_s)
    return Estimate(max(best_s - worked_s, 0), max(low_s - worked_s, 0), high_s - worked_s, "match")


def _belief_in_tempo(evidence: Evidence, weights: Floats, surprise: float, misfit: float) -> float:
    """Signal over signal and noise. A tempo far from the references', a surprise, is signal."""
    logs = np.log(evidence.durations_s)
    signal = float(logs.var()) + 0.01 / len(logs) + SURPRISE * ((1 - misfit) * surprise) ** 2
    covered = float(weights @ evidence.covered)
    noise = (PHASE_NOISE / covered) ** 2 + (TEMPO_NOISE * misfit) ** 2
    return signal / (signal + noise)
