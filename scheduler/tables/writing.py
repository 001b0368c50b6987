"""Writes rows as aligned text, CSV, JSON or xlsx, to a stream or to a file."""

import io
import json
import os
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, TextIO, TypeAlias

from taktsight_api.errors import BadInput, Failure
from taktsight_common.exports import Cell as Cell
from taktsight_common.exports import delimited, printable
from taktsight_common.files import replacing

Rows: TypeAlias = Sequence[Sequence[Cell]]

MAX_XLSX_ROWS = 1_048_575

_FORMS = {".json": "json", ".xlsx": "xlsx", ".tsv": "tsv", ".txt": "table"}


def write_table(
    columns: Sequence[str], rows: Rows, out: Path | TextIO, form: str | None = None
) -> None:
    """`form` defaults to what a file's suffix says, else CSV; for a stream, to aligned text."""
    if not isinstance(out, Path):
        if form == "xlsx":
            raise BadInput("a workbook has to be written to a file")
        out.write(_text(columns, rows, form or "table"))
        return
    form = form or _FORMS.get(out.suffix.lower(), "csv")
    replace_file(
        out, workbook(columns, rows) if form == "xlsx" else _text(columns, rows, form).encode()
    )


def check_destination(path: Path, inputs: Sequence[Path | None] = ()) -> None:
    """Fails now, rather than after the work, if `path` cannot be written."""
    if any(given and given.resolve() == path.resolve() for given in inputs):
        raise BadInput(f"{path}: --out would overwrite the input; name another file")
    folder = path.resolve().parent
    if path.is_dir():
        raise BadInput(f"{path}: is a folder")
    if not path.exists() and not folder.is_dir():
        raise BadInput(f"{path}: its folder does not exist")
    if not os.access(path if path.exists() else folder, os.W_OK):
        raise BadInput(f"{path}: may not be written")


def replace_file(path: Path, data: bytes) -> None:
    check_destination(path)
    if path.exists() and not path.is_file():  # A pipe or a device, such as /dev/stdout.
        path.write_bytes(data)
        return
    try:
        with replacing(path) as draft:
            draft.write_bytes(data)
    except OSError as error:
        raise Failure(f"{path}: was not written: {error.strerror}") from None


def spreadsheet_csv(columns: Sequence[str], rows: Rows, decimal_comma: bool) -> bytes:
    """CSV that Excel opens with a double click. It takes a file for UTF-8 only after a byte order
    mark, reads no time with an offset, and expects semicolons where the decimal mark is a comma.
    """

    def plain(cell: Cell) -> Cell:
        if isinstance(cell, datetime):
            return cell.replace(tzinfo=None).isoformat(" ", "seconds")
        if isinstance(cell, float):
            return f"{cell:.15g}".replace(".", "," if decimal_comma else ".")
        return cell

    lines = (list(map(plain, row)) for row in (columns, *rows))
    return delimited(lines, ";" if decimal_comma else ",").encode("utf-8-sig")


def _text(columns: Sequence[str], rows: Rows, form: str) -> str:
    if form == "table":
        return _aligned(columns, rows)
    if form == "json":
        encode = json.JSONEncoder(ensure_ascii=False, default=datetime.isoformat).encode
        lines = (encode(dict(zip(columns, row, strict=True))) for row in rows)
        return "[\n" + ",\n".join(lines) + "\n]\n" if rows else "[]\n"
    return delimited([columns, *rows], {"csv": ",", "tsv": "\t"}[form])


def _aligned(columns: Sequence[str], rows: Rows) -> str:
    """For the eye, so columns with nothing in them are left out."""
    from rich.cells import cell_len

    padded = []
    for at, name in enumerate(columns):
        texts = [name, *(_shown(row[at]) for row in rows)]
        if any(texts[1:]) or not rows:
            lengths = [len(text) if text.isascii() else cell_len(text) for text in texts]
            width = max(lengths)
            padded.append([t + " " * (width - n) for t, n in zip(texts, lengths, strict=True)])
    return "".join("  ".join(line).rstrip() + "\n" for line in zip(*padded, strict=True))


def _shown(cell: Cell) -> str:
    if isinstance(cell, datetime):
        return cell.isoformat(" ")
    return "" if cell is None else printable(str(cell))


def workbook(columns: Sequence[str], rows: Rows) -> bytes:
    """A workbook's times have no offset, so they are the site's wall clock."""
    import xlsxwriter

    if len(rows) > MAX_XLSX_ROWS:
        raise Failure(f"a sheet holds {MAX_XLSX_ROWS:,} rows; write these {len(rows):,} as CSV")
    data = io.BytesIO()
    options = {"in_memory": True, "remove_timezone": True}
    with xlsxwriter.Workbook(data, options) as book:
        sheet = book.add_worksheet()
        as_time = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        as_text = book.add_format({"num_format": "@"})
        sheet.write_row(0, 0, columns, book.add_format({"bold": True}))
        for number, row in enumerate(rows, 1):
            for at, cell in enumerate(row):
                if isinstance(cell, datetime):
                    sheet.write_datetime(number, at, cell, as_time)
                elif isinstance(cell, int | float):
                    sheet.write_number(number, at, cell)
                elif cell:
                    _write_text(sheet, number, at, cell, as_text)
        for at, name in enumerate(columns):
            longest = max((len(_shown(row[at])) for row in rows[:1000]), default=0)
            sheet.set_column(at, at, min(max(longest, len(name)) + 3, 60))
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(rows), len(columns) - 1)
    return data.getvalue()


def _write_text(sheet: Any, row: int, column: int, text: str, form: Any) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take this for its own markup, and copy it into the file unescaped.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], form)
    else:
        sheet.write_string(row, column, text, form)
