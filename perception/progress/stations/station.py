"""One station over time: ties the cycles that it makes to the operation that runs there."""

from collections import deque

from perception.progress.counting.crew import Crew
from perception.progress.counting.cycles import Piece
from perception.progress.curves.curve import Floats
from perception.progress.references.loader import ReferenceLoader
from perception.progress.stations.counter import Place, StationCounter
from perception.progress.stations.operation import Operation
from perception.progress.stations.references import StationReferences
from perception.progress.stations.uptime import Uptime
from perception.video.frame import Frame
from taktsight_api.v1.observation_pb2 import Briefing, Observation, Station, StationObservation

BLIND_AFTER_S = 3.0
"""A longer time between two frames is a gap in sight."""
LATE_TO_START_S = 30.0
"""A camera that begins to look no later than this after a start has seen the operation whole."""
HELD_CYCLES = 100_000
"""The most that wait for the next operation while the scheduler is away."""


class StationWatch:
    """Follows one station frame by frame, and gives what the scheduler should hear of it."""

    def __init__(self, station: Station, briefing: Briefing, loader: ReferenceLoader) -> None:
        self._references = StationReferences(station.name, loader)
        self._counter = StationCounter(Place.of(station.resource, briefing.camera))
        self._uptime = Uptime(station.name)
        self._operation: Operation | None = None
        self._pieces: deque[Piece] = deque(maxlen=HELD_CYCLES)
        self._seen: list[Observation] = []
        self._tallied: Operation | None = None
        """The operation of the last tally, unless cycles may have been missed since."""
        self._last_t: float | None = None
        self._now_s = 0.0
        """Working time in sight: it stands still while the station is closed or no frames come."""
        self._joins = False
        """The operation's elapsed time has to be taken from its start anew."""
        self._is_open = True
        self._wall_time = self._counts_since = self._finished_time = 0.0
        """Wall times: of the last frame, since when it could count, and of the last work's end."""
        self.brief(station, briefing)

    def brief(self, station: Station, briefing: Briefing) -> None:
        self.station, self._open_time = station, briefing.calendars.get(station.resource.calendar)
        self._references.brief(station)
        if self._references.awaited and self._counter.crew:  # They were another recipe's.
            self._counter = StationCounter(self._counter.place)
            self._pieces.clear()
        finishes = (task.finish_time.seconds for task in station.confirmed)
        self._finished_time = max([self._finished_time, *finishes])
        if (place := Place.of(station.resource, briefing.camera)) != self._counter.place:
            self._counter, self._tallied = StationCounter(place), None
        task, operation = station.task, self._operation
        if operation and station.HasField("task") and operation.is_continued_by(task):
            self._joins |= task.start_time != operation.task.start_time
            operation.brief(task, self._counter)
            return
        if operation and operation.started:
            self._tally()
        self._operation = Operation(station.name, task) if station.HasField("task") else None
        self._joins = True

    def update(
        self, frame: Frame, samples: dict[int, Floats | None], is_open: bool
    ) -> list[Observation]:
        passed_s = frame.t - self._last_t if self._last_t is not None else 0
        self._counts_since = self._counts_since or frame.wall_time
        self._last_t, self._wall_time = frame.t, frame.wall_time
        self._references.update(frame, samples)
        if is_open:
            self._take_references()
            self._pass_time(passed_s)
            self._counter.expect(self._operation.expected_cycle_s if self._operation else 0)
            self._follow(self._counter.update(frame.image, self._now_s, samples))
            if self._uptime.is_due(self._now_s, self.station.resource, self._counter.cycle_s):
                self._tally()
        elif self._is_open and self._uptime.state:
            self._tally()
            self._seen.append(Observation(station=StationObservation(resource=self.station.name)))
            self._uptime.hurry()
        self._is_open = is_open
        seen, self._seen = self._seen, []
        return seen

    def finish(self) -> list[Observation]:
        """At the end of a recording: its last cycle, and all that has not been sent yet."""
        if self._is_open and self._last_t is not None:
            if self._operation:
                self._operation.hurry()
            self._follow(self._counter.finish())
            self._tally(is_last=True)
        seen, self._seen = self._seen, []
        for observation in seen:
            if not observation.HasField("observe_time"):
                observation.observe_time.FromMicroseconds(round(self._wall_time * 1e6))
        return seen

    @property
    def stalled(self) -> bool:
        """Its operation runs, and has made no progress for a while."""
        operation, counter = self._operation, self._counter
        if not (self._is_open and operation and operation.running) or self._is_at_another_step:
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

    @property
    def _is_at_another_step(self) -> bool:
        """The zone moves, in long work of which the cycle is only one short step."""
        operation = self._operation
        return bool(operation and operation.running and operation.has_steps and self._counter.moves)

    def _take_references(self) -> None:
        motion, counter, crew = self._references.motion, self._counter, self._counter.crew
        if motion is (crew.motion if crew else None):
            return
        # New references would lose the cycle in hand, so they wait for a time without one.
        if crew and motion and not crew.counter.between_pieces:
            return
        if not counter.cycle_s:
            self._counts_since, self._joins = self._wall_time, True
        self._counter = StationCounter(counter.place, Crew(motion, self._now_s) if motion else None)

    def _pass_time(self, passed_s: float) -> None:
        self._now_s += min(passed_s, BLIND_AFTER_S)
        operation, wall_time = self._operation, self._wall_time
        if operation and self._joins and operation.task.HasField("start_time"):
            start = operation.task.start_time.ToMicroseconds() / 1e6
            operation.elapsed_s = self._open_s(start, wall_time)
            if not operation.count.pieces:  # What was made before the camera looked is uncounted.
                operation.blind_s = self._open_s(start, self._counts_since)
        elif operation and operation.running:
            if passed_s > BLIND_AFTER_S:
                passed_s = self._open_s(wall_time - passed_s, wall_time)
                operation.blind_s += passed_s
                self._tallied = None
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

    def _follow(self, pieces: list[Piece]) -> None:
        counter, uptime, operation = self._counter, self._uptime, self._operation
        if uptime.follow(self._now_s, counter, pieces, self._is_at_another_step) and operation:
            operation.hurry()
        self._pieces += pieces
        for piece in () if counter.crew else pieces:
            self._references.note_repeat(piece, self._wall_time_of(piece.end_s))
        stood_s = uptime.take_stood_s(self._now_s)
        if not operation:
            while self._pieces:
                uptime.count(self._pieces.popleft())
            return
        operation.stand(stood_s)
        self._count(operation)
        # While references are on their way, the clock would only speak to be contradicted.
        if not self._references.awaited:
            stop_s = self._now_s - uptime.since_s if uptime.standing else 0
            self._seen += operation.estimate(counter, self._now_s, self._wall_time, stop_s)

    def _count(self, operation: Operation) -> None:
        """Where the camera may finish an operation, cycles beyond it are kept for the next."""
        resource, count = self.station.resource, operation.count
        closes = resource.camera_finishes and not resource.advise_only
        while self._pieces and not (closes and operation.complete and not count.assumed):
            piece = self._pieces.popleft()
            end_time = self._wall_time_of(piece.end_s)
            if not resource.line and operation.recounts(piece, self._wall_time_of(piece.start_s)):
                self._tallied = None
            if self._is_earlier_work(operation, end_time, piece.worked_s):
                self._uptime.count(piece)
                continue
            self._start(operation, piece.start_s)
            operation.add(piece, self._counter, end_time)
            self._uptime.count(piece, operation.standard_cycle_s)
            self._finished_time = end_time
        self._seen += operation.report_count(self._now_s)
        if (began_s := self._counter.began_s) is not None:
            operation.recognise_work(self._counter)
            self._start(operation, began_s)

    def _is_earlier_work(self, operation: Operation, end_time: float, worked_s: float) -> bool:
        """A cycle that ended before a booked start, or lay mostly before the last work's end."""
        if operation.started and not operation.seen_start:
            return end_time <= operation.task.start_time.seconds
        return end_time - worked_s / 2 < (operation.seen_start or self._finished_time)

    def _start(self, operation: Operation, at_s: float) -> None:
        if not operation.started:
            start = max(self._wall_time_of(at_s), self._finished_time)
            operation.elapsed_s = self._open_s(start, self._wall_time)
            self._seen.append(operation.start(start))

    def _wall_time_of(self, at_s: float) -> float:
        return self._wall_time - self._now_s + at_s

    def _tally(self, is_last: bool = False) -> None:
        if not self._uptime.has_tally:
            return
        observation = self._uptime.report(self._now_s, is_last)
        self._seen.append(observation)
        operation, tally = self._operation, observation.station.tally
        if not (operation and operation.started):
            return
        tally.job, tally.operation = operation.task.job, operation.task.operation
        if not self._counter.crew:  # Cycles that match references teach no ratio: they are pieces.
            start = operation.seen_start or operation.task.start_time.seconds
            missed_s = max(self._open_s(start, self._counts_since), operation.blind_s)
            tally.from_start = not operation.was_tallied and missed_s <= LATE_TO_START_S
            tally.follows_on = self._tallied is operation
        self._tallied, operation.was_tallied = operation, True
