"""A busy MES, a large import and a killed service keep nobody else waiting."""

import asyncio
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from scheduler.domain.commands import job_changes
from scheduler.service.api import job_batches
from scheduler.service.planner.supervisor import Replanner
from taktsight_api.errors import AlreadyExists, Unavailable
from taktsight_api.v1.job_service_pb2 import BatchChangeJobsRequest, GetJobRequest
from tests.domain.plant import HOUR, MONDAY, anomaly, job, put
from tests.service.harness import PATIENCE_S, eventually
from tests.store.waiting import once_available


def test_an_mes_that_writes_faster_than_a_repair_still_gets_plans(running, monkeypatch):
    running.put(job("first"))
    running.plan()
    publish, stop = Replanner._publish, threading.Event()

    async def after_the_next_write(replanner, draft):
        """Whatever this machine's speed, each draft loses the race to a write that is let in."""
        if replanner._unhurried.is_set():
            while not stop.is_set() and running.head <= draft.basis_position:
                await asyncio.sleep(0.005)
        await publish(replanner, draft)

    def mes():
        for number in count():
            running.put(job("moving", due=MONDAY + HOUR + number))
            if stop.wait(0.01):
                return

    monkeypatch.setattr(Replanner, "_publish", after_the_next_write)
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(mes)
        try:
            eventually(lambda: ("moving", "weld") in running.server.writer.state.plan)
            head = running.head
            eventually(lambda: running.head > head + 3)
        finally:
            stop.set()
    writing.result()


def test_while_the_log_is_away_the_planner_rests_and_afterwards_it_catches_up(running, monkeypatch):
    log, publish, drafts = running.server.writer.log, Replanner._publish, []

    def away(*_):
        raise Unavailable("the database is away")

    async def into_an_outage(replanner, draft):
        drafts.append(draft)
        patch.setattr(log, "append", away)
        patch.setattr(log, "check_lock", away)
        await publish(replanner, draft)

    with monkeypatch.context() as patch:
        patch.setattr(Replanner, "_publish", into_an_outage)
        running.put(job("J1"))
        eventually(lambda: not running.server.writer.is_sound, PATIENCE_S)
        time.sleep(1.5)
        assert len(drafts) == 1
    assert once_available(running.plan)["J1", "weld"].resource == "cell-1"


@pytest.fixture
def halfway(running, monkeypatch):
    """Sends a batch as if it were large, and does something else once it has been checked."""
    decide, checked, go_on = job_changes.decide_batch, threading.Event(), threading.Event()

    def slowly(*arguments):
        decisions = decide(*arguments)
        checked.set()
        go_on.wait(PATIENCE_S)
        return decisions

    def send(changes, meanwhile):
        with ThreadPoolExecutor() as pool, monkeypatch.context() as patch:
            patch.setattr(job_changes, "decide_batch", slowly)
            patch.setattr(job_batches, "QUICK_CHANGES", 0)
            batch = BatchChangeJobsRequest(changes=changes)
            answer = pool.submit(running.client.jobs.BatchChangeJobs, batch)
            try:
                assert checked.wait(PATIENCE_S)
                patch.undo()
                meanwhile()
            finally:
                go_on.set()
        return answer.result()

    return send


def test_an_alarm_overtakes_an_import_that_is_being_checked(running, halfway):
    halfway([put(job("J1"))], lambda: running.see(anomaly("confirmed")))
    order = [event.type for event in running.events("JobCreated", "AlarmConfirmed")]
    assert order == ["AlarmConfirmed", "JobCreated"]


def test_a_start_that_comes_while_an_import_is_checked_is_kept(running, halfway):
    running.put(job("J1"))
    halfway([put(job("J1", due=MONDAY + HOUR))], lambda: running.start("J1", "cell-1"))
    changed = running.client.jobs.GetJob(GetJobRequest(name="jobs/J1"))
    assert changed.due_time.seconds == MONDAY + HOUR
    assert changed.operations[0].progress.resource == "cell-1"


def test_an_id_that_is_taken_while_a_batch_is_checked_refuses_all_of_it(running, halfway):
    changes = [put(job("J1")), {"create": {"job_id": "J2", "job": job("J2")}}]
    with pytest.raises(AlreadyExists):
        halfway(changes, lambda: running.put(job("J2")))
    assert len(running.events("JobCreated")) == 1


def test_a_planner_that_is_still_compiling_ends_with_its_service():
    compiling_for_ever = (
        "import runpy, threading, scheduler.planning.warm as warm;"
        "warm.warm_live = threading.Event().wait;"
        "runpy.run_module('scheduler.service.planner.process', run_name='__main__')"
    )
    command = [sys.executable, "-c", compiling_for_ever, "0"]
    assert subprocess.run(command, input=b"", timeout=PATIENCE_S).returncode == 0
