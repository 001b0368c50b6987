"""`taktsight events`: export, import, verify and prune the event log."""

import io
import sys
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from taktsight.options import DEFAULT_DB, Db
from taktsight.progress import counted, progress_bar
from taktsight_api.errors import BadInput, Failure

if TYPE_CHECKING:
    from taktsight_api.v1.site_pb2 import Site

app = typer.Typer(
    name="events", help="Export, import, verify and prune the event log.", no_args_is_help=True
)

MOST_FAULTS_SHOWN = 100
PRUNE_TIMEOUT_S = 6 * 3600


@app.command()
def export(
    db: Db = DEFAULT_DB,
    after: Annotated[
        int, typer.Option(min=0, metavar="POSITION", help="Begin after this event.")
    ] = 0,
    until: Annotated[
        int | None, typer.Option(min=0, metavar="POSITION", help="End with this event.")
    ] = None,
    types: Annotated[
        list[str] | None,
        typer.Option("--type", metavar="NAME", help="Only events of this type. Repeatable."),
    ] = None,
) -> None:
    """Write the log to standard output as JSON Lines. Works while serving."""
    from scheduler.store.jsonlines import INCOMPLETE, format_record
    from scheduler.store.log import open_reader

    wanted = {_event_type(name) for name in types} if types else None
    with (
        open_reader(db) as log,
        progress_bar("Exporting", log.head(), shown=not sys.stdout.isatty()) as show,
    ):
        try:
            for record in counted(log.read(after, until, wanted), show):
                sys.stdout.write(format_record(record) + "\n")
        except (Failure, KeyboardInterrupt):
            with suppress(OSError):
                print(INCOMPLETE, flush=True)
            raise
    sys.stdout.flush()  # A full disk must fail the command, not the interpreter's exit.


@app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(help="An export; - for standard input.")] = Path("-"),
    db: Db = DEFAULT_DB,
) -> None:
    """Fill an empty log from a whole export, all or nothing."""
    from scheduler.store.jsonlines import read_records
    from scheduler.store.rebuild import import_records
    from scheduler.store.writer import open_writer

    piped = file == Path("-")
    if piped and sys.stdin.isatty():
        raise BadInput("name the file to import, or pipe `taktsight events export` in")
    with (
        cast(io.BufferedReader, sys.stdin.buffer) if piped else file.open("rb") as stream,
        open_writer(db) as writer,
        progress_bar("Importing", None) as show,
    ):
        records = read_records(stream, "standard input" if piped else str(file))
        count = import_records(writer, counted(records, show))
    print(f"Imported {count:,} events into {writer.name}.")


@app.command()
def verify(
    db: Db = DEFAULT_DB,
    repair: Annotated[
        bool,
        typer.Option(
            "--repair", help="First make the snapshots and the archive afresh. Stop `serve` for it."
        ),
    ] = False,
) -> None:
    """Check every event, and the snapshots and archive against them. Works while serving."""
    from scheduler.store.errors import Damaged
    from scheduler.store.log import open_reader
    from scheduler.store.rebuild import rebuild
    from scheduler.store.verify import find_faults
    from scheduler.store.writer import open_writer

    with open_reader(db) as log:
        if repair:
            with open_writer(db) as writer, progress_bar("Rebuilding", writer.head()) as show:
                rebuild(writer, counted(writer.read(), show))
        head = log.head()
        with progress_bar("Verifying", head) as show:
            found = find_faults(log, counted(log.rows(0, head), show))
            faults = list(islice(found, MOST_FAULTS_SHOWN))
    if not faults:
        print(f"{log.name} is sound: {head:,} events.")
        return
    print("\n".join(fault.text for fault in faults))
    if len(faults) == MOST_FAULTS_SHOWN:
        print(f"(stopped after {MOST_FAULTS_SHOWN} faults)")
    if all(fault.repairable for fault in faults):
        raise Damaged(f"{log.name} has sound events; --repair makes the rest afresh from them")
    raise Damaged(f"{log.name} is damaged; restore it from a backup")


@app.command()
def prune(
    before: Annotated[
        str, typer.Option(metavar="TIME", help="In the site's time zone, if it has no offset.")
    ],
    db: Db = DEFAULT_DB,
    server: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="Ask this running scheduler, in place of --db."),
    ] = None,
) -> None:
    """Erase worker observations for good, leaving tombstones in their positions."""
    count = _prune_running(server, before) if server else _prune_stopped(db, before)
    print(f"Erased {count:,} worker observations.")


def _prune_stopped(db: str, before: str) -> int:
    from scheduler.store.errors import LockTaken
    from scheduler.store.log import open_reader
    from scheduler.store.prune import prune
    from scheduler.store.replay import load_state
    from scheduler.store.writer import open_writer

    with open_reader(db) as log:
        before_us = _microseconds(before, load_state(log).site)
    try:
        writer = open_writer(db)
    except LockTaken:
        raise Failure(f"{log.name} is being served; prune it with --server HOST:PORT") from None
    with writer, progress_bar("Erasing", writer.head()) as show:
        return prune(writer, before_us, time.time_ns() // 1000, show)


def _prune_running(server: str, before: str) -> int:
    from taktsight_api.client import Client
    from taktsight_api.v1.event_service_pb2 import PruneObservationsRequest
    from taktsight_api.v1.site_service_pb2 import GetSiteRequest

    with Client(server) as client, progress_bar("Erasing", None):
        request = PruneObservationsRequest()
        site = client.site.GetSite(GetSiteRequest())
        request.before_time.FromMicroseconds(_microseconds(before, site))
        return client.events.PruneObservations(request, timeout=PRUNE_TIMEOUT_S).count


def _microseconds(before: str, site: "Site") -> int:
    from scheduler.domain.plant.site import zone_of
    from scheduler.tables.values import parse_time

    return parse_time(before, zone_of(site)) * 1_000_000


def _event_type(name: str) -> str:
    from difflib import get_close_matches

    from scheduler.domain.records import EVENT_TYPES

    known = {known.lower(): known for known in EVENT_TYPES}
    plain = name.lower().replace("_", "")
    if plain in known:
        return known[plain]
    nearest = get_close_matches(plain, known, n=1, cutoff=0)[0]
    raise BadInput(f"--type: there is no event type {name!r}; the nearest is {known[nearest]}")
