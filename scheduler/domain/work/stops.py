"""The times in which a resource stands: its downtimes, and the alarms that stop it."""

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


def present_stops(state: State) -> dict[str, list[Outage]]:
    """By resource: the downtimes and the stopping alarms that are in live state."""
    stops = defaultdict(list)
    alarms = map(downtime_of, filter(stops_station, state.alarms.values()))
    for downtime in (*state.downtimes.values(), *alarms):
        stops[downtime.resource].append(_outage(downtime))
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
        running = (step.progress for step in state.running.values())
        starts = [run.start_time.seconds for run in running if run.resource == stop.resource]
        oldest = min([now - KEPT_S, *starts])
        part = Downtime(
            resource=stop.resource, start_time=stamp(start), end_time=stamp(end), reason=stop.reason
        )
        earlier = state.past_stops.get(stop.resource, ())
        state.past_stops[stop.resource] = [
            *(s for s in earlier if s.end_time.seconds > oldest),
            part,
        ]


def _outage(downtime: Downtime) -> Outage:
    end = optional_seconds(downtime, "end_time")
    return Outage(downtime.start_time.seconds, end, downtime.reason or "downtime")
