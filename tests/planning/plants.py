"""Random plants that mix every feature, and the awkward ones most."""

from dataclasses import replace
from random import Random

from scheduler.planning.model.problem import (
    Finished,
    Job,
    Mode,
    Need,
    Objective,
    Operation,
    Operator,
    Outage,
    Pin,
    Problem,
    Resource,
    Running,
    Transfer,
)
from tests.planning.making import at, shifts

NOW = at("08:00")
CALENDARS = [
    None,
    None,
    shifts("08:00-12:00", "12:30-16:30"),
    shifts("Mon-Fri 06:00-14:00", closed=["2027-01-05"]),
    shifts("22:00-10:00"),
]


def soon(random, hours=10):
    return NOW + 300 * random.randint(-6, 12 * hours)


def any_plant(seed, jobs=12):
    random = Random(seed)
    resources = tuple(any_resource(random, f"m{n}") for n in range(random.randint(1, 4)))
    operators = tuple(
        Operator(
            f"o{n}", frozenset(random.sample("st", random.randint(1, 2))), random.choice(CALENDARS)
        )
        for n in range(random.randint(0, 3))
    )
    work = [any_job(random, f"J{n}", resources) for n in range(random.randint(0, jobs))]
    work = [
        with_facts(random, job, resources, operators) if random.random() < 0.3 else job
        for job in work
    ]
    return Problem(NOW, tuple(work), resources, operators, random.choice(list(Objective)))


def any_resource(random, name):
    capacity = random.choice((1, 1, 1, 2, 3))
    changes = [(a, b) for a in ("", *"abc") for b in "abc" if random.random() < 0.5]
    setups_s = {change: 60 * random.randint(0, 90) for change in changes}
    since = [soon(random) for _ in range(random.choice((0, 0, 1, 2)))]
    outages = tuple(
        Outage(s, None if random.random() < 0.15 else s + 60 * random.randint(0, 300))
        for s in since
    )
    has_setups = capacity == 1 and random.random() < 0.6
    free_since = random.choice((None, NOW - 600, NOW - 10**8))
    calendar, family = random.choice(CALENDARS), random.choice(("", "a"))
    return Resource(
        name, capacity, calendar, outages, setups_s if has_setups else {}, family, free_since
    )


def any_job(random, name, resources):
    steps = []
    for number in range(random.randint(1, 4)):
        eligible = random.sample(resources, random.randint(1, len(resources)))
        pin = Pin(soon(random, 30), random.choice(("", eligible[0].name)))
        steps.append(
            Operation(
                str(number),
                tuple(
                    Mode(
                        r.name,
                        random.choice((0, 1, 1800, 3600, 5400, 20_000, 40_000)),
                        900 * (1 + number) * (at % 2 == number % 2),
                    )
                    for at, r in enumerate(eligible)
                ),
                tuple(str(before) for before in range(number) if random.random() < 0.6),
                lag_s=random.choice((0, 0, 1800)),
                splittable=random.random() < 0.7,
                family=random.choice(("", *"abc")),
                skill=random.choice(("", "", "", "s", "t")),
                pin=pin if random.random() < 0.12 else None,
            )
        )
    random.shuffle(steps)
    release, due = (
        random.choice((None, soon(random, hours), soon(random, hours))) for hours in (4, 24)
    )
    terms = random.choice((0, 1, 3)), random.randint(0, 100), random.randint(0, 20)
    return Job(
        name, tuple(steps), release, due, *terms, "on hold" if random.random() < 0.05 else ""
    )


def with_facts(random, job, resources, operators, now=NOW):
    """One more step has started or finished, in any order and anywhere."""
    steps = list(job.operations)
    number, began = random.randrange(len(steps)), now - 60 * random.randint(0, 200)
    operator = random.choice(["", *(person.name for person in operators)])
    left_s = random.choice((0, 600, 7200, 30_000))
    running = Running(
        random.choice(resources).name, began, random.randint(began, now), left_s, operator
    )
    steps[number] = replace(
        steps[number], progress=random.choice((running, running, Finished(began), None))
    )
    return replace(job, operations=tuple(steps))


def any_plant_with_all_rules(seed, jobs=12):
    """`any_plant`, with needs, batches, attention, transfers, longest waits and assemblies."""
    plant, random = any_plant(seed, jobs), Random(-seed)
    tools = [replace(any_resource(random, name), setups_s={}) for name in ("jig", "crew")]
    machines = [
        replace(one, batch=True) if one.capacity > 1 and random.random() < 0.5 else one
        for one in plant.resources
    ]
    machines = [
        replace(one, setups_s={**one.setups_s, ("*", "b"): 1200})
        if (one.batch or one.capacity == 1) and random.random() < 0.3
        else one
        for one in machines
    ]
    operators = [replace(o, outages=any_resource(random, "").outages) for o in plant.operators]
    plant = replace(
        plant,
        resources=(*machines, *tools),
        operators=tuple(operators),
        just_in_time_s=random.choice((None, None, None, 0, 7200)),
    )
    work = [with_rules(random, job, plant, plant.jobs[:n]) for n, job in enumerate(plant.jobs)]
    return replace(plant, jobs=tuple(work))


def with_rules(random, job, plant, parts):
    def sometimes(share, *values):
        return random.choice(values) if random.random() < share else None

    def needs(beside):
        free = [one for one in plant.resources[1:] if not one.batch and one.name != beside]
        taken = random.sample(free, random.choice((0, 0, 0, 1, 1, 2)) % (len(free) + 1))
        return tuple(Need(one.name, random.randint(1, one.capacity)) for one in taken)

    steps = []
    for step in job.operations:
        modes = [mode._replace(needs=needs(mode.resource)) for mode in (*step.modes, step.modes[0])]
        fact = step.progress
        if isinstance(fact, Running):
            fact = replace(fact, needs=needs(fact.resource))
        steps.append(
            replace(
                step,
                modes=tuple(
                    {(mode.resource, frozenset(mode.needs)): mode for mode in modes}.values()
                ),
                progress=fact,
                attention=random.choice((100, 100, 50, 30)),
                attends_setup=random.random() < 0.2,
                transfer=sometimes(0.3, Transfer(0.1, 0.1), Transfer(0, 0.5), Transfer(1 / 3, 0.3)),
                not_before=sometimes(0.1, soon(random)),
                max_lag_s=sometimes(0.15, step.lag_s, 7200),
                after_jobs=(parts and sometimes(0.1, (random.choice(parts).name,))) or (),
                withheld=sometimes(0.02, "waits for a job that is cancelled") or "",
            )
        )
    return replace(job, operations=tuple(steps))
