"""Muon: momentum whose singular values are all made equal, so that weak directions learn too.

Torch's own takes no convolutions, and works in bfloat16, which many CPUs lack.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.9


class Muon(torch.optim.Optimizer):  # type: ignore[misc, unused-ignore]
    """The Muon optimiser: SGD with momentum, whose steps are orthogonalised.

    A group's `lr` is the size of a step, as a share of the weights' size at the start.
    """

    def __init__(self, groups: Iterable[dict[str, Any]]) -> None:
        super().__init__(groups, {})
        for group in self.param_groups:
            for weights in group["params"]:
                size = weights.detach().norm()
                self.state[weights] = {"mean": torch.zeros_like(weights), "size": size}

    def step(self, closure: None = None) -> None:  # type: ignore[override, unused-ignore]
        for group in self.param_groups:
            for weights in group["params"]:
                if weights.grad is not None:
                    state = self.state[weights]
                    ahead = weights.grad.lerp(
                        state["mean"].lerp_(weights.grad, 1 - MOMENTUM), MOMENTUM
                    )
                    way = _levelled(ahead.flatten(1)).view(weights.shape)
                    weights.detach().sub_(
                        way * (group["lr"] * state["size"] / (way.norm() + 1e-12))
                    )


def _levelled(matrix: Tensor) -> Tensor:
    """The nearest orthogonal matrix, but for directions so weak that they are only rounding."""
    if len(matrix) > matrix.shape[1]:
        return _levelled(matrix.T).T.contiguous()
    matrix = matrix / (matrix.norm() + 1e-12)
    powers, directions = torch.linalg.eigh(matrix @ matrix.T)
    levelled: Tensor = (directions * (powers.clamp(min=0) + 1e-5).rsqrt()) @ directions.T @ matrix
    return levelled
