"""How long orders take to read and plans to write: `python -m benchmarks.tables`."""

import random
import tempfile
import time
import timeit
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from benchmarks.reporting import report
from scheduler.planning.model.plan import Placement
from scheduler.tables.orders import read_orders
from scheduler.tables.plans import write_plan
from scheduler.tables.writing import Cell, write_table
from taktsight_api.v1.site_pb2 import Site

COLUMNS = ("job", "operation", "resources", "duration", "release", "due", "weight", "family")


def simulated_orders(count: int) -> list[list[Cell]]:
    """Jobs of five operations, each on one to three of 50 resources."""
    chance = random.Random(1)
    rows: list[list[Cell]] = []
    for job in range(count // 5):
        release = datetime(2027, 4, 1, tzinfo=UTC) + timedelta(minutes=chance.randrange(100_000))
        of_job: list[Cell] = [
            release,
            release + timedelta(days=3),
            1 + job % 3,
            f"family-{job % 9}",
        ]
        for step in range(1, 6):
            resources = "|".join(f"m{n}" for n in chance.sample(range(50), chance.randint(1, 3)))
            rows.append([f"J{job:05}", 10 * step, resources, chance.randrange(5, 300), *of_job])
    return rows


def cpu_s(work: Callable[[], object]) -> float:
    """The quicker of two runs. The work is on one thread."""
    return min(timeit.repeat(work, "gc.enable()", time.process_time, repeat=2, number=1))


def main() -> None:
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for count in (1_000, 100_000):
            orders = simulated_orders(count)
            starts = range(1_800_000_000, 1_800_000_000 + 60 * count, 60)
            plan = [((f"J{at // 300}", "10"), Placement("m1", at, at + 45)) for at in starts]
            for form in ("csv", "xlsx"):
                path = Path(folder, f"table.{form}")
                write_table(COLUMNS, orders, path)
                row: dict[str, object] = {"rows": count, "format": form}
                row["read_cpu_s"] = cpu_s(partial(read_orders, path, Site()))
                row["write_cpu_s"] = cpu_s(partial(write_plan, plan, path, UTC))
                results.append(row)
    report("tables", results)


if __name__ == "__main__":
    main()
