"""The site and its jobs, as the planner's problem."""

from collections.abc import Iterable, Mapping

from scheduler.domain.facts import optional_seconds
from scheduler.domain.field_masks import copy_of
from scheduler.domain.plant.site import calendar_named, resource_named
from scheduler.domain.state import State
from scheduler.domain.work.jobs import id_of, is_open, needs_in, option_s, predecessors
from scheduler.domain.work.listings import ListingBooker, has_listing, is_listed_as_cancelled
from scheduler.domain.work.remainders import good_of, share_left_s
from scheduler.domain.work.stops import present_stops, stops_on
from scheduler.planning.model import problem
from scheduler.planning.model.problem import Objective, Problem
from taktsight_api.v1.site_pb2 import Site
from taktsight_api.v1.snapshot_pb2 import LastWork
from taktsight_api.v1.work_pb2 import Job, Operation, Progress, ResourceOption


def build_problem(site: Site, jobs: Iterable[Job], now: int) -> Problem:
    """For orders that have no history but what their file lists."""
    state = State(site=site)
    booker = ListingBooker(state, now)

    def as_listed(job: Job) -> Job:
        if has_listing(job):
            booker.book(Job(), job := copy_of(job))
        return job

    return problem_of(state, now, (as_listed(j) for j in jobs if not is_listed_as_cancelled(j)))


def problem_of(state: State, now: int, jobs: Iterable[Job] | None = None) -> Problem:
    site = state.site
    planned = tuple(
        map(planned_job, filter(is_open, state.jobs.values() if jobs is None else jobs))
    )
    return Problem(
        now=now,
        jobs=planned,
        resources=resources_of(state, resources_named_in(planned)),
        operators=tuple(
            problem.Operator(name, frozenset(entry.skills), calendar_named(site, entry.calendar))
            for name, entry in sorted(site.operators.items())
        ),
        objective=Objective(site.planning.objective or Objective.TARDINESS),
        freeze_s=round(60 * site.planning.freeze_minutes),
    )


def planned_job(job: Job) -> problem.Job:
    after = predecessors(job)
    hold = f"on hold: {job.reason}" if job.reason else "on hold"
    return problem.Job(
        name=id_of(job),
        operations=tuple(_planned_operation(step, after) for step in job.operations),
        release=optional_seconds(job, "release_time"),
        due=optional_seconds(job, "due_time"),
        weight=job.weight if job.HasField("weight") else 1.0,
        gain=job.gain,
        penalty=job.penalty,
        withheld=hold if job.state == Job.STATE_HELD else "",
    )


def _planned_operation(step: Operation, after: Mapping[str, tuple[str, ...]]) -> problem.Operation:
    name = step.operation_id
    progress = _planned_progress(step.progress) if step.HasField("progress") else None
    pinned = step.HasField("pin") and progress is None
    return problem.Operation(
        name=name,
        modes=tuple(_mode(step, option) for option in step.options),
        after=after[name],
        lag_s=step.lag.seconds if step.HasField("lag") else 0,
        splittable=not step.uninterrupted,
        family=step.family,
        skill=step.skill,
        pin=problem.Pin(step.pin.start_time.seconds, step.pin.resource) if pinned else None,
        progress=progress,
    )


def _mode(step: Operation, option: ResourceOption) -> problem.Mode:
    work_s, setup_s = option_s(option), option.setup.seconds if option.HasField("setup") else 0
    if step.HasField("progress"):
        work_s = share_left_s(step, work_s)
        if good_of(step.progress) or step.progress.state:  # It has been set up.
            setup_s = 0
    if not work_s:  # The setup is all of its work.
        work_s, setup_s = setup_s, 0
    needs = needs_in(option.needs) if option.needs else ()
    return problem.Mode(option.resource, work_s, setup_s, needs)


def _planned_progress(progress: Progress) -> problem.Running | problem.Finished | None:
    if progress.state == Progress.STATE_FINISHED:
        return problem.Finished(progress.finish_time.seconds)
    if progress.state == Progress.STATE_RUNNING:
        return problem.Running(
            resource=progress.resource,
            start=progress.start_time.seconds,
            as_of=progress.outlook.observe_time.seconds,
            remaining_s=progress.outlook.remaining.seconds,
            operator=progress.operator,
            needs=needs_in(progress.needs),
        )
    return None


def resources_named_in(jobs: Iterable[problem.Job]) -> set[str]:
    names: set[str] = set()
    for job in jobs:
        for operation in job.operations:
            ways: Iterable[problem.Mode | problem.Running] = operation.modes
            if isinstance(operation.progress, problem.Running):
                ways = *ways, operation.progress
            for way in ways:
                names.add(way.resource)
                if way.needs:
                    names.update(need.resource for need in way.needs)
    return names


def resources_of(state: State, also: Iterable[str]) -> tuple[problem.Resource, ...]:
    """The site's resources and those named, by name."""
    present, resources = present_stops(state), []
    busy_since: dict[str, int] = {}
    for progress in (operation.progress for operation in state.running.values()):
        start = progress.start_time.seconds
        busy_since[progress.resource] = min(start, busy_since.get(progress.resource, start))
    for name in sorted({*state.site.resources, *also}):
        entry = resource_named(state.site, name)
        last = state.last_work.get(name, LastWork())
        # A past stop matters to the work or the setup that has been under way across it.
        since = busy_since.get(name, last.end_s or None)
        resource = problem.Resource(
            name=name,
            capacity=entry.capacity or 1,
            calendar=calendar_named(state.site, entry.calendar),
            outages=stops_on(state, name, since, present),
            setups_s={(s.from_family, s.to_family): round(60 * s.minutes) for s in entry.setups},
            family=last.family if entry.setups else "",
            free_since=last.end_s or None,
            batch=entry.batch,
        )
        resources.append(resource)
    return tuple(resources)
