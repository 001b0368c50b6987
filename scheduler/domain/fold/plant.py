"""How events change the site, its downtimes and the plan."""

from collections import ChainMap
from collections.abc import Callable

from scheduler.domain.alarms import stops_station
from scheduler.domain.plans.moves import placements_in
from scheduler.domain.plans.views import planned_finish
from scheduler.domain.plant.site import speeds_of
from scheduler.domain.records import Archived, ArchiveKind, Record
from scheduler.domain.state import State
from scheduler.domain.work.jobs import set_speeds
from scheduler.domain.work.stops import downtime_of, keep_past_part
from scheduler.planning.model.plan import Plan
from taktsight_api.v1 import events_pb2 as events


def site_configured(state: State, event: events.SiteConfigured, record: Record) -> None:
    if (speeds := speeds_of(event.site)) != speeds_of(state.site):
        for job in state.jobs.values():
            set_speeds(job, speeds)
    state.site = event.site
    state.site.etag = str(record.position)
    if event.HasField("file"):
        state.site_file = event.file
    for left in event.work_left:
        state.operations[left.job, left.operation].progress.outlook.CopyFrom(left.outlook)
    # A new webhook hears of nothing from before it.
    state.delivered = {
        name: state.delivered.get(name, record.position) for name in event.site.webhooks
    }
    state.reshaped_position = record.position


def downtime_scheduled(state: State, event: events.DowntimeScheduled, record: Record) -> None:
    event.downtime.position = state.reshaped_position = record.position
    state.downtimes[event.downtime.name] = event.downtime


def downtime_removed(state: State, event: events.DowntimeRemoved, record: Record) -> None:
    downtime = state.downtimes.pop(event.name)
    if not event.undone:
        keep_past_part(state, downtime, record.observed_us // 1_000_000)
    state.reshaped_position = record.position


def station_released(state: State, event: events.AlarmClosed, record: Record) -> None:
    if stops_station(alarm := state.alarms[event.name]):
        keep_past_part(state, downtime_of(alarm), record.observed_us // 1_000_000)


def schedule_revised(state: State, event: events.ScheduleRevised, record: Record) -> None:
    unpack_revision(state, event)(state, record)


def unpack_revision(basis: State, event: events.ScheduleRevised) -> Callable[[State, Record], None]:
    """Does the slow part of folding a revision, which only reads, and returns the rest."""
    moved = dict(placements_in(event.moves))
    promises = [] if event.leaves_promises else _first_finishes(basis, moved)

    def finish(state: State, record: Record) -> None:
        state.plan.update(moved)
        state.revision, state.revision_position = event.revision.number, record.position
        if event.revision.confirmed:
            state.confirmed_position = record.position
        for name, end in promises:
            state.jobs[name.removeprefix("jobs/")].promise_time.seconds = end

    return finish


def _first_finishes(basis: State, moved: Plan) -> list[tuple[str, int]]:
    """What the first release showed as promises. The planner does not defend them."""
    jobs = (basis.jobs[name] for name in {job for job, _ in moved})
    new = [job for job in jobs if not job.HasField("promise_time")]
    plan = ChainMap(moved, basis.plan)
    return [(job.name, end) for job in new if (end := planned_finish(job, plan))]


def start_missed(state: State, event: events.StartMissed, record: Record) -> None:
    state.start_missed_s = record.observed_us // 1_000_000


def request_answered(state: State, event: events.RequestAnswered, record: Record) -> None:
    key = event.request_id
    state.archived.append(Archived(ArchiveKind.REQUEST, key, record.position, record.data))


STEPS = (
    site_configured,
    downtime_scheduled,
    downtime_removed,
    station_released,
    schedule_revised,
    start_missed,
    request_answered,
)
