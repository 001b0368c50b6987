"""The camera's estimates against the standard times, as a table and as a picture."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from scheduler.tables.listings import Listing
from scheduler.tables.texts import printable
from scheduler.tables.writing import Cell, replace_file
from taktsight_api.v1.event_service_pb2 import Accuracy
from taktsight_api.v1.work_pb2 import SOURCE_REPORT

MOST_PANELS, PANELS_ACROSS = 24, 3


def verdict_of(recipe: Accuracy) -> str:
    return Accuracy.Verdict.Name(recipe.verdict).removeprefix("VERDICT_").replace("_", " ").lower()


def listing(recipes: Sequence[Accuracy]) -> Listing:
    columns = (
        "recipe",
        "finish",
        "operations",
        "camera_error_s",
        "standard_error_s",
        "in_range_percent",
        "better",
    )
    rows: list[tuple[Cell, ...]] = [
        (
            recipe.recipe,
            "reported" if recipe.finish_source == SOURCE_REPORT else "camera",
            recipe.operations,
            round(recipe.camera_error_seconds, 1),
            round(recipe.standard_error_seconds, 1),
            round(100 * recipe.in_range) if recipe.HasField("in_range") else None,
            verdict_of(recipe),
        )
        for recipe in recipes
    ]
    return columns, rows


def write_plot(recipes: Sequence[Accuracy], period: str, path: Path) -> None:
    """A panel a recipe, for those with the most operations."""
    from matplotlib.figure import Figure

    shown = sorted(recipes, key=lambda recipe: -recipe.operations)[:MOST_PANELS]
    across = min(max(len(shown), 1), PANELS_ACROSS)
    down = max(-(-len(shown) // across), 1)
    figure = Figure(figsize=(max(4.4 * across, 7), 1.1 + 3 * down), layout="constrained")
    note = f"\nThe {len(shown)} busiest of {len(recipes)}" if len(shown) < len(recipes) else ""
    figure.suptitle(f"How far off the predicted finish was\n{period}{note}", size=11)
    for number, recipe in enumerate(shown, 1):
        _draw(figure.add_subplot(down, across, number), recipe)
    if shown:
        lines = figure.axes[0].get_lines()
        figure.legend(handles=lines, loc="outside lower center", ncols=2, frameon=False)
    else:
        figure.text(0.5, 0.45, "No estimate could be judged.", ha="center")
    figure.savefig(data := io.BytesIO(), format=path.suffix.lower()[1:], dpi=110)
    replace_file(path, data.getvalue())


def _draw(axes: Any, recipe: Accuracy) -> None:
    percent = [100 * stage.share for stage in recipe.stages]
    unit_s, unit = (60, "min") if recipe.standard_error_seconds >= 60 else (1, "s")
    camera = [stage.camera_error_seconds / unit_s for stage in recipe.stages]
    standard = [stage.standard_error_seconds / unit_s for stage in recipe.stages]
    axes.plot(percent, camera, "o-", color="#2563a8", label="camera", clip_on=False)
    axes.plot(percent, standard, "s--", color="#586474", label="standard time", clip_on=False)
    decided = recipe.verdict in (Accuracy.VERDICT_CAMERA, Accuracy.VERDICT_STANDARD_TIME)
    count = f"{recipe.operations:,} operation{'s' * (recipe.operations != 1)}"
    title = (
        f"{printable(recipe.recipe)[:40]}\n{count}: {verdict_of(recipe)}{' is better' * decided}"
    )
    axes.set_title(title, size=10, parse_math=False)
    axes.set(xlim=(0, 100), xlabel="% of the operation's time", ylabel=f"mean error, {unit}")
    axes.set_ylim(0, 1.1 * max(*camera, *standard) or 1)
    axes.spines[["top", "right"]].set_visible(False)
