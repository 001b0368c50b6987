"""The measurements. Each gives the rows of one table."""

import csv
import gc
import resource
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from random import Random
from statistics import mean, median, quantiles
from typing import Any, NamedTuple

from benchmarks.planning.cpsat import peer
from benchmarks.planning.cpsat.stored import peer_result
from benchmarks.reporting import DATA
from scheduler.calendars import DAY_S
from scheduler.planning.checks.scores import Score, score
from scheduler.planning.live.planner import LivePlanner
from scheduler.planning.model.problem import Problem, Running
from scheduler.planning.model.workloads import doulamis_workload, generated_plant
from scheduler.planning.solver import solve
from scheduler.tables.fjs import read_fjs

Rows = Iterator[dict[str, Any]]
PLANTS = ((200, 0), (200, 1), (1_000, 0), (5_000, 0))
"""Operations and seed."""
_SEEDS = range(5)


class Run(NamedTuple):
    score: Score
    wall_s: float
    cpu_s: float


def run(problem: Problem, **options: Any) -> Run:
    gc.collect()
    wall, cpu = time.monotonic(), time.process_time()
    plan = solve(problem, **options)
    wall_s, cpu_s = time.monotonic() - wall, time.process_time() - cpu
    assert all(place.end is not None for place in plan.values())
    return Run(score(problem, plan), wall_s, cpu_s)


def makespans(seconds: int, reuse: bool) -> Rows:
    """Gaps to the best known makespan, in percent."""
    folder, gaps = DATA / "scheduling", []
    for known in csv.DictReader((folder / "best-known.csv").read_text("utf-8").splitlines()):
        path, best = folder / f"{known['name']}.fjs", int(known["upper"])
        theirs = peer_result(known["name"], partial(peer.job_shop, path), reuse)
        ours = run(read_fjs(path), seconds=seconds)
        gap = 100 * (ours.score.makespan_s / best - 1)
        their_gap = theirs.value and 100 * (theirs.value / best - 1)
        gaps.append((gap, their_gap))
        yield {
            "instance": known["name"],
            "gap": gap,
            "CP-SAT gap": their_gap,
            "wall s": ours.wall_s,
            "CPU s": ours.cpu_s,
            "CP-SAT CPU s": theirs.cpu_s,
        }
    pairs = [(ours, theirs) for ours, theirs in gaps if theirs is not None]
    yield {
        "instance": f"mean of the {len(pairs)} for which CP-SAT has a plan",
        "gap": mean(ours for ours, _ in pairs),
        "CP-SAT gap": mean(theirs for _, theirs in pairs),
    }


def gains(reuse: bool) -> Rows:
    for resources in (20, 50, 80):
        problem = doulamis_workload(resources)
        theirs = peer_result(
            f"paper-{resources}-0", partial(peer.identical_resources, problem), reuse
        )
        runs = {name: run(problem, planner=name) for name in ("mbf", "edf", "spectral")}
        runs |= {f"default {seconds} s": run(problem, seconds=seconds) for seconds in (1, 5)}
        values = {name: round(one.score.net_gain) for name, one in runs.items()}
        yield {"resources": resources, **values, "CP-SAT": round(theirs.value or 0)}


def plants(reuse: bool) -> Rows:
    """Weighted minutes late. CP-SAT starts from the `edf` plan."""
    for operations, seed in PLANTS:
        problem = generated_plant(operations, seed=seed)
        hint = solve(problem, planner="edf")
        edf = score(problem, hint)
        model = partial(peer.plant, problem, minutes=(edf.makespan_s + 4 * DAY_S) // 60, hint=hint)
        theirs = peer_result(f"plant-{operations}-{seed}", model, reuse)
        runs = [run(problem, seconds=1, seed=search) for search in _SEEDS]
        late = [round(one.score.tardiness_s / 60) for one in runs]
        yield {
            "operations": operations,
            "plant": seed,
            "edf": round(edf.tardiness_s / 60),
            "default 1 s, median": median(late),
            "range": f"{min(late)}-{max(late)}",
            "CP-SAT": theirs.value and round(theirs.value),
            "wall s": max(one.wall_s for one in runs),
            "CPU s": mean(one.cpu_s for one in runs),
        }


def with_and_without_clustering(_: bool) -> Rows:
    """Means over five generated problems; `default` has one second."""
    cases = [
        (f"gain, {n} resources", partial(doulamis_workload, n), ["spectral"]) for n in (20, 50, 80)
    ]
    cases += [
        (f"minutes late, {n} operations", partial(generated_plant, n), ["spectral", "default"])
        for n in (200, 1_000, 5_000)
    ]
    for title, generate, planners in cases:
        problems = [generate(seed=10 + seed) for seed in _SEEDS]
        for planner in planners:
            row: dict[str, Any] = {"work": title, "planner": planner}
            for column, clustering in (("with", True), ("without", False)):
                scores = [run(p, planner=planner, clustering=clustering).score for p in problems]
                gain = title.startswith("gain")
                row[column] = round(
                    mean(s.net_gain if gain else s.tardiness_s / 60 for s in scores)
                )
            yield row


def scale(_: bool) -> Rows:
    """Peak memory is the whole process's, so this part comes first."""
    problem = generated_plant(100_000)
    for options in ({"seconds": 1}, {"seconds": 8}, {"planner": "spectral"}):
        ours = run(problem, **options)
        yield {
            "100,000 operations": str(options),
            "wall s": ours.wall_s,
            "peak MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
            "minutes late": round(ours.score.tardiness_s / 60),
        }


def repairs(_: bool) -> Rows:
    """From an estimate that moves the plan to a validated proposal, without the service."""
    for operations in (1_000, 10_000):
        problem, random = generated_plant(operations), Random(0)
        now, plan = problem.now, solve(problem, seconds=0.5)
        live = LivePlanner(problem, plan, planner="default", tolerance_s=300)
        live.repair(now)
        started = [
            job for job in problem.jobs if plan[job.name, job.operations[0].name].start == now
        ]
        gc.freeze()
        times_ms, moves = [], []
        for _turn in range(60):
            first, *rest = (job := random.choice(started)).operations
            place = plan[job.name, first.name]
            running = Running(place.resource, now, now, random.randint(600, 14_400), place.operator)
            began = time.perf_counter()
            live.change(
                now, [replace(job, operations=(replace(first, progress=running), *rest))], []
            )
            if proposal := live.repair(now):
                times_ms.append(1e3 * (time.perf_counter() - began))
                moves.append(len(proposal.moves))
                live.accept(proposal)
        gc.unfreeze()
        yield {
            "operations": operations,
            "revisions": len(moves),
            "moves, median": round(median(moves)),
            "median ms": median(times_ms),
            "p95 ms": quantiles(times_ms, n=20)[-1],
            "worst ms": max(times_ms),
        }
