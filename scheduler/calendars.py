"""Working time: weekly shifts and dated hours in a time zone, written out as seconds since 1970."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from heapq import merge
from itertools import takewhile
from operator import itemgetter
from typing import NamedTuple, TypeAlias
from zoneinfo import ZoneInfo

DAY_S = 86_400
HORIZON_S = 10 * 365 * DAY_S
"""No open time is looked for further ahead than this."""
LATEST_S = 7_258_118_400
"""The end of the year 2199. No date lies beyond it, and no plan."""
DAYS_WITH_HOURS = 366
"""The most days in a range that has hours."""
PERIOD_FORMS = (
    'day, range or hours, such as "2027-05-06", "2027-08-02..2027-08-13" or '
    '"2027-03-03 08:00-12:00"'
)

Span: TypeAlias = tuple[int, int]
"""From its first value up to its second."""

_DAY = timedelta(days=1)
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DASH = r"\s*(?:-|\u2013|\u2014|\bto\b)\s*"
_CLOCK = r"(\d{1,2})(?:[:.](\d{2}))?"
_SHIFT = re.compile(rf"(\D*){_CLOCK}{_DASH}{_CLOCK}")
_DATE, _TIME = r"\d{4}-?(?:\d\d-?\d\d|W\d\d-?\d)", r"\d\d?:\d\d"
_PERIOD = re.compile(
    rf"(?P<first>{_DATE})(?: (?P<since>{_TIME})(?=\.\.))?(?:\.\.(?P<last>{_DATE}))?"
    rf"(?(since) (?P<until>{_TIME})|(?: (?P<hours>{_TIME}-{_TIME}))?)"
)
_EVERY_DAY = frozenset(range(7))
_END = itemgetter(1)


@dataclass(frozen=True, slots=True)
class Shift:
    """A span of working time that repeats on certain days of the week."""

    weekdays: frozenset[int]
    """The days on which it begins; Monday is 0."""
    start: timedelta
    end: timedelta
    """On the wall clock, from the midnight before its start. Over a day if it ends on the next."""


def parse_shift(text: str) -> Shift:
    """Reads "Mon-Fri 08:00-12:00", "Sat,Sun 22:00-06:00" or, for every day, "08:00-16:00"."""
    match = _SHIFT.fullmatch(" ".join(text.lower().split())) if len(text) <= 200 else None
    if not match:
        raise ValueError(f'{text[:200]!r} is not a shift; write it as "Mon-Fri 08:00-16:00"')
    start, end = _clock(text, *match.group(2, 3)), _clock(text, *match.group(4, 5))
    if start == timedelta(days=1):
        raise ValueError(f"{text!r} begins at 24:00; write 00:00 on the next day")
    return Shift(_weekdays(text, match[1]), start, end if end > start else end + timedelta(days=1))


def _clock(text: str, hours: str, minutes: str | None) -> timedelta:
    clock = timedelta(hours=int(hours), minutes=int(minutes or 0))
    if int(minutes or 0) > 59 or clock > timedelta(days=1):
        raise ValueError(f"{text!r} has no such time as {hours}:{minutes or '00'}")
    return clock


def _weekdays(text: str, days: str) -> frozenset[int]:
    found: set[int] = set()
    for span in re.sub(_DASH, "-", days).replace(",", " ").replace(":", " ").split():
        first, dash, last = span.partition("-")
        start, end = _weekday(text, first), _weekday(text, last if dash else first)
        found.update((start + step) % 7 for step in range((end - start) % 7 + 1))
    return frozenset(found or _EVERY_DAY)


def _weekday(text: str, word: str) -> int:
    for number, day in enumerate(_DAYS):
        if len(word) >= 2 and day.startswith(word):
            return number
    raise ValueError(f"{text!r} has no such day as {word!r}; use Mon, Tue, Wed, Thu, Fri, Sat, Sun")


class Period(NamedTuple):
    """Whole days, the same hours on each of some days, or the time from one moment to another."""

    first: date
    last: date
    hours: Shift | None = None
    """None for whole days."""

    def spans(self, zone: ZoneInfo) -> Iterator[Span]:
        """Its hours on each of its days."""
        for count in range((self.last - self.first).days + 1 if self.hours else 0):
            yield from _shifts_on(self.first + count * _DAY, zone, (self.hours,))


def parse_period(text: str) -> Period:
    """Reads "2027-05-06" or "2027-08-02..2027-08-13", with or without hours such as " 08:00-12:00",
    and "2027-03-03 14:00..2027-03-05 06:00".
    """
    if not (match := _PERIOD.fullmatch(text)):
        raise ValueError(f"{text[:200]!r} is no {PERIOD_FORMS}")
    try:
        first, last = (date.fromisoformat(day or match["first"]) for day in match.group(1, "last"))
    except ValueError:
        raise ValueError(f"{text!r} has no such day") from None
    if not 1970 <= first.year <= last.year < 2200 or last < first:
        raise ValueError(f"{text!r} ends before it begins, or is not in the years 1970 to 2199")
    if match["since"]:
        start, end = (_clock(text, *match[name].split(":")) for name in ("since", "until"))
        if (end := end + (last - first)) <= start:
            raise ValueError(f"{text!r} ends before it begins")
        return Period(first, first, Shift(_EVERY_DAY, start, end))
    if match["hours"] and (last - first).days >= DAYS_WITH_HOURS:
        raise ValueError(f"{text!r} gives hours for more than the limit of {DAYS_WITH_HOURS} days")
    return Period(first, last, parse_shift(match["hours"]) if match["hours"] else None)


@dataclass(frozen=True, slots=True)
class Calendar:
    """Weekly shifts in a time zone, less what is closed, and with dated hours on top."""

    zone: ZoneInfo
    shifts: tuple[Shift, ...]
    closed: tuple[Span, ...] = ()
    """Days on which no shift begins, as ordinals. A night shift from the day before runs on."""
    off: tuple[Span, ...] = ()
    """Hours that are taken out of the shifts."""
    extra: tuple[Span, ...] = ()
    """Hours that are open whatever the rest says. Each of the three is sorted and disjoint."""

    @classmethod
    def parse(
        cls, zone: str, shifts: Iterable[str], closed: Iterable[str] = (), extra: Iterable[str] = ()
    ) -> "Calendar":
        """Raises ValueError with the text at fault."""
        return cls(ZoneInfo(zone), tuple(map(parse_shift, shifts))).dated(closed, extra)

    def dated(self, closed: Iterable[str], extra: Iterable[str]) -> "Calendar":
        """With further dates, which outrank those that it has.

        Among the new ones, extra hours outrank closed days, and closed hours outrank both.
        """
        zone, closings = self.zone, list(map(parse_period, closed))
        whole = (period for period in closings if not period.hours)
        days = _joined((one.first.toordinal(), one.last.toordinal() + 1) for one in whole)
        off = _joined(span for period in closings for span in period.spans(zone))
        added = (span for text in extra for span in parse_period(text).spans(zone))
        kept = (
            span
            for span in self.extra
            if not _covers(days, datetime.fromtimestamp(span[0], zone).toordinal())
        )
        return replace(
            self,
            closed=_joined((*self.closed, *days)),
            off=_joined((*self.off, *off)),
            extra=tuple(without(_joined((*kept, *added)), off)),
        )

    def windows(self, start: int, end: int) -> Iterator[Span]:
        """The open time within [start, end), in order. Shifts that touch or overlap are one."""
        opens = closes = start
        for span_start, span_end in self._open_between(start, end):
            if span_start > closes:
                if closes > opens:
                    yield opens, closes
                opens = span_start
            closes = max(closes, min(span_end, end))
        if closes > opens:
            yield opens, closes

    def gaps(self, start: int, end: int) -> list[Span]:
        """The closed time within [start, end)."""
        return gaps_between(self.windows(start, end), start, end)

    def advance(self, start: int, work_s: int) -> int | None:
        """When `work_s` of open time from `start` is over; None if not within the horizon."""
        reached = start
        for opens, closes in self._open_between(start, start + HORIZON_S):
            if work_s <= 0:
                break
            begin = max(opens, reached)
            if closes > begin:
                reached = min(closes, begin + work_s)
                work_s -= reached - begin
        return reached if work_s <= 0 else None

    def open_s(self, start: int, end: int) -> int:
        return sum(closes - opens for opens, closes in self.windows(start, end))

    def _open_between(self, start: int, end: int) -> Iterator[Span]:
        """Each open span that begins before `end` and may last past `start`, by its beginning."""
        spans = self._shifts_between(start, end)
        if self.off:
            spans = without(spans, self.off[bisect_right(self.off, start, key=_END) :])
        if self.extra:
            spans = merge(spans, self.extra[bisect_right(self.extra, start, key=_END) :])
        return takewhile(lambda span: span[0] < end, spans)

    def _shifts_between(self, start: int, end: int) -> Iterator[Span]:
        day = datetime.fromtimestamp(start, self.zone).date() - _DAY
        last_day = datetime.fromtimestamp(end, self.zone).date()
        while day <= last_day and self.shifts:
            if not (self.closed and _covers(self.closed, day.toordinal())):
                yield from _shifts_on(day, self.zone, self.shifts)
            day += _DAY


def without(spans: Iterable[Span], cuts: Sequence[Span]) -> Iterator[Span]:
    """The parts of `spans` outside of `cuts`, disjoint. Both are sorted, and may overlap."""
    at = reached = 0
    for opens, closes in spans:
        while at < len(cuts) and cuts[at][0] < closes:
            if (begin := max(opens, reached)) < cuts[at][0]:
                yield begin, cuts[at][0]
            reached, at = max(reached, cuts[at][1]), at + 1
        if (begin := max(opens, reached)) < closes:
            yield begin, (reached := closes)


def gaps_between(spans: Iterable[Span], start: int, end: int) -> list[Span]:
    """What the sorted spans leave of [start, end)."""
    return list(without([(start, end)], list(spans)))


def _joined(spans: Iterable[Span]) -> tuple[Span, ...]:
    """Sorted, with those that overlap made one."""
    joined: list[Span] = []
    for opens, closes in sorted(spans):
        if joined and opens < joined[-1][1]:
            joined[-1] = joined[-1][0], max(closes, joined[-1][1])
        else:
            joined.append((opens, closes))
    return tuple(joined)


def _covers(spans: tuple[Span, ...], point: int) -> bool:
    at = bisect_right(spans, point, key=_END)
    return at < len(spans) and spans[at][0] <= point


@lru_cache(maxsize=4096)
def _shifts_on(day: date, zone: ZoneInfo, shifts: tuple[Shift, ...]) -> list[Span]:
    # Adding to an aware time moves the wall clock, so a shift keeps its printed hours over a change
    # to summer time.
    midnight = datetime.combine(day, time(), zone)
    spans = (
        (int((midnight + shift.start).timestamp()), int((midnight + shift.end).timestamp()))
        for shift in shifts
        if day.weekday() in shift.weekdays
    )
    return sorted(span for span in spans if span[0] < span[1])
