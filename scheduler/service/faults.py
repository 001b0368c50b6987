"""How a part of the service raises a fault alarm, or announces something that has happened."""

from contextlib import suppress

import tenacity

from scheduler.domain import alarms
from scheduler.service.writer import Writer
from taktsight_api.errors import Failure, Unavailable


async def set_fault(writer: Writer, kind: str, text: str, **of: str) -> None:
    """Raises the fault or, with no `text`, ends it. It is for a loop that checks a condition.

    A repeat writes nothing, and a call that the log could not take is made good by the next.
    """
    with suppress(Failure):
        await writer.execute(lambda state, now: alarms.set_fault(state, kind, text, now, **of))


@tenacity.retry(retry=tenacity.retry_if_exception_type(Unavailable), wait=tenacity.wait_fixed(0.5))
async def announce(writer: Writer, kind: str, text: str, **of: str) -> None:
    """Raises a notice, and returns once the log holds it, however long that takes."""
    await writer.execute(lambda state, now: alarms.announce(state, kind, text, now, **of))
