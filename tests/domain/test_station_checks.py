import pytest

from scheduler.domain.apply_facts import record
from scheduler.domain.commands import bookings
from scheduler.domain.commands.station_checks import etag_of
from taktsight_api.errors import Failure, Forbidden, Stale
from taktsight_api.v1.job_service_pb2 import BookRequest
from tests.domain.plant import Plant, job, site, step, work, workshop


def tap(plant, kind, *names, operation="weld", stations=(), etag="", confirmed=False, **fields):
    action = {"undo": True} if kind == "undo" else {"booking": {"kind": f"KIND_{kind.upper()}"}}
    action.get("booking", {}).update(fields)
    entries = [
        {"name": f"jobs/{n}", "operation_id": operation, "etag": etag} | action for n in names
    ]
    request = BookRequest(entries=entries, ask_first=True, confirmed=confirmed)
    facts = bookings.book(plant.state, request, {}, plant.now, stations)
    return record(plant.state, facts, "test", plant.now, plant.log)


def doubts(plant, *arguments, **options):
    position = plant.state.position
    with pytest.raises(Failure) as question:
        tap(plant, *arguments, **options)
    assert plant.state.position == position
    return " ".join(question.value.details["doubts"])


def test_a_start_beyond_capacity_is_a_question_for_a_person_and_a_fact_from_an_mes():
    plant = Plant(workshop(), job("J1"), job("J2"), job("J3"))
    assert doubts(plant, "start", "J1", "J2") == "cell-1 is still running J1 · weld."
    tap(plant, "start", "J1")
    assert not tap(plant, "start", "J1").results[0].changed
    assert doubts(plant, "start", "J2") == "cell-1 is still running J1 · weld."
    tap(plant, "start", "J2", confirmed=True)
    plant.start("J3")
    assert len(plant.state.running) == 3


def test_what_only_a_camera_has_started_is_no_obstacle():
    plant = Plant(workshop(), job("J1"), job("J2"))
    plant.see(work("started"))
    assert list(plant.state.running) == [("J1", "weld")]
    tap(plant, "start", "J2")
    assert list(plant.state.running) == [("J2", "weld")]


def test_a_batch_starts_together_and_nothing_joins_it_later():
    loads = (job(name, step("weld", "oven", family="steel")) for name in "ABC")
    plant = Plant(site(resources={"oven": {"capacity": 3, "batch": True}}), *loads)
    tap(plant, "start", "A", "B")
    plant.now += 1800
    assert doubts(plant, "start", "C") == "oven is still running A · weld and B · weld."


def test_a_fixture_that_another_machine_holds_is_questioned():
    jobs = [job(name, step("weld", name)) for name in "AB"]
    for one in jobs:
        one.operations[0].options[0].needs.add(resource="jig")
    plant = Plant(site(resources={"A": {}, "B": {}, "jig": {}}), *jobs)
    tap(plant, "start", "A")
    assert doubts(plant, "start", "B") == "jig is still in use for A · weld."


def test_a_step_may_start_unasked_once_its_first_transfer_batch_is_done():
    steps = step("cut", "saw", quantity=100, transfer=10), step("weld", quantity=100)
    plant = Plant(workshop(), job("J1", *steps))
    plant.start(operation="cut")
    assert "It follows cut" in doubts(plant, "start", "J1")
    plant.progress(operation="cut", good_quantity=10)
    assert tap(plant, "start", "J1").results[0].changed


def test_a_count_that_falls_is_questioned_and_one_from_an_old_page_is_refused():
    plant = Plant(workshop(), job("J1", step("weld", quantity=30)))
    plant.start()
    etag = etag_of(plant.state.operations["J1", "weld"])
    plant.see(work("counted", pieces=9))
    tap(plant, "progress", "J1", good=12, etag=etag)
    assert "12 good pieces are booked already" in doubts(plant, "progress", "J1", good=5)
    for kind in ("finish", "undo"):
        with pytest.raises(Stale, match="12 of 30 good"):
            tap(plant, kind, "J1", etag=etag, confirmed=True)


def test_an_operator_takes_over_waiting_work_and_touches_nothing_at_another_station():
    either = (job(name, step("weld", "cell-1|cell-2")) for name in ("J1", "J2"))
    plant = Plant(workshop(), *either, job("cut", step("weld", "saw")))
    plant.plan({("J2", "weld"): ("cell-2", 1, 2)})
    plant.start(resource="cell-2")
    here = {"stations": ["cell-1"], "confirmed": True}
    for name in ("J1", "J2", "cut"):
        for kind in ("start", "pause", "undo"):
            with pytest.raises(Forbidden):
                tap(plant, kind, name, **here)
        with pytest.raises(Forbidden):
            tap(plant, "finish", name, resource="cell-1", **here)
    for name in ("J1", "cut"):
        with pytest.raises(Forbidden):
            tap(plant, "start", name, resource="cell-1", **here)
    tap(plant, "start", "J2", resource="cell-1", **here)
    assert tap(plant, "undo", "J2", **here).results[0].changed
