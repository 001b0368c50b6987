import csv
import io
import time
from datetime import datetime

import pytest
from typer.testing import CliRunner

from scheduler.domain.facts import stamp
from taktsight.commands import build_app
from taktsight_api.errors import BadInput, Failure, NotFound
from taktsight_api.v1 import job_service_pb2 as api
from taktsight_api.v1.work_pb2 import Job
from tests.domain.plant import DAY, HOUR, MINUTE, job, step, workshop
from tests.service.harness import Running, eventually


def command(running, *arguments):
    """Runs the command line in this process, and returns what it prints."""
    given = [*map(str, arguments), "--server", running.address]
    done = CliRunner().invoke(build_app(given[0]), given, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


def fetch(running, name="J1"):
    return running.client.jobs.GetJob(api.GetJobRequest(name=f"jobs/{name}"))


@pytest.fixture
def shop(running):
    steps = step("cut", "saw", 40, quantity=40), step("weld", minutes=40, quantity=40)
    running.put(job("J1", *steps))
    return running


def minutes_planned(running):
    return {key[1]: (place.end - place.start) / MINUTE for key, place in running.plan().items()}


def test_the_plan_follows_bookings_and_their_taking_back(shop):
    assert "is running on saw" in command(shop, "book", "J1", "cut", "start")
    assert "Nothing has changed" in command(shop, "book", "J1", "cut", "start")
    assert "30 min left" in command(shop, "book", "J1", "cut", "pause", "--done", 10)
    assert minutes_planned(shop) == {"cut": 30, "weld": 40}
    assert "other 26" in command(shop, "book", "J1", "cut", "finish", "--done", 14)
    assert minutes_planned(shop) == {"weld": 14}
    assert "The finish is taken back" in command(shop, "book", "J1", "cut", "undo")
    assert minutes_planned(shop) == {"cut": 30, "weld": 40}
    with pytest.raises(BadInput, match="3,430 good of 40"):
        command(shop, "book", "J1", "weld", "progress", "--done", 3430)
    with pytest.raises(Failure, match="no booking to take back"):
        command(shop, "book", "J1", "weld", "undo")
    assert "Job J1 is finished" in command(shop, "book", "J1", "weld", "finish")
    assert minutes_planned(shop) == {}
    command(shop, "job", "reopen", "J1")
    assert minutes_planned(shop) == {"cut": 30, "weld": 40}


def test_a_job_is_held_cancelled_and_reopened_from_the_archive(shop):
    assert "is on hold." in command(shop, "job", "hold", "J1", "--reason", "no steel")
    assert "planned again" in command(shop, "job", "resume", "J1")
    assert "Nothing has changed" in command(shop, "job", "resume", "J1")
    command(shop, "job", "cancel", "J1")
    shop.wait(DAY + HOUR)
    eventually(lambda: shop.events("JobClosed"))
    assert "open again" in command(shop, "job", "reopen", "J1")
    assert (fetch(shop).state, minutes_planned(shop)) == (Job.STATE_OPEN, {"cut": 40, "weld": 40})
    assert not shop.client.jobs.ListJobs(api.ListJobsRequest(closed=True)).jobs


def test_a_report_says_that_it_changed_nothing_and_its_retry_says_the_same(shop):
    named, jobs = {"name": "jobs/J1", "operation_id": "cut"}, shop.client.jobs
    jobs.ReportFinish(api.ReportFinishRequest(**named, good_quantity=40))
    late = api.ReportProgressRequest(**named, good_quantity=4, request_id="late")
    first = jobs.ReportProgress(late)
    assert first.note.startswith("Nothing has changed") and jobs.ReportProgress(late) == first


def test_a_step_that_only_a_later_one_finished_takes_reports_after_its_job_has_closed(shop):
    jobs, cut, weld = shop.client.jobs, *({"operation_id": name} for name in ("cut", "weld"))
    jobs.ReportFinish(api.ReportFinishRequest(name="jobs/J1", **weld))
    shop.wait(DAY + HOUR)
    eventually(lambda: shop.events("JobClosed"))
    with pytest.raises(NotFound):
        jobs.ReportStart(api.ReportStartRequest(name="jobs/J1", **weld))
    assert jobs.ReportStart(api.ReportStartRequest(name="jobs/J1", **cut)).state == Job.STATE_OPEN


def test_bookings_of_one_request_stand_or_fall_together(shop):
    request = api.BookRequest()
    for name in ("cut", "paint"):
        request.entries.add(name="jobs/J1", operation_id=name, booking={"kind": "KIND_START"})
    with pytest.raises(NotFound) as refusal:
        shop.client.jobs.Book(request)
    assert refusal.value.field == "entries[1].operation_id" and not shop.events("OperationStarted")


def test_a_table_is_booked_once_and_a_bad_one_not_at_all(shop, tmp_path):
    shop.wait(3 * HOUR)
    table = tmp_path / "bookings.csv"
    good = """Order;Step;Action;Time;Done;Reason
J1;cut;pause;01.03.2027 09:00;12,5;blade
J1;cut;start;01.03.2027 08:30;;
"""
    for row, cause in (
        ("J1;paint;start;01.03.2027 08:00;;", "row 4: job J1 has no operation 'paint'"),
        ("J1;cut;stop;01.03.2027 08:00;;", "row 4, column Action: unknown booking 'stop'"),
        ("J1;cut;start;01.03.2026 08:00;;", "row 4: .* check the year"),
    ):
        table.write_text(good + row)
        with pytest.raises(BadInput, match=cause):
            command(shop, "book", "--file", table)
    assert not fetch(shop).operations[0].HasField("progress")
    table.write_text(good)
    assert "2 booked" in command(shop, "book", "--file", table)
    assert "2 changed nothing" in command(shop, "book", "--file", table)
    progress = fetch(shop).operations[0].progress
    assert (progress.exact_good, progress.worked.seconds) == (12.5, 30 * MINUTE)
    assert progress.stretches[0].reason == "blade"


def test_a_downtime_is_added_listed_and_ended(tmp_path):
    def listed():
        return list(
            csv.DictReader(io.StringIO(command(shop, "downtime", "list", "--format", "csv")))
        )

    now = time.time()
    since, tomorrow = (stamp(int(now + s)).ToJsonString() for s in (-HOUR, DAY))
    with Running(tmp_path, now=now, site=workshop()) as shop:
        command(shop, "downtime", "add", "saw", "--from", since, "--reason", "blade")
        command(shop, "downtime", "add", "saw", "--from", tomorrow, "--for", "2h")
        assert [(row["reason"], bool(row["end"])) for row in listed()] == [
            ("blade", False),
            ("", True),
        ]
        command(shop, "downtime", "end", "saw")
        assert "is deleted" in command(shop, "downtime", "end", listed()[1]["downtime"])
        assert [(row["reason"], bool(row["end"])) for row in listed()] == [("blade", True)]
        with pytest.raises(Failure, match="nor a resource that is down"):
            command(shop, "downtime", "end", "saw")


def test_counts_set_the_end_and_finished_work_corrects_the_standard(running):
    def rows(*arguments):
        printed = command(running, *arguments, "--format", "csv").splitlines()
        return list(csv.DictReader(line for line in printed if line.count(",") > 5))

    def turned(name):
        running.put(job(name, step("turn", "saw", 120, quantity=100), part="shaft"))
        running.plan()
        command(running, "book", name, "turn", "start")
        for done in (10, 20):
            running.wait(HOUR)
            command(running, "book", name, "turn", "progress", "--done", done)
        [row] = rows("schedule", "--job", name)
        left_s = datetime.fromisoformat(row["end"]).timestamp() - running.clock.now()
        assert left_s == pytest.approx(480 * MINUTE, rel=0.03)
        assert "against a standard of 2 h" in row["note"]
        for done in (50, 100):
            running.wait(3 * HOUR if done == 50 else 5 * HOUR)
            command(running, "book", name, "turn", "progress", "--done", done)
        command(running, "book", name, "turn", "finish")

    turned("J1")
    turned("J2")
    running.put(job("J3", step("turn", "saw", 60, quantity=50), part="shaft"))
    assert minutes_planned(running) == {"turn": pytest.approx(300, rel=0.05)}
    [wrong] = rows("durations", "--wrong")
    assert (wrong["part"], wrong["standard_minutes"]) == ("shaft", "1.2")
    held = {row["predicted"]: row for row in rows("report", "--predictions")}
    half = held["duration, after 50%"]
    assert float(half["median_factor"]) < 1.02 < 1.6 < float(half["standard_median_factor"])
    assert held["duration, at the start"]["held_percent"] == "50"


def test_a_listing_shows_the_end_of_long_work_that_has_drifted_a_little(running):
    running.put(job("J1", step("turn", "saw", 744, quantity=744)))
    running.plan()
    command(running, "book", "J1", "turn", "start")
    running.wait(405 * MINUTE)
    command(running, "book", "J1", "turn", "progress", "--done", 390)
    [row] = csv.DictReader(io.StringIO(command(running, "schedule", "--format", "csv")))
    assert "20:46" < row["end"][11:16] <= "20:53"
