"""One operation as its station's camera follows it: its start, its count and its finish."""

import math
from dataclasses import replace

import numpy as np

from perception.progress.counting.cycles import Piece
from perception.progress.matching.clock import Estimate, plain_clock
from perception.progress.stations.count import PieceCount
from perception.progress.stations.counter import StationCounter
from perception.progress.stations.pace import Pace
from taktsight_api.v1.observation_pb2 import (
    EstimateObservation,
    Observation,
    StationTask,
    WorkObservation,
)

LIFETIMES_S = (30.0, 600.0)
"""An estimate holds for a quarter of the time left, within these."""
RENEWAL = 0.7
"""The share of its lifetime after which an unchanged estimate is sent again."""
ESTIMATE_EVERY_S = (0.5, 5.0)
"""A quarter of the tolerance, within these."""
COUNT_EVERY_S = (1.0, 10.0)
"""A count is sent at most once in the tolerance, within these, so fast cycles share an event."""
LONG_S = 120.0
"""A piece that takes longer may have steps, and a repetition that is shorter may be one of them."""
RECOUNT = 0.3
"""A jump in the logarithm of a zone's cycle time, after which its cycles are read anew."""
PIECES_A_LAPSE = 4
"""With more lapses than one to this many pieces, they are taken for pieces that were missed."""


class Operation:
    """Decides which starts, counts, finishes and estimates of one task are worth sending."""

    def __init__(self, station: str, task: StationTask) -> None:
        self._station = station
        self.task = task
        self.count = PieceCount(task)
        self.latest: Estimate | None = None
        self.seen_start: float | None = None
        self._seen_finish: float | None = None
        self._last_end_time = 0.0
        """Wall times."""
        self.elapsed_s = self._stood_s = 0.0
        """Working time since the start, and how much of it the station stood."""
        self.blind_s = 0.0
        """Working time without frames since the count was last certain."""
        self.puzzled_s = 0.0
        """Time for which somebody has been busy with nothing that matches the references."""
        self._lapses = self._followed = 0
        """Since the count was last certain: how often that lasted long enough to hide a piece, and
        the pieces seen."""
        self._kept_back: list[float] = []
        self._booked_after_s = 0.0
        """The running time before the last booking."""
        self.was_tallied = False
        self._cycle_s: float | None = None
        """Of this operation's own cycles."""
        self._streak_s, self._streak_end_s = 0.0, -math.inf
        """How long they have followed each other, which is kept once it reaches `LONG_S`."""
        self._pace: Pace | None = None
        self._first_end_s, self._repaced_until_s = math.inf, -math.inf
        self._paced_cycle_s: float | None = None
        self._track: int | None = None
        self._sent_count = task.pieces_done, False
        self._sent_finish_s = self._renewal_time = self._next_count_s = -math.inf
        self._next_estimate_s = -math.inf

    @property
    def started(self) -> bool:
        return self.task.HasField("start_time") or self.seen_start is not None

    @property
    def running(self) -> bool:
        return self.started and not self.complete and not self.task.HasField("finish_time")

    @property
    def complete(self) -> bool:
        return self.count.pieces >= self.quantity

    @property
    def quantity(self) -> int:
        return max(self.task.quantity, 1)

    @property
    def tolerance_s(self) -> float:
        if self.task.HasField("tolerance"):
            return self.task.tolerance.ToTimedelta().total_seconds()
        return 0.05 * self.standard_s

    @property
    def standard_s(self) -> float:
        return max(self.task.duration.ToTimedelta().total_seconds(), 1)

    @property
    def standard_cycle_s(self) -> float:
        """The standard time for what one cycle makes; 0 unless the ratio is known."""
        return 0 if self.count.assumed else self.count.ratio * self.standard_s / self.quantity

    @property
    def expected_cycle_s(self) -> float:
        """The same, for a cycle that is one piece unless more is known."""
        return self.standard_cycle_s or self.standard_s / self.quantity

    @property
    def has_steps(self) -> bool:
        """Its pieces are long, and what repeats has only ever done so for a short while."""
        is_long = self.standard_s / self.quantity >= LONG_S
        return is_long and not self.count.ratio and self._streak_s < LONG_S

    def is_continued_by(self, task: StationTask) -> bool:
        """Not if a report takes the start back, or puts it after all the work that was seen."""
        old = self.task
        if (task.job, task.operation, task.recipe) != (old.job, old.operation, old.recipe):
            return False
        if not task.HasField("start_time"):
            return not old.HasField("start_time")
        return self._seen_finish is None or task.start_time.seconds <= self._seen_finish

    def brief(self, task: StationTask, counter: StationCounter) -> None:
        """A booked count outranks the camera's. Its time may shift a little with the clocks."""
        old, self.task = self.task, task
        self.count.choose_ratio(task, self._cycle_s, taught=bool(counter.crew))
        rebooked = abs(task.report_time.seconds - old.report_time.seconds) > 1
        if rebooked or task.booked_pieces != old.booked_pieces:
            self.count.book(task)
            self._sent_count, self._kept_back = (task.booked_pieces, self.count.assumed), []
            self.blind_s = self.puzzled_s = self._lapses = self._followed = 0
            self._booked_after_s = self.elapsed_s - self._stood_s
            self.hurry()

    def stand(self, seconds: float) -> None:
        if self.running:
            self._stood_s = max(min(self._stood_s + seconds, self.elapsed_s), 0)

    def hurry(self) -> None:
        """Has the next count and estimate sent at once, as at a stop."""
        self._next_count_s = self._next_estimate_s = self._renewal_time = -math.inf

    def start(self, wall_time: float) -> Observation:
        self.seen_start = wall_time
        return self._work(WorkObservation.KIND_STARTED, wall_time)

    def recognise_work(self, counter: StationCounter) -> None:
        """The motion is the work's, again or still."""
        self._lapses += self._is_lapse(counter)
        self.puzzled_s = 0

    def recounts(self, piece: Piece, start_time: float) -> bool:
        """Whether the piece spans cycles that were counted before. Those are then taken back."""
        is_longer = self._pace and piece.worked_s > 1.5 * self._pace.cycle_s
        if not is_longer or piece.end_s - piece.worked_s / 2 > self._streak_end_s:
            return False
        self.count.take_back(start_time)
        self._pace, self._streak_s, self.was_tallied = None, 0, True
        return True

    def add(self, piece: Piece, counter: StationCounter, wall_time: float) -> None:
        """A count that has lost its way is kept back, and so is the finish that it would give."""
        had_ratio, self._cycle_s = self._pace and self.count.ratio, counter.cycle_s
        breaks = self._streak_s < LONG_S and piece.start_s > self._streak_end_s + 3 * piece.worked_s
        self._streak_s = piece.worked_s + (0 if breaks else self._streak_s)
        self._streak_end_s = piece.end_s
        self.count.choose_ratio(self.task, self._cycle_s, taught=bool(counter.crew))
        if self.count.ratio and not had_ratio:
            self._next_estimate_s = -math.inf
        self._first_end_s = min(self._first_end_s, piece.end_s)
        pace = self._pace_of(counter)
        if piece.end_s > self._repaced_until_s:
            pace.add(piece)
        self.recognise_work(counter)
        self._followed += 1
        self._kept_back.append(wall_time)
        if not self._has_lost_count(counter):
            for end_time in self._kept_back:
                self.count.add(end_time)
            self._kept_back, self._last_end_time = [], wall_time

    def report_count(self, now_s: float) -> list[Observation]:
        count, (sent, was_assumed) = self.count, self._sent_count
        corrects = was_assumed and not count.assumed and sent > count.base
        is_news = bool(count.ratio and self._last_end_time) and (count.pieces != sent or corrects)
        finishes = self.complete and (sent < self.quantity or corrects)
        if not is_news or not (finishes or now_s >= self._next_count_s):
            return []
        self._sent_count = count.pieces, count.assumed
        self._next_count_s = now_s + float(np.clip(self.tolerance_s, *COUNT_EVERY_S))
        seen = [self._work(WorkObservation.KIND_COUNTED, self._last_end_time)]
        if finishes:
            self._seen_finish = self._last_end_time
            seen.append(self._work(WorkObservation.KIND_FINISHED, self._last_end_time))
        return seen

    def estimate(
        self, counter: StationCounter, now_s: float, wall_time: float, stop_s: float
    ) -> list[Observation]:
        """Says nothing while the last estimate holds and is within the tolerance.

        In a stop, which has lasted `stop_s`, the tolerance is half of that at most.
        """
        if not self.running or now_s < self._next_estimate_s:
            return []
        self._next_estimate_s = now_s + float(np.clip(self.tolerance_s / 4, *ESTIMATE_EVERY_S))
        self.count.choose_ratio(self.task, self._cycle_s, taught=bool(counter.crew))
        paced = self.count.ratio and counter.cycle_s and (counter.crew or self._pace)
        if paced and not self._has_lost_count(counter):
            estimate = self._by_camera(counter)
        else:
            estimate = self._by_clock()
        is_first_by_pace = self.latest and self.latest.basis == "clock" != estimate.basis
        self.latest = estimate
        moved_s = abs(now_s + estimate.remaining_s - self._sent_finish_s)
        tolerance_s = min(self.tolerance_s, stop_s / 2 or math.inf)
        if moved_s <= tolerance_s and wall_time < self._renewal_time and not is_first_by_pace:
            return []
        lifetime_s = float(np.clip(estimate.remaining_s / 4, *LIFETIMES_S))
        self._sent_finish_s = now_s + estimate.remaining_s
        self._renewal_time = wall_time + RENEWAL * lifetime_s
        message = EstimateObservation(
            resource=self._station,
            job=self.task.job,
            operation=self.task.operation,
            basis=estimate.basis,
        )
        message.remaining.FromMilliseconds(round(1000 * estimate.remaining_s))
        message.low.FromMilliseconds(round(1000 * estimate.low_s))
        message.high.FromMilliseconds(round(1000 * estimate.high_s))
        message.lifetime.FromMilliseconds(round(1000 * lifetime_s))
        return [Observation(estimate=message)]

    def _by_camera(self, counter: StationCounter) -> Estimate:
        """Work is taken to have gone on where the camera could not follow it, by the clock."""
        pace = self._pace_of(counter)
        cycle_s = counter.cycle_s or pace.cycle_s
        present = counter.present(pace.cycle_s / cycle_s)
        seen = pace.estimate(self.count.cycles_left(self.quantity), present)
        unseen_s = self.blind_s // cycle_s * cycle_s
        unseen_s += self.puzzled_s if self._is_lapse(counter) else 0
        if unseen_s <= (seen.high_s - seen.low_s) / 2:
            left_s, low_s = (max(s - unseen_s, 0) for s in (seen.remaining_s, seen.low_s))
            return replace(seen, remaining_s=left_s, low_s=low_s)
        clock = plain_clock(np.array([max(seen.remaining_s, 1e-3)]), unseen_s)
        return replace(clock, high_s=max(clock.high_s, seen.high_s))

    def _by_clock(self) -> Estimate:
        """The standard time less the running time, corrected by the pace of the booked pieces."""
        pieces, ran_s = self.task.booked_pieces, max(self.elapsed_s - self._stood_s, 0)
        if not pieces or not self._booked_after_s:
            return plain_clock(np.array([self.standard_s]), ran_s)
        each_s = (self._booked_after_s + self.standard_s / self.quantity) / (pieces + 1)
        left_s = np.array([each_s * (self.quantity - pieces)])
        return replace(plain_clock(left_s, max(ran_s - self._booked_after_s, 0)), basis="pace")

    def _is_lapse(self, counter: StationCounter) -> bool:
        return self.puzzled_s > (counter.cycle_s or math.inf) / 2

    def _has_lost_count(self, counter: StationCounter) -> bool:
        """References that have found each other are allowed two lapses more, as for setting up."""
        if not counter.crew:
            return False
        several = len(counter.crew.motion.durations_s) > 1
        return self._lapses > self._followed // PIECES_A_LAPSE + 2 * several

    def _pace_of(self, counter: StationCounter) -> Pace:
        crew = counter.crew
        self._pace = self._pace or Pace(crew.motion.durations_s if crew else None)
        if crew and crew.track not in (None, self._track):
            self._track = crew.track
            self._pace.hand_over()
        before_s, self._paced_cycle_s = self._paced_cycle_s, counter.cycle_s
        jumped = (
            before_s and counter.cycle_s and abs(math.log(counter.cycle_s / before_s)) > RECOUNT
        )
        if jumped and (own := [p for p in counter.latest_pieces if p.end_s >= self._first_end_s]):
            self._pace, self._repaced_until_s = Pace(), own[-1].end_s
            for piece in own:
                self._pace.add(piece)
        return self._pace

    def _work(self, kind: "WorkObservation.Kind.ValueType", wall_time: float) -> Observation:
        work = WorkObservation(
            kind=kind,
            resource=self._station,
            job=self.task.job,
            operation=self.task.operation,
            pieces=self.count.pieces,
            assumed=self.count.assumed,
            booked_pieces=self.task.booked_pieces,
        )
        observation = Observation(work=work)
        observation.observe_time.FromMicroseconds(round(wall_time * 1e6))
        return observation
