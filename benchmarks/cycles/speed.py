"""The time of one update with 20 references, early and late in a long operation.

python -m benchmarks.cycles.speed

An update is a step of the alignment, the genetic search and the estimate. The frame path is
`StationMonitor.update` with a simulated worker at one station.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.cycles.recordings import recordings
from benchmarks.reporting import report
from perception.progress.counting.cycles import CycleCounter, can_be_counted
from perception.progress.matching.motion import Motion
from perception.progress.references.library import LEARNED, ReferenceFolder
from perception.progress.stations.monitor import StationMonitor
from tests.progress import puppet

REFERENCES = 20
PIECES = 100
FPS = 30


def row(name: str, times_s: list[float]) -> dict[str, object]:
    mean, p99 = 1000 * np.mean(times_s), 1000 * np.percentile(times_s, 99)
    return {"what": name, "times": len(times_s), "mean ms": float(mean), "p99 ms": float(p99)}


def updates() -> list[dict[str, object]]:
    curves = [one.curve for one in recordings("ui-prmd") if one.task == "deep squat"]
    began_s = time.process_time()
    references = curves[: 2 * REFERENCES : 2]
    can_be_counted(references)
    motion = Motion.learn(references)
    learning = row("checking the references and learning", [time.process_time() - began_s])
    counter, offset_s = CycleCounter(motion), 0.0
    timed: dict[str, list[float]] = {"1-5": [], f"{PIECES - 4}-{PIECES}": []}
    for piece in range(PIECES):
        curve = curves[-1 - piece % 10]
        times_s = timed.get(
            "1-5" if piece < 5 else f"{PIECES - 4}-{PIECES}" * (piece >= PIECES - 5)
        )
        for rows in np.array_split(np.arange(len(curve.t)), 1 if times_s is None else 64):
            began_s = time.process_time()
            counter.feed(offset_s + curve.t[rows], curve.values[rows], offset_s + curve.t[rows[-1]])
            if times_s is not None and counter.present():
                times_s.append(time.process_time() - began_s)
        offset_s += curve.duration_s + 0.01
    return [learning, *(row(f"an update in pieces {name}", one) for name, one in timed.items())]


def frames(cycle_s: float) -> dict[str, object]:
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        references = [puppet.curve_of(puppet.work(0, 1, cycle_s), at) for at in range(REFERENCES)]
        ReferenceFolder(Path(folder), "press", "gear").add(references, LEARNED)
        briefing = puppet.briefing(puppet.task(quantity=200, tolerance_s=150))
        monitor = StationMonitor(briefing, Path(folder), background=False)
        times_s = []
        for t in np.arange(0, max(2 * cycle_s, 40), 1 / FPS).tolist():
            scene = puppet.frame_at(t), [puppet.person(1, t / cycle_s, random)]
            began_s = time.process_time()
            monitor.update(*scene)
            times_s.append(time.process_time() - began_s)
    return row(f"a frame at {FPS} fps, pieces of {cycle_s:.0f} s", times_s)


if __name__ == "__main__":
    with threadpool_limits(1):
        report("cycles-speed", [*updates(), frames(60), frames(4)])
