"""A large plan under noisy estimates: few revisions, each of them local."""

import math
from collections import Counter
from random import Random

import pytest

from scheduler.planning.model.plan import MoveKind
from scheduler.planning.model.problem import Running
from scheduler.planning.model.workloads import generated_plant
from tests.planning.making import with_progress
from tests.planning.test_live import Floor


class Morning:
    """A plant whose first plan has settled, with the first operations started as planned."""

    def __init__(self, operations, seed):
        self.whole = generated_plant(operations, seed=seed)
        self.now, self.floor = self.whole.now, Floor(self.whole)
        self.improvements = self.floor.settle(self.now)
        self.started = {key: p for key, p in self.floor.plan.items() if p.start == self.now}
        for key in self.started:
            assert self.estimate(key, 1.0) is None

    def estimate(self, key, factor):
        place, job = self.started[key], self.floor.jobs[key[0]]
        work_s = job.operations[0].durations_s[place.resource]
        running = Running(
            place.resource, self.now, self.now, round(factor * work_s), place.operator
        )
        self.floor.live.change(self.now, [with_progress(job, key[1], running)], [])
        return self.floor.take(self.floor.live.repair(self.now))


@pytest.fixture
def morning():
    return Morning(1_000, seed=11)


def test_a_first_plan_is_bettered_once_and_early_finishes_then_make_nothing_later(morning):
    assert len(morning.improvements) <= 3
    for key in morning.started:
        before = dict(morning.floor.plan)
        revision = morning.estimate(key, 0.6)
        moves = revision.moves if revision else []
        assert len(moves) < 80
        assert all(move.placement.end <= before[move.key].end for move in moves)


def test_noisy_overruns_are_taken_up_locally(morning):
    random, kinds, late, improvements = Random(0), Counter(), 0, 0
    for _ in range(40):
        revision = morning.estimate(random.choice(list(morning.started)), random.uniform(0.9, 1.5))
        better = morning.floor.take(morning.floor.live.improve(morning.now, math.inf, slices=35))
        kinds.update(move.kind for move in (revision.moves if revision else ()))
        late += sum(len(proposal.late_jobs) for proposal in (revision, better) if proposal)
        improvements += better is not None
    assert kinds[MoveKind.REASSIGNED] + kinds[MoveKind.REORDERED] < 40 * 10
    assert kinds[MoveKind.RETIMED] < 40 * 100
    assert late < 40 and improvements <= 3
