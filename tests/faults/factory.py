"""A real machine shop's reports, fed through the API as its MES would have, and replayed.

The data is Levy (2014), Production Analysis with Process Mining Technology. It has no routings, so
an order's operations are its activities, in the order in which they first ran.
"""

import asyncio
import csv
from collections import Counter, defaultdict
from datetime import UTC, datetime
from typing import NamedTuple

from scheduler.domain import snapshot
from scheduler.domain.state import State
from scheduler.server import Server, Settings
from scheduler.service.clock import SteppedClock
from scheduler.store.log import open_reader
from scheduler.store.replay import advance
from scheduler.store.verify import find_faults
from taktsight_api.client import Client
from taktsight_api.v1 import job_service_pb2 as api
from taktsight_api.v1.plan_service_pb2 import GetPlanRequest
from taktsight_api.v1.work_pb2 import Job
from tests.store.waiting import PATIENCE_S


class Stretch(NamedTuple):
    """One row: some work on one operation."""

    order: str
    activity: str
    resource: str
    worker: str
    start_s: int
    end_s: int
    good: int
    scrap: int
    line: int
    """Where this very row first stands in the file, so that a repeated row is equal to it."""


def read_stretches(file):
    lines = {}
    with file.open(newline="", encoding="utf-8") as stream:
        return [
            Stretch(
                *(row[name] for name in ("Case ID", "Activity", "Resource", "Worker ID")),
                _seconds(row["Start Timestamp"]),
                _seconds(row["Complete Timestamp"]),
                int(row["Qty Completed"]),
                int(row["Qty Rejected"]),
                lines.setdefault(tuple(row.values()), line),
            )
            for line, row in enumerate(csv.DictReader(stream), 2)
        ]


def _seconds(text):
    return int(datetime.strptime(text, "%Y/%m/%d %H:%M:%S.%f").replace(tzinfo=UTC).timestamp())


def routings(stretches):
    orders = defaultdict(lambda: defaultdict(list))
    for stretch in sorted(set(stretches), key=lambda s: (s.start_s, s.line)):
        orders[stretch.order][stretch.activity].append(stretch)
    return orders


def calls(stretches):
    """(when, method, request), in order. A repeated row repeats its requests."""
    timed, repeats = [], Counter(stretches)
    for order, routing in routings(stretches).items():
        arrival = min(rows[0].start_s for rows in routing.values()) - 3600
        create = api.CreateJobRequest(job_id=order, job=_job(routing), request_id=order)
        timed.append((arrival, 0, "CreateJob", create))
        for rows in routing.values():
            for row, start, method, end in _reports(rows):
                # At one moment, work ends before other work begins, unless it began just then.
                timed += [(row.start_s, 1, "ReportStart", start)] * repeats[row]
                timed += [(row.end_s, 2 * (row.end_s == row.start_s), method, end)] * repeats[row]
    return [(when, *call) for when, _, *call in sorted(timed, key=lambda call: call[:2])]


def _job(routing):
    job = Job()
    for activity, rows in routing.items():
        operation = job.operations.add(operation_id=activity)
        duration = {"seconds": max(60, sum(row.end_s - row.start_s for row in rows))}
        for resource in sorted({row.resource for row in rows}):
            operation.options.add(resource=resource, duration=duration)
    return job


def _reports(rows):
    rows, good, scrap = sorted(rows, key=lambda row: (row.end_s, row.start_s, row.line)), 0, 0
    for row in rows:
        good, scrap = good + row.good, scrap + row.scrap
        subject = {"name": f"jobs/{row.order}", "operation_id": row.activity}
        start = api.ReportStartRequest(
            **subject,
            resource=row.resource,
            operator=row.worker,
            start_time={"seconds": row.start_s},
            request_id=f"start {row.line}",
        )
        subject |= {"good_quantity": good, "scrap_quantity": scrap, "request_id": f"end {row.line}"}
        time = {"seconds": row.end_s}
        if row is rows[-1]:
            finish = api.ReportFinishRequest(**subject, resource=row.resource, finish_time=time)
            yield row, start, "ReportFinish", finish
        else:
            pause = api.ReportProgressRequest(**subject, interrupted=True, report_time=time)
            yield row, start, "ReportProgress", pause


def feed_and_replay(stretches, url, look_every):
    """The scheduler's clock follows the reports. Returns how many events of each type there are."""
    moments = asyncio.run(_feed(stretches, url, look_every))
    with open_reader(url) as log:
        replayed = State()
        for live in moments:
            advance(replayed, log, live.position)
            assert replayed == live
        assert any(live.plan for live in moments)
        assert list(find_faults(log, log.rows(0, log.head()))) == []
        return Counter(record.type for record in log.read())


async def _feed(stretches, url, look_every):
    schedule, moments = calls(stretches), []
    clock = SteppedClock(schedule[0][0])
    async with Server(Settings(url), clock) as server:
        with Client(server.address) as client:
            for first in range(0, len(schedule), look_every):
                await asyncio.to_thread(_send, client, clock, schedule[first : first + look_every])
                moments.append(snapshot.load(snapshot.dump(server.writer.state)))
            await asyncio.to_thread(_check_actuals, client, stretches)
    return moments


def _send(client, clock, some):
    for when, method, request in some:
        clock.advance_to(when)
        job = getattr(client.jobs, method)(request)
    client.plans.GetPlan(GetPlanRequest(min_position=job.position), timeout=PATIENCE_S)


def _check_actuals(client, stretches):
    for order, routing in routings(stretches).items():
        job = client.jobs.GetJob(api.GetJobRequest(name=f"jobs/{order}"))
        assert job.state == Job.STATE_FINISHED, order
        for operation, rows in zip(job.operations, routing.values(), strict=True):
            progress = operation.progress
            assert progress.finish_time.seconds == max(row.end_s for row in rows)
            assert progress.good_quantity == sum(row.good for row in rows)
            assert progress.scrap_quantity == sum(row.scrap for row in rows)
