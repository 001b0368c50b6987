"""The closed loop: what estimates add, and whether the default planner leads the baselines.

python -m benchmarks.simulation [figure] [resources] [hourly] [crafts] [plant]

All of it is simulated, and repeats exactly whatever else the machine does.
"""

import sys
from itertools import product

from benchmarks.reporting import RESULTS, report
from scheduler.simulation import cases
from scheduler.simulation.charts import write_results
from scheduler.simulation.experiment import Case, Results, run_all, saving
from scheduler.simulation.settings import Errors, News, Policy, SimulationSettings
from scheduler.simulation.summary import listing
from taktsight.progress import progress_bar

GAIN = "gain_lost_percent"
SEEDS = range(100, 104)
"""The planner's constants were chosen on seeds below 10."""
RIVALS = (Policy.DEFAULT, Policy.EDF, Policy.MBF)
PLANNERS = (*RIVALS, Policy.SPECTRAL)
KINDS = (News.NONE, News.ESTIMATES, News.PERFECT)


def measure(
    name: str, chosen: list[Case], runs: list[SimulationSettings], loss: str = GAIN
) -> Results:
    with progress_bar(name, len(chosen) * len(runs)) as show:
        results = run_all(chosen, runs, show)
    columns, rows = listing(results, loss)
    table = [dict(zip(columns, row, strict=True)) for row in rows]
    for row, arm in zip(table, results, strict=True):
        lead = saving(results, arm, arm._replace(planner=Policy.DEFAULT), loss)
        row["default's lead"] = f"{lead.value:.1f} ± {lead.margin:.1f}"
    report(f"simulation-{name}", table)
    return results


def grid(planners=PLANNERS, seeds=SEEDS, **fields) -> list[SimulationSettings]:
    return [SimulationSettings(*arm, **fields) for arm in product(planners, KINDS, seeds)]


def figure() -> None:
    panels = cases.figure_3(1_000, 50)
    chosen = [case for panel in panels.values() for case in panel.values()]
    write_results(measure("figure", chosen, grid()), panels, GAIN, RESULTS / "figure-3.png")


PARTS = {
    "figure": figure,
    "resources": lambda: measure(
        "resources", [cases.doulamis(1_000, count) for count in (20, 80)], grid(RIVALS)
    ),
    "hourly": lambda: measure("hourly", [cases.doulamis(1_000, 50)], grid(every_s=3_600)),
    "crafts": lambda: measure(
        "crafts", [cases.doulamis(1_000, 50)], grid([Policy.DEFAULT], errors=Errors.CRAFTS)
    ),
    "plant": lambda: measure(
        "plant", [cases.plant(100)], grid(seeds=range(100, 110)), "minutes_late"
    ),
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
