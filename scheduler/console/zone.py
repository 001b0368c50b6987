"""A time zone as a table of UTC offsets, so that a browser needs no zone data of its own."""

from bisect import bisect_left
from datetime import datetime
from functools import lru_cache
from typing import Any
from zlib import crc32
from zoneinfo import ZoneInfo

from scheduler.calendars import DAY_S, LATEST_S

SCAN_STEP_S = 5 * DAY_S
"""No zone changes its clocks twice within this time."""


@lru_cache(maxsize=4)
def offset_table(zone: ZoneInfo) -> dict[str, Any]:
    """Pairs of a time and the offset that begins then, and a key that differs when they do."""

    def offset_s(time: int) -> int:
        offset = datetime.fromtimestamp(time, zone).utcoffset()
        return int(offset.total_seconds()) if offset else 0

    offsets = [(0, offset_s(0))]
    for end in range(SCAN_STEP_S, LATEST_S, SCAN_STEP_S):
        if offset_s(end) != offsets[-1][1]:
            times = range(end - SCAN_STEP_S, end + 1)
            change = times[bisect_left(times, True, key=lambda t: offset_s(t) != offsets[-1][1])]
            offsets.append((change, offset_s(change)))
    return {"key": str(crc32(repr(offsets).encode())), "offsets": offsets}
