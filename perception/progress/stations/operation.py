"""One operation as its station's camera follows it: what was seen, and what is worth saying."""

from dataclasses import replace

import numpy as np

from perception.progress.counting.crew import Crew
from perception.progress.counting.cycles import Piece
from perception.progress.matching.clock import Estimate, plain_clock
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
PIECES_A_LAPSE = 4
"""With more lapses than one to this many pieces, they are taken for pieces that were missed."""


class Operation:
    def __init__(self, station: str, task: StationTask) -> None:
        self._station = station
        self.task = task
        self.pieces = task.pieces_done
        self.seen_start: float | None = None
        self.seen_finish: float | None = None
        """Wall times."""
        self.elapsed_s = 0.0
        """Working time since the start."""
        self.blind_s = 0.0
        """Working time without frames since the count was last certain."""
        self.puzzled_s = 0.0
        """Time for which somebody has been busy with nothing that matches the references."""
        self._lapses = self._followed = 0
        """Since the count was last certain: how often that lasted long enough to hide a piece, and
        the pieces seen."""
        self._kept_back = 0
        self.latest: Estimate | None = None
        self._reported = 0, 0.0
        """The last count that came from outside, and the time elapsed by then."""
        self._unechoed: list[int] = []
        self._pace: Pace | None = None
        self._track: int | None = None
        self._sent_finish_s = self._renewal_time = -np.inf

    @property
    def running(self) -> bool:
        started = self.task.HasField("start_time") or self.seen_start is not None
        return started and self.pieces < self.quantity and not self.task.HasField("finish_time")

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

    def is_continued_by(self, task: StationTask) -> bool:
        """Not if a report takes the start back, or puts it after all the work that was seen."""
        old = self.task
        if (task.job, task.operation, task.recipe) != (old.job, old.operation, old.recipe):
            return False
        if not task.HasField("start_time"):
            return not old.HasField("start_time")
        return self.seen_finish is None or task.start_time.seconds <= self.seen_finish

    def brief(self, task: StationTask) -> None:
        """A count that is not one of the camera's own, coming back, is a report and outranks it."""
        if task.pieces_done in self._unechoed and task.pieces_done != self.task.pieces_done:
            del self._unechoed[: self._unechoed.index(task.pieces_done) + 1]
        elif task.pieces_done != self.task.pieces_done:
            self.pieces, self._unechoed, self._kept_back = task.pieces_done, [], 0
            self.blind_s = self.puzzled_s = self._lapses = self._followed = 0
            self._reported = self.pieces, self.elapsed_s
        self.task = task

    def start(self, wall_time: float) -> list[Observation]:
        if self.task.HasField("start_time") or self.seen_start is not None:
            return []
        self.seen_start = wall_time
        return [self._work(WorkObservation.KIND_STARTED, wall_time)]

    def recognise_work(self, crew: Crew) -> None:
        """The motion matches the references, again or still."""
        self._lapses += self._is_lapse(crew)
        self.puzzled_s = 0

    def count(self, piece: Piece, crew: Crew, wall_time: float) -> list[Observation]:
        """A count that has lost its way is kept back, and so is the finish that it would give."""
        self._pace_of(crew).add(piece)
        self.recognise_work(crew)
        self._followed += 1
        self._kept_back += 1
        if self._has_lost_count(crew):
            return []
        before, self.pieces, self._kept_back = self.pieces, self.pieces + self._kept_back, 0
        self._unechoed = [*self._unechoed[-999:], self.pieces]
        seen = [self._work(WorkObservation.KIND_COUNTED, wall_time)]
        if before < self.quantity <= self.pieces:
            self.seen_finish = wall_time
            seen.append(self._work(WorkObservation.KIND_FINISHED, wall_time))
        return seen

    def estimate(self, crew: Crew | None, now_s: float, wall_time: float) -> list[Observation]:
        """Says nothing while the last estimate holds and is within the tolerance."""
        if crew and not self._has_lost_count(crew):
            self.latest = estimate = self._by_camera(crew)
        else:
            self.latest = estimate = self._by_clock()
        moved_s = abs(now_s + estimate.remaining_s - self._sent_finish_s)
        if moved_s <= self.tolerance_s and wall_time < self._renewal_time:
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

    def _by_camera(self, crew: Crew) -> Estimate:
        """Work is taken to have gone on where the camera could not follow it, by the clock."""
        pace = self._pace_of(crew)
        seen = pace.estimate(self.quantity - self.pieces, crew.counter.present(pace.slowness))
        cycle_s = crew.motion.cycle_s
        unseen_s = self.blind_s // cycle_s * cycle_s
        unseen_s += self.puzzled_s if self._is_lapse(crew) else 0
        if not unseen_s:
            return seen
        clock = plain_clock(np.array([max(seen.remaining_s, 1e-3)]), unseen_s)
        return replace(clock, high_s=max(clock.high_s, seen.high_s))

    def _by_clock(self) -> Estimate:
        """The standard time, corrected by the pace of the pieces that were reported."""
        pieces, reported_at_s = self._reported
        if not pieces:
            return plain_clock(np.array([self.standard_s]), self.elapsed_s)
        each_s = (reported_at_s + self.standard_s / self.quantity) / (pieces + 1)
        left_s = np.array([each_s * (self.quantity - pieces)])
        return replace(plain_clock(left_s, self.elapsed_s - reported_at_s), basis="pace")

    def _is_lapse(self, crew: Crew) -> bool:
        return self.puzzled_s > crew.motion.cycle_s / 2

    def _has_lost_count(self, crew: Crew) -> bool:
        """References that have found each other are allowed two lapses more, as for setting up."""
        allowed = self._followed // PIECES_A_LAPSE + 2 * (len(crew.motion.durations_s) > 1)
        return self._lapses > allowed

    def _pace_of(self, crew: Crew) -> Pace:
        self._pace = self._pace or Pace(crew.motion.durations_s)
        if crew.track not in (None, self._track):
            self._track = crew.track
            self._pace.hand_over()
        return self._pace

    def _work(self, kind: "WorkObservation.Kind.ValueType", wall_time: float) -> Observation:
        work = WorkObservation(
            kind=kind,
            resource=self._station,
            job=self.task.job,
            operation=self.task.operation,
            pieces=self.pieces,
        )
        observation = Observation(work=work)
        observation.observe_time.FromMicroseconds(round(wall_time * 1e6))
        return observation
