"""How much of each resource's open time the plan takes, and how many jobs it has on time."""

from collections import Counter, defaultdict
from typing import NamedTuple

from scheduler.domain.facts import optional_seconds
from scheduler.domain.plans.problems import problem_of
from scheduler.domain.plans.views import planned_finish
from scheduler.domain.state import State
from scheduler.domain.work.jobs import is_open
from scheduler.planning.checks.calendar import PlanHours
from scheduler.planning.model.plan import Placement
from scheduler.planning.model.problem import Operation


class Load(NamedTuple):
    """A resource's time in a period. Both count once for each unit of its capacity."""

    busy_s: int
    open_s: int


class Loads:
    """Work loads a resource while it goes on, setup included, and not while it stands for closed
    time, a downtime or an absent operator. A need is loaded by its amount, and a batch takes the
    whole of its resource.
    """

    def __init__(self, state: State, now: int, until: int) -> None:
        """It answers for periods between `now` and `until`."""
        problem = problem_of(state, now)
        # The hours reach to the end of the plan that they are given.
        self._hours = PlanHours(problem, {("", ""): Placement(end=until)})
        self._work = [
            (operation, place)
            for job in problem.jobs
            for operation in job.operations
            if (place := state.plan.get((job.name, operation.name))) and place.start is not None
            if (place.setup_start or place.start) < until
        ]

    def between(self, start: int, end: int) -> dict[str, Load]:
        resources, busy_s = self._hours.resources, Counter[str]()
        batches: dict[str, dict[int | None, int]] = defaultdict(dict)
        for operation, place in self._work:
            worked_s = self._worked_s(operation, place, start, end)
            if place.resource in resources and resources[place.resource].batch:
                longest = batches[place.resource]
                longest[place.end] = max(worked_s, longest.get(place.end, 0))
            else:
                busy_s[place.resource] += worked_s
            for need in place.needs:
                busy_s[need.resource] += need.amount * worked_s
        return {
            name: Load(
                busy_s[name] + resource.capacity * sum(batches[name].values()),
                resource.capacity * self._hours.of(name).seconds(start, end),
            )
            for name, resource in resources.items()
        }

    def _worked_s(self, operation: Operation, place: Placement, start: int, end: int) -> int:
        assert place.start is not None and place.end is not None
        setup = max(place.setup_start or place.start, start), min(place.start, end)
        work = max(place.start, start), min(place.end, end)
        setup_s = self._hours.attended(place).seconds(*setup) if setup[0] < setup[1] else 0
        work_s = self._hours.working(operation, place).seconds(*work) if work[0] < work[1] else 0
        return setup_s + work_s


class Prospects(NamedTuple):
    """The open jobs that have a due time, by what the plan makes of them."""

    on_time: int
    late: int
    without_finish: int
    """Held, or with work that has no place. Such a job is not on time."""


def prospects_of(state: State) -> Prospects:
    margins_s = [
        None if (finish := planned_finish(job, state.plan)) is None else due - finish
        for job in filter(is_open, state.jobs.values())
        if (due := optional_seconds(job, "due_time")) is not None
    ]
    known = [margin_s for margin_s in margins_s if margin_s is not None]
    late = sum(margin_s < 0 for margin_s in known)
    return Prospects(len(known) - late, late, len(margins_s) - len(known))
