"""Films the story, and teaches the stations from a second, short film.

`python -m taktsight.demo.footage FILE` films the tutorial's clip.
"""

import sys
from collections.abc import Callable
from pathlib import Path

from perception.people.tracker import PeopleTracker
from perception.progress.references.teaching import teach
from perception.video.recording import Recording
from perception.video.writing import VideoFile
from taktsight.demo.plant import RECIPE
from taktsight.demo.script import CYCLE_S, LESSON, STORY, TUTORIAL, Script
from taktsight.demo.workshop import FPS, film
from taktsight_api.v1.camera_pb2 import Camera

STEPS = round((STORY.length_s + 2 * LESSON.length_s) * FPS)
"""Frames to draw, and to look at, before the story can begin."""
_CYCLE_FRAMES = round(CYCLE_S * FPS)


def shoot(script: Script, path: Path, step: Callable[[], None]) -> Path:
    with VideoFile(path, FPS) as video:
        for image in film(script):
            video.write(image)
            step()
    return path


def teach_stations(clip: Path, camera: Camera, references: Path, step: Callable[[], None]) -> None:
    """What `taktsight teach --cycles 1` does, for each cycle at each bench."""
    tracker, scenes = PeopleTracker(), []
    with Recording(clip, camera) as recording:
        for frame in recording:
            scenes.append((frame, tracker.update(frame)))
            step()
    for bench in LESSON.shifts:
        for start in range(0, len(scenes), _CYCLE_FRAMES):
            cycle = scenes[start : start + _CYCLE_FRAMES + 1]
            teach(cycle, references, bench, RECIPE, camera=camera, zone=bench, cycles=1)


if __name__ == "__main__":
    shoot(TUTORIAL, Path(sys.argv[1]), lambda: None)
