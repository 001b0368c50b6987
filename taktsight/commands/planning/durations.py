"""`taktsight durations`: the times that the scheduler has learned, beside their standards."""

import sys
from typing import Annotated

import typer

from taktsight.options import DEFAULT_SERVER, Format, Out, OutputFormat, Server

app = typer.Typer()


@app.command()
def durations(
    wrong: Annotated[bool, typer.Option("--wrong", help="Only standards that are wrong.")] = False,
    server: Server = DEFAULT_SERVER,
    form: OutputFormat = Format.TABLE,
    out: Out = None,
) -> None:
    """List the learned times for a piece and for a setup, beside their standards."""
    from scheduler.tables.durations import duration_listing
    from scheduler.tables.writing import check_destination, write_table
    from taktsight_api.client import Client, pages
    from taktsight_api.v1.event_service_pb2 import ListDurationsRequest

    if out:
        check_destination(out)
    with Client(server) as client:
        request = ListDurationsRequest(wrong_only=wrong, page_size=5_000)
        listed = [one for p in pages(client.events.ListDurations, request) for one in p.durations]
    write_table(*duration_listing(listed), out or sys.stdout, None if out else form)
    if not (listed or wrong):
        print("Nothing is learned until an operation of a named part finishes.", file=sys.stderr)
