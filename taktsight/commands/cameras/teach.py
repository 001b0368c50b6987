"""`taktsight teach`: a recipe's references, from a clip."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from taktsight.camera_options import Backend, PoseBackend
from taktsight.options import SiteFile
from taktsight.progress import progress_bar
from taktsight_api.errors import BadInput, Failure

if TYPE_CHECKING:
    from collections.abc import Iterator

    from perception.people.person import Person
    from perception.video.frame import Frame
    from taktsight_api.v1.camera_pb2 import Camera

app = typer.Typer()


@app.command()
def teach(
    clip: Annotated[str, typer.Argument(help="A video from the station's camera.")],
    station: Annotated[str, typer.Option(metavar="NAME", help="The resource where it was filmed.")],
    recipe: Annotated[
        str, typer.Option(metavar="NAME", help="The orders' `recipe`, or else the operation's id.")
    ],
    cycles: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="How many pieces it shows, if you know.")
    ] = None,
    start: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="Where the first piece begins.")
    ] = 0,
    end: Annotated[
        float | None, typer.Option(min=0, metavar="SECONDS", help="Where the last piece ends.")
    ] = None,
    site: SiteFile = None,
    references: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder that `watch` reads them from.")
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Drop what was taught and learned before.")
    ] = False,
    pose_backend: Backend = PoseBackend.OPENVINO,
) -> None:
    """Take a recipe's references from a clip of a few pieces being made."""
    from perception.people.tracker import PeopleTracker
    from perception.progress.counting.cycles import can_be_counted
    from perception.progress.curves.curve import read_curve
    from perception.progress.references import teaching
    from perception.progress.references.library import ReferenceFolder, default_folder
    from perception.video.recording import Recording

    if end is not None and end <= start:
        raise BadInput("--end must come after --start")
    camera, zone = _view_of(station, site)
    with (
        Recording(clip, camera) as recording,
        progress_bar("Watching", recording.frame_count or None) as show,
    ):
        tracker = PeopleTracker(pose_backend)

        def scenes() -> "Iterator[tuple[Frame, list[Person]]]":
            for frame in recording:
                show(frame.number)
                if end is not None and frame.t > end:
                    return
                if frame.t >= start:
                    yield frame, tracker.update(frame)

        folder = references or default_folder()
        paths = teaching.teach(
            scenes(),
            folder,
            station,
            recipe,
            camera=camera,
            zone=zone,
            cycles=cycles,
            replace=replace,
        )
    print("Cycles taught:", ", ".join(f"{read_curve(path).duration_s:.1f} s" for path in paths))
    print(f"They are in {paths[0].parent}")
    if not can_be_counted(ReferenceFolder(folder, station, recipe).read()):
        raise Failure(
            "this recipe's references differ too much to count pieces by, so the clock will serve; "
            "teach more cycles, or start anew with --replace"
        )


def _view_of(station: str, path: Path | None) -> tuple["Camera | None", str]:
    """The camera's masks and rotation have to be those that `watch` will use."""
    from scheduler.tables.site import read_site

    if path is None:
        return None, ""
    site = read_site(path)
    stations = sorted(name for name, resource in site.resources.items() if resource.camera)
    if station not in stations:
        known = ", ".join(map(repr, stations)) or "none"
        raise BadInput(
            f"{path}: {station!r} is not a resource with a camera; those are: {known}. "
            "What was drawn in the console is in `taktsight site export`"
        )
    resource = site.resources[station]
    return site.cameras.get(resource.camera), resource.zone
