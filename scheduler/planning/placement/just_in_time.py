"""Starts work no sooner than needed: a backward pass over a finished schedule.

From the last operation to the first, each is taken out and booked again as late as its
successors and its job's target allow, on the same resources. Nothing else moves for it, so no job
gets later. The placer's earliest end rises with the ready time, so bisection finds that start.
"""

from typing import NamedTuple

import numpy as np

from scheduler.planning.placement.arrays import (
    ANY,
    FINISHED,
    GONE,
    MAKESPAN,
    NEVER,
    NO_FAMILY,
    SLOT,
    WAITING,
    Schedule,
    Shop,
    Table,
    copied,
    record,
    wide,
)
from scheduler.planning.placement.calendar import retreat
from scheduler.planning.placement.gaps import (
    book,
    earliest,
    in_batch,
    leaves_setup_time,
    may_join,
    pencil_in,
    ready_time,
    unlink,
    unstarved,
)
from scheduler.planning.placement.profiles import add_load, release
from scheduler.planning.placement.timing import work_calendar
from scheduler.planning.placement.waiting import forget, waited_s
from taktsight_common.kernels import kernel, part

_AIM = record(i8="end start least_s", b1="keeps_wait")
"""The latest end and start of an operation, and by how much it has to move if it moves at all."""
_OPTIMISTIC_PASSES = 3


class _Batch(NamedTuple):
    """The operations that are being moved together, and their slots before that."""

    ops: Table
    slots: Table


def early_work(shop: Shop, ends: Table, buffer_s: int) -> Table:
    """By row, whether the operation has a due date, and all of them are that far off its ends."""
    ops, due = shop.ops, shop.jobs["aim"]
    counted = (ops["state"] != GONE) & (ops["state"] != FINISHED)
    behind = counted & (ends > np.minimum(due[ops["job"]] - buffer_s, NEVER - 1))
    early = np.bincount(ops["job"][behind], minlength=len(due)) == 0
    found: Table = early[ops["job"]] & early[ops["owner"]] & (due[ops["owner"]] < NEVER)
    found &= ops["state"] == WAITING
    return found


def postponed(shop: Shop, schedule: Schedule, buffer_s: int) -> Schedule:
    """A copy in which early jobs end as near as they can to that long before they are due.

    Work with a longest wait first moves in the hope that its predecessors can follow. Where they
    cannot, the pass is made again without that hope.
    """
    ops, slots = shop.ops, schedule.slots[: len(shop.ops)]
    movable = early_work(shop, slots["end"], buffer_s) & ~ops["frozen"] & (ops["pin"] == NEVER)
    if not movable.any():
        return schedule
    aims, due = np.zeros(len(ops), _AIM), shop.jobs["aim"][ops["job"]]
    aims["end"] = np.where(movable, np.where(due < NEVER, due - buffer_s, NEVER), -NEVER)
    if shop.terms["objective"][0] == MAKESPAN:
        aims["end"] = np.minimum(aims["end"], slots["end"][slots["end"] < NEVER].max())
    # Published work is not moved for a trifle.
    aims["least_s"] = np.where(slots["start"] == shop.published["start"], shop.terms["unit_s"], 0)
    rows = np.flatnonzero(movable)
    order = rows[np.argsort(slots["start"][rows], kind="stable")][::-1].copy()
    size = int(shop.resources["capacity"].max(initial=1, where=shop.resources["batch"]))
    for count in range(_OPTIMISTIC_PASSES + 1):
        moved, broken = Schedule(*map(copied, schedule)), np.zeros(len(ops), np.bool_)
        moved.rules["look_back"], moved.rules["drop_late"] = 1 << 20, False
        _postpone(shop, moved, order, aims, _Batch(np.zeros(size, np.int32), np.zeros(size, SLOT)))
        _find_longer_waits(shop, schedule, moved, broken)
        if not broken.any():
            break
        aims["keeps_wait"] |= broken | (count + 1 == _OPTIMISTIC_PASSES)
    return moved


@kernel
def _find_longer_waits(shop: Shop, before: Schedule, after: Schedule, broken: Table) -> None:
    for at in range(len(shop.ops)):
        if shop.ops[at].max_lag_s < NEVER and shop.ops[at].state == WAITING:
            allowed_s = max(shop.ops[at].max_lag_s, waited_s(shop, before, at))
            broken[at] = waited_s(shop, after, at) > allowed_s


@kernel
def _postpone(shop: Shop, schedule: Schedule, order: Table, aims: Table, batch: _Batch) -> None:
    for at in range(len(schedule.waits)):
        forget(schedule.waits[at])
    for at in order:
        if schedule.slots[at].leader == ANY:
            count, latest_end, member = 0, NEVER, at
            while member != ANY:
                batch.ops[count], batch.slots[count] = member, schedule.slots[member]
                latest_end = min(latest_end, _latest_end(shop, schedule, aims, member))
                count, member = count + 1, schedule.slots[member].mate
            if schedule.slots[at].end + aims[at].least_s < latest_end < NEVER:
                _move(shop, schedule, aims, _Batch(batch.ops[:count], batch.slots), latest_end)


@part
def _latest_end(shop: Shop, schedule: Schedule, aims: Table, at: int) -> int:
    """Also sets its latest start."""
    op, aim, slot = shop.ops[at], aims[at], schedule.slots[at]
    latest: int = aim.end
    for number in range(op.first_after, op.end_after):
        link = shop.links[number]
        after = schedule.slots[link.op]
        if shop.ops[link.op].state != WAITING or after.end == NEVER:
            return -NEVER
        latest = min(latest, (after.end if link.overlaps else after.start) - link.lag_s)
    aim.start = NEVER
    if aim.keeps_wait and op.max_lag_s < NEVER and op.end_before > op.first_before:
        aim.start = slot.start + op.max_lag_s - waited_s(shop, schedule, at)
    return latest


@part
def _move(shop: Shop, schedule: Schedule, aims: Table, batch: _Batch, latest_end: int) -> None:
    leader, was = batch.ops[0], batch.slots[0]
    option = shop.options[was.option]
    _take_out(schedule, batch)
    if not leaves_setup_time(shop, schedule, NO_FAMILY, was.before, schedule.slots[was.before].end):
        latest_end = min(latest_end, schedule.slots[schedule.slots[was.before].after].start)
    if len(batch.ops) > 1:
        schedule.waits[leader].option, schedule.waits[leader].least_s = was.option, was.work_s
    calendar = work_calendar(shop, shop.ops[leader], option, was.operator)
    ready = high = (
        latest_end if was.work_s == 0 else retreat(shop, calendar, latest_end, was.work_s)
    )
    low, best, holds = was.start + aims[leader].least_s, NEVER, schedule.rules[0].holds
    schedule.last[option.resource] = was.before
    while low < high:
        fits = _book_all(shop, schedule, aims, batch, ready, latest_end)
        start, before = schedule.slots[leader].start, schedule.slots[leader].before
        for member in batch.ops[::-1]:
            unlink(schedule, member)
        release(schedule, holds)
        if fits:
            low, best, schedule.last[option.resource] = start, start, before
        else:
            high = ready - 1
        ready = (low + high + 1) // 2
    if best == NEVER or not _book_all(shop, schedule, aims, batch, best, latest_end):
        for member in batch.ops[::-1]:
            unlink(schedule, member)
        release(schedule, holds)
        for at in range(len(batch.ops)):
            schedule.slots[batch.ops[at]] = batch.slots[at]
            book(shop, schedule, batch.ops[at])


@part
def _take_out(schedule: Schedule, batch: _Batch) -> None:
    """The profiles keep the nodes, since other holds may share them."""
    for member in batch.ops:
        slot = schedule.slots[member]
        for at in range(slot.first_hold, slot.end_hold):
            entry = schedule.holds[at]
            add_load(schedule.nodes, entry.first, entry.end, -entry.amount)
            schedule.latest[entry.pool] = entry.first
        if slot.leader == ANY:
            unlink(schedule, member)
        slot.lane, slot.setup_by = ANY, NEVER


@part
def _book_all(
    shop: Shop, schedule: Schedule, aims: Table, batch: _Batch, ready: int, latest_end: int
) -> bool:
    """Books the members at their earliest time from `ready`, for as long as that will do."""
    first = schedule.slots[batch.ops[0]]
    for at in range(len(batch.ops)):
        member, was = batch.ops[at], batch.slots[at]
        number, crew = wide(was.option), wide(was.operator)
        op, option = shop.ops[member], shop.options[number]
        if at == 0:
            room = earliest(shop, schedule, number, crew, ready, latest_end)
        else:
            leader = wide(batch.ops[0] if first.leader == ANY else first.leader)
            room = in_batch(shop, schedule, number, crew, leader, first.start, first.work_s)
            together = room.start == first.start and room.end == first.end
            if not (together and may_join(shop, schedule, option, leader)):
                return False
        unstaffed = op.attends_setup and was.operator == ANY and room.setup_s > 0
        if room.end > latest_end or room.start > aims[member].start or unstaffed:
            return False
        pencil_in(shop, schedule.slots[member], number, crew, room)
        book(shop, schedule, member)
        if not _feeds_successors(shop, schedule, member):
            return False
    return True


@part
def _feeds_successors(shop: Shop, schedule: Schedule, at: int) -> bool:
    """Whether the successors that overlap it still get their transfer batches in time."""
    for number in range(shop.ops[at].first_after, shop.ops[at].end_after):
        if shop.links[number].overlaps:
            op, slot = shop.ops[shop.links[number].op], schedule.slots[shop.links[number].op]
            option = shop.options[slot.option]
            calendar = work_calendar(shop, op, option, slot.operator)
            ready = max(ready_time(shop, schedule, op), slot.start)
            if unstarved(shop, schedule, option, calendar, ready) > slot.start:
                return False
    return True
