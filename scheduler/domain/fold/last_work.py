"""Keeps what each resource did last, which decides its next setup."""

from scheduler.domain.state import State
from scheduler.planning.model.plan import Key
from taktsight_api.v1.snapshot_pb2 import LastWork, RecentWork
from taktsight_api.v1.work_pb2 import Operation

RECENT_KEPT = 10
"""So many starts in a row can be taken back on one resource before its family is unknown."""


def note(state: State, job: str, operation: Operation, start_s: int, end_s: int = 0) -> None:
    """For progress without bookings. Events may come late, so the latest start sets the family."""
    resource = operation.progress.resource
    work = LastWork(family=operation.family, start_s=start_s, end_s=end_s)
    _replace(state, (job, operation.operation_id), resource, work)
    last = state.last_work.get(resource) or LastWork()
    latest = work if start_s >= last.start_s else last
    state.last_work[resource] = LastWork(
        family=latest.family or _last_family(state, resource),
        start_s=latest.start_s,
        end_s=max(last.end_s, end_s),
    )


def forget(state: State, key: Key, resource: str) -> None:
    _replace(state, key, resource, None)


def restate(state: State, job: str, operation: Operation) -> None:
    """Puts an operation's stretches in the place of what was known of it on its resources."""
    progress, key = operation.progress, (job, operation.operation_id)
    spans = {s.resource: (s.start_time.seconds, s.end_time.seconds) for s in progress.stretches}
    if progress.resource and not spans:
        spans[progress.resource] = (progress.finish_time.seconds,) * 2
    named = {booking.resource for booking in progress.bookings}
    eligible = (option.resource for option in operation.options)
    for resource in sorted({*spans, *named, *eligible} - {""}):
        start_s, end_s = spans.get(resource, (0, 0))
        work = LastWork(family=operation.family, start_s=start_s, end_s=end_s) if start_s else None
        if not _replace(state, key, resource, work):
            continue
        if recent := [entry.work for entry in state.recent_work.get(resource, ())]:
            end_s = max(work.end_s for work in recent)
            family, start_s = _last_family(state, resource), recent[-1].start_s
            state.last_work[resource] = LastWork(family=family, start_s=start_s, end_s=end_s)
        else:
            state.last_work.pop(resource, None)


def _last_family(state: State, resource: str) -> str:
    """Work without a family leaves the resource set up as it was."""
    families = (entry.work.family for entry in reversed(state.recent_work.get(resource, ())))
    return next(filter(None, families), "")


def _replace(state: State, key: Key, resource: str, work: LastWork | None) -> bool:
    """Returns whether the resource has, or had, work of that operation."""
    before = state.recent_work.pop(resource, [])
    recent = [entry for entry in before if (entry.job, entry.operation) != key]
    if work:
        recent.append(RecentWork(resource=resource, job=key[0], operation=key[1], work=work))
        recent.sort(key=lambda entry: entry.work.start_s)
    if recent:
        kept = recent[-RECENT_KEPT:]
        with_family = [entry for entry in recent if entry.work.family]
        state.recent_work[resource] = [e for e in with_family[-2:] if e not in kept] + kept
    return work is not None or len(recent) < len(before)
