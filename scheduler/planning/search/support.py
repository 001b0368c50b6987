"""Which fields of a problem the search for interchangeable resources supports.

It is used only if every other field is at its default. So a new rule goes to the general moves,
until it is listed here.
"""

from collections.abc import Iterable
from dataclasses import fields
from functools import cache
from operator import attrgetter

from scheduler.planning.model.problem import Job, Operation, Problem, Resource

SUPPORTED: dict[type, str] = {
    # Operators matter only to work that needs a skill, and the freeze only to a published plan.
    # Starting just in time is a pass over the finished plan.
    Problem: "now jobs resources operators objective freeze_s just_in_time_s",
    Job: "name operations release due weight gain penalty withheld",
    # A lag matters only with a predecessor, pausing with closed time, and a family with setups.
    Operation: "name modes after lag_s splittable family progress attention attends_setup spread",
    Resource: "name capacity family free_since",
}
"""The search checks the shape of the routings and durations itself."""


def supports(problem: Problem) -> bool:
    """Whether the problem uses only what the search supports. Idle resources do not count."""
    operations = [operation for job in problem.jobs for operation in job.operations]
    modes = [mode for operation in operations for mode in operation.modes]
    if any(mode.setup_s or mode.needs for mode in modes):
        return False
    used = {mode.resource for mode in modes}
    resources = [resource for resource in problem.resources if resource.name in used]
    parts: dict[type, Iterable[object]]
    parts = {Problem: [problem], Job: problem.jobs, Operation: operations, Resource: resources}
    return all(
        value == default
        for kind, items in parts.items()
        for name, default in _unsupported(kind)
        for value in map(attrgetter(name), items)
    )


@cache
def _unsupported(kind: type) -> list[tuple[str, object]]:
    """The fields that have to be at their defaults, with those."""
    return [
        (field.name, make() if callable(make := field.default_factory) else field.default)
        for field in fields(kind)
        if field.name not in SUPPORTED[kind].split()
    ]
