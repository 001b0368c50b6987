"""No accepted event stops planning, and a plan that is stale says so."""

import os

import grpc
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from scheduler.domain import snapshot
from scheduler.domain.commands import job_changes
from scheduler.domain.facts import stamp
from scheduler.planning.live.planner import LivePlanner
from scheduler.service.planner.follower import Follower
from scheduler.service.planner.isolation import SET_ASIDE
from taktsight_api.errors import Unavailable
from taktsight_api.v1.job_service_pb2 import PinOperationRequest
from taktsight_api.v1.plan_service_pb2 import (
    GetDispatchListRequest,
    GetPlanRequest,
    QuoteJobRequest,
)
from tests.domain.plant import DAY, HOUR, MONDAY, Plant, job, put, site, step, workshop
from tests.service.harness import PATIENCE_S, Running, eventually
from tests.service.planned_plant import PlannedPlant

STAFFED = site(resources={"cell-1": {}}, operators={"op-1": {"skills": ["welding"]}})


def next_week(minutes=60, **fields):
    return job("J1", step("weld", minutes=minutes, **fields), release_time=stamp(MONDAY + 7 * DAY))


def test_an_operation_that_needs_a_skill_no_longer_loses_its_operator():
    plant = PlannedPlant(STAFFED, next_week(skill="welding"))
    plant.change(put(next_week()))
    plant.change(put(job("J2")))
    assert (plant.place().operator, plant.place("J2").start) == ("", MONDAY)
    assert not plant.follower.failures


@pytest.mark.parametrize("changed", [next_week(), next_week(61, skill="welding")])
def test_a_change_that_came_while_the_planner_was_away_reaches_the_plan(changed):
    plant = PlannedPlant(STAFFED, next_week(skill="welding"))
    Plant.do(
        plant,
        job_changes.facts_of(job_changes.decide_batch(plant.state, [put(changed)], {}, MONDAY)),
    )
    plant.follower = Follower(snapshot.load(snapshot.dump(plant.state)), MONDAY)
    plant.do([])
    assert plant.state.revision == 2 and not plant.follower.failures


def test_work_that_is_pinned_to_its_second_resource_can_start():
    plant = PlannedPlant(workshop(), job("J1", step("weld", "cell-1|cell-2")))
    pin = {"start_time": stamp(MONDAY + HOUR), "resource": "cell-2"}
    request = PinOperationRequest(name="jobs/J1", operation_id="weld", pin=pin)
    plant.do(job_changes.pin(plant.state, request, plant.now))
    plant.start()
    assert plant.place()[:2] == ("cell-2", MONDAY) and not plant.follower.failures


def test_a_repair_that_fails_gives_way_to_a_fresh_plan(monkeypatch):
    plant = PlannedPlant(workshop(), job("J1"))
    monkeypatch.setattr(LivePlanner, "change", lambda *_: 1 / 0)
    plant.change(put(job("J2")))
    assert {plant.place(name).start for name in ("J1", "J2")} == {MONDAY, MONDAY + HOUR}
    assert plant.summaries[-1].startswith("A repair failed")
    assert "ZeroDivisionError" in plant.follower.failures[0]


def test_a_search_that_fails_leaves_the_plan_and_the_next_repair_alone(monkeypatch):
    plant = PlannedPlant(workshop(), job("J1"))
    monkeypatch.setattr(LivePlanner, "improve", lambda *_: 1 / 0)
    assert plant.follower.improve(1) is None and not plant.follower.can_improve
    plant.change(put(job("J2")))
    assert plant.place("J2").start == MONDAY + HOUR


FAULTY_PLANNER = """
import os, pathlib, signal, sys

if "scheduler.service.planner.process" in sys.orig_argv:
    from scheduler.planning.placement.tables.jobs import JobTables

    def add(work, jobs, now, add=JobTables.add):
        families = {operation.family for job in jobs for operation in job.operations}
        if "crashes" in families:
            os.kill(os.getpid(), signal.SIGKILL)
        if "raises" in families or pathlib.Path(__file__).with_name("broken").exists():
            raise IndexError("no such row")
        add(work, jobs, now)

    JobTables.add = add
"""


@pytest.fixture
def faulty(tmp_path, monkeypatch):
    """A server whose planner fails on two families of work, and on all while `broken` exists."""
    (tmp_path / "sitecustomize.py").write_text(FAULTY_PLANNER)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with Running(tmp_path, site=workshop()) as running:
        yield running


def faults(running, kind):
    alarms = list(running.server.writer.state.alarms.values())
    return {alarm.subject for alarm in alarms if alarm.kind == kind and alarm.tracks}


def test_jobs_that_break_the_planner_are_set_aside_by_name_until_they_change(faulty):
    faulty.put(job("J1"), job("raises", step("weld", "cell-2", family="raises")))
    faulty.start("raises", "cell-1")
    faulty.put(job("crashes", step("weld", family="crashes")), job("J2", step("weld", "saw")))
    plan = faulty.plan()
    assert plan["crashes", "weld"].note == SET_ASIDE
    assert (plan["J1", "weld"].start, plan["J2", "weld"].start) == (MONDAY + HOUR, MONDAY)
    eventually(lambda: faults(faulty, "job_set_aside") == {"raises", "crashes"})
    assert faulty.client.plans.QuoteJob(QuoteJobRequest(job=job(""))).HasField("finish_time")

    faulty.put(job("crashes"))
    assert faulty.plan()["crashes", "weld"].start is not None
    eventually(lambda: faults(faulty, "job_set_aside") == {"raises"})


def test_a_stale_plan_says_so_everywhere_until_it_is_fresh(faulty, tmp_path, taktsight):
    def health():
        return HealthStub(grpc.insecure_channel(faulty.address)).Check(HealthCheckRequest()).status

    (tmp_path / "broken").touch()
    faulty.put(job("J1"))
    with pytest.raises(Unavailable, match="keeps failing: IndexError: no such row"):
        faulty.plan()
    plans = faulty.client.plans
    assert "no such row" in plans.GetPlan(GetPlanRequest()).stale_reason
    assert plans.GetDispatchList(GetDispatchListRequest(resource="cell-1")).stale_reason
    printed = taktsight("schedule", "--server", faulty.address)
    assert printed.returncode == 1 and "J1" in printed.stdout and "no such row" in printed.stderr
    assert health() == HealthCheckResponse.NOT_SERVING
    eventually(lambda: faults(faulty, "plan_stale"))

    (tmp_path / "broken").unlink()
    eventually(lambda: not plans.GetPlan(GetPlanRequest()).stale_reason, PATIENCE_S)
    assert faulty.plan()["J1", "weld"].start == MONDAY
    eventually(lambda: not faults(faulty, "plan_stale") and health() == HealthCheckResponse.SERVING)


@pytest.mark.parametrize(("families", "setup_s"), [("ab", HOUR // 2), ("ba", 0)])
def test_two_starts_at_once_on_a_machine_with_setups_are_planned_around(families, setup_s):
    plant = PlannedPlant(workshop(setups=[{"from": "a", "to": "b", "minutes": 30}]))
    for name, family in zip(["J1", "J2", "J3"], families + "b", strict=True):
        plant.change(put(job(name, step("weld", family=family))))
    plant.start("J1")
    plant.start("J2")
    assert plant.place("J3").start == plant.place("J2").end == MONDAY + HOUR + setup_s
    assert not plant.follower.failures
