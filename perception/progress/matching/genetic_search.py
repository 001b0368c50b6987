"""The genetic search for the last point: where in each reference the execution has got to."""

import random
from collections.abc import Callable, Iterable
from typing import TypeAlias

import numpy as np
from deap import base, tools

from perception.progress.curves.curve import Floats, Ints
from perception.progress.matching.motion import POINTS

PACES = 13
PACE_UNIT = 0.25
"""The pace gene counts in these points a step, from standing still to three times the usual."""
USUAL_PACE = 4
GENERATIONS = 5
RESET = 0.3
"""The share of mutations that draw a new pace, which gets a match out of a local minimum."""
CROSSOVER = 0.25
"""The share of children that take another reference's last point and pace, and do not mutate."""

Genes: TypeAlias = tuple[int, int, int]
"""The reference, its last point, and the pace at which the latest steps led there."""
Costs: TypeAlias = Callable[[Ints, Ints, Ints], Floats]
"""Of many matches at once, given gene by gene."""


class _Fitness(base.Fitness):  # type: ignore[misc]
    weights = (-1.0,)


class Match:
    """An individual."""

    __slots__ = ("fitness", "genes")

    def __init__(self, genes: Genes, cost: float) -> None:
        self.genes = genes
        self.fitness = _Fitness((cost,))


class Search:
    """Each reference is a niche that keeps its fittest match, because an estimate needs them all.

    All references have the same number of points, so crossover carries a good match from one to
    the others. DEAP's own variation and tournaments draw on the global random state; these
    operators have a seeded one.
    """

    def __init__(self, references: int, seed: int = 0, generations: int = GENERATIONS) -> None:
        self._references = references
        self._generations = generations
        self._random = random.Random(seed)
        self._population: list[Match] = []
        self._toolbox = base.Toolbox()
        self._toolbox.register("select", self._tournament, size=2)
        self._toolbox.register("mate", self._mate)
        self._toolbox.register("mutate", self._mutate)

    def run(self, costs: Costs, hints: Iterable[Genes], steps: int = 0) -> list[Match]:
        """The best match in each reference. Every reference needs a hint.

        The last run's population joins the hints, moved on by the steps that have passed.
        """
        moved = [
            _within(reference, last + round(pace * PACE_UNIT * steps), pace)
            for reference, last, pace in (match.genes for match in self._population)
        ]
        niches: dict[int, Match] = {}
        tried: set[Genes] = set()
        children = [*hints, *moved]
        for _ in range(self._generations + 1):
            fresh = [genes for genes in dict.fromkeys(children) if genes not in tried]
            tried.update(fresh)
            found = costs(*np.array(fresh, np.intp).reshape(-1, 3).T).tolist()
            for genes, cost in zip(fresh, found, strict=True):
                holder = niches.get(genes[0])
                if holder is None or -cost > holder.fitness.wvalues[0]:
                    niches[genes[0]] = Match(genes, cost)
            self._population = [niches[reference] for reference in range(self._references)]
            children = [self._breed(parent) for parent in self._population * 3]
        return self._population

    def _breed(self, parent: Match) -> Genes:
        toolbox = self._toolbox
        genes: Genes
        if self._random.random() < CROSSOVER:
            genes = toolbox.mate(parent, toolbox.select(self._population))
            if genes != parent.genes:
                return genes
        genes = toolbox.mutate(parent)
        return genes

    def _tournament(self, population: list[Match], size: int) -> Match:
        winner: Match = tools.selBest(self._random.choices(population, k=size), 1)[0]
        return winner

    @staticmethod
    def _mate(parent: Match, other: Match) -> Genes:
        return parent.genes[0], other.genes[1], other.genes[2]

    def _mutate(self, parent: Match) -> Genes:
        """A faster pace from the same earlier point ends further on, so the two move together."""
        reference, last, pace = parent.genes
        if self._random.random() < RESET:
            return _within(
                reference, last + round(self._random.gauss(0, 4)), self._random.randrange(PACES)
            )
        faster = round(self._random.gauss(0, 1.2))
        return _within(
            reference, last + 2 * faster + round(self._random.gauss(0, 1.5)), pace + faster
        )


def _within(reference: int, last: int, pace: int) -> Genes:
    return reference, min(max(last, 0), POINTS - 1), min(max(pace, 0), PACES - 1)
