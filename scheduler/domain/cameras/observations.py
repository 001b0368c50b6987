"""What follows from a camera's observations.

They may come late, twice or out of order, and from a clock that is wrong. None of that may
corrupt the plan, and one that cannot be used is dropped, so that it holds up no other.
"""

from bisect import bisect_left

from scheduler.domain import alarms, limits
from scheduler.domain.alarms import sight
from scheduler.domain.cameras.stations import lose_stations, observe_station
from scheduler.domain.durations.learning import learning_from
from scheduler.domain.durations.pace import at_the_start, by_the_count, outweighs_the_standard
from scheduler.domain.facts import Fact, Facts, seconds_of, span, stamp
from scheduler.domain.plans.starts import usual_needs
from scheduler.domain.plant.site import resource_named
from scheduler.domain.state import State
from scheduler.domain.work.outlooks import expected_end
from scheduler.planning.model.plan import Placement
from taktsight_api.errors import BadInput
from taktsight_api.v1 import events_pb2 as events
from taktsight_api.v1.camera_pb2 import Rule
from taktsight_api.v1.camera_service_pb2 import ReportObservationsRequest
from taktsight_api.v1.observation_pb2 import (
    AnomalyObservation,
    EstimateObservation,
    Observation,
    SightObservation,
    WorkObservation,
)
from taktsight_api.v1.work_pb2 import SOURCE_CAMERA, Job, Operation, Outlook, Progress

BATCH_SIZE = 10_000
OBSERVATION_BYTES = 2_000
CLOCK_ERROR_S = 2
"""A smaller difference between the two clocks is taken for time in transit."""


def unseen(state: State, batch: ReportObservationsRequest) -> list[Observation]:
    """Checks a batch, and returns the observations that have not been taken before, in order."""
    limits.refuse(limits.name_faults(batch.camera, "camera"))
    limits.refuse(limits.name_faults(batch.run, "run"))
    if len(batch.observations) > BATCH_SIZE:
        raise BadInput(f"a batch holds at most {BATCH_SIZE:,} observations", "observations")
    if batch.camera not in state.received and len(state.received) >= limits.CAMERAS:
        raise BadInput(f"a site has at most {limits.CAMERAS:,} cameras", "camera")
    by_number = {observation.sequence: observation for observation in batch.observations}
    if 0 in by_number:
        raise BadInput("sequence numbers count from 1", "observations")
    taken = state.received.get(batch.camera, {}).get(batch.run, [])
    newest = taken[-1] if taken else 0
    return [by_number[n] for n in sorted(by_number) if n > newest or not _is_in(taken, n)]


def observe(
    state: State, batch: ReportObservationsRequest, new: list[Observation], now: float
) -> Facts:
    """`new` is what `unseen` returned for the batch."""
    camera = batch.camera
    runs = state.received.get(camera, {})
    yield from sight.end_silence(state, camera, now)
    if not new:
        return
    if runs and batch.run not in runs:
        yield from alarms.lose_sight(state, camera, now, for_good=True)
        yield from lose_stations(state, camera, None)
    overtaken = max(runs.get(batch.run, ()), default=0)
    error_s = now - seconds_of(batch.send_time) if batch.HasField("send_time") else 0.0
    shift_s = error_s if abs(error_s) > CLOCK_ERROR_S else 0.0
    yield Fact(events.ObservationsReceived(camera=camera, run=batch.run, sequences=_spans(new)))
    for observation in new:
        seen_s = seconds_of(observation.observe_time)
        at = seen_s + shift_s
        if not (0 < at < now and (seen_s or observation.HasField("observe_time"))):
            at = now
        if observation.ByteSize() > OBSERVATION_BYTES:
            if not observation.HasField("anomaly"):
                continue
            _shorten(observation.anomaly)
        match observation.WhichOneof("detail"):
            case "worker":
                yield Fact(events.WorkerObserved(camera=camera, worker=observation.worker), at)
            case "estimate":
                yield from _estimate(state, camera, observation.estimate, int(at), now)
            case "work":
                yield from _work(state, camera, observation.work, int(at))
            case "anomaly" if _is_usable(observation.anomaly):
                origin = f"{batch.run}/{observation.sequence}"
                yield from alarms.observe_anomaly(state, camera, observation.anomaly, at, origin)
            case "station":
                yield from observe_station(state, camera, observation.station, at)
            case "sight" if observation.sequence > overtaken:
                yield from _sight(state, camera, observation.sight.state, at)


def _is_in(spans: list[int], number: int) -> bool:
    index = bisect_left(spans, number)
    return index % 2 == 1 or (index < len(spans) and spans[index] == number)


def _spans(observations: list[Observation]) -> list[int]:
    first, last = observations[0].sequence, observations[-1].sequence
    if last - first + 1 == len(observations):
        return [first, last]
    return [number for seen in observations for number in (seen.sequence, seen.sequence)]


def _shorten(anomaly: AnomalyObservation) -> None:
    """An alarm is never dropped for its size."""
    anomaly.DiscardUnknownFields()
    for field, value in anomaly.ListFields():
        if isinstance(value, str):
            setattr(anomaly, field.name, value[: limits.NAME_LENGTH])


def _is_usable(anomaly: AnomalyObservation) -> bool:
    known_kind = anomaly.kind and anomaly.kind in Rule.Kind.values()
    return bool(known_kind and anomaly.state and anomaly.state in AnomalyObservation.State.values())


def _sight(state: State, camera: str, seen: SightObservation.State.ValueType, at: float) -> Facts:
    yield from sight.observe_sight(state, camera, seen, at)
    if state.sight.get(camera) == seen and seen not in alarms.SEES_PEOPLE:
        yield from lose_stations(state, camera, at)


def _watched(
    state: State, camera: str, seen: EstimateObservation | WorkObservation
) -> Operation | None:
    """The operation that an observation names, if this camera may speak of it."""
    operation = state.operations.get((seen.job, seen.operation))
    if operation is None or resource_named(state.site, seen.resource).camera != camera:
        return None
    finished = operation.progress.state == Progress.STATE_FINISHED
    return None if finished or state.jobs[seen.job].state == Job.STATE_CANCELLED else operation


def _estimate(state: State, camera: str, seen: EstimateObservation, at: int, now: float) -> Facts:
    operation = _watched(state, camera, seen)
    if operation is None:
        return
    progress, advisory = operation.progress, state.site.resources[seen.resource].advise_only
    runs_here = progress.state == Progress.STATE_RUNNING and progress.resource == seen.resource
    # An overrun or a bare count is a guess for want of an estimate, so even an older one wins.
    latest = (
        progress.start_time
        if progress.outlook.basis in ("overrun", "counted")
        else progress.outlook.observe_time
    )
    remaining_s, low_s, high_s, lifetime_s = map(
        seconds_of, (seen.remaining, seen.low, seen.high, seen.lifetime)
    )
    sane = all(0 <= s <= limits.DURATION_S for s in (remaining_s, low_s, high_s, lifetime_s))
    expired = lifetime_s > 0 and at + lifetime_s < now
    if not (runs_here or advisory) or at < latest.seconds or expired or not sane:
        return
    outlook = Outlook(
        observe_time=stamp(at),
        remaining=span(remaining_s),
        low=span(min(low_s, remaining_s)) if seen.HasField("low") else None,
        high=span(max(high_s, remaining_s)) if seen.HasField("high") else None,
        basis=seen.basis if seen.basis in ("match", "pace") else "clock",
        expire_time=stamp(int(at + lifetime_s)) if lifetime_s else None,
    )
    if outlook.basis == "clock":  # It rests on the standard, which may be known to be wrong.
        advisory |= outweighs_the_standard(state, state.jobs[seen.job], operation, seen.resource)
    if (finish := expected_end(outlook, seen.resource, state.site)) is not None:
        event = events.CompletionEstimated(
            job=seen.job,
            operation=seen.operation,
            resource=seen.resource,
            camera=camera,
            outlook=outlook,
            finish_time=stamp(finish),
            advisory=advisory,
        )
        yield Fact(event, at)


def _work(state: State, camera: str, seen: WorkObservation, at: int) -> Facts:
    operation = _watched(state, camera, seen)
    if operation is None or not 0 <= seen.pieces <= limits.QUANTITY:
        return
    station, progress = state.site.resources[seen.resource], operation.progress
    advice = Fact(events.WorkAdvised(camera=camera, work=seen), at)
    # What a person has said since then stands.
    outdated = at < max(progress.report_time.seconds, progress.start_time.seconds) or (
        seen.HasField("booked_pieces") and seen.booked_pieces != progress.good_quantity
    )
    if station.advise_only or outdated:
        yield advice
    elif not progress.state:
        yield _start(state, operation, seen, at) or advice
    elif progress.resource != seen.resource:
        yield advice
    elif seen.kind != WorkObservation.KIND_STARTED:
        # A ratio that has become known may bring an assumed count down.
        corrects = progress.count_assumed and not seen.assumed
        if seen.pieces > progress.counted_quantity or corrects:
            count = events.PiecesCounted(
                job=seen.job, operation=seen.operation, pieces=seen.pieces, assumed=seen.assumed
            )
            if paced := by_the_count(state, state.jobs[seen.job], operation, seen, at):
                count.pace.CopyFrom(paced[0])
                count.outlook.CopyFrom(paced[1])
            yield Fact(count, at)
        if seen.kind == WorkObservation.KIND_FINISHED:
            finish = events.OperationFinished(
                job=seen.job, operation=seen.operation, source=SOURCE_CAMERA, resource=seen.resource
            )
            if station.camera_finishes and not seen.assumed:
                yield from learning_from(state, (seen.job, seen.operation), [Fact(finish, at)])
            else:
                yield advice


def _start(state: State, operation: Operation, seen: WorkObservation, at: int) -> Fact | None:
    """A camera starts an operation only where the station can run it and has room for it."""
    key, station = (seen.job, seen.operation), state.site.resources[seen.resource]
    busy = sum(other.progress.resource == seen.resource for other in state.running.values())
    if (
        seen.kind != WorkObservation.KIND_STARTED
        or state.jobs[seen.job].state != Job.STATE_OPEN
        or all(option.resource != seen.resource for option in operation.options)
        or busy >= (1 if station.batch else station.capacity or 1)
    ):
        return None
    event = events.OperationStarted(
        job=seen.job,
        operation=seen.operation,
        resource=seen.resource,
        operator=state.plan.get(key, Placement()).operator,
        needs=usual_needs(state, key, operation, seen.resource),
        source=SOURCE_CAMERA,
        outlook=at_the_start(state, state.jobs[seen.job], operation, seen.resource, at),
    )
    return Fact(event, at)
