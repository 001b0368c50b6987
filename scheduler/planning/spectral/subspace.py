"""Follows the span of the affinity's leading eigenvectors while the affinity changes.

Eigengaps are tiny and regular plans repeat eigenvalues, so single eigenvectors mean nothing and
only their span is followed: by Chebyshev-filtered subspace iteration with a Rayleigh-Ritz step.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh

from scheduler.planning.spectral.affinity import Affinity
from scheduler.planning.spectral.intervals import Floats, Ints
from taktsight_common.kernels import kernel

# On the root mean square of |A v - value v| over the leading vectors. Lower follows the
# eigenvectors more closely and restarts more often.
RESIDUAL_BOUND = 0.04
PROBES = 4
UPDATE_DEGREE = 3
RESTART_DEGREE = 12
RESTART_ROUNDS = 4
# How much a filter may favour one direction over another before float32 loses the weaker.
LARGEST_GAIN = 30.0
# Up to this many operations the basis is the whole space, and so always exact.
WHOLE_SPACE = 64


class Subspace:
    """An orthonormal basis: `dimension` leading Ritz vectors, then a few spare ones."""

    def __init__(self, random: np.random.Generator) -> None:
        self._random = random
        self._basis: Floats = np.zeros((0, 0), np.float32)
        self._values = np.zeros(0)
        self._dimension = 0
        self.residual = math.inf

    @property
    def vectors(self) -> Floats:
        return self._basis[:, : self._dimension]

    def carry_over(self, old_rows: Ints, dimension: int) -> None:
        """Keeps the rows that stay. An arrival (-1), or a further vector, starts from noise."""
        count, kept = len(old_rows), np.flatnonzero(old_rows >= 0)
        width = count if count <= WHOLE_SPACE else 8 * math.ceil((dimension + PROBES + 2) / 8)
        width = min(width, count)
        shared = min(width, self._basis.shape[1])
        basis = np.empty((count, width), np.float32)
        basis[kept, :shared] = self._basis[old_rows[kept], :shared]
        basis[old_rows < 0] = self._noise(count - len(kept), width) / count
        basis[:, shared:] = self._noise(count, width - shared)
        self._basis, self._dimension = basis, dimension

    def update(self, affinity: Affinity, changed_rows: Ints) -> bool:
        """One short step from the present basis. False if the residual bound asks for a restart.

        The weakest spare vectors give way to random mixes of the changed rows' unit vectors, so a
        direction that the change has made important can enter, however many rows changed.
        """
        if self._basis.shape[1] > PROBES:
            self._basis[:, -PROBES:] *= 0.01
            self._basis[changed_rows, -PROBES:] += self._noise(len(changed_rows), PROBES)
        self._refine(affinity, UPDATE_DEGREE)
        return self.residual <= RESIDUAL_BOUND

    def restart(self, affinity: Affinity) -> None:
        """Solves anew, with bounded effort, from the old basis and noise in every direction."""
        count, width = self._basis.shape
        self._basis += self._noise(count, width) / math.sqrt(count)
        self._values = np.zeros(0)
        self._refine(affinity, UPDATE_DEGREE)
        for done in range(RESTART_ROUNDS):
            if done > 1 and self.residual <= RESIDUAL_BOUND / 4:
                break
            self._refine(affinity, RESTART_DEGREE)

    def _noise(self, rows: int, columns: int) -> Floats:
        return self._random.random((rows, columns), np.float32) - np.float32(0.5)

    def _refine(self, affinity: Affinity, degree: int) -> None:
        count, width = self._basis.shape
        if width == count:
            self._rayleigh_ritz(affinity, np.eye(count, dtype=np.float32))
        else:
            self._rayleigh_ritz(affinity, self._filtered(affinity, degree))

    def _filtered(self, affinity: Affinity, degree: int) -> Floats:
        """The basis times a Chebyshev polynomial that is small below the wanted eigenvalues."""
        weakest = (
            self._values[min(self._dimension, len(self._values) - 1)] if len(self._values) else 0
        )
        # A cut too near to 1 would leave a polynomial of this degree no room to grow.
        cut = float(np.clip(weakest, -0.5, 1 - 2 / degree**2))
        scale, shift = 2 / (cut + 1), (1 - cut) / (cut + 1)
        degree = min(degree, int(math.acosh(LARGEST_GAIN) / math.acosh(scale + shift)))
        current, previous = np.zeros_like(self._basis), self._basis
        _recur(*affinity, scale, shift, previous, current)
        for _ in range(degree - 1):
            _recur(*affinity, 2 * scale, 2 * shift, current, previous)
            current, previous = previous, current
        return current

    def _rayleigh_ritz(self, affinity: Affinity, span: Floats) -> None:
        """Makes the basis the best orthonormal one within `span`, by falling Rayleigh quotient.

        A direction that `span` has lost comes last, with value -1 and no length.
        """
        image = np.zeros_like(span)
        _recur(*affinity, 1.0, 0.0, span, image)
        gram = (span.T @ span).astype(np.float64)
        shifted, ridge = span.T @ image + gram, np.diag(gram.diagonal() + 1e-15)
        try:
            values, rotation = eigh(shifted, gram + 1e-5 * ridge, check_finite=False)
        except np.linalg.LinAlgError:  # Rounding in a span that has all but collapsed.
            values, rotation = eigh(shifted, gram + 1e-2 * ridge, check_finite=False)
        self._values, rotation = values[::-1] - 1, rotation[:, ::-1]
        self._basis = span @ rotation.astype(np.float32)
        # For a unit Ritz vector |A v - value v|^2 = |A v|^2 - value^2; a lost one counts as 1.
        leading = rotation[:, : self._dimension]
        squares = np.sum(leading * ((image.T @ image) @ leading), axis=0)
        self.residual = math.sqrt(np.mean(np.abs(squares - self._values[: self._dimension] ** 2)))


@kernel(allocates=True, fastmath=True)
def _recur(
    weights: Floats,
    columns: NDArray[np.uint32],
    row_start: Ints,
    scale: float,
    shift: float,
    block: Floats,
    out: Floats,
) -> None:
    """out = (scale A + shift I) block - out: one step of a three-term recurrence.

    Four links are added in each pass over a row, which saves three loads and stores in four.
    """
    factor, own, width = np.float32(scale), np.float32(shift), block.shape[1]
    for row in range(len(block)):
        for axis in range(width):
            out[row, axis] = own * block[row, axis] - out[row, axis]
        link, stop = row_start[row], row_start[row + 1]
        while link + 4 <= stop:
            a, b, c, d = columns[link], columns[link + 1], columns[link + 2], columns[link + 3]
            wa, wb, wc, wd = weights[link], weights[link + 1], weights[link + 2], weights[link + 3]
            for axis in range(width):
                out[row, axis] += factor * (
                    wa * block[a, axis]
                    + wb * block[b, axis]
                    + wc * block[c, axis]
                    + wd * block[d, axis]
                )
            link += 4
        for rest in range(link, stop):
            a, wa = columns[rest], factor * weights[rest]
            for axis in range(width):
                out[row, axis] += wa * block[a, axis]
