"""Tables as people save them, as rows of text: CSV, TSV and xlsx. Orders and curves share this."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TypeAlias

from taktsight_api.errors import BadInput
from taktsight_common.workbooks import MAX_CELLS, Number, Row, workbook_tabs

MAX_BYTES = 64 * 2**20
MAX_ROWS = 1_000_000
MAX_COLUMNS = 16_384
HEADER_WITHIN_ROWS = 50

IsHeader: TypeAlias = Callable[[list[str]], bool]

_SEPARATORS = ",;\t|"
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*(?:\r\n|\r|\n)', re.IGNORECASE)


class AmbiguousNumber(ValueError):
    """Such as 1,234."""


@dataclass(frozen=True, slots=True)
class Sheet:
    name: str
    header: list[str]
    header_row: int
    rows: list[Row]
    """None is empty, and all are as wide as the header. A column without a name is headed ""."""
    separator: str
    """Empty for a workbook."""

    @property
    def decimal_comma(self) -> bool | None:
        """What the table's own numbers show; None if they leave it open."""
        return self.decimal_comma_in(range(len(self.header)))

    def decimal_comma_in(self, columns: Iterable[int]) -> bool | None:
        """What the numbers that can be read only one way show, if they agree."""
        marked = (
            cell
            for column in columns
            for _, cells in self.rows
            if ("," in (cell := cells[column]) or "." in cell) and not isinstance(cell, Number)
        )
        sample = {cell for cell in islice(marked, 50_000) if len(cell) <= 40}
        points, commas = (
            set(filter(form.fullmatch, sample)) for form in (_WITH_POINT, _WITH_COMMA)
        )
        if points != commas:
            return True if points < commas else False if commas < points else None
        # Where commas part the cells and stand in no number, a point is a decimal point.
        return False if self.separator == "," and not any("," in n for n in commas) else None


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    if len(data) > limit:
        raise BadInput(f"{path}: is larger than the limit of {limit >> 20} MiB")
    return data


def decode(data: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    # No threshold: a table is mostly punctuation, which the library would take for noise.
    readings = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10)
    # Any UTF-8 is also valid Windows text, which the library may find the likelier language.
    text = min(readings, key=lambda reading: reading.encoding != "utf_8", default=None)
    if text is None or "\0" in str(text):
        raise BadInput(f"{name}: is not text; save it as UTF-8")
    return str(text)


def read_sheet(path: Path, is_header: IsHeader, tab: str = "") -> Sheet:
    return parse_sheet(read_bytes(path), str(path), is_header, tab)


def parse_sheet(data: bytes, name: str, is_header: IsHeader, tab: str = "") -> Sheet:
    """The table under the first row that `is_header` accepts, or else under any titles.

    `tab` picks a workbook's sheet, which is needed only where several hold such a table.
    """
    if len(data) > MAX_BYTES:
        raise BadInput(f"{name}: is larger than the limit of {MAX_BYTES >> 20} MiB")
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise BadInput(f"{name}: is an .xls workbook or has a password; save it as xlsx or CSV")
    if data.startswith(b"PK\x03\x04"):
        return _table(name, _chosen_tab(data, name, is_header, tab), is_header, "")
    text = decode(data, name)
    if stated := _SEPARATOR_LINE.match(text):
        separator, text = stated[1], "\n" + text[stated.end() :]
    else:
        separator = max(_SEPARATORS, key=lambda mark: _fit(text[:200_000], mark, is_header))
    # A spreadsheet may save a million empty rows below the table.
    text = text.rstrip(f"{separator} \r\n")
    # Counted first, as a row takes many times the memory of its text.
    _check_size(name, line_count(text) - HEADER_WITHIN_ROWS, text.count(separator))
    return _table(name, _text_rows(text, separator, name), is_header, separator)


def line_count(text: str) -> int:
    return max(text.count("\n"), text.count("\r") - text.count("\r\r\n")) + 1


def _check_size(name: str, rows: int, cells: int, columns: int = 0) -> None:
    sizes = (rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns"), (cells, MAX_CELLS, "cells")
    for count, most, what in sizes:
        if count > most:
            raise BadInput(f"{name}: has more than the limit of {most:,} {what}")


def _fit(text: str, separator: str, is_header: IsHeader) -> tuple[bool, int]:
    """The right separator is the one that finds the header, and cuts it into the most columns."""
    cut = 0
    with suppress(BadInput):  # Its quotes make no sense with this separator.
        for _, cells in islice(_text_rows(text, separator, ""), HEADER_WITHIN_ROWS):
            if is_header(cells):
                return True, len(cells)
            cut += len(cells)
    return False, cut


def _text_rows(text: str, separator: str, name: str) -> Iterator[Row]:
    # A quote that is never closed takes in the rest of the file, and so this last line too.
    lines = chain(_lines(text, separator, name), ["\0"])
    number = 0
    with suppress(csv.Error):
        for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True):
            if cells and cells[-1].endswith("\0"):
                if cells == ["\0"]:
                    return
                break
            number += 1
            if any(stripped := list(map(str.strip, cells))):
                yield number, stripped
    raise BadInput(f"{name}, row {number + 1}: a quote is never closed, or a cell is far too long")


def _lines(text: str, separator: str, name: str) -> Iterator[str]:
    # Not StringIO, which takes four bytes for each character.
    for line in io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline=""):
        if len(line) > MAX_COLUMNS:
            _check_size(name, 0, 0, columns=line.count(separator))
        yield line


def _chosen_tab(data: bytes, name: str, is_header: IsHeader, tab: str) -> Iterator[Row]:
    tables, first = {}, None
    for title, rows in workbook_tabs(data, name, tab):
        top = list(islice(rows, HEADER_WITHIN_ROWS))
        first = first or top
        if any(is_header(cells) for _, cells in top):
            tables[title] = chain(top, rows)
    if len(tables) > 1:
        titles = ", ".join(map(repr, tables))
        raise BadInput(f"{name}: the sheets {titles} each hold a table; choose one with --sheet")
    return next(iter(tables.values()), iter(first or ()))


def _header_index(top: list[list[str]], is_header: IsHeader) -> int:
    """Headings that are not known yet still show by their number: a title fills few cells."""
    filled = [sum(map(bool, cells)) for cells in top]
    known = (index for index, cells in enumerate(top) if is_header(cells))
    wide = (index for index, count in enumerate(filled) if 2 * count > max(filled))
    return next(chain(known, wide), 0)


def _table(name: str, rows: Iterator[Row], is_header: IsHeader, separator: str) -> Sheet:
    top = list(islice(rows, HEADER_WITHIN_ROWS))
    if not top:
        raise BadInput(f"{name}: is empty")
    at = _header_index([cells for _, cells in top], is_header)
    header, body = top[at][1], top[at + 1 :] + list(islice(rows, MAX_ROWS + 1))
    width = max(len(header), max((len(cells) for _, cells in body), default=0))
    _check_size(name, len(body), width * len(body), width)
    for cells in (header, *(cells for _, cells in body)):
        if len(cells) < width:
            cells.extend([""] * (width - len(cells)))
    # Reports repeat the header on each page, and files that were joined do too.
    return Sheet(name, header, top[at][0], [row for row in body if row[1] != header], separator)


_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_WITH_POINT = re.compile(
    r"[+-]?(?:\d*|[1-9]\d{0,2}(?:,\d\d)*(?:,\d{3})+)(?:\.\d*)?(?:[eE][+-]?\d+)?"
)
_WITH_COMMA = re.compile(r"[+-]?(?:\d*|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d*)?(?:[eE][+-]?\d+)?")
_SPACED = re.compile(r"(?<=\d)[\s'\u2019](?=\d{3}(?!\d))")


def parse_number(text: str, decimal_comma: bool | None = None) -> float:
    """Reads 1.5, 1,5, 1,234.5 and 1 234,5. `decimal_comma` settles only 1,234 and 1.234."""
    if isinstance(text, Number):
        return float(text)
    plain = _SPACED.sub("", text[:41].strip().replace("\u2212", "-"))
    if _EITHER.fullmatch(plain):
        if decimal_comma is None:
            raise AmbiguousNumber(f"{text!r} may have a decimal mark or a thousands mark")
        comma = decimal_comma
    else:
        comma = not _WITH_POINT.fullmatch(plain)
    try:
        if len(text) > 40 or (comma and not _WITH_COMMA.fullmatch(plain)):
            raise ValueError
        number = float(
            plain.replace(".", "").replace(",", ".") if comma else plain.replace(",", "")
        )
    except ValueError:
        raise ValueError(f"{text[:40]!r} is not a number") from None
    if math.isinf(number):
        raise ValueError(f"{text!r} is too large")
    return number
