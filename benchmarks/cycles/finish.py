"""Predicts the finish of 100 pieces after 25, in streams that are joined from real clips.

python -m benchmarks.cycles.finish [tuning|held-out]

A stream plays a clip's labelled cycles round and round into a station with no references. The
standard time is that of the clip as filmed. The stream's tempo is from 2/3 to 3/2 of it, and
wanders a little. In a pause the picture is held. Every second clip by name was used for tuning.
"""

import csv
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.reporting import DATA, report
from perception.progress.stations.monitor import StationMonitor
from perception.video.frame import Frame, Image
from perception.video.recording import Recording
from taktsight_api.v1.observation_pb2 import Briefing, Station, StationTask

PIECES, ASKED_AFTER = 100, 25
WELL_COUNTED = 5
"""A count is sent once a second, so it may be four fast cycles behind."""
FUTURES = 20
"""Each first quarter is continued so many times, which needs no video."""
WANDER = 0.005
"""The deviation of the tempo's logarithm from one cycle to the next."""
FPS, WIDTH, EPOCH = 25, 240, 1_800_000_000
HALVES = ("tuning", "held-out")


class Kind(NamedTuple):
    pause_share: float
    longest_pause_cycles: float
    changes_tempo: bool
    """The work begins at the standard tempo, and takes up its own after 5 to 15 cycles."""


KINDS = {
    "no pauses": Kind(0, 1, False),
    "a pause in 25 cycles, of 1-5": Kind(0.04, 5, False),
    "the same, tempo changes": Kind(0.04, 5, True),
    "a pause in 10 cycles, of 1-10": Kind(0.1, 10, False),
}


class Clip(NamedTuple):
    t: np.ndarray
    images: list[Image]
    ends_s: np.ndarray


def clips(half: str) -> Iterator[tuple[int, Clip]]:
    with (DATA / "footage/index.csv").open() as index:
        rows = sorted(
            (row["name"], row["ends_s"]) for row in csv.DictReader(index) if row["ends_s"]
        )
    for seed, (name, ends) in list(enumerate(rows))[HALVES.index(half) :: 2]:
        with Recording(DATA / f"footage/{name}.mp4") as recording:
            t, images = zip(*((frame.t, _small(frame.image)) for frame in recording), strict=True)
        yield seed, Clip(np.array(t), list(images), np.array(ends.split(), float))


def _small(image: Image) -> Image:
    scale = WIDTH / max(image.shape)
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def durations(clip: Clip, kind: Kind, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The time of each cycle and of the pause before it, for futures that share a first quarter."""
    random, shape = np.random.default_rng([seed, *map(int, kind)]), (FUTURES, PIECES)
    tempo = np.full(PIECES, random.uniform(-1, 1) * np.log(1.5))
    tempo[: random.integers(5, 16) * kind.changes_tempo] = 0
    steps = random.normal(0, WANDER, shape)
    pauses = (random.random(shape) < kind.pause_share) * random.uniform(
        1, kind.longest_pause_cycles, shape
    )
    for draws in (steps, pauses):
        draws[:, :ASKED_AFTER] = draws[0, :ASKED_AFTER]
    pauses[:, 0] = 0
    cycles_s = np.resize(np.diff(clip.ends_s), PIECES) * np.exp(tempo + steps.cumsum(1))
    return cycles_s, pauses * cycles_s.mean()


def first_quarter(clip: Clip, cycles_s: np.ndarray, pauses_s: np.ndarray) -> Iterator[Frame]:
    stream_s = np.column_stack([pauses_s, cycles_s])[:ASKED_AFTER].cumsum()
    spans_s = np.column_stack([clip.ends_s[:-1], clip.ends_s[1:]])
    clip_s = np.resize(spans_s, (ASKED_AFTER, 2))
    for number, t in enumerate(np.arange(0, stream_s[-1], 1 / FPS), 1):
        cycle = int(stream_s[1::2].searchsorted(t))
        at_s = np.interp(t, stream_s[2 * cycle : 2 * cycle + 2], clip_s[cycle])
        yield Frame(clip.images[np.abs(clip.t - at_s).argmin()], number, t, EPOCH + t)


def predict(frames: Iterator[Frame], standard_s: float) -> tuple[np.ndarray, int]:
    """What the scheduler last heard: the finish's low end, middle and high end, and the count."""
    task = StationTask(job="J", operation="make", quantity=PIECES, pieces_per_cycle=1)
    task.duration.FromSeconds(round(standard_s))
    task.start_time.FromSeconds(EPOCH)
    task.tolerance.FromSeconds(0)
    finish_s, pieces = np.full(3, standard_s), 0
    with TemporaryDirectory() as nothing:
        briefing = Briefing(stations=[Station(name="station", task=task)])
        monitor = StationMonitor(briefing, Path(nothing), background=False)
        for frame in frames:
            for seen in monitor.update(frame, []):
                pieces = seen.work.pieces or pieces
                if seen.HasField("estimate"):
                    left = seen.estimate.low, seen.estimate.remaining, seen.estimate.high
                    finish_s = frame.t + np.array([s.ToMilliseconds() / 1000 for s in left])
    return finish_s, pieces


def score(name: str, trials: list[tuple[np.ndarray, float, np.ndarray]]) -> dict[str, object]:
    """Each trial is the true finishes, the standard time and the prediction."""
    true_s, standard_s, said_s = (np.array(column) for column in zip(*trials, strict=True))
    camera = np.abs(said_s[:, 1:2] / true_s - 1)
    standard = np.abs(standard_s[:, None] / true_s - 1)
    held = (said_s[:, :1] <= true_s) & (true_s <= said_s[:, 2:])
    return {
        "streams": name,
        "first quarters": len(trials),
        "camera %": 100 * camera.mean(),
        "standard %": 100 * standard.mean(),
        "ratio": camera.mean() / standard.mean(),
        "ratio of medians": np.median(camera) / np.median(standard),
        "range holds %": 100 * held.mean(),
    }


def main(half: str = "held-out") -> None:
    cv2.setNumThreads(1)
    trials: dict[str, list[tuple[np.ndarray, float, np.ndarray]]] = {name: [] for name in KINDS}
    well_counted = []
    for seed, clip in clips(half):
        standard_s = PIECES * float(np.diff(clip.ends_s).mean())
        for name, kind in KINDS.items():
            for again in (0, 100):
                cycles_s, pauses_s = durations(clip, kind, seed + again)
                said_s, pieces = predict(first_quarter(clip, cycles_s[0], pauses_s[0]), standard_s)
                trials[name].append(((cycles_s + pauses_s).sum(1), standard_s, said_s))
                if abs(pieces - ASKED_AFTER) <= WELL_COUNTED:
                    well_counted.append(trials[name][-1])
    trials["all"] = [trial for some in trials.values() for trial in some]
    trials[f"those counted within {WELL_COUNTED}"] = well_counted
    report(f"cycles-finish-{half}", [score(name, some) for name, some in trials.items()])


if __name__ == "__main__":
    main(*sys.argv[1:])
