"""The site and its jobs, as the planner's problem."""

from collections.abc import Iterable, Mapping

from scheduler.calendars import LATEST_S
from scheduler.domain.durations.history import setup_for, spread_left, work_for
from scheduler.domain.facts import optional_seconds
from scheduler.domain.field_masks import copy_of
from scheduler.domain.plant.site import (
    changeovers_s,
    operator_calendar,
    resource_calendar,
    resource_named,
    speeds_of,
)
from scheduler.domain.state import State
from scheduler.domain.work.assemblies import awaited
from scheduler.domain.work.hours import WorkingHours
from scheduler.domain.work.jobs import (
    id_of,
    is_open,
    needs_in,
    predecessors,
    promise_of,
    quantity_of,
    set_speeds,
)
from scheduler.domain.work.listings import ListingBooker, has_listing, is_listed_as_cancelled
from scheduler.domain.work.lots import lots_asked_for, split
from scheduler.domain.work.remainders import good_of, share_left_s, to_make
from scheduler.domain.work.stops import busy_since, operator_key, present_stops, stops_on
from scheduler.domain.work.timeline import has_been_set_up
from scheduler.planning.model import problem
from scheduler.planning.model.problem import Objective, Problem
from taktsight_api.v1.site_pb2 import Site
from taktsight_api.v1.snapshot_pb2 import LastWork
from taktsight_api.v1.work_pb2 import Job, Operation, Progress, ResourceOption


def build_problem(site: Site, jobs: Iterable[Job], now: int) -> Problem:
    """For orders that have no history but what their file lists."""
    state = State(site=site)
    booker, speeds = ListingBooker(state, now), speeds_of(site)
    for job in jobs:
        if speeds or lots_asked_for(job):
            set_speeds(job := copy_of(job), speeds)
            split(job)
        if has_listing(job):
            booker.book(Job(), job := copy_of(job))
            if is_listed_as_cancelled(job):
                job.state = Job.STATE_CANCELLED
            running = (s for s in job.operations if s.progress.state == Progress.STATE_RUNNING)
            state.running |= {(id_of(job), step.operation_id): step for step in running}
        state.jobs[id_of(job)] = job
    return problem_of(state, now)


def problem_of(state: State, now: int, jobs: Iterable[Job] | None = None) -> Problem:
    site = state.site
    jobs = state.jobs.values() if jobs is None else jobs
    planned = tuple(planned_job(state, job) for job in jobs if is_open(job))
    buffer_s = optional_seconds(site.planning, "just_in_time")
    return Problem(
        now=now,
        jobs=planned,
        resources=resources_of(state, resources_named_in(planned)),
        operators=operators_of(state),
        objective=Objective(site.planning.objective or Objective.TARDINESS),
        freeze_s=round(60 * site.planning.freeze_minutes),
        just_in_time_s=buffer_s,
    )


def affected_by(state: State, name: str) -> set[str]:
    """The other jobs that are planned by this one: its parents, and those in a batch with it."""
    steps = state.jobs[name].operations if name in state.jobs else ()
    used = {step.progress.resource for step in steps if step.HasField("progress")}
    ovens = {resource for resource in used if resource_named(state.site, resource).batch}
    running = state.running.items() if ovens else ()
    mates = {job for (job, _), step in running if step.progress.resource in ovens}
    return mates.union(state.parents.get(name, ()))


def planned_job(state: State, job: Job) -> problem.Job:
    steps, after = job.operations[:], predecessors(job)
    hold = f"on hold: {job.reason}" if job.reason else "on hold"
    return problem.Job(
        name=id_of(job),
        operations=tuple([_planned_operation(state, job, step, after) for step in steps]),
        release=optional_seconds(job, "release_time"),
        due=optional_seconds(job, "due_time"),
        weight=job.weight if job.HasField("weight") else 1.0,
        gain=job.gain,
        promise=promise_of(job),
        penalty=job.penalty,
        withheld=hold if job.state == Job.STATE_HELD else "",
    )


def _planned_operation(
    state: State, job: Job, step: Operation, after: Mapping[str, tuple[str, ...]]
) -> problem.Operation:
    name, has_progress = step.operation_id, step.HasField("progress")
    progress = _planned_progress(state, step) if has_progress else None
    pinned = step.HasField("pin") and progress is None
    # What has to hold before the work begins does not hold up work that has been paused.
    has_begun = has_progress and bool(progress or step.progress.stretches)
    parts, withheld = awaited(step, state.jobs) if step.after_jobs and not has_begun else ((), "")
    has_max_lag = step.HasField("max_lag") and not has_begun
    return problem.Operation(
        name=name,
        modes=tuple([_mode(state, job, step, option) for option in step.options[:]]),
        after=after[name],
        lag_s=step.lag.seconds if step.HasField("lag") else 0,
        splittable=not step.uninterrupted,
        family=step.family,
        skill=step.skill,
        pin=problem.Pin(step.pin.start_time.seconds, step.pin.resource) if pinned else None,
        progress=progress,
        attention=step.attention_percent or 100,
        attends_setup=step.attends_setup,
        transfer=_transfer(job, step, after) if step.transfer else None,
        not_before=step.not_before_time.seconds if step.HasField("not_before_time") else None,
        max_lag_s=step.max_lag.seconds if has_max_lag else None,
        after_jobs=parts,
        withheld=withheld,
        spread=spread_left(state, job, step),
    )


def _transfer(
    job: Job, step: Operation, after: Mapping[str, tuple[str, ...]]
) -> problem.Transfer | None:
    """The last batch counts as a full one, which leaves time for the batch before a short one."""
    progress, pieces, quantity = step.progress, to_make(step), quantity_of(step)
    if step.transfer >= pieces:
        return None
    made = max(good_of(progress), progress.counted_quantity, progress.passed_quantity)
    first = (step.transfer - made) / (pieces - made) if made < step.transfer else 0.0
    setup_s, left_s = progress.setup_left.seconds, progress.outlook.remaining.seconds
    if progress.outlook.basis in ("standard", "learned") and 0 < setup_s < left_s:
        first += (1 - first) * setup_s / left_s
    later_lots = (
        s for s in job.operations if s.lot_of and step.operation_id in after[s.operation_id]
    )
    quantity = min([quantity, *filter(None, map(quantity_of, later_lots))])
    return problem.Transfer(first, min(step.transfer / quantity, 1.0))


def _mode(state: State, job: Job, step: Operation, option: ResourceOption) -> problem.Mode:
    work_s, setup_s = work_for(state, job, step, option), setup_for(state, job, step, option)
    if step.HasField("progress"):
        work_s = share_left_s(step, work_s)
        if good_of(step.progress) or step.progress.state or has_been_set_up(step.progress):
            setup_s = 0
    if not work_s:  # The setup is all of its work.
        work_s, setup_s = setup_s, 0
    needs = needs_in(option.needs) if option.needs else ()
    return problem.Mode(option.resource, work_s, setup_s, needs)


def _planned_progress(state: State, step: Operation) -> problem.Running | problem.Finished | None:
    progress = step.progress
    if progress.state == Progress.STATE_FINISHED:
        return problem.Finished(progress.finish_time.seconds)
    if progress.state == Progress.STATE_RUNNING:
        outlook = _longest_of_batch(state, step).progress.outlook
        return problem.Running(
            resource=progress.resource,
            start=progress.start_time.seconds,
            as_of=outlook.observe_time.seconds,
            remaining_s=outlook.remaining.seconds,
            operator=progress.operator,
            needs=needs_in(progress.needs),
        )
    return None


def _longest_of_batch(state: State, step: Operation) -> Operation:
    """What runs on a batch resource ends together. Elsewhere an operation is alone."""
    if not resource_named(state.site, resource := step.progress.resource).batch:
        return step
    hours = WorkingHours(state)
    batch = (other for other in state.running.values() if other.progress.resource == resource)
    return max((step, *batch), key=lambda one: hours.running_end(one) or LATEST_S)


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
    present, busy, resources = present_stops(state), busy_since(state), []
    for name in sorted({*state.site.resources, *also}):
        entry = resource_named(state.site, name)
        last = state.last_work.get(name, LastWork())
        # A past stop matters to the work or the setup that has been under way across it.
        since = busy.get(name, last.end_s or None)
        resource = problem.Resource(
            name=name,
            capacity=entry.capacity or 1,
            calendar=resource_calendar(state.site, name),
            outages=stops_on(state, name, since, present),
            setups_s=changeovers_s(entry),
            family=last.family if entry.setups else "",
            free_since=last.end_s or None,
            batch=entry.batch,
        )
        resources.append(resource)
    return tuple(resources)


def operators_of(state: State) -> tuple[problem.Operator, ...]:
    site, present, busy = state.site, present_stops(state), busy_since(state)
    return tuple(
        problem.Operator(
            name,
            frozenset(entry.skills),
            operator_calendar(site, name),
            stops_on(state, operator_key(name), busy.get(operator_key(name)), present),
        )
        for name, entry in sorted(site.operators.items())
    )
