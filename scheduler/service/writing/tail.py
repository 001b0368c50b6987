"""The newest events, kept in memory."""

from scheduler.domain.records import Record

TAIL_EVENTS, TAIL_BYTES = 20_000, 16 << 20
"""At least half of either is kept."""


class Tail:
    """The newest committed events, without a gap.

    Watchers that keep up read them without a query, and they are written again if the database
    loses them in a failover.
    """

    def __init__(self) -> None:
        self._records: list[Record] = []
        self._bytes = 0

    def extend(self, records: list[Record]) -> None:
        self._records += records
        self._bytes += sum(len(record.data) for record in records)
        while len(self._records) > TAIL_EVENTS or self._bytes > TAIL_BYTES:
            del self._records[: (len(self._records) + 1) // 2]
            self._bytes = sum(len(record.data) for record in self._records)

    def clear(self) -> None:
        self._records, self._bytes = [], 0

    def since(self, position: int) -> list[Record] | None:
        """The events from this position on, or None if the tail does not reach back to it."""
        if self._records and position >= (first := self._records[0].position):
            return self._records[position - first :]
        return None
