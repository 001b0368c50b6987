"""How a part of the service keeps a fault alarm in step with a condition."""

from contextlib import suppress

from scheduler.domain import alarms
from scheduler.service.writer import Writer
from taktsight_api.errors import Failure


async def set_fault(writer: Writer, kind: str, text: str) -> None:
    """A repeat writes nothing, and a call that the log could not take is made good by the next."""
    with suppress(Failure):
        await writer.execute(
            lambda state, now: alarms.set_fault(state, kind, text, now), urgent=True
        )
