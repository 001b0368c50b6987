"""The good and different solutions found so far, and new starts that lie between them."""

import numpy as np

from scheduler.planning.search.graph.building import Solution
from scheduler.planning.search.makespan.shop import Ints, JobShop

# The population starts small, to be good soon, and grows whenever it has stopped improving.
FIRST_SIZE = 4
LARGEST_SIZE = 40
GROWTH = 1.5
IDLE_WALKS_PER_MEMBER = 3
# Two solutions nearer than this, in places moved for each operation, count as the same.
KINSHIP = 0.4
# How far a job's share of each parent may differ from the child's.
SPREAD = 0.15


class Population:
    """A pool of good solutions that differ from each other, for the memetic search."""

    def __init__(self, shop: JobShop) -> None:
        self._shop = shop
        self._members: list[tuple[Solution, Ints]] = []
        self._size = FIRST_SIZE
        self._idle = 0
        self.fresh_starts = 0

    @property
    def best(self) -> Solution | None:
        return self._members[0][0] if self._members else None

    def add(self, solution: Solution) -> None:
        """Keeps the best, but only one of any near kin. The newer wins a tie."""
        is_record = not self.best or solution.last_end < self.best.last_end
        self._idle = 0 if is_record else self._idle + 1
        if self._idle > IDLE_WALKS_PER_MEMBER * self._size:
            self._size, self._idle = min(int(self._size * GROWTH), LARGEST_SIZE), 0
        slots = self._slots(solution)
        others = []
        for member, its_slots in self._members:
            moved = np.where(member.choice == solution.choice, np.abs(its_slots - slots), 2)
            if moved.mean() >= KINSHIP:
                others.append((member, its_slots))
            elif member.last_end < solution.last_end:
                return
        ranked = sorted([(solution, slots), *others], key=lambda entry: entry[0].last_end)
        self._members = ranked[: self._size]

    def breed(self, random: np.random.Generator) -> tuple[Ints, Ints] | None:
        """Options and ranks for a new walk, or None if it should start afresh.

        Each job's times are a blend of two parents' times. So the child lies on a path between
        them, and keeps each job's order, which makes it valid.
        """
        if len(self._members) < 2 or self.fresh_starts < self._size:
            self.fresh_starts += 1
            return None
        a, b = (self._members[i][0] for i in random.permutation(len(self._members))[:2])
        job = self._shop.job
        share = random.uniform(0.3, 0.7) + SPREAD * random.uniform(-1, 1, job[-1] + 1)[job]
        rank = a.start + np.floor(share * (b.start - a.start)).astype(np.int64)
        option = np.where(random.random(job[-1] + 1)[job] < share, b.choice, a.choice)
        return option, rank

    def _slots(self, solution: Solution) -> Ints:
        """Each operation's position on its machine."""
        machine = self._shop.option_machine[solution.choice]
        order = np.lexsort((solution.start, machine))
        slots = np.empty_like(order)
        slots[order] = np.arange(len(order)) - np.searchsorted(machine[order], machine[order])
        return slots
