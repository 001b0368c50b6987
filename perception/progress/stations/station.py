"""One station over time: ties the cycles that it makes to the operation that runs there."""

from collections import deque
from concurrent.futures import Future

from perception.progress.counting.crew import Crew
from perception.progress.counting.cycles import Piece
from perception.progress.curves.body import Trail
from perception.progress.curves.curve import Floats
from perception.progress.matching.motion import Motion
from perception.progress.references.loader import Librarian
from perception.progress.stations.counter import Place, StationCounter
from perception.progress.stations.operation import Operation
from perception.progress.stations.uptime import Uptime
from perception.video.frame import Frame
from taktsight_api.v1.observation_pb2 import Briefing, Observation, Station, StationTask

BLIND_AFTER_S = 3.0
"""A longer time between two frames is a gap in sight."""
LATE_TO_START_S = 30.0
"""A camera that begins to look no later than this after a start has seen the operation whole."""
LOOK_FOR_REFERENCES_S = 10.0
HELD_CYCLES = 100_000
"""The most that wait for the next operation while the scheduler is away."""


class StationWatch:
    """Follows one station frame by frame, and yields what the scheduler should hear of it."""

    def __init__(self, station: Station, briefing: Briefing, librarian: Librarian) -> None:
        self._librarian = librarian
        self._counter = StationCounter(Place.of(station.resource, briefing.camera))
        self._uptime = Uptime(station.name)
        self._operation: Operation | None = None
        self._recipe: str | None = None
        self._is_new_recipe = False
        """The cycle that the counter knows has not been seen since the recipe changed."""
        self._loading: Future[Motion | None] | None = None
        self._pieces: deque[Piece] = deque(maxlen=HELD_CYCLES)
        self._repeated: deque[Piece] = deque(maxlen=HELD_CYCLES)
        """The latest cycles that were found with no references."""
        self._trail = Trail()
        self._confirmed: list[StationTask] = []
        self._seen: list[Observation] = []
        self._tallied: Operation | None = None
        """The operation of the last tally, unless cycles may have been missed since."""
        self._last_t: float | None = None
        self._now_s = 0.0
        """Working time in sight: it stands still while the station is closed or no frames come."""
        self._next_look_s = self._stood_s = 0.0
        self._joins = self._waits = False
        self._is_open = True
        self._wall_time = self._counts_since = self._finished_time = 0.0
        """Wall times: of the last frame, since when it could count, and of the last work's end."""
        self.station = Station()
        self.brief(station, briefing)

    def brief(self, station: Station, briefing: Briefing) -> None:
        known = {(task.job, task.operation) for task in self.station.confirmed}
        self._confirmed += [t for t in station.confirmed if (t.job, t.operation) not in known]
        finishes = (task.finish_time.seconds for task in station.confirmed)
        self._finished_time = max([self._finished_time, *finishes])
        self.station, self._open_time = station, briefing.calendars.get(station.resource.calendar)
        if (place := Place.of(station.resource, briefing.camera)) != self._counter.place:
            self._counter, self._tallied, self._next_look_s = StationCounter(place), None, 0
        task, operation = station.task, self._operation
        if operation and station.HasField("task") and operation.is_continued_by(task):
            self._joins |= task.start_time != operation.task.start_time
            operation.brief(task, self._counter)
            return
        if operation and operation.started:
            self._tally()
        self._operation = Operation(station.name, task) if station.HasField("task") else None
        if self._operation:
            self._joins = True
            piece_s = self._operation.standard_s / self._operation.quantity
            self._trail.interval_s = max(0.06, piece_s / 1000)
            self._change_recipe(task.recipe or task.operation)

    def update(
        self, frame: Frame, samples: dict[int, Floats | None], is_open: bool
    ) -> list[Observation]:
        passed_s = frame.t - self._last_t if self._last_t is not None else 0
        self._counts_since = self._counts_since or frame.wall_time
        self._last_t, self._wall_time = frame.t, frame.wall_time
        self._trail.add(frame.t, samples)
        for task in self._confirmed:
            if not self._counts_itself(task):
                self._librarian.learn(
                    self.station.name, task, self._trail, frame.wall_time - frame.t
                )
        self._confirmed.clear()
        if is_open:
            self._take_references()
            self._pass_time(passed_s)
            self._follow(self._counter.update(frame.image, self._now_s, samples))
        elif self._is_open:
            self._tally()
        self._is_open = is_open
        seen, self._seen = self._seen, []
        return seen

    def finish(self) -> list[Observation]:
        """At the end of a recording: its last cycle, and all that has not been sent yet."""
        if self._operation:
            self._operation.hurry()
        if self._is_open and self._last_t is not None:
            self._follow(self._counter.finish(), is_last=True)
        seen, self._seen = self._seen, []
        for observation in seen:
            if not observation.HasField("observe_time"):
                observation.observe_time.FromMicroseconds(round(self._wall_time * 1e6))
        return seen

    @property
    def stalled(self) -> bool:
        """Its operation runs, and has made no progress for a while."""
        operation, counter = self._operation, self._counter
        if not (self._is_open and operation and operation.running):
            return False
        return counter.stalled and operation.elapsed_s >= counter.stalled_after_s

    @property
    def caption(self) -> str:
        operation, cycle_s, parts = self._operation, self._counter.cycle_s, []
        if operation:
            count = operation.count
            known = f": {count.pieces} of {operation.quantity}" if count.ratio else ""
            parts.append(operation.task.job + known + " (assumed)" * count.assumed)
            if operation.running and operation.latest:
                parts.append(f"{operation.latest.remaining_s:.0f} s left")
        if self._uptime.standing or self.stalled:
            parts.append("standing")
        elif not self._counter.crew:
            parts.append(f"{cycle_s:.1f} s a cycle" if cycle_s else "no cycle yet")
        return ", ".join(parts) or "no work"

    def _change_recipe(self, recipe: str) -> None:
        if recipe == self._recipe:
            return
        self._is_new_recipe = self._recipe is not None
        if self._counter.crew:
            self._counter = StationCounter(self._counter.place)
            self._pieces.clear()
        self._recipe, self._waits = recipe, True
        self._loading = self._librarian.motion(self.station.name, recipe)

    def _counts_itself(self, task: StationTask) -> bool:
        """References are learned only for work of which repeated motion fills less than half."""
        offset = self._wall_time - self._now_s
        start, end = task.start_time.seconds, task.finish_time.seconds
        repeated_s = sum(p.worked_s for p in self._repeated if start < p.end_s + offset < end + 1)
        stated = task.pieces_per_cycle or self._counter.place.line
        return bool(stated) or repeated_s > self._open_s(start, end) / 2

    def _pass_time(self, passed_s: float) -> None:
        self._now_s += min(passed_s, BLIND_AFTER_S)
        operation, wall_time = self._operation, self._wall_time
        if not operation:
            return
        if self._joins and operation.task.HasField("start_time"):
            start = operation.task.start_time.ToMicroseconds() / 1e6
            operation.elapsed_s = self._open_s(start, wall_time)
            if not operation.count.pieces:  # What was made before the camera looked is uncounted.
                operation.blind_s = self._open_s(start, self._counts_since)
        elif operation.running:
            if passed_s > BLIND_AFTER_S:
                passed_s = self._open_s(wall_time - passed_s, wall_time)
                operation.blind_s += passed_s
                self._tallied = None if passed_s > BLIND_AFTER_S else self._tallied
            elif self._counter.puzzled:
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

    def _take_references(self) -> None:
        if self._recipe is not None and not self._loading and self._now_s >= self._next_look_s:
            self._loading = self._librarian.motion(self.station.name, self._recipe)
        if not self._loading or not self._loading.done():
            return
        counter = self._counter
        motion, crew = None if counter.place.line else self._loading.result(), counter.crew
        if motion is not (crew.motion if crew else None):
            # New references would lose the cycle in hand, so they wait for a time without one.
            if crew and not crew.counter.between_pieces:
                return
            if not crew and not counter.cycle_s:
                self._counts_since, self._joins = self._wall_time, True
            self._counter = StationCounter(counter.place)
            self._counter.crew = Crew(motion, self._now_s) if motion else None
        self._loading, self._waits = None, False
        self._next_look_s = self._now_s + LOOK_FOR_REFERENCES_S

    def _follow(self, pieces: list[Piece], is_last: bool = False) -> None:
        counter, uptime, operation, now_s = (
            self._counter,
            self._uptime,
            self._operation,
            self._now_s,
        )
        if uptime.follow(now_s, counter, pieces) and operation:
            operation.hurry()
        stood_s, self._stood_s = self._stood_s, uptime.stood_s(now_s)
        self._pieces += pieces
        self._repeated += () if counter.crew else pieces
        if operation:
            operation.stood_s += (self._stood_s - stood_s) * operation.running
            operation.stood_s = max(min(operation.stood_s, operation.elapsed_s), 0)
            self._count(operation)
            # While references are on their way, the clock would only speak to be contradicted.
            if not self._waits:
                stop_s = now_s - uptime.since_s if uptime.standing else 0
                self._seen += operation.estimate(counter, now_s, self._wall_time, stop_s)
        while self._pieces and not operation:
            uptime.count(self._pieces.popleft())
        if uptime.is_due(now_s, self.station.resource, counter.cycle_s) or is_last:
            self._tally(is_last)
        # After a changeover the zone looks for its cycle anew, unless the old one has gone on.
        if self._is_new_recipe and uptime.standing and not counter.crew:
            self._counter, self._is_new_recipe = StationCounter(counter.place), False
        self._is_new_recipe &= not (operation and operation.elapsed_s > 3 * (counter.cycle_s or 0))

    def _count(self, operation: Operation) -> None:
        """Where the camera may finish an operation, cycles beyond it are kept for the next."""
        counter, resource, offset = (
            self._counter,
            self.station.resource,
            self._wall_time - self._now_s,
        )
        may_finish = resource.camera_finishes and not resource.advise_only
        while self._pieces and not (
            may_finish and operation.complete and not operation.count.assumed
        ):
            piece = self._pieces.popleft()
            end_time = piece.end_s + offset
            begins = 0 if operation.seen_start else operation.task.start_time.seconds
            if end_time <= (begins if operation.started else self._finished_time):
                self._uptime.count(piece)
                continue
            self._start(operation, piece.start_s + offset)
            operation.add(piece, counter, end_time)
            self._uptime.count(piece, operation.standard_cycle_s)
            self._finished_time = end_time
        self._seen += operation.report_count(self._now_s)
        if (began_s := counter.began_s) is not None:
            operation.recognise_work(counter)
            self._start(operation, began_s + offset)

    def _start(self, operation: Operation, wall_time: float) -> None:
        if not operation.started:
            start = max(wall_time, self._finished_time)
            operation.elapsed_s = self._open_s(start, self._wall_time)
            self._seen.append(operation.start(start))

    def _tally(self, is_last: bool = False) -> None:
        """Cycles that match references are pieces already, so no ratio is learned from them."""
        if not self._uptime.state:
            return
        observation = self._uptime.report(self._now_s, 0 if is_last else self._counter.idle_s)
        self._seen.append(observation)
        operation, tally = self._operation, observation.station.tally
        if operation and operation.started:
            tally.job, tally.operation = operation.task.job, operation.task.operation
            if not self._counter.crew:
                tally.follows_on = self._tallied is operation
                tally.from_start = not operation.was_tallied and self._saw_start(operation)
            self._tallied, operation.was_tallied = operation, True

    def _saw_start(self, operation: Operation) -> bool:
        start = operation.seen_start or operation.task.start_time.seconds
        return max(self._open_s(start, self._counts_since), operation.blind_s) <= LATE_TO_START_S
