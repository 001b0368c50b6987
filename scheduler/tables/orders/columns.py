"""Finds our columns in a table of orders, with their units, and says which field each sets."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeGuard

from scheduler.domain.work.jobs import set_quantity
from scheduler.tables.orders.headings import (
    FROM_AN_ERP,
    MAPPED,
    OF_A_LIST,
    REQUIRED,
    SPANS,
    SYNONYMS,
    Headings,
    Meaning,
    measure,
)
from scheduler.tables.orders.needs import SETUP
from scheduler.tables.texts import plain
from scheduler.tables.values import UNITS_S
from taktsight_api.v1 import work_pb2
from taktsight_common.faults import BadFile, Fault
from taktsight_common.sheets import Sheet

OF_JOBS = ("release", "due", "promise", "weight", "gain", "penalty", "order_status", "sub_assembly")
"""The columns whose value holds for a whole job."""
UNIT_COLUMNS = {
    "duration": ("unit",),
    "setup": ("setup_unit", "unit"),
    "wait_after": ("wait_after_unit",),
}
"""Where the unit of each row's time may stand. The first that a table has counts."""
COLUMN_OF_FIELD = {
    "name": "job",
    "release_time": "release",
    "due_time": "due",
    "promise_time": "promise",
    "operation_id": "operation",
    "options": "resources",
    "resource": "resources",
    "independent": "after",
    "uninterrupted": "split",
    "attention_percent": "attention",
    "not_before_time": "not_before",
    "after_jobs": "after_job",
}
"""Where a message's field has another name than its column."""
_OF_LISTS = (*OF_A_LIST, *OF_JOBS, "done", "family", "not_before", "after_job")
_OF_ROUTINGS = (
    *(*REQUIRED, *SPANS, "unit", "setup_unit", "wait_after_unit", "base_quantity", "after"),
    *("split", "family", "skill", "recipe", "pieces_per_cycle", "cycles_per_piece"),
    *("needs", "attention", "transfer", "lots"),
)
_NO_NAME = re.compile(r"[-\u2013]*|[(\[].*[)\]]|text|id|n[or]\.?", re.IGNORECASE)
"""What a row of units has under the job and the resource."""
_OTHER_UNIT = re.compile(r"(?<![\d ]) *\b(hours|hrs|stunden|horas|heures|seconds|sekunden)\b", re.I)


@dataclass(frozen=True, slots=True)
class Column:
    """One of our columns, and where the file has it."""

    name: str
    heading: str
    index: int
    unit_s: int | None = None
    """What a bare number is, in a column of durations, if the file says so."""
    per_piece: bool = False


def find_columns(sheet: Sheet, headings: Headings) -> tuple[Sheet, dict[str, Column], list[str]]:
    """The sheet without its row of units, the columns by our names, and notes for the user."""
    written = [heading or _letters(index) for index, heading in enumerate(sheet.header)]
    meanings = _meanings(sheet, written, headings)
    found, faults = _best_columns(written, meanings)
    required, misplaced = _fit_to_kind(sheet, found, headings)
    unknown = [at for at, h in enumerate(written) if at not in meanings and headings.is_unknown(h)]
    notes = []
    if headings.erp:  # An export has dozens of columns, and its headings are never misspelt.
        if names := [sheet.header[at] for at in unknown if sheet.header[at]]:
            listed = ", ".join(name[:60] for name in names[:30]) + ", ..." * (len(names) > 30)
            notes = [f"{sheet.name} has the headings of {headings.erp.name}; not read: {listed}"]
        unknown = [at for at in unknown if not sheet.header[at]]
    else:
        faults += misplaced
    faults += (fault for index in unknown for fault in _unknown_column(sheet, index))
    missing = [name for name in required if name not in found]
    if not faults and missing == ["operation"] and _has_one_row_a_job(sheet, found["job"]):
        found["operation"], missing = Column("operation", "operation", len(written)), []
        sheet = replace(sheet, rows=[(number, [*cells, ""]) for number, cells in sheet.rows])
    strange = [sheet.header[index] for index in unknown if sheet.header[index]][:100]
    for name in missing:
        name = "part" if name == "job" and headings.of_routings else name
        cure = f"if it goes by another name, give --column 'NAME={name}'"
        cause = f"has no column {name!r}"
        faults.append(Fault(cause, "missing_column", cure, "column", name, tuple(strange)))
    if not faults and "duration" in found:
        sheet = _take_units(sheet, found)
        faults += _doubtful_units(sheet, found)
    if faults:
        place = (replace(f, file=sheet.name, sheet=sheet.tab) for f in faults)
        placed = (replace(fault, row=fault.row or sheet.header_row) for fault in place)
        raise BadFile(placed, headings=strange, meanings=list(SYNONYMS))
    setup = found.get("setup")
    if setup and not (setup.unit_s or "setup_unit" in found) and found["duration"].unit_s == 3600:
        notes.append(f"{setup.heading} names no unit, so its bare numbers are minutes")
    return sheet, found, notes


def _meanings(sheet: Sheet, written: list[str], headings: Headings) -> dict[int, Meaning]:
    """By the column's index. A column of units belongs to the times before it."""
    meanings = headings.meanings(lambda at: any(cells[at] for _, cells in sheet.rows))
    unnamed = (at for at, heading in enumerate(sheet.header) if not heading)
    meanings |= {at: meaning for at in unnamed if _is_mapped(meaning := headings.of(written[at]))}
    plains = list(map(plain, written))
    for at, meaning in list(meanings.items()):
        is_time = meaning.name == "duration" or (meaning.name == "setup" and at + 1 not in meanings)
        if is_time and _holds_units(sheet, at + 1, plains, headings):
            meanings[at + 1] = Meaning(UNIT_COLUMNS[meaning.name][0], FROM_AN_ERP)
    return meanings


def _is_mapped(meaning: Meaning | None) -> TypeGuard[Meaning]:
    return meaning is not None and meaning.rank == MAPPED


def _best_columns(
    written: list[str], meanings: dict[int, Meaning]
) -> tuple[dict[str, Column], list[Fault]]:
    found: dict[str, Column] = {}
    faults = []
    for index in sorted(meanings, key=lambda at: (meanings[at].rank, at)):
        name, rank, unit_s, per_piece = meanings[index]
        column = Column(name, written[index], index, unit_s, per_piece)
        if (twin := found.setdefault(name, column)) is not column and name != "part":
            # No export's two durations are alike enough to take one in silence.
            best = meanings[twin.index].rank
            if best == rank or (name == "duration" and best != MAPPED):
                faults.append(_duplicate(twin, column))
    return found, faults


def _fit_to_kind(
    sheet: Sheet, found: dict[str, Column], headings: Headings
) -> tuple[tuple[str, ...], list[Fault]]:
    """Keeps the columns that this kind of table can use. Returns those that it needs, too."""

    def rename(old: str, new: str) -> None:
        if old in found and new not in found:
            found[new] = replace(found.pop(old), name=new)

    usable: tuple[str, ...]
    required: tuple[str, ...] = REQUIRED
    if headings.of_routings:
        kind, usable = "routings", _OF_ROUTINGS
        found.pop("job", None)
        rename("part", "job")
        if headings.erp:  # A bill of materials gives its times for its own quantity.
            rename("quantity", "base_quantity")
        if "duration" in found:
            found["duration"] = replace(found["duration"], per_piece=True)
    elif "part" in found and found.keys().isdisjoint(REQUIRED[1:]):
        kind, usable, required = "orders by part", _OF_LISTS, OF_A_LIST
        rename("status", "order_status")
    else:
        kind, usable = "orders", ("status", *found.keys() - {"base_quantity"})
        if (status := found.get("order_status")) and all(r[status.index] for _, r in sheet.rows):
            rename("order_status", "status")  # On every row it may be the step's own.
    faults = []
    for name in [name for name in found if name not in usable]:
        heading = found.pop(name).heading
        cause, cure = f"{kind} can have no {name}", f"leave it out with --ignore {heading!r}"
        if headings.is_unknown(heading):
            faults.append(Fault(cause, "unknown_column", cure, "ignore", heading, column=heading))
    return required, faults


def _holds_units(sheet: Sheet, index: int, plains: list[str], headings: Headings) -> bool:
    if index >= len(plains) or not re.search("unit|uom|einheit", plains[index]):
        return False
    units = {cells[index].lower().rstrip(".") for _, cells in sheet.rows} - {""}
    return bool(units) and units <= UNITS_S.keys() and not headings.is_ignored(plains[index])


def _has_one_row_a_job(sheet: Sheet, job: Column) -> bool:
    return len({cells[job.index] for _, cells in sheet.rows}) == len(sheet.rows)


def _take_units(sheet: Sheet, found: dict[str, Column]) -> Sheet:
    """A unit may stand alone in the row above the heading, or in a row of units below it."""
    beside = [cells for number, cells in sheet.above if number == sheet.header_row - 1]
    first = sheet.rows[0][1] if sheet.rows else None
    if first and all(_NO_NAME.fullmatch(first[found[n].index]) for n in ("job", "resources")):
        words, _, _ = measure(first[found["duration"].index])
        if words in ([], ["in"]) and _NO_NAME.fullmatch(first[found["operation"].index]):
            beside, sheet = [first, *beside], replace(sheet, rows=sheet.rows[1:])
    for name in found.keys() & SPANS:
        for cells in beside:
            column = found[name]
            text = cells[column.index] if column.index < len(cells) else ""
            words, unit_s, per_piece = measure(text)
            if unit_s and len(words) < 3 and not re.search(r"\d", text):
                per_piece = name == "duration" and (column.per_piece or per_piece)
                found[name] = replace(column, unit_s=column.unit_s or unit_s, per_piece=per_piece)
    return sheet


def _doubtful_units(sheet: Sheet, found: dict[str, Column]) -> Iterator[Fault]:
    """Minutes are assumed only where nothing in the file hints at another unit."""
    titles = [cell for _, cells in sheet.above for cell in cells if _OTHER_UNIT.search(cell[:200])]
    for column in filter(None, map(found.get, ("duration", "setup"))):
        if column.unit_s or not found.keys().isdisjoint(UNIT_COLUMNS[column.name]):
            continue
        brackets = re.findall(r"[(\[]([^)\]]*)", column.heading[:200])
        hints = titles + [b for b in brackets if measure(b).words not in ([], ["operations"])]
        if hints and any(re.fullmatch(r"[\d.,]+", cells[column.index]) for _, cells in sheet.rows):
            ours = (f"{column.name} ({unit})" for unit in ("h", "min", "s"))
            choices = tuple(f"{column.heading}={n}{' per piece' * column.per_piece}" for n in ours)
            cause = f"{hints[0][:100]!r} may name the unit of the column {column.heading!r}"
            cure = f"state the unit, as with --column {choices[0]!r}"
            yield Fault(cause, "unit", cure, "column", column.name, choices)


def _letters(index: int) -> str:
    """A column as a spreadsheet names it: A, B, ... AA."""
    return (_letters(index // 26 - 1) if index >= 26 else "") + chr(65 + index % 26)


def _duplicate(first: Column, second: Column) -> Fault:
    both = (first.heading, second.heading)
    cause = f"the columns {both[0]!r} and {both[1]!r} both mean {first.name}"
    return Fault(cause, "duplicate_column", "leave one out with --ignore", "ignore", both[1], both)


def _unknown_column(sheet: Sheet, index: int) -> Iterator[Fault]:
    if heading := sheet.header[index][:100]:
        nearest = difflib.get_close_matches(heading.lower(), SYNONYMS, n=1, cutoff=0.7)
        cure = (
            f"leave it out with --ignore {heading!r}, or give its meaning with "
            f"--column {heading + '=' + (nearest or ['NAME'])[0]!r}"
        )
        cause = f"unknown column {heading!r}"
        yield Fault(cause, "unknown_column", cure, "ignore", sheet.header[index], tuple(nearest))
        return
    filled = [(number, cells[index]) for number, cells in sheet.rows if cells[index]]
    row_numbers = index == 0 and any(
        all(cell == str(at) for at, (_, cell) in enumerate(filled, first)) for first in (0, 1)
    )
    if filled and not row_numbers:
        (number, cell), letters = filled[0], _letters(index)
        guess = f" (is a {sheet.separator!r} within a cell not quoted?)" if sheet.separator else ""
        cause = f"{cell[:100]!r} stands under no heading{guess}"
        cure = f"leave the column out with --ignore {letters}"
        yield Fault(cause, "unknown_column", cure, "ignore", letters, row=number, column=letters)


def set_column(operation: work_pb2.Operation, name: str, value: Any) -> None:
    match name:
        case "after":
            operation.after.extend(value)
            operation.independent = not value
        case "after_job":
            operation.after_jobs.extend(value)
        case "lag" | "max_lag":
            getattr(operation, name).seconds = value
        case "not_before":
            operation.not_before_time.seconds = value
        case "attention" if value == SETUP:
            operation.attends_setup = True
        case "attention":
            operation.attention_percent = value
        case "split":
            operation.uninterrupted = not value
        case "cycles_per_piece":
            operation.pieces_per_cycle = 1 / value
        case "quantity":
            set_quantity(operation, value)
        case "done":
            operation.listing.done = value
        case "status":
            operation.listing.status = value
        case "pin":
            operation.pin.start_time.seconds = value
        case _:
            setattr(operation, name, value)
