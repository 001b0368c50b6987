"""`taktsight report`: for each recipe, whether the camera beats the standard time."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from taktsight.options import DEFAULT_DB, Db, Format, Out, OutputFormat
from taktsight.progress import progress_bar

if TYPE_CHECKING:
    from datetime import tzinfo

    from taktsight_api.v1.event_service_pb2 import EstimateReport, GetEstimateReportRequest

app = typer.Typer()

TIMEOUT_S = 3600


@app.command()
def report(
    db: Db = DEFAULT_DB,
    server: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="Ask this running scheduler, in place of --db."),
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="Default: 30 days before the end.")
    ] = None,
    until: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="A date includes its day. Default: the log's end."),
    ] = None,
    form: OutputFormat = Format.TABLE,
    out: Out = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw it, as .png, .svg or .pdf.")
    ] = None,
) -> None:
    """Show for each recipe whether the camera beats the standard time. Works while serving."""
    from scheduler.tables.accuracy import listing, write_plot
    from scheduler.tables.gantt import check_picture
    from scheduler.tables.writing import check_destination, write_table

    if plot:
        check_picture(plot)
    if out:
        check_destination(out)
    with progress_bar("Judging", None):
        found, zone = _of_server(server, since, until) if server else _of_log(db, since, until)
    start, end = (time.ToDatetime(zone) for time in (found.start_time, found.end_time))
    period = f"{start:%Y-%m-%d %H:%M} to {end:%Y-%m-%d %H:%M} ({zone})"
    write_table(*listing(found.recipes), out or sys.stdout, None if out else form)
    if plot:
        write_plot(found.recipes, period, plot)
    sys.stdout.flush()
    print(*_notes(found, period), sep="\n", file=sys.stderr)


def _of_log(db: str, since: str | None, until: str | None) -> tuple["EstimateReport", "tzinfo"]:
    from scheduler.domain.plant.site import zone_of
    from scheduler.store.log import open_reader
    from scheduler.store.periods import estimate_report
    from scheduler.store.replay import load_state

    with open_reader(db) as log:
        zone = zone_of(load_state(log).site)
        return estimate_report(log, _request(since, until, zone)), zone


def _of_server(
    server: str, since: str | None, until: str | None
) -> tuple["EstimateReport", "tzinfo"]:
    from scheduler.domain.plant.site import zone_of
    from taktsight_api.client import Client
    from taktsight_api.v1.site_service_pb2 import GetSiteRequest

    with Client(server) as client:
        zone = zone_of(client.site.GetSite(GetSiteRequest()))
        request = _request(since, until, zone)
        return client.events.GetEstimateReport(request, timeout=TIMEOUT_S), zone


def _request(since: str | None, until: str | None, zone: "tzinfo") -> "GetEstimateReportRequest":
    from scheduler.domain.facts import stamp
    from scheduler.tables.values import parse_time
    from taktsight_api.v1.event_service_pb2 import GetEstimateReportRequest

    return GetEstimateReportRequest(
        start_time=None if since is None else stamp(parse_time(since, zone)),
        end_time=None if until is None else stamp(parse_time(until, zone, end_of_day=True)),
    )


def _notes(found: "EstimateReport", period: str) -> list[str]:
    from scheduler.domain.reporting.trials import LEAST_OPERATIONS
    from taktsight_api.v1.event_service_pb2 import Accuracy

    if not found.recipes:
        return [f"No operation with a camera's estimates finished from {period}."]
    reasons = {
        Accuracy.VERDICT_TOO_FEW_OPERATIONS: f"A verdict needs {LEAST_OPERATIONS} operations.",
        Accuracy.VERDICT_UNCONFIRMED: "A verdict needs finishes from the MES or a person.",
    }
    verdicts = {recipe.verdict for recipe in found.recipes}
    return [
        f"Mean errors of the predicted finish, {period}.",
        *(reason for verdict, reason in reasons.items() if verdict in verdicts),
    ]
