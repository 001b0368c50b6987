"""What people do with an alarm. Each answer names one alarm, and applies to no other."""

from scheduler.calendars import DAY_S
from scheduler.domain import limits
from scheduler.domain.alarms import faults
from scheduler.domain.alarms.lifecycle import FAULTS, NEEDS_A_LOOK, PERSON_DOWN, SEES_PEOPLE
from scheduler.domain.facts import Fact, Facts, seconds_of
from scheduler.domain.state import State
from taktsight_api.errors import BadInput, Failure, NotFound
from taktsight_api.v1 import events_pb2 as events
from taktsight_api.v1.alarm_pb2 import Alarm, Shelf
from taktsight_api.v1.camera_pb2 import PRIORITY_LOW
from taktsight_api.v1.observation_pb2 import SightObservation

SHELF_S = 7 * DAY_S


def acknowledge(state: State, name: str, person: str) -> Facts:
    """Silences the alarm, and the flood that it stands for."""
    _open_alarm(state, name, person)
    for alarm in list(state.alarms.values()):
        if name in (alarm.name, alarm.group) and not alarm.HasField("acknowledge_time"):
            yield Fact(events.AlarmAcknowledged(name=alarm.name, person=person))
            if faults.is_notice(alarm):
                yield Fact(events.AlarmClosed(name=alarm.name))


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
    """Closes the alarm. A fault that lasts comes back at once, acknowledged, so it stays shown.

    One that needs no answer does not: a stopped station may have lost its camera for good.
    """
    alarm = _open_alarm(state, name, person)
    if (objection := objection_to_reset(state, alarm)) and not force:
        raise Failure(f"{objection}; if you know better, force it", "force")
    yield Fact(events.AlarmClosed(name=name, person=person))
    if alarm.kind in FAULTS and alarm.tracks and alarm.priority != PRIORITY_LOW:
        now = seconds_of(alarm.close_time)
        yield from faults.set_fault(state, alarm.kind, alarm.text, now, **faults.concerns(alarm))
        yield from acknowledge(state, f"alarms/{state.alarms_raised}", person)


def objection_to_reset(state: State, alarm: Alarm) -> str:
    """Why closing the alarm needs force, or "" if it does not."""
    sight = state.sight.get(alarm.camera, SightObservation.STATE_SEEING)
    watched = sight in SEES_PEOPLE and alarm.camera not in state.silent_cameras
    if alarm.tracks and (watched or alarm.kind in FAULTS):
        return f"the cause of {alarm.name} is still there"
    may_be_down = alarm.kind == PERSON_DOWN and alarm.state != Alarm.STATE_RETURNED
    if may_be_down and not alarm.HasField("acknowledge_time"):
        return f"nobody has acknowledged {alarm.name}, and the person was not seen to get up"
    return ""


def _open_alarm(state: State, name: str, person: str = "") -> Alarm:
    limits.refuse(limits.text_faults(person, "person", limits.NAME_LENGTH))
    limits.id_in(name, "alarms")
    if name not in state.alarms:
        raise NotFound(f"there is no open alarm {name}", "name")
    return state.alarms[name]
