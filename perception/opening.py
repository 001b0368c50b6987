"""Whether one of a briefing's calendars is open."""

from bisect import bisect_right
from collections.abc import Mapping

from taktsight_api.v1.observation_pb2 import OpenTime


def is_open(calendars: Mapping[str, OpenTime], name: str, wall_time: float) -> bool | None:
    """None if the briefing does not reach that far. No name means always open."""
    if not name:
        return True
    if name not in calendars:
        return None
    periods = calendars[name].periods
    if periods and wall_time >= periods[-1].end_time.seconds:
        return None
    begun = bisect_right(periods, wall_time, key=lambda period: period.start_time.seconds)
    return begun > 0 and wall_time < periods[begun - 1].end_time.seconds
