"""What would another planner have done?"""

import pytest

from scheduler.domain.commands import site_changes
from scheduler.domain.facts import stamp
from scheduler.simulation import workloads
from scheduler.simulation.loop import simulate
from scheduler.simulation.outcomes import outcome_of
from scheduler.simulation.recorded import scenario_of
from taktsight_api.errors import Failure
from taktsight_api.v1.job_service_pb2 import JobChange
from taktsight_api.v1.work_pb2 import Downtime
from tests.domain.plant import HOUR, MONDAY, Plant, job, put, step, workshop
from tests.simulation.test_loop import history, quick


def wrong_way_round():
    """The long job was run first, and the urgent one was 90 minutes late for it."""
    long = job("long", step("weld", minutes=60), due=MONDAY + 9 * HOUR)
    plant = Plant(workshop(), long, job("rush", step("weld", minutes=30), due=MONDAY + HOUR))
    for name, seconds in (("long", 2 * HOUR), ("rush", HOUR // 2)):
        plant.start(name, resource="cell-1")
        plant.wait(seconds)
        plant.finish(name)
    return plant


def test_the_planner_that_wrote_a_log_does_the_same_again():
    log = simulate(workloads.plant(30, 4), quick("edf", "none"))
    again = simulate(scenario_of(log), quick("edf", "none"))
    assert history(again) == history(log)


def test_another_planner_meets_the_same_real_durations():
    log = wrong_way_round().log
    again = simulate(scenario_of(log), quick("edf"))
    assert (outcome_of(log).minutes_late, outcome_of(again).minutes_late) == (90, 0)
    assert history(again)["long", "weld"][1:3] == (MONDAY + HOUR // 2, MONDAY + 5 * HOUR // 2)


def test_a_breakdown_comes_as_it_did_and_is_no_working_time():
    plant = Plant(workshop(), job("J1"))
    plant.start(resource="cell-1")
    plant.wait(HOUR // 2)
    broken = Downtime(resource="cell-1", start_time=stamp(plant.now))
    plant.do(site_changes.create_downtime(plant.state, "belt", broken, plant.now))
    plant.wait(3 * HOUR)
    plant.do(site_changes.delete_downtime(plant.state, "downtimes/belt"))
    plant.wait(HOUR // 2)
    plant.finish()
    scenario = scenario_of(plant.log)
    assert scenario.stretch == {("J1", "weld"): 1.0}
    assert history(simulate(scenario, quick()))["J1", "weld"].end == MONDAY + 4 * HOUR


def test_interrupted_work_counts_all_its_stretches():
    plant = Plant(workshop(), job("J1"))
    plant.start(resource="cell-1")
    plant.wait(HOUR)
    plant.progress(interrupted=True)
    plant.wait(5 * HOUR)
    plant.start(resource="cell-1")
    plant.wait(HOUR // 2)
    plant.finish()
    assert scenario_of(plant.log).stretch == {("J1", "weld"): 1.5}


def test_only_jobs_that_the_log_has_finished_are_scored():
    plant = wrong_way_round()
    plant.change(put(job("open", due=MONDAY)), put(job("gone", step("weld", minutes=600))))
    plant.wait(60)
    plant.change(JobChange(cancel={"name": "jobs/gone"}))
    scenario = scenario_of(plant.log)
    outcome = outcome_of(simulate(scenario, quick()), scenario.scored)
    assert (outcome.minutes_late, outcome.on_time_percent, outcome.unfinished) == (0, 100, 0)


def test_a_log_with_nothing_finished_is_refused():
    with pytest.raises(Failure, match="no finished job"):
        scenario_of(Plant(workshop(), job("J1")).log)
