"""Open-end dynamic time warping against all references at once, one step at a time.

Each state is a point of a reference, at work or paused. It holds the cost of the best path that
ends there and a token, which sums that path up. So a step takes the same time and memory however
long the work has run (Viterbi decoding by token passing).
"""

from collections import deque
from enum import IntEnum

import numpy as np

from perception.progress.curves.curve import Floats, Ints
from perception.progress.matching.motion import (
    ADVANCE_COSTS,
    MOVEMENT_STEPS,
    POINTS,
    Motion,
)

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
WINDOW_STEPS = 8
"""The latest steps, which are kept for the search to warp."""

_LONGEST = len(ADVANCE_COSTS) - 1
_JUMP, _ENTER = _LONGEST + 1, _LONGEST + 2
_LATER_LESS_EARLIER = np.repeat([-2, 2], MOVEMENT_STEPS // 2) / MOVEMENT_STEPS
_ENTRY_COSTS = np.minimum(0.5 * np.arange(POINTS), JUMP_COST)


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


class Alignment:
    def __init__(self, motion: Motion, *, cyclic: bool = False) -> None:
        """A cyclic alignment takes whatever is not the motion for a pause in it."""
        self.motion = motion
        self.cyclic = cyclic
        self.steps = 0
        self.unseen_steps = 0
        """The latest ones, in a row."""
        self.still = False
        count = len(motion.tracks)
        self.costs = np.full((2, count, POINTS), np.inf)
        # The last column is the token of a path that enters in this step.
        self._table = np.zeros((len(Token), self.costs.size + 1))
        self._states = np.arange(self.costs.size).reshape(self.costs.shape)
        self._recent: deque[Floats] = deque(maxlen=MOVEMENT_STEPS)
        self._squares = np.square(motion.tracks).sum(2)
        self._not_begun = self._states[:, motion.travelled < NOT_BEGUN].ravel()
        self.window: deque[tuple[Floats, Floats]] = deque(maxlen=WINDOW_STEPS + 1)
        """For each of the latest steps: the distance to each point, and the best cost there."""

    @property
    def tokens(self) -> Floats:
        """Token x layers x references x points."""
        return self._table[:, :-1].reshape(len(Token), *self.costs.shape)

    def advance(self, posture: Floats, entry_cost: float = np.inf) -> None:
        """Takes one step's components, NaN if unseen. A path may enter here at `entry_cost`."""
        working, paused, misfit = self._step_costs(posture)
        work_cost, work_source, advance = self._best_ways(entry_cost if self.steps else 0)
        begins = self.costs[WORKING] + PAUSE_COST < self.costs[PAUSED]
        if self.unseen_steps > 1:  # A worker who has gone stopped where they were last seen.
            begins &= np.isinf(self.costs[PAUSED])
        pause_cost = np.where(begins, self.costs[WORKING] + PAUSE_COST, self.costs[PAUSED])
        pause_source = np.where(begins, *self._states)
        self.costs = np.array([work_cost + working, pause_cost + paused])
        self._table[: Token.WORKED, -1] = self.steps
        self._table = self._table.take(np.concatenate([work_source, pause_source, -1], None), 1)
        self.steps += 1
        tokens = self.tokens
        # Racing past points that fit far worse than the path so far is skipping them.
        poor = misfit * tokens[Token.WORKED, WORKING] > 2 * tokens[Token.MISFIT, WORKING]
        tokens[Token.COVERED, WORKING] += np.where(poor & (advance > 2), 1, advance)
        tokens[Token.WORKED, WORKING] += 1
        tokens[Token.MISFIT, WORKING] += misfit
        tokens[Token.RESTED, WORKING] = 0
        tokens[Token.RESTED, PAUSED] += 1
        if self.cyclic:
            self._discount_waiting()
        self.window.append((paused, self.costs.min(0)))

    def _discount_waiting(self) -> None:
        """Lingering before the first real movement is no part of the cycle."""
        tokens = self._table[:, self._not_begun]
        kept = np.minimum(1.5 * (tokens[Token.COVERED] + 1) / (tokens[Token.WORKED] + 1e-9), 1)
        tokens[Token.WORKED] *= kept
        tokens[Token.MISFIT] *= kept
        tokens[Token.BEGAN] = self.steps - tokens[Token.WORKED]
        self._table[:, self._not_begun] = tokens

    def _step_costs(self, posture: Floats) -> tuple[Floats, Floats, Floats | float]:
        """Of this step at each point, at work and paused; and its misfit."""
        shape = self.costs.shape[1:]
        if np.isnan(posture).any():
            self._recent.clear()
            self.still = False
            self.unseen_steps += 1
            return np.full(shape, UNSEEN_COST), np.zeros(shape), 1.0
        self.still, self.unseen_steps = self._stands_still(posture), 0
        squares = self._squares - 2 * (self.motion.tracks @ posture) + posture @ posture
        apart = np.sqrt(np.minimum(np.abs(squares), WORST_COST**2)) + 1e-9
        chance = apart.sum() / apart.size
        paused = np.minimum(apart, FOREIGN * chance) if self.cyclic else apart
        if self.still:  # Whatever the posture: people step back or straighten up for a pause.
            paused = np.minimum(paused, apart.min(1, keepdims=True) + ADVANCE_COSTS[0])
        return apart, paused, apart / chance

    def _stands_still(self, posture: Floats) -> bool:
        self._recent.append(posture)
        if len(self._recent) < MOVEMENT_STEPS:
            return False
        moved = _LATER_LESS_EARLIER @ np.array(self._recent)
        return bool(moved @ moved <= (STILL * self.motion.usual_movement) ** 2)

    def _best_ways(self, entry_cost: float) -> tuple[Floats, Ints, Ints]:
        """Into each working state: the cost, the state before it, and the points passed."""
        resumes = self.costs[PAUSED] + PAUSE_COST < self.costs[WORKING]
        ready = np.where(resumes, self.costs[PAUSED] + PAUSE_COST, self.costs[WORKING])
        origins = np.where(resumes, self._states[PAUSED], self._states[WORKING]).ravel()
        ways = np.full((_ENTER + 1, *ready.shape), np.inf)
        for points, cost in enumerate(ADVANCE_COSTS):
            ways[points, :, points:] = ready[:, : POINTS - points] + cost
        leaders = self._states[WORKING, :, 0] + ready.argmin(1)
        ways[_JUMP] = ready.take(leaders)[:, None] + JUMP_COST
        ways[_ENTER] = entry_cost + _ENTRY_COSTS
        way = ways.argmin(0)
        steady = way <= _LONGEST
        source = origins[np.where(steady, self._states[WORKING] - way, leaders[:, None])]
        source[way == _ENTER] = -1
        return ways.min(0), source, np.where(steady, way, 1)
