"""Reads a table of orders into jobs, and a table of routings for the site.

`tables` finds a table, `headings` and `erps` say what its headings mean, `layouts` brings other
shapes to one row an operation, `columns` finds the columns, `cells` reads their values, and `jobs`
and `routings` build and check what the rows describe.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from scheduler.domain.field_masks import copy_of
from scheduler.domain.plant.site import add_resources
from scheduler.domain.work.jobs import id_of
from scheduler.planning.model.plan import duration_text
from scheduler.tables.orders.frepple import joined_routings
from scheduler.tables.orders.jobs import JobBuilder, KnownJobs
from scheduler.tables.orders.routings import OrderListBuilder, RoutingBuilder
from scheduler.tables.orders.tables import Table, TableFinder
from scheduler.tables.reading import Reading
from taktsight_api.errors import BadInput
from taktsight_api.v1.job_service_pb2 import BatchChangeJobsRequest, Export
from taktsight_api.v1.site_pb2 import Site
from taktsight_api.v1.work_pb2 import Job
from taktsight_common.collector import collector_paused
from taktsight_common.exports import printable
from taktsight_common.faults import BadFile, Fault
from taktsight_common.sheets import read_bytes, tabs_with

_NO_OPTIONS = Reading()


class Orders(list[Job]):
    """A file's jobs in the order of their first rows, and what the user should know of them."""

    def __init__(self, site: Site) -> None:
        super().__init__()
        self.site = copy_of(site)
        """With the routings, the new resources and the mappings that came with the jobs."""
        self.notes: list[str] = []
        self.new_resources: list[str] = []
        self.assumes_minutes = False

    def take_routings(self, data: bytes, name: str, reading: Reading, tab: str = "") -> None:
        with whole_file_faults(name):
            table = TableFinder(self.site, reading, of_routings=True).read(data, name, tab)
            builder = RoutingBuilder(table.sheet, table.columns, self.site, table.reading)
            for part, routing in builder.routings().items():
                self.site.routings[part].CopyFrom(routing)
        self._take_remarks(table, builder)

    def take_orders(self, data: bytes, name: str, reading: Reading, known: KnownJobs) -> None:
        with whole_file_faults(name):
            table = TableFinder(self.site, reading).read(data, name, reading.sheet)
            is_list = "resources" not in table.columns
            routings = TableFinder(self.site, reading, of_routings=True)
            tabs = tabs_with(data, name, routings.is_header) if is_list else []
            for tab in [""] if is_list and joined_routings(data, name) else tabs:
                if tab != table.sheet.tab:
                    self.take_routings(data, name, reading, tab)
            build = OrderListBuilder if is_list else JobBuilder
            builder = build(table.sheet, table.columns, self.site, table.reading)
            builder.known = known
            self.extend(builder.jobs())
        self._take_remarks(table, builder)

    def _take_remarks(self, table: Table, builder: JobBuilder) -> None:
        self.notes += table.notes + builder.notes
        self.assumes_minutes |= builder.assumes_minutes()
        self.new_resources += builder.new_resources
        add_resources(self.site, builder.new_resources)


def read_orders(
    path: Path,
    site: Site,
    reading: Reading = _NO_OPTIONS,
    routings: Path | None = None,
    known: KnownJobs = lambda _: None,
) -> Orders:
    beside = (read_bytes(routings), str(routings)) if routings else None
    return parse_orders(read_bytes(path), str(path), site, reading, beside, known)


@collector_paused()
def parse_orders(
    data: bytes,
    name: str,
    site: Site,
    reading: Reading = _NO_OPTIONS,
    routings: tuple[bytes, str] | None = None,
    known: KnownJobs = lambda _: None,
) -> Orders:
    """Raises one `BadFile` that lists every fault."""
    orders = Orders(site)
    if routings:
        orders.take_routings(*routings, reading)
    orders.take_orders(data, name, reading, known)
    return orders


@contextmanager
def whole_file_faults(name: str) -> Iterator[None]:
    """Turns any other refusal into a `BadFile`. Its text may begin with the file's name."""
    try:
        yield
    except BadFile:
        raise
    except BadInput as error:
        cause = str(error).removeprefix(f"{name}: ")
        raise BadFile([Fault(cause, "file", file=name * (cause != str(error)))]) from None


def import_request(
    jobs: Iterable[Job], preview: bool = False, sync: bool = False, new: Iterable[str] = ()
) -> BatchChangeJobsRequest:
    """Adds the jobs that are new, and brings the others into line with the file.

    `new` are resources that a preview takes as if the site had them.
    """
    export = Export(sync=sync, new_resources=new if preview else ())
    request = BatchChangeJobsRequest(validate_only=preview, export=export)
    for job in jobs:
        request.changes.add(
            update={"job": job, "update_mask": {"paths": ["*"]}, "allow_missing": True}
        )
    return request


def order_note(orders: Orders, preview: bool = False) -> str:
    """A line for each note. A preview shows the load, so that hours read as minutes stand out."""
    notes = list(orders.notes)
    if preview and orders and orders.assumes_minutes:
        job, steps = orders[0], (step for job in orders for step in job.operations)
        total_s = sum(min(option.duration.seconds for option in step.options) for step in steps)
        first = duration_text(job.operations[0].options[0].duration.seconds)
        notes.append(
            f"the durations name no unit, so they are minutes: {job.operations[0].operation_id} "
            f"of job {id_of(job)} takes {first}, and all the work {total_s / 3600:,.1f} h"
        )
    return "\n".join(printable(f"Note: {note}.") for note in notes)
