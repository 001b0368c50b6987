"""xlsx: the values from calamine, and each cell's number format from one pass of expat.

calamine gives no formats and sets no limits. openpyxl has the formats, and is far slower.
"""

import io
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from string import ascii_uppercase
from typing import Any
from xml.etree import ElementTree
from xml.parsers import expat

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from taktsight_common.workbooks import archives
from taktsight_common.workbooks.cells import (
    UNCALCULATED,
    Grid,
    Merged,
    TooLarge,
    check_span,
    formatter,
)

MAX_STRUCTURE_BYTES = 16 * 2**20
"""For the list of sheets or of styles. These are held as trees, at many times their size."""

_BUILT_IN = {"2": "0.00", "20": "h:mm", "22": "m/d/yy h:mm"}
"""Those of the formats that a file names only by number which add to a cell's meaning."""
_COLUMNS = {letter: at for at, letter in enumerate(ascii_uppercase, 1)}
_Change = Callable[[Any], Any]


class XlsxBook:
    """An Excel workbook, whose sheets are measured before calamine loads them."""

    def __init__(self, data: bytes, archive: zipfile.ZipFile) -> None:
        self._archive, self._cells = archive, 0
        self._members, self._formats = self._sheet_members(), self._styles()
        self._lengths = [len("".join(text.itertext())) for text in self._shared_texts()]
        try:
            self._book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        except CalamineError as error:
            raise ValueError from error
        sheets = self._book.sheets_metadata
        self.tabs = {sheet.name: sheet.visible == SheetVisibleEnum.Visible for sheet in sheets}

    def read(self, title: str) -> tuple[Grid, list[Merged]]:
        changes = self._scan(member := self._members[title])
        if max(self._lengths, default=0) * self._cells > archives.MAX_UNPACKED_BYTES:
            self._count_text(member)
        try:
            sheet = self._book.get_sheet_by_name(title, load_merged_cells=True)
            grid: Grid = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        except CalamineError as error:
            raise ValueError from error
        for (column, change), rows in changes.items():
            for row in rows if grid and column < len(grid[0]) else ():
                if 0 <= row < len(grid):
                    grid[row][column] = change(grid[row][column])
        return grid, [(top, end, left) for (top, left), (end, _) in sheet.merged_cell_ranges]

    def _scan(self, member: str) -> dict[tuple[int, _Change], list[int]]:
        """Checks the sheet's span, and lists the rows of each column whose values need a change."""
        changes: dict[tuple[int, _Change], list[int]] = defaultdict(list)
        formats, row, column, rows, columns, digits = self._formats, 0, 0, 0, 0, "0"
        cell: dict[str, str] = {}

        def start(tag: str, attributes: dict[str, str]) -> None:
            nonlocal cell, row, digits, column, rows, columns
            if tag == "c":  # A row or cell that states no place follows the last one.
                cell, column = attributes, column + 1
                if place := attributes.get("r"):
                    column = _COLUMNS.get(place.removesuffix(digits), 0)
                    if not column:
                        letters = place.rstrip("0123456789")
                        digits = place.removeprefix(letters)
                        row, column = int(digits), _column(letters)
            elif tag == "v" or tag == "is" or tag == "f":
                if row > rows or column > columns:
                    rows, columns = max(rows, row), max(columns, column)
                    check_span(self._cells + rows * columns)
                if tag == "f" and cell.get("t", "n") == "n":
                    changes[column - 1, _calculated].append(row - 1)
                elif tag == "v" and (style := cell.get("s")) in formats:
                    changes[column - 1, formats[style]].append(row - 1)
            elif tag == "row":
                row, column = int(attributes.get("r", row + 1)), 0
                digits = str(row)
            elif ":" in tag:
                start(tag.rpartition(":")[2], attributes)

        parser = expat.ParserCreate()
        parser.StartElementHandler = start
        parser.Parse(self._archive.read(member), True)
        self._cells += rows * columns
        return changes

    def _count_text(self, member: str) -> None:
        shared = (c for c in self._elements(member, "}c") if c.get("t") == "s")
        archives.check_text(sum(self._lengths[int(c.findtext("{*}v") or 0)] for c in shared))

    def _shared_texts(self) -> Iterator[ElementTree.Element]:
        if "xl/sharedStrings.xml" in self._archive.namelist():
            yield from self._elements("xl/sharedStrings.xml", "}si")

    def _elements(self, member: str, ending: str) -> Iterator[ElementTree.Element]:
        for _, element in ElementTree.iterparse(self._archive.open(member)):
            if element.tag.endswith(ending):
                yield element
            if element.tag.endswith((ending, "}row")):
                element.clear()

    def _tree(self, member: str) -> ElementTree.Element:
        if self._archive.getinfo(member).file_size > MAX_STRUCTURE_BYTES:
            limit = f"{MAX_STRUCTURE_BYTES >> 20} MiB"
            raise TooLarge(f"its styles or names pass the limit of {limit}; save it as CSV")
        return ElementTree.fromstring(self._archive.read(member))

    def _sheet_members(self) -> dict[str, str]:
        links = self._tree("xl/_rels/workbook.xml.rels")
        targets = {link.attrib["Id"]: link.attrib["Target"] for link in links}
        return {
            sheet.attrib["name"]: "xl/" + targets[link].removeprefix("/").removeprefix("xl/")
            for sheet in self._tree("xl/workbook.xml").iterfind("{*}sheets/{*}sheet")
            for attribute, link in sheet.items()
            if attribute.endswith("}id")
        }

    def _styles(self) -> dict[str | None, _Change]:
        """The styles whose number format matters, by their index."""
        if "xl/styles.xml" not in self._archive.namelist():
            return {}
        styles = self._tree("xl/styles.xml")
        own = styles.iterfind("{*}numFmts/{*}numFmt")
        codes = _BUILT_IN | {form.attrib["numFmtId"]: form.attrib["formatCode"] for form in own}
        ids = (style.get("numFmtId", "") for style in styles.iterfind("{*}cellXfs/{*}xf"))
        found = (formatter(codes.get(number, "")) for number in ids)
        return {str(index): change for index, change in enumerate(found) if change}


def _calculated(value: Any) -> Any:
    return UNCALCULATED if value == "" else value


def _column(letters: str) -> int:
    """A is 1, and AA is 27."""
    places = enumerate(reversed(letters.strip("$")[:10].upper()))
    return int(sum((ord(letter) - 64) * 26**place for place, letter in places))
