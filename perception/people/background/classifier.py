"""The network that corrects the mixtures' verdict, and its retraining."""

import numpy as np
from numpy.typing import NDArray

from perception.people.background.mixtures import BRIGHTNESS, DISTANCE, HUE, Cells

_FEATURES, _HIDDEN = 6, 6
_FOREGROUND_SIGMAS = 3.5
_MAX_CORRECTION = 4.0
"""In logits. It can excuse a shadow, but no label can make it overlook a stark difference."""
_STIFFNESS = 30.0
"""The price of changing the weights, against fitting the new examples."""
_FORGETTING = 0.02


def describe(evidence: Cells, nearby_distance: Cells, cells: NDArray[np.intp]) -> Cells:
    """A row of features for each of the cells, which are flat indices."""
    own = evidence.reshape(len(evidence), -1)
    features = np.ones((_FEATURES, len(cells)), np.float32)
    features[0] = np.log((own[DISTANCE].take(cells) + 0.1) / _FOREGROUND_SIGMAS)
    features[1] = np.log((nearby_distance.take(cells) + 0.1) / _FOREGROUND_SIGMAS)
    features[2] = 2 * own[BRIGHTNESS].take(cells)
    features[3] = np.abs(features[2])
    features[4] = own[HUE].take(cells) / 8
    return features.T


class Classifier:
    """A small network that tells foreground from background by a cell's features.

    It starts as the mixtures' own threshold, since its output weights start at zero.
    """

    def __init__(self) -> None:
        hidden = np.random.default_rng(0).normal(0, 0.7, _FEATURES * _HIDDEN)
        self._first = np.concatenate([hidden, np.zeros(_HIDDEN)]).astype(np.float32)
        self._weights = self._first.copy()

    def logits(self, features: Cells) -> Cells:
        """Above 0 for foreground."""
        return self._forward(features)[0]

    def retrain(self, features: Cells, is_foreground: NDArray[np.bool_]) -> None:
        """The least change of weights that fits the examples, to first order (Doulamis, 2000)."""
        self._weights += _FORGETTING * (self._first - self._weights)
        logits, hidden, correction = self._forward(features)
        by_hidden = (1 - hidden**2) * self._weights[-_HIDDEN:]
        by_input = (features[:, :, None] * by_hidden[:, None, :]).reshape(len(features), -1)
        jacobian = np.hstack([by_input, hidden]) * (_MAX_CORRECTION * (1 - correction**2))[:, None]
        chance = 0.5 + 0.5 * np.tanh(logits / 2)
        curvature = (jacobian.T * (chance * (1 - chance) + 0.05)) @ jacobian
        curvature += _STIFFNESS * np.eye(len(curvature))
        self._weights += np.linalg.solve(curvature, jacobian.T @ (is_foreground - chance))

    def _forward(self, features: Cells) -> tuple[Cells, Cells, Cells]:
        hidden = np.tanh(features @ self._weights[:-_HIDDEN].reshape(_FEATURES, _HIDDEN))
        correction = np.tanh(hidden @ self._weights[-_HIDDEN:])
        prior = 3 * features[:, 0] + features[:, 1]
        return prior + _MAX_CORRECTION * correction, hidden, correction
