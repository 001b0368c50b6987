"""`taktsight import`: orders from a file into the running scheduler."""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from taktsight.options import (
    DEFAULT_SERVER,
    AddResources,
    Reading,
    RoutingsFile,
    Server,
    with_reading,
)
from taktsight.progress import progress_bar
from taktsight_api.errors import BadInput, Failure, NotFound

if TYPE_CHECKING:
    from scheduler.tables.orders import Orders
    from taktsight_api.client import Client
    from taktsight_api.v1.job_service_pb2 import BatchChangeJobsResponse
    from taktsight_api.v1.work_pb2 import Job

app = typer.Typer()

PLAN_WAIT_S = 600
"""A first start compiles the planner, which can take minutes on a small machine."""
NAMES_SHOWN = 10


@app.command("import")
@with_reading
def import_orders(
    orders: Annotated[Path, typer.Argument(help="A CSV file or a workbook.")],
    routings: RoutingsFile = None,
    server: Server = DEFAULT_SERVER,
    preview: Annotated[
        bool, typer.Option("--preview", help="Say what would change, and change nothing.")
    ] = False,
    sync: Annotated[
        bool, typer.Option("--sync", help="Cancel the open jobs that the file does not list.")
    ] = False,
    add_resources: AddResources = False,
    forget_mapping: Annotated[
        bool,
        typer.Option("--forget-mapping", help="Drop the mapping that the site keeps for the file."),
    ] = False,
    wait: Annotated[bool, typer.Option(help="Wait for the plan that includes the orders.")] = True,
    *,
    reading: Reading,
) -> None:
    """Add or update jobs, all or none. What the floor has booked stays."""
    from scheduler.domain.work.jobs import id_of
    from scheduler.tables.orders import import_request, order_note, read_orders
    from scheduler.tables.site import site_changes, site_request
    from taktsight_api.client import Client
    from taktsight_api.v1.site_service_pb2 import GetSiteRequest

    with Client(server) as client:
        site = client.site.GetSite(GetSiteRequest())

        def read(with_new_resources: bool) -> "Orders":
            how = replace(reading, add_resources=with_new_resources, forget_mapping=forget_mapping)
            with progress_bar("Reading", None):
                return read_orders(orders, site, how, routings, partial(known_job, client))

        jobs = read(add_resources or preview or sys.stdin.isatty())
        if jobs.new_resources and not (add_resources or preview or _agrees_to(jobs.new_resources)):
            jobs = read(False)  # It is refused, with the rows that name them.
        if note := order_note(jobs, preview):
            print(note, file=sys.stderr)
        try:
            with progress_bar("Checking" if preview else "Importing", None):
                update = site_request(site, jobs.site)
                if preview or update:  # The site changes only for a file that will be taken.
                    check = import_request(jobs, True, sync, jobs.new_resources)
                    response = client.jobs.BatchChangeJobs(check, timeout=PLAN_WAIT_S)
                if not preview:
                    if update:
                        client.site.UpdateSite(update)
                    request = import_request(jobs, sync=sync)
                    response = client.jobs.BatchChangeJobs(request, timeout=PLAN_WAIT_S)
        except KeyboardInterrupt:
            if not preview:
                print("It may have all been imported, or none. Repeating is safe.", file=sys.stderr)
            raise
        print(f"Importing {orders} would leave these jobs:" if preview else f"Jobs in {orders}:")
        _print_outcomes(jobs, response, sync, preview)
        for line in site_changes(site, jobs.site):
            print(f"In the site, {line}")
        if jobs.new_resources and preview and not add_resources:
            print("To add the new resources, import with --add-resources.")
        if wait and jobs and not preview:
            _await_plan(client, list(map(id_of, jobs)), response.position)


def _agrees_to(resources: list[str]) -> bool:
    from scheduler.tables.texts import printable, some_of

    return typer.confirm(printable(f"The site lacks {some_of(resources)}. Add?"), err=True)


def known_job(client: "Client", job_id: str) -> "Job | None":
    from taktsight_api.v1.job_service_pb2 import GetJobRequest

    try:
        return client.jobs.GetJob(GetJobRequest(name=f"jobs/{job_id}"))
    except (BadInput, NotFound):
        return None


def _print_outcomes(
    jobs: "Orders", response: "BatchChangeJobsResponse", sync: bool, preview: bool
) -> None:
    from scheduler.tables import listings
    from scheduler.tables.texts import printable, some_of

    for outcome, names in listings.outcomes(jobs, response).items():
        why = " (cancelled or closed)" if outcome == "skipped" else ""
        print(printable(f"  {len(names):,} {outcome}{why}: {some_of(names)}"))
    if missing := list(response.missing_jobs):
        closed = "would be cancelled" if preview else "cancelled"
        fate = closed if sync else "left open; --sync would cancel them"
        every = ", ".join(missing)
        print(printable(f"  {len(missing):,} missing from the file, and {fate}: {every}"))
    for line in listings.export_remarks(response):
        print(printable(f"  {line}"))


def _await_plan(client: "Client", names: list[str], position: int) -> None:
    from scheduler.tables.texts import printable
    from taktsight_api.client import pages
    from taktsight_api.v1.plan_service_pb2 import GetPlanRequest

    request = GetPlanRequest(min_position=position, jobs=names, page_size=5_000)
    with progress_bar("Planning", None):
        plan = list(pages(client.plans.GetPlan, request, PLAN_WAIT_S))
    placements = [placement for page in plan for placement in page.placements]
    late = {placement.job for placement in placements if placement.late}
    print(f"Plan revision {plan[0].revision} has them; {len(late):,} late.")
    unplaced = [
        p for p in placements if not p.HasField("start_time") and not p.note.startswith("on hold")
    ]
    if unplaced:
        lines = (printable(f"  {p.operation} of {p.job}: {p.note}") for p in unplaced[:NAMES_SHOWN])
        raise Failure(
            "\n".join((f"imported, but {len(unplaced):,} operations cannot be placed:", *lines))
        )
