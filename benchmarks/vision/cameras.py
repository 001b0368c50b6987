"""Many cameras through one `taktsight watch`, beside a real scheduler, with a worker in each view.

python -m benchmarks.vision.cameras [CAMERAS]. It needs `ffmpeg`, and takes about 90 s.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import mean

import psutil

from benchmarks.reporting import DATA, report
from scheduler.store.log import open_reader

FPS = 10
FOOTAGE_S = 120


def footage(clip: Path, path: Path, seconds: int) -> Path:
    """The clip, forwards and backwards for as long as it takes, as 640 x 480 H.264."""
    once = path.with_suffix(".once.mp4")
    graph = f"fps={FPS},scale=-2:480,crop=640:480,split[a][b];[b]reverse[c];[a][c]concat"
    quiet, encode = ["ffmpeg", "-v", "error"], ["-an", "-preset", "veryfast", "-bf", "0"]
    subprocess.run([*quiet, "-i", clip, "-filter_complex", graph, *encode, once], check=True)
    repeat = ["-stream_loop", "-1", "-i", once, "-t", str(seconds), "-c", "copy", path]
    subprocess.run([*quiet, *repeat], check=True)
    return path


def start(stack: ExitStack, folder: Path, *arguments: str) -> psutil.Popen:
    process = psutil.Popen(
        [sys.executable, "-m", "taktsight", *arguments],
        cwd=folder,
        env=os.environ | {"TAKTSIGHT_STATE": str(folder)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    stack.enter_context(process)
    stack.callback(process.terminate)
    return process


def main(cameras: int = 16) -> None:
    """`watch` logs each camera's rate after 30 s and after 60 s. The first is its settling."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        clips = sorted((DATA / "video/gmdcsa24").glob("*_adl_*"))[:cameras]
        paths = [footage(clip, folder / clip.name, FOOTAGE_S) for clip in clips]
        tables = [f'[cameras.c{n}]\nsource = "{paths[n % len(paths)]}"\n' for n in range(cameras)]
        (folder / "cameras.toml").write_text("".join(tables))
        serve = start(stack, folder, "serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")
        said = (re.search(r"Serving gRPC on (\S+)", line) for line in serve.stdout)
        server = next(filter(None, said))[1]
        watch = start(stack, folder, "watch", "--cameras", "cameras.toml", "--server", server)
        entries = (json.loads(line) for line in watch.stdout if '"Frame rate"' in line)
        marks = []
        for _ in ("settling", "measured"):
            rates = [next(entries) for _ in range(cameras)]
            memory_mb = sum(it.memory_info().rss for it in (watch, *watch.children(True))) / 1e6
            marks.append((time.monotonic(), sum(watch.cpu_times()[:2]), memory_mb))
        with open_reader(f"sqlite:///{folder / 'taktsight.db'}") as log:
            with_worker = {event.message().camera for event in log.read(types=["WorkerObserved"])}
    wall_s, cpu_s, grown_mb = (after - before for before, after in zip(*marks, strict=True))
    fps = [rate["fps"] for rate in rates]
    row = {
        "cameras": cameras,
        "that reported a worker": len(with_worker),
        "mean fps": mean(fps),
        "least fps": min(fps),
        "frames dropped": sum(rate["dropped"] for rate in rates),
        "cores busy": cpu_s / wall_s,
        "CPU ms a frame": 1000 * cpu_s / wall_s / sum(fps),
        "MB resident": memory_mb,
        "grown, MB": grown_mb,
    }
    report("vision-cameras", [row])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
