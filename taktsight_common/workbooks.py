"""An xlsx workbook's cells as text, with what their number formats add to the meaning."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from copy import copy
from datetime import date, datetime, time, timedelta
from functools import lru_cache, partial
from typing import Any, TypeAlias
from xml.etree import ElementTree

from taktsight_api.errors import BadInput

MAX_UNPACKED_BYTES = 256 * 2**20
MAX_STRUCTURE_BYTES = 16 * 2**20
"""For the list of sheets or of styles. These are held as trees, at many times their size."""
MAX_CELLS = 20_000_000
UNCALCULATED = "#UNCALCULATED!"
"""Stands for a formula that was saved without its result."""

Row: TypeAlias = tuple[int, list[str]]
"""The row's number as a spreadsheet shows it, and its cells."""
_Grid: TypeAlias = list[list[Any]]

_CELL = rb' r="([A-Z]{1,3})(\d{1,9})"'
_PLAIN_CELL = re.compile(_CELL.replace(b" r=", b"<c r=") + rb'(?: s="\d+")?(?: t="\w+")?>')
_ODD_CELL_END = re.compile(rb"</(?:c\s|[^<>:]*+:c)")
_IN_TAG = rb"""(?:[^<>"']|"[^"]*+"|'[^']*+')"""
_PLACE = rb"""\sr\s*=\s*["']\$?([A-Za-z]*+)\$?(\d*+)"""
_ROW_OR_CELL = re.compile(
    rb"<(?:[^\s<>:/]++:)?(row|c)(?=[\s/>])(?:(?=%s*?%s)|)%s*+(?<=([\s\S]))>"
    % (_IN_TAG, _PLACE, _IN_TAG)
)
_BARE_FORMULA = re.compile(
    _CELL + rb'(?: s="\d+")?(?: t="n")?><f[^<>]*>(?:[^<>]*</f>)?(?:<v ?/>|<v></v>)?</c>'
)
_SHARED_TEXT = re.compile(rb"<(?:\w{1,20}:)?si\b")
_SHARED_CELL = re.compile(rb"""\st=["']s["'][^<>]{0,200}>\s*<(?:\w{1,20}:)?v>(\d{1,9})""")
_DATE_AND_TIME = "22"
"""The id of the one built-in format that shows both."""


class Number(str):
    """The text of a numeric cell, whose point is certainly a decimal point."""

    __slots__ = ()


def workbook_tabs(data: bytes, name: str, only: str = "") -> Iterator[tuple[str, Iterator[Row]]]:
    """Each visible sheet, or the one named, with the rows of it that are not empty."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        archive = _open(data, name)
        members, formats = _members(archive, name), _formats(archive, name)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        tabs = [t for t in book.sheet_names if t.casefold() == only.casefold()] if only else shown
        if not tabs:
            raise BadInput(f"{name}: has no sheet {only!r}, only {', '.join(map(repr, shown))}")
        cells = 0
        for tab in tabs:
            xml = archive.read(members[tab])
            # A sheet is held as a full grid, so one stray cell in the far corner would fill memory.
            if (cells := cells + _span(xml)) > MAX_CELLS:
                raise BadInput(
                    f"{name}: spans more than the limit of {MAX_CELLS:,} cells; "
                    "delete what lies far below or beside the table"
                )
            if _shared_text_bytes(archive, xml) > MAX_UNPACKED_BYTES:
                raise BadInput(f"{name}: holds more than {MAX_UNPACKED_BYTES >> 20} MiB of text")
            sheet = book.get_sheet_by_name(tab, load_merged_cells=True)
            grid: _Grid = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            if grid:
                _apply_formats(grid, xml, formats)
                _mark_uncalculated(grid, xml)
                _fill_merged(grid, sheet.merged_cell_ranges)
            yield tab, _rows(grid)
    except (
        *(CalamineError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError),
        *(EOFError, LookupError, RuntimeError, ValueError),
    ):
        raise BadInput(
            f"{name}: is damaged or is no xlsx workbook; save it as xlsx or CSV"
        ) from None


def _open(data: bytes, name: str) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(io.BytesIO(data))
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise BadInput(f"{name}: unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 20} MiB")
    if not all(_has_its_stated_size(archive, member) for member in archive.infolist()):
        raise zipfile.BadZipFile
    return archive


def _has_its_stated_size(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bool:
    """`zipfile` stops unpacking at that size, and the workbook's library does not."""
    longer = copy(member)
    longer.file_size += 1
    with archive.open(longer) as stream:
        return sum(map(len, iter(partial(stream.read, 2**20), b""))) == member.file_size


def _tree(archive: zipfile.ZipFile, member: str, name: str) -> ElementTree.Element:
    if archive.getinfo(member).file_size > MAX_STRUCTURE_BYTES:
        raise BadInput(
            f"{name}: its styles or names pass the limit of {MAX_STRUCTURE_BYTES >> 20} MiB; "
            "save it as CSV"
        )
    return ElementTree.fromstring(archive.read(member))


def _members(archive: zipfile.ZipFile, name: str) -> dict[str, str]:
    """Where in the archive each sheet lies."""
    links = _tree(archive, "xl/_rels/workbook.xml.rels", name)
    targets = {link.attrib["Id"]: link.attrib["Target"] for link in links}
    book = _tree(archive, "xl/workbook.xml", name)
    return {
        sheet.attrib["name"]: "xl/" + targets[link].removeprefix("/").removeprefix("xl/")
        for sheet in book.iterfind("{*}sheets/{*}sheet")
        for attribute, link in sheet.items()
        if attribute.endswith("}id")
    }


def _formats(archive: zipfile.ZipFile, name: str) -> dict[bytes, int]:
    """The styles that matter: the width of those that pad with zeros, 0 for a date with a time."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = _tree(archive, "xl/styles.xml", name)
    meanings = {_DATE_AND_TIME: 0}
    for form in styles.iterfind("{*}numFmts/{*}numFmt"):
        code = re.sub(r'\[[^][]*\]|"[^"]*"', "", form.attrib["formatCode"][:255].lower())
        if re.fullmatch("00+", code):
            meanings[form.attrib["numFmtId"]] = len(code)
        elif "d" in code and "h" in code:
            meanings[form.attrib["numFmtId"]] = 0
    ids = (style.get("numFmtId") for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return {b"%d" % at: meanings[id] for at, id in enumerate(ids) if id in meanings}


@lru_cache(maxsize=4096)
def _column(letters: bytes) -> int:
    places = enumerate(reversed(letters[:10].upper()))
    return int(sum((letter - 64) * 26**place for place, letter in places))


def _span(xml: bytes) -> int:
    """Rows times columns, up to the furthest cells that hold a value."""
    letters, numbers, count = {b"A"}, {b"0"}, 0
    for count, cell in enumerate(_PLAIN_CELL.finditer(xml), 1):  # noqa: B007
        letters.add(cell[1])
        numbers.add(cell[2])
    if count != xml.count(b"</c>") or _ODD_CELL_END.search(xml) or b"<!" in xml:
        return _walked_span(xml)
    return max(map(_column, letters)) * max(map(int, numbers))


def _walked_span(xml: bytes) -> int:
    """For any spelling, at a third of the speed. A row or cell without a place follows the last."""
    row = column = rows = columns = 0
    for tag in _ROW_OR_CELL.finditer(xml):
        kind, letters, number, last = tag.groups()
        if kind == b"row":
            row, column = int(number) if number else row + 1, 0
            continue
        column = _column(letters) if letters else column + 1
        if last != b"/":
            rows, columns = max(rows, int(number) if number else row, 1), max(columns, column)
            if rows * columns > MAX_CELLS:
                break
    return rows * columns


def _shared_text_bytes(archive: zipfile.ZipFile, xml: bytes) -> int:
    """A text is stored once, however many cells show it, and each of them takes memory."""
    if "xl/sharedStrings.xml" not in archive.namelist():
        return 0
    lengths = list(map(len, _SHARED_TEXT.split(archive.read("xl/sharedStrings.xml"))[1:]))
    if max(lengths, default=0) * xml.count(b"v>") // 2 <= MAX_UNPACKED_BYTES:
        return 0
    return sum(lengths[int(cell[1])] for cell in _SHARED_CELL.finditer(xml))


def _apply_formats(grid: _Grid, xml: bytes, formats: dict[bytes, int]) -> None:
    """Order 42 shown as 00042 is "00042", and a date shown with 00:00 is not a date alone."""
    if not formats:
        return
    whole = _CELL + rb' s="(%s)"(?: t="n")?>(?:<f[^<>]*>(?:[^<>]*</f>)?)?<v>(\d+)(?:\.0)?</v>'
    for letters, number, style, digits in re.findall(whole % b"|".join(formats), xml):
        row, column = grid[int(number) - 1], _column(letters) - 1
        if formats[style]:
            row[column] = digits.decode().zfill(formats[style])
        elif type(row[column]) is date:
            row[column] = f"{row[column]} 00:00"


def _mark_uncalculated(grid: _Grid, xml: bytes) -> None:
    for letters, number in _BARE_FORMULA.findall(xml) if b"<f" in xml else ():
        if int(number) <= len(grid) and _column(letters) <= len(grid[0]):
            grid[int(number) - 1][_column(letters) - 1] = UNCALCULATED


def _fill_merged(grid: _Grid, ranges: list[tuple[tuple[int, int], tuple[int, int]]]) -> None:
    """A cell that is merged down several rows speaks for each of them that holds anything."""
    heights = (min(bottom, len(grid)) - top for (top, _), (bottom, _) in ranges)
    if sum(height for height in heights if height > 0) > len(grid) * len(grid[0]):
        raise ValueError("merged cells overlap")
    filled = [any(cell != "" for cell in row) for row in grid] if ranges else []
    for (top, left), (bottom, _) in ranges:
        for row in range(top + 1, min(bottom + 1, len(grid))):
            if left < len(grid[row]) and filled[row]:
                grid[row][left] = grid[top][left]


def _rows(grid: _Grid) -> Iterator[Row]:
    number_text = lru_cache(maxsize=4096)(_text)
    for number, values in enumerate(grid, 1):
        cells = [
            v.strip() if type(v) is str else number_text(v) if type(v) is float else _text(v)
            for v in values
        ]
        if any(cells):
            yield number, cells


def _text(value: object) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case float() | int():
            return Number(f"{value:.15g}")
        case datetime():
            # A time is stored as a fraction of a day, so 08:00 may come back as 07:59:59.999.
            rounded = value + timedelta(milliseconds=500 * (value.year < 9999))
            return rounded.isoformat(" ", "seconds")
        case date():
            return value.isoformat()
        case time():
            seconds = value.second + value.microsecond / 1e6
            return _text(timedelta(hours=value.hour, minutes=value.minute, seconds=seconds))
        case timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(getattr(value, "value", value))  # An error, such as #REF!.
