"""Shifts and outages, written out as the windows and the index that `calendar` reads."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np

from scheduler.calendars import DAY_S, HORIZON_S, Calendar
from scheduler.planning.model.problem import Outage
from scheduler.planning.placement.arrays import CALENDAR, NEVER, WINDOW, Table

Availability: TypeAlias = tuple[Calendar | None, tuple[Outage, ...]]
_BUCKETS, _ALL_BUCKETS = 4096, 1 << 23
"""In one calendar's index, and in all together. With fewer, a look-up passes over more windows."""


class CalendarTables(NamedTuple):
    """The arrays of the same names in a `Shop`."""

    calendars: Table
    buckets: Table
    windows: Table


class _Spans(NamedTuple):
    """The spans of several owners, one owner after another, each in the order of time."""

    spans: Table
    owners: Table

    def within(self, other: Table) -> "_Spans":
        """Cut to a sorted list of disjoint spans."""
        spans = self.spans
        low = np.searchsorted(other[:, 1], spans[:, 0], "right")
        counts = np.maximum(np.searchsorted(other[:, 0], spans[:, 1]) - low, 0)
        left = np.repeat(np.arange(len(spans)), counts)
        right = np.arange(len(left)) + np.repeat(low - np.cumsum(counts) + counts, counts)
        opens = np.maximum(spans[left, 0], other[right, 0])
        closes = np.minimum(spans[left, 1], other[right, 1])
        kept = opens < closes
        return _Spans(np.column_stack([opens[kept], closes[kept]]), self.owners[left[kept]])


def write_out(
    resources: Sequence[Availability],
    operators: Sequence[Calendar | None],
    origin: int,
    horizon: int,
) -> CalendarTables:
    """One calendar for each pair of a resource's hours and an operator's.

    Short of the furthest horizon, all time after `horizon` counts as open. So work never fails for
    want of windows: it ends after the horizon, and the caller writes out more.
    """
    calendars = np.zeros((len(resources), len(operators)), CALENDAR)
    bucket_count = min(_BUCKETS, _ALL_BUCKETS // (calendars.size + 1) + 1)
    shift = ((horizon - origin) // bucket_count).bit_length()
    marks = np.arange(origin, horizon + 1, 1 << shift)
    present = [_shifts(calendar, origin, horizon) for calendar in operators]
    people = _Spans(
        np.concatenate(present), np.repeat(np.arange(len(present)), list(map(len, present)))
    )
    buckets, windows, window_count = [np.zeros(0, np.int32)], [np.zeros((0, 2), np.int64)], 0
    for number, (calendar, outages) in enumerate(resources):
        row, worked = calendars[number], people.within(_shifts(calendar, origin, horizon))
        row["longest_s"] = _longest_s(worked, len(operators), origin, horizon)
        row["origin"], row["shift"] = origin, shift
        row["first_bucket"] = (number * len(operators) + np.arange(len(operators))) * len(marks)
        row["buckets"] = [len(marks) if calendar or outages or one else 0 for one in operators]
        spans, firsts = _indexed(worked.within(_uptime(outages)), len(operators), marks)
        buckets.append((window_count + firsts).astype(np.int32))
        windows.append(spans)
        window_count += len(spans)
    return CalendarTables(
        calendars.ravel(), np.concatenate(buckets), np.concatenate(windows).view(WINDOW).ravel()
    )


@lru_cache(maxsize=1024)
def _shifts(calendar: Calendar | None, origin: int, horizon: int) -> Table:
    if calendar is None:
        return np.array([[origin, NEVER]])
    beyond = [(horizon, NEVER)] if horizon - origin < HORIZON_S else []
    return np.array([*calendar.windows(origin, horizon), *beyond], np.int64).reshape(-1, 2)


def _longest_s(worked: _Spans, count: int, origin: int, horizon: int) -> Table:
    """Each owner's longest stretch; NEVER where it has none, or the horizon may have cut it."""
    longest_s, (opens, closes) = np.zeros(count, np.int64), worked.spans.T
    np.maximum.at(longest_s, worked.owners, np.where(opens < horizon, closes - opens, 0))
    known = (longest_s > 0) & (longest_s <= (horizon - origin) // 2 - 7 * DAY_S)
    return np.where(known, longest_s, NEVER)


def _indexed(open_time: _Spans, count: int, marks: Table) -> tuple[Table, Table]:
    """The windows, and for each owner and mark the first of them that closes after the mark.

    Each owner's last window never opens, which ends every search.
    """
    ends = np.cumsum(np.bincount(open_time.owners, minlength=count))
    windows = np.insert(open_time.spans, ends, [NEVER, 2 * NEVER], axis=0)
    owners = np.insert(open_time.owners, ends, np.arange(count))
    passed_at = owners * (len(marks) + 1) + np.searchsorted(marks, windows[:, 1])
    return windows, np.cumsum(np.bincount(passed_at)).reshape(count, -1)[:, :-1].ravel()


def _uptime(outages: tuple[Outage, ...]) -> Table:
    """The spans before, between and after outages, which may overlap."""
    spans, back = [], -NEVER
    for start, end in sorted((o.start, NEVER if o.end is None else o.end) for o in outages):
        if end > start:
            if start > back:
                spans.append((back, start))
            back = max(back, end)
    return np.array([*spans, (back, NEVER)])
