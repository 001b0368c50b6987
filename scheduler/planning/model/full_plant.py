"""A generated plant that uses every rule, for tests and benchmarks. A seed gives the same one."""

from dataclasses import dataclass, replace
from random import Random

from scheduler.calendars import DAY_S, Calendar
from scheduler.planning.model.problem import (
    ANY_FAMILY,
    Job,
    Mode,
    Need,
    Operation,
    Operator,
    Outage,
    Problem,
    Resource,
    Transfer,
)
from scheduler.planning.model.workloads import FAMILIES, MONDAY, ZONE

_KINDS = ("turning", "milling", "automatic", "washing", "oven", "assembly")
_LOAD = 0.75
"""The share of the open time that the work and its setups take, on average."""


def _hours(*shifts: str) -> Calendar:
    return Calendar.parse(ZONE, shifts, ["2027-01-06"])


_TWO_SHIFTS = _hours("Mon-Fri 06:00-22:00")
_MACHINE_HOURS = (
    _TWO_SHIFTS,
    _hours("Mon-Fri 06:00-11:30", "Mon-Fri 12:00-18:00"),
    _hours("Mon-Fri 06:00-22:00", "Sat 06:00-14:00"),
    _hours("Mon-Fri 08:00-20:00"),
)
_THREE_SHIFTS = _hours("Mon-Fri 06:00-06:00")
_OPERATOR_HOURS = _hours("Mon-Fri 06:00-14:00"), _hours("Mon-Fri 14:00-22:00")


@dataclass(frozen=True)
class _Cell:
    """Machines of one kind, with their speeds, and the tools and the people that they share."""

    kind: str
    name: str
    machines: list[tuple[Resource, float]]
    tools: list[Resource]
    operators: list[Operator]


def plant_with_all_rules(operations: int, *, seed: int = 0, tightness: float = 1.0) -> Problem:
    """A plant of about so many operations, whose machines keep different hours.

    Its cells are of six kinds. Turning has changeovers and an operator to each machine, who hands
    over at 14:00. Milling takes half of an operator and one of two fixtures. Automatics run all
    night, and only their setups are attended. The step after washing has a longest wait. Ovens
    work in batches, and assembly takes some of a crew of fitters. Some steps pass on transfer
    batches, are split into lots, wait for material or wait for other jobs. A higher `tightness`
    makes more jobs late. All times are whole minutes.
    """
    random = Random(seed)
    count = max(len(_KINDS), round(operations**0.5 / 3.5))
    machines = max(2, min(operations // (40 * count), 4))
    # A machine gets through about five operations a day, weekends included.
    span_s = round(operations * DAY_S / (6.5 * _LOAD * count * machines))
    cells = [_cell(random, number, machines, span_s) for number in range(count)]
    jobs: list[Job] = []
    while operations > 0:
        release = MONDAY + max(random.randint(-span_s // 4, 3 * span_s // 4), 0) // 60 * 60
        family = _family_of_jobs(random, cells, len(jobs), release, span_s, tightness)
        jobs += family
        operations -= sum(len(job.operations) for job in family)
    resources = [one for cell in cells for one in (*(m for m, _ in cell.machines), *cell.tools)]
    operators = tuple(operator for cell in cells for operator in cell.operators)
    return Problem(MONDAY, tuple(jobs), tuple(resources), operators)


def _cell(random: Random, number: int, size: int, span_s: int) -> _Cell:
    kind = _KINDS[number % len(_KINDS)]
    name = f"{kind}{number // len(_KINDS) + 1}"

    def outages(share: float) -> tuple[Outage, ...]:
        start = MONDAY + random.randrange(span_s // 3_600 + 1) * 3_600
        return (Outage(start, start + 8 * 3_600),) if random.random() < share else ()

    changeovers_s = {(ANY_FAMILY, family): 60 * random.randint(20, 40) for family in FAMILIES}
    changeovers_s[FAMILIES[0], FAMILIES[1]] = 600
    machines = [
        Resource(
            f"{name}-{letter}",
            capacity=3 if kind == "oven" else 1,
            calendar=_THREE_SHIFTS if kind in ("automatic", "oven") else hours,
            outages=outages(0.3),
            setups_s=changeovers_s if kind == "turning" else {},
            family=FAMILIES[0],
            batch=kind == "oven",
        )
        for letter, hours in zip("abcd"[:size], random.sample(_MACHINE_HOURS, size), strict=True)
    ]
    tools = {
        "milling": [Resource(f"{name}-fixture-{n + 1}") for n in range(size + 1)],
        "assembly": [Resource(f"{name}-fitters", 2 * size, _TWO_SHIFTS)],
    }
    each_shift = {"turning": size, "milling": (size + 1) // 2, "automatic": 1}.get(kind, 0)
    operators = [
        Operator(
            f"{name}-operator-{n + 1}", frozenset([name]), _OPERATOR_HOURS[n % 2], outages(0.1)
        )
        for n in range(2 * each_shift)
    ]
    speeds = [(machine, random.choice((0.8, 1.0, 1.0, 1.25))) for machine in machines]
    return _Cell(kind, name, speeds, tools.get(kind, []), operators)


def _family_of_jobs(
    random: Random, cells: list[_Cell], before: int, release: int, span_s: int, tightness: float
) -> list[Job]:
    """One job, or an assembly after its one or two parts, which have no due date of their own."""
    parts = [
        Job(f"J{before + n + 1}", _routing(random, cells, release), release)
        for n in range(random.choices((0, 1, 2), (8, 1, 1))[0])
    ]
    routing = _routing(random, cells, release)
    waits = replace(routing[-1], after_jobs=tuple(part.name for part in parts), max_lag_s=None)
    routing = (*routing[:-1], waits) if parts else routing
    work_s = max(
        sum(step.modes[0].duration_s + step.modes[0].setup_s + step.lag_s for step in steps)
        for steps in (routing, *(part.operations for part in parts))
    )
    allowed_s = int(
        (random.uniform(1.1, 2.5) * work_s + random.uniform(0, 0.15) * span_s) / tightness
    )
    due = (_TWO_SHIFTS.advance(release, allowed_s) or release) // 60 * 60
    weight = random.choice((1, 2, 2, 2, 4))
    name = f"J{before + len(parts) + 1}"
    return [*parts, Job(name, routing, release, due, weight, 100.0 * weight, 50.0)]


def _routing(random: Random, cells: list[_Cell], release: int) -> tuple[Operation, ...]:
    family, routing = random.choice(FAMILIES), list[Operation]()
    after: tuple[str, ...] = ()
    washed = False
    for number, cell in enumerate(random.choices(cells, k=random.randint(3, 6)), 1):
        lots = 2 if cell.kind == "automatic" and not washed and random.random() < 0.2 else 1
        step = Operation(
            name=str(10 * number),
            modes=_modes(random, cell, lots),
            after=after,
            lag_s=1_800 if after and random.random() < 0.1 else 0,
            splittable=cell.kind != "washing",
            family=family,
            skill=cell.name if cell.operators else "",
            attention=50 if cell.kind == "milling" else 100,
            attends_setup=cell.kind == "automatic",
            transfer=Transfer(0.2, 0.2)
            if cell.kind in _KINDS[:3] and random.random() < 0.3
            else None,
            not_before=release + DAY_S // 4
            if after and not washed and random.random() < 0.05
            else None,
            max_lag_s=4 * 3_600 if washed and random.random() < 0.5 else None,
        )
        steps = [replace(step, name=f"{step.name}#{n}") for n in (1, 2)] if lots > 1 else [step]
        routing += steps
        after, washed = tuple(one.name for one in steps), cell.kind == "washing"
    return tuple(routing)


def _modes(random: Random, cell: _Cell, lots: int) -> tuple[Mode, ...]:
    usual = {"automatic": 150, "oven": 200, "washing": 60}.get(cell.kind, 75)
    minutes = random.uniform(0.3, 1.7) * usual / lots
    setup_s = 300 * random.randint(2, 6) if cell.kind in _KINDS[:3] else 0
    choices: list[tuple[Need, ...]] = [()]
    if cell.kind == "milling":
        choices = [(Need(tool.name),) for tool in random.sample(cell.tools, random.randint(1, 2))]
    elif cell.kind == "assembly":
        choices = [(Need(cell.tools[0].name, random.randint(1, 3)),)]
    return tuple(
        Mode(machine.name, 300 * max(round(minutes / speed / 5), 1), setup_s, needs)
        for machine, speed in random.sample(
            cell.machines, random.randint(1, min(len(cell.machines), 3))
        )
        for needs in choices
    )
