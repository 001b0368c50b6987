"""Jobs that wait for other jobs: a parent, and the parts that its `after_jobs` name."""

from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter

from scheduler.domain.work.jobs import cycle_text, id_of
from taktsight_api.v1.work_pb2 import Job, Operation, Progress


def parts_of(job: Job) -> list[str]:
    return [part for operation in job.operations for part in operation.after_jobs]


def awaited(operation: Operation, jobs: Mapping[str, Job]) -> tuple[tuple[str, ...], str]:
    """The parts that are not finished, and why the operation cannot be planned, if one is stopped.

    A part that is not among `jobs` is in the archive.
    """
    unfinished, stopped = [], []
    for name in dict.fromkeys(operation.after_jobs):
        if (part := jobs.get(name)) is None:
            if name in operation.cancelled_jobs:
                stopped.append(f"job {name}, which is cancelled")
        elif part.state in (Job.STATE_CANCELLED, Job.STATE_HELD):
            state = "on hold" if part.state == Job.STATE_HELD else "cancelled"
            stopped.append(f"job {name}, which is {state}{part.reason and ': '}{part.reason}")
        elif any(step.progress.state != Progress.STATE_FINISHED for step in part.operations):
            unfinished.append(name)
    more = f" (and for {len(stopped) - 1:,} more)" if len(stopped) > 1 else ""
    return tuple(unfinished), f"waits for {stopped[0]}{more}" if stopped else ""


def circle_in(parents: Iterable[Job], others: Mapping[str, Job]) -> list[str]:
    """Jobs that wait for each other, with the first again at the end. Empty if there are none.

    `parents` are new or changed, so they take the place of `others`.
    """
    parts = {id_of(job): parts_of(job) for job in parents}
    given = list(parts)
    unseen = [part for named in parts.values() for part in named]
    while unseen:
        if (name := unseen.pop()) not in parts and name in others:
            parts[name] = parts_of(others[name])
            unseen += parts[name]
    try:
        TopologicalSorter(parts).prepare()
    except CycleError as error:
        circle: list[str] = error.args[1][:0:-1]
        members = set(circle)
        first = circle.index(next((name for name in given if name in members), circle[0]))
        return [*circle[first:], *circle[: first + 1]]
    return []


def circle_text(circle: list[str]) -> str:
    return f"jobs wait for each other in a circle: {cycle_text(circle)}"
