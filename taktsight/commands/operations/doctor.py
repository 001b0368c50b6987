"""`taktsight doctor`: what is wrong on this machine, and how to mend it."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from taktsight.camera_options import Trust
from taktsight.doctor.findings import Finding, Verdict, fault, ok
from taktsight.options import DEFAULT_DB, DEFAULT_SERVER, Db, Server, SiteFile
from taktsight_api.errors import Failure

app = typer.Typer()

Checks = Iterator[tuple[str, Iterable[Finding]]]
"""Each subject with its findings, made as they are asked for."""


@app.command()
def doctor(
    db: Db = DEFAULT_DB,
    site: SiteFile = None,
    server: Server = DEFAULT_SERVER,
    source: Annotated[
        str | None,
        typer.Option(envvar="TAKTSIGHT_SOURCE", help="A camera's address or number, or a video."),
    ] = None,
    trust: Trust = "",
    cameras: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The cameras that `watch` is given.")
    ] = None,
    serial: Annotated[
        list[str] | None, typer.Option(metavar="PORT", help="An alarm board. Repeatable.")
    ] = None,
) -> None:
    """Check the scheduler, database, clock, board and cameras, and say how to mend each."""
    import structlog

    from scheduler.tables.texts import printable

    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    faults = 0
    checks = chain(_scheduler(db, site, server, serial or []), _cameras(source, trust, cameras))
    for subject, findings in checks:
        for verdict, text, advice in findings:
            faults += verdict is Verdict.FAULT
            lines = [*map(printable, text.splitlines()), *filter(None, [advice])]
            print(f"{verdict:5}  {subject:9}  " + f"\n{'':18}".join(lines), flush=True)
    if faults:
        raise Failure(f"{faults} {'fault' if faults == 1 else 'faults'} found")


def _scheduler(db: str, site_file: Path | None, server: str, ports: list[str]) -> Checks:
    from scheduler.service.api.site import check_outputs
    from scheduler.tables.site import read_site
    from taktsight.doctor import database, service

    answer = service.ask(server)
    if site_file:
        try:
            site = read_site(site_file)
            # A running scheduler holds its boards' ports, and reports on them itself.
            ports = ports or [board.port for board in site.boards.values() if not answer.health]
            check_outputs(site)
            yield "site", [ok(f"{len(site.resources)} resources, {len(site.cameras)} cameras")]
        except Failure as failure:
            yield "site", [fault(failure, "`taktsight init` writes a commented example.")]
    yield "database", database.check_database(db)
    yield "scheduler", service.check_scheduler(answer, server, server != DEFAULT_SERVER)
    yield "clock", service.check_clock(answer)
    yield "board", service.check_boards(ports, is_served=bool(answer.health))


def _cameras(source: str | None, trust: str, file: Path | None) -> Checks:
    from perception.watch.sources import read_sources
    from taktsight.doctor import camera

    yield "models", camera.check_models(are_needed=bool(source or file))
    if source or not file:
        yield "camera", camera.check_camera(source, trust)
    try:
        for listed in read_sources(file) if file else ():
            yield "camera", camera.check_camera(listed.source, listed.trust or trust)
    except Failure as failure:
        yield "camera", [fault(failure, "Correct the file that --cameras names.")]
