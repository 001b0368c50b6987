"""`taktsight book`: starts, counts, pauses and finishes, one at a time or from a table."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from taktsight.options import DEFAULT_SERVER, Reading, Server, with_reading
from taktsight.progress import progress_bar
from taktsight_api.errors import BadInput, Failure

if TYPE_CHECKING:
    from taktsight_api.client import Client
    from taktsight_api.v1.work_pb2 import Need

app = typer.Typer()

AT_ONCE = 20
"""Bookings of a table in one commit. Alarms pass between the commits."""
CHECK_WAIT_S = 600


class Action(StrEnum):
    """What is booked on an operation."""

    SETUP = "setup"
    START = "start"
    PROGRESS = "progress"
    PAUSE = "pause"
    FINISH = "finish"
    UNDO = "undo"


@app.command()
@with_reading
def book(
    job: Annotated[str | None, typer.Argument()] = None,
    operation: Annotated[str | None, typer.Argument()] = None,
    action: Annotated[Action | None, typer.Argument(case_sensitive=False)] = None,
    done: Annotated[
        float | None, typer.Option(metavar="N", help="Good pieces so far. A finish: default all.")
    ] = None,
    scrap: Annotated[float | None, typer.Option(metavar="N", help="Scrap so far.")] = None,
    resource: Annotated[str, typer.Option(metavar="NAME", help="Default: the planned one.")] = "",
    operator: Annotated[str, typer.Option(metavar="NAME", help="Default: the planned one.")] = "",
    needs: Annotated[
        str, typer.Option(metavar="A+B", help="What a start takes. Default: as planned.")
    ] = "",
    at: Annotated[str | None, typer.Option(metavar="TIME", help="Default: now.")] = None,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why the work is paused.")] = "",
    confirm: Annotated[
        bool, typer.Option("--confirm", help="Although a count or a time is implausible.")
    ] = False,
    file: Annotated[
        Path | None, typer.Option("--file", metavar="BOOKINGS", help="A table of bookings.")
    ] = None,
    server: Server = DEFAULT_SERVER,
    *,
    reading: Reading,
) -> None:
    """Book work on an operation, or take its last booking back."""
    from scheduler.domain.facts import optional_stamp
    from scheduler.tables.texts import printable
    from taktsight.moments import site_time
    from taktsight_api.client import Client
    from taktsight_api.v1.job_service_pb2 import BookRequest
    from taktsight_api.v1.work_pb2 import Booking

    details = (done, scrap) != (None, None) or resource or operator or needs or at or reason
    if file and (job or details):
        raise BadInput("--file takes no job, count, resource or time: the table has them")
    if not (file or (job and operation and action)):
        raise BadInput(f"give JOB OPERATION {'|'.join(Action)}, or --file BOOKINGS")
    if action == Action.UNDO and details:
        raise BadInput("undo takes back the operation's last booking, and takes no values")
    if action == Action.PROGRESS and done is None and scrap is None:
        raise BadInput("progress needs --done or --scrap")
    with Client(server) as client:
        if file:
            _book_table(client, file, reading, confirm)
            return
        entry = BookRequest.Entry(name=f"jobs/{job}", operation_id=operation or "", undo=True)
        if action and action != Action.UNDO:
            kind = Booking.Kind.Value(f"KIND_{'START' if action == Action.SETUP else action.name}")
            booking = Booking(
                kind=kind, setup=action == Action.SETUP, good=done, scrap=scrap, reason=reason
            )
            booking.resource, booking.operator = resource, operator
            booking.needs.extend(_needs(client, needs) if needs else ())
            booking.MergeFrom(Booking(time=optional_stamp(site_time(client, at))))
            entry.booking.CopyFrom(booking)
        [result] = client.jobs.Book(BookRequest(entries=[entry], confirmed=confirm)).results
    if action == Action.UNDO and not result.changed:
        raise Failure(printable(result.note))
    print(printable(result.note))


def _needs(client: "Client", text: str) -> "list[Need]":
    from scheduler.domain.work.jobs import likeness, need_messages
    from scheduler.tables.orders.cells import spelling
    from scheduler.tables.orders.needs import parse_needs
    from taktsight_api.v1.site_service_pb2 import GetSiteRequest

    known = client.site.GetSite(GetSiteRequest()).resources
    taken, *others = parse_needs(text, spelling(known, likeness), known)
    if others:
        raise BadInput("--needs says what was taken, so it has no |")
    return need_messages(taken)


def _book_table(client: "Client", file: Path, reading: Reading, confirm: bool) -> None:
    """Checks every row first, so that a bad table changes nothing."""
    from scheduler.tables.bookings import read_bookings
    from scheduler.tables.texts import printable
    from taktsight.moments import site_zone
    from taktsight_api.v1.job_service_pb2 import BookRequest
    from taktsight_common.faults import BadFile, Fault

    rows, unused, _ = read_bookings(file, site_zone(client), reading)
    entries = [entry for _, entry in rows]
    request = BookRequest(entries=entries, confirmed=confirm, history=True, validate_only=True)
    checked = zip(rows, client.jobs.Book(request, timeout=CHECK_WAIT_S).results, strict=True)
    faults = (Fault(one.fault, file=str(file), row=row) for (row, _), one in checked if one.fault)
    if (refusal := BadFile(faults)).faults:
        raise refusal
    if unused:
        print(printable(f"Note: these columns are not used: {', '.join(unused)}."), file=sys.stderr)
    entries.sort(key=lambda entry: entry.booking.time.seconds)
    changed = 0
    with progress_bar("Booking", None):
        for first in range(0, len(entries), AT_ONCE):
            part = BookRequest(
                entries=entries[first : first + AT_ONCE], confirmed=True, history=True
            )
            try:
                changed += sum(result.changed for result in client.jobs.Book(part).results)
            except Failure as failure:
                sent = f"{first:,} of the {len(entries):,} bookings are in, and repeating is safe"
                raise Failure(f"{failure}; {sent}") from None
    print(printable(f"Bookings in {file}: {changed:,} booked."))
    if unchanged := len(entries) - changed:
        print(f"{unchanged:,} changed nothing: repeats, taken back, or outweighed by later ones.")
