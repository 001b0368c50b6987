"""Reads public motion capture (BVH, Acclaim, Kinect and Vicon) as 13 joints at 30 Hz."""

import csv
import lzma
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from perception.behaviour.posture.skeleton import Floats

Metres: TypeAlias = NDArray[np.floating[Any]]

RATE_HZ = 30


@dataclass(frozen=True, slots=True)
class Take:
    """One motion-capture recording of one person."""

    person: str
    """The set and its own name for the subject, such as "kard/s03"."""
    description: str
    joints: Floats
    """Frames x 13 x (x, y, z) in metres, right-handed, y up."""


def read_takes(data: Path) -> Iterator[Take]:
    """Every take listed in `mocap/index.csv` and `cycles/index.csv` that shows a whole body."""
    for folder, naming in (("mocap", "description"), ("cycles", "task")):
        with (data / folder / "index.csv").open(newline="", encoding="utf-8") as index:
            for row in csv.DictReader(index):
                if reader := _READERS.get(row["set"]):
                    joints = reader(data / folder / row["file"], float(row["fps"]))
                    person = f"{row['set']}/{row['subject']}"
                    yield Take(person, row[naming], joints.astype(np.float32))


def _frames(count: int, fps: float) -> list[int]:
    return [int(frame) for frame in np.arange(0, count - 0.5, fps / RATE_HZ).round()]


def _sides(names: str, left: str, right: str) -> list[str]:
    return [side + name for name in names.split() for side in (left, right)]


def _read_bvh(path: Path, fps: float) -> Metres:
    hierarchy, motion = lzma.decompress(path.read_bytes()).decode().split("MOTION")
    rows = motion.strip().splitlines()[2:]
    values = np.loadtxt([rows[frame] for frame in _frames(len(rows), fps)])
    places, chain, name, column = {}, [(np.zeros(3), Rotation.identity())], "", 0
    for word, *rest in filter(None, map(str.split, hierarchy.splitlines())):
        if word in ("ROOT", "JOINT", "End"):
            name = f"{name} end" if word == "End" else rest[0]
        elif word == "OFFSET":
            place, turn = chain[-1]
            chain.append((place + turn.apply(np.array(rest, float)), turn))
            places[name] = chain[-1][0]
        elif word == "CHANNELS":
            channels = values[:, column : column + int(rest[0])]
            column += int(rest[0])
            place, turn = chain[-1]
            places[name] = channels[:, :3] if rest[0] == "6" else place
            order = "".join(channel[0] for channel in rest[-3:])
            own = Rotation.from_euler(order, channels[:, -3:], degrees=True)
            chain[-1] = places[name], turn * own
        elif word == "}":
            chain.pop()
    limbs = _sides("Arm ForeArm Hand UpLeg Leg Foot", "Left", "Right")
    head = (places["Head"] + places["Head end"]) / 2
    return np.asarray(np.stack([head, *(places[name] for name in limbs)], axis=1) / 100)


@dataclass(frozen=True, slots=True)
class _Bone:
    """One bone of a BVH or Acclaim skeleton."""

    name: str
    parent: str
    offset: Floats
    axes: Rotation
    freedoms: list[int]


@cache
def _read_asf(path: Path) -> list[_Bone]:
    """Parents come before their children."""
    bone_data, hierarchy = path.read_text("latin-1").split(":bonedata")[1].split(":hierarchy")
    blocks = {}
    for block in re.findall(r"begin(.*?)\bend\b", bone_data, re.DOTALL):
        lines = {word: rest for word, *rest in filter(None, map(str.split, block.splitlines()))}
        blocks[lines["name"][0]] = lines
    return [
        _Bone(
            name,
            parent,
            np.array(blocks[name]["direction"], np.float32) * float(blocks[name]["length"][0]),
            Rotation.from_euler("xyz", np.array(blocks[name]["axis"][:3], float), degrees=True),
            ["xyz".index(freedom[1]) for freedom in blocks[name].get("dof", [])],
        )
        for parent, *children in filter(None, map(str.split, hierarchy.splitlines()))
        for name in children
    ]


def _read_amc(path: Path, fps: float) -> Metres:
    frames = re.split(r"\n\d+\s*\n", lzma.decompress(path.read_bytes()).decode("latin-1"))[1:]
    values: dict[str, list[list[str]]] = {}
    for frame in _frames(len(frames), fps):
        for name, *numbers in filter(None, map(str.split, frames[frame].splitlines())):
            values.setdefault(name, []).append(numbers)
    root = np.array(values["root"], float)
    ends, turns = {"root": root[:, :3]}, {"root": Rotation.from_euler("xyz", root[:, 3:], True)}
    subject = re.sub(r"^(HDM_[a-z]+|\d+).*", r"\1", path.name)
    for bone in _read_asf(path.with_name(f"{subject}.asf")):
        angles = np.zeros((len(root), 3))
        angles[:, bone.freedoms] = np.array(values.get(bone.name, []), float)
        own = bone.axes * Rotation.from_euler("xyz", angles, degrees=True) * bone.axes.inv()
        turns[bone.name] = turns[bone.parent] * own
        ends[bone.name] = ends[bone.parent] + turns[bone.name].apply(bone.offset)
    limbs = _sides("clavicle humerus radius hipjoint femur tibia", "l", "r")
    head = (ends["upperneck"] + ends["head"]) / 2
    return np.asarray(np.stack([head, *(ends[name] for name in limbs)], axis=1) * (0.0254 / 0.45))


def _read_kinect(path: Path, fps: float) -> Metres:
    joints = np.loadtxt(path, np.float32).reshape(-1, 15, 3)
    joints[..., 2] *= -1  # The Kinect's axes are left-handed.
    return joints[_frames(len(joints), fps)][:, [0, 5, 2, 6, 3, 7, 4, 12, 9, 13, 10, 14, 11]] / 1000


# The markers whose mean stands for each joint. Hips lie a hand's breadth below the pelvis markers.
_VICON_MARKERS = [
    [0, 1, 2, 3], [9], [16], [11], [18], [13, 14], [20, 21],
    [23, 23, 25], [24, 24, 26], [28], [34], [30], [36],
]  # fmt: skip


def _read_vicon(path: Path, fps: float) -> Metres:
    markers: Metres = np.loadtxt(path, np.float32, delimiter=",").reshape(-1, 39, 3)
    markers = markers[_frames(len(markers), fps)][..., [1, 2, 0]] / 1000
    markers = markers[markers.any(axis=-1).all(axis=-1)]  # A hidden marker is written as zeros.
    joints = np.stack([markers[:, group].mean(axis=1) for group in _VICON_MARKERS], axis=1)
    trunk = (joints[:, 1:3] - joints[:, 7:9]).mean(axis=1, keepdims=True)
    joints[:, 7:9] -= 0.08 * trunk / np.linalg.norm(trunk, axis=-1, keepdims=True)
    return joints


_READERS: dict[str, Callable[[Path, float], Metres]] = {
    "accad": _read_bvh,
    "cmu": _read_amc,
    "hdm05": _read_amc,
    "kard": _read_kinect,
    "ui-prmd": _read_vicon,
}
