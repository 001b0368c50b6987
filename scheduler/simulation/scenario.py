"""What a simulated plant is told, and what really happens in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from google.protobuf.field_mask_pb2 import FieldMask

from scheduler.planning.model.plan import Key
from scheduler.planning.model.problem import Outage
from taktsight_api.v1.events_pb2 import DowntimeRemoved, DowntimeScheduled
from taktsight_api.v1.job_service_pb2 import JobChange, UpdateJobRequest
from taktsight_api.v1.site_pb2 import Site
from taktsight_api.v1.work_pb2 import Job

LAPSED = "it can no longer be on time"


class Lapse(NamedTuple):
    """The job is withdrawn, unless it has started."""

    job: str


class Input(NamedTuple):
    """Something that the scheduler is told, and when."""

    time: int
    what: JobChange | DowntimeScheduled | DowntimeRemoved | Lapse


class Course(NamedTuple):
    """How one operation really goes."""

    counts: tuple[tuple[int, float], ...]
    """The working time and the good pieces at each booked count. The last is the finish."""
    setup_s: int = 0

    @property
    def work_s(self) -> int:
        return self.counts[-1][0]

    def lasting(self, work_s: int) -> "Course":
        """With its finish put off, as in a batch that has longer work in it."""
        return self._replace(counts=(*self.counts[:-1], (work_s, self.counts[-1][1])))

    def time_of(self, pieces: float) -> int:
        """The working time in which so many are made. The pace is even between two counts."""
        times_s, made = zip((0, 0), *self.counts, strict=True)
        return round(float(np.interp(pieces, made, times_s)))


@dataclass(frozen=True, slots=True)
class Scenario:
    """A site, what its scheduler will be told, and the truth that only the floor knows."""

    site: Site
    inputs: Sequence[Input]
    """In order of time."""
    stretch: Mapping[Key, float]
    """An operation's real working time over its standard time; 1 where it is not given."""
    outages: Mapping[str, tuple[Outage, ...]] = field(default_factory=dict)
    """By resource, as they turn out."""
    scored: set[str] | None = None
    """The jobs that count. None: all."""
    courses: Mapping[Key, Course] = field(default_factory=dict)
    """Where one is given, it takes the place of the stretched standard, on any resource."""
    every_s: int = 0
    """The longest that news waits for the planner. Arrivals and finishes then do not wait at all.
    0: all news waits, for a time that suits the site's tolerance."""
    search_every_s: int = 0
    """The time between its background searches. 0: the usual."""


def order(time: int, job: Job, *, is_new: bool = True) -> Input:
    """Creates the job, or replaces its definition."""
    update = UpdateJobRequest(job=job, update_mask=FieldMask(paths=["*"]), allow_missing=is_new)
    return Input(time, JobChange(update=update))
