"""Finds a stretch of a curve that repeats, by local alignment of the curve with its own past.

Each row is compared with those up to `LONGEST` rows before it. Smith-Waterman alignment finds the
best path through these similarities, along which the lag, the length of a cycle, changes slowly.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from perception.progress.curves.curve import Floats, Ints
from perception.progress.curves.zone_motion import Singles
from taktsight_common.kernels import kernel

SHORTEST, LONGEST = 9, 29
"""The lags that are tried. They span more than an octave, so that a tempo may change."""
LEAST_CYCLES = 2.7
DRIFT_ROWS = 21
"""What is constant over this many rows is drift, and is taken out."""
SMOOTHING = 1.0
GAIN_FROM = 0.15
"""A path grows where its similarity is above this."""
CORE = 0.55
"""Its ends are cut off where they are below this share of its mean similarity."""
LAG_CHANGE_COST = 0.5
MULTIPLE_COST = 0.5
"""The share of its similarity at a half or a third of the lag that a row loses."""
ALIKE_AT_A_FRACTION = 0.85
"""With this share of its similarity at a half or a third of the lag, a cycle is two or three."""
CHANCE = 0.79
"""The similarity that one channel reaches over three cycles by chance."""
CHANCE_PER_DIMENSION, CHANCE_PER_CYCLE = 0.11, 0.05
"""What it falls by with the logarithm of the independent patterns, and of the cycles compared."""


@dataclass(frozen=True, slots=True)
class Recurrence:
    """A stretch of rows in which a cycle repeats."""

    first: int
    phase: Floats
    """The cycles that lie behind at the start of each row from `first` on, and at the end."""
    similarity: float
    """Of rows a cycle apart: 1 if they are equal, and 0 if they are no nearer than any others."""
    margin: float
    """By how much that exceeds what chance reaches."""
    weights: Singles
    """How much each channel repeats."""
    path: tuple[Ints, Ints]
    """The rows that were compared, and the lag of each."""
    support: Floats
    """For each row from `first` on: its similarity to the cycle before or after, the higher."""

    @property
    def rows(self) -> slice:
        return slice(self.first, self.first + len(self.phase) - 1)

    @property
    def cycles(self) -> float:
        return float(self.phase[-1])


def find_recurrence(rows: Singles, shortest: int = SHORTEST) -> Recurrence | None:
    """Returns the best stretch that reaches the last rows, whether or not chance explains it.

    A first path tells which channels repeat, and the second weighs them by that.
    """
    if len(rows) < LEAST_CYCLES * shortest:
        return None
    rows = _band_pass(rows)
    at, lags = _best_path(_similarities(rows @ rows.T), shortest)
    if (1 / lags).sum() + 1 < LEAST_CYCLES - 0.5:
        return None
    weights = _repeating_share(rows, at, lags)
    weighted = rows * weights
    products = weighted @ weighted.T
    similarities = _similarities(products)
    at, lags = _best_path(similarities, shortest)
    if len(at):
        core = _best_stretch(similarities[at, lags] - CORE * similarities[at, lags].mean())
        at, lags = at[core], lags[core]
    compared = float((1 / lags).sum())
    if compared + 1 < LEAST_CYCLES:
        return None
    similarity = float(similarities[at, lags].mean())
    fractions = (
        np.rint(lags / np.array([[2], [3]])).astype(np.intp) + np.arange(-1, 2)[:, None, None]
    )
    if similarities[at, fractions].mean(-1).max() > ALIKE_AT_A_FRACTION * similarity:
        return None
    span = np.arange(at[0] - lags[0], at[-1] + 1)
    inside = products[span[0] : span[-1] + 1, span[0] : span[-1] + 1]
    patterns = np.trace(inside) ** 2 / np.square(inside).sum()  # The participation ratio.
    chance = (
        CHANCE - CHANCE_PER_DIMENSION * np.log(patterns) - CHANCE_PER_CYCLE * np.log(compared / 2)
    )
    phase = np.append(0, (1 / np.interp(span, at - lags / 2, lags)).cumsum())
    support = np.zeros(len(rows))
    support[at - lags] = similarities[at, lags]
    support[at] = np.maximum(support[at], similarities[at, lags])
    margin = similarity - float(chance)
    return Recurrence(int(span[0]), phase, similarity, margin, weights, (at, lags), support[span])


def similarity_along(recurrence: Recurrence, rows: Singles) -> float:
    """How alike another description of the same moments is, a cycle apart."""
    rows = _band_pass(rows)
    rows *= _repeating_share(rows, *recurrence.path)
    return float(_similarities(rows @ rows.T)[recurrence.path].mean())


def gain_of_doubling(recurrence: Recurrence, rows: Singles) -> float:
    """How much nearer rows are two cycles apart than one, as a share of any two rows' distance.

    It is high for half a cycle, such as the left hand's stroke, which resembles the right's.
    """
    at, lags = recurrence.path
    back = np.full(len(rows), -1)
    back[at] = at - lags
    at = at[back[back[at]] >= 0]
    if len(at) < lags[-1] / 2:
        return 0
    rows = _smoothed(rows)
    one = back[at]
    near, far = np.square(rows[at] - rows[one]).sum(), np.square(rows[at] - rows[back[one]]).sum()
    return float((near - far) / (2 * len(at) * rows[recurrence.rows].var(0).sum() + 1e-9))


def _smoothed(rows: Singles) -> Singles:
    return np.asarray(cv2.GaussianBlur(rows, (1, 7), SMOOTHING, borderType=cv2.BORDER_REFLECT))


def _band_pass(rows: Singles) -> Singles:
    """Takes out noise and drift, and evens out the strength of the movement over time."""
    smooth = _smoothed(rows)
    passed = smooth - cv2.blur(smooth, (1, DRIFT_ROWS), borderType=cv2.BORDER_REFLECT)
    energy = np.einsum("ij,ij->i", passed, passed)[:, None]
    strength = np.sqrt(np.abs(cv2.blur(energy, (1, DRIFT_ROWS), borderType=cv2.BORDER_REFLECT)))
    return np.asarray(passed / (strength + 0.2 * strength.mean() + 1e-6), np.float32)


def _best_stretch(gains: Floats) -> slice:
    """The run of gains with the greatest sum."""
    sums = np.append(0, gains.cumsum())
    last = int((sums - np.minimum.accumulate(sums)).argmax())
    return slice(int(sums[: last + 1].argmin()), last)


def _repeating_share(rows: Singles, at: Ints, lags: Ints) -> Singles:
    """Each channel's correlation with itself a cycle earlier, kept above zero."""
    now, before = rows[at], rows[at - lags]
    energy = (np.einsum("ij,ij->j", now, now) + np.einsum("ij,ij->j", before, before)) / 2
    correlation = np.einsum("ij,ij->j", now, before) / (energy + 0.1 * energy.mean() + 1e-9)
    return np.asarray(np.clip(correlation, 0, 1) + 0.05, np.float32)


@kernel(allocates=True, fastmath=True)
def _similarities(products: Singles) -> Floats:
    """Rows x lags. As in YIN, a distance counts against the mean of those at shorter lags."""
    count = len(products)
    energy = np.diag(products)
    nearby = np.array([energy[max(row - 3, 0) : row + 4].mean() for row in range(count)])
    similarities = np.zeros((count, LONGEST + 1))
    for row in range(count):
        total = 0.0
        for lag in range(1, min(LONGEST, row) + 1):
            squared = energy[row] + energy[row - lag] - 2 * products[row, row - lag]
            distance = squared / (nearby[row] + nearby[row - lag] + 1e-9)
            total += distance
            similarities[row, lag] = max((total / lag - distance) / max(total / lag, 0.7), -1)
    return similarities


@kernel(allocates=True)
def _best_path(similarities: Floats, shortest: int) -> tuple[Ints, Ints]:
    """Returns the rows and lags of the best local alignment that ends within the last cycle."""
    count = len(similarities)
    scores = np.zeros((count, LONGEST + 2))
    before = np.zeros((count, LONGEST + 2), np.intp)
    best, end, end_lag = 0.0, 0, 0
    for row in range(shortest, count):
        for lag in range(shortest, min(LONGEST, row) + 1):
            score = 0.0
            for earlier in range(lag - 1, lag + 2):
                way = scores[row - 1, earlier] - LAG_CHANGE_COST * abs(earlier - lag)
                if way > score:
                    score, before[row, lag] = way, earlier
            here = similarities[row]
            multiple = max(here[(lag + 1) // 2], here[(lag + 1) // 3], 0)
            scores[row, lag] = score + here[lag] - MULTIPLE_COST * multiple - GAIN_FROM
            if row + lag >= count and scores[row, lag] > best:
                best, end, end_lag = scores[row, lag], row, lag
    lags = np.zeros(count, np.intp)
    while end_lag:
        lags[end] = end_lag
        end, end_lag = end - 1, before[end, end_lag]
    rows = np.flatnonzero(lags)
    return rows, lags[rows]
