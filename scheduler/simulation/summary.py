"""An experiment's results as rows, with what each kind of news saves."""

from statistics import fmean

from scheduler.planning.model.problem import Objective
from scheduler.simulation.experiment import Arm, Mean, Results, mean_of, saving
from scheduler.simulation.outcomes import Outcome
from scheduler.simulation.settings import News
from scheduler.tables.listings import Listing
from scheduler.tables.writing import Cell

LOSSES = {
    Objective.GAIN: "gain_lost_percent",
    Objective.TARDINESS: "minutes_late",
    Objective.MAKESPAN: "makespan_minutes",
}
"""The field of an outcome by which each objective judges it. Less is better."""
_BESIDE = ("on_time_percent", "unfinished", "revisions", "moves")


def listing(results: Results, loss: str, recorded: Outcome | None = None) -> Listing:
    """Means over the seeds. A `_margin` is half of a 95% confidence interval."""
    columns = ("workload", "planner", "news", loss, "margin", "saved", "saved_margin")
    rows: list[tuple[Cell, ...]] = []
    if recorded:
        beside = _rounded(*(getattr(recorded, name) for name in _BESIDE))
        lost = _rounded(getattr(recorded, loss), None, None, None, None)
        rows.append((next(iter(results)).case, "as recorded", "", *lost, *beside))
    for arm, outcomes in results.items():
        lost = _rounded(*mean_of([getattr(outcome, loss) for outcome in outcomes]))
        saved = _rounded(*(_saved(results, arm, loss) or (None, None)))
        beside = _rounded(*(fmean(getattr(one, name) for one in outcomes) for name in _BESIDE))
        rows.append((*arm, *lost, *saved, *_rounded(share_won(results, arm, loss)), *beside))
    return (*columns, "percent_of_perfect", *_BESIDE), rows


def share_won(results: Results, arm: Arm, loss: str) -> float | None:
    """In percent. None unless perfect knowledge saves more than the seeds differ by."""
    perfect = _saved(results, arm._replace(news=News.PERFECT), loss)
    if arm.news is not News.ESTIMATES or perfect is None or perfect.margin is None:
        return None
    won = saving(results, arm._replace(news=News.NONE), arm, loss)
    return 100 * won.value / perfect.value if perfect.value > perfect.margin else None


def _saved(results: Results, arm: Arm, loss: str) -> Mean | None:
    blind = arm._replace(news=News.NONE)
    is_known = arm != blind and arm in results and blind in results
    return saving(results, blind, arm, loss) if is_known else None


def _rounded(*values: float | None) -> list[Cell]:
    return [None if value is None else round(value, 1) + 0.0 for value in values]
