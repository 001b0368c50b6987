"""Ten days of a real machine shop's log, played as the shop would: an export each morning, bookings
at terminals all day, some of them wrong, and a table of the time slips each night.
"""

import csv
import random
from collections import defaultdict
from datetime import UTC, datetime
from typing import NamedTuple

from scheduler.domain.facts import stamp
from taktsight_api.v1.job_service_pb2 import BookRequest
from tests.domain.plant import DAY, HOUR
from tests.service.harness import Running
from tests.service.test_booking_commands import command, fetch

FIRST_MORNING = int(datetime(2012, 1, 15, 6, tzinfo=UTC).timestamp())
MORNINGS = [FIRST_MORNING + day * DAY for day in range(11)]


class Slip(NamedTuple):
    end: int
    start: int
    job: str
    step: str
    resource: str
    worker: str
    good: int
    scrap: int
    quantity: int


def read_log(path):
    """The header, and each distinct slip with its row as it is."""

    def seconds(text):
        return int(datetime.strptime(f"{text}+0000", "%Y/%m/%d %H:%M:%S.000%z").timestamp())

    header, *rows = csv.reader(path.read_text("utf-8").splitlines())
    slips = {}
    for row in rows:
        counts = map(int, (row[10], row[11], row[6]))
        slips[Slip(seconds(row[4]), seconds(row[3]), *row[:3], row[8], *counts)] = row
    return header, {slip: slips[slip] for slip in sorted(slips) if slip.start >= FIRST_MORNING}


def write_table(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


def export(steps, morning):
    """The orders that are worked on by tonight, without the steps and orders that are over."""
    yield "job", "operation", "resources", "duration (min)", "quantity", "done"
    released = {job for (job, _), slips in steps.items() if slips[0].start < morning + DAY}
    for (job, step), slips in steps.items():
        if job in released and max(slip.end for slip in slips) > morning:
            resources = "|".join(sorted({slip.resource for slip in slips}))
            minutes = 1 + sum(slip.end - slip.start for slip in slips) // 60
            done = sum(slip.good for slip in slips if slip.end <= morning)
            yield job, step, resources, minutes, slips[0].quantity, done


def is_alone(slip, slips):
    """A terminal books one stretch of an operation at a time. Work side by side is on slips."""
    others = (other for other in slips if other != slip)
    return slip.start < slip.end and all(
        other.start < other.end <= slip.start or other.start >= slip.end < other.end
        for other in others
    )


def taps(slip, slips):
    """The start and the pause that a terminal sends, the pause with the totals so far."""
    so_far = [other for other in slips if other.end <= slip.end]
    totals = {"good": sum(s.good for s in so_far), "scrap": sum(s.scrap for s in so_far)}
    where = {"resource": slip.resource, "operator": slip.worker}
    yield slip.start, slip, {"kind": "KIND_START", **where}
    yield slip.end, slip, {"kind": "KIND_PAUSE", **totals}


def send(shop, slip, **action):
    entry = {"name": f"jobs/{slip.job}", "operation_id": slip.step, **action}
    return shop.client.jobs.Book(BookRequest(entries=[entry], confirmed=True)).results[0]


def blunder(shop, slip, rng):
    if rng.random() < 0.2 and not fetch(shop, slip.job).HasField("end_record_time"):
        command(shop, "job", "cancel", slip.job)
        command(shop, "job", "reopen", slip.job)
    else:
        wrong = rng.choice([{"kind": "KIND_FINISH"}, {"kind": "KIND_PROGRESS", "good": 3430}])
        if send(shop, slip, booking=wrong).changed:
            assert send(shop, slip, undo=True).changed


def test_worked_time_and_pieces_equal_the_logs(shared, tmp_path):
    header, rows = read_log(shared / "data/factory-log/Production_Data.csv")
    steps, rng = defaultdict(list), random.Random(1)
    for slip in sorted(rows, key=lambda slip: slip.start):
        steps[slip.job, slip.step].append(slip)
    played = [slip for slip in rows if slip.end <= MORNINGS[-1]]
    tapped = [slip for slip in played if is_alone(slip, steps[slip.job, slip.step])]
    all_taps = [tap for slip in tapped for tap in taps(slip, steps[slip.job, slip.step])]

    with Running(tmp_path, now=FIRST_MORNING) as shop:
        for morning in MORNINGS[:-1]:
            orders = write_table(tmp_path / "orders.csv", export(steps, morning))
            command(shop, "import", orders, "--sync", "--no-wait")
            for since in range(morning, morning + DAY, 8 * HOUR):
                shop.wait(8 * HOUR)
                # A shift's bookings arrive in any order, and some of them twice.
                due = [
                    tap
                    for tap in all_taps
                    if since <= tap[0] - (tap[0] > tap[1].start) < since + 8 * HOUR
                ]
                due += rng.sample(due, len(due) // 10)
                for at, slip, booking in rng.sample(due, len(due)):
                    send(shop, slip, booking=booking | {"time": stamp(at)})
                    if rng.random() < 0.05:
                        blunder(shop, slip, rng)
            slips = (s for s in played if morning < s.end <= morning + DAY and s not in tapped)
            table = write_table(tmp_path / "slips.csv", [header, *map(rows.get, slips)])
            command(shop, "book", "--file", table)
        jobs = {name: fetch(shop, name) for name in {slip.job for slip in played}}
        assert shop.events("BookingTakenBack") and shop.events("JobReopened")

    logged = defaultdict(lambda: (0, 0, 0))
    for slip in played:
        more = (slip.end - slip.start, slip.good, slip.scrap)
        key = slip.job, slip.step
        logged[key] = tuple(map(sum, zip(logged[key], more, strict=True)))
    progress = {(name, o.operation_id): o.progress for name in jobs for o in jobs[name].operations}
    booked = {
        key: (one.worked.seconds, one.good_quantity, one.scrap_quantity)
        for key, one in progress.items()
        if one.stretches
    }
    assert booked == logged and len(logged) > 150
