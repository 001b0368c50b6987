"""A shop's open hours and capacities, as its bookings show them."""

from collections.abc import Iterable, Mapping
from datetime import datetime, tzinfo
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from scheduler.calendars import Span

WEEK_HOURS, DAY_HOURS = 168, 40
"""A resource is open at least in so many of the shop's busiest hours of the week."""
USUAL = 0.2
"""It is also open in an hour of the week in which it worked this share of the time."""
HIGHEST_LOAD = 0.85
"""And in as many more as keep its work within this share of its hours."""
_DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_GAP_HOURS = 4


def shifts_worked(spans: Mapping[str, list[Span]], zone: tzinfo) -> dict[str, list[str]]:
    """By resource, from the stretches in which each worked."""
    weeks = _weeks(spans.values())
    busy = {name: _busy_hours(_merged(worked), zone) / weeks for name, worked in spans.items()}
    shop = np.sum(list(busy.values()), axis=0)
    days = np.argsort(-shop, kind="stable")[: min(DAY_HOURS, np.count_nonzero(shop))]
    shifts = {}
    for name, own in busy.items():
        needed = max(np.count_nonzero(own >= USUAL), int(np.ceil(own.sum() / HIGHEST_LOAD)))
        shifts[name] = _shifts({*days, *np.argsort(-own, kind="stable")[:needed]})
    return shifts


def shifts_booked(times: Iterable[int], zone: tzinfo) -> list[str]:
    """The whole shop's, from the moments of its bookings, where work is not paused overnight.

    Every day with bookings has the hours in which there are any, without short gaps.
    """
    moments = [datetime.fromtimestamp(time, zone) for time in times]
    hours = {moment.hour for moment in moments}
    for hour in sorted(hours):
        ahead = [step for step in range(1, _GAP_HOURS + 2) if (hour + step) % 24 in hours]
        hours.update((hour + step) % 24 for step in range(min(ahead, default=0)))
    return _shifts({24 * day + hour for day in {m.weekday() for m in moments} for hour in hours})


def capacity_of(spans: list[Span]) -> int:
    """How many stretches ran at once, on average, while any did."""
    covered_s = sum(end - start for start, end in _merged(spans))
    return max(round(sum(end - start for start, end in spans) / (covered_s or 1)), 1)


def _weeks(spans: Iterable[list[Span]]) -> float:
    times = [time for worked in spans for span in worked for time in span]
    return max((max(times) - min(times)) / 3600 / WEEK_HOURS, 1)


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((start, end))
    return merged


def _busy_hours(spans: list[Span], zone: tzinfo) -> NDArray[np.float64]:
    """The hours worked in each hour of the week."""
    busy = np.zeros(WEEK_HOURS)
    for start, end in spans:
        time = start
        while time < end:
            clock = datetime.fromtimestamp(time, zone)
            until = min(end, time + 3600 - 60 * clock.minute - clock.second)
            busy[24 * clock.weekday() + clock.hour] += (until - time) / 3600
            time = until
    return busy


def _shifts(hours: set[int]) -> list[str]:
    runs = groupby(enumerate(sorted(hours)), lambda pair: (pair[1] // 24, pair[1] - pair[0]))
    days = ((day, [hour % 24 for _, hour in run]) for (day, _), run in runs)
    return [f"{_DAYS[day]} {run[0]:02}:00-{run[-1] + 1:02}:00" for day, run in days]
