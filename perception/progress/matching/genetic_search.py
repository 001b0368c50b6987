"""A memetic algorithm on DEAP that finds where in each reference an execution has got to.

A reference has 60,000 warps, too many to try at every update. Each child descends to a local
minimum before it competes.
"""

import random
from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
from deap import base, tools

from perception.progress.matching.warp import BENDS, HIGHEST, LOWEST, Window, descend

GENERATIONS = 5
CHILDREN = 3
"""Of each individual in each generation."""
LEAP = 0.3
"""The share of mutations that go four times as far, to leave a wide local minimum."""
CROSSOVER = 0.2
"""The share of children that take another reference's warp, and do not mutate."""

Genes: TypeAlias = tuple[int, int, int, int]
"""Those of a warp."""


class _Fitness(base.Fitness):  # type: ignore[misc]
    weights = (-1.0,)


class Match:
    """An individual: a warp and its cost."""

    __slots__ = ("fitness", "genes")

    def __init__(self, genes: Genes, cost: float) -> None:
        self.genes = genes
        self.fitness = _Fitness((cost,))


class WarpSearch:
    """Each reference is a niche that keeps its fittest match, because an estimate needs them all.

    All references have the same number of points, so crossover carries a good match from one to
    the others. DEAP's own variation and tournaments draw on the global random state; these
    operators have a seeded one.
    """

    def __init__(self, seed: int = 0, generations: int = GENERATIONS) -> None:
        self._generations = generations
        self._random = random.Random(seed)
        self._population: list[Match] = []
        self._toolbox = base.Toolbox()
        self._toolbox.register("select", self._tournament, size=2)
        self._toolbox.register("mate", self._mate)
        self._toolbox.register("mutate", self._mutate)

    def run(self, window: Window, hints: Iterable[Genes], steps: int = 0) -> list[Match]:
        """Returns the best match in each reference. Every reference needs a hint.

        The last run's population joins the hints, moved on by the steps that have passed.
        """
        share = steps / window.costs.shape[1]
        children = [
            (reference, last + round(span * share), span, bend)
            for reference, last, span, bend in (match.genes for match in self._population)
        ] + list(hints)
        niches: dict[int, Match] = {}
        for generation in range(self._generations + 1):
            if generation:
                children = [self._breed(parent) for parent in self._population * CHILDREN]
            warps = np.array(children, np.intp)
            warps[:, 1:] = warps[:, 1:].clip(LOWEST, HIGHEST)
            costs = descend(window.costs, window.cyclic, warps)
            for genes, cost in zip(warps.tolist(), costs.tolist(), strict=True):
                holder = niches.get(genes[0])
                if holder is None or -cost > holder.fitness.wvalues[0]:
                    niches[genes[0]] = Match(tuple(genes), cost)
            self._population = [niches[reference] for reference in range(len(window.costs))]
        return self._population

    def _breed(self, parent: Match) -> Genes:
        toolbox = self._toolbox
        crosses = self._random.random() < CROSSOVER
        genes: Genes = (
            toolbox.mate(parent, toolbox.select(self._population))
            if crosses
            else toolbox.mutate(parent)
        )
        return genes

    def _tournament(self, population: list[Match], size: int) -> Match:
        winner: Match = tools.selBest(self._random.choices(population, k=size), 1)[0]
        return winner

    @staticmethod
    def _mate(parent: Match, other: Match) -> Genes:
        return parent.genes[0], *other.genes[1:]

    def _mutate(self, parent: Match) -> Genes:
        """The first and the last point move apart from each other."""
        reference, last, span, bend = parent.genes
        reach = 12 if self._random.random() < LEAP else 3
        later, earlier, bent = (self._random.gauss(0, s) for s in (reach, reach, BENDS / 2))
        return reference, last + round(later), span + round(later + earlier), bend + round(bent)
