"""Counts the cycles of whatever repeats in a zone, with no teaching."""

import statistics
from dataclasses import replace

import numpy as np

from perception.progress.counting.cycles import Piece
from perception.progress.counting.discovery import POSTURE, Candidate, Discovery, best_of
from perception.progress.counting.follower import Cycle, Follower
from perception.progress.counting.history import History
from perception.progress.curves.zone_motion import Movement, Singles
from perception.progress.matching.clock import Estimate

LOOK_ROWS, LOOK_ROWS_FOLLOWING = 4, 16
"""New rows after which a level is searched again: at first, and while a cycle is followed."""
BATCH_S = 0.15
ESTABLISHED = 12
"""Cycles after which a part or a multiple of them no longer takes their place."""
OTHER_WORK = 6
"""Repetitions that an unknown motion needs to take the place of an established one."""
SAME_LENGTH = 1.6
"""Cycles whose lengths differ by less than this factor are one cycle at two tempos."""
PATH = 1
RENEW = 0.45
KEPT = 200
"""The latest cycles, which a recount may still correct."""


class RepetitionCounter:
    """Discovery finds a cycle, a follower counts it, and each later discovery checks the count."""

    def __init__(self) -> None:
        self._history = History(POSTURE.stop)
        self._discovery = Discovery(self._history)
        self._follower: Follower | None = None
        self._cycles: list[Cycle] = []
        self._settled: list[Piece] = []
        self._followed = 0
        """Cycles of the present kind."""
        self._learned_from = 0.0
        self._waiting_s = 0.0
        self.progress_s: float | None = None
        """When the work last advanced."""

    @property
    def recent(self) -> list[Piece]:
        """The cycles that have not been taken as settled, as they are believed to be now."""
        return [cycle.real for cycle in self._cycles]

    def take_settled(self) -> list[Piece]:
        settled, self._settled = self._settled, []
        return settled

    def update(self, movement: Movement, posture: Singles, t_s: float) -> bool:
        """Returns whether the cycles may have changed."""
        row = np.concatenate([movement.flow, movement.picture, posture])
        self._history.add(row, movement.active_s, t_s)
        self._waiting_s += movement.active_s
        if self._waiting_s < BATCH_S and self._follower:
            return False
        self.review(LOOK_ROWS_FOLLOWING if self._is_following else LOOK_ROWS)
        return True

    def review(self, new_rows: int) -> None:
        """Follows the cycle up to now, and searches the levels that have that many new rows."""
        self.follow()
        if candidate := self._choose(self._discovery.look(new_rows)):
            self._consider(candidate)
        self._settled += [cycle.real for cycle in self._cycles[:-KEPT]]
        del self._cycles[:-KEPT]

    def follow(self) -> None:
        self._waiting_s = 0
        if follower := self._follower:
            cycles = follower.catch_up()
            self._cycles += cycles
            self._followed += len(cycles)
            if cycles or follower.counter.began_s is not None:
                self.progress_s = follower.real_s(self._now_s - follower.counter.idle_s)

    def nearly_made(self, share: float) -> Piece | None:
        cycle = self._follower.nearly_made(share) if self._follower else None
        return cycle.real if cycle else None

    def present(self, slowness: float) -> tuple[Estimate, float] | None:
        """As `CycleCounter.present`, by the real clock."""
        if not (self._follower and self._cycles):
            return None
        if not (found := self._follower.counter.present(slowness)):
            return None
        ratio = statistics.median(c.real.worked_s / c.active.worked_s for c in self._cycles[-9:])
        estimate, worked_s = found
        scaled = {key: ratio * getattr(estimate, key) for key in ("remaining_s", "low_s", "high_s")}
        return replace(estimate, **scaled), ratio * worked_s

    @property
    def _now_s(self) -> float:
        level = self._history.levels[0]
        return level.count * level.step_s

    @property
    def _is_following(self) -> bool:
        if not (self._follower and self._cycles):
            return False
        return self._now_s - self._cycles[-1].active.end_s < 2 * self._follower.candidate.cycle_s

    def _choose(self, candidates: list[Candidate]) -> Candidate | None:
        if not self._follower or self._followed < ESTABLISHED:
            return best_of(candidates)
        same = [
            c
            for c in candidates
            if self._is_same_length(c) and self._counted_in(c) < 1.25 * c.recurrence.cycles
        ]
        if same or self._is_following:
            return best_of(same)
        # A longer cycle that holds those counted, such as a round with a break, is not new work.
        return best_of(
            [
                c
                for c in candidates
                if c.recurrence.cycles >= OTHER_WORK and self._counted_in(c) < c.recurrence.cycles
            ]
        )

    def _is_same_length(self, candidate: Candidate) -> bool:
        lengths_s = [cycle.active.worked_s for cycle in self._cycles[-5:]]
        if not lengths_s:
            return False
        return 1 / SAME_LENGTH < candidate.cycle_s / statistics.median(lengths_s) < SAME_LENGTH

    def _counted_in(self, candidate: Candidate) -> float:
        """The cycles, and parts of them, that were counted within a candidate's time."""
        inside = 0.0
        for cycle in self._cycles:
            start_s, end_s = cycle.active.start_s, cycle.active.end_s
            overlap_s = min(end_s, candidate.end_s) - max(start_s, candidate.start_s)
            inside += max(overlap_s, 0) / (end_s - start_s)
        return inside

    def _consider(self, candidate: Candidate) -> None:
        """Counts the candidate's time again if it disagrees, or takes its better references."""
        follower, cycles = self._follower, candidate.recurrence.cycles
        if not (follower and self._cycles):
            return self._restart(candidate, candidate.start_s)
        end_s = self._cycles[-1].active.end_s
        in_hand = min(max(candidate.end_s - end_s, 0) / candidate.cycle_s, 1.2)
        if abs(cycles - self._counted_in(candidate) - in_hand) > 0.6 + 0.02 * cycles:
            ends_s = [c.active.end_s for c in self._cycles]
            from_s = min(ends_s, key=lambda at_s: abs(at_s - candidate.start_s))
            if abs(from_s - candidate.start_s) > 0.6 * candidate.cycle_s:
                from_s = candidate.start_s
            if candidate.start_s < self._cycles[0].active.start_s + candidate.cycle_s / 2:
                from_s = candidate.start_s
            return self._restart(candidate, from_s)
        misfit = statistics.fmean(cycle.active.misfit for cycle in self._cycles[-2:])
        grown = cycles > 1.5 * self._learned_from and self._followed < ESTABLISHED
        if (
            grown or misfit > RENEW
        ) and candidate.end_s > follower.candidate.end_s + candidate.cycle_s:
            self._restart(candidate, end_s)
        return None

    def _restart(self, candidate: Candidate, from_s: float) -> None:
        """Learns from the candidate, and replaces the cycles from that time on."""
        kept = [c for c in self._cycles if (c.active.start_s + c.active.end_s) / 2 < from_s]
        dropped = len(self._cycles) - len(kept)
        self._followed = max(self._followed - dropped, 0) if self._is_same_length(candidate) else 0
        self._cycles, self._learned_from = kept, candidate.recurrence.cycles
        cuts_s = candidate.cuts_s(from_s)
        cuts_s = cuts_s[cuts_s > from_s - candidate.cycle_s / 2]
        if PATH and len(cuts_s) > 2:
            self._follower = Follower(self._history, candidate, cuts_s[-2])
            shown = self._follower.shown(cuts_s[:-1])
            self._cycles += shown
            self._followed += len(shown)
        else:
            self._follower = Follower(self._history, candidate, from_s)
        self.follow()
