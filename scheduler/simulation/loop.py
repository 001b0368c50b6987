"""One run: the domain's commands and the planner's follower, on a clock that jumps."""

import heapq
import math
from collections import deque
from contextlib import suppress

from scheduler.domain import deadlines
from scheduler.domain.apply_facts import record
from scheduler.domain.cameras import observations
from scheduler.domain.commands import job_changes, reports, site_changes
from scheduler.domain.facts import Fact, Facts, span
from scheduler.domain.field_masks import copy_of
from scheduler.domain.plans import revisions
from scheduler.domain.plant.site import tolerance_s
from scheduler.domain.records import Record
from scheduler.domain.state import State
from scheduler.planning.checks.calendar import FOREVER
from scheduler.planning.live.revising import SearchSettings
from scheduler.planning.model.plan import Key
from scheduler.service.planner.follower import Follower
from scheduler.simulation.floor import Floor, Run
from scheduler.simulation.news import beliefs
from scheduler.simulation.scenario import LAPSED, Input, Lapse, Scenario
from scheduler.simulation.settings import News, SimulationSettings
from taktsight_api.errors import Failure
from taktsight_api.v1.camera_service_pb2 import ReportObservationsRequest
from taktsight_api.v1.events_pb2 import DowntimeRemoved, DowntimeScheduled, ScheduleRevised
from taktsight_api.v1.job_service_pb2 import (
    CancelJobRequest,
    JobChange,
    ReportFinishRequest,
    ReportStartRequest,
)
from taktsight_api.v1.observation_pb2 import EstimateObservation, Observation
from taktsight_api.v1.site_pb2 import Site

CAMERA = "simulated"
SEARCH_EVERY_S = 900
"""A server searches after every change. Here that would take as long as the real shift."""


def simulate(scenario: Scenario, settings: SimulationSettings) -> list[Record]:
    """The log that the plant would have written. The same settings give the same log."""
    return _Loop(scenario, settings).run()


class _Loop:
    """A discrete-event simulation that wires the floor, the domain and the planner together."""

    def __init__(self, scenario: Scenario, settings: SimulationSettings) -> None:
        self._settings, self._inputs = settings, deque(scenario.inputs)
        self._now = scenario.inputs[0].time
        self._state, self._log = State(), list[Record]()
        self._floor = Floor(scenario, self._state)
        search = SearchSettings(seed=settings.seed, workers=1, effort=settings.effort)
        self._follower, self._fed = Follower(State(), self._now, search), 0
        self._estimates: list[tuple[int, Key, int]] = []
        self._sequence = 0
        self._planned_at = self._searched_at = -FOREVER
        self._every_s = settings.every_s or min(max(tolerance_s(scenario.site) // 5, 1), 60)
        self._deadline = FOREVER
        self._do(site_changes.update_site(self._state, _watched(scenario, settings), ()))

    def run(self) -> list[Record]:
        while self._now < FOREVER:
            for run in self._floor.finishes(self._now):
                name, step = f"jobs/{run.key[0]}", run.key[1]
                finish = ReportFinishRequest(name=name, operation_id=step, resource=run.resource)
                self._report(reports.report_finish(self._state, finish, self._now))
            while self._inputs and self._inputs[0].time <= self._now:
                self._report(self._facts_of(self._inputs.popleft()))
            while self._estimates and self._estimates[0][0] <= self._now:
                self._estimate(*heapq.heappop(self._estimates)[1:])
            if self._now >= self._planned_at + self._every_s:
                self._plan()
            for run in self._floor.starts(self._now):
                self._start(run)
            self._now = self._next_moment()
        return self._log

    def _next_moment(self) -> int:
        moment = min(
            self._floor.next_moment,
            self._inputs[0].time if self._inputs else FOREVER,
            self._estimates[0][0] if self._estimates else FOREVER,
        )
        # Time alone keeps no run going: what nothing will ever start stays unfinished.
        has_news = self._fed < len(self._log)
        wanted = self._now if has_news else self._deadline if moment < FOREVER else FOREVER
        return min(moment, max(wanted, self._planned_at + self._every_s))

    def _do(self, facts: Facts) -> None:
        record(self._state, facts, "simulation", self._now, self._log)
        self._state.archived.clear()

    def _report(self, facts: Facts) -> None:
        """What was right in the recorded plant may come too late here, for a job that is over."""
        with suppress(Failure):
            self._do(facts)

    def _facts_of(self, given: Input) -> Facts:
        match what := given.what:
            case DowntimeScheduled():
                yield Fact(copy_of(what))
            case DowntimeRemoved() if what.name in self._state.downtimes:
                yield Fact(what)
            case Lapse() if (job := self._state.jobs.get(what.job)) and not any(
                step.progress.state for step in job.operations
            ):
                cancel = CancelJobRequest(name=job.name, reason=LAPSED)
                yield from self._change(JobChange(cancel=cancel))
            case JobChange():
                yield from self._change(what)

    def _change(self, change: JobChange) -> Facts:
        return job_changes.facts_of(job_changes.decide_batch(self._state, [change], {}, self._now))

    def _start(self, run: Run) -> None:
        start = ReportStartRequest(
            name=f"jobs/{run.key[0]}",
            operation_id=run.key[1],
            resource=run.resource,
            operator=run.operator,
        )
        self._do(reports.report_start(self._state, start, self._now))
        settings, state = self._settings, self._state
        expected_s = state.operations[run.key].progress.outlook.remaining.seconds
        # As a camera does, it speaks when the finish has moved by half the tolerance.
        silent_s = 0 if settings.news is News.PERFECT else tolerance_s(state.site) / 2
        for done_s, left_s in beliefs(
            settings.news, settings.errors, settings.seed, run.key, run.work_s
        ):
            if abs(done_s + left_s - expected_s) > silent_s or done_s >= expected_s:
                expected_s = done_s + left_s
                time = run.hours.advance(run.start, done_s)
                heapq.heappush(self._estimates, (time, run.key, left_s))

    def _estimate(self, key: Key, left_s: int) -> None:
        if operation := self._state.running.get(key):
            self._sequence += 1
            estimate = EstimateObservation(
                job=key[0],
                operation=key[1],
                resource=operation.progress.resource,
                remaining=span(left_s),
                basis="match",
            )
            seen = Observation(sequence=self._sequence, estimate=estimate)
            batch = ReportObservationsRequest(camera=CAMERA, run="1", observations=[seen])
            self._do(observations.observe(self._state, batch, [seen], self._now))

    def _plan(self) -> None:
        follower, now = self._follower, self._now
        if now >= self._deadline:
            self._do(deadlines.elapse(self._state, now))
        if self._fed < len(self._log):
            self._planned_at = now
            self._feed()
            if follower.needs_repair:
                self._publish(follower.repair())
            if now >= self._searched_at + SEARCH_EVERY_S and follower.can_improve:
                self._searched_at = now
                self._publish(follower.improve(math.inf))
        self._deadline = math.ceil(deadlines.next_deadline(self._state, now) or FOREVER)

    def _publish(self, draft: ScheduleRevised | None) -> None:
        if draft:
            self._do(revisions.publish(self._state, draft))
            self._feed()

    def _feed(self) -> None:
        self._follower.take(self._log[self._fed :], self._now)
        self._fed = len(self._log)


def _watched(scenario: Scenario, settings: SimulationSettings) -> Site:
    """The site's working side, with a camera on every resource."""
    given = scenario.site
    site = Site(
        timezone=given.timezone,
        calendars=given.calendars,
        resources=given.resources,
        operators=given.operators,
        planning=given.planning,
    )
    jobs = (one.what.update.job for one in scenario.inputs if isinstance(one.what, JobChange))
    named = {option.resource for job in jobs for step in job.operations for option in step.options}
    for name in {*named, *site.resources}:
        station = site.resources[name]
        station.camera, station.zone, station.advise_only = CAMERA, "", False
    site.planning.planner = settings.planner
    if settings.freeze_minutes is not None:
        site.planning.freeze_minutes = settings.freeze_minutes
    return site
