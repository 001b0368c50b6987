"""From a camera's decision to the first LED, while the planner searches 10,000 operations.

The anomaly goes through the real uplink, gRPC, the durable log and the serial link to
the real sketch in simavr, which takes as long over each byte as a board would.
"""

import tempfile
import time
from contextlib import closing
from pathlib import Path
from random import Random

import numpy as np

from benchmarks.reporting import report
from benchmarks.service import plant
from perception.watch.spool import Spool
from perception.watch.uplink import Uplink
from taktsight_api.client import Client
from taktsight_api.v1.job_service_pb2 import UpdateJobRequest
from tests.domain.plant import anomaly
from tests.faults.rig import Serve
from tests.firmware.uno import Build, WiredUno
from tests.service.harness import eventually

ANOMALIES, OPERATIONS = 200, 10_000


def measure(board: WiredUno, server: Serve, client: Client, folder: Path) -> dict[str, float]:
    random, times_ms = Random(1), []
    plant.load(client, OPERATIONS, time.time(), seed=11, calendars=False)
    plant.plan_before(client, 1)
    [planner] = server.process.children()
    began, planner_s = time.monotonic(), planner.cpu_times().user
    with closing(Uplink(client.cameras, "yard", Spool(folder / "spool.db"))) as uplink:
        for turn in range(ANOMALIES):
            if turn % 10 == 0:  # A change sets the search off again.
                client.jobs.UpdateJob(
                    UpdateJobRequest(job={"name": f"jobs/J{turn + 1}", "weight": 9})
                )
            time.sleep(random.uniform(0, 0.1))
            seen, decided = len(board.changes), time.monotonic()
            uplink.report([anomaly("suspected")])
            eventually(lambda: board.panel.leds[0])
            uplink.report([anomaly("cleared")])
            eventually(lambda: not board.panel.leds[0])
            lit = next(at for at, _, panel in board.changes[seen:] if panel.leds[0])
            times_ms.append(1000 * (lit - decided))
    busy = (planner.cpu_times().user - planner_s) / (time.monotonic() - began)
    percentiles = {f"p{p} ms": float(np.percentile(times_ms, p)) for p in (50, 99)}
    return {"anomalies": ANOMALIES, "planner's share of a core": busy, **percentiles}


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as scratch,
        WiredUno(Build(Path(scratch)), f"{scratch}/uno") as board,
        Serve(f"{scratch}/log.db", "--serial", board.port) as server,
        Client(server.address) as client,
    ):
        report("alarm_latency", [measure(board, server, client, Path(scratch))])
