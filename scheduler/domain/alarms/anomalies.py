"""Turns the anomalies that a camera reports into alarms.

Each person down is an alarm of their own. Other anomalies of one kind in one zone share one.
"""

from scheduler.domain.alarms.lifecycle import (
    FAULTS,
    NEEDS_A_LOOK,
    PERSON_DOWN,
    joined,
    leave,
    raised,
)
from scheduler.domain.facts import Fact, Facts, seconds_of
from scheduler.domain.state import State
from taktsight_api.v1 import events_pb2 as events
from taktsight_api.v1.alarm_pb2 import Alarm
from taktsight_api.v1.camera_pb2 import PRIORITY_EMERGENCY, PRIORITY_MEDIUM, Rule
from taktsight_api.v1.observation_pb2 import AnomalyObservation
from taktsight_common.rules import rules_for


def observe_anomaly(
    state: State, camera: str, seen: AnomalyObservation, at: float, origin: str = ""
) -> Facts:
    """`origin` names the observation. It identifies a new alarm if the camera gives no identity."""
    kind = Rule.Kind.Name(seen.kind).removeprefix("KIND_").lower()
    of_kind = [a for a in state.alarms.values() if (a.kind, a.camera) == (kind, camera)]
    alarm = next((a for a in reversed(of_kind) if _belongs(seen, a)), None)
    if seen.state == AnomalyObservation.STATE_CLEARED:
        # A clearing that is older than the alarm belongs to an earlier anomaly.
        if alarm and seen.track in alarm.tracks and at >= seconds_of(alarm.raise_time):
            yield from leave(alarm, seen.track, at)
        return
    begins = seen.state == AnomalyObservation.STATE_SUSPECTED
    if alarm is None:
        alarm = _alarm_for(state, kind, camera, seen)
        alarm.identity = seen.identity or origin
        yield raised(state, alarm, at)
    elif (begins and kind != PERSON_DOWN) or seen.track not in alarm.tracks:
        yield joined(alarm, seen.track, at)
    if not begins and state.alarms[alarm.name].state != Alarm.STATE_CONFIRMED:
        yield Fact(events.AlarmConfirmed(name=alarm.name), at)


def lose_sight(state: State, camera: str, at: float, for_good: bool) -> Facts:
    """Blind means unknown, never safe: a suspected person down is confirmed, and does not return.

    `for_good`: the camera's run is over, so its tracks will never clear.
    """
    for alarm in list(state.alarms.values()):
        if alarm.camera != camera or alarm.kind in FAULTS:
            continue
        if alarm.kind == PERSON_DOWN and alarm.state == Alarm.STATE_SUSPECTED:
            yield Fact(events.AlarmConfirmed(name=alarm.name), at)
        for track in alarm.tracks[:] if for_good else ():
            yield from leave(alarm, track, at, returns=alarm.kind != PERSON_DOWN)


def _belongs(seen: AnomalyObservation, alarm: Alarm) -> bool:
    """Whether an anomaly is part of an open alarm of its kind and camera."""
    if alarm.kind != PERSON_DOWN:
        return alarm.zone == seen.zone
    if seen.identity:
        return seen.identity == alarm.identity and alarm.state != Alarm.STATE_RETURNED
    return alarm.zone == seen.zone and seen.track in alarm.tracks


def _alarm_for(state: State, kind: str, camera: str, seen: AnomalyObservation) -> Alarm:
    # The camera may be working from a rule that has since been deleted.
    fallback = Rule(priority=PRIORITY_EMERGENCY if kind == PERSON_DOWN else PRIORITY_MEDIUM)
    rule = rules_for(state.site, camera).get(seen.rule, fallback)
    stations = (
        name
        for name, resource in state.site.resources.items()
        if resource.camera == camera and resource.zone in (seen.zone, "")
    )
    resource = min(stations, default="")
    stops = rule.stops_station and bool(resource)
    return Alarm(
        kind=kind,
        rule=seen.rule,
        camera=camera,
        zone=seen.zone,
        resource=resource,
        priority=rule.priority,
        text=seen.text,
        latches=kind == PERSON_DOWN or (stops and kind not in NEEDS_A_LOOK),
        stops_station=stops,
        tracks=[seen.track],
    )
