from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from google.rpc import error_details_pb2, status_pb2

from scheduler.domain.facts import Fact, stamp
from taktsight_api.client import pages
from taktsight_api.errors import AlreadyExists, BadInput, NotFound, Stale, Unavailable
from taktsight_api.v1 import job_service_pb2 as api
from taktsight_api.v1 import site_service_pb2 as site_api
from taktsight_api.v1.events_pb2 import JobHeld
from taktsight_api.v1.job_service_pb2_grpc import JobServiceStub
from taktsight_api.v1.work_pb2 import Job
from tests.domain.plant import DAY, HOUR, MONDAY, job, step
from tests.service.harness import Running, eventually


def test_a_repeated_request_gets_its_first_answer_also_after_a_restart(tmp_path):
    request = api.CreateJobRequest(job_id="J1", job=job("ignored"), request_id="r-1")
    with Running(tmp_path) as running:
        first = running.client.jobs.CreateJob(request)
        running.client.jobs.HoldJob(api.HoldJobRequest(name="jobs/J1"))
        assert running.client.jobs.CreateJob(request) == first
    with Running(tmp_path) as running:
        assert running.client.jobs.CreateJob(request) == first
        assert len(running.events("JobCreated")) == 1
        request.job.weight = 2
        with pytest.raises(BadInput, match="different request") as refusal:
            running.client.jobs.CreateJob(request)
        assert refusal.value.field == "request_id"
        with pytest.raises(AlreadyExists):
            running.client.jobs.CreateJob(api.CreateJobRequest(job_id="J1", job=job("J1")))


def test_retries_that_race_make_one_job(running):
    request = api.CreateJobRequest(job_id="J1", job=job("J1"), request_id="r-1")
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(running.client.jobs.CreateJob, [request] * 16))
    assert all(answer == answers[0] for answer in answers)
    assert len(running.events("JobCreated")) == 1


def test_a_refused_request_may_be_mended_under_the_same_id(running):
    request = api.CreateJobRequest(job_id="J1", job=job("J1", step("a", "mill")), request_id="r-1")
    with pytest.raises(BadInput):
        running.client.jobs.CreateJob(request)
    request.job.CopyFrom(job("J1"))
    assert running.client.jobs.CreateJob(request).name == "jobs/J1"


def test_a_stock_client_sees_the_status_and_the_field(running):
    with grpc.insecure_channel(running.address) as channel:
        jobs = JobServiceStub(channel)
        with pytest.raises(grpc.RpcError) as refusal:
            jobs.CreateJob(api.CreateJobRequest(job_id="J1", job=job("J1", step("a", minutes=-1))))
        assert refusal.value.code() == grpc.StatusCode.INVALID_ARGUMENT
        assert refusal.value.details().startswith("job.operations[0].options[0].duration: ")
        details = dict(refusal.value.trailing_metadata())["grpc-status-details-bin"]
        violations = error_details_pb2.BadRequest()
        assert status_pb2.Status.FromString(details).details[0].Unpack(violations)
        assert violations.field_violations[0].field == "job.operations[0].options[0].duration"

        etag = jobs.CreateJob(api.CreateJobRequest(job_id="J1", job=job("J1"))).etag
        jobs.UpdateJob(api.UpdateJobRequest(job=Job(name="jobs/J1", weight=2, etag=etag)))
        with pytest.raises(grpc.RpcError) as refusal:
            jobs.CancelJob(api.CancelJobRequest(name="jobs/J1", etag=etag))
        assert refusal.value.code() == grpc.StatusCode.ABORTED


def test_a_callers_own_id_is_kept_whatever_it_holds(running):
    for name in ["0042", "A/7 ü", "<script>", "'; DROP TABLE events; --", "jobs/x"]:
        running.client.jobs.CreateJob(api.CreateJobRequest(job_id=name, job=job("x")))
        assert (
            running.client.jobs.GetJob(api.GetJobRequest(name=f"jobs/{name}")).name
            == f"jobs/{name}"
        )


def test_a_preview_records_nothing(running):
    head = running.head
    request = api.BatchChangeJobsRequest(validate_only=True, request_id="r-1")
    request.changes.add(create={"job_id": "J1", "job": job("J1")})
    assert running.client.jobs.BatchChangeJobs(request).outcomes == [
        api.BatchChangeJobsResponse.OUTCOME_CREATED
    ]
    assert running.head == head


def test_jobs_are_listed_in_pages_and_found_in_the_archive_once_closed(running):
    running.put(*(job(f"J{n}") for n in range(7)))

    def listed(**fields):
        found = pages(running.client.jobs.ListJobs, api.ListJobsRequest(page_size=2, **fields))
        return [entry.name[5:] for page in found for entry in page.jobs]

    for name in ("J1", "J3", "J4"):
        running.client.jobs.ReportFinish(
            api.ReportFinishRequest(name=f"jobs/{name}", operation_id="weld")
        )
    assert listed(states=[Job.STATE_FINISHED]) == ["J1", "J3", "J4"]
    running.wait(DAY)
    eventually(lambda: running.events("JobClosed"))
    assert (listed(), listed(closed=True)) == (["J0", "J2", "J5", "J6"], ["J1", "J3", "J4"])
    assert (
        running.client.jobs.GetJob(api.GetJobRequest(name="jobs/J3")).finish_time.seconds == MONDAY
    )
    assert running.put(job("J3")).outcomes == [api.BatchChangeJobsResponse.OUTCOME_SKIPPED]
    with pytest.raises(NotFound):
        running.client.jobs.GetJob(api.GetJobRequest(name="jobs/J9"))


def test_the_site_and_its_downtimes_are_changed_over_the_api(running):
    service = running.client.site
    site = service.GetSite(site_api.GetSiteRequest())
    site.resources["oven"].capacity = 3
    assert service.UpdateSite(site_api.UpdateSiteRequest(site=site)).resources["oven"].capacity == 3
    with pytest.raises(Stale):
        service.UpdateSite(site_api.UpdateSiteRequest(site=site))

    downtime = service.CreateDowntime(site_api.CreateDowntimeRequest(downtime={"resource": "oven"}))
    change = {"name": downtime.name, "end_time": stamp(MONDAY + HOUR)}
    service.UpdateDowntime(site_api.UpdateDowntimeRequest(downtime=change))
    [listed] = service.ListDowntimes(site_api.ListDowntimesRequest()).downtimes
    assert (listed.resource, listed.end_time.seconds) == ("oven", MONDAY + HOUR)
    service.DeleteDowntime(site_api.DeleteDowntimeRequest(name=downtime.name))
    assert not service.ListDowntimes(site_api.ListDowntimesRequest()).downtimes


def test_the_second_of_two_first_changes_to_a_site_is_refused(tmp_path):
    with Running(tmp_path) as running:
        service = running.client.site
        first, second = (service.GetSite(site_api.GetSiteRequest()) for _ in range(2))
        first.resources["saw"].capacity = second.resources["oven"].capacity = 1
        service.UpdateSite(site_api.UpdateSiteRequest(site=first))
        with pytest.raises(Stale):
            service.UpdateSite(site_api.UpdateSiteRequest(site=second))


def test_changing_one_setting_keeps_the_rest_of_the_site(running):
    service, change = running.client.site, {"planning": {"freeze_minutes": 30}}
    before = service.GetSite(site_api.GetSiteRequest())
    after = service.UpdateSite(site_api.UpdateSiteRequest(site=change))
    assert after.planning.freeze_minutes == 30
    assert after.cameras == before.cameras and after.resources == before.resources
    whole = site_api.UpdateSiteRequest(site=change, update_mask={"paths": ["*"]})
    assert before.resources and not service.UpdateSite(whole).resources


def test_a_command_that_fails_half_way_leaves_no_trace(running, monkeypatch):
    running.put(job("J1"))

    def half(*_):
        yield Fact(JobHeld(job="J1"))
        raise KeyError("a fault")

    monkeypatch.setattr("scheduler.domain.commands.reports.report_start", half)
    with pytest.raises(Unavailable):
        running.client.jobs.ReportStart(api.ReportStartRequest(name="jobs/J1"))
    eventually(lambda: running.server.writer.is_sound)
    assert running.server.writer.state.jobs["J1"].state == Job.STATE_OPEN
    running.put(job("J2"))
    assert not running.events("JobHeld")
    assert len(running.plan()) == 2
