"""A station's availability, performance and cycle times over a period, from its tallies."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from math import inf, sqrt

from scheduler.domain.records import Record
from taktsight_api.v1.events_pb2 import CyclesCounted
from taktsight_api.v1.station_pb2 import StationFigures, Tally

BEST_SHARE = 0.1
"""The best cycle is the time that this share of the cycles beats, tally by tally."""


@dataclass
class _Totals:
    """The sums over one station's tallies."""

    figures: StationFigures = field(default_factory=StationFigures)
    worked_s: float = 0
    squares: float = 0
    standard_s: float = 0
    unrated: dict[tuple[str, str], list[tuple[float, int]]] = field(default_factory=dict)
    """By operation, for cycles with no standard time: each tally's cycle time and cycles."""

    def add(self, tally: Tally) -> None:
        figures = self.figures
        figures.running_seconds += tally.running_seconds
        figures.standing_seconds += tally.standing_seconds
        figures.stops += tally.stops
        figures.cycles += tally.cycles
        self.worked_s += tally.cycles * tally.cycle_seconds
        self.squares += tally.cycles * (tally.cycle_seconds**2 + tally.spread_seconds**2)
        self.standard_s += tally.standard_seconds
        if tally.cycles and not tally.standard_seconds:
            times = self.unrated.setdefault((tally.job, tally.operation), [])
            times.append((tally.cycle_seconds, tally.cycles))

    def summary(self, resource: str) -> StationFigures:
        figures = self.figures
        figures.resource, running_s = resource, figures.running_seconds
        if seen_s := running_s + figures.standing_seconds:
            figures.availability = running_s / seen_s
        if figures.cycles:
            figures.cycle_seconds = mean_s = self.worked_s / figures.cycles
            figures.spread_seconds = sqrt(max(self.squares / figures.cycles - mean_s**2, 0))
        if figures.cycles and running_s:
            best_s = sum(map(_at_the_best_cycle_s, self.unrated.values()))
            figures.performance = (self.standard_s + best_s) / running_s
            rated = "both" if best_s else "standard time"
            figures.performance_basis = rated if self.standard_s else "best cycle"
        return figures


def station_figures(
    records: Iterable[Record], start_s: float, end_s: float
) -> list[StationFigures]:
    """From `CyclesCounted` records. A tally belongs to the period in which it ends."""
    totals: dict[str, _Totals] = defaultdict(_Totals)
    for record in records:
        if start_s <= record.observed_us / 1e6 < end_s:
            event = CyclesCounted.FromString(record.data)
            totals[event.resource].add(event.tally)
    return [totals[name].summary(name) for name in sorted(totals)]


def _at_the_best_cycle_s(times: list[tuple[float, int]]) -> float:
    total, passed, best_s = sum(cycles for _, cycles in times), 0, inf
    for best_s, cycles in sorted(times):  # noqa: B007
        passed += cycles
        if passed >= BEST_SHARE * total:
            break
    return total * best_s
