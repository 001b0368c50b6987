"""Compiles every kernel, or loads it from the cache, so that no timed call has to."""

from scheduler.planning import solver
from scheduler.planning.search import guide, makespan


def warm() -> None:
    warm_live()
    solver.load_selection()
    makespan.warm()


def warm_live() -> None:
    """Only what a `LivePlanner` needs."""
    solver.load_kernels()
    guide.load()


if __name__ == "__main__":
    warm()
