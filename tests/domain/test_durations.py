"""The pace of counted work, and the durations that finished work teaches."""

import pytest

from scheduler.domain import snapshot
from scheduler.domain.durations.learning import comparison
from scheduler.domain.facts import span
from scheduler.domain.fold import apply
from scheduler.domain.plans.problems import planned_job
from scheduler.domain.state import State
from tests.domain.plant import HOUR, MINUTE, Plant, estimate, job, put, site, step, work, workshop


def order(name="J1", quantity=100, minutes=120, part="shaft", setup=0):
    operation = step("weld", "cell-1|cell-2", minutes, quantity=quantity)
    for option in operation.options if setup else ():
        option.setup.CopyFrom(span(setup * MINUTE))
    return job(name, operation, part=part)


def count(plant, *pairs, job_id="J1"):
    for minutes, good in pairs:
        plant.now += minutes * MINUTE
        plant.book("progress", job_id, good=good)


def started(configured=None, **fields):
    plant = Plant(configured or workshop(), order(**fields))
    plant.book("start", resource="cell-1")
    return plant


def left(plant):
    return plant.of().outlook.remaining.seconds / MINUTE


def run(plant, name, minutes, setup_minutes=0, **fields):
    plant.change(put(order(name, **fields)))
    if setup_minutes:
        plant.book("start", name, resource="cell-1", setup=True)
        plant.now += setup_minutes * MINUTE
    plant.book("start", name, resource="cell-1", operator="post-7")
    plant.now += minutes * MINUTE
    plant.book("finish", name)


def planned(plant, **fields):
    """The minutes of work and of setup that a new order would get, on each cell."""
    [operation] = planned_job(plant.state, order("new", **fields)).operations
    return [(mode.duration_s / MINUTE, mode.setup_s / MINUTE) for mode in operation.modes]


def test_two_counts_outweigh_a_standard_that_is_five_times_too_short():
    plant = started()
    count(plant, (60, 10), (60, 20))
    outlook = plant.of().outlook
    assert left(plant) == pytest.approx(480, rel=0.03)
    assert 340 * MINUTE < outlook.low.seconds < 480 * MINUTE < outlook.high.seconds < 650 * MINUTE
    assert outlook.high.seconds * outlook.low.seconds > 1.02 * outlook.remaining.seconds**2


def test_one_slow_piece_says_less_than_many():
    few, many = started(), started()
    count(few, (1.8, 1))
    count(many, (18, 10), (18, 20), (18, 30))
    assert 1.2 < left(few) / 99 < 1.45 < 1.7 < left(many) / 70 < 1.8


def test_the_pace_is_in_working_time_and_holds_for_paused_work():
    shifts = {"day": {"shifts": ["08:00-09:30", "14:00-20:00"]}}
    plant = started(site(calendars=shifts, default_calendar="day"))
    count(plant, (60, 10))
    plant.now += 5.5 * HOUR
    note = plant.book("pause", good=20).note
    [operation] = planned_job(plant.state, plant.state.jobs["J1"]).operations
    assert operation.modes[0].duration_s == pytest.approx(8 * HOUR, rel=0.03)
    assert "7 h" in note
    plant.now += HOUR
    plant.book("start")
    assert left(plant) == pytest.approx(480, rel=0.03)


def test_a_setup_is_no_part_of_the_pace():
    plant = Plant(workshop(), order(setup=30))
    plant.book("start", resource="cell-1", setup=True)
    plant.now += 3 * HOUR
    plant.book("start")
    count(plant, (12, 10), (12, 20))
    assert left(plant) == pytest.approx(96, abs=0.1)


def test_a_count_that_is_taken_back_leaves_no_trace_in_the_pace():
    plant = started()
    count(plant, (60, 10))
    before = plant.of().outlook.SerializeToString()
    count(plant, (60, 90))
    plant.book("undo")
    assert plant.of().outlook.SerializeToString() == before


def test_a_count_that_arrives_late_counts_by_its_own_time():
    tidy, messy = started(), started()
    count(tidy, (90, 10), (30, 20))
    count(messy, (120, 20))
    messy.book("progress", at=int(messy.now) - 30 * MINUTE, good=10)
    assert messy.of().outlook == tidy.of().outlook


def test_a_start_that_is_booked_with_the_first_count_shows_no_pace():
    plant = started()
    count(plant, (0.2, 50))
    assert left(plant) == 60


def test_a_pause_that_nobody_booked_is_not_the_pace():
    plant = started()
    count(plant, (12, 10), (12, 20), (900, 30), (12, 40))
    assert 72 <= left(plant) < 110


def test_a_cameras_counts_show_the_pace_until_it_estimates():
    plant = started()
    plant.now += 2 * HOUR
    plant.see(work("counted", pieces=20))
    assert (plant.of().outlook.basis, left(plant)) == ("counted", pytest.approx(480, rel=0.06))
    plant.see(estimate(300), work("counted", pieces=21))
    assert left(plant) == 300


def test_a_camera_that_only_knows_the_standard_does_not_overrule_the_pace():
    plant, by_the_clock = started(), estimate(96)
    by_the_clock.estimate.basis = "clock"
    count(plant, (60, 10), (60, 20))
    plant.see(by_the_clock)
    assert left(plant) > 450


def test_overdue_work_gets_more_time_in_a_shop_whose_work_scatters():
    plant = Plant(workshop())
    for number in range(2, 22):
        run(plant, f"J{number}", (40, 360)[number % 2], part="")
    plant.change(put(order()))
    plant.book("start", resource="cell-1")
    assert plant.wait(121 * MINUTE).count("OperationOverran") == 1
    assert left(plant) > 60


def test_a_setup_is_what_the_first_count_took_beyond_the_pace():
    plant = started(setup=30)
    count(plant, (80, 25), (30, 50), (30, 75), (30, 100))
    plant.book("finish")
    [[timed]] = (learned.runs for learned in plant.state.learned.values())
    assert (timed.piece_seconds, timed.setup_seconds) == pytest.approx((72, 50 * MINUTE))


def test_a_site_may_keep_to_its_standards():
    plant = started(site(planning={"durations": "standard"}))
    count(plant, (60, 10), (60, 20))
    assert left(plant) == 96
    plant.book("finish")
    assert planned(plant) == [(120, 0), (120, 0)]


def test_time_and_setup_are_learned_by_part_and_machine_and_shrunk_toward_the_standard():
    plant, seen = Plant(workshop()), []
    for number in range(5):
        run(plant, f"J{number}", 180, setup_minutes=60, setup=30)
        seen.append(planned(plant, setup=30)[0])
    assert 120 < seen[0][0] < seen[-1][0] < 180
    assert seen[-1] == pytest.approx((180, 60), rel=0.1)
    assert planned(plant, quantity=50, minutes=60)[0][0] == pytest.approx(90, rel=0.1)
    assert planned(plant, setup=30)[1] == planned(plant, part="gear", setup=30)[0] == (120, 30)
    [learned] = plant.state.learned.values()
    assert comparison(learned).standard_is_wrong
    assert not any(b"post-7" in r.data for r in plant.log if r.type == "DurationLearned")


def test_a_standard_that_has_been_corrected_is_not_corrected_again():
    plant = Plant(workshop())
    for number in range(4):
        run(plant, f"J{number}", 240)
    assert planned(plant, minutes=240)[0][0] == pytest.approx(240)


@pytest.mark.parametrize("good_runs", [1, 2, 5])
def test_a_forgotten_finish_hardly_moves_what_is_learned(good_runs):
    plant = Plant(workshop())
    for number in range(good_runs):
        run(plant, f"J{number}", 120)
    run(plant, "forgotten", 4_000)
    assert planned(plant)[0][0] < 138
    assert not comparison(*plant.state.learned.values()).standard_is_wrong


def test_a_finish_that_is_taken_back_is_unlearned_and_replay_needs_no_model():
    plant = Plant(workshop())
    run(plant, "J1", 200)
    assert planned(plant)[0][0] > 150
    replayed = State()
    for entry in plant.log:
        apply(replayed, entry)
    assert replayed == plant.state == snapshot.load(snapshot.dump(plant.state))
    plant.book("undo")
    assert planned(plant)[0][0] == 120
    assert not plant.state.learned
    assert not plant.state.misses


def test_the_range_widens_in_a_shop_whose_work_scatters():
    plant = Plant(workshop())
    [before] = planned_job(plant.state, order(part="")).operations
    for number in range(20):
        run(plant, f"J{number}", (40, 360)[number % 2], part="")
    [after] = planned_job(plant.state, order(part="")).operations
    assert after.modes == before.modes
    assert after.spread > 2 * before.spread
