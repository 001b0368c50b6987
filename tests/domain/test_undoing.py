"""Taking a planner's change back."""

import pytest

from scheduler.domain import snapshot
from scheduler.domain.commands import scenarios, site_changes
from scheduler.domain.commands.undoing import undoing
from scheduler.domain.facts import stamp
from scheduler.domain.plans.problems import problem_of
from taktsight_api.errors import Stale
from taktsight_api.v1.job_service_pb2 import JobChange
from taktsight_api.v1.plan_service_pb2 import EvaluateScenarioRequest as Scenario
from tests.domain.plant import HOUR, MONDAY, Plant, job, site, step, workshop


def update(**fields):
    return {
        "update": {"job": {"name": "jobs/J1", **fields}, "update_mask": {"paths": list(fields)}}
    }


def pin(hours):
    place = {"start_time": stamp(MONDAY + hours * HOUR)}
    return {"name": "jobs/J1", "operation_id": "weld", "pin": place}


BELT = {"name": "downtimes/belt", "resource": "saw", "start_time": stamp(MONDAY - HOUR)}
RUSH = {"create": {"job_id": "R-1", "job": job("R-1")}}
CHANGES = {
    "due date": Scenario(changes=[update(due_time=stamp(MONDAY), weight=4)]),
    "promise": Scenario(changes=[update(promise_time=stamp(MONDAY))]),
    "quantity": Scenario(changes=[update(quantity=25)]),
    "hold": Scenario(changes=[{"hold": {"name": "jobs/J1"}}]),
    "resume": Scenario(changes=[{"resume": {"name": "jobs/held"}}]),
    "cancel": Scenario(changes=[{"cancel": {"name": "jobs/held"}}]),
    "rush order": Scenario(changes=[RUSH]),
    "moved pin": Scenario(pins=[pin(5)]),
    "unpin": Scenario(unpins=[{"name": "jobs/J1", "operation_id": "weld"}]),
    "new downtime": Scenario(downtimes=[BELT | {"name": "downtimes/new", "resource": "cell-2"}]),
    "ended downtime": Scenario(downtimes=[BELT | {"end_time": stamp(MONDAY)}]),
    "site": Scenario(site={"site": site(planning={"freeze_minutes": 30})}),
}


def make(plant, scenario):
    """Returns a function that undoes it."""
    before = snapshot.load(snapshot.dump(plant.state))
    plant.do(scenarios.facts_of(plant.state, scenario, (), MONDAY))
    after = snapshot.load(snapshot.dump(plant.state))
    return lambda: make(plant, undoing(before, after, plant.state, MONDAY))


@pytest.fixture
def plant():
    plant = Plant(workshop(), job("J1", step("weld", quantity=10), due=MONDAY + HOUR), job("held"))
    hold = {"hold": {"name": "jobs/held", "reason": "no steel"}}
    make(plant, Scenario(changes=[hold], downtimes=[BELT], pins=[pin(2)]))
    return plant


@pytest.mark.parametrize("name", CHANGES)
def test_an_undone_change_leaves_the_planner_the_problem_that_it_had(plant, name):
    before = problem_of(plant.state, MONDAY)
    undo = make(plant, CHANGES[name])
    assert problem_of(plant.state, MONDAY) != before
    undo()
    assert problem_of(plant.state, MONDAY) == before
    assert not plant.state.past_stops


def test_what_others_have_changed_since_stays(plant):
    undo = make(plant, Scenario(changes=[update(weight=4)], site=CHANGES["site"].site))
    make(plant, Scenario(changes=[update(due_time=stamp(MONDAY))]))
    plant.do(site_changes.update_site(plant.state, site(timezone="Europe/Berlin"), ()))
    undo()
    changed, settings = plant.state.jobs["J1"], plant.state.site
    assert (changed.HasField("weight"), changed.due_time.seconds) == (False, MONDAY)
    assert (settings.planning.freeze_minutes, settings.timezone) == (0, "Europe/Berlin")


def test_a_value_that_was_changed_again_and_work_that_has_started_are_not_undone(plant):
    undo_weight = make(plant, Scenario(changes=[update(weight=4)]))
    undo_rush = make(plant, CHANGES["rush order"])
    make(plant, Scenario(changes=[update(weight=5)]))
    plant.start("R-1")
    with pytest.raises(Stale, match="job J1 has been changed again"):
        undo_weight()
    with pytest.raises(Stale, match="R-1 has started"):
        undo_rush()


def test_the_id_of_an_undone_order_can_be_used_again(plant):
    make(plant, CHANGES["rush order"])()
    again = {"job_id": "R-1", "job": job("R-1", step("cut", "saw"))}
    assert plant.change(JobChange(create=again))[-1] == "created"
    assert [job.operations[0].name for job in problem_of(plant.state, MONDAY).jobs][-1] == "cut"


def test_another_quantity_scales_counted_steps_and_their_lots_and_can_be_undone():
    turn, bake = step("turn", "saw", 100, quantity=100, lots=2), step("bake", "cell-2", 240)
    plant = Plant(workshop(), job("J1", turn, bake))

    def sizes():
        steps = plant.state.jobs["J1"].operations
        return [(one.quantity, one.options[0].duration.seconds // 60) for one in steps]

    undo = make(plant, Scenario(changes=[update(quantity=151)]))
    assert sizes() == [(76, 76), (75, 75), (0, 240)]
    undo()
    assert sizes() == [(50, 50), (50, 50), (0, 240)]
