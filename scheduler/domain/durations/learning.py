"""Learns from each finished operation, and unlearns it when its bookings are corrected.

What is learned belongs to a part, a step and a machine. No operator is ever read.
"""

from collections.abc import Iterable, Mapping, Sequence
from math import log

from scheduler.domain import limits
from scheduler.domain.durations import estimator
from scheduler.domain.durations.estimator import Belief, piece_s, spread_of, usual
from scheduler.domain.durations.history import (
    learned_piece_s,
    learned_setup_s,
    learns,
    restated_s,
    spreads_of,
    standard_piece_s,
    step_of,
)
from scheduler.domain.durations.readings import readings_of
from scheduler.domain.facts import Fact, Facts
from scheduler.domain.field_masks import copy_of
from scheduler.domain.plant.site import resource_named
from scheduler.domain.state import State
from scheduler.domain.work.jobs import finished_steps, id_of
from scheduler.domain.work.remainders import to_make
from scheduler.domain.work.timeline import bookings_of, timeline_of
from scheduler.planning.model.plan import Key
from taktsight_api.v1.durations_pb2 import (
    DurationComparison,
    LearnedDuration,
    Miss,
    Spreads,
    TimedRun,
)
from taktsight_api.v1.events_pb2 import DurationLearned
from taktsight_api.v1.work_pb2 import Job, Operation, Progress

STEADY = 0.05
"""A learned time or a spread that has moved by less than this share stays as it was."""
WRONG = 0.1
"""A standard that is off by less than this share is not called wrong."""
LEAST_RUNS = 2
"""Fewer do not show a standard to be wrong."""


def learning_from(state: State, key: Key, facts: Iterable[Fact]) -> Facts:
    """The facts of one operation's booking, and then what is learned from them."""
    before = finished_steps(state.jobs[key[0]])
    yield from facts
    job = state.jobs[key[0]]
    after = finished_steps(job)
    for name in sorted((before ^ after) | (after & {key[1]})):
        yield from _learn(state, job, state.operations[key[0], name])


def comparisons(
    learned: Mapping[tuple[str, str, str], LearnedDuration], wrong_only: bool
) -> list[DurationComparison]:
    """By part, step and machine."""
    rows = (comparison(learned[key]) for key in sorted(learned))
    return [row for row in rows if row.standard_is_wrong or not wrong_only]


def comparison(learned: LearnedDuration) -> DurationComparison:
    standard_s, setup_s = learned.standard_piece_seconds, learned.runs[-1].standard_setup_seconds
    row = DurationComparison(
        part=learned.part,
        operation=learned.operation,
        resource=learned.resource,
        runs=len(learned.runs),
        standard_piece_seconds=standard_s,
        learned_piece_seconds=learned_piece_s(learned, standard_s),
        standard_setup_seconds=setup_s,
        learned_setup_seconds=learned_setup_s(learned, setup_s),
    )
    setups_s = [run.setup_seconds for run in learned.runs if run.HasField("setup_seconds")]
    row.standard_is_wrong = _is_wrong(
        standard_s, row.learned_piece_seconds, _pieces_s(learned.runs, standard_s)
    ) or _is_wrong(setup_s, row.learned_setup_seconds, setups_s)
    return row


def _is_wrong(standard_s: float, learned_s: float, times_s: list[float]) -> bool:
    """A sign test: the runs on one side of the standard lead by about two standard deviations."""
    lead = abs(sum((time_s > standard_s) - (time_s < standard_s) for time_s in times_s))
    is_clear = len(times_s) >= LEAST_RUNS and lead >= min(len(times_s), 2 * len(times_s) ** 0.5)
    return is_clear and abs(learned_s - standard_s) > WRONG * standard_s


def _learn(state: State, job: Job, operation: Operation) -> Facts:
    """The lots of a step are timed as runs of their own."""
    step = step_of(operation)
    name = id_of(job) + operation.operation_id.removeprefix(step)
    resource, run, pace_error = _timed(state, operation, name)
    named = {one.resource for one in operation.progress.bookings}
    for other in sorted(named.union(one.resource for one in operation.options) - {resource}):
        old = state.learned.get((job.part, step, other))
        if old and any(one.job == name for one in old.runs):
            yield Fact(_event(state, name, old, None, None))
    old = state.learned.get((job.part, step, resource))
    old = old or LearnedDuration(part=job.part, operation=step, resource=resource)
    if run and run not in old.runs:
        miss = _miss(old, run, pace_error)
        if job.part or miss != state.misses.get((name, step)):
            yield Fact(_event(state, name, old, run, miss))
    elif not run and (name, step) in state.misses:
        yield Fact(_event(state, name, old, None, None))


def _timed(
    state: State, operation: Operation, name: str
) -> tuple[str, TimedRun | None, float | None]:
    """Its resource, its run and its pace's error. Work that changed machine teaches nothing."""
    progress = operation.progress
    resource, standard_s = progress.resource, standard_piece_s(operation, progress.resource)
    if progress.state != Progress.STATE_FINISHED or not standard_s:
        return "", None, None
    timeline = timeline_of(bookings_of(progress), to_make(operation))
    intervals, setup_s = readings_of(state, operation, timeline)
    if not intervals or any(stretch.resource != resource for stretch in timeline.stretches):
        return "", None, None
    machine = resource_named(state.site, resource)
    own_s = (option.setup.seconds for option in operation.options if option.resource == resource)
    run = TimedRun(
        job=name,
        pieces=sum(interval.pieces for interval in intervals),
        piece_seconds=piece_s(intervals),
        standard_piece_seconds=standard_s,
        setup_seconds=None if machine.setups else setup_s,
        standard_setup_seconds=max(own_s, default=0),
        counted=len(intervals) > 1,
    )
    # In an oven, the longest of a load sets the time of all.
    return ("", None, None) if machine.batch else (resource, run, estimator.pace_error(intervals))


def _miss(old: LearnedDuration, run: TimedRun, pace_error: float | None) -> Miss:
    earlier = [one for one in old.runs if one.job != run.job]
    standard_s = run.standard_piece_seconds
    expected_s = learned_piece_s(old, standard_s) if earlier else standard_s
    return Miss(
        job=run.job,
        operation=old.operation,
        error=log(run.piece_seconds / expected_s),
        repeated=bool(earlier),
        pace_error=pace_error,
    )


def _event(
    state: State, name: str, old: LearnedDuration, run: TimedRun | None, miss: Miss | None
) -> DurationLearned:
    event = DurationLearned(job=name, run=run, miss=miss)
    misses = [one for key, one in state.misses.items() if key != (name, old.operation)]
    known, spreads = spreads_of(state), _spreads([*misses, miss] if miss else misses)
    if any(_moved(getattr(known, field.name), new, 2) for field, new in spreads.ListFields()):
        event.spreads.CopyFrom(known := spreads)
    runs = [*(one for one in old.runs if one.job != name), *([run] if run else [])]
    new = LearnedDuration(part=old.part, operation=old.operation, resource=old.resource)
    if old.part and runs:
        _fit(new, runs[-limits.RUNS :], known)
    if old.runs and runs and not _differs(old, new, runs[-1]):
        new = copy_of(old)
        new.ClearField("runs")
    else:
        event.changes_plan = bool(old.part) and learns(state)
    event.duration.CopyFrom(new)
    return event


def _fit(learned: LearnedDuration, runs: Sequence[TimedRun], spreads: Spreads) -> None:
    standard_s = learned.standard_piece_seconds = runs[-1].standard_piece_seconds
    learned.piece_seconds, next_one = usual(
        Belief(standard_s, spreads.standard),
        _pieces_s(runs, standard_s),
        spreads.repeat,
        runs[-1].counted,
    )
    learned.weight, learned.spread = next_one.weight, next_one.spread
    if setups_s := [run.setup_seconds for run in runs if run.HasField("setup_seconds")]:
        standard = Belief(runs[-1].standard_setup_seconds, spreads.standard)
        learned.setup_seconds, next_setup = usual(standard, setups_s, spreads.repeat, False)
        learned.setup_weight = next_setup.weight


def _pieces_s(runs: Iterable[TimedRun], standard_s: float) -> list[float]:
    return [restated_s(run.piece_seconds, run.standard_piece_seconds, standard_s) for run in runs]


def _differs(old: LearnedDuration, new: LearnedDuration, last: TimedRun) -> bool:
    standard_s, setup_s = last.standard_piece_seconds, last.standard_setup_seconds
    return (
        _moved(old.standard_piece_seconds, standard_s)
        or _moved(learned_piece_s(old, standard_s), learned_piece_s(new, standard_s))
        or _moved(learned_setup_s(old, setup_s), learned_setup_s(new, setup_s))
        or _moved(old.spread, new.spread, 4)
    )


def _moved(old: float, new: float, steps: int = 1) -> bool:
    return abs(new - old) > steps * STEADY * old


def _spreads(misses: list[Miss]) -> Spreads:
    paces = [miss.pace_error for miss in misses if miss.HasField("pace_error")]
    return Spreads(
        standard=spread_of([m.error for m in misses if not m.repeated], estimator.STANDARD_SPREAD),
        repeat=spread_of([m.error for m in misses if m.repeated], estimator.REPEAT_SPREAD),
        interval=spread_of(paces, estimator.INTERVAL_SPREAD),
    )
