"""Time zones, all from the `tzdata` package, whatever the age of the system's own zone files."""

import re
import zoneinfo
from functools import lru_cache

# This holds for the whole process, so that no library reads the other source either.
zoneinfo.reset_tzpath(())
zoneinfo.ZoneInfo.clear_cache()

LOCAL = "localtime"
"""Stands for the zone that this machine is set to."""


@lru_cache(maxsize=64)
def find_zone(name: str) -> zoneinfo.ZoneInfo | None:
    """The zone of this name, whose `key` is one that other machines and browsers know too."""
    try:
        if name == LOCAL:
            import tzlocal

            name = tzlocal.get_localzone_name() or ""
        name = re.sub(r"^(posix|right)/", "", name)  # Folders of the system's zone files.
        # `zoneinfo` tries to import a package for each part of the name.
        is_name = re.fullmatch(r"[\w+-]{1,30}(/[\w+-]{1,30}){0,2}", name)
        return zoneinfo.ZoneInfo(name) if is_name else None
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        return None


def zone_named(name: str) -> zoneinfo.ZoneInfo:
    """UTC stands in for no name, and for a stored one that means nothing on this machine."""
    return find_zone(name) or zoneinfo.ZoneInfo("UTC")
