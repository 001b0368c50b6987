"""Wakes the domain at its deadlines, and notices a camera that has gone quiet."""

import asyncio
import time
from functools import partial

from scheduler.domain import deadlines, fold, limits
from scheduler.domain.alarms import sight
from scheduler.domain.facts import Facts
from scheduler.domain.records import EVENT_TYPES
from scheduler.domain.state import State
from scheduler.service.clock import Clock, rest_s, wait_until
from scheduler.service.delivery.live_alarms import LiveAlarms
from scheduler.service.feed import Feed
from scheduler.service.writer import Writer
from taktsight_api.errors import Failure

SILENCE_S = 8
"""With one more second for the check, a silent camera is reported within 10 s."""
GRACE_S = 20
"""Added for a camera not heard since the scheduler started, as both may be booting."""

_MOVES_DEADLINES = EVENT_TYPES.keys() - fold.IGNORED - {"ObservationsReceived", "RequestAnswered"}


async def keep_deadlines(writer: Writer, feed: Feed, clock: Clock) -> None:
    with feed.signal(_MOVES_DEADLINES) as changed:
        while True:
            changed.clear()
            began, now = time.perf_counter(), writer.now()
            try:
                deadline = deadlines.next_deadline(writer.state, now)
                if deadline is not None and deadline <= now:
                    await writer.execute(deadlines.elapse)
            except Failure:
                deadline = None  # Loading the state again sets `changed`.
            await asyncio.sleep(max(rest_s(began), 0.02))
            await wait_until(clock, deadline, changed)


class Heartbeats:
    """Counts how long each camera has been quiet, and raises a fault for one that stays so."""

    def __init__(self, live: LiveAlarms) -> None:
        self._live = live
        self._quiet_s: dict[str, int] = {}

    def heard(self, camera: str) -> None:
        if camera in self._quiet_s or len(self._quiet_s) < limits.CAMERAS:
            self._quiet_s[camera] = 0

    async def run(self) -> None:
        self._live.submit(sight.restore_faults)
        # Seconds are counted, not read from a clock: a busy loop must not make cameras seem silent.
        while True:
            await asyncio.sleep(1)
            state = self._live.state
            expected = sorted(sight.expected_cameras(state) - state.silent_cameras)
            self._quiet_s = {name: self._quiet_s.get(name, -GRACE_S) + 1 for name in expected}
            for camera, quiet_s in self._quiet_s.items():
                if quiet_s > SILENCE_S:
                    self._live.submit(partial(_fall_silent, camera))


def _fall_silent(camera: str, state: State, now: float) -> Facts:
    return sight.fall_silent(state, camera, now)
