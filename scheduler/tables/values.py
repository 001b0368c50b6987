"""Times, durations and numbers as people write them. Each fault quotes the text."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from typing import Any

from scheduler.domain.limits import DURATION_S
from scheduler.tables.reading import DateOrder, DecimalMark
from taktsight_api.errors import BadInput
from taktsight_common import sheets
from taktsight_common.faults import BadFile, Fault
from taktsight_common.workbooks.cells import Formatted, Number

UNITS_S = {
    word: seconds
    for seconds, words in {
        1: "s sec secs second seconds sek sekunde sekunden seg segundos secondes secondi seconden",
        60: "m min mins minute minutes minuten minutos minuti minuty minut",
        3600: "h hr hrs hour hours std stunde stunden hora horas heure heures ore uur uren godz "
        "godziny hod hodiny timmar",
        86_400: "d day days tag tage tagen días dias jour jours giorni dagen dni",
    }.items()
    for word in words.split()
}
MONTH_LANGUAGES = ("en", "de", "fr", "es", "it", "nl", "pt", "pl", "cs")

_CLOCK = re.compile(
    r"(?P<day>.*?\d\.?)(?:t|,? |,? (?:at|um|-) )(?P<hour>\d\d?)"
    r"(?:[:.h](?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,]\d+)?)?|(?= ?(?:[ap]|uhr)))"
    r"(?: ?(?P<half>[ap])\.? ?m\.?| ?uhr| ?h)?"
    r"(?: ?(?P<utc>z|utc|gmt))?(?: ?(?P<offset>[+-]\d\d?)(?::?(?P<offset_minutes>[0-5]\d))?)?"
)
_WEEKDAY = r"(?:[a-z]{2,10}\.?,? )?"
_YEAR_FIRST = re.compile(rf"{_WEEKDAY}(\d{{4}})(?:[-/.] ?(\d\d?)[-/.] ?(\d\d?)\.?|(\d\d)(\d\d))")
_YEAR_LAST = re.compile(rf"{_WEEKDAY}(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{{4}}|\d\d)(?!\d)")
_WEEK = re.compile(
    r"(?:(\d{4})[-/ ]?)?(?:kw|cw|wk?|week|woche)[-. ]*(\d\d?)(?:-([1-7])|[-/.,' ]+(\d{4}|\d\d))?"
)
_PLAIN_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ](?!24)\d\d:\d\d(:\d\d)?(Z|[+-]\d\d:[0-5]\d)?")
_COMPACT = re.compile(r"(\d{8}t\d\d)(\d\d)(\d\d)?(?![\d:])")
_SERIAL = re.compile(r"[4-6]\d{4}(?:[.,]\d+)?")
"""A spreadsheet's count of days, for the years 2009 to 2091."""

_AMOUNT = r"\d[\d.,]*|[.,]\d+"
_PART = re.compile(rf"({_AMOUNT}) ?([^\W\d]+)\.?,? ?(?:and )?")
_DAYS_AND_CLOCK = re.compile(r"^(\d+)[ .](?=\d\d?:\d\d:\d\d)")
_HOURS_MINUTES = re.compile(r"(\d+):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?(?: ?h)?")
_MINUTES_SECONDS = re.compile(r"(\d+):([0-5]\d(?:[.,]\d+)?)( ?min)?")


def parse_time(
    text: str, zone: tzinfo, *, dates: DateOrder | None = None, end_of_day: bool = False
) -> int:
    """Seconds since 1970. `dates` settles 03/04/2027; a day or week alone is its start or end."""
    try:
        day, days, clock, offset = _time_parts(text, dates)
    except ValueError:
        order = f", read as {dates}" if dates and _YEAR_LAST.match(_tidy(text)) else ""
        raise BadInput(f"there is no such date or time as {text!r}{order}") from None
    if not 1970 <= day.year < 2200:
        raise BadInput(f"{text!r} is not in the years 1970 to 2199")
    midnight = datetime.combine(day, time(), offset or zone)
    if clock is None:
        return int((midnight + timedelta(days * end_of_day)).timestamp())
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
        if not text[:4].isdigit() and (match := _YEAR_LAST.match(_tidy(text))):
            first, second = int(match[1]), int(match[3])
            if min(first, second) <= 12 < max(first, second) <= 31:
                orders.add(DateOrder.DMY if first > 12 else DateOrder.MDY)
    return orders.pop() if len(orders) == 1 else None


def _tidy(text: str) -> str:
    return " ".join(text.lower().split()) if len(text) <= 100 else ""


def _time_parts(
    text: str, dates: DateOrder | None
) -> tuple[date, int, timedelta | None, tzinfo | None]:
    """The first day, the number of days that it names, the time of day and the offset."""
    if _PLAIN_ISO.fullmatch(text):  # By far the commonest, and much quicker this way.
        at = datetime.fromisoformat(text)
        return at.date(), 1, timedelta(0, at.hour * 3600 + at.minute * 60 + at.second), at.tzinfo
    tidy = _COMPACT.sub(lambda parts: ":".join(filter(None, parts.groups())), _tidy(text))
    if _SERIAL.fullmatch(tidy):
        days, seconds = divmod(round(float(tidy.replace(",", ".")) * 86_400), 86_400)
        return date(1899, 12, 30) + timedelta(days), 1, timedelta(seconds=seconds) or None, None
    if week := _WEEK.fullmatch(tidy):
        return _day_of_week(week), 1 if week[3] else 7, None, None
    if (clock := _CLOCK.fullmatch(tidy)) and (day := _day(clock["day"], dates)):
        parts = clock.groupdict("")
        return day, 1, _clock(parts), _offset(parts)
    if day := _day(tidy, dates):
        return day, 1, None, None
    raise BadInput(f"{text[:100]!r} is not a date or time; write it as 2027-03-25 14:30")


@lru_cache(maxsize=4096)
def _day(text: str, dates: DateOrder | None) -> date | None:
    """A date in digits is read here, as a library would guess at 03/04. dateparser reads words."""
    if digits := _YEAR_FIRST.fullmatch(text):
        return date(*map(int, filter(None, digits.groups())))
    if digits := _YEAR_LAST.fullmatch(text):
        first, second, year = int(digits[1]), int(digits[3]), _year(digits[4])
        # Whoever writes a date with points writes the day first.
        if dates is None and first != second and max(first, second) <= 12 and digits[2] != ".":
            cause = f"{text!r} may have the day or the month first"
            cure = "write it as year-month-day, or read a file with --dates dmy or --dates mdy"
            raise BadFile([Fault(cause, "date_order", cure, "dates", choices=tuple(DateOrder))])
        month_first = dates == DateOrder.MDY if dates else second > 12
        return date(year, first, second) if month_first else date(year, second, first)
    if ":" in text or len(re.findall(r"\d+", text)) != 2 or not re.search(r"[^\W\d]{3}", text):
        return None
    # With a dash or a zone's name, it would shift the day or take the year for an offset.
    found: datetime | None = _month_names().get_date_data(text.replace("-", " ")).date_obj
    return found.date() if found and not found.tzinfo else None


@cache
def _month_names() -> Any:
    from dateparser.date import DateDataParser

    settings = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"]}
    return DateDataParser(list(MONTH_LANGUAGES), settings=settings)


def _year(digits: str) -> int:
    return int(digits) + (2000 if len(digits) == 2 else 0)


def _day_of_week(week: re.Match[str]) -> date:
    """An ISO week. Without a year, it is the first such week from a quarter of a year ago."""
    number, weekday = int(week[2]), int(week[3] or 1)
    if year := week[1] or week[4]:
        return date.fromisocalendar(_year(year), number, weekday)
    earliest = (datetime.now(UTC) - timedelta(weeks=13)).isocalendar()
    return date.fromisocalendar(earliest.year + (number < earliest.week), number, weekday)


def _clock(parts: dict[str, str]) -> timedelta:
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
        cure = "settle it with --decimal point or --decimal comma"
        fault = Fault(str(error), "decimal_mark", cure, "decimal", choices=tuple(DecimalMark))
        raise BadFile([fault]) from None
    except ValueError as error:
        raise BadInput(str(error)) from None


def parse_duration(text: str, *, decimal_comma: bool | None = False) -> int:
    """Whole seconds, from 90 (minutes), 90s, 1.5 h, 1h30m, 1h30, 1:30 (h:mm) or PT1H30M."""
    return whole_seconds(parse_seconds(text, None, decimal_comma))


def whole_seconds(seconds: float) -> int:
    """Work that takes any time takes at least a second."""
    return max(round(seconds), int(seconds > 0))


def parse_seconds(text: str, unit_s: int | None, decimal_comma: bool | None) -> float:
    """`unit_s` is what the column says of its unit. Under minutes or seconds, 1:30 is m:ss."""
    tidy = _tidy(text)
    if re.match(r"[-\u2212] ?[\d.,]", tidy):
        raise BadInput(f"{text!r} is negative")
    if isinstance(text, Formatted):
        words = re.findall(r"[^\W\d]+", text.shown.lower())
        unit_s = next((UNITS_S[word] for word in words if word in UNITS_S), unit_s)
    seconds = None
    if isinstance(text, Number) or re.fullmatch(r"\+?[\d.,' \u2019]+(e[+-]?\d+)?", tidy):
        seconds = parse_number(text, decimal_comma) * (unit_s or 60)
    elif (clock := _MINUTES_SECONDS.fullmatch(tidy)) and (clock[3] or unit_s in (1, 60)):
        seconds = int(clock[1]) * 60 + float(clock[2].replace(",", "."))
    else:
        with suppress(KeyError):
            seconds = _with_units_s(_DAYS_AND_CLOCK.sub(r"\1d ", tidy), decimal_comma)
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
        seconds += float((clock[3] or "0").replace(",", "."))
        return seconds + int(clock[1]) * 3600 + int(clock[2]) * 60
    if last_unit_s == 3600 and re.fullmatch(r"[0-5]\d", rest):
        return seconds + int(rest) * 60
    return seconds if at and not rest else None
