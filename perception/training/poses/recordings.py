"""Labelled landmarks from video, and the CSV in which a site keeps them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from perception.behaviour.posture.features import FORGET_S
from perception.behaviour.posture.skeleton import JOINTS, SCALE, Skeleton, skeleton_of
from perception.people.person import Person
from perception.training.poses.mocap_labels import UNLABELLED
from perception.training.poses.sampling import Clip
from taktsight_api.errors import BadInput
from taktsight_common.exports import Cell, delimited
from taktsight_common.rules import POSES
from taktsight_common.sheets import parse_number, read_sheet

FORMAT = 1
LARGEST = 1e9
_JOINT_NAMES = [
    "head",
    *(f"{side}_{joint}" for joint in ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
      for side in ("left", "right")),
]  # fmt: skip
_JOINT_COLUMNS = [f"{j}_{part}" for j in _JOINT_NAMES for part in ("x", "y", "depth", "visibility")]


@dataclass(frozen=True, slots=True)
class Span:
    """A stretch of a video in which one person holds one pose."""

    pose: str
    person: str
    start_s: float = 0.0
    end_s: float = math.inf


@dataclass(frozen=True, slots=True)
class Sample:
    """One row of a recording: a skeleton at one time, and its label."""

    t: float
    person: str
    pose: str
    """Empty between spans: such frames still show the network what led up to a pose."""
    skeleton: Skeleton


def samples_of(
    scenes: Iterable[tuple[float, Sequence[Person]]], spans: Sequence[Span]
) -> list[Sample]:
    """The largest person in each frame, under the name of the nearest span's person."""
    samples = []
    for t, people in scenes:
        skeletons = [
            skeleton_of(person.landmarks, person.world)
            for person in map(Person.unsqueezed, people)
            if person.landmarks is not None and person.world is not None
        ]
        if skeletons:
            span = min(spans, key=lambda span: max(span.start_s - t, t - span.end_s))
            pose = span.pose if span.start_s <= t <= span.end_s else ""
            largest = max(skeletons, key=lambda skeleton: float(skeleton[0, SCALE]))
            samples.append(Sample(t, span.person, pose, largest))
    return samples


def clips_of(samples: Sequence[Sample], origin: str) -> list[Clip]:
    """Cuts where the person changes, or time jumps."""
    cuts = [
        row
        for row, (a, b) in enumerate(pairwise(samples), 1)
        if a.person != b.person or not 0 < b.t - a.t <= FORGET_S
    ]
    runs = (samples[start:end] for start, end in pairwise([0, *cuts, len(samples)]))
    return [
        Clip(
            run[0].person,
            np.array([it.t for it in run]),
            np.stack([it.skeleton for it in run]),
            np.array([POSES.index(it.pose) if it.pose else UNLABELLED for it in run]),
            origin,
        )
        for run in runs
        if any(it.pose for it in run)
    ]


def write_samples(path: Path, samples: Iterable[Sample]) -> None:
    rows: list[list[Cell]] = [["format", "person", "pose", "t", "px_per_m", *_JOINT_COLUMNS]]
    for it in samples:
        numbers = [it.t, it.skeleton[0, SCALE], *it.skeleton[:, :SCALE].flat]
        rows.append([FORMAT, it.person, it.pose, *(round(float(each), 4) for each in numbers)])
    path.write_text(delimited(rows), encoding="utf-8")


def read_samples(path: Path) -> list[Sample]:
    table = _Table(path, ["pose", "t", "px_per_m", *_JOINT_COLUMNS])
    samples = []
    for row in table.rows:
        if table.text(row, "format") and table.number(row, "format") != FORMAT:
            raise table.fault(row, "format", "it needs a later release of Taktsight")
        skeleton = np.full((JOINTS, 5), table.number(row, "px_per_m"), np.float32)
        if skeleton[0, SCALE] <= 0:
            raise table.fault(row, "px_per_m", "it must be above 0")
        numbers = [table.number(row, column) for column in _JOINT_COLUMNS]
        skeleton[:, :SCALE] = np.reshape(numbers, (JOINTS, SCALE))
        person = table.text(row, "person").lstrip("'").casefold()
        samples.append(Sample(table.number(row, "t"), person, table.pose(row), skeleton))
    if not any(sample.pose for sample in samples):
        raise BadInput(f"{path}: no row has a pose")
    return samples


def read_spans(path: Path, person: str = "") -> dict[str, list[Span]]:
    """By the `file` column, or all under "" where there is none."""
    table = _Table(path, ["pose", "start_s", "end_s"])
    listed = []
    for row in table.rows:
        start_s, end_s = table.number(row, "start_s"), table.number(row, "end_s")
        span = Span(table.pose(row), table.text(row, "person") or person, start_s, end_s)
        if not 0 <= start_s < end_s:
            raise table.fault(row, "end_s", "it must come after start_s, and that at 0 or later")
        listed.append((table.text(row, "file"), span, row))
    spans: dict[str, list[Span]] = {file: [] for file, _, _ in listed}
    for file, span, row in sorted(listed, key=lambda it: it[1].start_s):
        if spans[file] and span.start_s < spans[file][-1].end_s:
            raise table.fault(row, "start_s", "this stretch overlaps another row's")
        spans[file].append(span)
    if not spans:
        raise BadInput(f"{path}: there are no rows under the header")
    return spans


class _Table:
    """Cells by the name of their column, whatever its letter case."""

    def __init__(self, path: Path, required: Sequence[str]) -> None:
        sheet = read_sheet(path, lambda cells: "pose" in map(_column_name, cells))
        names = [_column_name(cell) for cell in sheet.header]
        self._path, self._decimal_comma = path, sheet.decimal_comma
        self._columns = {name: index for index, name in enumerate(names)}
        self.rows = sheet.rows
        for name in required:
            if names.count(name) != 1:
                raise BadInput(f"{path}: it needs one column named {name}")

    def text(self, row: tuple[int, list[str]], column: str) -> str:
        cell = row[1][self._columns[column]] if column in self._columns else ""
        return cell.replace("\xa0", " ")

    def number(self, row: tuple[int, list[str]], column: str) -> float:
        try:
            number = parse_number(self.text(row, column), self._decimal_comma)
        except ValueError as error:
            raise self.fault(row, column, str(error)) from None
        if abs(number) > LARGEST:
            raise self.fault(row, column, f"{number:g} is too large")
        return number

    def pose(self, row: tuple[int, list[str]]) -> str:
        pose = self.text(row, "pose").lower()
        if pose not in ("", *POSES):
            raise self.fault(row, "pose", f"{pose[:40]!r} is not one of {', '.join(POSES)}")
        return pose

    def fault(self, row: tuple[int, list[str]], column: str, cause: str) -> BadInput:
        return BadInput(f"{self._path}, row {row[0]}, column {column}: {cause}")


def _column_name(cell: str) -> str:
    return "_".join(cell.lower().split())
