"""The wording of the message about one step of an alarm."""

import hashlib
from datetime import datetime, tzinfo
from typing import NamedTuple

from scheduler.domain import alarms
from scheduler.domain.records import Record
from taktsight_api.v1.alarm_pb2 import Alarm

ANNOUNCED = ("AlarmConfirmed", "AlarmEscalated", "AlarmAcknowledged", "AlarmClosed")
FRESH_S = 60


class Message(NamedTuple):
    """What a receiver is told, before it is put into the receiver's format."""

    id: str
    type: str
    time: datetime
    lead: str
    """The first words, such as "Alarm" or "Closed"."""
    alarm: Alarm

    def text(self, longest_cause: int | None = None) -> str:
        alarm = self.alarm
        place = ", ".join(filter(None, (alarm.resource or alarm.zone, alarm.camera, alarm.name)))
        return f"{self.lead}: {alarm.text[:longest_cause]}" + (f" ({place})" if place else "")


def message_id(record: Record, alarm: Alarm) -> str:
    """The `webhook-id`. It ignores the position, to be the same before and after a commit."""
    basis = (*alarms.key_of(alarm), record.type, record.observed_us)
    return "msg_" + hashlib.sha256(repr(basis).encode()).hexdigest()[:32]


def message_for(record: Record, alarm: Alarm, zone: tzinfo, now: float) -> Message | None:
    """Words an event, given its alarm's present state. None if it needs no message."""
    if not alarm.HasField("confirm_time") or alarm.group or alarm.HasField("shelf"):
        return None
    when = datetime.fromtimestamp(record.observed_us / 1e6, zone)
    fresh = now - when.timestamp() <= FRESH_S
    pressing = alarm.state != Alarm.STATE_CLOSED and alarms.is_unanswered(alarm)
    since = f"{datetime.fromtimestamp(alarm.confirm_time.seconds, zone):%Y-%m-%d %H:%M}"
    match record.type:
        case "AlarmConfirmed" if fresh and pressing:
            kind, lead = "confirmed", "Alarm"
        case "AlarmConfirmed" if pressing:
            kind, lead = "ongoing", f"Unanswered since {since}"
        case "AlarmConfirmed":
            kind, lead = "past", f"Earlier, at {when:%Y-%m-%d %H:%M}, and since answered or over"
        case "AlarmEscalated" if fresh and pressing:
            kind, lead = "escalated", f"Still unanswered since {since}"
        case "AlarmAcknowledged":
            kind, lead = "acknowledged", "Acknowledged"
        case "AlarmClosed":
            kind, lead = "closed", "Closed"
        case _:
            return None
    return Message(message_id(record, alarm), f"alarm.{kind}", when, lead, alarm)
