import random

import pytest

from scheduler.domain import fold, snapshot
from scheduler.domain.cameras.briefing import brief
from scheduler.domain.field_masks import copy_of
from scheduler.domain.plans.problems import problem_of
from scheduler.domain.state import State
from scheduler.domain.work.settling import COUNTS_KEPT
from taktsight_api.errors import BadInput, Failure
from taktsight_api.v1.job_service_pb2 import JobChange
from taktsight_api.v1.work_pb2 import SOURCE_CAMERA, SOURCE_LATER_STEP, Job, Listing, Progress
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

WAITING, RUNNING, FINISHED = 0, Progress.STATE_RUNNING, Progress.STATE_FINISHED


def at(hour):
    return MONDAY + round((hour - 8) * HOUR)


def shop(*steps):
    """At 18:00, with 40 pieces to cut, weld and pack at a minute each."""
    routing = (("cut", "saw"), ("weld", "cell-1"), ("pack", "cell-2"))
    steps = steps or [step(name, resource, 40, quantity=40) for name, resource in routing]
    by_the_standard = workshop()
    by_the_standard.planning.durations = "standard"
    plant = Plant(by_the_standard, job("J1", *steps))
    plant.now = at(18)
    return plant


def minutes_left(plant):
    """Of the operations that wait."""
    jobs = problem_of(plant.state, int(plant.now)).jobs
    waiting = (one for planned in jobs for one in planned.operations if one.progress is None)
    return {one.name: max(one.durations_s.values()) / 60 for one in waiting}


def stretches(progress):
    return [(s.start_time.seconds, s.end_time.seconds, s.reason) for s in progress.stretches]


def meaning(plant):
    progresses = [copy_of(operation.progress) for operation in plant.state.operations.values()]
    for progress in progresses:
        progress.ClearField("bookings")
        progress.ClearField("pace")  # Its spread is the site's at the time of booking.
        for end in ("low", "high") if progress.HasField("outlook") else ():
            progress.outlook.ClearField(end)
    state = plant.state
    return progresses, state.jobs["J1"].state, set(state.running), state.last_work


def some_bookings(rng):
    """Any kinds on any steps. No two of a step at one time are alike, which would contradict."""
    bookings = {}
    for _ in range(rng.randint(1, 14)):
        name = rng.choice(["cut", "weld", "pack"])
        kind = rng.choice(["start", "start", "progress", "pause", "finish", "stretch"])
        booking = {"kind": kind, "operation": name, "at": at(9 + rng.randint(0, 12) / 2)}
        if kind != "start" and rng.random() < 0.7:
            booking |= {"good": rng.choice([0, 2.5, 14, 40]), "scrap": rng.choice([None, 1])}
        if kind == "stretch":
            booking["since"] = booking["at"] - rng.choice([0, HOUR // 2, HOUR])
        bookings[name, kind, booking["at"]] = booking
    return list(bookings.values())


@pytest.mark.parametrize("seed", range(80))
def test_order_repeats_and_mistakes_that_are_taken_back_make_no_difference(seed):
    rng = random.Random(seed)
    bookings, tidy, messy = some_bookings(rng), shop(), shop()
    for booking in sorted(bookings, key=lambda booking: booking["at"]):
        tidy.book(**booking, flags=["confirmed"])
    arrivals = bookings + rng.choices(bookings, k=len(bookings))
    rng.shuffle(arrivals)
    for booking in arrivals:
        messy.book(**booking, flags=["confirmed"])
        if rng.random() < 0.3:
            wrong = rng.choice(some_bookings(rng))
            messy.book(**wrong | {"at": wrong["at"] + 1}, flags=["confirmed"])
            assert messy.book("undo", operation=wrong["operation"]).changed
    assert meaning(messy) == meaning(tidy)
    replayed = State()
    for record in messy.log:
        fold.apply(replayed, record)
    assert replayed == messy.state == snapshot.load(snapshot.dump(messy.state))


def test_a_pause_and_a_resume_keep_each_stretch_with_its_reason():
    plant = shop(step("weld"))
    plant.start(at=at(8))
    plant.progress(at=at(9), interrupted=True, reason="no gas")
    plant.start(at=at(10))
    plant.finish(at=at(10.5))
    assert stretches(plant.of()) == [(at(8), at(9), "no gas"), (at(10), at(10.5), "")]
    assert plant.of().worked.seconds == 90 * MINUTE


@pytest.mark.parametrize(
    "arrivals", ["start pause start", "pause start", "start count pause", "count pause start"]
)
def test_an_interrupted_operation_stays_so_however_its_reports_arrive(arrivals):
    plant = shop(step("weld", minutes=10, quantity=10))
    send = {
        "start": lambda: plant.start(at=at(8)),
        "pause": lambda: plant.progress(at=at(9), interrupted=True),
        "count": lambda: plant.progress(at=at(9) + MINUTE, good_quantity=4),
    }
    for name in arrivals.split():
        send[name]()
    assert (plant.of().state, stretches(plant.of())) == (WAITING, [(at(8), at(9), "")])


def test_a_second_report_in_a_row_corrects_the_first_until_a_pause_comes_between():
    plant = shop(step("weld"))
    plant.start(at=at(8))
    plant.start(at=at(10))
    assert stretches(plant.of()) == [(at(10), 0, "")]
    plant.progress(at=at(9), interrupted=True)
    plant.finish(at=at(12))
    plant.finish(at=at(11))
    assert stretches(plant.of()) == [(at(8), at(9), ""), (at(10), at(11), "")]


def test_after_a_finish_a_late_count_or_start_changes_nothing_and_says_so():
    plant = shop(step("weld", quantity=10))
    plant.finish(good_quantity=10)
    plant.wait(MINUTE)
    assert plant.progress(good_quantity=4) == plant.start() == []
    result = plant.book("progress", good=4)
    assert not result.changed and "is finished; take the finish back" in result.note
    assert (plant.of().state, plant.of().good_quantity) == (FINISHED, 10)


def test_each_booking_can_be_taken_back_in_turn_and_the_log_keeps_both():
    plant, before = shop(), []
    for kind, good in (("start", None), ("progress", 14), ("pause", None), ("finish", None)):
        before.append(meaning(plant)[:3])
        assert plant.book(kind, good=good).changed
    for earlier in reversed(before):
        assert plant.book("undo").changed
        assert meaning(plant)[:3] == earlier
    assert not plant.book("undo").changed
    assert [record.type for record in plant.log].count("BookingTakenBack") == 4
    assert [booking.taken_back for booking in plant.of().bookings] == [True] * 4


def test_a_wrong_start_does_not_leave_its_family_on_the_machine():
    steel, brass = (step("weld", family=family) for family in ("steel", "brass"))
    plant = Plant(workshop(), job("J1", steel), job("J2", brass))
    plant.finish("J1")
    plant.wait(2 * DAY)
    plant.start("J2")
    assert plant.state.last_work["cell-1"].family == "brass"
    plant.book("undo", "J2")
    assert plant.state.last_work["cell-1"].family == "steel"


@pytest.mark.parametrize("quantity", [0, 100])
def test_uncounted_work_that_is_paused_has_the_rest_of_its_working_time_left(quantity):
    day = {"shifts": ["Mon-Fri 08:00-16:00"]}
    hours = site(calendars={"day": day}, resources={"cell-1": {"calendar": "day"}})
    plant = Plant(hours, job("J1", step("weld", minutes=600, quantity=quantity)))
    plant.book("start")
    plant.wait(DAY + 90 * MINUTE)
    assert "30 min left" in plant.book("pause").note
    assert minutes_left(plant) == {"weld": 30}
    plant.book("start")
    assert plant.of().outlook.remaining.seconds == 30 * MINUTE


def test_a_forgotten_finish_leaves_no_ghost_work():
    plant = shop()
    plant.book("start", operation="cut", at=at(8))
    assert "has the pieces: cut, weld." in plant.book("start", operation="pack", at=at(10)).note
    assert list(plant.state.running) == [("J1", "pack")] and not minutes_left(plant)
    assert stretches(plant.of("J1", "cut")) == [(at(8), at(10), "")]
    assert plant.of().finish_source == SOURCE_LATER_STEP
    plant.book("finish", operation="pack")
    assert plant.state.jobs["J1"].state == Job.STATE_FINISHED
    plant.book("undo", operation="pack")
    plant.book("undo", operation="pack")
    assert list(plant.state.running) == [("J1", "cut")]
    assert minutes_left(plant) == {"weld": 40, "pack": 40}


def test_a_step_that_is_counted_in_parts_goes_on_beside_the_next():
    plant = shop()
    plant.book("pause", operation="cut", at=at(9), good=10)
    plant.book("pause", at=at(10), good=22, scrap=3)
    assert minutes_left(plant) == {"cut": 15, "weld": 18, "pack": 40}


def test_an_earlier_step_that_is_booked_afterwards_is_work_out_of_order():
    plant = shop()
    plant.book("start")
    plant.book("start", operation="cut")
    assert set(plant.state.running) == {("J1", "cut"), ("J1", "weld")}


def test_a_parallel_branch_is_not_passed():
    plant = shop(step("cut"), step("weld", independent=True), step("pack", after=["cut", "weld"]))
    plant.book("finish")
    assert set(minutes_left(plant)) == {"cut", "pack"}


def test_an_implausible_count_is_refused_unless_confirmed():
    plant = shop(step("weld", quantity=34))
    with pytest.raises(BadInput, match="3,430 good of 34; confirm") as refusal:
        plant.progress(good_quantity=3430)
    assert refusal.value.field == "good_quantity"
    plant.progress(good_quantity=3430, confirmed=True)
    assert plant.of().good_quantity == 3430


def test_a_short_finish_lowers_the_later_steps_and_says_so():
    plant = shop()
    note = plant.book("finish", operation="cut", good=14).note
    assert "The other 26 will not be made" in note and "weld for 14, pack for 14" in note
    plant.book("finish", good=11, scrap=3)
    assert minutes_left(plant) == {"pack": 11}
    assert brief(plant.state, "cam", plant.now).stations[0].confirmed[0].quantity == 14
    plant.book("finish", operation="pack")
    assert plant.of("J1", "pack").good_quantity == 11


def test_scrap_that_is_made_again_and_a_finish_without_a_count_lower_nothing():
    plant = shop()
    plant.progress(operation="cut", good_quantity=14, scrap_quantity=3)
    plant.finish(operation="cut")
    assert minutes_left(plant) == {"weld": 40, "pack": 40}


def test_a_changed_quantity_reaches_the_steps_after_a_short_finish():
    plant = shop(step("cut", quantity=40), step("weld", minutes=40, quantity=40))
    plant.book("finish", operation="cut", good=20)
    plant.change(put(job("J1", step("cut", quantity=20), step("weld", minutes=20, quantity=20))))
    assert minutes_left(plant) == {"weld": 20}


def test_fractions_are_booked_exactly():
    plant = shop(step("weld", minutes=25, exact_quantity=12.5))
    assert "2.5 of 12.5 good" in plant.book("pause", good=2.5).note
    assert (plant.of().good_quantity, minutes_left(plant)) == (2, {"weld": 20})


@pytest.mark.parametrize("days", [0, 3])
@pytest.mark.parametrize("ending", ["cancel", "finish"])
def test_an_ended_job_is_reopened_also_from_the_archive(ending, days):
    plant = shop()
    plant.book("start", operation="pack")
    if ending == "cancel":
        plant.change(JobChange(cancel={"name": "jobs/J1"}))
        with pytest.raises(Failure, match="reopen it"):
            plant.book("finish")
    else:
        plant.book("finish", operation="pack")
    plant.wait(days * DAY)
    assert plant.reopen().state == Job.STATE_OPEN
    assert list(plant.state.running) == [("J1", "pack")] and not plant.state.ended
    assert "Nothing has changed" in plant.reopen().note


def test_a_table_that_comes_again_does_not_bring_back_what_was_taken_back():
    plant, row = shop(), {"since": at(8), "at": at(9), "good": 5}
    plant.book("stretch", **row, flags=["history"])
    plant.book("undo")
    assert "taken back" in plant.book("stretch", **row, flags=["history"]).note
    assert plant.book("stretch", **row).changed


def test_the_camera_resumes_booked_work_and_gets_its_start_back_after_a_mistake():
    plant = shop(step("weld", minutes=40, quantity=40))
    plant.book("stretch", since=at(8), at=at(9), good=10)
    plant.see(work("started"))
    plant.wait(MINUTE)
    plant.see(estimate(50))
    plant.book("progress", at=at(9.5), good=12)
    assert plant.of().outlook.basis == "match"
    plant.book("finish")
    plant.book("undo")
    assert (plant.of().state, plant.of().start_source) == (RUNNING, SOURCE_CAMERA)
    assert stretches(plant.of()) == [(at(8), at(9), ""), (at(18), 0, "")]


def listed(done, status=0):
    cut = step("cut", "saw", 40, quantity=40, listing={"done": done, "status": status})
    return put(job("J1", cut, step("weld", minutes=40, quantity=40)))


def test_an_export_yields_to_the_floor_and_can_be_taken_back():
    plant = shop()
    plant.book("start", operation="cut", at=at(8))
    plant.change(listed(10))
    plant.book("progress", operation="cut", at=at(9), good=25)
    assert plant.of("J1", "cut").good_quantity == 25
    plant.change(listed(30, Listing.STATUS_FINISHED))
    assert minutes_left(plant) == {"weld": 30}
    plant.wait(HOUR)
    plant.book("pause", operation="cut", good=35)
    assert minutes_left(plant) == {"cut": 5, "weld": 40}
    assert stretches(plant.of("J1", "cut")) == [(at(8), at(19), "")]
    for _ in ("the pause", "the export's finish"):
        plant.book("undo", operation="cut")
    assert plant.change(listed(30, Listing.STATUS_FINISHED)) == ["unchanged"]
    assert list(plant.state.running) == [("J1", "cut")]


def test_a_machine_that_reports_every_piece_does_not_swell_its_job():
    plant = shop(step("weld", quantity=500))
    plant.progress(scrap_quantity=1)
    for good in range(1, 101):
        plant.progress(good_quantity=good)
    assert len(plant.of().bookings) == COUNTS_KEPT + 1
    assert (plant.of().good_quantity, plant.of().scrap_quantity) == (100, 1)
