"""A generated plant, as the site and jobs that the API takes, with 16 cameras on its machines."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count

from scheduler.domain.facts import span, stamp
from scheduler.planning.model.workloads import MONDAY, generated_plant
from scheduler.simulation.workloads import job_message, site_message
from taktsight_api.client import Client, pages
from taktsight_api.v1.camera_service_pb2 import ReportObservationsRequest
from taktsight_api.v1.job_service_pb2 import BatchChangeJobsRequest
from taktsight_api.v1.observation_pb2 import Observation
from taktsight_api.v1.plan_pb2 import Placement
from taktsight_api.v1.plan_service_pb2 import GetPlanRequest
from taktsight_api.v1.site_pb2 import Site
from taktsight_api.v1.site_service_pb2 import UpdateSiteRequest

CAMERAS = 16
_sequences: dict[str, Iterator[int]] = defaultdict(lambda: count(1))


def load(client: Client, operations: int, now: float, *, seed: int, calendars: bool) -> Site:
    """Moves the plant's dates to `now`. Without `calendars` it runs at any hour of any day."""
    plant = generated_plant(operations, seed=seed)
    site = site_message(plant)
    for number, machine in enumerate(plant.resources):
        site.resources[machine.name].camera = f"camera-{number % CAMERAS}"
    for entry in () if calendars else (*site.resources.values(), *site.operators.values()):
        entry.calendar = ""
    client.site.UpdateSite(UpdateSiteRequest(site=site))
    batch = BatchChangeJobsRequest()
    for job in plant.jobs:
        batch.changes.add(create={"job_id": job.name, "job": job_message(job, int(now) - MONDAY)})
    client.jobs.BatchChangeJobs(batch)
    return site


def plan_before(client: Client, end: float) -> list[Placement]:
    """The work that starts before `end`, in the plan that includes everything so far."""
    head = client.plans.GetPlan(GetPlanRequest(jobs=["none"])).position
    request = GetPlanRequest(min_position=head, end_time=stamp(end))
    return [
        place for page in pages(client.plans.GetPlan, request, 600) for place in page.placements
    ]


def estimate(place: Placement, remaining_s: float) -> Observation:
    seen = {"resource": place.resource, "job": place.job, "operation": place.operation}
    ranges = {
        "low": span(0.8 * remaining_s),
        "high": span(1.2 * remaining_s),
        "lifetime": span(600),
    }
    return Observation(estimate=seen | ranges | {"remaining": span(remaining_s), "basis": "match"})


def send(client: Client, camera: str, observations: list[Observation]) -> None:
    for observation in observations:
        observation.sequence = next(_sequences[camera])
    batch = ReportObservationsRequest(camera=camera, run="benchmark", observations=observations)
    client.cameras.ReportObservations(batch)
