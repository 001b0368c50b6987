"""The rules that concern one resource or operator at a time, one function to a rule.

Started work is a fact: it takes up capacity, but only waiting work can be at fault for a clash.
"""

from collections import defaultdict
from collections.abc import Iterable
from heapq import heappop, heappush
from itertools import groupby
from operator import itemgetter

from scheduler.planning.checks.index import WHOLE, Faults, Hold, IndexedPlan

_START = itemgetter(0)


def check_capacities(index: IndexedPlan) -> Faults:
    """Work and needs together take no more of a resource than its capacity."""
    for resource in index.resources:
        holds = [(work[0], work[1], work[2], 1) for work in index.on_resource[resource.name]]
        yield from _overloads(resource.name, resource.capacity, holds + index.needed[resource.name])


def check_attention(index: IndexedPlan) -> Faults:
    """The work that an operator attends takes no more than the whole of their attention."""
    setups: dict[str, list[Hold]] = defaultdict(list)
    for attended in index.setting_up.values():
        for operator, hold in attended:
            setups[operator].append(hold)
    for name in sorted(index.operators):
        yield from _overloads(name, WHOLE, index.attending[name] + setups[name])


def check_batches(index: IndexedPlan) -> Faults:
    """A batch is of one family, starts and ends as one, and lasts as long as its longest member."""
    for resource in (one for one in index.resources if one.batch):
        free = 0
        for start, group in groupby(index.on_resource[resource.name], _START):
            _, end, key, first, _, _ = (batch := list(group))[0]
            if start >= 0:
                if start < free:
                    yield key, f"starts while another batch is in {resource.name}"
                for _, other_end, other_key, other, _, _ in batch:
                    if (other_end, other.family) != (end, first.family):
                        yield (
                            other_key,
                            f"has another end or family than its batch in {resource.name}",
                        )
                if not any(
                    mode is None
                    or index.hours.working(one, place).holds(start, end, mode.duration_s)
                    for _, _, _, one, place, mode in batch
                ):
                    yield key, "is in a batch that lasts longer than its longest member"
            free = max(free, *(work[1] for work in batch))


def check_setups(index: IndexedPlan) -> Faults:
    """Work has the open time for its setup: the resource's changeover, or else its own."""
    hours = index.hours
    for resource in index.resources:
        name = resource.name
        for work, needed_s, before, free in index.setups[name]:
            start, _, key, operation, place, _ = work
            attended = operation.attends_setup and operation.skill
            open_time = hours.attended(place) if attended else hours.of(name, "", place.needs)
            begun = place.setup_start
            if begun is None or begun < free or open_time.seconds(begun, start) < needed_s:
                yield key, f"lacks time for the setup from {before!r} to {operation.family!r}"


def check_room_for_setups(index: IndexedPlan) -> Faults:
    """A setup takes one of its resource's places. Where there is one place, needs may want it."""
    now = index.problem.now
    for resource in index.resources:
        name, setups = resource.name, index.setups[resource.name]
        if setups and not resource.batch and (resource.capacity > 1 or index.needed[name]):
            begun = {w[2]: max(w[4].setup_start or w[0], now) for w, _, _, _ in setups}
            holds = [(begun.get(w[2], w[0]), w[1], w[2], 1) for w in index.on_resource[name]]
            yield from _overloads(name, resource.capacity, holds + index.needed[name])


def _overloads(name: str, capacity: int, holds: Iterable[Hold]) -> Faults:
    ends: list[tuple[int, int]] = []
    load = 0
    for start, end, key, amount in sorted(holds, key=_START):
        while ends and ends[0][0] <= start:
            load -= heappop(ends)[1]
        load += amount
        if load > capacity and start >= 0:
            yield key, f"starts while {name} is taken"
        heappush(ends, (end, amount))
