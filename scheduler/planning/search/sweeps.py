"""One round of annealing on the graph: each thread sweeps through its parts of the plan."""

import math

import numpy as np

from scheduler.planning.placement.arrays import NEVER, Table
from scheduler.planning.search.graph import cooling
from scheduler.planning.search.graph.arrays import Graph
from scheduler.planning.search.graph.building import PlanGraph
from scheduler.planning.search.graph.sequences import aim, load
from scheduler.planning.search.random_numbers import first_state
from scheduler.planning.search.threads import AnnealingRun

_HOT, _COLD, _COLD_IN_PARTS = 1.0, 0.05, 0.1
"""Temperatures, in what a usual duration's delay of one job costs."""
_PUSH_PRICE = 1e4
"""Of a second by which a part pushes later work beyond its slack, in seconds of a job's delay."""
_LANE_REACH = 2.0
"""Within so many usual durations of a part's end, a lane's time is wanted by what follows."""
_TIE_BREAKING = 0.99
"""How much of the flow time's price is left out when plans are ranked."""
NODES_A_STEP = 5
"""Retiming so many nodes takes as long as placing one step."""
_CHUNK = 60_000
"""Nodes to retime between two looks at the clock: about 2 ms."""


class GraphAnnealing(AnnealingRun):
    """Simulated annealing on the graph, which cools once in each part."""

    def __init__(
        self,
        plan: PlanGraph,
        parts: list[list[Table]],
        *,
        seed: int,
        effort: float,
        deadline: float = math.inf,
        heat: float = 1.0,
    ) -> None:
        super().__init__(len(parts), effort, deadline)
        self._plan = plan
        self._sweeps = [
            _Sweep(plan, own, first_state(seed, worker), heat, effort)
            for worker, own in enumerate(parts)
        ]

    def best(self) -> Table:
        """The cheapest of the start, each thread's plan, and their different parts merged."""
        for sweep in self._sweeps:
            sweep.close()
        plans = [(self._plan.order, self._plan.choices)]
        plans += [(sweep.order, sweep.choices) for sweep in self._sweeps]
        first, *others = self._sweeps
        if any((sweep.moved & ~first.moved).any() for sweep in others):
            choices, places, taken = (
                first.choices.copy(),
                np.argsort(first.order),
                first.moved.copy(),
            )
            for sweep in others:
                own = sweep.moved & ~taken
                choices[own], places[own] = sweep.choices[own], np.argsort(sweep.order)[own]
                taken |= own
            plans.append((self._plan.in_order(places), choices))
        self._plan.order, self._plan.choices = min(plans, key=lambda plan: first.rank(*plan))
        return self._plan.steps()

    def _work(self, worker: int, progress: float) -> int:
        return self._sweeps[worker].work(progress)


class _Sweep:
    """One thread's way through its parts, each of which gets its share of the round."""

    def __init__(
        self, plan: PlanGraph, parts: list[Table], random: int, heat: float, effort: float
    ) -> None:
        self._plan, self._heat = plan, heat
        self.graph = plan.for_thread()
        self.order, self.choices = plan.order.copy(), plan.choices.copy()
        self._starts = plan.timed(self.graph, self.order, self.choices).start
        self.moved = np.zeros(plan.size, np.bool_)
        self._walk = cooling.new_walk(self.graph, self.order, self.choices, random)
        nodes = (plan.node_of[rows] for rows in parts)
        movable = np.append(~self.graph.nodes["frozen"][:-1], False)
        self._parts = [own for some in nodes if len(own := some[movable[some]])]
        self._ends = np.cumsum([len(part) for part in self._parts]) / max(
            sum(map(len, self._parts)), 1
        )
        self._chunk = int(min(_CHUNK, NODES_A_STEP * effort / (12 * len(self._parts) + 1) + 1))
        self._open, self._timed = -1, plan.size
        if any(len(part) < plan.operations - plan.frozen for part in self._parts):
            _look_ahead(self.graph)

    def work(self, progress: float) -> int:
        if not self._parts:
            return NEVER
        number = min(int(np.searchsorted(self._ends, progress, "right")), len(self._parts) - 1)
        if number > self._open:
            self.close()
            self._begin(number)
        began = self._ends[number - 1] if number else 0.0
        temperature = self._temperature((progress - began) / (self._ends[number] - began))
        return cooling.cool(self.graph, self._walk, temperature, self._chunk) // NODES_A_STEP + 1

    def rank(self, order: Table, choices: Table) -> float:
        """What a whole plan costs. It ends the sweep."""
        graph = self.graph
        self._plan.timed(graph, order, choices)
        graph.span[0] = 0, self._plan.size, 0, 0, 0, 0
        cooling.open_span(graph, self._walk._replace(best_order=order, best_choices=choices))
        shaped = 0 if graph.terms["live"][0] else _TIE_BREAKING
        return float(graph.nodes["cost"].sum() - shaped * graph.nodes["shaping"].sum())

    def _begin(self, number: int) -> None:
        graph, part, terms = self.graph, self._parts[number], self.graph.terms[0]
        places = graph.holds["place"][part]
        low, high = int(places.min()), int(places.max()) + 1
        while high < self._plan.size and self._belongs_to_last(self.order[high]):
            high += 1
        load(graph, self.order, self.choices, min(self._timed, low), high, self._starts)
        is_last, price = high == self._plan.size, terms["unit_cost"] / terms["unit_s"]
        floor = self._starts[self.order[high - 1]] - int(_LANE_REACH * terms["unit_s"])
        graph.span[0] = low, high, floor, 0 if is_last else price, price, _PUSH_PRICE * price
        graph.nodes["free"][part] = self.moved[part] = True
        self._walk.state["shaped"] = _TIE_BREAKING * (is_last and not terms["live"])
        cooling.open_span(graph, self._walk)
        self._open = number

    def _belongs_to_last(self, node: int) -> bool:
        """Whether a node only ends a job, or joins the batch before it."""
        return bool(node >= self._plan.operations or self.graph.nodes["mates"][node])

    def close(self) -> None:
        """Goes back to the best plan of the present part."""
        if self._open >= 0:
            low, self._timed = self.graph.span[["low", "high"]].item()
            load(self.graph, self.order, self.choices, low, self._timed, self._starts)
            self.graph.nodes["free"][self._parts[self._open]] = False
            self._open = -1

    def _temperature(self, progress: float) -> float:
        terms = self.graph.terms[0]
        hot, cold = _HOT * self._heat, _COLD if len(self._parts) == 1 else _COLD_IN_PARTS
        return float(terms["unit_cost"] * hot * min(cold / hot, 1.0) ** progress)


def _look_ahead(graph: Graph) -> None:
    """Notes how long each node's job still takes, and how late it may be at no cost to any job."""
    nodes = graph.nodes[:-1]
    ends, finish = graph.holds["end"][: len(nodes)], np.zeros(len(graph.jobs), np.int64)
    np.maximum.at(finish, nodes["job"], ends)
    nodes["rest_s"] = finish[nodes["owner"]] - ends
    allowed = np.maximum(graph.jobs["aim"], finish)[nodes["job"]]
    nodes["deadline"] = np.where(nodes["pinned"], ends, allowed)
    aim(graph, int(ends.max() + 10 * graph.terms["unit_s"][0]))
