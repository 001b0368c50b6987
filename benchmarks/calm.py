"""Whether the live plan is both calm and good, in generated tight plants whose work overruns.

python -m benchmarks.calm [steady] [settled] [repairs]

All of it is simulated. All but the fresh `solve` is limited by iterations, and repeats exactly.
"""

import math
import sys
from dataclasses import replace
from random import Random
from statistics import fmean, median

from benchmarks.reporting import report
from scheduler.domain.fold import apply
from scheduler.domain.plans.problems import problem_of
from scheduler.domain.state import State
from scheduler.planning.checks.scores import score
from scheduler.planning.live.planner import LivePlanner
from scheduler.planning.live.revising import SearchSettings
from scheduler.planning.model.problem import Running
from scheduler.planning.model.workloads import MONDAY, generated_plant
from scheduler.planning.solver import solve
from scheduler.simulation import workloads
from scheduler.simulation.loop import simulate
from scheduler.simulation.outcomes import outcome_of
from scheduler.simulation.settings import SimulationSettings

SEEDS = range(100, 104)
"""The planner's constants were chosen on seeds below 10."""
OPERATIONS = 200
SERVER = SearchSettings(workers=1)


def played(seed, operations=OPERATIONS):
    plant = generated_plant(operations, seed=seed)
    jobs = list(map(workloads.job_message, plant.jobs))
    scenario = workloads.orders(workloads.site_message(plant), jobs, MONDAY, seed)
    return simulate(scenario, SimulationSettings(seed=seed))


def steady(seed, operations=100):
    log = played(seed, operations)
    revisions = [one.message().revision for one in log if one.type == "ScheduleRevised"]
    outcome = outcome_of(log)
    return {
        "minutes late": outcome.minutes_late,
        "changes of next work": outcome.next_changes,
        "of ready work": outcome.ready_changes,
        "revisions": 100 * outcome.revisions / operations,
        "announced": 100 * sum(not one.quiet for one in revisions) / operations,
        "recoveries": 100 * sum(len(one.recovered_jobs) for one in revisions) / operations,
    }


def settle(problem, plan, search=SERVER):
    plan = dict(plan)
    live = LivePlanner(problem, plan, planner="default", tolerance_s=300, search=search)
    proposal = live.repair(problem.now)
    while proposal or not live.settled:
        if proposal:
            live.accept(proposal)
            plan.update((move.key, move.placement) for move in proposal.moves)
        proposal = live.improve(problem.now, math.inf)
    return live, plan


def settled(seed):
    """A day and a half into the run, the planner is left to settle."""
    state, now = State(), MONDAY + 30 * 3_600
    for record in played(seed):
        if record.recorded_us > now * 1e6:
            break
        apply(state, record)
    problem = problem_of(state, now)
    live = score(problem, settle(problem, state.plan)[1]).tardiness_s / 60
    fresh = score(problem, solve(problem, seconds=10, seed=seed)).tardiness_s / 60
    return {"live": live, "fresh": fresh, "above, %": 100 * (live / fresh - 1)}


def repairs(seed):
    """One of the first operations overruns: the repair's lateness against the search's after it."""
    problem, random, ratios = generated_plant(OPERATIONS, seed=seed), Random(seed), []
    quick = SERVER._replace(effort=1e6)
    _, plan = settle(problem, {}, quick._replace(effort=5e6))
    started = {key: place for key, place in plan.items() if place.start == problem.now}

    def running(factors):
        def start(job, step):
            if not (place := started.get((job.name, step.name))):
                return step
            left_s = round(step.durations_s[place.resource] * factors.get(job.name, 1))
            fact = Running(place.resource, problem.now, problem.now, left_s, place.operator)
            return replace(step, progress=fact)

        jobs = [
            replace(j, operations=tuple(start(j, o) for o in j.operations)) for j in problem.jobs
        ]
        return replace(problem, jobs=tuple(jobs))

    for name in random.choices([job for job, _ in started], k=8):
        slow = running({name: random.uniform(1.3, 3)})
        live = LivePlanner(running({}), plan, planner="default", tolerance_s=300, search=SERVER)
        live.change(problem.now, [job for job in slow.jobs if job.name == name], [])
        moves = proposal.moves if (proposal := live.repair(problem.now)) else []
        repaired = plan | {move.key: move.placement for move in moves}
        plans = (repaired, settle(slow, repaired, quick)[1], plan)
        late = [score(slow, one).tardiness_s for one in plans]
        ratios.append(late[0] / max(late[1], late[2], 3_600))
    return {"median ratio": median(ratios), "worst ratio": max(ratios)}


def measure(part, seeds=SEEDS):
    rows = [{"seed": seed} | part(seed) for seed in seeds]
    mean = {name: fmean(row[name] for row in rows) for name in rows[0]}
    report(f"calm-{part.__name__}", [*rows, mean | {"seed": "mean"}])


if __name__ == "__main__":
    for name in sys.argv[1:] or ("steady", "settled", "repairs"):
        measure(globals()[name])
