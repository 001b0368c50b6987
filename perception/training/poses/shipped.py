"""The recipe for the weights that ship: public motion capture, the mannequin, and public video."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from perception.behaviour.falls.geometry import Body
from perception.people.person import Person
from perception.people.tracker import PeopleTracker
from perception.training.poses.mocap import read_takes
from perception.training.poses.mocap_labels import UNLABELLED
from perception.training.poses.recordings import clips_of, read_spans, samples_of
from perception.training.poses.sampling import Clip, Pool, clip_of_take, mannequin_clips
from perception.video.recording import Recording
from taktsight_common.rules import POSES

VIDEO_LABELS = Path(__file__).with_name("video_labels.csv")
"""Model-labelled, from contact sheets of the clips."""
PERMITTED = ("accad", "cmu", "kard", "ui-prmd", "gmdcsa24", "intel")
"""The sets that are free for commercial use and not share-alike."""
STEPS = 5000
LEARNING_RATE = 8e-3


def tracked(video: Path) -> Iterator[tuple[float, Sequence[Person]]]:
    with Recording(video) as recording:
        tracker = PeopleTracker()
        yield from ((frame.t, tracker.update(frame)) for frame in recording)


def public_clips(
    data: Path, scenes_of: Callable[[Path], Iterator[tuple[float, Sequence[Person]]]] = tracked
) -> list[Clip]:
    """All motion capture and labelled video, with the sets that are for testing only."""
    clips = [clip_of_take(take) for take in read_takes(data)]
    for file, spans in read_spans(VIDEO_LABELS).items():
        clips += clips_of(samples_of(scenes_of(data / "video" / file), spans), file)
    return clips


def may_train_on(clip: Clip) -> bool:
    return clip.person.partition("/")[0] in PERMITTED


def training_pools(clips: Sequence[Clip], rng: np.random.Generator) -> list[tuple[Pool, float]]:
    permitted = list(filter(may_train_on, clips))
    return [
        (Pool([clip for clip in permitted if not clip.is_filmed]), 0.5),
        (Pool(mannequin_clips(2400, rng)), 0.4),
        (Pool([_trusted(clip) for clip in permitted if clip.is_filmed]), 0.1),
    ]


def _trusted(clip: Clip) -> Clip:
    """BlazePose often fits an upright figure to a fallen body. That must not be learnt as lying."""
    erect = np.array([Body.of(0, skeleton).is_erect for skeleton in clip.frames])
    misfit = erect & (clip.labels == POSES.index("lying"))
    return replace(clip, labels=np.where(misfit, UNLABELLED, clip.labels))
