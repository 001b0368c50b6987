"""Picks jobs and their starts against one load profile, for the most gain.

It is simulated annealing with a penalty on overload that rises until there is none. While the
penalty is low, jobs can pass through each other, which no list of steps allows.
"""

from typing import NamedTuple

import numpy as np

from scheduler.planning.placement.arrays import ANY, Row, Table, record
from scheduler.planning.search.random_numbers import below, exponential, uniform
from taktsight_common.kernels import inlined, kernel, part

CANDIDATE = record(f8="stake", i4="earliest latest length start")
"""In cells of the profile. `latest` is the last start on time; `start` is ANY if left out."""
STATE = record(u8="random")


class Selection(NamedTuple):
    """One thread's choice of jobs and starts, and the load profile that it makes."""

    jobs: Table
    excess: Table
    """For each cell, the jobs that run less the resources that are free."""
    alike: Table
    """For each job, others with about the same start and end."""
    state: Table


@kernel
def select(selection: Selection, penalty: float, temperature: float, trials: int) -> None:
    """`penalty` is for a cell's first job too many. The second costs twice that, and so on."""
    jobs, state = selection.jobs, selection.state[0]
    for _ in range(trials):
        number = below(state, len(jobs))
        job, draw = jobs[number], uniform(state)
        allowed = exponential(state, temperature) / penalty
        if job.start != ANY and draw < 0.97:
            _slide(selection.excess, job, state, allowed)
        elif job.start != ANY:
            if (
                job.stake / penalty
                - _overload(selection.excess, job.start, job.start + job.length, 0)
                <= allowed
            ):
                _leave(selection.excess, job)
        else:
            other = selection.alike[number, below(state, selection.alike.shape[1])]
            rival = jobs[other] if other != ANY and jobs[other].start != ANY else job
            gained = job.stake - (rival.stake if rival.start != ANY else 0.0)
            _enter(selection.excess, job, rival, allowed + gained / penalty)


@inlined
def _slide(excess: Table, job: Row, state: Row, allowed: float) -> None:
    reach = 1 + int(uniform(state) ** 2 * (job.latest - job.earliest))
    start = min(
        max(job.start + (reach if uniform(state) < 0.5 else -reach), job.earliest), job.latest
    )
    cells = min(abs(start - job.start), job.length)
    freed, taken = job.start, start + job.length - cells
    if start < job.start:
        freed, taken = job.start + job.length - cells, start
    if (
        _overload(excess, taken, taken + cells, 1) - _overload(excess, freed, freed + cells, 0)
        <= allowed
    ):
        _add(excess, freed, freed + cells, -1)
        _add(excess, taken, taken + cells, 1)
        job.start = start


@inlined
def _enter(excess: Table, job: Row, rival: Row, allowed: float) -> None:
    """In the place of a rival, if that is in."""
    was = rival.start
    if was != ANY:
        allowed += _overload(excess, was, was + rival.length, 0)
        _leave(excess, rival)
    start, overload = _best_start(excess, job)
    if overload <= allowed:
        job.start = start
        _add(excess, start, start + job.length, 1)
    elif was != ANY:
        rival.start = was
        _add(excess, was, was + rival.length, 1)


@inlined
def _leave(excess: Table, job: Row) -> None:
    _add(excess, job.start, job.start + job.length, -1)
    job.start = ANY


@inlined
def _best_start(excess: Table, job: Row) -> tuple[int, int]:
    best = job.earliest
    least = overload = _overload(excess, best, best + job.length, 1)
    leaving, coming = excess[best : job.latest], excess[best + job.length :]
    for at in range(len(leaving)):
        overload += max(coming[at] + 1, 0) - max(leaving[at] + 1, 0)
        if overload < least:
            best, least = job.earliest + at + 1, overload
    return best, least


@part
def _overload(excess: Table, first: int, end: int, added: int) -> int:
    """What the top job costs in these cells, with so many added. Narrow types let it vectorise."""
    cells, total = excess[first:end], np.int32(0)
    for at in range(len(cells)):
        total = np.int32(total + max(np.int16(cells[at] + added), np.int16(0)))
    return int(total)


@part
def _add(excess: Table, first: int, end: int, count: int) -> None:
    cells = excess[first:end]
    for at in range(len(cells)):
        cells[at] += count
