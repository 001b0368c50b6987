"""The one source of `now`. Simulations and the demo swap nothing else."""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Protocol, TypeVar

T = TypeVar("T")

SLICE_S = 0.002
"""A call takes several turns of the loop, and waits for one slice in each."""


class Clock(Protocol):
    def now(self) -> float:
        """Seconds since 1970. It never runs backwards."""
        ...


class SystemClock:
    """When the system's clock is set back, this one waits for it."""

    def __init__(self) -> None:
        self._latest = 0.0

    def now(self) -> float:
        self._latest = max(self._latest, time.time())
        return self._latest


class SteppedClock:
    """Moves only when told to, from any thread."""

    def __init__(self, start: float) -> None:
        self._now = start

    def now(self) -> float:
        return self._now

    def advance_to(self, moment: float) -> None:
        self._now = max(self._now, moment)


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


async def in_slices(steps: Iterable[T]) -> list[T]:
    """Does long work on the event loop, and lets all else have its turn in between."""
    done, began = [], time.perf_counter()
    for step in steps:
        done.append(step)
        if time.perf_counter() - began > SLICE_S:
            await asyncio.sleep(0)
            began = time.perf_counter()
    return done


def rest_s(since: float) -> float:
    """How long to rest after work begun at that `perf_counter`, lest repeating it hog the loop."""
    return min(10 * (time.perf_counter() - since), 1)
