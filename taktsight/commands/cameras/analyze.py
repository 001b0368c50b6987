"""`taktsight analyze`: what a camera would have reported of a recording."""

import signal
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from taktsight.camera_options import (
    Aspect,
    Backend,
    PoseBackend,
    PoseModel,
    open_pipeline,
    read_briefing,
)
from taktsight.options import SiteFile
from taktsight.progress import progress_bar

if TYPE_CHECKING:
    from collections.abc import Iterator

    from perception.analysis import Findings
    from perception.video.frame import Frame

SUMMARY_LINES = 20

app = typer.Typer()


@app.command()
def analyze(
    video: Annotated[str, typer.Argument(help="A video file.")],
    events: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Poses and anomalies, as JSON Lines.")
    ] = None,
    tracks: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Boxes, as MOTChallenge text.")
    ] = None,
    render: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="An annotated video, faces blurred: .mp4 or .webm."),
    ] = None,
    site: SiteFile = None,
    camera: Annotated[
        str, typer.Option(metavar="NAME", help="Whose zones, masks and rules in the site apply.")
    ] = "",
    start: Annotated[
        str,
        typer.Option(metavar="TIME", help="When it was filmed, for rules by shift. Default: now."),
    ] = "",
    aspect: Aspect = "",
    pose_backend: Backend = PoseBackend.OPENVINO,
    pose_model: PoseModel = None,
) -> None:
    """Find people, poses and anomalies in every frame of a recording. Needs no scheduler."""
    from perception.video.recording import Recording

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # An unclosed video does not play.
    briefing, start_s = read_briefing(site, camera, start, aspect)
    with Recording(video, briefing.camera) as recording:
        # The models take seconds to import, which a mistake need not wait for.
        from perception.analysis import Outputs, analyse

        outputs = Outputs(events, tracks, render)
        outputs.check([Path(video), *filter(None, (site, pose_model))])
        with (
            closing(open_pipeline(briefing, pose_backend, pose_model)) as pipeline,
            progress_bar("Analysing", recording.frame_count or None) as show,
        ):

            def frames() -> "Iterator[Frame]":
                for frame in recording:
                    show(frame.number)
                    yield replace(frame, wall_time=start_s + frame.t)

            began_s = time.monotonic()
            findings = analyse(frames(), recording.fps, pipeline, outputs)
    _summarise(findings, time.monotonic() - began_s)
    if findings.broken_off:
        raise findings.broken_off


def _summarise(findings: "Findings", took_s: float) -> None:
    anomalies = sum(record.get("state") == "suspected" for record in findings.notable)
    print(
        f"{findings.frames} frames, {findings.length_s:.1f} s, analysed in {took_s:.1f} s\n"
        f"tracks: {len(findings.tracks)}, at most {findings.most_people} at once\n"
        f"anomalies: {anomalies}"
    )
    for record in findings.notable[:SUMMARY_LINES]:
        print(f"{record['t']:8.1f} s  {record.get('state', 'camera'):<9}  {record['text']}")
    if len(findings.notable) > SUMMARY_LINES:
        print(f"and {len(findings.notable) - SUMMARY_LINES} more lines; --events writes them all")
