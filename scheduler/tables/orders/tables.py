"""Finds a table of orders or routings in a file, with the mapping that the site keeps for it."""

from dataclasses import replace
from typing import NamedTuple

from scheduler.tables.mapping import keep_mapping, kept_mapping, reading_with
from scheduler.tables.orders import layouts
from scheduler.tables.orders.columns import Column, find_columns
from scheduler.tables.orders.frepple import joined_routings
from scheduler.tables.orders.headings import Headings
from scheduler.tables.orders.sub_assemblies import as_linked_jobs
from scheduler.tables.reading import Reading
from taktsight_api.v1.site_pb2 import Site
from taktsight_common.sheets import Sheet, parse_sheet


class Table(NamedTuple):
    """A sheet with one plain row for each step or order, and how it was read."""

    sheet: Sheet
    columns: dict[str, Column]
    reading: Reading
    notes: list[str]


class TableFinder:
    """Tells headers from other rows, for either orders or routings."""

    def __init__(self, site: Site, reading: Reading, of_routings: bool = False) -> None:
        self._site, self._reading, self._of_routings = site, reading, of_routings

    def is_header(self, cells: list[str]) -> bool:
        return self._headings(cells)[0].is_header()

    def read(self, data: bytes, name: str, tab: str) -> Table:
        """Also puts the reading's answers into the site, for the next table of this kind."""
        joined = joined_routings(data, name) if self._of_routings and not tab else None
        sheet = joined or parse_sheet(data, name, self.is_header, tab, self._reading.encoding)
        headings, reading, kept = self._headings(header := sheet.header)
        sheet, notes = layouts.one_row_a_step(sheet, headings, self._site)
        sheet = as_linked_jobs(sheet, headings)
        headings = Headings(reading, sheet.header, self._of_routings)
        sheet, columns, more = find_columns(sheet, headings)
        sheet = replace(sheet, rows=layouts.plain_rows(sheet, columns, bool(headings.erp)))
        if kept:
            notes.append(f"{name} is read with the mapping {kept!r}, which the site keeps")
        keep_mapping(self._site, name, header, self._reading)
        return Table(sheet, columns, reading, notes + more)

    def _headings(self, cells: list[str]) -> tuple[Headings, Reading, str]:
        kept = "" if self._reading.forget_mapping else kept_mapping(self._site, cells)
        reading = reading_with(self._site.mappings[kept], self._reading) if kept else self._reading
        return Headings(reading, cells, self._of_routings), reading, kept
