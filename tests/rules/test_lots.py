"""Lots in the domain: splitting, bookings on the whole step, exports and later steps."""

from hypothesis import given
from hypothesis import strategies as st

from scheduler.domain import snapshot
from scheduler.domain.commands import job_changes
from scheduler.domain.commands.exports import ExportIntake
from scheduler.domain.work.jobs import quantity_of
from scheduler.domain.work.remainders import good_of, to_make
from taktsight_api.v1.job_service_pb2 import Export
from taktsight_api.v1.work_pb2 import Listing, Progress
from tests.domain.plant import HOUR, MONDAY, Plant, job, put, step

WAITING, RUNNING, FINISHED = Progress.State.values()


def order(lots=2, quantity=100, later_lots=0, **fields):
    cut = step("cut", "a|b", 200, quantity=quantity, lots=lots, **fields)
    return job("J1", cut, step("weld", "c", quantity=quantity, lots=later_lots))


def standing(plant):
    steps = plant.state.jobs["J1"].operations
    return {one.operation_id: (one.progress.state, good_of(one.progress)) for one in steps}


def export(plant, definition):
    intake = ExportIntake(plant.state, Export())
    decisions = job_changes.decide_batch(plant.state, [put(definition)], {}, plant.now, intake)
    plant.do(job_changes.facts_of(decisions))
    return [(one.operation, one.field, one.before, one.after) for one in intake.remarks.differences]


@given(st.integers(2, 20), st.integers(20, 10_000))
def test_lots_are_as_equal_as_whole_pieces_allow_and_add_up(count, quantity):
    plant = Plant(None, order(count, quantity))
    *lots, _ = plant.state.jobs["J1"].operations
    pieces = [lot.quantity for lot in lots]
    assert (len(lots), sum(pieces)) == (count, quantity) and max(pieces) - min(pieces) <= 1
    assert sum(lot.options[0].duration.seconds for lot in lots) == 12_000
    stored = job("J1", *plant.state.jobs["J1"].operations)
    assert plant.change(put(order(count, quantity))) == plant.change(put(stored)) == ["unchanged"]


def test_the_number_of_lots_changes_until_one_is_booked_and_finished_lots_keep_their_pieces():
    plant = Plant(None, order())
    assert export(plant, order(4)) == [("cut", "lots", "2", "4")]
    plant.book("finish", operation="cut#1")
    export(plant, order(0, 145))
    assert [quantity_of(s) for s in plant.state.jobs["J1"].operations] == [25, 40, 40, 40, 145]


def test_a_booking_on_the_whole_step_is_spread_over_its_lots_and_taken_back_whole():
    plant = Plant(None, order())
    plant.book("start", operation="cut", resource="a")
    assert not plant.book("start", operation="cut", resource="a").changed
    plant.wait(HOUR)
    plant.book("progress", operation="cut", good=70)
    before = standing(plant)
    assert before == {"cut#1": (RUNNING, 50), "cut#2": (WAITING, 20), "weld": (WAITING, 0)}
    plant.wait(HOUR)
    plant.finish(operation="cut", good_quantity=93)
    assert to_make(plant.state.operations["J1", "weld"]) == 93
    plant.book("undo", operation="cut")
    assert standing(plant) == before


def test_a_booking_with_a_resource_means_the_lot_that_runs_there():
    plant = Plant(None, order())
    for resource in "ab":
        plant.book("start", operation="cut", resource=resource)
    plant.book("finish", operation="cut", resource="b")
    assert standing(plant)["cut#1"] == (RUNNING, 0) and standing(plant)["cut#2"] == (FINISHED, 50)


def test_a_table_of_stretches_fills_the_lots_and_may_come_again():
    plant = Plant(None, order())
    for _ in range(2):
        for hours, good in ((4, 30), (2, 40)):
            times = {"since": MONDAY - hours * HOUR, "at": MONDAY - (hours - 1) * HOUR}
            plant.book("stretch", "J1", "cut", resource="a", good=good, flags=["history"], **times)
        assert list(standing(plant).values())[:2] == [(FINISHED, 50), (WAITING, 20)]


def test_an_exports_count_is_for_the_whole_step_and_counts_the_floors_pieces_once():
    plant = Plant(None, order())
    plant.book("progress", operation="cut#2", good=30)
    export(plant, order(listing=Listing(done=30)))
    assert [good for _, good in standing(plant).values()] == [0, 30, 0]
    assert ("cut", "done", "30", "90") in export(plant, order(listing=Listing(done=90)))
    assert list(standing(plant).values())[:2] == [(FINISHED, 50), (WAITING, 40)]


def test_a_later_step_finishes_no_lot_until_it_has_all_the_pieces():
    plant = Plant(None, order(later_lots=2))
    plant.book("finish", operation="cut#1")
    plant.wait(HOUR)
    plant.book("finish", operation="weld#1")
    assert standing(plant)["cut#2"] == (WAITING, 0)
    plant.book("progress", operation="weld#2", good=20)
    assert plant.of("J1", "cut#2").passed_quantity == 20
    plant.book("finish", operation="weld#2")
    assert standing(plant)["cut#2"][0] == FINISHED


def test_lost_pieces_stay_whole_in_later_lots():
    plant = Plant(None, order(0, later_lots=2))
    plant.book("finish", operation="cut", good=97)
    assert sorted(map(to_make, plant.state.jobs["J1"].operations[1:])) == [48, 49]


def test_a_snapshot_keeps_needs_handovers_and_parents():
    needs = (("crew", 3), ("jig", 1))
    plant = Plant(None, job("W"), job("P", step("weld", after_jobs=["W"])))
    place = ("cell-1", MONDAY, MONDAY + 9 * HOUR, None, "a", "", needs, ((MONDAY + HOUR, "b"),))
    plant.plan({("W", "weld"): place})
    assert plant.state.plan["W", "weld"] == place and plant.state.parents == {"W": {"P"}}
    assert snapshot.load(snapshot.dump(plant.state)) == plant.state
