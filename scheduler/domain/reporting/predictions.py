"""What was predicted of running operations and promised of jobs, against what happened."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import exp, log
from statistics import fmean
from typing import NamedTuple

from google.protobuf.message import Message

from scheduler.domain.durations.readings import WorkClock
from scheduler.domain.state import State
from scheduler.domain.work.jobs import id_of, left_s, quantity_of, standard_s
from scheduler.domain.work.outlooks import by_the_standard
from scheduler.domain.work.remainders import good_of, to_make
from scheduler.domain.work.timeline import bookings_of, timeline_of
from taktsight_api.v1 import events_pb2 as events
from taktsight_api.v1.event_service_pb2 import PredictionAccuracy
from taktsight_api.v1.work_pb2 import SOURCE_CAMERA, SOURCE_REPORT, Job, Operation, Progress

STAGES = (0.0, 0.25, 0.5, 0.75)
"""An operation is judged at its start, and at its first count from each further share on."""


class Prediction(NamedTuple):
    """The working time that was thought to be left at one moment, without any setup."""

    time: int
    share: float
    """Of the pieces, that were made."""
    left_s: int
    range_s: tuple[int, int] | None
    standard_left_s: int


class Verdict(NamedTuple):
    """One prediction of a finished operation. Errors are logarithms of predicted over true time."""

    key: tuple[str, str]
    stage: float
    prediction: Prediction
    worked_s: int
    whole_s: int

    def error(self, left_s: float) -> float:
        return log(max(self.worked_s + left_s, 1) / self.whole_s)

    @property
    def in_range(self) -> bool | None:
        ends_s = self.prediction.range_s
        return ends_s[0] <= self.whole_s - self.worked_s <= ends_s[1] if ends_s else None


class Predictions:
    """Collects predictions while a log is folded, and judges them once their job is over."""

    def __init__(self) -> None:
        self.verdicts: list[Verdict] = []
        self.promises: dict[str, bool] = {}
        """By job: whether its promise was kept."""
        self.open: dict[str, dict[tuple[str, float], Prediction]] = defaultdict(dict)
        """By job, and then by operation and stage."""

    def note(self, state: State, event: Message, at: int, end_s: float) -> None:
        """For the event that `state` has just applied."""
        if isinstance(event, events.BookingTakenBack | events.StartWithdrawn):
            said = self.open.get(event.job, {})
            since = event.booked.booking.time.seconds if hasattr(event, "booked") else 0
            for step, stage in [key for key, one in said.items() if one.time >= since]:
                if step == event.operation:
                    del said[step, stage]
        elif isinstance(event, _TELLING) and at < end_s:
            said, operation = self.open[event.job], state.operations[event.job, event.operation]
            is_start = isinstance(event, events.OperationStarted)
            if prediction := _prediction(operation, at):
                reached = (s for s in STAGES[1:] if s <= prediction.share < 1)
                for stage in [0.0] if is_start and not prediction.share else reached:
                    said.setdefault((event.operation, stage), prediction)

    def judge(self, state: State, job: Job, end_s: float) -> None:
        name, said = id_of(job), self.open.pop(id_of(job), {})
        if said and job.promised and 0 < job.finish_time.seconds < end_s:
            self.promises[name] = job.finish_time.seconds <= job.promise_time.seconds
        for step in job.operations:
            own = {
                stage: said[key] for stage in STAGES if (key := (step.operation_id, stage)) in said
            }
            if own and step.progress.finish_time.seconds < end_s:
                self.verdicts += _verdicts(state, name, step, own)


_TELLING = (events.OperationStarted, events.ProgressReported, events.PiecesCounted)


def accuracy_by_stage(verdicts: Sequence[Verdict]) -> Iterator[PredictionAccuracy]:
    for stage in STAGES:
        if chosen := [verdict for verdict in verdicts if verdict.stage == stage]:
            ours = factors([one.error(one.prediction.left_s) for one in chosen])
            standard = factors([one.error(one.prediction.standard_left_s) for one in chosen])
            ranged = [held for one in chosen if (held := one.in_range) is not None]
            yield PredictionAccuracy(
                share=stage,
                operations=len(chosen),
                median_factor=ours[0],
                p90_factor=ours[1],
                standard_median_factor=standard[0],
                standard_p90_factor=standard[1],
                in_range=fmean(ranged) if ranged else None,
            )


def factors(errors: Sequence[float]) -> tuple[float, float]:
    """The factors that half and nine tenths of the logarithmic errors are within."""
    sizes = sorted(map(abs, errors))
    return exp(sizes[len(sizes) // 2]), exp(sizes[int(0.9 * len(sizes))])


def _prediction(operation: Operation, at: int) -> Prediction | None:
    progress, quantity = operation.progress, quantity_of(operation)
    in_setup = bool(progress.bookings) and progress.bookings[-1].setup
    if progress.state == Progress.STATE_FINISHED or in_setup or not progress.resource:
        return None
    made = max(good_of(progress), 0 if progress.count_assumed else progress.counted_quantity)
    outlook = progress.outlook
    if not progress.state:
        outlook = by_the_standard(operation, progress.resource, made, at)
    elif outlook.observe_time.seconds > at:  # The booking came late.
        return None
    setup_s = 0 if made else progress.setup_left.seconds
    range_s = outlook.low.seconds - setup_s, outlook.high.seconds - setup_s
    whole_s = standard_s(operation, progress.resource)
    return Prediction(
        time=outlook.observe_time.seconds,
        share=made / (to_make(operation) or 1) if quantity else 0.0,
        left_s=outlook.remaining.seconds - setup_s,
        range_s=range_s if outlook.HasField("high") else None,
        standard_left_s=left_s(whole_s, quantity, made + progress.lost_quantity),
    )


def _verdicts(
    state: State, job: str, operation: Operation, said: dict[float, Prediction]
) -> Iterator[Verdict]:
    """Nobody knows when work ended that only a later step or an export shows to be over."""
    if operation.progress.finish_source in (SOURCE_REPORT, SOURCE_CAMERA):
        timeline = timeline_of(bookings_of(operation.progress), to_make(operation))
        clock = WorkClock(state, operation, timeline)
        whole_s = clock.until(operation.progress.finish_time.seconds)
        for stage, one in said.items() if whole_s else ():
            yield Verdict((job, operation.operation_id), stage, one, clock.until(one.time), whole_s)
