"""Working time: weekly shifts in a time zone, written out as seconds since 1970."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

DAY_S = 86_400
HORIZON_S = 10 * 365 * DAY_S
"""No open time is looked for further ahead than this."""
LATEST_S = 7_258_118_400
"""The end of the year 2199. No date lies beyond it, and no plan."""

_DAY = timedelta(days=1)
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DASH = r"\s*(?:-|\u2013|\u2014|\bto\b)\s*"
_CLOCK = r"(\d{1,2})(?:[:.](\d{2}))?"
_SHIFT = re.compile(rf"(\D*){_CLOCK}{_DASH}{_CLOCK}")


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
    return frozenset(found or range(7))


def _weekday(text: str, word: str) -> int:
    for number, day in enumerate(_DAYS):
        if len(word) >= 2 and day.startswith(word):
            return number
    raise ValueError(f"{text!r} has no such day as {word!r}; use Mon, Tue, Wed, Thu, Fri, Sat, Sun")


@dataclass(frozen=True, slots=True)
class Calendar:
    """Weekly shifts in a time zone, less the days that are closed."""

    zone: ZoneInfo
    shifts: tuple[Shift, ...]
    closed: frozenset[date] = frozenset()
    """Days on which no shift begins. A night shift from the day before runs to its end."""

    @classmethod
    def parse(cls, zone: str, shifts: Iterable[str], closed: Iterable[str] = ()) -> "Calendar":
        """Raises ValueError with the text at fault."""
        days = frozenset(map(date.fromisoformat, closed))
        return cls(ZoneInfo(zone), tuple(map(parse_shift, shifts)), days)

    def windows(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """The open time within [start, end), in order. Shifts that touch or overlap are one."""
        opens = closes = start
        for shift_start, shift_end in self._shifts_between(start, end):
            if shift_start > closes:
                if closes > opens:
                    yield opens, closes
                opens = shift_start
            closes = max(closes, min(shift_end, end))
        if closes > opens:
            yield opens, closes

    def gaps(self, start: int, end: int) -> list[tuple[int, int]]:
        """The closed time within [start, end)."""
        edges = [start, *(edge for window in self.windows(start, end) for edge in window), end]
        return [(a, b) for a, b in zip(edges[::2], edges[1::2], strict=True) if a < b]

    def advance(self, start: int, work_s: int) -> int | None:
        """When `work_s` of open time from `start` is over; None if not within the horizon."""
        reached = start
        for opens, closes in self._shifts_between(start, start + HORIZON_S):
            if work_s <= 0:
                break
            begin = max(opens, reached)
            if closes > begin:
                reached = min(closes, begin + work_s)
                work_s -= reached - begin
        return reached if work_s <= 0 else None

    def open_s(self, start: int, end: int) -> int:
        return sum(closes - opens for opens, closes in self.windows(start, end))

    def _shifts_between(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """Each shift that begins before `end` and may last past `start`, by its beginning."""
        day = datetime.fromtimestamp(start, self.zone).date() - _DAY
        last_day = datetime.fromtimestamp(end, self.zone).date()
        while day <= last_day and self.shifts:
            if day not in self.closed:
                for span in _shifts_on(day, self.zone, self.shifts):
                    if span[0] < end:
                        yield span
            day += _DAY


@lru_cache(maxsize=4096)
def _shifts_on(day: date, zone: ZoneInfo, shifts: tuple[Shift, ...]) -> list[tuple[int, int]]:
    # Adding to an aware time moves the wall clock, so a shift keeps its printed hours over a change
    # to summer time.
    midnight = datetime.combine(day, time(), zone)
    spans = (
        (int((midnight + shift.start).timestamp()), int((midnight + shift.end).timestamp()))
        for shift in shifts
        if day.weekday() in shift.weekdays
    )
    return sorted(span for span in spans if span[0] < span[1])
