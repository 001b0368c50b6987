"""Why one operation stands still: closed time, downtime, and what it queues for."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from operator import itemgetter
from typing import NamedTuple, TypeAlias

from scheduler.planning.checks.calendar import FOREVER, Hours, Party, stretches
from scheduler.planning.checks.index import WHOLE, Hold, IndexedPlan
from scheduler.planning.model.plan import Placement
from scheduler.planning.model.problem import Need, Operation, Operator

_NAMED = 3


class Wait(NamedTuple):
    """Some time that an operation loses, with `{}` in the text for how much."""

    kind: str
    duration_s: int
    text: str


_Closure: TypeAlias = tuple[Party, bool, Hours]
"""Who is shut, whether by an outage, and the open time left after this and all earlier closures."""


class _Queue:
    """The bookings of one resource or operator."""

    def __init__(self, holds: list[Hold], capacity: int) -> None:
        self._holds, self._capacity = sorted(holds, key=itemgetter(0)), capacity
        self._starts = [hold[0] for hold in self._holds]
        self._over = list(accumulate((hold[1] for hold in self._holds), max))
        self._full = cache(self._full_spans)

    def full_until(self, time: int, amount: int) -> int:
        """When it last lacked room for that amount, up to `time`."""
        starts, ends = self._full(amount)
        at = bisect_left(starts, time)
        return min(ends[at - 1], time) if at else 0

    def jobs(self, start: int, end: int) -> str:
        """The last few that hold it in that span."""
        first, last = bisect_right(self._over, start), bisect_left(self._starts, end)
        named = dict.fromkeys(hold[2][0] for hold in self._holds[max(first, last - _NAMED) : last])
        more = last - first - _NAMED
        return ", ".join(named) + (f" and {more} more" if more > 0 else "")

    def _full_spans(self, amount: int) -> tuple[list[int], list[int]]:
        changes: Counter[int] = Counter()
        for start, end, _, taken in self._holds:
            changes[start] += taken
            changes[end] -= taken
        times = sorted(changes)
        loads = accumulate(map(changes.__getitem__, times[:-1]))
        full = [at for at, load in enumerate(loads) if load + amount > self._capacity]
        return [times[at] for at in full], [times[at + 1] for at in full]


class Waits:
    """Puts each second that an operation stands still down to exactly one cause."""

    def __init__(self, index: IndexedPlan) -> None:
        self._index, self._hours = index, index.hours
        self._closures, self._queue = cache(self._find_closures), cache(self._find_queue)

    def shut(self, operation: Operation, place: Placement, start: int, end: int) -> Iterator[Wait]:
        """Closed time first, so that a downtime counts only where work would have gone on."""
        lost: Counter[tuple[str, str]] = Counter()
        for since, until, operator in _attendance(operation, place, start, end):
            left_s = until - since
            for party, down, hours in self._closures(place.resource, operator, place.needs):
                if (open_s := hours.seconds(since, until)) < left_s:
                    kind = "downtime" if down else "closed"
                    lost[kind, _shut_text(party, down, since, until)] += left_s - open_s
                    left_s = open_s
        return (
            Wait(kind, seconds, f"loses {{}} while {text}")
            for (kind, text), seconds in lost.items()
        )

    def open_s(self, operation: Operation, place: Placement, start: int, end: int) -> int:
        return sum(
            self._hours.of(place.resource, operator, place.needs).seconds(since, until)
            for since, until, operator in _attendance(operation, place, start, end)
        )

    def queueing(
        self, operation: Operation, place: Placement, ready: int, otherwise: Wait
    ) -> Iterator[Wait]:
        """The open time before the start, cut where each thing that it takes comes free."""
        assert place.start is not None
        held = place.start if place.setup_start is None else place.setup_start
        wanted = [("resource", place.resource, 1, held)]
        wanted += [("need", name, amount, held) for name, amount in place.needs]
        if operation.attends_setup:
            wanted.append(("operator", place.operator, WHOLE, held))
        else:
            wanted.append(("operator", place.operator, operation.attention, place.start))
        at = ready
        for kind, name, amount, since in wanted:
            queue = self._queue(name, kind == "operator")
            if (free := queue.full_until(since, amount)) > at:
                text = f"waits {{}} for {name}, which is busy with {queue.jobs(at, free)}"
                yield Wait(kind, self.open_s(operation, place, at, free), text)
                at = free
        held = max(at, held)
        yield otherwise._replace(duration_s=self.open_s(operation, place, at, held))
        setup_s = self.open_s(operation, place, held, place.start)
        yield Wait("setup", setup_s, f"waits {{}} for the setup of {place.resource}")

    def _find_closures(
        self, resource: str, operator: str, needs: tuple[Need, ...]
    ) -> list[_Closure]:
        parties, joint = self._hours.parties(resource, operator, needs), self._hours.joint
        counted = list(enumerate(parties, 1))
        return [(one, False, joint(parties[:n], ())) for n, one in counted if one.calendar] + [
            (one, True, joint(parties, parties[:n])) for n, one in counted if one.outages
        ]

    def _find_queue(self, name: str, is_operator: bool) -> _Queue:
        index = self._index
        if is_operator:
            setups = [h for held in index.setting_up.values() for who, h in held if who == name]
            return _Queue(index.attending[name] + setups, WHOLE)
        resource = self._hours.resources[name]
        holds = [
            (min(w[0], w[4].setup_start or FOREVER), w[1], w[2], 1) for w in index.on_resource[name]
        ]
        return _Queue(holds + index.needed[name], 1 if resource.batch else resource.capacity)


def _attendance(
    operation: Operation, place: Placement, start: int, end: int
) -> Iterator[tuple[int, int, str]]:
    """Who has to be there in each stretch. One who only sets up is waited for until the start."""
    if not operation.attends_setup:
        yield from stretches(place, start, end)
        return
    begun = max(start, min(place.setup_start or start, end))
    yield from stretches(place, start, begun)
    if begun < end:
        yield begun, end, ""


def _shut_text(party: Party, down: bool, start: int, end: int) -> str:
    if not down:
        return f"{party.name} is {'off' if isinstance(party, Operator) else 'closed'}"
    reasons = dict.fromkeys(
        outage.reason
        for outage in party.outages
        if outage.reason and outage.start < end and (outage.end is None or outage.end > start)
    )
    why = f" ({', '.join(list(reasons)[:_NAMED])})" if reasons else ""
    return f"{party.name} is {'away' if isinstance(party, Operator) else 'down'}{why}"
