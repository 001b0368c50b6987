"""The whole plan in the compact form that the Gantt chart draws."""

import json
from collections.abc import Mapping
from typing import Any

from scheduler.calendars import DAY_S
from scheduler.domain.plans.views import Row
from scheduler.planning.model.plan import Key
from scheduler.planning.model.problem import Operator, Resource
from scheduler.service.api.plan_view import PlanView

CLOSED_TIME_DAYS = 400
"""How far ahead closed time is drawn."""


def chart_of(view: PlanView, forecast: Mapping[Key, tuple[int, int]], now: int) -> dict[str, Any]:
    times = [time for _, place in view.rows for time in (place.start, place.end) if time]
    first = max(min(times, default=now), now - 30 * DAY_S) - 7 * DAY_S
    last = min(max([now, *times]) + 14 * DAY_S, now + CLOSED_TIME_DAYS * DAY_S)
    holders: list[Resource | Operator] = [*view.resources, *view.operators]
    calendars = dict.fromkeys(holder.calendar for holder in holders if holder.calendar)
    numbers = {calendar: number for number, calendar in enumerate(calendars)}

    def row(holder: Resource | Operator) -> dict[str, Any]:
        return {
            "name": holder.name,
            "calendar": numbers[holder.calendar] if holder.calendar else None,
            "outages": [(o.start, o.end, o.reason) for o in holder.outages],
        }

    return {
        "position": view.position,
        "shape": view.reshaped_position,
        "revision": view.revision,
        "now": now,
        "calendars": [calendar.gaps(min(first, now), last) for calendar in calendars],
        "resources": [
            row(r) | {"capacity": r.capacity, "isBatch": r.batch} for r in view.resources
        ],
        "operators": [row(operator) | {"isOperator": True} for operator in view.operators],
        "assemblies": [(job, part, step) for (job, step), part in view.parts],
        "bars": [_bar(view, row, forecast) for row in (*view.rows, *view.broken_off.items())],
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
    state = "running" if key in view.outlooks else "finished" if key in view.finished else ""
    state = "cancelled" if key in view.broken_off else state
    marks = state, key[0] in view.late, key in view.pinned
    dates = view.due[key[0]], forecast.get(key), view.ranges.get(key)
    return (*key, *place, *marks, *dates, key in view.only_set_up)
