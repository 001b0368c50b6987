"""Checks a plan against the problem's rules, one by one. It shares no code with the placer.

Started work is a fact: it takes up capacity, but only waiting work can be at fault for a clash.
"""

from collections import defaultdict
from collections.abc import Iterator
from heapq import heappop, heappush
from typing import NamedTuple

from scheduler.planning.checks.calendar import FOREVER, OpenHours
from scheduler.planning.model.plan import Key, Placement, Plan
from scheduler.planning.model.problem import Finished, Job, Operation, Problem, Resource, Running


def validate(problem: Problem, plan: Plan) -> list[str]:
    """One sentence for each broken rule; none for a valid plan."""
    return _Check(problem, plan).faults


class InvalidPlan(RuntimeError):
    """A planner made a plan that breaks a rule. That is a fault of this program."""


def checked(problem: Problem, plan: Plan) -> Plan:
    if faults := validate(problem, plan):
        raise InvalidPlan("; ".join(faults[:5]))
    return plan


class _Booking(NamedTuple):
    start: int
    waits: bool
    end: int
    setup_start: int | None
    family: str
    key: Key


class _Check:
    def __init__(self, problem: Problem, plan: Plan) -> None:
        self.faults: list[str] = []
        self._now, self._plan = problem.now, plan
        self._resources = {resource.name: resource for resource in problem.resources}
        self._operators = {operator.name: operator for operator in problem.operators}
        self._on_resource: dict[str, list[_Booking]] = defaultdict(list)
        self._on_operator: dict[str, list[_Booking]] = defaultdict(list)
        self._hours = OpenHours(problem, plan)
        if sum(map(self._check_job, problem.jobs)) != len(plan):
            self._check_for_strays(problem)
        for name, bookings in self._on_resource.items():
            if resource := self._resources.get(name):
                bookings.sort(key=_order)
                self._check_capacity(name, resource.capacity, bookings)
                self._check_setups(resource, bookings)
        for name, bookings in self._on_operator.items():
            self._check_capacity(name, 1, sorted(bookings, key=_order))

    def _fault(self, key: Key, text: str) -> None:
        self.faults.append(f"job {key[0]} operation {key[1]} {text}")

    def _check_job(self, job: Job) -> int:
        """Returns how many of its operations are rightly in the plan."""
        ends: dict[str, int | None] = {}
        waiting, found = [], 0
        for operation in job.operations:
            key, progress = (job.name, operation.name), operation.progress
            if isinstance(progress, Finished):
                ends[operation.name] = progress.end
            elif (place := self._plan.get(key)) is None:
                self._fault(key, "is missing from the plan")
            else:
                found += 1
                ends[operation.name] = place.end
                if progress:
                    self._check_running(key, operation, progress, place)
                elif place.start is None or place.end is None:
                    self._check_unplaced(key, place)
                else:
                    self._check_work(key, operation, place, place.start, place.end)
                    waiting.append((key, operation, place.start))
        for key, operation, start in waiting:
            self._check_start(key, job, operation, start, ends)
        return found

    def _check_for_strays(self, problem: Problem) -> None:
        for key in self._plan.keys() - set(_open_keys(problem)):
            self._fault(key, "is in the plan, but neither runs nor waits")

    def _check_unplaced(self, key: Key, place: Placement) -> None:
        if not place.note or place != Placement(note=place.note):
            self._fault(key, "is not placed, so it must have a reason and nothing else")

    def _check_running(
        self, key: Key, operation: Operation, fact: Running, place: Placement
    ) -> None:
        end = FOREVER if place.end is None else place.end
        booking = _Booking(-FOREVER + fact.start, False, end, None, operation.family, key)
        self._on_resource[fact.resource].append(booking)
        if place.end is None:
            self._check_unplaced(key, place)
            return
        if place.operator:
            self._on_operator[place.operator].append(booking)
        if (place.resource, place.start) != (fact.resource, fact.start):
            self._fault(key, "is running, but the plan has it elsewhere or from another time")
        if fact.operator and place.operator != fact.operator:
            self._fault(key, f"is being run by {fact.operator}")
        if end < self._now:
            self._fault(key, "is running, but ends in the past")
        elif fact.resource in self._resources and fact.as_of >= self._hours.since:
            open_s = self._hours.of(fact.resource).seconds(fact.as_of, max(end, fact.as_of))
            if open_s < fact.remaining_s:
                self._fault(key, "ends before its remaining work is done")

    def _check_work(
        self, key: Key, operation: Operation, place: Placement, start: int, end: int
    ) -> None:
        work_s = operation.durations_s.get(place.resource)
        if work_s is None:
            self._fault(key, f"cannot run on {place.resource}")
            return
        if work_s == 0:
            if end != start:
                self._fault(key, "takes no time, but has been given some")
            return
        if not self._hours.of(place.resource, place.operator).holds(start, end, work_s):
            self._fault(key, f"does not fill exactly {work_s} s of open time on {place.resource}")
        elif not operation.splittable and end - start != work_s:
            self._fault(key, "may not pause")
        booking = _Booking(start, True, end, place.setup_start, operation.family, key)
        self._on_resource[place.resource].append(booking)
        if operation.skill or place.operator:
            person = self._operators.get(place.operator)
            if person is None or operation.skill not in person.skills:
                self._fault(key, f"needs an operator with the skill {operation.skill!r}")
            self._on_operator[place.operator].append(booking)

    def _check_start(
        self, key: Key, job: Job, operation: Operation, start: int, ends: dict[str, int | None]
    ) -> None:
        if job.withheld:
            self._fault(key, "is withheld, but has been placed")
        if start < self._now:
            self._fault(key, "starts in the past")
        if job.release is not None and start < job.release:
            self._fault(key, "starts before its release")
        for name in operation.after:
            end = ends.get(name)
            if end is None or start < end + operation.lag_s:
                self._fault(key, f"starts too soon after operation {name}")
        if pin := operation.pin:
            place = self._plan[key]
            if pin.resource not in ("", place.resource):
                self._fault(key, f"is pinned to {pin.resource}")
            if start < pin.start or (start > pin.start and not place.note):
                self._fault(key, "does not start at its pin")

    def _check_capacity(self, name: str, capacity: int, bookings: list[_Booking]) -> None:
        ends: list[int] = []
        for start, waits, end, _, _, key in bookings:
            while ends and ends[0] <= start:
                heappop(ends)
            if waits and len(ends) >= capacity:
                self._fault(key, f"starts while {name} is taken")
            heappush(ends, end)

    def _check_setups(self, resource: Resource, bookings: list[_Booking]) -> None:
        if not resource.setups_s:
            return
        hours, before = self._hours.of(resource.name), resource.family
        free = self._now if resource.free_since is None else min(resource.free_since, self._now)
        for start, waits, end, setup_start, family, key in bookings:
            needed_s = waits and resource.setups_s.get((before, family))
            if needed_s and (
                setup_start is None
                or setup_start < free
                or hours.seconds(setup_start, start) < needed_s
            ):
                self._fault(key, f"lacks time for the setup from {before!r} to {family!r}")
            before, free = family, max(free, end)


def _order(booking: _Booking) -> tuple[int, int]:
    return booking.start, booking.end


def _open_keys(problem: Problem) -> Iterator[Key]:
    for job in problem.jobs:
        for operation in job.operations:
            if not isinstance(operation.progress, Finished):
                yield job.name, operation.name
