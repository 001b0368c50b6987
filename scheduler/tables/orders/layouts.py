"""Brings the other shapes of an order list to one complete row for each operation."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from scheduler.tables.orders.columns import Column
from scheduler.tables.orders.headings import REQUIRED, Headings, measure
from scheduler.tables.texts import fold, plain
from scheduler.tables.values import parse_seconds
from taktsight_api.errors import BadInput
from taktsight_api.v1.site_pb2 import Site
from taktsight_common.sheets import Sheet, check_size
from taktsight_common.workbooks import Row

_TOTAL = r"(?:grand |sub-?|zwischen|gesamt|teil|end)?(?:totals?|sum|summe|gesamt|ergebnis)"
TOTAL_OR_COMMENT = re.compile(rf"^#(?:\s|$)|(?<!\S){_TOTAL}:?$", re.IGNORECASE)
_REMARK = re.compile(rf"{TOTAL_OR_COMMENT.pattern}|^{_TOTAL}\b", re.IGNORECASE)
_DITTO = frozenset(
    ('"', "''", '""', "\u3003", "\u201d", "\u201e", '-"-', '- " -', "ditto", "dito", "dto.", "do.")
)
_STEP_NUMBER = re.compile(r"(?:(?:op(?:eration)?|step|ag|schritt)[ ._-]*)?(\d+)", re.IGNORECASE)
_NO_STEP = re.compile(r"[-\u2013\u2014]*|0+(?:[.,:]0+)*")
_NO_RESOURCE = re.compile(r"prio.*|status|total.*|sum|summe|gesamt.*|setup.*|rüst.*|price|preis")
_UNITS = {None: "", 1: "s", 60: "min", 3600: "h", 86_400: "d"}

_Step = tuple[int | str, int | str, int, str]
"""The operation, the resources, the duration and its unit: each a column's index, or a text."""


def one_row_a_step(sheet: Sheet, headings: Headings, site: Site) -> tuple[Sheet, list[str]]:
    """Unfolds a table that has a job's steps side by side. Returns notes for the user too."""
    names = {meaning.name: at for at, h in enumerate(sheet.header) if (meaning := headings.of(h))}
    if headings.erp or "job" not in names or names.keys() & {"resources", "duration", "unit"}:
        return sheet, []
    free = {
        at: heading
        for at, heading in enumerate(sheet.header)
        if heading and not (headings.of(heading) or headings.is_ignored(heading))
    }
    steps, notes = _numbered_steps(free, headings, names.get("operation")), []
    is_list = names.keys() >= {"part", "quantity"} and not site.resources.keys() & free.values()
    if not steps and "operation" not in names and not (is_list and site.routings):
        steps = _named_steps(sheet, free, headings, site, names["job"])
        notes = [f"the columns {', '.join(str(s[0]) for s in steps)} are each job's steps"]
    if not steps:
        return sheet, []
    per_piece = {measure(sheet.header[step[2]]).per_piece for step in steps}
    if len(per_piece) > 1:
        raise BadInput(f"{sheet.name}: some steps' times are for one piece, and others are not")
    used = {at for step in steps for at in step if isinstance(at, int)}
    kept = [at for at in range(len(sheet.header)) if at not in used]
    check_size(sheet.name, count := len(steps) * len(sheet.rows), count * len(kept))
    duration = "duration per piece" if True in per_piece else "duration"
    header = [*(sheet.header[at] for at in kept), "operation", "resources", duration, "time unit"]
    rows = [row for row in sheet.rows if not TOTAL_OR_COMMENT.search(row[1][names["job"]][:200])]
    unfolded = [row for wide in rows for row in _unfolded(wide, kept, steps)]
    if not any(step[3] for step in steps):
        header, unfolded = header[:-1], [(number, cells[:-1]) for number, cells in unfolded]
    return replace(sheet, header=header, rows=unfolded), notes


def _numbered_steps(free: dict[int, str], headings: Headings, operation: int | None) -> list[_Step]:
    """For "Machine 1", "Time 1", "Machine 2". Beside an operation's column they are its choices."""
    groups: dict[int, dict[str, int]] = defaultdict(dict)
    for at, heading in free.items():
        if number := _STEP_NUMBER.search(heading := heading[:200]):
            rest = heading.replace(number[0], " ", 1).strip() or "operation"
            meaning = headings.of(rest) or headings.of(
                f"{rest} min" * (plain(rest) in ("time", "zeit"))
            )
            if meaning and meaning.name in REQUIRED[1:]:
                groups[int(number[1])][meaning.name] = at
    if not all("duration" in group and len(group) > 1 for group in groups.values()):
        return []
    return [
        (
            operation if operation is not None else group.get("operation", str(number)),
            group.get("resources", group.get("operation", "")),
            group["duration"],
            _UNITS[measure(_STEP_NUMBER.sub(" ", free[group["duration"]])).unit_s],
        )
        for number, group in sorted(groups.items())
    ]


def _named_steps(
    sheet: Sheet, free: dict[int, str], headings: Headings, site: Site, job: int
) -> list[_Step]:
    """For "Saw", "Drill (h)": each such column is a resource, and holds the time on it."""
    if len({cells[job] for _, cells in sheet.rows}) < len(sheet.rows):
        return []
    steps: list[_Step] = []
    known = set(map(fold, site.resources))
    for at, heading in free.items():
        name = re.sub(r"[(\[][^(\[]*$", "", heading[:200]).strip()
        if not (unit_s := measure(heading[len(name) :]).unit_s) or fold(heading) in known:
            name = heading
        if known:
            is_step = fold(name) in known
        else:
            is_other = headings.only_describes(heading) or _NO_RESOURCE.fullmatch(plain(name))
            is_step = not is_other and _are_durations({cells[at] for _, cells in sheet.rows})
        if is_step:
            steps.append((name, name, at, _UNITS[unit_s]))
    return steps if known or len(steps) > 1 else []


def _are_durations(texts: set[str]) -> bool:
    try:
        return bool([parse_seconds(t, None, False) for t in texts if not _NO_STEP.fullmatch(t)])
    except BadInput:
        return False


def _unfolded(row: Row, kept: list[int], steps: list[_Step]) -> Iterator[Row]:
    number, cells = row
    taken = [
        step
        for step in steps
        if not _NO_STEP.fullmatch(cells[step[2]])
        or (isinstance(step[1], int) and not _NO_STEP.fullmatch(cells[step[1]]))
    ]
    for step in taken or steps[:1]:  # A job with no step is to be refused, and not lost.
        own = (cells[part] if isinstance(part, int) else part for part in step)
        yield number, [*(cells[at] for at in kept), *own]


def plain_rows(sheet: Sheet, columns: dict[str, Column], is_export: bool) -> list[Row]:
    """Without comments and totals, and with what ditto marks and blank order cells stand for."""
    has_steps = "resources" in columns
    names = REQUIRED[:3] if has_steps else ("job", "part", "part")
    job, operation, resources = (columns[name].index for name in names)
    rows = [
        row
        for row in sheet.rows
        if (resources and row[1][resources] and row[1][operation])
        or not _is_remark(row[1], (job, operation, resources))
    ]
    if is_export:  # It gives an order's materials rows of their own.
        rows = [row for row in rows if any(row[1][at] for at in (job, operation, resources))]
    for (_, above), (_, cells) in pairwise(rows):
        if not _DITTO.isdisjoint(cells):
            cells[:] = (
                old if new in _DITTO else new for old, new in zip(above, cells, strict=True)
            )
    # Where any job is repeated on its next row, a blank is an oversight and not the file's style.
    if has_steps and not any(one[job] == two[job] != "" for (_, one), (_, two) in pairwise(rows)):
        # An order's quantity is written once too, where no row below an order has its own.
        at = (columns.get("quantity") or columns.get("base_quantity") or columns["job"]).index
        shared = {job} if any(cells[at] and not cells[job] for _, cells in rows) else {job, at}
        for (_, above), (_, cells) in pairwise(rows):
            # The same step again may be another job's, whose id was forgotten.
            for index in () if cells[job] or cells[operation] == above[operation] else shared:
                cells[index] = above[index]
    if operation == len(sheet.header):  # The file has one row to an order.
        for _, cells in rows:
            cells[operation] = "1"
    return rows


def _is_remark(cells: list[str], ids: tuple[int, ...]) -> bool:
    """A comment or a row of totals: a label, and no operation beside it."""
    job, operation, resources = (cells[at] for at in ids)
    if _REMARK.search(job[:200]) and not (operation or resources):
        return True
    label = next(cell for cell in cells if cell)
    is_alone = {job, operation, resources} <= {label, ""}
    return (is_alone and bool(_REMARK.search(label[:200]))) or (
        not resources and bool(re.fullmatch(_TOTAL, operation, re.IGNORECASE))
    )
