"""The precedences between operations, within jobs and from parts to their assemblies."""

from collections.abc import Iterator

import numpy as np

from scheduler.planning.placement.arrays import (
    FINISHED,
    GONE,
    LINK,
    RUNNING,
    Table,
    joined,
    record,
)

EDGE = record(i8="before after lag_s", f8="last_share", b1="overlaps direct")


class Precedences:
    """The edges that jobs state, and those that follow from work that has started out of order.

    Pieces pass through every step. So what waits behind a started step also waits for all
    unfinished work before that step, and may overlap it only as far as transfers allow.
    """

    def __init__(self) -> None:
        self._stated, self._implied = np.zeros(0, EDGE), np.zeros(0, EDGE)
        self._written = False
        self.links = np.zeros(0, LINK)

    def add(self, edges: Table) -> None:
        self._stated, self._written = joined(self._stated, edges), False

    def drop_gone(self) -> None:
        """Has `write` leave out the edges of operations that are gone."""
        self._written = False

    def write(self, ops: Table) -> None:
        """Brings `links`, and the operations' ranges in it, up to their states."""
        if not self._written:
            gone = ops["state"] == GONE
            kept = ~(gone[self._stated["before"]] | gone[self._stated["after"]])
            self._stated = np.compress(kept, self._stated)
        implied = np.array(sorted(set(self._through_started(ops["state"]))), EDGE)
        if self._written and np.array_equal(implied, self._implied):
            return
        self._implied, self._written = implied, True
        edges = joined(self._stated, implied)
        self.links = np.zeros(2 * len(edges), LINK)
        for half, (side, own) in enumerate((("before", "after"), ("after", "before"))):
            counts = np.bincount(edges[own], minlength=len(ops))
            ops[f"end_{side}"] = half * len(edges) + np.cumsum(counts)
            ops[f"first_{side}"] = ops[f"end_{side}"] - counts
            order = np.argsort(edges[own], kind="stable")
            links = self.links[half * len(edges) : (half + 1) * len(edges)]
            links["op"] = edges[side][order]
            for field in ("lag_s", "last_share", "overlaps", "direct"):
                links[field] = edges[field][order]
        ops["overlapped"] = np.bincount(edges["after"], edges["overlaps"], len(ops)) > 0

    def _through_started(self, states: Table) -> Iterator[tuple[int, int, int, float, bool, bool]]:
        edges = self._stated
        started = (states == RUNNING) | (states == FINISHED)
        passed = started[edges["after"]]
        overtaken = edges[passed & (states[edges["before"]] != FINISHED)]
        if not len(overtaken):
            return
        onward: dict[int, list[tuple[int, float, bool]]] = {}
        for before, after, _, share, overlaps, _ in edges[started[edges["before"]]].tolist():
            onward.setdefault(before, []).append((after, share, overlaps))
        for before, first in overtaken[["before", "after"]].tolist():
            front, seen = [first], {first}
            while front:
                for after, share, overlaps in onward.get(front.pop(), ()):
                    if not started[after]:
                        yield before, after, 0, share, overlaps, False
                    elif after not in seen:
                        seen.add(after)
                        front.append(after)
