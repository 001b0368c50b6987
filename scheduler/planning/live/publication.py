"""The published plan, and the moves that would turn it into another."""

from collections.abc import Iterable

import numpy as np

from scheduler.planning.model.plan import Move, MoveKind, Placement, Plan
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

_MOVE_SHARE = 0.01, 0.5
"""What reassigning or reordering work costs, as a share of a usual duration's delay: in the
smallest plans and in the largest. Nobody can follow many changes in a large one."""
_SMALL_PLAN = 25
_FADE = 16
"""Over this many usual durations ahead, the cost falls to three quarters, on its way to a half."""
_UNPLACED = NEVER, NEVER, NEVER, 0.0, ANY, ANY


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

    def price_moves(self, now: int, is_first: bool) -> None:
        """Also freezes what is about to start. A first plan is cheap to change."""
        model = self._model
        ops, published = model.work.ops, model.work.published
        terms = model.shop.terms[0]
        ahead_s = np.maximum(published["start"] - now, 0)
        fade = 0.5 + 0.5 / (1 + ahead_s / (_FADE * terms["unit_s"]))
        least, most = _MOVE_SHARE
        share = least if is_first else np.clip(least * len(self.plan) / _SMALL_PLAN, least, most)
        published["move_cost"] = share * terms["unit_cost"] * fade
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
                moves.append(Move(key, _kind(old, new, reordered), new, cause))
        return moves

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

    def _times(self, row: int) -> tuple[int, int, int, float, int, int]:
        work = self._model.work
        place = self.plan.get(work.keys[row])
        if place is None or place.start is None or place.end is None:
            return _UNPLACED
        setup_start = NEVER if place.setup_start is None else place.setup_start
        option, crew = self._model.assignment(row, place)
        if place.note or place.needs or place.handovers or (place.operator and crew == ANY):
            self._mismatched.add(row)
        return place.start, place.end, setup_start, 0.0, option, crew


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


def _kind(old: Placement | None, new: Placement, reordered: bool) -> MoveKind:
    if new.start is None:
        return MoveKind.UNPLACED
    if old is None or old.start is None:
        return MoveKind.PLACED
    if (new.resource, new.operator, new.needs) != (old.resource, old.operator, old.needs):
        return MoveKind.REASSIGNED
    return MoveKind.REORDERED if reordered else MoveKind.RETIMED
