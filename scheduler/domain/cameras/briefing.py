"""What a camera is told: its zones and rules, and the work at its stations."""

from collections.abc import Iterator

from scheduler.calendars import DAY_S
from scheduler.domain.cameras.ratios import learned_ratio, recipe_of, stated_ratio
from scheduler.domain.facts import span, stamp
from scheduler.domain.plans.views import Row, queue_at
from scheduler.domain.plant.site import calendar_named, cameras_of, resource_calendar, tolerance_s
from scheduler.domain.state import State
from scheduler.domain.work.jobs import standard_s
from scheduler.domain.work.remainders import pieces_to_count
from scheduler.planning.model.plan import Key
from taktsight_api.v1.observation_pb2 import Briefing, Period, Station, StationTask
from taktsight_api.v1.work_pb2 import SOURCE_REPORT, Progress
from taktsight_common.rules import rules_for

DAYS_AHEAD = 60
"""How long a camera can keep to its calendars with the scheduler away."""
CONFIRMED_KEPT = 5


def brief(state: State, camera: str, now_s: float) -> Briefing:
    site = state.site
    briefing = Briefing(camera=site.cameras.get(camera), rules=rules_for(site, camera))
    if camera not in (listed := cameras_of(site)):
        briefing.other_cameras.extend(sorted(listed))
        briefing.masked_cameras.extend(sorted(n for n, it in site.cameras.items() if it.masks))
    names = sorted(name for name, resource in site.resources.items() if resource.camera == camera)
    briefing.stations.extend(_stations(state, names) if names else ())
    calendars = {r.calendar: calendar_named(site, r.calendar) for r in briefing.rules.values()}
    for station in briefing.stations:
        if station.resource.closed or station.resource.extra:
            station.resource.calendar = f"resources/{station.name}"
        calendars[station.resource.calendar] = resource_calendar(site, station.name)
    # From a midnight, so that the briefing does not change by the second.
    today = int(now_s) // DAY_S * DAY_S
    starts = (station.task.start_time.seconds or today for station in briefing.stations)
    since = max(min([today - DAY_S, *starts]), today - DAYS_AHEAD * DAY_S)
    for name, calendar in calendars.items():
        if calendar:
            briefing.calendars[name].periods.extend(
                Period(start_time=stamp(opens), end_time=stamp(closes))
                for opens, closes in calendar.windows(since, today + DAYS_AHEAD * DAY_S)
            )
    return briefing


def _stations(state: State, names: list[str]) -> Iterator[Station]:
    """The plan and the finished work are read once, however many stations there are."""
    planned: dict[str, list[Row]] = {name: [] for name in names}
    for row in state.plan.items():
        if row[1].resource in planned:
            planned[row[1].resource].append(row)
    reported: dict[str, list[tuple[int, Key]]] = {name: [] for name in names}
    for key, operation in state.finished.items():
        progress = operation.progress
        if progress.resource in reported and progress.finish_source == SOURCE_REPORT:
            reported[progress.resource].append((progress.finish_time.seconds, key))
    for name in names:
        queue, latest = queue_at(state, name, planned[name]), sorted(reported[name])
        yield Station(
            name=name,
            resource=state.site.resources[name],
            task=_task(state, queue[0], name) if queue else None,
            confirmed=[_task(state, key, name) for _, key in latest[-CONFIRMED_KEPT:]],
        )


def _task(state: State, key: Key, resource: str) -> StationTask:
    operation = state.operations[key]
    progress = operation.progress
    started = progress.state and progress.HasField("start_time")
    return StationTask(
        job=key[0],
        operation=key[1],
        recipe=recipe_of(operation),
        quantity=pieces_to_count(operation),
        pieces_done=progress.counted_quantity,
        booked_pieces=progress.good_quantity,
        report_time=progress.report_time if progress.HasField("report_time") else None,
        pieces_per_cycle=stated_ratio(state.site, operation) if operation.quantity else 0,
        learned=learned_ratio(state, resource, operation) if operation.quantity else None,
        duration=span(standard_s(operation, resource)),
        start_time=progress.start_time if started else None,
        finish_time=progress.finish_time if progress.state == Progress.STATE_FINISHED else None,
        # Half, so that the plan hears of a drift before it has passed the whole tolerance twice.
        tolerance=span(max(tolerance_s(state.site) / 2, 1)),
    )
