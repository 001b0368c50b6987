"""Shifts and outages, written out as the windows and the index that `calendar` reads."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np

from scheduler.calendars import DAY_S, HORIZON_S, Calendar
from scheduler.planning.model.problem import Outage
from scheduler.planning.placement.arrays import CALENDAR, NEVER, WINDOW, Table
from scheduler.planning.placement.calendar import CalendarTables

Availability: TypeAlias = tuple[Calendar | None, tuple[Outage, ...]]
ALWAYS: Availability = None, ()
_BUCKETS, _ALL_BUCKETS = 4096, 1 << 23
"""In one calendar's index, and in all together. With fewer, a look-up passes over more windows."""


class Cover(NamedTuple):
    """The time in which one of some operators is present, and none of some others."""

    present: frozenset[Availability]
    absent: frozenset[Availability] = frozenset()


ANY_TIME = Cover(frozenset([ALWAYS]))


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
    resources: Sequence[frozenset[Availability]],
    operators: Sequence[Cover],
    origin: int,
    horizon: int,
) -> CalendarTables:
    """One calendar for each pair of the hours that some resources share, and a crew's.

    Short of the furthest horizon, all time after `horizon` counts as open. So work never fails for
    want of windows: it ends after the horizon, and the caller writes out more.
    """
    calendars = np.zeros((len(resources), len(operators)), CALENDAR)
    bucket_count = min(_BUCKETS, _ALL_BUCKETS // (calendars.size + 1) + 1)
    shift = ((horizon - origin) // bucket_count).bit_length()
    marks = np.arange(origin, horizon + 1, 1 << shift)
    present = [_covered(cover, origin, horizon) for cover in operators]
    people = _Spans(
        np.concatenate(present), np.repeat(np.arange(len(present)), list(map(len, present)))
    )
    buckets, windows, window_count = [np.zeros(0, np.int32)], [np.zeros((0, 2), np.int64)], 0
    limited = np.array([cover != ANY_TIME for cover in operators])
    irregular = [any(outages for _, outages in cover.present) for cover in operators]
    for number, hours in enumerate(resources):
        row, worked = calendars[number], people
        for calendar in {calendar for calendar, _ in hours}:
            worked = worked.within(_shifts(calendar, origin, horizon))
        outages = tuple(outage for _, some in hours for outage in some)
        longest_s = _longest_s(worked, len(operators), origin, horizon)
        row["longest_s"] = np.where(irregular, NEVER, longest_s)
        row["origin"], row["shift"] = origin, shift
        row["first_bucket"] = (number * len(operators) + np.arange(len(operators))) * len(marks)
        row["buckets"] = len(marks) * (limited | (hours != {ALWAYS}))
        spans, firsts = _indexed(worked.within(_uptime(outages)), len(operators), marks)
        buckets.append((window_count + firsts).astype(np.int32))
        windows.append(spans)
        window_count += len(spans)
    return CalendarTables(
        calendars.ravel(), np.concatenate(buckets), np.concatenate(windows).view(WINDOW).ravel()
    )


def open_spans(availability: Availability, origin: int, horizon: int) -> Table:
    shifts, outages = _shifts(availability[0], origin, horizon), availability[1]
    return _cut(shifts, _uptime(outages)) if outages else shifts


def _covered(cover: Cover, origin: int, horizon: int) -> Table:
    present, absent = ([open_spans(one, origin, horizon) for one in side] for side in cover)
    spans = present[0] if len(present) == 1 else _between(_between(np.concatenate(present)))
    return _cut(spans, _between(np.concatenate(absent))) if absent else spans


def _cut(spans: Table, to: Table) -> Table:
    return _Spans(spans, np.zeros(len(spans), np.int64)).within(to).spans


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
    spans = [(o.start, NEVER if o.end is None else o.end) for o in outages]
    return _between(np.array(spans, np.int64).reshape(-1, 2))


def _between(spans: Table) -> Table:
    """The time before, between and after spans, which may overlap."""
    spans = spans[spans[:, 0] < spans[:, 1]]
    starts, ends = spans[np.argsort(spans[:, 0])].T
    gaps = np.column_stack(
        [np.append(-NEVER, np.maximum.accumulate(ends)), np.append(starts, NEVER)]
    )
    kept: Table = gaps[gaps[:, 0] < gaps[:, 1]]
    return kept
