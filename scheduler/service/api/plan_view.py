"""The plan at one position, kept still while a caller pages through it."""

from collections.abc import Iterable
from functools import cached_property

from scheduler.domain.durations.history import corrected_times
from scheduler.domain.facts import optional_seconds
from scheduler.domain.field_masks import copy_of
from scheduler.domain.plans.plan_messages import placement_message
from scheduler.domain.plans.problems import operators_of, resources_of
from scheduler.domain.plans.views import (
    Row,
    broken_off,
    drifted_ends,
    in_order,
    makes_late,
    places_of,
)
from scheduler.domain.plant.site import zone_of
from scheduler.domain.state import State
from scheduler.domain.work.hours import WorkingHours
from taktsight_api.v1.plan_pb2 import Placement
from taktsight_api.v1.plan_service_pb2 import GetPlanRequest
from taktsight_api.v1.work_pb2 import Progress


class PlanView:
    """A copy of what readers need of the plan, which a thread can make and read."""

    def __init__(self, state: State, names: Iterable[str] | None = None) -> None:
        """Copies the plan of the named jobs, or of all."""
        self.position, self.revision = state.position, state.revision
        self.reshaped_position = state.reshaped_position
        self.recorded_s = state.recorded_us // 1_000_000
        self.timezone = zone_of(state.site).key
        jobs, operations = state.jobs, state.operations
        if names is not None:
            jobs = {name: jobs[name] for name in names}
            operations = {(n, o.operation_id): o for n, job in jobs.items() for o in job.operations}
        self.places = places_of(state, operations)
        self.due = {name: optional_seconds(job, "due_time") for name, job in jobs.items()}
        self.outlooks = {key: copy_of(step.progress.outlook) for key, step in state.running.items()}
        hours = WorkingHours(state)
        self.ranges = {k: hours.range_of_end(s) for k, s in state.running.items() if k[0] in jobs}
        self.finished = set(state.finished)
        self.drifted = drifted_ends(state, jobs)
        self.corrected = {
            key: times_s
            for key in self.places
            if key not in self.finished
            and (times_s := corrected_times(state, key, self.places[key].resource))
        }
        self.pinned = {key for key, operation in operations.items() if operation.HasField("pin")}
        self.only_set_up = {key for key, operation in operations.items() if operation.attends_setup}
        self.parts = [(key, part) for key, step in operations.items() for part in step.after_jobs]
        self.broken_off = broken_off(state, jobs.keys() & state.ended.keys())
        places = (*self.places.values(), *self.broken_off.values())
        used = {p.resource for p in places} | {need.resource for p in places for need in p.needs}
        self.resources, self.operators = resources_of(state, used - {""}), operators_of(state)
        self._states = {name: job.state for name, job in jobs.items()}

    @cached_property
    def rows(self) -> list[Row]:
        return in_order(self.places.items())

    @cached_property
    def late(self) -> set[str]:
        due, states = self.due, self._states
        return {
            job for (job, _), at in self.places.items() if makes_late(at, due[job], states[job])
        }

    def page(self, request: GetPlanRequest, offset: int, size: int) -> tuple[list[Placement], int]:
        """One page of the placements that match, and how many match in all."""
        rows = self.matching(request)
        return [self.message(row) for row in rows[offset : offset + size]], len(rows)

    def matching(self, request: GetPlanRequest) -> list[Row]:
        # A few are sorted sooner than the whole plan.
        if jobs := set(request.jobs):
            rows = in_order(row for row in self.places.items() if row[0][0] in jobs)
        else:
            rows = self.rows
        if self.finished and not request.show_finished:
            rows = [row for row in rows if row[0] not in self.finished]
        if resources := set(request.resources):
            rows = [
                (key, place)
                for key, place in rows
                if place.resource in resources
                or (place.needs and resources & dict(place.needs).keys())
            ]
        if request.late_only:
            rows = [row for row in rows if row[0][0] in self.late]
        if (after := optional_seconds(request, "start_time")) is not None:
            rows = [(key, p) for key, p in rows if p.end is not None and p.end > after]
        if (before := optional_seconds(request, "end_time")) is not None:
            rows = [(key, p) for key, p in rows if p.start is not None and p.start < before]
        return rows

    def message(self, row: Row) -> Placement:
        key, message = row[0], placement_message(*row)
        if (due := self.due[key[0]]) is not None:
            message.due_time.seconds, message.late = due, key[0] in self.late
        if key in self.drifted:
            message.expected_end_time.seconds = self.drifted[key]
        if times_s := self.corrected.get(key):
            message.standard_duration.seconds, message.learned_duration.seconds = times_s
        if key in self.outlooks:
            message.state = Progress.STATE_RUNNING
            message.outlook.CopyFrom(self.outlooks[key])
        elif key in self.finished:
            message.state = Progress.STATE_FINISHED
        return message
