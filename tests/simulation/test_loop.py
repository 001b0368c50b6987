"""The closed loop: a floor that obeys every rule, and news that reaches the plan."""

from dataclasses import replace

import pytest

from scheduler.domain.plans.problems import build_problem
from scheduler.planning.checks.validator import validate
from scheduler.planning.model.plan import Placement
from scheduler.simulation import workloads
from scheduler.simulation.loop import simulate
from scheduler.simulation.news import beliefs
from scheduler.simulation.outcomes import outcome_of
from scheduler.simulation.scenario import Scenario, order
from scheduler.simulation.settings import Errors, News, Policy, SimulationSettings
from tests.domain.plant import HOUR, MONDAY, job, site, step


def quick(planner="default", news="estimates", **fields):
    return SimulationSettings(Policy(planner), News(news), effort=2_000, **fields)


def history(log):
    """What ran where and when, with each setup taken to begin when the resource was free."""
    ran, free = {}, {}
    for record in log:
        event, time = record.message(), record.observed_us // 1_000_000
        if record.type == "OperationStarted" and (key := (event.job, event.operation)) in ran:
            handovers = (*ran[key].handovers, (time, event.operator))
            ran[key] = ran[key]._replace(handovers=handovers)
        elif record.type == "OperationStarted":
            since = free.get(event.resource, log[0].observed_us // 1_000_000)
            place = Placement(event.resource, time, None, since, event.operator)
            ran[event.job, event.operation] = place
        elif record.type == "OperationFinished":
            ran[event.job, event.operation] = ran[event.job, event.operation]._replace(end=time)
            free[event.resource] = time
    return ran


def with_hindsight(scenario):
    """The problem, had the real durations been known. An overrun may have to pause."""
    jobs = [one.what.update.job for one in scenario.inputs]
    problem = build_problem(scenario.site, jobs, scenario.inputs[0].time)

    def real(name, operation):
        stretch = scenario.stretch[name, operation.name]
        modes = tuple(m._replace(duration_s=round(m.duration_s * stretch)) for m in operation.modes)
        return replace(operation, modes=modes, splittable=True)

    jobs = [
        replace(one, operations=tuple(real(one.name, o) for o in one.operations))
        for one in problem.jobs
    ]
    return replace(problem, jobs=tuple(jobs))


@pytest.mark.parametrize(
    ("seed", "planner", "news"),
    [
        (0, "default", "estimates"),
        (1, "edf", "none"),
        (2, "spectral", "perfect"),
        (3, "mbf", "none"),
    ],
)
def test_what_ran_keeps_shifts_setups_operators_and_routings(seed, planner, news):
    scenario = workloads.plant(30, seed)
    log = simulate(scenario, quick(planner, news, freeze_minutes=30 * (seed % 2)))
    assert outcome_of(log).unfinished == 0
    assert validate(with_hindsight(scenario), history(log)) == []


def test_an_oven_runs_several_at_once_and_a_step_with_no_time_waits_for_nothing():
    jobs = [job(f"J{n}", step("bake", "oven"), step("sign", "oven", 0)) for n in range(5)]
    scenario = workloads.orders(site(resources={"oven": {"capacity": 3}}), jobs, MONDAY, seed=0)
    ran = history(simulate(scenario, quick()))
    assert validate(with_hindsight(scenario), ran) == []
    assert sum(place.start == MONDAY for place in ran.values()) == 3
    assert all(ran[f"J{n}", "sign"].end == ran[f"J{n}", "bake"].end for n in range(5))


def test_a_seed_repeats_exactly():
    first, second = (simulate(workloads.doulamis(30, 3, None, 1), quick(seed=1)) for _ in range(2))
    assert history(first) == history(second)
    assert [record[:4] for record in first] == [record[:4] for record in second]


def test_a_job_that_can_no_longer_be_on_time_pays_and_takes_no_resource():
    scenario = workloads.doulamis(40, 1, None, 0)
    log = simulate(scenario, quick("edf", "none"))
    jobs = {r.message().job.name[5:]: r.message().job for r in log if r.type == "JobCreated"}
    ran = {key[0]: place for key, place in history(log).items()}
    on_time = {name for name, place in ran.items() if place.end <= jobs[name].due_time.seconds}
    outcome = outcome_of(log)
    assert 0 < outcome.unfinished == 40 - len(ran)
    assert outcome.net_gain == sum(j.gain if n in on_time else -j.penalty for n, j in jobs.items())


@pytest.mark.parametrize(("news", "minutes_late"), [("none", 55), ("estimates", 0), ("perfect", 0)])
def test_early_news_saves_a_job_that_waits_behind_an_overrun(news, minutes_late):
    """With the lathe thought to be free at nine, the mill begins long work and is gone."""
    jobs = [
        job("slow", step("turn", "lathe", 60), due=MONDAY + 2 * HOUR),
        job("rush", step("turn", "lathe|mill", 30), due=MONDAY + 95 * 60),
        job("long", step("mill", "mill", 300), due=MONDAY + 48 * HOUR),
    ]
    jobs[1].release_time.seconds = MONDAY + HOUR
    jobs[2].release_time.seconds = MONDAY + 55 * 60
    scenario = Scenario(site(), [order(MONDAY, one) for one in jobs], {("slow", "turn"): 2.0})
    assert outcome_of(simulate(scenario, quick(news=news))).minutes_late == minutes_late


def test_a_plant_that_counts_in_seconds_is_replanned_in_seconds():
    jobs = [
        job("slow", step("turn", "lathe", 0.25), due=MONDAY + 15),
        job("rush", step("turn", "lathe|mill", 0.25), due=MONDAY + 40),
        job("other", step("mill", "mill", 0.3), due=MONDAY + 18),
    ]
    brisk = site(planning={"tolerance_minutes": 0.05})
    scenario = Scenario(brisk, [order(MONDAY, one) for one in jobs], {("slow", "turn"): 3.0})
    assert history(simulate(scenario, quick(news="perfect")))["rush", "turn"].resource == "mill"


def test_work_that_never_gets_a_place_ends_the_run_as_unfinished():
    short_days = site(
        calendars={"day": {"shifts": ["08:00-09:00"]}}, resources={"cell-1": {"calendar": "day"}}
    )
    jobs = [job("J1", step("weld", minutes=120, uninterrupted=True)), job("J2")]
    outcome = outcome_of(simulate(workloads.orders(short_days, jobs, MONDAY, 0), quick()))
    assert (outcome.unfinished, outcome.on_time_percent) == (1, 50)


def test_four_in_five_operations_overrun_by_up_to_their_whole_time():
    stretches = list(workloads.doulamis(2_000, 1, None, 0).stretch.values())
    assert stretches.count(1) / 2_000 == pytest.approx(0.2, abs=0.03)
    assert sum(stretches) / 2_000 == pytest.approx(1.4, abs=0.03)
    assert max(stretches) <= 2


@pytest.mark.parametrize("errors", Errors)
def test_estimates_err_and_get_better_as_work_goes_on(errors):
    runs = [list(beliefs(News.ESTIMATES, errors, 0, (f"J{n}", "1"), 1_000)) for n in range(300)]
    first, last = (sum(abs(sum(run[at]) - 1_000) for run in runs) / 300 for at in (0, -1))
    assert first > last > 10
