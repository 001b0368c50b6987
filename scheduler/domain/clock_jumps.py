"""What follows when the machine's clock has been set.

Nobody can tell whether the old clock or the new one is wrong, so the new one is followed in a way
that can be undone.
"""

from collections.abc import Callable
from typing import NamedTuple

from scheduler.calendars import DAY_S
from scheduler.domain import alarms
from scheduler.domain.facts import Fact, Facts, seconds_of, stamp
from scheduler.domain.fold.clock import Place, clock_times
from scheduler.domain.records import Record
from scheduler.domain.state import State
from scheduler.domain.work.outlooks import by_the_standard
from scheduler.planning.model.plan import Key
from taktsight_api.v1 import events_pb2 as events

Correction = events.ClockJumped.Correction
_UNITS = ((2 * DAY_S, DAY_S, "days"), (7_200, 3_600, "hours"), (120, 60, "minutes"))


class Trusted(NamedTuple):
    """The state at the last event that agrees with the new clock, and the downtimes' since then."""

    state: State
    downtime_events: list[Record]


def set_forward(state: State, from_s: float, to_s: float) -> Facts:
    """What has been stamped so far lies in the past, so nothing needs correcting."""
    yield Fact(events.ClockJumped(from_time=stamp(from_s), trusted_position=state.position))
    yield from _announce(state, from_s, to_s)


def set_back(state: State, trusted: Trusted, from_s: float, to_s: float) -> Facts:
    """Each time that now lies ahead moves back with the clock."""
    return _follow(state, trusted, from_s, to_s, lambda at: at > to_s, {})


def come_back(state: State, trusted: Trusted, from_s: float, to_s: float, low_s: float) -> Facts:
    """The clock had been set back to `low_s` by mistake. What was stamped since then moves on with
    the clock, and what `set_back` had moved is put back.
    """
    return _follow(state, trusted, from_s, to_s, lambda at: at > low_s, _times_of(trusted.state))


def _follow(
    state: State,
    trusted: Trusted,
    from_s: float,
    to_s: float,
    is_wrong: Callable[[float], bool],
    restored: dict[Place, float],
) -> Facts:
    def shifted(at: float) -> float:
        return max(at + to_s - from_s, trusted.state.recorded_us / 1e6)

    corrections = []
    for place, at in _times_of(state).items():
        right: float | None = restored.get(place, at)
        if place[1] == "promise_time":  # Like a due time, it was given and not read off the clock.
            right = at
        elif is_wrong(at) or (restored and place not in restored):
            right = shifted(at)
        if right != at:
            time = None if right is None else stamp(right if at % 1 else int(right))
            corrections.append(Correction(subject=place[0], field=place[1], time=time))
    overran = [key for key in state.running if _overran_since(trusted.state, state, key)]
    yield Fact(
        events.ClockJumped(
            from_time=stamp(from_s),
            trusted_position=trusted.state.position,
            corrections=corrections,
            past_stops=[stop for stops in trusted.state.past_stops.values() for stop in stops],
        )
    )
    for key in overran:
        yield _outlook_before(state, trusted.state, key)
    yield from _mended_downtimes(state, trusted, shifted)
    for name, alarm in list(state.alarms.items()):
        if alarm.HasField("shelf") and to_s < from_s - DAY_S:  # Its end was meant for another day.
            yield from alarms.unshelve(state, name)
    yield from _announce(state, from_s, to_s)


def _times_of(state: State) -> dict[Place, float]:
    return {place: seconds_of(getattr(owner, field)) for place, owner, field in clock_times(state)}


def _overran_since(trusted: State, state: State, key: Key) -> bool:
    earlier, outlook = trusted.running.get(key), state.running[key].progress.outlook
    return outlook.basis == "overrun" and not (earlier and earlier.progress.outlook == outlook)


def _outlook_before(state: State, trusted: State, key: Key) -> Fact:
    """Work that only seemed to overrun gets back the outlook that it had."""
    operation, earlier = state.running[key], trusted.running.get(key)
    progress = operation.progress
    at = max(progress.start_time.seconds, progress.report_time.seconds)
    outlook = by_the_standard(operation, progress.resource, progress.good_quantity, at)
    if earlier and earlier.progress.outlook.observe_time.seconds >= at:
        outlook = earlier.progress.outlook
    return Fact(events.OperationOverran(job=key[0], operation=key[1], outlook=outlook))


def _mended_downtimes(state: State, trusted: Trusted, shifted: Callable[[float], float]) -> Facts:
    """Brings back those that only seemed to be over, and moves those that began "now"."""
    downtimes = dict(trusted.state.downtimes)
    for record in trusted.downtime_events:
        match record.message():
            case events.DowntimeScheduled(downtime=downtime):
                if downtime.start_time.seconds == record.recorded_us // 1_000_000:
                    length_s = downtime.end_time.seconds - downtime.start_time.seconds
                    downtime.start_time.seconds = int(shifted(downtime.start_time.seconds))
                    if downtime.HasField("end_time"):
                        downtime.end_time.seconds = downtime.start_time.seconds + length_s
                downtimes[downtime.name] = downtime
            case events.DowntimeRemoved(name=name, expired=False):
                del downtimes[name]
    for name, downtime in downtimes.items():
        if name not in state.downtimes or state.downtimes[name].start_time != downtime.start_time:
            yield Fact(events.DowntimeScheduled(downtime=downtime))


def _announce(state: State, from_s: float, to_s: float) -> Facts:
    seconds = abs(to_s - from_s)
    unit_s, unit = next(((s, name) for least, s, name in _UNITS if seconds >= least), (1, "s"))
    text = (
        f"The scheduler's clock has jumped {'ahead' if to_s > from_s else 'back'} by "
        f"{round(seconds / unit_s):,} {unit}. Deadlines and plans follow it: check that it is right"
    )
    return alarms.announce(state, "clock_jumped", text, to_s)
