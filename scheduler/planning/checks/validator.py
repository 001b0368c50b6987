"""Checks a plan against the problem's rules, one function to a rule. It shares no code with the
placer.

Started work is a fact: it takes up capacity, but only waiting work can be at fault for a clash.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from heapq import heappop, heappush
from operator import itemgetter
from typing import TypeAlias

from scheduler.planning.checks.calendar import FOREVER, PlanHours
from scheduler.planning.model.plan import Key, Placement, Plan
from scheduler.planning.model.problem import Finished, Job, Operation, Pin, Problem, Running

Faults: TypeAlias = Iterator[tuple[Key, str]]
_Work: TypeAlias = tuple[int, int, Key, Operation, str, str]
"""Start, end, which operation, resource and operator. Only running work has a start below 0."""


class InvalidPlan(RuntimeError):
    """A planner made a plan that breaks a rule. That is a fault of this program."""


class IndexedPlan:
    """A problem and a plan, sorted once into the lists that the rules read."""

    def __init__(self, problem: Problem, plan: Plan) -> None:
        self.problem, self.plan, self.hours = problem, plan, PlanHours(problem, plan)
        self.missing: list[Key] = []
        self.unplaced: list[Key] = []
        self.running: list[tuple[Key, Running, Placement, int]] = []
        """With its end."""
        self.waiting: list[_Work] = []
        """Work that is placed and has not started."""
        self.routings: list[tuple[list[_Work], dict[str, int | None]]] = []
        """Each job's waiting work, and the ends of all that is finished or in the plan."""
        self.first_starts: list[tuple[int, Key, Job]] = []
        """Of each job's waiting work."""
        self.staffed: list[_Work] = []
        """Waiting work that has an operator, or needs one."""
        self.pinned: list[tuple[Key, Pin]] = []
        self.on_resource: dict[str, list[_Work]] = defaultdict(list)
        self.on_operator: dict[str, list[_Work]] = defaultdict(list)
        for job in problem.jobs:
            self._sort_in(job)
        for bookings in (*self.on_resource.values(), *self.on_operator.values()):
            bookings.sort(key=itemgetter(0))
            # Facts may overlap. Their order decides the family that the next setup starts from.
            facts = bisect_left(bookings, 0, key=itemgetter(0))
            bookings[:facts] = sorted(bookings[:facts], key=lambda w: (w[0], w[1], w[3].family))

    def _sort_in(self, job: Job) -> None:
        waiting: list[_Work] = []
        ends: dict[str, int | None] = {}
        for operation in job.operations:
            key, fact = (job.name, operation.name), operation.progress
            if isinstance(fact, Finished):
                ends[operation.name] = fact.end
                continue
            if (place := self.plan.get(key)) is None:
                self.missing.append(key)
                continue
            resource, start, end, _, operator = place[:5]
            ends[operation.name] = end
            if isinstance(fact, Running):
                until = FOREVER if end is None else end
                work = fact.start - FOREVER, until, key, operation, fact.resource, operator
                if end is None:
                    self.unplaced.append(key)
                else:
                    self.running.append((key, fact, place, end))
            elif start is None or end is None:
                self.unplaced.append(key)
                continue
            else:
                waiting.append(work := (start, end, key, operation, resource, operator))
                if operator or (operation.skill and end > start):
                    self.staffed.append(work)
                if operation.pin:
                    self.pinned.append((key, operation.pin))
            if work[1] > work[0]:
                self.on_resource[work[4]].append(work)
                if operator:
                    self.on_operator[operator].append(work)
        if waiting:
            self.waiting += waiting
            self.routings.append((waiting, ends))
            start, _, key, _, _, _ = min(waiting)
            self.first_starts.append((start, key, job))


def check_completeness(index: IndexedPlan) -> Faults:
    """The plan holds exactly the work that runs or waits."""
    for key in index.missing:
        yield key, "is missing from the plan"
    if len(index.plan) > len(index.unplaced) + len(index.running) + len(index.waiting):
        known = {*index.unplaced, *(r[0] for r in index.running), *(w[2] for w in index.waiting)}
        for key in index.plan.keys() - known:
            yield key, "is in the plan, but neither runs nor waits"


def check_unplaced_work(index: IndexedPlan) -> Faults:
    """Work without a place says why."""
    for key in index.unplaced:
        if not (note := index.plan[key].note) or index.plan[key] != Placement(note=note):
            yield key, "is not placed, so it must have a reason and nothing else"


def check_running_work(index: IndexedPlan) -> Faults:
    """Running work stays where, since when and with whom it was reported."""
    for key, fact, place, _ in index.running:
        if (place.resource, place.start) != (fact.resource, fact.start):
            yield key, "is running, but the plan has it elsewhere or from another time"
        if fact.operator and place.operator != fact.operator:
            yield key, f"is being run by {fact.operator}"


def check_remaining_work(index: IndexedPlan) -> Faults:
    """Running work has the open time that it still needs."""
    hours = index.hours
    for key, fact, _, end in index.running:
        if fact.resource in hours.resources and fact.as_of >= hours.since:
            open_s = hours.of(fact.resource).seconds(fact.as_of, max(end, fact.as_of))
            if open_s < fact.remaining_s:
                yield key, "ends before its remaining work is done"


def check_the_present(index: IndexedPlan) -> Faults:
    """Nothing is planned in the past."""
    now = index.problem.now
    for key, _, _, end in index.running:
        if end < now:
            yield key, "is running, but ends in the past"
    for start, key, _ in index.first_starts:
        if start < now:
            yield key, "starts in the past"


def check_durations(index: IndexedPlan) -> Faults:
    """Work fills exactly its duration of open time, on a resource that can run it."""
    hours_of = index.hours.of
    for start, end, key, operation, resource, operator in index.waiting:
        work_s = operation.durations_s.get(resource)
        if work_s is None:
            yield key, f"cannot run on {resource}"
        elif work_s == 0:
            if end != start:
                yield key, "takes no time, but has been given some"
        elif not hours_of(resource, operator).holds(start, end, work_s):
            yield key, f"does not fill exactly {work_s} s of open time on {resource}"
        elif not operation.splittable and end - start != work_s:
            yield key, "may not pause"


def check_skills(index: IndexedPlan) -> Faults:
    """Work that needs a skill has an operator with it, and other work has no operator."""
    skills = {operator.name: operator.skills for operator in index.problem.operators}
    for _, _, key, operation, _, operator in index.staffed:
        if operation.skill not in skills.get(operator, ()):
            yield key, f"needs an operator with the skill {operation.skill!r}"


def check_releases(index: IndexedPlan) -> Faults:
    """Work waits for its job's release, and has no place while its job is withheld."""
    for start, key, job in index.first_starts:
        if job.withheld:
            yield key, "is withheld, but has been placed"
        if job.release is not None and start < job.release:
            yield key, "starts before its release"


def check_precedences(index: IndexedPlan) -> Faults:
    """Work starts after each predecessor's end, plus its lag."""
    for waiting, ends in index.routings:
        for start, _, key, operation, _, _ in waiting:
            for name in operation.after:
                if (end := ends.get(name)) is None or start < end + operation.lag_s:
                    yield key, f"starts too soon after operation {name}"


def check_pins(index: IndexedPlan) -> Faults:
    """Pinned work is on its resource, and starts at its pin or else later with a reason."""
    for key, pin in index.pinned:
        place = index.plan[key]
        if pin.resource not in ("", place.resource):
            yield key, f"is pinned to {pin.resource}"
        if place.start != pin.start and ((place.start or 0) < pin.start or not place.note):
            yield key, "does not start at its pin"


def check_capacities(index: IndexedPlan) -> Faults:
    """A resource runs no more than its capacity at once, and an operator one operation."""
    for resource in index.problem.resources:
        yield from _overloads(resource.name, resource.capacity, index.on_resource[resource.name])
    for name, bookings in index.on_operator.items():
        yield from _overloads(name, 1, bookings)


def check_setups(index: IndexedPlan) -> Faults:
    """Work has the open time for its setup: the resource's changeover, or else its own."""
    for resource in index.problem.resources:
        name, bookings = resource.name, index.on_resource[resource.name]
        if not (resource.setups_s or any(work[3].setups_s for work in bookings)):
            continue
        hours, before = index.hours.of(name), resource.family
        free, with_setups = resource.idle_since(index.problem.now), []
        for work in bookings:
            start, end, key, operation, _, _ = work
            family, own_s = operation.family, operation.setups_s.get(name, 0)
            if needed_s := start >= 0 and resource.setups_s.get((before, family), own_s):
                begun = index.plan[key].setup_start
                if begun is None or begun < free or hours.seconds(begun, start) < needed_s:
                    yield key, f"lacks time for the setup from {before!r} to {family!r}"
                start = max(begun or start, index.problem.now)
            with_setups.append((start, *work[1:]))
            if resource.capacity == 1:
                before, free = family, max(free, end)
        if resource.capacity > 1:  # A setup takes one of its places.
            yield from _overloads(name, resource.capacity, sorted(with_setups, key=itemgetter(0)))


Check: TypeAlias = Callable[[IndexedPlan], Faults]

LASTING_RULES: tuple[Check, ...] = (
    check_completeness,
    check_unplaced_work,
    check_durations,
    check_skills,
    check_releases,
    check_pins,
    check_capacities,
)
"""The rules that neither passing time nor a report of progress can break in a published plan."""

RULES: tuple[Check, ...] = (
    *LASTING_RULES,
    check_running_work,
    check_remaining_work,
    check_the_present,
    check_precedences,
    check_setups,
)


def validate(problem: Problem, plan: Plan, rules: Iterable[Check] = RULES) -> list[str]:
    """Returns one sentence for each broken rule, and none for a valid plan."""
    index = IndexedPlan(problem, plan)
    return [
        f"job {job} operation {name} {text}" for rule in rules for (job, name), text in rule(index)
    ]


def checked(problem: Problem, plan: Plan) -> Plan:
    """Returns the plan, or raises InvalidPlan."""
    if faults := validate(problem, plan):
        raise InvalidPlan("; ".join(faults[:5]))
    return plan


def _overloads(name: str, capacity: int, bookings: list[_Work]) -> Faults:
    ends: list[int] = []
    for start, end, key, _, _, _ in bookings:
        while ends and ends[0] <= start:
            heappop(ends)
        if len(ends) >= capacity and start >= 0:
            yield key, f"starts while {name} is taken"
        heappush(ends, end)
