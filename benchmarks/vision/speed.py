"""One worker: the whole pipeline beside stock MediaPipe, on the same decoded frames.

Run it with the `mediapipe` extra: python -m benchmarks.vision.speed
"""

import os
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from benchmarks.reporting import DATA, report
from benchmarks.vision.scenes import new_pipeline
from perception.people.landmarks.stock import open_landmarker, to_mediapipe
from perception.video.frame import Frame
from perception.video.recording import Recording

Poses = list[NDArray[np.float32] | None]


def stock(frames: Sequence[Frame]) -> tuple[Poses, float]:
    poses: Poses = []
    with open_landmarker("VIDEO") as landmarker:
        began_s = time.process_time()
        results = [
            landmarker.detect_for_video(to_mediapipe(frame.image), round(frame.t * 1000))
            for frame in frames
        ]
        cpu_s = time.process_time() - began_s
    for result, frame in zip(results, frames, strict=True):
        points = [(p.x, p.y, p.visibility) for pose in result.pose_landmarks for p in pose]
        poses.append(np.array(points) * (*frame.size, 1) if points else None)
    return poses, cpu_s


def stock_shifted(frames: Sequence[Frame]) -> tuple[Poses, float]:
    """On the picture moved by two pixels: how far MediaPipe is from itself."""
    poses, cpu_s = stock([replace(it, image=np.roll(it.image, 2, axis=1)) for it in frames])
    return [None if pose is None else pose - np.array([2, 0, 0], "f4") for pose in poses], cpu_s


def ours(frames: Sequence[Frame], **settings: bool) -> tuple[Poses, float]:
    pipeline, poses = new_pipeline(precision="f32", **settings), []
    began_s = time.process_time()
    for frame in frames:
        pipeline.update(frame)
        poses.append(pipeline.people[0].landmarks if pipeline.people else None)
    return poses, time.process_time() - began_s


def gaps(theirs: Poses, mine: Poses) -> list[float]:
    """In each frame, the mean distance over the points that MediaPipe calls visible.

    Body height is the length from ear to heel along the joints, where it is least foreshortened
    in the clip (its 90th percentile). That is a little less than the true height.
    """
    found = np.array([pose[:, :2] for pose in theirs if pose is not None])
    chains = found[:, [[7, 11, 23, 25, 29], [8, 12, 24, 26, 30]]]
    height_px = np.percentile(np.linalg.norm(np.diff(chains, axis=2), axis=3).sum(axis=2), 90)
    return [
        100 * np.hypot(*(a[:, :2] - b[:, :2]).T)[a[:, 2] > 0.5].mean() / height_px
        for a, b in zip(theirs, mine, strict=True)
        if a is not None and b is not None
    ]


def main() -> None:
    os.environ.setdefault("TAKTSIGHT_MODELS", str(DATA.parent / "models"))
    rows = []
    for kind, pattern in (("daily activities", "*_adl_*"), ("falls", "*_fall_*")):
        runs = {"stock MediaPipe": stock, "Taktsight": ours}
        if kind == "falls":
            runs["stock, picture moved 2 px"] = stock_shifted
        else:
            runs["Taktsight, no flow"] = lambda frames: ours(frames, flow=False)
        results: dict[str, list[tuple[Poses, float]]] = {name: [] for name in runs}
        for path in sorted((DATA / "video/gmdcsa24").glob(pattern)):
            frames = list(Recording(path))
            for name, run in runs.items():
                results[name].append(run(frames))
        peer = results["stock MediaPipe"]
        for name, clips in results.items():
            cpu_s = sum(cpu_s for _, cpu_s in clips)
            poses = [pose for clip, _ in clips for pose in clip]
            apart = [g for (a, _), (b, _) in zip(peer, clips, strict=True) for g in gaps(a, b)]
            rows.append(
                {
                    "clips": kind,
                    "stack": name,
                    "frames per CPU s": len(poses) / cpu_s,
                    "times stock": sum(cpu_s for _, cpu_s in peer) / cpu_s,
                    "frames with landmarks, %": 100 * np.mean([p is not None for p in poses]),
                    "mean gap, % of height": np.mean(apart),
                    "median gap": np.median(apart),
                }
            )
    report("vision-speed", rows)


if __name__ == "__main__":
    main()
