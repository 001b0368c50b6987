"""The genetic search for the last point, against scans of the same warps.

python -m benchmarks.cycles.search

The full scan gives the optimum. The coarse scan tries a lattice of warps, and then descends from
its best in each reference; its spacing makes it take about as long as the search.
"""

import time
from collections import defaultdict

import numpy as np

from benchmarks.cycles.recordings import folds, recordings
from benchmarks.reporting import report
from perception.progress.matching.alignment import Alignment
from perception.progress.matching.genetic_search import WarpSearch
from perception.progress.matching.matcher import hints, present_costs
from perception.progress.matching.motion import POINTS, Motion
from perception.progress.matching.warp import BENDS, LONGEST_SPAN, Window, cost_of, descend
from taktsight_common.kernels import kernel

EVERY = 3
"""Steps between two updates."""


@kernel(allocates=True)
def lattice(costs, cyclic, spacing):
    warps = np.zeros((len(costs), 4), np.intp)
    for reference in range(len(costs)):
        best = np.inf
        for last in range(0, POINTS, spacing[0]):
            for span in range(0, LONGEST_SPAN + 1, spacing[1]):
                for bend in range(-BENDS, BENDS + 1, spacing[2]):
                    cost = cost_of(costs[reference], cyclic, last, span, bend)
                    if cost < best:
                        best = cost
                        warps[reference] = reference, last, span, bend
    return warps


def scan(window: Window, spacing=(1, 1, 1)):
    warps = lattice(*window, spacing)
    return descend(*window, warps), warps[:, 1]


def compare(fold, execution) -> dict[str, list]:
    """By method, for each update: the costs, the last points and the CPU time."""
    motion = Motion.learn(fold.references)
    alignment, search, found = Alignment(motion), WarpSearch(), defaultdict(list)

    def evolve(search, window):
        matches = search.run(window, hints(alignment), EVERY)
        return [-m.fitness.wvalues[0] for m in matches], [m.genes[1] for m in matches]

    methods = {
        "full scan": scan,
        "coarse scan": lambda window: scan(window, (2, 3, 6)),
        "descent from the hints": lambda window: evolve(WarpSearch(generations=0), window),
        "genetic search": lambda window: evolve(search, window),
    }
    for posture in motion.project(motion.sampling.features(execution)):
        alignment.advance(posture)
        if alignment.steps % EVERY == 0:
            window = Window.of(alignment, present_costs(alignment))
            for name, method in methods.items():
                began_s = time.thread_time()
                found[name].append((*method(window), time.thread_time() - began_s))
    return found


def main() -> None:
    rows = []
    for name in ("openpack", "ui-prmd", "crafts"):
        found = defaultdict(list)
        for fold in list(folds(recordings(name), seed=0))[:6]:
            for method, updates in compare(fold, fold.executions[0]).items():
                found[method] += updates
        best, at = (np.concatenate([update[n] for update in found["full scan"]]) for n in (0, 1))
        for method, updates in found.items():
            costs, last = (np.concatenate([update[n] for update in updates]) for n in (0, 1))
            rows.append(
                {
                    "set": name,
                    "method": method,
                    "optimum %": float(100 * np.mean(costs < best + 1e-9)),
                    "last point within one %": float(100 * np.mean(abs(last - at) <= 1)),
                    "mean excess cost": float(np.mean(costs - best)),
                    "ms": float(1e3 * np.median([update[2] for update in updates])),
                }
            )
    report("cycles-search", rows)


if __name__ == "__main__":
    main()
