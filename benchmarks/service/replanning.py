"""From sending one estimate over gRPC to hearing of the committed, validated revision."""

import queue
import sys
import tempfile
import threading
import time
from contextlib import suppress
from random import Random

import numpy as np

from benchmarks.reporting import report
from benchmarks.service import plant
from taktsight_api.client import Client
from taktsight_api.errors import Unavailable
from taktsight_api.v1.event_service_pb2 import WatchEventsRequest
from taktsight_api.v1.job_service_pb2 import ReportStartRequest
from taktsight_api.v1.plan_pb2 import Placement
from tests.faults.rig import Serve

ESTIMATES = 200


def start_first_operations(client: Client) -> list[Placement]:
    first = {place.resource: place for place in plant.plan_before(client, time.time() + 60)}
    for place in first.values():
        request = ReportStartRequest(name=f"jobs/{place.job}", operation_id=place.operation)
        request.resource, request.operator = place.resource, place.operator
        client.jobs.ReportStart(request)
    plant.plan_before(client, 1)
    return list(first.values())


def listen(client: Client, heard: queue.Queue) -> None:
    """Reports each revision that an estimate has caused."""
    estimates = set()
    request = WatchEventsRequest(after_position=0, types=["CompletionEstimated", "ScheduleRevised"])
    with suppress(Unavailable):
        for response in client.events.WatchEvents(request):
            for event in response.events:
                if event.type == "CompletionEstimated":
                    estimates.add(event.position)
                elif estimates.intersection(event.schedule_revised.revision.cause_positions):
                    heard.put((time.perf_counter(), event.schedule_revised))


def revision_in(heard: queue.Queue, client: Client, usual_s: float) -> tuple | None:
    """None if slack has absorbed the estimate. A slow revision is waited for, and counts."""
    with suppress(queue.Empty):
        return heard.get(timeout=usual_s)
    plant.plan_before(client, 1)
    with suppress(queue.Empty):
        return heard.get(timeout=0.1)
    return None


def measure(operations: int) -> dict[str, object]:
    random, heard = Random(operations), queue.Queue()
    with (
        tempfile.TemporaryDirectory() as folder,
        Serve(f"{folder}/log.db") as server,
        Client(server.address) as client,
    ):
        site = plant.load(client, operations, time.time(), seed=11, calendars=False)
        running = start_first_operations(client)
        threading.Thread(target=listen, args=(client, heard), daemon=True).start()
        times_ms, moves = [], []
        for turn in range(ESTIMATES):
            time.sleep(random.uniform(0.02, 0.08))  # The background search takes up its work.
            place = running[turn % len(running)]
            # By turns far over and back near the standard, so that each estimate is news.
            over_s = (
                random.uniform(0, 300) if turn // len(running) % 2 else random.uniform(1200, 3600)
            )
            seen = plant.estimate(place, place.end_time.seconds - place.start_time.seconds + over_s)
            sent = time.perf_counter()
            plant.send(client, site.resources[place.resource].camera, [seen])
            if not (news := revision_in(heard, client, 0.05 + operations / 30_000)):
                continue
            arrived, revised = news
            times_ms.append(1000 * (arrived - sent))
            moves.append(len(revised.moves.jobs))
    return {
        "open operations": operations,
        "estimates": ESTIMATES,
        "revisions": len(times_ms),
        "median moves": int(np.median(moves)),
        **{f"p{p} ms": float(np.percentile(times_ms, p)) for p in (50, 99)},
    }


if __name__ == "__main__":
    report("service_replanning", [measure(int(n)) for n in sys.argv[1:] or (1_000, 10_000)])
