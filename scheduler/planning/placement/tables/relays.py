"""Forms relays: operators with one skill and different hours, who hand work over to each other.

The first member has the work whenever they are present, the second whenever the first is not, and
so on. Relays are grown greedily from each operator, by whoever covers the most further time.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np

from scheduler.planning.placement.tables.calendars import Availability, open_spans

Relay: TypeAlias = tuple[int, ...]

_LONGEST = 4
_ENOUGH = 24
"""Relays for one skill, or twice its operators if that is more. Each costs the placer a trial."""


def form_relays(people: dict[int, Availability], origin: int, horizon: int) -> list[Relay]:
    """From the hours of the operators with one skill, by their numbers. The shortest come first."""
    hours = list(dict.fromkeys(people.values()))
    if len(hours) < 2:
        return []
    masks = dict(zip(hours, _as_bits(hours, origin, horizon), strict=True))
    grower = _Grower({number: masks[one] for number, one in people.items()})
    relays = grower.relays(1)
    for width in (2, 3):
        if len(relays) * width > (most := max(_ENOUGH, 2 * len(people))) * 2:
            break
        wider = grower.relays(width)
        relays = wider if len(wider) <= most else relays
    return sorted(relays, key=len)


class _Grower:
    """Grows relays from each operator's presence, given as one bit for each piece of time."""

    def __init__(self, presence: dict[int, int]) -> None:
        self._presence = presence
        self._colleagues: Counter[int] = Counter()
        self._rank = {}
        """Among those with the same hours. Equal ranks work together first."""
        for number, bits in presence.items():
            self._rank[number] = self._colleagues[bits]
            self._colleagues[bits] += 1

    def relays(self, width: int) -> list[Relay]:
        """Each is continued in `width` ways. Of those with the same duties, one is kept."""
        found: dict[frozenset[tuple[int, int]], Relay] = {}
        for lead, bits in self._presence.items():
            for duties in self._continued([(lead, bits)], bits, width) if bits else ():
                found.setdefault(frozenset(duties), tuple(number for number, _ in duties))
        return list(found.values())

    def _continued(
        self, duties: list[tuple[int, int]], covered: int, width: int
    ) -> Iterator[list[tuple[int, int]]]:
        if len(duties) == _LONGEST:
            return
        rank, open_bits = self._rank[duties[0][0]], ~covered
        added = {bits: (bits & open_bits).bit_count() for bits in self._colleagues}
        ranking = sorted(
            (-added[bits], (self._rank[number] - rank) % self._colleagues[bits], number)
            for number, bits in self._presence.items()
            if added[bits]
        )
        for *_, number in ranking[:width]:
            longer = [*duties, (number, self._presence[number] & open_bits)]
            yield longer
            yield from self._continued(longer, covered | self._presence[number], width)


def _as_bits(hours: Sequence[Availability], origin: int, horizon: int) -> list[int]:
    """Time is cut wherever anybody comes or goes."""
    changes = [open_spans(one, origin, horizon).ravel() for one in hours]
    cuts = np.unique(np.concatenate(changes))
    present = (np.searchsorted(one, cuts[cuts < horizon], "right") % 2 for one in changes)
    return [int.from_bytes(np.packbits(bits).tobytes()) for bits in present]
