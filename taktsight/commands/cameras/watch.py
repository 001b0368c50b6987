"""`taktsight watch`: cameras, reporting to the scheduler."""

import os
import signal
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from taktsight.camera_options import Aspect, Backend, PoseBackend, PoseModel, Trust, open_pipeline
from taktsight.options import DEFAULT_SERVER, Server
from taktsight_api.errors import BadInput

if TYPE_CHECKING:
    from perception.pipeline import Pipeline
    from taktsight_api.v1.observation_pb2 import Briefing

app = typer.Typer()


@app.command()
def watch(
    source: Annotated[
        str,
        typer.Argument(
            envvar="TAKTSIGHT_SOURCE",
            help="A video file, a webcam's number, or an rtsp(s):// or http(s):// address.",
            show_default=False,
        ),
    ] = "",
    camera: Annotated[
        str, typer.Option(metavar="NAME", help="The camera's name in the site.")
    ] = "",
    server: Server = DEFAULT_SERVER,
    cameras: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Watch all the cameras in this file, in one process."),
    ] = None,
    references: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The curves that `teach` wrote.")
    ] = None,
    aspect: Aspect = "",
    trust: Trust = "",
    pose_backend: Backend = PoseBackend.OPENVINO,
    pose_model: PoseModel = None,
) -> None:
    """Watch one camera or many, and tell the scheduler of workers, anomalies and progress.

    A file is played in real time, as if it were live. While the scheduler is away, what is seen
    waits on disk and is sent when it is back.
    """
    from dataclasses import replace

    from perception.watch.runner import Runner
    from perception.watch.sources import CameraSource, read_sources
    from taktsight.logs import configure_logging

    configure_logging()
    if cameras and (camera or source != os.environ.get("TAKTSIGHT_SOURCE", "")):
        raise BadInput("--cameras takes the place of SOURCE and --camera")
    if not cameras and not (source and camera.strip()):
        raise BadInput("name a SOURCE and its --camera, or a file of --cameras")
    watched = [
        replace(it, aspect=it.aspect or aspect, trust=it.trust or trust)
        for it in (read_sources(cameras) if cameras else [CameraSource(camera, source)])
    ]
    stop = threading.Event()

    def new_pipeline(briefing: "Briefing") -> "Pipeline":
        # The models take seconds to import, which a mistake need not wait for.
        from perception.models.runtime import share_among

        share_among(len(watched))
        pipeline = open_pipeline(briefing, pose_backend, pose_model, references, live=True)
        if not cameras:  # Until now, Ctrl-C had nothing to wait for.
            _set_on_signals(stop)
        return pipeline

    runner = Runner(server, new_pipeline, stop)
    if cameras:
        _set_on_signals(stop)
        runner.run_all(watched)
    else:
        runner.run(watched[0])


def _set_on_signals(stop: threading.Event) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
