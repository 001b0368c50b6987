"""Plans that might be: the real commands and the real repair, on a copy that is thrown away."""

import uuid
from collections.abc import Iterable, Iterator

from scheduler.domain.apply_facts import record
from scheduler.domain.commands import job_changes, site_changes
from scheduler.domain.facts import Fact, optional_stamp
from scheduler.domain.plans.plan_messages import differences, placement_message
from scheduler.domain.plans.views import in_order, is_late, planned_finish
from scheduler.domain.state import State
from scheduler.domain.work.jobs import is_open
from scheduler.planning.model.plan import Plan
from scheduler.service.planner.follower import Replica
from taktsight_api.errors import Failure
from taktsight_api.v1.job_service_pb2 import CreateJobRequest, JobChange
from taktsight_api.v1.plan_service_pb2 import (
    EvaluateScenarioRequest,
    Evaluation,
    Quote,
    QuoteJobRequest,
)


def evaluate(
    replica: Replica, forecast: Plan, request: EvaluateScenarioRequest, now: int
) -> Evaluation:
    state = replica.state
    evaluation = Evaluation(position=state.position)
    before = _finishes(state, forecast)
    _fold(
        state, job_changes.facts_of(job_changes.decide_batch(state, request.changes, (), now)), now
    )
    for index, downtime in enumerate(request.downtimes):
        facts = site_changes.create_downtime(state, uuid.uuid4().hex, downtime, now)
        _fold(state, facts, now, f"downtimes[{index}].")
    for index, pin in enumerate(request.pins):
        _fold(state, job_changes.pin(state, pin, now), now, f"pins[{index}].")
    plan = _repaired(replica, now)
    evaluation.moves.extend(differences(forecast, plan))
    evaluation.effects.extend(_effects(before, _finishes(state, plan)))
    return evaluation


def quote(replica: Replica, forecast: Plan, request: QuoteJobRequest, now: int) -> Quote:
    state = replica.state
    before, name = _finishes(state, forecast), "quote"
    while name in state.jobs:
        name += "'"
    change = JobChange(create=CreateJobRequest(job_id=name, job=request.job))
    try:
        _fold(state, job_changes.facts_of(job_changes.decide_batch(state, [change], (), now)), now)
    except Failure as failure:
        failure.field = failure.field.removeprefix("changes[0].create.")
        raise
    plan = _repaired(replica, now)
    after = _finishes(state, plan)
    finish, _ = after.pop(name)
    rows = in_order(row for row in plan.items() if row[0][0] == name)
    return Quote(
        finish_time=optional_stamp(finish),
        placements=[placement_message(key, place) for key, place in rows],
        effects=_effects(before, after),
    )


def _fold(state: State, facts: Iterable[Fact], now: int, field: str = "") -> None:
    try:
        record(state, facts, "", now, [])
    except Failure as failure:
        failure.field = field + failure.field.removeprefix("downtime.")
        raise


def _repaired(replica: Replica, now: int) -> Plan:
    planner = replica.new_planner(replica.problem(now), replica.state.plan)
    if proposal := planner.repair(now):
        planner.accept(proposal)
    return planner.forecast(now)


def _finishes(state: State, plan: Plan) -> dict[str, tuple[int | None, bool]]:
    """Each open job's finish, and whether that is late."""
    return {
        name: (planned_finish(job, plan), is_late(job, plan))
        for name, job in state.jobs.items()
        if is_open(job)
    }


def _effects(
    before: dict[str, tuple[int | None, bool]], after: dict[str, tuple[int | None, bool]]
) -> Iterator[Evaluation.Effect]:
    for job in sorted(before.keys() | after.keys()):
        was, would = before.get(job, (None, False)), after.get(job, (None, False))
        if was != would:
            yield Evaluation.Effect(
                job=job,
                before_time=optional_stamp(was[0]),
                after_time=optional_stamp(would[0]),
                late_before=was[1],
                late_after=would[1],
            )
