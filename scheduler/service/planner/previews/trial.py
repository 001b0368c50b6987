"""A scenario on a copy of the state: the real commands, the real repair and the real search."""

import math
import uuid
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from scheduler.domain import snapshot
from scheduler.domain.apply_facts import record
from scheduler.domain.commands import scenarios
from scheduler.domain.facts import optional_stamp
from scheduler.domain.field_masks import copy_of
from scheduler.domain.plans.views import is_late, planned_finish
from scheduler.domain.plant.site import tolerance_s
from scheduler.domain.records import Record
from scheduler.domain.state import State
from scheduler.domain.work.jobs import is_open, promise_of
from scheduler.planning.live.planner import LivePlanner
from scheduler.planning.live.revising import SearchSettings
from scheduler.planning.model.plan import Plan, Proposal
from scheduler.planning.model.problem import Problem
from scheduler.service.planner.follower import Follower, Replica
from scheduler.service.planner.isolation import Aside
from taktsight_api.v1.plan_service_pb2 import (
    EvaluateScenarioRequest,
    Evaluation,
    QuoteJobRequest,
)

SEARCH = SearchSettings(workers=1, effort=5e5, rule_effort=25_000, early=False)
"""A few tenths of a second."""


class Finish(NamedTuple):
    """When a job ends in some plan, and which of its dates that misses."""

    time: int | None = None
    late: bool = False
    past_promise: bool = False

    def harms(self, before: "Finish") -> bool:
        return self.late > before.late or self.past_promise > before.past_promise


Finishes: TypeAlias = dict[str, Finish]


@dataclass(frozen=True)
class Basis:
    """What trials start from. It shares nothing with the live planner, so a thread may use it."""

    snapshot: bytes
    aside: dict[str, Aside]
    forecast: Plan
    now: int
    closed: Mapping[str, bytes] = field(default_factory=dict)
    """The ids in the request that archived jobs have."""
    search: SearchSettings = SEARCH

    @classmethod
    def of(
        cls,
        follower: Follower,
        now: int,
        closed: Mapping[str, bytes] | None = None,
        search: SearchSettings = SEARCH,
    ) -> "Basis":
        state, aside = snapshot.dump(follower.state), dict(follower.replica.aside)
        return cls(state, aside, follower.forecast(now), now, closed or {}, search)


class Preview(NamedTuple):
    """What somebody has been shown, and what confirming it has to record."""

    request: EvaluateScenarioRequest | QuoteJobRequest
    scenario: EvaluateScenarioRequest
    plan: Plan
    before: Finishes
    after: Finishes


class Trial:
    """A copy of the state in which a scenario's changes have been made."""

    def __init__(self, basis: Basis, scenario: EvaluateScenarioRequest) -> None:
        self.basis, self.state = basis, snapshot.load(basis.snapshot)
        self.position, self.ended = self.state.position, set(self.state.ended)
        """These two and `before` are as they were without the changes."""
        self.before = finishes_in(self.state, basis.forecast)
        self.scenario = copy_of(scenario)
        for downtime in self.scenario.downtimes:
            downtime.name = downtime.name or f"downtimes/{uuid.uuid4()}"
        self.records: list[Record] = []
        facts = scenarios.facts_of(self.state, self.scenario, basis.closed, basis.now)
        record(self.state, facts, "", basis.now, self.records)
        self._replica = Replica(self.state, basis.search)
        self._replica.aside = basis.aside
        self.problem = self._replica.problem(basis.now)

    def inserted(self) -> Plan:
        """The published order, with new work wherever it delays nothing."""
        return self._replica.new_planner(self.problem, self.state.plan).forecast(self.basis.now)

    def restored(self, wanted: Plan) -> Plan:
        """That very plan if the facts still allow it, and otherwise its repair."""
        state, plan = self.state, dict(self.state.plan)
        for key, place in wanted.items():
            if key in state.operations and key not in state.finished and key[0] not in state.ended:
                plan[key] = place
        planner = self._replica.new_planner(self.problem, plan, tolerance_s(state.site))
        _take(planner, planner.repair(self.basis.now), plan)
        return plan

    def searched(self, problem: Problem | None = None, start: Plan | None = None) -> Plan:
        """The plan that repair and search come to, perhaps under other dates and weights."""
        plan, now = dict(start or self.state.plan), self.basis.now
        planner = self._replica.new_planner(problem or self.problem, plan)
        _take(planner, planner.repair(now), plan)
        _take(planner, planner.improve(now, math.inf), plan)
        return plan

    def preview(self, request: EvaluateScenarioRequest | QuoteJobRequest, plan: Plan) -> Preview:
        return Preview(request, self.scenario, plan, self.before, finishes_in(self.state, plan))


def finishes_in(state: State, plan: Plan) -> Finishes:
    """Of the open jobs."""
    finishes = {}
    for name, job in state.jobs.items():
        if is_open(job):
            time, promise = planned_finish(job, plan), promise_of(job)
            past_promise = promise is not None and (time is None or time > promise)
            finishes[name] = Finish(time, is_late(job, plan), past_promise)
    return finishes


def effects(preview: Preview, leave_out: Container[str] = ()) -> Iterator[Evaluation.Effect]:
    for job in sorted(preview.before.keys() | preview.after.keys()):
        was, would = preview.before.get(job, Finish()), preview.after.get(job, Finish())
        if was != would and job not in leave_out:
            yield Evaluation.Effect(
                job=job,
                before_time=optional_stamp(was.time),
                after_time=optional_stamp(would.time),
                late_before=was.late,
                late_after=would.late,
                breaks_promise=would.past_promise > was.past_promise,
            )


def _take(planner: LivePlanner, proposal: Proposal | None, plan: Plan) -> None:
    if proposal:
        planner.accept(proposal)
        plan.update((move.key, move.placement) for move in proposal.moves)
