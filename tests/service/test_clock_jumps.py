"""The machine's clock is wrong for a while, and then right again."""

import pytest

from scheduler.domain.facts import stamp
from scheduler.store.log import open_reader
from scheduler.store.replay import load_state
from scheduler.store.verify import find_faults
from taktsight_api.v1.event_service_pb2 import PruneObservationsRequest
from taktsight_api.v1.job_service_pb2 import ReportFinishRequest
from taktsight_api.v1.observation_pb2 import Observation
from taktsight_api.v1.site_service_pb2 import CreateDowntimeRequest
from tests.domain.plant import DAY, HOUR, MINUTE, MONDAY, anomaly, job, step, workshop
from tests.service.harness import Running, eventually

YEAR = 365 * DAY


def before_the_jump(running):
    running.put(job("J1", step("weld", minutes=240)), job("J2"))
    running.start("J1", "cell-1")
    service = {"resource": "saw", "start_time": stamp(MONDAY + DAY)}
    service["end_time"] = stamp(MONDAY + 2 * DAY)
    running.client.site.CreateDowntime(CreateDowntimeRequest(downtime=service))
    running.plan()
    running.wait(MINUTE)


def during_the_jump(running, error_s):
    running.put(job("J3", step("weld", "cell-2")), job("J4", step("weld", "saw")))
    running.start("J3", "cell-2")
    running.see(anomaly("confirmed"), Observation(worker={"text": "A worker is standing"}))
    running.see(Observation(station={"resource": "cell-1", "state": "STATION_STATE_RUNNING"}))
    if error_s > 0:
        eventually(lambda: running.events("OperationOverran") and running.events("DowntimeRemoved"))
    assert running.plan()["J4", "weld"].start > MONDAY + error_s


def check_that_all_is_right_again(running):
    now, writer = running.clock.now(), running.server.writer
    eventually(lambda: len(running.events("ClockJumped")) and writer.recorded_us == now * 1e6)
    plan = running.plan()
    assert plan["J1", "weld"][1:3] == (MONDAY, MONDAY + 4 * HOUR)
    assert plan["J2", "weld"].start == MONDAY + 4 * HOUR
    assert MONDAY <= plan["J3", "weld"].start <= now <= plan["J4", "weld"].start < now + HOUR
    assert len(writer.state.downtimes) == 1
    notices = [a.text for a in writer.state.alarms.values() if a.kind == "clock_jumped"]
    assert "by 365 days" in notices[-1]

    [fall] = (a for a in writer.state.alarms.values() if a.kind == "person_down")
    assert not fall.escalations
    running.wait(2 * MINUTE)
    eventually(lambda: fall.escalations)
    stands = {"resource": "cell-1", "state": "STATION_STATE_STANDING", "long_stop": True}
    running.see(Observation(station=stands), run="next")
    assert any(alarm.kind == "station_stopped" for alarm in writer.state.alarms.values())

    finish = ReportFinishRequest(name="jobs/J3", operation_id="weld")
    done = running.client.jobs.ReportFinish(finish).operations[0].progress
    assert MONDAY <= done.start_time.seconds <= now < done.finish_time.seconds < now + HOUR

    erased = running.client.events.PruneObservations(
        PruneObservationsRequest(before_time=stamp(running.clock.now()))
    )
    assert erased.count == 1 and not running.events("WorkerObserved")
    with open_reader(running.db) as log:
        assert not list(find_faults(log, log.rows(0, log.head())))
        assert set(load_state(log, log.position_at((MONDAY + 30) * 10**6)).jobs) == {"J1", "J2"}
        assert len(load_state(log, log.position_at(round(now * 1e6))).jobs) == 4


@pytest.mark.parametrize("error_s", [YEAR, -YEAR])
def test_a_clock_that_is_a_year_wrong_for_a_while_leaves_no_trace_in_the_plan(running, error_s):
    before_the_jump(running)
    running.clock.jump(error_s)
    during_the_jump(running, error_s)
    running.wait(10)
    running.clock.jump(-error_s)
    check_that_all_is_right_again(running)
    assert len(running.events("ClockJumped")) == 2


@pytest.mark.parametrize("error_s", [YEAR, -YEAR])
def test_nor_does_one_that_is_wrong_from_one_start_to_the_next(tmp_path, error_s, taktsight):
    with Running(tmp_path, site=workshop()) as running:
        before_the_jump(running)
    with Running(tmp_path, MONDAY + 2 * MINUTE + error_s) as running:
        during_the_jump(running, error_s)
    with Running(tmp_path, MONDAY + 3 * MINUTE) as running:
        check_that_all_is_right_again(running)
    (tmp_path / "all.jsonl").write_text(taktsight("events", "export", "--db", running.db).stdout)
    assert taktsight("events", "import", "all.jsonl", "--db", "copy.db").returncode == 0
    listed = taktsight("replay", "--db", "copy.db", "--jobs", "--until", "2027-03-01 08:01").stdout
    assert "J2" in listed and "J3" not in listed


def test_a_small_step_back_is_waited_out_and_a_stop_is_no_jump(tmp_path):
    with Running(tmp_path) as running:
        running.put(job("J1"))
        running.clock.jump(-5)
        running.put(job("J2"))
    with Running(tmp_path, MONDAY + 30 * DAY) as running:
        running.put(job("J3"))
        times = [event.record_time.seconds for event in running.events("JobCreated")]
        assert times == [MONDAY, MONDAY, MONDAY + 30 * DAY]
        assert not running.events("ClockJumped")
