"""An experiment's results as rows, with what each kind of news saves."""

from statistics import fmean

from scheduler.planning.model.problem import Objective
from scheduler.simulation.experiment import Arm, Mean, Results, mean_of, saving
from scheduler.simulation.outcomes import Outcome
from scheduler.simulation.settings import News, Policy
from scheduler.tables.listings import Listing
from scheduler.tables.writing import Cell

LOSSES = {
    Objective.GAIN: "gain_lost_percent",
    Objective.TARDINESS: "minutes_late",
    Objective.MAKESPAN: "makespan_minutes",
}
"""The field of an outcome by which each objective judges it. Less is better."""
_BESIDE = ("on_time_percent", "unfinished", "revisions", "moves", "next_changes", "ready_changes")
_DATES = ("dates_kept_percent", "lead_time_saved_percent")


def listing(results: Results, loss: str, recorded: Outcome | None = None) -> Listing:
    """Means over the seeds. A `_margin` is half of a 95% confidence interval."""
    columns = ("workload", "planner", "news", loss, "margin", "saved", "saved_margin")
    rows: list[tuple[Cell, ...]] = []
    dated = any(one.dates_kept_percent for outcomes in results.values() for one in outcomes)
    further = _BESIDE + _DATES * dated
    if recorded:
        beside = _rounded(*(getattr(recorded, name) for name in further))
        lost = _rounded(getattr(recorded, loss), None, None, None, None)
        rows.append((next(iter(results)).case, "as recorded", "", *lost, *beside))
    for arm, outcomes in results.items():
        lost = _rounded(*mean_of([getattr(outcome, loss) for outcome in outcomes]))
        saved = _rounded(*(_saved(results, arm, loss) or (None, None)))
        beside = _rounded(*(fmean(getattr(one, name) for one in outcomes) for name in further))
        if arm.planner == Policy.DISPATCH:  # It has no plan to change, and gives no dates.
            beside[2:] = [None] * (len(further) - 2)
        rows.append((*arm, *lost, *saved, *_rounded(share_won(results, arm, loss)), *beside))
    return (*columns, "percent_of_perfect", *further), rows


def share_won(results: Results, arm: Arm, loss: str) -> float | None:
    """Of what perfect knowledge adds to bookings, in percent. None where that may be luck."""
    booked, perfect = arm._replace(news=News.BOOKINGS), arm._replace(news=News.PERFECT)
    booked = booked if booked in results else arm._replace(news=News.NONE)
    if arm.news is not News.ESTIMATES or not results.keys() >= {booked, perfect}:
        return None
    won, most = (saving(results, booked, one, loss) for one in (arm, perfect))
    is_clear = most.margin is not None and most.value > most.margin
    return 100 * won.value / most.value if is_clear else None


def _saved(results: Results, arm: Arm, loss: str) -> Mean | None:
    blind = arm._replace(news=News.NONE)
    is_known = arm != blind and arm in results and blind in results
    return saving(results, blind, arm, loss) if is_known else None


def _rounded(*values: float | None) -> list[Cell]:
    return [None if value is None else round(value, 1) + 0.0 for value in values]
