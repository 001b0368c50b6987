"""A drawn loop for the cameras: two assemblers, and a passer-by who falls, gets up and leaves."""

import shutil
import subprocess
from itertools import islice
from pathlib import Path

from taktsight.demo import footage, script
from taktsight.demo.workshop import BENCHES, FPS, HEIGHT, WIDTH, film
from taktsight_api.v1.camera_pb2 import Camera

LOOP_S = 48
"""A whole number of pieces, so that the assemblers do not jump where the loop closes."""
_AISLE_X = 690
_FALL_S = 45, 61
"""The part of the demo's film that shows the passer-by. It is played forth, and then back."""


def draw_loop(path: Path) -> None:
    """As H.264, so that streaming it costs no encoding."""
    first, last = (FPS * seconds for seconds in _FALL_S)
    story = islice(film(script.Script(_FALL_S[1], {})), first, last)
    fall = [image[:, _AISLE_X:].copy() for image in story]
    aisle = [fall[0]] * (FPS * LOOP_S - 2 * len(fall)) + fall + fall[::-1]
    work = script.Shift(0, (script.CYCLE_S,) * round(LOOP_S / script.CYCLE_S))
    command = f"ffmpeg -v error -f rawvideo -pix_fmt bgr24 -s {WIDTH}x{HEIGHT} -r {FPS} -i -"
    command += f" -threads 1 -pix_fmt yuv420p -preset veryfast -bf 0 -g {FPS}"
    with subprocess.Popen([*command.split(), path], stdin=subprocess.PIPE) as encoder:
        benches = film(script.Script(LOOP_S, dict.fromkeys(BENCHES, work)))
        for image, part in zip(benches, aisle, strict=True):
            image[:, _AISLE_X:] = part
            encoder.stdin.write(image.tobytes())
    if encoder.returncode:
        raise RuntimeError("FFmpeg could not encode the loop")


def teach(references: Path, camera: Camera, lines: list[str]) -> None:
    """Every line shows the same benches, so all get the same curves."""
    lesson = footage.shoot(script.LESSON, references.with_name("lesson.mkv"), lambda: None)
    footage.teach_stations(lesson, camera, references, lambda: None)
    for line in lines:
        for bench in BENCHES:
            shutil.copytree(references / bench, references / f"{line}-{bench}")
