"""One run: the domain's commands and the planner's follower, on a clock that jumps."""

import math
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from scheduler.domain import deadlines
from scheduler.domain.apply_facts import record
from scheduler.domain.commands import job_changes, site_changes
from scheduler.domain.commands.parts import parts_named_in
from scheduler.domain.facts import Fact, Facts
from scheduler.domain.field_masks import copy_of
from scheduler.domain.plans import revisions
from scheduler.domain.plant.site import resource_named, tolerance_s
from scheduler.domain.records import Record
from scheduler.domain.state import State
from scheduler.planning.checks.calendar import FOREVER
from scheduler.planning.live.revising import SearchSettings
from scheduler.service.planner.follower import Follower
from scheduler.simulation.floor.runs import Sign
from scheduler.simulation.floor.work import Floor
from scheduler.simulation.news import CAMERA, Messenger, marks
from scheduler.simulation.scenario import LAPSED, Input, Lapse, Scenario
from scheduler.simulation.settings import News, Policy, SimulationSettings
from taktsight_api.errors import Failure
from taktsight_api.v1.events_pb2 import DowntimeRemoved, DowntimeScheduled, ScheduleRevised
from taktsight_api.v1.job_service_pb2 import CancelJobRequest, JobChange
from taktsight_api.v1.site_pb2 import Site

SEARCH_EVERY_S = 900
"""A server searches after every change. Here that would take as long as the real shift."""

Watcher = Callable[[Follower, int], None]
"""Is shown the planner, and the time, after each of its turns."""


def simulate(
    scenario: Scenario, settings: SimulationSettings, watcher: Watcher | None = None
) -> list[Record]:
    """The log that the plant would have written. The same settings give the same log."""
    return _Loop(scenario, settings, watcher).run()


class _Loop:
    """A discrete-event simulation that wires the floor, the domain and the planner together."""

    def __init__(
        self, scenario: Scenario, settings: SimulationSettings, watcher: Watcher | None
    ) -> None:
        self._inputs, self._watcher = deque(scenario.inputs), watcher
        self._now = scenario.inputs[0].time
        self._state, self._log = State(), list[Record]()
        self._do(site_changes.update_site(self._state, _watched(scenario, settings), ()))
        self._plans = settings.planner != Policy.DISPATCH
        reporter = partial(marks, settings, bool(scenario.courses), tolerance_s(scenario.site))
        self._floor = Floor(scenario, self._state, reporter, dispatches=not self._plans)
        self._messenger = Messenger(self._state)
        search = SearchSettings(seed=settings.seed, workers=1, effort=settings.effort, early=False)
        self._follower, self._fed = Follower(State(), self._now, search), 0
        self._planned_at = self._searched_at = -FOREVER
        self._every_s = settings.every_s or scenario.every_s
        self._every_s = self._every_s or min(max(tolerance_s(scenario.site) // 5, 1), 60)
        self._is_prompt = bool(scenario.every_s and not settings.every_s)
        self._search_every_s = scenario.search_every_s or SEARCH_EVERY_S
        self._deadline = FOREVER

    def run(self) -> list[Record]:
        while self._now < FOREVER:
            finished = arrived = False
            for happening in self._floor.goes_on(self._now):
                self._report(self._messenger.facts_of(happening, self._now))
                finished |= happening.sign == Sign.FINISH
            while self._inputs and self._inputs[0].time <= self._now:
                self._report(self._facts_of(self._inputs.popleft()))
                arrived = True
            is_urgent = self._is_prompt and (finished or arrived)
            if self._plans and (is_urgent or self._now >= self._planned_at + self._every_s):
                self._plan(searches=is_urgent and arrived)
            for happening in self._floor.starts(self._now):
                self._do(self._messenger.facts_of(happening, self._now))
            self._now = self._next_moment()
        return self._log

    def _next_moment(self) -> int:
        moment = min(self._floor.next_moment, self._inputs[0].time if self._inputs else FOREVER)
        if not self._plans:
            return moment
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
        # Its parts may have closed, or come later in the same moment. Neither is a fault here.
        parts = dict.fromkeys(parts_named_in([change]) - self._state.jobs.keys(), b"")
        decisions = job_changes.decide_batch(self._state, [change], parts, self._now)
        return job_changes.facts_of(decisions)

    def _plan(self, searches: bool) -> None:
        follower, now = self._follower, self._now
        if now >= self._deadline:
            self._do(deadlines.elapse(self._state, now))
        if self._fed < len(self._log):
            self._planned_at = now
            self._feed()
            if follower.needs_repair:
                self._publish(follower.repair())
            searches |= now >= self._searched_at + self._search_every_s
            if searches and follower.can_improve:
                self._searched_at = now
                self._publish(follower.improve(math.inf))
            if self._watcher:
                self._watcher(follower, now)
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
        default_calendar=given.default_calendar,
        resources=given.resources,
        operators=given.operators,
        planning=given.planning,
        routings=given.routings,
    )
    jobs = (one.what.update.job for one in scenario.inputs if isinstance(one.what, JobChange))
    options = [option for job in jobs for step in job.operations for option in step.options]
    named = {one.resource for one in options} | {n.resource for one in options for n in one.needs}
    for name in sorted({*named, *site.resources}):
        station = site.resources[name]
        station.CopyFrom(resource_named(given, name))
        station.camera, station.zone, station.advise_only = CAMERA, "", False
    site.planning.planner = "" if settings.planner == Policy.DISPATCH else settings.planner
    site.planning.durations = "standard" if settings.news is News.NONE else "learned"
    if settings.freeze_minutes is not None:
        site.planning.freeze_minutes = settings.freeze_minutes
    return site
