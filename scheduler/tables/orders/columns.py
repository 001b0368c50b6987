"""Finds our columns in a table of orders, and the unit of its durations."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from scheduler.tables.orders.headings import (
    FROM_AN_ERP,
    MAPPED,
    PART,
    REQUIRED,
    SYNONYMS,
    Headings,
    Meaning,
    measure,
    plain,
)
from scheduler.tables.values import UNITS_S
from taktsight_common.faults import BadFile, Fault
from taktsight_common.sheets import Sheet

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


def find_columns(sheet: Sheet, headings: Headings) -> tuple[Sheet, dict[str, Column]]:
    """The sheet without its row of units, and the columns by our names."""
    written = [heading or _letters(index) for index, heading in enumerate(sheet.header)]
    meanings = _meanings(sheet, written, headings)
    found: dict[str, Column] = {}
    faults: list[Fault] = []
    for index, (name, rank, unit_s, per_piece) in sorted(meanings.items(), key=lambda m: m[1].rank):
        column = Column(name, written[index], index, unit_s, per_piece)
        if (twin := found.setdefault(name, column)) is not column:
            # No export's two durations are alike enough to take one in silence.
            best = meanings[twin.index].rank
            if best == rank or (name == "duration" and best != MAPPED):
                faults.append(_duplicate(twin, column))
    unknown = [at for at, h in enumerate(written) if at not in meanings and headings.is_unknown(h)]
    faults += (fault for index in unknown for fault in _unknown_column(sheet, index))
    missing = [name for name in REQUIRED if name not in found]
    if not faults and missing == ["operation"] and _has_one_row_a_job(sheet, found["job"]):
        found["operation"], missing = Column("operation", "operation", len(written)), []
        sheet = replace(sheet, rows=[(number, [*cells, ""]) for number, cells in sheet.rows])
    strange = [sheet.header[index] for index in unknown if sheet.header[index]][:100]
    for name in missing:
        cure = f"if it goes by another name, give --column 'NAME={name}'"
        cause = f"has no column {name!r}"
        faults.append(Fault(cause, "missing_column", cure, "column", name, tuple(strange)))
    if not faults:
        sheet = _take_units(sheet, found)
        faults += _doubtful_units(sheet, found)
    if faults:
        place = (replace(f, file=sheet.name, sheet=sheet.tab) for f in faults)
        placed = (replace(fault, row=fault.row or sheet.header_row) for fault in place)
        raise BadFile(placed, headings=strange, meanings=list(SYNONYMS))
    parts = (at for at, h in enumerate(written) if at not in meanings and PART.fullmatch(plain(h)))
    if (at := next(parts, None)) is not None and not headings.is_ignored(written[at]):
        found["part"] = Column("part", written[at], at)
    return sheet, found


def _meanings(sheet: Sheet, written: list[str], headings: Headings) -> dict[int, Meaning]:
    """By the column's index. Some headings mean something else beside certain others."""
    meanings = {at: meaning for at, h in enumerate(written) if (meaning := headings.of(h))}
    plains = list(map(plain, written))
    is_odoo = not {"manufacturingorder", "fertigungsauftrag"}.isdisjoint(plains)
    is_business_central = not {"prodorderno", "fanr"}.isdisjoint(plains)
    for at, meaning in list(meanings.items()):
        if meaning.name == "duration" and _holds_units(sheet, at + 1, plains, headings):
            meanings[at + 1] = Meaning("unit", FROM_AN_ERP)
        if meaning.rank == MAPPED:
            continue
        if is_odoo and plains[at] in ("workorder", "arbeitsauftrag"):
            meanings[at] = Meaning("operation", FROM_AN_ERP + 99)
        elif is_business_central and plains[at] in ("runtime", "bearbeitungszeit"):
            meanings[at] = meaning._replace(per_piece=True)
    return meanings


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
    for name in found.keys() & {"duration", "lag"}:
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
    column = found["duration"]
    if column.unit_s or "unit" in found:
        return
    titles = [cell for _, cells in sheet.above for cell in cells if _OTHER_UNIT.search(cell[:200])]
    brackets = re.findall(r"[(\[]([^)\]]*)", column.heading[:200])
    hints = titles + [text for text in brackets if measure(text).words not in ([], ["operations"])]
    if hints and any(re.fullmatch(r"[\d.,]+", cells[column.index]) for _, cells in sheet.rows):
        each = " per piece" * column.per_piece
        choices = tuple(f"{column.heading}=duration ({unit}){each}" for unit in ("h", "min", "s"))
        cause = f"{hints[0][:100]!r} may name the unit of the column {column.heading!r}"
        cure = f"state the unit, as with --column {choices[0]!r}"
        yield Fault(cause, "unit", cure, "column", "duration", choices)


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
