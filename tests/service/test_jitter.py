from random import Random

from benchmarks.service import plant
from scheduler.planning.model.workloads import MONDAY
from taktsight_api.v1.job_service_pb2 import ReportStartRequest
from tests.service.harness import Running


def test_in_a_dense_plant_estimates_that_jitter_by_2_percent_cause_no_revision(tmp_path):
    with Running(tmp_path, now=MONDAY) as running:
        site = plant.load(running.client, 400, MONDAY, seed=5, calendars=True)
        first = plant.plan_before(running.client, MONDAY + 1)
        for place in first:
            request = ReportStartRequest(name=f"jobs/{place.job}", operation_id=place.operation)
            request.resource, request.operator = place.resource, place.operator
            running.client.jobs.ReportStart(request)
        plan, random = running.plan(), Random(2)
        for place in first * 8:
            length_s = plan[place.job, place.operation].end - MONDAY
            seen = plant.estimate(place, length_s * random.uniform(0.98, 1.02))
            plant.send(running.client, site.resources[place.resource].camera, [seen])
            running.placements(jobs=[place.job])
        estimates = {event.position for event in running.events("CompletionEstimated")}
        revised = [event.schedule_revised.revision for event in running.events("ScheduleRevised")]
    assert len(estimates) == 8 * len(first) > 20
    assert [r.summary for r in revised if estimates.intersection(r.cause_positions)] == []
