"""Falls found and falsely raised: in real video, and in projected skeletons.

python -m benchmarks.behaviour.falls
"""

import csv
import re
import time
from collections.abc import Iterator, Sequence
from statistics import median
from typing import Any

import numpy as np

from benchmarks.behaviour.footage import Scenes, blank_frame, fold_model, fold_of, scenes_of
from benchmarks.reporting import DATA, report
from perception.behaviour.monitor import BehaviourMonitor
from perception.behaviour.network import PoseNetwork
from perception.behaviour.posture.skeleton import DEPTH, HIPS, LANDMARKS_OF_JOINT, SCALE, Floats
from perception.people.person import Person
from perception.training.poses.mocap import RATE_HZ, Take, read_takes
from perception.training.poses.synthetic import projection
from perception.training.poses.synthetic.mannequin import act
from taktsight_api.v1.observation_pb2 import AnomalyObservation, Briefing
from taktsight_api.v1.site_pb2 import Site
from taktsight_common.rules import rules_for

IN_TIME_S = 2.0
HOLD_S = 2.5
CANVAS_PX = 4000


def suspicions(scenes: Scenes, network: PoseNetwork | None = None) -> list[float]:
    monitor = BehaviourMonitor(Briefing(rules=rules_for(Site(), "")), poses=network)
    return [
        frame.t
        for frame, people in scenes
        for seen in monitor.update(frame, people)
        if seen.anomaly.state == AnomalyObservation.STATE_SUSPECTED
    ]


def real_video() -> Iterator[dict[str, Any]]:
    """The shipped network has seen GMDCSA24's people, so those clips also meet one that has not."""
    listed = {}
    for table in DATA.glob("video/*/clips.csv"):
        with table.open(newline="") as file:
            listed |= {table.with_name(row["file"]): row for row in csv.DictReader(file)}
    videos = [
        *DATA.glob("video/*/*.mp4"),
        *DATA.glob("tracking/*/*.mp4"),
        *DATA.glob("tracking/*/*.avi"),
    ]
    for video in sorted(videos):
        row, scenes = listed.get(video, {}), scenes_of(video)
        start_s = float(row["fall_start_s"]) if row.get("is_fall") == "1" else None
        began_s = time.process_time()
        shipped = unseen = suspicions(scenes)
        cost_us = (time.process_time() - began_s) / len(scenes) * 1e6
        if "subject" in row:
            model = fold_model(fold_of(f"gmdcsa24/s{row['subject']}"))
            unseen = suspicions(scenes, PoseNetwork.load(model))
        yield {
            "clip": f"{video.parent.name}/{video.stem}",
            "fall at s": "none" if start_s is None else start_s,
            "shipped: suspected after s": [round(t - (start_s or 0), 2) for t in shipped],
            "person unseen: after s": [round(t - (start_s or 0), 2) for t in unseen],
            "CPU us a frame": round(cost_us),
        }


def filmed(joints: Floats, down_deg: float, rng: np.random.Generator) -> Scenes:
    """At 10 frames a second, with the errors and the hidden limbs of real landmarks."""
    ideal = projection.film(joints[None, :: RATE_HZ // 10], np.float32([down_deg]), rng)
    skeletons = projection.misjudge(ideal, rng)
    projection.occlude(skeletons, rng)
    skeletons[..., :2] += CANVAS_PX / 2
    scenes: Scenes = []
    for number, skeleton in enumerate(skeletons[0]):
        landmarks, world = np.zeros((33, 4), np.float32), np.zeros((33, 3), np.float32)
        for joint, points in zip(skeleton, LANDMARKS_OF_JOINT, strict=True):
            landmarks[points] = joint[:SCALE]
            world[points, :2] = (joint[:2] - skeleton[HIPS, :2].mean(axis=0)) / joint[SCALE]
            world[points, 2] = joint[DEPTH]
        box = (*skeleton[:, :2].min(axis=0).tolist(), *skeleton[:, :2].max(axis=0).tolist())
        frame = blank_frame(number + 1, number / 10, (CANVAS_PX, CANVAS_PX))
        scenes.append((frame, [Person(1, box, True, landmarks, world)]))
    return scenes


def projected(
    takes: Sequence[Take], network: PoseNetwork | None = None
) -> Iterator[dict[str, Any]]:
    rng = np.random.default_rng(2027)
    upright = [it.joints for it in takes if not re.search("lie|crawl", it.description, re.I)]
    falls = [
        act([before, "lying"], rng, HOLD_S, rng.uniform(0.6, 1.3))[0]
        for before in ["standing", "walking", "sitting", "sitting"] * 25
    ]
    falls = [it for it in falls if it[0, HIPS, 1].min() > 0.4]  # Nobody falls from the floor.
    chores = [
        act([before, pose, "standing"], rng, HOLD_S, rng.uniform(0.5, 1.3))[0]
        for before in ("standing", "walking")
        for pose in ["sitting", "squatting", "bending"] * 15
    ]
    for down_deg in (10, 25, 40):
        delays = [suspicions(filmed(it, down_deg, rng), network) for it in falls]
        found = [times[0] - HOLD_S for times in delays if times]
        false = [
            sum(bool(suspicions(filmed(it, down_deg, rng), network)) for it in group)
            for group in (upright, chores)
        ]
        yield {
            "camera looks down, degrees": down_deg,
            "mannequin falls in 2 s": f"{sum(0 < s <= IN_TIME_S for s in found)} of {len(falls)}",
            "median s": median(found),
            "false: motion capture": f"{false[0]} of {len(upright)}",
            "false: mannequin sits, squats, bends": f"{false[1]} of {len(chores)}",
        }


def main() -> None:
    if not all(fold_model(fold).exists() for fold in (0, 1)):
        raise SystemExit("Run `python -m benchmarks.behaviour.poses` first: it trains the folds.")
    rows = list(real_video())
    report("falls-video", rows)
    for column in ("shipped: suspected after s", "person unseen: after s"):
        falls = [row[column] for row in rows if row["fall at s"] != "none"]
        in_time = sum(bool(times) and 0 <= times[0] <= IN_TIME_S for times in falls)
        false = sum(len(row[column]) for row in rows if row["fall at s"] == "none")
        print(f"{column.partition(':')[0]}: {in_time} of {len(falls)} in time, {false} false")
    report("falls-projected", list(projected(list(read_takes(DATA)))))


if __name__ == "__main__":
    main()
