"""Follows a cycle that a zone's own history has shown, with references cut from that history."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from perception.progress.counting.cycles import CycleCounter, Piece
from perception.progress.counting.discovery import Candidate
from perception.progress.counting.history import History
from perception.progress.curves.curve import Curve, Floats
from perception.progress.matching.motion import Motion

COMPONENTS = 4
"""Principal components of the description, which the matcher takes as its curve."""
REFERENCES, LATEST = 5, 7
"""So many references are chosen among so many of the latest cycles."""
SUPPORTED = 0.6
"""A stretch of the path with less than this share of its similarity is a pause, and no cycle."""
FASTEST, WORST_MISFIT = 0.4, 0.7
"""A cycle takes more than this share of the references' time, and fits better than this."""
WEAKEST = 0.25
"""And it moves more than this share of what they do."""
EDGE = 0.12
"""A standstill within this share of a cycle from its start or end lies between two cycles."""


@dataclass(frozen=True, slots=True)
class Cycle:
    """One cycle, by both clocks."""

    active: Piece
    real: Piece


class Follower:
    """Feeds a history to a `CycleCounter`, from a given active time on."""

    def __init__(self, history: History, candidate: Candidate, from_s: float) -> None:
        self.candidate = candidate
        self._level = level = history.levels[max(candidate.level - 1, 0)]
        first = max(round(candidate.start_s / level.step_s), level.first)
        rows = level.rows(first)[:, candidate.columns]
        self._mean = rows.mean(0)
        weights = candidate.recurrence.weights
        self._projection = weights[:, None] * _principal_axes((rows - self._mean) * weights)
        t_s, values = self._samples(first)
        self._strength = _strength(values)
        columns = tuple(map(str, range(values.shape[1])))
        curve = Curve("the zone's motion", columns, t_s, values, float(t_s[-1]))
        # The later cycles only: the path may have run through a multiple of other work's cycle.
        spans = list(pairwise(candidate.cuts_s(from_s).tolist()))[-LATEST:] or [
            (candidate.start_s, candidate.start_s + candidate.cycle_s)
        ]
        chosen = np.unique(np.linspace(0, len(spans) - 1, REFERENCES).round().astype(int))
        self.counter = CycleCounter(
            Motion.learn([curve.between(*spans[n]) for n in chosen]), from_s
        )
        self._fed = max(int(from_s / level.step_s) - 1, level.first)

    def shown(self, cuts_s: Floats) -> list[Cycle] | None:
        """The candidate's own cycles between these cuts. None if its path bridges a pause."""
        candidate, pieces = self.candidate, []
        for start_s, end_s in pairwise(cuts_s.tolist()):
            first, last = np.searchsorted(candidate.t_s, [start_s, end_s])
            support = candidate.recurrence.support[max(first - 1, 0) : last].mean()
            if support < SUPPORTED * candidate.recurrence.similarity:
                return None
            pieces.append(Piece(start_s, end_s, end_s - start_s, 0))
        return list(map(self._timed, pieces)) if all(map(self._moves, pieces)) else None

    def catch_up(self) -> list[Cycle]:
        """Takes the rows that have come since the last call. Returns the cycles that they end."""
        if self._fed == self._level.count:
            return []
        t_s, values = self._samples(self._fed)
        self._fed = self._level.count
        pieces = self.counter.feed(t_s, values, float(t_s[-1]))
        return [self._timed(piece) for piece in pieces if self._is_like_the_others(piece)]

    def nearly_made(self, share: float) -> Cycle | None:
        piece = self.counter.nearly_made(share)
        return self._timed(piece) if piece and self._is_like_the_others(piece) else None

    def real_s(self, active_s: float) -> float:
        level = self._level
        times_s = level.times_s(level.first)
        at = active_s / level.step_s - 1 - level.first
        if at < 0:
            return float(times_s[0] + at * level.step_s)
        return float(np.interp(at, np.arange(len(times_s)), times_s))

    def _is_like_the_others(self, piece: Piece) -> bool:
        """Other motion or noise now and then passes through the references too."""
        is_long_enough = piece.worked_s > FASTEST * self.counter.motion.cycle_s
        return is_long_enough and piece.misfit < WORST_MISFIT and self._moves(piece)

    def _moves(self, piece: Piece) -> bool:
        t_s, values = self._samples(max(int(piece.start_s / self._level.step_s), self._level.first))
        return _strength(values[t_s <= piece.end_s]) > WEAKEST * self._strength

    def _timed(self, piece: Piece) -> Cycle:
        edge_s = EDGE * (piece.end_s - piece.start_s)
        inner = np.linspace(piece.start_s + edge_s, piece.end_s - edge_s, 8)
        times_s = [self.real_s(at) for at in inner]
        slowness = float(np.median(np.diff(times_s) / np.diff(inner)))
        start_s = max(times_s[0] - slowness * edge_s, self.real_s(piece.start_s))
        end_s = min(times_s[-1] + slowness * edge_s, self.real_s(piece.end_s))
        paused_s = piece.end_s - piece.start_s - piece.worked_s
        worked_s = end_s - start_s - slowness * paused_s
        return Cycle(piece, replace(piece, start_s=start_s, end_s=end_s, worked_s=worked_s))

    def _samples(self, first: int) -> tuple[Floats, Floats]:
        rows = self._level.rows(first)[:, self.candidate.columns]
        t_s = (first + 0.5 + np.arange(len(rows))) * self._level.step_s
        return t_s, ((rows - self._mean) @ self._projection).astype(np.float64)


def _strength(values: Floats) -> float:
    return float(np.sqrt(values.var(0).sum())) if len(values) else 0


def _principal_axes(rows: np.ndarray) -> np.ndarray:
    """Columns x components, by two rounds of subspace iteration from evenly spaced rows."""
    axes = rows[np.linspace(0, len(rows) - 1, 3 * COMPONENTS).astype(int)].T
    for _ in range(2):
        axes = np.linalg.qr(rows.T @ (rows @ axes))[0]
    within = rows @ axes
    return np.asarray(axes @ np.linalg.eigh(within.T @ within)[1][:, -COMPONENTS:])
