"""`taktsight import`: orders from a file into the running scheduler."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from taktsight.options import DEFAULT_SERVER, Reading, Server, with_reading
from taktsight.progress import progress_bar
from taktsight_api.errors import Failure

if TYPE_CHECKING:
    from taktsight_api.client import Client

app = typer.Typer()

PLAN_WAIT_S = 600
"""A first start compiles the planner, which can take minutes on a small machine."""
NAMES_SHOWN = 10


@app.command("import")
@with_reading
def import_orders(
    orders: Annotated[Path, typer.Argument(help="A CSV file or a workbook.")],
    server: Server = DEFAULT_SERVER,
    preview: Annotated[
        bool, typer.Option("--preview", help="Say what would change, and change nothing.")
    ] = False,
    wait: Annotated[bool, typer.Option(help="Wait for the plan that includes the orders.")] = True,
    *,
    reading: Reading,
) -> None:
    """Add or update jobs, all or none. Jobs keep their progress, and none is cancelled."""
    from scheduler.domain.work.jobs import id_of
    from scheduler.tables import listings
    from scheduler.tables.orders import import_request, order_note, read_orders
    from scheduler.tables.texts import printable
    from taktsight_api.client import Client
    from taktsight_api.v1.site_service_pb2 import GetSiteRequest

    with Client(server) as client:
        with progress_bar("Reading", None):
            jobs = read_orders(orders, client.site.GetSite(GetSiteRequest()), reading)
            request = import_request(jobs, preview)
        if note := order_note(jobs, preview):
            print(note, file=sys.stderr)
        try:
            with progress_bar("Checking" if preview else "Importing", None):
                response = client.jobs.BatchChangeJobs(request, timeout=PLAN_WAIT_S)
        except KeyboardInterrupt:
            if not preview:
                print("It may have all been imported, or none. Repeating is safe.", file=sys.stderr)
            raise
        print(f"Importing {orders} would leave these jobs:" if preview else f"Jobs in {orders}:")
        for outcome, names in listings.outcomes(jobs, response).items():
            why = " (cancelled or closed)" if outcome == "skipped" else ""
            some = ", ".join(names[:NAMES_SHOWN]) + (", ..." if len(names) > NAMES_SHOWN else "")
            print(printable(f"  {len(names):,} {outcome}{why}: {some}"))
        if wait and jobs and not preview:
            _await_plan(client, list(map(id_of, jobs)), response.position)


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
