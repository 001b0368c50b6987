import math

import pytest

from scheduler.domain.commands import job_changes
from scheduler.domain.facts import span, stamp
from scheduler.domain.plans.problems import problem_of
from scheduler.domain.work.jobs import Capabilities, job_faults, predecessors
from taktsight_api.errors import AlreadyExists, BadInput, Failure, Stale
from taktsight_api.v1 import job_service_pb2 as api
from taktsight_api.v1.work_pb2 import Job, Pin
from tests.domain.plant import DAY, HOUR, MONDAY, Plant, job, put, step, workshop


def pin(plant, job_id, at):
    request = api.PinOperationRequest(
        name=f"jobs/{job_id}", operation_id="weld", pin=Pin(start_time=stamp(at))
    )
    return plant.do(job_changes.pin(plant.state, request, plant.now))


def test_operations_run_in_their_listed_order_unless_they_name_predecessors():
    routing = job(
        "J1", step("cut"), step("left"), step("right", after=["cut"]),
        step("buy", independent=True),
        step("join", after=["left", "right", "buy"]),
    )  # fmt: skip
    assert predecessors(routing) == {
        "cut": (), "left": ("cut",), "right": ("cut",), "buy": (), "join": ("left", "right", "buy"),
    }  # fmt: skip


@pytest.mark.parametrize(
    ("definition", "field", "words"),
    [
        (job("J1", step("a", "mill")), "operations[0].options[0].resource", "no resource 'mill'"),
        (job("J1", step("a", "SAW")), "operations[0].options[0].resource", "it has 'saw'"),
        (job("J1", step("a", "saw|saw")), "operations[0].options[1].resource", "twice"),
        (job("J1", step("a", minutes=-1)), "operations[0].options[0].duration", "negative"),
        (job("J1", step("a", minutes=1e7)), "operations[0].options[0].duration", "5 years"),
        (job("J1", step("a", lag={"nanos": 2 * 10**9})), "operations[0].lag", "nanos"),
        (job("J1", step("a", lag=span(-5))), "operations[0].lag", "negative"),
        (job("J1", step("a", after=["b"]), step("b")), "operations[0].after", "a -> b -> a"),
        (job("J1", step("a", after=["a"])), "operations[0].after", "cycle"),
        (job("J1", step("a", after=["z"])), "operations[0].after", "'z'"),
        (job("J1", step("a"), step("a")), "operations[1].operation_id", "two operations"),
        (job("J1", step("a", skill="tig")), "operations[0].skill", "'tig'"),
        (job("J1", step("a", quantity=-1)), "operations[0].quantity", "-1"),
        (job("J1", step("a\nb")), "operations[0].operation_id", "line break"),
        (
            job("J1", step("a", pin=Pin(start_time=stamp(1), resource="saw"))),
            "operations[0].pin.resource",
            "saw",
        ),
        (job("J1", weight=math.nan), "weight", "nan"),
        (job("J1", due=-1), "due_time", "1970"),
        (job("J" * 201), "name", "200 characters"),
        (Job(name="jobs/J1"), "operations", "needs 1 to"),
    ],
)
def test_a_faulty_job_is_refused_by_field_and_name(definition, field, words):
    [fault] = job_faults(definition, Capabilities(workshop()))
    assert fault.field == field
    assert words in str(fault)


def test_a_batch_with_one_bad_change_changes_nothing():
    plant = Plant(workshop())
    with pytest.raises(BadInput) as refusal:
        plant.change(put(job("J1")), put(job("J2", step("weld", "mill"))))
    assert refusal.value.field == "changes[1].update.job.operations[0].options[0].resource"
    assert not plant.state.jobs


def test_putting_the_same_job_again_records_nothing():
    plant = Plant(workshop(), job("J1", due=MONDAY + DAY))
    plant.start()
    position = plant.state.position
    assert plant.change(put(job("J1", due=MONDAY + DAY))) == ["unchanged"]
    assert plant.state.position == position


def test_a_changed_job_keeps_its_progress_and_running_work_follows_the_new_duration():
    plant = Plant(workshop(), job("J1", step("cut", "saw"), step("weld")))
    plant.finish(operation="cut")
    plant.start()
    assert plant.change(put(job("J1", step("cut", "saw"), step("weld", minutes=90)))) == ["changed"]
    assert plant.of(operation="cut").finish_time.seconds == MONDAY
    assert plant.of().outlook.remaining.seconds == 90 * 60
    assert plant.state.running["J1", "weld"].options[0].duration.seconds == 90 * 60


def test_an_operation_that_has_started_cannot_be_dropped():
    plant = Plant(workshop(), job("J1"))
    plant.start()
    with pytest.raises(Failure, match="weld has started"):
        plant.change(put(job("J1", step("paint"))))


def test_an_update_without_a_mask_changes_only_what_it_gives():
    plant = Plant(workshop(), job("J1", due=MONDAY + DAY, weight=3))
    plant.change(api.JobChange(update={"job": {"name": "jobs/J1", "weight": 0}}))
    changed = plant.state.jobs["J1"]
    assert (changed.weight, changed.due_time.seconds, len(changed.operations)) == (
        0,
        MONDAY + DAY,
        1,
    )
    plant.change(
        api.JobChange(update={"job": {"name": "jobs/J1"}, "update_mask": {"paths": ["due_time"]}})
    )
    assert not plant.state.jobs["J1"].HasField("due_time")


def test_a_caller_cannot_set_what_is_output_only():
    given = job("J1", step("weld", progress={"state": "STATE_FINISHED"}), state="STATE_CANCELLED")
    plant = Plant(workshop(), given)
    assert plant.state.jobs["J1"].state == Job.STATE_OPEN
    assert not plant.of().state


def test_a_stale_etag_is_refused_but_a_report_does_not_make_it_stale():
    plant = Plant(workshop(), job("J1"))
    etag = plant.state.jobs["J1"].etag
    plant.start()
    plant.change(api.JobChange(hold={"name": "jobs/J1", "etag": etag}))
    with pytest.raises(Stale):
        plant.change(api.JobChange(resume={"name": "jobs/J1", "etag": etag}))


def test_a_held_job_is_withheld_and_a_cancelled_one_leaves_the_problem_and_the_plan():
    plant = Plant(workshop(), job("J1"), job("J2"))
    plant.plan({("J2", "weld"): ("cell-1", MONDAY, MONDAY + HOUR)})
    plant.start("J2")
    plant.change(
        api.JobChange(hold={"name": "jobs/J1", "reason": "no steel"}),
        api.JobChange(cancel={"name": "jobs/J2"}),
    )
    [held] = problem_of(plant.state, MONDAY).jobs
    assert held.withheld == "on hold: no steel"
    assert not plant.state.plan and not plant.state.running


def test_an_import_does_not_bring_back_a_cancelled_or_closed_job():
    plant = Plant(workshop(), job("J1"), job("J2"))
    plant.finish("J1")
    assert plant.wait(DAY) == ["JobClosed"]
    plant.change(api.JobChange(cancel={"name": "jobs/J2"}))
    assert plant.change(put(job("J1")), put(job("J2"))) == ["skipped", "skipped"]
    with pytest.raises(AlreadyExists):
        plant.change(api.JobChange(create={"job_id": "J1", "job": job("J1")}))


def test_a_further_operation_opens_a_finished_job_again():
    plant = Plant(workshop(), job("J1"))
    plant.finish()
    plant.change(put(job("J1", step("weld"), step("rework"))))
    assert plant.state.jobs["J1"].state == Job.STATE_OPEN
    assert plant.wait(2 * DAY) == []


def test_a_pin_that_clashes_is_refused_with_both_names():
    plant = Plant(workshop(), job("J1"), job("J2"))
    pin(plant, "J1", MONDAY + HOUR)
    with pytest.raises(BadInput, match=r"J1.*J2|J2.*J1"):
        pin(plant, "J2", MONDAY + 1.5 * HOUR)
    assert pin(plant, "J2", MONDAY + 2 * HOUR) == ["OperationPinned"]


def test_a_planners_pin_survives_an_import_and_a_files_pin_goes_with_its_cell():
    pinned = job("J2", step("weld", pin=Pin(start_time=stamp(MONDAY + 5 * HOUR))))
    plant = Plant(workshop(), job("J1"), pinned)
    pin(plant, "J1", MONDAY + HOUR)
    assert plant.change(put(job("J1")), put(job("J2"))) == ["unchanged", "changed"]
    assert plant.state.operations["J1", "weld"].HasField("pin")
    assert not plant.state.operations["J2", "weld"].HasField("pin")


def test_a_promise_comes_from_no_plan_outlasts_an_export_and_is_withdrawn_by_name():
    plant = Plant(workshop(), job("J1"))
    plant.plan({("J1", "weld"): ("cell-1", MONDAY, MONDAY + HOUR)})
    assert not plant.state.jobs["J1"].HasField("promise_time")
    plant.change(put(job("J1", promise_time=stamp(MONDAY + DAY))))
    assert plant.change(put(job("J1"))) == ["unchanged"]
    assert problem_of(plant.state, MONDAY).jobs[0].promise == MONDAY + DAY
    withdrawal = {"job": {"name": "jobs/J1"}, "update_mask": {"paths": ["promise_time"]}}
    plant.change(api.JobChange(update=withdrawal))
    assert problem_of(plant.state, MONDAY).jobs[0].promise is None


def test_a_pin_in_the_minute_of_the_planned_start_is_a_pin_at_that_start():
    plant = Plant(workshop(), job("J1"))
    plant.plan({("J1", "weld"): ("cell-1", MONDAY + HOUR + 37, MONDAY + 2 * HOUR + 37)})
    pin(plant, "J1", MONDAY + HOUR)
    assert plant.state.operations["J1", "weld"].pin.start_time.seconds == MONDAY + HOUR + 37
