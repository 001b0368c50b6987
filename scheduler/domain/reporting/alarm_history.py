"""Each alarm of a period, with who answered it and when."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from scheduler.domain.records import Record
from taktsight_api.v1 import events_pb2 as events
from taktsight_api.v1.alarm_pb2 import Alarm

_VERBS = {
    "AlarmConfirmed": "confirmed",
    "AlarmEscalated": "escalated",
    "AlarmAcknowledged": "acknowledged",
    "AlarmVerified": "verified",
    "AlarmShelved": "shelved",
    "AlarmUnshelved": "unshelved",
    "AlarmReturned": "back to normal",
    "AlarmClosed": "closed",
}
ALARM_EVENTS = ("AlarmRaised", *_VERBS)


class Step(NamedTuple):
    """One thing that happened to an alarm. `person` is empty where nobody did it."""

    time: int
    verb: str
    person: str = ""
    reason: str = ""


@dataclass
class AlarmStory:
    """An alarm as it was raised, and all that happened to it since."""

    alarm: Alarm
    steps: list[Step] = field(default_factory=list)

    def first(self, *verbs: str) -> Step | None:
        return next((step for step in self.steps if step.verb in verbs), None)

    @property
    def answer(self) -> Step | None:
        """The first thing that a person did about it."""
        return next((step for step in self.steps if step.person), None)

    @property
    def confirm_s(self) -> int | None:
        """None for a suspicion that never became an alarm."""
        confirmed = self.first("confirmed")
        return self.alarm.confirm_time.seconds or (confirmed.time if confirmed else None)


def alarm_stories(records: Iterable[Record]) -> list[AlarmStory]:
    """From ALARM_EVENTS, the newest alarm first. One that was raised before them is left out."""
    stories: dict[str, AlarmStory] = {}
    for record in records:
        event = record.message()
        if isinstance(event, events.AlarmRaised):
            stories[event.alarm.name] = AlarmStory(event.alarm)
        elif story := stories.get(getattr(event, "name", "")):
            answer = event.shelf if isinstance(event, events.AlarmShelved) else event
            person, reason = getattr(answer, "person", ""), getattr(answer, "reason", "")
            verb = "reset" if person and record.type == "AlarmClosed" else _VERBS[record.type]
            story.steps.append(Step(record.observed_us // 1_000_000, verb, person, reason))
    return list(reversed(stories.values()))
