"""What a simulated plant is told, and what really happens in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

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


def order(time: int, job: Job, *, is_new: bool = True) -> Input:
    """Creates the job, or replaces its definition."""
    update = UpdateJobRequest(job=job, update_mask=FieldMask(paths=["*"]), allow_missing=is_new)
    return Input(time, JobChange(update=update))
