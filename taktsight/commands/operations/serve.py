"""`taktsight serve`: the scheduler."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from taktsight.options import DEFAULT_DB, DEFAULT_SERVER, Db, SiteFile

if TYPE_CHECKING:
    from scheduler.server import Settings

app = typer.Typer()


@app.command()
def serve(
    db: Db = DEFAULT_DB,
    site: SiteFile = None,
    listen: Annotated[str, typer.Option(metavar="HOST:PORT", help="For gRPC.")] = DEFAULT_SERVER,
    http: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="For the console and metrics.")
    ] = "127.0.0.1:8080",
    http_name: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="A name under which a proxy serves a console without tokens."
        ),
    ] = None,
    serial: Annotated[
        str | None, typer.Option(metavar="PORT", help="An alarm board: a device or pyserial URL.")
    ] = None,
    credentials: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            envvar="TAKTSIGHT_CREDENTIALS",
            help="Require TLS and tokens. Needed beyond loopback.",
        ),
    ] = None,
    standby: Annotated[
        bool, typer.Option("--standby", help="Wait, and take over when the log's writer ends.")
    ] = False,
) -> None:
    """Run the scheduler."""
    import asyncio
    import resource

    from scheduler.server import Settings
    from scheduler.service import pauses
    from scheduler.tables.site import read_site
    from taktsight.logs import configure_logging

    configure_logging()
    # Each camera and watcher holds a socket, and the usual allowance is 1,024 files.
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):  # macOS grants less than it says.
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, min(most, 65_536)), most))
    pauses.shorten()
    content = read_site(site) if site else None
    settings = Settings(
        db, listen, http, content, serial, credentials, standby, http_names=http_name or ()
    )
    asyncio.run(_serve(settings))


async def _serve(settings: "Settings") -> None:
    import asyncio
    import signal

    from scheduler.server import Server

    # Until it serves there is nothing to finish, and a standby's wait has to end at once.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    async with Server(settings) as server:
        stop = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        scheme = "https" if settings.credentials else "http"
        print(
            f"Serving gRPC on {server.address} and the console on {scheme}://{server.http_address}/",
            flush=True,
        )
        await server.run_until(stop)
