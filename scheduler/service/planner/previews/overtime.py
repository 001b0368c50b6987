"""Which further hours would serve a job, and the site that has them."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from scheduler.calendars import DAY_S, Calendar
from scheduler.domain.field_masks import copy_of
from scheduler.domain.plant.site import add_resources, zone_of
from taktsight_api.v1.site_pb2 import Site

_EVENING_S = 4 * 3_600
"""The most that a working day is lengthened by."""
_BREAK_S = 2 * 3_600
"""Shorter closed times are breaks, and stay."""
_DAY_SHIFT_S = 8 * 3_600


class Overtime(NamedTuple):
    """Further hours of a resource, and of the operator who is planned there, if any."""

    resource: str
    operator: str
    start: int
    end: int


def spare_hours(calendar: Calendar, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The closed times that could be worked: on from a day's end, and a shift on a closed day."""
    windows = list(calendar.windows(start - 14 * DAY_S, end + 14 * DAY_S))
    opens = None
    for (first, closes), (reopens, _) in pairwise(windows):
        opens = opens or first
        if reopens - closes < _BREAK_S:
            continue
        spans = [(closes, min(closes + _EVENING_S, reopens))]
        morning = datetime.fromtimestamp(opens, calendar.zone)
        for days in range(1, (reopens - opens) // DAY_S + 1):
            begins = int((morning + timedelta(days=days)).timestamp())
            if spans[-1][1] <= begins <= reopens - _DAY_SHIFT_S:
                spans.append((begins, begins + _DAY_SHIFT_S))
        yield from (span for span in spans if span[1] > start and span[0] < end)
        opens = None


def with_overtime(site: Site, hours: list[Overtime]) -> Site:
    site = copy_of(site)
    add_resources(site, {one.resource for one in hours} - site.resources.keys())
    for one in hours:
        start, end = (datetime.fromtimestamp(time, zone_of(site)) for time in one[2:])
        text = f"{start:%Y-%m-%d %H:%M}-{end:%H:%M}"
        people = [site.operators[one.operator].extra] if one.operator in site.operators else []
        for extra in (site.resources[one.resource].extra, *people):
            if text not in extra:
                extra.append(text)
    return site


def overtime_text(site: Site, hours: list[Overtime]) -> str:
    """Such as "Overtime on lathe-1 with Ann: Tue 12 Jan 16:00-20:00"."""
    spans: dict[str, list[str]] = {}
    for one in hours:
        start, end = (datetime.fromtimestamp(time, zone_of(site)) for time in one[2:])
        who = one.resource + (f" with {one.operator}" if one.operator else "")
        spans.setdefault(who, []).append(f"{start:%a} {start.day} {start:%b %H:%M}-{end:%H:%M}")
    return "Overtime " + "; ".join(f"on {who}: {', '.join(s)}" for who, s in spans.items())
