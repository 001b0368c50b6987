import math

import pytest

from scheduler.domain import snapshot
from scheduler.domain.cameras.briefing import brief
from scheduler.domain.cameras.stations import station_statuses
from scheduler.domain.commands import site_changes
from scheduler.domain.facts import span
from scheduler.domain.plant.site import check_site
from scheduler.domain.reporting.stations import station_figures
from taktsight_api.errors import BadInput
from taktsight_api.v1.observation_pb2 import Observation
from taktsight_api.v1.station_pb2 import StationState
from taktsight_api.v1.work_pb2 import Downtime, Progress
from tests.domain.plant import MONDAY, Plant, job, sight, site, step, work, workshop


def station(state, lasted_s=0, long_stop=False, **tally):
    seen = {"resource": "cell-1", "state": f"STATION_STATE_{state.upper()}", "tally": tally or None}
    return Observation(station=seen | {"lasted": span(lasted_s), "long_stop": long_stop})


def pressing(recipe=None, **resource):
    shop = workshop(**resource)
    if recipe:
        shop.MergeFrom(site(recipes={"gear": recipe}))
    plant = Plant(shop, *(job(n, step("weld", quantity=400, recipe="gear")) for n in ("J1", "J2")))
    plant.plan({("J2", "weld"): ("cell-1", MONDAY + 9_000, MONDAY + 12_600)})
    plant.see(sight("seeing"), work("started"))
    return plant


def strokes(plant, cycles, cycle_s=2.0, **link):
    plant.now += cycles * cycle_s
    tally = {"cycles": cycles, "cycle_seconds": cycle_s, "running_seconds": cycles * cycle_s}
    link = link or {"follows_on": True}
    return plant.see(station("running", job="J1", operation="weld", **tally, **link))


def task(plant):
    return brief(plant.state, "cam", plant.now).stations[0].task


def state_of(plant):
    return StationState.Name(station_statuses(plant.state)[0].state)[14:].lower()


@pytest.mark.parametrize(
    ("cycles", "booked", "ratio"), [(101, 10, 0.1), (49, 200, 4), (30, 29, 1), (100, 150, 1.5)]
)
def test_a_booked_count_teaches_the_ratio_for_later_operations(cycles, booked, ratio):
    plant = pressing()
    strokes(plant, cycles, from_start=True)
    assert plant.progress(good_quantity=booked - 2, scrap_quantity=2)[0] == "RatioLearned"
    strokes(plant, cycles)
    assert "RatioLearned" not in plant.finish(good_quantity=2 * booked - 2)
    plant.state = snapshot.load(snapshot.dump(plant.state))
    assert (task(plant).job, task(plant).learned.pieces_per_cycle) == ("J2", ratio)


def test_a_corrected_booking_corrects_the_ratio():
    plant = pressing()
    strokes(plant, 50, from_start=True)
    plant.progress(good_quantity=250)
    plant.progress(good_quantity=25)
    assert task(plant).learned.pieces_per_cycle == 0.5


def test_cycles_since_the_last_tally_count_towards_a_booking():
    plant = pressing()
    strokes(plant, 5, from_start=True)
    plant.now += 30
    plant.progress(good_quantity=20)
    assert task(plant).learned.pieces_per_cycle == 1


def test_a_camera_that_missed_cycles_learns_between_two_later_bookings():
    plant = pressing()
    strokes(plant, 20, from_start=True)
    plant.see(sight("covered"))
    plant.now += 100
    assert "RatioLearned" not in plant.progress(good_quantity=140)
    plant.now += 2
    plant.see(sight("seeing"))
    strokes(plant, 10)
    plant.now += 10
    assert "RatioLearned" not in plant.progress(good_quantity=172)
    strokes(plant, 15)
    plant.progress(good_quantity=202)
    assert task(plant).learned.pieces_per_cycle == 2


def test_a_stated_ratio_is_told_to_the_camera_and_not_learned():
    plant = pressing({"cycles_per_piece": 10})
    strokes(plant, 50, from_start=True)
    assert plant.progress(good_quantity=50) == ["ProgressReported"]
    assert task(plant).pieces_per_cycle == 0.1
    plant.state.operations["J1", "weld"].pieces_per_cycle = 4
    assert task(plant).pieces_per_cycle == 4


def test_an_assumed_count_is_marked_and_finishes_nothing():
    plant = pressing(camera_finishes=True)
    assumed = work("finished", pieces=400)
    assumed.work.assumed = True
    assert plant.see(assumed) == ["PiecesCounted", "WorkAdvised"]
    assert (plant.of().state, plant.of().count_assumed) == (Progress.STATE_RUNNING, True)
    plant.see(work("counted", pieces=40))
    assert (plant.of().counted_quantity, plant.of().count_assumed) == (40, False)


def test_a_count_on_its_way_does_not_undo_a_booking():
    plant = pressing()
    plant.progress(good_quantity=3)
    late = work("counted", pieces=30)
    late.work.booked_pieces = 0
    plant.see(late)
    assert plant.of().counted_quantity == 3


@pytest.mark.parametrize("ordered", [True, False])
def test_a_long_stop_is_announced_until_the_station_runs_again(ordered):
    plant = pressing() if ordered else Plant(workshop())
    plant.see(station("running"))
    plant.now += 400
    assert plant.see(station("standing", 390)) == ["StationChanged"]
    assert plant.log[-1].observed_us == (MONDAY + 10) * 10**6
    plant.see(station("standing", 390, long_stop=True))
    assert (plant.alarm.kind, plant.alarm.resource) == ("station_stopped", "cell-1")
    plant.see(station("running"))
    plant.wait(60)
    assert (state_of(plant), plant.state.alarms) == ("running", {})


@pytest.mark.parametrize("reason", ["finished", "counted", "downtime", "frozen"])
def test_a_stop_with_a_known_reason_is_not_announced(reason):
    plant = pressing()
    strokes(plant, 5)
    match reason:
        case "finished":
            plant.finish()
        case "counted":
            plant.see(work("finished", pieces=400))
        case "downtime":
            downtime = Downtime(resource="cell-1")
            plant.do(site_changes.create_downtime(plant.state, "d", downtime, plant.now))
        case "frozen":
            plant.see(sight("frozen"))
    plant.now += 400
    plant.see(station("standing", 400, long_stop=True))
    assert "station_stopped" not in {alarm.kind for alarm in plant.state.alarms.values()}
    assert state_of(plant) == ("unspecified" if reason == "frozen" else "standing")


def test_a_restarted_camera_does_not_know_whether_its_station_runs():
    plant = pressing()
    strokes(plant, 5)
    plant.see(sight("seeing"), run="run-2")
    assert state_of(plant) == "unspecified"


@pytest.mark.parametrize("bad", [{"cycles": -1}, {"running_seconds": math.nan}])
def test_a_tally_that_cannot_be_true_is_dropped(bad):
    assert pressing().see(station("running", **bad)) == []


def test_tallies_give_availability_performance_and_cycle_times():
    plant = Plant(workshop())
    plant.see(station("running", running_seconds=100, cycles=50, cycle_seconds=2))
    plant.see(station("running", running_seconds=200, cycles=50, cycle_seconds=4))
    plant.see(station("standing", standing_seconds=100, stops=1))

    def figures():
        tallies = [record for record in plant.log if record.type == "CyclesCounted"]
        return station_figures(tallies, 0, math.inf)[0]

    found = figures()
    assert (found.availability, found.stops) == (0.75, 1)
    assert (found.cycles, found.cycle_seconds, found.spread_seconds) == (100, 3, 1)
    assert (found.performance, found.performance_basis) == (200 / 300, "best cycle")
    rated = {"running_seconds": 100, "cycles": 10, "cycle_seconds": 10, "standard_seconds": 120}
    plant.see(station("running", **rated))
    assert (figures().performance, figures().performance_basis) == (0.8, "both")


@pytest.mark.parametrize(
    ("more", "field"),
    [
        ({"recipes": {"gear": {}}}, "recipes.gear"),
        ({"recipes": {"gear": {"cycles_per_piece": 0}}}, "recipes.gear.cycles_per_piece"),
        ({"recipes": {"gear": {"cycles_per_piece": 2, "pieces_per_cycle": 2}}}, "recipes.gear"),
        ({"resources": {"a": {"camera": "c", "line": [{"x": 0.5}]}}}, "resources.a.line"),
        ({"resources": {"a": {"camera": "c", "line": [{}, {"x": 640}]}}}, "resources.a.line"),
        ({"resources": {"a": {"line": [{}, {"x": 1}]}}}, "resources.a.line"),
        ({"resources": {"a": {"stop_minutes": -1}}}, "resources.a.stop_minutes"),
    ],
)
def test_a_site_with_a_wrong_ratio_or_line_is_refused(more, field):
    with pytest.raises(BadInput) as refusal:
        check_site(site(**more))
    assert refusal.value.field == field
