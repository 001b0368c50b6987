"""By how much this plant's work has lately run over its standard times."""

from collections import deque

from scheduler.calendars import DAY_S
from scheduler.domain.plant.site import working_hours
from scheduler.domain.state import State
from scheduler.domain.work.jobs import standard_s
from taktsight_api.v1.site_pb2 import Site
from taktsight_api.v1.work_pb2 import Operation, Progress

_REMEMBERED = 100
_BENEFIT_OF_DOUBT = 3
"""So many operations on time are assumed, so that the first late one decides nothing."""


class Overruns:
    def __init__(self, state: State) -> None:
        self._shares: deque[float] = deque(maxlen=_REMEMBERED)
        finished = [
            operation
            for operation in state.operations.values()
            if operation.progress.state == Progress.STATE_FINISHED
        ]
        finished.sort(key=lambda operation: operation.progress.finish_time.seconds)
        for operation in finished[-_REMEMBERED:]:
            self.note(state.site, operation)

    @property
    def share(self) -> float:
        """Of the standard time, on average. Work that ends early makes up for nothing."""
        return sum(self._shares) / (len(self._shares) + _BENEFIT_OF_DOUBT)

    def note(self, site: Site, finished: Operation) -> None:
        """Twice the standard time is the most that counts: more is often a forgotten report."""
        progress = finished.progress
        whole_s = standard_s(finished, progress.resource)
        if whole_s and progress.HasField("start_time"):
            end = progress.finish_time.seconds
            start = max(progress.start_time.seconds, end - 365 * DAY_S)
            hours = working_hours(site, progress.resource, progress.operator, start, end)
            self._shares.append(min(max(hours.seconds(start, end) / whole_s - 1, 0.0), 1.0))
