"""The largest plans, and the time from an estimate to its committed revision."""

import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks.planning.runs import Options, Row, Rows, run
from scheduler.planning.model.full_plant import plant_with_all_rules
from scheduler.planning.model.problem import Problem
from scheduler.planning.model.workloads import generated_plant
from scheduler.planning.solver import load_kernels


def largest(options: Options) -> Rows:
    """100,000 operations, from problem to validated plan. Each run has a process of its own."""
    for generate in (generated_plant, plant_with_all_rules)[: 1 if options.short else 2]:
        for seconds in (1, 30):
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                yield pool.submit(_planned, generate, seconds).result()


def latency(_: Options) -> Rows:
    from benchmarks.service.replanning import measure

    return map(measure, (1_000, 10_000))


def _planned(generate: Callable[..., Problem], seconds: float) -> Row:
    load_kernels()
    ours = run(generate(100_000, seed=100), seconds=seconds)
    return {
        "plant": generate.__name__,
        "seconds": seconds,
        "wall s": ours.wall_s,
        "CPU s": ours.cpu_s,
        "peak MB": _peak_mb(),
        "minutes late": ours.minutes_late,
    }


def _peak_mb() -> int:
    """Of this process alone: `ru_maxrss` would keep the peak of the one that started it."""
    (kilobytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) // 1024
