"""How long an alarm waits behind the largest requests, with 100,000 operations.

Beside the wait it gives the CPU time that `serve` used meanwhile, which other work on the machine
does not change.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import httpx

from benchmarks.reporting import report
from benchmarks.service import plant
from benchmarks.service.watchers import FALL
from taktsight_api.client import Client, pages
from taktsight_api.v1 import job_service_pb2 as jobs
from taktsight_api.v1 import plan_service_pb2 as plans
from taktsight_api.v1.alarm_service_pb2 import ListAlarmsRequest, ResetAlarmRequest
from taktsight_api.v1.event_service_pb2 import ListEventsRequest
from taktsight_api.v1.observation_pb2 import Observation
from taktsight_api.v1.site_service_pb2 import GetSiteRequest, UpdateSiteRequest
from tests.faults.rig import Serve, observation_batch

OPERATIONS, PATIENCE_S = 100_000, 900


def an_import(client: Client, console: str) -> None:
    plant.load(client, OPERATIONS, time.time(), seed=11, calendars=False)


def its_plan(client: Client, console: str) -> None:
    plant.plan_before(client, 1)


def reading_the_plan(client: Client, console: str) -> None:
    list(pages(client.plans.GetPlan, plans.GetPlanRequest(page_size=5_000), PATIENCE_S))
    client.plans.GetDispatchList(plans.GetDispatchListRequest(resource=_a_resource(client)))


def reading_the_log(client: Client, console: str) -> None:
    list(pages(client.events.ListEvents, ListEventsRequest(), PATIENCE_S))
    list(pages(client.plans.ListRevisions, plans.ListRevisionsRequest(show_moves=True), PATIENCE_S))
    client.plans.CompareRevisions(plans.CompareRevisionsRequest(), timeout=PATIENCE_S)


def the_console(client: Client, console: str) -> None:
    for page in ("chart", "figures", "export/plan.csv"):
        httpx.get(f"{console}console/{page}", timeout=PATIENCE_S, trust_env=False)


def a_site_change(client: Client, console: str) -> None:
    site = client.site.GetSite(GetSiteRequest())
    site.operators["apprentice"].skills.append("sweeping")
    client.site.UpdateSite(UpdateSiteRequest(site=site), timeout=PATIENCE_S)


def a_pin(client: Client, console: str) -> None:
    [job] = client.jobs.ListJobs(jobs.ListJobsRequest(page_size=1)).jobs
    for day in range(300, 310):
        pin = {"start_time": {"seconds": int(time.time()) + day * 86_400}}
        step = job.operations[-1].operation_id
        client.jobs.PinOperation(
            jobs.PinOperationRequest(name=job.name, operation_id=step, pin=pin)
        )


def a_cameras_backlog(client: Client, console: str) -> None:
    for first in range(1, 50_000, 10_000):
        client.cameras.ReportObservations(observation_batch("gate", first, 10_000))


def listing_and_changing_every_job(client: Client, console: str) -> None:
    batch = jobs.BatchChangeJobsRequest(request_id="every job")
    for page in pages(client.jobs.ListJobs, jobs.ListJobsRequest(page_size=5_000), PATIENCE_S):
        for job in page.jobs:
            job.weight += 1
            batch.changes.add(update={"job": job, "update_mask": {"paths": ["*"]}})
    client.jobs.BatchChangeJobs(batch, timeout=PATIENCE_S)


def empty_operations(client: Client, console: str) -> None:
    create = client.channel.unary_unary("/taktsight_api.v1.JobService/CreateJob")
    refusal = create.future(b"\x12\x80\x80\x80\x10" + b"\x12\x00" * (16 << 20)).exception()
    assert "full of empty" in str(refusal)


REQUESTS = (
    an_import,
    its_plan,
    reading_the_plan,
    reading_the_log,
    the_console,
    a_site_change,
    a_pin,
    a_cameras_backlog,
    listing_and_changing_every_job,
    empty_operations,
)


def _a_resource(client: Client) -> str:
    return min(client.site.GetSite(GetSiteRequest()).resources)


def _make(request: Callable[[Client, str], None], address: str, console: str) -> None:
    with Client(address) as client:
        request(client, console)


def alarms_during(
    request: Callable[[Client, str], None], server: Serve, client: Client, other: Executor
) -> dict[str, Any]:
    """A fall and its end, 20 ms after the last was answered."""
    console = server.says(r"console on (\S+)")[1]
    began, waits_s, used_s = time.perf_counter(), [], []
    running = other.submit(_make, request, server.address, console)
    while not running.done():
        states = ("STATE_CONFIRMED", "STATE_CLEARED")
        seen = [Observation(anomaly=FALL | {"state": state}) for state in states]
        sent, cpu_s = time.perf_counter(), sum(server.process.cpu_times()[:2])
        plant.send(client, "yard", seen)
        waits_s.append(time.perf_counter() - sent)
        used_s.append(sum(server.process.cpu_times()[:2]) - cpu_s)
        for alarm in client.alarms.ListAlarms(ListAlarmsRequest()).alarms:
            if alarm.kind == "person_down":
                client.alarms.ResetAlarm(ResetAlarmRequest(name=alarm.name, force=True))
        time.sleep(0.02)
    running.result()
    return {
        "behind": request.__name__.replace("_", " "),
        "takes s": time.perf_counter() - began,
        "alarms": len(waits_s),
        "longest wait ms": 1_000 * max(waits_s),
        "most CPU meanwhile ms": 1_000 * max(used_s),
    }


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        Serve(sys.argv[1] if sys.argv[1:] else f"{folder}/log.db") as serve,
        Client(serve.address) as camera,
        ProcessPoolExecutor(1, get_context("spawn")) as caller,
    ):
        report("service_alarm_waits", [alarms_during(r, serve, camera, caller) for r in REQUESTS])
