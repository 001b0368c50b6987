"""Which fields of a problem each specialised search supports.

Such a search is used only if every other field is at its default. So a new rule goes to the general
search, until it is listed here as supported.
"""

from collections.abc import Iterable
from dataclasses import fields
from enum import Flag, auto
from functools import cache
from operator import attrgetter

from scheduler.planning.model.problem import Job, Operation, Problem, Resource


class Specialised(Flag):
    """A set of the searches that are faster than the general one, on problems of one shape."""

    NONE = 0
    JOB_SHOP = auto()
    INTERCHANGEABLE = auto()
    BOTH = JOB_SHOP | INTERCHANGEABLE


_NONE, _BOTH, _INTERCHANGEABLE = Specialised.NONE, Specialised.BOTH, Specialised.INTERCHANGEABLE

SUPPORT: dict[type, dict[str, Specialised]] = {
    Problem: {
        "now": _BOTH,
        "jobs": _BOTH,
        "resources": _BOTH,
        "operators": _BOTH,  # They matter only to work that needs a skill.
        "objective": _BOTH,
        "freeze_s": _BOTH,  # It matters only to a published plan.
        "just_in_time_s": _BOTH,  # It is a pass over the finished plan.
    },
    Job: {
        "name": _BOTH,
        "operations": _BOTH,
        "release": _BOTH,
        "due": _BOTH,
        "weight": _BOTH,
        "gain": _BOTH,
        "penalty": _BOTH,
        "withheld": _INTERCHANGEABLE,
        "promise": _NONE,
    },
    Operation: {
        "name": _BOTH,
        "modes": _BOTH,
        "after": _BOTH,
        "lag_s": _INTERCHANGEABLE,  # It matters only to work with a predecessor.
        "splittable": _BOTH,  # It matters only with closed time.
        "family": _BOTH,  # It matters only with setups.
        "skill": _NONE,
        "pin": _NONE,
        "progress": _INTERCHANGEABLE,
        "attention": _BOTH,
        "attends_setup": _BOTH,
        "transfer": _NONE,
        "not_before": _NONE,
        "max_lag_s": _NONE,
        "after_jobs": _NONE,
        "withheld": _NONE,
        "spread": _BOTH,  # The placer does not read it.
    },
    Resource: {
        "name": _BOTH,
        "capacity": _INTERCHANGEABLE,
        "calendar": _NONE,
        "outages": _NONE,
        "setups_s": _NONE,
        "family": _BOTH,
        "free_since": _BOTH,
        "batch": _NONE,
    },
}
"""Each search checks the shape of the routings and durations itself."""


def supports(search: Specialised, problem: Problem) -> bool:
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
        for name, default in _unsupported(search, kind)
        for value in map(attrgetter(name), items)
    )


@cache
def _unsupported(search: Specialised, kind: type) -> list[tuple[str, object]]:
    """The fields that have to be at their defaults, with those."""
    return [
        (field.name, make() if callable(make := field.default_factory) else field.default)
        for field in fields(kind)
        if search not in SUPPORT[kind].get(field.name, _NONE)
    ]
