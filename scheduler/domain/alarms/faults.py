"""Alarms about the system itself: a fault stands while it lasts, and a notice until it is read."""

from typing import Any

from scheduler.domain import limits
from scheduler.domain.alarms.lifecycle import FAULTS, joined, leave, raised
from scheduler.domain.facts import Fact, Facts
from scheduler.domain.state import State
from taktsight_api.v1 import events_pb2 as events
from taktsight_api.v1.alarm_pb2 import Alarm

_CONCERNS = ("camera", "board", "resource", "subject")


def set_fault(state: State, kind: str, text: str, at: float, camera: str = "", **of: str) -> Facts:
    """Raises a fault or, with no `text`, says that it is over. A repeat yields nothing.

    There is one alarm for each kind and `camera`, `board`, `resource` or other `subject`.
    """
    wanted = _fault(kind, text, camera=camera, tracks=[0], **of)
    alarm = next((other for other in state.alarms.values() if _is_same(other, wanted)), None)
    if not text:
        if alarm and alarm.tracks:
            yield from leave(alarm, 0, at)
        return
    if alarm is None:
        yield raised(state, alarm := wanted, at)
    elif not alarm.tracks:
        yield joined(alarm, 0, at, wanted.text)
    if state.alarms[alarm.name].state != Alarm.STATE_CONFIRMED:
        yield Fact(events.AlarmConfirmed(name=alarm.name), at)


def announce(state: State, kind: str, text: str, at: float, **of: str) -> Facts:
    """Raises a notice of something that has happened. Acknowledging it closes it."""
    notice = _fault(kind, text, **of)
    yield raised(state, notice, at)
    yield Fact(events.AlarmConfirmed(name=notice.name), at)


def is_notice(alarm: Alarm) -> bool:
    return alarm.kind in FAULTS and alarm.state == Alarm.STATE_CONFIRMED and not alarm.tracks


def lasting(state: State, kind: str) -> list[Alarm]:
    """The faults of this kind whose cause is still there."""
    return [alarm for alarm in state.alarms.values() if alarm.kind == kind and alarm.tracks]


def concerns(alarm: Alarm) -> dict[str, str]:
    return {field: getattr(alarm, field) for field in _CONCERNS}


def _fault(kind: str, text: str, **fields: Any) -> Alarm:
    return Alarm(kind=kind, priority=FAULTS[kind], text=text[: limits.TEXT_LENGTH], **fields)


def _is_same(one: Alarm, other: Alarm) -> bool:
    return one.kind == other.kind and concerns(one) == concerns(other)
