"""Turns samples, as they come, into one row of features for each step of time.

No feature of a point depends on where it is in the picture or how large, and none looks ahead.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from perception.progress.curves.curve import Curve, Floats, Ints
from perception.progress.curves.facing import LEAST_POINTS, Facing

MAX_POINTS = 14
"""More markers than this say little more about a body, and make learning slow."""
LAG_STEPS = 3
"""Velocities are taken over this many steps: longer is less noisy, and later."""
BRIDGED_STEPS = 6
BRIDGED_S = 0.5
"""A gap within either is bridged by a straight line. In a longer one the track counts as lost."""

_SENSOR = re.compile(r"(?<![a-z])(acc(el[a-z]*)?|gyr[a-z]*|quat[a-z]*|mag(net[a-z]*)?)(?![a-z])")


@dataclass(frozen=True, slots=True)
class Channels:
    """What each column is."""

    columns: tuple[str, ...]
    points: Ints
    """Points x axes, as column numbers."""
    is_body: bool
    """The points keep together, so their spread gives the scale at every moment."""
    signals: Ints
    """The columns that are compared as they are."""

    @classmethod
    def of(cls, curve: Curve) -> Self:
        at = {column: number for number, column in enumerate(curve.columns)}
        stems = [column[:-2] for column in at if column.endswith("_x")]
        # The axes of an accelerometer or a quaternion are named like a point's, and are no place.
        stems = [
            s for s in stems if f"{s}_y" in at and f"{s}_w" not in at and not _SENSOR.search(s)
        ]
        axes = "xyz" if all(f"{stem}_z" in at for stem in stems) else "xy"
        points = np.array([[at[f"{s}_{axis}"] for axis in axes] for s in stems], np.intp)
        points = points.reshape(len(stems), len(axes))
        taken = {f"{stem}_{axis}" for stem in stems for axis in "xyz"}
        signals = np.array([at[column] for column in at if column not in taken], np.intp)
        points = _far_apart(points, curve.values[:: 1 + len(curve.t) // 50])
        return cls(curve.columns, points, _keep_together(curve.values[:, points]), signals)


def _far_apart(points: Ints, values: Floats) -> Ints:
    """Farthest-point sampling."""
    if len(points) <= MAX_POINTS:
        return points
    paths = values[:, points].swapaxes(0, 1).reshape(len(points), -1)
    chosen, distance = [0], np.full(len(points), np.inf)
    while len(chosen) < MAX_POINTS:
        distance = np.minimum(distance, np.square(paths - paths[chosen[-1]]).sum(1))
        chosen.append(int(distance.argmax()))
    return points[chosen]


def _keep_together(points: Floats) -> bool:
    if points.shape[1] < 3:
        return False
    small, large = np.percentile(_of_body(points)[1], [10, 90])
    return bool(large < 3 * small)


def _facing(curves: Sequence[Curve], channels: Channels) -> Facing | None:
    """Only of a body in space: a picture does not show how one would look from another side."""
    count, axes = channels.points.shape
    if not channels.is_body or axes < 3 or count < LEAST_POINTS:
        return None
    rows = np.vstack([curve.values[:: 1 + len(curve.t) // 50] for curve in curves])
    return Facing.of(np.divide(*_of_body(rows[:, channels.points])))


def _of_body(points: Floats) -> tuple[Floats, Floats]:
    centred = points - points.mean(1, keepdims=True)
    return centred, _radius(centred)


def _radius(centred: Floats) -> Floats:
    squares = np.square(centred).sum((1, 2), keepdims=True)
    return np.asarray(np.sqrt(squares / centred.shape[1]) + 1e-30)


@dataclass(frozen=True, slots=True)
class Sampling:
    """How a recipe's curves are cut into steps and turned into features."""

    channels: Channels
    step_s: float
    samples_per_step: int
    max_gap_s: float
    smooth: Ints
    """The signals that change little within a step. Of the others, a velocity is only noise."""
    facing: Facing | None

    @classmethod
    def of(cls, curves: Sequence[Curve], step_s: float) -> Self:
        interval_s = float(np.median([np.median(np.diff(curve.t)) for curve in curves]))
        samples = min(max(round(step_s / interval_s), 1), 64)
        max_gap_s = max(BRIDGED_S, BRIDGED_STEPS * step_s, 3 * interval_s)
        channels = Channels.of(curves[0])
        signals = np.vstack([curve.values[:, channels.signals] for curve in curves])
        lag = min(max(round(step_s / interval_s), 1), len(signals) - 1)
        smooth = (signals[lag:] - signals[:-lag]).std(0) < 0.5 * signals.std(0)
        facing = _facing(curves, channels)
        return cls(channels, step_s, samples, max_gap_s, channels.signals[smooth], facing)

    def features(self, curve: Curve) -> Floats:
        """Of a whole curve, with every gap bridged."""
        end_s = max(curve.duration_s, self.step_s) + 1e-6
        held = np.vstack([curve.values[:1], curve.values, curve.values[-1:]])
        sampler = Sampler(replace(self, max_gap_s=np.inf))
        return sampler.feed(np.concatenate([[-1], curve.t, [end_s]]), held, end_s)


class Sampler:
    """Resamples a stream to even steps, and gives the features of each."""

    def __init__(self, sampling: Sampling, start_s: float = 0) -> None:
        self._sampling = sampling
        self._start_s = start_s
        self.steps = 0
        self._t = np.empty(0)
        self._values = np.empty((0, len(sampling.channels.columns)))
        self._earlier: Floats | None = None
        self._origin: Floats | None = None
        self._sums = np.zeros(sampling.channels.points.shape[1] + 2)

    @property
    def time_s(self) -> float:
        """The end of the last step."""
        return self._start_s + self.steps * self._sampling.step_s

    def feed(self, t: Floats, values: Floats, now_s: float) -> Floats:
        """The steps that these samples complete, up to now. A row of NaN is a step not seen."""
        sampling = self._sampling
        self._t, self._values = np.concatenate([self._t, t]), np.concatenate([self._values, values])
        last_s = self._t[-1] if len(self._t) else self.time_s
        # A gap that is still short may yet be bridged, so its steps wait.
        known_s = now_s if now_s - last_s > sampling.max_gap_s else last_s
        count = int((known_s - self.time_s) / sampling.step_s)
        if count <= 0:
            return np.empty((0, 0))
        each = sampling.samples_per_step
        grid = self.time_s + np.arange(1, count * each + 1) * (sampling.step_s / each)
        samples = self._interpolate(grid).reshape(count, each, -1)
        self.steps += count
        first = max(int(np.searchsorted(self._t, self.time_s)) - 1, 0)
        self._t, self._values = self._t[first:], self._values[first:]
        return self._features(samples)

    def _interpolate(self, grid: Floats) -> Floats:
        t, values = self._t, self._values
        if len(t) < 2:
            return np.full((len(grid), values.shape[1]), np.nan)
        after = np.searchsorted(t[1:-1], grid) + 1
        span = np.maximum(t[after] - t[after - 1], 1e-12)
        share = (grid - t[after - 1]) / span
        share[(span > self._sampling.max_gap_s) | (share < -1e-6) | (share > 1 + 1e-6)] = np.nan
        return np.asarray(values[after - 1] + share[:, None] * (values[after] - values[after - 1]))

    def _features(self, samples: Floats) -> Floats:
        channels = self._sampling.channels
        now = samples.mean(1)
        earlier = now[:1].repeat(LAG_STEPS, 0) if self._earlier is None else self._earlier
        history = np.concatenate([earlier, now])
        self._earlier = history[-LAG_STEPS:]
        change = now - history[:-LAG_STEPS]
        change[np.isnan(change)] = 0
        parts = []
        if len(channels.points):
            points = now[:, channels.points]
            centred, size = _of_body(points) if channels.is_body else self._of_path(points)
            moved = change[:, channels.points]
            if facing := self._sampling.facing:
                turns = facing.turns(centred)
                centred, moved = centred @ turns, moved @ turns
            parts += [centred / size, _softened(moved / size)]
        if len(channels.signals):
            shake = np.sqrt(samples[:, :, channels.signals].std(1))
            parts += [now[:, channels.signals], _softened(change[:, self._sampling.smooth]), shake]
        return np.concatenate([part.reshape(len(now), -1) for part in parts], 1)

    def _of_path(self, points: Floats) -> tuple[Floats, Floats]:
        """Points that make no body go by the centre and spread of their path so far."""
        seen = np.isfinite(points[:, 0, :1])
        if self._origin is None and seen.any():
            self._origin = points[seen.argmax()].mean(0)
        points = points - (0 if self._origin is None else self._origin)
        moments = np.hstack([points.mean(1), np.square(points).sum(2).mean(1)[:, None], seen])
        sums = self._sums + np.nan_to_num(moments).cumsum(0)
        self._sums = sums[-1]
        means = sums[:, :-1] / np.maximum(sums[:, -1:], 1)
        variance = means[:, -1] - np.square(means[:, :-1]).sum(1)
        size = np.sqrt(np.maximum(variance, 1e-60))
        return points - means[:, None, :-1], size[:, None, None]


def _softened(velocity: Floats) -> Floats:
    """Keeps the direction, and makes less of the speed, which differs with the worker's pace."""
    return np.asarray(np.copysign(np.sqrt(np.abs(velocity)), velocity))
