"""`taktsight models`: the pretrained weights."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(name="models", help="The pretrained weights.", no_args_is_help=True)


@app.command()
def fetch(
    to: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A folder to take to a machine with no internet."),
    ] = None,
) -> None:
    """Fetch and check the models now, and not on first use."""
    from perception.models.store import fetch_all

    for path in fetch_all(to):
        print(path)
    if to:
        print("Copy this folder to the camera's machine, and name it in TAKTSIGHT_MODELS.")
