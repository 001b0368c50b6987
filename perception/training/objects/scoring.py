"""Precision and recall of boxes, as COCO matches them: the best score chooses first."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from perception.objects.card import Card
from perception.objects.pictures import ObjectDetections
from perception.training.objects.examples import Example

MATCH_IOU = 0.5
THRESHOLDS = np.arange(10, 96, 2.5) / 100


class Counts(NamedTuple):
    """How many objects were labelled, were found, and were found rightly."""

    labelled: int
    found: int
    right: int

    @property
    def precision(self) -> float:
        return self.right / max(self.found, 1)

    @property
    def recall(self) -> float:
        return self.right / max(self.labelled, 1)

    @property
    def f1(self) -> float:
        return 2 * self.right / max(self.labelled + self.found, 1)


class Matching:
    """What was found beside what was labelled. Only boxes with the same word can match."""

    def __init__(
        self, examples: Sequence[Example], found: Sequence[ObjectDetections], words: Sequence[str]
    ) -> None:
        """`words` has a word for each class: its name, or its kind."""
        word_of = np.array(words)
        self._labelled = word_of[[item.label for example in examples for item in example.items]]
        self._found = word_of[np.concatenate([it.classes for it in found])]
        self._scores = np.concatenate([it.scores for it in found])
        pairs = zip(examples, found, strict=True)
        self._right = np.concatenate([_right(example, it, word_of) for example, it in pairs])

    def counts(self, threshold: float, *words: str) -> Counts:
        """For these words, or else for all."""
        kept, labelled = self._scores >= threshold, len(self._labelled)
        if words:
            kept &= np.isin(self._found, words)
            labelled = int(np.isin(self._labelled, words).sum())
        return Counts(labelled, int(kept.sum()), int(self._right[kept].sum()))

    def best_threshold(self) -> float:
        """The middle of the best stretch of F1: a single peak on few pictures is luck."""
        f1 = np.array([self.counts(threshold).f1 for threshold in THRESHOLDS])
        smooth = np.convolve(np.pad(f1, 2, mode="edge"), np.ones(5), "valid")
        best = np.flatnonzero(smooth >= smooth.max() - 1e-9)
        return float(THRESHOLDS[best[len(best) // 2]])


class Scores(NamedTuple):
    """The matching of detections to labels, by kind and by class."""

    by_kind: Matching
    by_class: Matching


def score(examples: Sequence[Example], found: Sequence[ObjectDetections], card: Card) -> Scores:
    names, kinds = zip(*card.classes, strict=True)
    return Scores(Matching(examples, found, kinds), Matching(examples, found, names))


def _right(
    example: Example, found: ObjectDetections, word_of: NDArray[np.str_]
) -> NDArray[np.bool_]:
    right = np.zeros(len(found.boxes), np.bool_)
    if not example.items:
        return right
    ours, true = found.boxes[:, None], np.array([item.box for item in example.items])
    sides = np.minimum(ours[..., 2:], true[:, 2:]) - np.maximum(ours[..., :2], true[:, :2])
    common = sides.clip(0).prod(-1)
    areas = (ours[..., 2:] - ours[..., :2]).prod(-1) + (true[:, 2:] - true[:, :2]).prod(-1)
    same = word_of[found.classes][:, None] == word_of[[item.label for item in example.items]]
    ious = same * common / (areas - common)
    for i, row in enumerate(ious):
        if row.max() >= MATCH_IOU:
            right[i] = True
            ious[:, row.argmax()] = 0
    return right
