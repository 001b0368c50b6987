"""Part-to-whole matching: what each reference says of the execution so far."""

from dataclasses import dataclass

import numpy as np

from perception.progress.curves.curve import Floats
from perception.progress.matching.alignment import Alignment, Token
from perception.progress.matching.genetic_search import Genes, WarpSearch
from perception.progress.matching.motion import POINTS
from perception.progress.matching.warp import Window

SOFTNESS = 0.4
"""Points whose cost is within about this of the best share the weight, as on a plateau."""
REACH = POINTS // 4
"""And only those this near to the last point that the search found."""


@dataclass(frozen=True, slots=True)
class Evidence:
    """One value for each reference."""

    durations_s: Floats
    phase: Floats
    """The share of the reference that lies behind the last point."""
    covered: Floats
    """The share that was worked through. It differs from the phase after a skip or a repeat."""
    worked_s: Floats
    """The time so far, without pauses."""
    misfit: Floats
    """0 for the same motion, 1 for one that is no nearer than chance."""
    unseen: float
    """The share of a cycle for which the worker has now been out of sight."""


class Matcher:
    """Finds an alignment's last point in each reference, and reads the path that ends there."""

    def __init__(self, alignment: Alignment, seed: int = 0) -> None:
        self._alignment = alignment
        self._search = WarpSearch(seed)
        self._steps = 0

    def match(self, ahead_s: float = 0) -> Evidence:
        """Needs a step or more. `ahead_s` is the time since the last, taken as worked."""
        alignment, motion = self._alignment, self._alignment.motion
        costs = present_costs(alignment)
        matches = self._search.run(
            Window.of(alignment, costs), hints(alignment), alignment.steps - self._steps
        )
        self._steps = alignment.steps
        last = np.array([match.genes[1] for match in matches])
        costs = costs + 1e3 * (np.abs(np.arange(POINTS) - last[:, None]) > REACH)
        weights = np.exp((costs.min((0, 2))[:, None] - costs) / SOFTNESS)
        weights /= weights.sum((0, 2))[:, None]
        token = np.einsum("lrpt,lrp->tr", alignment.tokens, weights)
        ahead = ahead_s / motion.cycle_s
        return Evidence(
            motion.durations_s,
            weights.sum(0) @ np.arange(1, POINTS + 1) / POINTS + ahead,
            token[Token.COVERED] / POINTS + ahead,
            token[Token.WORKED] * motion.sampling.step_s + ahead_s,
            token[Token.MISFIT] / token[Token.WORKED],
            alignment.unseen_steps / POINTS,
        )


def present_costs(alignment: Alignment) -> Floats:
    """The alignment's costs, with the states of any cycle but the likeliest put out of reach."""
    cycle = alignment.tokens[..., Token.CYCLE]
    other = np.abs(cycle - cycle.flat[alignment.costs.argmin()]) > POINTS / 4
    return np.asarray(alignment.costs + 1e6 * other)


def hints(alignment: Alignment) -> list[Genes]:
    """In each reference: warps to its cheapest point, from the earlier best and at its tempo."""
    steps = len(alignment.window) - 1
    first = alignment.window[0][1].min(0).argmin(1).tolist()
    last = present_costs(alignment).min(0).argmin(1).tolist()
    return [
        (reference, to, span, 0)
        for reference, (since, to) in enumerate(zip(first, last, strict=True))
        for span in ((to - since) % POINTS, steps)
    ]
