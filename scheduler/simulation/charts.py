"""An experiment's results as a picture. Bars are 95% confidence intervals over the seeds."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from scheduler.simulation.experiment import Arm, Case, Results, mean_of
from scheduler.simulation.settings import News, Policy
from scheduler.tables.texts import printable
from scheduler.tables.writing import replace_file

_COLOURS = dict(zip(Policy, ("#0072b2", "#cc79a7", "#009e73", "#e69f00", "#555555"), strict=True))
_STYLES: dict[News, dict[str, Any]] = {
    News.NONE: {"linestyle": ":", "marker": "x"},
    News.BOOKINGS: {"linestyle": "-.", "marker": "s"},
    News.ESTIMATES: {"linestyle": "-", "marker": "o"},
    News.PERFECT: {"linestyle": "--", "marker": "^"},
}
_LABELS = {
    "gain_lost_percent": "gain lost, % of all that could be earned",
    "minutes_late": "weighted minutes late",
    "makespan_minutes": "makespan, minutes",
}

Panels = Mapping[str, Mapping[float, Case]]
"""By the label of its horizontal axis: the cases along it."""


def write_results(results: Results, panels: Panels, loss: str, path: Path) -> None:
    """Draws a sweep's panels or, without any, a comparison of the planners on one case."""
    figure = _sweep(results, panels, loss) if panels else _comparison(results, loss)
    _add_legend(figure, results)
    figure.savefig(data := io.BytesIO(), format=path.suffix.lower()[1:], dpi=100)
    replace_file(path, data.getvalue())


def _sweep(results: Results, panels: Panels, loss: str) -> Figure:
    figure = Figure(figsize=(6.5 * len(panels), 5.5), layout="constrained")
    series = list(dict.fromkeys(arm[1:] for arm in results))
    for axes, (label, places) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
    ):
        width = max(places) - min(places)
        for number, (planner, news) in enumerate(series):
            # Apart by a little, so that the bars do not hide each other.
            shift = 0.004 * width * (number - len(series) / 2)
            arms = {x + shift: Arm(case.name, planner, news) for x, case in places.items()}
            _draw(axes, results, arms, loss)
        axes.set(xlabel=label, ylabel=_LABELS[loss], xticks=list(places))
    return figure


def _comparison(results: Results, loss: str) -> Figure:
    figure = Figure(figsize=(7.5, 5), layout="constrained")
    axes, planners = figure.subplots(), list(dict.fromkeys(arm.planner for arm in results))
    for arm in results:
        place = planners.index(arm.planner) + 0.15 * (list(News).index(arm.news) - 1.5)
        _draw(axes, results, {place: arm}, loss)
    axes.set_xticks(range(len(planners)), planners)
    axes.set_ylabel(_LABELS[loss])
    axes.set_title(printable(next(iter(results)).case), parse_math=False)
    return figure


def _draw(axes: Axes, results: Results, arms: Mapping[float, Arm], loss: str) -> None:
    means = [mean_of([getattr(one, loss) for one in results[arm]]) for arm in arms.values()]
    _, planner, news = next(iter(arms.values()))
    axes.errorbar(
        list(arms),
        [mean.value for mean in means],
        [mean.margin or 0 for mean in means],
        color=_COLOURS[planner],
        markersize=5,
        linewidth=1.3,
        elinewidth=0.6,
        **_STYLES[news],
    )
    axes.grid(axis="y", alpha=0.3)


def _add_legend(figure: Figure, results: Results) -> None:
    planners = [Line2D([], [], color=_COLOURS[arm.planner], label=arm.planner) for arm in results]
    news = [
        Line2D([], [], color="grey", label=f"news: {kind}", **style)
        for kind, style in _STYLES.items()
        if any(arm.news is kind for arm in results)
    ]
    keys = list({key.get_label(): key for key in planners + news}.values())
    figure.legend(handles=keys, loc="outside lower center", ncols=4, frameon=False)
    figure.suptitle("Simulated; less is better; bars are 95% confidence intervals", size=10)
