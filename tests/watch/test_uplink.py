import sqlite3
import time
from contextlib import closing, contextmanager

import grpc
import pytest

from perception.watch import uplink as settings
from perception.watch.spool import Spool
from perception.watch.uplink import Uplink
from taktsight_api.v1.observation_pb2 import Observation
from tests.watch.scheduler import eventually


def worker(text):
    return Observation(worker={"text": text})


def anomaly(text):
    return Observation(anomaly={"text": text})


@pytest.fixture
def connect(service, tmp_path, monkeypatch):
    monkeypatch.setattr(settings, "CALL_S", 60)

    @contextmanager
    def connect(kind=Spool):
        with closing(kind(tmp_path / "s")) as spool, closing(Uplink(service, "c", spool)) as link:
            yield link

    return connect


def test_an_anomaly_goes_at_once_and_takes_along_what_waited(scheduler, connect, monkeypatch):
    monkeypatch.setattr(settings, "BATCH_S", 3600)
    with connect() as uplink:
        uplink.report([worker("a")])
        uplink.report([worker("b")])
        time.sleep(0.2)
        assert not scheduler.requests
        uplink.report([anomaly("fall")])
        eventually(lambda: scheduler.requests)
    assert [o.sequence for o in scheduler.requests[0].observations] == [1, 2, 3]


def test_each_batch_says_how_much_was_taken_before_so_that_a_loss_shows(scheduler, connect):
    with connect() as uplink:
        for text in "ab":
            uplink.report([worker(text)])
            uplink.flush()
    assert [r.acknowledged_sequence for r in scheduler.requests if r.observations] == [0, 1]


def test_heartbeats_stop_when_the_frame_loop_hangs(scheduler, connect, monkeypatch):
    monkeypatch.setattr(settings, "HEARTBEAT_S", 0.01)
    monkeypatch.setattr(settings, "BATCH_S", 0.01)
    with connect() as uplink:
        eventually(lambda: uplink.report([]) or len(scheduler.requests) >= 3)
        uplink.flush()
        heard = len(scheduler.requests)
        time.sleep(0.3)
        assert len(scheduler.requests) == heard


def test_a_scheduler_that_does_not_answer_does_not_hold_up_the_frames(scheduler, connect):
    scheduler.answering.clear()
    with connect() as uplink:
        for number in range(3000):
            uplink.report([anomaly(str(number))])
        assert not scheduler.requests
        scheduler.answering.set()
        uplink.flush()
    assert scheduler.texts == [str(number) for number in range(3000)]


def test_what_was_seen_in_an_outage_arrives_after_a_restart_under_its_own_run(scheduler, connect):
    scheduler.stop()
    with connect() as uplink:
        uplink.report([worker("a"), anomaly("fall")])
    assert uplink.waiting == 2
    with connect() as uplink:
        uplink.report([worker("b")])
        scheduler.start()
        eventually(lambda: len(scheduler.texts) == 3)
    old, new = [request for request in scheduler.requests if request.observations]
    assert scheduler.texts == ["a", "fall", "b"]
    assert old.run != new.run
    assert [o.sequence for r in (old, new) for o in r.observations] == [1, 2, 1]
    assert uplink.waiting == 0


def test_a_refused_observation_takes_no_other_with_it(scheduler, connect):
    scheduler.refusal = lambda request: (
        any(o.worker.text == "bad" for o in request.observations)
        and grpc.StatusCode.INVALID_ARGUMENT
    )
    with connect() as uplink:
        uplink.report([worker("a"), worker("bad"), worker("b"), anomaly("fall"), worker("c")])
        uplink.flush()
    assert scheduler.texts == ["a", "b", "fall", "c"]
    assert (uplink.refused, uplink.waiting) == (1, 0)


@pytest.mark.parametrize("status", ["UNAUTHENTICATED", "PERMISSION_DENIED", "INTERNAL", "ABORTED"])
def test_a_scheduler_that_refuses_everything_costs_no_observation(status, scheduler, connect):
    scheduler.refusal = lambda _: grpc.StatusCode[status]
    with connect() as uplink:
        uplink.report([worker("a"), anomaly("fall")])
        uplink.flush()
        assert uplink.waiting == 2
        scheduler.refusal = lambda _: None
        eventually(lambda: scheduler.texts)
    assert scheduler.texts == ["a", "fall"]


def test_a_fall_behind_a_backlog_is_shown_to_a_scheduler_whose_log_is_away(scheduler, connect):
    shown = set()

    def refuse(request):
        shown.update(observation.anomaly.text for observation in request.observations)
        return grpc.StatusCode.UNAVAILABLE

    scheduler.refusal = refuse
    with connect() as uplink:
        uplink.report([*(worker("a") for _ in range(settings.BATCH_SIZE)), anomaly("fall")])
        eventually(lambda: "fall" in shown)


def test_an_alarm_gets_through_although_the_disk_is_full(scheduler, connect):
    class FullDisk(Spool):
        def add(self, run, observations):
            raise sqlite3.OperationalError("database or disk is full")

    scheduler.stop()
    with connect(FullDisk) as uplink:
        uplink.report([anomaly("fall")])
        uplink.flush()
        scheduler.start()
        eventually(lambda: scheduler.texts)
    assert scheduler.texts == ["fall"]


def test_the_uplink_learns_how_far_its_clock_is_behind(scheduler, connect):
    scheduler.ahead_s = 3600
    with connect() as uplink:
        uplink.report([])
        uplink.flush()
        assert uplink.offset_s == pytest.approx(3600, abs=30)
