"""The files that a user would bring: a site, orders, curves and a clip. All are simulated.

The plant is an assembly works, unlike the machine shop that the planner was tuned on: branches
that join, ovens that hold several pieces, durations in seconds, and night shifts.
"""

import csv
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np

from perception.video.writing import VideoFile
from scheduler.tables.site import format_site
from taktsight.demo import script, workshop
from taktsight_api.v1.site_pb2 import Site

SEED = 8_675
CAMERAS = 12
CYCLE_S = 3.5
_SHIFTS = {"week": ["Mon-Sat 05:30-21:30"], "nights": ["Mon-Fri 21:00-13:00"]}
_COLOURS = ("red", "grey", "white", "clear")
_HEADINGS = "Order,Step,Work center,Run time,Due date,Weight,Family,Skill,Qty,Predecessors"


class Size(NamedTuple):
    name: str
    operations: int
    events: int
    references: int
    cycles: int
    """In the clip."""


SMALL = Size("small", 10, 1_000, 3, 3)
LARGE = Size("large", 20_000, 1_000_000, 200, 12)


def write_site(path: Path, operations: int) -> Site:
    site = Site(timezone="America/Chicago")
    for name, shifts in _SHIFTS.items():
        site.calendars[name].shifts.extend(shifts)
    changes = [(a, b) for a in _COLOURS for b in _COLOURS if a != b]
    for line in range(max(1, round(operations**0.5 / 8))):
        for number, kind in enumerate(("press", "mill", "bench", "booth") * 2):
            entry = site.resources[f"{kind}-{line}{'ab'[number // 4]}"]
            entry.calendar = "nights" if number == 5 else "week"
            entry.camera = f"camera-{line % CAMERAS}"
            for before, after in changes if kind == "booth" else ():
                entry.setups.add(from_family=before, to_family=after, minutes=12)
        site.resources[f"oven-{line}"].capacity = 4
        for post in "ab":
            fitter = site.operators[f"fitter-{line}{post}"]
            fitter.calendar = "week"
            fitter.skills.append(f"fitting-{line}")
    path.write_text(format_site(site), "utf-8")
    return site


def write_orders(path: Path, site: Site, operations: int, prefix: str = "WO") -> None:
    """Up to four parts are made side by side, then assembled, painted and baked."""
    random, lines = Random(f"{SEED} {prefix}"), len(site.operators) // 2
    today, horizon_h = datetime.now(UTC), 24 + operations // (2 * lines)
    rows: list[list[object]] = []
    while len(rows) < operations:
        line, colour = random.randrange(lines), random.choice(_COLOURS)
        parts = [f"part {n + 1}" for n in range(random.randint(1, 4))]
        steps = [(part, random.choice(("press", "mill")), "", "-") for part in parts]
        steps += [("assemble", "bench", f"fitting-{line}", "|".join(parts))]
        steps += [("paint", "booth", "", ""), ("bake", "oven", "", "")]
        due = today + timedelta(hours=random.uniform(8, horizon_h))
        order = [f"{due:%d %b %Y} {random.randint(6, 20)}:30", random.choice((1, 1, 3, 10)), colour]
        name, pieces = f"{prefix}-{len(rows):06}", random.randint(5, 400)
        for step, kind, skill, after in steps:
            where = f"oven-{line}" if kind == "oven" else f"{kind}-{line}a|{kind}-{line}b"
            duration = f"{round(random.lognormvariate(7.6, 0.7))}s"
            rows.append([name, step, where, duration, *order, skill, pieces, after])
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([_HEADINGS.split(","), *rows[:operations]])


def write_curves(folder: Path, references: int) -> None:
    """Executions of about 40 s in 18 channels, and `partial.csv`, which is 60% through another."""
    random = np.random.default_rng(SEED)
    waves, shifts = random.uniform(1, 9, (2, 3, 18))
    header = ",".join(["t", *(f"joint{n}" for n in range(18))])
    (folder / "references").mkdir()
    names = [f"references/{n}.csv" for n in range(references)]
    for name, share in [*((name, 1.0) for name in names), ("partial.csv", 0.6)]:
        duration_s = random.normal(40, 4)
        t = np.arange(0, share * duration_s, 1 / 15)
        phase = (t / duration_s) ** random.uniform(0.85, 1.15)
        values = np.sin(np.pi * phase[:, None, None] * waves + shifts).sum(1)
        table = np.column_stack([t, values + random.normal(0, 0.1, values.shape)])
        np.savetxt(folder / name, table, "%.4f", ",", header=header, comments="")


def write_clip(path: Path, cycles: int) -> None:
    """Two drawn workers, who repeat one motion."""
    work = dict.fromkeys(workshop.BENCHES, script.Shift(0, (CYCLE_S,)))
    cycle = [image.copy() for image in workshop.film(script.Script(CYCLE_S, work))]
    with VideoFile(path, workshop.FPS) as video:
        for image in cycles * cycle:
            video.write(image)
