"""python -m benchmarks.interfaces [commands] [rpcs] [pages]

Small is 10 operations, 1,000 events, 3 references and a clip of 10 s. Large is ten times a usual
plant: 20,000 open operations, 1,000,000 events and 200 references, with a clip of 42 s.

`five-times.csv` has 50 or 100,000 operations, and `more.csv` 10 or 2,000 new ones. The export and
import of events take the same time for each event, and are timed on at most 200,000.

A command's CPU time is its own process's. For a call it is the server's and the planner's, and the
planner's includes the search that it runs whenever it is idle. `held` is the longest that another
caller waited meanwhile; that caller first asks after 20 ms.
"""

import os
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks.interfaces import commands, pages, rpcs
from benchmarks.interfaces.inputs import LARGE, SMALL, Size
from benchmarks.interfaces.plant import Figures, Timings, prepare, served
from benchmarks.reporting import report
from taktsight.progress import progress_bar

PARTS = ("commands", "rpcs", "pages")


def measure(folder: Path, size: Size, parts: list[str]) -> Iterator[tuple[str, Timings]]:
    prepare(folder, size)
    with served(folder) as plant:
        if "pages" in parts:
            yield "pages", pages.timings(plant)
        if "rpcs" in parts:
            yield "rpcs", rpcs.timings(plant)
        if "commands" in parts:
            yield "commands", commands.with_server(plant)
    if "commands" in parts:
        yield "commands", commands.alone(folder, size)
        if size is SMALL:
            yield "commands", commands.helps(folder)


def command_row(small: Figures, large: Figures | None = None) -> dict[str, str]:
    return {
        f"{size} {title}": f"{figures[name]:.2f}" if figures else ""
        for size, figures in (("small,", small), ("large,", large))
        for title, name in (("s", "wall"), ("CPU s", "cpu"))
    }


def call_row(small: Figures, large: Figures) -> dict[str, str]:
    seconds = {
        "small, ms": small["wall"],
        "small, CPU": small["server"] + small["planner"],
        "large, ms": large["wall"],
        "server CPU": large["server"],
        "planner CPU": large["planner"],
        "held": large["held"],
    }
    return {title: f"{1000 * s:,.{int(s < 0.01)}f}" for title, s in seconds.items()}


def main(parts: list[str]) -> str | None:
    if set(parts) - set(PARTS):
        return __doc__
    # An installed program has its bytecode, and does not compile its libraries at each start.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ.pop("PYTHONUNBUFFERED", None)
    commands.refuse_untimed()
    found: dict[str, dict[str, list[Figures]]] = defaultdict(lambda: defaultdict(list))
    for size in (SMALL, LARGE):
        with tempfile.TemporaryDirectory() as folder, progress_bar(size.name, None):
            for part, timings in measure(Path(folder), size, parts):
                for name, figures in timings:
                    found[part][name].append(figures)
    for part in parts:
        row = command_row if part == "commands" else call_row
        report(f"interfaces_{part}", [{"": name} | row(*it) for name, it in found[part].items()])
    return None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or list(PARTS)))
