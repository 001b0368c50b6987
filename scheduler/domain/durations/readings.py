"""An operation's bookings as working time between its counts, with the setup taken out."""

from typing import NamedTuple

from scheduler.domain.durations.estimator import Interval, piece_s
from scheduler.domain.durations.history import standard_piece_s
from scheduler.domain.state import State
from scheduler.domain.work.hours import WorkingHours
from scheduler.domain.work.jobs import quantity_of
from scheduler.domain.work.remainders import to_make
from scheduler.domain.work.timeline import FINISH, Timeline
from taktsight_api.v1.work_pb2 import SOURCE_EXPORT, Booking, Operation, Stretch

LATE_START_S, LATE_START_FACTOR = 600, 10
"""Pieces that are booked so soon after the start, and so much faster than the standard, were made
before it was booked."""
_COUNTS_READ = 30


class Readings(NamedTuple):
    """What an operation's bookings show of its times."""

    intervals: list[Interval]
    setup_s: float | None
    """None where they do not show it."""


class _Count(NamedTuple):
    """The pieces made until a moment."""

    time: int
    pieces: float
    booking: Booking


def readings_of(
    state: State, operation: Operation, timeline: Timeline, seen: tuple[int, float] | None = None
) -> Readings:
    """`seen` is a camera's count of the good pieces, with its time."""
    if not timeline.begun:
        return Readings([], None)
    clock, counts = WorkClock(state, operation, timeline), _counts(operation, timeline)
    if seen:
        counts.append(_Count(seen[0], seen[1] + timeline.scrap, Booking()))
    resource = timeline.begun[-1][0].resource
    standard_s = standard_piece_s(operation, resource)
    # An export's start says that work runs, and not since when.
    timed = timeline.begun[0][1].source != SOURCE_EXPORT
    intervals, done_s, made = list[Interval](), 0.0, 0.0
    for count in _uncontradicted(counts):
        seconds, pieces = max(clock.until(count.time) - done_s, 0), count.pieces - made
        if count.booking.setup:
            made = count.pieces
        elif pieces and not (seconds and count.booking.source == SOURCE_EXPORT):
            is_instant = seconds < min(LATE_START_S, pieces * standard_s / LATE_START_FACTOR)
            if timed and seconds and not is_instant:
                intervals.append(Interval(seconds, pieces))
            elif timed and intervals and count.booking.source != SOURCE_EXPORT:
                intervals[-1] = Interval(intervals[-1][0] + seconds, intervals[-1][1] + pieces)
            done_s, made, timed = done_s + seconds, count.pieces, timed or bool(seconds)
    last = counts[-1] if counts else None
    if intervals and last and last.booking.kind != FINISH and last.booking.source != SOURCE_EXPORT:
        idle_s = max(clock.until(last.time) - done_s, 0)
        intervals[-1] = intervals[-1]._replace(seconds=intervals[-1].seconds + idle_s)
    return _with_setup(state, operation, timeline, intervals)


def _counts(operation: Operation, timeline: Timeline) -> list[_Count]:
    """Work without a quantity is one piece. A finish without a count stands for all of them."""
    quantity, finish = quantity_of(operation), timeline.finish
    stated = timeline.counts[-_COUNTS_READ:] if quantity else []
    counts = [_Count(booking.time.seconds, pieces, booking) for booking, pieces in stated]
    if finish and finish.source != SOURCE_EXPORT and not (quantity and finish.HasField("good")):
        pieces = max(to_make(operation), timeline.good) + timeline.scrap if quantity else 1
        counts.append(_Count(finish.time.seconds, pieces, finish))
    return counts


def _uncontradicted(counts: list[_Count]) -> list[_Count]:
    """A total that a later one undercuts was a typing error."""
    kept: list[_Count] = []
    for count in reversed(counts):
        if not kept or count.pieces <= kept[-1].pieces:
            kept.append(count)
    return kept[::-1]


def _with_setup(
    state: State, operation: Operation, timeline: Timeline, intervals: list[Interval]
) -> Readings:
    """A setup is timed by its own bookings, or by what the first count took beyond the pace."""
    if setups := timeline.setups:
        return Readings(intervals, WorkingHours(state).stretches_s(operation, setups) or None)
    allowed_s = timeline.begun[0][1].setup_left.seconds
    if not allowed_s or len(intervals) < 3:
        return Readings(intervals, None)
    first, *later = intervals
    setup_s = allowed_s + first.seconds - first.pieces * piece_s(later)
    return Readings(later, setup_s if setup_s > 0 else None)


class WorkClock:
    """The working time that has gone into pieces until any moment."""

    def __init__(self, state: State, operation: Operation, timeline: Timeline) -> None:
        self._hours, self._operation = WorkingHours(state), operation
        self._stretches = [
            (stretch, booking.setup_left.seconds, self._hours.stretches_s(operation, [stretch]))
            for stretch, booking in timeline.begun
            if not booking.setup
        ]

    def until(self, time: int) -> int:
        return sum(
            max(self._part_s(stretch, whole_s, time) - setup_s, 0)
            for stretch, setup_s, whole_s in self._stretches
        )

    def _part_s(self, stretch: Stretch, whole_s: int, time: int) -> int:
        start = stretch.start_time.seconds
        if 0 < stretch.end_time.seconds <= time:
            return whole_s
        return self._hours.worked_s(self._operation, start, time, stretch) if start < time else 0
