"""The trained pose network, run in NumPy: two dense layers, an LSTM, and the class scores."""

import zipfile
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np

from perception.behaviour.posture.features import features_of
from perception.behaviour.posture.skeleton import JOINTS, Floats
from taktsight_api.errors import BadInput
from taktsight_common.rules import POSES

FORMAT = 1
SHIPPED = Path(__file__).with_name("poses.npz")
LARGEST_BYTES = 16_000_000

Memory: TypeAlias = tuple[Floats, Floats]
"""The LSTM's output and cell state."""


@dataclass(frozen=True, slots=True)
class PoseNetwork:
    """Each matrix is inputs x outputs. The gates are input, forget, cell and output."""

    dense: Floats
    dense_bias: Floats
    narrow: Floats
    narrow_bias: Floats
    gates: Floats
    """Reads the narrow layer's output, then the LSTM's own last output."""
    gates_bias: Floats
    scores: Floats
    scores_bias: Floats

    def blank_memory(self, *rows: int) -> Memory:
        blank = np.zeros((*rows, len(self.scores)), np.float32)
        return blank, blank

    def step(self, features: Floats, memory: Memory) -> tuple[Floats, Memory]:
        """The probability of each of POSES, after one more frame."""
        output, cell = memory
        n = output.shape[-1]
        dense = np.maximum(features @ self.dense + self.dense_bias, 0)
        narrow = np.maximum(dense @ self.narrow + self.narrow_bias, 0)
        gates = np.concatenate([narrow, output], axis=-1) @ self.gates + self.gates_bias
        opened = 0.5 + 0.5 * np.tanh(0.5 * gates)
        cell = opened[..., n : 2 * n] * cell + opened[..., :n] * np.tanh(gates[..., 2 * n : 3 * n])
        output = opened[..., 3 * n :] * np.tanh(cell)
        scores = output @ self.scores + self.scores_bias
        odds = np.exp(scores - scores.max(-1, keepdims=True))
        return odds / odds.sum(-1, keepdims=True), (output, cell)

    def save(self, path: Path) -> None:
        arrays = {part.name: getattr(self, part.name).astype(np.float16) for part in fields(self)}
        with path.open("wb") as file:
            np.savez_compressed(file, format=FORMAT, poses=POSES, **arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > LARGEST_BYTES:
                    raise ValueError("too large")
            with np.load(path, allow_pickle=False) as stored:
                if stored["format"] != FORMAT or tuple(stored["poses"]) != POSES:
                    raise BadInput(f"{path}: this pose model needs a later release of Taktsight")
                network = cls(*(stored[part.name].astype(np.float32) for part in fields(cls)))
            # This also compiles the features now, and not when the first worker walks in.
            features = features_of(
                np.ones((1, 1, JOINTS, 5), np.float32), np.ones((1, 1), np.float32)
            )
            trial, _ = network.step(features[0, 0], network.blank_memory())
            if trial.shape != (len(POSES),) or not np.isfinite(trial).all():
                raise ValueError("wrong weights")
        except (zipfile.BadZipFile, KeyError, TypeError, ValueError) as error:
            raise BadInput(
                f"{path}: not a pose model; `taktsight train poses` makes one"
            ) from error
        return network


@cache
def shipped_network() -> PoseNetwork:
    return PoseNetwork.load(SHIPPED)
