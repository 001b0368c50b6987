"""Days, ranges and dated hours as people write them, brought to the form that the site holds."""

import re
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta

from scheduler.calendars import PERIOD_FORMS, parse_period, parse_shift
from scheduler.tables.reading import DateOrder
from scheduler.tables.values import parse_time
from taktsight_api.errors import BadInput

_DASH = r"(?:[-\u2013\u2014]|to|bis)"
_CLOCK = r"\d\d?(?:[:.]\d\d)?"
_HOURS = re.compile(
    rf"(?P<days>.*\d\.?)(?:,? |t)(?P<start>{_CLOCK}) ?{_DASH} ?(?P<end>{_CLOCK})(?: ?uhr)?"
)
_SHORT_END = re.compile(r"(?<![\d:.])([1-9])(?:[:.](\d\d))?$")
_RANGE = re.compile(
    r" ?(?:\.{2,3}|\u2026|[\u2013\u2014]) ?| (?:-|to|bis) "
    r"|(?<=\d[./]\d{4})-|(?<=-\d\d-\d\d)-(?=\d{4})"
)


def days_in(text: str) -> list[str]:
    """The one or two dates of a period, each with its time of day if it is a moment."""
    tidy = " ".join(text[:200].lower().split())
    return _RANGE.split(hours["days"] if (hours := _HOURS.fullmatch(tidy)) else tidy)


def spell_period(text: str, order: DateOrder | None) -> str:
    """Makes "2027-08-02..2027-08-13" of "2.8.2027 - 13.8.2027", and 08:00-16:00 of "8-16"."""
    days, hours = days_in(text), _HOURS.fullmatch(" ".join(text[:200].lower().split()))
    try:
        first, last = (
            datetime.fromtimestamp(parse_time(day, UTC, dates=order, end_of_day=is_end), UTC)
            for day, is_end in ((days[0], False), (days[-1], True))
        )
    except BadInput as error:
        raise BadInput(f"{str(error).partition(';')[0]}; write a {PERIOD_FORMS}") from None
    if first.time() == last.time() == time():
        last_day = last.date() - timedelta(days=last != first)
        spelled = "..".join(map(str, dict.fromkeys((first.date(), last_day))))
    else:
        spelled = f"{first:%Y-%m-%d %H:%M}..{last:%Y-%m-%d %H:%M}"
    if hours:
        if doubt := doubt_about(f"{hours['start']}-{hours['end']}"):
            raise BadInput(doubt)
        spelled += f" {_clock(hours['start'])}-{_clock(hours['end'])}"
    if len(days) > 2 or (first == last and first.time() != time()):
        raise BadInput(f"{text[:200]!r} is no {PERIOD_FORMS}")
    try:
        parse_period(spelled)
    except ValueError as error:
        raise BadInput(str(error)) from None
    return spelled


def _clock(text: str) -> str:
    hours, _, minutes = text.replace(".", ":").partition(":")
    return f"{hours:0>2}:{minutes or '00'}"


def doubt_about(text: str) -> str:
    """The shift 8:00-4:30 is more likely a day on the 12-hour clock than 20.5 hours."""
    if end := _SHORT_END.search(text[:200].strip()):
        with suppress(ValueError):  # `check_site` names those.
            shift, noon = parse_shift(text), timedelta(hours=12)
            if shift.start < noon + timedelta(hours=1) and shift.end - shift.start > noon:
                hour, minute = int(end[1]), end[2] or "00"
                return (
                    f"{text!r} may end in the afternoon or the next morning; "
                    f"write its end as {hour + 12}:{minute} or 0{hour}:{minute}"
                )
    return ""
