"""Finds the jobs on which the planner fails, so that all other work can still be planned."""

import multiprocessing
import signal
from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import IntEnum
from typing import TypeAlias

from scheduler.planning.model.problem import Finished, Job, Operation, Problem

SET_ASIDE = "set aside: the planner fails on this job"
TRIAL_S = 40
"""A trial in a process of its own that takes longer counts as failed."""


class Aside(IntEnum):
    """How much of a job is kept from the planner."""

    WAITING_WORK = 1
    """Its running work still occupies its resources."""
    ALL_WORK = 2


Trial: TypeAlias = Callable[[Problem], bool]
"""Whether a problem can be planned."""


def set_aside(job: Job, how: Aside | None) -> Job:
    """A stand-in with only the job's names and facts. Its work is published as having no place."""
    if how is None:
        return job
    operations = (
        Operation(o.name, (), progress=o.progress)
        if how is Aside.WAITING_WORK or isinstance(o.progress, Finished)
        else Operation(o.name, ())
        for o in job.operations
    )
    return Job(job.name, tuple(operations), withheld=SET_ASIDE)


def culprits(problem: Problem, can_plan: Trial) -> dict[str, Aside] | None:
    """The jobs to set aside, found by bisection. None if the fault lies with no job.

    Of jobs that fail only together, the later one is set aside.
    """
    kept: list[Job] = []
    found: dict[str, Aside] = {}

    def fits(jobs: Sequence[Job]) -> bool:
        if fitting := can_plan(replace(problem, jobs=(*kept, *jobs))):
            kept.extend(jobs)
        return fitting

    def admit(jobs: Sequence[Job]) -> None:
        if fits(jobs):
            return
        if len(jobs) > 1:
            admit(jobs[: len(jobs) // 2])
            admit(jobs[len(jobs) // 2 :])
        else:
            stand_in_fits = fits([set_aside(jobs[0], Aside.WAITING_WORK)])
            found[jobs[0].name] = Aside.WAITING_WORK if stand_in_fits else Aside.ALL_WORK

    if not fits([]):
        return None
    admit(problem.jobs)
    return found


def succeeds(work: Callable[[], object]) -> bool:
    """Does the work in this process, and says whether it raised nothing."""
    try:
        work()
    except Exception:
        return False
    return True


def succeeds_apart(work: Callable[[], object]) -> bool:
    """Does the work in a forked process, so that even a crash in compiled code is survived."""

    def limited() -> None:
        signal.alarm(TRIAL_S)  # It ends the trial even in a kernel, and if its parent has gone.
        work()

    trial = multiprocessing.get_context("fork").Process(target=limited)
    trial.start()
    trial.join()
    return trial.exitcode == 0
