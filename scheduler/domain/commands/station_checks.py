"""What holds for bookings that a person makes at a station.

An MES reports facts, which are recorded as they come. A person may have tapped the wrong line or
be looking at an old page, so they are asked first, and a tablet books only at its own stations.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from zlib import crc32

from scheduler.domain.commands.booking_checks import implausible_counts, named
from scheduler.domain.commands.booking_notes import standing_of
from scheduler.domain.plant.site import resource_named
from scheduler.domain.state import State
from scheduler.domain.work.jobs import id_of, quantity_of, unfinished_predecessors
from scheduler.domain.work.remainders import amount_text, good_of, to_make
from scheduler.domain.work.stops import present_stops
from scheduler.domain.work.timeline import FINISH, START, STRETCH, bookings_of, is_guessed
from taktsight_api.errors import Failure, Forbidden, Stale
from taktsight_api.v1.site_pb2 import Site
from taktsight_api.v1.work_pb2 import SOURCE_CAMERA, Booking, Job, Operation, Progress

LOADING_S = 300
"""Starts that are booked within this time are those of one batch."""


def etag_of(operation: Operation) -> str:
    """Changes when somebody books or takes back. A camera's count leaves it alone."""
    progress = operation.progress
    made = (one for one in bookings_of(progress) if one.source != SOURCE_CAMERA)
    return f"{crc32(b''.join(one.SerializeToString(deterministic=True) for one in made)):08x}"


def refuse_stale(job: Job, operation: Operation, etag: str) -> None:
    if etag and etag != etag_of(operation):
        meanwhile = f"{named(job, operation)} has been booked meanwhile"
        raise Stale(f"{meanwhile}, and {standing_of(operation)}", "etag")


def refuse_foreign(
    job: Job, operation: Operation, booking: Booking, place: str, stations: Collection[str]
) -> None:
    """`place` is where the operation runs, ran or is planned. Work that does not run may be started
    at any of the `stations` that can do it.
    """
    if booking.kind in (START, STRETCH) and not operation.progress.state:
        place = booking.resource
        if place in stations and all(option.resource != place for option in operation.options):
            raise Forbidden(f"{place} cannot run {named(job, operation)}", "resource")
    if place not in stations or (booking.resource and booking.resource not in stations):
        raise Forbidden(f"this token books only at {', '.join(stations)}", "resource")


def doubts_about_start(
    state: State, job: Job, operation: Operation, start: Booking, jobs: Iterable[Job]
) -> Iterator[str]:
    """`jobs` holds every job that has running work."""
    resource, progress, at = start.resource, operation.progress, start.time.seconds
    if progress.state == Progress.STATE_RUNNING and not is_guessed(progress):
        if progress.resource == resource:
            return
        yield f"It is running on {progress.resource}."
    running = {
        f"{id_of(other)} · {step.operation_id}": step
        for other in jobs
        for step in other.operations
        if step.progress.state == Progress.STATE_RUNNING and not is_guessed(step.progress)
        if step is not operation
    }
    yield from _without_room(state.site, operation, start, running)
    if awaited := awaited_by(state, job, operation):
        yield f"It follows {' and '.join(awaited)}, which is not reported as finished."
    if job.state == Job.STATE_HELD:
        yield f"Job {id_of(job)} is on hold{job.reason and ': '}{job.reason}."
    for stop in present_stops(state)[resource]:
        if stop.start <= at and (stop.end is None or at < stop.end):
            yield f"{resource} is down: {stop.reason}."


def _without_room(
    site: Site, operation: Operation, start: Booking, running: Mapping[str, Operation]
) -> Iterator[str]:
    def taken(of: str, by: Booking | Progress) -> int:
        return (by.resource == of) + sum(n.amount or 1 for n in by.needs if n.resource == of)

    for name in (start.resource, *(need.resource for need in start.needs)):
        entry = resource_named(site, name)
        users = {what: step for what, step in running.items() if taken(name, step.progress)}
        used = sum(taken(name, step.progress) for step in users.values())
        is_other_batch = entry.batch and any(
            step.family != operation.family
            or step.progress.start_time.seconds < start.time.seconds - LOADING_S
            for step in users.values()
        )
        if users and (is_other_batch or used + taken(name, start) > (entry.capacity or 1)):
            verb = "running" if name == start.resource else "in use for"
            yield f"{name} is still {verb} {' and '.join(users)}."


def awaited_by(state: State, job: Job, operation: Operation) -> list[str]:
    """The steps and jobs that it cannot start without. A step that has passed on its first
    transfer batch is not among them.
    """
    unfinished = unfinished_predecessors(job, operation.operation_id)
    steps = (step for step in job.operations if step.operation_id in unfinished)
    parts = (state.jobs[name] for name in operation.after_jobs if name in state.jobs)
    return [
        *(one.operation_id for one in steps if not 0 < one.transfer <= good_of(one.progress)),
        *(f"job {id_of(part)}" for part in parts if part.state != Job.STATE_FINISHED),
    ]


def doubts_about_count(operation: Operation, booking: Booking) -> Iterator[str]:
    for counts in implausible_counts(operation, booking).values():
        yield f"That would be {counts}."
    if not (booking.HasField("good") and quantity_of(operation)):
        return
    if booking.good < (good := good_of(operation.progress)):
        yield f"{amount_text(good)} good pieces are booked already, and a count is the total."
    if booking.kind == FINISH and (missing := to_make(operation) - booking.good) > 0:
        yield (
            f"It would be finished {amount_text(missing)} short, and those will not be made. "
            "To have them made later, pause it instead."
        )


def question(doubts: list[str]) -> Failure:
    failure = Failure(f"{' '.join(doubts)} Confirm the booking if that is right.", "confirmed")
    failure.details["doubts"] = doubts
    return failure
