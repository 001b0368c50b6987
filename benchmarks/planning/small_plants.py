"""Small random plants that mix all rules, and the comparison of their plans with the optimum."""

from random import Random
from typing import NamedTuple

from benchmarks.planning.cpsat import peer
from benchmarks.planning.runs import Options, Rows
from scheduler.calendars import Calendar
from scheduler.planning.checks.scores import score
from scheduler.planning.model.plan import Plan
from scheduler.planning.model.problem import (
    Job,
    Mode,
    Need,
    Objective,
    Operation,
    Operator,
    Outage,
    Problem,
    Resource,
    Transfer,
)
from scheduler.planning.model.workloads import MONDAY, ZONE
from scheduler.planning.solver import solve

NOW = MONDAY + 3 * 3_600
"""09:00."""
ITERATIONS = 10_000
_HORIZON = 3 * 1_440
_QUARTER_S = 900


def _hours(*shifts: str) -> Calendar:
    return Calendar.parse(ZONE, shifts)


_MACHINE_HOURS = None, None, _hours("06:00-22:00"), _hours("08:00-12:00", "12:30-18:00")
_EARLY, _LATE, _DAY = _hours("06:00-14:00"), _hours("14:00-22:00"), _hours("08:00-16:00")


class Comparison(NamedTuple):
    """Our plan of a small plant beside CP-SAT's. The validator has accepted both."""

    ours: float
    """In minutes, or as a loss of gain: less is better."""
    optimum: float
    plan: Plan
    optimal_plan: Plan

    @property
    def matched(self) -> bool:
        """A note means that a rule was given up, which the optimum did not need to do."""
        return self.ours <= self.optimum and not any(place.note for place in self.plan.values())


def optima(options: Options) -> Rows:
    """How often the plan is as good as the proven optimum, within a fixed number of iterations."""
    seeds = range(100, 200 if options.short else 1_100)
    compared = {seed: one for seed in seeds if (one := compare(small_plant(seed), ITERATIONS))}
    missed = [seed for seed, one in compared.items() if not one.matched]
    yield {
        "plants": len(seeds),
        "with a proven optimum": len(compared),
        "matched %": 100 * (1 - len(missed) / len(compared)),
        "first seeds missed": missed[:12],
    }


def compare(problem: Problem, iterations: int) -> Comparison | None:
    """None if CP-SAT proves no optimum within three days and a few seconds."""
    plan = solve(problem, iterations=iterations)
    theirs = peer.plant(problem, 10, minutes=_HORIZON, workers=1)
    if not (theirs.optimal and theirs.plan):
        return None
    return Comparison(cost(problem, plan), cost(problem, theirs.plan), plan, theirs.plan)


def cost(problem: Problem, plan: Plan) -> float:
    result = score(problem, plan)
    return {
        Objective.TARDINESS: result.tardiness_s / 60,
        Objective.GAIN: -result.net_gain,
        Objective.MAKESPAN: result.makespan_s / 60,
    }[problem.objective]


def small_plant(seed: int) -> Problem:
    """Three or four jobs of up to three steps, on two machines, a bench for two, and an oven."""
    random = Random(seed)

    def outages() -> tuple[Outage, ...]:
        start = NOW + _QUARTER_S * random.randint(0, 20)
        return (Outage(start, start + 5_400),) if random.random() < 0.25 else ()

    changeovers_s = {("*", "a"): 1_800, ("a", "b"): 900 * random.randint(0, 3), ("c", "a"): 900}
    resources = (
        Resource("lathe", 1, random.choice(_MACHINE_HOURS), outages(), changeovers_s, "b"),
        Resource("mill", 1, random.choice(_MACHINE_HOURS), outages()),
        Resource("bench", 2, random.choice(_MACHINE_HOURS)),
        Resource("oven", random.randint(2, 3), random.choice(_MACHINE_HOURS[:3]), batch=True),
        Resource("fixture", outages=outages()),
        Resource("jig"),
        Resource("fitters", 4, random.choice(_MACHINE_HOURS[:3])),
    )
    operators = (
        Operator("early", frozenset("st"), _EARLY, outages()),
        Operator("late", frozenset(random.choice(("s", "st"))), _LATE),
        Operator("day", frozenset(random.choice(("s", "t"))), _DAY),
    )
    jobs: list[Job] = []
    for number in range(random.randint(3, 4)):
        parts = (random.choice(jobs).name,) if jobs and random.random() < 0.2 else ()
        steps = _routing(random, parts)
        release = NOW + _QUARTER_S * random.choice((0, random.randint(0, 8)))
        work_s = sum(step.modes[0].duration_s for step in steps)
        due = release + round(work_s * random.uniform(0.8, 1.8) / 60) * 60
        terms = random.randint(1, 4), random.randint(1, 99), 10
        jobs.append(Job(f"J{number + 1}", steps, release, due, *terms))
    objective = random.choices(list(Objective), (3, 1, 2))[0]
    return Problem(NOW, tuple(jobs), resources, operators[: random.randint(2, 3)], objective)


def _routing(random: Random, parts: tuple[str, ...]) -> tuple[Operation, ...]:
    steps: list[Operation] = []
    after: tuple[str, ...] = ()
    count = random.randint(1, 3)
    for number in range(1, count + 1):
        baked = random.random() < 0.25
        modes = _modes(random, baked)
        attention = random.choice((100, 100, 50, 50, 0))
        terms = {
            "after": after,
            "lag_s": random.choice((0, 0, 0, 900)) if after else 0,
            "splittable": baked or random.random() < 0.85,
            "family": random.choice("aab") if baked else random.choice(("", *"aabbc")),
            "skill": "" if baked else random.choice(("", "s", "s", "t")),
            "attention": attention or 100,
            "attends_setup": not attention,
            "transfer": Transfer(0.2, 0.2) if not baked and random.random() < 0.3 else None,
            "not_before": NOW + 3_600 * random.randint(1, 5) if random.random() < 0.1 else None,
            "max_lag_s": random.choice((900, 3_600)) if after and random.random() < 0.2 else None,
            "after_jobs": parts if number == count else (),
        }
        lots = len(modes) > 1 and random.random() < 0.15
        after = (f"{number}#1", f"{number}#2") if lots else (str(number),)
        steps += (Operation(name, modes, **terms) for name in after)  # type: ignore[arg-type]
    return tuple(steps)


def _modes(random: Random, baked: bool) -> tuple[Mode, ...]:
    quarters = random.choice((2, 3, 4, 4, 6, 8, 12, 16))
    if baked:
        return (Mode("oven", _QUARTER_S * quarters),)
    setup_s = random.choice((0, 0, 900, 1_800))
    needs = random.choice(
        [[()]] * 4
        + [[(Need("fixture"),)], [(Need("fixture"),), (Need("jig"),)]]
        + [[(Need("fitters", 3),)], [(Need("fitters", 2), Need("jig"))]]
    )
    return tuple(
        Mode(name, _QUARTER_S * round(quarters / random.choice((1, 1, 0.8))), setup_s, one)
        for name in random.sample(("lathe", "mill", "bench"), random.randint(1, 2))
        for one in needs
    )
