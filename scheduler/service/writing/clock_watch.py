"""Notices that the machine's clock has been set, and prepares the event that follows it."""

from typing import NamedTuple

from scheduler.domain import clock_jumps
from scheduler.domain.facts import Facts, seconds_of
from scheduler.domain.state import State
from scheduler.service.clock import Clock
from scheduler.store.log import EventLog
from scheduler.store.replay import load_state
from taktsight_api.v1.events_pb2 import ClockJumped

JUMP_S = 30
"""A clock that is set back by less is waited for, as two machines' clocks never quite agree."""


class Jump(NamedTuple):
    """The clock shows `to_s` where `from_s` was expected."""

    from_s: float
    to_s: float
    steady_s: float


class ClockWatch:
    """Compares the clock with a steady one that cannot be set, and with the log's last event."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._offset_s: float | None = None
        """Of the clock from the steady one. None until the clock has been checked once."""

    def jump(self, recorded_s: float) -> Jump | None:
        """Gives a jump until `follow` is called. Before the first `follow`, the time since the
        last event counts as one: only the log can tell whether the scheduler was merely stopped.
        """
        steady, now, later = self._clock.steady(), self._clock.now(), self._clock.steady()
        if later - steady > 1:  # The process was paused between the readings.
            return self.jump(recorded_s)
        if self._offset_s is None:
            return Jump(recorded_s, now, steady)
        expected = steady + self._offset_s
        if now < recorded_s - JUMP_S or abs(now - expected) > JUMP_S:
            return Jump(max(expected, recorded_s), now, steady)
        self._offset_s = now - steady
        return None

    def follow(self, jump: Jump) -> None:
        """Takes the clock as right."""
        self._offset_s = jump.to_s - jump.steady_s

    def facts(self, log: EventLog, state: State, jump: Jump) -> Facts | None:
        """Reads the log, so it belongs on a thread. None if the scheduler was merely stopped."""
        from_s, to_s, _ = jump
        if to_s < from_s - JUMP_S:
            trusted = _trusted(log, log.position_at(round(to_s * 1e6)))
            return clock_jumps.set_back(state, trusted, from_s, to_s)
        if to_s <= from_s + JUMP_S:
            return None
        if last := log.last_of("ClockJumped"):
            left_s = seconds_of(ClockJumped.FromString(last.data).from_time)
            lost_s = left_s - last.recorded_us / 1e6
            if from_s < left_s <= to_s + JUMP_S and 0 < lost_s <= to_s - from_s + JUMP_S:
                trusted = _trusted(log, last.position - 1)
                return clock_jumps.come_back(state, trusted, from_s, to_s, last.recorded_us / 1e6)
        return None if self._offset_s is None else clock_jumps.set_forward(state, from_s, to_s)


def _trusted(log: EventLog, position: int) -> clock_jumps.Trusted:
    since = log.read(position, types=("DowntimeScheduled", "DowntimeRemoved"))
    return clock_jumps.Trusted(load_state(log, position), list(since))
