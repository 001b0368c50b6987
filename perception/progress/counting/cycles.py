"""Finds and counts the cycles in one person's continuous motion."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from perception.progress.curves.curve import Curve, Floats
from perception.progress.curves.features import Sampler
from perception.progress.matching.alignment import JUMP_COST, NOT_BEGUN, PAUSED, Alignment, Token
from perception.progress.matching.clock import Estimate
from perception.progress.matching.matcher import Matcher
from perception.progress.matching.motion import POINTS, Motion
from perception.progress.matching.weighing import weigh

LEAST_COVERED = 0.5
"""A cycle is a piece if this much of a reference was worked through."""
WORST_MISFIT = 0.85
STEADY_STEPS = 3
"""A piece is announced once the likeliest path has held it this long."""
UNDER_WAY = 0.35
"""The share of a cycle, in time and in movement, that a passer-by does not make by chance."""
MADE_AT_END = 0.72
"""The share of a cycle that makes it whole when a recording ends."""
FOUND = 0.9
"""Work is counted if this share of its references is found by the others."""
FOLDS = 3

_EXIT_COSTS = np.minimum(0.3 * np.arange(POINTS)[::-1], JUMP_COST)


@dataclass(frozen=True, slots=True)
class Piece:
    """One counted cycle or part."""

    start_s: float
    end_s: float
    worked_s: float
    """Without the pauses in it."""
    misfit: float


@dataclass(frozen=True, slots=True)
class _History:
    """What a path did before its present cycle."""

    count: int = 0
    last: Piece | None = None


class CycleCounter:
    """The alignment closed into a loop: the best path out of any reference enters all of them."""

    def __init__(self, motion: Motion, start_s: float = 0) -> None:
        self.motion = motion
        self._start_s = start_s
        self._sampler = Sampler(motion.sampling, start_s)
        self._alignment = Alignment(motion, cyclic=True)
        self._matcher = Matcher(self._alignment)
        self._histories = {0: _History()}
        self._made = _History()
        """By the likeliest path, with the present cycle if that is at its end."""
        self._count = 0
        self._steady_steps = 0
        self._token = [0.0] * len(Token)
        self._phase = self._travelled = 0.0
        self._ends = False

    def fork(self) -> Self:
        """A counter that goes on from here with another person."""
        fork = copy.copy(self)
        fork._alignment = copy.deepcopy(self._alignment, {id(self.motion): self.motion})
        fork._matcher = Matcher(fork._alignment)
        fork._sampler = Sampler(self.motion.sampling, self._sampler.time_s)
        fork._histories = dict(self._histories)
        return fork

    def feed(self, t: Floats, values: Floats, now_s: float) -> list[Piece]:
        """Takes the samples since the last call, if any. Returns the pieces that they finish."""
        pieces = []
        for posture in self.motion.project(self._sampler.feed(t, values, now_s)):
            self._alignment.advance(posture, self._close_cycle())
            if piece := self._follow_leader():
                pieces.append(piece)
        return pieces

    @property
    def began_s(self) -> float | None:
        """When the present cycle began, if it is well under way and not yet counted."""
        token = self._token
        under_way = min(token[Token.COVERED] / POINTS, self._travelled) >= UNDER_WAY
        counted = self._made.count < self._count
        if not under_way or not self._fits(token) or self._ends or counted:
            return None
        return self._seconds(token[Token.BEGAN])

    @property
    def idle_s(self) -> float:
        """How long the cycle has made no progress."""
        return float(self._token[Token.RESTED]) * self.motion.sampling.step_s

    def nearly_made(self, share: float) -> Piece | None:
        """The cycle that is not yet announced, if it is over or has come that far."""
        if self._made.count != self._count:
            return self._made.last if self._made.count > self._count else None
        if self._ends or self._phase < share:
            return None
        closed = self._closed(self._token)
        return closed.last if closed.count > self._count else None

    @property
    def between_pieces(self) -> bool:
        """All that was made is counted, and the next piece has hardly begun."""
        return self._made.count <= self._count and (self._ends or self._travelled < NOT_BEGUN)

    @property
    def still(self) -> bool:
        return self._alignment.still

    def present(self, slowness: float = 1) -> tuple[Estimate, float] | None:
        """The piece in hand: what is left of it, and the time worked. None between two pieces.

        `slowness` is how many times longer than the references the recent pieces took.
        """
        made = self._made
        if made.last and made.count > self._count:  # It is over, and about to be announced.
            return Estimate(0, 0, 0, "match"), made.last.worked_s
        if self.between_pieces or made.count < self._count:
            return None
        worked_s = float(self._token[Token.WORKED]) * self.motion.sampling.step_s
        evidence = self._matcher.match()
        return weigh(replace(evidence, durations_s=slowness * evidence.durations_s)), worked_s

    def _close_cycle(self) -> float:
        """Notes the best way out of a cycle in this step, and returns its cost."""
        alignment = self._alignment
        if not alignment.steps:
            return 0
        costs = (alignment.costs + _EXIT_COSTS).ravel()
        state = costs.argmin()
        if len(self._histories) > 16 * POINTS:
            alive = np.unique(alignment.tokens[..., Token.CYCLE]).astype(int).tolist()
            self._histories = {cycle: self._histories[cycle] for cycle in alive}
        self._histories[alignment.steps] = self._closed(_token_of(alignment, int(state)))
        return float(costs[state])

    def _closed(self, token: list[float]) -> _History:
        history = self._histories[int(token[Token.CYCLE])]
        if token[Token.COVERED] < LEAST_COVERED * POINTS or not self._fits(token):
            return history
        piece = Piece(
            self._seconds(token[Token.BEGAN]),
            self._seconds(self._alignment.steps - token[Token.RESTED]),
            float(token[Token.WORKED]) * self.motion.sampling.step_s,
            float(token[Token.MISFIT] / token[Token.WORKED]),
        )
        return _History(history.count + 1, piece)

    def _follow_leader(self) -> Piece | None:
        """The count only rises. A piece that the likeliest path takes back, the next repays."""
        state = int(self._alignment.costs.argmin())
        track, point = divmod(state, POINTS)
        layer, reference = divmod(track, len(self.motion.tracks))
        self._token = _token_of(self._alignment, state)
        self._travelled = float(self.motion.travelled[reference, point])
        self._phase = (point + 1) / POINTS
        # The last piece is followed by no other, so a pause near the end also closes a cycle.
        near_end = point >= 0.85 * POINTS or self._travelled > 0.95
        self._ends = bool(point >= POINTS - 1 or (layer == PAUSED and near_end))
        before = self._histories[int(self._token[Token.CYCLE])]
        self._made = self._closed(self._token) if self._ends else before
        self._steady_steps = self._steady_steps + 1 if self._made.count > self._count else 0
        if self._steady_steps < STEADY_STEPS:
            return None
        self._count, self._steady_steps = self._count + 1, 0
        return self._made.last

    @staticmethod
    def _fits(token: list[float]) -> bool:
        return token[Token.MISFIT] <= WORST_MISFIT * token[Token.WORKED]

    def _seconds(self, steps: float) -> float:
        return self._start_s + float(steps) * self.motion.sampling.step_s


def _token_of(alignment: Alignment, state: int) -> list[float]:
    token: list[float] = alignment.tokens.reshape(-1, len(Token))[state].tolist()
    return token


def find_pieces(motion: Motion, stream: Curve) -> list[Piece]:
    """In a whole recording. Its last posture is held a while, so that the last piece is closed."""
    held_s = stream.duration_s + np.arange(1, POINTS // 2) * motion.sampling.step_s
    values = np.vstack([stream.values, stream.values[-1:].repeat(len(held_s), 0)])
    return CycleCounter(motion).feed(np.concatenate([stream.t, held_s]), values, held_s[-1])


def can_be_counted(references: Sequence[Curve]) -> bool:
    """Cross-validation: would the others take each reference for one piece, over most of its time?

    A single reference has no others, and only the work itself can tell against it.
    """
    if len(references) == 1:
        return True
    found = 0
    for fold in range(min(FOLDS, len(references))):
        motion = Motion.learn([curve for at, curve in enumerate(references) if at % FOLDS != fold])
        for curve in references[fold::FOLDS]:
            if curve.duration_s < 10 * motion.cycle_s:  # Bounds the work that a stray file makes.
                pieces = find_pieces(motion, curve)
                found += len(pieces) == 1 and pieces[0].worked_s >= curve.duration_s / 2
    return found >= FOUND * len(references)
