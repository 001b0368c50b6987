"""What makes a booking acceptable, and what makes one so unlikely that it has to be confirmed."""

from scheduler.calendars import DAY_S
from scheduler.domain import limits
from scheduler.domain.facts import stamp
from scheduler.domain.work.jobs import (
    Capabilities,
    id_of,
    need_faults,
    needs_in,
    quantity_of,
    resource_faults,
    standard_s,
)
from scheduler.domain.work.remainders import amount_text
from scheduler.domain.work.timeline import FINISH, START, STRETCH, TOTALS
from taktsight_api.errors import BadInput, Failure
from taktsight_api.v1.site_pb2 import Site
from taktsight_api.v1.work_pb2 import SOURCE_REPORT, Booking, Job, Operation

CLOCK_SLACK_S = 300
"""A booking this far ahead comes from a clock that is a little fast, and counts as now."""
OLDEST_S, OLDEST_DURATIONS = 120 * DAY_S, 5
"""A time further back than so many seconds and standard durations together is a typing error. A
plant with one shift takes about five times a duration, in elapsed time."""
PLAUSIBLE_TIMES, PLAUSIBLE_MORE = 2, 5
"""A count beyond so many times the quantity and so many more is a typing error."""
BOOKINGS = 2_000
"""In one operation's list."""

_CONFIRM = "confirm the booking if that is right"


def named(job: Job, operation: Operation) -> str:
    return f"{operation.operation_id} of job {id_of(job)}"


def tidied(site: Site, given: Booking, now: float) -> Booking:
    """A checked copy in whole seconds, without what a caller cannot set."""
    if not given.kind or given.kind not in Booking.Kind.values():
        raise BadInput("the booking has no kind", "kind")
    if given.resource:
        limits.refuse(resource_faults(given.resource, site, "resource"))
    limits.refuse(limits.text_faults(given.operator, "operator", limits.NAME_LENGTH))
    limits.refuse(limits.text_faults(given.reason, "reason"))
    booking = Booking(kind=given.kind, resource=given.resource, operator=given.operator)
    booking.reason, booking.source = given.reason, SOURCE_REPORT
    if given.needs:
        if given.kind not in (START, STRETCH):
            raise BadInput("only a start or a stretch has needs", "needs")
        limits.refuse(
            need_faults(given.resource, needs_in(given.needs), Capabilities(site), "needs")
        )
    if given.setup and given.kind not in (START, STRETCH):
        raise BadInput("only a start or a stretch can be a setup", "setup")
    booking.setup = given.setup
    for total in TOTALS:
        if given.HasField(total):
            if given.kind == START:
                raise BadInput("a start has no count; book that as progress", total)
            limits.refuse(limits.range_faults(getattr(given, total), total, limits.QUANTITY))
            setattr(booking, total, getattr(given, total))
    booking.live = not given.HasField("time")
    booking.time.CopyFrom(stamp(int(now) if booking.live else _past(given, "time", now)))
    if given.HasField("start_time") != (given.kind == STRETCH):
        raise BadInput("a stretch has a start time, and no other booking has", "start_time")
    if given.kind == STRETCH:
        booking.start_time.seconds = _past(given, "start_time", now)
        if booking.start_time.seconds > booking.time.seconds:
            raise BadInput("the stretch ends before it starts", "time")
    return booking


def _past(booking: Booking, field: str, now: float) -> int:
    limits.refuse(limits.time_faults(booking, field))
    at: int = getattr(booking, field).seconds
    if at > now + CLOCK_SLACK_S:
        raise BadInput(f"the time is {round((at - now) / 60):,} min in the future", field)
    return min(at, int(now))


def refuse_overflow(job: Job, operation: Operation) -> None:
    if len(operation.progress.bookings) >= BOOKINGS:
        raise Failure(f"{named(job, operation)} has the limit of {BOOKINGS:,} bookings", "name")


def implausible_counts(operation: Operation, booking: Booking) -> dict[str, str]:
    """Each total that is far beyond the quantity, as text such as "300 good of 30"."""
    quantity = quantity_of(operation)
    return {
        total: f"{amount_text(getattr(booking, total))} {total} of {amount_text(quantity)}"
        for total in TOTALS
        if quantity and getattr(booking, total) > PLAUSIBLE_TIMES * quantity + PLAUSIBLE_MORE
    }


def refuse_implausible(
    job: Job, operation: Operation, booking: Booking, newest_s: float, any_order: bool
) -> None:
    progress, what = operation.progress, named(job, operation)
    for total, counts in implausible_counts(operation, booking).items():
        raise BadInput(f"{what} would have {counts}; {_CONFIRM}", total)
    at = booking.time.seconds
    age_s = newest_s - (booking.start_time.seconds if booking.kind == STRETCH else at)
    if age_s > OLDEST_S + OLDEST_DURATIONS * standard_s(operation, ""):
        since = "before the newest one" if any_order else "ago"
        raise BadInput(f"the time is {age_s // DAY_S:,.0f} days {since}; check the year", "time")
    if any_order or booking.live:
        return
    finished = progress.finish_source == SOURCE_REPORT
    if booking.kind == START and finished and at > progress.finish_time.seconds:
        cure = "take the finish back, or confirm the booking if the work has begun again"
        raise Failure(f"{what} is reported as finished before that; {cure}", "time")
    reported = progress.stretches and progress.start_source == SOURCE_REPORT
    if booking.kind == FINISH and reported and at < progress.stretches[0].start_time.seconds:
        raise BadInput(f"{what} is reported as started after that; {_CONFIRM}", "time")
