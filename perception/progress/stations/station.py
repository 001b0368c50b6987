"""One station over time: ties the cycles that its crew makes to the operation that runs there."""

from collections import deque
from concurrent.futures import Future

import numpy as np

from perception.progress.counting.crew import Crew
from perception.progress.counting.cycles import Piece
from perception.progress.curves.body import Trail
from perception.progress.curves.curve import Floats
from perception.progress.matching.motion import Motion
from perception.progress.references.loader import Librarian
from perception.progress.stations.operation import Operation
from taktsight_api.v1.observation_pb2 import Observation, OpenTime, Station, StationTask

BLIND_AFTER_S = 3.0
"""A longer time between two frames is a gap in sight."""
STALLED_AFTER_S = 3.0
"""Or a quarter of a cycle, if that is longer."""
ESTIMATE_EVERY_S = (0.5, 5.0)
"""A quarter of the tolerance, within these."""
LOOK_FOR_REFERENCES_S = 10.0


class StationWatch:
    def __init__(self, station: Station, open_time: OpenTime | None, librarian: Librarian) -> None:
        self._librarian = librarian
        self._operation: Operation | None = None
        self._recipe: str | None = None
        self._crew: Crew | None = None
        self._loading: Future[Motion | None] | None = None
        self._pieces: deque[Piece] = deque(maxlen=1000)
        self._trail = Trail()
        self._confirmed: list[StationTask] = []
        self._last_t: float | None = None
        self._now_s = 0.0
        """Working time in sight: it stands still while the station is closed or no frames come."""
        self._next_estimate_s = self._next_look_s = 0.0
        self._joins = False
        self._is_open = True
        self._counts_since = self._finished_time = 0.0
        """Wall times: since when it has had references, and the end of the last piece."""
        self.station = Station()
        self.brief(station, open_time)

    def brief(self, station: Station, open_time: OpenTime | None) -> None:
        known = {(task.job, task.operation) for task in self.station.confirmed}
        self._confirmed += [t for t in station.confirmed if (t.job, t.operation) not in known]
        self.station, self._open_time = station, open_time
        task, operation = station.task, self._operation
        if not station.HasField("task"):
            self._operation = None
        elif operation and operation.is_continued_by(task):
            self._joins |= task.start_time != operation.task.start_time
            operation.brief(task)
        else:
            self._operation, self._joins = Operation(station.name, task), True
            self._next_estimate_s = 0
            self._trail.interval_s = max(
                0.06, self._operation.standard_s / self._operation.quantity / 1000
            )
            if (task.recipe or task.operation) != self._recipe:
                self._recipe, self._crew = task.recipe or task.operation, None
                self._pieces.clear()
                self._loading = self._librarian.motion(station.name, self._recipe)

    def update(
        self, t: float, wall_time: float, samples: dict[int, Floats | None], is_open: bool
    ) -> list[Observation]:
        passed_s = t - self._last_t if self._last_t is not None else 0
        self._last_t, self._is_open = t, is_open
        self._trail.add(t, samples)
        for task in self._confirmed:
            self._librarian.learn(self.station.name, task, self._trail, wall_time - t)
        self._confirmed.clear()
        if not is_open:
            return []
        self._take_references(wall_time)
        self._pass_time(passed_s, wall_time)
        if self._crew:
            self._pieces += self._crew.update(self._now_s, samples)
        if not self._operation:
            self._pieces.clear()
            return []
        seen = self._follow(self._operation, self._crew, wall_time) if self._crew else []
        # While references are on their way, the clock would only speak to be contradicted.
        waits = self._loading is not None and self._crew is None and not self._next_estimate_s
        if self._operation.running and self._now_s >= self._next_estimate_s and not waits:
            every_s = float(np.clip(self._operation.tolerance_s / 4, *ESTIMATE_EVERY_S))
            self._next_estimate_s = self._now_s + every_s
            seen += self._operation.estimate(self._crew, self._now_s, wall_time)
        return seen

    @property
    def stalled(self) -> bool:
        if not (self._is_open and self._crew and self._operation and self._operation.running):
            return False
        idle_s = min(self._crew.counter.idle_s, self._operation.elapsed_s)
        return idle_s >= max(STALLED_AFTER_S, self._crew.motion.cycle_s / 4)

    @property
    def caption(self) -> str:
        operation = self._operation
        if not operation:
            return "no work"
        text = f"{operation.task.job}: {operation.pieces} of {operation.quantity}"
        if operation.running and operation.latest:
            text += f", {operation.latest.remaining_s:.0f} s left"
        return text + ", stalled" * self.stalled

    def _pass_time(self, passed_s: float, wall_time: float) -> None:
        self._now_s += min(passed_s, BLIND_AFTER_S)
        operation = self._operation
        if not operation:
            return
        if self._joins and operation.task.HasField("start_time"):
            start = operation.task.start_time.ToMicroseconds() / 1e6
            operation.elapsed_s = self._open_s(start, wall_time)
            if not operation.pieces:  # What was made before the camera could count went uncounted.
                operation.blind_s = self._open_s(start, self._counts_since)
        elif operation.running:
            if passed_s > BLIND_AFTER_S:
                passed_s = self._open_s(wall_time - passed_s, wall_time)
                operation.blind_s += passed_s
            elif self._crew and self._crew.puzzled:
                operation.puzzled_s += passed_s
            operation.elapsed_s += passed_s
        self._joins = False

    def _open_s(self, start: float, end: float) -> float:
        if self._open_time is None:
            return max(end - start, 0)
        return sum(
            max(min(period.end_time.seconds, end) - max(period.start_time.seconds, start), 0)
            for period in self._open_time.periods
        )

    def _take_references(self, wall_time: float) -> None:
        if self._recipe is not None and not self._loading and self._now_s >= self._next_look_s:
            self._loading = self._librarian.motion(self.station.name, self._recipe)
        if not self._loading or not self._loading.done():
            return
        motion, crew = self._loading.result(), self._crew
        # New references would lose the cycle in hand, so they wait for a time without one.
        if crew and motion is not crew.motion and not crew.counter.between_pieces:
            return
        if not crew or motion is not crew.motion:
            self._crew = Crew(motion, self._now_s) if motion else None
            if motion and not crew:
                self._counts_since, self._joins = wall_time, True
        self._loading, self._next_look_s = None, self._now_s + LOOK_FOR_REFERENCES_S

    def _follow(self, operation: Operation, crew: Crew, wall_time: float) -> list[Observation]:
        """Where the camera may finish an operation, pieces beyond it are kept for the next."""
        seen: list[Observation] = []
        offset = wall_time - self._now_s
        keeps = self.station.resource.camera_finishes and not self.station.resource.advise_only
        while self._pieces and not (keeps and operation.pieces >= operation.quantity):
            piece = self._pieces.popleft()
            if piece.end_s + offset > operation.task.start_time.seconds or operation.seen_start:
                seen += operation.start(max(piece.start_s + offset, self._finished_time))
                seen += operation.count(piece, crew, piece.end_s + offset)
                self._finished_time = piece.end_s + offset
        if (began_s := crew.counter.began_s) is not None and not crew.counter.idle_s:
            operation.recognise_work(crew)
            seen += operation.start(max(began_s + offset, self._finished_time))
        return seen
