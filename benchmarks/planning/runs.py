"""One run of the planner or of its peer, and the choice of instances."""

import gc
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import mean
from typing import Any, NamedTuple

from benchmarks.planning.cpsat import peer, stored
from scheduler.calendars import DAY_S
from scheduler.planning.checks.scores import Score, score
from scheduler.planning.model.plan import Plan
from scheduler.planning.model.problem import Problem
from scheduler.planning.solver import solve

Row = dict[str, Any]
Rows = Iterator[Row]

HELD_OUT = {
    *("la40", "ta21", "ta51", "mk06", "mk15", "la21_rdata", "dpp18a", "seti5xyz"),
    *("tardiness/la26", "tardiness/la36", "tardiness/orb01"),
    *("workers/brandimarte15", "workers/chambersbarnes21", "workers/dppaulli13"),
    *("crews/j90_13_1", "crews/j90_29_1", "crews/j90_41_1"),
    *("hours/la40", "hours/mk06", "rules/200-100", "rules/1000-100", "rules/5000-100"),
}
"""The search was not tuned to these, nor to any generated plant with a seed of 100 or more."""


class Options(NamedTuple):
    """What the command line asks for."""

    short: bool = False
    only: Sequence[str] = ()
    reuse_peer: bool = False
    skip_peer: bool = False

    def wants(self, name: str) -> bool:
        return name in self.only if self.only else name in HELD_OUT or not self.short

    def peer(self, name: str, solving: Callable[[float], peer.Outcome]) -> float | None:
        """CP-SAT's result. None if it found no plan, or was not run."""
        kept = stored.kept(name)
        if self.skip_peer or (self.reuse_peer and kept):
            return kept.value if kept else None
        return stored.run_and_keep(name, solving).value


class Run(NamedTuple):
    score: Score
    wall_s: float
    cpu_s: float
    notes: int
    """Operations for which a rule had to be given up, such as a longest wait."""

    @property
    def minutes_late(self) -> int:
        return round(self.score.tardiness_s / 60)


def run(problem: Problem, **options: Any) -> Run:
    """`solve` validates the plan."""
    gc.collect()
    wall, cpu = time.monotonic(), time.process_time()
    plan = solve(problem, **options)
    wall_s, cpu_s = time.monotonic() - wall, time.process_time() - cpu
    assert all(place.end is not None for place in plan.values())
    return Run(score(problem, plan), wall_s, cpu_s, sum(bool(p.note) for p in plan.values()))


def peer_on(problem: Problem, *, hinted: bool) -> Callable[[float], peer.Outcome]:
    """The model of all rules, with room for the `edf` plan, from which it may start."""
    plan: Plan = solve(problem, planner="edf")
    span_s = score(problem, plan).makespan_s
    spare_s = 4 * DAY_S if any(one.calendar for one in problem.resources) else span_s
    return partial(
        peer.plant, problem, minutes=(span_s + spare_s) // 60, hint=plan if hinted else None
    )


def percent_above(value: float | None, best: float) -> float | None:
    return None if value is None else 100 * (value / best - 1)


def with_means(rows: Rows, *columns: str) -> Rows:
    """The rows, and a last one with the mean of each of these columns, if it has no blank."""
    yield from (listed := list(rows))
    if listed:
        full = [name for name in columns if all(row[name] is not None for row in listed)]
        means = {name: mean(row[name] for row in listed) for name in full}
        yield dict.fromkeys(listed[0], "") | {"instance": f"mean of {len(listed)}"} | means
