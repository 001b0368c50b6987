"""The figures of a period, from the log."""

from math import inf

from scheduler.calendars import DAY_S
from scheduler.domain import fold, limits
from scheduler.domain.facts import optional_seconds, stamp
from scheduler.domain.records import EVENT_TYPES, Record
from scheduler.domain.reporting.figures import Figures, figures_of
from scheduler.domain.reporting.predictions import accuracy_by_stage
from scheduler.domain.reporting.stations import station_figures
from scheduler.store.log import EventLog
from scheduler.store.replay import load_state
from taktsight_api.errors import BadInput
from taktsight_api.v1.event_service_pb2 import (
    EstimateReport,
    GetEstimateReportRequest,
    GetStationReportRequest,
    StationReport,
)

USUAL_DAYS = 30

_WITHOUT_BEARING = {"ObservationsReceived", "RequestAnswered", "CyclesCounted", "ScheduleRevised"}
"""The figures need none of these, and folding them would be most of the work."""


def figures_after(log: EventLog, position: int, end_s: float = inf) -> Figures:
    records = log.read(position, types=EVENT_TYPES.keys() - fold.IGNORED - _WITHOUT_BEARING)
    if end_s < inf:  # Events that a wrong clock has stamped ahead must not end the period early.
        last = log.position_at(round(end_s * 1e6))
        records = (r._replace(recorded_us=0) if _is_ahead(r, last, end_s) else r for r in records)
    return figures_of(load_state(log, position), records, end_s)


def _is_ahead(record: Record, last: int, end_s: float) -> bool:
    return record.position <= last and record.recorded_us > end_s * 1e6


def estimate_report(log: EventLog, request: GetEstimateReportRequest) -> EstimateReport:
    start_s, end_s = _period(log, request)
    figures = figures_after(log, log.position_at(start_s * 1_000_000 - 1), end_s)
    promises = figures.predictions.promises
    return EstimateReport(
        start_time=stamp(start_s),
        end_time=stamp(end_s),
        recipes=figures.accuracy(),
        predictions=accuracy_by_stage(figures.predictions.verdicts),
        promises=len(promises),
        promises_kept=sum(promises.values()),
    )


def station_report(log: EventLog, request: GetStationReportRequest) -> StationReport:
    start_s, end_s = _period(log, request)
    tallies = log.read(log.position_at(start_s * 1_000_000 - 1), types=["CyclesCounted"])
    stations = station_figures(tallies, start_s, end_s)
    return StationReport(start_time=stamp(start_s), end_time=stamp(end_s), stations=stations)


def _period(
    log: EventLog, request: GetEstimateReportRequest | GetStationReportRequest
) -> tuple[int, int]:
    for field in ("start_time", "end_time"):
        limits.refuse(limits.time_faults(request, field))
    start_s, end_s = optional_seconds(request, "start_time"), optional_seconds(request, "end_time")
    if end_s is None:
        last_us = max((last.recorded_us for last in log.read(max(log.head() - 1, 0))), default=0)
        end_s = max(last_us // 1_000_000, start_s or 0) + 1
    if start_s is None:
        start_s = max(end_s - USUAL_DAYS * DAY_S, 0)
    if end_s <= start_s:
        raise BadInput("the period has to end after it begins", "end_time")
    return start_s, end_s
