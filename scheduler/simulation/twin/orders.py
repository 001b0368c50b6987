"""The orders that a table of bookings tells of, each with its routing and what it really took."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

from scheduler.calendars import DAY_S, Span
from scheduler.domain.field_masks import copy_of
from scheduler.domain.plant.site import working_hours, zone_of
from scheduler.domain.work.jobs import likeness
from scheduler.domain.work.timeline import STRETCH, Timeline, timeline_of
from scheduler.simulation.scenario import Course
from scheduler.simulation.twin.hours import capacity_of, shifts_booked, shifts_worked
from taktsight_api.errors import BadInput
from taktsight_api.v1.job_service_pb2 import BookRequest
from taktsight_api.v1.site_pb2 import Site
from taktsight_api.v1.work_pb2 import SOURCE_REPORT, Booking, Stretch

LONGEST_YEARS = 3
ANY_PART = "any part"
"""Of orders whose table names none."""


class Step(NamedTuple):
    """One operation of a past order."""

    kind: str
    """Its name, without that of its machine."""
    resource: str
    start: int
    end: int
    course: Course
    booked_as: str

    @property
    def quantity(self) -> float:
        return self.course.counts[-1][1]


class Order(NamedTuple):
    """A past order. It arrived when its first step began."""

    name: str
    part: str
    steps: list[Step]


def history_of(
    entries: Iterable[BookRequest.Entry], parts: Mapping[str, str], given: Site
) -> tuple[Site, list[Order]]:
    """The site, with what the given one lacks filled in, and the orders by their arrival."""
    timelines = _timelines(entries)
    site = _site(given, timelines.values())
    steps = defaultdict(list)
    for (job, name), timeline in timelines.items():
        if step := _step(site, name, timeline):
            steps[job].append(step)
    orders = [
        Order(job, parts.get(job, ANY_PART), sorted(routing, key=lambda one: (one.start, one.end)))
        for job, routing in steps.items()
    ]
    return site, sorted(orders, key=lambda order: (order.steps[0].start, order.name))


def _timelines(entries: Iterable[BookRequest.Entry]) -> dict[tuple[str, str], Timeline]:
    """Repeated rows count once. Work with no resource is taken to have one of its own."""
    booked: dict[tuple[str, str], dict[bytes, Booking]] = defaultdict(dict)
    spellings: dict[str, str] = {}
    for entry in entries:
        booking = copy_of(entry.booking)
        booking.source = SOURCE_REPORT
        if name := booking.resource:
            booking.resource = spellings.setdefault(likeness(name), name)
        key = entry.name.removeprefix("jobs/"), entry.operation_id
        booked[key][booking.SerializeToString()] = booking
    timelines = {key: timeline_of(bookings.values(), 0) for key, bookings in booked.items()}
    for (_, name), timeline in timelines.items():
        for stretch in timeline.stretches:
            stretch.resource = stretch.resource or name
    return {key: one for key, one in timelines.items() if one.stretches and not one.running}


def _site(given: Site, timelines: Iterable[Timeline]) -> Site:
    site, spans = copy_of(given), defaultdict[str, list[Span]](list)
    begun = [pair for timeline in timelines for pair in timeline.begun]
    for stretch, _ in begun:
        spans[stretch.resource].append((stretch.start_time.seconds, stretch.end_time.seconds))
    if not spans:
        return site
    _refuse_long_period(
        [time for worked in spans.values() for span in worked for time in span], site
    )
    if all(booking.kind == STRETCH for _, booking in begun):
        shifts = shifts_worked(spans, zone_of(site))
    else:
        # Work that ends on the hour does not show the next one to be open.
        times = (
            time for worked in spans.values() for a, b in worked for time in (a, max(a, b - 1))
        )
        shifts = dict.fromkeys(spans, shifts_booked(times, zone_of(site)))
    for name in sorted(spans.keys() - given.resources.keys()):
        resource = site.resources[name]
        resource.capacity, resource.calendar = capacity_of(spans[name]), site.default_calendar
        if shifts[name] and not resource.calendar:
            resource.calendar = name
            site.calendars[name].shifts[:] = shifts[name]
    return site


def _refuse_long_period(times: list[int], site: Site) -> None:
    if max(times) - min(times) > LONGEST_YEARS * 366 * DAY_S:
        first, last = (datetime.fromtimestamp(t, zone_of(site)) for t in (min(times), max(times)))
        raise BadInput(
            f"the bookings run from {first:%Y-%m-%d} to {last:%Y-%m-%d}, which is more than the "
            f"limit of {LONGEST_YEARS} years; check the years"
        )


def _step(site: Site, name: str, timeline: Timeline) -> Step | None:
    """None if it took no time. Pieces that were made in the setup count with the first others."""
    times = [(stretch, _worked_s(site, stretch, booking)) for stretch, booking in timeline.begun]
    setups = [booking.setup for _, booking in timeline.begun]
    setup_s = sum(seconds for (_, seconds), setup in zip(times, setups, strict=True) if setup)
    work = [pair for pair, setup in zip(times, setups, strict=True) if not setup]
    if not sum(seconds for _, seconds in work):
        work, setup_s = times, 0
    if not (work_s := sum(seconds for _, seconds in work)):
        return None
    counts = [(0, 0.0)]
    for booking, pieces in timeline.counts:
        at = booking.time.seconds
        done_s = sum(_part_s(site, stretch, whole_s, at) for stretch, whole_s in work)
        if not booking.setup and counts[-1][0] < done_s < work_s and pieces > counts[-1][1]:
            counts.append((done_s, pieces))
    quantity = max((pieces for _, pieces in timeline.counts), default=0.0)
    earlier = tuple(count for count in counts[1:] if count[1] < quantity)
    resources = Counter[str]()
    for stretch, seconds in work:
        resources[stretch.resource] += seconds
    resource = resources.most_common(1)[0][0]
    start = timeline.stretches[0].start_time.seconds
    end = max(stretch.end_time.seconds for stretch in timeline.stretches)
    course = Course((*earlier, (work_s, quantity)), setup_s)
    return Step(_kind(name, resource), resource, start, end, course, name)


def _worked_s(site: Site, stretch: Stretch, booking: Booking) -> int:
    """A row for a stretch states working time, unless it is longer than a day."""
    start, end = stretch.start_time.seconds, stretch.end_time.seconds
    if booking.kind == STRETCH and end - start <= DAY_S:
        return end - start
    return _open_s(site, stretch, end) or end - start


def _part_s(site: Site, stretch: Stretch, whole_s: int, at: int) -> int:
    start, end = stretch.start_time.seconds, stretch.end_time.seconds
    if not start < at < end:
        return whole_s if at >= end else 0
    return at - start if whole_s == end - start else _open_s(site, stretch, at)


def _open_s(site: Site, stretch: Stretch, until: int) -> int:
    start, end = stretch.start_time.seconds, stretch.end_time.seconds
    return working_hours(site, stretch.resource, "", start, end).seconds(start, until)


def _kind(name: str, resource: str) -> str:
    """ "Turning - Machine 4" on "Machine 4 - Lathe" is "Turning"."""
    machine = {likeness(part) for part in re.split(r"-\s", resource) if re.search(r"\d", part)}
    kept = [part.strip() for part in re.split(r"\s-\s", name) if likeness(part) not in machine]
    return " - ".join(kept) or name
