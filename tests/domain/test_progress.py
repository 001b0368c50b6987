import pytest

from scheduler.domain import snapshot
from scheduler.domain.cameras.briefing import brief
from scheduler.domain.facts import stamp
from scheduler.domain.plans import revisions
from scheduler.domain.plans.problems import problem_of
from taktsight_api.errors import BadInput
from taktsight_api.v1.observation_pb2 import Observation
from taktsight_api.v1.work_pb2 import SOURCE_CAMERA, SOURCE_REPORT, Job, Progress
from tests.domain.plant import (
    DAY,
    HOUR,
    MINUTE,
    MONDAY,
    Plant,
    estimate,
    job,
    put,
    site,
    step,
    work,
    workshop,
)


def planned(plant):
    return problem_of(plant.state, int(plant.now)).jobs[0].operations[0]


@pytest.fixture
def plant():
    return Plant(workshop(), job("J1", step("weld", "cell-1|cell-2", 34, quantity=34)), job("J2"))


def test_14_of_34_done_leaves_20_however_often_it_is_reported(plant):
    plant.start(resource="cell-1")
    plant.wait(17 * MINUTE)
    for _ in range(2):
        plant.progress(good_quantity=14, scrap_quantity=3)
        assert planned(plant).progress.remaining_s == 20 * MINUTE


def test_interrupted_work_waits_again_with_what_is_left(plant):
    plant.start(resource="cell-1")
    plant.progress(good_quantity=14, interrupted=True)
    assert planned(plant).progress is None
    assert planned(plant).durations_s == {"cell-1": 20 * MINUTE, "cell-2": 20 * MINUTE}
    plant.wait(HOUR)
    plant.start(resource="cell-2")
    assert (planned(plant).progress.as_of, planned(plant).progress.remaining_s) == (
        MONDAY + HOUR,
        20 * MINUTE,
    )


def test_a_late_report_of_older_totals_changes_nothing(plant):
    plant.wait(HOUR)
    plant.progress(good_quantity=20)
    plant.progress(good_quantity=5, at=MONDAY)
    assert plant.of().good_quantity == 20


def test_work_on_a_machine_that_is_not_eligible_is_recorded(plant):
    plant.start(resource="saw")
    assert planned(plant).progress.resource == "saw"


def test_a_start_with_no_resource_and_no_plan_asks_for_one(plant):
    with pytest.raises(BadInput, match="name its resource"):
        plant.start()


def test_starting_or_finishing_twice_keeps_the_first_time(plant):
    plant.start("J2")
    plant.wait(MINUTE)
    assert plant.start("J2") == []
    plant.finish("J2")
    plant.wait(MINUTE)
    assert plant.finish("J2") == []
    assert plant.state.jobs["J2"].finish_time.seconds == MONDAY + MINUTE


def test_a_start_that_is_reported_after_the_finish_leaves_the_work_finished(plant):
    plant.finish("J2")
    plant.start("J2", at=MONDAY - HOUR)
    assert (plant.of("J2").state, plant.of("J2").start_time.seconds) == (
        Progress.STATE_FINISHED,
        MONDAY - HOUR,
    )


def test_a_report_from_the_future_or_before_the_start_is_refused(plant):
    with pytest.raises(BadInput, match="60 min in the future"):
        plant.start("J2", at=MONDAY + HOUR)
    plant.start("J2", at=MONDAY + 5)
    assert plant.of("J2").start_time.seconds == MONDAY
    with pytest.raises(BadInput, match="started after"):
        plant.finish("J2", at=MONDAY - 1)


def test_work_that_overruns_with_no_news_never_ends_in_the_past(plant):
    plant.start("J2")
    assert plant.wait(HOUR - 1) == []
    overruns = plant.wait(7 * DAY)
    outlook = plant.of("J2").outlook
    assert outlook.observe_time.seconds + outlook.remaining.seconds > plant.now
    assert set(overruns) == {"OperationOverran"} and len(overruns) < 60


def test_work_does_not_overrun_while_its_resource_is_closed():
    day = site(
        calendars={"day": {"shifts": ["Mon-Fri 08:00-16:00"]}},
        resources={"cell-1": {"calendar": "day"}},
    )
    plant = Plant(day, job("J1", step("weld", minutes=9 * 60)))
    plant.start()
    assert plant.wait(DAY + HOUR - 1) == []
    assert plant.wait(1) == ["OperationOverran"]


def test_a_planned_start_that_passes_is_noticed_after_the_tolerance(plant):
    plant.plan({("J2", "weld"): ("cell-1", MONDAY, MONDAY + HOUR)})
    assert plant.wait(5 * MINUTE) == []
    assert plant.wait(1) == ["StartMissed"]


def test_a_cameras_start_and_estimate_reach_the_problem(plant):
    assert plant.see(work("started"), estimate(50)) == ["OperationStarted", "CompletionEstimated"]
    assert (plant.of().start_source, planned(plant).progress.remaining_s) == (
        SOURCE_CAMERA,
        50 * MINUTE,
    )


def test_a_cameras_count_alone_closes_no_operation(plant):
    plant.see(work("started"))
    assert plant.see(work("finished", pieces=34)) == ["PiecesCounted", "WorkAdvised"]
    assert plant.of().state == Progress.STATE_RUNNING


def test_a_person_reopens_what_the_camera_finished():
    plant = Plant(workshop(camera_finishes=True), job("J1", step("weld", minutes=34, quantity=34)))
    plant.see(work("started"), work("finished", pieces=34))
    assert plant.state.jobs["J1"].state == Job.STATE_FINISHED
    plant.progress(good_quantity=30)
    assert plant.state.jobs["J1"].state == Job.STATE_OPEN
    assert planned(plant).progress.remaining_s == 4 * MINUTE


def test_a_report_corrects_the_cameras_start_and_keeps_its_newer_estimate(plant):
    plant.see(work("started"))
    plant.wait(MINUTE)
    plant.see(estimate(50))
    plant.start(at=MONDAY - MINUTE)
    assert (plant.of().start_source, plant.of().start_time.seconds) == (
        SOURCE_REPORT,
        MONDAY - MINUTE,
    )
    assert plant.of().outlook.basis == "match"


def test_a_reported_start_of_other_work_withdraws_the_cameras_guess(plant):
    plant.see(work("started"))
    assert plant.start("J2") == ["StartWithdrawn", "OperationStarted"]
    assert plant.see(work("started"), estimate(5)) == ["WorkAdvised"]
    assert list(plant.state.running) == [("J2", "weld")]


def test_a_station_that_only_advises_moves_nothing():
    plant = Plant(workshop(advise_only=True), job("J1"))
    assert plant.see(work("started")) == ["WorkAdvised"]
    plant.start()
    assert plant.see(estimate(500)) == ["CompletionEstimated"]
    assert planned(plant).progress.remaining_s == HOUR


def test_another_camera_cannot_speak_for_a_station(plant):
    assert plant.see(work("started"), estimate(5), camera="yard") == []


def test_a_repeated_observation_counts_once_and_a_late_one_fills_its_gap(plant):
    def pose(sequence):
        return Observation(sequence=sequence, worker={"type": "pose", "label": "sitting"})

    assert len(plant.see(pose(1), pose(2), pose(2), pose(5))) == 3
    assert len(plant.see(pose(2), pose(3), pose(5), pose(6))) == 2
    assert len(plant.see(*map(pose, range(1, 7)))) == 1
    assert plant.state.received == {"cam": {"run-1": [1, 6]}}
    assert len(plant.see(pose(1), run="run-2")) == 1


def test_an_estimate_that_is_overtaken_expired_or_absurd_is_dropped(plant):
    plant.start(resource="cell-1")
    plant.wait(20 * MINUTE)
    assert plant.see(estimate(5, at=MONDAY + MINUTE)) == []
    plant.see(estimate(50))
    assert (
        plant.see(estimate(5, at=plant.now - 1), estimate(-1), estimate(1e9), estimate(5, "J9"))
        == []
    )
    plant.finish()
    assert plant.see(estimate(5), work("started")) == []


@pytest.mark.parametrize("error_s", [-400 * DAY, -90, 90, 400 * DAY])
def test_a_camera_with_a_wrong_clock_gives_the_same_plan(plant, error_s):
    started = work("started")
    started.observe_time.CopyFrom(stamp(MONDAY - MINUTE + error_s))
    plant.see(started, estimate(50), clock_error_s=error_s)
    running = planned(plant).progress
    assert (running.start, running.as_of, running.remaining_s) == (
        MONDAY - MINUTE,
        MONDAY,
        50 * MINUTE,
    )


def test_a_draft_is_taken_after_estimates_but_not_after_other_changes(plant):
    plant.start(resource="cell-1")
    places = {("J2", "weld"): ("cell-1", MONDAY + HOUR, MONDAY + 2 * HOUR)}
    draft = plant.draft(places)
    plant.see(estimate(50))
    assert plant.do(revisions.publish(plant.state, draft)) == ["ScheduleRevised"]
    assert plant.do(revisions.publish(plant.state, draft)) == []
    draft = plant.draft(places)
    plant.change(put(job("J3")))
    assert plant.do(revisions.publish(plant.state, draft)) == []


def test_a_station_is_told_its_running_work_or_else_its_next_and_the_confirmed_finishes(plant):
    plant.plan(
        {
            ("J1", "weld"): ("cell-1", MONDAY, MONDAY + HOUR),
            ("J2", "weld"): ("cell-1", MONDAY + HOUR, MONDAY + 2 * HOUR),
        }
    )

    def station():
        return brief(plant.state, "cam", plant.now).stations[0]

    assert (station().task.job, station().task.quantity, station().task.recipe) == (
        "J1",
        34,
        "weld",
    )
    plant.start("J2")
    assert (station().task.job, station().task.start_time.seconds) == ("J2", MONDAY)
    plant.finish("J2")
    assert (station().task.job, [task.job for task in station().confirmed]) == ("J1", ["J2"])


@pytest.mark.parametrize("restarts", [False, True])
def test_each_job_closes_a_day_after_its_own_last_correction(restarts):
    plant = Plant(workshop(), job("J1"), job("J2"))
    plant.finish("J1")
    plant.wait(HOUR)
    plant.finish("J2")
    plant.wait(HOUR)
    plant.finish("J1", at=MONDAY + MINUTE)
    if restarts:
        plant.state = snapshot.load(snapshot.dump(plant.state))
    plant.wait(DAY - HOUR)
    assert list(plant.state.jobs) == list(plant.state.ended) == ["J1"]
    plant.wait(HOUR)
    assert not (plant.state.jobs or plant.state.ended or plant.state.finished)
