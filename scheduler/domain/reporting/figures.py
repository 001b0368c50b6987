"""How a period went: jobs on time, and the camera's estimates against the standard times."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from math import inf

from scheduler.domain.fold import apply
from scheduler.domain.plans.views import is_late
from scheduler.domain.records import Record
from scheduler.domain.reporting.predictions import Predictions
from scheduler.domain.reporting.trials import News, Trial, accuracy_of, trials_of
from scheduler.domain.state import State
from taktsight_api.v1 import events_pb2 as events
from taktsight_api.v1.event_service_pb2 import Accuracy
from taktsight_api.v1.work_pb2 import Booking, Job, Progress, Source

_MAY_FINISH = (events.OperationFinished, events.ProgressReported, events.BookingTakenBack)


@dataclass
class Figures:
    """The lateness of a period's jobs, and the trials of its estimates."""

    late: dict[str, bool] = field(default_factory=dict)
    """The jobs with a due time that finished."""
    pauses: Counter[str] = field(default_factory=Counter)
    """How often work was paused, by the reason that was given."""
    trials: dict[tuple[str, Source.ValueType], list[list[Trial]]] = field(default_factory=dict)
    """Of each operation, by its recipe and by who gave its finish."""
    predictions: Predictions = field(default_factory=Predictions)

    def accuracy(self) -> list[Accuracy]:
        return [accuracy_of(*group, self.trials[group]) for group in sorted(self.trials)]


def figures_of(state: State, records: Iterable[Record], end_s: float = inf) -> Figures:
    """Folds the events since the period's beginning into `state`, which is that of the beginning.

    An operation is judged once its job is closed or the events end, so every correction counts,
    also one made after the period's end.
    """
    figures = Figures()
    news: dict[str, dict[str, News]] = defaultdict(lambda: defaultdict(News))
    for (name, step), operation in state.operations.items():
        if good := operation.progress.good_quantity:
            news[name][step].totals.append((operation.progress.report_time.seconds, good))
    for record in records:
        if record.recorded_us > 1e6 * end_s and not (news or figures.predictions.open):
            break
        event, at = record.message(), record.observed_us // 1_000_000
        if isinstance(event, events.JobClosed):
            _judge(figures, state, event.job, news.pop(event.job, {}), end_s)
        apply(state, record, event)
        state.archived.clear()
        figures.predictions.note(state, event, at, end_s)
        match event:
            case events.CompletionEstimated() if at < end_s:
                news[event.job][event.operation].estimates.append(event)
            case events.ProgressReported() if at < end_s:
                news[event.job][event.operation].totals.append((at, event.good_quantity))
            case events.StartWithdrawn() if event.job in news:
                news[event.job][event.operation].estimates.clear()
            case events.BookingTakenBack(booked=booked) if event.job in news:
                totals = news[event.job][event.operation].totals
                totals[:] = [total for total in totals if total[0] != booked.booking.time.seconds]
        if isinstance(event, _MAY_FINISH) and at < end_s:
            if (booking := event.booked.booking).kind == Booking.KIND_PAUSE:
                is_undone = isinstance(event, events.BookingTakenBack)
                figures.pauses[booking.reason] += -1 if is_undone else 1
            job = state.jobs[event.job]
            figures.late.pop(event.job, None)
            if job.state == Job.STATE_FINISHED and job.HasField("due_time"):
                figures.late[event.job] = is_late(job, state.plan)
    for name in sorted((news.keys() | figures.predictions.open.keys()) & state.jobs.keys()):
        _judge(figures, state, name, news[name], end_s)
    return figures


def _judge(figures: Figures, state: State, job: str, news: dict[str, News], end_s: float) -> None:
    figures.predictions.judge(state, state.jobs[job], end_s)
    for step, said in news.items():
        operation = state.operations.get((job, step))
        if operation is None or not said.estimates:
            continue
        progress = operation.progress
        finished = (
            progress.state == Progress.STATE_FINISHED and progress.finish_time.seconds < end_s
        )
        if finished and (trials := trials_of(operation, said, state)):
            group = operation.recipe or step, progress.finish_source
            figures.trials.setdefault(group, []).append(trials)
