"""The public recordings of repeated tasks as curves, and who serves as a reference for whom."""

import csv
import lzma
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.reporting import DATA
from perception.progress.curves.curve import Curve
from perception.training.poses.mocap import RATE_HZ, read_takes

REFERENCES = 12
CAMERA_FPS = 30
LANDMARK_NOISE = 0.01
"""Of the body's height, on each coordinate of each frame."""

# Head, shoulders, elbows, wrists and hips: the points that a station's camera follows.
_UPPER_BODY = {
    "ui-prmd": [f"marker{number}" for number in (0, 9, 16, 11, 18, 13, 20, 23, 24)],
    "crafts": ["head"]
    + [f"{side}_{joint}" for joint in ("shoulder", "elbow", "wrist", "hip") for side in "lr"],
}
_UP_LAST = {"ui-prmd": "xyz", "crafts": "xzy"}


@dataclass(frozen=True)
class Recorded:
    task: str
    subject: str
    curve: Curve


@dataclass(frozen=True)
class Fold:
    references: list[Curve]
    executions: list[Curve]


@cache
def recordings(name: str, data: Path = DATA) -> list[Recorded]:
    with (data / "cycles/index.csv").open() as index:
        rows = [row for row in csv.DictReader(index) if row["set"].startswith(name)]
    return [Recorded(row["task"], row["subject"], _curve(data / "cycles", row)) for row in rows]


def everyday_actions(data: Path = DATA) -> dict[str, list[Recorded]]:
    """Two more sets, of short actions. Kard is held out: choose no constant by it."""
    columns = tuple(f"joint{number}_{axis}" for number in range(13) for axis in "xyz")
    sets: dict[str, list[Recorded]] = {"kard": [], "hdm05": []}
    for number, take in enumerate(read_takes(data)):
        if (name := take.person.partition("/")[0]) in sets:
            t = np.arange(len(take.joints)) / RATE_HZ
            values = take.joints.reshape(len(t), -1).astype(float)
            curve = Curve(str(number), columns, t, values, float(t[-1]))
            sets[name].append(Recorded(take.description, take.person, curve))
    return sets


def filmed(name: str, seed: int, data: Path = DATA) -> list[Recorded]:
    """Simulated: one camera for each task, with each execution at another place and size."""
    random = np.random.default_rng(seed)
    bearings = defaultdict(lambda: random.uniform(0, 2 * np.pi))
    return [
        replace(one, curve=_film(one.curve, name, bearings[one.task], random))
        for one in recordings(name, data)
    ]


def folds(recorded: list[Recorded], seed: int, references: int = REFERENCES) -> Iterator[Fold]:
    """References come from other people where there are any, and else from other executions."""
    random = np.random.default_rng(seed)
    for task in sorted({one.task for one in recorded}):
        alike = [one for one in recorded if one.task == task]
        subjects = sorted({one.subject for one in alike})
        groups = [[one for one in alike if one.subject == subject] for subject in subjects]
        for group in groups if len(subjects) > 1 else [[one] for one in alike]:
            judged = {one.curve.name for one in group}
            others = [one.curve for one in alike if one.curve.name not in judged]
            chosen = random.permutation(len(others))[:references]
            yield Fold([others[at] for at in chosen], [one.curve for one in group])


def _curve(folder: Path, row: dict[str, str]) -> Curve:
    path = folder / row["file"]
    if row["set"] in ("ui-prmd", "lego"):
        values = np.loadtxt(path, delimiter="," if row["set"] == "ui-prmd" else None)
        t = np.arange(len(values)) / float(row["fps"] or CAMERA_FPS)  # LEGO's rate is not known.
        columns = [f"marker{at // 3}_{'xyz'[at % 3]}" for at in range(values.shape[1])]
    else:
        with lzma.open(path, "rt") as file:
            columns = file.readline().strip().split(",")[1:]
            table = np.loadtxt(file, delimiter=",")
        t, values = table[:, 0] - table[0, 0], table[:, 1:]
    return Curve(row["file"], tuple(columns), t, values, float(t[-1]))


def _film(curve: Curve, name: str, bearing: float, random: np.random.Generator) -> Curve:
    t = np.arange(0, curve.duration_s + 1e-3, 1 / CAMERA_FPS)
    rows = np.searchsorted(curve.t, t - 2e-3)
    columns = [f"{point}_{axis}" for point in _UPPER_BODY[name] for axis in _UP_LAST[name]]
    east, north, up = curve.select(columns).values[rows].reshape(len(t), -1, 3).transpose(2, 0, 1)
    heights = [column for column in curve.columns if column.endswith(_UP_LAST[name][2])]
    height = np.ptp(curve.select(heights).values, axis=1).max()
    picture = np.stack([east * np.cos(bearing) + north * np.sin(bearing), -up], -1) / height
    picture += random.normal(0, LANDMARK_NOISE, picture.shape)
    picture = picture * random.uniform(150, 400) + random.uniform(0, 500, 2)
    names = tuple(f"{point}_{axis}" for point in _UPPER_BODY[name] for axis in "xy")
    return Curve(curve.name, names, t, picture.reshape(len(t), -1), float(t[-1]))
