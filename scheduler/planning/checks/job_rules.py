"""The rules that concern one job at a time, one function to a rule."""

from collections.abc import Iterator
from itertools import pairwise

from scheduler.planning.checks.calendar import FOREVER, PlanHours
from scheduler.planning.checks.index import Faults, IndexedPlan, Work
from scheduler.planning.model.plan import Placement
from scheduler.planning.model.problem import Finished, Job, Operation, Running

_ROUNDING_S = 1
"""A transfer batch's share of a duration may be rounded either way."""


def check_completeness(index: IndexedPlan) -> Faults:
    """The plan holds exactly the work that runs or waits."""
    for key in index.missing:
        yield key, "is missing from the plan"
    for key in index.strangers:
        yield key, "is in the plan, but neither runs nor waits"


def check_unplaced_work(index: IndexedPlan) -> Faults:
    """Work without a place says why."""
    for key in index.unplaced:
        if not (note := index.plan[key].note) or index.plan[key] != Placement(note=note):
            yield key, "is not placed, so it must have a reason and nothing else"


def check_running_work(index: IndexedPlan) -> Faults:
    """Running work stays where, since when, with what and with whom it was reported."""
    for (_, _, key, _, place, _), fact in index.running:
        if (place.resource, place.start) != (fact.resource, fact.start):
            yield key, "is running, but the plan has it elsewhere or from another time"
        if {*place.needs} != {*fact.needs}:
            yield key, "is running, but the plan gives it other needs"
        if fact.operator and place.operator != fact.operator:
            yield key, f"is being run by {fact.operator}"


def check_remaining_work(index: IndexedPlan) -> Faults:
    """Running work has the open time that it still needs."""
    hours = index.hours
    for (_, end, key, _, _, _), fact in index.running:
        if fact.resource in hours.resources and fact.as_of >= hours.since:
            open_s = hours.of(fact.resource, "", fact.needs).seconds(fact.as_of, end)
            if max(open_s, 0) < fact.remaining_s:
                yield key, "ends before its remaining work is done"


def check_the_present(index: IndexedPlan) -> Faults:
    """Nothing is planned in the past."""
    now = index.problem.now
    for (_, end, key, _, _, _), _ in index.running:
        if end < now:
            yield key, "is running, but ends in the past"
    for start, key, _ in index.first_starts:
        if start < now:
            yield key, "starts in the past"


def check_modes(index: IndexedPlan) -> Faults:
    """Work has the main resource and the needs of one of its modes."""
    for _, _, key, _, place, mode in index.waiting:
        if mode is None:
            needs = "+".join(f"{name}*{amount}" for name, amount in place.needs)
            yield key, f"cannot run on {place.resource}" + (f" with {needs}" if needs else "")


def check_durations(index: IndexedPlan) -> Faults:
    """Work fills exactly its duration of open time. In a batch, it may fill more."""
    working, resources = index.hours.working, index.hours.resources
    for start, end, key, operation, place, mode in index.waiting:
        if mode is None:
            continue
        if (work_s := mode.duration_s) == 0:
            if end != start:
                yield key, "takes no time, but has been given some"
            continue
        hours = working(operation, place)
        if not hours.holds(start, end, work_s):
            if resources[mode.resource].batch and hours.seconds(start, end) >= work_s:
                work_s = hours.seconds(start, end)
            else:
                yield key, f"does not fill exactly {work_s} s of open time on {mode.resource}"
                continue
        if not operation.splittable and end - start != work_s:
            yield key, "may not pause"


def check_skills(index: IndexedPlan) -> Faults:
    """Work that needs a skill has an operator with it, and other work has no operator."""
    skills = {operator.name: operator.skills for operator in index.problem.operators}
    for _, _, key, operation, place, _ in index.staffed:
        if operation.skill not in skills.get(place.operator, ()) and (
            place.operator or not operation.attends_setup or place.setup_start is not None
        ):
            yield key, f"needs an operator with the skill {operation.skill!r}"


def check_handovers(index: IndexedPlan) -> Faults:
    """Work is handed over while it lasts, in order of time, and to operators with its skill."""
    operators, now = index.hours.operators, index.problem.now
    for _, end, key, operation, place, _ in (*index.staffed, *(work for work, _ in index.running)):
        if not place.handovers:
            continue
        since = place.setup_start if operation.attends_setup else None
        times = since or place.start or 0, *(time for time, _ in place.handovers), end
        if any(first >= second for first, second in pairwise(times)):
            yield key, "has handovers that are out of order, or outside its time"
        for time, name in place.handovers:
            if time >= now and not (
                name in operators and operation.skill in operators[name].skills
            ):
                yield key, f"is handed to {name}, who lacks the skill {operation.skill!r}"


def check_releases(index: IndexedPlan) -> Faults:
    """Work waits for its job's release, and for its own earliest start."""
    for start, key, job in index.first_starts:
        if job.release is not None and start < job.release:
            yield key, "starts before its release"
    for start, _, key, operation, _, _ in index.restricted:
        if operation.not_before is not None and start < operation.not_before:
            yield key, "starts before its earliest start"


def check_holds(index: IndexedPlan) -> Faults:
    """Work has no place while it or its job is withheld."""
    held = [key for _, key, job in index.first_starts if job.withheld]
    for key in held + [work[2] for work in index.restricted if work[3].withheld]:
        yield key, "is withheld, but has been placed"


def check_pins(index: IndexedPlan) -> Faults:
    """Pinned work is on its resource, and starts at its pin or else later with a reason."""
    for start, _, key, operation, place, _ in index.restricted:
        if pin := operation.pin:
            if pin.resource not in ("", place.resource):
                yield key, f"is pinned to {pin.resource}"
            if start != pin.start and (start < pin.start or not place.note):
                yield key, "does not start at its pin"


def check_precedences(index: IndexedPlan) -> Faults:
    """Work starts after each predecessor's end and its lag, unless that one has a transfer."""
    for job, waiting, ends in index.routings:
        for start, _, key, operation, _, _ in waiting:
            for name in operation.after:
                end = ends.get(name)
                if end is None or (start < end + operation.lag_s and not _passes_on(job, name)):
                    yield key, f"starts too soon after operation {name}"


def check_transfers(index: IndexedPlan) -> Faults:
    """Overlapping work starts after the first batch, and has the time to work the last one.

    A batch resource takes all pieces at once, and gives them back at once.
    """
    hours = index.hours
    for job, work, before, before_end in _transfers(index):
        start, end, key, operation, place, mode = work
        assert before.transfer
        done = first_batch_done(hours, before, index.plan.get((job.name, before.name)))
        if _is_batch(hours, place) and start < before_end + operation.lag_s:
            yield key, f"starts before all pieces of operation {before.name} reach it"
        elif start < done + operation.lag_s:
            yield key, f"starts before the first batch of operation {before.name} reaches it"
        last_s = round(before.transfer.last * mode.duration_s) if mode else 0
        arrival = before_end + operation.lag_s
        left_s = hours.working(operation, place).seconds(min(arrival, end), end)
        if end < arrival or left_s + _ROUNDING_S < last_s:
            yield key, f"ends before it can have worked the last batch of operation {before.name}"


def check_max_lags(index: IndexedPlan) -> Faults:
    """Work starts within its longest wait of its latest predecessor's end, or says why not."""
    limited = {work[2][0] for work in index.restricted if work[3].max_lag_s is not None}
    for job, waiting, ends in index.routings if limited else ():
        for start, _, key, operation, place, _ in waiting if job.name in limited else ():
            if operation.max_lag_s is not None and operation.after and not place.note:
                ready = max(ends.get(name) or 0 for name in operation.after)
                if start > ready + operation.max_lag_s:
                    yield key, "waits too long after its predecessors"


def check_assemblies(index: IndexedPlan) -> Faults:
    """Work starts after the end of each job that it waits for."""
    assemblies = [work for work in index.restricted if work[3].after_jobs]
    jobs = {job.name: job for job in index.problem.jobs} if assemblies else {}
    for start, _, key, operation, _, _ in assemblies:
        for name in operation.after_jobs:
            ends = (
                [_end_of(index, name, o) for o in jobs[name].operations] if name in jobs else [None]
            )
            if any(end is None or start < end for end in ends):
                yield key, f"starts before job {name} is finished"


def first_batch_done(hours: PlanHours, operation: Operation, place: Placement | None) -> int:
    """When an operation with a transfer passes on its first batch, at the earliest."""
    fact, share = operation.progress, operation.transfer.first if operation.transfer else 1
    if place is None or share == 0:
        return -FOREVER
    if isinstance(fact, Running):
        working, start, work_s = (
            hours.of(fact.resource, "", fact.needs),
            fact.as_of,
            fact.remaining_s,
        )
    else:
        working, start = hours.working(operation, place), place.start or 0
        work_s = working.seconds(start, place.end or 0)
        if _is_batch(hours, place):
            return place.end or 0
    return working.advance(start, max(round(share * work_s) - _ROUNDING_S, 0))


def _transfers(index: IndexedPlan) -> Iterator[tuple[Job, Work, Operation, int]]:
    """Waiting work, each placed predecessor of it that has a transfer, and that one's end."""
    for job, waiting, ends in index.routings:
        if passing := {o.name: o for o in job.operations if o.transfer}:
            for work in waiting:
                for name in work[3].after:
                    if name in passing and (end := ends.get(name)) is not None:
                        yield job, work, passing[name], end


def _is_batch(hours: PlanHours, place: Placement) -> bool:
    resource = hours.resources.get(place.resource)
    return bool(resource and resource.batch and place.start != place.end)


def _passes_on(job: Job, name: str) -> bool:
    return any(operation.transfer for operation in job.operations if operation.name == name)


def _end_of(index: IndexedPlan, job: str, operation: Operation) -> int | None:
    if isinstance(operation.progress, Finished):
        return operation.progress.end
    return index.plan.get((job, operation.name), Placement()).end
