"""A compiled problem and its published plan, kept up to date as jobs and resources change."""

from dataclasses import dataclass, field, replace

import numpy as np

from scheduler.planning.live.publication import PublishedPlan, holders_of
from scheduler.planning.model.plan import Placement, Plan
from scheduler.planning.model.problem import Job, Pin, Problem, Resource
from scheduler.planning.placement.arrays import FINISHED, NEVER, Table
from scheduler.planning.placement.compiled_problem import CompiledProblem


@dataclass(slots=True)
class Changes:
    """What has changed that no published plan has taken in."""

    jobs: set[str] = field(default_factory=set)
    """The jobs that have changed since the last proposal."""
    causes: dict[str, list[str]] = field(default_factory=dict)
    """The jobs that can be blamed for a move, each with the resources and operators that it had."""
    edits: int = 0
    """Counts changes of orders or resources. After one, any difference is worth a revision."""
    planned_edits: int = 0
    """How many of the edits the published plan has taken in."""
    hours_edit: int = 0
    """The number of the last edit that changed anybody's working hours."""
    unclustered: bool = True
    """Whether times have changed since the clustering was last updated."""


class LiveProblem:
    """Applies changes to the arrays in place where it can, and builds them anew where it cannot."""

    def __init__(self, problem: Problem, published: Plan) -> None:
        self.changes = Changes()
        self._build(problem, published)

    def apply(
        self, now: int, jobs: list[Job], removed: list[str], resources: tuple[Resource, ...] | None
    ) -> bool:
        """Returns whether more than estimates changed, which makes a search under way void."""
        self.changes.jobs.update(removed, (job.name for job in jobs))
        reshaped = resources is not None and self._change_resources(now, resources, jobs, removed)
        work = self.model.work
        for name in filter(work.jobs.__contains__, removed):
            self._remove(name)
            reshaped = True
        states = work.ops["state"].copy()
        added = [job for job in jobs if not self._take_progress(job)]
        is_pinned_in_place = not reshaped and all(map(self._is_pinned_in_place, added))
        is_pinned_in_place &= np.array_equal(states, work.ops["state"])
        if added and is_pinned_in_place:
            self._add(now, added + work.assemblies_of([job.name for job in added]))
            self.model.keep_seats(self.publication.plan)
            return False
        if added := added + work.assemblies_of([*removed, *(job.name for job in added)]):
            self._add(now, added)
            self.changes.edits += 1
        reshaped = reshaped or not np.array_equal(states, work.ops["state"])
        if (removed or added) and work.mostly_gone():
            self._build(replace(self.model.problem(), now=now), self.publication.plan)
        return reshaped

    def blame_overruns(self, times: Table) -> None:
        """Running work that is off its published end is a cause, with or without news of it."""
        work = self.model.work
        rows = np.array(list(work.running), np.int64)
        off_s = np.abs(times["end"][rows] - work.published["end"][rows])
        for row in rows[np.argsort(off_s)][np.sort(off_s) > 0].tolist():
            job = work.keys[row][0]
            self._blame(job, [work.running[row].resource, *self._holders(job)])

    def _build(self, problem: Problem, published: Plan) -> None:
        self.model = CompiledProblem(problem, live=True)
        self.publication = PublishedPlan(self.model, published)
        self.model.keep_seats(published)
        self.changes.unclustered = True

    def _change_resources(
        self, now: int, resources: tuple[Resource, ...], jobs: list[Job], removed: list[str]
    ) -> bool:
        model, plant = self.model, self.model.plant
        if not plant.differs(resources):
            plant.resources = resources
            return False
        self.changes.edits += 1
        calendars = {resource.name: resource.calendar for resource in plant.resources}
        if any(new.calendar != calendars.get(new.name, new.calendar) for new in resources):
            self.changes.hours_edit = self.changes.edits
        if plant.takes(resources):
            plant.resources, model.seats = resources, None
            plant.write_calendars(now)
            return True
        # Jobs that name a resource which has gone have to change or leave with it.
        replaced = dict.fromkeys([*removed, *(job.name for job in jobs)])
        for name in replaced:
            self.changes.causes[name] = self._holders(name)
        kept = [job for job in model.work.jobs.values() if job.name not in replaced]
        problem = replace(model.problem(), now=now, jobs=(*kept, *jobs), resources=resources)
        self._build(problem, self.publication.plan)
        return True

    def _remove(self, job: str) -> None:
        rows = self.model.work.rows(job)
        self.changes.causes[job], self.changes.unclustered = self._holders(job), True
        self.model.work.remove(job)
        self.publication.load(rows)

    def _take_progress(self, job: Job) -> bool:
        """The fast path, for a job whose routing and terms are as they were. False for others."""
        work = self.model.work
        if (old := work.jobs.get(job.name)) is None:
            return False
        rows = work.rows(job.name)
        before, holders = work.ops["state"][rows], self._holders(job.name)
        if not work.update(job):
            return False
        self.changes.unclustered, after = True, work.ops["state"][rows]
        if job.withheld != old.withheld or (after != before).any():
            reopened = bool(((before == FINISHED) & (after != FINISHED)).any())
            self.changes.edits += job.withheld != old.withheld or reopened
            self._blame(job.name, holders)
            self.publication.load(rows)
        return True

    def _is_pinned_in_place(self, job: Job) -> bool:
        """Whether all that is new about it is pins on which the published plan has its work."""

        def unpinned(one: Job) -> Job:
            return replace(one, operations=tuple(replace(o, pin=None) for o in one.operations))

        old = self.model.work.jobs.get(job.name)
        if old is None or unpinned(old) != unpinned(job):
            return False
        for before, after in zip(old.operations, job.operations, strict=True):
            place = self.publication.plan.get((job.name, after.name), Placement())
            kept = [Pin(place.start or 0, resource) for resource in ("", place.resource)]
            if after.pin != before.pin and after.pin not in kept:
                return False
        return True

    def _add(self, now: int, jobs: list[Job]) -> None:
        work, changes = self.model.work, self.changes
        known = (job.name for job in jobs if job.name in work.jobs)
        old_keys = {work.keys[row] for name in known for row in work.rows(name)}
        for job in jobs:
            changes.causes[job.name] = self._holders(job.name)
            work.remove(job.name)
        first = len(work.keys)
        work.add(jobs, now)
        for key in old_keys.difference(work.keys[first:]):
            self.publication.plan.pop(key, None)
        self.publication.load(range(first, len(work.keys)))
        if (work.pins[first:] < NEVER).any():
            self.model.seats = None
        changes.unclustered = True
        self.model.refresh(now)

    def _blame(self, job: str, holders: list[str]) -> None:
        """Puts the job last: where two causes share a resource, the later one is named."""
        self.changes.causes.pop(job, None)
        self.changes.causes[job] = holders

    def _holders(self, job: str) -> list[str]:
        """The resources and operators that the published plan gives a job."""
        work, plan = self.model.work, self.publication.plan
        places = [plan.get(work.keys[row]) for row in work.rows(job)] if job in work.jobs else []
        return [name for place in places if place for name in holders_of(place)]
