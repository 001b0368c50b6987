"""Which lots a booking means that names a whole step.

A start takes the next lot. A booking that names a resource means the lot that runs there. Any other
speaks of the whole step: its count is spread over the lots, and its finish ends them all.
"""

from collections.abc import Iterator
from typing import TypeAlias

from scheduler.domain.field_masks import copy_of
from scheduler.domain.plant.site import resource_named
from scheduler.domain.state import State
from scheduler.domain.work.jobs import id_of
from scheduler.domain.work.lots import spread
from scheduler.domain.work.remainders import good_of, scrap_of, to_make
from scheduler.domain.work.timeline import (
    FINISH,
    PAUSE,
    PROGRESS,
    START,
    STRETCH,
    TOTALS,
    timeline_of,
)
from scheduler.planning.model.plan import Placement
from taktsight_api.v1.work_pb2 import Booking, Job, Operation, Progress

_RUNNING, _FINISHED = Progress.STATE_RUNNING, Progress.STATE_FINISHED

Entry: TypeAlias = tuple[str, Booking | None]
"""An operation's id, and its booking or else an undo."""


def entries_for(
    state: State, job: Job, operation_id: str, booking: Booking | None, may_repeat: bool
) -> list[Entry]:
    """`may_repeat`: it is part of a record of the past, which may have come before."""
    lots = [lot for lot in job.operations if lot.lot_of == operation_id] if operation_id else []
    if not lots:
        return [(operation_id, booking)]
    if booking is None:
        return [(lot.operation_id, None) for lot in _booked_last(lots)]
    if (may_repeat or booking.kind in (START, STRETCH)) and (again := _repeats(lots, booking)):
        return again
    here = [lot for lot in lots if _runs(lot) and lot.progress.resource == booking.resource]
    if booking.kind == START:
        is_full = len(here) >= resource_named(state.site, booking.resource).capacity
        near = [] if booking.setup else here if booking.resource else lots
        set_up = [lot for lot in near if _is_being_set_up(lot)]
        lot, *_ = set_up + here * is_full + _by_turn(state, job, lots, booking.resource)
        return [(lot.operation_id, booking)]
    if booking.kind == STRETCH:
        lots = here + [
            lot for lot in _by_turn(state, job, lots, booking.resource) if lot not in here
        ]
    elif here and booking.good <= to_make(here[0]):
        return [(here[0].operation_id, booking)]
    return list(_for_all(lots, booking))


def _by_turn(state: State, job: Job, lots: list[Operation], resource: str) -> list[Operation]:
    """Those that wait come first: the ones that belong on the resource, and then by the plan."""

    def turn(lot: Operation) -> tuple[int, bool, bool, int]:
        place, progress = state.plan.get((id_of(job), lot.operation_id), Placement()), lot.progress
        is_elsewhere = bool(resource) and resource not in (progress.resource, place.resource)
        return progress.state, is_elsewhere, not progress.stretches, place.start or 0

    return sorted(lots, key=turn)


def _for_all(lots: list[Operation], booking: Booking) -> Iterator[Entry]:
    unfinished = [lot for lot in lots if lot.progress.state != _FINISHED] or lots
    running = list(filter(_runs, lots))
    first = (unfinished if booking.kind == STRETCH else running or unfinished)[0]
    ended = {PAUSE: running, FINISH: unfinished}.get(booking.kind, [])
    # A stretch gives its own pieces, and any other booking the totals so far.
    adds = booking.kind == STRETCH
    so_far = sum(good_of(lot.progress) for lot in lots)
    goods = spread(lots, booking.good + so_far * adds) if booking.HasField("good") else {}
    for lot in lots:
        good, own = goods.get(lot.operation_id), copy_of(booking)
        is_meant = lot is first or lot in ended
        if not is_meant and good in (None, good_of(lot.progress)):
            continue
        if not is_meant:
            own.kind, own.setup = PROGRESS, False
            own.ClearField("start_time")
            own.ClearField("needs")
        if good is not None:
            own.good = round(good - good_of(lot.progress) * (own.kind == STRETCH), 9)
        if lot is not first:
            own.ClearField("scrap")
            own.ClearField("resource")
        elif own.HasField("scrap") and not adds:
            others = sum(scrap_of(other.progress) for other in lots if other is not lot)
            own.scrap = max(own.scrap - others, 0)
        yield lot.operation_id, own


def _repeats(lots: list[Operation], booking: Booking) -> list[Entry]:
    """As the lots have it, if they have it already."""
    for lot, known in ((each, one) for each in lots for one in each.progress.bookings):
        is_there = booking.resource in ("", known.resource)
        if is_there and _moment(known) == _moment(booking):
            again = copy_of(booking)
            for total in filter(known.HasField, TOTALS):
                setattr(again, total, getattr(known, total))
            return [(lot.operation_id, again)]
    return []


def _moment(booking: Booking) -> tuple[int, bool, int]:
    return booking.kind, booking.setup, booking.time.seconds


def _booked_last(lots: list[Operation]) -> list[Operation]:
    """The lots that the step's last booking went to."""
    last: list[tuple[Operation, Booking]] = []
    for lot in lots:
        last += [(lot, one) for one in lot.progress.bookings if not one.taken_back][-1:]
    if not last:
        return lots[:1]
    lot, newest = max(last, key=lambda pair: pair[1].time.ToNanoseconds())
    if newest.kind == START:
        return [lot]
    second = newest.time.seconds
    together = [(lot, one) for lot, one in last if one.time.seconds == second and one.kind != START]
    return [lot for lot, _ in together]


def _is_being_set_up(lot: Operation) -> bool:
    start = timeline_of(lot.progress.bookings, to_make(lot)).start
    return _runs(lot) and start is not None and start.setup


def _runs(lot: Operation) -> bool:
    return lot.progress.state == _RUNNING
