"""`taktsight backup`: a consistent copy of the event log, taken while it is served or not."""

from pathlib import Path
from typing import Annotated

import typer

from taktsight.options import DEFAULT_DB, Db
from taktsight.progress import progress_bar

app = typer.Typer()


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(help="The copy to make: a new SQLite file.")],
    db: Db = DEFAULT_DB,
) -> None:
    """Copy the event log as of one moment, and check the copy. Works while serving."""
    from scheduler.store.backup import back_up
    from scheduler.store.log import open_reader

    with open_reader(db) as log, progress_bar("Copying", log.head()) as show:
        position, fault = back_up(log, file, show)
    print(f"Copied {position:,} events from {log.name} to {file}.")
    if fault:
        raise log.damage(fault.text)
