"""The error of the predicted duration, by method and by how far the execution has come.

python -m benchmarks.cycles.accuracy [SEED]

The seed draws the references, the cameras' bearings and the landmark noise.
"""

import csv
import sys
from collections import defaultdict

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.cycles.recordings import Recorded, everyday_actions, filmed, folds, recordings
from benchmarks.reporting import RESULTS, report
from perception.progress.matching.execution import estimator
from scheduler.simulation.news import ERRORS_FILE
from scheduler.simulation.settings import Errors

SHOWN = (0.25, 0.5, 0.75)
PROGRESS = (0.1, 0.25, 0.4, 0.5, 0.6, 0.75, 0.9)
METHODS = ("clock", "curvature", "default")


def measure(recorded: list[Recorded], seed: int) -> dict[tuple[str, float], np.ndarray]:
    """By method and progress, for each execution: the estimate, low and high, over the truth."""
    found = defaultdict(list)
    for fold in folds(recorded, seed):
        for method in METHODS:
            estimate = estimator(fold.references, method)
            for whole in fold.executions:
                for share in SHOWN if method == "curvature" else PROGRESS:
                    part = whole.between(0, share * whole.duration_s)
                    one = estimate(part)
                    totals_s = part.duration_s + np.array([one.remaining_s, one.low_s, one.high_s])
                    found[method, share].append(totals_s / whole.duration_s)
    return {key: np.array(rows) for key, rows in found.items()}


def summary(name: str, found: dict[tuple[str, float], np.ndarray]) -> dict[str, str]:
    errors = {key: 100 * np.abs(rows[:, 0] - 1).mean() for key, rows in found.items()}
    ranges = np.vstack([found["default", share] for share in SHOWN])
    ratios = [errors["default", share] / errors["clock", share] for share in SHOWN]
    overall = [np.mean([errors[m, share] for share in PROGRESS]) for m in ("clock", "default")]
    return {
        "set": name,
        **{m: " / ".join(f"{errors[m, share]:.1f}" for share in SHOWN) for m in METHODS},
        "default over clock": " / ".join(f"{ratio:.2f}" for ratio in ratios),
        "the same, 10-90%": f"{overall[1] / overall[0]:.2f}",
        "range holds": f"{((ranges[:, 1] <= 1) & (ranges[:, 2] >= 1)).mean():.0%}",
    }


def main(seed: int) -> None:
    sets = {name: recordings(name) for name in ("ui-prmd", "openpack", "crafts", "lego")}
    sets |= {f"{name}, filmed": filmed(name, seed) for name in ("ui-prmd", "crafts")}
    sets |= everyday_actions()
    with threadpool_limits(1):
        results = {name: measure(recorded, seed) for name, recorded in sets.items()}
    report("cycles-accuracy", [summary(name, found) for name, found in results.items()])
    with (RESULTS / ERRORS_FILE.name).open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["set", *PROGRESS])
        for name in Errors:
            errors = [results[f"{name}, filmed"]["default", s][:, 0] - 1 for s in PROGRESS]
            table.writerows([name, *row] for row in np.array(errors).T.round(3).tolist())


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
