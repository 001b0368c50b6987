"""`taktsight report`: how the stations ran, and whether the cameras beat the standard times."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from taktsight.options import DEFAULT_DB, Db, Format, Out, OutputFormat
from taktsight.progress import progress_bar
from taktsight_api.errors import BadInput

if TYPE_CHECKING:
    from datetime import tzinfo

    from google.protobuf.timestamp_pb2 import Timestamp

    from taktsight_api.v1.event_service_pb2 import EstimateReport, StationReport

    Reports = tuple[EstimateReport, StationReport, tzinfo]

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
    stations: Annotated[
        bool, typer.Option("--stations", help="Only the stations' table, also as CSV or JSON.")
    ] = False,
    predictions: Annotated[
        bool,
        typer.Option("--predictions", help="Only the predictions' table, also as CSV or JSON."),
    ] = False,
    form: OutputFormat = Format.TABLE,
    out: Out = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the estimates, as .png, .svg or .pdf.")
    ] = None,
) -> None:
    """Show each station's running time, stops and cycle times, how past predictions and promises
    held, and for each recipe whether the camera beats the standard time. Works while serving."""
    from scheduler.tables.accuracy import listing, write_plot
    from scheduler.tables.durations import prediction_listing
    from scheduler.tables.gantt import check_picture
    from scheduler.tables.stations import station_listing
    from scheduler.tables.writing import check_destination, write_table

    if stations and predictions:
        raise BadInput("give only one of --stations and --predictions")
    if plot:
        check_picture(plot)
    if out:
        check_destination(out)
    with progress_bar("Judging", None):
        found, ran, zone = _of_server(server, since, until) if server else _of_log(db, since, until)
    start, end = (time.ToDatetime(zone) for time in (found.start_time, found.end_time))
    period = f"{start:%Y-%m-%d %H:%M} to {end:%Y-%m-%d %H:%M} ({zone})"
    parts = station_listing(ran.stations), prediction_listing(found)
    if form == Format.TABLE and not (stations or predictions or out):
        for part in (part for part in parts if part[1]):
            write_table(*part, sys.stdout)
            print()
    table = parts[0] if stations else parts[1] if predictions else listing(found.recipes)
    write_table(*table, out or sys.stdout, None if out else form)
    if plot:
        write_plot(found.recipes, period, plot)
    sys.stdout.flush()
    ran_note = f"The stations from {period}." if ran.stations else f"No station ran from {period}."
    held_note = f"Factors by which predicted durations were off, and what held, {period}."
    notes = [ran_note] if stations else [held_note] if predictions else _notes(found, period)
    print(*notes, sep="\n", file=sys.stderr)


def _of_log(db: str, since: str | None, until: str | None) -> "Reports":
    from scheduler.domain.plant.site import zone_of
    from scheduler.store.log import open_reader
    from scheduler.store.periods import estimate_report, station_report
    from scheduler.store.replay import load_state
    from taktsight_api.v1.event_service_pb2 import GetEstimateReportRequest, GetStationReportRequest

    with open_reader(db) as log:
        zone = zone_of(load_state(log).site)
        period = _period(since, until, zone)
        estimates = estimate_report(log, GetEstimateReportRequest(**period))
        return estimates, station_report(log, GetStationReportRequest(**period)), zone


def _of_server(server: str, since: str | None, until: str | None) -> "Reports":
    from scheduler.domain.plant.site import zone_of
    from taktsight_api.client import Client
    from taktsight_api.v1.event_service_pb2 import GetEstimateReportRequest, GetStationReportRequest
    from taktsight_api.v1.site_service_pb2 import GetSiteRequest

    with Client(server) as client:
        zone = zone_of(client.site.GetSite(GetSiteRequest()))
        period, events = _period(since, until, zone), client.events
        return (
            events.GetEstimateReport(GetEstimateReportRequest(**period), timeout=TIMEOUT_S),
            events.GetStationReport(GetStationReportRequest(**period), timeout=TIMEOUT_S),
            zone,
        )


def _period(since: str | None, until: str | None, zone: "tzinfo") -> dict[str, "Timestamp | None"]:
    from scheduler.domain.facts import stamp
    from scheduler.tables.values import parse_time

    return {
        "start_time": None if since is None else stamp(parse_time(since, zone)),
        "end_time": None if until is None else stamp(parse_time(until, zone, end_of_day=True)),
    }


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
