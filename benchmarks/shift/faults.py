"""What goes wrong, one thing at a time."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from random import Random
from typing import NamedTuple

from benchmarks.shift.plant import LINES, Plant
from scheduler.outputs.virtual_board import VirtualBoard

KILLING_SHARE = 0.4
"""After this share of the shift `serve` and its planner live on, so that growth can show."""


class Fault(NamedTuple):
    name: str
    during: Callable[[], AbstractContextManager[None]]
    longest_s: float
    ends_a_measured_life: bool = False


def strike(plant: Plant, seconds: float, pause_s: float, chance: Random) -> Iterator[str]:
    """Goes through all faults again and again, in a new order each time, and names each."""
    began, due = time.monotonic(), []
    while (share := (time.monotonic() - began) / seconds) < 1:
        if not due:
            due = _faults(plant, chance)
            chance.shuffle(due)
        fault = due.pop()
        if share < KILLING_SHARE or not fault.ends_a_measured_life:
            yield fault.name
            with fault.during():
                time.sleep(fault.longest_s * chance.uniform(0.3, 1))
            time.sleep(pause_s * chance.uniform(0.5, 1.5))


def _faults(plant: Plant, chance: Random) -> list[Fault]:
    camera = plant.cameras[chance.choice(LINES[1:])]  # The first lives through the whole shift.
    faults = [
        *[Fault("serve killed", plant.serve.killed, 8, ends_a_measured_life=True)] * 3,
        *[Fault("planner killed", partial(_no_planner, plant), 0, ends_a_measured_life=True)] * 2,
        *[Fault("camera killed", camera.killed, 8)] * 2,
        Fault("PostgreSQL crashed", partial(_no_database, plant), 10),
        Fault("mediamtx killed", plant.mediamtx.killed, 8),
        Fault("board unplugged", partial(_no_board, plant.boards[chance.choice(LINES)]), 10),
        Fault("webhook failing", plant.receiver.failing, 15),
    ]
    for name, link in plant.links.items():
        faults.append(Fault(f"link reset: {name}", partial(_once, link.reset), 0))
        faults.append(Fault(f"black hole: {name}", link.black_hole, 20))
    return faults


@contextmanager
def _once(blow: Callable[[], None]) -> Iterator[None]:
    blow()
    yield


def _no_planner(plant: Plant) -> AbstractContextManager[None]:
    while not (planner := plant.planner):
        time.sleep(0.1)
    return _once(planner.kill)


@contextmanager
def _no_database(plant: Plant) -> Iterator[None]:
    plant.postgres.stop("immediate")  # With no checkpoint, so that it starts with crash recovery.
    yield
    plant.postgres.start()


@contextmanager
def _no_board(board: VirtualBoard) -> Iterator[None]:
    board.unplug()
    yield
    board.plug()
