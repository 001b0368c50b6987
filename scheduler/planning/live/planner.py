"""Keeps a published plan workable while facts arrive: repairs it at once, and improves it later."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scheduler.planning.checks.delays import Explainer
from scheduler.planning.checks.validator import checked
from scheduler.planning.live.publication import Publication
from scheduler.planning.live.revising import Reviser, Search
from scheduler.planning.model.plan import Delay, Plan, Planner, Proposal
from scheduler.planning.model.problem import Job, Problem, Resource
from scheduler.planning.placement.arrays import FINISHED, NEVER, Board, Table
from scheduler.planning.placement.compiled_problem import Model
from scheduler.planning.placement.readout import read_plan, read_times
from scheduler.planning.search.construction import BASELINES
from scheduler.planning.search.guide import Guide

STEADY_SHARE = 0.05
"""An estimate this near to the published end, as a share of the duration, is no news."""
_RETIMED_AT_ONCE = 16
"""Waiting operations that a repair moves in the clustering. `improve` moves the rest."""


class _Offer(NamedTuple):
    proposal: Proposal
    model: Model
    times: Table
    edits: int


class LivePlanner:
    _model: Model
    _publication: Publication
    _reviser: Reviser

    def __init__(
        self,
        problem: Problem,
        published: Plan,
        *,
        planner: str,
        tolerance_s: int,
        search: Search = Search(),
    ) -> None:
        self._planner, self._tolerance_s, self._how = Planner(planner), tolerance_s, search
        self._now = problem.now
        self._touched: set[str] = set()
        """Jobs that have changed since the last proposal."""
        self._causes: dict[str, list[str]] = {}
        self._offer: _Offer | None = None
        self._search: Iterator[Table | None] | None = None
        self._settled = self._estimated = True
        self._frozen = np.zeros(0, np.bool_)
        self._build(problem, published)
        unplanned = {key[0] for key in self._model.work.keys} - {job for job, _ in published}
        self._late = self._late_names(self._model.work.published["end"]) - unplanned
        # Changes of orders or resources, after which any difference is worth a revision, are
        # counted. With no tolerance to keep, the problem counts as one.
        self._edits = int(tolerance_s == 0 or self._publication.is_of_other_orders())
        self._planned_edits = 0
        self._unsettle()

    @property
    def settled(self) -> bool:
        """More search is pointless until something changes."""
        return self._settled

    def change(
        self,
        now: int,
        jobs: list[Job],
        removed: list[str],
        resources: tuple[Resource, ...] | None = None,
    ) -> None:
        """Takes new or changed jobs whole, jobs that left, and all resources if any changed."""
        self._now = now
        self._touched.update(removed, (job.name for job in jobs))
        if resources is not None:
            self._change_resources(resources, [*removed, *(job.name for job in jobs)], jobs)
        work = self._model.work
        for name in removed:
            self._remove(name)
        added = [job for job in jobs if not self._progress(job)]
        if added:
            self._add(added)
        if (removed or added) and work.mostly_gone():
            self._build(replace(self._model.problem(), now=now), self._publication.plan)

    def expect(self, overrun: float) -> None:
        """By what share work usually runs over. That alone makes no revision due."""
        self._model.overrun = overrun

    def repair(self, now: int) -> Proposal | None:
        """A valid plan for the facts at `now`, if the published one has strayed from them."""
        times = read_times(self._model, self._follow(now, STEADY_SHARE))
        self._note_overruns(times)
        edited = self._edits > self._planned_edits
        due = (
            edited or self._publication.strays(times, self._tolerance_s) or any(self._turned(times))
        )
        if not due and not self._estimated:
            return None
        board = self._follow(now)
        clustering = self._cluster(read_times(self._model, board))
        if not due:
            return None
        board = self._reviser.repair(self._guide, afresh=edited)
        proposal = self._propose(board, self._causes, clustering)
        if proposal is None:
            self._planned_edits, self._causes = self._edits, {}
            late, recovered = self._turned(self._model.work.published)
            self._late = self._late.difference(recovered).union(late)
        return proposal

    def improve(self, now: int, seconds: float, *, slices: float = math.inf) -> Proposal | None:
        """Searches for about so long, and proposes only a gain that is worth the disruption.

        Limited only by `slices`, of a few milliseconds each, it repeats exactly.
        """
        until = time.monotonic() + seconds
        if self._search is None and not self._settled:
            board = self._follow(now, STEADY_SHARE)
            self._frozen = self._model.work.ops["frozen"].copy()
            self._search = self._reviser.improvements(board, self._guide)
        while self._search is not None and slices > 0:
            if not self._model.steady_share:
                self._follow(now, STEADY_SHARE)
            found = next(self._search, "over")
            if isinstance(found, str):
                self._search, self._settled = None, True
            elif found is not None and (proposal := self._confirm(found, now)):
                return proposal
            slices = slices - 1 if time.monotonic() < until else 0
        return None

    def accept(self, proposal: Proposal) -> None:
        """The proposal has been recorded, and is now the published plan."""
        offer, plan = self._offer, self._publication.plan
        plan.update((move.key, move.placement) for move in proposal.moves)
        self._late = self._late.difference(proposal.recovered_jobs).union(proposal.late_jobs)
        work = self._model.work
        if offer is None or offer.proposal is not proposal or offer.model is not self._model:
            self._publication = Publication(self._model, plan)
        else:
            work.published[: len(offer.times)] = offer.times
            for move in proposal.moves if self._touched else ():
                if move.key[0] in self._touched and not work.has(move.key):
                    del plan[move.key]
            self._publication.load(
                r for job in self._touched & work.jobs.keys() for r in work.rows(job)
            )
        if offer is not None and offer.proposal is proposal:
            self._planned_edits = offer.edits
        self._causes = {job: held for job, held in self._causes.items() if job in self._touched}
        self._model.keep_seats(plan)
        self._offer = None
        self._unsettle()

    def forecast(self, now: int) -> Plan:
        """The published order, pushed through the present estimates."""
        board = self._reviser.foresee(self._follow(now))
        return read_plan(self._model, read_times(self._model, board))

    def explain(self, job: str) -> list[Delay]:
        """What holds the job up in the forecast, the longest delay first."""
        if job not in self._model.work.jobs:
            return []
        plan = self.forecast(self._now)
        return Explainer(self._model.problem(), plan).delays(job)

    def _build(self, problem: Problem, published: Plan) -> None:
        self._model = Model(problem, live=True)
        self._publication = Publication(self._model, published)
        self._model.keep_seats(published)
        self._reviser = Reviser(self._model, self._planner, self._tolerance_s, self._how)
        self._guide: Guide | None = None
        self._estimated = True
        self._search = None

    def _unsettle(self) -> None:
        self._search, self._settled = None, self._planner is not Planner.DEFAULT

    def _follow(self, now: int, steady_share: float = 0.0) -> Board:
        self._now = now
        self._publication.price_moves(now, self._reviser.is_first)
        self._model.refresh(now, steady_share)
        return self._reviser.follow()

    def _cluster(self, times: Table) -> str:
        self._estimated = False
        if self._planner in BASELINES:
            return "unchanged"
        if self._guide is None:
            self._guide = Guide(self._model, self._how.seed, times)
            return "restart"
        return self._guide.update(times, self._tolerance_s, _RETIMED_AT_ONCE)

    def _propose(
        self, board: Board, causes: dict[str, list[str]], clustering: str
    ) -> Proposal | None:
        times = read_times(self._model, board)
        moves = self._publication.moves(times, causes)
        if not moves:
            return None
        plan = self._publication.plan.copy()
        plan.update((move.key, move.placement) for move in moves)
        checked(self._model.problem(), plan)
        proposal = Proposal(moves, *self._turned(times), clustering)
        self._offer, self._touched = _Offer(proposal, self._model, times, self._edits), set()
        return proposal

    def _confirm(self, steps: Table, now: int) -> Proposal | None:
        followed = self._follow(now)
        if not np.array_equal(self._frozen, self._model.work.ops["frozen"]):
            self._unsettle()
        elif board := self._reviser.confirm(steps, followed):
            self._search = None
            return self._propose(board, {}, "unchanged")
        return None

    def _turned(self, times: Table) -> tuple[list[str], list[str]]:
        """The jobs that turn late, and those that turn on time. Held or finished do neither."""
        work, late = self._model.work, self._late_names(times["end"])
        recovered = [
            job
            for job in self._late.intersection(work.jobs) - late
            if (times["end"][work.rows(job)] < NEVER).all()
            and (work.ops["state"][work.rows(job)] != FINISHED).any()
        ]
        return sorted(late - self._late), sorted(recovered)

    def _late_names(self, ends: Table) -> set[str]:
        """By the work that they have left."""
        work = self._model.work
        ends = np.where(work.ops["state"] == FINISHED, -NEVER, ends)
        first_rows = work.job_table["first_op"][self._model.late_jobs(ends)].tolist()
        return {work.keys[row][0] for row in first_rows}

    def _change_resources(
        self, resources: tuple[Resource, ...], left: list[str], jobs: list[Job]
    ) -> None:
        plant = self._model.plant
        if not plant.differs(resources):
            plant.resources = resources
            return
        self._edits += 1
        self._unsettle()
        if plant.takes(resources):
            plant.resources, self._model.seats = resources, None
            plant.write_calendars(self._now)
            return
        # Jobs that name a resource which has gone have to change or leave with it.
        for name in left:
            self._causes[name] = self._holders(name)
        gone = set(left)
        kept = [job for job in self._model.work.jobs.values() if job.name not in gone]
        problem = replace(
            self._model.problem(), now=self._now, jobs=(*kept, *jobs), resources=resources
        )
        self._build(problem, self._publication.plan)

    def _holders(self, job: str) -> list[str]:
        work, plan = self._model.work, self._publication.plan
        places = [plan.get(work.keys[row]) for row in work.rows(job)] if job in work.jobs else []
        return [
            name for place in places if place for name in (place.resource, place.operator) if name
        ]

    def _remove(self, job: str) -> None:
        work = self._model.work
        self._late.discard(job)
        if job in work.jobs:
            rows = work.rows(job)
            self._causes[job] = self._holders(job)
            work.remove(job)
            self._publication.load(rows)
            self._estimated = True
            self._unsettle()

    def _progress(self, job: Job) -> bool:
        """The fast path, for a job whose routing and terms are as they were."""
        work = self._model.work
        if (old := work.jobs.get(job.name)) is None:
            return False
        rows = work.rows(job.name)
        states, holders = work.ops["state"][rows], self._holders(job.name)
        if not work.update(job):
            return False
        self._estimated = True
        if job.withheld != old.withheld or (work.ops["state"][rows] != states).any():
            self._edits += job.withheld != old.withheld or bool(
                ((states == FINISHED) & (work.ops["state"][rows] != FINISHED)).any()
            )
            self._causes.pop(job.name, None)
            self._causes[job.name] = holders
            self._publication.load(rows)
            self._unsettle()
        return True

    def _add(self, jobs: list[Job]) -> None:
        work, plan = self._model.work, self._publication.plan
        old_keys = [
            work.keys[row] for job in jobs if job.name in work.jobs for row in work.rows(job.name)
        ]
        for job in jobs:
            self._causes[job.name] = self._holders(job.name)
            work.remove(job.name)
        first = len(work.keys)
        work.add(jobs, self._now)
        for key in set(old_keys).difference(work.keys[first:]):
            plan.pop(key, None)
        self._publication.load(range(first, len(work.keys)))
        if (work.pins[first:] < NEVER).any():
            self._model.seats = None
        self._edits, self._estimated = self._edits + 1, True
        self._model.refresh(self._now)
        self._unsettle()

    def _note_overruns(self, times: Table) -> None:
        """Running work that is off its published end is a cause, with or without news of it."""
        work = self._model.work
        rows = np.array(list(work.running), np.int64)
        off_s = np.abs(times["end"][rows] - work.published["end"][rows])
        for row in rows[np.argsort(off_s)][np.sort(off_s) > 0].tolist():
            job = work.keys[row][0]
            self._causes.pop(job, None)
            self._causes[job] = [work.running[row].resource, *self._holders(job)]
