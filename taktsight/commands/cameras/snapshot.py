"""`taktsight snapshot`: a picture on which to lay out a camera's zones."""

from pathlib import Path
from typing import Annotated

import typer

from taktsight.camera_options import Aspect, Trust, read_briefing
from taktsight.options import SiteFile

app = typer.Typer()


@app.command()
def snapshot(
    source: Annotated[
        str,
        typer.Argument(
            envvar="TAKTSIGHT_SOURCE",
            help="A video file, a webcam's number, or a stream's address.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .png or .jpg.")] = Path(
        "snapshot.png"
    ),
    site: SiteFile = None,
    camera: Annotated[
        str, typer.Option(metavar="NAME", help="Whose rotation, masks and zones to show.")
    ] = "",
    at: Annotated[float, typer.Option(metavar="SECONDS", min=0, help="How far in.")] = 0.0,
    aspect: Aspect = "",
    trust: Trust = "",
) -> None:
    """Save one picture with a grid, to read off the corners of zones. People are blurred."""
    from perception.people import snapshot as pictures

    pictures.check_name(out, source)
    view = read_briefing(site, camera, aspect=aspect)[0].camera
    frame = pictures.take(source, view, at, trust)
    picture = pictures.without_faces(frame.image)
    pictures.draw_grid(picture)
    pictures.draw_outlines(picture, view)
    pictures.write(out, picture)
    print(f"Wrote {out}, {frame.size[0]} x {frame.size[1]}.")
