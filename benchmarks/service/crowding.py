"""Whether a busy MES keeps plans from coming."""

import tempfile
import time
from itertools import pairwise
from typing import Any

from benchmarks.reporting import report
from benchmarks.service import plant
from taktsight_api.client import Client, pages
from taktsight_api.v1.job_service_pb2 import UpdateJobRequest
from taktsight_api.v1.plan_service_pb2 import ListRevisionsRequest
from tests.faults.rig import Serve

OPEN, BUSY_S = 10_000, 20


def plans_for_a_busy_mes(client: Client) -> dict[str, Any]:
    """It changes one job after another, with no pause."""
    plant.load(client, OPEN, time.time(), seed=11, calendars=False)
    plant.plan_before(client, 1)
    began, waits_s = time.time(), []
    while (sent := time.time()) < began + BUSY_S:
        job = {"name": f"jobs/J{len(waits_s) % 1_000 + 1}", "weight": 5 + len(waits_s) // 1_000}
        client.jobs.UpdateJob(UpdateJobRequest(job=job))
        waits_s.append(time.time() - sent)
    listed = pages(client.plans.ListRevisions, ListRevisionsRequest())
    times = (r.record_time.ToMicroseconds() / 1e6 for page in listed for r in page.revisions)
    meanwhile = [at for at in times if began < at < sent]
    return {
        "operations": OPEN,
        "writes a second": len(waits_s) / BUSY_S,
        "longest write s": max(waits_s),
        "revisions": len(meanwhile),
        "longest gap s": max(b - a for a, b in pairwise([began, *meanwhile, sent])),
    }


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        Serve(f"{folder}/log.db") as server,
        Client(server.address) as mes,
    ):
        report("service_plans_for_a_busy_mes", [plans_for_a_busy_mes(mes)])
