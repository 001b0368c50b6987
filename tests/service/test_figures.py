"""The loads and prospects of plans that the real planner has made."""

import pytest

from scheduler.domain.facts import span, stamp
from scheduler.domain.reporting.loads import Loads, prospects_of
from taktsight_api.v1.job_service_pb2 import HoldJobRequest
from taktsight_api.v1.site_service_pb2 import CreateDowntimeRequest
from tests.domain.plant import DAY, HOUR, MONDAY, job, site, step
from tests.service.forked_planners import fork_planners
from tests.service.harness import Running

WEEK = MONDAY, MONDAY + 7 * DAY


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    machines = {name: {} for name in ("down", "manned", "set", "unmanned")}
    configured = site(
        calendars={"day": {"shifts": ["Mon-Fri 08:00-16:00"]}},
        resources=machines | {"fitters": {"capacity": 4}, "oven": {"capacity": 3, "batch": True}},
        operators={name: {"skills": [name], "calendar": "day"} for name in ("welder", "setter")},
    )
    with_setup = step("a", "set", 120)
    unmanned = step("a", "unmanned", 20 * 60, skill="setter", attends_setup=True)
    for operation in (with_setup, unmanned):
        operation.options[0].setup.CopyFrom(span(HOUR))
    with_setup.options[0].needs.add(resource="fitters", amount=3)
    stop = {"resource": "down", "start_time": stamp(MONDAY + HOUR)}
    with (
        pytest.MonkeyPatch.context() as patch,
        fork_planners(patch) or Running(tmp_path_factory.mktemp("log"), site=configured) as running,
    ):
        stop["end_time"] = stamp(MONDAY + 9 * HOUR)
        running.client.site.CreateDowntime(CreateDowntimeRequest(downtime=stop))
        running.put(
            job("down", step("a", "down", 20 * 60)),
            job("manned", step("a", "manned", 10 * 60, skill="welder"), due=MONDAY + 9 * DAY),
            job("set", with_setup, due=MONDAY + HOUR),
            job("unmanned", unmanned),
            *(job(name, step("a", "oven", 240, family="steel"), due=WEEK[1]) for name in "AB"),
        )
        running.plan()
        yield running


def test_a_load_is_the_time_of_work_and_setups_and_not_the_time_that_passes(plant):
    loads = Loads(plant.server.writer.state, *WEEK)
    hours = {name: (a / HOUR, b / HOUR) for name, (a, b) in loads.between(*WEEK).items()}
    assert hours == {
        "down": (20, 160),
        "manned": (10, 168),
        "set": (3, 168),
        "unmanned": (21, 168),
        "fitters": (9, 4 * 168),
        "oven": (3 * 4, 3 * 168),
    }
    days = (loads.between(start, start + DAY) for start in (MONDAY, MONDAY + DAY))
    assert [day["manned"].busy_s / HOUR for day in days] == [8, 2]


def test_holding_the_only_late_job_does_not_put_it_on_time(plant):
    assert prospects_of(plant.server.writer.state) == (3, 1, 0)
    plant.client.jobs.HoldJob(HoldJobRequest(name="jobs/set"))
    plant.plan()
    assert prospects_of(plant.server.writer.state) == (3, 0, 1)
