"""Generated problems, for tests, benchmarks and simulations. A seed always gives the same one."""

import math
from dataclasses import replace
from random import Random

from scheduler.calendars import DAY_S, Calendar
from scheduler.planning.model.problem import (
    Job,
    Mode,
    Objective,
    Operation,
    Operator,
    Problem,
    Resource,
)

MONDAY = 1_799_038_800
"""4 January 2027, 06:00 in Berlin."""
INTERVAL_S = 3_600
ZONE = "Europe/Berlin"
_TWO_SHIFTS = Calendar.parse(ZONE, ["Mon-Fri 06:00-22:00"])
_DAY_SHIFT = Calendar.parse(ZONE, ["Mon-Fri 06:00-11:30", "Mon-Fri 12:00-18:00"])
_CREWS = [Calendar.parse(ZONE, [f"Mon-Fri {hours}"]) for hours in ("06:00-18:00", "10:00-22:00")]
FAMILIES = ("steel", "brass", "aluminium", "titanium", "nylon")


def doulamis_arrivals(
    resources: int,
    *,
    seed: int = 0,
    intervals: int = 10,
    jobs: int = 1_000,
    spread: float | None = None,
) -> tuple[tuple[Resource, ...], list[tuple[int, Job]]]:
    """The workload of Doulamis (2011): identical resources, and each job with its arrival time.

    A job is one operation. It arrives when its interval begins, and asks for a start and a finish
    drawn evenly from the next three. It is due 20% of its duration after that finish. Gains are
    normal (100, 30), and every penalty is 20% of the largest.

    With a `spread`, durations keep their mean of one interval and are log-normal, with that
    standard deviation over their mean. Without, that is 0.71.
    """
    random = Random(seed)
    names = [f"resource-{number + 1}" for number in range(resources)]
    arrivals = []
    for number in range(jobs):
        arrival = MONDAY + number * intervals // jobs * INTERVAL_S
        start, finish = sorted(arrival + at for at in random.sample(range(3 * INTERVAL_S), 2))
        if spread is not None:
            variance = math.log(1 + spread**2)
            finish = start + math.ceil(
                INTERVAL_S * random.lognormvariate(-variance / 2, variance**0.5)
            )
        work = Operation("1", tuple(Mode(name, finish - start) for name in names))
        due, gain = finish + (finish - start) // 5, max(round(random.gauss(100, 30)), 1)
        arrivals.append((arrival, Job(f"J{number + 1}", (work,), start, due, gain=gain)))
    penalty = round(0.2 * max(job.gain for _, job in arrivals))
    arrivals = [(arrival, replace(job, penalty=penalty)) for arrival, job in arrivals]
    return tuple(map(Resource, names)), arrivals


def doulamis_workload(
    resources: int, *, seed: int = 0, intervals: int = 10, jobs_each: int = 100
) -> Problem:
    """`doulamis_arrivals`, all known at the start."""
    machines, arrivals = doulamis_arrivals(
        resources, seed=seed, intervals=intervals, jobs=intervals * jobs_each
    )
    return Problem(MONDAY, tuple(job for _, job in arrivals), machines, objective=Objective.GAIN)


def generated_plant(operations: int, *, seed: int = 0, tightness: float = 1.0) -> Problem:
    """A machine shop with shifts, breaks, setups, operators, lags and work that may not pause.

    It has cells of two to four machines of differing speed, more of them for more work. Every other
    cell has setups, and two cells in three need an operator. Jobs visit three to seven cells, are
    released over the time that the work needs, and are due so soon that some will be late; a higher
    `tightness` makes more of them late. Durations are whole minutes.
    """
    random = Random(seed)
    cells = [_cell(random, number) for number in range(max(3, round(operations**0.5 / 3.5)))]
    skills = [f"skill-{number}" if number % 3 < 2 else "" for number in range(len(cells))]
    machines = tuple(machine for cell in cells for machine in cell)
    # A machine gets through about seven operations a day, weekends included.
    span_s = operations * DAY_S // (7 * len(machines))
    jobs: list[Job] = []
    while operations > 0:
        count = min(random.randint(3, 7), operations)
        routing = _routing(random, count, cells, skills)
        work_s = sum(min(step.durations_s.values()) + step.lag_s for step in routing)
        release = MONDAY + max(random.randint(-span_s // 4, 3 * span_s // 4), 0) // 60 * 60
        allowed_s = int(
            (random.uniform(1.1, 2.5) * work_s + random.uniform(0, 0.15) * span_s) / tightness
        )
        due = (_TWO_SHIFTS.advance(release, allowed_s) or release) // 60 * 60
        weight = random.choice((1, 2, 2, 2, 4))
        jobs.append(Job(f"J{len(jobs) + 1}", routing, release, due, weight, 100.0 * weight, 50.0))
        operations -= count
    return Problem(MONDAY, tuple(jobs), machines, _operators(random, cells, skills))


def _cell(random: Random, number: int) -> list[Resource]:
    changes = [(a, b) for a in FAMILIES for b in FAMILIES if a != b and number % 2 == 0]
    setups_s = {change: 60 * random.randint(15, 30) for change in changes}
    calendar = _DAY_SHIFT if number % 4 == 3 else _TWO_SHIFTS
    return [
        Resource(f"cell{number + 1}-{letter}", calendar=calendar, setups_s=setups_s)
        for letter in "abcd"[: random.randint(2, 4)]
    ]


def _routing(
    random: Random, count: int, cells: list[list[Resource]], skills: list[str]
) -> tuple[Operation, ...]:
    family, routing = random.choice(FAMILIES), []
    for step, cell in enumerate(random.choices(range(len(cells)), list(map(len, cells)), k=count)):
        minutes = random.randint(15, 105)
        machines = random.sample(cells[cell], random.randint(1, min(len(cells[cell]), 3)))
        routing.append(
            Operation(
                name=str(10 * (step + 1)),
                modes=tuple(
                    Mode(m.name, 60 * round(minutes * random.uniform(1, 1.4))) for m in machines
                ),
                after=(str(10 * step),) if step else (),
                lag_s=1_800 if step and random.random() < 0.1 else 0,
                splittable=random.random() > 0.2,
                family=family,
                skill=skills[cell],
            )
        )
    return tuple(routing)


def _operators(
    random: Random, cells: list[list[Resource]], skills: list[str]
) -> tuple[Operator, ...]:
    """One for each attended machine, in two overlapping crews. A third know a second cell."""
    operators: list[Operator] = []
    for cell, skill in zip(cells, skills, strict=True):
        for _ in cell if skill else ():
            second = random.choice([s for s in skills if s]) if random.random() < 1 / 3 else skill
            crew = _CREWS[len(operators) % 2]
            operators.append(
                Operator(f"operator-{len(operators) + 1}", frozenset((skill, second)), crew)
            )
    return tuple(operators)
