"""Turns the progress that an ERP lists into bookings, without undoing those of the floor."""

from collections import Counter

from scheduler.domain.facts import stamp
from scheduler.domain.plant.site import resource_named
from scheduler.domain.state import State
from scheduler.domain.work.jobs import id_of, predecessors, quantity_of
from scheduler.domain.work.remainders import good_of
from scheduler.domain.work.settling import SKIPPED, add_booking, settle
from scheduler.domain.work.timeline import FINISH, PROGRESS, START
from taktsight_api.v1.work_pb2 import SOURCE_EXPORT, Booking, Job, Listing, Operation, Progress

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


class ListingBooker:
    """Books the listings of one batch of jobs, and starts no more work than a resource can run."""

    def __init__(self, state: State, now: int) -> None:
        self._state, self._now = state, now
        self._load = Counter(operation.progress.resource for operation in state.running.values())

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
        for step, listing in news:
            self._count(step, listing)
        if any(step.progress.bookings for step, _ in news):
            settle(new)
        steps, after = {step.operation_id: step for step in new.operations}, predecessors(new)
        for step, listing in news:
            # A column that repeats the order's status on each row would start all of its steps.
            earlier = (steps[name].progress.state for name in after[step.operation_id])
            if listing.status == Listing.STATUS_STARTED and all(
                state == Progress.STATE_FINISHED for state in earlier
            ):
                self._start(new, step)
        if not _is_listed_as_held(new):
            if new.state == Job.STATE_HELD and new.reason == HELD_IN_THE_ERP:
                new.state, new.reason = Job.STATE_OPEN, ""
        elif not _is_listed_as_held(old) and new.state in (Job.STATE_UNSPECIFIED, Job.STATE_OPEN):
            new.state, new.reason = Job.STATE_HELD, HELD_IN_THE_ERP

    def _count(self, step: Operation, listing: Listing) -> None:
        progress, quantity = step.progress, quantity_of(step)
        if progress.state == Progress.STATE_FINISHED:
            return
        good = max(listing.done, good_of(progress))
        ends = listing.status in _OVER or 0 < quantity <= listing.done
        skipped = listing.status == Listing.STATUS_CANCELLED
        if good > good_of(progress) and (skipped or not ends):
            self._book(step, Booking(kind=PROGRESS, good=good))
        if ends and progress.state == Progress.STATE_RUNNING:
            self._load[progress.resource] -= 1
        if skipped:
            self._book(step, Booking(kind=FINISH, reason=SKIPPED, corrects=True))
        elif ends:
            self._book(step, Booking(kind=FINISH, good=good if listing.done else None))

    def _start(self, job: Job, step: Operation) -> None:
        """Work that the floor has paused stays paused, and work on a taken resource waits."""
        if step.progress.state or step.progress.HasField("start_time"):
            return
        place = self._state.plan.get((id_of(job), step.operation_id))
        names = [option.resource for option in step.options]
        for name in sorted(names, key=lambda name: not place or name != place.resource):
            if self._load[name] < (resource_named(self._state.site, name).capacity or 1):
                self._load[name] += 1
                self._book(step, Booking(kind=START, resource=name))
                settle(job)
                return

    def _book(self, step: Operation, booking: Booking) -> None:
        booking.MergeFrom(Booking(time=stamp(self._now), source=SOURCE_EXPORT, live=True))
        add_booking(step.progress, booking)
