"""Weighs a standard, a history and a pace by their uncertainty.

Times for a piece are log-normal, so all the weighing is done on logarithms. The prior is Student's
t with one degree of freedom, since standards are usually close and sometimes far off: the further
the evidence is from it, the less it counts.
"""

from collections.abc import Sequence
from itertools import accumulate
from math import exp, log, sqrt
from statistics import NormalDist, median_low, quantiles
from typing import NamedTuple

from scheduler.domain.work.outlooks import Z_80

STANDARD_SPREAD, REPEAT_SPREAD = 0.3, 0.2
"""How far work is from its standard, and from its own history, until the site has shown it."""
ASSUMED_MISSES = 8
"""As how many operations those two count."""
INTERVAL_SPREAD = 0.2
"""The scatter of the pace from one count to the next, until the site has shown it."""
ASSUMED_INTERVALS = 8.0
"""As how many counts the site's scatter weighs against an operation's own."""
ASSUMED_RUNS = 5
"""As how many runs the site's scatter weighs against a part's own."""
PIECE_SPREAD = 0.5
"""What a count of one piece is off by, since it may have been booked at any time of the next."""
DRIFT = 0.75
"""The share of the scatter that does not average out over the rest of the work."""
LEAST_INTERVALS = 0.5
"""The last few pieces are no less certain than this share of the work between two counts."""
OUTLIER = 3.0
"""A time that is further from the others than this factor counts as only so far."""
LONE_RUN = 2.0
"""One run that no count bears out moves a standard towards at most this multiple of it."""


class Belief(NamedTuple):
    """A log-normal time."""

    median_s: float
    spread: float
    """The standard deviation of its logarithm."""
    weight: float = 0.0
    """The share that the evidence has in it, against the prior."""


class Interval(NamedTuple):
    """The work between two counts."""

    seconds: float
    pieces: float


def blend(prior_s: float, seen_s: float, weight: float) -> float:
    """The weighted geometric mean. A prior of no time at all has no say."""
    return float(prior_s ** (1 - weight) * seen_s**weight) if prior_s else seen_s


def weigh(prior: Belief, seen_s: float, variance: float) -> Belief:
    """One step of expectation-maximisation for the t prior, from the evidence."""
    gap = log(seen_s / prior.median_s) if prior.median_s else 1e3
    doubt = max(prior.spread**2, (prior.spread**2 + gap**2) / 2)
    weight = doubt / (doubt + variance)
    return Belief(blend(prior.median_s, seen_s, weight), sqrt(weight * variance), weight)


def paced(
    prior: Belief, intervals: Sequence[Interval], pieces_left: float, usual_spread: float
) -> Belief:
    """The time for each of the pieces that are left. The intervals have time and pieces."""
    if not intervals:
        return prior
    pieces = sum(interval.pieces for interval in intervals)
    seen_s = piece_s(intervals)
    shares, count = [interval.pieces / pieces for interval in intervals], _effective(intervals)
    seen = sum(
        share * min(log(interval.seconds / interval.pieces / seen_s) ** 2, log(OUTLIER) ** 2)
        for share, interval in zip(shares, intervals, strict=True)
    )
    assumed = ASSUMED_INTERVALS * usual_spread**2
    scatter = (assumed + count * seen) / (ASSUMED_INTERVALS + count - 1)
    pace = weigh(prior, seen_s, scatter / count + (PIECE_SPREAD / max(pieces, 1)) ** 2)
    to_come = scatter * _to_come(count * pieces_left / pieces)
    return pace._replace(spread=sqrt(pace.spread**2 + to_come))


def piece_s(intervals: Sequence[Interval]) -> float:
    """The mean time for a piece, winsorized: a pause that nobody booked is not the pace."""
    paces_s = [interval.seconds / interval.pieces for interval in intervals]
    most_s = OUTLIER * median_low(paces_s)
    seconds = sum(min(one.seconds, most_s * one.pieces) for one in intervals)
    return seconds / sum(interval.pieces for interval in intervals)


def pace_error(intervals: Sequence[Interval]) -> float | None:
    """How far the rest of a run was from the pace of its first quarter, scaled to one count."""
    total = sum(interval.pieces for interval in intervals)
    made = accumulate(interval.pieces for interval in intervals)
    cut = next(number for number, pieces in enumerate(made, 1) if pieces >= total / 4)
    first, rest = intervals[:cut], intervals[cut:]
    if not rest:
        return None
    count, pieces = _effective(first), sum(interval.pieces for interval in first)
    to_come = _to_come(count * (total - pieces) / pieces)
    rest_s = sum(interval.seconds for interval in rest) / (total - pieces)
    return log(rest_s / piece_s(first)) / sqrt(1 / count + to_come)


def _to_come(intervals: float) -> float:
    """The variance of the pace over so many further intervals, in that of one."""
    return DRIFT**2 + 1 / max(intervals, LEAST_INTERVALS)


def _effective(intervals: Sequence[Interval]) -> float:
    """Kish's effective number: as how many intervals of equal size they count."""
    return sum(one.pieces for one in intervals) ** 2 / sum(one.pieces**2 for one in intervals)


def usual(
    standard: Belief, times_s: Sequence[float], repeat_spread: float, borne_out: bool
) -> tuple[float, Belief]:
    """The usual time of some runs, and the next one's time, which is shrunk toward the standard.

    The usual time is a winsorized mean about the median. The standard breaks a tie between two
    middle runs, so one forgotten booking among two runs is the one that is cut back.
    """
    logs = sorted(map(log, times_s))
    anchor = log(standard.median_s) if standard.median_s else logs[0]
    if len(logs) == 1 and standard.median_s and not borne_out:
        reach = max(log(LONE_RUN), 2 * standard.spread)
        logs = [min(max(logs[0], anchor - reach), anchor + reach)]
    middle = min(logs[(len(logs) - 1) // 2], logs[len(logs) // 2], key=lambda x: abs(x - anchor))
    gaps = [min(max(x - middle, -1.5 * repeat_spread), 1.5 * repeat_spread) for x in logs]
    usual_s = exp(middle + sum(gaps) / len(gaps))
    seen = sum(min((x - middle) ** 2, (2.5 * repeat_spread) ** 2) for x in logs)
    scatter = (ASSUMED_RUNS * repeat_spread**2 + seen) / (ASSUMED_RUNS + len(logs) - 1)
    mean = weigh(standard, usual_s, scatter / len(logs))
    return usual_s, mean._replace(spread=sqrt(mean.spread**2 + scatter))


def spread_of(errors: Sequence[float], assumed: float) -> float:
    """The spread whose 80% range would have held 80% of these logarithmic errors.

    Errors of the assumed spread are mixed in, so that the first few decide little.
    """
    normal = NormalDist(0, assumed)
    shares = ((number + 0.5) / ASSUMED_MISSES for number in range(ASSUMED_MISSES))
    sizes = [*map(abs, errors), *(normal.inv_cdf((1 + share) / 2) for share in shares)]
    return quantiles(sizes, n=5)[-1] / Z_80 if len(errors) >= 3 else assumed


def beyond(overdue: Belief, worked_s: float) -> float:
    """The median of the time that is left, given that `worked_s` of it was not enough."""
    normal = NormalDist(log(overdue.median_s), overdue.spread)
    passed = min(normal.cdf(log(worked_s)), 0.999)
    return max(exp(normal.inv_cdf((1 + passed) / 2)) - worked_s, 0.0)
