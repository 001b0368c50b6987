"""Quotes, remedies and other previews, and what confirming one records."""

import json
import math
import random
from datetime import datetime

import pytest

from scheduler.domain.commands import scenarios, site_changes
from scheduler.domain.facts import stamp
from scheduler.planning.live.revising import SearchSettings
from scheduler.service.planner.previews.confirming import approve
from scheduler.service.planner.previews.quotes import quote
from scheduler.service.planner.previews.remedies import remedies
from scheduler.service.planner.previews.scenarios import evaluate
from scheduler.service.planner.previews.trial import Basis, finishes_in
from taktsight_api.errors import NotFound
from taktsight_api.v1 import plan_service_pb2 as api
from taktsight_api.v1.site_service_pb2 import CreateDowntimeRequest
from taktsight_api.v1.work_pb2 import Downtime
from tests.domain.plant import DAY, HOUR, MONDAY, job, put, site, step, workshop
from tests.service.planned_plant import PlannedPlant


def basis(plant):
    search = SearchSettings(workers=1, effort=1e5)
    return Basis.of(plant.follower, int(plant.now), search=search)


def confirm(plant, preview):
    """Returns the reason for a refusal."""
    approved = approve(basis(plant), preview)
    if isinstance(approved, str):
        return approved
    plant.do(scenarios.carry_out(plant.state, approved))
    assert plant.follower.improve(math.inf) is None
    return ""


def crowded(seed):
    chance = random.Random(seed)

    def order(name):
        cut = step("cut", "saw", chance.randint(5, 40))
        weld = step("weld", "cell-1|cell-2", chance.randint(20, 90))
        return job(name, cut, weld, due=MONDAY + chance.randint(2, 16) * HOUR)

    return PlannedPlant(workshop(), *(order(f"J{n}") for n in range(30))), order


@pytest.mark.parametrize("seed", range(3))
def test_a_quote_harms_nobody_and_accepting_it_publishes_that_very_plan(seed):
    plant, order = crowded(seed)
    before, rush = finishes_in(plant.state, plant.state.plan), order("rush")
    rush.due_time.seconds, rush.weight = MONDAY + HOUR, 50
    answer, preview = quote(basis(plant), api.QuoteJobRequest(job=rush))
    assert confirm(plant, preview) == ""
    after = finishes_in(plant.state, plant.state.plan)
    assert plant.state.plan == preview.plan
    assert not any(after[name].harms(was) for name, was in before.items())
    assert {e.job for e in answer.effects} == {n for n in before if before[n] != after[n]}
    assert after["rush"].time == answer.finish_time.seconds
    assert plant.state.jobs["rush"].promise_time == answer.lines[0].promise_time


def test_a_quote_makes_a_job_late_only_if_it_is_asked_to():
    plant = PlannedPlant(workshop(), job("J1", due=MONDAY + HOUR))
    rush = job("rush", due=MONDAY + HOUR, weight=100)
    waits, _ = quote(basis(plant), api.QuoteJobRequest(job=rush))
    assert (waits.finish_time.seconds, list(waits.effects)) == (MONDAY + 2 * HOUR, [])
    passes, _ = quote(basis(plant), api.QuoteJobRequest(job=rush, displace=True))
    assert passes.finish_time.seconds == MONDAY + HOUR
    assert [(e.job, e.late_after) for e in passes.effects] == [("J1", True)]


def test_an_order_without_a_due_time_uses_the_slack_of_others():
    plant = PlannedPlant(workshop(), *(job(f"J{n}", due=MONDAY + 9 * DAY) for n in range(5)))
    answer, _ = quote(basis(plant), api.QuoteJobRequest(job=job("new")))
    assert answer.finish_time.seconds == MONDAY + HOUR


def test_a_confirmation_is_refused_after_a_change_that_matters_and_after_no_other():
    plant = PlannedPlant(workshop(), job("J1", step("cut", "saw")))
    _, preview = evaluate(basis(plant), api.EvaluateScenarioRequest(changes=[put(job("rush"))]))
    down = Downtime(resource="cell-1", end_time=stamp(MONDAY + 21 * HOUR))
    plant.do(site_changes.create_downtime(plant.state, "belt", down, plant.now))
    reason = confirm(plant, preview)
    assert reason == "Job rush would now end at Tue 2 Mar 06:00, not at Mon 1 Mar 09:00"
    assert "rush" not in plant.state.jobs

    _, preview = evaluate(basis(plant), preview.request)
    plant.start("J1", "cut")
    plant.change(put(job("J2", step("weld", "cell-2"))))
    assert confirm(plant, preview) == ""
    assert plant.place("rush").end == MONDAY + 22 * HOUR and plant.place("J2").start == MONDAY


def test_pinning_an_operation_where_it_is_moves_nothing():
    plant, _ = crowded(4)
    plan = dict(plant.state.plan)
    pin = {"name": "jobs/J7", "operation_id": "weld"}
    pin["pin"] = {"start_time": stamp(plan["J7", "weld"].start)}
    evaluation, preview = evaluate(basis(plant), api.EvaluateScenarioRequest(pins=[pin]))
    assert not evaluation.moves and not evaluation.effects
    assert confirm(plant, preview) == "" and plant.state.plan == plan


def test_an_earlier_plan_comes_back_with_the_change_that_is_undone():
    plant, _ = crowded(5)
    plan, position = dict(plant.state.plan), plant.state.position
    times = {"start_time": stamp(MONDAY + HOUR), "end_time": stamp(MONDAY + 9 * HOUR)}
    plant.do(
        site_changes.create_downtime(plant.state, "d", Downtime(resource="cell-1", **times), MONDAY)
    )
    assert plant.state.plan != plan
    undo = api.EvaluateScenarioRequest(removed_downtimes=["downtimes/d"], plan_position=position)
    assert confirm(plant, evaluate(basis(plant), undo, plan)[1]) == ""
    assert plant.state.plan == plan


def test_each_remedy_is_tried_and_gives_the_finish_that_it_names():
    shop = site(
        calendars={"day": {"shifts": ["Mon-Fri 08:00-16:00"]}},
        resources={"cell-1": {"calendar": "day"}, "cell-2": {"calendar": "day"}},
    )
    others = [
        job(f"J{n}", step("weld", f"cell-{n}", 300), due=MONDAY + 5 * HOUR, weight=50)
        for n in (1, 2)
    ]
    late = job("late", step("weld", "cell-1|cell-2", 360, quantity=10), due=MONDAY + 12 * HOUR)
    answer, previews = remedies(basis(PlannedPlant(shop, *others, late)), "late")
    assert answer.finish_time.seconds == MONDAY + DAY + 3 * HOUR
    found = {remedy.kind: remedy for remedy in answer.remedies if remedy.on_time}
    assert found.keys() == {"overtime", "resource", "lots", "first"}
    assert found["overtime"].text.endswith(": Mon 1 Mar 16:00-20:00")
    assert not answer.remedies[0].effects and found["first"].effects[0].late_after
    for remedy, preview in zip(answer.remedies, previews, strict=True):
        plant = PlannedPlant(shop, *others, late)
        assert confirm(plant, preview) == ""
        finish = finishes_in(plant.state, plant.state.plan)["late"].time
        assert finish == remedy.finish_time.seconds


def test_from_the_command_line_a_quote_is_accepted_promised_and_put_at_risk(
    running, taktsight, tmp_path
):
    def ask(*words):
        return taktsight(*words, "--server", running.address)

    running.put(job("J1", due=MONDAY + HOUR))
    (tmp_path / "routings.csv").write_text(
        "part,operation,resources,duration\ngear,weld,cell-1,6\n"
    )
    (tmp_path / "new.csv").write_text("job,part,quantity\nQ1,gear,10\n")
    done = ask("quote", "new.csv", "--routings", "routings.csv", "--accept", "--format", "json")
    line = json.loads(done.stdout)
    finish, promise = (datetime.fromisoformat(line[k]).timestamp() for k in ("finish", "promise"))
    assert (line["job"], finish) == ("Q1", MONDAY + 2 * HOUR) and promise > finish
    assert running.plan()["Q1", "weld"].end == finish
    [entry] = running.client.plans.ListChances(api.ListChancesRequest(jobs=["Q1"])).entries
    assert entry.promise_time.seconds == promise
    assert entry.chance.promise_kept >= 0.75 and not entry.chance.at_risk

    shown = ask("quote", "--part", "gear", "--quantity", 5, "--job", "Q2").stdout
    token = shown.split()[-1]
    down = {"resource": "cell-1", "end_time": stamp(MONDAY + 5 * HOUR)}
    running.client.site.CreateDowntime(CreateDowntimeRequest(downtime=down))
    refusal = running.client.plans.ConfirmPreview(api.ConfirmPreviewRequest(preview=token))
    assert not refusal.confirmed and refusal.quote.finish_time.seconds > MONDAY + 5 * HOUR
    assert ask("confirm", refusal.quote.preview).returncode == 0
    head, again = running.head, api.ConfirmPreviewRequest(preview=refusal.quote.preview)
    assert running.client.plans.ConfirmPreview(again).confirmed and running.head == head
    with pytest.raises(NotFound):
        running.client.plans.ConfirmPreview(api.ConfirmPreviewRequest(preview="other"))

    assert "Q1" in ask("schedule", "--at-risk").stdout
    ask("job", "promise", "Q1", "2027-03-05")
    assert "Q1" not in ask("job", "chances", "--at-risk").stdout
    assert "is needed by 2027-03-01 09:00" in ask("job", "remedies", "J1").stdout
