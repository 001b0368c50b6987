"""Reads a table of orders into jobs.

`headings` says what a heading means, `layouts` brings other shapes to one row an operation,
`columns` finds the columns, `cells` reads their values, and `jobs` builds and checks the jobs.
"""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from scheduler.domain.work.jobs import id_of
from scheduler.planning.model.plan import duration_text
from scheduler.tables.orders import layouts
from scheduler.tables.orders.columns import find_columns
from scheduler.tables.orders.headings import Headings
from scheduler.tables.orders.jobs import JobBuilder
from scheduler.tables.reading import Reading
from taktsight_api.errors import BadInput
from taktsight_api.v1.job_service_pb2 import BatchChangeJobsRequest
from taktsight_api.v1.site_pb2 import Site
from taktsight_api.v1.work_pb2 import Job
from taktsight_common.exports import printable
from taktsight_common.faults import BadFile, Fault
from taktsight_common.sheets import parse_sheet, read_bytes

_NO_OPTIONS = Reading()


class Orders(list[Job]):
    """A file's jobs in the order of their first rows, and what the user should know of them."""

    def __init__(self, jobs: Iterable[Job], notes: list[str], assumes_minutes: bool) -> None:
        super().__init__(jobs)
        self.notes, self.assumes_minutes = notes, assumes_minutes


def read_orders(path: Path, site: Site, reading: Reading = _NO_OPTIONS) -> Orders:
    return parse_orders(read_bytes(path), str(path), site, reading)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A table is a million objects without a cycle, which Python would search again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_collector_paused()
def parse_orders(data: bytes, name: str, site: Site, reading: Reading = _NO_OPTIONS) -> Orders:
    """Raises one `BadFile` that lists every fault."""
    try:
        headings = Headings(reading)
        sheet = parse_sheet(data, name, headings.is_header, reading.sheet)
        sheet, notes = layouts.one_row_a_step(sheet, headings, site)
        sheet, columns = find_columns(sheet, headings)
        sheet = replace(sheet, rows=layouts.plain_rows(sheet, columns))
        builder = JobBuilder(sheet, columns, site, reading)
        jobs = builder.jobs()
    except BadFile:
        raise
    except BadInput as error:  # It concerns the whole file, and may begin with its name.
        cause = str(error).removeprefix(f"{name}: ")
        raise BadFile([Fault(cause, "file", file=name * (cause != str(error)))]) from None
    return Orders(jobs, notes + builder.notes, builder.assumes_minutes())


def import_request(jobs: list[Job], preview: bool = False) -> BatchChangeJobsRequest:
    """Adds the jobs that are new, and brings the others into line with the file."""
    request = BatchChangeJobsRequest(validate_only=preview)
    for job in jobs:
        request.changes.add(
            update={"job": job, "update_mask": {"paths": ["*"]}, "allow_missing": True}
        )
    return request


def order_note(orders: Orders, preview: bool = False) -> str:
    """A line for each note. A preview shows the load, so that hours read as minutes stand out."""
    notes = list(orders.notes)
    if preview and orders.assumes_minutes:
        job, steps = orders[0], (step for job in orders for step in job.operations)
        total_s = sum(min(option.duration.seconds for option in step.options) for step in steps)
        first = duration_text(job.operations[0].options[0].duration.seconds)
        notes.append(
            f"the durations name no unit, so they are minutes: {job.operations[0].operation_id} "
            f"of job {id_of(job)} takes {first}, and all the work {total_s / 3600:,.1f} h"
        )
    return "\n".join(printable(f"Note: {note}.") for note in notes)
