"""The two networks in torch, and the loop that trains either."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from perception.behaviour.network import PoseNetwork
from perception.behaviour.posture.features import FEATURES, POSTURE_FEATURES
from perception.behaviour.posture.skeleton import Floats
from perception.training.objects.muon import Muon
from perception.training.poses.mocap_labels import EVERYDAY, EVERYDAY_POSES
from perception.training.poses.sampling import Clip, Pool
from perception.training.poses.shipped import LEARNING_RATE, training_pools
from taktsight_common.rules import POSES

DENSE, NARROW, HIDDEN = 160, 64, 64
MUON_RATE, DECAY = 3.0, 0.08
"""The hidden matrices' step and weight decay, as multiples of the learning rate."""
WINDOWS = 64
"""In one step of training."""
DRAWN_STEPS, PASSES = 6, 2
"""Windows cost as much to draw as to learn, so they are drawn in bulk and each is used twice."""


class Temporal(nn.Module):  # type: ignore[misc, unused-ignore]
    """The LSTM. Half of the windows start from another's memory, as in an endless stream."""

    def __init__(self, dense: int = DENSE, narrow: int = NARROW, hidden: int = HIDDEN) -> None:
        super().__init__()
        self.dense = nn.Linear(FEATURES, dense)
        self.narrow = nn.Linear(dense, narrow)
        self.lstm = nn.LSTM(narrow, hidden, batch_first=True)
        self.scores = nn.Linear(hidden, len(POSES))
        self._memory: tuple[torch.Tensor, torch.Tensor] | None = None

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        outputs, (output, cell) = self.lstm(
            self.narrow(self.dense(features).relu()).relu(), self._memory if self.training else None
        )
        kept = torch.rand(1, len(features), 1) < 0.5
        self._memory = output.detach() * kept, cell.detach() * kept
        scores: torch.Tensor = self.scores(outputs)
        return scores

    def export(self) -> PoseNetwork:
        weights = {name: value.numpy().T.copy() for name, value in self.state_dict().items()}
        return PoseNetwork(
            weights["dense.weight"],
            weights["dense.bias"],
            weights["narrow.weight"],
            weights["narrow.bias"],
            np.vstack([weights["lstm.weight_ih_l0"], weights["lstm.weight_hh_l0"]]),
            weights["lstm.bias_ih_l0"] + weights["lstm.bias_hh_l0"],
            weights["scores.weight"],
            weights["scores.bias"],
        )

    @classmethod
    def starting_from(cls, network: PoseNetwork) -> "Temporal":
        dense, narrow = network.narrow.shape
        model = cls(dense, narrow, len(network.scores))
        weights = {
            "dense.weight": network.dense,
            "dense.bias": network.dense_bias,
            "narrow.weight": network.narrow,
            "narrow.bias": network.narrow_bias,
            "lstm.weight_ih_l0": network.gates[:narrow],
            "lstm.weight_hh_l0": network.gates[narrow:],
            "lstm.bias_ih_l0": network.gates_bias,
            "lstm.bias_hh_l0": np.zeros_like(network.gates_bias),
            "scores.weight": network.scores,
            "scores.bias": network.scores_bias,
        }
        model.load_state_dict({name: torch.tensor(value.T) for name, value in weights.items()})
        return model


class PerFrame(nn.Module):  # type: ignore[misc, unused-ignore]
    """The baseline in reports: three dense layers on one frame's posture, with no memory."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(POSTURE_FEATURES, 192),
            nn.ReLU(),
            nn.Linear(192, 128),
            nn.ReLU(),
            nn.Linear(128, len(POSES)),
        )

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        scores: torch.Tensor = self.layers(features[..., :POSTURE_FEATURES])
        return scores

    def chances(self, features: Floats) -> Floats:
        with torch.no_grad():
            chances: Floats = self(torch.from_numpy(features)).softmax(-1).numpy()
        return chances


def fit(
    models: Sequence[nn.Module],
    pools: Sequence[tuple[Pool, float]],
    steps: int,
    learning_rate: float,
    rng: np.random.Generator,
    after_step: Callable[[int], None],
) -> None:
    """Trains the models on the same windows, which come from each pool in its share."""
    torch.set_num_threads(1)  # More gain nothing on matrices this small.
    parameters = list(nn.ModuleList(models).parameters())
    hidden = [it for it in parameters if it.ndim == 2 and len(it) != len(POSES)]
    others = [it for it in parameters if it.ndim != 2 or len(it) == len(POSES)]
    muon, adam = (
        Muon([{"params": hidden}]),
        torch.optim.AdamW(others, weight_decay=0.02, fused=True),
    )
    shares = np.cumsum([0, *(share for _, share in pools)])
    counts = np.diff((shares / shares[-1] * WINDOWS * DRAWN_STEPS).round().astype(int))
    for step in range(steps):
        if step % (DRAWN_STEPS * PASSES) == 0:
            drawn = [pool.draw(n, rng) for (pool, _), n in zip(pools, counts, strict=True)]
            features, labels = (
                torch.from_numpy(np.concatenate(p)) for p in zip(*drawn, strict=True)
            )
        if step % DRAWN_STEPS == 0:
            batches = torch.randperm(len(labels)).view(DRAWN_STEPS, WINDOWS)
        batch = batches[step % DRAWN_STEPS]
        for model in models:
            model.zero_grad()
            _loss(model(features[batch]).flatten(0, 1), labels[batch].flatten()).backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        rate = learning_rate * min((step + 1) / (0.05 * steps), 1, (1 - step / steps) / 0.8)
        for matrix in hidden:
            matrix.detach().mul_(1 - DECAY * rate)
        for optimiser, factor in ((muon, MUON_RATE), (adam, 1)):
            optimiser.param_groups[0]["lr"] = factor * rate
            optimiser.step()
        after_step(step + 1)


def _loss(scores: torch.Tensor, labels: torch.Tensor) -> Any:
    """Cross entropy, with the everyday poses taken together where the label goes no further."""
    known = nn.functional.cross_entropy(
        scores, labels.clamp(min=-1), ignore_index=-1, reduction="sum", label_smoothing=0.01
    )
    vague = scores[labels == EVERYDAY]
    everyday = (vague.logsumexp(-1) - vague[:, :EVERYDAY_POSES].logsumexp(-1)).sum()
    return (known + everyday) / len(labels)


def from_nothing(
    clips: Sequence[Clip],
    steps: int,
    seed: int,
    after_step: Callable[[int], None],
    rivals: Sequence[nn.Module] = (),
) -> Temporal:
    """By the shipped recipe. Rivals learn from the very same windows."""
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    model = Temporal()
    fit([model, *rivals], training_pools(clips, rng), steps, LEARNING_RATE, rng, after_step)
    return model
