"""The planner's copy of the state: it turns events into changes of the problem, and proposals
into drafts of revisions.
"""

from scheduler.domain.fold import apply
from scheduler.domain.plans import revisions
from scheduler.domain.plans.causes import Cause, cause_of
from scheduler.domain.plans.problems import (
    is_open,
    planned_job,
    problem_of,
    resources_named_in,
    resources_of,
)
from scheduler.domain.plant.site import tolerance_s
from scheduler.domain.records import Record
from scheduler.domain.state import State
from scheduler.domain.work.overruns import Overruns
from scheduler.planning.live.planner import LivePlanner
from scheduler.planning.live.revising import Search
from scheduler.planning.model.plan import Delay, Plan, Proposal
from scheduler.planning.model.problem import Problem, Resource
from taktsight_api.v1.events_pb2 import OperationFinished, ScheduleRevised, SiteConfigured


def planner_for(
    state: State, problem: Problem, tolerance: int, search: Search = Search()
) -> LivePlanner:
    planner, plan = state.site.planning.planner or "default", dict(state.plan)
    return LivePlanner(problem, plan, planner=planner, tolerance_s=tolerance, search=search)


class Follower:
    def __init__(self, state: State, now: int, search: Search = Search()) -> None:
        self.state = state
        self._now, self._search = now, search
        self._planner: LivePlanner | None = None
        self._resources: tuple[Resource, ...] = ()
        self._changed_jobs: set[str] = set()
        self._synced_position = 0
        self._proposal: Proposal | None = None
        self._forecast: tuple[tuple[int, int], Plan] | None = None
        restart = Cause(state.position, "", "The planner has caught up after a restart", 0)
        self._causes = [restart] if state.jobs else []
        self._drafted_causes = 0
        self._overruns = Overruns(state)
        self.needs_repair = True

    @property
    def awaits_verdict(self) -> bool:
        return self._proposal is not None

    @property
    def can_improve(self) -> bool:
        return not self._synced().settled

    def take(self, records: list[Record], now: int) -> None:
        self._now = now
        for record in records:
            event = record.message()
            apply(self.state, record, event)
            if isinstance(event, OperationFinished):
                finished = self.state.operations[event.job, event.operation]
                self._overruns.note(self.state.site, finished)
            if isinstance(event, ScheduleRevised):
                self._accept()
            elif cause := cause_of(self.state, event):
                self._causes.append(cause)
                self.needs_repair = True
                if cause.job:
                    self._changed_jobs.add(cause.job)
                elif isinstance(event, SiteConfigured):
                    self._planner = None
        self.state.archived.clear()

    def withdraw(self) -> None:
        if self._proposal:
            self._proposal, self.needs_repair = None, True

    def repair(self) -> ScheduleRevised | None:
        self.needs_repair = False
        return self._draft(self._synced().repair(self._now))

    def improve(self, seconds: float) -> ScheduleRevised | None:
        return self._draft(self._synced().improve(self._now, seconds)) if self.can_improve else None

    def forecast(self, now: int) -> Plan:
        moment = (self.state.position, now)
        if self._forecast is None or self._forecast[0] != moment:
            self._forecast = moment, self._synced().forecast(now)
        return self._forecast[1]

    def explain(self, job: str) -> list[Delay]:
        known = self.state.jobs.get(job)
        return self._synced().explain(job) if known and is_open(known) else []

    def _draft(self, proposal: Proposal | None) -> ScheduleRevised | None:
        if proposal is None:
            self._causes.clear()
            return None
        self._proposal, self._drafted_causes = proposal, len(self._causes)
        return revisions.draft(self.state, proposal, self._causes)

    def _accept(self) -> None:
        if self._planner and self._proposal:
            self._planner.accept(self._proposal)
            del self._causes[: self._drafted_causes]
        else:  # A draft from before a reload.
            self._planner, self.needs_repair = None, True
        self._proposal = None

    def _synced(self) -> LivePlanner:
        """The planner, told of all that has changed."""
        state, changed = (
            self.state,
            [self.state.jobs.get(name) for name in sorted(self._changed_jobs)],
        )
        if self._planner is None:
            problem = problem_of(state, self._now)
            self._planner = planner_for(state, problem, tolerance_s(state.site), self._search)
            self._resources = problem.resources
        elif changed or state.reshaped_position > self._synced_position:
            jobs = [planned_job(job) for job in changed if job and is_open(job)]
            removed = sorted(self._changed_jobs - {job.name for job in jobs})
            resources = self._resources
            if state.reshaped_position > self._synced_position:
                known = {resource.name for resource in resources}
                resources = resources_of(state, known | resources_named_in(jobs))
            self._planner.change(
                self._now, jobs, removed, None if resources == self._resources else resources
            )
            self._resources = resources
        self._planner.expect(self._overruns.share)
        self._changed_jobs.clear()
        self._synced_position = state.position
        return self._planner
