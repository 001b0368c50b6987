"""Reads a table of bookings: one row for each booking, or one for each stretch of work."""

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from scheduler.domain.commands.bookings import ENTRIES_CHECKED
from scheduler.domain.facts import optional_stamp
from scheduler.domain.work.timeline import FINISH, PAUSE, PROGRESS, START, STRETCH
from scheduler.tables.reading import DecimalMark, Reading
from scheduler.tables.texts import fold, unknown
from scheduler.tables.values import parse_number, parse_time, shown_date_order
from taktsight_api.errors import BadInput
from taktsight_api.v1.job_service_pb2 import BookRequest
from taktsight_api.v1.work_pb2 import Booking
from taktsight_common.faults import BadFile, Fault, fault_of
from taktsight_common.sheets import Sheet, parse_sheet, read_bytes
from taktsight_common.workbooks.cells import Formatted

_HEADINGS = {
    "job": "order, work order, job id, order no, case, case id, auftrag, fertigungsauftrag",
    "operation": "op, step, activity, operation id, vorgang, arbeitsgang",
    "booking": "action, event, kind, buchung",
    "time": "at, timestamp, zeit, zeitpunkt",
    "start": "start time, start timestamp, started, from, beginn, von",
    "end": "end time, end timestamp, complete timestamp, finish, finished, to, ende, bis",
    "resource": "machine, work center, work centre, maschine, arbeitsplatz",
    "operator": "worker, worker id, employee, mitarbeiter",
    "done": "good, good quantity, qty completed, completed qty, pieces, yield, gutmenge",
    "scrap": "scrap quantity, qty rejected, rejected, ausschuss",
    "reason": "grund",
    "report_type": "time type, zeitart",
    "part": "part desc, part description, part no, part number, item, product, artikel, material",
}
_SETUPS = ("s", "setup", "set-up", "set up", "rüsten", "rusten", "ruesten", "rüstzeit")
"""The values of `report_type` that mark a setup. Any other is work."""
_KINDS = {
    "start": START,
    "setup": START,
    "resume": START,
    "progress": PROGRESS,
    "count": PROGRESS,
    "pause": PAUSE,
    "finish": FINISH,
}
_TIMES, _COUNTS = ("time", "start", "end"), ("done", "scrap")
_CURE = "name it with --column YOURS={}"


class Bookings(NamedTuple):
    """A table's bookings, each with its row, and the columns that were left out."""

    entries: list[tuple[int, BookRequest.Entry]]
    unused: list[str]
    parts: dict[str, str]
    """By job, where the table names them."""


def read_bookings(path: Path, zone: ZoneInfo, reading: Reading) -> Bookings:
    """Raises one `BadFile` that lists every fault."""
    meanings = _meanings(reading)

    def is_header(cells: list[str]) -> bool:
        return {"job", "operation"} <= {meanings.get(_key(cell)) for cell in cells}

    sheet = parse_sheet(read_bytes(path), str(path), is_header, reading.sheet, reading.encoding)
    columns = _columns(sheet, meanings)
    if len(sheet.rows) > ENTRIES_CHECKED:
        raise BadInput(f"{path}: has more than the limit of {ENTRIES_CHECKED:,} bookings")
    parsers, entries, parts = _parsers(sheet, columns, zone, reading), [], {}

    def faults() -> Iterator[Fault]:
        for row, cells in sheet.rows:
            values, name = {}, ""
            try:
                for name, index in columns.items():
                    if cells[index]:
                        values[name] = parsers.get(name, _shown)(cells[index])
                    elif name in ("job", "operation", "booking", "time", "start"):
                        raise BadInput("is empty")
                name = "end"
                words = (cells[columns[n]] for n in columns.keys() & {"booking", "report_type"})
                entries.append((row, _entry(values, any(fold(w) in _SETUPS for w in words))))
                if "part" in values:
                    parts[values["job"]] = values["part"]
            except BadInput as error:
                fault, column = fault_of(error), sheet.header[columns[name]]
                yield Fault(
                    fault.cause, fault.kind, fault.option, file=str(path), row=row, column=column
                )

    if (refusal := BadFile(faults())).faults:
        raise refusal
    left_out = set(columns.values())
    ignored = {_key(heading) for heading in reading.ignore}
    unused = [h for n, h in enumerate(sheet.header) if n not in left_out and _key(h) not in ignored]
    return Bookings(entries, [] if "*" in reading.ignore else list(filter(None, unused)), parts)


def _key(heading: str) -> str:
    return re.sub(r"[\W_]+", "", fold(heading))


def _meanings(reading: Reading) -> dict[str, str]:
    """Our name for each heading. One that the user names takes the place of the usual ones."""
    for ours in set(reading.columns.values()) - _HEADINGS.keys():
        raise BadInput(unknown("column", ours, _HEADINGS))
    usual = {
        _key(heading): ours
        for ours, others in _HEADINGS.items()
        for heading in (ours, *others.split(","))
        if ours not in reading.columns.values()
    }
    meanings = usual | {_key(theirs): ours for theirs, ours in reading.columns.items()}
    ignored = {_key(heading) for heading in reading.ignore}
    return {heading: ours for heading, ours in meanings.items() if heading not in ignored}


def _columns(sheet: Sheet, meanings: dict[str, str]) -> dict[str, int]:
    def fault(cause: str, cure: str) -> Fault:
        return Fault(cause, "file", cure, file=sheet.name, row=sheet.header_row)

    columns, faults = dict[str, int](), []
    for index, heading in enumerate(sheet.header):
        ours = meanings.get(_key(heading))
        if ours and columns.setdefault(ours, index) != index and ours != "part":
            both = f"{sheet.header[columns[ours]]!r} and {heading!r}"
            faults.append(fault(f"{both} both mean {ours}", "leave one out with --ignore"))
    by_stretch = columns.keys() & {"start", "end"}
    if by_stretch and columns.keys() & {"booking", "time"}:
        cause = "a table has either `start` and `end`, or `booking` and `time`"
        faults.append(fault(cause, "leave the others out with --ignore"))
    needed = ("job", "operation", *(("start", "end") if by_stretch else ("booking", "time")))
    missing = (name for name in needed if name not in columns)
    faults += [fault(f"there is no column {name!r}", _CURE.format(name)) for name in missing]
    if faults:
        raise BadFile(faults)
    return columns


def _parsers(
    sheet: Sheet, columns: dict[str, int], zone: ZoneInfo, reading: Reading
) -> dict[str, Callable[[str], Any]]:
    times = (cells[columns[name]] for name in columns.keys() & _TIMES for _, cells in sheet.rows)
    time = cache(partial(parse_time, zone=zone, dates=reading.dates or shown_date_order(times)))
    shown = sheet.decimal_comma_in([columns[name] for name in columns.keys() & _COUNTS], False)
    comma = reading.decimal == DecimalMark.COMMA if reading.decimal else shown
    count = partial(parse_number, decimal_comma=comma)
    return {**dict.fromkeys(_TIMES, time), **dict.fromkeys(_COUNTS, count), "booking": _kind}


def _shown(cell: str) -> str:
    return cell.shown if isinstance(cell, Formatted) else cell


def _kind(text: str) -> Booking.Kind.ValueType:
    if (kind := _KINDS.get(fold(text))) is None:
        raise BadInput(unknown("booking", text, _KINDS))
    return kind


def _entry(values: dict[str, Any], is_setup: bool) -> BookRequest.Entry:
    """A stretch that has no end yet is a start."""
    texts: dict[str, Any] = {name: values.get(name) for name in ("resource", "operator", "reason")}
    kind = values.get("booking") or (STRETCH if "end" in values else START)
    counts: dict[str, Any] = {"good": values.get("done"), "scrap": values.get("scrap")}
    if kind == START and "start" in values and any(counts.values()):
        raise BadInput("is empty, but the row has pieces")
    if kind == STRETCH and values["end"] < values["start"]:
        raise BadInput("the stretch ends before it starts")
    booking = Booking(
        kind=kind,
        setup=is_setup and kind in (START, STRETCH),
        time=optional_stamp(values.get("time", values.get("end", values.get("start")))),
        start_time=optional_stamp(values["start"]) if kind == STRETCH else None,
        **texts,
        **(counts if kind != START or any(counts.values()) else {}),
    )
    return BookRequest.Entry(
        name=f"jobs/{values['job']}", operation_id=values["operation"], booking=booking
    )
