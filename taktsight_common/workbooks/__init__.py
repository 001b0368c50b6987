"""Workbooks as rows of text: xlsx, xls and ods, with what their number formats add."""

import zipfile
import zlib
from collections.abc import Iterator
from datetime import date, datetime
from functools import lru_cache
from typing import TypeAlias
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

from taktsight_common.faults import BadFile, Fault
from taktsight_common.workbooks.cells import Book, Grid, Merged, TooLarge, text_of

Row: TypeAlias = tuple[int, list[str]]
"""The row's number as a spreadsheet shows it, and its cells."""

_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_PLAIN = (float, date, datetime)
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, ParseError, ExpatError),
    *(ArithmeticError, EOFError, LookupError, RuntimeError, ValueError),
)


def is_workbook(data: bytes) -> bool:
    return data.startswith((_ZIP, _OLE))


def workbook_tabs(data: bytes, name: str, only: str = "") -> Iterator[tuple[str, Iterator[Row]]]:
    """Each visible sheet, or the one named, with the rows of it that are not empty."""
    try:
        book = _open(data)
        shown = tuple(title for title, is_visible in book.tabs.items() if is_visible)
        named = tuple(title for title in book.tabs if title.casefold() == only.casefold())
        if only and not named:
            cause = f"has no sheet {only!r}, only {', '.join(map(repr, shown))}"
            raise BadFile([Fault(cause, "sheet", setting="sheet", choices=shown, file=name)])
        for title in named if only else shown:
            yield title, _rows(_fill_merged(*book.read(title)))
    except TooLarge as error:
        raise BadFile([Fault(str(error), "file", file=name)]) from None
    except _DAMAGE:
        cause = "is damaged, has a password or is no workbook; save it as xlsx or CSV"
        raise BadFile([Fault(cause, "file", file=name)]) from None


def _open(data: bytes) -> Book:
    from taktsight_common.workbooks import archives, ods, xls, xlsx

    if data.startswith(_OLE):
        return xls.XlsBook(data)
    archive = archives.open_archive(data)
    return (
        ods.OdsBook(archive)
        if "content.xml" in archive.namelist()
        else xlsx.XlsxBook(data, archive)
    )


def _fill_merged(grid: Grid, ranges: list[Merged]) -> Grid:
    """A cell that is merged down several rows speaks for each of them that holds anything."""
    heights = (min(bottom, len(grid)) - top for top, bottom, _ in ranges)
    if sum(height for height in heights if height > 0) > sum(map(len, grid)) + len(grid):
        raise ValueError("merged cells overlap")
    filled = [any(cell != "" for cell in row) for row in grid] if ranges else []
    for top, bottom, left in ranges:
        for row in range(top + 1, min(bottom + 1, len(grid))):
            if filled[row] and left < len(grid[top]):
                grid[row] += [""] * (left + 1 - len(grid[row]))
                grid[row][left] = grid[top][left]
    return grid


def _rows(grid: Grid) -> Iterator[Row]:
    cached = lru_cache(maxsize=4096, typed=True)(text_of)
    for number, values in enumerate(grid, 1):
        cells = [
            v.strip() if type(v) is str else cached(v) if type(v) in _PLAIN else text_of(v)
            for v in values
        ]
        if any(cells):
            yield number, cells
