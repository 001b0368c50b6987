"""Counts in real clips with no teaching, and in longer streams that are made from them.

python -m benchmarks.cycles.footage [clips|streams]

The streams join a clip's labelled cycles end to end, in a small picture, so their count is known.
"""

import csv
import sys
import time
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.reporting import DATA, report
from perception.progress.counting.zone import ZoneCounter
from perception.video.frame import Image
from perception.video.recording import Recording

Frames = Iterable[tuple[float, Image]]
CLIPS = {row["name"]: row for row in csv.DictReader((DATA / "footage/index.csv").open())}
LINES = {"passing-objects": (0.05, 0.4, 0.95, 0.4)}
JOINED = [
    "quva-000_rope_beach",
    "quva-007_pommel_practice",
    "quva-016_shovel",
    "quva-028_bar_lift",
    "quva-033_hometrainer",
    "quva-041_monkey_bars",
    "quva-054_stirring",
    "quva-073_spinning",
    "quva-090_hoolahoop",
]
FPS = 30
STILL_CAMERA_PX = 3
"""A camera counts as fixed if its middle and last frames lie within this of its first."""


def count(frames: Frames, line=None) -> tuple[int, int, float]:
    """The count at the end, the count that was announced live, and the CPU time of a frame."""
    counter, announced, took_s, number = ZoneCounter(line=line, keep_all=True), 0, 0.0, 0
    for t_s, image in frames:
        began_s = time.thread_time()
        announced += len(counter.update(image, t_s))
        took_s, number = took_s + time.thread_time() - began_s, number + 1
    announced += len(counter.finish())
    return len(counter.pieces), announced, took_s / number


def read(path) -> list[tuple[float, Image]]:
    with Recording(path) as recording:
        return [(frame.t, frame.image) for frame in recording]


def is_fixed(frames: list[tuple[float, Image]]) -> bool:
    first, *others = (
        cv2.cvtColor(frames[at][1], cv2.COLOR_BGR2GRAY) for at in (0, len(frames) // 2, -1)
    )
    corners = cv2.goodFeaturesToTrack(first, 200, 0.01, 10)
    moved = [cv2.calcOpticalFlowPyrLK(first, other, corners, None)[0] - corners for other in others]
    return all(np.percentile(np.linalg.norm(each, axis=-1), 30) < STILL_CAMERA_PX for each in moved)


def clips() -> None:
    rows = []
    for name, clip in CLIPS.items():
        frames = read(DATA / f"footage/{name}.mp4")
        found, live, took_s = count(frames, LINES.get(name))
        row = {"clip": name, "kind": clip["kind"], "fixed": is_fixed(frames)}
        rows.append(
            row | {"true": int(clip["cycles"]), "found": found, "live": live, "ms": 1e3 * took_s}
        )
    for path in [*DATA.glob("video/[gu]*/*.mp4"), *DATA.glob("tracking/*/video.*")]:
        found, live, took_s = count(read(path))
        row = {"clip": f"{path.parent.name}/{path.stem}", "kind": "quiet", "fixed": True}
        rows.append(row | {"true": 0, "found": found, "live": live, "ms": 1e3 * took_s})
    report("cycles-clips", rows)
    repeating = [row for row in rows if row["true"]]
    groups = {
        "repeating": repeating,
        "fixed camera": [row for row in repeating if row["fixed"]],
        "hands or machine": [row for row in repeating if row["kind"] in ("hands", "machine")],
        "no repetition": [row for row in rows if not row["true"]],
    }
    report("cycles-footage", [summary(name, group) for name, group in groups.items()])


def summary(name: str, rows: list[dict]) -> dict[str, object]:
    true, found, live = (np.array([row[key] for row in rows]) for key in ("true", "found", "live"))
    return {
        "set": name,
        "cases": len(rows),
        "error %": float(100 * np.mean(abs(found - true) / np.maximum(true, 1))),
        "live error %": float(100 * np.mean(abs(live - true) / np.maximum(true, 1))),
        "within one": int((abs(found - true) <= 1).sum()),
        "exact": int((found == true).sum()),
        "ms a frame": float(np.mean([row["ms"] for row in rows])),
    }


@cache
def small(name: str) -> list[tuple[float, Image]]:
    frames = read(DATA / f"footage/{name}.mp4")
    return [(t, cv2.resize(image, (160, 120), interpolation=cv2.INTER_AREA)) for t, image in frames]


def cycles_of(name: str) -> list[list[Image]]:
    ends_s = [float(end) for end in CLIPS[name]["ends_s"].split()]
    spans = pairwise(ends_s)
    return [[image for t, image in small(name) if start <= t < end] for start, end in spans]


def played(images: list[Image], slowness: float) -> Iterator[Image]:
    """Slow motion blends neighbouring frames."""
    for at in np.arange(0, len(images), 1 / slowness):
        before, share = images[int(at)], at % 1
        after = images[min(int(at) + 1, len(images) - 1)]
        yield cv2.addWeighted(before, 1 - share, after, share, 0)


def stream(name: str, kind: str, cycles: int) -> Iterator[Image]:
    random, own = np.random.default_rng(0), cycles_of(name)
    other = [image for _, image in small("building-site")]
    if kind == "after other motion":
        yield from other
    for number in range(cycles):
        images = own[number % len(own)]
        slowness = {
            "changing tempo": (1, 1.5, 0.8)[3 * number // cycles] * random.uniform(0.9, 1.1),
            "20 times slower": 20,
        }.get(kind, 1)
        if kind == "pauses" and number % 7 == 2:
            middle = random.integers(len(images))
            images = images[:middle] + [images[middle]] * 8 * FPS + images[middle:]
        yield from played(images, slowness)
        if kind == "a wait after each":
            yield from [images[-1]] * round(random.uniform(0.5, 3) * len(images))
        if kind == "other motion between" and number % 15 == 14:
            yield from other


def streams() -> None:
    kinds = {
        "steady": 60,
        "pauses": 30,
        "changing tempo": 30,
        "a wait after each": 20,
        "after other motion": 20,
        "other motion between": 40,
        "20 times slower": 6,
    }
    rows = []
    for kind, cycles in kinds.items():
        cases = []
        for name in JOINED:
            frames = ((n / FPS, image) for n, image in enumerate(stream(name, kind, cycles)))
            found, live, took_s = count(frames)
            cases.append({"true": cycles, "found": found, "live": live, "ms": 1e3 * took_s})
        counts = " ".join(str(case["found"]) for case in cases)
        rows.append(summary(f"{kind}, {cycles} cycles", cases) | {"counts": counts})
    report("cycles-streams", rows)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        for part in (clips, streams):
            if part.__name__ in (sys.argv[1:] or [part.__name__]):
                part()
