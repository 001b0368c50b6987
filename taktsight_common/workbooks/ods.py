"""ods, LibreOffice's workbooks, in which each cell holds its value and the text that it shows.

calamine drops that text, and expands repeated rows without a limit.
"""

import re
import zipfile
from datetime import date, datetime, timedelta
from typing import Any
from xml.etree import ElementTree

from taktsight_common.workbooks.archives import check_text
from taktsight_common.workbooks.cells import Formatted, Grid, Merged, TooLarge, check_span, text_of

MAX_HELD_ELEMENTS = 500_000
"""A row is held as a tree, at many times its size."""

_TABLE, _OFFICE, _STYLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("table", "office", "style", "text")
)
_ELAPSED = re.compile(r"(-?)PT(\d+)H(\d+)M([\d.]+)S")


class OdsBook:
    """An OpenDocument workbook, read a row at a time."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.tabs: dict[str, bool] = {}
        self._sheets: dict[str, tuple[Grid, list[Merged]]] = {}
        self._grid: Grid = []
        self._merged: list[Merged] = []
        self._row = self._cells = self._characters = 0
        hidden_styles, held = set(), 0
        for _, element in ElementTree.iterparse(archive.open("content.xml")):
            if element.tag == f"{_TABLE}table-row":
                self._add_row(element)
                element.clear()
                held = 0
            elif (held := held + 1) > MAX_HELD_ELEMENTS:
                raise TooLarge("has a row or a list of styles that is far too long; save it as CSV")
            elif element.tag == f"{_STYLE}style":
                if any(part.get(f"{_TABLE}display") == "false" for part in element):
                    hidden_styles.add(element.attrib[f"{_STYLE}name"])
            elif element.tag == f"{_TABLE}table":
                title = element.attrib[f"{_TABLE}name"]
                self.tabs[title] = element.get(f"{_TABLE}style-name") not in hidden_styles
                self._sheets[title] = self._grid, self._merged
                self._grid, self._merged, self._row = [], [], 0

    def read(self, title: str) -> tuple[Grid, list[Merged]]:
        return self._sheets[title]

    def _add_row(self, row: ElementTree.Element) -> None:
        values: list[Any] = []
        column, height = 0, _count(row, "rows-repeated")
        for cell in row:
            width = _count(cell, "columns-repeated")
            if (value := _value(cell)) != "":
                check_span(self._cells + (column + width) * height)
                values += [""] * (column - len(values)) + [value] * width
                if (spanned := _count(cell, "rows-spanned")) > 1:
                    self._merged.append((self._row, self._row + spanned - 1, column))
            column += width
        if values:
            gap = self._row - len(self._grid)
            self._cells += (len(values) + 3) * (height + gap)  # A row itself costs some cells.
            self._characters += height * sum(len(v) for v in values if isinstance(v, str))
            check_span(self._cells)
            check_text(self._characters)
            self._grid += [[] for _ in range(gap)] + [values.copy() for _ in range(height)]
        self._row += height


def _count(element: ElementTree.Element, what: str) -> int:
    return max(int(element.get(f"{_TABLE}number-{what}", 1)), 1)


def _value(cell: ElementTree.Element) -> Any:
    for spaces in cell.iter(f"{_TEXT}s"):
        spaces.text = " "
    shown = "\n".join("".join(line.itertext()) for line in cell.iterfind(f"{_TEXT}p"))
    match cell.get(f"{_OFFICE}value-type"):
        case "float" | "currency" | "percentage":
            number = float(cell.attrib[f"{_OFFICE}value"])
            return number if shown in ("", text_of(number)) else Formatted(number, shown)
        case "date":
            text = cell.attrib[f"{_OFFICE}date-value"]
            has_clock = ":" in text + shown
            return datetime.fromisoformat(text) if has_clock else date.fromisoformat(text)
        case "time" if parts := _ELAPSED.fullmatch(cell.attrib[f"{_OFFICE}time-value"]):
            span = timedelta(hours=int(parts[2]), minutes=int(parts[3]), seconds=float(parts[4]))
            whole = text_of(-span if parts[1] else span)
            return shown if shown.lstrip("0") + ":00" == whole.lstrip("0") else whole
        case "boolean":
            return cell.get(f"{_OFFICE}boolean-value") == "true"
    return shown
