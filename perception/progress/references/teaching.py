"""Takes a recipe's references from a clip of somebody doing it."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

from perception.behaviour.layout import Layout
from perception.people.person import Person
from perception.progress.counting.repeats import clean_curves, find_repeats, is_whole
from perception.progress.curves.body import Trail, samples_in, worker_curve
from perception.progress.curves.curve import Curve
from perception.progress.references.library import MAX_TAUGHT, TAUGHT, Shelf
from perception.video.frame import Frame
from taktsight_api.errors import BadInput
from taktsight_api.v1.camera_pb2 import Camera

MAX_CLIP_S = 3600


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
    """Returns the files written. `cycles` is how many the clip holds, where that is known."""
    work = _worker_in(scenes, Layout(camera or Camera()), zone)
    if cycles == 1:
        if not is_whole(work):
            raise BadInput("the clip is too short, or the worker is out of sight for too long")
        references = [work]
    else:
        pieces = find_repeats(work, cycles)
        if cycles and abs(len(pieces) - cycles) > max(1, cycles // 5) and pieces:
            raise BadInput(f"the clip seems to hold {len(pieces)} cycles, not {cycles}")
        references = clean_curves(work, pieces)[:MAX_TAUGHT]
    if not references:
        raise BadInput(
            "no repeated motion was found in the clip; film three cycles or more and give their "
            "number with --cycles, or cut out one with --start, --end and --cycles 1"
        )
    shelf = Shelf(folder, station, recipe)
    paths = shelf.add(references, TAUGHT)
    if replace:
        shelf.forget(keep=paths)
    return paths


def _worker_in(
    scenes: Iterable[tuple[Frame, Sequence[Person]]], layout: Layout, zone: str
) -> Curve:
    trail = Trail(0.03, capacity=500_000)
    first_s = math.inf
    for frame, people in scenes:
        first_s = min(first_s, frame.t)
        if frame.t - first_s > MAX_CLIP_S:
            raise BadInput("the clip is longer than the limit of an hour; use --start and --end")
        trail.add(frame.t, samples_in(zone, people, layout, frame.size))
    curve = worker_curve(*trail.cut(-math.inf, math.inf))
    if curve is None:
        raise BadInput("nobody was seen in " + (f"the zone {zone!r}" if zone else "the clip"))
    return curve.between(curve.t[0], curve.t[-1])
