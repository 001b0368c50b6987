"""`taktsight alarms`: list and answer the running scheduler's alarms."""

import getpass
import sys
import time
from typing import Annotated, Any

import typer

from taktsight.options import DEFAULT_SERVER, Format, Out, OutputFormat, Server
from taktsight_api.errors import BadInput, Failure

app = typer.Typer(name="alarms")

Number = Annotated[str, typer.Argument(metavar="ALARM", help="Its number in the list.")]
Person = Annotated[str, typer.Option("--by", metavar="NAME", help="Default: your login name.")]


@app.callback(invoke_without_command=True)
@app.command("list")
def list_alarms(
    context: typer.Context,
    server: Server = DEFAULT_SERVER,
    closed: Annotated[bool, typer.Option("--closed", help="The closed ones instead.")] = False,
    form: OutputFormat = Format.TABLE,
    out: Out = None,
) -> None:
    """List the open alarms, or answer one."""
    if context.invoked_subcommand:
        # An option given before the subcommand means the same as one given after it.
        given = {"server": server, "closed": closed, "form": form, "out": out}
        context.default_map = {context.invoked_subcommand: given}
        return
    from scheduler.tables import listings
    from scheduler.tables.writing import write_table
    from taktsight.moments import site_zone
    from taktsight_api.client import Client, pages
    from taktsight_api.v1.alarm_service_pb2 import ListAlarmsRequest

    with Client(server) as client:
        listed = pages(client.alarms.ListAlarms, ListAlarmsRequest(closed=closed))
        table = listings.alarms(
            (alarm for page in listed for alarm in page.alarms), site_zone(client)
        )
    write_table(*table, out or sys.stdout, None if out else form)


@app.command()
def acknowledge(alarm: Number, by: Person = "", server: Server = DEFAULT_SERVER) -> None:
    """Silence an alarm. That does not clear it."""
    _answer(server, "Acknowledge", alarm, person=by or getpass.getuser())


@app.command()
def shelve(
    alarm: Number,
    reason: Annotated[str, typer.Option(metavar="TEXT")],
    duration: Annotated[
        str | None, typer.Option("--for", metavar="DURATION", help="Such as 2h.")
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME")] = None,
    by: Person = "",
    server: Server = DEFAULT_SERVER,
) -> None:
    """Put an alarm aside for up to 7 days."""
    from scheduler.tables.values import parse_duration, parse_time
    from taktsight.moments import site_zone
    from taktsight_api.client import Client

    if duration and not until:
        end = int(time.time()) + parse_duration(duration)
    elif until and not duration:
        with Client(server) as client:
            end = parse_time(until, site_zone(client))
    else:
        raise BadInput("give one of --for and --until")
    person = by or getpass.getuser()
    _answer(server, "Shelve", alarm, person=person, reason=reason, end_time={"seconds": end})


@app.command()
def unshelve(alarm: Number, server: Server = DEFAULT_SERVER) -> None:
    """Take an alarm off the shelf early."""
    _answer(server, "Unshelve", alarm)


@app.command()
def verify(alarm: Number, by: Person = "", server: Server = DEFAULT_SERVER) -> None:
    """Say that a suspected failure of a machine or tool is real."""
    _answer(server, "Verify", alarm, person=by or getpass.getuser())


@app.command()
def reset(
    alarm: Number,
    force: Annotated[
        bool, typer.Option("--force", help="Although its cause may still be there.")
    ] = False,
    by: Person = "",
    server: Server = DEFAULT_SERVER,
) -> None:
    """Close an alarm, and give its station back to the plan."""
    _answer(server, "Reset", alarm, person=by or getpass.getuser(), force=force)


@app.command()
def retire(camera: str, by: Person = "", server: Server = DEFAULT_SERVER) -> None:
    """Forget a camera that was mistyped or has been taken down, and close its faults."""
    from taktsight_api.client import Client
    from taktsight_api.v1.alarm_service_pb2 import RetireCameraRequest

    request = RetireCameraRequest(camera=camera, person=by or getpass.getuser())
    with Client(server) as client:
        client.alarms.RetireCamera(request)
    print(f"Camera {camera} is retired. It comes back if its `watch` starts again.")


@app.command()
def test(
    webhooks: Annotated[
        bool, typer.Option("--webhooks", help="Send each webhook a test message instead.")
    ] = False,
    server: Server = DEFAULT_SERVER,
) -> None:
    """Light every lamp and sound every buzzer for 3 s."""
    from taktsight_api.client import Client
    from taktsight_api.v1.alarm_service_pb2 import TestLampsRequest, TestWebhooksRequest

    with Client(server) as client:
        if not webhooks:
            client.alarms.TestLamps(TestLampsRequest())
            print("Every lamp should now be lit, and every buzzer sounding.")
            return
        failures = client.alarms.TestWebhooks(TestWebhooksRequest()).failures
    if not failures:
        raise Failure("the site has no webhooks")
    for name, cause in sorted(failures.items()):
        print(f"{name}: {cause or 'delivered'}")
    if any(failures.values()):
        raise typer.Exit(1)


def _answer(server: str, verb: str, number: str, **fields: Any) -> None:
    from scheduler.tables import listings
    from scheduler.tables.writing import write_table
    from taktsight.moments import site_zone
    from taktsight_api.client import Client
    from taktsight_api.v1 import alarm_service_pb2 as api

    name = f"alarms/{number.removeprefix('alarms/')}"
    request = getattr(api, f"{verb}AlarmRequest")(name=name, **fields)
    with Client(server) as client:
        alarm = getattr(client.alarms, f"{verb}Alarm")(request)
        write_table(*listings.alarms([alarm], site_zone(client)), sys.stdout)
