"""Turns the progress that an ERP lists into bookings, without undoing those of the floor."""

from collections import Counter

from scheduler.domain.facts import stamp
from scheduler.domain.plant.site import resource_named
from scheduler.domain.state import State
from scheduler.domain.work.jobs import id_of, needs_in, predecessors, quantity_of
from scheduler.domain.work.lots import lots_by_step, spread
from scheduler.domain.work.remainders import good_of
from scheduler.domain.work.settling import SKIPPED, add_booking, settle
from scheduler.domain.work.timeline import FINISH, PROGRESS, START
from taktsight_api.v1.work_pb2 import (
    SOURCE_EXPORT,
    Booking,
    Job,
    Listing,
    Operation,
    Progress,
    ResourceOption,
)

HELD_IN_THE_ERP = "held in the ERP"

_OVER = (Listing.STATUS_FINISHED, Listing.STATUS_CANCELLED)


def has_listing(job: Job) -> bool:
    return job.HasField("listing") or any(step.HasField("listing") for step in job.operations)


def listing_of(job: Job, operation: Operation) -> Listing:
    """That an order has started does not say which of its operations has."""
    own, status = operation.listing, job.listing.status
    if status == Listing.STATUS_STARTED and len(job.operations) > 1:
        status = Listing.STATUS_OPEN
    return Listing(
        done=own.done if operation.HasField("listing") else job.listing.done,
        status=status if status in _OVER else own.status or status,
    )


def is_listed_as_cancelled(job: Job) -> bool:
    statuses = {step.listing.status for step in job.operations}
    statuses -= {Listing.STATUS_UNSPECIFIED, Listing.STATUS_FINISHED}
    return job.listing.status == Listing.STATUS_CANCELLED or statuses == {Listing.STATUS_CANCELLED}


def _is_listed_as_held(job: Job) -> bool:
    listings = (job.listing, *(step.listing for step in job.operations))
    return any(listing.status == Listing.STATUS_HELD for listing in listings)


def _has_delivered(step: Operation) -> bool:
    is_over = step.progress.state == Progress.STATE_FINISHED
    return is_over or 0 < step.transfer <= good_of(step.progress)


def _held(way: Progress | ResourceOption) -> Counter[str]:
    return Counter({way.resource: 1, **dict(needs_in(way.needs))})


class ListingBooker:
    """Books the listings of one batch of jobs, and starts no more work than a resource can run."""

    def __init__(self, state: State, now: int) -> None:
        self._state, self._now = state, now
        self._load: Counter[str] = Counter()
        for operation in state.running.values():
            self._load.update(_held(operation.progress))

    def book(self, old: Job, new: Job) -> None:
        """Changes `new`, which has the progress of `old`, by what the ERP says anew."""
        if not has_listing(new) or is_listed_as_cancelled(new):
            return
        said = {step.operation_id: listing_of(old, step) for step in old.operations}
        news = [
            (step, listing)
            for step in new.operations
            if (listing := listing_of(new, step)) != said.get(step.operation_id, Listing())
        ]
        lots, goods = lots_by_step(new), dict[str, float]()
        for step, listing in news:
            if step.lot_of and step.operation_id not in goods:  # The ERP counts the whole step.
                goods |= spread(lots[step.lot_of], listing.done)
            self._count(step, listing, goods.get(step.operation_id, listing.done))
        if any(step.progress.bookings for step, _ in news):
            settle(new)
        steps, after = {step.operation_id: step for step in new.operations}, predecessors(new)
        for step, listing in news:
            # A column that repeats the order's status on each row would start all of its steps.
            earlier = (steps[name] for name in after[step.operation_id])
            others = (lot.progress.state for lot in lots.get(step.lot_of, ()))
            is_its_turn = all(map(_has_delivered, earlier)) and Progress.STATE_RUNNING not in others
            if listing.status == Listing.STATUS_STARTED and is_its_turn:
                self._start(new, step)
        if not _is_listed_as_held(new):
            if new.state == Job.STATE_HELD and new.reason == HELD_IN_THE_ERP:
                new.state, new.reason = Job.STATE_OPEN, ""
        elif not _is_listed_as_held(old) and new.state in (Job.STATE_UNSPECIFIED, Job.STATE_OPEN):
            new.state, new.reason = Job.STATE_HELD, HELD_IN_THE_ERP

    def _count(self, step: Operation, listing: Listing, done: float) -> None:
        progress, quantity = step.progress, quantity_of(step)
        if progress.state == Progress.STATE_FINISHED:
            return
        good = max(done, good_of(progress))
        ends = listing.status in _OVER or 0 < quantity <= done
        skipped = listing.status == Listing.STATUS_CANCELLED
        if good > good_of(progress) and (skipped or not ends):
            self._book(step, Booking(kind=PROGRESS, good=good))
        if ends and progress.state == Progress.STATE_RUNNING:
            self._load -= _held(progress)
        if skipped:
            self._book(step, Booking(kind=FINISH, reason=SKIPPED, corrects=True))
        elif ends:
            self._book(step, Booking(kind=FINISH, good=good if listing.done else None))

    def _start(self, job: Job, step: Operation) -> None:
        """Work that the floor has paused stays paused, and work on a taken resource waits."""
        if step.progress.state or step.progress.HasField("start_time"):
            return
        site, place = self._state.site, self._state.plan.get((id_of(job), step.operation_id))

        def as_planned(option: ResourceOption) -> tuple[bool, bool]:
            here = place is not None and option.resource == place.resource
            return here, place is not None and needs_in(option.needs) == place.needs

        for option in sorted(step.options, key=as_planned, reverse=True):
            held = _held(option)
            room = (resource_named(site, name).capacity or 1 for name in held)
            if all(
                self._load[name] + held[name] <= most for name, most in zip(held, room, strict=True)
            ):
                self._load.update(held)
                self._book(step, Booking(kind=START, resource=option.resource, needs=option.needs))
                settle(job)
                return

    def _book(self, step: Operation, booking: Booking) -> None:
        booking.MergeFrom(Booking(time=stamp(self._now), source=SOURCE_EXPORT, live=True))
        add_booking(step.progress, booking)
