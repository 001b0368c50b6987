"""What the scheduler hears of running work before it ends."""

import csv
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from random import Random

from scheduler.planning.model.plan import Key
from scheduler.simulation.settings import Errors, News

ERRORS_FILE = Path(__file__).with_name("estimate_errors.csv")
"""Our estimator on recorded motion: estimated over true duration, less 1. A row is an execution,
and a column the share of it that had passed. `benchmarks.cycles.accuracy` writes it."""


def beliefs(
    news: News, errors: Errors, seed: int, key: Key, work_s: int
) -> Iterator[tuple[int, int]]:
    """Pairs of working time done and of working time that is then thought to be left.

    An operation gets the errors of one recorded execution, so that they follow each other as real
    ones do, and the same ones whichever planner runs it.
    """
    if news is News.PERFECT:
        yield 0, work_s
    elif news is News.ESTIMATES:
        for share, error in Random(f"{seed} {key}").choice(_executions()[errors]):
            done_s = round(share * work_s)
            yield done_s, max(round((1 + error) * work_s) - done_s, 1)


@cache
def _executions() -> dict[str, list[list[tuple[float, float]]]]:
    found = defaultdict(list)
    with ERRORS_FILE.open(newline="") as file:
        for row in csv.DictReader(file):
            found[row.pop("set")].append([(float(s), float(error)) for s, error in row.items()])
    return found
