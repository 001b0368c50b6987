"""Keeps users' text harmless where it leaves the program: in a terminal or a CSV file."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import lru_cache
from typing import TypeAlias

Cell: TypeAlias = str | int | float | datetime | None

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_SIGNS = "-+@\uff1d\uff0b\uff0d\uff20"
"""With `=`, these begin a formula. East Asian spreadsheets take the full-width ones too."""
_FORMULA = re.compile(rf"\s*(?:=|[{_SIGNS}](?![\w .]*\Z))")
"""Without an operator or a bracket, "-10" or "+A1" can call nothing, and is a name like another."""
_CALL = re.compile(r"[(|!]")


def printable(text: str) -> str:
    """Users' text with control characters spelled out, so that a terminal only shows it."""
    if text.isprintable():
        return text
    return _CONTROL.sub(lambda control: repr(control[0])[1:-1], text)


def delimited(rows: Iterable[Sequence[Cell]], separator: str = ",") -> str:
    """CSV or TSV in which no cell is a formula, whichever separator a spreadsheet cuts it at.

    Quotes are not enough: where `;` is the separator, they count only at the start of a line.
    """
    others = ",;".replace(separator, "")
    after_other = re.compile(rf'([{others}])(?=[\s"]*[{_SIGNS}=])')

    @lru_cache(maxsize=4096)
    def harmless(text: str) -> str:
        text = after_other.sub(r"\1'", printable(text))
        return "'" + text if _FORMULA.match(text) else text

    def line(row: Sequence[Cell]) -> list[Cell]:
        cells: list[Cell] = [
            harmless(c) if isinstance(c, str) else c.isoformat() if isinstance(c, datetime) else c
            for c in row
        ]
        # At another separator the line is one cell, and a formula begun by "-10" runs on.
        first = cells[0].lstrip(' "')[:1] if isinstance(cells[0], str) else ""
        if first and first in _SIGNS + "=" and _CALL.search("".join(map(str, cells))):
            cells[0] = f"'{cells[0]}"
        return cells

    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(map(line, rows))
    return text.getvalue()
