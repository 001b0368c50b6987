"""What the site page shows beside the site itself."""

from datetime import timedelta
from typing import Any

from scheduler.calendars import parse_shift
from scheduler.domain.state import State
from scheduler.domain.work.jobs import is_open

_MINUTE = timedelta(minutes=1)


def site_outline(state: State) -> dict[str, Any]:
    """Each shift's text as days and minutes, and the resources that only open work names."""
    texts = {text for calendar in state.site.calendars.values() for text in calendar.shifts}
    return {
        "etag": state.site.etag or "0",
        "shifts": {text: _shift(text) for text in texts},
        "unlisted": [] if state.site.resources else sorted(_resources_in_use(state)),
    }


def _shift(text: str) -> dict[str, Any]:
    shift = parse_shift(text)
    minutes = {"start": shift.start // _MINUTE, "end": shift.end // _MINUTE}
    return {"days": sorted(shift.weekdays), **minutes}


def _resources_in_use(state: State) -> set[str]:
    jobs = filter(is_open, state.jobs.values())
    options = (option for job in jobs for step in job.operations for option in step.options)
    return {name for o in options for name in (o.resource, *(need.resource for need in o.needs))}
