"""What sets an ERP's list of open orders apart from other changes of jobs."""

from collections.abc import Container, Iterator
from itertools import islice

from scheduler.domain.field_masks import copy_of
from scheduler.domain.plant.site import zone_of
from scheduler.domain.state import State
from scheduler.domain.work.differences import differences
from scheduler.domain.work.jobs import is_booked, is_open, likeness
from taktsight_api.v1.job_service_pb2 import BatchChangeJobsResponse, Export
from taktsight_api.v1.work_pb2 import Job, Need, Operation, Pin, ResourceOption

DIFFERENCES = 10_000
NOT_LISTED = "no longer in the ERP's export"


class ExportIntake:
    """Fits one export to the open work, and gathers in `remarks` what its sender should know."""

    def __init__(self, state: State, export: Export) -> None:
        self._state, self.closes_missing = state, export.sync
        self.new_resources = export.new_resources
        self.remarks = BatchChangeJobsResponse()
        steps = () if state.site.resources else state.operations.values()
        self._in_use = {named.resource for step in steps for named in _places(step)}
        self._spellings = {likeness(name): name for name in sorted(self._in_use)}

    def respell(self, job: Job) -> None:
        """With no site to say which machines exist, `Saw` must not join `saw` as a second one."""
        for step in job.operations if self._in_use else ():
            places: list[ResourceOption | Need | Pin] = [*_places(step), step.pin]
            for named in places:
                name = named.resource
                if name not in self._in_use and (known := self._spellings.get(likeness(name))):
                    named.resource = self.remarks.spellings[name] = known

    def note(self, old: Job, new: Job) -> bool:
        """Returns whether a person would see a difference."""
        found = list(differences(old, new, zone_of(self._state.site)))
        self.remarks.differences.extend(islice(found, DIFFERENCES - len(self.remarks.differences)))
        return bool(found)

    def missing(self, listed: Container[str]) -> Iterator[str]:
        for name, job in self._state.jobs.items():
            if name not in listed and is_open(job):
                self.remarks.missing_jobs.append(name)
                yield name


def _places(step: Operation) -> Iterator[ResourceOption | Need]:
    for option in step.options:
        yield option
        yield from option.needs


def keep_booked_steps(old: Job, new: Job) -> None:
    """Puts back each step with bookings that `new` lacks, before the step that followed it."""
    order = [step.operation_id for step in new.operations]
    steps = {step.operation_id: step for step in new.operations}
    lacking = (s for s in old.operations if s.operation_id not in steps and s.lot_of not in steps)
    kept = {step.operation_id: step for step in lacking}
    if not (kept := {name: step for name, step in kept.items() if is_booked(step)}):
        return
    at = len(order)
    for step in reversed(old.operations):
        if (name := step.lot_of if step.lot_of in steps else step.operation_id) in steps:
            at = order.index(name)
        elif step.operation_id in kept:
            order.insert(at, step.operation_id)
    merged = [copy_of(steps.get(name) or kept[name]) for name in order]
    known = {*order, *(step.lot_of for step in merged)}
    for step in merged:
        if step.operation_id in kept and step.after:
            step.after[:] = [name for name in step.after if name in known]
            step.independent = not step.after
    del new.operations[:]
    new.operations.extend(merged)
