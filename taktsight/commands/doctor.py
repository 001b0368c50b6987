"""`taktsight doctor`: what is wrong on this machine, and how to mend it."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from taktsight.doctor.findings import Finding, Verdict, fault, ok
from taktsight.options import DEFAULT_DB, DEFAULT_SERVER, Db, Server, SiteFile
from taktsight_api.errors import Failure

app = typer.Typer()


@app.command()
def doctor(
    db: Db = DEFAULT_DB,
    site: SiteFile = None,
    server: Server = DEFAULT_SERVER,
    source: Annotated[
        str | None,
        typer.Option(envvar="TAKTSIGHT_SOURCE", help="A camera's address or number, or a video."),
    ] = None,
    serial: Annotated[
        list[str] | None, typer.Option(metavar="PORT", help="An alarm board. Repeatable.")
    ] = None,
) -> None:
    """Check the models, camera, board, database and clock, and say how to mend each."""
    import structlog

    from scheduler.tables.texts import printable

    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    faults = 0
    for subject, findings in _checks(db, site, server, source, serial or []):
        for verdict, text, mend in findings:
            faults += verdict is Verdict.FAULT
            lines = [*map(printable, text.splitlines()), *filter(None, [mend])]
            print(f"{verdict:5}  {subject:9}  " + f"\n{'':18}".join(lines), flush=True)
    if faults:
        raise Failure(f"{faults} {'fault' if faults == 1 else 'faults'} found")


def _checks(
    db: str, site_file: Path | None, server: str, source: str | None, ports: list[str]
) -> Iterator[tuple[str, Iterable[Finding]]]:
    from scheduler.service.api.site import check_outputs
    from scheduler.tables.site import read_site
    from taktsight.doctor import camera, database, service

    answer = service.ask(server)
    if site_file:
        try:
            site = read_site(site_file)
            # A running scheduler holds its boards' ports, and reports on them itself.
            ports = ports or [board.port for board in site.boards.values() if answer.trouble]
            check_outputs(site)
            yield "site", [ok(f"{len(site.resources)} resources, {len(site.cameras)} cameras")]
        except Failure as failure:
            yield "site", [fault(failure, "`taktsight init` writes a commented example.")]
    yield "database", database.check_database(db)
    yield "scheduler", service.check_scheduler(answer, server, server != DEFAULT_SERVER)
    yield "clock", service.check_clock(answer)
    yield "board", service.check_boards(ports, is_served=not answer.trouble)
    yield "models", camera.check_models(are_needed=source is not None)
    yield "camera", camera.check_camera(source)
