"""Open-end dynamic time warping against all references at once, one step at a time.

Each state is a point of a reference, at work or paused. It holds the cost of the best path that
ends there and a token, which sums that path up. So a step takes the same time and memory however
long the work has run (Viterbi decoding by token passing).
"""

import math
from collections import deque
from enum import IntEnum

import numpy as np

from perception.progress.curves.curve import Floats
from perception.progress.matching.motion import (
    ADVANCE_COSTS,
    MOVEMENT_STEPS,
    POINTS,
    Motion,
)
from taktsight_common.kernels import kernel, part

WORKING, PAUSED = 0, 1
PAUSE_COST = 0.5
"""Of entering a pause, and again of leaving it. With less, slow work is taken for pauses."""
JUMP_COST = 4.0
"""Of skipping or repeating part of the work. With less, like postures pull the match about."""
UNSEEN_COST = 0.02
"""Of working on unseen, a step: a short occlusion is worked through, and a long one is a pause."""
WORST_COST = 1.3
"""Beyond this all postures are equally wrong, so that a wild landmark decides nothing."""
FOREIGN = 0.8
"""In a stream, motion that is no nearer to the references than this share of chance is a pause."""
STILL = 0.6
"""Movement below this share of the usual is standing still."""
NOT_BEGUN = 0.05
"""A cycle has not begun until this share of its movement lies behind."""
WINDOW_STEPS = 24
"""The latest steps, which are kept for the search to warp."""

_LATER_LESS_EARLIER = np.repeat([-2, 2], MOVEMENT_STEPS // 2) / MOVEMENT_STEPS
_ENTERS = -1
"""In place of the state that a path comes from."""


class Token(IntEnum):
    """What is known of a path since its cycle began. Times are in steps."""

    CYCLE = 0
    """The step at which the path entered the cycle, which names it."""
    BEGAN = 1
    WORKED = 2
    COVERED = 3
    """Points passed, without those jumped over and with those passed again."""
    MISFIT = 4
    """The sum, over the steps worked, of the distance as a share of that to a random point."""
    RESTED = 5
    """The length of the present pause."""


_CYCLE, _BEGAN, _WORKED, _COVERED, _MISFIT, _RESTED = map(int, Token)


class Alignment:
    """The best path to each state, given the steps so far."""

    def __init__(self, motion: Motion, *, cyclic: bool = False) -> None:
        """A cyclic alignment takes whatever is not the motion for a pause in it."""
        self.motion = motion
        self.cyclic = cyclic
        self.steps = 0
        self.unseen_steps = 0
        """The latest ones, in a row."""
        self.still = False
        self.costs = np.full((2, len(motion.tracks), POINTS), np.inf)
        """Layers x references x points."""
        self.tokens = np.zeros((*self.costs.shape, len(Token)))
        self._recent = np.full((MOVEMENT_STEPS, motion.tracks.shape[2]), np.nan)
        self.window: deque[tuple[Floats, Floats]] = deque(maxlen=WINDOW_STEPS + 1)
        """For each of the latest steps: the distance to each point, and the costs."""

    def advance(self, posture: Floats, entry_cost: float = np.inf) -> None:
        """Takes one step's components, NaN if unseen. A path may enter here at `entry_cost`."""
        motion = self.motion
        unseen = math.isnan(posture[0])
        self.unseen_steps = self.unseen_steps + 1 if unseen else 0
        self.still = _stands_still(self._recent, posture, motion.usual_movement)
        step_costs = _step_costs(motion.tracks, posture, self.cyclic, self.still)
        self.costs, self.tokens = _pass_tokens(
            self.costs,
            self.tokens,
            step_costs,
            entry_cost if self.steps else 0.0,
            self.steps,
            self.unseen_steps,
        )
        self.steps += 1
        if self.cyclic:
            _discount_waiting(self.tokens, motion.travelled, self.steps)
        self.window.append((step_costs[PAUSED], self.costs))


@kernel
def _stands_still(recent: Floats, posture: Floats, usual_movement: float) -> bool:
    """Shifts the posture into the recent ones, and tells whether those hardly move."""
    squares = 0.0
    for component in range(len(posture)):
        moved = 0.0
        for step in range(MOVEMENT_STEPS):
            last = step == MOVEMENT_STEPS - 1
            recent[step, component] = posture[component] if last else recent[step + 1, component]
            moved += _LATER_LESS_EARLIER[step] * recent[step, component]
        squares += moved**2
    return squares <= (STILL * usual_movement) ** 2


@kernel(allocates=True)
def _step_costs(tracks: Floats, posture: Floats, cyclic: bool, still: bool) -> Floats:
    """Three layers of references x points: a step's cost at work, its cost paused, its misfit."""
    layers = np.empty((3, len(tracks), POINTS))
    apart, paused, misfit = layers[WORKING], layers[PAUSED], layers[2]
    if np.isnan(posture).any():
        apart[:], paused[:], misfit[:] = UNSEEN_COST, 0, 1
        return layers
    for reference, point in np.ndindex(apart.shape):
        squares = 0.0
        for component in range(len(posture)):
            squares += (tracks[reference, point, component] - posture[component]) ** 2
        apart[reference, point] = min(math.sqrt(squares), WORST_COST) + 1e-9
    chance = apart.mean()
    for reference in range(len(tracks)):
        most = FOREIGN * chance if cyclic else np.inf
        if still:  # Whatever the posture: people step back or straighten up for a pause.
            most = min(most, apart[reference].min() + ADVANCE_COSTS[0])
        for point in range(POINTS):
            paused[reference, point] = min(apart[reference, point], most)
            misfit[reference, point] = apart[reference, point] / chance
    return layers


@kernel(allocates=True)
def _pass_tokens(
    costs: Floats, tokens: Floats, step_costs: Floats, entry_cost: float, step: int, unseen: int
) -> tuple[Floats, Floats]:
    """Extends the best path into each state by one step. Returns the new costs and tokens."""
    new_costs, new_tokens = np.empty_like(costs), np.zeros_like(tokens)
    for reference in range(costs.shape[1]):
        working, paused = costs[WORKING, reference], costs[PAUSED, reference]
        ready = np.minimum(working, paused + PAUSE_COST)
        leader = int(ready.argmin())
        for point in range(POINTS):
            cost, origin, passed = _best_way(ready, point, leader, entry_cost)
            new_costs[WORKING, reference, point] = cost + step_costs[WORKING, reference, point]
            token = new_tokens[WORKING, reference, point]
            if origin == _ENTERS:
                token[_CYCLE] = token[_BEGAN] = step
            else:
                layer = PAUSED if ready[origin] < working[origin] else WORKING
                _copy(tokens[layer, reference, origin], token)
            _work(token, passed, step_costs[2, reference, point])

            # A worker who has gone stopped where they were last seen.
            begins = working[point] + PAUSE_COST < paused[point]
            begins &= unseen <= 1 or paused[point] == np.inf
            cost = working[point] + PAUSE_COST if begins else paused[point]
            new_costs[PAUSED, reference, point] = cost + step_costs[PAUSED, reference, point]
            token = new_tokens[PAUSED, reference, point]
            _copy(tokens[WORKING if begins else PAUSED, reference, point], token)
            token[_RESTED] += 1
    return new_costs, new_tokens


@part
def _best_way(ready: Floats, point: int, leader: int, entry_cost: float) -> tuple[float, int, int]:
    """Into a working state: the cost, the point before it, and the points passed."""
    best, origin, passed = np.inf, point, 0
    for advance in range(min(len(ADVANCE_COSTS), point + 1)):
        cost = ready[point - advance] + ADVANCE_COSTS[advance]
        if cost < best:
            best, origin, passed = cost, point - advance, advance
    cost = ready[leader] + JUMP_COST
    if cost < best:
        best, origin, passed = cost, leader, 1
    cost = entry_cost + min(0.5 * point, JUMP_COST)
    if cost < best:
        best, origin, passed = cost, _ENTERS, 1
    return best, origin, passed


@part
def _copy(token: Floats, to: Floats) -> None:
    for field in range(len(token)):
        to[field] = token[field]


@part
def _work(token: Floats, passed: int, misfit: float) -> None:
    # Racing past points that fit far worse than the path so far is skipping them.
    skips = passed > 2 and misfit * token[_WORKED] > 2 * token[_MISFIT]
    token[_COVERED] += 1 if skips else passed
    token[_WORKED] += 1
    token[_MISFIT] += misfit
    token[_RESTED] = 0


@kernel
def _discount_waiting(tokens: Floats, travelled: Floats, steps: int) -> None:
    """Lingering before the first real movement is no part of the cycle."""
    for layer, reference, point in np.ndindex(tokens.shape[:3]):
        if travelled[reference, point] < NOT_BEGUN:
            token = tokens[layer, reference, point]
            kept = min(1.5 * (token[_COVERED] + 1) / (token[_WORKED] + 1e-9), 1)
            token[_WORKED] *= kept
            token[_MISFIT] *= kept
            token[_BEGAN] = steps - token[_WORKED]
