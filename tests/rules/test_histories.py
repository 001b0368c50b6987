"""Random days in a plant that has every rule, with the planner following the log."""

from contextlib import suppress
from random import Random

import pytest

from scheduler.domain import deadlines, snapshot
from scheduler.domain.commands import site_changes
from scheduler.domain.facts import span, stamp
from scheduler.domain.fold import apply
from scheduler.domain.plans import revisions
from scheduler.domain.plans.problems import problem_of
from scheduler.domain.state import State
from scheduler.planning.checks.validator import validate
from scheduler.service.planner.follower import Follower
from taktsight_api.errors import Failure
from taktsight_api.v1.job_service_pb2 import JobChange
from taktsight_api.v1.work_pb2 import Downtime
from tests.domain.plant import DAY, HOUR, MINUTE, Plant, job, put, site, step

JOBS = [f"J{number}" for number in range(5)]


def shop(chance):
    anything = [{"from": "*", "to": "a", "minutes": 20}, {"from": "a", "to": "*", "minutes": 5}]
    return site(
        calendars={
            "early": {"shifts": ["Mon-Fri 06:00-14:00"], "extra": ["2027-03-06 06:00-12:00"]},
            "late": {"shifts": ["Mon-Fri 14:00-22:00"], "closed": ["2027-03-02 15:00-17:00"]},
        },
        resources={
            "m1": {"setups": anything, "speed": chance.choice([0.8, 1, 2])},
            "m2": {"calendar": "early", "extra": chance.choice([[], ["2027-03-01 14:00-20:00"]])},
            "oven": {"batch": True, "capacity": 2, "setups": anything},
            "jig": {},
            "crew": {"capacity": 3, "closed": ["2027-03-01 12:00-13:00"]},
        },
        operators={name: {"skills": ["turn"], "calendar": name} for name in ("early", "late")},
        planning=chance.choice([{}, {"just_in_time": "3600s"}]),
    )


def order(chance, name, now):
    steps = []
    for step_id in "123":
        rules = {
            "skill": "turn",
            "attention_percent": 50,
            "attends_setup": True,
            "family": chance.choice("ab"),
            "transfer": 2,
            "lots": chance.choice([2, 3]),
            "max_lag": span(2 * HOUR),
            "not_before_time": stamp(int(now) + 3 * HOUR),
            "after_jobs": [chance.choice(JOBS)],
        }
        given = dict(chance.sample(sorted(rules.items()), chance.randrange(4)))
        where = chance.choice(["m1", "m1|m2", "oven"])
        steps.append(one := step(step_id, where, chance.choice([0, 30, 400]), quantity=10, **given))
        for option in one.options:
            option.setup.seconds = chance.choice([0, 15 * MINUTE])
            for need, amount in chance.sample([("jig", 1), ("crew", 2)], chance.randrange(3)):
                option.needs.add(resource=need, amount=amount)
    return job(name, *steps, due=int(now) + DAY)


def happen(chance, plant):
    name, kind = chance.choice(JOBS), chance.randrange(14)
    if kind < 4:
        plant.change(put(order(chance, name, plant.now)))
    elif kind < 10:
        action = chance.choice(["start", "start", "progress", "pause", "finish", "undo"])
        counts = {"good": chance.randrange(11)} if action == "progress" or kind == 9 else {}
        plant.book(action, name, chance.choice(["1", "1", "2", "3", "1#2"]), **counts)
    elif kind == 10:
        change = chance.choice(["hold", "resume", "cancel"])
        plant.change(JobChange(**{change: {"name": f"jobs/{name}"}}))
    elif kind == 11:
        whose, end = chance.choice(["m1", "jig", "early"]), stamp(int(plant.now) + 2 * HOUR)
        stop = Downtime(resource=whose, end_time=end)
        plant.do(site_changes.create_downtime(plant.state, f"d{len(plant.log)}", stop, plant.now))
    elif kind == 12:
        plant.do(site_changes.update_site(plant.state, shop(chance), ["*"], plant.now))
    else:
        plant.reopen(name)


@pytest.mark.parametrize("seed", [0, 2, 17, 40])
def test_the_planner_never_fails_and_the_log_replays_to_the_same_state(seed):
    chance = Random(seed)
    plant, follower, fed = Plant(shop(chance)), Follower(State(), 0), 0
    for _ in range(60):
        plant.now += chance.choice([0, MINUTE, HOUR, HOUR, 9 * HOUR])
        plant.do(deadlines.elapse(plant.state, plant.now))
        with suppress(Failure):
            happen(chance, plant)
        follower.take(plant.log[fed:], int(plant.now))
        fed = len(plant.log)
        if draft := follower.repair():
            plant.do(revisions.publish(plant.state, draft))
            faults = validate(problem_of(plant.state, int(plant.now)), plant.state.plan)
            # A start that has passed by less than the tolerance stays as it is.
            assert not [fault for fault in faults if "starts in the past" not in fault]
        assert not follower.failures, follower.failures[0]
    replayed = State()
    for entry in plant.log:
        apply(replayed, entry)
    assert replayed == plant.state == snapshot.load(snapshot.dump(plant.state))
