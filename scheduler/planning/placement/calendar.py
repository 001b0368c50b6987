"""Open time as sorted windows with an index, and arithmetic on it in constant time."""

from typing import NamedTuple, Protocol

from scheduler.planning.placement.arrays import ANY, NEVER, Row, Table
from taktsight_common.kernels import inlined, kernel


class CalendarTables(NamedTuple):
    """The arrays of the same names in a `Shop`."""

    calendars: Table
    buckets: Table
    windows: Table


class OpenTime(Protocol):
    """All that this arithmetic reads. A `Shop` and a search's graph have it too."""

    @property
    def calendars(self) -> Table: ...
    @property
    def buckets(self) -> Table: ...
    @property
    def windows(self) -> Table: ...


@inlined
def window_at(shop: OpenTime, calendar: Row, time: int) -> int:
    """The first window that closes after `time`."""
    bucket = min(max(time - calendar.origin, 0) >> calendar.shift, calendar.buckets - 1)
    at: int = shop.buckets[calendar.first_bucket + bucket]
    while shop.windows[at].closes <= time:
        at += 1
    return at


@inlined
def fit(shop: OpenTime, number: int, time: int, work_s: int, splittable: bool) -> tuple[int, int]:
    """The earliest start from `time` and the end of `work_s` of open time, or NEVER for both."""
    calendar = shop.calendars[number]
    if time >= NEVER:
        return NEVER, NEVER
    if calendar.buckets == 0:
        return time, time + work_s
    if not splittable and work_s > calendar.longest_s:
        return NEVER, NEVER
    at = window_at(shop, calendar, time)
    start = resume = max(time, shop.windows[at].opens)
    while shop.windows[at].closes - resume < work_s:
        if splittable:
            work_s -= shop.windows[at].closes - resume
        at += 1
        resume = shop.windows[at].opens
        if not splittable:
            start = resume
    return (start, resume + work_s) if resume < NEVER else (NEVER, NEVER)


@inlined
def retreat(shop: OpenTime, number: int, time: int, work_s: int) -> int:
    """The latest start of `work_s` of open time that is over by `time`. There must be one."""
    calendar = shop.calendars[number]
    if calendar.buckets == 0:
        return time - work_s
    at = window_at(shop, calendar, time)
    while time - shop.windows[at].opens < work_s:
        work_s -= max(time - shop.windows[at].opens, 0)
        at -= 1
        time = shop.windows[at].closes
    return time - work_s


@kernel
def find_ends(shop: CalendarTables, work: Table) -> None:
    """Each row is a calendar, a time and seconds of work. The time becomes the work's end."""
    for row in range(len(work)):
        if work[row, 2] > 0:
            work[row, 1] = fit(shop, work[row, 0], work[row, 1], work[row, 2], True)[1]


@kernel
def find_turns(shop: CalendarTables, duties: Table, start: int, end: int, turns: Table) -> int:
    """Which of several calendars, no two of which are ever open at once, takes over when.

    It fills rows of a time and a place in `duties` while there is room, and returns their count.
    """
    count, present = 0, ANY
    while True:
        opens, following = end, ANY
        for at in range(len(duties)):
            time = fit(shop, duties[at], start, 1, True)[0]
            if at != present and time < opens:
                opens, following = time, at
        if following == ANY:
            return count
        if count < len(turns):
            turns[count, 0], turns[count, 1] = opens, following
        count, start, present = count + 1, opens + 1, following
