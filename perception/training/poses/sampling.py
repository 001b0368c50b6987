"""Draws batches of short, labelled windows, each as a new camera would have seen it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from perception.behaviour.posture.features import FORGET_S, HAS_STANCE, STEP_S, features_of
from perception.behaviour.posture.skeleton import (
    ANKLES,
    HIPS,
    KNEES,
    VISIBILITY,
    VISIBLE,
    Floats,
    Skeleton,
)
from perception.training.poses.mocap import RATE_HZ, Take
from perception.training.poses.mocap_labels import (
    EVERYDAY,
    EVERYDAY_POSES,
    UNLABELLED,
    Labels,
    label_frames,
)
from perception.training.poses.synthetic import misfits, projection
from perception.training.poses.synthetic.mannequin import ALL_STANCES, act
from taktsight_common.rules import POSES

STEPS = 28
LYING = POSES.index("lying")
ON_FOOT = [POSES.index(pose) for pose in ("standing", "walking")]
MOVING = [POSES.index(pose) for pose in ("walking", "crawling", "climbing")]
NEED_LEGS = [POSES.index(pose) for pose in ("sitting", "squatting", "climbing")]
"""With the legs hidden these look like standing, which is what a worker behind a bench does."""

# Climbing is rare, and looks like the middle of many other movements.
_SHARES = np.array(
    [
        {"climbing": 0.5, "sitting": 1.5, "squatting": 1.5, "crawling": 1.4}.get(pose, 1)
        for pose in POSES
    ]
)


@dataclass(frozen=True, slots=True)
class Clip:
    """One person's motion without a break: joints in 3D, or the skeletons that a camera saw."""

    person: str
    t: NDArray[np.float64]
    frames: Floats
    labels: Labels
    origin: str = ""
    """The file that it came from."""

    @property
    def is_filmed(self) -> bool:
        return bool(self.frames.shape[-1] != 3)


def clip_of_take(take: Take) -> Clip:
    return Clip(take.person, np.arange(len(take.joints)) / RATE_HZ, take.joints, label_frames(take))


def mannequin_clips(count: int, rng: np.random.Generator) -> list[Clip]:
    """Each pose is taken up from another, most often standing, and left again."""
    clips = []
    for number in range(count):
        pose = POSES[number % len(POSES)]
        joints, labels = _going_down(rng) if pose == "lying" else _taking_up(pose, rng)
        clips.append(Clip("mannequin", np.arange(len(joints)) / RATE_HZ, joints, labels))
    return clips


def _taking_up(pose: str, rng: np.random.Generator) -> tuple[Floats, Labels]:
    before, after = rng.choice([*["standing"] * 6, *["walking"] * 3, *POSES], 2)
    poses = [before, pose, "lying" if pose == "crawling" and rng.random() < 0.4 else after]
    return act(poses, rng, rng.uniform(1.5, 3.5), rng.uniform(0.5, 1.5), ALL_STANCES)


def _going_down(rng: np.random.Generator) -> tuple[Floats, Labels]:
    """Few people topple like a plank: most crumple through other poses, and their feet slide."""
    start = rng.choice(["standing", "walking"])
    through = rng.choice(["sitting", "sitting", "squatting", "bending"], rng.integers(3))
    poses = [start, start, *through, *["lying"] * 3, rng.choice(POSES)]
    joints, labels = act(poses, rng, rng.uniform(0.1, 1.3), rng.uniform(0.4, 1.2), ALL_STANCES)
    reach = (joints[:, HIPS] - joints[:, ANKLES]).mean(1, keepdims=True)
    joints[..., ::2] -= 1.3 * rng.random() * reach[..., ::2]
    return joints, labels


class Pool:
    """Clips of one kind, end to end. A pose or a person with few frames is drawn more often."""

    def __init__(self, clips: Sequence[Clip]) -> None:
        lengths = [len(clip.t) for clip in clips]
        starts_s = np.cumsum([0, *(np.ptp(clip.t) + 10 * FORGET_S for clip in clips)])
        self._t = np.concatenate([c.t - c.t[0] + s for c, s in zip(clips, starts_s, strict=False)])
        self._frames = np.concatenate([clip.frames for clip in clips])
        self._labels = np.concatenate([clip.labels for clip in clips])
        self._last = np.repeat(np.cumsum(lengths) - 1, lengths)
        self._first = self._last + 1 - np.repeat(lengths, lengths)
        on_foot = np.where(np.isin(self._labels, ON_FOOT), np.arange(len(self._t)), -1)
        self._last_on_foot = np.maximum.accumulate(on_foot)
        self._is_filmed = clips[0].is_filmed
        _, people = np.unique([clip.person for clip in clips], return_inverse=True)
        _, group, sizes = np.unique(
            np.repeat(people, lengths) * (len(POSES) + 2) + self._labels,
            return_inverse=True,
            return_counts=True,
        )
        weights = sizes[group] ** -0.5 * (self._labels >= 0)
        totals = np.bincount(self._labels.clip(0), weights, len(POSES)) + 1e-9
        self._cumulative = np.cumsum(weights * (_SHARES / totals)[self._labels.clip(0)])

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Floats, Labels]:
        """Features and labels, each `count` x STEPS."""
        anchors = np.searchsorted(self._cumulative, rng.random(count) * self._cumulative[-1])
        step_s = np.minimum(STEP_S + rng.exponential(0.045, (count, 1)), 0.5)
        rows = self._rows_around(anchors, step_s, rng)
        rows = np.column_stack([self._stance_before(rows[:, 0], rng), rows])
        labels, stopped = self._labels[rows], np.diff(rows, prepend=-1) == 0
        stopped[:, 1] = False
        labels[stopped & np.isin(labels, MOVING)] = UNLABELLED
        skeletons, is_loose = self._see(self._frames[rows], labels, rng)
        tempo = np.exp(rng.normal(0, 0.15, (count, 1)))
        elapsed_s = np.where(stopped, step_s, np.diff(self._t[rows], prepend=0)) * tempo
        elapsed_s[:, :2] = 2 * FORGET_S
        features = features_of(skeletons, elapsed_s.astype(np.float32))

        # A label must follow from what the network is shown.
        has_sunk = (labels == LYING) & (features[..., HAS_STANCE] > 0)
        labels[is_loose & ~has_sunk] = UNLABELLED
        labels[is_loose & np.isin(self._labels[rows], range(EVERYDAY_POSES))] = EVERYDAY
        legless = (skeletons[:, 1:, KNEES, VISIBILITY] < VISIBLE).all(-1)
        legless = np.logical_and.accumulate(legless, axis=1)
        features, labels = features[:, 1:], labels[:, 1:]
        labels[legless & np.isin(labels, NEED_LEGS)] = EVERYDAY
        return features, labels

    def _stance_before(self, starts: Labels, rng: np.random.Generator) -> Labels:
        """When the person was last on their feet. Some windows get an older stance, or none."""
        chance = rng.random(len(starts))
        age = np.where(chance < 0.22, rng.integers(4 * RATE_HZ, size=len(starts)), 0)
        rows = self._last_on_foot[np.maximum(starts - age, self._first[starts])]
        return np.where((rows < self._first[starts]) | (chance > 0.8), starts, rows)

    def _rows_around(self, anchors: Labels, step_s: Floats, rng: np.random.Generator) -> Labels:
        """A third of the still poses are held, as a worker holds them and an exercise does not."""
        count = len(anchors)
        offsets = np.arange(STEPS) - rng.integers(STEPS, size=(count, 1))
        can_hold = np.isin(self._labels[anchors], MOVING, invert=True)[:, None]
        chance = rng.random((count, 1))
        offsets = np.where(can_hold & (chance < 0.35), np.minimum(offsets, 0), offsets)
        offsets = np.where(can_hold & (chance < 0.12), 0, offsets)
        offsets_s = offsets * np.ceil(step_s * RATE_HZ) / RATE_HZ
        rows = np.searchsorted(self._t, self._t[anchors, None] + offsets_s - 0.01)
        return np.asarray(rows.clip(self._first[anchors, None], self._last[anchors, None]))

    def _see(
        self, frames: Floats, labels: Labels, rng: np.random.Generator
    ) -> tuple[Skeleton, projection.Mask]:
        """The skeletons, and the frames in which they have come loose from the body."""
        count = len(frames)
        if self._is_filmed:
            skeletons = projection.misjudge(frames, rng, share=0.5)
            is_loose = np.zeros(labels.shape, bool)
        else:
            ideal = projection.film(frames, projection.training_angles_deg(count, rng), rng)
            skeletons, heights_m = (
                projection.misjudge(ideal, rng),
                misfits.shoulder_heights_m(frames),
            )
            misfits.unsettle(skeletons, heights_m, rng)
            is_loose = misfits.loosen(skeletons, heights_m, labels == LYING, rng)
        projection.occlude(skeletons, rng)
        projection.mirror(skeletons, rng.random(count) < 0.5)
        return skeletons, is_loose
