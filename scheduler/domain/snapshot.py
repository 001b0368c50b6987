"""The state as bytes, and back."""

from itertools import chain

from scheduler.domain.field_masks import copy_of
from scheduler.domain.fold.work import put_job
from scheduler.domain.plans.moves import pack, placements_in
from scheduler.domain.state import State
from scheduler.domain.work.stops import stop_key
from scheduler.planning.model.plan import Move, MoveKind
from taktsight_api.v1.events_pb2 import ObservationsReceived
from taktsight_api.v1.snapshot_pb2 import Snapshot
from taktsight_api.v1.work_pb2 import Job

VERSION = 4
"""Raise it when `apply` or the snapshot changes: older snapshots are then passed over."""

_NUMBERS = (
    "position",
    "recorded_us",
    "revision",
    "revision_position",
    "confirmed_position",
    "reshaped_position",
    "start_missed_s",
    "alarms_raised",
)


def dump(state: State) -> bytes:
    snapshot = Snapshot(
        site=state.site,
        site_file=state.site_file,
        downtimes=state.downtimes.values(),
        past_stops=[stop for _, stops in sorted(state.past_stops.items()) for stop in stops],
        plan=pack([Move(key, MoveKind.PLACED, place) for key, place in state.plan.items()]),
        last_work=state.last_work,
        recent_work=[work for _, works in sorted(state.recent_work.items()) for work in works],
        learned=state.learned.values(),
        misses=state.misses.values(),
        spreads=state.spreads if state.spreads.ByteSize() else None,
        alarms=state.alarms.values(),
        delivered=state.delivered,
        sight=state.sight,
        silent_cameras=sorted(state.silent_cameras),
        stations=state.stations.values(),
        received=[
            ObservationsReceived(camera=camera, run=run, sequences=spans)
            for camera, runs in state.received.items()
            for run, spans in runs.items()
        ],
        **{name: getattr(state, name) for name in _NUMBERS},
    )
    # Messages merge when their bytes are joined. Other threads run between these parts.
    jobs = list(state.jobs.values())
    parts = (Snapshot(jobs=jobs[first : first + 500]) for first in range(0, len(jobs), 500))
    return b"".join(part.SerializeToString(deterministic=True) for part in chain([snapshot], parts))


def load(data: bytes) -> State:
    snapshot = Snapshot.FromString(data)
    state = State(
        site=snapshot.site,
        site_file=snapshot.site_file,
        downtimes={downtime.name: downtime for downtime in snapshot.downtimes},
        plan=dict(placements_in(snapshot.plan)),
        last_work=dict(snapshot.last_work),
        learned={(one.part, one.operation, one.resource): copy_of(one) for one in snapshot.learned},
        misses={(miss.job, miss.operation): miss for miss in snapshot.misses},
        spreads=snapshot.spreads,
        alarms={alarm.name: alarm for alarm in snapshot.alarms},
        delivered=dict(snapshot.delivered),
        sight=dict(snapshot.sight),
        stations={status.resource: status for status in snapshot.stations},
        silent_cameras=set(snapshot.silent_cameras),
        **{name: getattr(snapshot, name) for name in _NUMBERS},
    )
    for job in snapshot.jobs:
        # A copy has memory of its own, which is freed when the job closes. A part of the snapshot
        # would keep all of it, and all that its estimates allocate, for as long as the site lasts.
        copy = Job()
        copy.CopyFrom(job)
        put_job(state, copy)
    ends = (
        (job.end_record_time.seconds, name)
        for name, job in state.jobs.items()
        if job.HasField("end_record_time")
    )
    state.ended = {name: end_s for end_s, name in sorted(ends)}
    for stop in snapshot.past_stops:
        state.past_stops.setdefault(stop_key(stop), []).append(stop)
    for work in snapshot.recent_work:
        state.recent_work.setdefault(work.resource, []).append(work)
    for entry in snapshot.received:
        state.received.setdefault(entry.camera, {})[entry.run] = entry.sequences[:]
    return state
