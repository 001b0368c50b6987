"""The criterion of Doulamis (2011), section 5, for comparison.

Each curve becomes the running integral of the norm of its second derivative. The last point is
the one up to which the reference's integral correlates best with the execution's. Doulamis sets
no bound on it, but any short piece of a rising curve correlates well, so here the tempo has one.
"""

from collections.abc import Sequence

import numpy as np

from perception.progress.curves.curve import Curve, Floats
from perception.progress.curves.features import Channels
from perception.progress.matching.clock import Estimate, plain_clock
from perception.progress.matching.motion import POINTS

TEMPO_WITHIN = 1.5
"""The execution is taken to be at most this many times faster or slower than a reference."""

_SHARES = np.linspace(0, 1, POINTS)


class CurvatureMatcher:
    """Estimates the time left from the last points at which the integrals correlate best."""

    def __init__(self, references: Sequence[Curve]) -> None:
        channels = Channels.of(references[0])
        self._durations_s = np.array([curve.duration_s for curve in references])
        self._step_s = float(np.median(self._durations_s)) / POINTS
        # The path alone where there is one; else signals, whose units need a common scale.
        self._columns = channels.points.ravel() if len(channels.points) else channels.signals
        spread = references[0].values[:, self._columns].std(0) + 1e-12
        self._scale = 1.0 if len(channels.points) else 1 / spread
        at = np.outer(np.arange(1, POINTS + 1) / POINTS, _SHARES)
        parts = [np.interp(at, _SHARES, self._integral(curve)) for curve in references]
        self._parts = _standard(np.array(parts))
        """References x last points x shares: each integral up to each last point."""

    def estimate(self, partial: Curve) -> Estimate:
        own = _standard(self._integral(partial))
        if partial.duration_s < 3 * self._step_s or not own.any():
            return plain_clock(self._durations_s, partial.duration_s)

        on_time = POINTS * partial.duration_s / self._durations_s

        beyond = np.abs(np.log(np.arange(1, POINTS + 1) / on_time[:, None])) - np.log(TEMPO_WITHIN)
        phases = ((100 * np.maximum(beyond, 0) - self._parts @ own).argmin(1) + 1) / POINTS
        left_s = np.percentile(self._durations_s * (1 - phases), [50, 10, 90]).tolist()
        return Estimate(left_s[0], left_s[1], left_s[2], "match")

    def _integral(self, curve: Curve) -> Floats:
        steps = min(max(round(curve.duration_s / self._step_s), 3), 100 * POINTS)
        t = np.linspace(0, curve.duration_s, steps + 1)
        path = np.array([np.interp(t, curve.t, curve.values[:, at]) for at in self._columns]).T
        bends = np.linalg.norm(np.diff(path * self._scale, 2, axis=0), axis=1)
        integral = np.concatenate([[0], bends.cumsum()])
        return np.asarray(np.interp(_SHARES, np.linspace(0, 1, len(integral)), integral))


def _standard(rows: Floats) -> Floats:
    centred = rows - rows.mean(-1, keepdims=True)
    return np.asarray(centred / (np.linalg.norm(centred, axis=-1, keepdims=True) + 1e-30))
