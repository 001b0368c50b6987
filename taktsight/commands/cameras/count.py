"""`taktsight count`: the cycles or passing parts in a video."""

import json
import math
import re
import signal
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from taktsight.camera_options import Aspect
from taktsight.progress import progress_bar
from taktsight_api.errors import BadInput

if TYPE_CHECKING:
    from collections.abc import Iterator

    from perception.progress.counting.recording import CountedRecording
    from perception.video.frame import Frame
    from taktsight_api.v1.camera_pb2 import Camera

RENDERED_WIDTH = 640
LISTED_STOPS = 20

app = typer.Typer()


class Format(StrEnum):
    """How the result is printed."""

    TABLE = "table"
    JSON = "json"


@app.command()
def count(
    video: Annotated[str, typer.Argument(help="A video file.")],
    region: Annotated[
        str,
        typer.Option(metavar="X0,Y0,X1,Y1", help="Where to look, as fractions of the picture."),
    ] = "",
    line: Annotated[
        str, typer.Option(metavar="X0,Y0,X1,Y1", help="Count the parts that cross this line.")
    ] = "",
    output: Annotated[Format, typer.Option("--format", case_sensitive=False)] = Format.TABLE,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The cycles over time: .png, .svg or .pdf.")
    ] = None,
    render: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="The video with its count, faces blurred: .mp4 or .webm."
        ),
    ] = None,
    aspect: Aspect = "",
) -> None:
    """Count what repeats in a video, or the parts that cross a line. Needs nothing else."""
    from threadpoolctl import threadpool_limits

    from perception.progress.counting.recording import CountedRecording
    from perception.video.writing import check_ending
    from scheduler.tables.gantt import check_picture
    from scheduler.tables.writing import check_destination
    from taktsight_api.v1.camera_pb2 import Camera

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # An unclosed video does not play.
    if region and line:
        raise BadInput("give --region for cycles or --line for parts that pass, not both")
    counted = CountedRecording(_region(region) if region else None, _line(line) if line else None)
    if plot:
        check_picture(plot)
    if render:
        check_ending(render)
    for path in filter(None, (plot, render)):
        check_destination(path, [Path(video)])
    camera = Camera(aspect=aspect)
    with threadpool_limits(1):
        counted.count(_frames(video, camera, "Counting"))
    print(_as_json(counted) if output == Format.JSON else _as_text(counted), flush=True)
    if plot:
        counted.plot(plot)
    if render:
        _render(counted, video, camera, render)
    if counted.broken_off:
        raise counted.broken_off


def _corners(option: str, text: str) -> tuple[float, float, float, float]:
    try:
        x0, y0, x1, y1 = corners = [
            float(word) for word in re.split(r"[,;\s]+", text.strip("[]() "))
        ]
    except ValueError:
        raise BadInput(f"{option} takes four numbers, such as 0.2,0.1,0.8,0.9") from None
    if not all(0 <= number <= 1 for number in corners):
        raise BadInput(f"{option}: corners are fractions of the picture, from 0 to 1, not pixels")
    return x0, y0, x1, y1


def _region(text: str) -> list[tuple[float, float]]:
    x0, y0, x1, y1 = _corners("--region", text)
    if min(abs(x1 - x0), abs(y1 - y0)) < 0.01:
        raise BadInput("--region is too thin; give two opposite corners, or use --line")
    return [(x0, y0), (x1, y0), (x1, y1), (x0, y1)]


def _line(text: str) -> tuple[float, float, float, float]:
    ends = _corners("--line", text)
    if math.dist(ends[:2], ends[2:]) < 0.01:
        raise BadInput("--line is too short; it has to reach across the parts' way")
    return ends


def _frames(video: str, camera: "Camera", title: str) -> "Iterator[Frame]":
    from perception.video.recording import Recording

    with (
        Recording(video, camera) as recording,
        progress_bar(title, recording.frame_count or None) as show,
    ):
        for frame in recording:
            show(frame.number)
            yield frame


def _as_json(counted: "CountedRecording") -> str:
    tally = counted.tally
    return json.dumps(
        {
            "cycles": len(tally.ends_s),
            "cycle_s": tally.cycle_s and round(tally.cycle_s, 3),
            "spread_s": tally.spread_s and round(tally.spread_s, 3),
            "ends_s": [round(end_s, 3) for end_s in tally.ends_s],
            "stops": [{"start_s": round(a, 2), "end_s": round(b, 2)} for a, b in tally.stops],
        }
    )


def _as_text(counted: "CountedRecording") -> str:
    tally = counted.tally
    lines = [f"{'parts' if counted.line else 'cycles':<12}{len(tally.ends_s)}"]
    if tally.ends_s:
        lines += [
            f"cycle time  {tally.cycle_s:.2f} s",
            f"spread      {tally.spread_s:.2f} s",
            f"stops       {len(tally.stops)}",
            *(f"  {b - a:.1f} s from {a:.1f} s" for a, b in tally.stops[:LISTED_STOPS]),
        ]
        if len(tally.stops) > LISTED_STOPS:
            lines.append("  and more; --format json lists them all")
    elif not counted.line:
        lines.append(
            f"Nothing repeats three times in these {counted.length_s:.0f} s. For a small motion, "
            "give --region; for parts that pass at uneven gaps, --line."
        )
    return "\n".join(lines)


def _render(counted: "CountedRecording", video: str, camera: "Camera", path: Path) -> None:
    import cv2
    import numpy as np

    from perception.people.faces import blur_faces
    from perception.people.tracker import PeopleTracker
    from perception.video.writing import VideoFile

    tracker = PeopleTracker()
    with VideoFile(path, counted.frames / max(counted.length_s, 0.04)) as file:
        for frame in _frames(video, camera, "Rendering"):
            image = blur_faces(frame.image, tracker.update(frame), tracker.suspects)
            scale = min(RENDERED_WIDTH / frame.size[0], 1)
            small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            file.write(counted.annotate(np.asarray(small), frame.t))
