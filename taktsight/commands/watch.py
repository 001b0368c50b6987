"""`taktsight watch`: one camera, reporting to the scheduler."""

import re
import signal
import threading
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from taktsight.camera_options import Backend, PoseBackend, PoseModel, open_pipeline
from taktsight.options import DEFAULT_SERVER, Server
from taktsight_api.errors import BadInput, Failure

if TYPE_CHECKING:
    from taktsight_api.v1.observation_pb2 import Observation

app = typer.Typer()


@app.command()
def watch(
    source: Annotated[
        str,
        typer.Argument(
            envvar="TAKTSIGHT_SOURCE",
            help="A video file, a webcam's number, or an rtsp:// or http:// address.",
        ),
    ],
    camera: Annotated[str, typer.Option(metavar="NAME", help="The camera's name in the site.")],
    server: Server = DEFAULT_SERVER,
    references: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The curves that `teach` wrote.")
    ] = None,
    pose_backend: Backend = PoseBackend.OPENVINO,
    pose_model: PoseModel = None,
) -> None:
    """Watch one camera, and tell the scheduler of workers, anomalies and progress.

    A file is played in real time, as if it were live. While the scheduler is away, what is seen
    waits on disk and is sent when it is back.
    """
    import structlog

    from perception.briefings import Briefings
    from perception.camera_state import open_spool, state_folder
    from perception.uplink import Uplink
    from perception.video.live import LiveSource
    from taktsight.logs import configure_logging
    from taktsight_api.client import Client

    configure_logging()
    if not camera.strip():
        raise BadInput("--camera needs a name")
    with ExitStack() as stack:
        video = stack.enter_context(LiveSource(source))
        service = stack.enter_context(Client(server)).cameras
        folder = state_folder(server, camera)
        spool = stack.enter_context(closing(open_spool(folder)))
        briefings = stack.enter_context(
            closing(Briefings(service, camera, folder / "briefing.json"))
        )
        briefing = briefings.current()
        _check_name(camera, briefing.other_cameras)
        # The models take seconds to import, which a mistake need not wait for.
        from perception import watching

        pipeline = open_pipeline(briefing, pose_backend, pose_model, references, live=True)
        stack.callback(pipeline.close)
        uplink = stack.enter_context(closing(Uplink(service, camera, spool)))
        stop = _stop_on_signals()
        structlog.get_logger().info(
            "Watching",
            source=video.name,
            camera=camera,
            zones=len(briefing.camera.zones),
            masks=len(briefing.camera.masks),
            stations=len(briefing.stations),
        )
        for turn in watching.watch(video, pipeline, briefings, uplink):
            for observation in turn.observations:
                _log(observation)
            if stop.is_set():
                break
    if uplink.waiting and not stop.is_set():
        cause = uplink.trouble or "the scheduler is slow"
        raise Failure(f"{uplink.waiting} observations wait on disk for the next watch: {cause}")
    if uplink.refused:
        raise Failure(f"the scheduler refused {uplink.refused} observations")


def _check_name(camera: str, others: Sequence[str]) -> None:
    """Under a name that is not the site's, a camera has none of its privacy masks or rules."""
    import structlog

    for other in others:
        if _spoken(other) == _spoken(camera):
            raise BadInput(f"--camera: the site has no camera {camera!r}; it has {other!r}")
    if others:
        structlog.get_logger().warning(
            "The site does not list this camera, so it has no masks, zones or stations",
            listed=others[:20],
        )


def _spoken(name: str) -> list[str]:
    """The same for "Hall 1", "hall-1" and "hall1"."""
    return re.findall(r"\d+|[^\W\d_]", name.casefold())


def _stop_on_signals() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop


def _log(observation: "Observation") -> None:
    """Leaves out what workers do: that can be erased from the event log, but not from a journal."""
    import structlog

    from perception.reports import describe

    if not observation.HasField("worker"):
        record = describe(observation)
        fields = {key: record[key] for key in ("state", "zone", "station") if record.get(key)}
        structlog.get_logger().info(record["text"], **fields)
