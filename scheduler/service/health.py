"""Whether each part of the scheduler does its work, and why not."""

import asyncio
from collections.abc import Callable, Iterable
from enum import StrEnum

import structlog

from scheduler.service import metrics
from scheduler.service.delivery.live_alarms import LiveAlarms

POLL_S = 0.5

Probe = Callable[[], str]
"""Returns at once what is wrong, as a sentence for the user, or "" if nothing is."""

log = structlog.get_logger()


class Part(StrEnum):
    """A part of the scheduler whose health is reported under this name."""

    STORE = "store"
    PLANNER = "planner"
    CREDENTIALS = "credentials"
    CERTIFICATE = "certificate"
    OUTPUTS = "outputs"


ESSENTIAL = (Part.STORE, Part.PLANNER, Part.CREDENTIALS)
"""Without one of these the scheduler is not serving. Trouble elsewhere leaves it degraded."""


class Health:
    """A registry of probes, which gRPC, HTTP and the metrics all ask."""

    def __init__(self, live: LiveAlarms) -> None:
        self._live = live
        self._probes: list[tuple[Part, Probe, str]] = []

    def watch(self, part: Part, probe: Probe, alarm: str = "") -> None:
        """If `alarm` names a kind of fault, that alarm stands while the probe finds trouble."""
        self._probes.append((part, probe, alarm))

    def troubles(self, parts: Iterable[Part] = Part) -> dict[Part, str]:
        """What is wrong with each of these parts. A part that works is left out."""
        found = {
            part: "; ".join(filter(None, (probe() for of, probe, _ in self._probes if of == part)))
            for part in parts
        }
        return {part: text for part, text in found.items() if text}

    async def run(self) -> None:
        """Keeps the metrics, the program's log and the fault alarms in step with the probes."""
        logged: dict[Part, str] = {}
        while True:
            troubles = self.troubles()
            for part in Part:
                metrics.HEALTHY.labels(part).set(part not in troubles)
            for part in troubles.keys() - logged.keys():
                log.warning("a part is in trouble", part=str(part), cause=troubles[part])
            for part in logged.keys() - troubles.keys():
                log.info("a part works again", part=str(part))
            logged = troubles
            for _, probe, kind in self._probes:
                if kind:
                    self._live.set_fault(kind, probe())
            await asyncio.sleep(POLL_S)
