"""The planner's copy of the state: it turns events into changes of the problem, and proposals
into drafts of revisions.
"""

import traceback
from collections.abc import Callable, Collection
from dataclasses import replace

from scheduler.calendars import Calendar
from scheduler.domain.durations.history import jobs_affected_by
from scheduler.domain.fold import apply
from scheduler.domain.plans import revisions
from scheduler.domain.plans.causes import DECIDED, Cause, cause_of
from scheduler.domain.plans.problems import (
    affected_by,
    operators_of,
    planned_job,
    problem_of,
    resources_named_in,
    resources_of,
)
from scheduler.domain.plant.site import tolerance_s
from scheduler.domain.records import Record
from scheduler.domain.state import State
from scheduler.domain.work.jobs import is_open
from scheduler.planning.live.chances import odds_of
from scheduler.planning.live.planner import LivePlanner
from scheduler.planning.live.revising import SearchSettings
from scheduler.planning.model.plan import Delay, Plan, Proposal
from scheduler.planning.model.problem import Operator, Problem, Resource
from scheduler.planning.risk.odds import Odds
from scheduler.service.planner.isolation import Aside, culprits, set_aside, succeeds, succeeds_apart
from taktsight_api.v1.events_pb2 import (
    DurationLearned,
    ScheduleRevised,
    SiteConfigured,
)


class Replica:
    """A state, and a `LivePlanner` that is told what has changed in it only when it is needed."""

    def __init__(self, state: State, search: SearchSettings = SearchSettings()) -> None:
        self.state, self._search = state, search
        self.planner: LivePlanner | None = None
        """None: to be built from the state."""
        self.aside: dict[str, Aside] = {}
        """The jobs that the planner failed on. Each is tried again once it or the site changes."""
        self.changed_jobs: set[str] = set()
        self._resources: tuple[Resource, ...] = ()
        self._operators: tuple[Operator, ...] = ()
        self._position = 0

    def problem(self, now: int) -> Problem:
        whole = problem_of(self.state, now)
        return replace(whole, jobs=tuple(set_aside(j, self.aside.get(j.name)) for j in whole.jobs))

    def new_planner(self, problem: Problem, published: Plan, tolerance: int = 0) -> LivePlanner:
        name = self.state.site.planning.planner or "default"
        planner = LivePlanner(
            problem, published, planner=name, tolerance_s=tolerance, search=self._search
        )
        planner.note_timed(len(self.state.misses))
        return planner

    def rebuild(self, now: int, published: Plan) -> LivePlanner:
        problem = self.problem(now)
        self.planner = self.new_planner(problem, published, tolerance_s(self.state.site))
        self._resources, self._operators = problem.resources, problem.operators
        self._position = self.state.position
        self.changed_jobs.clear()
        state = self.state
        # A plan that a person has confirmed stays as it is until something changes.
        if state.confirmed_position == state.revision_position > state.reshaped_position:
            self.planner.settled = True
        return self.planner

    def _calendars(self) -> dict[tuple[type, str], Calendar | None]:
        everybody: tuple[Resource | Operator, ...] = (*self._resources, *self._operators)
        return {(type(one), one.name): one.calendar for one in everybody}

    def synced(self, now: int) -> LivePlanner:
        """Returns the planner, told of all that has changed."""
        # One that fails half way through a change must not be used again.
        state, planner, self.planner = self.state, self.planner, None
        reshaped = state.reshaped_position > self._position
        if planner is None or (reshaped and operators_of(state) != self._operators):
            before = self._calendars()
            planner = self.rebuild(now, state.plan)
            if any(before.get(name, new) != new for name, new in self._calendars().items()):
                planner.use_new_hours()
            return planner
        self.changed_jobs.update(*(affected_by(state, name) for name in list(self.changed_jobs)))
        if self.changed_jobs or reshaped:
            changed = filter(None, map(state.jobs.get, sorted(self.changed_jobs)))
            jobs = [planned_job(state, job) for job in changed if is_open(job)]
            jobs = [set_aside(job, self.aside.get(job.name)) for job in jobs]
            removed = sorted(self.changed_jobs - {job.name for job in jobs})
            resources = self._resources
            if reshaped:
                known = {resource.name for resource in resources}
                resources = resources_of(state, known | resources_named_in(jobs))
            planner.change(now, jobs, removed, None if resources == self._resources else resources)
            self._resources = resources
        planner.note_timed(len(state.misses))
        self.changed_jobs.clear()
        self.planner, self._position = planner, state.position
        return planner


class Follower:
    """Follows the log and drafts revisions. No job can stop it.

    If a repair fails, the plan is made afresh. If that fails, the jobs at fault are set aside.
    """

    def __init__(self, state: State, now: int, search: SearchSettings = SearchSettings()) -> None:
        self.state, self.replica, self._now = state, Replica(state, search), now
        self.needs_repair = True
        self.failures: list[str] = []
        """The tracebacks of what it has recovered from. Whoever reports them takes them away."""
        self._proposal: Proposal | None = None
        self._forecast: tuple[tuple[int, int], Plan] | None = None
        restart = Cause(state.position, "", "The planner has caught up after a restart", 0)
        self._causes = [restart] if state.jobs else []
        self._drafted_causes = 0
        self._freed: list[Cause] = []
        """The cause of what the search finds, while the last decision has been a cancellation."""

    @property
    def awaits_verdict(self) -> bool:
        return self._proposal is not None

    @property
    def can_improve(self) -> bool:
        return self.replica.planner is not None and not self.replica.planner.settled

    def take(self, records: list[Record], now: int) -> None:
        """Applies committed events, and notes what they mean for the plan."""
        state, replica, self._now = self.state, self.replica, now
        for record in records:
            event = record.message()
            apply(state, record, event)
            if isinstance(event, DurationLearned):
                replica.changed_jobs.update(jobs_affected_by(state, event))
            if isinstance(event, ScheduleRevised) and event.revision.confirmed:
                replica.planner, self.needs_repair, self._causes, self._freed = None, True, [], []
            elif isinstance(event, ScheduleRevised):
                self._accept()
            elif cause := cause_of(state, event):
                self._causes.append(cause)
                if cause.weight == DECIDED:
                    self._freed = [cause._replace(text=cause.freed)] if cause.freed else []
                self.needs_repair = True
                if cause.job:
                    replica.changed_jobs.add(cause.job)
                    if state.reshaped_position == state.position:
                        replica.aside.pop(cause.job, None)
                elif isinstance(event, SiteConfigured):
                    replica.planner, replica.aside = None, {}
        state.archived.clear()

    def withdraw(self) -> None:
        """The last draft was not taken."""
        if self._proposal:
            self._proposal, self.needs_repair = None, True

    def repair(self, *, after_crash: bool = False) -> ScheduleRevised | None:
        """`after_crash`: an earlier process died, so each step is first tried in a forked one."""
        self.needs_repair = False
        if after_crash and not succeeds_apart(self._mend):
            self.failures.append("a repair crashed its process")
            return self._draft(self._afresh(succeeds_apart))
        try:
            proposal = self._mend()
        except Exception:
            self.failures.append(traceback.format_exc())
            proposal = self._afresh(succeeds)
        return self._draft(proposal)

    def improve(self, seconds: float) -> ScheduleRevised | None:
        """A search that fails is given up until the next change. The published plan is valid."""
        try:
            planner = self.replica.synced(self._now) if self.can_improve else None
            proposal = planner.improve(self._now, seconds) if planner else None
        except Exception:
            self.failures.append(traceback.format_exc())
            self.replica.planner = proposal = None
        if not (proposal or self.can_improve):
            self._freed = []
        return self._draft(proposal)

    def forecast(self, now: int) -> Plan:
        moment = (self.state.position, now)
        if self._forecast is None or self._forecast[0] != moment:
            self._forecast = moment, self.replica.synced(self._now).forecast(now)
        return self._forecast[1]

    def problem(self) -> Problem:
        return self.replica.synced(self._now).problem()

    def odds(self, now: int, jobs: Collection[str]) -> dict[str, Odds]:
        """Of each of these jobs whose work all has a place."""
        plan = self.forecast(now)
        return odds_of(self.problem(), plan, only=jobs)

    def explain(self, job: str) -> list[Delay]:
        return self.replica.synced(self._now).explain(job)

    def _mend(self) -> Proposal | None:
        return self.replica.synced(self._now).repair(self._now)

    def _afresh(self, attempt: Callable[[Callable[[], object]], bool]) -> Proposal | None:
        """Sets aside the jobs on which a first plan fails. If that is no cure, plans anew."""
        replica, now = self.replica, self._now

        def can_plan(problem: Problem) -> bool:
            return attempt(lambda: replica.new_planner(problem, {}).repair(now))

        found = culprits(replica.problem(now), can_plan)
        if found is None:
            raise RuntimeError(f"not even the empty site can be planned: {self.failures[-1]}")
        replica.aside |= found
        names = ", ".join(list(found)[:10])
        text = f"Job {names} is set aside" if found else "A repair failed, so the plan is made anew"
        self._causes.append(Cause(self.state.position, "", text, DECIDED))
        mendable = found and attempt(lambda: replica.rebuild(now, self.state.plan).repair(now))
        return replica.rebuild(now, self.state.plan if mendable else {}).repair(now)

    def _draft(self, proposal: Proposal | None) -> ScheduleRevised | None:
        if proposal is None and any(cause.freed for cause in self._causes):
            proposal = Proposal([], [], [], "unchanged")
        if proposal is None:
            self._causes.clear()
            return None
        self._proposal, self._drafted_causes = proposal, len(self._causes)
        return revisions.draft(self.state, proposal, self._causes or self._freed)

    def _accept(self) -> None:
        planner, proposal, self._proposal = self.replica.planner, self._proposal, None
        if planner and proposal and succeeds(lambda: planner.accept(proposal)):
            del self._causes[: self._drafted_causes]
        else:  # Such as a draft from before a reload. The state has the plan all the same.
            self.replica.planner, self.needs_repair = None, True
