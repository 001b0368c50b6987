"""A plan as a table, CSV, JSON or a workbook."""

from collections.abc import Iterable
from datetime import datetime, tzinfo
from functools import cache
from pathlib import Path
from typing import TextIO

from scheduler.domain.work.jobs import needs_text
from scheduler.planning.model.plan import Key, Placement
from scheduler.tables.writing import Cell, write_table
from scheduler.tables.writing import check_destination as check_destination

COLUMNS = (
    *("job", "operation", "resource", "start", "end", "note", "setup_start", "operator"),
    *("needs", "handovers"),
)


def write_plan(
    rows: Iterable[tuple[Key, Placement]],
    out: Path | TextIO,
    zone: tzinfo | None,
    form: str | None = None,
) -> None:
    write_table(*plan_listing(rows, zone), out, form)


def plan_listing(
    rows: Iterable[tuple[Key, Placement]], zone: tzinfo | None
) -> tuple[tuple[str, ...], list[tuple[Cell, ...]]]:
    """Times are written in `zone`, or as plain integers without one."""

    @cache
    def at(seconds: int | None) -> Cell:
        return seconds if seconds is None or zone is None else datetime.fromtimestamp(seconds, zone)

    def handovers(place: Placement) -> str:
        texts = (f"{who} from {at(time)}" for time, who in place.handovers)
        return "; ".join(texts)

    return COLUMNS, [
        (
            *(job, operation, p.resource, at(p.start), at(p.end), p.note, at(p.setup_start)),
            p.operator,
            needs_text(p.needs) if p.needs else "",
            handovers(p) if p.handovers else "",
        )
        for (job, operation), p in rows
    ]
