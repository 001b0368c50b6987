"""Turns a plan's steps into a graph, and the graph's solutions back into steps."""

from typing import NamedTuple

import numpy as np

from scheduler.planning.placement.arrays import ANY, NEVER, Shop, Table, copied, joined, new_steps
from scheduler.planning.search.graph.arrays import ARC, HOLD, NODE, SPAN, Graph, own_copy
from scheduler.planning.search.graph.choices import Choices, list_choices
from scheduler.planning.search.graph.sequences import choose_like, load, respect_arcs
from scheduler.planning.search.graph.shifts import MOST_SHIFTS

_MUCH = 0.15
_ROOM = 8


class Solution(NamedTuple):
    """Each node's choice and times, and the order of the nodes."""

    order: Table
    choice: Table
    start: Table
    end: Table

    @property
    def last_end(self) -> int:
        return int(self.end.max())


class PlanGraph:
    """The graph of a plan's placed steps, which come by start with the frozen ones first.

    It takes copies of what changes with the facts, so the model may move on while it is searched.
    """

    def __init__(self, shop: Shop, steps: Table, *, is_summed: bool) -> None:
        """If the cost `is_summed` over jobs, each job gets exactly one last node."""
        placed = steps["end"] < NEVER
        self._unplaced, steps = steps[~placed], steps[placed]
        steps = np.take(steps, np.argsort(steps["op"]))
        rows, self.operations = steps["op"], len(steps)
        self.frozen = int(np.count_nonzero(shop.ops["frozen"][rows]))
        self.node_of = np.full(len(shop.ops), ANY, np.int32)
        """For each operation's row."""
        self.node_of[rows] = np.arange(len(rows))
        routings = _Routings(shop, steps, self.node_of, is_summed)
        self.size = len(routings.jobs)
        nodes = _nodes(shop, rows, routings)
        listed = list_choices(shop, nodes[:-1])
        holds = _holds(shop, routings, listed)
        self._blank = graph = _assembled(shop, nodes, holds, routings.arcs(nodes[:-1]), listed)
        has_setters = (graph.choices["lasting"] < graph.choices["holds"]).any()
        self.is_exact = listed.complete and not (shop.terms["waits"][0] or has_setters)
        """Whether it can express every plan."""
        needs = np.count_nonzero(listed.left_out[shop.needs["pool"]])
        self.leaves_out_much = needs > _MUCH * len(shop.needs)
        """Whether many operations need a pool that has no lanes."""
        options = steps["option"]
        in_batch = shop.resources["batch"][shop.options["resource"][options]]
        ties = -shop.options["duration_s"][options] * in_batch
        self.order = self.in_order(routings.extended(steps["start"], steps["end"]), ties)
        self.choices = nodes["first_choice"][:-1].astype(np.int64)
        uses = np.full((self.size, listed.lanes.shape[1]), NEVER)
        choose_like(graph, self.order, steps, listed.free, self.choices, uses)
        if graph.choices["relayed"][self.choices].any():
            self.order = self.in_order(
                _by_use(self.order, listed.lanes[self.choices], uses, routings)
            )

    def for_thread(self) -> Graph:
        """A graph that has no plan loaded yet."""
        return own_copy(self._blank)

    @property
    def shape(self) -> Graph:
        """For reading its nodes, arcs and choices."""
        return self._blank

    def in_order(self, keys: Table, ties: Table | None = None) -> Table:
        """The nodes by their keys as far as the routings allow, with the frozen ones first."""
        keys, among_equals = keys.astype(np.int64), np.zeros(self.size, np.int64)
        if ties is not None:
            among_equals[: len(ties)] = ties
        respect_arcs(self._blank, keys, among_equals)
        return np.lexsort((among_equals, keys, ~self._blank.nodes["frozen"][:-1]))

    def timed(self, graph: Graph, order: Table, choices: Table) -> Solution:
        """Loads a whole plan into a thread's graph."""
        starts = np.zeros(self.size, np.int64)
        load(graph, order, choices, 0, self.size, starts)
        return Solution(
            order.copy(), choices.copy(), starts, graph.holds["end"][: self.size].copy()
        )

    def steps(self) -> Table:
        """The plan so far, by start. Work that has no place comes last."""
        solution = self.timed(self.for_thread(), self.order, self.choices)
        order = self.in_order(solution.start, np.argsort(self.order))
        order = order[order < self.operations]
        steps = new_steps(self._blank.nodes["op"][order])
        steps["start"], steps["end"] = solution.start[order], solution.end[order]
        for field in ("option", "operator"):
            steps[field] = self._blank.choices[field][self.choices[order]]
        return joined(steps, self._unplaced)


class _Routings:
    """The precedences between nodes. Those from work that is no node become releases."""

    def __init__(self, shop: Shop, steps: Table, node_of: Table, is_summed: bool) -> None:
        ops, rows = shop.ops, steps["op"]
        first = ops["first_before"][rows]
        counts = ops["end_before"][rows] - first
        after = np.repeat(np.arange(len(rows)), counts)
        links = np.take(
            shop.links, np.arange(len(after)) + (first - counts.cumsum() + counts)[after]
        )
        before, now = node_of[links["op"]], shop.terms["now"][0]
        is_fact, release = before == ANY, np.maximum(ops["release"][rows], now)
        over = np.minimum(ops["end"][links["op"]] + links["lag_s"], steps["start"][after])
        np.maximum.at(release, after[is_fact], over[is_fact])
        release = np.where(ops["pin"][rows] < NEVER, steps["start"], release)
        links, before, after, jobs = (
            links[~is_fact],
            before[~is_fact],
            after[~is_fact],
            ops["job"][rows],
        )
        last = np.bincount(before[jobs[before] == jobs[after]], minlength=len(rows)) == 0
        self._joined = np.flatnonzero(last & (np.bincount(jobs, last)[jobs] > 1) & is_summed)
        forked, self._joint = np.unique(jobs[self._joined], return_inverse=True)
        last[self._joined] = False
        self.links = joined(links, np.zeros(len(self._joined), links.dtype))
        self.before = np.append(before, self._joined)
        self.after = np.append(after, len(rows) + self._joint)
        self.jobs, self.ends_job = np.append(jobs, forked), np.append(last, forked >= 0)
        self.release = np.append(release, np.full(len(forked), now))

    def extended(self, starts: Table, ends: Table) -> Table:
        """The operations' starts, and those of the nodes in which jobs end."""
        joints = np.zeros(len(self.jobs) - len(starts), np.int64)
        np.maximum.at(joints, self._joint, ends[self._joined])
        return np.append(starts, joints)

    def arcs(self, nodes: Table) -> Table:
        """Each precedence twice: by successor, then by predecessor. Sets the nodes' ranges."""
        arcs = np.zeros((2, len(self.links)), ARC)
        sides = ("before", self.after, self.before), ("after", self.before, self.after)
        for side, (name, own, other) in enumerate(sides):
            order, counts = np.argsort(own, kind="stable"), np.bincount(own, minlength=len(nodes))
            arcs["node"][side] = other[order]
            for field in ("lag_s", "last_share", "overlaps", "direct"):
                arcs[field][side] = self.links[field][order]
            nodes[f"end_{name}"] = side * len(self.links) + np.cumsum(counts)
            nodes[f"first_{name}"] = nodes[f"end_{name}"] - counts
        return arcs.ravel()


def _by_use(order: Table, lanes: Table, uses: Table, routings: _Routings) -> Table:
    """Keys near the order, by which each lane's holds come as they are used.

    Work that starts later can have a relay's second member first.
    """
    nodes, holds = np.nonzero(uses < NEVER)
    keys = np.argsort(order) * _ROOM
    by_lane = np.lexsort((keys[nodes], uses[nodes, holds], lanes[nodes, holds]))
    nodes, follows = nodes[by_lane], np.diff(lanes[nodes, holds][by_lane]) == 0
    before = np.append(nodes[:-1][follows], routings.before)
    after = np.append(nodes[1:][follows], routings.after)
    for _ in range(_ROOM):
        if not (early := keys[after] <= keys[before]).any():
            break
        np.maximum.at(keys, after[early], keys[before[early]] + 1)
    return keys


def _nodes(shop: Shop, rows: Table, routings: _Routings) -> Table:
    table = np.zeros(len(routings.jobs) + 1, NODE)
    table["op"], table["deadline"], table["max_lag_s"], table["first_share"] = ANY, NEVER, NEVER, 1
    table["job"][:-1] = table["owner"][:-1] = routings.jobs
    table["ends_job"][:-1], table["free"][len(rows) : -1] = routings.ends_job, True
    nodes, was = table[: len(rows)], shop.published
    nodes["op"], nodes["pinned"] = rows, shop.ops["pin"][rows] < NEVER
    for field in ("owner", "splittable", "frozen", "max_lag_s", "first_share"):
        nodes[field] = shop.ops[field][rows]
    if shop.terms["live"][0]:
        nodes["published_start"], nodes["published_option"] = (
            was["start"][rows],
            was["option"][rows],
        )
        nodes["leads"] = was["leads"][rows]
        nodes["move_cost"] = np.where(was["option"] == ANY, 0, was["move_cost"])[rows]
    return table


def _holds(shop: Shop, routings: _Routings, listed: Choices) -> Table:
    size, before, after = len(routings.jobs), routings.before, routings.after
    rows = listed.lanes.shape[1] * (size + 1)
    holds = np.zeros(rows + len(listed.free), HOLD)
    for field in ("job_before", "job_after", "before", "after", "owner"):
        holds[field] = size
    holds["owner"][:rows], holds["release"][:size] = np.arange(rows) % (size + 1), routings.release
    holds["job_before"][after], holds["job_after"][before] = before, after
    holds["place"], holds["end"] = ANY, shop.terms["now"][0]
    rings = holds[rows:]
    rings["before"] = rings["after"] = np.arange(rows, len(holds))
    rings["end"], rings["family"] = listed.free, listed.family
    return holds


def _assembled(shop: Shop, nodes: Table, holds: Table, arcs: Table, listed: Choices) -> Graph:
    size, choices, lanes = len(nodes) - 1, listed.choices, listed.lanes
    has_changeovers = bool((shop.resources["families"] > 0).any())
    chained = [np.count_nonzero(holds[side][:size] < size) for side in ("job_before", "job_after")]
    plain = (
        lanes.shape[1] == 1
        and chained == [len(arcs) // 2] * 2
        and not (has_changeovers or choices["setup_s"].any() or choices["batches"].any())
        and not (arcs["lag_s"].any() or arcs["overlaps"].any())
        and not shop.calendars["buckets"][choices["calendar"]].any()
    )
    open_s = np.minimum(shop.windows["closes"] - shop.windows["opens"], 1 << 32)
    return Graph(
        holds=holds,
        nodes=nodes,
        order=np.arange(size, dtype=np.uint32),
        fingers=np.arange(len(holds) - len(listed.free), len(holds), dtype=np.uint32),
        span=np.zeros(1, SPAN),
        spare=np.zeros(size + 2 * MOST_SHIFTS * (1 + 2 * lanes.shape[1]), np.uint32),
        marked=np.zeros(len(holds), np.bool_),
        arcs=arcs,
        choices=choices,
        lanes=lanes,
        duties=listed.duties,
        jobs=copied(shop.jobs),
        terms=shop.terms,
        resources=copied(shop.resources),
        setups_s=shop.setups_s,
        calendars=shop.calendars,
        buckets=shop.buckets,
        windows=shop.windows,
        open_before=np.cumsum(open_s) - open_s,
        stride=np.uint32(size + 1),
        plain=bool(plain),
        has_changeovers=has_changeovers,
        has_overlaps=bool(arcs["overlaps"].any() or choices["relayed"].any()),
    )
