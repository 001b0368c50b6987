"""Whether a station runs or stands, and the tallies of its time and its cycles."""

import math
import statistics

from perception.progress.counting.cycles import Piece
from perception.progress.stations.counter import StationCounter
from taktsight_api.v1.observation_pb2 import Observation, StationObservation
from taktsight_api.v1.site_pb2 import Resource
from taktsight_api.v1.station_pb2 import (
    STATION_STATE_RUNNING,
    STATION_STATE_STANDING,
    STATION_STATE_UNSPECIFIED,
    StationState,
    Tally,
)

TALLY_EVERY_S = {STATION_STATE_RUNNING: 30.0, STATION_STATE_STANDING: 300.0}
LONG_STOP_S, LONG_STOP_CYCLES = 300.0, 3
"""A stop is long after the longer of the two, unless the resource has `stop_minutes`."""


class Uptime:
    """Splits a station's time, from its first cycle on, into running and standing.

    Times are on the station's clock, which leaves out closed time and time without frames.
    """

    def __init__(self, station: str) -> None:
        self._station = station
        self.state: StationState.ValueType = STATION_STATE_UNSPECIFIED
        self.since_s = 0.0
        self._worked_s = 0.0
        """When the station was last seen at work."""
        self._stood_s = self._taken_s = 0.0
        """The time in the stops that are over, and what `take_stood_s` has given."""
        self._tally = Tally()
        self._cycles_s: list[float] = []
        self._tallied_s, self._due_s = 0.0, math.inf
        self._is_long_stop = False

    @property
    def standing(self) -> bool:
        return self.state == STATION_STATE_STANDING

    @property
    def has_tally(self) -> bool:
        return self._due_s < math.inf

    def take_stood_s(self, now_s: float) -> float:
        """The standing time since the last call. Negative if a stop has turned out shorter."""
        before_s = self._taken_s
        self._taken_s = self._stood_s + (now_s - self.since_s if self.standing else 0)
        return self._taken_s - before_s

    def follow(
        self, now_s: float, counter: StationCounter, pieces: list[Piece], busy: bool
    ) -> bool:
        """Returns whether the state has changed. A change is dated back to when it happened.

        `busy` says that work goes on which is not the cycle.
        """
        before = self.state
        began_s = pieces[0].end_s - pieces[0].worked_s if pieces else counter.began_s
        self._worked_s = max(self._worked_s, now_s if busy else now_s - counter.idle_s)
        if not before:
            if began_s is not None:
                self._tallied_s = max(began_s, self._tallied_s)
                self._change(STATION_STATE_RUNNING, began_s)
        elif counter.cycle_s is None:  # It was no cycle after all, or the counter is a new one.
            self._change(STATION_STATE_UNSPECIFIED, now_s if self.standing else self._worked_s)
        elif not self.standing:
            if counter.stalled and not (busy or counter.puzzled):
                self._change(STATION_STATE_STANDING, self._worked_s)
                self._tally.stops += 1
        elif busy:
            self._change(STATION_STATE_RUNNING, now_s)
        elif began_s is not None and not counter.stalled:
            resumes_a_cycle = began_s < self.since_s and not pieces
            self._change(STATION_STATE_RUNNING, now_s if resumes_a_cycle else began_s)
        return self.state != before

    def hurry(self) -> None:
        self._due_s = 0

    def count(self, piece: Piece, standard_s: float = 0) -> None:
        """`standard_s` is the standard time for what the cycle made, if that is known."""
        self._cycles_s.append(piece.worked_s)
        self._tally.standard_seconds += standard_s

    def is_due(self, now_s: float, resource: Resource, cycle_s: float | None) -> bool:
        """Whether there is something to report: a change, a long stop, or a tally grown old."""
        long_s = max(LONG_STOP_S, LONG_STOP_CYCLES * (cycle_s or 0))
        if resource.HasField("stop_minutes"):
            long_s = 60 * resource.stop_minutes or math.inf
        was_long, self._is_long_stop = (
            self._is_long_stop,
            self.standing and now_s - self.since_s >= long_s,
        )
        return now_s >= self._due_s or self._is_long_stop > was_long

    def report(self, now_s: float, is_last: bool) -> Observation:
        """Closes the tally. The time since the last work is left open, as it may begin a stop."""
        self._add_time(now_s if self.standing or is_last else self._worked_s)
        tally, self._tally = self._tally, Tally()
        if self._cycles_s:
            tally.cycles = len(self._cycles_s)
            tally.cycle_seconds = statistics.fmean(self._cycles_s)
            tally.spread_seconds = statistics.pstdev(self._cycles_s)
            self._cycles_s = []
        self._due_s = now_s + TALLY_EVERY_S.get(self.state, math.inf)
        message = StationObservation(
            resource=self._station, state=self.state, long_stop=self._is_long_stop, tally=tally
        )
        message.lasted.FromMilliseconds(round(1000 * max(now_s - self.since_s, 0)))
        return Observation(station=message)

    def _change(self, state: "StationState.ValueType", at_s: float) -> None:
        self._add_time(at_s)
        self._stood_s += (self._tallied_s - self.since_s) * self.standing
        self.state, self.since_s, self._due_s = state, self._tallied_s, 0

    def _add_time(self, until_s: float) -> None:
        passed_s = max(until_s - self._tallied_s, 0)
        self._tallied_s += passed_s
        if self.standing:
            self._tally.standing_seconds += passed_s
        elif self.state:
            self._tally.running_seconds += passed_s
