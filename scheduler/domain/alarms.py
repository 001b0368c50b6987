"""An alarm's life, after ISA-18.2.

The camera decides that an anomaly is suspected, confirmed or cleared. Here anomalies become
alarms, which group, latch, and are acknowledged, shelved and reset.
"""

from scheduler.calendars import DAY_S
from scheduler.domain import limits
from scheduler.domain.facts import Fact, Facts, seconds_of, stamp
from scheduler.domain.state import State
from taktsight_api.errors import BadInput, Failure, NotFound
from taktsight_api.v1 import events_pb2 as events
from taktsight_api.v1.alarm_pb2 import Alarm, Shelf
from taktsight_api.v1.camera_pb2 import PRIORITY_EMERGENCY, PRIORITY_HIGH, PRIORITY_MEDIUM, Rule
from taktsight_api.v1.observation_pb2 import AnomalyObservation, SightObservation
from taktsight_common.rules import rules_for

PERSON_DOWN = "person_down"
FAULTS = ("camera_blind", "camera_silent", "board_missing")
NEEDS_A_LOOK = ("machine_failure", "tool_breakage")
"""A camera can only suspect these, so they stop a station once a person has verified them."""

SEES_PEOPLE = (SightObservation.STATE_SEEING, SightObservation.STATE_NO_OBJECTS)

FLICKER_S = 10
"""An anomaly that comes back within this time is the same one."""
FLOOD_COUNT, FLOOD_S = 10, 600
"""ISA-18.2's measure of a flood: more than ten alarms in ten minutes."""
SHELF_S = 7 * DAY_S


def is_latched(alarm: Alarm) -> bool:
    return alarm.latches and alarm.HasField("confirm_time")


def stands(alarm: Alarm) -> bool:
    """It is confirmed, or was and has latched."""
    return alarm.state == Alarm.STATE_CONFIRMED or is_latched(alarm)


def is_unanswered(alarm: Alarm) -> bool:
    return stands(alarm) and not (alarm.HasField("acknowledge_time") or alarm.HasField("shelf"))


def stops_station(alarm: Alarm) -> bool:
    certain = bool(alarm.verifier) if alarm.kind in NEEDS_A_LOOK else alarm.HasField("confirm_time")
    return alarm.stops_station and certain


def observe_anomaly(state: State, camera: str, seen: AnomalyObservation, at: float) -> Facts:
    kind = Rule.Kind.Name(seen.kind).removeprefix("KIND_").lower()
    alarm = _find(state, kind, camera, seen.zone)
    if seen.state == AnomalyObservation.STATE_CLEARED:
        # A clearing that is older than the alarm belongs to an earlier anomaly.
        if alarm and seen.track in alarm.tracks and at >= seconds_of(alarm.raise_time):
            yield from _leave(alarm, seen.track, at)
        return
    if alarm is None:
        alarm = _anomaly_alarm(state, kind, camera, seen)
        yield _raise(state, alarm, at)
    elif seen.state == AnomalyObservation.STATE_SUSPECTED or seen.track not in alarm.tracks:
        yield _join(alarm, seen.track, at)
    if seen.state == AnomalyObservation.STATE_CONFIRMED and _has_to_sound(state.alarms[alarm.name]):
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
            yield from _leave(alarm, track, at, returns=alarm.kind != PERSON_DOWN)


def set_fault(
    state: State, kind: str, text: str, at: float, camera: str = "", board: str = ""
) -> Facts:
    """Raises a fault of a camera or board or, with no `text`, says that it is over."""
    alarm = _find(state, kind, camera, board=board)
    if not text:
        if alarm and alarm.tracks:
            yield from _leave(alarm, 0, at)
        return
    if alarm is None:
        alarm = Alarm(kind=kind, camera=camera, board=board, text=text, tracks=[0])
        alarm.priority = PRIORITY_HIGH
        yield _raise(state, alarm, at)
    elif not alarm.tracks:
        yield _join(alarm, 0, at)
    if state.alarms[alarm.name].state != Alarm.STATE_CONFIRMED:
        yield Fact(events.AlarmConfirmed(name=alarm.name), at)


def acknowledge(state: State, name: str, person: str) -> Facts:
    _open_alarm(state, name, person)
    for alarm in list(state.alarms.values()):
        if name in (alarm.name, alarm.group) and not alarm.HasField("acknowledge_time"):
            yield Fact(events.AlarmAcknowledged(name=alarm.name, person=person))


def shelve(state: State, name: str, shelf: Shelf, now: float) -> Facts:
    _open_alarm(state, name, shelf.person)
    if not shelf.reason.strip():
        raise BadInput("say why the alarm is shelved", "reason")
    limits.refuse(limits.text_faults(shelf.reason, "reason"))
    limits.refuse(limits.time_faults(shelf, "end_time"))
    if not now < seconds_of(shelf.end_time) <= now + SHELF_S:
        raise BadInput("an alarm is shelved until a time within the next 7 days", "end_time")
    yield Fact(events.AlarmShelved(name=name, shelf=shelf))


def unshelve(state: State, name: str) -> Facts:
    if _open_alarm(state, name).HasField("shelf"):
        yield Fact(events.AlarmUnshelved(name=name))


def verify(state: State, name: str, person: str) -> Facts:
    alarm = _open_alarm(state, name, person)
    if alarm.kind not in NEEDS_A_LOOK:
        raise Failure(f"{name} is no suspected failure of a machine or tool", "name")
    if not alarm.HasField("confirm_time"):
        yield Fact(events.AlarmConfirmed(name=name))
    if not alarm.verifier:
        yield Fact(events.AlarmVerified(name=name, person=person))
    yield from acknowledge(state, name, person)


def reset(state: State, name: str, person: str, force: bool) -> Facts:
    alarm = _open_alarm(state, name, person)
    sight = state.sight.get(alarm.camera, SightObservation.STATE_SEEING)
    seen = sight in SEES_PEOPLE and alarm.camera not in state.silent_cameras
    if alarm.tracks and (seen or alarm.kind in FAULTS) and not force:
        raise Failure(f"the cause of {name} is still there; if you know better, force it", "force")
    yield Fact(events.AlarmClosed(name=name, person=person))


def _has_to_sound(alarm: Alarm) -> bool:
    """Whoever has silenced it for one person down has not yet heard of a second."""
    is_another = alarm.kind == PERSON_DOWN and len(alarm.tracks) > 1
    is_silenced = alarm.HasField("acknowledge_time")
    return alarm.state != Alarm.STATE_CONFIRMED or (is_another and is_silenced)


def _open_alarm(state: State, name: str, person: str = "") -> Alarm:
    limits.refuse(limits.text_faults(person, "person", limits.NAME_LENGTH))
    limits.id_in(name, "alarms")
    if name not in state.alarms:
        raise NotFound(f"there is no open alarm {name}", "name")
    return state.alarms[name]


def _find(state: State, kind: str, camera: str, zone: str = "", board: str = "") -> Alarm | None:
    wanted = (kind, camera, zone, board)
    return next(
        (a for a in state.alarms.values() if (a.kind, a.camera, a.zone, a.board) == wanted), None
    )


def _anomaly_alarm(state: State, kind: str, camera: str, seen: AnomalyObservation) -> Alarm:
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


def _raise(state: State, alarm: Alarm, at: float) -> Fact:
    alarm.name = f"alarms/{state.alarms_raised + 1}"
    alarm.state, alarm.occurrences = Alarm.STATE_SUSPECTED, 1
    alarm.raise_time.CopyFrom(stamp(at))
    recent = [
        other
        for other in state.alarms.values()
        if other.priority != PRIORITY_EMERGENCY and seconds_of(other.raise_time) > at - FLOOD_S
    ]
    # An emergency is never one of many.
    if alarm.priority != PRIORITY_EMERGENCY and len(recent) >= FLOOD_COUNT:
        head = recent[-1].group or recent[-1].name
        alarm.group = head if head in state.alarms else recent[-1].name
    return Fact(events.AlarmRaised(alarm=alarm), at)


def _join(alarm: Alarm, track: int, at: float) -> Fact:
    fresh = not alarm.tracks and at > seconds_of(alarm.return_time) + FLICKER_S
    return Fact(events.AlarmJoined(name=alarm.name, track=track, fresh=fresh), at)


def _leave(alarm: Alarm, track: int, at: float, returns: bool = True) -> Facts:
    yield Fact(events.AlarmLeft(name=alarm.name, track=track), at)
    if returns and not alarm.tracks:
        yield Fact(events.AlarmReturned(name=alarm.name), at)
