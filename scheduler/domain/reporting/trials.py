"""The camera's estimates against the standard time: for one operation, and for a recipe."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import sqrt
from statistics import fmean, stdev
from typing import NamedTuple

from scheduler.domain.facts import optional_seconds
from scheduler.domain.field_masks import copy_of
from scheduler.domain.state import State
from scheduler.domain.work.hours import WorkingHours
from scheduler.domain.work.outlooks import by_the_standard
from taktsight_api.v1.event_service_pb2 import Accuracy
from taktsight_api.v1.events_pb2 import CompletionEstimated
from taktsight_api.v1.work_pb2 import SOURCE_REPORT, Operation, Outlook, Source

SHARES = tuple((tenth + 0.5) / 10 for tenth in range(10))
"""The moments at which both are asked. A camera speaks most often near the end, where it is at its
best, so its own moments would flatter it."""
LEAST_OPERATIONS = 5


@dataclass(slots=True)
class News:
    """What was said of an operation before it finished."""

    estimates: list[CompletionEstimated] = field(default_factory=list)
    totals: list[tuple[int, int]] = field(default_factory=list)
    """The time of each report of progress, and its good pieces."""


class Trial(NamedTuple):
    """One moment of an operation. Errors are in working time, and have no sign."""

    share: float
    camera_error_s: float
    standard_error_s: float
    in_range: bool | None


def trials_of(operation: Operation, news: News, state: State) -> list[Trial]:
    """Of a finished operation, at each moment from the camera's first estimate on.

    Both sides know that running work has not ended yet. The standard time also knows the pieces
    that were reported, as the plan would without a camera.
    """
    progress, resource = operation.progress, operation.progress.resource
    start, end = optional_seconds(progress, "start_time"), progress.finish_time.seconds
    if start is None:
        return []
    hours, operation = (
        WorkingHours(state).between(operation, progress, start, end),
        copy_of(operation),
    )
    operation.progress.ClearField("pace")

    def worked_s(at: int) -> int:
        return hours.seconds(start, at)

    def error_s(outlook: Outlook, now_s: float) -> float:
        finish_s = worked_s(outlook.observe_time.seconds) + outlook.remaining.seconds
        return abs(max(finish_s, now_s) - whole_s)

    whole_s = worked_s(end)
    camera = [estimate.outlook for estimate in news.estimates if estimate.resource == resource]
    standard = [
        by_the_standard(operation, resource, good, max(at, start))
        for at, good in [(start, 0), *news.totals]
        if good or at == start
    ]
    camera.sort(key=_time_of)
    standard.sort(key=_time_of)
    trials = []
    for share in SHARES if whole_s > 0 else ():
        now_s = share * whole_s
        at = hours.advance(start, int(now_s))
        if (seen := _latest(camera, start, at)) and (planned := _latest(standard, start, at)):
            left_s = whole_s - worked_s(seen.observe_time.seconds)
            held = seen.low.seconds <= left_s <= seen.high.seconds
            errors_s = error_s(seen, now_s), error_s(planned, now_s)
            trials.append(Trial(share, *errors_s, held if seen.HasField("high") else None))
    return trials


def _latest(outlooks: Sequence[Outlook], start: int, at: int) -> Outlook | None:
    """None if it is from before the start. They are in the order of their times."""
    count = bisect_right(outlooks, at, key=_time_of)
    return outlooks[count - 1] if count and _time_of(outlooks[count - 1]) >= start else None


def _time_of(outlook: Outlook) -> int:
    return outlook.observe_time.seconds


def accuracy_of(recipe: str, finish: Source.ValueType, operations: list[list[Trial]]) -> Accuracy:
    """Means over operations, so that a long one counts no more often than another."""
    camera_s = [fmean(trial.camera_error_s for trial in trials) for trials in operations]
    standard_s = [fmean(trial.standard_error_s for trial in trials) for trials in operations]
    every = [trial for trials in operations for trial in trials]
    ranged = [trial.in_range for trial in every if trial.in_range is not None]
    by_share = defaultdict(list)
    for trial in sorted(every, key=lambda trial: trial.share):
        by_share[trial.share].append(trial)
    # A finish that the camera itself saw lets it mark its own work.
    confirmed = finish == SOURCE_REPORT
    return Accuracy(
        recipe=recipe,
        finish_source=finish,
        operations=len(operations),
        camera_error_seconds=fmean(camera_s),
        standard_error_seconds=fmean(standard_s),
        in_range=fmean(ranged) if ranged else None,
        verdict=_verdict(camera_s, standard_s) if confirmed else Accuracy.VERDICT_UNCONFIRMED,
        stages=[
            Accuracy.Stage(
                share=share,
                camera_error_seconds=fmean(trial.camera_error_s for trial in trials),
                standard_error_seconds=fmean(trial.standard_error_s for trial in trials),
            )
            for share, trials in by_share.items()
        ],
    )


def _verdict(camera_s: list[float], standard_s: list[float]) -> "Accuracy.Verdict.ValueType":
    """A paired t-test over the operations, at 95%."""
    from scipy.special import stdtrit

    if len(camera_s) < LEAST_OPERATIONS:
        return Accuracy.VERDICT_TOO_FEW_OPERATIONS
    gains_s = [standard - camera for camera, standard in zip(camera_s, standard_s, strict=True)]
    margin_s = stdtrit(len(gains_s) - 1, 0.975) * stdev(gains_s) / sqrt(len(gains_s))
    if abs(fmean(gains_s)) <= margin_s:
        return Accuracy.VERDICT_NO_CLEAR_DIFFERENCE
    return Accuracy.VERDICT_CAMERA if fmean(gains_s) > 0 else Accuracy.VERDICT_STANDARD_TIME
