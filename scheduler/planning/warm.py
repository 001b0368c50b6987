"""Compiles every kernel, or loads it from the cache, so that no timed call has to."""

from scheduler.planning import solver
from scheduler.planning.model.problem import Objective
from scheduler.planning.search import guide


def warm() -> None:
    warm_live()
    solver.load_search(Objective.GAIN, interchangeable=True)
    solver.load_search(Objective.MAKESPAN)


def warm_live() -> None:
    """Only what a `LivePlanner` needs."""
    solver.load_kernels()
    solver.load_search(Objective.TARDINESS)
    solver.load_search(Objective.GAIN)
    guide.load()


if __name__ == "__main__":
    warm()
