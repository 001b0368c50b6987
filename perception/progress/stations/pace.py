"""Predicts the time for the cycles that are left, from the cycles and pauses so far."""

import math
from collections import deque

import numpy as np

from perception.progress.counting.cycles import Piece
from perception.progress.curves.curve import Floats
from perception.progress.matching.clock import Estimate
from perception.progress.matching.weighing import Z_80

REMEMBERED = (30, 5_000)
"""The pace is that of as many cycles as are left, within these."""
CHANGE = 4.0
"""Standard errors between the earlier and the later cycles that make a change of pace."""
CHANGE_LASTS, CHANGE_LASTS_S = 0.05, 300.0
"""A change has to hold for this share of the cycles left or for this time, and for two cycles."""
USUAL_SPREAD = 0.1
"""Of the logarithm of a cycle's time. It counts as three cycles."""
DRIFT = 0.04
"""The share by which a pace wanders over the rest of an operation."""
PAUSE_PRIOR = 0.5, 25.0
"""So many pauses in so many cycles are assumed before any is seen."""
PAUSE_CYCLES = 3.0
"""The length of a pause that is assumed, in cycles. It counts as one pause."""
BREAK_CYCLES = 10.0
"""The one longest pause counts as no more than this, or than the next: it may have been lunch."""
DRAWS = 1_000


class Pace:
    """The predictive distribution of the time left, by Monte Carlo with a fixed seed.

    Cycles take the mean time since the last change point. Pauses are a compound Poisson process
    whose rate has a gamma prior.
    """

    def __init__(self, references_s: Floats | None = None) -> None:
        """The references' durations, if there are any, count as one cycle."""
        self._worked_s: deque[float] = deque(maxlen=REMEMBERED[1])
        self._gaps_s: deque[float] = deque(maxlen=REMEMBERED[1])
        self._usual_variance = USUAL_SPREAD**2
        self._end_s: float | None = None
        if references_s is not None:
            self._worked_s.append(float(references_s.mean()))
            self._usual_variance = np.log(references_s).var() + USUAL_SPREAD**2 / len(references_s)

    @property
    def cycle_s(self) -> float:
        """The mean of the latest cycles."""
        return float(self._since_change(self._recent(0), 0).mean())

    def add(self, piece: Piece) -> None:
        self._worked_s.append(max(piece.worked_s, 1e-3))
        if self._end_s is not None:
            self._gaps_s.append(max(piece.end_s - self._end_s - piece.worked_s, 0))
        self._end_s = piece.end_s

    def hand_over(self) -> None:
        """Another worker may keep another pace, so all the cycles so far count as one."""
        self._worked_s = deque([self.cycle_s], maxlen=REMEMBERED[1])

    def estimate(self, cycles_left: int, present: tuple[Estimate, float] | None) -> Estimate:
        """`present` is the cycle in hand, one of those left, and the time worked on it."""
        hand, so_far_s = present or (Estimate(0, 0, 0, "pace"), 0.0)
        left = cycles_left - bool(present)
        if left <= 0:
            return hand
        worked_s, whole_s = self._recent(left), so_far_s + hand.remaining_s
        tells = so_far_s > whole_s / 3
        worked_s = self._since_change(np.append(worked_s, whole_s) if tells else worked_s, left)
        weights = np.ones(len(worked_s))
        weights[-1] = so_far_s / whole_s if tells else 1
        cycle_s, gaps_s = np.average(worked_s, weights=weights), np.array(self._gaps_s or [0])
        paused = gaps_s > cycle_s
        each_s = cycle_s + np.sort(gaps_s[~paused])[:-1].sum() / len(gaps_s)  # One may be chance.
        squares = len(worked_s) * np.log(worked_s).var() + 3 * self._usual_variance
        scatter = squares / (len(worked_s) + 2) * (left + left**2 / weights.sum())
        random = np.random.default_rng(0)
        noise = random.standard_normal(DRAWS // 2)
        noise = np.concatenate([noise, -noise])
        left_s = each_s * (left + math.sqrt(scatter + (DRIFT * left) ** 2) * noise)
        noise = random.permutation(noise)
        reach_s = np.where(noise > 0, hand.high_s - hand.remaining_s, hand.remaining_s - hand.low_s)
        left_s += hand.remaining_s + noise * reach_s / Z_80
        left_s += self._pauses_s(gaps_s[paused], cycle_s, left, random)
        low_s, middle_s, high_s = np.quantile(left_s, [0.1, 0.5, 0.9]).clip(0).tolist()
        return Estimate(middle_s, low_s, high_s, "pace")

    def _recent(self, left: int) -> Floats:
        return np.array(self._worked_s)[-max(left, REMEMBERED[0]) :]

    def _since_change(self, worked_s: Floats, left: int) -> Floats:
        """The cycles after the split with the largest two-sample t statistic, if that is clear."""
        lasts = max(round(min(CHANGE_LASTS * left, CHANGE_LASTS_S / worked_s.mean())), 2)
        count, logs = len(worked_s), np.log(worked_s)
        if count <= lasts:
            return worked_s
        before = np.arange(1, count - lasts + 1)
        between = (logs - logs.mean()).cumsum()[before - 1] ** 2 * count / before / (count - before)
        within = count * logs.var() - between.max() + 3 * self._usual_variance
        is_clear = between.max() > CHANGE**2 * within / (count + 1)
        return worked_s[before[between.argmax()] :] if is_clear else worked_s

    def _pauses_s(
        self, seen_s: Floats, cycle_s: float, left: int, random: np.random.Generator
    ) -> Floats:
        """Draws of the time that the pauses to come will take. Their lengths are exponential."""
        seen_s = np.sort(seen_s)
        seen_s[-1:] = np.minimum(seen_s[-1:], seen_s[:-1].max(initial=BREAK_CYCLES * cycle_s))
        pauses, cycles = PAUSE_PRIOR[0] + len(seen_s), PAUSE_PRIOR[1] + len(self._gaps_s)
        to_come = random.poisson(left * random.gamma(pauses, 1 / cycles, DRAWS))
        mean_s = (PAUSE_CYCLES * cycle_s + seen_s.sum()) / random.gamma(len(seen_s) + 2, 1, DRAWS)
        return random.gamma(to_come, mean_s)
