"""Derives the progress of a job's operations from their bookings.

Each operation's own timeline comes first. Pieces that a short finish loses then go forwards through
the routing, and what a booking shows of the earlier steps goes backwards.
"""

from collections.abc import Iterator
from graphlib import TopologicalSorter
from math import inf
from typing import NamedTuple

from scheduler.domain.facts import seconds_of, stamp
from scheduler.domain.field_masks import copy_of
from scheduler.domain.work.jobs import needs_in, predecessors, quantity_of, standard_s
from scheduler.domain.work.lots import LotShares
from scheduler.domain.work.outlooks import by_the_standard, is_by_the_standard, is_estimated
from scheduler.domain.work.remainders import good_of
from scheduler.domain.work.timeline import (
    FINISH,
    PROGRESS,
    TOTALS,
    Timeline,
    bookings_of,
    timeline_of,
)
from taktsight_api.v1.events_pb2 import Booked
from taktsight_api.v1.work_pb2 import (
    SOURCE_CAMERA,
    SOURCE_LATER_STEP,
    SOURCE_REPORT,
    Booking,
    Job,
    Operation,
    Progress,
)

COUNTS_KEPT = 30
"""A machine may report every piece. Older counts that later ones replace leave the list."""
SKIPPED = "skipped"
"""The reason of a finish that is no work, and so shows nothing of the earlier steps."""


class _Evidence(NamedTuple):
    """What the bookings of an operation's later steps show."""

    first: float = inf
    last: float = -inf
    share: float = 0.0
    """Of the pieces, that they have handled."""
    finished: bool = False
    from_the_floor: bool = False

    def joined(self, other: "_Evidence") -> "_Evidence":
        return _Evidence(
            min(self.first, other.first),
            max(self.last, other.last),
            max(self.share, other.share),
            self.finished or other.finished,
            self.from_the_floor or other.from_the_floor,
        )


_NO_EVIDENCE = _Evidence()


def add_booking(progress: Progress, booking: Booking) -> None:
    _adopt(progress)
    progress.bookings.append(booking)
    counts = [(n, one) for n, one in enumerate(progress.bookings) if one.kind == PROGRESS]
    counts.sort(key=lambda pair: pair[1].time.seconds)
    for index, old in counts[:-COUNTS_KEPT]:
        later = [one for _, one in counts[-COUNTS_KEPT:] if not one.taken_back]
        stated = (total for total in TOTALS if old.HasField(total))
        if all(any(one.HasField(total) for one in later) for total in stated):
            del progress.bookings[index]
            return


def take_back(progress: Progress, index: int) -> None:
    _adopt(progress)
    progress.bookings[index].taken_back = True


def take_measures(progress: Progress, booked: Booked) -> None:
    """Takes what the calendars and the history have made of the bookings."""
    progress.worked.seconds = booked.worked.seconds
    progress.ClearField("pace")
    progress.ClearField("set_up")
    if booked.set_up.seconds:
        progress.set_up.seconds = booked.set_up.seconds
    if booked.HasField("pace"):
        progress.pace.CopyFrom(booked.pace)


def _adopt(progress: Progress) -> None:
    if not progress.bookings and (adopted := bookings_of(progress)):
        progress.bookings.extend(adopted)


def settle(job: Job) -> list[Operation]:
    """Brings every operation's progress into line with the bookings. Returns those it changed."""
    after = predecessors(job)
    operations = {operation.operation_id: operation for operation in job.operations}
    shares = LotShares(job)
    named = shares.has_lots or any(operation.after for operation in job.operations)
    order = list(TopologicalSorter(after).static_order() if named else after)
    timelines, lost, evidence, changed = {}, dict[str, float](), dict[str, _Evidence](), []
    delivered: dict[str, float] = {}
    for name in order:
        operation, share = operations[name], shares.delivered(after[name], delivered)
        quantity, lost[name] = quantity_of(operation), shares.lost(operation, share)
        delivered[name] = 1 - lost[name] / quantity if operation.lot_of and quantity else share
        if operation.HasField("progress"):
            _adopt(operation.progress)
            timeline = timelines[name] = _own(operation, round(quantity - lost[name], 9))
            if quantity and timeline.finish and timeline.finish.HasField("good"):
                delivered[name] = min(timeline.good / quantity, 1.0)
    of_lots: dict[str, list[_Evidence]] = {}
    for name in reversed(order):
        operation, later = operations[name], evidence.get(name, _NO_EVIDENCE)
        if name in timelines or lost[name] or later is not _NO_EVIDENCE:
            timeline = timelines.get(name) or Timeline()
            passed = later._replace(share=shares.passed(operation, later.share))
            if _restate(operation, _progress_of(operation, timeline, lost[name], passed), timeline):
                changed.append(operation)
            own = _evidence_of(operation, timeline)
            if operation.lot_of:  # They speak of the earlier steps together.
                seen = of_lots.setdefault(operation.lot_of, [])
                seen.append(own._replace(share=own.share * shares.of(operation)))
                is_over = sum(one.finished for one in seen) == shares.count(operation)
                own = own._replace(share=round(sum(one.share for one in seen), 9), finished=is_over)
            shown = later.joined(own)
            for earlier in after[name] if shown.first < inf else ():
                evidence[earlier] = evidence.get(earlier, _NO_EVIDENCE).joined(shown)
    return changed


def _own(operation: Operation, wanted: float) -> Timeline:
    """Work that does not run and has all of its pieces needs no finish."""
    timeline = timeline_of(operation.progress.bookings, wanted)
    if timeline.finish and timeline.means_all:
        timeline.good = max(timeline.good, wanted)
    elif 0 < wanted <= timeline.good and not (timeline.running or timeline.finish):
        timeline.finish = Booking(time=stamp(timeline.report_s or 0), source=SOURCE_REPORT)
    return timeline


def _standing(operation: Operation) -> Iterator[Booking]:
    return (booking for booking in operation.progress.bookings if not booking.taken_back)


def _evidence_of(operation: Operation, timeline: Timeline) -> _Evidence:
    """A camera's guesses show nothing, and nor does a setup, which needs no pieces."""
    times = [
        seconds_of(time)
        for booking in _standing(operation)
        if booking.source != SOURCE_CAMERA and booking.reason != SKIPPED and not booking.setup
        for time in (booking.time, booking.start_time)
        if time.seconds
    ]
    if not times:
        return _NO_EVIDENCE
    quantity, finish = quantity_of(operation), timeline.finish
    share = min((timeline.good + timeline.scrap) / quantity, 1.0) if quantity else 0.0
    finished = finish is not None and finish.source != SOURCE_CAMERA and finish.reason != SKIPPED
    by_people = any(booking.source == SOURCE_REPORT for booking in _standing(operation))
    return _Evidence(min(times), max(times), share, finished, by_people)


def _passed_at(operation: Operation, timeline: Timeline, later: _Evidence) -> float | None:
    """When later steps showed that the operation is over, unless it has been booked since.

    One that is counted, split or passed on in parts may feed them while it runs, so they have to
    have all the pieces. Nor is running work stopped by an export's count, or by a mere start before
    it has had half of its time: those steps overlap.
    """
    own = max((seconds_of(booking.time) for booking in _standing(operation)), default=0.0)
    is_counted = quantity_of(operation) and timeline.good
    in_parts = is_counted or operation.lot_of or operation.transfer
    if running := timeline.running:
        ran_s = later.last - timeline.stretches[0].start_time.seconds
        overlaps = not later.share and 2 * ran_s < standard_s(operation, running.resource)
        in_parts = in_parts or overlaps or not later.from_the_floor
    if later.last < own or (in_parts and not later.finished and later.share < 1):
        return None
    return later.first if later.first >= own else later.last


def _progress_of(
    operation: Operation, timeline: Timeline, lost: float, later: _Evidence
) -> Progress:
    """All that follows from bookings."""
    progress = Progress(stretches=timeline.stretches, lost_quantity=lost)
    progress.good_quantity, progress.scrap_quantity = int(timeline.good), int(timeline.scrap)
    progress.exact_good = timeline.good if timeline.good % 1 else 0
    progress.exact_scrap = timeline.scrap if timeline.scrap % 1 else 0
    if timeline.report_s is not None:
        progress.report_time.seconds = timeline.report_s
    if timeline.start:
        last = timeline.running or timeline.stretches[-1]
        progress.resource, progress.operator = last.resource, last.operator
        progress.start_time.seconds = last.start_time.seconds
        progress.start_source = timeline.start.source
        progress.needs.extend(last.needs)
        if setup_s := timeline.start.setup_left.seconds:
            progress.setup_left.seconds = setup_s
    if finish := timeline.finish:
        progress.state, progress.finish_source = Progress.STATE_FINISHED, finish.source
        progress.finish_time.seconds = finish.time.seconds
        if finish.kind == FINISH and not progress.resource:  # Its event names the planned one.
            progress.resource = finish.resource or operation.progress.resource
    elif (passed_at := _passed_at(operation, timeline, later)) is not None:
        progress.state, progress.finish_source = Progress.STATE_FINISHED, SOURCE_LATER_STEP
        progress.finish_time.seconds = int(passed_at)
        for stretch in progress.stretches:
            stretch.end_time.seconds = stretch.end_time.seconds or int(passed_at)
    else:
        progress.state = Progress.STATE_RUNNING if timeline.running else Progress.STATE_UNSPECIFIED
        progress.passed_quantity = round(later.share * quantity_of(operation), 6)
    return progress


def _restate(operation: Operation, new: Progress, timeline: Timeline) -> bool:
    """Keeps what cameras and the clock have added, for as long as no booking outdates it."""
    old = operation.progress
    new.bookings.extend(old.bookings)
    if old.worked.seconds and new.stretches:
        new.worked.seconds = old.worked.seconds
    if old.HasField("set_up") and new.stretches:
        new.set_up.seconds = old.set_up.seconds
    if old.HasField("pace") and new.stretches:
        new.pace.CopyFrom(old.pace)
    same_count = (good_of(old), old.report_time) == (good_of(new), new.report_time)
    if same_count and (new.stretches or not old.HasField("start_time")):
        new.counted_quantity, new.count_assumed = old.counted_quantity, old.count_assumed
    else:
        new.counted_quantity = new.good_quantity
    if new.state == Progress.STATE_RUNNING:
        counted = quantity_of(operation) and timeline.count_s
        as_of = max(new.start_time.seconds, int(counted or 0))
        if _outlook_holds(operation, new, as_of):
            new.outlook.CopyFrom(old.outlook)
        else:
            restated = copy_of(operation)
            restated.progress.CopyFrom(new)
            new.outlook.CopyFrom(by_the_standard(restated, new.resource, timeline.good, as_of))
    if new == old:
        return False
    if new.ByteSize():
        old.CopyFrom(new)
    else:
        operation.ClearField("progress")
    return True


def _outlook_holds(operation: Operation, new: Progress, as_of: int) -> bool:
    old = operation.progress
    if (old.state, old.resource) != (new.state, new.resource):
        return False

    def grounds(progress: Progress) -> tuple[object, ...]:
        pieces = good_of(progress), progress.lost_quantity, progress.passed_quantity
        counted_s = progress.report_time.seconds if quantity_of(operation) else 0
        mode = progress.setup_left.seconds, *needs_in(progress.needs)
        return progress.start_time.seconds, counted_s, *pieces, *mode

    by_camera = is_estimated(old.outlook)
    stands = grounds(old) == grounds(new) and not _is_outpaced(operation, as_of)
    return stands or (by_camera and old.outlook.observe_time.seconds > as_of)


def _is_outpaced(operation: Operation, as_of: int) -> bool:
    """A booking that is late, or taken back, may change the pace and leave the totals."""
    progress = operation.progress
    if not (progress.pace.counted and is_by_the_standard(progress.outlook)):
        return False
    fresh = by_the_standard(operation, progress.resource, good_of(progress), as_of)
    return progress.outlook.observe_time.seconds == as_of and progress.outlook != fresh
