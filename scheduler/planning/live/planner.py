"""Keeps a published plan workable while facts arrive: repairs it at once, and improves it later."""

import math
import time
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from scheduler.planning.checks.delays import DelayExplainer
from scheduler.planning.checks.validator import LASTING_RULES, RevisionValidator, validate
from scheduler.planning.live.lateness import LateJobs
from scheduler.planning.live.problem import LiveProblem
from scheduler.planning.live.publication import PublishedPlan
from scheduler.planning.live.revising import Discount, Reviser, SearchSettings
from scheduler.planning.model.plan import Delay, Plan, Planner, Proposal
from scheduler.planning.model.problem import Job, Problem, Resource
from scheduler.planning.placement.arrays import Schedule, Table
from scheduler.planning.placement.compiled_problem import CompiledProblem, Cost
from scheduler.planning.placement.readout import read_plan, read_times
from scheduler.planning.risk.margins import Margins

STEADY_SHARE = 0.05
"""An estimate this near to the published end, as a share of the duration, is no news."""


class _Offer(NamedTuple):
    """The last proposal, with what is needed to make it the published plan."""

    proposal: Proposal
    model: CompiledProblem
    times: Table
    edits: int


class _Improvement(NamedTuple):
    """A background search that is under way, and the work that was frozen when it began."""

    found: Iterator[Table | None]
    frozen: Table


class LivePlanner:
    """Proposes revisions of a published plan. Its caller records one, and then calls `accept`."""

    settled: bool
    """More search is pointless until something changes."""
    _improvement: _Improvement | None

    def __init__(
        self,
        problem: Problem,
        published: Plan,
        *,
        planner: str,
        tolerance_s: int,
        search: SearchSettings = SearchSettings(),
    ) -> None:
        self._live = live = LiveProblem(problem, published)
        self._reviser = Reviser(live.model, Planner(planner), tolerance_s, search)
        self._late = LateJobs(live.model, {job for job, _ in published})
        self._offer: _Offer | None = None
        self._validator, self._margins = RevisionValidator(), Margins()
        self._now = problem.now
        self._unsettle()
        # The orders may have changed since the plan was published. That counts as an edit.
        live.changes.edits = int(tolerance_s == 0 or self._is_of_other_orders(problem))

    def change(
        self,
        now: int,
        jobs: list[Job],
        removed: list[str],
        resources: tuple[Resource, ...] | None = None,
    ) -> None:
        """Takes new or changed jobs whole, jobs that left, and all resources if any changed."""
        self._now = now
        self._late.update([], removed)
        rows = len(self._live.model.work.keys)
        reshaped = self._live.apply(now, jobs, removed, resources)
        if rebuilt := self._reviser.model is not self._live.model:
            self._reviser = self._reviser.for_model(self._live.model)
        if renumbered := rebuilt or len(self._live.model.work.keys) != rows:
            self._margins.apply(self._live.model)
        if reshaped or (renumbered and not self.settled):
            self._unsettle()

    def use_new_hours(self) -> None:
        """Says that the plan was published under other working hours than the problem has."""
        changes = self._live.changes
        changes.edits = changes.hours_edit = changes.edits + 1

    def note_timed(self, operations: int) -> None:
        """Says on how many finished operations the spreads of durations rest."""
        self._margins.timed = operations

    def repair(self, now: int) -> Proposal | None:
        """Returns a valid plan for the facts at `now`, if the published one has strayed."""
        live, model, changes = self._live, self._live.model, self._live.changes
        times = read_times(model, self._follow(now, STEADY_SHARE))
        live.blame_overruns(times)
        edited = changes.edits > changes.planned_edits
        due = (
            edited
            or live.publication.strays(times, self._reviser.tolerance_s)
            or any(self._late.turns(model, times))
        )
        clusters = self._reviser.planner is Planner.SPECTRAL
        if not (due or (clusters and changes.unclustered)):
            return None
        followed = self._follow(now)
        clustering = self._reviser.cluster(read_times(model, followed)) if clusters else "unchanged"
        changes.unclustered = False
        if not due:
            return None
        discount = self._priced(followed)
        new_hours = changes.hours_edit > changes.planned_edits
        repaired = self._reviser.repair(discount, afresh=edited, new_hours=new_hours)
        proposal = self._propose(repaired, changes.causes, clustering)
        if proposal is None:
            changes.planned_edits, changes.causes = changes.edits, {}
            self._late.update(*self._late.turns(model, model.work.published))
        return proposal

    def improve(self, now: int, seconds: float, *, slices: float = math.inf) -> Proposal | None:
        """Searches for about so long, and proposes only a gain that is worth the disruption.

        Limited only by `slices`, of a few milliseconds each, it repeats exactly.
        """
        until, model = time.monotonic() + seconds, self._live.model
        if self._improvement is None and not self.settled:
            found = self._search(self._follow(now, STEADY_SHARE))
            self._improvement = _Improvement(found, model.work.ops["frozen"].copy())
        while self._improvement is not None and slices > 0:
            if not model.steady_share:
                self._follow(now, STEADY_SHARE)
            steps = next(self._improvement.found, "over")
            if isinstance(steps, str):
                self._improvement, self.settled = None, True
            elif steps is not None and (better := self._confirm(steps, self._improvement, now)):
                return better
            slices = slices - 1 if time.monotonic() < until else 0
        return None

    def accept(self, proposal: Proposal) -> None:
        """The proposal has been recorded, and is now the published plan."""
        live, changes = self._live, self._live.changes
        offer = self._offer if self._offer and self._offer.proposal is proposal else None
        live.publication.plan.update((move.key, move.placement) for move in proposal.moves)
        self._late.update(proposal.late_jobs, proposal.recovered_jobs)
        if offer and offer.model is live.model:
            live.publication.adopt(offer.times, proposal.moves, changes.jobs)
        else:
            live.publication = PublishedPlan(live.model, live.publication.plan)
        if offer:
            changes.planned_edits = offer.edits
        changes.causes = {job: held for job, held in changes.causes.items() if job in changes.jobs}
        live.model.keep_seats(live.publication.plan)
        self._offer = None
        self._unsettle()

    def forecast(self, now: int) -> Plan:
        """Returns the published order, pushed through the present estimates."""
        schedule, model = self._reviser.foresee(self._follow(now)), self._live.model
        return read_plan(model, read_times(model, schedule))

    def problem(self) -> Problem:
        """Returns the problem as it was last planned or forecast."""
        return self._live.model.problem()

    def explain(self, job: str) -> list[Delay]:
        """Returns what holds the job up in the forecast, the longest delay first."""
        if job not in self._live.model.work.jobs:
            return []
        plan = self.forecast(self._now)
        return DelayExplainer(self._live.model.problem(), plan).delays(job)

    def _search(self, followed: Schedule) -> Iterator[Table | None]:
        model = self._live.model
        if not self._reviser.streak:
            yield from self._margins.sample(model, read_times(model, followed))
        followed = self._follow(self._now, STEADY_SHARE)
        yield from self._reviser.improvements(followed, self._priced(followed))

    def _is_of_other_orders(self, problem: Problem) -> bool:
        model, publication = self._live.model, self._live.publication
        if validate(problem, publication.plan, LASTING_RULES):
            return True
        has_notes = any(place.note for place in publication.plan.values())
        return has_notes and publication.has_other_notes(read_times(model, self._follow(self._now)))

    def _unsettle(self) -> None:
        self._improvement, self.settled = None, self._reviser.planner is not Planner.DEFAULT

    def _follow(self, now: int, steady_share: float = 0.0) -> Schedule:
        self._now = now
        self._live.publication.freeze(now)
        self._live.model.refresh(now, steady_share)
        return self._reviser.follow()

    def _priced(self, followed: Schedule) -> Discount:
        """Sets the full prices of moves."""
        self._price_moves(cost := self._live.model.cost(followed))
        return partial(self._price_moves, cost, discounted=True)

    def _price_moves(self, cost: Cost, *, discounted: bool = False) -> float:
        """In a plan that has this cost. Returns the fee that goes with the discount."""
        publication, whole = self._live.publication, cost.objective + cost.prices
        if self._reviser.is_first:
            publication.waive_prices()
            return 0.0
        return publication.price_moves(self._now, whole, discounted=discounted)

    def _propose(
        self, schedule: Schedule, causes: dict[str, list[str]], clustering: str
    ) -> Proposal | None:
        live, model = self._live, self._live.model
        times = read_times(model, schedule)
        if not (moves := live.publication.moves(times, causes)):
            return None
        self._validator.checked(
            model.problem(), live.publication.plan | {m.key: m.placement for m in moves}
        )
        late, recovered = self._late.turns(model, times)
        quiet = not late and live.publication.is_quiet(times, self._now)
        proposal = Proposal(moves, late, recovered, clustering, quiet)
        self._offer, live.changes.jobs = _Offer(proposal, model, times, live.changes.edits), set()
        return proposal

    def _confirm(self, steps: Table, improvement: _Improvement, now: int) -> Proposal | None:
        followed = self._follow(now)
        if not np.array_equal(improvement.frozen, self._live.model.work.ops["frozen"]):
            self._unsettle()
        elif schedule := self._reviser.confirm(steps, followed):
            self._improvement = None
            return self._propose(schedule, {}, "unchanged")
        return None
