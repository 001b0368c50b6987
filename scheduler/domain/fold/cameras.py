"""How events change what is known of the cameras and their stations."""

from scheduler.domain.facts import seconds_of, stamp_us
from scheduler.domain.records import Record
from scheduler.domain.state import State
from taktsight_api.v1 import events_pb2 as events
from taktsight_api.v1.observation_pb2 import SightObservation
from taktsight_api.v1.station_pb2 import STATION_STATE_RUNNING, StationStatus

RUNS_KEPT = 100
"""For each camera. A spool sends its runs in order, so only the latest can come again."""
SPANS_KEPT = 1_000
RATIOS_KEPT = 1_000
"""For each station."""


def observations_received(state: State, event: events.ObservationsReceived, _: Record) -> None:
    runs = state.received.setdefault(event.camera, {})
    known, new = runs.setdefault(event.run, []), event.sequences[:]
    if known and len(new) == 2 and new[0] == known[-1] + 1:
        known[-1] = new[1]
    else:
        runs[event.run] = _merged(known + new)
    if len(runs) > RUNS_KEPT:
        del runs[next(iter(runs))]


def _merged(spans: list[int]) -> list[int]:
    merged: list[int] = []
    for first, last in sorted(zip(spans[::2], spans[1::2], strict=True)):
        if merged and first <= merged[-1] + 1:
            merged[-1] = max(merged[-1], last)
        else:
            merged += (first, last)
    # The oldest gaps are given up: what they lack counts as taken.
    del merged[1 : max(1, len(merged) - 2 * SPANS_KEPT + 1)]
    return merged


def sight_changed(state: State, event: events.SightChanged, _: Record) -> None:
    if event.state == SightObservation.STATE_SILENT:
        state.silent_cameras.add(event.camera)
    else:
        state.silent_cameras.discard(event.camera)
        state.sight[event.camera] = event.state


def station_changed(state: State, event: events.StationChanged, record: Record) -> None:
    status = _station(state, event.resource)
    status.state = event.state
    status.change_time.CopyFrom(stamp_us(record.observed_us))


def cycles_counted(state: State, event: events.CyclesCounted, record: Record) -> None:
    """Keeps the cycles since the operation's start or, if the camera missed some, a booking."""
    status, tally = _station(state, event.resource), event.tally
    status.cycle_seconds = tally.cycle_seconds or status.cycle_seconds
    count, key = status.count, (tally.job, tally.operation)
    goes_on = tally.follows_on and (count.job, count.operation) == key
    if not goes_on:
        count.Clear()
        count.job, count.operation = key
    count.cycles += tally.cycles
    if not count.HasField("from_pieces") and (operation := state.operations.get(key)):
        progress = operation.progress
        made, booked_s = (
            progress.good_quantity + progress.scrap_quantity,
            progress.report_time.seconds,
        )
        if tally.from_start and booked_s <= progress.start_time.seconds:
            count.from_pieces = made
        elif goes_on and booked_s >= count.count_time.seconds:
            now_s = record.observed_us / 1e6
            runs = status.state == STATION_STATE_RUNNING
            since_s = (now_s if runs else seconds_of(status.change_time)) - booked_s
            count.from_pieces = made
            count.cycles = min(max(since_s, 0) / (status.cycle_seconds or 1), tally.cycles)
    count.count_time.CopyFrom(stamp_us(record.observed_us))


def ratio_learned(state: State, event: events.RatioLearned, _: Record) -> None:
    ratios = _station(state, event.resource).ratios
    for index in [at for at, old in enumerate(ratios) if old.recipe == event.ratio.recipe]:
        del ratios[index]
    ratios.append(event.ratio)
    del ratios[:-RATIOS_KEPT]


def _station(state: State, resource: str) -> StationStatus:
    """A copy takes its place, since a message frees no memory for as long as it lives."""
    status = StationStatus(resource=resource)
    status.MergeFrom(state.stations.get(resource) or StationStatus())
    state.stations[resource] = status
    return status


STEPS = (observations_received, sight_changed, station_changed, cycles_counted, ratio_learned)
