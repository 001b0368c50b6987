"""A smooth warp of the latest steps onto a reference, and what it costs.

A warp has four genes: the reference, its last point, the points from its first point to the last,
and the change of tempo between the two. Free warping ends on whichever point is most like the last
noisy step. A smooth warp does not.
"""

from typing import NamedTuple, Self

import numpy as np

from perception.progress.curves.curve import Floats, Ints
from perception.progress.matching.alignment import WINDOW_STEPS, Alignment
from perception.progress.matching.motion import ADVANCE_COSTS, POINTS
from taktsight_common.kernels import kernel, part

LONGEST_SPAN = 3 * WINDOW_STEPS
BENDS = 6
"""At plus or minus this many, the tempo rises from standstill or falls to it."""
LOWEST, HIGHEST = (0, 0, -BENDS), (POINTS - 1, LONGEST_SPAN, BENDS)
"""Of the last three genes."""
_MOVES = np.array(
    [(1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 0, 1), (1, 2, 0), (1, 1, 1), (1, 0, 1), (0, 1, -1)]
)


class Window(NamedTuple):
    """The latest steps of an alignment."""

    costs: Floats
    """References x layers x points. The first layer stands for all that came before."""
    cyclic: bool

    @classmethod
    def of(cls, alignment: Alignment, present_costs: Floats) -> Self:
        """`present_costs` rules out last points: those at which they exceed the alignment's."""
        (_, earlier), *latest = alignment.window
        costs = np.stack([earlier.min(0), *(apart for apart, _ in latest)], 1)
        costs[:, -1] += (present_costs > alignment.costs).all(0) * 1e6
        return cls(costs, alignment.cyclic)


@part
def cost_of(costs: Floats, cyclic: bool, last: int, span: int, bend: int) -> float:
    """In one reference: the best alignment up to the first point, and the warp from there."""
    steps = len(costs) - 1
    total = ADVANCE_COSTS[0] * (abs(span - steps) + span * abs(bend) / (2 * BENDS))
    for step in range(steps + 1):
        age = (steps - step) / max(steps, 1)
        point = last - int(span * age * (1 + bend / BENDS * (1 - age)) + 0.5)
        total += costs[step, point % POINTS if cyclic else max(point, 0)]
    return float(total)


@kernel(allocates=True)
def descend(costs: Floats, cyclic: bool, warps: Ints) -> Floats:
    """Moves each warp to its nearest local minimum, in place. Returns their costs."""
    found = np.empty(len(warps))
    for number in range(len(warps)):
        own = costs[warps[number, 0]]
        last, span, bend = warps[number, 1], warps[number, 2], warps[number, 3]
        best, improved = cost_of(own, cyclic, last, span, bend), True
        while improved:
            improved = False
            for move in range(2 * len(_MOVES)):
                way = _MOVES[move // 2]
                sign = 1 - 2 * (move % 2)
                a, b, c = last + sign * way[0], span + sign * way[1], bend + sign * way[2]
                if 0 <= a < POINTS and 0 <= b <= LONGEST_SPAN and abs(c) <= BENDS:
                    cost = cost_of(own, cyclic, a, b, c)
                    if cost < best:
                        best, last, span, bend, improved = cost, a, b, c, True
        warps[number, 1], warps[number, 2], warps[number, 3] = last, span, bend
        found[number] = best
    return found
