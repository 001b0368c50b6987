"""Times, and points in the log, as the command line names them."""

import re
import time
from datetime import UTC, datetime
from typing import TYPE_CHECKING, NamedTuple
from zoneinfo import ZoneInfo

from scheduler.domain.plant.site import zone_of
from scheduler.tables.values import parse_time
from taktsight_api.v1.site_service_pb2 import GetSiteRequest

if TYPE_CHECKING:
    from taktsight_api.client import Client


class Moment(NamedTuple):
    """A point in the log, given either by its position or by its recorded time."""

    position: int | None = None
    recorded_us: int | None = None


def parse_moment(text: str, zone: ZoneInfo, latest_s: float | None = None) -> Moment:
    """A time includes all of its second, as listings cut the fraction off, unless it gives one.

    One without a year, as the console shows it, is in the year up to `latest_s`, or up to now.
    """
    if re.fullmatch(r"\d{1,18}", text := text.strip()):
        return Moment(position=int(text))
    microseconds = 999_999
    if fraction := re.search(r"(?<=:\d\d:\d\d)[.,](\d+)", text):
        microseconds = int(fraction[1][:6].ljust(6, "0"))
        text = text[: fraction.start()] + text[fraction.end() :]
    if shown := re.fullmatch(r"(?:[A-Za-z]{3},? )?(\d\d? [A-Za-z]{3}),? ([\d:]{4,8})", text):
        latest = datetime.fromtimestamp(latest_s or time.time(), zone)
        month = datetime.fromtimestamp(parse_time(f"{shown[1]} 2028", UTC), UTC).month
        text = f"{shown[1]} {latest.year - (month > latest.month)} {shown[2]}"
    return Moment(recorded_us=parse_time(text, zone) * 1_000_000 + microseconds)


def site_zone(client: "Client") -> ZoneInfo:
    return zone_of(client.site.GetSite(GetSiteRequest()))


def site_time(client: "Client", text: str | None, end_of_day: bool = False) -> int | None:
    """A time in the running scheduler's zone. A time of day alone is today's."""
    if text is None:
        return None
    zone = site_zone(client)
    if re.fullmatch(r"\d\d?:\d\d(:\d\d)?", text := text.strip()):
        text = f"{datetime.now(zone):%Y-%m-%d} {text}"
    return parse_time(text, zone, end_of_day=end_of_day)
