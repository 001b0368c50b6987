"""Compiles every kernel, or loads it from the cache, so that no timed call has to."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from scheduler.planning import solver
from scheduler.planning.model.problem import Objective
from scheduler.planning.search import guide


def warm() -> None:
    warm_live()
    _warm_others()


def warm_live() -> None:
    """Only what a `LivePlanner` needs."""
    solver.load_kernels()
    solver.load_search(Objective.TARDINESS)
    solver.load_search(Objective.GAIN)
    solver.load_just_in_time()
    guide.load()


def _warm_others() -> None:
    solver.load_evolution()
    solver.load_search(Objective.GAIN, interchangeable=True)
    solver.load_search(Objective.MAKESPAN)


if __name__ == "__main__":
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        others = pool.submit(_warm_others)
        warm_live()
        others.result()
