"""The pace of an operation that has begun, from its counts, whether booked or seen."""

from scheduler.domain.durations.estimator import STANDARD_SPREAD, Belief, beyond, paced
from scheduler.domain.durations.history import learns, prior_of, spreads_of, standard_piece_s
from scheduler.domain.durations.readings import readings_of
from scheduler.domain.field_masks import copy_of
from scheduler.domain.state import State
from scheduler.domain.work.hours import WorkingHours
from scheduler.domain.work.jobs import quantity_of
from scheduler.domain.work.outlooks import by_the_standard
from scheduler.domain.work.remainders import good_of, to_make
from scheduler.domain.work.timeline import Timeline, bookings_of, timeline_of
from taktsight_api.v1.observation_pb2 import WorkObservation
from taktsight_api.v1.work_pb2 import Job, Operation, Outlook, Pace


def pace_of(
    state: State,
    job: Job,
    operation: Operation,
    timeline: Timeline,
    seen: tuple[int, float] | None = None,
) -> Pace | None:
    """None for work that has not begun, or is finished. `seen` is a camera's count, timed."""
    if timeline.finish or not timeline.begun:
        return None
    resource = (timeline.running or timeline.stretches[-1]).resource
    prior = prior_of(state, job, operation, resource)
    reads = learns(state) and prior.median_s
    intervals = readings_of(state, operation, timeline, seen).intervals if reads else []
    left = to_make(operation) - (seen[1] if seen else timeline.good)
    belief = paced(prior, intervals, max(left, 0), spreads_of(state).interval)
    pace = _message(operation, resource, belief)
    if intervals:
        pace.counted, pace.weight = True, 1 - (1 - prior.weight) * (1 - belief.weight)
    return pace


def at_the_start(state: State, job: Job, operation: Operation, resource: str, at: int) -> Outlook:
    """For a start that a camera has seen."""
    if not operation.progress.pace.counted:
        prior, operation = prior_of(state, job, operation, resource), copy_of(operation)
        operation.progress.pace.CopyFrom(_message(operation, resource, prior))
    return by_the_standard(operation, resource, operation.progress.good_quantity, at)


def by_the_count(
    state: State, job: Job, operation: Operation, seen: WorkObservation, at: int
) -> tuple[Pace, Outlook] | None:
    """What a camera's count shows. None where the camera gives estimates of its own.

    A count that only assumes a piece for each cycle shows nothing.
    """
    progress, last = operation.progress, operation.progress.outlook
    has_estimate = last.basis in ("match", "pace")
    if has_estimate or seen.assumed or not (quantity_of(operation) and learns(state)):
        return None
    timeline = timeline_of(bookings_of(progress), to_make(operation))
    pace = pace_of(state, job, operation, timeline, (at, seen.pieces))
    if pace is None or not pace.counted or seen.pieces >= to_make(operation):
        return None
    counted = copy_of(operation)
    counted.progress.pace.CopyFrom(pace)
    outlook = by_the_standard(counted, progress.resource, seen.pieces, at)
    outlook.basis = "counted"
    return pace, outlook


def outweighs_the_standard(state: State, job: Job, operation: Operation, resource: str) -> bool:
    """Whether its counts or its history show it to be far from its standard time."""
    pace, standard_s = operation.progress.pace, standard_piece_s(operation, resource)
    piece_s = pace.piece_seconds or prior_of(state, job, operation, resource).median_s
    return abs(piece_s - standard_s) > STANDARD_SPREAD * standard_s


def overdue_s(state: State, operation: Operation, now: int) -> int:
    """The median of what is left of running work that has outlasted its pace.

    It is 0 until the site's work has shown how it scatters.
    """
    progress = operation.progress
    if not (learns(state) and state.spreads.standard and progress.pace.spread):
        return 0
    since = max(progress.start_time.seconds, progress.report_time.seconds)
    left_s = by_the_standard(operation, progress.resource, good_of(progress), since).remaining
    worked_s = WorkingHours(state).worked_s(operation, since, now)
    if not (left_s.seconds and worked_s) or progress.counted_quantity > progress.good_quantity:
        return 0
    return round(beyond(Belief(left_s.seconds, progress.pace.spread), worked_s))


def _message(operation: Operation, resource: str, belief: Belief) -> Pace:
    return Pace(
        resource=resource,
        piece_seconds=belief.median_s,
        spread=belief.spread,
        weight=belief.weight,
        standard_piece_seconds=standard_piece_s(operation, resource),
    )
