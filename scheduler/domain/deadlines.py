"""What happens because time passes. The domain names the moment; the service wakes it then."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from google.protobuf.message import Message

from scheduler.calendars import DAY_S
from scheduler.domain import alarms
from scheduler.domain.durations.pace import overdue_s
from scheduler.domain.facts import Fact, Facts, span, stamp
from scheduler.domain.field_masks import copy_of
from scheduler.domain.plant.site import tolerance_s
from scheduler.domain.state import State
from scheduler.domain.work.hours import WorkingHours
from scheduler.domain.work.jobs import standard_s
from scheduler.planning.model.plan import Key, Placement
from taktsight_api.v1 import events_pb2 as events
from taktsight_api.v1.work_pb2 import Outlook

CORRECTION_S = DAY_S
"""How long finished work and past downtime stay in live state."""
SHORTEST_STEP_S = 10
"""However small the tolerance, time alone changes the plan no more often."""


class Deadline(NamedTuple):
    """A moment, and the event to record if nothing has come before it."""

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
        if step := alarms.next_step(state, alarm):
            yield Deadline(step[0], partial(copy_of, step[1]))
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


def _overruns(state: State, now: int) -> Iterator[Deadline]:
    hours = WorkingHours(state)
    for key, operation in state.running.items():
        progress = operation.progress
        end = hours.running_end(operation)
        # The plan knows which operators are free. Work with no end is stopped, and not late.
        planned = state.plan.get(key, Placement(end=0)).end
        if end is not None and planned is not None:
            expiry = progress.outlook.expire_time.seconds
            deadline = max(end, planned, min(expiry, end + _step_s(state)))
            yield Deadline(deadline, partial(_overran, state, key, now))


def _overran(state: State, key: Key, now: int) -> Message:
    """Gives a tenth of the working time so far, so that forgotten work causes ever fewer revisions.

    Where the site's work is known to scatter, it gives what such work usually takes, if more.
    The time given starts from the standard and at most doubles, in case the start was mistyped.
    """
    operation = state.running[key]
    progress, last = operation.progress, operation.progress.outlook
    given_s = last.remaining.seconds if last.basis == "overrun" else 0
    most_s = max(standard_s(operation, progress.resource), 2 * given_s)
    tenth_s = WorkingHours(state).worked_s(operation, progress.start_time.seconds, now) // 10
    more_s = max(_step_s(state), min(max(tenth_s, overdue_s(state, operation, now)), most_s))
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
