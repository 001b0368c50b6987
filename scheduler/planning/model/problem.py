"""What is to be planned. One type serves `solve`, `serve` and simulations.

Times are whole seconds since 1970 (for a .fjs file, its own units from 0).
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from scheduler.calendars import Calendar


class Objective(StrEnum):
    """What makes one valid plan better than another."""

    TARDINESS = "tardiness"
    """Weighted tardiness, then flow time."""
    GAIN = "gain"
    """What on-time jobs earn, less the penalties of late ones."""
    MAKESPAN = "makespan"


@dataclass(frozen=True, slots=True)
class Outage:
    """A time in which a resource cannot work, whatever its calendar says."""

    start: int
    end: int | None
    """None: until further notice."""
    reason: str = ""


@dataclass(frozen=True, slots=True)
class Resource:
    """A machine or a station, which runs up to `capacity` operations at once."""

    name: str
    capacity: int = 1
    calendar: Calendar | None = None
    """None: always open."""
    outages: tuple[Outage, ...] = ()
    setups_s: Mapping[tuple[str, str], int] = field(default_factory=dict)
    """By (family before, family after). A listed change replaces the operation's own setup."""
    family: str = ""
    """The family of the last operation that started on it."""
    free_since: int | None = None
    """When its last operation finished. A setup may have been under way since then."""

    def idle_since(self, now: int) -> int:
        """The earliest time at which the setup for its next operation can have begun."""
        if self.free_since is None:
            return now if self.family else 0
        return min(self.free_since, now)


@dataclass(frozen=True, slots=True)
class Operator:
    """A person who attends one operation at a time, from its start to its end."""

    name: str
    skills: frozenset[str]
    calendar: Calendar | None = None


@dataclass(frozen=True, slots=True)
class Pin:
    """A start that the planner has to keep if it can."""

    start: int
    resource: str = ""
    """Empty: any eligible resource."""


@dataclass(frozen=True, slots=True)
class Running:
    """The progress of an operation that has started.

    It is a fact, so it may be out of order, on a resource that is not eligible, or over capacity.
    It ends after `remaining_s` of open time from `as_of`, and never before the problem's `now`.
    """

    resource: str
    start: int
    as_of: int
    remaining_s: int
    operator: str = ""


@dataclass(frozen=True, slots=True)
class Finished:
    """The progress of an operation that is over."""

    end: int


@dataclass(frozen=True, slots=True)
class Operation:
    """One step of a job's routing."""

    name: str
    durations_s: Mapping[str, int]
    """The working time that is left, on each eligible resource."""
    after: tuple[str, ...] = ()
    """All of its predecessors in the job; the order of a job's operations implies none."""
    lag_s: int = 0
    splittable: bool = True
    family: str = ""
    skill: str = ""
    pin: Pin | None = None
    progress: Running | Finished | None = None
    setups_s: Mapping[str, int] = field(default_factory=dict)
    """Its own setup, on the resources where it has one. Work that takes no time needs none."""


@dataclass(frozen=True, slots=True)
class Job:
    """A work order: a routing, its dates, and what being late costs."""

    name: str
    operations: tuple[Operation, ...]
    release: int | None = None
    due: int | None = None
    weight: float = 1.0
    gain: float = 0.0
    penalty: float = 0.0
    withheld: str = ""
    """Why its waiting work is not to be placed ("on hold: no steel"). Running work goes on."""


@dataclass(frozen=True, slots=True)
class Problem:
    """All that a plan is made from."""

    now: int
    """Nothing that waits starts earlier."""
    jobs: tuple[Job, ...]
    resources: tuple[Resource, ...]
    operators: tuple[Operator, ...] = ()
    objective: Objective = Objective.TARDINESS
    freeze_s: int = 0
    """Published work that starts within this time keeps its resource and its order."""
