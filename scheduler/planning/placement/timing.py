"""The arithmetic of the rules for one operation, which the placer and the searches share."""

from typing import Protocol

from scheduler.planning.placement.arrays import ANY, NEVER, Row, Shop, Table
from scheduler.planning.placement.calendar import OpenTime, fit, retreat
from taktsight_common.kernels import inlined

_LEAST_REST_S = 60
"""Work that has to last into the next shift keeps this much for it, and not a single second."""


class Changeovers(Protocol):
    """A `Shop`, or a search's graph."""

    @property
    def setups_s(self) -> Table: ...


@inlined
def setup_s(shop: Changeovers, resource: Row, before: int, option: Row) -> int:
    """The resource's changeover from the family `before`, or else the operation's own setup.

    The table's last row and column stand for all the families that it does not name.
    """
    own: int = option.setup_s
    others = resource.families - 1
    if others < 0 or (before == option.family and before >= others):
        return own
    at = min(before, others) * resource.families + min(option.family, others)
    listed: int = shop.setups_s[resource.first_setup + at]
    return own if listed == ANY else listed


@inlined
def work_calendar(shop: Shop, op: Row, option: Row, crew: int) -> int:
    """When the work goes on."""
    calendar: int = option.calendar
    return calendar if crew == ANY or op.attends_setup else calendar + shop.crews[crew].calendar


@inlined
def setup_calendar(shop: Shop, op: Row, option: Row, crew: int) -> int:
    """When the setup goes on."""
    calendar: int = option.calendar
    return calendar + shop.crews[crew].calendar if crew != ANY and op.attends_setup else calendar


@inlined
def share_done(shop: OpenTime, calendar: int, time: int, share: float, work_s: int) -> int:
    """When a share of the work is done, if it begins at `time`."""
    part_s = round(share * work_s)
    return time if part_s == 0 else fit(shop, calendar, time, part_s, True)[1]


@inlined
def start_to_reach(
    shop: OpenTime, calendar: int, time: int, work_s: int, splittable: bool, least_end: int
) -> int:
    """The earliest time from `time` on from which the work ends no sooner than `least_end`."""
    if least_end >= NEVER:
        return NEVER
    if not splittable:
        return max(time, least_end - work_s)
    if fit(shop, calendar, time, work_s, True)[1] >= least_end:
        return time
    if fit(shop, calendar, least_end - 1, 1, True)[1] > least_end:
        work_s = max(work_s - _LEAST_REST_S, 0)
    return retreat(shop, calendar, least_end, work_s)


@inlined
def duty(shop: Shop, option: Row, crew: Row, member: int, start: int, end: int) -> tuple[int, int]:
    """From when a crew's member first has work of that span, until they last hand it over.

    It is cut to the time from now on, and empty if they never have the work.
    """
    now: int = shop.terms[0].now
    if crew.end_member - crew.first_member == 1:
        return max(start, now), end
    calendar = option.calendar + shop.members[member].duty
    first = fit(shop, calendar, start, 1, True)[0]
    if first >= end:
        return end, end
    last = retreat(shop, calendar, end, 1) + 1
    return max(first, now), min(fit(shop, option.calendar + crew.calendar, last, 1, True)[0], end)
