"""Those who are hard to find, and what an empty scene costs: with and without the background.

python -m benchmarks.vision.finding
"""

import math
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.reporting import DATA, report
from benchmarks.vision.scenes import new_pipeline
from perception.people.tracker import PeopleTracker
from perception.video.frame import Frame, Image
from perception.video.recording import Recording

TABLE = DATA / "video/intel/one-by-one-person-detection.mp4"
EMPTY, OCCUPIED = slice(0, 40), slice(280, 400)
"""Frames of that video."""


def looped(images: list[Image], seconds: float, fps: int, start_s: int = 0) -> Iterable[Frame]:
    """Plays the pictures forwards and backwards."""
    there_and_back = images + images[-2:0:-1]
    for n in range(start_s * fps, round((start_s + seconds) * fps)):
        yield Frame(there_and_back[n % len(there_and_back)], n + 1, n / fps, n / fps)


def steady_cost(images: list[Image], background: bool) -> dict[str, float]:
    """Over 30 s at 10 frames a second, after 20 s of settling in."""
    tracker = PeopleTracker(background=background)
    for frame in looped(images, 20, 10):
        tracker.update(frame)
    before, began_s = tracker.counts, time.process_time()
    for frame in looped(images, 30, 10, start_s=20):
        tracker.update(frame)
    cpu_s = time.process_time() - began_s
    runs = {f"{model} runs": count - before[model] for model, count in tracker.counts.items()}
    return runs | {"CPU ms a frame": cpu_s / 300 * 1000}


def switched_on(images: list[Image], background: bool) -> tuple[float, float, int]:
    """Seconds until a first person and a first anomaly, and the most people at once."""
    pipeline = new_pipeline(background=background)
    found_s, alarm_s, most = math.inf, math.inf, 0
    for frame in looped(images, 12, 5):
        if any(it.HasField("anomaly") for it in pipeline.update(frame)):
            alarm_s = min(alarm_s, frame.t)
        if pipeline.people:
            found_s, most = min(found_s, frame.t), max(most, len(pipeline.people))
    return found_s, alarm_s, most


def pictures(path: Path, first: int) -> list[Image]:
    """Five frames. A negative `first` counts from the end."""
    video = cv2.VideoCapture(str(path))
    video.set(cv2.CAP_PROP_POS_FRAMES, first % video.get(cv2.CAP_PROP_FRAME_COUNT))
    return [np.asarray(video.read()[1]) for _ in range(5)]


def starts() -> Iterator[dict[str, object]]:
    """As if the camera had only been switched on at the end of a fall, or amid other activity."""
    falls = [pictures(path, -8) for path in sorted((DATA / "video").glob("*/*fall*.mp4"))]
    mirrored = [[cv2.flip(image, 1) for image in images] for images in falls]
    chores = [pictures(path, n) for path in (DATA / "video").glob("*/*adl*.mp4") for n in (40, -40)]
    benches = [
        [np.asarray(cv2.imread(path))] for path in sorted((DATA / "objects/images").iterdir())[::32]
    ]
    empty = [pictures(TABLE, 0), pictures(TABLE.with_name("bottle-detection.mp4"), 0), *benches]
    for scene, clips, background in (
        ("lying", falls, True),
        ("lying", falls, False),
        ("lying, mirrored", mirrored, True),
        ("daily activities", chores, True),
        ("nobody", empty, True),
    ):
        found_s, alarm_s, most = np.array([switched_on(it, background) for it in clips]).T
        alarms = alarm_s[alarm_s < math.inf]
        yield {
            "scene": scene,
            "background": background,
            "clips": len(clips),
            "found in 4 s": int((found_s < 4).sum()),
            "found in 12 s": int((most > 0).sum()),
            "more than one track": int((most > 1).sum()),
            "person down": len(alarms),
            "after s: median, longest": f"{np.median(alarms):.1f}, {alarms.max():.1f}"
            if len(alarms)
            else "",
        }


def main() -> None:
    with Recording(TABLE) as recording:
        images = [frame.image for frame, _ in zip(recording, range(OCCUPIED.stop), strict=False)]
    report(
        "vision-empty",
        [
            {"scene": scene, "background": background} | steady_cost(images[part], background)
            for background in (True, False)
            for scene, part in (("empty", EMPTY), ("one worker", OCCUPIED))
        ],
    )
    report("vision-lying", list(starts()))


if __name__ == "__main__":
    main()
