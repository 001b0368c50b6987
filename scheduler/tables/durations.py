"""Learned durations beside their standards, and past predictions beside what happened."""

from collections.abc import Iterable

from scheduler.tables.listings import Listing
from scheduler.tables.writing import Cell
from taktsight_api.v1.durations_pb2 import DurationComparison
from taktsight_api.v1.event_service_pb2 import EstimateReport


def duration_listing(durations: Iterable[DurationComparison]) -> Listing:
    """In minutes, and for one piece, as a table of routings has them."""
    columns = (
        *("part", "operation", "resource", "runs", "standard_minutes", "learned_minutes"),
        *("standard_setup_minutes", "learned_setup_minutes", "standard"),
    )
    rows: list[tuple[Cell, ...]] = [
        (
            *(one.part, one.operation, one.resource, one.runs),
            *map(_minutes, (one.standard_piece_seconds, one.learned_piece_seconds)),
            *map(_minutes, (one.standard_setup_seconds, one.learned_setup_seconds)),
            "wrong" if one.standard_is_wrong else "",
        )
        for one in durations
    ]
    return columns, rows


def prediction_listing(report: EstimateReport) -> Listing:
    columns = (
        *("predicted", "count", "median_factor", "p90_factor"),
        *("standard_median_factor", "standard_p90_factor", "held_percent"),
    )
    rows: list[tuple[Cell, ...]] = [
        (
            f"duration, after {one.share:.0%}" if one.share else "duration, at the start",
            one.operations,
            *(round(factor, 2) for factor in (one.median_factor, one.p90_factor)),
            *(round(f, 2) for f in (one.standard_median_factor, one.standard_p90_factor)),
            round(100 * one.in_range) if one.HasField("in_range") else None,
        )
        for one in report.predictions
    ]
    if count := report.promises:
        kept_percent = round(100 * report.promises_kept / count)
        rows.append(("promised date", count, None, None, None, None, kept_percent))
    return columns, rows


def _minutes(seconds: float) -> float:
    return float(f"{seconds / 60:.4g}")
