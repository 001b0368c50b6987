"""Takes a recipe's references from a clip of the work."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from perception.behaviour.layout import Layout
from perception.people.person import Person
from perception.progress.counting.cycles import can_be_counted
from perception.progress.counting.repeats import clean_curves, find_repeats, is_whole
from perception.progress.curves.body import Trail, samples_in, worker_curve
from perception.progress.curves.curve import Curve
from perception.progress.curves.zone_curve import ZONE_COLUMNS, ZoneCurve
from perception.progress.references.library import MAX_TAUGHT, TAUGHT, ReferenceFolder
from perception.video.frame import Frame
from taktsight_api.errors import BadInput
from taktsight_api.v1.camera_pb2 import Camera

MAX_CLIP_S = 3600
IN_SIGHT = 0.5
"""A worker who is seen for less than this share of a clip does not describe its work."""


def teach(
    scenes: Iterable[tuple[Frame, Sequence[Person]]],
    folder: Path,
    station: str,
    recipe: str,
    *,
    camera: Camera | None = None,
    zone: str = "",
    cycles: int | None = None,
    replace: bool = False,
) -> list[Path]:
    """Returns the files written. `cycles` is how many the clip holds, where that is known.

    The references describe the worker's body if cycles can be counted by it, and else the zone.
    """
    found, faults = [], []
    for work in _descriptions(scenes, camera or Camera(), zone):
        try:
            found.append(_cut(work, cycles))
        except BadInput as fault:
            faults.append(fault)
    if not found:
        raise faults[0]
    stored = ReferenceFolder(folder, station, recipe)
    paths = stored.add(next(filter(can_be_counted, found), found[0]), TAUGHT)
    if replace:
        stored.forget(keep=paths)
    return paths


def _cut(work: Curve, cycles: int | None) -> list[Curve]:
    if cycles == 1:
        if not is_whole(work):
            raise BadInput("the clip is too short, or the worker is out of sight for too long")
        return [work]
    pieces = find_repeats(work, cycles)
    if cycles and abs(len(pieces) - cycles) > max(1, cycles // 5) and pieces:
        raise BadInput(f"the clip seems to hold {len(pieces)} cycles, not {cycles}")
    if references := clean_curves(work, pieces)[:MAX_TAUGHT]:
        return references
    raise BadInput(
        "no repeated motion was found in the clip; film three cycles or more and give their "
        "number with --cycles, or cut out one with --start, --end and --cycles 1"
    )


def _descriptions(
    scenes: Iterable[tuple[Frame, Sequence[Person]]], camera: Camera, zone: str
) -> list[Curve]:
    """The worker's body and the zone's motion, as far as the clip shows each."""
    layout, trail = Layout(camera), Trail(0.03, capacity=500_000)
    corners = camera.zones[zone].polygon if zone in camera.zones else ()
    motion, t_s, samples = ZoneCurve([(corner.x, corner.y) for corner in corners]), [], []
    first_s = math.inf
    for frame, people in scenes:
        first_s = min(first_s, frame.t)
        if frame.t - first_s > MAX_CLIP_S:
            raise BadInput("the clip is longer than the limit of an hour; use --start and --end")
        trail.add(frame.t, samples_in(zone, people, layout, frame.size))
        if (sample := motion.update(frame.image, frame.t)) is not None:
            t_s.append(frame.t)
            samples.append(sample)
    curves = []
    if body := worker_curve(*trail.cut(-math.inf, math.inf)):
        curves.append(body)
    if len(t_s) > 2:
        whole = Curve("the zone's motion", ZONE_COLUMNS, np.array(t_s), np.array(samples), t_s[-1])
        is_mostly_hidden = body and body.t[-1] - body.t[0] < IN_SIGHT * (t_s[-1] - t_s[0])
        curves.insert(0 if is_mostly_hidden else 1, whole)
    if not curves:
        where = f"the zone {zone!r}" if zone else "the clip"
        raise BadInput(f"nobody was seen in {where}, and nothing moved there")
    return [curve.between(curve.t[0], curve.t[-1]) for curve in curves]
