"""What is left of a running operation, and when that will be over."""

from collections.abc import Iterable, Iterator

from scheduler.calendars import DAY_S
from scheduler.domain.facts import span, stamp
from scheduler.domain.plant.site import calendar_named, calendars_of, resource_named
from scheduler.domain.state import State
from scheduler.domain.work.jobs import standard_s
from scheduler.domain.work.remainders import share_left_s
from scheduler.domain.work.stops import present_stops, stops_on
from scheduler.planning.checks.calendar import open_time
from scheduler.planning.model.problem import Outage
from taktsight_api.v1.events_pb2 import WorkLeft
from taktsight_api.v1.site_pb2 import Site
from taktsight_api.v1.work_pb2 import Operation, Outlook, Progress, Stretch

_LOOK_BACK_S = 365 * DAY_S


def by_the_standard(operation: Operation, resource: str, good: float, at: int) -> Outlook:
    remaining_s = share_left_s(operation, standard_s(operation, resource), good)
    basis = "reported" if good else "standard"
    return Outlook(observe_time=stamp(at), remaining=span(remaining_s), basis=basis)


def is_by_the_standard(outlook: Outlook) -> bool:
    return outlook.basis in ("standard", "reported")


def expected_end(
    outlook: Outlook, resource: str, site: Site, stops: Iterable[Outage] = ()
) -> int | None:
    """None if the resource has not that much open time. `stops` are sorted by their start."""
    calendar = calendar_named(site, resource_named(site, resource).calendar)
    at, remaining_s = outlook.observe_time.seconds, outlook.remaining.seconds
    end = calendar.advance(at, remaining_s) if calendar else at + remaining_s
    for stop in (stop for stop in stops if stop.end is None or stop.end > at):
        if end is None or end <= stop.start:
            break
        if stop.end is None:
            return None
        if stop.start > at:
            remaining_s -= calendar.open_s(at, stop.start) if calendar else stop.start - at
        at = stop.end
        end = calendar.advance(at, remaining_s) if calendar else at + remaining_s
    return end


def running_end(state: State, progress: Progress, present: dict[str, list[Outage]]) -> int | None:
    """The expected end of running work, which stands whenever its resource does."""
    stops = stops_on(state, progress.resource, progress.outlook.observe_time.seconds, present)
    return expected_end(progress.outlook, progress.resource, state.site, stops)


def worked_s(state: State, progress: Progress | Stretch, start: int, end: int) -> int:
    """The time between two moments in which an operation's resource and operator could work."""
    start = min(max(start, end - _LOOK_BACK_S), end)
    stops = stops_on(state, progress.resource, start, present_stops(state))
    calendars = calendars_of(state.site, progress.resource, progress.operator)
    return open_time(calendars, stops, start, end).seconds(start, end)


def stretches_s(state: State, stretches: Iterable[Stretch]) -> int:
    """The working time of those that have ended. One in closed time alone counts in full."""
    spans = ((one, one.start_time.seconds, one.end_time.seconds) for one in stretches)
    return sum(worked_s(state, one, start, end) or end - start for one, start, end in spans if end)


def work_left(state: State, new_site: Site, now: int) -> Iterator[WorkLeft]:
    """Closes the account of running work whose hours change, lest the new ones reach back."""
    for (job, name), operation in state.running.items():
        progress, outlook = operation.progress, operation.progress.outlook
        where, since = (progress.resource, progress.operator), outlook.observe_time.seconds
        if since < now and calendars_of(state.site, *where) != calendars_of(new_site, *where):
            left = max(outlook.remaining.seconds - worked_s(state, progress, since, now), 0)
            restated = Outlook(observe_time=stamp(now), remaining=span(left), basis=outlook.basis)
            yield WorkLeft(job=job, operation=name, outlook=restated)
