"""What is to be planned. One type serves `solve`, `serve` and simulations.

Times are whole seconds since 1970 (for a .fjs file, its own units from 0).
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from scheduler.calendars import Calendar

ANY_FAMILY = "*"


class Objective(StrEnum):
    """What makes one valid plan better than another."""

    TARDINESS = "tardiness"
    """Weighted tardiness, then flow time."""
    GAIN = "gain"
    """What on-time jobs earn, less the penalties of late ones."""
    MAKESPAN = "makespan"


@dataclass(frozen=True, slots=True)
class Outage:
    """A time in which a resource or an operator cannot work, whatever its calendar says."""

    start: int
    end: int | None
    """None: until further notice."""
    reason: str = ""


@dataclass(frozen=True, slots=True)
class Resource:
    """A machine, a station, a tool or a crew, of which work takes up to `capacity` at once."""

    name: str
    capacity: int = 1
    calendar: Calendar | None = None
    """None: always open."""
    outages: tuple[Outage, ...] = ()
    setups_s: Mapping[tuple[str, str], int] = field(default_factory=dict)
    """By (family before, family after), either of which may be "*". See `changeover_s`."""
    family: str = ""
    """The family of the last operation with one that started on it."""
    free_since: int | None = None
    """When its last operation finished. A setup may have been under way since then."""
    batch: bool = False
    """It runs one batch at a time: up to `capacity` operations of one family, which start and end
    together. The longest sets the time, and nothing joins a batch that has started."""

    def changeover_s(self, before: str, after: str) -> int | None:
        """The listed setup, which replaces an operation's own. None if no entry matches.

        The pair itself outranks ("*", after), that outranks (before, "*"), and that ("*", "*").
        A "*" stands for any other family: it matches neither the same family nor the lack of one.
        """
        pairs = [(before, after)]
        if before and after and before != after:
            pairs += (ANY_FAMILY, after), (before, ANY_FAMILY), (ANY_FAMILY, ANY_FAMILY)
        return next((self.setups_s[pair] for pair in pairs if pair in self.setups_s), None)

    def idle_since(self, now: int) -> int:
        """The earliest time at which the setup for its next operation can have begun."""
        if self.free_since is None:
            return now if self.family else 0
        return min(self.free_since, now)


@dataclass(frozen=True, slots=True)
class Operator:
    """A person with 100% of attention to share among operations, who hands over at shift end."""

    name: str
    skills: frozenset[str]
    calendar: Calendar | None = None
    outages: tuple[Outage, ...] = ()


class Need(NamedTuple):
    """So many units of a resource's capacity, such as one fixture or three fitters."""

    resource: str
    amount: int = 1


class Mode(NamedTuple):
    """One way to do an operation. Several may have the same main resource.

    Its needs are held from the setup's start to the end. Work and setup go on only while the main
    resource and all of the needs are open.
    """

    resource: str
    """The main resource, which has the setups, the family and the row in the chart."""
    duration_s: int
    """The working time that is left, at the resource's speed."""
    setup_s: int = 0
    """The operation's own setup. Work that takes no time needs none."""
    needs: tuple[Need, ...] = ()


def modes_on(durations_s: Mapping[str, int]) -> tuple[Mode, ...]:
    """One mode for each resource, without setups or needs."""
    return tuple(map(Mode, durations_s, durations_s.values()))


class Transfer(NamedTuple):
    """An operation passes its pieces on in batches, so its successors may overlap it.

    A successor starts after the first batch and its lag. It ends no sooner than its own open time
    for the last batch after this operation's end and the lag, and starts late enough for that.
    Both times are a share of a mode's `duration_s`, rounded to whole seconds.
    """

    first: float
    """The share of the remaining work that completes the first batch; 0 once one is done."""
    last: float
    """The share of a successor's work that the last batch takes."""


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
    needs: tuple[Need, ...] = ()


@dataclass(frozen=True, slots=True)
class Finished:
    """The progress of an operation that is over."""

    end: int


@dataclass(frozen=True, slots=True)
class Operation:
    """One step of a job's routing."""

    name: str
    modes: tuple[Mode, ...]
    after: tuple[str, ...] = ()
    """All of its predecessors in the job; the order of a job's operations implies none."""
    lag_s: int = 0
    splittable: bool = True
    family: str = ""
    skill: str = ""
    pin: Pin | None = None
    progress: Running | Finished | None = None
    attention: int = 100
    """The percentage of an operator that it takes while it runs, if it has a skill."""
    attends_setup: bool = False
    """It takes a whole operator during its setup, and none afterwards."""
    transfer: Transfer | None = None
    not_before: int | None = None
    max_lag_s: int | None = None
    """It starts within this time of its latest predecessor's end. Predecessors wait if need be."""
    after_jobs: tuple[str, ...] = ()
    """Unfinished jobs that have to end first. It has no place while one is withheld or absent."""
    withheld: str = ""
    """Why this one step is not to be placed ("waits for job W1, which is cancelled")."""
    spread: float = field(default=0.0, compare=False)
    """The standard deviation of the logarithm of the time that is left, whether it waits or runs.
    Durations are medians. The placer does not read it, so a change of it alone is no edit."""

    @property
    def durations_s(self) -> dict[str, int]:
        """The least working time on each main resource."""
        least: dict[str, int] = {}
        for resource, duration_s, _, _ in self.modes:
            least[resource] = min(duration_s, least.get(resource, duration_s))
        return least

    @property
    def setups_s(self) -> dict[str, int]:
        """Its own setup, on the main resources where it has one."""
        return {mode.resource: mode.setup_s for mode in self.modes if mode.setup_s}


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
    promise: int | None = None
    """The date given to the customer. Missing it costs far more than missing `due`."""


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
    just_in_time_s: int | None = None
    """If set, work starts no sooner than it must for its job to end this long before it is due."""
