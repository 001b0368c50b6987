"""What all alarms share: their kinds, what their states mean, and the steps between those."""

from google.protobuf.message import Message

from scheduler.domain.facts import Fact, Facts, seconds_of, stamp
from scheduler.domain.state import State
from taktsight_api.v1 import events_pb2 as events
from taktsight_api.v1.alarm_pb2 import Alarm
from taktsight_api.v1.camera_pb2 import (
    PRIORITY_EMERGENCY,
    PRIORITY_HIGH,
    PRIORITY_LOW,
    PRIORITY_MEDIUM,
)
from taktsight_api.v1.observation_pb2 import SightObservation

PERSON_DOWN = "person_down"
NEEDS_A_LOOK = ("machine_failure", "tool_breakage")
"""A camera can only suspect these, so they stop a station once a person has verified them."""

FAULTS = {
    "board_missing": PRIORITY_HIGH,
    "camera_blind": PRIORITY_HIGH,
    "camera_silent": PRIORITY_HIGH,
    "certificate_expiring": PRIORITY_MEDIUM,
    "clock_jumped": PRIORITY_MEDIUM,
    "credentials_unreadable": PRIORITY_HIGH,
    "events_lost": PRIORITY_HIGH,
    "job_set_aside": PRIORITY_MEDIUM,
    "log_unwritable": PRIORITY_HIGH,
    "plan_stale": PRIORITY_HIGH,
    "site_file_conflict": PRIORITY_MEDIUM,
    "station_stopped": PRIORITY_LOW,
    "webhook_failing": PRIORITY_HIGH,
}
"""The kinds that no rule raises, and their priorities. None sounds. HIGH lights the fault LED, and
LOW needs no answer: it does not escalate, and closes by itself."""

SEES_PEOPLE = (
    SightObservation.STATE_SEEING,
    SightObservation.STATE_NO_OBJECTS,
    SightObservation.STATE_CROWDED,
)

FLICKER_S = 10
"""A cause that comes back within this time is the same one, unless it is a person down."""
FLOOD_COUNT, FLOOD_S = 10, 600
"""ISA-18.2's measure of a flood: more than ten alarms in ten minutes."""
ESCALATIONS = 3


def is_emergency(alarm: Alarm) -> bool:
    """An emergency is never grouped, and is answered by itself."""
    return alarm.priority == PRIORITY_EMERGENCY or alarm.kind == PERSON_DOWN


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


def next_step(state: State, alarm: Alarm) -> tuple[float, Message] | None:
    """When time alone next changes the alarm, and the event that says so."""
    settled = not (is_latched(alarm) or alarm.verifier)
    needs_answer = alarm.HasField("confirm_time") and FAULTS.get(alarm.kind) != PRIORITY_LOW
    seen_to = alarm.HasField("acknowledge_time") or not needs_answer
    if alarm.state == Alarm.STATE_RETURNED and settled and seen_to:
        return seconds_of(alarm.return_time) + FLICKER_S, events.AlarmClosed(name=alarm.name)
    if alarm.HasField("shelf"):
        return seconds_of(alarm.shelf.end_time), events.AlarmUnshelved(name=alarm.name)
    if (
        needs_answer
        and is_unanswered(alarm)
        and alarm.escalations < ESCALATIONS
        and not alarm.group
    ):
        since = max(seconds_of(alarm.confirm_time), seconds_of(alarm.escalate_time))
        wait_s = 60 * (state.site.alarms.escalate_minutes or 2)
        return since + wait_s, events.AlarmEscalated(name=alarm.name)
    return None


def due_steps(state: State, now: float) -> Facts:
    for alarm in list(state.alarms.values()):
        if (step := next_step(state, alarm)) and step[0] <= now:
            yield Fact(step[1])


def key_of(alarm: Alarm) -> tuple[str, str, str]:
    """Tells alarms apart even if one that was raised while the log was away is renumbered."""
    return alarm.kind, alarm.camera, alarm.identity or alarm.name


def same_as(state: State, seen: Alarm) -> Alarm | None:
    """The open alarm of which `seen` is an earlier copy."""
    likely_first = filter(None, (state.alarms.get(seen.name), *state.alarms.values()))
    return next((alarm for alarm in likely_first if key_of(alarm) == key_of(seen)), None)


def raised(state: State, alarm: Alarm, at: float) -> Fact:
    """Gives a new alarm its name and, in a flood, its group."""
    alarm.name = f"alarms/{state.alarms_raised + 1}"
    alarm.state, alarm.occurrences = Alarm.STATE_SUSPECTED, 1
    alarm.raise_time.CopyFrom(stamp(at))
    recent = [
        other
        for other in state.alarms.values()
        if _may_stand_for(other, alarm) and seconds_of(other.raise_time) > at - FLOOD_S
    ]
    if not is_emergency(alarm) and len(recent) >= FLOOD_COUNT:
        head = recent[-1].group or recent[-1].name
        alarm.group = head if head in state.alarms else recent[-1].name
    return Fact(events.AlarmRaised(alarm=alarm), at)


def joined(alarm: Alarm, track: int, at: float, text: str = "") -> Fact:
    returned = alarm.state == Alarm.STATE_RETURNED
    fresh = returned and at > seconds_of(alarm.return_time) + FLICKER_S
    return Fact(events.AlarmJoined(name=alarm.name, track=track, fresh=fresh, text=text), at)


def leave(alarm: Alarm, track: int, at: float, returns: bool = True) -> Facts:
    yield Fact(events.AlarmLeft(name=alarm.name, track=track), at)
    if returns and not alarm.tracks:
        yield Fact(events.AlarmReturned(name=alarm.name), at)


def _may_stand_for(other: Alarm, alarm: Alarm) -> bool:
    """A flood of faults, or of lesser alarms, must not hide what a camera sees."""
    alike = (other.kind in FAULTS) == (alarm.kind in FAULTS)
    return alike and other.priority >= alarm.priority and not is_emergency(other)
