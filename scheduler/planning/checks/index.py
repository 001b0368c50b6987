"""A problem and a plan, sorted once into the lists that the rules read."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import TypeAlias

from scheduler.planning.checks.calendar import FOREVER, PlanHours, stretches
from scheduler.planning.model.plan import Key, Placement, Plan
from scheduler.planning.model.problem import (
    Finished,
    Job,
    Mode,
    Operation,
    Problem,
    Resource,
    Running,
)

Faults: TypeAlias = Iterator[tuple[Key, str]]
Work: TypeAlias = tuple[int, int, Key, Operation, Placement, Mode | None]
"""Start, end, which operation, and its mode, if it has such a one. Plain tuples, for speed.

Only running work has a start below 0. It is a fact, so it sorts first and is never at fault.
"""
Hold: TypeAlias = tuple[int, int, Key, int]
"""From when, until when, for which operation, and how much of a resource or an operator."""
Setup: TypeAlias = tuple[Work, int, str, int]
"""Work that needs a setup, its seconds, the family before, and since when the resource is free."""
Ends: TypeAlias = dict[str, int | None]

WHOLE = 100
"""An operator's attention, in percent."""
_START = itemgetter(0)


class IndexedPlan:
    """The work of some jobs, and the bookings of the resources and operators."""

    def __init__(self, problem: Problem, plan: Plan, jobs: Iterable[Job] | None = None) -> None:
        self.problem, self.plan, self.hours = problem, plan, PlanHours(problem, plan)
        self.missing: list[Key] = []
        self.unplaced: list[Key] = []
        self.running: list[tuple[Work, Running]] = []
        self.waiting: list[Work] = []
        """Work that is placed and has not started."""
        self.routings: list[tuple[Job, list[Work], Ends]] = []
        """Each job's waiting work, and the ends of all that is finished or in the plan."""
        self.first_starts: list[tuple[int, Key, Job]] = []
        """Of each job's waiting work."""
        self.staffed: list[Work] = []
        """Waiting work that has an operator, or needs one."""
        self.restricted: list[Work] = []
        """Waiting work with a pin, a date, a longest wait, jobs to wait for, or a hold."""
        self.on_resource: dict[str, list[Work]] = defaultdict(list)
        self.needed: dict[str, list[Hold]] = defaultdict(list)
        self.attending: dict[str, list[Hold]] = defaultdict(list)
        self.setups: dict[str, list[Setup]] = {}
        self.setting_up: dict[str, list[tuple[str, Hold]]] = {}
        """By resource: the operators who attend setups on it."""
        self.resources: list[Resource] = []
        """Those whose bookings are to be checked."""
        self.operators: set[str] = set()
        """Those whose bookings are to be checked."""
        self.strangers: Iterable[Key] = ()
        """Entries of the plan that neither run nor wait."""
        for job in problem.jobs if jobs is None else jobs:
            self._sort_in(job)
        self.operators.update(self.attending)
        if jobs is None:
            self.sequence(problem.resources)
            if len(plan) > len(self.unplaced) + len(self.running) + len(self.waiting):
                self.strangers = plan.keys() - self.keys()

    def keys(self) -> set[Key]:
        """Of the jobs' work that the plan holds."""
        return {*self.unplaced, *(w[2] for w, _ in self.running), *(w[2] for w in self.waiting)}

    def sequence(self, resources: Iterable[Resource]) -> None:
        """Puts the bookings of these resources in order, and finds the setups between them."""
        for resource in resources:
            bookings = self.on_resource[resource.name]
            bookings.sort(key=_START)
            # Facts may overlap. Their order decides the family that the next setup starts from.
            facts = bisect_left(bookings, 0, key=_START)
            bookings[:facts] = sorted(bookings[:facts], key=lambda w: (w[0], w[1], w[3].family))
            self.setups[resource.name] = list(self._setups_on(resource, bookings))
            self.setting_up[resource.name] = held = list(self._attended_setups(resource))
            self.operators.update(operator for operator, _ in held)
            self.resources.append(resource)

    def _setups_on(self, resource: Resource, bookings: list[Work]) -> Iterator[Setup]:
        if not (resource.setups_s or any(work[5] and work[5].setup_s for work in bookings)):
            return
        one_at_a_time = resource.capacity == 1 or resource.batch
        listed_s: dict[tuple[str, str], int | None] = {}
        before = last_family = resource.family
        free = last_end = resource.idle_since(self.problem.now)
        last_start = None
        for work in bookings:
            start, end, _, operation, _, mode = work
            if one_at_a_time and start != last_start:  # A batch's members follow the same work.
                before, free, last_start = last_family, last_end, start
            if mode:
                if (change := (before, operation.family)) not in listed_s:
                    listed_s[change] = resource.changeover_s(*change)
                listed = listed_s[change]
                if needed_s := mode.setup_s if listed is None else listed:
                    yield work, needed_s, before, free
            last_family = operation.family or last_family
            last_end = end if end > last_end else last_end

    def _attended_setups(self, resource: Resource) -> Iterator[tuple[str, Hold]]:
        """One operator who sets up several members of a batch does so at once."""
        held: dict[tuple[str, object], Hold] = {}
        for (start, _, key, operation, place, _), needed_s, _, _ in self.setups[resource.name]:
            if operation.attends_setup and place.operator and place.setup_start is not None:
                done = min(self.hours.attended(place).advance(place.setup_start, needed_s), start)
                begun = max(place.setup_start, self.problem.now)
                for since, until, operator in stretches(place, begun, done):
                    shared = operator, start if resource.batch else (key, since)
                    other = held.get(shared, (since, until))
                    held[shared] = min(since, other[0]), max(until, other[1]), key, WHOLE
        return ((operator, hold) for (operator, _), hold in held.items())

    def _sort_in(self, job: Job) -> None:
        waiting: list[Work] = []
        ends: Ends = {}
        name, plan = job.name, self.plan
        for operation in job.operations:
            key, fact = (name, operation.name), operation.progress
            if fact is not None and isinstance(fact, Finished):
                ends[operation.name] = fact.end
            elif (place := plan.get(key)) is None:
                self.missing.append(key)
            else:
                ends[operation.name] = end = place.end
                if fact is not None:
                    self._add_running(key, operation, fact, place)
                elif (start := place.start) is None or end is None:
                    self.unplaced.append(key)
                else:
                    waiting.append(self._add_waiting(start, end, key, operation, place))
        if waiting:
            self.waiting += waiting
            self.routings.append((job, waiting, ends))
            first = min(waiting, key=_START)
            self.first_starts.append((first[0], first[2], job))

    def _add_running(self, key: Key, operation: Operation, fact: Running, place: Placement) -> None:
        start, end = fact.start - FOREVER, FOREVER if place.end is None else place.end
        self.on_resource[fact.resource].append(work := (start, end, key, operation, place, None))
        if place.end is None:
            self.unplaced.append(key)
        else:
            self.running.append((work, fact))
        for need in fact.needs:
            self.needed[need.resource].append((start, end, key, need.amount))
        if place.operator and not operation.attends_setup:
            for since, until, operator in stretches(place, start, end):
                since -= FOREVER if 0 <= since < self.problem.now else 0
                self.attending[operator].append((since, until, key, operation.attention))

    def _add_waiting(
        self, start: int, end: int, key: Key, operation: Operation, place: Placement
    ) -> Work:
        resource, _, _, setup_start, operator, _, needs, handovers = place
        mode = None
        for one in operation.modes:
            if one.resource == resource and (one.needs == needs or {*one.needs} == {*needs}):
                mode = self._likelier(mode, one, operation, place) if mode else one
        work = start, end, key, operation, place, mode
        if operator or handovers or (operation.skill and end > start):
            self.staffed.append(work)
        if (
            operation.pin
            or operation.after_jobs
            or operation.withheld
            or operation.not_before is not None
            or operation.max_lag_s is not None
        ):
            self.restricted.append(work)
        if end <= start:
            return work
        self.on_resource[resource].append(work)
        for need in needs:
            since = start if setup_start is None else max(setup_start, self.problem.now)
            self.needed[need.resource].append((min(since, start), end, key, need.amount))
        if handovers and not operation.attends_setup:
            for since, until, operator in stretches(place, start, end):
                self.attending[operator].append((since, until, key, operation.attention))
        elif operator and not operation.attends_setup:
            self.attending[operator].append((start, end, key, operation.attention))
        return work

    def _likelier(self, first: Mode, second: Mode, operation: Operation, place: Placement) -> Mode:
        """Of two modes with the same resources, the one that the placement's length points to."""
        open_s = self.hours.working(operation, place).seconds(place.start or 0, place.end or 0)
        return min(first, second, key=lambda m: (m.duration_s != open_s, m.setup_s, m.duration_s))
