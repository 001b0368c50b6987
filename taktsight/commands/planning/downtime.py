"""`taktsight downtime`: take a resource or an operator out of the plan for a time."""

import secrets
import sys
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from taktsight.options import DEFAULT_SERVER, Format, Out, OutputFormat, Server
from taktsight_api.errors import BadInput, Failure

if TYPE_CHECKING:
    from taktsight_api.client import Client
    from taktsight_api.v1.work_pb2 import Downtime

app = typer.Typer(
    name="downtime",
    help="Add, end or list the times in which resources stand or operators are away.",
    no_args_is_help=True,
)


@app.command()
def add(
    resource: Annotated[str, typer.Argument(metavar="RESOURCE|OPERATOR")],
    start: Annotated[
        str | None, typer.Option("--from", "--at", metavar="TIME", help="Default: now.")
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="Default: until further notice.")
    ] = None,
    duration: Annotated[
        str | None, typer.Option("--for", metavar="DURATION", help="Such as 2h.")
    ] = None,
    reason: Annotated[str, typer.Option(metavar="TEXT")] = "",
    server: Server = DEFAULT_SERVER,
) -> None:
    """Take a resource or an operator out of the plan."""
    from scheduler.domain.facts import optional_stamp
    from scheduler.tables.values import parse_duration
    from taktsight.moments import site_time
    from taktsight_api.client import Client
    from taktsight_api.v1.site_service_pb2 import CreateDowntimeRequest
    from taktsight_api.v1.work_pb2 import Downtime

    if until and duration:
        raise BadInput("give only one of --for and --until")
    with Client(server) as client:
        start_s, end_s = site_time(client, start), site_time(client, until, end_of_day=True)
        if duration:
            start_s = start_s or int(time.time())
            end_s = start_s + parse_duration(duration)
        downtime = Downtime(
            resource=resource,
            start_time=optional_stamp(start_s),
            end_time=optional_stamp(end_s),
            reason=reason,
        )
        request = CreateDowntimeRequest(downtime_id=f"d-{secrets.token_hex(4)}", downtime=downtime)
        _show(client, [client.site.CreateDowntime(request)])


@app.command()
def end(
    which: Annotated[
        str, typer.Argument(metavar="NAME", help="A resource, an operator, or an id from the list.")
    ],
    at: Annotated[str | None, typer.Option(metavar="TIME", help="Default: now.")] = None,
    server: Server = DEFAULT_SERVER,
) -> None:
    """End a present downtime, or the named one. One that has not begun is deleted."""
    from scheduler.tables.texts import printable
    from taktsight.moments import site_time
    from taktsight_api.client import Client
    from taktsight_api.v1.site_service_pb2 import DeleteDowntimeRequest, UpdateDowntimeRequest

    with Client(server) as client:
        now, listed = int(time.time()), _downtimes(client)
        end_s = site_time(client, at) or now
        named = [one for one in listed if one.name in (which, f"downtimes/{which}")]
        present = [
            one
            for one in listed
            if which == (one.resource or one.operator)
            and one.start_time.seconds <= end_s
            and (not one.HasField("end_time") or one.end_time.seconds > min(now, end_s))
        ]
        if not (named or present):
            raise Failure(printable(f"{which} is neither a downtime nor a resource that is down"))
        for downtime in named or present:
            if downtime.start_time.seconds >= end_s:
                client.site.DeleteDowntime(DeleteDowntimeRequest(name=downtime.name))
                whose = downtime.resource or downtime.operator
                print(printable(f"The downtime of {whose} is deleted."))
            elif not at and 0 < downtime.end_time.seconds <= now:
                print("Nothing has changed: that downtime is over.")
            else:
                downtime.end_time.FromSeconds(end_s)
                request = UpdateDowntimeRequest(downtime=downtime)
                _show(client, [client.site.UpdateDowntime(request)])


@app.command("list")
def list_downtimes(
    server: Server = DEFAULT_SERVER, form: OutputFormat = Format.TABLE, out: Out = None
) -> None:
    """List the downtimes that have not been over for a day."""
    from scheduler.tables import listings
    from scheduler.tables.writing import write_table
    from taktsight.moments import site_zone
    from taktsight_api.client import Client

    with Client(server) as client:
        table = listings.downtimes(_downtimes(client), site_zone(client))
    write_table(*table, out or sys.stdout, None if out else form)


def _downtimes(client: "Client") -> "list[Downtime]":
    from taktsight_api.client import pages
    from taktsight_api.v1.site_service_pb2 import ListDowntimesRequest

    listed = pages(client.site.ListDowntimes, ListDowntimesRequest())
    downtimes = (downtime for page in listed for downtime in page.downtimes)
    return sorted(downtimes, key=lambda downtime: downtime.start_time.seconds)


def _show(client: "Client", downtimes: "Iterable[Downtime]") -> None:
    from scheduler.tables import listings
    from scheduler.tables.writing import write_table
    from taktsight.moments import site_zone

    write_table(*listings.downtimes(downtimes, site_zone(client)), sys.stdout)
