"""Counts the cycles in executions that were joined into a stream, with pauses.

python -m benchmarks.cycles.counting [SEED]

Half of the executions are followed by a pause of up to a cycle, and a fifth hold one. In a pause
the last posture is held, with the jitter that the recording has from sample to sample.
"""

import sys
from itertools import pairwise

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.cycles.recordings import Fold, Recorded, everyday_actions, filmed, folds, recordings
from benchmarks.reporting import report
from perception.progress.counting.cycles import can_be_counted, find_pieces
from perception.progress.curves.curve import Curve
from perception.progress.matching.motion import Motion


def joined(executions: list[Curve], random: np.random.Generator) -> Curve:
    interval_s = float(np.median(np.diff(executions[0].t)))
    parts = []

    def pause(values: np.ndarray, at: int) -> np.ndarray:
        jitter = np.median(np.abs(np.diff(values, 2, axis=0)), 0) / 1.65
        rows = int(random.uniform(0.2, 1) * len(values))
        return values[at] + jitter * random.normal(size=(rows, values.shape[1]))

    for values in (curve.values for curve in executions):
        at = random.integers(len(values))
        inside = [pause(values, at)] if random.random() < 0.2 else []
        after = [pause(values, -1)] if random.random() < 0.5 else []
        parts += [values[:at], *inside, values[at:], *after]
    values = np.vstack(parts)
    t = interval_s * np.arange(len(values))
    return Curve("stream", executions[0].columns, t, values, float(t[-1]))


def streams(recorded: list[Recorded], seed: int) -> list[Fold]:
    """With one worker, a third of the executions at a time are the stream, the rest references."""
    if len({one.subject for one in recorded if one.task == recorded[0].task}) > 1:
        return list(folds(recorded, seed))
    found = []
    for task in sorted({one.task for one in recorded}):
        curves = [one.curve for one in recorded if one.task == task]
        for third in range(3):
            others = [curve for at, curve in enumerate(curves) if at % 3 != third]
            found.append(Fold(others[:12], curves[third::3]))
    return found


def of_one_worker(recorded: list[Recorded], seed: int, references: int) -> list[Fold]:
    """All references are one person's, and the stream is the next person's."""
    alike = list(folds(recorded, seed))
    tasks = {one.curve.name: one.task for one in recorded}
    return [
        Fold(teacher.executions[:references], worker.executions)
        for teacher, worker in pairwise(alike)
        if tasks[teacher.executions[0].name] == tasks[worker.executions[0].name]
    ]


def count(name: str, found: list[Fold], seed: int) -> dict[str, object]:
    """Every stream is counted, also one that the camera would leave to the clock."""
    random = np.random.default_rng(seed)
    true = np.array([len(fold.executions) for fold in found])
    off = -true + [
        len(find_pieces(Motion.learn(fold.references), joined(fold.executions, random)))
        for fold in found
    ]
    reported = np.array([can_be_counted(fold.references) for fold in found])
    return {
        "set": name,
        "streams": len(true),
        "cycles": int(true.sum()),
        "missed": int(np.maximum(-off, 0).sum()),
        "extra": int(np.maximum(off, 0).sum()),
        "error": f"{np.abs(off).sum() / true.sum():.1%}",
        "left to the clock": int(true[~reported].sum()),
        "wrong in the rest": int(np.abs(off[reported]).sum()),
    }


def main(seed: int) -> None:
    sets = {name: recordings(name) for name in ("ui-prmd", "openpack", "crafts")}
    sets |= {"ui-prmd, filmed": filmed("ui-prmd", seed)} | everyday_actions()
    found = {name: streams(recorded, seed) for name, recorded in sets.items()}
    found["ui-prmd, filmed, taught by one"] = of_one_worker(sets["ui-prmd, filmed"], seed, 4)
    with threadpool_limits(1):
        report("cycles-counting", [count(name, one, seed) for name, one in found.items()])


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
