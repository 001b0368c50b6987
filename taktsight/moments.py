"""A point in the log, as the command line names it."""

import re
from typing import NamedTuple
from zoneinfo import ZoneInfo

from scheduler.tables.values import parse_time


class Moment(NamedTuple):
    """A point in the log, given either by its position or by its recorded time."""

    position: int | None = None
    recorded_us: int | None = None


def parse_moment(text: str, zone: ZoneInfo) -> Moment:
    """A time keeps its fraction of a second, so that an event's own `recorded_at` includes it."""
    if re.fullmatch(r"\d{1,18}", text := text.strip()):
        return Moment(position=int(text))
    microseconds = 0
    if fraction := re.search(r"(?<=:\d\d:\d\d)[.,](\d+)", text):
        microseconds = int(fraction[1][:6].ljust(6, "0"))
        text = text[: fraction.start()] + text[fraction.end() :]
    return Moment(recorded_us=parse_time(text, zone) * 1_000_000 + microseconds)
