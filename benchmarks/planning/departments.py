"""A generated plant whose jobs mostly stay within one department."""

from dataclasses import replace
from random import Random

from scheduler.planning.model.problem import Job, Operation, Problem
from scheduler.planning.model.workloads import MONDAY, generated_plant


def plant_of_departments(
    operations: int, *, seed: int, count: int = 5, crossing: float = 0.05
) -> Problem:
    """So many copies of one machine shop, each with its own orders. Some steps go to another."""
    random, plant = Random(seed), generated_plant(operations // count, seed=seed)

    def moved(step: Operation, home: int) -> Operation:
        at = random.randrange(count) if random.random() < crossing else home
        modes = tuple(
            mode._replace(
                resource=f"{at}/{mode.resource}",
                duration_s=60 * round(mode.duration_s * factor / 60),
            )
            for factor in [random.uniform(0.8, 1.2)]
            for mode in step.modes
        )
        return replace(step, modes=modes, skill=step.skill and f"{at}/{step.skill}")

    def copied(job: Job, home: int) -> Job:
        steps = tuple(moved(step, home) for step in job.operations)
        return replace(job, name=f"{home}/{job.name}", operations=steps)

    return Problem(
        MONDAY,
        tuple(copied(job, at) for at in range(count) for job in plant.jobs),
        tuple(
            replace(one, name=f"{at}/{one.name}") for at in range(count) for one in plant.resources
        ),
        tuple(
            replace(one, name=f"{at}/{one.name}", skills=frozenset(f"{at}/{s}" for s in one.skills))
            for at in range(count)
            for one in plant.operators
        ),
    )
