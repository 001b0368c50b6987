"""How events change alarms."""

from scheduler.domain.facts import stamp_us
from scheduler.domain.records import Archived, ArchiveKind, Record
from scheduler.domain.state import State
from taktsight_api.v1 import events_pb2 as events
from taktsight_api.v1.alarm_pb2 import Alarm


def alarm_raised(state: State, event: events.AlarmRaised, record: Record) -> None:
    state.alarms[event.alarm.name] = event.alarm
    state.alarms_raised += 1


def alarm_joined(state: State, event: events.AlarmJoined, record: Record) -> None:
    alarm = state.alarms[event.name]
    alarm.tracks.append(event.track)
    alarm.occurrences += 1
    alarm.text = event.text or alarm.text
    if event.fresh:
        alarm.state = Alarm.STATE_SUSPECTED
    elif alarm.state == Alarm.STATE_RETURNED:
        confirmed = alarm.HasField("confirm_time")
        alarm.state = Alarm.STATE_CONFIRMED if confirmed else Alarm.STATE_SUSPECTED
    alarm.ClearField("return_time")


def alarm_left(state: State, event: events.AlarmLeft, record: Record) -> None:
    state.alarms[event.name].tracks.remove(event.track)


def alarm_confirmed(state: State, event: events.AlarmConfirmed, record: Record) -> None:
    alarm = _touching_the_plan(state, event.name, record)
    alarm.state = Alarm.STATE_CONFIRMED
    alarm.confirm_time.CopyFrom(stamp_us(record.observed_us))
    for field in ("acknowledge_time", "acknowledger", "escalate_time", "escalations"):
        alarm.ClearField(field)


def alarm_acknowledged(state: State, event: events.AlarmAcknowledged, record: Record) -> None:
    alarm = state.alarms[event.name]
    alarm.acknowledger = event.person
    alarm.acknowledge_time.CopyFrom(stamp_us(record.observed_us))


def alarm_verified(state: State, event: events.AlarmVerified, record: Record) -> None:
    _touching_the_plan(state, event.name, record).verifier = event.person


def alarm_returned(state: State, event: events.AlarmReturned, record: Record) -> None:
    alarm = state.alarms[event.name]
    alarm.state = Alarm.STATE_RETURNED
    alarm.return_time.CopyFrom(stamp_us(record.observed_us))


def alarm_shelved(state: State, event: events.AlarmShelved, record: Record) -> None:
    state.alarms[event.name].shelf.CopyFrom(event.shelf)


def alarm_unshelved(state: State, event: events.AlarmUnshelved, record: Record) -> None:
    state.alarms[event.name].ClearField("shelf")


def alarm_escalated(state: State, event: events.AlarmEscalated, record: Record) -> None:
    alarm = state.alarms[event.name]
    alarm.escalations += 1
    alarm.escalate_time.CopyFrom(stamp_us(record.observed_us))


def alarm_closed(state: State, event: events.AlarmClosed, record: Record) -> None:
    alarm = _touching_the_plan(state, event.name, record)
    del state.alarms[event.name]
    alarm.state = Alarm.STATE_CLOSED
    alarm.close_time.CopyFrom(stamp_us(record.observed_us))
    data = alarm.SerializeToString()
    state.archived.append(Archived(ArchiveKind.ALARM, event.name, record.position, data))


def camera_retired(state: State, event: events.CameraRetired, record: Record) -> None:
    state.sight.pop(event.camera, None)
    state.silent_cameras.discard(event.camera)


def webhook_delivered(state: State, event: events.WebhookDelivered, record: Record) -> None:
    if event.webhook in state.delivered:
        state.delivered[event.webhook] = max(state.delivered[event.webhook], event.position)


def _touching_the_plan(state: State, name: str, record: Record) -> Alarm:
    alarm = state.alarms[name]
    if alarm.stops_station:
        state.reshaped_position = record.position
    return alarm


STEPS = (
    alarm_raised,
    alarm_joined,
    alarm_left,
    alarm_confirmed,
    alarm_acknowledged,
    alarm_verified,
    alarm_returned,
    alarm_shelved,
    alarm_unshelved,
    alarm_escalated,
    alarm_closed,
    camera_retired,
    webhook_delivered,
)
