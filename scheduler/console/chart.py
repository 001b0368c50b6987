"""The whole plan in the compact form that the Gantt chart draws."""

import json
from collections.abc import Mapping
from typing import Any

from scheduler.calendars import DAY_S
from scheduler.domain.plans.views import Row
from scheduler.planning.model.plan import Key
from scheduler.service.api.plan_view import PlanView

CLOSED_TIME_DAYS = 400
"""How far ahead closed time is drawn."""


def chart_of(view: PlanView, forecast: Mapping[Key, tuple[int, int]], now: int) -> dict[str, Any]:
    times = [time for _, place in view.rows for time in (place.start, place.end) if time]
    first = max(min(times, default=now), now - 30 * DAY_S) - 7 * DAY_S
    last = min(max([now, *times]) + 14 * DAY_S, now + CLOSED_TIME_DAYS * DAY_S)
    calendars = list(dict.fromkeys(r.calendar for r in view.resources if r.calendar))
    return {
        "position": view.position,
        "revision": view.revision,
        "now": now,
        "calendars": [calendar.gaps(min(first, now), last) for calendar in calendars],
        "resources": [
            {
                "name": resource.name,
                "capacity": resource.capacity,
                "calendar": calendars.index(resource.calendar) if resource.calendar else None,
                "outages": [(o.start, o.end, o.reason) for o in resource.outages],
            }
            for resource in view.resources
        ],
        "bars": [_bar(view, row, forecast) for row in view.rows],
    }


def as_json(chart: dict[str, Any]) -> str:
    """Encodes the chart, its bars in slices, because the encoder blocks all other threads."""
    encode, bars = json.JSONEncoder(separators=(",", ":")).encode, chart["bars"]
    parts = (encode(bars[first : first + 5_000])[1:-1] for first in range(0, len(bars), 5_000))
    rest = encode({key: value for key, value in chart.items() if key != "bars"})
    return f'{{"bars":[{",".join(parts)}],{rest[1:]}'


def _bar(view: PlanView, row: Row, forecast: Mapping[Key, tuple[int, int]]) -> tuple[Any, ...]:
    """One operation's bar, with its fields in the order of `static/chart/layout.js`."""
    key, place = row
    outlook = view.outlooks.get(key)
    state = "running" if outlook else "finished" if key in view.finished else ""
    spread = None
    if outlook and outlook.HasField("high"):
        remaining_s = outlook.remaining.seconds
        spread = outlook.low.seconds - remaining_s, outlook.high.seconds - remaining_s
    marks = state, key[0] in view.late, key in view.pinned
    return (*key, *place[:6], *marks, view.due[key[0]], forecast.get(key), spread)
