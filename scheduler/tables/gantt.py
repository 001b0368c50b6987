"""A plan as a picture."""

import io
from collections import Counter, defaultdict
from collections.abc import Container
from datetime import tzinfo
from pathlib import Path
from typing import Any

from scheduler.calendars import DAY_S
from scheduler.planning.model.plan import Key, Plan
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

_LABEL: dict[str, Any] = {"ha": "center", "va": "center", "size": 7, "parse_math": False}
_HANDOVER: dict[str, Any] = {
    "marker": "v",
    "s": 24,
    "c": "#1b2430",
    "zorder": 3,
    "label": "handover",
}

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

    bars, held, lanes = _in_lanes(problem, plan)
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
    draw("needed", [bar for *_, bar in held], 0.4, facecolors="#e3efd9", edgecolors="#4d7c2a")
    draw("batch", _batches(problem, bars, plan), 0.5, facecolors="#e8b84a", zorder=0.5)
    handovers = [(y, at, at) for key, (y, _, _) in bars.items() for at, _ in plan[key].handovers]
    if handovers:
        ys, times, _ = zip(*handovers, strict=True)
        axes.scatter([at / unit for at in times], [y - 0.4 for y in ys], **_HANDOVER)

    def label(bar: Bar, *lines: str) -> None:
        y, start, end = bar
        room = _CHARACTERS_ACROSS * (end - start) / (last - first)
        if len(lines[0]) <= room:
            text = "\n".join(printable(line) for line in lines if 0 < len(line) <= room)
            axes.text((start + end) / 2 / unit, y, text, **_LABEL)

    for (job, operation), bar in bars.items():
        place = plan[job, operation]
        crew = dict.fromkeys((place.operator, *(who for _, who in place.handovers)))
        name = f"! {job}" if job in late_jobs else job
        label(bar, name, operation, " > ".join(crew) if place.handovers else "")
    for (job, operation), amount, bar in held:
        label(bar, job, f"{operation} (takes {amount})" if amount > 1 else operation)
    axes.set(xlim=(first / unit, last / unit), ylim=(height - 0.5, -0.5), xlabel=str(zone or ""))
    axes.set_yticks(
        [own[0] for own in lanes.values()], list(map(printable, lanes)), parse_math=False
    )
    if zone:
        axes.xaxis.set_major_locator(locator := dates.AutoDateLocator(zone))  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, zone))  # type: ignore[no-untyped-call]
    if bars:
        figure.legend(loc="outside upper right", ncols=7, frameon=False)
    figure.savefig(data := io.BytesIO(), format=path.suffix.lower()[1:], dpi=110)
    replace_file(path, data.getvalue())


def _outline(bars: list[Bar], half: float, unit: int) -> list[tuple[float, float]]:
    return [
        (t / unit, y + dy)
        for y, a, b in bars
        for t, dy in ((a, -half), (a, half), (b, half), (b, -half), (a, -half))
    ]


def _in_lanes(
    problem: Problem, plan: Plan
) -> tuple[dict[Key, Bar], list[tuple[Key, int, Bar]], dict[str, range]]:
    """The work, the needs with their amounts, and each resource's lanes.

    What a resource does side by side gets a lane each.
    """
    spans = defaultdict(list)
    for key, place in plan.items():
        if place.start is not None and place.end is not None and place.end > place.start:
            spans[place.resource].append((place.start, place.end, key, 0))
            for name, amount in place.needs:
                spans[name].append((place.setup_start or place.start, place.end, key, amount))
    bars, held, lanes, top = {}, [], {}, 0
    for resource in problem.resources:
        free_from: list[int] = []
        for start, end, key, amount in sorted(spans[resource.name]):
            lane = next((n for n, free in enumerate(free_from) if free <= start), len(free_from))
            free_from[lane : lane + 1] = [end]
            if amount:
                held.append((key, amount, (top + lane, start, end)))
            else:
                bars[key] = top + lane, start, end
        lanes[resource.name] = range(top, top := top + max(len(free_from), 1))
    return bars, held, lanes


def _batches(problem: Problem, bars: dict[Key, Bar], plan: Plan) -> list[Bar]:
    """The bars that share a batch. Each fills its lane, so that their backgrounds join."""
    ovens = {resource.name for resource in problem.resources if resource.batch}
    loads = {key: (plan[key].resource, bar[2]) for key, bar in bars.items()}
    sizes = Counter(load for load in loads.values() if load[0] in ovens)
    return [bars[key] for key, load in loads.items() if sizes[load] > 1]


def _closed(problem: Problem, lanes: dict[str, range], first: int, last: int) -> list[Bar]:
    return [
        (lane, *span)
        for resource in problem.resources
        if resource.calendar
        for span in resource.calendar.gaps(first, last)
        for lane in lanes[resource.name]
    ]
