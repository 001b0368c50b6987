"""Times and durations as people write them. Each fault is a BadInput that quotes the text."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo

from scheduler.domain.limits import DURATION_S
from scheduler.tables.reading import DateOrder
from taktsight_api.errors import BadInput
from taktsight_common import sheets
from taktsight_common.workbooks import Number

UNITS_S = {
    word: seconds
    for seconds, words in {
        1: "s sec secs second seconds sek sekunde sekunden",
        60: "m min mins minute minutes minuten",
        3600: "h hr hrs hour hours std stunde stunden",
        86_400: "d day days tage tagen",
    }.items()
    for word in words.split()
}

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_CLOCK = (
    r"(?P<hour>\d\d?)(?:[:.h](?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,]\d+)?)?|(?= ?[ap]))"
    r"(?: ?(?P<half>[ap])\.? ?m\.?)?"
    r"(?: ?(?P<utc>z|utc|gmt))?(?: ?(?P<offset>[+-]\d\d?)(?::?(?P<offset_minutes>[0-5]\d))?)?"
)
_DAY, _YEAR, _GAP = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>\d{4}|\d\d)", r"[-/., ]{1,2}"
_DATES = (
    r"(?P<year>\d{4})[-/.] ?(?P<month>\d\d?|[a-z]{3,9})[-/.] ?(?P<day>\d\d?)\.?",
    r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
    rf"(?P<first>\d\d?)(?P<mark>[-/.]) ?(?P<next>\d\d?)(?P=mark) ?{_YEAR}",
    rf"{_DAY}(?:{_GAP})?(?P<month>[a-z]{{3,9}})(?:{_GAP})?{_YEAR}",
    rf"(?P<month>[a-z]{{3,9}}){_GAP}{_DAY}{_GAP}{_YEAR}",
)
_TIMES = [re.compile(rf"{_WEEKDAY}{day}(?:(?:t|,? |,? at | - ){_CLOCK})?") for day in _DATES]
_PLAIN_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ](?!24)\d\d:\d\d(:\d\d)?(Z|[+-]\d\d:[0-5]\d)?")
_COMPACT = re.compile(r"(\d{8}t\d\d)(\d\d)(\d\d)?(?![\d:])")
_SERIAL = re.compile(r"[4-6]\d{4}(?:[.,]\d+)?")
"""A spreadsheet's count of days, for the years 2009 to 2091."""

_AMOUNT = r"\d[\d.,]*|[.,]\d+"
_PART = re.compile(rf"({_AMOUNT}) ?([a-z]+)\.?,? ?(?:and )?")
_HOURS_MINUTES = re.compile(r"(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?: ?h)?")


def parse_time(
    text: str, zone: tzinfo, *, dates: DateOrder | None = None, end_of_day: bool = False
) -> int:
    """Seconds since 1970. `dates` settles 03/04/2027; a date alone is its day's start or end."""
    try:
        day, clock, offset = _time_parts(text, dates)
    except ValueError:
        order = f", read as {dates}" if dates and _TIMES[2].fullmatch(_tidy(text)) else ""
        raise BadInput(f"there is no such date or time as {text!r}{order}") from None
    if not 1970 <= day.year < 2200:
        raise BadInput(f"{text!r} is not in the years 1970 to 2199")
    midnight = datetime.combine(day, time(), offset or zone)
    if clock is None:
        return int((midnight + timedelta(days=end_of_day)).timestamp())
    moment = midnight + clock
    earlier, later = moment.timestamp(), moment.replace(fold=1).timestamp()
    # Where the clocks change at midnight, 00:00 still means the start of the day.
    if earlier != later and clock % timedelta(days=1):
        fault = "comes twice" if earlier < later else "does not exist"
        raise BadInput(
            f"{text!r} {fault} in {zone}, as the clocks change; "
            f"write it with an offset, as in {moment.isoformat(timespec='minutes')}"
        )
    return int(earlier)


def shown_date_order(texts: Iterable[str]) -> DateOrder | None:
    """The order that dates such as 25/03/2027 show, if there are some and they agree."""
    orders = set()
    for text in texts:
        if not text[:4].isdigit() and (match := _TIMES[2].fullmatch(_tidy(text))):
            first, second = int(match["first"]), int(match["next"])
            if min(first, second) <= 12 < max(first, second) <= 31:
                orders.add(DateOrder.DMY if first > 12 else DateOrder.MDY)
    return orders.pop() if len(orders) == 1 else None


def _tidy(text: str) -> str:
    return " ".join(text.lower().split()) if len(text) <= 100 else ""


def _time_parts(text: str, dates: DateOrder | None) -> tuple[date, timedelta | None, tzinfo | None]:
    if _PLAIN_ISO.fullmatch(text):  # By far the commonest, and much quicker this way.
        at = datetime.fromisoformat(text)
        return at.date(), timedelta(0, at.hour * 3600 + at.minute * 60 + at.second), at.tzinfo
    tidy = _COMPACT.sub(lambda parts: ":".join(filter(None, parts.groups())), _tidy(text))
    if _SERIAL.fullmatch(tidy):
        days, seconds = divmod(round(float(tidy.replace(",", ".")) * 86_400), 86_400)
        return date(1899, 12, 30) + timedelta(days), timedelta(seconds=seconds) or None, None
    for form in _TIMES:
        if match := form.fullmatch(tidy):
            parts = match.groupdict("")
            return _date(text, parts, dates), _clock(parts), _offset(parts)
    raise BadInput(f"{text[:100]!r} is not a date or time; write it as 2027-03-25 14:30")


def _date(text: str, parts: dict[str, str], dates: DateOrder | None) -> date:
    year = int(parts["year"]) + (2000 if len(parts["year"]) == 2 else 0)
    if "first" not in parts:
        month = parts["month"]
        if month.isdigit():
            return date(year, int(month), int(parts["day"]))
        named = [name.startswith(month) for name in _MONTHS].index(True)
        return date(year, named + 1, int(parts["day"]))
    first, second = int(parts["first"]), int(parts["next"])
    # Whoever writes a date with points writes the day first.
    if dates is None and first != second and max(first, second) <= 12 and parts["mark"] != ".":
        raise BadInput(
            f"{text!r} may have the day or the month first; "
            "write it as year-month-day, or read a file with --dates dmy or --dates mdy"
        )
    month_first = dates == DateOrder.MDY if dates else second > 12
    return date(year, first, second) if month_first else date(year, second, first)


def _clock(parts: dict[str, str]) -> timedelta | None:
    if not parts["hour"]:
        return None
    hour, minute, second = (int(parts[name] or 0) for name in ("hour", "minute", "second"))
    if parts["half"] and hour <= 12:
        hour = hour % 12 + 12 * (parts["half"] == "p")
    if max(minute, second) > 59 or (hour, minute, second) > (24, 0, 0):
        raise ValueError
    if parts["half"] == "a" and hour > 12:
        raise ValueError
    return timedelta(hours=hour, minutes=minute, seconds=second)


def _offset(parts: dict[str, str]) -> tzinfo | None:
    if not parts["offset"]:
        return UTC if parts["utc"] else None
    span = timedelta(hours=abs(int(parts["offset"])), minutes=int(parts["offset_minutes"] or 0))
    return timezone(-span if parts["offset"].startswith("-") else span)


def parse_number(text: str, decimal_comma: bool | None) -> float:
    try:
        return sheets.parse_number(text, decimal_comma)
    except sheets.AmbiguousNumber as error:
        raise BadInput(f"{error}; settle it with --decimal point or --decimal comma") from None
    except ValueError as error:
        raise BadInput(str(error)) from None


def parse_duration(text: str, *, unit_s: int = 60, decimal_comma: bool | None = False) -> int:
    """Whole seconds, from 90 (in `unit_s`), 90s, 1.5 h, 1h30m, 1h30, 1:30 (h:mm) or PT1H30M."""
    return whole_seconds(parse_seconds(text, unit_s, decimal_comma))


def whole_seconds(seconds: float) -> int:
    """Work that takes any time takes at least a second."""
    return max(round(seconds), int(seconds > 0))


def parse_seconds(text: str, unit_s: int, decimal_comma: bool | None) -> float:
    tidy = _tidy(text)
    if re.match(r"[-\u2212] ?[\d.,]", tidy):
        raise BadInput(f"{text!r} is negative")
    seconds = None
    if isinstance(text, Number) or re.fullmatch(r"\+?[\d.,' \u2019]+(e[+-]?\d+)?", tidy):
        seconds = parse_number(text, decimal_comma) * unit_s
    else:
        with suppress(KeyError):
            seconds = _with_units_s(tidy, decimal_comma)
    if seconds is None:
        raise BadInput(f"{text[:100]!r} is not a duration; write it as 90, 90s, 1h30m or 1:30")
    if seconds > DURATION_S:
        raise BadInput(f"{text!r} is longer than the limit of 5 years")
    return seconds


def _with_units_s(tidy: str, decimal_comma: bool | None) -> float | None:
    if iso := re.fullmatch(r"p(?=.*\d)(\d+d)?(?:t(.+))?", tidy):
        tidy = "".join(iso.groups(""))
    seconds, last_unit_s, at = 0.0, DURATION_S, 0
    while part := _PART.match(tidy, at):
        if UNITS_S[part[2]] >= last_unit_s:
            return None
        last_unit_s, at = UNITS_S[part[2]], part.end()
        seconds += parse_number(part[1], decimal_comma) * last_unit_s
    rest = tidy[at:]
    if (clock := _HOURS_MINUTES.fullmatch(rest)) and last_unit_s > 3600:
        return seconds + int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3] or 0)
    if last_unit_s == 3600 and re.fullmatch(r"[0-5]\d", rest):
        return seconds + int(rest) * 60
    return seconds if at and not rest else None
