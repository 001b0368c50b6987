"""How often a network names the pose that a frame is labelled with."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from perception.behaviour.network import PoseNetwork
from perception.behaviour.posture.features import STEP_S, features_of
from perception.behaviour.posture.reader import SURE
from perception.behaviour.posture.skeleton import KNEES, VISIBILITY, VISIBLE, Floats
from perception.training.poses.mocap_labels import Labels
from perception.training.poses.sampling import Clip
from perception.training.poses.synthetic import projection
from taktsight_common.rules import POSES

Classifier: TypeAlias = Callable[[Floats], Floats]
"""From views x time x features to views x time x the probability of each pose."""
Confusion: TypeAlias = NDArray[np.int64]
"""Frames by label (POSES) and by answer (POSES, then unknown)."""


@dataclass(frozen=True, slots=True)
class Exam:
    """One clip at the rate at which the product reads it, from one or more views."""

    features: Floats
    labels: Labels
    has_knees: NDArray[np.bool_]
    """Views x time."""


def exam_of(clip: Clip, rng: np.random.Generator, views: int = 12) -> Exam:
    """Motion capture is filmed from angles that training never uses."""
    rows = [0]
    while (row := int(np.searchsorted(clip.t, clip.t[rows[-1]] + STEP_S))) < len(clip.t):
        rows.append(row)
    skeletons = clip.frames[None, rows]
    if not clip.is_filmed:
        joints = np.repeat(skeletons, views, axis=0)
        skeletons = projection.film(joints, projection.test_angles_deg(views, rng), rng)
        skeletons = projection.misjudge(skeletons, rng)
        projection.occlude(skeletons, rng)
    elapsed_s = np.diff(clip.t[rows], prepend=clip.t[0] - STEP_S).astype(np.float32)
    features = features_of(skeletons, np.tile(elapsed_s, (len(skeletons), 1)))
    has_knees = skeletons[..., KNEES, VISIBILITY].max(axis=-1) > VISIBLE
    return Exam(features, clip.labels[rows], has_knees)


def classifier_of(network: PoseNetwork) -> Classifier:
    def classify(features: Floats) -> Floats:
        memory, answers = network.blank_memory(len(features)), []
        for frame in features.swapaxes(0, 1):
            chances, memory = network.step(frame, memory)
            answers.append(chances)
        return np.stack(answers, axis=1)

    return classify


def confusion_of(
    classify: Classifier, exams: Iterable[Exam], knees: bool | None = None
) -> Confusion:
    """`knees` keeps only the frames in which a knee shows, or only those in which none does."""
    confusion = np.zeros((len(POSES), len(POSES) + 1), np.int64)
    for exam in exams:
        labels = np.broadcast_to(exam.labels, exam.has_knees.shape)
        counted = (labels >= 0) & ((exam.has_knees == knees) | (knees is None))
        chances = classify(exam.features)[counted]
        answers = np.where(chances.max(-1) >= SURE, chances.argmax(-1), len(POSES))
        np.add.at(confusion, (labels[counted], answers), 1)
    return confusion


def recalls(confusion: Confusion) -> dict[str, float]:
    """For each pose that occurs. An answer of unknown is a wrong answer."""
    totals = confusion.sum(axis=1)
    return {pose: float(confusion[i, i] / totals[i]) for i, pose in enumerate(POSES) if totals[i]}


def mean_recall(confusion: Confusion, poses: Sequence[str] = POSES) -> float:
    scores = [score for pose, score in recalls(confusion).items() if pose in poses]
    return sum(scores) / len(scores) if scores else float("nan")
