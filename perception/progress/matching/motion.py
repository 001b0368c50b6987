"""What a recipe's references have in common, learned from them alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from perception.progress.curves.curve import Curve, Floats, Ints
from perception.progress.curves.features import Sampling
from taktsight_common.kernels import kernel

POINTS = 64
"""Every reference is resampled to this many, and a typical execution takes as many steps."""
ADVANCE_COSTS = np.array([0.05, 0, 0.05, 0.1, 0.15])
"""Of moving 0 to 4 points along a reference in one step. Unrelated postures are about 1 apart."""
COMPONENTS = 10
SHRINKAGE = 0.3
"""Added to the variance between executions. With less, a few references are overfitted."""
BUILD = 0.2
"""By this share of the body's size, a point may lie elsewhere on a worker whom no reference shows.

It counts as one reference would. With less, a few references fit only the worker who made them;
with more, other work passes for theirs.
"""
NEIGHBOURS = 4
"""Each reference is aligned with this many others, so learning is linear in their number."""
MOVEMENT_STEPS = 8


@dataclass(frozen=True, slots=True)
class Motion:
    """A recipe's references, projected onto the directions that tell its phases apart."""

    sampling: Sampling
    durations_s: Floats
    mean: Floats
    projection: Floats
    """Features x components: the directions that tell phases apart, and not workers."""
    tracks: Floats
    """References x points x components."""
    usual_movement: float
    travelled: Floats
    """References x points: the share of the cycle's movement that lies behind."""

    @classmethod
    def learn(cls, references: Sequence[Curve]) -> Self:
        """Linear discriminant analysis, with phases as the classes and warping to find them."""
        durations_s = np.array([curve.duration_s for curve in references])
        sampling = Sampling.of(references, float(np.median(durations_s)) / POINTS)
        features = np.array([_by_phase(curve, sampling) for curve in references])
        mean, scale = features.mean((0, 1)), feature_scale(features, sampling)
        own = (features - mean) * scale
        count = len(own)
        unshown = np.full(len(scale), SHRINKAGE)
        posture = slice(sampling.channels.points.size)
        unshown[posture] += (BUILD * scale[posture]) ** 2 / count
        shifts = np.arange(1, max(min(count, NEIGHBOURS + 1), 2))
        others = (np.arange(count) + shifts[:, None]) % count
        points = np.broadcast_to(np.arange(POINTS), (*others.shape, POINTS))
        for _ in range(2):
            projection = _discriminants(own, own[others[..., None], points], unshown)
            tracks = own @ projection
            points = _warp(tracks, tracks[others])
        aligned = tracks[others[..., None], points]
        moved = movement(tracks)
        travelled = np.square(moved).cumsum(1) + 1e-12
        return cls(
            sampling,
            durations_s,
            mean,
            scale[:, None] * projection,
            # Half way to its neighbours, a reference keeps its timing and loses much of its noise.
            (tracks + aligned.mean(0)) / 2,
            float(moved.mean()),
            travelled / travelled[:, -1:],
        )

    @property
    def cycle_s(self) -> float:
        return self.sampling.step_s * POINTS

    def project(self, features: Floats) -> Floats:
        return (features - self.mean) @ self.projection if len(features) else features


def _distances(a: Floats, b: Floats) -> Floats:
    """Between every row of one and every row of the other, over the last two axes."""
    squares = np.square(a).sum(-1)[..., None] + np.square(b).sum(-1)[..., None, :]
    return np.asarray(np.sqrt(np.maximum(squares - 2 * a @ b.swapaxes(-1, -2), 0)))


def movement(tracks: Floats) -> Floats:
    """At each step, how far the mean of the latest few lies from that of the few before."""
    half = MOVEMENT_STEPS // 2
    lead = tracks[..., :1, :].repeat(MOVEMENT_STEPS, -2)
    sums = np.concatenate([lead, tracks], -2).cumsum(-2)
    change = sums[..., 2 * half :, :] - 2 * sums[..., half:-half, :] + sums[..., : -2 * half, :]
    return np.asarray(np.linalg.norm(change, axis=-1) / half)


def _resample(rows: Floats, count: int) -> Floats:
    at = np.linspace(0, len(rows) - 1, count)
    before = at.astype(np.intp)
    after = np.minimum(before + 1, len(rows) - 1)
    return np.asarray(rows[before] + (at - before)[:, None] * (rows[after] - rows[before]))


def _by_phase(curve: Curve, sampling: Sampling) -> Floats:
    if (
        curve.duration_s > 100 * POINTS * sampling.step_s
    ):  # Bounds the work that a stray file makes.
        sampling = replace(sampling, step_s=curve.duration_s / POINTS)
    return _resample(sampling.features(curve), POINTS)


def feature_scale(features: Floats, sampling: Sampling) -> Floats:
    """To unit variance, but less for a point that rests and for a feature that is mostly jitter."""
    spread = features.std((0, 1))
    width = sampling.channels.points.size
    for block in (spread[:width], spread[width : 2 * width]) if width else ():
        np.maximum(block, 0.3 * np.sqrt(np.square(block).mean()), out=block)
    varies = spread > 1e-9 * np.abs(features).max((0, 1))
    centred = features - features.mean(1, keepdims=True)
    lasting = (centred[:, 2:] * centred[:, :-2]).mean((0, 1))
    steadiness = np.clip(lasting / (np.square(centred).mean((0, 1)) + 1e-60), 0.05, 1)
    steadiness[2 * width :] = 1  # A sensor's brief peaks are what tells its phases apart.
    return np.asarray(varies * steadiness / np.where(varies, spread, 1))


def _discriminants(own: Floats, aligned: Floats, unshown: Floats) -> Floats:
    """Scaled so that two moments drawn at random are about 1 apart.

    `unshown` is each feature's variance between executions, beyond what the references show.
    """
    width = own.shape[-1]
    along = (own - own.mean(1, keepdims=True)).reshape(-1, width)
    across = (aligned - own).reshape(-1, width)
    noise = across.T @ across / (2 * len(across)) + np.diag(unshown)
    whiten = np.linalg.inv(np.linalg.cholesky(noise)).T
    white = along @ whiten
    directions = whiten @ np.linalg.eigh(white.T @ white)[1][:, -COMPONENTS:]
    variance = (own.reshape(-1, width) @ directions).var(0).sum()
    return np.asarray(directions / np.sqrt(2 * variance + 1e-12))


def _warp(tracks: Floats, others: Floats) -> Ints:
    """Dynamic time warping of all pairs at once: the other's point for each of a track's."""
    costs = _distances(tracks, others).reshape(-1, POINTS, POINTS)
    return _cheapest_paths(costs).reshape(*others.shape[:2], POINTS)


@kernel(allocates=True)
def _cheapest_paths(costs: Floats) -> Ints:
    paths = np.full((len(costs), POINTS), POINTS - 1, np.intp)
    advances = np.zeros((POINTS, POINTS), np.intp)
    for pair in range(len(costs)):
        total = costs[pair, 0] + 0.5 * np.arange(POINTS)
        for step in range(1, POINTS):
            for point in range(POINTS - 1, -1, -1):
                best = np.inf
                for advance in range(min(len(ADVANCE_COSTS), point + 1)):
                    way = total[point - advance] + ADVANCE_COSTS[advance]
                    if way < best:
                        best, advances[step, point] = way, advance
                total[point] = best + costs[pair, step, point]
        for step in range(POINTS - 1, 0, -1):
            paths[pair, step - 1] = paths[pair, step] - advances[step, paths[pair, step]]
    return paths
