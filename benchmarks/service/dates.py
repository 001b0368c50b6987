"""How long a quote and the chances of all jobs take over gRPC, on generated plants with shifts."""

import sys
import tempfile
import time
from collections.abc import Callable
from statistics import median

from benchmarks.reporting import report
from benchmarks.service import plant
from scheduler.planning.model.workloads import MONDAY, generated_plant
from scheduler.simulation.workloads import job_message
from taktsight_api.client import Client
from taktsight_api.v1.job_service_pb2 import HoldJobRequest
from taktsight_api.v1.plan_service_pb2 import ListChancesRequest, QuoteJobRequest
from tests.faults.rig import Serve

REPEATS, SEED = 5, 100


def seconds(call: Callable[..., object], request: object) -> float:
    began = time.perf_counter()
    call(request, timeout=600)
    return time.perf_counter() - began


def measure(operations: int) -> dict[str, object]:
    """A job is held before each round, so that no answer is one that was kept."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Serve(f"{folder}/log.db") as server,
        Client(server.address) as client,
    ):
        plant.load(client, operations, time.time(), seed=SEED, calendars=True)
        quotes_s, chances_s = [], []
        for job in generated_plant(operations, seed=SEED).jobs[:REPEATS]:
            client.jobs.HoldJob(HoldJobRequest(name=f"jobs/{job.name}"))
            plant.plan_before(client, 1)
            chances_s.append(seconds(client.plans.ListChances, ListChancesRequest()))
            order = job_message(job, int(time.time()) - MONDAY)
            order.name = ""
            quotes_s.append(seconds(client.plans.QuoteJob, QuoteJobRequest(job=order)))
    return {"operations": operations, "quote s": median(quotes_s), "chances s": median(chances_s)}


if __name__ == "__main__":
    report("service_dates", [measure(int(n)) for n in sys.argv[1:] or (200, 1_000, 10_000)])
