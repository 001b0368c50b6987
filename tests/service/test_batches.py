"""A large import is recorded in parts, and is still all or nothing."""

import asyncio
import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from scheduler.domain.commands import batches
from scheduler.service.api import job_batches
from scheduler.service.transport.parsing import parsed
from scheduler.service.writer import Writer
from scheduler.store.replay import load_state
from taktsight_api.errors import BadInput, Unavailable
from taktsight_api.v1 import job_service_pb2 as api
from taktsight_api.v1.events_pb2 import RequestAnswered
from taktsight_api.v1.work_pb2 import Job, Operation, Progress
from tests.domain.plant import HOUR, MONDAY, anomaly, job, put, step, work, workshop
from tests.faults.rig import observation_batch
from tests.service.harness import PATIENCE_S, Running, eventually

NAMES = [f"J{number}" for number in range(1, 7)]


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(job_batches, "QUICK_CHANGES", 2)
    monkeypatch.setattr(batches, "PART_EVENTS", 2)


def batch(*jobs, **fields):
    return api.BatchChangeJobsRequest(changes=map(put, jobs), **fields)


def after_the_first_part(running, monkeypatch, request, meanwhile):
    execute, reached, go_on = Writer.execute, threading.Event(), threading.Event()
    first = len(running.events("BatchProgressed"))

    def pausing(writer, *arguments, **options):
        async def later():
            reached.set()
            await asyncio.to_thread(go_on.wait, PATIENCE_S)
            return await execute(writer, *arguments, **options)

        if not reached.is_set() and len(list(writer.log.read(types=["BatchProgressed"]))) > first:
            return asyncio.ensure_future(later())
        return execute(writer, *arguments, **options)

    with ThreadPoolExecutor() as pool, monkeypatch.context() as patch:
        patch.setattr(Writer, "execute", pausing)
        answer = pool.submit(running.client.jobs.BatchChangeJobs, request)
        try:
            assert reached.wait(PATIENCE_S)
            meanwhile(pool)
        finally:
            go_on.set()
        return answer.result()


def test_an_alarm_passes_between_the_parts_while_jobs_are_read_whole(running, monkeypatch):
    listings = []

    def meanwhile(pool):
        listings.append(pool.submit(running.client.jobs.ListJobs, api.ListJobsRequest()))
        running.see(anomaly("confirmed"))

    answer = after_the_first_part(running, monkeypatch, batch(*map(job, NAMES)), meanwhile)
    order = [event.type for event in running.events("JobCreated", "AlarmConfirmed")]
    assert order == ["JobCreated"] * 2 + ["AlarmConfirmed"] + ["JobCreated"] * 4
    assert len(listings[0].result().jobs) == len(answer.outcomes) == 6
    assert answer.position >= running.events("JobCreated")[-1].position


@pytest.mark.parametrize(("kept", "state"), [("weld", Progress.STATE_RUNNING), ("other", 0)])
def test_what_a_camera_sees_between_the_parts_counts_as_after_the_batch(
    running, monkeypatch, kept, state
):
    running.put(job("J6"))
    request = batch(*map(job, NAMES[:5]), job("J6", step(kept), due=MONDAY + HOUR))
    after_the_first_part(
        running, monkeypatch, request, lambda _: running.see(work("started", "J6"))
    )
    changed = running.client.jobs.GetJob(api.GetJobRequest(name="jobs/J6"))
    assert (changed.due_time.seconds, changed.operations[0].progress.state) == (
        MONDAY + HOUR,
        state,
    )
    assert len(running.plan()) == 6
    writer = running.server.writer
    assert writer.state.running.keys() == ({("J6", "weld")} if state else set())
    assert load_state(writer.log).jobs == writer.state.jobs


@pytest.mark.parametrize(("failing", "jobs"), [("BatchStaged", 0), ("J1", 0), ("J3", 6)])
def test_a_batch_that_is_cut_short_is_whole_or_absent_after_a_restart(tmp_path, failing, jobs):
    request = batch(*map(job, NAMES), request_id="r-1")
    with Running(tmp_path, site=workshop()) as running:
        log = running.server.writer.log
        append = log.append

        def until_the_crash(records, archived):
            created = [r.message().job.name[5:] for r in records if r.type == "JobCreated"]
            if failing in (records[0].type, *created):
                raise Unavailable("the power is off")
            append(records, archived)

        log.append = until_the_crash
        with pytest.raises(Unavailable):
            running.client.jobs.BatchChangeJobs(request)
    with Running(tmp_path) as running:
        assert len(running.events("JobCreated")) == jobs
        answer = running.client.jobs.BatchChangeJobs(request)
        assert set(answer.outcomes) == {api.BatchChangeJobsResponse.OUTCOME_CREATED}
        assert running.client.jobs.BatchChangeJobs(request).outcomes == answer.outcomes
        created = running.events("JobCreated")
        assert len(created) == 6 and answer.position >= created[-1].position


def test_a_request_id_costs_the_same_for_any_job_and_a_retry_gets_its_first_answer(running):
    running.put(job("small"), job("large", step("weld"), *(step(f"step {n}") for n in range(49))))
    answers = {}
    for name in ("small", "large"):
        request = api.ReportProgressRequest(
            name=f"jobs/{name}", operation_id="weld", scrap_quantity=1, request_id=name
        )
        answers[name] = request, running.client.jobs.ReportProgress(request)
    small, large = (e.request_answered.ByteSize() for e in running.events("RequestAnswered"))
    assert small == large < 80 + len(answers["small"][1].note)
    request, first = answers["large"]
    assert running.client.jobs.ReportProgress(request) == first
    running.client.jobs.CancelJob(api.CancelJobRequest(name="jobs/large"))
    assert running.client.jobs.ReportProgress(request) == first
    running.wait(25 * HOUR)
    eventually(lambda: running.events("JobClosed"))
    assert running.client.jobs.ReportProgress(request) == first


def test_a_request_id_of_format_1_is_still_answered(running):
    """Its digest was of the whole request at once, and it held the whole answer."""
    requests = {
        "CreateJob": (api.CreateJobRequest(job_id="J1", job=job("J1"), request_id="a"), job("J1")),
        "BatchChangeJobs": (
            batch(*map(job, NAMES), request_id="b"),
            api.BatchChangeJobsResponse(outcomes=[1] * 6, position=7),
        ),
    }
    for method, (request, answer) in requests.items():
        content = request.DESCRIPTOR.name.encode() + request.SerializeToString(deterministic=True)
        stored = RequestAnswered(
            request_id=request.request_id,
            digest=hashlib.sha256(content).digest(),
            response=answer.SerializeToString(),
        )
        running.record(stored)
        assert getattr(running.client.jobs, method)(request) == answer


def test_a_request_of_empty_messages_is_refused_unparsed_and_the_tersest_real_one_is_not():
    for part in ({}, {"independent": True}, {"options": [{}] * 100}):
        operations = Job(operations=[part]).SerializeToString()
        with pytest.raises(BadInput, match="full of empty messages"):
            asyncio.run(parsed(operations * (4_000_000 // len(operations)), Job.DESCRIPTOR))
    terse = Operation(operation_id="1", options=[{"resource": "m", "duration": {}}])
    one = api.BatchChangeJobsRequest(changes=[{"create": {"job": Job(operations=[terse] * 9)}}])
    data = one.SerializeToString() * 10_000
    assert asyncio.run(parsed(data, one.DESCRIPTOR)) == type(one).FromString(data)
    with pytest.raises(BadInput, match="cannot be read"):
        asyncio.run(parsed(data[:-3], one.DESCRIPTOR))


def test_a_cameras_large_batch_is_taken_in_order_and_once(running):
    request = observation_batch("cam", 1, 4_500)
    request.observations.reverse()
    assert [running.client.cameras.ReportObservations(request).accepted for _ in "ab"] == [4_500, 0]
    assert len(running.events("ObservationsReceived")) == 3
    tracks = [event.worker_observed.worker.track for event in running.events("WorkerObserved")]
    assert tracks == list(range(1, 4_501))
