"""Generated plants, by weighted minutes late, and the workload of Doulamis (2011), by net gain."""

from functools import partial
from statistics import mean
from unittest.mock import patch

from benchmarks.planning.cpsat import peer
from benchmarks.planning.runs import Options, Rows, peer_on, percent_above, run
from scheduler.planning.model.full_plant import plant_with_all_rules
from scheduler.planning.model.workloads import doulamis_workload, generated_plant
from scheduler.planning.search import engine


def all_rules(options: Options) -> Rows:
    """Machines keep different hours. CP-SAT is offered the `edf` plan to start from."""
    for operations, seed in (200, 100), (200, 101), (1_000, 100), (1_000, 101), (5_000, 100):
        if options.wants(name := f"rules/{operations}-{seed}"):
            problem = plant_with_all_rules(operations, seed=seed)
            theirs = options.peer(name, peer_on(problem, hinted=True))
            ours = run(problem, seconds=1)
            yield {
                "instance": name,
                "edf": run(problem, planner="edf").minutes_late,
                "1 s": ours.minutes_late,
                "CP-SAT": theirs,
                "rules given up": ours.notes,
                "wall s": ours.wall_s,
            }


def seeds(options: Options) -> Rows:
    """Five seeds of the search, of 1 s each, on tight plants of 200 operations."""
    for seed in range(100, 103 if options.short else 108):
        problem = generated_plant(200, seed=seed, tightness=1.5)
        late = [run(problem, seconds=1, seed=search).minutes_late for search in range(5)]
        steps = [operation for job in problem.jobs for operation in job.operations]
        yield {
            "plant": seed,
            "best": min(late),
            "worst": max(late),
            "worst above best": percent_above(max(late), min(late)) if min(late) else None,
            "usual minutes": round(mean(step.modes[0].duration_s for step in steps) / 60),
        }


def gains(options: Options) -> Rows:
    """The general search shows what the one for interchangeable resources adds."""
    for resources in (20, 50, 80):
        if options.wants(name := f"paper-{resources}-0"):
            problem = doulamis_workload(resources)
            theirs = options.peer(name, partial(peer.identical_resources, problem))
            runs = {one: run(problem, planner=one) for one in ("mbf", "edf", "spectral")}
            runs |= {f"default {seconds} s": run(problem, seconds=seconds) for seconds in (1, 5)}
            with patch.object(engine, "is_interchangeable", return_value=False):
                runs["general search 1 s"] = run(problem, seconds=1)
            values = {planner: round(one.score.net_gain) for planner, one in runs.items()}
            yield {"resources": resources, **values, "CP-SAT": theirs and round(theirs)}
