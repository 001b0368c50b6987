"""The stations' running time, stops and cycle times as a table."""

from collections.abc import Sequence

from scheduler.tables.listings import Listing
from scheduler.tables.writing import Cell
from taktsight_api.v1.station_pb2 import StationFigures

_COLUMNS = (
    "station",
    "running_s",
    "standing_s",
    "stops",
    "cycles",
    "cycle_s",
    "spread_s",
    "availability_percent",
    "performance_percent",
    "performance_against",
)


def station_listing(stations: Sequence[StationFigures]) -> Listing:
    return _COLUMNS, [_row(station) for station in stations]


def _row(station: StationFigures) -> tuple[Cell, ...]:
    return (
        station.resource,
        round(station.running_seconds),
        round(station.standing_seconds),
        station.stops,
        station.cycles,
        round(station.cycle_seconds, 2) if station.cycles else None,
        round(station.spread_seconds, 2) if station.cycles else None,
        round(100 * station.availability) if station.HasField("availability") else None,
        round(100 * station.performance) if station.HasField("performance") else None,
        station.performance_basis,
    )
