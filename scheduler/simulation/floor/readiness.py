"""When an operation's routing, its parts and its dates let it begin and end."""

from scheduler.domain.state import State
from scheduler.domain.work.assemblies import awaited
from scheduler.domain.work.jobs import predecessors, quantity_of
from scheduler.planning.checks.calendar import FOREVER
from scheduler.planning.model.plan import Key
from taktsight_api.v1.work_pb2 import Job, Operation, Progress


class Readiness:
    """Follows the pieces through each job's routing. Times are FOREVER while it waits for work."""

    def __init__(self, state: State) -> None:
        self.first_batches: dict[Key, int] = {}
        self._state = state
        self._routings: dict[str, tuple[str, dict[str, tuple[str, ...]]]] = {}

    def earliest_start(self, key: Key) -> int:
        job, operation = self._state.jobs[key[0]], self._state.operations[key]
        ready = max(self._last_ends(key, self.first_batches), job.release_time.seconds)
        if ready == FOREVER or job.state != Job.STATE_OPEN:
            return FOREVER
        if operation.after_jobs and any(awaited(operation, self._state.jobs)):
            return FOREVER
        return max(ready, operation.pin.start_time.seconds, operation.not_before_time.seconds)

    def has_all_pieces(self, key: Key) -> int:
        return self._last_ends(key, {})

    def last_batch_share(self, key: Key) -> float:
        """The share of its work that has to wait for the end of a step that feeds it."""
        feeding = (step for step in self._before(key) if not _is_finished(step))
        shares = (step.transfer / (quantity_of(step) or 1) for step in feeding)
        return min(max(shares, default=0.0), 1.0)

    def is_timed(self, key: Key) -> bool:
        """Whether its planned start is later than it could be on purpose."""
        steps = self._state.jobs[key[0]].operations
        return (
            self._state.site.planning.HasField("just_in_time")
            or any(step.HasField("max_lag") for step in steps)
            or self.last_batch_share(key) > 0
        )

    def _last_ends(self, key: Key, sooner: dict[Key, int]) -> int:
        ready = 0
        for step in self._before(key):
            end = step.progress.finish_time.seconds if _is_finished(step) else FOREVER
            end = min(end, sooner.get((key[0], step.operation_id), FOREVER))
            if end == FOREVER:
                return FOREVER
            ready = max(ready, end + self._state.operations[key].lag.seconds)
        return ready

    def _before(self, key: Key) -> list[Operation]:
        name, job = key[0], self._state.jobs[key[0]]
        known = self._routings.get(name)
        if known is None or known[0] != job.etag:
            known = self._routings[name] = job.etag, predecessors(job)
        return [self._state.operations[name, earlier] for earlier in known[1][key[1]]]


def _is_finished(operation: Operation) -> bool:
    return operation.progress.state == Progress.STATE_FINISHED
