"""Counts the cycles of whatever repeats in a zone, with no teaching."""

import statistics
from dataclasses import replace

import numpy as np

from perception.progress.counting.cycles import Piece
from perception.progress.counting.discovery import FRAME_RATE, MANY, Candidate, Discovery, best_of
from perception.progress.counting.follower import Cycle, Follower
from perception.progress.counting.history import History
from perception.progress.counting.recurrence import LEAST_CYCLES
from perception.progress.curves.curve import Floats
from perception.progress.curves.zone_motion import Movement
from perception.progress.matching.clock import Estimate

LOOK_ROWS, LOOK_ROWS_FOLLOWING = 4, 16
"""New rows after which a level is searched again: at first, and while a cycle is followed."""
BATCH_S = 0.15
ESTABLISHED = 10
"""Cycles after which a part or a multiple of them no longer takes their place."""
OTHER_WORK = 6
"""Repetitions that an unknown motion needs to take the place of an established one."""
SAME_LENGTH = 1.6
"""Cycles whose lengths differ by less than this factor are one cycle at two tempos."""
STEP_SHARE = 0.5
"""A round takes the place of the cycles in it only if they fill less of it than this, as driving
screws does of an assembly."""
WELL_COVERED, GOOD_MISFIT = 0.85, 0.45
"""Established cycles that fill this much of their time and fit this well are not recounted."""
CONFIRMING, PATIENCE = 0.03, 3
"""A cycle that was never found by the first, a margin, is dropped as chance once it has not been
found again for the second times as long as it repeated."""
CERTAIN_MISFIT = 0.18
"""A cycle that fits better than this is never recounted."""
STALE_MISFIT = 0.55
"""References that fit the latest cycles worse than this are cut anew."""


class RepetitionCounter:
    """Discovery finds a cycle, a follower counts it, and each later discovery checks the count."""

    def __init__(self) -> None:
        self._history = History(FRAME_RATE + 1)
        self._discovery = Discovery(self._history)
        self._follower: Follower | None = None
        self._cycles: list[Cycle] = []
        self._followed = 0
        """Cycles of the present kind."""
        self._waiting_s = 0.0
        self._has_settled = self._is_confirmed = False
        self._doubted_from_s = 0.0
        self.counts_anew_from: int | None = None
        """Set when cycles from this one on have replaced the steps that were counted in them."""
        self.progress_s: float | None = None
        """When the work last advanced."""

    @property
    def count(self) -> int:
        """Of the cycles that are not settled."""
        return len(self._cycles)

    def expect(self, cycle_s: float) -> None:
        """Takes the standard time of a cycle, which decides between a round and its parts."""
        self._discovery.expected_s = cycle_s

    def pieces(self, made_at: float | None) -> list[Piece]:
        """The cycles that are not settled, and the one in hand if that share of it is made."""
        last = self._follower.nearly_made(made_at) if self._follower and made_at else None
        return [cycle.real for cycle in [*self._cycles, last] if cycle]

    def settle(self, keep: int) -> list[Piece]:
        """Hands over all but the latest cycles. No recount reaches back to those."""
        settled, self._cycles = self._cycles[:-keep], self._cycles[-keep:]
        self._has_settled |= bool(settled)
        return [cycle.real for cycle in settled]

    def update(self, movement: Movement, posture: Floats, t_s: float) -> bool:
        """Returns whether the cycles may have changed."""
        rate = [1 / movement.active_s]
        row = np.concatenate([movement.flow, movement.picture, posture, rate], dtype=np.float32)
        self._history.add(row, movement.active_s, t_s)
        self._waiting_s += movement.active_s
        if self._waiting_s < BATCH_S and self._follower:
            return False
        self.review(LOOK_ROWS_FOLLOWING if self._is_following else LOOK_ROWS)
        return True

    def review(self, new_rows: int) -> None:
        """Follows the cycle up to now, and searches the levels that have that many new rows."""
        self._follow()
        if candidate := best_of(list(filter(self._may_replace, self._discovery.look(new_rows)))):
            self._consider(candidate)
            if candidate.margin > CONFIRMING:
                self._is_confirmed = True
            self._doubted_from_s = candidate.end_s + PATIENCE * (
                candidate.end_s - candidate.start_s
            )
        elif self._follower and not self._is_confirmed and self._now_s > self._doubted_from_s:
            del self._cycles[max(len(self._cycles) - self._followed, 0) :]
            self._follower, self._followed = None, 0

    def _follow(self) -> None:
        self._waiting_s = 0
        if follower := self._follower:
            cycles = follower.catch_up()
            self._cycles += cycles
            self._followed += len(cycles)
            if cycles or follower.counter.began_s is not None:
                self.progress_s = follower.real_s(self._now_s - follower.counter.idle_s)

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

    def _may_replace(self, candidate: Candidate) -> bool:
        """Whether a candidate is a better account of its time than the cycles counted in it."""
        if candidate.is_expected and self._cycles and not self._is_same_length(candidate):
            return self._divides_the_round(candidate)
        counted, cycles = self._counted_in(candidate), candidate.recurrence.cycles
        if counted > MANY * cycles:  # It is a round of those, or they are a step of it.
            return self._covered(candidate) < STEP_SHARE or not self._is_confirmed
        is_established = self._followed >= ESTABLISHED and self._is_confirmed
        if self._is_same_length(candidate):
            return not is_established or counted < cycles + 1 + 0.03 * cycles
        if is_established and self._is_following:
            return False
        since_s = self._cycles[-1].active.end_s if is_established else self._certain_until_s
        return candidate.cycles_after(since_s) >= (OTHER_WORK if is_established else LEAST_CYCLES)

    def _divides_the_round(self, candidate: Candidate) -> bool:
        """Whether this is an expected cycle, and the one that is followed is far too long."""
        followed_s = self._follower.candidate.cycle_s if self._follower else 0
        longest_s = max(candidate.cycle_s, self._discovery.expected_s) * SAME_LENGTH
        return candidate.is_expected and followed_s > longest_s

    @property
    def _certain_until_s(self) -> float:
        """The end of the last cycle that matched so well that no recount may touch it."""
        pieces = (cycle.active for cycle in reversed(self._cycles))
        return next((piece.end_s for piece in pieces if 0 < piece.misfit < CERTAIN_MISFIT), 0)

    def _is_same_length(self, candidate: Candidate) -> bool:
        lengths_s = [cycle.active.worked_s for cycle in self._cycles[-5:]]
        if not lengths_s:
            return False
        return 1 / SAME_LENGTH < candidate.cycle_s / statistics.median(lengths_s) < SAME_LENGTH

    def _overlaps(self, candidate: Candidate) -> list[tuple[float, Piece]]:
        """Each counted cycle, with the share of it that lies within a candidate's time."""
        shares = []
        for piece in (cycle.active for cycle in self._cycles):
            inside_s = min(piece.end_s, candidate.end_s) - max(piece.start_s, candidate.start_s)
            shares.append((max(inside_s, 0) / (piece.end_s - piece.start_s), piece))
        return shares

    def _counted_in(self, candidate: Candidate) -> float:
        return sum(share for share, _ in self._overlaps(candidate))

    def _covered(self, candidate: Candidate) -> float:
        """The share of a candidate's time, as far back as they reach, that counted cycles fill."""
        worked_s = sum(share * piece.worked_s for share, piece in self._overlaps(candidate))
        start_s = self._cycles[0].active.start_s if self._has_settled else 0
        return worked_s / max(candidate.end_s - max(candidate.start_s, start_s), 1e-9)

    def _consider(self, candidate: Candidate) -> None:
        """Counts the candidate's time again if it disagrees, or takes its better references."""
        if not (self._follower and self._cycles):
            self._restart(candidate, candidate.start_s)
        elif self._divides_the_round(candidate):
            self._divide(candidate)
        elif self._disagrees(candidate):
            # The recount begins where a counted cycle does, so that none is counted in two parts.
            ends_s = [cycle.active.end_s for cycle in self._cycles]
            from_s = min(ends_s, key=lambda end_s: abs(end_s - candidate.start_s))
            is_first = candidate.start_s < self._cycles[0].active.start_s + candidate.cycle_s / 2
            is_apart = abs(from_s - candidate.start_s) > 0.6 * candidate.cycle_s
            from_s = candidate.start_s if is_first or is_apart else from_s
            if self._counted_in(candidate) <= MANY * candidate.recurrence.cycles:
                is_other_work = self._followed >= ESTABLISHED and not self._is_same_length(
                    candidate
                )
                kept_s = (
                    ends_s[-1] if is_other_work and self._is_confirmed else self._certain_until_s
                )
                from_s = max(from_s, kept_s)
            self._restart(candidate, from_s)
        elif self._is_better_taught_by(candidate, self._follower.candidate):
            self._restart(candidate, self._cycles[-1].active.end_s)

    def _divide(self, candidate: Candidate) -> None:
        """Counts the rounds again in their parts, as far back as the history reaches."""
        level = self._history.levels[max(candidate.level - 1, 0)]
        starts_s = (cycle.active.start_s for cycle in self._cycles[-self._followed :])
        from_s = next((s for s in starts_s if s >= level.first * level.step_s), candidate.start_s)
        self._cycles = [cycle for cycle in self._cycles if cycle.active.start_s < from_s]
        self._follower, self._followed = Follower(self._history, candidate, from_s), 0
        self._follow()

    def _disagrees(self, candidate: Candidate) -> bool:
        is_certain = self._certain_until_s > self._cycles[-3:][0].active.start_s
        if is_certain and self._is_following and self._is_same_length(candidate):
            return False
        if self._followed >= ESTABLISHED and self._covered(candidate) > WELL_COVERED:
            misfits = [piece.misfit for share, piece in self._overlaps(candidate) if share]
            if statistics.fmean(misfits) < GOOD_MISFIT:
                return False
        cycles = candidate.recurrence.cycles
        in_hand = (candidate.end_s - self._cycles[-1].active.end_s) / candidate.cycle_s
        counted = self._counted_in(candidate) + min(max(in_hand, 0), 1.2)
        return abs(cycles - counted) > 0.6 + 0.02 * cycles

    def _is_better_taught_by(self, candidate: Candidate, present: Candidate) -> bool:
        is_stale = statistics.fmean(c.active.misfit for c in self._cycles[-2:]) > STALE_MISFIT
        has_more = candidate.recurrence.cycles > 1.5 * present.recurrence.cycles
        is_later = candidate.end_s > present.end_s + candidate.cycle_s
        return is_later and (is_stale or (has_more and self._followed < ESTABLISHED))

    def _restart(self, candidate: Candidate, from_s: float) -> None:
        """Learns from the candidate, and replaces the cycles from that time on."""
        kept = [c for c in self._cycles if (c.active.start_s + c.active.end_s) / 2 < from_s]
        dropped = len(self._cycles) - len(kept)
        self._followed = max(self._followed - dropped, 0) if self._is_same_length(candidate) else 0
        if dropped > MANY * candidate.recurrence.cycles:
            self.counts_anew_from = len(kept)
        self._is_confirmed &= self._followed > 0
        self._cycles = kept
        cuts_s = candidate.cuts_s(from_s)
        cuts_s = cuts_s[cuts_s > from_s - candidate.cycle_s / 2]
        # The matcher takes over for the last cycle, or for all if there is a pause among them.
        follower = (
            Follower(self._history, candidate, float(cuts_s[-2])) if len(cuts_s) > 2 else None
        )
        shown = follower.shown(cuts_s[:-1]) if follower else None
        self._follower = follower if shown else Follower(self._history, candidate, from_s)
        self._cycles += shown or []
        self._followed += len(shown or [])
        self._follow()
