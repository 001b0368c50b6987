"""Cuts a recording of repeated work into its cycles, with no reference to go by."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from perception.progress.counting.cycles import Piece, find_pieces
from perception.progress.curves.curve import Curve, Floats
from perception.progress.curves.features import Sampling
from perception.progress.matching.motion import MOVEMENT_STEPS, Motion, feature_scale, movement
from perception.progress.references.library import SHORTEST_S, typical

STEPS = 2000
"""The recording is looked at in no more steps than this."""
REPEATS_BELOW = 0.75
"""At the period, a recording differs from itself by less than this share of chance."""
FIRST_CYCLES = 6
"""This many of the cycles found are the references for the next round."""


def find_repeats(work: Curve, expected: float | None = None) -> list[Piece]:
    """The period gives first cuts; matching then finds better ones. `expected` is how many."""
    step_s = max(work.duration_s / STEPS, float(np.median(np.diff(work.t))), SHORTEST_S / 12)
    sampling = Sampling.of([work], step_s)
    rows = sampling.features(work)
    if len(rows) < 24:
        return []
    rows = (rows - rows.mean(0)) * feature_scale(rows[None], sampling)
    # Without the moments of rest, pauses of any length leave the period as it is.
    moved = np.roll(movement(rows), 1 - MOVEMENT_STEPS // 2)
    lively = np.flatnonzero(moved >= 0.4 * np.percentile(moved, 80))
    period = _period(rows[lively], expected)
    if not period:
        return []
    cuts = np.array(_cuts(rows[lively], period))
    if expected and len(lively) < (expected + 0.4) * period:  # Nothing but cycles, from the start.
        cuts -= cuts[0]
    pieces: list[Piece] = []
    references = _first_cycles(work, step_s * lively[cuts].astype(float))
    for _ in range(2):
        if references:
            pieces = find_pieces(Motion.learn(references), work)
            references = clean_curves(work, pieces)[:FIRST_CYCLES]
    return pieces if len(pieces) > 1 else []


def clean_curves(work: Curve, pieces: Sequence[Piece]) -> list[Curve]:
    """Of the pieces of a usual duration, with no long pause and no long gap."""
    usual = typical(np.array([piece.worked_s for piece in pieces]))
    curves = [
        work.between(max(piece.start_s, 0), min(piece.end_s, work.duration_s))
        for piece, keep in zip(pieces, usual, strict=True)
        if keep and piece.end_s - piece.start_s < 1.25 * piece.worked_s
    ]
    return [curve for curve in curves if is_whole(curve)]


def is_whole(curve: Curve) -> bool:
    gaps_s = np.diff(np.concatenate([[0], curve.t, [curve.duration_s]]))
    long_enough = len(curve.t) >= 5 and curve.duration_s >= SHORTEST_S
    return long_enough and bool(gaps_s.max() <= 0.2 * curve.duration_s)


def _period(rows: Floats, expected: float | None) -> int:
    """In rows, or 0: the first dip of YIN's difference function that is near the deepest."""
    lags = np.arange(1, int(0.6 * len(rows)))
    if len(lags) < 10:
        return 0
    differences = np.array([np.square(rows[lag:] - rows[:-lag]).mean() for lag in lags]) + 1e-12
    relative = differences * lags / differences.cumsum()
    allowed = lags >= 6
    if expected:
        allowed &= (lags * expected > 0.6 * len(rows)) & (lags * expected < 1.3 * len(rows))
    dips = np.r_[False, (relative[1:-1] < relative[:-2]) & (relative[1:-1] <= relative[2:]), False]
    relative = np.where(allowed & dips, relative, np.inf)
    if relative.min() > (0.9 if expected else REPEATS_BELOW):
        return 0
    first = int((relative <= relative.min() + 0.2).argmax())
    return int(lags[first + relative[first : first + first // 3 + 1].argmin()])


def _cuts(rows: Floats, period: int) -> list[int]:
    """Where the earliest stretch that recurs does so. Walking up to the station does not recur."""
    stretches = sliding_window_view(rows, max(period // 4, 1), axis=0)
    lags = np.arange(int(0.6 * period), int(1.5 * period) + 1)

    def recurrence(of: int, after: int) -> tuple[float, int]:
        near = lags[after + lags < len(stretches)]
        costs = np.square(stretches[after + near] - stretches[of]).mean((1, 2))
        return (float(costs.min()), after + int(near[costs.argmin()])) if len(near) else (np.inf, 0)

    starts = range(0, max(min(len(stretches) - period, 3 * period), 1), max(period // 32, 1))
    costs = np.array([recurrence(start, start)[0] for start in starts])
    good = 2 * float(np.median(costs)) + 0.1 * float(rows.var())
    cuts = [starts[int((costs <= good).argmax())]]
    while len(cuts) <= FIRST_CYCLES and (found := recurrence(cuts[0], cuts[-1]))[0] < np.inf:
        if len(cuts) > 1 and found[0] > 2 * good:
            break
        cuts.append(found[1])
    return cuts


def _first_cycles(work: Curve, cuts_s: Floats) -> list[Curve]:
    """Those between the cuts that are not lengthened by a pause."""
    if len(cuts_s) < 2:
        return []
    short_s = float(np.percentile(np.diff(cuts_s), 25))
    if cuts_s[0] < short_s / 4:  # A brief rest at the start of the clip belongs to the cycle.
        cuts_s = cuts_s - cuts_s[0]
    curves = [work.between(start_s, end_s) for start_s, end_s in pairwise(cuts_s.tolist())]
    return [curve for curve in curves if curve.duration_s < 1.3 * short_s and is_whole(curve)]
