"""A plan as a picture."""

import io
from collections import defaultdict
from collections.abc import Container
from datetime import tzinfo
from pathlib import Path
from typing import Any

from scheduler.calendars import DAY_S
from scheduler.planning.model.plan import Plan
from scheduler.planning.model.problem import Problem
from scheduler.tables.texts import printable
from scheduler.tables.writing import check_destination, replace_file
from taktsight_api.errors import BadInput

FORMS = (".png", ".svg", ".pdf")
WIDTH_INCHES, LANE_INCHES, MOST_INCHES = 16, 0.42, 60
_CHARACTERS_ACROSS = 230
"""Of the labels' size, in the chart's width."""
_BARS_A_PATH = 200
"""A hatch is rendered anew for each path. One of over 1,024 corners is not snapped to pixels."""

Bar = tuple[int, int, int]
"""Its lane, start and end."""


def check_picture(path: Path) -> None:
    if path.suffix.lower() not in FORMS:
        raise BadInput(f"{path}: a picture's name ends in {', '.join(FORMS)}")
    check_destination(path)


def write_gantt(
    problem: Problem, plan: Plan, late_jobs: Container[str], path: Path, zone: tzinfo | None
) -> None:
    """Times are shown in `zone`, or as plain numbers without one."""
    from matplotlib import dates
    from matplotlib.collections import PolyCollection
    from matplotlib.figure import Figure
    from matplotlib.path import Path as Line

    bars, lanes = _in_lanes(problem, plan)
    height = max(sum(map(len, lanes.values())), 1)
    first = min(
        (plan[key].setup_start or start for key, (_, start, _) in bars.items()), default=problem.now
    )
    last = max([first + 1, *(end for _, _, end in bars.values())])
    unit = DAY_S if zone else 1  # Matplotlib counts dates in days since 1970.
    figure = Figure(
        figsize=(WIDTH_INCHES, min(1.4 + LANE_INCHES * height, MOST_INCHES)), layout="constrained"
    )
    axes = figure.subplots()

    def draw(label: str, some: list[Bar], half: float, **style: Any) -> None:
        outlines = [
            _outline(some[at : at + _BARS_A_PATH], half, unit)
            for at in range(0, len(some), _BARS_A_PATH)
        ]
        if outlines:
            shapes = PolyCollection([], label=label, linewidths=0.4, **style)
            steps = [Line.MOVETO, *[Line.LINETO] * 3, Line.CLOSEPOLY]
            codes: Any = [steps * (len(outline) // len(steps)) for outline in outlines]
            shapes.set_verts_and_codes(outlines, codes)
            axes.add_collection(shapes)

    draw("closed", _closed(problem, lanes, first, last), 0.5, facecolors="#dde2e8b0", zorder=2)
    setups = [
        (y, setup, start) for key, (y, start, _) in bars.items() if (setup := plan[key].setup_start)
    ]
    draw("setup", setups, 0.2, facecolors="white", edgecolors="#586474", hatch="////")
    draw(
        "on time",
        [b for k, b in bars.items() if k[0] not in late_jobs],
        0.4,
        facecolors="#cfe1f6",
        edgecolors="#2563a8",
    )
    draw(
        "! late",
        [b for k, b in bars.items() if k[0] in late_jobs],
        0.4,
        facecolors="#f6c9c5",
        edgecolors="#b3261e",
        hatch="..",
    )
    for (job, operation), (y, start, end) in bars.items():
        room, name = (
            _CHARACTERS_ACROSS * (end - start) / (last - first),
            f"! {job}" if job in late_jobs else job,
        )
        if len(name) <= room:
            text = "\n".join(printable(line) for line in (name, operation) if len(line) <= room)
            axes.text(
                (start + end) / 2 / unit,
                y,
                text,
                ha="center",
                va="center",
                size=7,
                parse_math=False,
            )
    axes.set(xlim=(first / unit, last / unit), ylim=(height - 0.5, -0.5), xlabel=str(zone or ""))
    axes.set_yticks(
        [own[0] for own in lanes.values()], list(map(printable, lanes)), parse_math=False
    )
    if zone:
        axes.xaxis.set_major_locator(locator := dates.AutoDateLocator(zone))  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, zone))  # type: ignore[no-untyped-call]
    if bars:
        figure.legend(loc="outside upper right", ncols=4, frameon=False)
    figure.savefig(data := io.BytesIO(), format=path.suffix.lower()[1:], dpi=110)
    replace_file(path, data.getvalue())


def _outline(bars: list[Bar], half: float, unit: int) -> list[tuple[float, float]]:
    return [
        (t / unit, y + dy)
        for y, a, b in bars
        for t, dy in ((a, -half), (a, half), (b, half), (b, -half), (a, -half))
    ]


def _in_lanes(problem: Problem, plan: Plan) -> tuple[dict[tuple[str, str], Bar], dict[str, range]]:
    """Work that runs side by side on a resource gets a lane each."""
    spans = defaultdict(list)
    for key, place in plan.items():
        if place.start is not None and place.end is not None and place.end > place.start:
            spans[place.resource].append((place.start, place.end, key))
    bars, lanes, top = {}, {}, 0
    for resource in problem.resources:
        free_from: list[int] = []
        for start, end, key in sorted(spans[resource.name]):
            lane = next((n for n, free in enumerate(free_from) if free <= start), len(free_from))
            free_from[lane : lane + 1] = [end]
            bars[key] = top + lane, start, end
        lanes[resource.name] = range(top, top := top + max(len(free_from), 1))
    return bars, lanes


def _closed(problem: Problem, lanes: dict[str, range], first: int, last: int) -> list[Bar]:
    return [
        (lane, *span)
        for resource in problem.resources
        if resource.calendar
        for span in resource.calendar.gaps(first, last)
        for lane in lanes[resource.name]
    ]
