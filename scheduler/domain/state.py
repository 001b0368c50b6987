"""All that is known at one position of the log. Only `fold.apply` changes it."""

from copy import copy
from dataclasses import dataclass, field, fields

from scheduler.domain.records import Archived
from scheduler.planning.model.plan import Key, Plan
from taktsight_api.v1.alarm_pb2 import Alarm
from taktsight_api.v1.durations_pb2 import LearnedDuration, Miss, Spreads
from taktsight_api.v1.observation_pb2 import SightObservation
from taktsight_api.v1.site_pb2 import Site
from taktsight_api.v1.snapshot_pb2 import LastWork, RecentWork
from taktsight_api.v1.station_pb2 import StationStatus
from taktsight_api.v1.work_pb2 import Downtime, Job, Operation


@dataclass(slots=True)
class State:
    """The site, its work, its plan and its alarms, as the events so far have made them."""

    position: int = 0
    recorded_us: int = 0

    site: Site = field(default_factory=Site)
    site_file: Site = field(default_factory=Site)
    """The site file as it was last imported."""
    downtimes: dict[str, Downtime] = field(default_factory=dict)
    past_stops: dict[str, list[Downtime]] = field(default_factory=dict)
    """By `stop_key`: how long it stood for downtimes and alarms that have left this state."""

    jobs: dict[str, Job] = field(default_factory=dict)
    """By id. Finished and cancelled ones stay for a day."""
    operations: dict[Key, Operation] = field(default_factory=dict)
    """An index: the very messages that are inside `jobs`."""
    running: dict[Key, Operation] = field(default_factory=dict)
    """An index: those that run, in a job that is not cancelled."""
    finished: dict[Key, Operation] = field(default_factory=dict)
    """An index: those that have finished."""
    ended: dict[str, int] = field(default_factory=dict)
    """An index: when each finished or cancelled job was recorded so, the earliest first."""
    parents: dict[str, set[str]] = field(default_factory=dict)
    """An index: by a job's id, the live jobs that name it in `after_jobs`."""
    last_work: dict[str, LastWork] = field(default_factory=dict)
    recent_work: dict[str, list[RecentWork]] = field(default_factory=dict)
    """By resource, the latest last: what `last_work` falls back on when a start is taken back."""

    learned: dict[tuple[str, str, str], LearnedDuration] = field(default_factory=dict)
    """By part, operation and resource. The one that was timed last is last."""
    misses: dict[Key, Miss] = field(default_factory=dict)
    """Of the latest operations that were timed."""
    spreads: Spreads = field(default_factory=Spreads)

    plan: Plan = field(default_factory=dict)
    revision: int = 0
    revision_position: int = 0
    confirmed_position: int = 0
    """Of the last revision that a person has confirmed in a preview."""
    reshaped_position: int = 0
    """The last event that makes a proposal from before it void. Estimates do not."""
    start_missed_s: int = 0

    alarms: dict[str, Alarm] = field(default_factory=dict)
    alarms_raised: int = 0
    delivered: dict[str, int] = field(default_factory=dict)
    """By webhook: the last position that it needs no message for."""
    sight: dict[str, SightObservation.State.ValueType] = field(default_factory=dict)
    """What each camera last said of itself."""
    silent_cameras: set[str] = field(default_factory=set)
    received: dict[str, dict[str, list[int]]] = field(default_factory=dict)
    """By camera and run: the sequence numbers taken, as ordered pairs of first and last."""
    stations: dict[str, StationStatus] = field(default_factory=dict)
    """By resource: whether it runs, its operation's cycles, and the ratios learned there."""

    archived: list[Archived] = field(default_factory=list, compare=False)
    """What has left this state and is not stored yet. Whoever folds takes it away."""

    def view(self) -> "State":
        """A shallow copy for a thread to read: its collections stay as they are now, while the
        messages in them go on changing.
        """
        view = copy(self)
        for entry in fields(self):
            if isinstance(value := getattr(self, entry.name), dict | set):
                setattr(view, entry.name, copy(value))
        return view
