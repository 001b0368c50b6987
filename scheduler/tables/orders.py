"""Orders: a table with a row for each operation, read into jobs."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, TypeAlias

from scheduler.domain.limits import DURATION_S
from scheduler.domain.work.jobs import Offer, id_of, job_faults
from scheduler.tables.cells import Cells
from scheduler.tables.columns import REQUIRED, Column, Headings
from scheduler.tables.reading import Reading
from scheduler.tables.texts import MAX_FAULTS_SHOWN, fold, printable, refusal
from scheduler.tables.values import whole_seconds
from taktsight_api.errors import BadInput
from taktsight_api.v1 import site_pb2, work_pb2
from taktsight_api.v1.job_service_pb2 import BatchChangeJobsRequest
from taktsight_common.sheets import Sheet, parse_sheet, read_bytes

MAX_OPTIONS = 10_000_000
"""Pairs of an operation and a resource that can run it."""

_AS_IT_COMES = Reading()
_REMARK = re.compile(r"#(?:\s|$)|(?:grand |sub)?(?:totals?|sum|summe|gesamt)\b", re.IGNORECASE)
_OF_JOB = ("release", "due", "weight", "gain", "penalty")
_COLUMN_OF_FIELD = {
    "name": "job",
    "release_time": "release",
    "due_time": "due",
    "operation_id": "operation",
    "options": "resources",
    "resource": "resources",
    "independent": "after",
    "uninterrupted": "split",
}

_Routing: TypeAlias = dict[str, list[int]]
"""A job's operations, each with the indices of its rows."""


def read_orders(
    path: Path, site: site_pb2.Site, reading: Reading = _AS_IT_COMES
) -> list[work_pb2.Job]:
    """The jobs in the order of their first rows, or one BadInput that lists every fault."""
    return parse_orders(read_bytes(path), str(path), site, reading)


def parse_orders(
    data: bytes, name: str, site: site_pb2.Site, reading: Reading = _AS_IT_COMES
) -> list[work_pb2.Job]:
    headings = Headings(reading)
    sheet = parse_sheet(data, name, headings.is_header, reading.sheet)
    columns = headings.columns(sheet)
    at = columns["resources"].index
    rows = [row for row in sheet.rows if (at and row[1][at]) or not _is_remark(row[1], columns)]
    orders = _Orders(replace(sheet, rows=rows), columns, site, reading)
    jobs = list(orders.jobs())
    faults = orders.faults()
    if first := next(faults, None):
        raise refusal(chain([first], faults))
    return jobs


def import_request(jobs: list[work_pb2.Job], preview: bool = False) -> BatchChangeJobsRequest:
    """Adds the jobs that are new, and brings the others into line with the file."""
    request = BatchChangeJobsRequest(validate_only=preview)
    for job in jobs:
        request.changes.add(
            update={"job": job, "update_mask": {"paths": ["*"]}, "allow_missing": True}
        )
    return request


def order_note(jobs: list[work_pb2.Job]) -> str:
    """Rows decide the routing, so a sheet that was sorted by machine puts step 20 before 10."""
    doubts = (
        f"job {id_of(job)} runs operation {first.operation_id} before {then.operation_id}"
        for job in jobs
        for first, then in pairwise(job.operations)
        if (first.operation_id.isdecimal() and then.operation_id.isdecimal())
        and int(first.operation_id) > int(then.operation_id)
        and not (then.after or then.independent)
    )
    if not (doubt := next(doubts, "")):
        return ""
    return printable(f"Note: {doubt}, as its rows have it. If that is not meant, sort the rows.")


def _is_remark(cells: list[str], columns: dict[str, Column]) -> bool:
    """A comment or a row of totals: a label in the first cell, and no operation beside it."""
    others = (columns[name].index for name in REQUIRED[:3])
    return bool(_REMARK.match(cells[0])) and not any(cells[at] for at in others if at)


class _Orders:
    """A table's values by column, and the faults found so far. Rows go by their index."""

    def __init__(
        self, sheet: Sheet, columns: dict[str, Column], site: site_pb2.Site, reading: Reading
    ) -> None:
        self._sheet, self._columns, self._offer = sheet, columns, Offer(site)
        self._values: dict[str, list[Any]] = {}
        self._faults: dict[tuple[int, str], list[str]] = {}
        cells = Cells(sheet, columns, site, reading)
        for name in columns:
            self._values[name], causes = cells.read(name)
            self._faults.update({(row, name): [cause] for row, cause in causes.items()})
        self._unreadable, self._fault_count = set(self._faults), len(self._faults)
        given = [name for name in columns if name not in REQUIRED]
        self._of_job = [name for name in given if name in _OF_JOB]
        self._of_operation = [name for name in given if name not in _OF_JOB]
        if sum(map(len, filter(None, self._values["resources"]))) > MAX_OPTIONS:
            raise BadInput(f"{sheet.name}: names more than the limit of {MAX_OPTIONS:,} resources")

    def faults(self) -> Iterator[str]:
        for row, name in sorted(self._faults, key=lambda at: (at[0], self._column(at[1]))):
            place = f"{self._sheet.name}, row {self._number(row)}, column {self._column(name)[1]}"
            yield from (f"{place}: {cause}" for cause in dict.fromkeys(self._faults[row, name]))

    def jobs(self) -> Iterator[work_pb2.Job]:
        """Stops early once there are more faults than a refusal shows."""
        routings: dict[str, _Routing] = {}
        ids = zip(self._values["job"], self._values["operation"], strict=True)
        for row, (job_id, operation_id) in enumerate(ids):
            if job_id and operation_id:
                routings.setdefault(job_id, {}).setdefault(operation_id, []).append(row)
        self._check_spellings(routings)
        for job_id, routing in routings.items():
            job = self._job(job_id, routing)
            operations = list(routing.values())
            for fault in job_faults(job, self._offer):
                self._fault(*self._place(fault.field, operations), str(fault))
                if self._fault_count > MAX_FAULTS_SHOWN:
                    return
            yield job

    def _check_spellings(self, routings: dict[str, _Routing]) -> None:
        """A slip of the shift key must not cut a job in two, or add an operation to it."""
        folded = {name: fold(name) for name in {name for r in routings.values() for name in r}}
        has_twins = len(set(folded.values())) < len(folded)
        jobs: dict[str, str] = {}
        for job_id, routing in routings.items():
            twin = jobs.setdefault(fold(job_id), job_id)
            # Two jobs that each have an operation "10" are plainly two.
            if twin != job_id and routing.keys().isdisjoint(routings[twin]):
                self._also_written(next(iter(routing.values()))[0], "job", job_id, twin)
            operations: dict[str, str] = {}
            for name, rows in routing.items() if has_twins else ():
                if (twin := operations.setdefault(folded[name], name)) != name:
                    self._also_written(rows[0], "operation", name, twin)

    def _also_written(self, row: int, column: str, name: str, twin: str) -> None:
        cause = f"{name!r} is also written {twin!r}; write it one way, or give it another id"
        self._fault(row, column, cause)

    def _job(self, job_id: str, routing: _Routing) -> work_pb2.Job:
        job = work_pb2.Job(name=f"jobs/{job_id}")
        all_rows = sorted(row for rows in routing.values() for row in rows)
        for name in self._of_job:
            if (value := self._agreed(name, all_rows, "job")) is None:
                continue
            if name in ("release", "due"):
                getattr(job, f"{name}_time").seconds = value
            else:
                setattr(job, name, value)
        for operation_id, rows in routing.items():
            operation = job.operations.add(operation_id=operation_id)
            for resource, row in self._options(rows).items():
                duration_s = self._duration_s(row, rows)
                operation.options.add(resource=resource).duration.seconds = duration_s
            for name in self._of_operation:
                if (value := self._agreed(name, rows, "operation")) is not None:
                    _set(operation, name, value)
        return job

    def _duration_s(self, row: int, rows: list[int]) -> int:
        """For the whole quantity, which may stand on any of the operation's rows."""
        seconds = self._values["duration"][row] or 0
        if not self._columns["duration"].per_piece:
            return seconds
        counted = "quantity" in self._columns
        if (pieces := self._agreed("quantity", rows, "operation") if counted else None) is None:
            cause = "the duration is for one piece, so the operation needs a quantity"
            self._fault(row, "quantity" if counted else "duration", cause)
        # Past the limit it is refused, whatever its size.
        return whole_seconds(min(seconds * (pieces or 0), 2 * DURATION_S))

    def _options(self, rows: list[int]) -> dict[str, int]:
        """The row that names each of an operation's resources."""
        options: dict[str, int] = {}
        for row in rows:
            for resource in self._values["resources"][row] or ():
                if (first := options.setdefault(resource, row)) != row:
                    self._fault(
                        row,
                        "resources",
                        f"row {self._number(first)} has this operation on {resource!r} already; "
                        "a step that is done twice needs two operation ids",
                    )
        return options

    def _agreed(self, name: str, rows: list[int], owner: str) -> Any:
        """The value that any of the rows gives, if none gives another."""
        values, first = self._values[name], None
        if len(rows) == 1:
            return values[rows[0]]
        for row in rows:
            if values[row] is None:
                continue
            if first is None:
                first = row
            elif values[row] != values[first]:
                here, there = (
                    self._sheet.rows[r][1][self._columns[name].index] for r in (row, first)
                )
                self._fault(
                    row,
                    name,
                    f"{here[:100]!r} disagrees with {there[:100]!r} in row {self._number(first)}, "
                    f"of the same {owner}",
                )
        return None if first is None else values[first]

    def _place(self, field: str, operations: list[list[int]]) -> tuple[int, str]:
        """The row and column that gave a field such as `operations[2].options[0].duration`."""
        indices = dict(re.findall(r"(\w+)\[(\d+)\]", field))
        names = (_COLUMN_OF_FIELD.get(word, word) for word in re.findall(r"[a-z_]+", field))
        known = [name for name in names if name in self._columns]
        name = (
            "pin" if "pin" in known else known[-1] if known else "operation" if indices else "job"
        )
        if "operations" not in indices:
            rows = operations[0] if name == "job" else sorted(r for o in operations for r in o)
        elif "options" not in indices:
            rows = operations[int(indices["operations"])]
        else:
            rows = operations[int(indices["operations"])]
            rows = [list(self._options(rows).values())[int(indices["options"])]]
        return next((row for row in rows if self._values[name][row] is not None), rows[0]), name

    def _fault(self, row: int, name: str, cause: str) -> None:
        if (row, name) not in self._unreadable:
            self._faults.setdefault((row, name), []).append(cause)
            self._fault_count += 1

    def _number(self, row: int) -> int:
        return self._sheet.rows[row][0]

    def _column(self, name: str) -> tuple[int, str]:
        return self._columns[name].index, self._columns[name].heading


def _set(operation: work_pb2.Operation, name: str, value: Any) -> None:
    match name:
        case "after":
            operation.after.extend(value)
            operation.independent = not value
        case "lag":
            operation.lag.seconds = value
        case "split":
            operation.uninterrupted = not value
        case "pin":
            operation.pin.start_time.seconds = value
        case _:
            setattr(operation, name, value)
