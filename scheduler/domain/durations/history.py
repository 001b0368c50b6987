"""What the plan expects of an operation, by its standard and by what has been learned."""

from collections.abc import Iterator
from math import log
from statistics import median

from scheduler.domain import limits
from scheduler.domain.durations.estimator import (
    INTERVAL_SPREAD,
    REPEAT_SPREAD,
    STANDARD_SPREAD,
    Belief,
    blend,
)
from scheduler.domain.state import State
from scheduler.domain.work.jobs import is_open, option_s, quantity_of, standard_s
from scheduler.domain.work.outlooks import Z_80, is_estimated
from scheduler.domain.work.remainders import expected_s
from scheduler.planning.model.plan import Key
from taktsight_api.v1.durations_pb2 import LearnedDuration, Spreads
from taktsight_api.v1.events_pb2 import DurationLearned
from taktsight_api.v1.work_pb2 import Job, Operation, ResourceOption


def learns(state: State) -> bool:
    return state.site.planning.durations != "standard"


def spreads_of(state: State) -> Spreads:
    known = state.spreads
    return Spreads(
        standard=known.standard or STANDARD_SPREAD,
        repeat=known.repeat or REPEAT_SPREAD,
        interval=known.interval or INTERVAL_SPREAD,
    )


def standard_piece_s(operation: Operation, resource: str) -> float:
    return standard_s(operation, resource) / (quantity_of(operation) or 1)


def restated_s(seen_s: float, old_standard_s: float, standard_s: float) -> float:
    """What a time that was seen under one standard means under another.

    The standard may have been corrected, which leaves the time as it was, or the work may differ,
    which changes it in proportion. Of those two, this is the one nearer to the new standard.
    """
    if not (old_standard_s and standard_s) or old_standard_s == standard_s:
        return seen_s
    return median((seen_s, seen_s * standard_s / old_standard_s, standard_s))


def learned_piece_s(learned: LearnedDuration, standard_s: float) -> float:
    usual_s = restated_s(learned.piece_seconds, learned.standard_piece_seconds, standard_s)
    return blend(standard_s, usual_s, learned.weight)


def learned_setup_s(learned: LearnedDuration, standard_s: float) -> float:
    timed = learned.HasField("setup_seconds")
    return blend(standard_s, learned.setup_seconds, learned.setup_weight) if timed else standard_s


def prior_of(state: State, job: Job, operation: Operation, resource: str) -> Belief:
    """The time for a piece, before the operation's own counts."""
    piece_s = standard_piece_s(operation, resource)
    if piece_s and (learned := _learned(state, job, operation, resource)):
        return Belief(learned_piece_s(learned, piece_s), learned.spread, learned.weight)
    return Belief(piece_s, state.spreads.standard or STANDARD_SPREAD)


def work_for(state: State, job: Job, operation: Operation, option: ResourceOption) -> int:
    """The working time that the plan takes for the whole quantity.

    Work that has shown its own pace is as much slower or faster on any other resource.
    """
    resource, given_s = option.resource, option_s(option)
    if operation.HasField("progress") and operation.progress.pace.counted and learns(state):
        factor = expected_s(operation, resource) / (standard_s(operation, resource) or 1)
    elif given_s and (learned := _learned(state, job, operation, resource)):
        piece_s = standard_piece_s(operation, resource)
        factor = learned_piece_s(learned, piece_s) / piece_s if piece_s else 1.0
    else:
        return given_s
    return min(max(round(factor * given_s), min(given_s, 1)), limits.DURATION_S)


def setup_for(state: State, job: Job, operation: Operation, option: ResourceOption) -> int:
    standard_s = option.setup.seconds if option.HasField("setup") else 0
    learned = _learned(state, job, operation, option.resource)
    return round(learned_setup_s(learned, standard_s)) if learned else standard_s


def spread_left(state: State, job: Job, operation: Operation) -> float:
    """The standard deviation of the logarithm of the time that it has left."""
    usual = state.spreads.standard or STANDARD_SPREAD
    if operation.HasField("progress"):
        outlook = operation.progress.outlook
        if is_estimated(outlook) and 0 < outlook.low.seconds <= outlook.high.seconds:
            return log(outlook.high.seconds / outlook.low.seconds) / (2 * Z_80)
        if spread := operation.progress.pace.spread:
            return spread
    if not (job.part and state.learned):
        return usual
    known = [_learned(state, job, operation, option.resource) for option in operation.options]
    return sum(learned.spread if learned else usual for learned in known) / len(known)


def jobs_affected_by(state: State, event: DurationLearned) -> Iterator[str]:
    everyone, part = event.HasField("spreads"), event.duration.part
    if everyone or event.changes_plan:
        for name, job in state.jobs.items():
            if is_open(job) and (everyone or job.part == part):
                yield name


def step_of(operation: Operation) -> str:
    """The lots of an operation are one step."""
    return operation.lot_of or operation.operation_id


def _learned(state: State, job: Job, operation: Operation, resource: str) -> LearnedDuration | None:
    if not (state.learned and job.part and learns(state)):
        return None
    return state.learned.get((job.part, step_of(operation), resource))


def corrected_times(state: State, key: Key, resource: str) -> tuple[int, int] | None:
    """The standard and the planned time for the whole quantity, where the two differ."""
    job, operation = state.jobs[key[0]], state.operations[key]
    if not ((job.part and state.learned) or operation.HasField("progress")):
        return None
    option = next((one for one in operation.options if one.resource == resource), None)
    times_s = option and (option_s(option), work_for(state, job, operation, option))
    return times_s if times_s and times_s[0] != times_s[1] else None
