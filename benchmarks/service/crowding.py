"""Whether a large import keeps alarms waiting, and whether a busy MES keeps plans from coming."""

import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from multiprocessing import get_context
from typing import Any

from benchmarks.reporting import report
from benchmarks.service import plant
from benchmarks.service.watchers import FALL
from taktsight_api.client import Client, pages
from taktsight_api.v1.job_service_pb2 import UpdateJobRequest
from taktsight_api.v1.observation_pb2 import Observation
from taktsight_api.v1.plan_service_pb2 import ListRevisionsRequest
from tests.faults.rig import Serve

IMPORTED, OPEN, BUSY_S = 100_000, 10_000, 20


def load(address: str, operations: int) -> None:
    with Client(address) as client:
        plant.load(client, operations, time.time(), seed=11, calendars=False)
        plant.plan_before(client, 1)


def alarms_during_an_import(client: Client) -> dict[str, Any]:
    """Ten a second, from the import's start until its plan has been read."""
    waits_s = []
    with ProcessPoolExecutor(1, get_context("spawn")) as importer:
        importing = importer.submit(load, client.address, IMPORTED)
        while not importing.done():
            sent = time.perf_counter()
            seen = [
                Observation(anomaly=FALL | {"state": s})
                for s in ("STATE_CONFIRMED", "STATE_CLEARED")
            ]
            plant.send(client, "yard", seen)
            waits_s.append(time.perf_counter() - sent)
            time.sleep(0.1)
        importing.result()
    return {"operations": IMPORTED, "alarms": len(waits_s), "longest wait s": max(waits_s)}


def plans_for_a_busy_mes(client: Client) -> dict[str, Any]:
    """It changes one job after another, with no pause."""
    load(client.address, OPEN)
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


def on_a_new_server(measure: Callable[[Client], dict[str, Any]]) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        Serve(f"{folder}/log.db") as server,
        Client(server.address) as client,
    ):
        report(f"service_{measure.__name__}", [measure(client)])


if __name__ == "__main__":
    on_a_new_server(alarms_during_an_import)
    on_a_new_server(plans_for_a_busy_mes)
