"""Ways to cut a large plan into parts for the search, on paired seeds and with equal effort.

The time that a cut takes is not charged to it, which favours the spectral ones.
"""

import time
from functools import partial
from itertools import pairwise
from statistics import fmean

import numpy as np

from benchmarks.planning.competition import spectral_labels
from benchmarks.planning.departments import plant_of_departments
from benchmarks.planning.runs import Options, Rows
from scheduler.planning.model.workloads import generated_plant
from scheduler.planning.placement.compiled_problem import WORK_WEIGHT, CompiledProblem
from scheduler.planning.placement.dispatch import DispatchRule
from scheduler.planning.search.construction import anchor, dispatched
from scheduler.planning.search.engine import Search
from scheduler.planning.search.parts import time_windows, usual_size
from scheduler.simulation.experiment import mean_of

OPERATIONS, EFFORT = 5_000, 1e7


def by_time(model, steps, workers, random):
    return time_windows(len(model.shop.resources))(steps, workers, random)


def at_random(model, steps, workers, random):
    return _in_turn(steps, random.integers(_count(model, steps), size=len(steps)), workers)


def spectral(model, steps, workers, random):
    """Clusters of a window's size, of operations that compete."""
    return _in_turn(steps, spectral_labels(model, steps, _count(model, steps), random), workers)


def spectral_with_borders(model, steps, workers, random):
    """Each cluster together with the next in time, so that parts overlap as windows do."""
    labels = spectral_labels(model, steps, 2 * _count(model, steps), random)
    halves = _in_turn(steps, labels, 1)[0]
    return [list(map(np.concatenate, pairwise(halves)))] * workers


def spectral_resources(model, steps, workers, random):
    """Each thread has a cluster of resources, and takes its work in time windows."""
    labels = spectral_labels(model, steps, workers, random, whole_resources=True)
    cut = time_windows(len(model.shop.resources) // workers)
    return [cut(steps[labels == worker], 1, random)[0] for worker in range(workers)]


CUTS = by_time, at_random, spectral, spectral_with_borders, spectral_resources


def parts(options: Options) -> Rows:
    for plant in (generated_plant, plant_of_departments):
        seeds = range(100, 103 if options.short else 105)
        models = [CompiledProblem(plant(OPERATIONS, seed=seed)) for seed in seeds]
        windows = None
        for cut in CUTS:
            began = time.monotonic()
            late = [_minutes_late(model, cut) for model in models]
            windows = windows or late
            more = mean_of([100 * (a / b - 1) for a, b in zip(late, windows, strict=True)])
            yield {
                "plant": plant.__name__,
                "parts": cut.__name__,
                "minutes late": round(fmean(late)),
                "% above windows": f"{more.value:.1f} ± {more.margin:.1f}",
                "wall s": (time.monotonic() - began) / len(models),
            }


def _minutes_late(model, cut):
    start = dispatched(model, anchor(model), DispatchRule(), WORK_WEIGHT)
    search = Search(model, start, seed=0, workers=2, effort=EFFORT, parts=partial(cut, model))
    for run in search.rounds():
        run.run()
    return search.best.cost.objective / 60


def _count(model, steps):
    return max(round(len(steps) / usual_size(len(model.shop.resources))), 1)


def _in_turn(steps, labels, workers):
    """Every thread takes every part, the earliest first."""
    members = [steps[labels == label] for label in np.unique(labels)]
    members.sort(key=lambda part: np.median(part["start"]))
    return [[part["op"] for part in members]] * workers
