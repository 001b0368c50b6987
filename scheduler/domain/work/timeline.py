"""What one operation's bookings come to, taken in the order of their own times."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

from scheduler.domain.facts import stamp
from taktsight_api.v1.work_pb2 import (
    SOURCE_CAMERA,
    SOURCE_EXPORT,
    SOURCE_LATER_STEP,
    SOURCE_REPORT,
    Booking,
    Progress,
    Stretch,
)

START, PROGRESS, PAUSE = Booking.KIND_START, Booking.KIND_PROGRESS, Booking.KIND_PAUSE
FINISH, STRETCH = Booking.KIND_FINISH, Booking.KIND_STRETCH
TOTALS: tuple[Literal["good", "scrap"], ...] = ("good", "scrap")

_WHILE_WAITING = (START, STRETCH, PROGRESS, PAUSE, FINISH)
_WHILE_RUNNING = (STRETCH, PROGRESS, PAUSE, START, FINISH)
"""The order within one second. A pause and a start together are a change of shift."""


@dataclass(slots=True)
class Timeline:
    """An operation's stretches, totals and finish: the state machine that bookings drive."""

    stretches: list[Stretch] = field(default_factory=list)
    running: Stretch | None = None
    start: Booking | None = None
    """The one that began the last stretch."""
    finish: Booking | None = None
    good: float = 0.0
    scrap: float = 0.0
    report_s: int | None = None
    count_s: int | None = None
    """When `good` was last stated."""
    begun: list[tuple[Stretch, Booking]] = field(default_factory=list)
    """Each stretch, with the booking that began it."""
    counts: list[tuple[Booking, float]] = field(default_factory=list)
    """Each booking that stated a count, with the good and scrapped pieces until then."""
    _ended_by_finish: Stretch | None = None

    @property
    def setups(self) -> list[Stretch]:
        return [stretch for stretch, booking in self.begun if booking.setup]

    @property
    def means_all(self) -> bool:
        """Whether the finish says that every piece was made."""
        finish = self.finish
        return finish is not None and not (
            finish.source == SOURCE_CAMERA or finish.corrects or finish.HasField("good")
        )

    @property
    def _has_final_count(self) -> bool:
        """A person's finish has given the totals. A camera's or an export's yields to people."""
        finish = self.finish
        booked = finish is not None and finish.source == SOURCE_REPORT
        return booked and (self.means_all or bool(finish and finish.HasField("good")))

    def take(self, booking: Booking, quantity: float) -> None:
        if booking.kind == START:
            self._take_start(booking)
        elif booking.kind == FINISH:
            self._take_finish(booking)
        elif booking.kind == STRETCH:
            self._take_stretch(booking)
        elif not self._has_final_count:
            self._take_totals(booking)
            unfinished = booking.kind == PAUSE or self.good < quantity
            overrules = unfinished and booking.source == SOURCE_REPORT
            if self.finish and self.finish.source != SOURCE_REPORT and overrules:
                self.finish, self.running = None, self._ended_by_finish
                if self.running:
                    self.running.ClearField("end_time")
            if booking.kind == PAUSE:
                self._stop(booking)

    def _take_start(self, start: Booking) -> None:
        running = self.running
        if start.source != SOURCE_REPORT and (running or self.finish):
            return
        if running and self.start:
            if self.start.source != SOURCE_REPORT or running.start_time.seconds == _second(start):
                self.stretches = [one for one in self.stretches if one is not running]
                self.begun = [pair for pair in self.begun if pair[0] is not running]
            elif (start.setup, start.needs) == (self.start.setup, running.needs) and (
                (start.resource, start.operator) == (running.resource, running.operator)
            ):
                return
            self._stop(start)
        self.running = self._begin(start, _second(start))
        self.finish = self._ended_by_finish = None

    def _take_finish(self, finish: Booking) -> None:
        if finish.source != SOURCE_REPORT and self.finish and self.finish.source == SOURCE_REPORT:
            return
        self.running = self._ended_by_finish = self.running or self._ended_by_finish
        if self.running and finish.resource:
            self.running.resource = finish.resource
        self._stop(finish)
        if finish.HasField("good") or finish.HasField("scrap"):
            self._take_totals(finish)
        self.finish = finish

    def _take_stretch(self, booking: Booking) -> None:
        start_s, running, start = booking.start_time.seconds, self.running, self.start
        if running and (running.start_time.seconds, running.resource) == (
            start_s,
            booking.resource,
        ):
            self._stop(booking)
        else:
            stretch = self._begin(booking, start_s)
            stretch.end_time.seconds, stretch.reason = _second(booking), booking.reason
            self.start = start if running else booking
        self.good, self.scrap = _sum(self.good, booking.good), _sum(self.scrap, booking.scrap)
        self.report_s = _second(booking)
        if booking.HasField("good"):
            self.count_s = self.report_s
            self.counts.append((booking, self.good + self.scrap))

    def _take_totals(self, booking: Booking) -> None:
        self.report_s = _second(booking)
        if booking.HasField("good"):
            least = self.good if booking.source == SOURCE_EXPORT else 0.0
            self.good, self.count_s = max(booking.good, least), self.report_s
        if booking.HasField("scrap"):
            self.scrap = booking.scrap
        if booking.HasField("good"):
            self.counts.append((booking, self.good + self.scrap))

    def _begin(self, booking: Booking, start_s: int) -> Stretch:
        self.start = booking
        stretch = Stretch(start_time=stamp(start_s), resource=booking.resource, needs=booking.needs)
        stretch.operator = booking.operator
        self.stretches.append(stretch)
        self.begun.append((stretch, booking))
        return stretch

    def _stop(self, booking: Booking) -> None:
        if self.running:
            self.running.end_time.seconds, self.running.reason = _second(booking), booking.reason
            self.running = None


def timeline_of(bookings: Iterable[Booking], quantity: float) -> Timeline:
    """`bookings` are in the order of their arrival, which matters only where they contradict."""
    timeline = Timeline()
    for _, group in groupby(_standing(bookings), _second):
        together = list(group)
        if len(together) > 1 and not any(booking.live for booking in together):
            order = _WHILE_RUNNING if timeline.running else _WHILE_WAITING
            together.sort(key=lambda booking: order.index(booking.kind))
        for booking in together:
            timeline.take(booking, quantity)
    timeline.stretches.sort(key=lambda s: (s.start_time.seconds, s.end_time.seconds, s.resource))
    return timeline


def _standing(bookings: Iterable[Booking]) -> list[Booking]:
    """By time, without those that were taken back or that a later report has corrected."""
    kept: list[tuple[int, Booking]] = []
    arrivals = [(number, one) for number, one in enumerate(bookings) if not one.taken_back]
    for arrival in sorted(arrivals, key=lambda pair: _second(pair[1])):
        if kept and (kept[-1][1].kind, kept[-1][1].setup) == (arrival[1].kind, arrival[1].setup):
            newer = max(kept[-1], arrival, key=lambda pair: pair[0])
            if newer[1].corrects:
                kept[-1] = newer
                continue
        kept.append(arrival)
    return [booking for _, booking in kept]


def bookings_of(progress: Progress) -> Sequence[Booking]:
    """Progress that only a camera or the first release has made has no list, and is given one."""
    if progress.bookings or progress.finish_source == SOURCE_LATER_STEP:
        return progress.bookings
    bookings = []
    if started := progress.HasField("start_time"):
        start = Booking(kind=START, time=progress.start_time, source=progress.start_source)
        start.resource, start.operator = progress.resource, progress.operator
        start.needs.extend(progress.needs)
        bookings.append(start)
    if progress.HasField("report_time"):
        count = Booking(
            kind=PAUSE if started and not progress.state else PROGRESS,
            time=progress.report_time,
            good=progress.good_quantity,
            scrap=progress.scrap_quantity,
            source=SOURCE_REPORT,
        )
        bookings.append(count)
    if progress.state == Progress.STATE_FINISHED:
        source = progress.finish_source
        finish = Booking(kind=FINISH, time=progress.finish_time, source=source)
        finish.corrects = source == SOURCE_REPORT
        bookings.append(finish)
    return bookings


def is_guessed(progress: Progress) -> bool:
    """Whether only a camera says that it has started."""
    by_camera = progress.start_source == SOURCE_CAMERA
    return by_camera and progress.report_time.seconds < progress.start_time.seconds


def has_been_set_up(progress: Progress) -> bool:
    """Whether a setup has been booked."""
    return any(booking.setup and not booking.taken_back for booking in progress.bookings)


def _second(booking: Booking) -> int:
    return booking.time.seconds


def _sum(total: float, more: float) -> float:
    """Rounded, so that ten times 0.1 kg is a whole kilogram."""
    return round(total + more, 9)


def kind_name(booking: Booking) -> str:
    if booking.setup:
        return "setup"
    return "count" if booking.kind == PROGRESS else Booking.Kind.Name(booking.kind)[5:].lower()
