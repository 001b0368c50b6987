"""`taktsight schedule`: the running scheduler's plan."""

import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from taktsight.options import DEFAULT_SERVER, Format, Out, OutputFormat, Server

if TYPE_CHECKING:
    from taktsight_api.client import Client

app = typer.Typer()

PLANNER_WAIT_S = 5


@app.command()
def schedule(
    server: Server = DEFAULT_SERVER,
    at: Annotated[
        str | None, typer.Option(metavar="POSITION|TIME", help="As it was then, by recorded time.")
    ] = None,
    form: OutputFormat = Format.TABLE,
    out: Out = None,
    resource: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Its dispatch list. Repeatable.")
    ] = None,
    job: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Only this job. Repeatable.")
    ] = None,
    late: Annotated[bool, typer.Option("--late", help="Only jobs that end late.")] = False,
    at_risk: Annotated[
        bool, typer.Option("--at-risk", help="Only jobs whose dates are at risk.")
    ] = False,
    finished: Annotated[
        bool, typer.Option("--finished", help="Also finished operations, as they ran.")
    ] = False,
) -> None:
    """Print the plan. The exit status is 1 if it is stale."""
    from scheduler.domain.facts import stamp_us
    from scheduler.domain.plans.plan_messages import expected_row
    from scheduler.domain.plant.site import zone_of
    from scheduler.tables.plans import write_plan
    from taktsight.moments import parse_moment
    from taktsight_api.client import Client, pages
    from taktsight_api.errors import BadInput, Failure
    from taktsight_api.v1.plan_service_pb2 import GetPlanRequest
    from taktsight_api.v1.site_pb2 import Site
    from taktsight_api.v1.site_service_pb2 import GetSiteRequest

    request = GetPlanRequest(
        resources=resource, jobs=job, late_only=late, show_finished=finished, page_size=5_000
    )
    with Client(server) as client:
        if at is not None:
            moment = parse_moment(at, zone_of(client.site.GetSite(GetSiteRequest())))
            if moment.recorded_us is None:
                request.position = moment.position or 0
            else:
                request.time.CopyFrom(stamp_us(moment.recorded_us))
        if at_risk and at is not None:
            raise BadInput("--at-risk is for the present plan, so it takes no --at")
        if at is None:
            _await_planner(client)
        if at_risk:
            request.jobs[:] = _at_risk(client, job) or [""]
        plan = list(pages(client.plans.GetPlan, request))
    placements = [placement for page in plan for placement in page.placements]
    write_plan(
        map(expected_row, placements),
        out or sys.stdout,
        zone_of(Site(timezone=plan[0].timezone)),
        None if out else form,
    )
    if plan[0].stale_reason:
        raise Failure(plan[0].stale_reason)


def _await_planner(client: "Client") -> None:
    """Gives it a moment to take in the latest bookings. A busy one does not hold up the listing."""
    from taktsight_api.errors import Failure
    from taktsight_api.v1.plan_service_pb2 import GetPlanRequest

    request = GetPlanRequest(jobs=[""])
    if not (latest := client.plans.GetPlan(request)).stale_reason:
        request.min_position = latest.position
        with suppress(Failure):
            client.plans.GetPlan(request, timeout=PLANNER_WAIT_S)


def _at_risk(client: "Client", jobs: list[str] | None) -> list[str]:
    from taktsight_api.client import pages
    from taktsight_api.v1.plan_service_pb2 import ListChancesRequest

    listed = pages(client.plans.ListChances, ListChancesRequest(jobs=jobs, at_risk_only=True))
    return [entry.job for page in listed for entry in page.entries]
