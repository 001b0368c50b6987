"""What the commands that look at video share: options, the briefing and the pipeline."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from perception.people.backend import PoseBackend
from taktsight_api.errors import BadInput

if TYPE_CHECKING:
    from perception.pipeline import Pipeline
    from taktsight_api.v1.observation_pb2 import Briefing

__all__ = [
    "Aspect",
    "Backend",
    "PoseBackend",
    "PoseModel",
    "Trust",
    "open_pipeline",
    "read_briefing",
]


def _checked_aspect(text: str) -> str:
    from taktsight_common.aspects import aspect_fault

    if text and (fault := aspect_fault(text)):
        raise BadInput(f"--aspect: {fault}")
    return text


Aspect = Annotated[
    str,
    typer.Option(
        "--aspect",
        metavar="W:H",
        callback=_checked_aspect,
        help="The picture's true shape, such as 16:9, if it arrives squeezed.",
    ),
]
Trust = Annotated[
    str,
    typer.Option(
        "--trust",
        envvar="TAKTSIGHT_TRUST",
        metavar="FILE|SHA256",
        help="The camera's own certificate, its authority's, or its fingerprint.",
    ),
]
Backend = Annotated[
    PoseBackend,
    typer.Option(
        "--pose-backend", case_sensitive=False, help="What finds the landmarks of a person."
    ),
]
PoseModel = Annotated[
    Path | None,
    typer.Option("--pose-model", metavar="FILE", help="Your own weights, from `train poses`."),
]


def open_pipeline(
    briefing: "Briefing",
    backend: PoseBackend,
    pose_model: Path | None,
    references: Path | None = None,
    live: bool = False,
) -> "Pipeline":
    from perception.behaviour.network import PoseNetwork
    from perception.people.tracker import PeopleTracker
    from perception.pipeline import Pipeline

    poses = PoseNetwork.load(pose_model) if pose_model else None
    return Pipeline(briefing, PeopleTracker(backend), poses=poses, references=references, live=live)


def read_briefing(
    path: Path | None, camera: str, start: str = "", aspect: str = ""
) -> tuple["Briefing", float]:
    """Makes a camera's briefing from a site file, as of `start`. Returns it and that time."""
    from scheduler.domain.cameras.briefing import brief
    from scheduler.domain.plant.site import zone_of
    from scheduler.domain.state import State
    from scheduler.tables.site import read_site
    from scheduler.tables.values import parse_time

    site = read_site(path)
    # Going on with no camera, or a misspelt one, would leave out its privacy masks.
    if not camera and len(site.cameras) == 1:
        (camera,) = site.cameras
    if site.cameras and camera not in site.cameras:
        raise BadInput(f"{path}: --camera must be one of {', '.join(sorted(site.cameras))}")
    start_s = parse_time(start, zone_of(site)) if start else int(time.time())
    briefing = brief(State(site=site), camera, start_s)
    if aspect:
        briefing.camera.aspect = aspect
    return briefing, start_s
