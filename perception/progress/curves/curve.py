"""One execution as channels over time, and its CSV file."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from taktsight_api.errors import BadInput
from taktsight_common.files import replacing
from taktsight_common.sheets import Sheet, parse_number, read_sheet

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.intp]

MAX_CHANNELS = 512
MAX_DURATION_S = 7 * 86_400
MAX_REFERENCES = 500

_SUFFIXES = {".csv", ".tsv", ".xlsx"}
_TIME = re.compile(r"(t|time)(_?[(\[]?s(ec|econds)?[)\]]?)?")
_ROW_COUNTERS = {"", "frame", "index"}
_MISSING = {"", "-", "nan", "na", "n/a", "#n/a", "null", "none"}


@dataclass(frozen=True, slots=True)
class Curve:
    """Named channels over time."""

    name: str
    columns: tuple[str, ...]
    t: Floats
    """Seconds since the execution began. It rises."""
    values: Floats
    """Samples x columns, all finite. Where the track was lost there are no samples."""
    duration_s: float

    def select(self, columns: Sequence[str]) -> Self:
        if missing := [column for column in columns if column not in self.columns]:
            more = f" and {len(missing) - 6} more" if len(missing) > 6 else ""
            names = ", ".join(map(repr, missing[:6])) + more
            raise BadInput(f"{self.name}: is missing columns that the references have: {names}")
        order = [self.columns.index(column) for column in columns]
        return replace(self, columns=tuple(columns), values=self.values[:, order])

    def backwards(self) -> Self:
        return replace(self, t=self.duration_s - self.t[::-1], values=self.values[::-1])

    def between(self, start_s: float, end_s: float) -> Self:
        """That part, as an execution of its own."""
        rows = slice(np.searchsorted(self.t, start_s), np.searchsorted(self.t, end_s, "right"))
        return replace(
            self, t=self.t[rows] - start_s, values=self.values[rows], duration_s=end_s - start_s
        )


def read_curve(path: Path) -> Curve:
    sheet = read_sheet(path, lambda cells: any(_TIME.fullmatch(_plain(cell)) for cell in cells))
    header = [_plain(cell) for cell in sheet.header]
    time = next((at for at, name in enumerate(header) if _TIME.fullmatch(name)), None)
    if time is None:
        raise BadInput(f"{path}: is missing the column 't', the time in seconds")
    if len(header) > MAX_CHANNELS + 1:
        raise BadInput(f"{path}: has more than the limit of {MAX_CHANNELS} channels")
    if twice := [name for name, count in Counter(header).items() if name and count > 1]:
        raise BadInput(f"{path}: has the column {twice[0]!r} twice")
    if sheet.rows and _are_units(sheet.rows[0][1]):
        sheet = replace(sheet, rows=sheet.rows[1:])
    if not sheet.rows:
        raise BadInput(f"{path}: has no rows under its header")
    table = _numbers(sheet, time)
    t = _seconds(sheet, table[:, time], time)
    filled = np.isfinite(table).sum(0)
    channels = [
        at
        for at, name in enumerate(header)
        if at != time and filled[at] and name not in _ROW_COUNTERS
    ]
    if not channels:
        raise BadInput(f"{path}: has no column of numbers beside 't'")
    columns = tuple(header[at] for at in channels)
    return Curve(str(path), columns, *_without_holes(t, table[:, channels]), float(t[-1]))


def reference_files(folder: Path) -> list[Path]:
    """Hidden files and a spreadsheet's lock files are no references."""
    return sorted(
        path
        for path in folder.iterdir()
        if path.suffix.lower() in _SUFFIXES and not path.name.startswith((".", "~$"))
    )


def read_references(folder: Path) -> list[Curve]:
    """Every curve in the folder, on the columns that at least half of them have."""
    if not folder.is_dir():
        raise BadInput(f"{folder}: is not a folder of references")
    paths = reference_files(folder)
    if not paths:
        raise BadInput(f"{folder}: has no references; put one CSV file for each execution there")
    if len(paths) > MAX_REFERENCES:
        raise BadInput(f"{folder}: has more than the limit of {MAX_REFERENCES} references")
    curves = [read_reference(path) for path in paths]
    uses = Counter(column for curve in curves for column in curve.columns)
    columns = [column for column, count in uses.items() if 2 * count >= len(curves)]
    return [curve.select(columns or curves[0].columns) for curve in curves]


def read_reference(path: Path) -> Curve:
    curve = read_curve(path)
    if len(curve.t) < 3:
        raise BadInput(f"{path}: is too short for a reference, which needs 3 samples or more")
    return curve


def write_curve(curve: Curve, path: Path) -> None:
    """A reader sees the whole file or none."""
    table = np.column_stack([curve.t, curve.values])
    with replacing(path) as draft:
        np.savetxt(draft, table, "%.4f", ",", header=",".join(("t", *curve.columns)), comments="")


def _plain(name: str) -> str:
    return "_".join(name.casefold().split())


def _are_units(cells: Sequence[str]) -> bool:
    return not any(map(_looks_like_a_number, cells))


def _looks_like_a_number(cell: str) -> bool:
    return cell[-1:].isdigit() and not cell[0].isalpha()


def _numbers(sheet: Sheet, time: int) -> Floats:
    """NaN for an empty cell, and for all of a column of text."""
    comma = False if sheet.separator == "," and _has_no_comma(sheet) else sheet.decimal_comma
    table = np.full((len(sheet.rows), len(sheet.header)), np.nan)
    for at, cells in enumerate(zip(*(cells for _, cells in sheet.rows), strict=True)):
        try:
            table[:, at] = _column(cells, comma)
        except _NotANumber as fault:
            if at == time or 2 * sum(map(_looks_like_a_number, cells)) >= len(cells):
                raise BadInput(f"{_where(sheet, fault.row, at)}: {fault.cause}") from None
    return table


def _has_no_comma(sheet: Sheet) -> bool:
    return not any("," in "".join(cells) for _, cells in sheet.rows)


@dataclass
class _NotANumber(Exception):
    row: int
    cause: str


def _column(cells: Sequence[str], comma: bool | None) -> Floats:
    if comma is False:
        try:
            numbers = np.array(cells, float)
            if not (np.abs(numbers) > 1e30).any():
                return numbers
        except ValueError:
            pass  # The slow way below reads more spellings, and finds the row at fault.
    numbers = np.empty(len(cells))
    for row, cell in enumerate(cells):
        try:
            numbers[row] = math.nan if cell.casefold() in _MISSING else parse_number(cell, comma)
        except ValueError as error:
            raise _NotANumber(row, str(error)) from None
        if abs(numbers[row]) > 1e30:
            raise _NotANumber(row, f"{cell!r} is too large")
    return numbers


def _where(sheet: Sheet, row: int, column: int) -> str:
    return f"{sheet.name}, row {sheet.rows[row][0]}, column {sheet.header[column]!r}"


def _seconds(sheet: Sheet, t: Floats, column: int) -> Floats:
    if np.isnan(t).any():
        raise BadInput(f"{_where(sheet, int(np.isnan(t).argmax()), column)}: the time is missing")
    if (np.diff(t) < 0).any():
        row = int((np.diff(t) < 0).argmax()) + 1
        raise BadInput(
            f"{_where(sheet, row, column)}: time runs backwards, from {t[row - 1]} to {t[row]}"
        )
    if t[-1] - t[0] > MAX_DURATION_S:
        raise BadInput(f"{sheet.name}: lasts more than the limit of 7 days; is 't' in seconds?")
    return np.asarray(t - t[0])


def _without_holes(t: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Bridges empty cells. Drops a row that repeats a time, or is much emptier than the fullest."""
    known = np.isfinite(values)
    for at in np.flatnonzero(~known.all(0)):
        values[:, at] = np.interp(t, t[known[:, at]], values[known[:, at], at])
    full = np.flatnonzero(2 * known.sum(1) >= known.sum(1).max())
    rows = full[np.diff(t[full], prepend=-1) > 0]
    return t[rows], values[rows]
