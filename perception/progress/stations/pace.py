"""Predicts the time for the cycles that are left, from the cycles and pauses so far."""

import statistics
from collections import deque
from itertools import islice

import numpy as np

from perception.progress.counting.cycles import Piece
from perception.progress.curves.curve import Floats
from perception.progress.matching.clock import Estimate
from perception.progress.matching.weighing import Z_80

REMEMBERED = (30, 5_000)
"""The pace is that of as many cycles as are left, within these."""
CHANGE_ODDS, CHANGE_SIZE = 0.3, 0.3
"""The prior odds that the pace changed in those cycles, and its usual size as a logarithm."""
HOLDS_A_PAUSE = 1.6
"""A cycle that takes this many times as long as those around it has a pause in it."""
CHANGE_LASTS, CHANGE_LASTS_S = 0.05, 300.0
"""A change has to hold for this share of the cycles left or for this time, and for two cycles."""
USUAL_SPREAD = 0.1
"""Of the logarithm of a cycle's time. It counts as three cycles."""
DRIFT = 0.04
"""The share by which a pace wanders over the rest of an operation."""
PAUSE_PRIOR = 1.0, 20.0
"""So many pauses in so many cycles are assumed before any is seen."""
PAUSE_CYCLES, LENGTH_WEIGHT = 3.0, 2
"""The length of a pause that is assumed, in cycles, and as how many pauses that counts."""
BREAK_CYCLES = 10.0
"""The one longest pause counts as no more than this, or than the next: it may have been lunch."""
DRAWS = 1_000


class Pace:
    """The predictive distribution of the time left, by Monte Carlo with a fixed seed.

    Cycles take the mean time since a change point, which is drawn from its posterior. Pauses are
    a compound Poisson process whose rate has a gamma prior.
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
        """The median of the latest few cycles."""
        return statistics.median(islice(reversed(self._worked_s), 3))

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
        random, recent = np.random.default_rng(0), max(left, REMEMBERED[0])
        worked_s, gaps_s = np.array(self._worked_s)[-recent:], np.array(self._gaps_s)[-recent:]
        # A slow cycle tells before it ends. A fast one will have ended soon enough.
        if so_far_s > hand.remaining_s / 2 and so_far_s + hand.remaining_s > 1.2 * worked_s.mean():
            worked_s = np.append(worked_s, so_far_s + hand.remaining_s)
        worked_s, inner_s = _without_pauses(worked_s)
        paused = gaps_s > worked_s.mean()
        gap_s = np.sort(gaps_s[~paused])[:-1].sum() / max(len(gaps_s), 1)  # One may be chance.
        cycle_s, variance = self._paces(worked_s, left, random)
        noise, hand_noise = np.hstack([half := random.normal(size=(2, DRAWS // 2)), -half])
        left_s = left * (cycle_s + gap_s) * (1 + np.sqrt(variance + DRIFT**2) * noise)
        reach_s = np.where(hand_noise > 0, hand.high_s, hand.low_s) - hand.remaining_s
        left_s += hand.remaining_s + reach_s * np.abs(hand_noise) / Z_80
        pauses_s = np.concatenate([gaps_s[paused], inner_s])
        left_s += _pauses_to_come_s(pauses_s, worked_s, left, random)
        low_s, middle_s, high_s = np.quantile(left_s, [0.1, 0.5, 0.9]).clip(0).tolist()
        return Estimate(middle_s, low_s, high_s, "pace")

    def _paces(
        self, worked_s: Floats, left: int, random: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Draws of the mean cycle time, and the relative variance of the mean of those left."""
        lasts = max(round(min(CHANGE_LASTS * left, CHANGE_LASTS_S / worked_s.mean())), 2)
        count, logs = len(worked_s), np.log(worked_s)
        before = np.arange(max(count - lasts + 1, 1))
        after = count - before
        weight = before * after / count
        sums = np.append(0, (logs - logs.mean()).cumsum())[before]
        squares = count * logs.var() + 3 * self._usual_variance
        within = squares - sums**2 / np.maximum(weight, 1e-9)
        variance = within / (count + 2)
        log_odds = (count + 2) / 2 * np.log(squares / within)
        log_odds -= np.log1p(weight * CHANGE_SIZE**2 / variance) / 2
        log_odds[1:] += np.log(CHANGE_ODDS / len(before))
        odds = np.exp(log_odds - log_odds.max())
        drawn = random.choice(before, DRAWS, p=odds / odds.sum())
        means_s = worked_s[::-1].cumsum()[after - 1] / after
        return means_s[drawn], (variance * (1 / left + 1 / after))[drawn]


def _without_pauses(worked_s: Floats) -> tuple[Floats, Floats]:
    """The cycles' times, and the pauses that were too short for the counter to take out."""
    if len(worked_s) < 3:
        return worked_s, worked_s[:0]
    padded = np.pad(worked_s, 2, "reflect")
    near_s = np.median(np.lib.stride_tricks.sliding_window_view(padded, 5), axis=1)
    near_s[-2:] = max(near_s[-2], worked_s[-2:].min())  # Two slow ones may begin a new pace.
    paused = worked_s > HOLDS_A_PAUSE * near_s
    return np.where(paused, near_s, worked_s), (worked_s - near_s)[paused]


def _pauses_to_come_s(
    seen_s: Floats, worked_s: Floats, left: int, random: np.random.Generator
) -> Floats:
    """Draws of the time that they will take in all. Each one's length is exponential."""
    seen_s, cycle_s = np.sort(seen_s), worked_s.mean()
    seen_s[-1:] = np.minimum(seen_s[-1:], seen_s[:-1].max(initial=BREAK_CYCLES * cycle_s))
    pauses, cycles = PAUSE_PRIOR[0] + len(seen_s), PAUSE_PRIOR[1] + len(worked_s)
    to_come = random.poisson(left * random.gamma(pauses, 1 / cycles, DRAWS))
    total_s = LENGTH_WEIGHT * PAUSE_CYCLES * cycle_s + seen_s.sum()
    return random.gamma(to_come, total_s / random.gamma(len(seen_s) + LENGTH_WEIGHT + 1, 1, DRAWS))
