"""Open time as sorted windows with an index, and arithmetic on it in constant time."""

from scheduler.planning.placement.arrays import NEVER, Row, Shop
from taktsight_common.kernels import inlined


@inlined
def _window_at(shop: Shop, calendar: Row, time: int) -> int:
    """The first window that closes after `time`."""
    bucket = min(max(time - calendar.origin, 0) >> calendar.shift, calendar.buckets - 1)
    at: int = shop.buckets[calendar.first_bucket + bucket]
    while shop.windows[at].closes <= time:
        at += 1
    return at


@inlined
def fit(shop: Shop, number: int, time: int, work_s: int, splittable: bool) -> tuple[int, int]:
    """The earliest start from `time` and the end of `work_s` of open time, or NEVER for both."""
    calendar = shop.calendars[number]
    if time >= NEVER:
        return NEVER, NEVER
    if calendar.buckets == 0:
        return time, time + work_s
    if not splittable and work_s > calendar.longest_s:
        return NEVER, NEVER
    at = _window_at(shop, calendar, time)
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
def retreat(shop: Shop, number: int, time: int, work_s: int) -> int:
    """The latest start of `work_s` of open time that is over by `time`. There must be one."""
    calendar = shop.calendars[number]
    if calendar.buckets == 0:
        return time - work_s
    at = _window_at(shop, calendar, time)
    while time - shop.windows[at].opens < work_s:
        work_s -= max(time - shop.windows[at].opens, 0)
        at -= 1
        time = shop.windows[at].closes
    return time - work_s
