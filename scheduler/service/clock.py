"""The one source of `now`. Simulations and the demo swap nothing else."""

import asyncio
import time
from contextlib import suppress
from typing import Protocol


class Clock(Protocol):
    """The time of day, and a steady time beside it that shows when the first has been set."""

    def now(self) -> float:
        """Seconds since 1970. `Writer.now` smooths over its small steps back."""
        ...

    def steady(self) -> float:
        """Seconds since any fixed moment."""
        ...


class SystemClock:
    """The machine's clock."""

    now, steady = staticmethod(time.time), staticmethod(time.monotonic)


class SteppedClock:
    """A clock for simulations and tests. It moves only when told to, from any thread."""

    def __init__(self, start: float) -> None:
        self._steady, self._error = start, 0.0

    def now(self) -> float:
        return self._steady + self._error

    def steady(self) -> float:
        return self._steady

    def advance_to(self, moment: float) -> None:
        """Lets time pass."""
        self._steady = max(self._steady, moment - self._error)

    def jump(self, seconds: float) -> None:
        """Sets the clock ahead or back, with no time passing."""
        self._error += seconds


async def wait_until(clock: Clock, moment: float | None, sooner: asyncio.Event) -> None:
    """Returns at `moment`, or once `sooner` is set. Either clock may jump, so it looks often."""
    while not sooner.is_set() and (moment is None or clock.now() < moment):
        await wait_for(sooner, None if moment is None else min(moment - clock.now(), 0.1))


async def wait_for(event: asyncio.Event, timeout_s: float | None) -> bool:
    """Whether the event was set in time."""
    with suppress(TimeoutError):
        async with asyncio.timeout(timeout_s):
            await event.wait()
    return event.is_set()


def rest_s(since: float) -> float:
    """How long to rest after work begun at that `perf_counter`, lest repeating it hog the loop."""
    return min(10 * (time.perf_counter() - since), 1)
