"""By how much this plant's work has lately run over its standard times."""

from collections import deque

from scheduler.domain.state import State
from scheduler.domain.work.hours import WorkingHours
from scheduler.domain.work.jobs import standard_s
from taktsight_api.v1.work_pb2 import SOURCE_LATER_STEP, Operation

_REMEMBERED = 100
_BENEFIT_OF_DOUBT = 3
"""So many operations on time are assumed, so that the first late one decides nothing."""


class Overruns:
    """The mean overrun of the latest finished operations, which sets the planner's margins."""

    def __init__(self, state: State) -> None:
        self._shares: deque[float] = deque(maxlen=_REMEMBERED)
        finished = sorted(state.finished.values(), key=lambda o: o.progress.finish_time.seconds)
        for operation in finished[-_REMEMBERED:]:
            self.note(state, operation)

    @property
    def share(self) -> float:
        """Of the standard time, on average. Work that ends early makes up for nothing."""
        return sum(self._shares) / (len(self._shares) + _BENEFIT_OF_DOUBT)

    def note(self, state: State, finished: Operation) -> None:
        """Twice the standard time is the most that counts: more is often a forgotten report."""
        progress = finished.progress
        whole_s = standard_s(finished, progress.resource)
        timed = progress.HasField("start_time") and progress.finish_source != SOURCE_LATER_STEP
        if whole_s and timed:
            hours = WorkingHours(state)
            took_s = hours.stretches_s(finished, progress.stretches) or hours.worked_s(
                finished, progress.start_time.seconds, progress.finish_time.seconds
            )
            self._shares.append(min(max(took_s / whole_s - 1, 0.0), 1.0))
