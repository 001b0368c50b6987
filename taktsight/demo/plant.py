"""The story's site and orders, written as the files that a user would write."""

import csv
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from taktsight.demo.rig import CAMERA
from taktsight.demo.script import CYCLE_S

RECIPE = "bushing"
OPERATION = "assemble"

SLOWED, RUSH = "A-101", "RUSH-7"

SITE = f"""\
[planning]
tolerance_minutes = 0.1  # The story's jobs take seconds, where a plant's take hours.

[cameras.{CAMERA}.zones]
bench-1.polygon = [[0.031, 0.713], [0.323, 0.713], [0.335, 0.867], [0.019, 0.867]]
bench-2.polygon = [[0.370, 0.713], [0.661, 0.713], [0.674, 0.867], [0.357, 0.867]]
aisle.polygon = [[0.675, 0.713], [1.0, 0.713], [1.0, 1.0], [0.7, 1.0]]

[resources.bench-1]
camera = "{CAMERA}"
zone = "bench-1"
camera_finishes = true

[resources.bench-2]
camera = "{CAMERA}"
zone = "bench-2"
camera_finishes = true
"""

Order = tuple[str, str, float, int, float, float]
"""The job, its resources, its standard time and pieces, and its release and due time. Times are
seconds from the start."""

ORDERS: list[Order] = [
    (job, resources, pieces * CYCLE_S, pieces, release_s, due_s)
    for job, resources, pieces, release_s, due_s in (
        (SLOWED, "bench-1", 7, 0, 66),
        ("A-102", "bench-2", 9, 0, 48),
        (RUSH, "bench-1|bench-2", 3, 28, 57),
        ("A-103", "bench-1", 5, 40, 180),
        ("A-104", "bench-2", 6, 36, 180),
    )
]


def write_orders(path: Path, orders: Iterable[Order], start_s: int, recipe: str = RECIPE) -> None:
    def at(seconds: float) -> str:
        return datetime.fromtimestamp(start_s + round(seconds), UTC).isoformat()

    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(
            ["job", "operation", "resources", "duration", "quantity", "recipe", "release", "due"]
        )
        table.writerows(
            [job, OPERATION, resources, f"{standard_s:.0f}s", pieces, recipe, *map(at, times)]
            for job, resources, standard_s, pieces, *times in orders
        )
