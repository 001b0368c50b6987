"""Tabu search from one start, in slices that release the GIL."""

import numpy as np

from scheduler.planning.search.makespan.graph import (
    Graph,
    Records,
    empty_graph,
    load,
    move,
    wide,
)
from scheduler.planning.search.makespan.moves import ARC_TABLE_SIZE, Tabu, arc_key, choose_move
from scheduler.planning.search.makespan.shop import Ints, JobShop
from taktsight_common.kernels import kernel

WALK = np.dtype(
    [
        ("iteration", np.int64),
        ("makespan", np.int64),
        ("best", np.int64),
        ("improved_at", np.int64),
        ("path_length", np.int64),
        ("tenure", np.float64),  # The least number of iterations that a return is forbidden.
        ("work_weight", np.float64),  # What a reassignment is charged for a unit of added work.
        # The move chosen so far in this iteration.
        ("score", np.float64),
        ("ties", np.int64),
        ("operation", np.int64),
        ("option", np.int64),
        ("slot", np.int64),
    ]
)
# No one value of these suits every shop, so each walk draws its own, log-uniformly.
TENURE = (4.0, 10.0)
WORK_WEIGHT = (0.05, 1.0)


class TabuSearch:
    """Tabu search on the disjunctive graph, with N7 moves and changes of machine."""

    def __init__(self, shop: JobShop, random: np.random.Generator) -> None:
        self._random = random
        self._graph = empty_graph(shop)
        self._tabu = Tabu(
            np.zeros(ARC_TABLE_SIZE, np.int64), np.zeros(len(shop.option_machine), np.int64)
        )
        self._walk = np.zeros(1, WALK)

    def open(self, order: Ints, option: Ints, low: int, high: int) -> None:
        """Starts on the window `order[low:high]`. Each better solution goes into these arrays."""
        walk = self._walk
        walk["tenure"] = np.exp(self._random.uniform(*np.log(TENURE)))
        walk["work_weight"] = np.exp(self._random.uniform(*np.log(WORK_WEIGHT)))
        self._graph, makespan = load(self._graph, order, option, low, high)
        self._best = option, order[low:high]
        walk["best"] = walk["makespan"] = makespan
        walk["iteration"] += len(order) + 1000  # Past every tenure.
        walk["improved_at"] = walk["iteration"]

    def advance(self, iterations: int, patience: int, goal: int) -> int:
        """The number of moves made: fewer at the goal, or `patience` moves after the best."""
        seed = int(self._random.integers(2**32))
        state = self._graph, self._tabu, self._walk, *self._best
        return _advance(*state, seed, iterations, patience, goal)


@kernel
def _advance(
    graph: Graph,
    tabu: Tabu,
    walks: Records,
    best_option: Ints,
    best_order: Ints,
    seed: int,
    iterations: int,
    patience: int,
    goal: int,
) -> int:
    np.random.seed(seed)
    walk = walks[0]
    for done in range(iterations):
        if walk.best <= goal or walk.iteration - walk.improved_at >= patience:
            return done
        walk.iteration += 1
        choose_move(graph, tabu, walk)
        if walk.operation < 0:
            return done
        _forbid_return(graph, tabu, walk)
        walk.makespan = move(graph, walk.operation, walk.option, walk.slot)
        if walk.makespan < walk.best:
            walk.best, walk.improved_at = walk.makespan, walk.iteration
            _keep(graph, best_option, best_order)
    return iterations


@kernel
def _forbid_return(graph: Graph, tabu: Tabu, walk: Records) -> None:
    node, chance = graph.nodes[walk.operation], np.random.random()
    if walk.option != node.option:
        tabu.options[node.option] = walk.iteration + int(walk.tenure + chance * walk.path_length)
        return
    until = walk.iteration + int(walk.tenure * (1 + chance))
    for slot in range(node.slot + 1, walk.slot + 1):
        tabu.arcs[arc_key(walk.operation, wide(graph.sequence[slot]))] = until
    for slot in range(walk.slot, node.slot):
        tabu.arcs[arc_key(wide(graph.sequence[slot]), walk.operation)] = until


@kernel
def _keep(graph: Graph, option: Ints, order: Ints) -> None:
    for place, operation in enumerate(graph.order):
        order[place], option[operation] = operation, graph.nodes[operation].option
