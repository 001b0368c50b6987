"""Who, of the people at a station, is doing its work."""

from dataclasses import dataclass, field

import numpy as np

from perception.progress.counting.cycles import MADE_AT_END, CycleCounter, Piece
from perception.progress.curves.curve import Floats
from perception.progress.matching.motion import Motion

MAX_FOLLOWED = 6
BATCH_S = 0.25
"""Samples are matched together this often, which costs less than frame by frame."""
PROOF = 0.25
"""Somebody takes a station over by working this share of a cycle while its worker does not."""


@dataclass(slots=True)
class _Follower:
    counter: CycleCounter
    since_s: float
    present_s: float = 0
    t: list[float] = field(default_factory=list)
    samples: list[Floats] = field(default_factory=list)

    def flush(self, now_s: float) -> list[Piece]:
        width = len(self.counter.motion.sampling.channels.columns)
        t, values = np.array(self.t), np.array(self.samples).reshape(-1, width)
        self.t, self.samples = [], []
        return self.counter.feed(t, values, now_s)


class Crew:
    """Everybody in the zone is matched apart, so a passer-by never enters the worker's curve.

    A newcomer's match goes on from the worker's. So a cycle survives a lost track or a relief.
    """

    def __init__(self, motion: Motion, now_s: float) -> None:
        self.motion = motion
        self._worker = _Follower(CycleCounter(motion, now_s), now_s)
        self.track: int | None = None
        """The worker's, once somebody has done the work."""
        self._followers: dict[int, _Follower] = {}
        self._flushed_s = now_s
        self._counted_until_s = -np.inf

    @property
    def counter(self) -> CycleCounter:
        return self._worker.counter

    @property
    def puzzled(self) -> bool:
        """The cycle makes no progress, though somebody is there who is hidden or moves."""
        return self.counter.idle_s > 0 and any(
            not f.counter.still for f in self._followers.values()
        )

    def update(self, now_s: float, samples: dict[int, Floats | None]) -> list[Piece]:
        for track, sample in samples.items():
            if track not in self._followers and len(self._followers) < MAX_FOLLOWED:
                self._followers[track] = _Follower(self.counter.fork(), now_s)
            if sample is not None and (follower := self._followers.get(track)):
                follower.t.append(now_s)
                follower.samples.append(sample)
        if now_s - self._flushed_s < BATCH_S - 1e-6:
            return []
        self._flushed_s = now_s
        pieces = self._new(self._worker.flush(now_s))
        self._forget(now_s, samples)
        for track, follower in self._followers.items():
            if follower is not self._worker:
                made = follower.flush(now_s)
                if self._takes_over(follower, bool(made), now_s):
                    self._worker, self.track = follower, track
                    pieces += self._new(made)
        return pieces

    def finish(self) -> list[Piece]:
        """Returns the piece that the end of a recording completes, if any."""
        piece = self.counter.nearly_made(MADE_AT_END)
        return self._new([piece] if piece else [])

    def _forget(self, now_s: float, samples: dict[int, Floats | None]) -> None:
        """Feet on the zone's edge flicker in and out, so a track is kept a while after it left."""
        for track, follower in list(self._followers.items()):
            if track in samples:
                follower.present_s = now_s
            elif now_s - follower.present_s > self.motion.sampling.max_gap_s:
                del self._followers[track]

    def _takes_over(self, other: _Follower, made_a_piece: bool, now_s: float) -> bool:
        proof_s = PROOF * self.motion.cycle_s
        gone = all(follower is not self._worker for follower in self._followers.values())
        if not gone and self.counter.idle_s < proof_s:
            return False
        at_work = other.counter.began_s is not None and not other.counter.idle_s
        return made_a_piece or (at_work and now_s - other.since_s >= proof_s)

    def _new(self, pieces: list[Piece]) -> list[Piece]:
        """Without a piece that two people's matches both hold."""
        new = []
        for piece in pieces:
            if piece.end_s - piece.worked_s / 2 > self._counted_until_s:
                self._counted_until_s = piece.end_s
                new.append(piece)
        return new
