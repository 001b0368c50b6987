"""Earliest and latest times along the arcs, with calendars, setups, lags and transfer in them."""

import numpy as np

from scheduler.planning.placement.arrays import ANY, NEVER, NO_FAMILY, Row, wide
from scheduler.planning.placement.calendar import fit, window_at
from scheduler.planning.placement.timing import setup_s, share_done, start_to_reach
from scheduler.planning.search.graph.arrays import Graph
from taktsight_common.kernels import inlined, part


@inlined
def clock(graph: Graph, number: int, time: int) -> int:
    """A time on the clock of a calendar, which stands still while that is closed."""
    calendar = graph.calendars[number]
    if calendar.buckets == 0:
        return time
    at = window_at(graph, calendar, time)
    inside_s = max(time - graph.windows[at].opens, 0) + min(time - calendar.origin, 0)
    return wide(graph.open_before[at] + inside_s)


@inlined
def latest_fit(graph: Graph, number: int, end: int, work_s: int, splittable: bool) -> int:
    """The latest start of work that is over by `end`. All time before the calendar is open."""
    calendar = graph.calendars[number]
    if calendar.buckets == 0 or work_s == 0:
        return end - work_s
    at, first = window_at(graph, calendar, end), graph.buckets[calendar.first_bucket]
    while end - graph.windows[at].opens < work_s:
        if splittable:
            work_s -= max(end - graph.windows[at].opens, 0)
        if at == first:
            return wide(min(end, calendar.origin) - work_s)
        at -= 1
        end = graph.windows[at].closes
    return end - work_s


@part
def first_use(graph: Graph, choice: int, k: int, start: int) -> int:
    """When work from that start first uses a hold. A member of a relay has it only on duty."""
    duty = graph.duties[choice, k]
    return start if duty == ANY else fit(graph, duty, start, 1, True)[0]


@part
def last_use(graph: Graph, choice: int, k: int, end: int) -> int:
    """When work up to that end last uses a hold."""
    duty = graph.duties[choice, k]
    return end if duty == ANY or end >= NEVER else latest_fit(graph, duty, end, 1, True) + 1


@inlined
def change_s(graph: Graph, family: int, choice: Row) -> int:
    """The setup for a choice on a lane that was last used for a family."""
    if not graph.has_changeovers or choice.holds == 0:
        return wide(choice.setup_s)
    return setup_s(graph, graph.resources[choice.resource], wide(family), choice)


@inlined
def arrival(graph: Graph, at: int, arc: Row, choice: Row) -> int:
    """When one predecessor lets a choice start. With transfer it starts too late to starve."""
    end = wide(graph.holds[arc.node].end + arc.lag_s)
    if arc.overlaps and end < NEVER and choice.duration_s > 0 and not choice.batches:
        return _overlapping_start(graph, at, arc, choice)
    return end


@part
def _overlapping_start(graph: Graph, at: int, arc: Row, choice: Row) -> int:
    calendar, work_s = choice.calendar, choice.duration_s
    first, last = graph.nodes[arc.node].handed + arc.lag_s, graph.holds[arc.node].end + arc.lag_s
    least_end = share_done(graph, calendar, last, arc.last_share, work_s)
    return start_to_reach(graph, calendar, first, work_s, graph.nodes[at].splittable, least_end)


@inlined
def ready_time(graph: Graph, at: int, choice: Row) -> int:
    """When its routing lets a node start."""
    node, ready = graph.nodes[at], wide(graph.holds[at].release)
    for arc in range(node.first_before, node.end_before):
        ready = max(ready, arrival(graph, at, graph.arcs[arc], choice))
    return ready


@inlined
def needed_by(graph: Graph, at: int, arc: Row) -> int:
    """The latest end that one successor allows a node."""
    if arc.overlaps:
        return _overlapping_end(graph, at, arc)
    return wide(graph.nodes[arc.node].latest_start - arc.lag_s)


@part
def _overlapping_end(graph: Graph, at: int, arc: Row) -> int:
    own, its = graph.choices[graph.holds[at].choice], graph.choices[graph.holds[arc.node].choice]
    start, rest = graph.nodes[arc.node].latest_start, 1 - graph.nodes[at].first_share
    by_first = share_done(graph, own.calendar, start - arc.lag_s, rest, own.duration_s)
    ahead = 0.0 if its.batches else 1 - arc.last_share
    return min(by_first, share_done(graph, its.calendar, start, ahead, its.duration_s) - arc.lag_s)


@inlined
def needed_time(graph: Graph, at: int) -> int:
    """The latest end that its routing allows a node."""
    node = graph.nodes[at]
    latest = min(wide(node.deadline), wide(graph.holds[graph.stride - 1].latest))
    for number in range(node.first_after, node.end_after):
        latest = min(latest, needed_by(graph, at, graph.arcs[number]))
    return latest


@inlined
def time_node(graph: Graph, at: int) -> bool:
    """Starts a node as soon as its predecessors and the holds before its own allow.

    Returns whether the end of one of its further holds has changed.
    """
    holds, node = graph.holds, graph.nodes[at]
    hold = holds[at]
    choice, before = graph.choices[hold.choice], holds[hold.before]
    ready, free = ready_time(graph, at, choice), before.end
    for k in range(1, choice.holds):
        end = holds[holds[at + k * graph.stride].before].end
        if k < choice.early:
            free = max(free, end)
        elif end > ready:
            ready = (
                max(ready, last_use(graph, wide(hold.choice), k, end)) if choice.relayed else end
            )
    node.setup_s = change_s(graph, before.family, choice)
    hold.family = choice.family if choice.family != NO_FAMILY else before.family
    if choice.batches and _joins_batch(graph, at, ready):
        node.setup_s, start, end = 0, graph.nodes[hold.before].start, before.end
    else:
        start, end = _after_setup(graph, node, choice, ready, free)
    node.start, hold.end = start, end
    if node.first_share < 1:
        node.handed = share_done(graph, choice.calendar, start, node.first_share, choice.duration_s)
    return free_lanes(graph, at)


@inlined
def free_lanes(graph: Graph, at: int) -> bool:
    """Ends a timed node's further holds. Returns whether that has changed any."""
    holds, changed = graph.holds, False
    choice = graph.choices[holds[at].choice]
    for k in range(1, choice.holds):
        hold = holds[at + k * graph.stride]
        end = holds[at].end if k < choice.lasting else graph.nodes[at].start
        if choice.relayed:
            end = last_use(graph, wide(holds[at].choice), k, end)
            end = max(end if end > graph.nodes[at].start else 0, holds[hold.before].end)
        changed |= end != hold.end
        hold.end = end
    return changed


@inlined
def _after_setup(graph: Graph, node: Row, choice: Row, ready: int, free: int) -> tuple[int, int]:
    node.mates = 0
    if node.setup_s > 0:
        free = fit(graph, choice.setup_calendar, free, node.setup_s, True)[1]
    start = min(max(ready, free), NEVER)
    if choice.duration_s == 0:
        return start, start
    return fit(graph, choice.calendar, start, choice.duration_s, node.splittable)


@part
def _joins_batch(graph: Graph, at: int, ready: int) -> bool:
    """Whether a node fits into the batch before it as that is. No batch waits for a member."""
    holds, node = graph.holds, graph.nodes[at]
    before, choice = holds[at].before, graph.choices[holds[at].choice]
    if before >= graph.stride - 1 or graph.choices[holds[before].choice].family != choice.family:
        return False
    for k in range(1, choice.early):
        ready = max(ready, holds[holds[at + k * graph.stride].before].end)
    batch = graph.nodes[before]
    node.mates = batch.mates + 1
    start, end = fit(graph, choice.calendar, max(ready, batch.start), choice.duration_s, True)
    has_room = node.mates < graph.resources[choice.resource].capacity
    return bool(has_room and start == batch.start and end <= holds[before].end)


@part
def time_forwards(graph: Graph, low: int, high: int) -> None:
    holds = graph.holds
    if graph.plain:
        for at in graph.order[low:high]:
            hold = holds[at]
            ready = max(holds[hold.job_before].end, hold.release)
            hold.end = max(ready, holds[hold.before].end) + hold.duration_s
    else:
        for at in graph.order[low:high]:
            time_node(graph, wide(at))


@part
def time_backwards(graph: Graph, low: int, high: int) -> None:
    holds = graph.holds
    if graph.plain:
        for place in range(high - 1, low - 1, -1):
            hold = holds[graph.order[np.uint64(place)]]
            latest = min(holds[hold.job_after].latest, holds[hold.after].latest)
            hold.latest = latest - hold.duration_s
    else:
        for place in range(high - 1, low - 1, -1):
            _time_latest(graph, wide(graph.order[np.uint64(place)]))


@inlined
def _time_latest(graph: Graph, at: int) -> None:
    holds, node = graph.holds, graph.nodes[at]
    choice, end, start = graph.choices[holds[at].choice], needed_time(graph, at), NEVER
    for k in range(choice.holds):
        needed = holds[holds[at + k * graph.stride].after].latest
        if choice.relayed and needed < end:
            end = min(end, first_use(graph, wide(holds[at].choice), k, needed))
        elif k < choice.lasting:
            end = min(end, needed)
        else:
            start = min(start, needed)
    start = min(start, latest_fit(graph, choice.calendar, end, choice.duration_s, node.splittable))
    if node.deadline < NEVER:
        # Its deadline is met as it is. A batch holds together only where it is.
        start = node.start if choice.batches else max(start, node.start)
    node.latest_start = start
    set_up = holds[at].latest = latest_fit(graph, choice.setup_calendar, start, node.setup_s, True)
    if node.mates > 0:
        holds[at].latest = holds[at].end
    for k in range(1, choice.holds):
        hold = holds[at + k * graph.stride]
        hold.latest = set_up if k < choice.early else start
        if choice.relayed:
            first = first_use(graph, wide(holds[at].choice), k, hold.latest)
            hold.latest = min(first, holds[hold.after].latest)


@inlined
def cause(graph: Graph, at: int, coin: bool) -> tuple[int, int]:
    """What a node waits for longest: a predecessor or a hold, and through which of its own holds.

    That is ANY for its routing, where no node stands for its release. The coin breaks ties.
    """
    holds, node = graph.holds, graph.nodes[at]
    hold = holds[at]
    choice, found, through, latest = graph.choices[hold.choice], graph.stride - 1, ANY, hold.release
    for number in range(node.first_before, node.end_before):
        time = arrival(graph, at, graph.arcs[number], choice)
        if time >= latest:
            found, latest = wide(graph.arcs[number].node), time
    for k in range(choice.holds):
        own = at + k * graph.stride
        before = wide(holds[own].before)
        time = holds[before].end
        if choice.relayed:
            time = last_use(graph, wide(hold.choice), k, time)
        if node.setup_s > 0 and k < choice.early:
            time = (
                node.start - 1 if time + node.setup_s < latest < node.start else time + node.setup_s
            )
        if time > latest or (time == latest and (coin or holds[before].owner == found)):
            found, through, latest = before, own, time
    return found, through
