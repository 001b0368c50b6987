"""Monte Carlo simulation of a plan: sampled durations, pushed through it by the placer."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from scheduler.planning.placement.arrays import GONE, NEVER, WAITING, Table, new_steps
from scheduler.planning.placement.compiled_problem import WORK_WEIGHT, CompiledProblem

_SHARED = 0.25
"""The share of the variance that a job's operations have in common, as from a hard material."""
_LOOK_BACK = 4
"""So many operations that are not ready may be passed by one that fits before them."""
_STRATA = 1024
_DEVIATES = ndtri((np.arange(_STRATA) + 0.5) / _STRATA)


def sampled_finishes(
    model: CompiledProblem, times: Table, count: int, jobs: Sequence[int] | None = None
) -> Iterator[Table]:
    """Yields each job row's finish in one sample after another; NEVER where it has none.

    `times` is the plan. Its order is kept, but as in a repair, ready work fills idle time, and work
    that would end later than planned takes another machine or operator if that is quicker. The
    draws are antithetic and seeded, and at each yield the model needs only a `refresh` to be as it
    was. With `jobs`, only the finishes in those rows are worked out.
    """
    work, random = model.work, np.random.default_rng(0)
    spreads = np.array([operation.spread for operation in work.operations])
    steps = new_steps(model.in_order(times["start"]))
    for field in ("start", "end", "option", "operator"):
        steps[field] = times[field][steps["op"]]
    if jobs is not None and not model.shop.terms["waits"][0]:
        # With no batch and no longest wait, a step never delays one that was placed before it.
        wanted = np.flatnonzero(np.isin(work.ops["job"][steps["op"]], jobs))
        steps = steps[: wanted.max(initial=-1) + 1]
    owners, deviates = work.ops["job"].copy(), np.zeros(len(spreads))
    for number in range(count):
        if number % 2:
            deviates = -deviates
        else:
            own, common = (
                _DEVIATES[random.integers(_STRATA, size=size)]
                for size in (len(owners), len(work.job_table))
            )
            deviates = np.sqrt(1 - _SHARED) * own + np.sqrt(_SHARED) * common[owners]
        with _scaled(model, np.exp(spreads * deviates), times):
            placed = model.place(steps, mend=True, look_back=_LOOK_BACK, work_weight=WORK_WEIGHT)
        yield job_finishes(model, placed.slots["end"])


def job_finishes(model: CompiledProblem, ends: Table) -> Table:
    """Each job row's last end."""
    ops = model.work.ops
    finishes = np.zeros(len(model.work.job_table), np.int64)
    np.maximum.at(finishes, ops["job"], np.where(ops["state"] == GONE, 0, ends[: len(ops)]))
    return finishes


@contextmanager
def _scaled(model: CompiledProblem, factors: Table, times: Table) -> Iterator[None]:
    """Work that takes longer than planned goes on, even if it was not to pause or is pinned."""
    work = model.work
    ops, options, running = work.ops, work.options, work.running
    durations_s, splittable = options["duration_s"].copy(), ops["splittable"].copy()
    try:
        options["duration_s"] = np.ceil(durations_s * factors[options["op"]])
        work.running = {
            row: replace(fact, remaining_s=round(fact.remaining_s * factors[row]))
            for row, fact in running.items()
        }
        model.refresh(model.now)
        whole = ~splittable & (ops["state"] == WAITING)
        ops["release"][whole] = np.minimum(times["start"][whole], NEVER)
        ops["splittable"], ops["pin"] = True, NEVER
        yield
    finally:
        options["duration_s"], ops["splittable"], work.running = durations_s, splittable, running
