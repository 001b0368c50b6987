"""How a plant did, read from its log alone, whether that was simulated or recorded."""

from collections.abc import Iterable
from typing import NamedTuple

from scheduler.domain.fold import apply
from scheduler.domain.records import Record
from scheduler.domain.state import State
from scheduler.planning.model.plan import Key
from scheduler.simulation.dates import judged
from scheduler.simulation.floor.readiness import Readiness
from scheduler.simulation.scenario import LAPSED
from taktsight_api.v1.events_pb2 import JobCreated, ScheduleRevised
from taktsight_api.v1.plan_pb2 import MOVE_KIND_REASSIGNED, MOVE_KIND_REORDERED
from taktsight_api.v1.work_pb2 import Job


class Outcome(NamedTuple):
    """The figures by which one run is judged."""

    net_gain: float
    gain_lost_percent: float
    """Of what all jobs would earn on time. Penalties can take it past 100."""
    minutes_late: float
    """Weighted, over finished jobs."""
    makespan_minutes: float
    on_time_percent: float
    unfinished: float
    revisions: float
    moves: float
    """Reassignments and changes of order."""
    next_changes: float = 0.0
    """For 100 operations: how often a resource's next work gave way to other work."""
    ready_changes: float = 0.0
    """Those of them in which the work that gave way was ready to start."""
    dates_kept_percent: float = 0.0
    """Of the 80% dates that jobs were given on their arrival."""
    lead_time_saved_percent: float = 0.0
    """By those dates, against a multiple of the work content that is kept as often."""


def outcome_of(
    records: Iterable[Record], only: set[str] | None = None, dates: dict[str, int] | None = None
) -> Outcome:
    """A job that somebody cancelled counts for nothing; one that lapsed is late."""
    state, jobs, moves = State(), dict[str, Job](), 0
    changes = ready_changes = operations = 0
    readiness = Readiness(state)
    for entry in records:
        event = entry.message()
        before = _next_work(state) if isinstance(event, ScheduleRevised) else {}
        apply(state, entry, event)
        operations += len(event.job.operations) if isinstance(event, JobCreated) else 0
        jobs.update((a.key, Job.FromString(a.data)) for a in state.archived if a.kind == "job")
        state.archived.clear()
        if isinstance(event, ScheduleRevised):
            after = _next_work(state)
            passed = [key for resource, key in before.items() if after.get(resource) != key]
            starts = [readiness.earliest_start(key) for key in passed if key in state.operations]
            changes += len(passed)
            ready_changes += sum(start <= entry.recorded_us / 1e6 for start in starts)
            kinds = list(event.moves.kinds)
            moves += kinds.count(MOVE_KIND_REASSIGNED) + kinds.count(MOVE_KIND_REORDERED)
    counted = [
        job
        for name, job in (jobs | state.jobs).items()
        if (job.state != Job.STATE_CANCELLED or job.reason == LAPSED)
        and (only is None or name in only)
    ]
    finished = [job for job in counted if job.state == Job.STATE_FINISHED]
    on_time = [job for job in finished if not _late_s(job)]
    starts = [job.create_time.seconds for job in finished]
    ends = [job.finish_time.seconds for job in finished]
    possible = sum(job.gain for job in counted)
    net_gain = sum(job.gain + job.penalty for job in on_time) - sum(j.penalty for j in counted)
    kept_percent, saved_percent = judged(finished, dates or {})
    return Outcome(
        net_gain=net_gain,
        gain_lost_percent=100 * (1 - net_gain / possible) if possible else 0.0,
        minutes_late=sum(_weight(job) * _late_s(job) for job in finished) / 60,
        makespan_minutes=(max(ends) - min(starts)) / 60 if finished else 0.0,
        on_time_percent=100 * len(on_time) / max(len(counted), 1),
        unfinished=len(counted) - len(finished),
        revisions=state.revision,
        moves=moves,
        next_changes=100 * changes / max(operations, 1),
        ready_changes=100 * ready_changes / max(operations, 1),
        dates_kept_percent=kept_percent,
        lead_time_saved_percent=saved_percent,
    )


def _next_work(state: State) -> dict[str, Key]:
    """By resource: the first of its waiting work."""
    waiting = (row for row in state.plan.items() if row[1].start and row[0] not in state.running)
    latest_first = sorted(waiting, key=lambda row: (row[1].start, row[0]), reverse=True)
    return {place.resource: key for key, place in latest_first}


def _late_s(job: Job) -> int:
    late_s: int = job.finish_time.seconds - job.due_time.seconds
    return max(late_s, 0) if job.HasField("due_time") else 0


def _weight(job: Job) -> float:
    return job.weight if job.HasField("weight") else 1.0
