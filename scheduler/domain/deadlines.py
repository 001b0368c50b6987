"""What happens because time passes. The domain names the moment; the service wakes it then."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from google.protobuf.message import Message

from scheduler.calendars import DAY_S
from scheduler.domain import alarms
from scheduler.domain.facts import Fact, Facts, seconds_of, span, stamp
from scheduler.domain.plant.site import tolerance_s
from scheduler.domain.state import State
from scheduler.domain.work.outlooks import expected_end
from scheduler.planning.model.plan import Key, Placement
from taktsight_api.v1 import events_pb2 as events
from taktsight_api.v1.alarm_pb2 import Alarm
from taktsight_api.v1.work_pb2 import Outlook

CORRECTION_S = DAY_S
"""How long finished work and past downtime stay in live state."""
ESCALATIONS = 3
SHORTEST_STEP_S = 10
"""However small the tolerance, time alone changes the plan no more often."""


class Deadline(NamedTuple):
    time: float
    event: Callable[[], Message]


def next_deadline(state: State, now: float) -> float | None:
    return min((deadline.time for deadline in _deadlines(state, now)), default=None)


def elapse(state: State, now: float) -> Facts:
    for deadline in [deadline for deadline in _deadlines(state, now) if deadline.time <= now]:
        yield Fact(deadline.event())


def _deadlines(state: State, now: float) -> Iterator[Deadline]:
    """At most one for each subject, so that none of them makes another void."""
    for alarm in state.alarms.values():
        if deadline := _alarm_deadline(state, alarm):
            yield deadline
    yield from _overruns(state, int(now))
    yield from _missed_start(state)
    yield from _closings(state, now)
    for name, downtime in state.downtimes.items():
        if downtime.HasField("end_time"):
            removal = partial(events.DowntimeRemoved, name=name, expired=True)
            yield Deadline(downtime.end_time.seconds + CORRECTION_S, removal)


def _closings(state: State, now: float) -> Iterator[Deadline]:
    """Those that are due, and the next."""
    for name, end_s in state.ended.items():
        yield Deadline(end_s + CORRECTION_S, partial(events.JobClosed, job=name))
        if end_s + CORRECTION_S > now:
            return


def _alarm_deadline(state: State, alarm: Alarm) -> Deadline | None:
    settled = not (alarms.is_latched(alarm) or alarm.verifier)
    seen_to = alarm.HasField("acknowledge_time") or not alarm.HasField("confirm_time")
    if alarm.state == Alarm.STATE_RETURNED and settled and seen_to:
        closing = seconds_of(alarm.return_time) + alarms.FLICKER_S
        return Deadline(closing, partial(events.AlarmClosed, name=alarm.name))
    if alarm.HasField("shelf"):
        return Deadline(
            seconds_of(alarm.shelf.end_time), partial(events.AlarmUnshelved, name=alarm.name)
        )
    if alarms.is_unanswered(alarm) and alarm.escalations < ESCALATIONS and not alarm.group:
        since = max(seconds_of(alarm.confirm_time), seconds_of(alarm.escalate_time))
        wait_s = 60 * (state.site.alarms.escalate_minutes or 2)
        return Deadline(since + wait_s, partial(events.AlarmEscalated, name=alarm.name))
    return None


def _overruns(state: State, now: int) -> Iterator[Deadline]:
    for key, operation in state.running.items():
        progress = operation.progress
        end = expected_end(progress.outlook, progress.resource, state.site)
        # The plan knows of downtime too. With no end there, the work is stopped and not late.
        planned = state.plan.get(key, Placement(end=0)).end
        if end is not None and planned is not None:
            expiry = progress.outlook.expire_time.seconds
            deadline = max(end, planned, min(expiry, end + _step_s(state)))
            yield Deadline(deadline, partial(_overran, state, key, now))


def _overran(state: State, key: Key, now: int) -> Message:
    """A tenth of the time so far, so that forgotten work causes ever fewer revisions."""
    elapsed_s = now - state.running[key].progress.start_time.seconds
    more_s = max(_step_s(state), elapsed_s // 10)
    outlook = Outlook(observe_time=stamp(now), remaining=span(more_s), basis="overrun")
    return events.OperationOverran(job=key[0], operation=key[1], outlook=outlook)


def _missed_start(state: State) -> Iterator[Deadline]:
    running = state.running
    starts = (
        (p.start, key)
        for key, p in state.plan.items()
        if p.start is not None and key not in running
    )
    if first := min(starts, default=None):
        start, (job, operation) = first
        missed = max(start, state.start_missed_s) + _step_s(state)
        yield Deadline(missed, partial(events.StartMissed, job=job, operation=operation))


def _step_s(state: State) -> int:
    """Just beyond the tolerance, so that the plan has to follow."""
    return max(tolerance_s(state.site) + 1, SHORTEST_STEP_S)
