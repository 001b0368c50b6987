"""`taktsight quote`: when new orders could ship."""

import sys
from dataclasses import replace
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from taktsight.commands.planning.import_orders import known_job
from taktsight.options import DEFAULT_SERVER, Reading, RoutingsFile, Server, with_reading
from taktsight_api.errors import BadInput, Failure

if TYPE_CHECKING:
    from datetime import tzinfo

    from taktsight_api.client import Client
    from taktsight_api.v1.plan_service_pb2 import Quote

app = typer.Typer()

WAIT_S = 600
"""A first start compiles the planner."""
DELAYS_SHOWN = 20


class QuoteFormat(StrEnum):
    """A table for people, or a line of JSON for each job."""

    TABLE = "table"
    JSON = "json"


@app.command()
@with_reading
def quote(
    orders: Annotated[Path | None, typer.Argument(help="A CSV file or a workbook.")] = None,
    probability: Annotated[
        str, typer.Option(metavar="P", help="How likely the promise is to hold: 0.9 or 90%.")
    ] = "0.8",
    accept: Annotated[
        bool, typer.Option("--accept", help="Take the orders, promise them, and publish this plan.")
    ] = False,
    displace: Annotated[
        bool, typer.Option("--displace", help="Let them make other jobs late.")
    ] = False,
    part: Annotated[str, typer.Option(metavar="NAME", help="One order, in place of a file.")] = "",
    quantity: Annotated[float | None, typer.Option(metavar="N", help="Of --part.")] = None,
    job: Annotated[str, typer.Option(metavar="ID", help="For --part; --accept needs it.")] = "",
    routings: RoutingsFile = None,
    form: Annotated[
        QuoteFormat, typer.Option("--format", case_sensitive=False)
    ] = QuoteFormat.TABLE,
    server: Server = DEFAULT_SERVER,
    *,
    reading: Reading,
) -> None:
    """Say when new orders would be finished, what date to promise, and whom they would delay."""
    from scheduler.domain.plant.site import zone_of
    from scheduler.tables.orders import order_note, read_orders
    from scheduler.tables.site import site_request
    from taktsight_api.client import Client
    from taktsight_api.v1.plan_service_pb2 import QuoteJobRequest
    from taktsight_api.v1.site_service_pb2 import GetSiteRequest

    if (part or job or quantity is not None) if orders else (not part or quantity is None):
        raise BadInput("give either a file of orders, or --part and --quantity")
    if part and (routings or (accept and not job)):
        raise BadInput("--routings needs a file of orders" if routings else "--accept needs --job")
    request = QuoteJobRequest(probability=_share(probability), displace=displace)
    with Client(server) as client:
        site = client.site.GetSite(GetSiteRequest())
        if orders:
            how = replace(reading, add_resources=False)
            jobs = read_orders(orders, site, how, routings, partial(known_job, client))
            if not jobs:
                raise BadInput(f"{orders}: has no orders")
            if note := order_note(jobs):
                print(note, file=sys.stderr)
            request.MergeFrom(QuoteJobRequest(jobs=jobs, site=site_request(site, jobs.site)))
        else:
            request.jobs.add(name=job and f"jobs/{job}", part=part, quantity=quantity or 0)
        answer, revision = client.plans.QuoteJob(request, timeout=WAIT_S), 0
        if accept and answer.preview:
            answer, revision = _accept(client, answer)
    _print(answer, form, zone_of(site))
    if unplaced := [line.job for line in answer.lines if not line.HasField("finish_time")]:
        raise Failure(f"job {unplaced[0]} cannot be planned" + ", so none was taken" * accept)
    if form is QuoteFormat.TABLE and revision:
        print(f"\nAccepted and promised. Plan revision {revision} is the plan that was quoted.")
    elif form is QuoteFormat.TABLE and answer.preview:
        print(f"\nTo accept this quote: taktsight confirm {answer.preview}")


def _share(text: str) -> float:
    try:
        number = float(text.strip().removesuffix("%").replace(",", "."))
    except ValueError:
        number = 0
    share = number / 100 if number > 1 or "%" in text else number
    if not 0.5 <= share <= 0.99:
        raise BadInput(f"--probability has to be from 0.5 to 0.99, and is {text!r}")
    return share


def _accept(client: "Client", answer: "Quote") -> tuple["Quote", int]:
    """Nobody has seen the quote yet, so one that is overtaken gives way to the next."""
    from taktsight_api.v1.plan_service_pb2 import ConfirmPreviewRequest

    for _ in range(3):
        request = ConfirmPreviewRequest(preview=answer.preview)
        outcome = client.plans.ConfirmPreview(request, timeout=WAIT_S)
        if outcome.confirmed:
            return answer, outcome.revision
        if not (answer := outcome.quote).preview:
            return answer, 0
    raise Failure(f"{outcome.reason}. The plan keeps changing, and nothing was accepted")


def _print(answer: "Quote", form: QuoteFormat, zone: "tzinfo") -> None:
    import json
    from datetime import datetime

    from scheduler.tables import dates
    from scheduler.tables.writing import write_table

    columns, rows = dates.quoted(answer.lines, zone)
    headings, delays = dates.delayed(answer.effects, zone)
    if form is QuoteFormat.JSON:
        others = [dict(zip(headings, row, strict=True)) for row in delays]
        for row in rows:
            line = dict(zip(columns, row, strict=True)) | {"delays": others}
            print(json.dumps(line, ensure_ascii=False, default=datetime.isoformat))
        return
    write_table(columns, rows, sys.stdout)
    if delays:
        print(f"\nIt delays {len(delays):,} other job{'s' * (len(delays) > 1)}:")
        write_table(headings, delays[:DELAYS_SHOWN], sys.stdout)
    else:
        print("\nIt delays no other job.")
    if len(delays) > DELAYS_SHOWN:
        print(f"and {len(delays) - DELAYS_SHOWN:,} more, which --format json lists")
