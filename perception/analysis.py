"""Runs every frame of a recording through the pipeline, and writes down what it finds."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import chain, combinations
from pathlib import Path
from typing import Any, TextIO

from perception.pipeline import Pipeline
from perception.rendering import annotate
from perception.reports import describe, mot_line
from perception.video.frame import Frame
from perception.video.recording import BrokenOff
from perception.video.sight import SightMonitor
from perception.video.writing import VideoFile, check_ending
from taktsight_api.errors import BadInput
from taktsight_api.v1.observation_pb2 import Observation, SightObservation


@dataclass(frozen=True)
class Outputs:
    """The files that an analysis writes."""

    events: Path | None = None
    tracks: Path | None = None
    render: Path | None = None

    def check(self, inputs: Iterable[Path]) -> None:
        """Refuses, before anything is written, a name that would fail or would destroy a file."""
        paths = [path for path in (self.events, self.tracks, self.render) if path]
        for path in paths:
            if path.is_dir():
                raise BadInput(f"{path}: this is a folder; name a file")
            if not path.parent.is_dir():
                raise BadInput(f"{path}: the folder {path.parent} does not exist")
            if not os.access(path if path.exists() else path.parent, os.W_OK):
                raise BadInput(f"{path}: no permission to write it")
            if any(path.is_file() and path.samefile(given) for given in inputs):
                raise BadInput(f"{path}: this is an input, and would be overwritten")
        for one, other in combinations(paths, 2):
            if one.resolve() == other.resolve():
                raise BadInput(f"{one}: each output needs a file of its own")
        if self.render:
            check_ending(self.render)


@dataclass
class Findings:
    """The summary of an analysis."""

    frames: int = 0
    length_s: float = 0.0
    tracks: set[int] = field(default_factory=set)
    most_people: int = 0
    notable: list[dict[str, Any]] = field(default_factory=list)
    """The steps of anomalies, and changes in whether the camera could see."""
    broken_off: BrokenOff | None = None


def analyse(frames: Iterable[Frame], fps: float, pipeline: Pipeline, outputs: Outputs) -> Findings:
    """If it is stopped, or the video breaks off, the files are whole up to that frame."""
    findings, sight = Findings(), SightMonitor()
    with ExitStack() as stack:
        video = outputs.render and stack.enter_context(VideoFile(outputs.render, fps))
        frames = iter(frames)
        first = next(frames)  # A video that cannot be read leaves earlier results alone.
        events, tracks = (_create(path, stack) for path in (outputs.events, outputs.tracks))
        for frame in chain([first], _until_broken_off(frames, findings)):
            observations = pipeline.update(frame)
            state = sight.update(frame, frame.t, pipeline.people)
            if state and (frame is not first or state != SightObservation.STATE_SEEING):
                observations.append(Observation(sight=SightObservation(state=state)))
            when = {"t": round(frame.t, 3), "frame": frame.number}
            records = [when | describe(observation) for observation in observations]
            people = [person for person in pipeline.people if person.in_view]
            events.writelines(json.dumps(record) + "\n" for record in records)
            tracks.writelines(mot_line(frame, person) for person in people)
            if video:
                video.write(annotate(frame, pipeline))
            findings.frames += 1
            findings.length_s = frame.t + 1 / fps
            findings.tracks.update(person.track for person in people)
            findings.most_people = max(findings.most_people, len(people))
            findings.notable += [r for r in records if r["type"] in ("anomaly", "sight")]
        events.writelines(json.dumps(when | describe(last)) + "\n" for last in pipeline.finish())
    return findings


def _until_broken_off(frames: Iterator[Frame], findings: Findings) -> Iterator[Frame]:
    try:
        yield from frames
    except BrokenOff as broken_off:
        findings.broken_off = broken_off


def _create(path: Path | None, stack: ExitStack) -> TextIO:
    return stack.enter_context((path or Path(os.devnull)).open("w", encoding="utf-8"))
