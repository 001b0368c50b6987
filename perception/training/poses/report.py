"""One self-contained HTML page on a retraining: scores, confusion, learning curve and outliers."""

import base64
import io
from collections.abc import Iterable, Sequence
from html import escape

from matplotlib.figure import Figure

from perception.behaviour.posture.reader import UNKNOWN
from perception.training.poses.outliers import ANGLES
from perception.training.poses.retraining import Retraining
from perception.training.poses.scoring import mean_recall, recalls
from taktsight_common.rules import POSES

LISTED_OUTLIERS = 50
_STYLE = (
    "body{font:16px/1.5 system-ui,sans-serif;max-width:60rem;margin:2rem auto;padding:0 1rem}"
    "table{border-collapse:collapse}img{max-width:100%}"
    "td,th{border-bottom:1px solid #ccc;padding:.2rem .7rem;text-align:right}"
    "td:first-child,th:first-child{text-align:left}"
)


def score_rows(result: Retraining) -> list[list[str]]:
    """A header, a row for each pose that was tested, and the mean."""
    confusions = result.confusions
    scores = [recalls(confusion) for confusion in confusions.values()]
    frames = dict(zip(POSES, confusions["retrained"].sum(axis=1), strict=True))
    return [
        ["pose", "test frames", *confusions],
        *([pose, str(frames[pose]), *(f"{it[pose]:.1%}" for it in scores)] for pose in scores[0]),
        ["mean", "", *(f"{mean_recall(confusion):.1%}" for confusion in confusions.values())],
    ]


def report_page(result: Retraining) -> str:
    confusion = [
        [pose, *row]
        for pose, row in zip(POSES, result.confusions["retrained"].tolist(), strict=True)
        if any(row)
    ]
    outliers = [
        [it.origin, f"{it.start_s:.1f}", f"{it.end_s:.1f}", it.pose, it.frames]
        for it in sorted(result.outliers, key=lambda it: -it.frames)[:LISTED_OUTLIERS]
    ]
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Pose training report</title><style>{_STYLE}</style>
<h1>Pose training report</h1>
<p>{escape(result.split)} The saved model then learnt from the test frames too.</p>
<h2>Share of each pose's frames named correctly</h2>
{_table(score_rows(result))}
<h2>Confusion matrix</h2>
<p>Rows are your labels, and columns the retrained model's answers.</p>
{_table([["label", *POSES, UNKNOWN], *confusion])}
<h2>Learning curve</h2>
{_picture(_learning_curve(result), "Mean score on training and test frames, by step")}
<h2>Outliers</h2>
<p>{sum(it.frames for it in result.outliers)} frames lie far from the others with their label,
and were left out of training. Check their labels.</p>
{_picture(_box_plots(result), "Box plots of joint angles, by pose")}
{_table([["file", "from s", "to s", "label", "frames"], *outliers]) if outliers else ""}
</html>
"""


def _table(rows: Sequence[Iterable[object]]) -> str:
    def line(cells: Iterable[object], tag: str) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(str(cell))}</{tag}>' for cell in cells)}</tr>\n"

    return f"<table>{line(rows[0], 'th')}{''.join(line(row, 'td') for row in rows[1:])}</table>"


def _picture(figure: Figure, description: str) -> str:
    png = io.BytesIO()
    figure.savefig(png, format="png")
    encoded = base64.b64encode(png.getvalue()).decode()
    return f'<img alt="{description}" src="data:image/png;base64,{encoded}">'


def _learning_curve(result: Retraining) -> Figure:
    figure = Figure(figsize=(7, 3.2), layout="constrained")
    axes = figure.subplots()
    steps, training, testing = zip(*result.curve, strict=True)
    axes.plot(steps, training, "o-", label="training frames")
    axes.plot(steps, testing, "s--", label="test frames")
    axes.set(xlabel="step", ylabel="mean share correct")
    axes.legend()
    return figure


def _box_plots(result: Retraining) -> Figure:
    figure = Figure(figsize=(9.5, 3.4), layout="constrained")
    for column, axes in enumerate(figure.subplots(1, len(ANGLES), sharey=True)):
        axes.boxplot([angles[:, column] for angles in result.angles.values()])
        axes.set_xticklabels(list(result.angles), rotation=45)
        axes.set(title=f"{ANGLES[column]}, degrees", ylim=(0, 180))
    return figure
