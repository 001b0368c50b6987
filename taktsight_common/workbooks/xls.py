"""xls, the workbooks of Excel up to 2003, which many ERPs still write. xlrd reads them."""

import io
from datetime import timedelta
from typing import Any

from taktsight_common.workbooks.archives import check_text
from taktsight_common.workbooks.cells import Grid, Merged, check_span, formatter


class XlsBook:
    """An old Excel workbook with its number formats."""

    def __init__(self, data: bytes) -> None:
        import xlrd

        try:
            self._book = xlrd.open_workbook(
                file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO()
            )
        except Exception as error:  # It raises whatever a damaged file makes it run into.
            raise ValueError from error
        sheets = self._book.sheets()
        check_span(sum(sheet.nrows * sheet.ncols for sheet in sheets))
        self.tabs = {sheet.name: not sheet.visibility for sheet in sheets}

    def read(self, title: str) -> tuple[Grid, list[Merged]]:
        sheet = self._book.sheet_by_name(title)
        grid = [[self._value(cell) for cell in row] for row in sheet.get_rows()]
        check_text(sum(len(cell) for row in grid for cell in row if isinstance(cell, str)))
        return grid, [(top, end - 1, left) for top, end, left, _ in sheet.merged_cells]

    def _value(self, cell: Any) -> Any:
        import xlrd

        book, value = self._book, cell.value
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return bool(value)
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code[value]
        if isinstance(value, str):
            return value
        code = book.format_map[book.xf_list[cell.xf_index].format_key].format_str or ""
        if cell.ctype == xlrd.XL_CELL_DATE and (value < 1462 or code.startswith("[h")):
            value = timedelta(days=value)
        elif cell.ctype == xlrd.XL_CELL_DATE:
            moment = xlrd.xldate_as_datetime(value, book.datemode)
            value = moment if value % 1 else moment.date()
        return change(value) if (change := formatter(code)) else value
