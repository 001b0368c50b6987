"""The life cycle of alarms, after ISA-18.2.

Cameras' anomalies and the scheduler's own faults open alarms, and people answer them.
"""

from scheduler.domain.alarms.anomalies import lose_sight, observe_anomaly
from scheduler.domain.alarms.answers import acknowledge, reset, shelve, unshelve, verify
from scheduler.domain.alarms.faults import announce, set_fault
from scheduler.domain.alarms.lifecycle import (
    FAULTS,
    NEEDS_A_LOOK,
    SEES_PEOPLE,
    due_steps,
    is_emergency,
    is_unanswered,
    key_of,
    next_step,
    same_as,
    stands,
    stops_station,
)

__all__ = [
    "FAULTS",
    "NEEDS_A_LOOK",
    "SEES_PEOPLE",
    "acknowledge",
    "announce",
    "due_steps",
    "is_emergency",
    "is_unanswered",
    "key_of",
    "lose_sight",
    "next_step",
    "observe_anomaly",
    "reset",
    "same_as",
    "set_fault",
    "shelve",
    "stands",
    "stops_station",
    "unshelve",
    "verify",
]
