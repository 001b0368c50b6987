"""Checks the jobs that `after_jobs` names, against live state, the archive and the same batch."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from scheduler.domain.state import State
from scheduler.domain.work.assemblies import circle_in, circle_text, parts_of
from scheduler.domain.work.jobs import id_of
from scheduler.domain.work.listings import is_listed_as_cancelled
from taktsight_api.errors import BadInput
from taktsight_api.v1.job_service_pb2 import JobChange
from taktsight_api.v1.work_pb2 import Job


def parts_named_in(changes: Sequence[JobChange]) -> set[str]:
    return {part for change in changes for part in parts_of(_job_in(change))}


def refuse_circle(state: State, changed: Sequence[Job], field: str) -> None:
    if circle := circle_in(changed, state.jobs):
        raise BadInput(circle_text(circle), field)


class PartFinder:
    """Knows of each job that a batch names as a part whether it exists, and how it ended."""

    def __init__(
        self, state: State, changes: Sequence[JobChange], closed: Mapping[str, bytes]
    ) -> None:
        self._state, self._changes, self._closed = state, changes, closed

    def check(self, job: Job, old: Job | None) -> None:
        """Refuses a part that never existed, and notes those that are cancelled and not live."""
        for index, operation in enumerate(job.operations):
            operation.ClearField("cancelled_jobs")
            for name in sorted(set(operation.after_jobs)) if operation.after_jobs else ():
                if (cancelled := self._is_cancelled(name, old)) is None:
                    waits = f"job {id_of(job)}: operation {operation.operation_id} waits for job"
                    field = f"job.operations[{index}].after_jobs"
                    raise BadInput(f"{waits} {name}, which does not exist", field)
                if cancelled:
                    operation.cancelled_jobs.append(name)

    def _is_cancelled(self, name: str, old: Job | None) -> bool | None:
        """None for a job that nobody knows of. A live one speaks for itself."""
        if name in self._state.jobs:
            return False
        if name in self._closed:
            return Job.FromString(self._closed[name]).state == Job.STATE_CANCELLED
        if name in self._arriving:  # An order that comes as cancelled is never created.
            return is_listed_as_cancelled(self._arriving[name])
        if old and name in parts_of(old):
            return any(name in operation.cancelled_jobs for operation in old.operations)
        return None

    @cached_property
    def _arriving(self) -> dict[str, Job]:
        given = (c for c in self._changes if c.HasField("create") or c.update.allow_missing)
        return {c.create.job_id or id_of(c.update.job): _job_in(c) for c in given}


def _job_in(change: JobChange) -> Job:
    return change.create.job if change.HasField("create") else change.update.job
