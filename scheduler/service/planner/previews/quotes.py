"""When new orders could ship, with what probability, and at whose cost."""

import re
from collections.abc import Collection
from dataclasses import replace
from statistics import fmean

from scheduler.domain.facts import optional_seconds, optional_stamp
from scheduler.domain.plans.plan_messages import placement_message
from scheduler.domain.plans.views import in_order
from scheduler.domain.work.jobs import promise_of
from scheduler.planning.live.chances import MOST_SAMPLES, odds_of
from scheduler.planning.model.plan import Plan
from scheduler.planning.model.problem import Job, Problem
from scheduler.service.planner.chances import chance_message
from scheduler.service.planner.previews.trial import (
    Basis,
    Finish,
    Preview,
    Trial,
    effects,
    finishes_in,
)
from taktsight_api.errors import BadInput, Failure
from taktsight_api.v1 import work_pb2
from taktsight_api.v1.plan_service_pb2 import EvaluateScenarioRequest, Quote, QuoteJobRequest

PROBABILITY = 0.8
MOST_ORDERS = 1_000
_PULL = 0.1
"""An order with no due time is wanted soon, by this share of the others' weight."""
_GUARD = 1_000.0
"""A job that a first search has harmed gets so many times its weight in a second."""


def quote(
    basis: Basis, request: QuoteJobRequest, samples: int = MOST_SAMPLES
) -> tuple[Quote, Preview | None]:
    """There is no preview to confirm if an order has no name or no finish."""
    probability = request.probability or PROBABILITY
    if not 0.5 <= probability <= 0.99:
        raise BadInput("the probability has to be from 0.5 to 0.99", "probability")
    trial = _with_orders(basis, request)
    orders = {change.create.job_id: change.create.job for change in trial.scenario.changes}
    plan = _displacing(trial, orders) if request.displace else _harmless(trial, orders)
    odds = odds_of(trial.problem, plan, samples, orders)
    answer = Quote()
    rows = in_order(row for row in plan.items() if row[0][0] in orders)
    answer.placements.extend(placement_message(*row) for row in rows)
    notes = {job: place.note for (job, _), place in reversed(rows) if place.end is None}
    for name, order in orders.items():
        line = answer.lines.add(job=name, note=notes.get(name, ""))
        if own := odds.get(name):
            promise = promise_of(trial.state.jobs[name])
            promise = promise or -(-max(own.planned, own.date(probability)) // 60) * 60
            line.finish_time.seconds = own.planned
            line.promise_time.seconds = order.promise_time.seconds = promise
            line.chance.CopyFrom(chance_message(own, optional_seconds(order, "due_time"), promise))
    preview = trial.preview(request, plan)
    finish = optional_seconds(answer.lines[0], "finish_time")
    answer.MergeFrom(Quote(finish_time=optional_stamp(finish), effects=effects(preview, orders)))
    is_whole = all(order.name for order in orders.values()) and orders.keys() <= odds.keys()
    return answer, preview if is_whole else None


def orders_in(request: QuoteJobRequest) -> list[work_pb2.Job]:
    return [request.job] * (request.HasField("job") or not request.jobs) + list(request.jobs)


def _with_orders(basis: Basis, request: QuoteJobRequest) -> Trial:
    orders = orders_in(request)
    if len(orders) > MOST_ORDERS:
        raise BadInput(f"a quote takes at most {MOST_ORDERS:,} orders", "jobs")
    scenario = EvaluateScenarioRequest(site=request.site if request.HasField("site") else None)
    taken = {job for job, _ in basis.forecast}
    for order in orders:
        name = order.name.removeprefix("jobs/") or "quote"
        while not order.name and name in taken:
            name += "'"
        taken.add(name)
        scenario.changes.add(create={"job_id": name, "job": order})
    try:
        return Trial(basis, scenario)
    except Failure as failure:
        if found := re.match(r"changes\[(\d+)\]\.create\.job(_id)?", failure.field):
            index = int(found[1]) - (len(orders) - len(request.jobs))
            field = ("job" if index < 0 else f"jobs[{index}]") + ".name" * bool(found[2])
            failure.field = field + failure.field[found.end() :]
        raise


def _displacing(trial: Trial, orders: Collection[str]) -> Plan:
    """The orders count as promised for their due times, or for now."""
    now = trial.basis.now
    jobs = (
        replace(job, promise=job.promise or job.due or now) if job.name in orders else job
        for job in trial.problem.jobs
    )
    return trial.searched(replace(trial.problem, jobs=tuple(jobs)))


def _harmless(trial: Trial, orders: Collection[str]) -> Plan:
    """A plan in which no other job misses a due time or a promise that it meets now."""
    inserted, guarded = trial.inserted(), set[str]()
    for _ in range(2):
        plan = trial.searched(_guarding(trial, orders, guarded), inserted)
        after = finishes_in(trial.state, plan)
        harmed = {job for job, was in trial.before.items() if after[job].harms(was)}
        if not harmed:
            return plan
        guarded |= harmed
    return inserted


def _guarding(trial: Trial, orders: Collection[str], guarded: set[str]) -> Problem:
    """The problem in which every date that is still met counts as a promise."""
    problem = trial.problem
    usual = fmean(job.weight for job in problem.jobs)

    def guard(job: Job) -> Job:
        if job.name in orders:
            is_undated = job.due is None and job.promise is None
            return replace(job, due=problem.now, weight=_PULL * usual) if is_undated else job
        finish = trial.before.get(job.name, Finish()).time
        met = [date for date in (job.due, job.promise) if finish and date and finish <= date]
        weight = job.weight * _GUARD if job.name in guarded else job.weight
        return replace(job, promise=min(met), weight=weight) if met else job

    return replace(problem, jobs=tuple(map(guard, problem.jobs)))
