"""What is left of a running operation, and when that will be over."""

from collections.abc import Iterator
from dataclasses import replace
from math import exp

from scheduler.domain.facts import span, stamp
from scheduler.domain.plant.site import resource_calendar, resource_named
from scheduler.domain.state import State
from scheduler.domain.work.hours import WorkingHours
from scheduler.domain.work.remainders import expected_s, share_left_s
from taktsight_api.v1.events_pb2 import WorkLeft
from taktsight_api.v1.site_pb2 import Site
from taktsight_api.v1.work_pb2 import Operation, Outlook

Z_80 = 1.2815515655
"""The standard deviations to either end of an 80% range."""
_SKEW = 1.2
"""Work that has made pieces slows down more often than it speeds up, so the range reaches further
at its high end by this factor."""


def by_the_standard(operation: Operation, resource: str, good: float, at: int) -> Outlook:
    """By the standard time, as far as the operation's pace has not corrected that."""
    remaining_s = share_left_s(operation, expected_s(operation, resource), good)
    progress, pace = operation.progress, operation.progress.pace
    if not good and (setup_s := progress.setup_left.seconds):
        remaining_s += max(setup_s - (at - progress.start_time.seconds), 0)
    basis = "reported" if good else "learned" if pace.weight else "standard"
    outlook = Outlook(observe_time=stamp(at), remaining=span(remaining_s), basis=basis)
    if pace.spread:
        skew = _SKEW if good else 1.0
        outlook.low.seconds = round(remaining_s * exp(-Z_80 * pace.spread))
        outlook.high.seconds = round(remaining_s * exp(skew * Z_80 * pace.spread))
    return outlook


def is_by_the_standard(outlook: Outlook) -> bool:
    return outlook.basis in ("standard", "learned", "reported")


def is_estimated(outlook: Outlook) -> bool:
    """Whether it comes from a camera's estimate or count."""
    return outlook.basis in ("match", "pace", "clock", "counted")


def expected_end(outlook: Outlook, resource: str, site: Site) -> int | None:
    """By the resource's calendar alone. None if it has not that much open time."""
    at, remaining_s = outlook.observe_time.seconds, outlook.remaining.seconds
    calendar = resource_calendar(site, resource)
    return calendar.advance(at, remaining_s) if calendar else at + remaining_s


def work_left(state: State, new_site: Site, now: int) -> Iterator[WorkLeft]:
    """Closes the account of running work whose hours or speed change, lest the new reach back."""
    old, new = WorkingHours(state), WorkingHours(replace(state, site=new_site))
    for (job, name), operation in state.running.items():
        resource, outlook = operation.progress.resource, operation.progress.outlook
        was, is_ = (resource_named(site, resource).speed or 1 for site in (state.site, new_site))
        since = outlook.observe_time.seconds
        if was != is_ or (since < now and old.calendars(operation) != new.calendars(operation)):
            left_s = max(outlook.remaining.seconds - old.worked_s(operation, since, now), 0)
            restated = Outlook(observe_time=stamp(max(since, now)), basis=outlook.basis)
            restated.remaining.seconds = round(left_s * was / is_)
            yield WorkLeft(job=job, operation=name, outlook=restated)
