"""Adapts the shipped network to a site's own recordings, and measures what that is worth."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from perception.behaviour.network import PoseNetwork, shipped_network
from perception.behaviour.posture.skeleton import Floats
from perception.training.poses.fitting import PerFrame, Temporal, fit
from perception.training.poses.mocap_labels import UNLABELLED
from perception.training.poses.outliers import Outlier, angles_by_pose, without_outliers
from perception.training.poses.sampling import Clip, Pool, mannequin_clips
from perception.training.poses.scoring import (
    Confusion,
    classifier_of,
    confusion_of,
    exam_of,
    mean_recall,
)
from taktsight_api.errors import BadInput

LEARNING_RATE = 1.5e-3
LEAST_FRAMES = 20
CURVE_POINTS = 10


@dataclass(frozen=True, slots=True)
class Retraining:
    """The retrained network, and all that its report shows."""

    network: PoseNetwork
    """Trained on every recording. The scores are those of a twin denied the test frames."""
    split: str
    angles: dict[str, Floats]
    outliers: list[Outlier]
    curve: list[tuple[int, float, float]]
    """The step, and the mean recall on the training and on the test frames."""
    confusions: dict[str, Confusion]
    """On the test frames, for "shipped", "retrained" and "per-frame"."""


def retrain(
    clips: Sequence[Clip], steps: int, seed: int, show: Callable[[int], None]
) -> Retraining:
    """Takes twice `steps`. The mannequin acts alongside, so that no other pose is forgotten."""
    if (labelled := sum((clip.labels != UNLABELLED).sum() for clip in clips)) < LEAST_FRAMES:
        raise BadInput(f"only {labelled} frames have a pose; record at least {LEAST_FRAMES}")
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    rehearsal = Pool(mannequin_clips(480, rng)), 0.6
    training, testing, split = split_clips(clips)
    seen, unseen = ([exam_of(clip, rng) for clip in part] for part in (training, testing))
    twin, per_frame = Temporal.starting_from(shipped_network()), PerFrame()
    curve = []

    def measure(step: int) -> None:
        show(step)
        if step % max(steps // CURVE_POINTS, 1) == 0:
            classify = classifier_of(twin.export())
            on_seen, on_unseen = (mean_recall(confusion_of(classify, it)) for it in (seen, unseen))
            curve.append((step, on_seen, on_unseen))

    measure(0)
    pools = [(Pool(without_outliers(training)[0]), 0.4), rehearsal]
    fit([twin, per_frame], pools, steps, LEARNING_RATE, rng, measure)
    cleaned, outliers = without_outliers(clips)
    final, pools = Temporal.starting_from(shipped_network()), [(Pool(cleaned), 0.4), rehearsal]
    fit([final], pools, steps, LEARNING_RATE, rng, lambda step: show(steps + step))
    confusions = {
        "shipped": confusion_of(classifier_of(shipped_network()), unseen),
        "retrained": confusion_of(classifier_of(twin.export()), unseen),
        "per-frame": confusion_of(per_frame.chances, unseen),
    }
    return Retraining(final.export(), split, angles_by_pose(clips), outliers, curve, confusions)


def split_clips(clips: Sequence[Clip]) -> tuple[list[Clip], list[Clip], str]:
    """Training clips, test clips, and a sentence that says how they were chosen."""
    people = sorted({clip.person for clip in clips})
    if len(people) > 1:
        held = people[::-4]
        return (
            [clip for clip in clips if clip.person not in held],
            [clip for clip in clips if clip.person in held],
            f"Tested on {len(held)} of {len(people)} people, whom training did not see.",
        )
    labels = np.concatenate([clip.labels for clip in clips])
    late = np.zeros(len(labels), bool)
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        late[rows[max(len(rows) * 3 // 4, 1) :]] = True
    parts = np.split(late, np.cumsum([len(clip.t) for clip in clips])[:-1])
    pairs = list(zip(clips, parts, strict=True))
    return (
        [replace(clip, labels=np.where(it, UNLABELLED, clip.labels)) for clip, it in pairs],
        [replace(clip, labels=np.where(it, clip.labels, UNLABELLED)) for clip, it in pairs],
        "Tested on the last quarter of each pose. With one person that flatters the model:"
        " record a second, with --person.",
    )
