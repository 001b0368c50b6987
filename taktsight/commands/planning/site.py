"""`taktsight site`: the running scheduler's site, and master data from tables."""

import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from taktsight.options import (
    DEFAULT_DB,
    DEFAULT_SERVER,
    AddResources,
    Reading,
    Server,
    with_reading,
)

if TYPE_CHECKING:
    from taktsight_api.v1.site_pb2 import Site

app = typer.Typer(name="site", help="Read and change the site.", no_args_is_help=True)


@app.command()
def export(
    server: Server = DEFAULT_SERVER,
    db: Annotated[
        str | None, typer.Option(metavar="URL", help="Read this event log, and ask no server.")
    ] = None,
) -> None:
    """Print the site as a site file, with every change made in the console or over the API.

    If no server runs on this machine, the site is read from the log that `serve` would open.
    """
    from scheduler.tables.site import format_site
    from taktsight_api.client import Client
    from taktsight_api.errors import Failure, Unavailable
    from taktsight_api.v1.site_service_pb2 import GetSiteRequest

    if db:
        site = _site_in(db)
    else:
        try:
            with Client(server) as client:
                site = client.site.GetSite(GetSiteRequest())
        except Unavailable as silence:
            if server != DEFAULT_SERVER:  # The log here may be another plant's.
                raise
            try:
                site = _site_in(os.environ.get("TAKTSIGHT_DB") or DEFAULT_DB)
            except Failure:
                raise Unavailable(f"{silence}; --db reads the site from a log") from None
            print("No server answers, so this is the site in the log.", file=sys.stderr)
    print(format_site(site), end="")


def _site_in(db: str) -> "Site":
    from scheduler.store.log import open_reader
    from scheduler.store.replay import load_state

    with open_reader(db) as log:
        return load_state(log).site


@app.command("import")
@with_reading
def import_tables(
    tables: Annotated[list[Path], typer.Argument(help="CSV files or workbooks.")],
    server: Server = DEFAULT_SERVER,
    site: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Use no server: print this site file with the changes."),
    ] = None,
    preview: Annotated[
        bool, typer.Option("--preview", help="Say what would change, and change nothing.")
    ] = False,
    add_resources: AddResources = False,
    *,
    reading: Reading,
) -> None:
    """Take resources, shifts, holidays, skills, changeovers and routings from tables."""
    from scheduler.tables.master_data import read_master_data
    from scheduler.tables.orders import order_note
    from scheduler.tables.site import format_site, read_site, site_changes, site_request
    from taktsight_api.client import Client
    from taktsight_api.v1.site_service_pb2 import GetSiteRequest

    reading = replace(reading, add_resources=add_resources)
    if site:
        result = read_master_data(tables, old := read_site(site), reading)
        print("" if preview else format_site(result.site), end="")
    else:
        with Client(server) as client:
            result = read_master_data(tables, old := client.site.GetSite(GetSiteRequest()), reading)
            if not preview and (request := site_request(old, result.site)):
                client.site.UpdateSite(request)
    if note := order_note(result):
        print(note, file=sys.stderr)
    title = "The site would change:" if preview else "The site has changed:"
    lines = [f"  {line}" for line in site_changes(old, result.site)]
    report = "\n".join([title, *lines]) if lines else "The site has all of this already."
    print(report, file=sys.stderr if site else sys.stdout)
