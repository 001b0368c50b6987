"""The times in which a resource stands or an operator is away: downtimes, and stopping alarms."""

from collections import defaultdict

from scheduler.calendars import DAY_S
from scheduler.domain.alarms import stops_station
from scheduler.domain.facts import optional_seconds, stamp
from scheduler.domain.state import State
from scheduler.planning.model.problem import Outage
from taktsight_api.v1.alarm_pb2 import Alarm
from taktsight_api.v1.work_pb2 import Downtime

KEPT_S = 14 * DAY_S
"""A past stop is kept this long for starts that are reported late, and while work runs over it."""


def operator_key(name: str) -> str:
    """Stops go by a resource's name, or by this for an operator: no name has a line break."""
    return f"\n{name}"


def stop_key(stop: Downtime) -> str:
    return operator_key(stop.operator) if stop.operator else stop.resource


def present_stops(state: State) -> dict[str, list[Outage]]:
    """By resource: the downtimes and the stopping alarms that are in live state."""
    stops = defaultdict(list)
    alarms = map(downtime_of, filter(stops_station, state.alarms.values()))
    for downtime in (*state.downtimes.values(), *alarms):
        stops[stop_key(downtime)].append(_outage(downtime))
    return stops


def stops_on(
    state: State, resource: str, since: int | None, present: dict[str, list[Outage]]
) -> tuple[Outage, ...]:
    """A resource's `present_stops`, and its past ones that ended after `since`, by their start."""
    past = () if since is None else state.past_stops.get(resource, ())
    overlapping = (_outage(stop) for stop in past if stop.end_time.seconds > (since or 0))
    return tuple(sorted((*present.get(resource, ()), *overlapping), key=lambda stop: stop.start))


def downtime_of(alarm: Alarm) -> Downtime:
    """The stop that an alarm causes, which lasts until further notice."""
    reason = f"{alarm.name}: {alarm.text}"
    return Downtime(resource=alarm.resource, start_time=alarm.raise_time, reason=reason)


def keep_past_part(state: State, stop: Downtime, now: int) -> None:
    """For the fold: remembers how long a stop that leaves live state had lasted."""
    start, end = stop.start_time.seconds, min(stop.end_time.seconds or now, now)
    if start < end:
        oldest = min(now - KEPT_S, busy_since(state).get(key := stop_key(stop), now))
        part = Downtime(start_time=stamp(start), end_time=stamp(end), reason=stop.reason)
        part.resource, part.operator = stop.resource, stop.operator
        earlier = state.past_stops.get(key, ())
        state.past_stops[key] = [*(s for s in earlier if s.end_time.seconds > oldest), part]


def busy_since(state: State) -> dict[str, int]:
    """By the key of its stops: the earliest start of the running work that holds each."""
    since: dict[str, int] = {}
    for progress in (operation.progress for operation in state.running.values()):
        start, needs = progress.start_time.seconds, (need.resource for need in progress.needs)
        for key in (progress.resource, operator_key(progress.operator), *needs):
            since[key] = min(start, since.get(key, start))
    return since


def _outage(downtime: Downtime) -> Outage:
    end = optional_seconds(downtime, "end_time")
    return Outage(downtime.start_time.seconds, end, downtime.reason or "downtime")
