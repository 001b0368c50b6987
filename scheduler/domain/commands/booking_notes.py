"""What a booking has changed, or why it has changed nothing, in sentences for whoever made it."""

from collections.abc import Iterator

from scheduler.domain.commands.booking_checks import named
from scheduler.domain.work.jobs import id_of, quantity_of
from scheduler.domain.work.remainders import (
    amount_text,
    expected_s,
    good_of,
    scrap_of,
    share_left_s,
    to_make,
)
from scheduler.domain.work.timeline import FINISH, PAUSE, START, kind_name
from scheduler.planning.model.plan import duration_text
from taktsight_api.v1.work_pb2 import SOURCE_LATER_STEP, Booking, Job, Operation, Progress

_FINISHED = Progress.STATE_FINISHED
_NAMES_SHOWN = 10


def note_on(before: Job, job: Job, operation: Operation, taken_back: Booking | None = None) -> str:
    undone = [f"The {kind_name(taken_back)} is taken back."] if taken_back else []
    standing = f"Operation {named(job, operation)} {standing_of(operation)}."
    return " ".join((*undone, standing, *_consequences(before, job, operation)))


def why_unchanged(job: Job, operation: Operation, booking: Booking | None) -> str:
    """`booking` is None for an undo."""
    what, progress = named(job, operation), operation.progress
    if booking is None:
        cause = f"{what} has no booking to take back"
    elif progress.state == _FINISHED and booking.kind != FINISH:
        cause = f"{what} is finished; take the finish back, or book it again with other totals"
    elif not booking.live and any(
        one.time.seconds > booking.time.seconds for one in progress.bookings
    ):
        cause = f"{what} has a later booking, and {standing_of(operation)}"
    elif booking.kind == PAUSE:
        cause = f"{what} was not running then"
    else:
        cause = f"{what} {standing_of(operation)}{' already' * (booking.kind == START)}"
    return f"Nothing has changed: {cause}."


def standing_of(operation: Operation) -> str:
    progress, counts = operation.progress, []
    if (good := good_of(progress)) or (quantity_of(operation) and progress.HasField("report_time")):
        of = f" of {amount_text(to_make(operation))}" if quantity_of(operation) else ""
        counts.append(f"{amount_text(good)}{of} good")
    if scrap := scrap_of(progress):
        counts.append(f"{amount_text(scrap)} scrap")
    if progress.state == _FINISHED:
        verb = "is finished"
    elif progress.state:
        verb = f"is running on {progress.resource}"
    else:
        verb = "is paused" if progress.stretches else "is waiting"
        left_s = share_left_s(operation, expected_s(operation, progress.resource))
        counts.append(f"{duration_text(left_s)} left")
    return f"{verb}, with {', '.join(counts)}" if counts else verb


def _consequences(before: Job, job: Job, booked: Operation) -> Iterator[str]:
    progress = booked.progress
    finishes = [one for one in progress.bookings if one.kind == FINISH and not one.taken_back]
    missing = to_make(booked) - good_of(progress)
    stated = finishes and finishes[-1].HasField("good") and progress.state == _FINISHED
    if stated and missing > 0:
        yield (
            f"The other {amount_text(missing)} will not be made; to have them made, "
            "take the finish back and book a pause."
        )
    passed, waiting, requantified = [], [], []
    for old, new in zip(before.operations, job.operations, strict=True):
        was, is_now = (step.progress.finish_source == SOURCE_LATER_STEP for step in (old, new))
        if is_now and not was:
            passed.append(new.operation_id)
        elif was and new.progress.state != _FINISHED and new.operation_id != booked.operation_id:
            waiting.append(new.operation_id)
        if to_make(old) != to_make(new) and new.progress.state != _FINISHED:
            requantified.append(f"{new.operation_id} for {amount_text(to_make(new))}")
    for lead, names in (
        ("Finished, since a later step has the pieces", passed),
        ("No longer finished", waiting),
        ("Now planned", requantified),
    ):
        if names:
            more = ", ..." if len(names) > _NAMES_SHOWN else "."
            yield f"{lead}: {', '.join(names[:_NAMES_SHOWN])}{more}"
    if all(step.progress.state == _FINISHED for step in job.operations):
        yield f"Job {id_of(job)} is finished."
