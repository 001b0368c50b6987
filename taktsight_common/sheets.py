"""Tables as people save them, as rows of text: CSV, TSV and workbooks."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import TypeAlias

from taktsight_api.errors import BadInput
from taktsight_common.faults import BadFile, Fault
from taktsight_common.workbooks import Row, is_workbook, workbook_tabs
from taktsight_common.workbooks.cells import MAX_CELLS, Number

MAX_BYTES = 64 * 2**20
MAX_ROWS = 1_000_000
MAX_COLUMNS = 16_384
HEADER_WITHIN_ROWS = 50

IsHeader: TypeAlias = Callable[[list[str]], bool]

_ENCODINGS = "utf-16 utf-16-le utf-16-be cp1252 cp1250 cp1251 gb18030".split()  # noqa: SIM905
_WORD = re.compile(rb"[@-\xff]{2,}|[\x80-\xff]")
_WESTERN = bytes(range(128)) + "áâäçéëíîñóôöúüßÁÄÉÍÑÓÖÚÜº°".encode("cp1252")
"""A file with no other bytes is Windows-1252: no other language makes do with these letters."""
_SEPARATORS = ",;\t|"
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*(?:\r\n|\r|\n)', re.IGNORECASE)


class AmbiguousNumber(ValueError):
    """A number such as 1,234, whose mark may be a decimal or a thousands mark."""


@dataclass(frozen=True, slots=True)
class Sheet:
    """A table of a file, with its header found and its cells as text."""

    name: str
    header: list[str]
    header_row: int
    rows: list[Row]
    """None is empty, and all are as wide as the header. A column without a name is headed ""."""
    separator: str
    """Empty for a workbook."""
    tab: str = ""
    """The title of a workbook's sheet."""
    above: Sequence[Row] = ()
    """The rows of titles above the header."""

    @property
    def decimal_comma(self) -> bool | None:
        """What the table's own numbers show; None if they leave it open."""
        return self.decimal_comma_in(range(len(self.header)))

    def decimal_comma_in(self, columns: Iterable[int], by_separator: bool = True) -> bool | None:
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
        is_point = by_separator and self.separator == "," and not any("," in n for n in commas)
        return False if is_point else None


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    if len(data) > limit:
        raise BadInput(f"{path}: is larger than the limit of {limit >> 20} MiB")
    return data


def decode(data: bytes, name: str, encoding: str = "") -> str:
    if encoding:
        try:
            return data.decode(encoding).removeprefix("\ufeff")
        except (LookupError, ValueError):
            raise BadInput(f"{name}: is not in an encoding named {encoding[:40]!r}") from None
    if b"\0" not in data:
        with suppress(UnicodeError):
            return data.decode("utf-8-sig")
        if not data.translate(None, _WESTERN):
            return data.decode("cp1252")
    import chardet

    # Each word once: an English word on every row would outweigh the few that tell the language.
    words = data if b"\0" in data else b" ".join(dict.fromkeys(m[0] for m in _WORD.finditer(data)))
    guesses = chardet.detect_all(
        words, True, include_encodings=_ENCODINGS, max_bytes=len(words) + 1
    )
    # One letter cannot tell the code pages apart, and the Western one is the commonest.
    found = max(guesses, key=lambda g: g["confidence"] + 0.01 * (g["encoding"] == "Windows-1252"))
    with suppress(UnicodeError):
        if found["encoding"] and "\0" not in (text := data.decode(found["encoding"])):
            return text.removeprefix("\ufeff")
    raise BadInput(f"{name}: is not text; save it as UTF-8")


def read_sheet(path: Path, is_header: IsHeader, tab: str = "") -> Sheet:
    return parse_sheet(read_bytes(path), str(path), is_header, tab)


def parse_sheet(
    data: bytes, name: str, is_header: IsHeader, tab: str = "", encoding: str = ""
) -> Sheet:
    """The table under the first row that `is_header` accepts, or else under any titles.

    `tab` picks a workbook's sheet, which is needed only where several hold such a table.
    """
    if len(data) > MAX_BYTES:
        raise BadInput(f"{name}: is larger than the limit of {MAX_BYTES >> 20} MiB")
    if is_workbook(data):
        tab, rows = _chosen_tab(data, name, is_header, tab)
        return replace(_table(name, rows, is_header, ""), tab=tab)
    text = decode(data, name, encoding)
    if stated := _SEPARATOR_LINE.match(text):
        separator, text = stated[1], "\n" + text[stated.end() :]
    else:
        separator = max(_SEPARATORS, key=lambda mark: _fit(text[:200_000], mark, is_header))
    # A spreadsheet may save a million empty rows below the table.
    text = text.rstrip(f"{separator} \r\n")
    # Counted first, as a row takes many times the memory of its text.
    check_size(name, line_count(text) - HEADER_WITHIN_ROWS, text.count(separator))
    return _table(name, _text_rows(text, separator, name), is_header, separator)


def tabs_with(data: bytes, name: str, is_header: IsHeader) -> list[str]:
    """The titles of a workbook's sheets that hold such a table. A text file has none."""
    tabs = workbook_tabs(data, name) if is_workbook(data) else ()
    return [t for t, rows in tabs if any(is_header(c) for _, c in islice(rows, HEADER_WITHIN_ROWS))]


def line_count(text: str) -> int:
    return max(text.count("\n"), text.count("\r") - text.count("\r\r\n")) + 1


def check_size(name: str, rows: int, cells: int, columns: int = 0) -> None:
    sizes = (rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns"), (cells, MAX_CELLS, "cells")
    for count, most, what in sizes:
        if count > most:
            raise BadInput(f"{name}: has more than the limit of {most:,} {what}")


def _fit(text: str, separator: str, is_header: IsHeader) -> tuple[bool, int]:
    """Scores a separator: whether it finds the header, then how many cells it cuts."""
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
            check_size(name, 0, 0, columns=line.count(separator))
        yield line


def _chosen_tab(data: bytes, name: str, is_header: IsHeader, tab: str) -> tuple[str, Iterator[Row]]:
    tables: dict[str, Iterator[Row]] = {}
    first = None
    for title, rows in workbook_tabs(data, name, tab):
        if top := list(islice(rows, HEADER_WITHIN_ROWS)):
            first = first or (title, chain(top, rows))
        if any(is_header(cells) for _, cells in top):
            tables[title] = chain(top, rows)
    if len(tables) > 1:
        cause = f"the sheets {', '.join(map(repr, tables))} each hold a table"
        cure = "choose one with --sheet"
        raise BadFile([Fault(cause, "sheet", cure, "sheet", choices=tuple(tables), file=name)])
    return next(iter(tables.items()), first or ("", iter(())))


def _header_index(top: list[list[str]], is_header: IsHeader) -> int:
    """The first row with known headings, or else the first that is wider than a title."""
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
    check_size(name, len(body), width * len(body), width)
    for cells in (header, *(cells for _, cells in body)):
        if len(cells) < width:
            cells.extend([""] * (width - len(cells)))
    # Reports repeat the header on each page, and files that were joined do too.
    body = [row for row in body if row[1] != header]
    return Sheet(name, header, top[at][0], body, separator, above=top[:at])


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
