import csv
import io
import random

import psutil
import pytest

from scheduler.domain.facts import span, stamp
from scheduler.domain.plans.problems import problem_of
from scheduler.planning.checks.validator import validate
from scheduler.store.log import open_reader
from scheduler.store.replay import load_state
from taktsight_api.errors import BadInput
from taktsight_api.v1 import job_service_pb2 as jobs_api
from taktsight_api.v1 import plan_pb2
from taktsight_api.v1 import plan_service_pb2 as api
from taktsight_api.v1.camera_service_pb2 import WatchBriefingRequest
from taktsight_api.v1.site_service_pb2 import CreateDowntimeRequest
from tests.domain.plant import HOUR, MINUTE, MONDAY, anomaly, estimate, job, step, work, workshop
from tests.service.harness import PATIENCE_S, Running, eventually


def revisions(running):
    return running.client.plans.ListRevisions(api.ListRevisionsRequest(show_moves=True)).revisions


@pytest.fixture
def busy(running):
    """J3 waits for J1 on cell-1, and would be just on time after J2 on cell-2."""
    running.put(job("J1"), job("J2", step("weld", "cell-2", 80)))
    running.start("J1", "cell-1")
    running.start("J2", "cell-2")
    running.put(job("J3", step("weld", "cell-1|cell-2", 30), due=MONDAY + 2 * HOUR))
    assert running.plan()["J3", "weld"][:2] == ("cell-1", MONDAY + HOUR)
    return running


def test_a_late_estimate_moves_the_next_job_and_the_revision_says_why(busy):
    before = busy.head
    stream = busy.client.plans.WatchRevisions(api.WatchRevisionsRequest(after_position=before))
    busy.see(estimate(120))
    assert busy.plan()["J3", "weld"][:2] == ("cell-2", MONDAY + 80 * MINUTE)
    revision = next(r for response in stream for r in response.revisions)
    [cause] = busy.events("CompletionEstimated")
    assert revision.summary.startswith("Weld of J1 is running 1 h over; weld of J3 moved to cell-2")
    assert (revision.cause_positions, revision.clustering) == ([cause.position], "unchanged")

    compared = busy.client.plans.CompareRevisions(api.CompareRevisionsRequest(from_position=before))
    [move] = [move for move in compared.moves if move.after.job == "J3"]
    assert (move.before.resource, move.after.resource) == ("cell-1", "cell-2")
    assert (move.kind, move.cause_position) == (plan_pb2.MOVE_KIND_REASSIGNED, cause.position)
    assert busy.plan(position=before)["J3", "weld"].resource == "cell-1"


def test_estimates_that_jitter_move_the_forecast_and_not_the_plan(busy):
    known, jitter = len(revisions(busy)), random.Random(1)
    for _ in range(30):
        busy.see(estimate(minutes := 60 * jitter.uniform(0.98, 1.02)))
        busy.placements()
    assert len(revisions(busy)) == known
    [waiting] = busy.placements(jobs=["J3"])
    assert waiting.start_time.seconds == MONDAY + HOUR
    assert waiting.forecast_start_time.seconds == MONDAY + round(minutes * 60)


def test_a_job_shows_its_due_forecast_and_actual_dates(busy):
    busy.see(estimate(63))
    shown = busy.client.jobs.GetJob(jobs_api.GetJobRequest(name="jobs/J3"))
    dates = [time.seconds - MONDAY for time in (shown.due_time, shown.forecast_time)]
    assert dates == [120 * MINUTE, 93 * MINUTE]
    busy.wait(MINUTE)
    finished = busy.client.jobs.ReportFinish(
        jobs_api.ReportFinishRequest(name="jobs/J3", operation_id="weld")
    )
    assert finished.finish_time.seconds == MONDAY + MINUTE


def test_an_overrun_with_no_news_moves_the_plan_by_itself(busy):
    busy.wait(61 * MINUTE)
    eventually(lambda: busy.events("OperationOverran"))
    assert busy.plan()["J1", "weld"].end > busy.clock.now()
    assert busy.plan(time=stamp(MONDAY))["J1", "weld"].end == MONDAY + HOUR


def test_a_late_job_says_what_held_it(busy):
    busy.put(job("J4", due=MONDAY + HOUR, weight=10))
    explanation = busy.client.plans.ExplainJob(api.ExplainJobRequest(name="jobs/J4"))
    assert explanation.late and explanation.forecast_time.seconds == MONDAY + 2 * HOUR
    assert any("cell-1" in delay.text for delay in explanation.delays)
    assert [placement.job for placement in busy.placements(late_only=True)] == ["J4"]


def test_a_scenario_and_a_quote_are_answered_and_nothing_is_recorded(busy):
    plan, head = busy.plan(), busy.head
    down = {
        "resource": "cell-1",
        "start_time": stamp(MONDAY + HOUR),
        "end_time": stamp(MONDAY + 9 * HOUR),
    }
    evaluation = busy.client.plans.EvaluateScenario(api.EvaluateScenarioRequest(downtimes=[down]))
    assert [(move.after.job, move.after.resource) for move in evaluation.moves] == [
        ("J3", "cell-2")
    ]
    assert [(e.job, e.after_time.seconds - MONDAY) for e in evaluation.effects] == [
        ("J3", 110 * MINUTE)
    ]

    order = job("", step("cut", "saw", 20), step("weld", "cell-2", 30))
    quote = busy.client.plans.QuoteJob(api.QuoteJobRequest(job=order))
    assert (quote.finish_time.seconds, len(quote.placements)) == (MONDAY + 110 * MINUTE, 2)
    with pytest.raises(BadInput) as refusal:
        busy.client.plans.QuoteJob(api.QuoteJobRequest(job=job("", step("cut", "mill"))))
    assert refusal.value.field == "job.operations[0].options[0].resource"
    assert (busy.plan(), busy.head) == (plan, head)


def test_a_pin_a_hold_and_a_downtime_each_reach_the_plan(busy):
    pin = {"start_time": stamp(MONDAY + 6 * HOUR), "resource": "cell-2"}
    named = {"name": "jobs/J3", "operation_id": "weld"}
    busy.client.jobs.PinOperation(jobs_api.PinOperationRequest(**named, pin=pin))
    assert busy.plan()["J3", "weld"][:2] == ("cell-2", MONDAY + 6 * HOUR)
    busy.client.jobs.UnpinOperation(jobs_api.UnpinOperationRequest(**named))
    busy.client.jobs.HoldJob(jobs_api.HoldJobRequest(name="jobs/J3", reason="no steel"))
    assert busy.plan()["J3", "weld"].note.startswith("on hold: no steel")
    busy.client.site.CreateDowntime(
        CreateDowntimeRequest(downtime={"resource": "cell-1", "start_time": stamp(MONDAY + HOUR)})
    )
    busy.client.jobs.ResumeJob(jobs_api.ResumeJobRequest(name="jobs/J3"))
    assert busy.plan()["J3", "weld"].resource == "cell-2"


def test_a_station_is_told_what_to_do_now_and_next(running):
    briefings = running.client.cameras.WatchBriefing(
        WatchBriefingRequest(camera="cam"), timeout=PATIENCE_S
    )
    assert not next(briefings).stations[0].HasField("task")
    running.put(job("J1"), job("J2", step("cut", "saw", 90), step("weld", lag=span(60))))
    assert next(briefings).stations[0].task.job == "J1"
    running.see(work("started"))
    assert next(briefings).stations[0].task.start_time.seconds == MONDAY
    entries = running.client.plans.GetDispatchList(
        api.GetDispatchListRequest(resource="cell-1")
    ).entries
    assert [(e.placement.job, bool(e.placement.state), e.waits_for) for e in entries] == [
        ("J1", True, []),
        ("J2", False, ["cut"]),
    ]


def test_all_pages_show_the_same_moment(running):
    running.put(*(job(f"J{n}", step("weld", "cell-1|cell-2|saw")) for n in range(30)))
    running.placements()
    first = running.client.plans.GetPlan(api.GetPlanRequest(page_size=20))
    for n in range(6):
        running.put(job(f"rush-{n}", due=MONDAY + HOUR))
        running.placements()
    second = running.client.plans.GetPlan(
        api.GetPlanRequest(page_size=20, page_token=first.next_page_token)
    )
    shown = [placement.job for placement in (*first.placements, *second.placements)]
    assert shown == [job_id for job_id, _ in running.plan(position=first.position)]
    assert len(shown) == second.total_size == 30 and not second.next_page_token
    assert {
        p.resource for p in running.placements(resources=["saw"], end_time=stamp(MONDAY + HOUR))
    } == {"saw"}


def test_if_the_planner_dies_writes_and_alarms_go_on_and_another_catches_up(busy):
    [planner] = [
        child
        for child in psutil.Process().children()
        if "planner.process" in " ".join(child.cmdline())
    ]
    planner.kill()
    busy.see(estimate(120), anomaly("confirmed"))
    assert busy.events("AlarmConfirmed")
    assert busy.plan()["J3", "weld"].resource == "cell-2"


def test_14_of_34_done_leaves_20_after_a_retry_a_replan_and_a_restart(tmp_path):
    report = jobs_api.ReportProgressRequest(
        name="jobs/J1", operation_id="weld", good_quantity=14, interrupted=True, request_id="r"
    )
    for restart in range(2):
        with Running(tmp_path) as running:
            running.put(job("J1", step("weld", minutes=34, quantity=34)))
            if not restart:
                running.start("J1", "cell-1")
            running.client.jobs.ReportProgress(report)
            running.client.jobs.ReportProgress(report)
            running.put(job(f"rush-{restart}", due=MONDAY + HOUR))
            place = running.plan()["J1", "weld"]
            assert place.end - place.start == 20 * MINUTE


def test_through_a_disorderly_day_each_revision_is_valid_and_replay_gives_the_live_plan(
    tmp_path, taktsight
):
    chance, names = random.Random(7), [f"J{n}" for n in range(12)]
    plant = workshop(setups=[{"from": "a", "to": "b", "minutes": 10}], calendar="day")
    plant.calendars["day"].shifts.extend(["08:00-12:00", "12:30-18:00"])

    def order(name):
        weld = step("weld", "cell-1|cell-2", chance.randint(5, 90), family=chance.choice("ab"))
        return job(
            name,
            step("cut", "saw", chance.randint(0, 30)),
            weld,
            due=MONDAY + chance.randint(1, 9) * HOUR,
        )

    with Running(tmp_path, site=plant) as running:
        running.put(*map(order, names))
        for _ in range(40):
            name = chance.choice(names)
            named = {"name": f"jobs/{name}", "operation_id": chance.choice(["cut", "weld"])}
            running.wait(chance.randint(0, 10 * MINUTE))
            if (name, named["operation_id"]) in running.plan():
                if chance.random() < 0.6:
                    running.client.jobs.ReportStart(
                        jobs_api.ReportStartRequest(
                            **named, resource=chance.choice(["cell-1", "saw"])
                        )
                    )
                else:
                    running.client.jobs.ReportFinish(jobs_api.ReportFinishRequest(**named))
            running.see(estimate(chance.randint(1, 60), name))
        running.plan()
        at = running.head
        live = taktsight(
            "schedule", "--server", running.address, "--at", at, "--format", "csv"
        ).stdout
    assert len(list(csv.DictReader(io.StringIO(live)))) > 5
    assert taktsight("replay", "--db", running.db, "--until", at, "--format", "csv").stdout == live
    with open_reader(running.db) as log:
        for record in log.read(types=["ScheduleRevised"]):
            known = load_state(log, record.message().basis_position)
            problem = problem_of(known, known.recorded_us // 10**6)
            assert validate(problem, load_state(log, record.position).plan) == []


def test_a_job_with_no_place_is_late_unless_it_is_held(running):
    running.client.site.CreateDowntime(
        CreateDowntimeRequest(downtime_id="belt", downtime={"resource": "cell-1"})
    )
    running.put(job("stuck", due=MONDAY + HOUR), job("held", due=MONDAY + HOUR), job("undated"))
    running.client.jobs.HoldJob(jobs_api.HoldJobRequest(name="jobs/held"))
    assert [placement.job for placement in running.placements(late_only=True)] == ["stuck"]
    explained = [
        running.client.plans.ExplainJob(api.ExplainJobRequest(name=f"jobs/{name}")).late
        for name in ("stuck", "held", "undated")
    ]
    assert explained == [True, False, False]
