"""The published plan, and the moves that would turn it into another."""

from collections.abc import Iterable

import numpy as np

from scheduler.planning.model.plan import Move, Placement, Plan, kind_of_move
from scheduler.planning.placement.arrays import (
    ANY,
    FINISHED,
    GONE,
    NEVER,
    RUNNING,
    WAITING,
    Table,
)
from scheduler.planning.placement.compiled_problem import CompiledProblem
from scheduler.planning.placement.readout import open_rows, read_plan

_NEXT_SHARE, _NEXT_LEAST, _NEXT_MOST = 0.1, 0.1, 5.0
"""Changing a resource's next work has to save this share of what the plan costs, within limits.
Those are in units of what a usual job's delay by a usual duration costs."""
_DISCOUNTED, _FEE = 0.15, 0.5
"""Of that price: each change in a plan that is made anew, and the fee for making any."""
_NEAR_SHARE = 0.1
"""Of that price, for other work of the next hours."""
_FAR_PRICE = 0.01
"""In the same units, for later work: just enough that nothing moves for nothing."""
STEADY_S = 4 * 3_600
"""The next hours. They count from the first start, so that they outlast a night."""
_UNPLACED = NEVER, NEVER, NEVER, 0.0, ANY, ANY, False


class PublishedPlan:
    """The published plan, as placements by name and as arrays beside the compiled problem."""

    def __init__(self, model: CompiledProblem, plan: Plan) -> None:
        self._model = model
        self.plan = {key: plan[key] for key in self._open_keys() if key in plan}
        self._mismatched: set[int] = set()
        """Rows whose placement holds what the arrays cannot: an unfit operator, needs or a note."""
        self.load(range(len(model.work.keys)))

    def load(self, rows: Iterable[int]) -> None:
        """Brings these rows of the model in line with the plan. Finished work leaves both."""
        work, rows = self._model.work, list(rows)
        closed = np.isin(work.ops["state"][rows], (FINISHED, GONE)).tolist()
        for row, is_closed in zip(rows, closed, strict=True):
            if is_closed:
                self.plan.pop(work.keys[row], None)
        work.published[rows] = [self._times(row) for row in rows]

    def price_moves(self, now: int, cost: float, *, discounted: bool = False) -> float:
        """Sets what it costs to reassign or pass each operation, in a plan that has this cost.

        Returns the fee that goes with the discount.
        """
        published, unit = self._model.work.published, self._model.shop.terms["unit_cost"][0]
        full_price = min(_NEXT_SHARE * cost, _NEXT_MOST * unit)
        next_price = max(full_price * (_DISCOUNTED if discounted else 1), _NEXT_LEAST * unit)
        is_near = published["start"] < self._steady_until(now)
        prices = np.where(is_near, _NEAR_SHARE * next_price, _FAR_PRICE * unit)
        published["leads"] = self._leads(published)
        published["move_cost"] = np.where(published["leads"], next_price, prices)
        return float(_FEE * full_price) if discounted else 0.0

    def waive_prices(self) -> None:
        """For a plan that was made in haste, and that nobody has had time to act on."""
        unit = self._model.shop.terms["unit_cost"][0]
        self._model.work.published["move_cost"] = _FAR_PRICE * unit

    def freeze(self, now: int) -> None:
        """Marks the work that starts within the site's freeze window."""
        model = self._model
        ops, published = model.work.ops, model.work.published
        if model.freeze_s > 0:
            # Work that follows something new has to wait for it, so it cannot stay first.
            starts = np.where(published["option"] == ANY, NEVER, published["start"])
            soon = model.routed(starts) < now + model.freeze_s
            ops["frozen"] = soon & (ops["state"] == WAITING)

    def adopt(self, times: Table, moves: list[Move], changed_since: set[str]) -> None:
        """Takes over the times of a proposal whose moves are already in `plan`."""
        work = self._model.work
        work.published[: len(times)] = times
        self._mismatched.clear()
        for move in moves if changed_since else ():
            if move.key[0] in changed_since and not work.has(move.key):
                del self.plan[move.key]
        self.load(row for job in changed_since & work.jobs.keys() for row in work.rows(job))

    def has_other_notes(self, times: Table) -> bool:
        """Whether these times would be published with other notes than the plan has."""
        now = read_plan(self._model, times)
        return any(place.note != now[key].note for key, place in self.plan.items())

    def strays(self, times: Table, tolerance_s: int) -> bool:
        """Whether any work has another assignment, or has moved beyond the tolerance.

        Waiting work is judged by its start, and running work by its end too.
        """
        work = self._model.work
        was = work.published
        differs = np.abs(times["start"] - was["start"]) > tolerance_s
        differs |= (times["option"] != was["option"]) | (times["operator"] != was["operator"])
        if (differs & (work.ops["state"] == WAITING)).any():
            return True
        running = np.array(list(work.running), np.int64)
        differs[running] |= np.abs(times["end"][running] - was["end"][running]) > tolerance_s
        return bool(differs[running].any()) or any(
            self.plan.get(work.keys[row], Placement()).resource != fact.resource
            for row, fact in work.running.items()
            if times["option"][row] == ANY and times["end"][row] < NEVER
        )

    def moves(self, times: Table, causes: dict[str, list[str]]) -> list[Move]:
        """`causes` gives each changed job the resources and operators that it had or held."""
        work = self._model.work
        was = work.published
        differs = (times["end"] == NEVER) | (work.pins < NEVER) | (work.ops["state"] == RUNNING)
        differs |= work.ops["max_lag_s"] < NEVER
        for field in ("start", "end", "setup_start", "option", "operator"):
            differs |= times[field] != was[field]
        differs[list(self._mismatched)] = True
        rows = open_rows(self._model)
        rows = rows[differs[rows]]
        rows = rows[np.argsort(np.minimum(times["start"], was["start"])[rows], kind="stable")]
        places = read_plan(self._model, times, rows)
        # A cause spreads forward in time: along a routing, and on a resource or an operator.
        by_job = {job: job for job in causes}
        by_holder = {holder: job for job, holders in causes.items() for holder in holders}
        only = next(iter(causes)) if len(causes) == 1 else ""
        moves = []
        for (key, new), reordered in zip(
            places.items(), self._reordered(times)[rows].tolist(), strict=True
        ):
            old = self.plan.get(key)
            if new != old:
                cause = only or _cause(key[0], new, old, by_job, by_holder)
                moves.append(Move(key, kind_of_move(old, new, reordered), new, cause))
        return moves

    def is_quiet(self, times: Table, now: int) -> bool:
        """Whether these times leave each resource's next work, and the order of the next hours."""
        was = self._model.work.published
        moved = (times["option"] != was["option"]) | (times["operator"] != was["operator"])
        is_near = np.minimum(times["start"], was["start"]) < self._steady_until(now)
        felt = ((moved | self._reordered(times)) & is_near) | (
            (times["end"] == NEVER) > (was["end"] == NEVER)
        )
        return not felt.any() and np.array_equal(self._leads(times), self._leads(was))

    def _leads(self, times: Table) -> Table:
        """By row, whether it is the first waiting work on its resource."""
        work = self._model.work
        rows = np.flatnonzero((work.ops["state"] == WAITING) & (times["option"] != ANY))
        resources, starts = work.options["resource"][times["option"][rows]], times["start"][rows]
        first = np.full(len(self._model.plant.resources), NEVER)
        np.minimum.at(first, resources, starts)
        leads = np.zeros(len(times), np.bool_)
        leads[rows] = starts == first[resources]
        return leads

    def _steady_until(self, now: int) -> int:
        work = self._model.work
        first = work.published["start"].min(
            initial=NEVER - STEADY_S, where=work.ops["state"] == WAITING
        )
        return max(int(first), now) + STEADY_S

    def _reordered(self, times: Table) -> Table:
        """Among the work that stays on a resource, the neighbours that have changed places."""
        work = self._model.work
        stays = np.flatnonzero(
            (times["option"] == work.published["option"]) & (times["option"] != ANY)
        )
        resources = work.options["resource"][times["option"][stays]]
        old, new = work.published["start"][stays], times["start"][stays]
        queue = np.lexsort((old, new, resources))
        swapped = (np.diff(old[queue]) < 0) & (np.diff(resources[queue]) == 0)
        reordered = np.zeros(len(times), np.bool_)
        reordered[stays[queue[:-1][swapped]]] = reordered[stays[queue[1:][swapped]]] = True
        return reordered

    def _open_keys(self) -> Iterable[tuple[str, str]]:
        return map(self._model.work.keys.__getitem__, open_rows(self._model).tolist())

    def _times(self, row: int) -> tuple[int, int, int, float, int, int, bool]:
        work = self._model.work
        place = self.plan.get(work.keys[row])
        if place is None or place.start is None or place.end is None:
            return _UNPLACED
        setup_start = NEVER if place.setup_start is None else place.setup_start
        option, crew = self._model.assignment(row, place)
        if place.note or place.needs or place.handovers or (place.operator and crew == ANY):
            self._mismatched.add(row)
        return place.start, place.end, setup_start, 0.0, option, crew, False


def holders_of(place: Placement) -> list[str]:
    """The resources and operators of a placement."""
    others = [need.resource for need in place.needs] + [name for _, name in place.handovers]
    return [name for name in (place.resource, place.operator, *others) if name]


def _cause(
    job: str,
    new: Placement,
    old: Placement | None,
    by_job: dict[str, str],
    by_holder: dict[str, str],
) -> str:
    holders = (holders_of(old) if old else []) + holders_of(new)
    cause = by_job.get(job) or next(filter(None, map(by_holder.get, holders)), "")
    if cause:
        by_job[job] = cause
        for holder in holders:
            by_holder.setdefault(holder, cause)
    return cause
