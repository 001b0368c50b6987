"""Many cameras on one machine: a process for each, as with `watch`, and a worker in each view.

python -m benchmarks.vision.cameras [CAMERAS] [SECONDS]. It needs `ffmpeg`.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from multiprocessing.queues import Queue
from multiprocessing.synchronize import Barrier
from pathlib import Path

import numpy as np
import psutil

from benchmarks.reporting import DATA, report
from benchmarks.vision.scenes import new_pipeline
from perception.video.live import LiveSource
from perception.video.sight import SightMonitor

FPS = 10
SETTLING_S = 35
"""Left out: every camera looks over its whole picture when it starts."""


def footage(clip: Path, path: Path, seconds: int) -> Path:
    """The clip, forwards and backwards for as long as it takes, as 640 x 480 H.264."""
    once = path.with_suffix(".once.mp4")
    graph = f"fps={FPS},scale=-2:480,crop=640:480,split[a][b];[b]reverse[c];[a][c]concat"
    quiet, encode = ["ffmpeg", "-v", "error"], ["-an", "-preset", "veryfast", "-bf", "0"]
    subprocess.run([*quiet, "-i", clip, "-filter_complex", graph, *encode, once], check=True)
    repeat = ["-stream_loop", "-1", "-i", once, "-t", str(seconds), "-c", "copy", path]
    subprocess.run([*quiet, *repeat], check=True)
    return path


def camera(path: Path, ready: Barrier, results: "Queue[list[float]]") -> None:
    pipeline, sight, process = new_pipeline(), SightMonitor(), psutil.Process()
    ages_s, with_worker, hurried, start = [], 0, 0, None
    with LiveSource(str(path)) as source:
        ready.wait()
        time.sleep(np.random.default_rng().uniform(0, 1))  # Cameras are not in step.
        while not source.ended:
            if (frame := source.read()) is None:
                continue
            pipeline.update(frame)
            sight.update(frame, people=pipeline.people)
            if frame.t >= SETTLING_S:
                now = np.array([time.monotonic(), time.process_time(), process.memory_info().rss])
                start = now if start is None else start
                ages_s.append(time.time() - frame.wall_time)
                with_worker += len(pipeline.people) == 1
                hurried += pipeline.tracker.is_hurried
    wall_s, cpu_s, grown = now - start
    rate, seen = (len(ages_s) - 1) / wall_s, with_worker / len(ages_s)
    memory_mb = np.array([now[2], process.memory_full_info().uss, grown]) / 1e6
    results.put([rate, cpu_s / wall_s, seen, hurried / len(ages_s), max(ages_s), *memory_mb])


def main(cameras: int = 16, seconds: int = 65) -> None:
    os.environ["OMP_NUM_THREADS"] = "1"
    spawn = multiprocessing.get_context("spawn")
    ready, results = spawn.Barrier(cameras), spawn.Queue()
    with tempfile.TemporaryDirectory() as folder:
        clips = sorted((DATA / "video/gmdcsa24").glob("*_adl_*"))[:cameras]
        paths = [footage(clip, Path(folder, clip.name), seconds) for clip in clips]
        for n in range(cameras):
            arguments = paths[n % len(paths)], ready, results
            spawn.Process(target=camera, args=arguments, daemon=True).start()
        rows = [results.get(timeout=3 * seconds + 120) for _ in range(cameras)]
    rate, cores, seen, hurried, age_s, memory_mb, own_mb, grown_mb = np.array(rows).T
    row = {
        "cameras": cameras,
        "mean fps": rate.mean(),
        "least fps": rate.min(),
        "cores busy": cores.sum(),
        "frames with one worker, %": 100 * seen.mean(),
        "frames in a hurry, %": 100 * hurried.mean(),
        "oldest result, s": age_s.max(),
        "MB a camera": memory_mb.mean(),
        "of which its own": own_mb.mean(),
        "most growth, MB": grown_mb.max(),
    }
    report("vision-cameras", [row])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
