"""The pose network on people and angles that it has not seen, beside the per-frame network.

python -m benchmarks.behaviour.poses      (needs the torch extra; trains twice)
"""

import csv
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.behaviour.footage import fold_model, fold_of, scenes_of
from benchmarks.reporting import DATA, RESULTS, report
from perception.behaviour.monitor import BehaviourMonitor
from perception.behaviour.network import PoseNetwork, shipped_network
from perception.people.person import Person
from perception.training.poses import shipped
from perception.training.poses.fitting import PerFrame, from_nothing
from perception.training.poses.recordings import Span, clips_of, read_spans, samples_of
from perception.training.poses.scoring import (
    Confusion,
    classifier_of,
    confusion_of,
    exam_of,
    mean_recall,
    recalls,
)
from taktsight_api.v1.observation_pb2 import Briefing
from taktsight_api.v1.site_pb2 import Site
from taktsight_common.rules import POSES, rules_for

# Model-labelled. When each person lies is the publisher's label.
UR_FALL_SPANS = {
    "fall-01.mp4": ("walking", 1.6, 2.5),
    "fall-02.mp4": ("sitting", 0, 1.1),
    "fall-03.mp4": ("walking", 0.3, 4.4),
    "fall-04.mp4": ("sitting", 0, 0.2),
    "fall-05.mp4": ("walking", 1.0, 2.4),
    "fall-06.mp4": ("sitting", 0, 0.3),
    "fall-27.mp4": ("walking", 1.0, 1.6),
}


def people_of(video: Path) -> Iterator[tuple[float, Sequence[Person]]]:
    return ((frame.t, people) for frame, people in scenes_of(video))


def ur_fall_spans() -> dict[str, list[Span]]:
    with (DATA / "video/urfall-noncommercial/clips.csv").open(newline="") as file:
        lying_s = {row["file"]: float(row["lying_from_s"]) for row in csv.DictReader(file)}
    return {
        f"urfall-noncommercial/{name}": [
            Span(pose, "urfall/all", start_s, end_s),
            Span("lying", "urfall/all", lying_s[name]),
        ]
        for name, (pose, start_s, end_s) in UR_FALL_SPANS.items()
    }


def as_reported(file: str, spans: Sequence[Span], network: PoseNetwork) -> Confusion:
    """What the monitor says, debounced and knowing of falls, in every labelled frame."""
    monitor = BehaviourMonitor(Briefing(rules=rules_for(Site(), "")), poses=network)
    confusion = np.zeros((len(POSES), len(POSES) + 1), np.int64)
    for frame, people in scenes_of(DATA / "video" / file):
        monitor.update(frame, people)
        for span in (it for it in spans if it.start_s <= frame.t <= it.end_s):
            largest = max(people, key=lambda it: (it.seen, it.box[3] - it.box[1]), default=None)
            caption = monitor.captions().get(largest.track if largest else 0)
            said = caption.label.replace("fall", "lying") if caption else ""
            confusion[POSES.index(span.pose), POSES.index(said) if said in POSES else -1] += 1
    return confusion


def row_of(name: str, confusion: Confusion, counted: Sequence[str]) -> dict[str, Any]:
    scores = recalls(confusion)
    cells = {pose: f"{100 * scores[pose]:.1f}" if pose in scores else "" for pose in POSES}
    cells |= {pose: f"({cell})" for pose, cell in cells.items() if cell and pose not in counted}
    mean = f"{100 * mean_recall(confusion, counted):.1f}"
    return {"test": name, "frames": int(confusion.sum()), "mean": mean, **cells}


def main() -> None:
    RESULTS.mkdir(exist_ok=True)
    rng, clips = np.random.default_rng(2027), shipped.public_clips(DATA, people_of)
    for file, spans in ur_fall_spans().items():
        clips += clips_of(samples_of(people_of(DATA / "video" / file), spans), file)
    exams = [exam_of(clip, rng) for clip in clips]
    results: dict[str, Any] = defaultdict(int)
    for fold in (0, 1):
        per_frame = PerFrame()
        known = [clip for clip in clips if fold_of(clip.person) != fold]
        network = from_nothing(known, shipped.STEPS, fold, lambda _: None, [per_frame]).export()
        network.save(fold_model(fold))
        for filmed, kind in ((False, "projected"), (True, "video")):
            held = [
                exam
                for clip, exam in zip(clips, exams, strict=True)
                if fold_of(clip.person) == fold and clip.is_filmed == filmed
            ]
            knees = None if filmed else True
            results[f"{kind}: LSTM"] += confusion_of(classifier_of(network), held, knees)
            results[f"{kind}: per-frame"] += confusion_of(per_frame.chances, held, knees)
            if not filmed:
                legless = confusion_of(classifier_of(network), held, knees=False)
                results["projected: LSTM, legs hidden"] += legless
        for file, spans in (read_spans(shipped.VIDEO_LABELS) | ur_fall_spans()).items():
            if own := [span for span in spans if fold_of(span.person) == fold]:
                results["video: as reported"] += as_reported(file, own, network)
    for name, source in (("projected: shipped, HDM05", "hdm05"), ("video: shipped, UR Fall", "ur")):
        held = [it for clip, it in zip(clips, exams, strict=True) if clip.person.startswith(source)]
        knees = True if source == "hdm05" else None
        results[name] = confusion_of(classifier_of(shipped_network()), held, knees)

    people: dict[tuple[str, str], set[str]] = defaultdict(set)
    for clip in clips:
        for label in set(clip.labels[clip.labels >= 0]):
            people["video" if clip.is_filmed else "projected", POSES[label]].add(clip.person)
    rows = [
        row_of(name, results[name], [p for p in POSES if len(people[name.split(":")[0], p]) > 1])
        for name in sorted(results)
    ]
    report("poses", rows)
    labels = np.concatenate([clip.labels for clip in clips if not clip.is_filmed])
    print(
        f"In brackets: one person only, and not in the mean. Labelled: {np.mean(labels >= 0):.0%}."
    )
    for name in ("projected: LSTM", "video: LSTM"):
        print(name, results[name], sep="\n")


if __name__ == "__main__":
    main()
